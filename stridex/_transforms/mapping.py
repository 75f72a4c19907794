"""`stridex.vmap`: `jax.vmap`, with the function's writes to its mapped arguments handed back."""

import functools
import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from stridex._access.extents.forms import place_of
from stridex._access.links import are_linked
from stridex._access.mixed import mixed_of
from stridex._access.transfer import adopt, to_jax
from stridex._access.write import assign
from stridex._array import Array, rules_of, view_of, wrap
from stridex._core.dtypes import ALL, float64, scalar_kind
from stridex._core.errors import TraceError
from stridex._core.rules import ADOPTED
from stridex._functions.calling import is_array
from stridex._functions.strides import shares_memory
from stridex._runtime import checks, stopping
from stridex._runtime.precision import precision
from stridex._runtime.tracing import is_tracing
from stridex._transforms.adoption import adopt_hosts
from stridex._transforms.arguments import require_x64
from stridex._transforms.effects import in_some_context
from stridex._transforms.jit import transformed
from stridex._transforms.rewriter import context
from stridex._transforms.rewriter.calls import call
from stridex._transforms.rewriter.context import GraphBreak, Restart, Trial
from stridex._transforms.snapshot import Snapshot

_ADVICE = "Return the values, or write them to a mapped array"
_ARRAYS = (Array, jax.Array, np.ndarray)


def vmap(
    function: Callable[..., Any],
    in_axes: Any = 0,
    out_axes: Any = 0,
    axis_name: Hashable | None = None,
    axis_size: int | None = None,
) -> Callable[..., Any]:
    """`jax.vmap`, for a function that writes to the arguments that are mapped. Its results are fresh arrays.

    >>> def normalize(row):
    ...     row /= row.sum()
    >>> x = xp.asarray([[1.0, 3.0], [2.0, 2.0]])
    >>> xp.vmap(normalize)(x)
    >>> x
    Array([[0.25, 0.75],
           [0.5 , 0.5 ]], dtype=float32)
    """

    transform = _Mapping(
        _Axes.of(tuple(in_axes) if isinstance(in_axes, list) else in_axes), _Axes.of(out_axes), axis_name, axis_size
    )

    @functools.wraps(function)
    def mapped(*args: Any, **kwargs: Any) -> Any:
        return transform(function, args, kwargs) if is_tracing() else transformed(function, transform)(*args, **kwargs)

    return mapped


class _Axes(NamedTuple):
    """A tree of axes that can be part of a cache key."""

    leaves: tuple[Any, ...]
    structure: Any

    @classmethod
    def of(cls, tree: Any) -> "_Axes":
        leaves, structure = jax.tree.flatten(tree)
        return cls(tuple(leaves), structure)

    def tree(self) -> Any:
        return self.structure.unflatten(self.leaves)


