"""Differences of numbers that may be integers too large for a float to hold, and what is built on them."""

from types import ModuleType
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from stridex._core.dtypes import DType, float32, kind, result_type
from stridex._kernels import ordering, reductions
from stridex._kernels.arithmetic import absolute, remainder, widen
from stridex._kernels.comparison import equal, less_equal


def gap(x: jax.Array, y: jax.Array, dtype: DType) -> jax.Array:
    """`x - y` in the inexact `dtype`. Integers of any two dtypes are subtracted before they are rounded."""
    if kind(x.dtype) in "fc" or kind(y.dtype) in "fc":
        return x.astype(dtype) - y.astype(dtype)
    unsigned = jnp.dtype(f"u{max(x.dtype.itemsize, y.dtype.itemsize)}")
    a, b = (jnp.where(each < 0, -each.astype(unsigned), each.astype(unsigned)) for each in (x, y))
    opposite = (x < 0) != (y < 0)
    size = jnp.where(opposite, a.astype(dtype) + b.astype(dtype), jnp.where(a > b, a - b, b - a).astype(dtype))
    return jnp.where(jnp.where(opposite, x < 0, jnp.where(x < 0, a > b, a < b)), -size, size)


def steps(x: jax.Array, dtype: DType, axis: int = -1) -> jax.Array:
    """The gap from each element along `axis` to the next."""
    first = min(1, x.shape[axis])
    return gap(lax.slice_in_dim(x, first, None, axis=axis), lax.slice_in_dim(x, 0, -first, axis=axis), dtype)


def is_close(
    x: jax.Array, y: jax.Array, rtol: jax.Array, atol: jax.Array, *, equal_nan: bool, dtype: DType
) -> jax.Array:
    """Whether `x` is within `atol + rtol * abs(y)` of `y`."""
    real, distance = jnp.finfo(dtype).dtype, absolute(gap(x, y, dtype))
    same = equal(x.astype(dtype), y.astype(dtype)) if kind(x.dtype) in "fc" or kind(y.dtype) in "fc" else distance == 0
    allowed = atol.astype(real) + rtol.astype(real) * absolute(y.astype(dtype))
    close = same | (less_equal(distance, allowed) & jnp.isfinite(y))
    return close | (jnp.isnan(x) & jnp.isnan(y)) if equal_nan else close


def interpolate(
    x: jax.Array,
    knots: jax.Array,
    values: jax.Array,
    left: jax.Array | None,
    right: jax.Array | None,
    *,
    common: DType | None,
    dtype: DType,
    index_dtype: DType,
) -> jax.Array:
    """The broken line through `values` at the ascending `knots`, among which `x` is sought as `common`."""
    real, values, count = jnp.finfo(dtype).dtype, values.astype(dtype), len(knots)
    passed = ordering.searchsorted(knots, x, side="right", common=common, dtype=index_dtype)
    low, high = jnp.maximum(passed - 1, 0), jnp.minimum(passed, count - 1)
    offset, inside = gap(x, knots[low], real), low != high
    width = jnp.where(inside, gap(knots[high], knots[low], real), 1)
    share, rest = (jnp.where(inside, part, 0) / width for part in (offset, gap(knots[high], x, real)))
    held = ~inside | (offset == 0) | jnp.isnan(offset)  # the last is on an infinite knot

    def draw(heights: jax.Array) -> jax.Array:
        start, end = heights[low], heights[high]
        line = start + (end - start) * share
        # Beside an infinity, the line has to be drawn from the other end, or not at all.
        return jnp.where(jnp.isnan(line), jnp.where(held | (start == end), start, end + (start - end) * rest), line)

    line = lax.complex(draw(values.real), draw(values.imag)) if kind(dtype) == "c" else draw(values)
    if left is not None:
        line = jnp.where(passed == 0, left.astype(dtype), line)
    if right is not None:
        line = jnp.where((passed == count) & (offset > 0), right.astype(dtype), line)
    return jnp.where(jnp.isnan(x) | jnp.isnan(knots[low]), jnp.nan, line)


