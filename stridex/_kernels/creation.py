"""New arrays: constant, evenly spaced, diagonal and triangular."""

import jax
import jax.numpy as jnp
from jax import lax

from stridex._core.dtypes import DType, kind
from stridex._core.layout import Shape
from stridex._kernels.arithmetic import divide, widen
from stridex._kernels.casts import cast
from stridex._kernels.matrices import diagonal_numbers
from stridex._kernels.rounding import rounded


def full(value: jax.Array, *, shape: Shape, dtype: DType) -> jax.Array:
    return jnp.broadcast_to(value.astype(dtype), shape)


def full_like(x: jax.Array, value: jax.Array, *, dtype: DType) -> jax.Array:
    return full(value, shape=jnp.broadcast_shapes(x.shape, value.shape), dtype=dtype)


def arange(start: jax.Array, step: jax.Array, *, length: int, dtype: DType) -> jax.Array:
    offsets = lax.iota(start.dtype, length) * step
    return rounded(start + rounded(offsets), product=False).astype(dtype)


def linspace(start: jax.Array, stop: jax.Array, *, num: int, endpoint: bool, working: DType, dtype: DType) -> jax.Array:
    start, stop = jnp.broadcast_arrays(widen(start.astype(working)), widen(stop.astype(working)))
    index = jnp.arange(num).reshape((num,) + (1,) * start.ndim)
    intervals = jnp.asarray(max(num - endpoint, 1), start.dtype)
    # Work at half scale where the distance between two finite bounds overflows.
    scale = jnp.where(jnp.isinf(stop - start), 2, 1).astype(jnp.finfo(start.dtype).dtype)
    low, high = start * (1 / scale), stop * (1 / scale)
    result = (rounded(index.astype(start.dtype) * divide(high - low, intervals)) + low) * scale
    result = jnp.where(index == 0, start, jnp.where(endpoint & (index == num - 1), stop, result))
    return (jnp.floor(result) if kind(dtype) in "iu" else result).astype(dtype)


def eye(k: jax.Array, *, shape: Shape, dtype: DType) -> jax.Array:
    return cast(diagonal_numbers(shape[0], shape[1], k.dtype) == k, dtype)


def keep_triangle(x: jax.Array, k: jax.Array, *, lower: bool) -> jax.Array:
    numbers = diagonal_numbers(x.shape[-2], x.shape[-1], k.dtype)
    return jnp.where(numbers <= k if lower else numbers >= k, x, jnp.zeros((), x.dtype))


def copies(*arrays: jax.Array) -> tuple[jax.Array, ...]:
    """Several views, made arrays of their own by one kernel."""
    return arrays
