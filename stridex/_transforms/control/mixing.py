"""Making a scalar whose type depends on the path (`_access/mixed.py`), and the branch by which it is used."""

import importlib
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax

from stridex._access import links
from stridex._access.mixed import FAILED, Alternative, Mixed, is_array
from stridex._access.transfer import to_jax
from stridex._array import view_of, wrap
from stridex._compute import numbers
from stridex._core.dtypes import scalar_kind
from stridex._core.rules import highest
from stridex._runtime import stopping
from stridex._runtime.exact import Exact
from stridex._transforms.control.flat_state import DEAD, rules_in


def mix(alternatives: Sequence[Alternative], origins: frozenset[Hashable] = frozenset()) -> Any:
    """A variable's value, given an alternative for each type that it may have."""
    if len(alternatives) == 1:
        return alternatives[0].value
    view = Mixed(alternatives, origins, _fork)
    are_jax = not stopping.is_rooted() and _are_jax_arrays([value for _, value in alternatives])
    return wrap(view) if stopping.is_open() and not are_jax else _promoted(view)


def _are_jax_arrays(values: Sequence[Any]) -> bool:
    """Whether some are JAX arrays, and the rest Python numbers."""
    typed = [value for value in values if not scalar_kind(value)]
    return bool(typed) and all(isinstance(value, jax.Array) for value in typed)


def _promoted(view: Mixed) -> Any:
    """Promote to one type, as `lax.cond` does. Used for JAX arrays under its transforms, and outside `stridex.jit`."""
    values, result = [value for _, value in view.alternatives], view.promoted()
    if all(map(scalar_kind, values)):
        return wrap(numbers.make(Exact(to_jax(result), view.origins)))
    if _are_jax_arrays(values):
        return to_jax(result)
    if arrays := [links.Link(flag, view_of(value)) for flag, value in view.alternatives if is_array(value)]:
        if any(link.view.dtype != result.dtype for link in arrays):
            raise view.refusal("a write to it must reach an array of another dtype")
        result.role = "array"
        links.attach(result.storage, arrays)
    return wrap(result, rules=highest(*[rules_in(value) for value in values if not scalar_kind(value)]))


def _fork(flag: Any, origins: frozenset[Hashable], taken: Callable[[], Any], other: Callable[[], Any]) -> Any:
    flow = importlib.import_module("stridex._transforms.control.flow")  # late, as a branch makes mixed scalars too
    name = "the result of an operation on a scalar of two types"

    def side(run: Callable[[], Any]) -> Callable[[], dict[Hashable, Any]]:
        return lambda: {name: DEAD if (result := run()) is FAILED else result}

    result = flow.branch(wrap(numbers.make(Exact(flag, origins))), side(taken), side(other), {})[name]
    return FAILED if result is DEAD else result
