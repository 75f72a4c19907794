"""Repeating and moving elements, and going between their coordinates and flat positions."""

import math

import jax
import jax.numpy as jnp
from jax import lax

from stridex._core.dtypes import DType, position_dtype
from stridex._core.layout import Shape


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
