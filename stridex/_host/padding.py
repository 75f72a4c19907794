"""Twins of the borders that `pad` adds."""

import math

import numpy as np

from stridex._core.dtypes import HostArray
from stridex._host.twin import Twin
from stridex._kernels import padding as kernels
from stridex._kernels.padding import Pairs


def pad_with_constant(x: HostArray, values: HostArray, *, widths: Pairs) -> HostArray:
    result, fills = np.empty(_padded_shape(x, widths), x.dtype), np.broadcast_to(values, (x.ndim, 2))
    result[tuple([slice(before, before + n) for n, (before, _) in zip(x.shape, widths, strict=True)])] = x
    for axis, (before, _) in enumerate(widths):  # in this order, since a corner belongs to the later axis
        lines = result.swapaxes(0, axis)
        lines[:before], lines[before + x.shape[axis] :] = fills[axis]
    return result


def pad_from_within(x: HostArray, *, widths: Pairs, mode: str, odd: bool) -> HostArray:
    if odd:
        return NotImplemented  # type: ignore[no-any-return]
    for axis, (before, after) in enumerate(widths):
        if before or after:
            x = x.take(_sources(np.arange(-before, x.shape[axis] + after), x.shape[axis], mode), axis)
    return x


def _sources(places: HostArray, length: int, mode: str) -> HostArray:
    """For each of `places`, counted from the start of an axis, the element that is repeated there."""
    if mode == "edge" or length == 1:
        return places.clip(0, length - 1)
    period = {"wrap": length, "reflect": 2 * length - 2, "symmetric": 2 * length}[mode]
    places = places % period
    return np.where(places < length, places, period - places - (mode == "symmetric"))


def _padded_shape(x: HostArray, widths: Pairs) -> list[int]:
    return [before + length + after for length, (before, after) in zip(x.shape, widths, strict=True)]


def _padded_size(x: HostArray, *values: HostArray, widths: Pairs, **_: object) -> int:
    return math.prod(_padded_shape(x, widths))


TWINS: dict[object, Twin] = {
    kernels.pad_with_constant: Twin(pad_with_constant, _padded_size),
    kernels.pad_from_within: Twin(pad_from_within, _padded_size),
}
