"""Products of vectors, matrices and tensors, each computed in the `dtype` that its operands promote to."""

import jax
import jax.numpy as jnp
from jax import lax

from stridex._dtypes import DType


def full_precision() -> lax.Precision | None:
    """Accelerators multiply float32 with fewer bits unless told not to; a precision that the user has set stands."""
    return None if jax.config.values["jax_default_matmul_precision"] else lax.Precision.HIGHEST


def matmul(x: jax.Array, y: jax.Array, *, dtype: DType) -> jax.Array:
    """`x @ y`."""
    return jnp.matmul(x.astype(dtype), y.astype(dtype), precision=full_precision())


def tensordot(x: jax.Array, y: jax.Array, *, left: tuple[int, ...], right: tuple[int, ...], dtype: DType) -> jax.Array:
    """Contract the `left` axes of `x` with the `right` axes of `y`."""
    return lax.dot_general(x.astype(dtype), y.astype(dtype), ((left, right), ((), ())), precision=full_precision())


def vecdot(x: jax.Array, y: jax.Array, *, left: int, right: int, dtype: DType) -> jax.Array:
    """Dot products of the conjugate of `x` along `left` with `y` along `right`."""
    x, y = jnp.moveaxis(x.astype(dtype), left, -1), jnp.moveaxis(y.astype(dtype), right, -1)
    return matmul(jnp.conj(x)[..., None, :], y[..., None], dtype=dtype)[..., 0, 0]


def outer(x: jax.Array, y: jax.Array, *, dtype: DType) -> jax.Array:
    """Every element of one vector times every element of another."""
    return x.astype(dtype)[:, None] * y.astype(dtype)


def cross(x: jax.Array, y: jax.Array, *, axis: int, dtype: DType) -> jax.Array:
    """Cross products of the 3-vectors along `axis`."""
    return jnp.cross(x.astype(dtype), y.astype(dtype), axis=axis)
