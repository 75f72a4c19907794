"""Differences of numbers that may be integers too large for a float to hold, and what is built on them."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._core.dtypes import DType, float32, kind, result_type
from stridex._kernels import reductions
from stridex._kernels.arithmetic import remainder, widen
from stridex._kernels.namespace import AnyArray, namespace_of
from stridex._kernels.on_host import real_dtype

_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


def gap(x: AnyArray, y: AnyArray, dtype: DType) -> AnyArray:
    """`x - y` in the inexact `dtype`. Integers of any two dtypes are subtracted before they are rounded."""
    xp = namespace_of(x)
    if kind(x.dtype) in "fc" or kind(y.dtype) in "fc":
        return xp.astype(x, dtype) - xp.astype(y, dtype)
    unsigned = _UNSIGNED[max(x.dtype.itemsize, y.dtype.itemsize)]
    a, b = (xp.where(each < 0, -each.astype(unsigned), each.astype(unsigned)) for each in (x, y))
    opposite = (x < 0) != (y < 0)
    size = xp.where(opposite, a.astype(dtype) + b.astype(dtype), xp.where(a > b, a - b, b - a).astype(dtype))
    return xp.where(xp.where(opposite, x < 0, xp.where(x < 0, a > b, a < b)), -size, size)


def steps(x: AnyArray, dtype: DType, axis: int = -1) -> AnyArray:
    """The gap from each element along `axis` to the next."""
    xp, first = namespace_of(x), min(1, x.shape[axis])
    return gap(xp.along(x, axis, first, None), xp.along(x, axis, 0, -first), dtype)


def is_close(x: AnyArray, y: AnyArray, rtol: AnyArray, atol: AnyArray, *, equal_nan: bool, dtype: DType) -> AnyArray:
    """Whether `x` is within `atol + rtol * abs(y)` of `y`."""
    xp = namespace_of(x)
    real, distance = real_dtype(dtype), xp.absolute(gap(x, y, dtype))
    inexact = kind(x.dtype) in "fc" or kind(y.dtype) in "fc"
    same = xp.equal(xp.astype(x, dtype), xp.astype(y, dtype)) if inexact else distance == 0
    allowed = xp.astype(atol, real) + xp.astype(rtol, real) * xp.absolute(xp.astype(y, dtype))
    close = same | (xp.less_equal(distance, allowed) & xp.isfinite(y))
    return close | (xp.isnan(x) & xp.isnan(y)) if equal_nan else close


def interpolate(
    x: AnyArray,
    knots: AnyArray,
    values: AnyArray,
    left: AnyArray | None,
    right: AnyArray | None,
    *,
    common: DType | None,
    dtype: DType,
    index_dtype: DType,
) -> AnyArray:
    """Piecewise linear interpolation of `values` at the ascending `knots`, which are compared with `x` as `common`."""
    xp = namespace_of(x)
    real, values, count = real_dtype(dtype), xp.astype(values, dtype), len(knots)
    passed = xp.searchsorted(knots, x, side="right", common=common, dtype=index_dtype)
    low, high = xp.maximum(passed - 1, 0), xp.minimum(passed, count - 1)
    offset, inside = gap(x, knots[low], real), low != high
    width = xp.where(inside, gap(knots[high], knots[low], real), 1)
    share, rest = (xp.where(inside, part, 0) / width for part in (offset, gap(knots[high], x, real)))
    held = ~inside | (offset == 0) | xp.isnan(offset)  # the offset is NaN on an infinite knot

    def draw(heights: AnyArray) -> AnyArray:
        start, end = heights[low], heights[high]
        line = start + (end - start) * share
        # Beside an infinity, the line has to be drawn from the other end, or not at all.
        return xp.where(xp.isnan(line), xp.where(held | (start == end), start, end + (start - end) * rest), line)

    line = xp.complex(draw(values.real), draw(values.imag)) if kind(dtype) == "c" else draw(values)
    if left is not None:
        line = xp.where(passed == 0, xp.astype(left, dtype), line)
    if right is not None:
        line = xp.where((passed == count) & (offset > 0), xp.astype(right, dtype), line)
    return xp.where(xp.isnan(x) | xp.isnan(knots[low]), xp.nan, line)


def trapezoid(
    y: jax.Array, spacing: jax.Array, *, axis: int, positions: bool, dtype: DType, product: DType | None
) -> AnyArray:
    """The integral along `axis`, counted from the end; `spacing` holds the samples' `positions`, or their distances.

    Given the dtype of a width's `product` with a sum, integers wrap at each step, as in NumPy.
    """
    working = result_type(dtype, float32)
    y = y if product is not None and kind(y.dtype) in "biu" else y.astype(working)
    if positions:
        spacing = spacing.reshape(-1, *(1,) * (-axis - 1)) if spacing.ndim == 1 else spacing
        wraps = product is not None and kind(spacing.dtype) in "biu"
        spacing = jnp.diff(spacing, axis=axis) if wraps else steps(spacing, working, axis)
    first = min(1, y.shape[axis])
    sums = lax.slice_in_dim(y, first, None, axis=axis) + lax.slice_in_dim(y, 0, -first, axis=axis)
    product = product if product is not None and kind(product) in "biu" else working
    areas = (spacing.astype(product) * sums.astype(product)).astype(working) / 2
    return reductions.total(areas, axis=(areas.ndim + axis,), keepdims=False, dtype=working).astype(dtype)


def unwrap(
    x: jax.Array, period: jax.Array, limit: jax.Array | None, *, axis: int, dtype: DType, wraps: bool
) -> AnyArray:
    """`x` with multiples of `period` added, so that no jump of `limit` or more is longer than half a period."""
    given, x, period = x, widen(x.astype(dtype)), widen(period.astype(dtype))
    half = period / 2 if kind(dtype) == "f" else period // 2
    jumps = jnp.diff(given if wraps else x, axis=axis).astype(x.dtype)
    folded = remainder(jumps + half, period) - half
    folded = jnp.where((folded == -half) & (jumps > 0) & (2 * half == period), half, folded)
    mends = jnp.where(jnp.abs(jumps) < (period / 2 if limit is None else limit), 0, folded - jumps)
    return (x + reductions.running(mends, axis=axis, dtype=x.dtype, multiply=False, include_initial=True)).astype(dtype)


def _beside_non_finite(values: AnyArray, widths: AnyArray, central: AnyArray) -> AnyArray:
    """Inner slopes in which each value appears once, so that an infinity does not cancel itself."""
    xp = namespace_of(values)
    values, before, after = values.astype(central.dtype), widths[:-1], widths[1:]
    outer = (values[..., 2:] * (before / after) - values[..., :-2] * (after / before)) / (before + after)
    return xp.where((before == after).all(), central, outer + values[..., 1:-1] * (1 / before - 1 / after))


def gradients(x: AnyArray, *spacings: AnyArray, axes: tuple[int, ...], edge_order: int, dtype: DType) -> list[AnyArray]:
    """Central differences along each of `axes`, whose spacing is a step or a vector of coordinates."""
    xp = namespace_of(x)
    working, results = result_type(dtype, float32), []
    for step, axis in zip(spacings, axes, strict=True):
        values, measure = xp.moveaxis(x, axis, -1), result_type(working, step.dtype)
        measure = measure if kind(step.dtype) == "c" else real_dtype(measure)
        widths = steps(step, measure) if step.ndim else xp.full(values.shape[-1] - 1, xp.astype(step, measure))
        slopes = steps(values, working) / widths
        # The parabola through three neighbours has this half second derivative.
        bend = xp.diff(slopes) / (widths[:-1] + widths[1:])
        inner = gap(values[..., 2:], values[..., :-2], working) / (widths[:-1] + widths[1:])
        if step.ndim:
            uneven = slopes[..., :-1] + bend * widths[:-1]
            inner = xp.where(xp.isnan(uneven), _beside_non_finite(values, widths, inner), uneven)
        first, last = slopes[..., :1], slopes[..., -1:]
        if edge_order == 2:
            first, last = first - bend[..., :1] * widths[0], last + bend[..., -1:] * widths[-1]
        results.append(xp.astype(xp.moveaxis(xp.concatenate([first, inner, last], -1), -1, axis), dtype))
    return results


def joined_diff(*parts: AnyArray, main: int, n: int, axis: int, dtype: DType) -> AnyArray:
    """The `n`-th differences of the `parts` joined along `axis`; a scalar is as wide as part number `main`."""
    xp, shape = namespace_of(parts[main]), parts[main].shape
    edge = (*shape[:axis], 1, *shape[axis + 1 :])
    joined = xp.concatenate([xp.astype(x if x.ndim else xp.broadcast_to(x, edge), dtype) for x in parts], axis)
    return xp.diff(joined, min(n, joined.shape[axis]), axis)
