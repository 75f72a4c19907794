"""An array is a pytree with one leaf, its logical value, so JAX's own transforms take it by value."""

from collections.abc import Iterable
from functools import partial

import jax
import numpy as np

from stridex._access.mixed import Mixed
from stridex._access.transfer import adopt, to_jax
from stridex._array import Array, view_of, wrap
from stridex._array.array import CLASSES, MixedArray
from stridex._core.dtypes import ALL
from stridex._core.rules import ADOPTED, NUMPY, STANDARD, Rules
from stridex._runtime.journal import is_starting
from stridex._runtime.precision import as_leaf
from stridex._runtime.storage import Storage
from stridex._runtime.tracing import current_trace, is_tracing, resumed
from stridex._runtime.view import Placeholder, View


def _flatten(x: Array) -> tuple[tuple[object], None]:
    view = view_of(x)
    if isinstance(view, Placeholder):
        return (view.leaf,), None
    if type(view) is Mixed:
        view = view.promoted()
    newest = view.pins[-1].position.storage if view.pins else view.storage
    with resumed(newest.tracing.owner if newest.traced else None):
        # Narrowed here and not in unflatten, because a loop's carry must leave with the dtype that it came with.
        return (as_leaf(view.storage.export() if view.is_whole else to_jax(view)),), None


def _unflatten(rules: Rules, _: None, leaves: Iterable[object]) -> Array:
    (leaf,) = leaves
    rules = NUMPY if rules is ADOPTED and not isinstance(leaf, jax.core.Tracer) and not is_tracing() else rules
    if isinstance(leaf, Array):  # as from `jax.tree.map(xp.zeros_like, x)`, or in a Jacobian
        (leaf,), _ = _flatten(leaf)
    if isinstance(leaf, jax.Array) and leaf.dtype in ALL:
        with resumed(None):
            view = adopt(leaf)
            view.storage.tracing.by_value = is_starting(current_trace())
            return wrap(view, rules=rules)
    if type(leaf) is np.ndarray and leaf.dtype in ALL:
        host = leaf.copy()
        host.flags.writeable = False  # flattening hands it out again
        with resumed(None):
            return wrap(View.of(Storage(host, current_trace(), shared=True)), rules=rules)
    return wrap(Placeholder(leaf), rules=rules)


for _rules in (STANDARD, NUMPY, ADOPTED):
    jax.tree_util.register_pytree_node(CLASSES[_rules], _flatten, partial(_unflatten, _rules))
jax.tree_util.register_pytree_node(MixedArray, _flatten, partial(_unflatten, STANDARD))  # type: ignore[arg-type]
