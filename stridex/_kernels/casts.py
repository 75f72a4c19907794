"""Casts, by the rules of an assignment."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._core.dtypes import DType, kind, uint8
from stridex._kernels.comparison import truth
from stridex._kernels.rounding import rounded


def cast(value: jax.Array, dtype: DType) -> jax.Array:
    if value.dtype == dtype:
        return value
    if kind(dtype) == "b":
        return truth(value)
    if kind(value.dtype) == "c" and kind(dtype) != "c":
        value = lax.real(value)
    converted = lax.convert_element_type(value, dtype)
    # XLA would make `mask * x` a select, which loses the NaN of `0 * inf` and the sign of a zero.
    return rounded(converted, product=False) if kind(value.dtype) == "b" else converted


def wrapping_cast(value: jax.Array, dtype: DType) -> jax.Array:
    """Floats as integers, as NumPy gives them on x86: through a signed integer, which is its lowest if out of range."""
    value = lax.real(value) if kind(value.dtype) == "c" else value
    value = value.astype(jnp.promote_types(value.dtype, np.float32))
    through = jax.dtypes.canonicalize_dtype(np.int64 if dtype.itemsize == 8 or dtype == np.uint32 else np.int32)
    limit = 2.0 ** (8 * through.itemsize - 1)
    upper = (value >= limit) & (dtype.kind == "u" and dtype.itemsize == through.itemsize)
    value = jnp.where(upper, value - 2 * limit, value)
    whole = jnp.where((value >= -limit) & (value < limit), value.astype(through), np.iinfo(through).min)
    return jnp.where(upper & (value >= 0), 0, whole).astype(dtype)


def seen_as(buffer: jax.Array, dtype: DType, shape: tuple[int, ...], shift: int) -> jax.Array:
    """The bytes of `buffer` from `shift` on, as an array of `dtype` and `shape`."""
    size = math.prod(shape) * dtype.itemsize
    if size != buffer.size * buffer.dtype.itemsize:
        buffer = _bitcast(buffer, uint8).ravel()[shift : shift + size]
    return _bitcast(buffer, dtype).reshape(shape)


def put_back(value: jax.Array, buffer: jax.Array, shift: int) -> jax.Array:
    """`buffer`, with `value` in place of what `seen_as` gave."""
    if kind(value.dtype) == "b":  # a byte that was true, and still is, keeps its value
        old = seen_as(buffer, uint8, value.shape, shift)
        value = jnp.where(value == (old != 0), old, value)
    if value.size * value.dtype.itemsize != buffer.size * buffer.dtype.itemsize:
        value = lax.dynamic_update_slice(_bitcast(buffer, uint8).ravel(), _bitcast(value, uint8).ravel(), (shift,))
    return _bitcast(value, buffer.dtype).reshape(buffer.shape)


def _bitcast(value: jax.Array, dtype: DType) -> jax.Array:
    """In any shape. Between complex numbers and their parts it has a derivative."""
    if kind(value.dtype) == "c":
        value = jnp.stack([value.real, value.imag], axis=-1)
    elif kind(value.dtype) == "b":
        value = value.astype(uint8)
    target = np.finfo(dtype).dtype if kind(dtype) == "c" else uint8 if kind(dtype) == "b" else dtype
    if target.itemsize > value.dtype.itemsize:
        value = value.reshape(-1, target.itemsize // value.dtype.itemsize)
    value = value if value.dtype == target else lax.bitcast_convert_type(value, target)
    if kind(dtype) == "c":
        value = lax.complex(*jnp.unstack(value if value.shape[-1:] == (2,) else value.reshape(-1, 2), axis=-1))
    return cast(value, dtype)


def identity(value: jax.Array) -> jax.Array:
    return value
