"""Rounding to decimal places, and replacing what is not finite."""

from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np

from stridex._core.dtypes import kind
from stridex._kernels.arithmetic import divide, widen
from stridex._kernels.ufunc import Ufunc


@cache
def rounding(decimals: int) -> Ufunc:
    """The operation that rounds to `decimals` places."""
    return Ufunc("round", partial(_round, decimals=decimals), kinds="iufc")


def _round(x: jax.Array, *, decimals: int) -> jax.Array:
    if kind(x.dtype) == "c":
        return jax.lax.complex(_round(x.real, decimals=decimals), _round(x.imag, decimals=decimals))
    if kind(x.dtype) != "f":
        unit = 10**-decimals
        if unit > np.iinfo(x.dtype).max:
            return jnp.zeros_like(x)
        units, rest = jnp.divmod(x, unit)
        up = (rest > unit // 2) | ((rest == unit // 2) & (units % 2 == 1))
        return jnp.multiply(units + up, unit)
    wide = widen(x)
    scale = jnp.asarray(10.0 ** min(abs(decimals), int(np.log10(jnp.finfo(wide.dtype).max))), wide.dtype)
    if decimals < 0:
        return (jnp.round(divide(wide, scale)) * scale).astype(x.dtype)
    scaled = wide * scale
    return jnp.where(jnp.isfinite(scaled), divide(jnp.round(scaled), scale), wide).astype(x.dtype)


def make_finite(x: jax.Array, *fills: jax.Array) -> jax.Array:
    """`x` with the three `fills` for NaN, infinity and minus infinity."""
    if kind(x.dtype) == "c":
        return jax.lax.complex(make_finite(x.real, *fills), make_finite(x.imag, *fills))
    nan, posinf, neginf = (fill.astype(x.dtype) for fill in fills)
    return jnp.where(jnp.isnan(x), nan, jnp.where(jnp.isinf(x), jnp.where(x > 0, posinf, neginf), x))
