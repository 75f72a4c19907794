"""Histograms of integers, and flat positions as coordinates."""

import math
import operator
from collections.abc import Sequence

import jax
import jax.numpy as jnp

from stridex._array import Array, ArrayLike
from stridex._call import as_array, call, call_many, require_concrete
from stridex._dtypes import DType, default_dtype, int64, kind, result_type
from stridex._extras.host import peek
from stridex._layout import Shape, normalize_shape
from stridex._math import reductions


def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Array:
    """How often each of 0, 1, 2, ... occurs in `x`, or the sum of its `weights`.

    The length of the result depends on the values, so `x` cannot be traced.

    >>> xp.bincount(xp.asarray([0, 3, 3]))
    Array([1, 0, 0, 2], dtype=int32)
    """
    x, minlength = as_array(x), operator.index(minlength)
    if x.ndim != 1:
        raise ValueError(f"bincount takes a 1-d array, got shape {x.shape}")
    if kind(x.dtype) not in "biu" and x.size:
        raise TypeError(f"bincount takes integers, got {x.dtype}")
    require_concrete("bincount", x)
    values = x.to_numpy()
    if minlength < 0 or values.min(initial=0) < 0:
        raise ValueError("bincount takes no negative values and no negative minlength")
    dtype = default_dtype("i")
    if weights is not None:
        weights = as_array(weights)
        if weights.shape != x.shape:
            raise ValueError(f"weights must have the shape of x, {x.shape}; got {weights.shape}")
        if kind(weights.dtype) == "c":
            raise TypeError(f"bincount takes real weights, got {weights.dtype}")
        dtype = result_type(weights.dtype, default_dtype("f"))
    length = max(minlength, int(values.max()) + 1 if x.size else 0)
    return call(_bincount, x, weights, length=length, dtype=dtype)


def _bincount(x: jax.Array, weights: jax.Array | None, *, length: int, dtype: DType) -> jax.Array:
    amounts = jnp.ones(x.shape, dtype) if weights is None else weights
    return reductions.binned_total(amounts, x.astype(int), length=length, dtype=dtype)


def unravel_index(indices: ArrayLike, shape: int | Sequence[int], order: str = "C") -> tuple[Array, ...]:
    """The coordinates in `shape` of flat `indices`. A traced index that is out of range gives coordinates that are too.

    >>> xp.unravel_index(xp.asarray([1, 5]), (2, 3))
    (Array([0, 1], dtype=int32), Array([1, 2], dtype=int32))
    """
    values, indices, shape = peek(indices), as_array(indices), normalize_shape(shape)
    if kind(indices.dtype) not in "biu":
        raise TypeError(f"unravel_index takes integers, got {indices.dtype}")
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', got {order!r}")
    size = math.prod(shape)
    if values is not None and values.size and not 0 <= int(values.min()) <= int(values.max()) < size:
        raise ValueError(f"indices must lie in [0, {size}) for shape {shape}, got {values.min()} to {values.max()}")
    dtype = int64 if size >= 2**31 or indices.dtype.itemsize == 8 else default_dtype("i")
    step = 1 if order == "C" else -1
    return call_many(_unravel, indices, shape=shape[::step], dtype=dtype)[::step] if shape else ()


def _unravel(indices: jax.Array, *, shape: Shape, dtype: DType) -> list[jax.Array]:
    rest = indices.astype(dtype)
    rest = jnp.where(rest < 0, math.prod(shape), rest)
    coordinates = []
    for length in shape[:0:-1]:
        rest, coordinate = jnp.divmod(rest, length)
        coordinates.append(coordinate)
    return [rest, *coordinates[::-1]]
