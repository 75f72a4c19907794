"""Inside a kernel: casts, and what an out-of-range read gives."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._dtypes import DType, kind
from stridex._math.comparison import truth


def cast(value: jax.Array, dtype: DType) -> jax.Array:
    if value.dtype == dtype:
        return value
    if kind(dtype) == "b":
        return truth(value)
    if kind(value.dtype) == "c" and kind(dtype) != "c":
        value = lax.real(value)
    return lax.convert_element_type(value, dtype)


def fill_invalid(valid: jax.Array | None, value: jax.Array) -> jax.Array:
    """`value`, with JAX's own fill values where it is not valid: NaN, or the integer least likely to pass for data."""
    if valid is None:
        return value
    fill: float
    match kind(value.dtype):
        case "b":
            fill = True
        case "i":
            fill = np.iinfo(value.dtype).min
        case "u":
            fill = np.iinfo(value.dtype).max
        case _:
            fill = np.nan
    return jnp.where(valid, value, np.array(fill, value.dtype))
