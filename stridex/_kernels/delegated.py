"""Functions of `jax.numpy`, held to our dtypes."""

from collections.abc import Callable

import jax
import jax.numpy as jnp

from stridex._core.dtypes import DType, complex64, kind, result_type
from stridex._kernels.arithmetic import widen


def on_one_dtype(
    *values: jax.Array | None, function: Callable[..., jax.Array], dtype: DType, wide: bool, **options: object
) -> jax.Array:
    """Give `function` operands of one dtype, so that JAX has nothing to promote. With `wide`, 32 bits at least."""
    operands = [x if x is None else (x if kind(dtype) == "c" else x.real).astype(dtype) for x in values]
    result = function(*(widen(x) if wide and x is not None else x for x in operands), **options)
    if kind(result.dtype) not in "fc" or kind(dtype) not in "fc":
        return result
    return result.astype(jnp.finfo(dtype).dtype if kind(result.dtype) == "f" else result_type(dtype, complex64))


def positions(
    x: jax.Array, *, function: Callable[..., tuple[jax.Array, ...]], dtype: DType, **options: object
) -> list[jax.Array]:
    """The coordinates that `function` gives, as `dtype`."""
    return [each.astype(dtype) for each in function(x, **options)]
