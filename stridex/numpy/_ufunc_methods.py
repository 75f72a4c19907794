"""A ufunc's `reduce`, `accumulate`, `reduceat` and `at`.

Sums, products and extremes have kernels of their own. Any other ufunc is folded in order, by one loop in XLA.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import stridex as xp
from stridex._access.transfer import warn_if_narrowed
from stridex._array import Array
from stridex._core.dtypes import (
    DType,
    as_dtype,
    bool_,
    convert_scalar,
    kind,
    position_dtype,
    result_type,
    scalar_kind,
    to_inexact,
)
from stridex._core.layout import normalize_axes, normalize_axis
from stridex._functions.calling import as_array, call, elementwise
from stridex._functions.calling import reduce as reduce_over
from stridex._functions.operands import accumulator_dtype, as_mask, cast
from stridex._functions.puts import update_at
from stridex._functions.static_values import to_host
from stridex._kernels import reductions
from stridex._kernels.arithmetic import widen
from stridex._kernels.ufunc import Ufunc
from stridex._lowering.gather import Combine
from stridex._lowering.values import cast as cast_value
from stridex.numpy._arguments import store
from stridex.numpy._ufunc_table import ELEMENTWISE

_REDUCTIONS: dict[np.ufunc, Any] = {
    np.add: np.sum,
    np.multiply: np.prod,
    np.maximum: np.max,
    np.minimum: np.min,
}
_RUNNING = {np.add: xp.cumulative_sum, np.multiply: xp.cumulative_prod}
_SCATTERS: dict[np.ufunc, Combine] = {
    np.add: "add",
    np.subtract: "subtract",
    np.multiply: "multiply",
    np.minimum: "min",
    np.maximum: "max",
}
_ARITHMETIC = (np.add, np.subtract, np.multiply, np.divide)  # NumPy reduces half precision by these in float32
_LOGICAL = (np.logical_and, np.logical_or, np.logical_xor)
_UNSET: Any = object()


def _fold_dtype(ufunc: np.ufunc, x: Array, dtype: Any, out: Any) -> DType:
    """The one dtype that both operands and the result have at every step."""
    if dtype is not None:
        chosen = as_dtype(dtype)
        warn_if_narrowed(chosen)
    elif ufunc in _LOGICAL:
        chosen = bool_
    elif out is not None:
        chosen = result_type(x.dtype, out.dtype)
    else:
        chosen = accumulator_dtype(x, None) if ufunc in _RUNNING else x.dtype
    kernel = ELEMENTWISE[ufunc]
    chosen = to_inexact(chosen) if kernel.inexact else chosen
    if kind(chosen) not in kernel.kinds or (kernel.compares and chosen != bool_):
        raise TypeError(f"{ufunc.__name__} cannot be folded over {chosen}")
    return chosen


def reduce(
    ufunc: np.ufunc,
    x: Array,
    *,
    out: Any,
    axis: Any = 0,
    dtype: Any = None,
    keepdims: bool = False,
    initial: Any = _UNSET,
    where: Any = True,
) -> Any:
    """Fold `ufunc` over `axis`."""
    axis = None if x.ndim == 0 and axis in (0, -1) else axis
    dtype, start = _fold_dtype(ufunc, x, dtype, out), None if initial is _UNSET else initial
    if initial is _UNSET and ufunc in (np.logical_and, np.logical_or):
        return (np.all if ufunc is np.logical_and else np.any)(x, axis, out, keepdims, where=where)
    if ufunc in _REDUCTIONS and initial is not None:
        x, typed = (x, {"dtype": dtype}) if ufunc in _RUNNING else (cast(x, dtype), {})
        return _REDUCTIONS[ufunc](x, axis, out=out, keepdims=keepdims, initial=start, where=where, **typed)
    axes = normalize_axes(axis, x.ndim)
    if len(axes) > 1 and ufunc.identity is None and ufunc not in (*_REDUCTIONS, np.fmax, np.fmin):
        raise ValueError(f"{ufunc.__name__} depends on the order, so it reduces one axis at most")
    if initial is _UNSET and ufunc.identity is not None:
        start = np.asarray(ufunc.identity).astype(dtype)
    if start is None and (where is not True or any(x.shape[each] == 0 for each in axes)):
        raise ValueError(f"{ufunc.__name__} has no identity, so `where` or an empty axis needs `initial`")
    start = convert_scalar(start, dtype) if scalar_kind(start) else start
    if (mask := as_mask(where)) is None:
        result = reduce_over(_reduce, x, axes, keepdims, start, None, ufunc=ufunc, dtype=dtype)
    else:
        mask = xp.broadcast_to(mask, x.shape)
        result = call(_reduce, x, start, mask, ufunc=ufunc, axis=axes, keepdims=bool(keepdims), dtype=dtype)
    return store(result, out, "unsafe")


def _to_fold(x: jax.Array, ufunc: np.ufunc, dtype: DType) -> jax.Array:
    """`x` in the dtype that a reduction to `dtype` keeps its running result in."""
    return widen(cast_value(x, dtype)) if ufunc in _ARITHMETIC else cast_value(x, dtype)


def _reduce(
    x: jax.Array,
    start: jax.Array | None,
    mask: jax.Array | None,
    *,
    ufunc: np.ufunc,
    axis: tuple[int, ...],
    keepdims: bool,
    dtype: DType,
) -> jax.Array:
    kept = tuple(length for each, length in enumerate(x.shape) if each not in axis)

    def rows(values: jax.Array) -> jax.Array:
        return jnp.moveaxis(values, axis, range(len(axis))).reshape(math.prod(x.shape[a] for a in axis), *kept)

    def step(total: jax.Array, row: tuple[jax.Array, jax.Array | None]) -> tuple[jax.Array, None]:
        value, counts = row
        if counts is None:
            return ELEMENTWISE[ufunc].kernel(total, value).astype(total.dtype), None
        # A step that is dropped gets harmless operands, or its NaN would reach the gradient.
        combined = ELEMENTWISE[ufunc].kernel(*(jnp.where(counts, v, jnp.ones_like(v)) for v in (total, value)))
        return jnp.where(counts, combined.astype(total.dtype), total), None

    values = rows(_to_fold(x, ufunc, dtype))
    first, rest = (values[0], values[1:]) if start is None else (jnp.full(kept, _to_fold(start, ufunc, dtype)), values)
    result = jax.lax.scan(step, first, (rest, None if mask is None else rows(mask)))[0].astype(dtype)
    return jnp.expand_dims(result, axis) if keepdims else result


def _one_axis(name: str, x: Array, axis: Any) -> int:
    if x.ndim == 0:
        raise TypeError(f"cannot {name} a 0-d array")
    axes = normalize_axes(axis, x.ndim)
    if len(axes) != 1:
        raise ValueError(f"{name} takes one axis, got {axis}")
    return normalize_axis(axes[0], x.ndim)


def accumulate(ufunc: np.ufunc, x: Array, *, out: Any, axis: Any = 0, dtype: Any = None) -> Any:
    """Every partial result of folding `ufunc` along `axis`."""
    axis, dtype = _one_axis("accumulate", x, axis), _fold_dtype(ufunc, x, dtype, out)
    if ufunc in _RUNNING and dtype != bool_:
        return store(_RUNNING[ufunc](x, axis=axis, dtype=dtype), out, "unsafe")
    restarts = np.arange(x.shape[axis]) == 0
    return store(call(_accumulate, x, restarts, ufunc=ELEMENTWISE[ufunc], axis=axis, dtype=dtype), out, "unsafe")


def _accumulate(x: jax.Array, restarts: jax.Array, *, ufunc: Ufunc, axis: int, dtype: DType) -> jax.Array:
    def step(total: jax.Array, row: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        total = jnp.where(row[1], row[0], ufunc.kernel(total, row[0]).astype(dtype))
        return total, total

    values = jnp.moveaxis(cast_value(x, dtype), axis, 0)
    return jnp.moveaxis(jax.lax.scan(step, jnp.ones(values.shape[1:], dtype), (values, restarts))[1], 0, axis)


def reduceat(ufunc: np.ufunc, x: Array, indices: Any, *, out: Any, axis: Any = 0, dtype: Any = None) -> Any:
    """Fold `ufunc` from each of `indices`, which cannot be traced, to the next."""
    axis, dtype = _one_axis("reduceat", x, axis), _fold_dtype(ufunc, x, dtype, out)
    starts, length = np.asarray(to_host(indices)), x.shape[axis]
    if starts.ndim != 1 or (starts.size and starts.dtype.kind not in "iu"):
        raise TypeError(f"reduceat takes a vector of integers, got {starts.dtype} of shape {starts.shape}")
    if starts.size and not 0 <= int(starts.min()) <= int(starts.max()) < length:
        raise IndexError(f"reduceat's indices must lie in [0, {length}), got {starts.min()} to {starts.max()}")
    starts = starts.astype(np.intp)
    lengths = np.maximum(np.diff(starts, append=length), 1)
    # Lay the segments end to end, and say for each element which one it belongs to.
    owners = np.repeat(np.arange(len(starts), dtype=position_dtype(len(starts))), lengths)
    ends = np.cumsum(lengths)
    segments = xp.take(x, np.arange(len(owners)) + (starts + lengths - ends)[owners], axis=axis)
    lasts = (ends - 1).astype(position_dtype(len(owners)))
    return store(call(_reduce_segments, segments, owners, lasts, ufunc=ufunc, axis=axis, dtype=dtype), out, "unsafe")


def _reduce_segments(
    x: jax.Array, owners: jax.Array, lasts: jax.Array, *, ufunc: np.ufunc, axis: int, dtype: DType
) -> jax.Array:
    rows = jnp.moveaxis(_to_fold(x, ufunc, dtype), axis, 0)
    if ufunc is np.add and dtype != bool_:
        results = reductions.binned_total(rows, owners, length=len(lasts), dtype=rows.dtype)
    else:
        restarts = jnp.diff(owners, prepend=-1) != 0
        results = _accumulate(rows, restarts, ufunc=ELEMENTWISE[ufunc], axis=0, dtype=rows.dtype)[lasts]
    return jnp.moveaxis(results, 0, axis).astype(dtype)


def at(ufunc: np.ufunc, x: Array, key: Any, *values: Any) -> None:
    """Apply `ufunc` in place at `key`, once for each time that a position is named."""
    operands = [value if scalar_kind(value) else as_array(value) for value in values]
    common = result_type(x.dtype, *operands)
    # A scatter casts the values first and NumPy casts each result, which differ unless the kinds agree.
    scatters = ufunc in _SCATTERS and kind(x.dtype) not in ("b" if ufunc in _ARITHMETIC else "bc")
    if scatters and (common == x.dtype or kind(common) == kind(x.dtype) in "fc"):
        update_at(x, key, operands[0], _SCATTERS[ufunc])
        return
    kernel = ELEMENTWISE[ufunc]
    common = to_inexact(common) if kernel.inexact else common
    if kind(common) not in kernel.kinds:
        elementwise(kernel, x, *operands)  # raises the usual error
    # Counting from 1 tells a real position from the fill value of a traced index that is out of range.
    positions = xp.reshape(xp.arange(1, x.size + 1), x.shape)[key]
    operands = [as_array(convert_scalar(value, common) if scalar_kind(value) else value) for value in operands]
    spread = [xp.broadcast_to(value, positions.shape) for value in operands]
    x[...] = call(_one_by_one, x, positions, *spread, ufunc=kernel, dtype=common)


def _one_by_one(x: jax.Array, positions: jax.Array, *values: jax.Array, ufunc: Ufunc, dtype: DType) -> jax.Array:
    def step(flat: jax.Array, item: tuple[jax.Array, ...]) -> tuple[jax.Array, None]:
        position = jnp.where(item[0] > 0, item[0] - 1, x.size)
        result = ufunc.kernel(*(operand.astype(dtype) for operand in (flat[position], *item[1:])))
        return flat.at[position].set(cast_value(result, x.dtype), mode="drop"), None

    if x.size == 0:
        return x
    return jax.lax.scan(step, x.ravel(), tuple(each.ravel() for each in (positions, *values)))[0].reshape(x.shape)
