"""Twins of the kernels that join, repeat and move elements, and go between coordinates and flat positions."""

import math

import jax.numpy as jnp
import numpy as np

from stridex._core.dtypes import DType, HostArray, position_dtype
from stridex._core.layout import Shape
from stridex._host.casts import cast
from stridex._host.operands import along, broadcast_size
from stridex._host.twin import Twin
from stridex._kernels import manipulation as kernels


def joined_parts(*parts: HostArray, axis: int | None, dtype: DType, new_axis: bool) -> HostArray:
    values = [part if part.dtype == dtype else cast(part, dtype) for part in parts]
    if new_axis and axis is not None:
        spread = (*(slice(None),) * axis, None)
        values = [value[spread] for value in values]
    return np.concatenate(values, axis)


def joined_size(*parts: HostArray, **_: object) -> int:
    return sum([part.size for part in parts])


def repeat(x: HostArray, *, repeats: int, axis: int | None) -> HostArray:
    return x.repeat(repeats, axis)


def repeat_unevenly(x: HostArray, ends: HostArray, *, length: int, axis: int | None) -> HostArray:
    return x.repeat(np.diff(ends, prepend=0), axis)


def _uneven_size(x: HostArray, ends: HostArray, *, length: int, axis: int | None) -> int:
    return length * (x.size // ends.size)


def tile(x: HostArray, *, reps: Shape) -> HostArray:
    return np.tile(x, reps)


def roll(x: HostArray, *shifts: HostArray, axes: tuple[int, ...], flat: bool) -> HostArray:
    if x.size == 0:
        return x.copy()
    result = x.ravel() if flat else x
    for shift, axis in zip(shifts, axes, strict=True):
        start = -int(shift) % result.shape[axis]
        result = np.concatenate([along(result, axis, start, None), along(result, axis, None, start)], axis)
    return result.reshape(x.shape)


def flat_positions(*coordinates: HostArray, shape: Shape, modes: tuple[str, ...], dtype: DType) -> HostArray:
    position, outside = np.zeros((), dtype), np.zeros((), bool)
    for coordinate, length, mode in zip(coordinates, shape, modes, strict=True):
        value = coordinate.astype(dtype)
        value = value % length if mode == "wrap" else value.clip(0, length - 1) if mode == "clip" else value
        position, outside = position * length + value, outside | (value < 0) | (value >= length)
    return np.where(outside, math.prod(shape), position)


def _split(positions: HostArray, lengths: list[int], dtype: DType) -> list[HostArray]:
    """The coordinates of `positions`, from the `lengths` of every axis but the first."""
    found = []
    for length in reversed(lengths):
        positions, coordinate = np.divmod(positions, max(length, 1))
        found.append(coordinate)
    return [each.astype(dtype) for each in (positions, *reversed(found))]


def coordinates(positions: HostArray, *lengths: HostArray, dtype: DType) -> list[HostArray]:
    return _split(positions, [int(length) for length in lengths], dtype)


def unravel(indices: HostArray, *, shape: Shape, dtype: DType) -> list[HostArray]:
    size = math.prod(shape)
    positions = indices.astype(np.promote_types(dtype, position_dtype(size)))
    return _split(np.where(positions < 0, size, positions), list(shape[1:]), dtype)


def grid(*ranks: HostArray, dtype: DType) -> list[HostArray]:
    return [each.ravel().astype(dtype) for each in np.meshgrid(*ranks, indexing="ij", copy=False)]


def rewrapped(index: HostArray, *, period: int, wrap: bool) -> HostArray:
    if index.dtype.itemsize < position_dtype(period).itemsize:
        index = index.astype(position_dtype(period))
    return np.where(index < 0, index + period if wrap else period, index)


TWINS: dict[object, Twin] = {
    kernels.joined_parts: Twin(joined_parts, joined_size),
    jnp.repeat: Twin(repeat, lambda x, *, repeats, axis: x.size * repeats),
    kernels.repeat_unevenly: Twin(repeat_unevenly, _uneven_size),
    jnp.tile: Twin(tile, lambda x, *, reps: x.size * math.prod(reps)),
    kernels.roll: Twin(roll),
    kernels.flat_positions: Twin(flat_positions, broadcast_size),
    kernels.coordinates: Twin(coordinates),
    kernels.unravel: Twin(unravel),
    kernels.grid: Twin(grid, lambda *ranks, dtype: math.prod(rank.size for rank in ranks)),
    kernels.rewrapped: Twin(rewrapped),
}
