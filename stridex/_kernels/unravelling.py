"""Flat positions as coordinates."""

import math

import jax
import jax.numpy as jnp

from stridex._core.dtypes import DType, position_dtype
from stridex._core.layout import Shape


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