def trapezoid(y: jax.Array, spacing: jax.Array, *, axis: int, positions: bool, dtype: DType) -> jax.Array:
    """The integral along `axis`, counted from the end; `spacing` holds the samples' `positions`, or their distances."""
    y = widen(y.astype(dtype))
    if positions and spacing.ndim == 1:
        spacing = spacing.reshape(-1, *(1,) * (-axis - 1))
    widths = steps(spacing, y.dtype, axis) if positions else spacing.astype(y.dtype)
    first = min(1, y.shape[axis])
    areas = widths * (lax.slice_in_dim(y, first, None, axis=axis) + lax.slice_in_dim(y, 0, -first, axis=axis)) / 2
    return reductions.total(areas, axis=(areas.ndim + axis,), keepdims=False, dtype=y.dtype).astype(dtype)


def unwrap(x: jax.Array, period: jax.Array, limit: jax.Array | None, *, axis: int, dtype: DType) -> jax.Array:
    """`x` with multiples of `period` added, so that no jump of `limit` or more is longer than half a period."""
    x, period = widen(x.astype(dtype)), widen(period.astype(dtype))
    half = period / 2 if kind(dtype) == "f" else period // 2
    jumps = jnp.diff(x, axis=axis)
    folded = remainder(jumps + half, period) - half
    folded = jnp.where((folded == -half) & (jumps > 0) & (2 * half == period), half, folded)
    mends = jnp.where(jnp.abs(jumps) < (period / 2 if limit is None else limit), 0, folded - jumps)
    return (x + reductions.running(mends, axis=axis, dtype=x.dtype, multiply=False, include_initial=True)).astype(dtype)


def beside_non_finite(xp: ModuleType, values: Any, widths: Any, central: Any) -> Any:
    """Inner slopes in which each value appears once, so that an infinity does not cancel itself."""
    values, before, after = values.astype(central.dtype), widths[:-1], widths[1:]
    outer = (values[..., 2:] * (before / after) - values[..., :-2] * (after / before)) / (before + after)
    return xp.where(xp.all(before == after), central, outer + values[..., 1:-1] * (1 / before - 1 / after))


def gradients(
    x: jax.Array, *spacings: jax.Array, axes: tuple[int, ...], edge_order: int, dtype: DType
) -> list[jax.Array]:
    """Central differences along each of `axes`, whose spacing is a step or a vector of coordinates."""
    working, results = result_type(dtype, float32), []
    for step, axis in zip(spacings, axes, strict=True):
        values, measure = jnp.moveaxis(x, axis, -1), result_type(working, step.dtype)
        measure = measure if kind(step.dtype) == "c" else jnp.finfo(measure).dtype
        widths = steps(step, measure) if step.ndim else jnp.full(values.shape[-1] - 1, step.astype(measure))
        slopes = steps(values, working) / widths
        # The parabola through three neighbours has this half second derivative.
        bend = jnp.diff(slopes) / (widths[:-1] + widths[1:])
        inner = gap(values[..., 2:], values[..., :-2], working) / (widths[:-1] + widths[1:])
        if step.ndim:
            uneven = slopes[..., :-1] + bend * widths[:-1]
            inner = jnp.where(jnp.isnan(uneven), beside_non_finite(jnp, values, widths, inner), uneven)
        first, last = slopes[..., :1], slopes[..., -1:]
        if edge_order == 2:
            first, last = first - bend[..., :1] * widths[0], last + bend[..., -1:] * widths[-1]
        results.append(jnp.moveaxis(jnp.concat([first, inner, last], axis=-1), -1, axis).astype(dtype))
    return results


def joined_diff(*parts: jax.Array, main: int, n: int, axis: int, dtype: DType) -> jax.Array:
    """The `n`-th differences of the `parts` joined along `axis`; a scalar is as wide as part number `main`."""
    shape = parts[main].shape
    edge = (*shape[:axis], 1, *shape[axis + 1 :])
    joined = jnp.concatenate([jnp.broadcast_to(x, x.shape or edge).astype(dtype) for x in parts], axis)
    return jnp.diff(joined, min(n, joined.shape[axis]), axis)
