"""Twins of differences, and of what is built on them."""

import math

import numpy as np

from stridex._core.dtypes import DType, HostArray, float32, kind, result_type
from stridex._host.casts import cast, from_parts
from stridex._host.operands import along, broadcast_size, real_dtype
from stridex._host.ordering import searchsorted
from stridex._host.twin import Twin
from stridex._kernels import differences as kernels


def gap(x: HostArray, y: HostArray, dtype: DType) -> HostArray:
    """`x - y` in the inexact `dtype`. Integers of any two dtypes are subtracted before they are rounded."""
    if kind(x.dtype) in "fc" or kind(y.dtype) in "fc":
        return cast(cast(x, dtype) - cast(y, dtype), dtype)
    a, b = (np.where(each < 0, -each.astype(np.uint64), each.astype(np.uint64)) for each in (x, y))
    opposite = (x < 0) != (y < 0)
    size = np.where(opposite, cast(a, dtype) + cast(b, dtype), cast(np.where(a > b, a - b, b - a), dtype))
    return np.where(np.where(opposite, x < 0, np.where(x < 0, a > b, a < b)), -size, size)


def steps(x: HostArray, dtype: DType, axis: int = -1) -> HostArray:
    return gap(along(x, axis, 1, None), along(x, axis, None, -1), dtype)


def is_close(
    x: HostArray, y: HostArray, rtol: HostArray, atol: HostArray, *, equal_nan: bool, dtype: DType
) -> HostArray:
    real, distance = real_dtype(dtype), np.abs(gap(x, y, dtype))
    same = cast(x, dtype) == cast(y, dtype) if kind(x.dtype) in "fc" or kind(y.dtype) in "fc" else distance == 0
    allowed = cast(atol, real) + cast(rtol, real) * np.abs(cast(y, dtype))
    close: HostArray = same | ((distance <= allowed) & np.isfinite(y))
    return close | (np.isnan(x) & np.isnan(y)) if equal_nan else close


def interpolate(
    x: HostArray,
    knots: HostArray,
    values: HostArray,
    left: HostArray | None,
    right: HostArray | None,
    *,
    common: DType | None,
    dtype: DType,
    index_dtype: DType,
) -> HostArray:
    real, values, count = real_dtype(dtype), cast(values, dtype), len(knots)
    passed = searchsorted(knots, x, "right", common)
    low, high = np.maximum(passed - 1, 0), np.minimum(passed, count - 1)
    offset, inside = gap(x, knots[low], real), low != high
    width = np.where(inside, gap(knots[high], knots[low], real), 1)
    share, rest = (np.where(inside, part, 0) / width for part in (offset, gap(knots[high], x, real)))
    held = ~inside | (offset == 0) | np.isnan(offset)  # the last is on an infinite knot

    def draw(heights: HostArray) -> HostArray:
        start, end = heights[low], heights[high]
        line = start + (end - start) * share
        # Beside an infinity, the line has to be drawn from the other end, or not at all.
        other = np.where(held | (start == end), start, end + (start - end) * rest)
        drawn: HostArray = np.where(np.isnan(line), other, line)
        return drawn

    line = from_parts(draw(values.real), draw(values.imag)) if kind(dtype) == "c" else draw(values)
    if left is not None:
        line = np.where(passed == 0, cast(left, dtype), line)
    if right is not None:
        line = np.where((passed == count) & (offset > 0), cast(right, dtype), line)
    return np.where(np.isnan(x) | np.isnan(knots[low]), np.nan, line)


def gradients(
    x: HostArray, *spacings: HostArray, axes: tuple[int, ...], edge_order: int, dtype: DType
) -> list[HostArray]:
    working, results = result_type(dtype, float32), []
    for step, axis in zip(spacings, axes, strict=True):
        values, measure = np.moveaxis(x, axis, -1), result_type(working, step.dtype)
        measure = measure if kind(step.dtype) == "c" else real_dtype(measure)
        widths = steps(step, measure) if step.ndim else np.full(values.shape[-1] - 1, cast(step, measure))
        slopes = steps(values, working) / widths
        # The parabola through three neighbours has this half second derivative.
        bend = np.diff(slopes) / (widths[:-1] + widths[1:])
        inner = gap(values[..., 2:], values[..., :-2], working) / (widths[:-1] + widths[1:])
        if step.ndim:
            uneven = slopes[..., :-1] + bend * widths[:-1]
            inner = np.where(np.isnan(uneven), kernels.beside_non_finite(np, values, widths, inner), uneven)
        first, last = slopes[..., :1], slopes[..., -1:]
        if edge_order == 2:
            first, last = first - bend[..., :1] * widths[0], last + bend[..., -1:] * widths[-1]
        results.append(cast(np.moveaxis(np.concatenate([first, inner, last], -1), -1, axis), dtype))
    return results


def joined_diff(*parts: HostArray, main: int, n: int, axis: int, dtype: DType) -> HostArray:
    shape = parts[main].shape
    edge = (*shape[:axis], 1, *shape[axis + 1 :])
    joined = np.concatenate([cast(x if x.ndim else np.broadcast_to(x, edge), dtype) for x in parts], axis)
    return np.diff(joined, min(n, joined.shape[axis]), axis)


def _joined_size(*parts: HostArray, main: int, axis: int, **_: object) -> int:
    shape = parts[main].shape
    return sum([x.size if x.ndim else math.prod(shape[:axis] + shape[axis + 1 :]) for x in parts])


TWINS: dict[object, Twin] = {
    kernels.is_close: Twin(is_close, broadcast_size),
    kernels.interpolate: Twin(interpolate),
    kernels.gradients: Twin(gradients),
    kernels.joined_diff: Twin(joined_diff, _joined_size),
}
