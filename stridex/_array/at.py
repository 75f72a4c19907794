"""`x.at[key]`: the functional updates of `jax.Array`, with its methods and keywords."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, Literal, TypeAlias, TypedDict, Unpack

import jax
import numpy as np
from jax.lax import GatherScatterMode
from jax.sharding import PartitionSpec, Sharding

from stridex._access.extents.traced import under
from stridex._access.keys import Key
from stridex._access.modes import Policy, out_of_range, plan_with_policy
from stridex._access.read import read, read_copy
from stridex._access.transfer import adopt, as_data, convert, materialize, move, to_jax
from stridex._access.views import reshape
from stridex._access.write import accumulate, as_value, write
from stridex._array.spelling import spelling
from stridex._compute.elementwise import elementwise
from stridex._core.dtypes import DType, bool_, check_cast, position_dtype, result_type, scalar_kind, to_inexact
from stridex._dispatch.entry import helpers_method
from stridex._indexing.selection import Plan
from stridex._kernels import elementwise as ufuncs
from stridex._kernels.casts import cast
from stridex._kernels.ufunc import Ufunc
from stridex._lowering.emit import on_auto_axes
from stridex._lowering.gather import Combine
from stridex._runtime.handle import H, Handle, view_of
from stridex._runtime.placement import is_abstract, replicated
from stridex._runtime.precision import precision
from stridex._runtime.view import Data, View

ModeName: TypeAlias = Literal["promise_in_bounds", "clip", "drop", "fill"]

# What each mode means for a read and for a write. A broken promise has the outcome that JAX documents for it.
_POLICIES: dict[ModeName | GatherScatterMode | None, tuple[Policy, Policy]] = {
    None: ("checked", "checked"),
    **dict.fromkeys(("promise_in_bounds", GatherScatterMode.PROMISE_IN_BOUNDS), ("clip", "guarded")),
    **dict.fromkeys(("clip", GatherScatterMode.CLIP), ("clip", "clip")),
    **dict.fromkeys(("drop", "fill", GatherScatterMode.FILL_OR_DROP), ("guarded", "guarded")),
}


class AtKeywords(TypedDict, total=False):
    """The keywords of every method."""

    mode: ModeName | GatherScatterMode | None  # None: as `x[key]`, which refuses a concrete index that is out of range
    wrap_negative_indices: bool
    indices_are_sorted: bool  # a hint, which changes nothing here
    unique_indices: bool  # a promise, which gives `multiply`, `divide` and `power` a derivative
    out_sharding: Sharding | PartitionSpec | None


class At(Generic[H]):
    """`x.at`: index it to name the elements of a functional update."""

    def __init__(self, view: View, wrap: Callable[[View], H]) -> None:
        self._view, self._wrap = view, wrap

    def __getitem__(self, key: Key) -> "AtKey[H]":
        return AtKey(self._view, self._wrap, key)


class AtKey(Generic[H]):
    """`x.at[key]`: each method returns a new array and leaves `x` as it was."""

    def __init__(self, view: View, wrap: Callable[[View], H], key: Key) -> None:
        self._view, self._wrap, self._key = view, wrap, key

    @helpers_method
    def get(self, *, fill_value: object = None, strategy: str = "auto", **options: Unpack[AtKeywords]) -> H:
        """A copy of `x[key]`. With `mode="fill"`, `fill_value` stands where an index is out of range.

        JAX's `strategy` is accepted, but the choice stays with stridex.
        """
        x, policy = self._view, _policies(options)[0]
        fills = policy == "guarded" and fill_value is not None
        # Clipped when it is to be filled, since the default fill would trip `jax.debug_nans` on the way.
        selected = read_copy(x, self._plan(x, "clip" if fills else policy, options))
        if fills:
            missing = out_of_range(x, self._plan(x, policy, options))
            selected = elementwise(ufuncs.WHERE, (missing, _as_fill(fill_value, x.dtype), selected))
        return self._deliver(selected, options)

    @helpers_method
    def set(self, values: object, **options: Unpack[AtKeywords]) -> H:
        """`x` with `values` at the key; of repeated indices the last wins."""
        return self._combine(values, "set", options)

    @helpers_method
    def add(self, values: object, **options: Unpack[AtKeywords]) -> H:
        """`x` with `values` added at the key, once for each repeat of an index."""
        return self._combine(values, "add", options)

    @helpers_method
    def subtract(self, values: object, **options: Unpack[AtKeywords]) -> H:
        """`x` with `values` subtracted at the key, once for each repeat of an index."""
        return self._combine(values, "subtract", options)

    @helpers_method
    def multiply(self, values: object, **options: Unpack[AtKeywords]) -> H:
        """`x` multiplied by `values` at the key, once for each repeat of an index."""
        if options.get("unique_indices") and self._view.dtype.kind not in "biu":
            return self._scale(ufuncs.MULTIPLY, values, self._view.dtype, options)
        return self._combine(values, "multiply", options)

    mul = multiply

    @helpers_method
    def divide(self, values: object, **options: Unpack[AtKeywords]) -> H:
        """`x` divided by `values` at the key, once for each repeat of an index. Integers become floats."""
        return self._scale(ufuncs.DIVIDE, values, to_inexact(self._view.dtype), options)

    @helpers_method
    def power(self, values: object, **options: Unpack[AtKeywords]) -> H:
        """`x` to the power of `values` at the key. The exponents of a repeated index multiply."""
        return self._scale(ufuncs.POW, values, self._view.dtype, options)

    @helpers_method
    def min(self, values: object, **options: Unpack[AtKeywords]) -> H:
        """`x` with the lesser of itself and `values` at the key."""
        return self._combine(values, "min", options)

    @helpers_method
    def max(self, values: object, **options: Unpack[AtKeywords]) -> H:
        """`x` with the greater of itself and `values` at the key."""
        return self._combine(values, "max", options)

    def apply(self, func: Callable[..., Any], **options: Unpack[AtKeywords]) -> H:
        """`x` with `func` applied at the key, once for each repeat of an index.

        `func` is a ufunc, or a function of one JAX scalar. As in JAX, the result has no derivative.
        """
        x, size = self._view, math.prod(self._view.layout.shape)
        numbered = view_of(spelling().functions.arange(size, dtype=position_dtype(size)).reshape(x.shape))
        positions = read(numbered, self._plan(numbered, _policies(options)[1], options))
        if positions.extents:
            valid = under(None, positions.full.shape, positions.extents).mask
            positions = elementwise(ufuncs.WHERE, (valid, reshape(positions.full, -1), -1))
        if x.pinned_device is not None:
            positions = move(positions, replicated(x.storage.placement))

        def step(value: Any) -> jax.Array:
            result = func(self._wrap(adopt(value)) if isinstance(func, np.ufunc) else value)
            changed = to_jax(view_of(result)) if isinstance(result, Handle) else jax.numpy.asarray(result)
            check_cast(changed.dtype, value.dtype, "same_kind")
            return cast(changed, value.dtype)

        def scatter(buffer: jax.Array, where: jax.Array) -> jax.Array:
            applied = buffer.ravel().at[where].apply(step, mode="drop", wrap_negative_indices=False)
            return applied.reshape(buffer.shape)

        if not size:
            return self._deliver(materialize(x), options)
        # Not a cached kernel: that would keep `func` alive, and call it with the storage locked.
        with precision(x.dtype, positions.dtype):
            applied = on_auto_axes(scatter, lambda spec: spec, to_jax(x), to_jax(positions))
        return self._deliver(materialize(adopt(applied)), options)

    def _deliver(self, result: View, options: AtKeywords) -> H:
        return self._wrap(_placed(result, options))

    def _plan(self, view: View, policy: Policy, options: AtKeywords) -> Plan:
        return plan_with_policy(view, self._key, policy, wrap=options.get("wrap_negative_indices", True))

    def _combine(self, values: object, combine: Combine, options: AtKeywords) -> H:
        result = materialize(self._view)
        plan = self._plan(result, _policies(options)[1], options)
        _store(result, plan, values, combine)
        return self._deliver(result, options)

    def _scale(self, ufunc: Ufunc, values: object, dtype: DType, options: AtKeywords) -> H:
        """`ufunc` of each element that the key names and the product of its `values`. The others keep their bits."""
        x, full_like = self._view, partial(spelling().functions.full_like, self._wrap(self._view))
        factors, named = view_of(full_like(1, dtype)), view_of(full_like(0, bool_))
        plan = self._plan(factors, _policies(options)[1], options)
        if options.get("unique_indices") or all(pick.index.dtype == bool_ for pick in plan.picks):
            values = values if scalar_kind(values) else as_data(values)
            check_cast(result_type(dtype, values), dtype, "same_kind")
            _store(factors, plan, values, "set")  # unlike a scatter that multiplies, this has a derivative
        else:
            _store(factors, plan, values, "multiply")
        _store(named, plan, True, "set")
        return self._deliver(elementwise(ufuncs.WHERE, (named, elementwise(ufunc, (x, factors)), x)), options)


def _policies(options: AtKeywords) -> tuple[Policy, Policy]:
    """The policies for a read and for a write, once the keywords have been checked."""
    for name in options.keys() - AtKeywords.__optional_keys__:
        raise TypeError(f"`.at[]` got an unexpected keyword argument {name!r}")
    mode = options.get("mode")
    if mode not in _POLICIES:
        raise ValueError(f"mode must be 'promise_in_bounds', 'clip', 'drop', 'fill' or None, got {mode!r}")
    return _POLICIES[mode]


def _store(target: View, plan: Plan, values: object, combine: Combine) -> None:
    if 0 in target.shape and any(pick.mode != "checked" for pick in plan.picks):
        return  # under a mode, an empty axis is no error
    (write if combine == "set" else accumulate)(target, plan, values, combine)


def _as_fill(value: object, dtype: DType) -> Data:
    fill = as_value(value, dtype)
    if fill.shape:
        raise ValueError(f"fill_value must be one value, got shape {fill.shape}")
    return convert(fill, dtype) if isinstance(fill, View) and fill.dtype != dtype else fill


def _placed(result: View, options: AtKeywords) -> View:
    sharding = options.get("out_sharding")
    if sharding is None:
        return result
    if not isinstance(sharding, (Sharding, PartitionSpec)):
        raise TypeError(f"out_sharding must be a Sharding or a PartitionSpec, got {sharding!r}")
    if isinstance(sharding, Sharding) and not is_abstract(sharding):
        return move(result, sharding)
    with precision(result.dtype):
        return adopt(jax.sharding.reshard(to_jax(result), sharding))
