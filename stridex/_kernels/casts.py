"""Casts, by the rules of an assignment."""

import jax
from jax import lax

from stridex._core.dtypes import DType, kind
from stridex._kernels.comparison import truth


def cast(value: jax.Array, dtype: DType) -> jax.Array:
    if value.dtype == dtype:
        return value
    if kind(dtype) == "b":
        return truth(value)
    if kind(value.dtype) == "c" and kind(dtype) != "c":
        value = lax.real(value)
    return lax.convert_element_type(value, dtype)
