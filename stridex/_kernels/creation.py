"""New arrays: constant, evenly spaced, diagonal and triangular."""

import jax
import jax.numpy as jnp

from stridex._core.dtypes import DType, kind
from stridex._core.layout import Shape
from stridex._kernels.casts import cast
from stridex._kernels.matrices import diagonal_numbers
from stridex._kernels.namespace import HOST, AnyArray, namespace_of
from stridex._kernels.on_host import real_dtype


def full(value: jax.Array, *, shape: Shape, dtype: DType) -> jax.Array:
    return jnp.broadcast_to(value.astype(dtype), shape)


def full_like(x: jax.Array, value: jax.Array, *, dtype: DType) -> jax.Array:
    return full(value, shape=jnp.broadcast_shapes(x.shape, value.shape), dtype=dtype)


def arange(start: AnyArray, step: AnyArray, *, length: int, dtype: DType) -> AnyArray:
    xp = namespace_of(start)
    offsets = xp.iota(start.dtype, length) * step
    return xp.astype(xp.rounded(start + xp.rounded(offsets), product=False), dtype)


def linspace(start: AnyArray, stop: AnyArray, *, num: int, endpoint: bool, working: DType, dtype: DType) -> AnyArray:
    xp = namespace_of(start)
    start, stop = xp.widened(start, working), xp.widened(stop, working)
    index = xp.arange(num).reshape((num,) + (1,) * max(start.ndim, stop.ndim))
    intervals = xp.scalar(max(num - endpoint, 1), start.dtype)
    # Work at half scale where the distance between two finite bounds overflows.
    scale = xp.where(xp.isinf(stop - start), 2, 1).astype(real_dtype(start.dtype))
    low, high = start * (1 / scale), stop * (1 / scale)
    result = (xp.rounded(index.astype(start.dtype) * xp.divide(high - low, intervals)) + low) * scale
    if xp is HOST:  # quicker than two selects
        result[num - endpoint :], result[:1] = stop, start
    else:
        result = xp.where(index == 0, start, xp.where(endpoint & (index == num - 1), stop, result))
    return xp.astype(xp.floor(result) if kind(dtype) in "iu" else result, dtype)


def eye(k: jax.Array, *, shape: Shape, dtype: DType) -> jax.Array:
    return cast(diagonal_numbers(shape[0], shape[1], k.dtype) == k, dtype)


def keep_triangle(x: jax.Array, k: jax.Array, *, lower: bool) -> jax.Array:
    numbers = diagonal_numbers(x.shape[-2], x.shape[-1], k.dtype)
    return jnp.where(numbers <= k if lower else numbers >= k, x, jnp.zeros((), x.dtype))


def copies(*arrays: AnyArray) -> tuple[AnyArray, ...]:
    """Copy several views in one launch. The executor copies a result that is an operand."""
    return arrays
