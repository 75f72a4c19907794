"""Repeating and moving elements, and going between their coordinates and flat positions."""

import math

import jax
import jax.numpy as jnp
from jax import lax

from stridex._core.dtypes import DType, position_dtype
from stridex._core.layout import Shape
from stridex._kernels.casts import cast


def repeat_unevenly(x: jax.Array, ends: jax.Array, *, length: int, axis: int | None) -> jax.Array:
    # The source of each output element is the number of runs that have ended by then.
    sources = jnp.cumsum(jnp.zeros(length, ends.dtype).at[ends].add(1, mode="drop", indices_are_sorted=True))
    return jnp.take(x, sources, axis, mode="clip")


def roll(x: jax.Array, *shifts: jax.Array, axes: tuple[int, ...], flat: bool) -> jax.Array:
    if x.size == 0:
        return x
    result = x.ravel() if flat else x
    for shift, axis in zip(shifts, axes, strict=True):
        size = result.shape[axis]
        if shift.dtype.itemsize >= 4 and size <= jnp.iinfo(shift.dtype).max:
            shift %= shift.dtype.type(size)  # first, as an unsigned shift may not fit an int
        start = size - shift.astype(int) % size
        result = lax.dynamic_slice_in_dim(jnp.concatenate([result, result], axis), start, size, axis)
    return result.reshape(x.shape)


def flat_positions(*coordinates: jax.Array, shape: Shape, modes: tuple[str, ...], dtype: DType) -> jax.Array:
    position, outside = jnp.zeros((), dtype), jnp.zeros((), bool)
    for coordinate, length, mode in zip(coordinates, shape, modes, strict=True):
        value = coordinate.astype(dtype)
        value = value % length if mode == "wrap" else jnp.clip(value, 0, length - 1) if mode == "clip" else value
        position, outside = position * length + value, outside | (value < 0) | (value >= length)
    return jnp.where(outside, math.prod(shape), position)


def coordinates(positions: jax.Array, *lengths: jax.Array, dtype: DType) -> list[jax.Array]:
    """`unravel` of positions that are in range. The `lengths` are those of every axis but the first."""
    found = []
    for length in lengths[::-1]:
        found.append(lax.rem(positions, length.astype(positions.dtype)))
        positions = lax.div(positions, length.astype(positions.dtype))
    return [each.astype(dtype) for each in (positions, *found[::-1])]


def grid(*ranks: jax.Array, dtype: DType) -> list[jax.Array]:
    """For each element in C order, its entry of the vector that goes with each axis."""
    return [each.ravel().astype(dtype) for each in jnp.meshgrid(*ranks, indexing="ij")]


def unravel(indices: jax.Array, *, shape: Shape, dtype: DType) -> list[jax.Array]:
    """An index that is out of range gives a first coordinate that is too."""
    size = math.prod(shape)
    rest = indices.astype(jnp.promote_types(dtype, position_dtype(size)))
    rest = jnp.where(rest < 0, size, rest)
    coordinates = []
    for length in shape[:0:-1]:
        rest, coordinate = jnp.divmod(rest, max(length, 1))
        coordinates.append(coordinate)
    return [each.astype(dtype) for each in (rest, *coordinates[::-1])]


def joined_parts(*parts: jax.Array, axis: int | None, dtype: DType, new_axis: bool) -> jax.Array:
    values = [cast(part, dtype) for part in parts]
    if axis is None:
        return lax.concatenate([value.ravel() for value in values], 0)
    return lax.concatenate([lax.expand_dims(value, [axis]) for value in values] if new_axis else values, axis)


def rewrapped(index: jax.Array, *, period: int, wrap: bool) -> jax.Array:
    """A negative entry counted from the end, or else put out of range."""
    if index.dtype.itemsize < position_dtype(period).itemsize:
        index = index.astype(position_dtype(period))
    return jnp.where(index < 0, index + period if wrap else period, index)
