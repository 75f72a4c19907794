"""Repeating and moving elements, and going between their coordinates and flat positions."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._core.dtypes import DType, position_dtype
from stridex._core.layout import Shape
from stridex._kernels.casts import cast
from stridex._kernels.namespace import AnyArray, namespace_of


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


def flat_positions(*coordinates: AnyArray, shape: Shape, modes: tuple[str, ...], dtype: DType) -> AnyArray:
    xp = namespace_of(coordinates[0] if coordinates else np.zeros(()))
    position, outside = xp.zeros((), dtype), xp.zeros((), bool)
    for coordinate, length, mode in zip(coordinates, shape, modes, strict=True):
        value = coordinate.astype(dtype)
        value = value % length if mode == "wrap" else value.clip(0, length - 1) if mode == "clip" else value
        position, outside = position * length + value, outside | (value < 0) | (value >= length)
    return xp.where(outside, math.prod(shape), position)


def _split(positions: AnyArray, lengths: Sequence[Any], divmod: Callable[..., Any], dtype: DType) -> list[AnyArray]:
    found = []
    for length in reversed(lengths):
        positions, coordinate = divmod(positions, length)
        found.append(coordinate)
    return [each.astype(dtype) for each in (positions, *reversed(found))]


def coordinates(positions: AnyArray, *lengths: AnyArray, dtype: DType) -> list[AnyArray]:
    """`unravel` of positions that are in range. The `lengths` are those of every axis but the first."""
    divisors = [length.astype(positions.dtype) for length in lengths]
    return _split(positions, divisors, namespace_of(positions).divmod_unsigned, dtype)


def grid(*ranks: AnyArray, dtype: DType) -> list[AnyArray]:
    """`meshgrid` of one vector for each axis, with each result flattened in C order."""
    return [each.ravel().astype(dtype) for each in namespace_of(ranks[0]).meshgrid(*ranks, indexing="ij")]


def unravel(indices: AnyArray, *, shape: Shape, dtype: DType) -> list[AnyArray]:
    """An index that is out of range gives a first coordinate that is too."""
    xp, size = namespace_of(indices), math.prod(shape)
    rest = indices.astype(xp.promote_types(dtype, position_dtype(size)))
    return _split(xp.where(rest < 0, size, rest), [max(length, 1) for length in shape[1:]], xp.divmod, dtype)


def joined_parts(*parts: jax.Array, axis: int | None, dtype: DType, new_axis: bool) -> jax.Array:
    values = [cast(part, dtype) for part in parts]
    if axis is None:
        return lax.concatenate([value.ravel() for value in values], 0)
    return lax.concatenate([lax.expand_dims(value, [axis]) for value in values] if new_axis else values, axis)


def rewrapped(index: AnyArray, *, period: int, wrap: bool) -> AnyArray:
    """With `wrap`, count a negative index from the end; without, put it out of range."""
    if index.dtype.itemsize < position_dtype(period).itemsize:
        index = index.astype(position_dtype(period))
    return namespace_of(index).where(index < 0, index + period if wrap else period, index)
