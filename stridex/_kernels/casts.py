"""Casts, by the rules of an assignment."""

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


def replace_part(value: jax.Array, part: jax.Array, *, imaginary: bool) -> jax.Array:
    kept, part = jnp.broadcast_arrays(value.real if imaginary else value.imag, cast(part, value.real.dtype))
    return lax.complex(kept, part) if imaginary else lax.complex(part, kept)


def bitcast(value: jax.Array, *, dtype: DType) -> jax.Array:
    shape = (*value.shape[:-1], value.shape[-1] * value.dtype.itemsize // dtype.itemsize) if value.ndim else ()
    if kind(value.dtype) == "c":
        value = jnp.stack([value.real, value.imag], axis=-1)
    elif kind(value.dtype) == "b":
        value = value.astype(uint8)
    target = np.finfo(dtype).dtype if kind(dtype) == "c" else uint8 if kind(dtype) == "b" else dtype
    if target.itemsize > value.dtype.itemsize:
        value = value.reshape(-1, target.itemsize // value.dtype.itemsize)
    value = lax.bitcast_convert_type(value, target)
    if kind(dtype) == "c":
        value = lax.complex(*jnp.unstack(value.reshape(-1, 2), axis=1))
    return cast(value, dtype).reshape(shape)


def identity(value: jax.Array) -> jax.Array:
    return value