class _Mapping(NamedTuple):
    in_axes: _Axes
    out_axes: _Axes
    axis_name: Hashable
    axis_size: int | None

    def __call__(self, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        structure: Any
        leaves, structure = jax.tree.flatten((tuple(args), kwargs), is_leaf=is_array)
        prefix = (self.in_axes.tree(), 0)
        axes = _axis_of_each(prefix, structure.unflatten(range(len(leaves))))
        split = [leaf for leaf, axis in zip(leaves, axes, strict=True) if axis is not None]
        _check_mappable(structure.unflatten(range(len(leaves))), leaves, axes)
        hosts = {id(leaf): leaf for leaf in split if type(leaf) is np.ndarray and leaf.dtype in ALL}
        adopted, regions = adopt_hosts(list(hosts.values()))
        for region in regions:
            region.load(is_written=True, is_awaited=False)
        leaves, reports = [adopted.get(id(leaf), leaf) for leaf in leaves], list[stopping.Report]()
        is_checked = checks.are_on() or not is_tracing()
        firsts: dict[Hashable, int] = {}  # so that an array which is passed twice is one array inside
        source = [firsts.setdefault((_identity(leaf), axis), n) for n, (leaf, axis) in enumerate(zip(leaves, axes))]  # noqa: B905
        places = [place for place in firsts.values() if axes[place] is not None]

        are_numpys = any(isinstance(leaves[n], Array) and rules_of(leaves[n]) is ADOPTED for n in places)
        if any(isinstance(x, Array) and rules_of(x).are_numpys for x in leaves):
            require_x64()

        def lane(*values: jax.Array) -> tuple[Any, dict[int, jax.Array], jax.Array | None]:
            given = dict(zip(places, values, strict=True))
            arrays = {
                place: wrap(adopt(given[place]), leaves[place]) for place in places if isinstance(leaves[place], Array)
            }
            for place, x in arrays.items():
                view_of(x).writeable = view_of(leaves[place]).writeable
            args, kwargs = structure.unflatten([arrays.get(n, given.get(n, leaves[n])) for n in source])
            failures = stopping.Failures(rooted=False)
            with stopping.keeping(failures if is_checked else None), checks.enabled(is_checked):
                result = _in_every_lane(function, args, kwargs)
                result = jax.tree.map(_as_numpys, result, is_leaf=is_array) if are_numpys else result
            reports[:] = failures.reports
            written = {place: to_jax(view_of(x)) for place, x in arrays.items() if view_of(x).storage.version}
            return result, written, failures.open().export() if failures.version else None

        dtypes = [float64 if rules_of(x).are_numpys else x.dtype for x in leaves if isinstance(x, Array)]
        with precision(*dtypes):
            values = [to_jax(view_of(leaves[n])) if isinstance(leaves[n], Array) else leaves[n] for n in places]
            lanes = jax.vmap(
                lane, tuple([axes[n] for n in places]), (self.out_axes.tree(), 0, 0), self.axis_name, self.axis_size
            )
            result, written, records = lanes(*values)
            _check_apart(written, [leaves[n] if source[n] == n else None for n in range(len(leaves))])
            for place, value in written.items():
                _assign_lanes(leaves[place], value, axes[place], records)
        for region in regions:
            if region.storage.version:
                region.write_back()
        if records is not None and (outer := stopping.reachable()) is not None:
            outer.take_over(stopping.first_of_lanes(records), reports)
        elif records is not None:
            checks.raise_after_call(stopping.first_of_lanes(records), reports)
        return result


def _check_mappable(skeleton: Any, leaves: Sequence[Any], axes: Sequence[Any]) -> None:
    lengths: dict[str, int] = {}
    for (_, key, *rest), place in jax.tree.leaves_with_path(skeleton):
        shape, axis = getattr(leaves[place], "shape", ()), axes[place]
        name = f"argument {jax.tree_util.keystr((key,), simple=True)}{jax.tree_util.keystr(tuple(rest))}"
        if axis is not None and not (isinstance(leaves[place], _ARRAYS) and -len(shape) <= axis < len(shape)):
            raise ValueError(f"{name} is no array with an axis {axis} to map; give it `None` in `in_axes`, by position")
        lengths |= {} if axis is None else {name: shape[axis]}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the mapped axes must have one length, got {lengths}")


def _as_numpys(leaf: Any) -> Any:
    """One lane's number, as a part of what NumPy would stack."""
    if (mixed := mixed_of(leaf)) is not None:
        return wrap(mixed.promoted(), rules=ADOPTED)
    return call(np.asarray, leaf) if scalar_kind(leaf) or isinstance(leaf, np.generic) else leaf


def _in_every_lane(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Call `function` once for all lanes, and refuse it if it changes Python's state."""
    with in_some_context(function):
        state, trial = context.current(), Trial(may_unroll=False, runs_once=True)
        before = Snapshot((function, state.env.roots()), callables=True)
        trial.places.clear()
        if (failures := stopping.reachable()) is not None:
            failures.on_check = state.on_inner_check
        try:
            with context.trying(trial):
                result = call(function, *args, **kwargs)
        except Restart as restart:
            if restart.trial is not trial:
                raise
        else:
            if not before.has_changed():
                return result
        before.restore()
        raise GraphBreak("a function under `vmap` runs once for all lanes, but changes Python's state", _ADVICE)


def _assign_lanes(x: Array, value: jax.Array, axis: int, records: jax.Array | None) -> None:
    """As in a loop, the lanes after one that fails stay as they are."""
    value = jnp.moveaxis(value, 0, axis)
    if records is not None:
        failed = records[:, 0] != 0
        reached = (jnp.cumsum(failed) == failed).reshape([-1 if n == axis % x.ndim else 1 for n in range(x.ndim)])
        value = jnp.where(reached, value, to_jax(view_of(x)))
    assign(view_of(x), value)


def _axis_of_each(prefix: Any, skeleton: Any) -> list[Any]:
    axes: list[Any] = []
    try:
        jax.tree.map(
            lambda axis, below: axes.extend([axis] * len(jax.tree.leaves(below))),
            prefix,
            skeleton,
            is_leaf=lambda node: node is None,
        )
    except ValueError:
        raise ValueError(f"in_axes must be an int, None, or a tuple that fits the arguments, got {prefix[0]}") from None
    return axes


def _identity(leaf: object) -> Hashable:
    return (
        (view_of(leaf).storage, place_of(view_of(leaf)), leaf.flags.writeable) if isinstance(leaf, Array) else id(leaf)
    )


def _check_apart(written: dict[int, jax.Array], leaves: Sequence[Any]) -> None:
    for place, (other, y) in itertools.product(written, enumerate(leaves)):
        if other != place and isinstance(y, Array):
            x = leaves[place]
            first, second = view_of(x), view_of(y)
            plain = first.storage.root is second.storage.root and not (first.pins or second.pins)
            if shares_memory(x, y) if plain else are_linked(first.storage, second.storage):
                raise TraceError("under vmap, an argument that is written must not overlap another; pass a copy")
