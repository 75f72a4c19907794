"""Histograms of integers, and flat positions as coordinates."""

import operator

import jax
import jax.numpy as jnp

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import DType, default_dtype, kind, result_type
from stridex._functions.calling import as_array, call, require_concrete
from stridex._kernels import reductions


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
