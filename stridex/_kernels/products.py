"""Products of vectors, matrices and tensors, each computed in the `dtype` that its operands promote to."""

import jax
import jax.numpy as jnp
from jax import lax

from stridex._core.dtypes import DType, float32, kind, result_type


def matmul(x: jax.Array, y: jax.Array, *, dtype: DType) -> jax.Array:
    """`x @ y`."""
    return jnp.matmul(x.astype(dtype), y.astype(dtype))


def tensordot(x: jax.Array, y: jax.Array, *, left: tuple[int, ...], right: tuple[int, ...], dtype: DType) -> jax.Array:
    """Contract the `left` axes of `x` with the `right` axes of `y`."""
    return lax.dot_general(x.astype(dtype), y.astype(dtype), ((left, right), ((), ())))


def weighted_sum(
    x: jax.Array, weights: jax.Array, *, axis: tuple[int, ...], keepdims: bool, conjugate: bool, dtype: DType
) -> jax.Array:
    """As a reduction: contract `axis` of `x`, or of its conjugate, with `weights`, whose other axes have length 1."""
    x = jnp.conj(x) if conjugate else x
    weights = weights.reshape([x.shape[a] for a in axis])
    result = tensordot(x, weights, left=axis, right=tuple(range(len(axis))), dtype=dtype)
    return jnp.expand_dims(result, axis) if keepdims else result


def vecdot(x: jax.Array, y: jax.Array, *, left: int, right: int, dtype: DType) -> jax.Array:
    """Dot products of the conjugate of `x` along `left` with `y` along `right`."""
    x, y = jnp.moveaxis(x.astype(dtype), left, -1), jnp.moveaxis(y.astype(dtype), right, -1)
    return matmul(jnp.conj(x)[..., None, :], y[..., None], dtype=dtype)[..., 0, 0]


def contract(*arrays: jax.Array, subscripts: str, path: str | tuple[tuple[int, ...], ...], dtype: DType) -> jax.Array:
    """Einstein summation, along a `path` or by the search that it names. Half precision accumulates in float32."""
    optimize = list(path) if isinstance(path, tuple) else path
    accumulator = result_type(dtype, float32) if kind(dtype) == "f" else dtype
    operands = [array.astype(dtype) for array in arrays]
    return jnp.einsum(subscripts, *operands, optimize=optimize, preferred_element_type=accumulator).astype(dtype)
