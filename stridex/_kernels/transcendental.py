"""Elementary functions: XLA's for real numbers, `complex_plane`'s for complex ones, and JAX's derivatives for both."""

import math

import jax
import jax.numpy as jnp
from jax import lax

from stridex._core.dtypes import kind
from stridex._kernels import complex_plane
from stridex._kernels.arithmetic import widen
from stridex._kernels.derivatives import Kernel, differentiated_as


def _join(plain: Kernel, on_complex: Kernel, on_real: Kernel | None = None) -> Kernel:
    """One kernel for both kinds of operand, with the derivatives of `plain`."""
    complex_kernel = differentiated_as(plain)(on_complex)
    real_kernel = plain if on_real is None else differentiated_as(plain)(on_real)

    def kernel(x: jax.Array) -> jax.Array:
        return complex_kernel(x) if kind(x.dtype) == "c" else real_kernel(x)

    return kernel


def _plain_acosh(x: jax.Array) -> jax.Array:
    """JAX's derivative of complex `acosh` has the wrong sign in the left half plane; this formula's is right."""
    return jnp.log(x + jnp.sqrt(x + 1) * jnp.sqrt(x - 1)) if kind(x.dtype) == "c" else jnp.acosh(x)


def _log2(x: jax.Array) -> jax.Array:
    """Exact at powers of two, which `log(x) / log(2)` is not: `ceil(log2(n))` depends on it."""
    result = jnp.log2(widen(x))
    return jnp.where(jnp.frexp(widen(x))[0] == 0.5, jnp.round(result), result).astype(x.dtype)


def _log10(x: jax.Array) -> jax.Array:
    """Exact at powers of ten, which `log(x) / log(10)` is not: `floor(log10(n))` depends on it."""
    wide = widen(x)
    result = jnp.log10(wide)
    reach = int(math.log10(jnp.finfo(wide.dtype).max))
    powers = jnp.asarray([float(f"1e{k}") for k in range(-reach, reach + 1)], wide.dtype)
    nearest = jnp.round(result)
    exact = (wide > 0) & (powers.at[jnp.clip(nearest + reach, 0, 2 * reach).astype(jnp.int32)].get(mode="clip") == wide)
    return jnp.where(exact, nearest, result).astype(x.dtype)


def _complex_log(base: int, z: jax.Array) -> jax.Array:
    """Change of base part by part: a complex division would turn infinities into NaN."""
    w = complex_plane.log(z)
    return lax.complex(w.real / math.log(base), w.imag / math.log(base))


def _complex_log2(z: jax.Array) -> jax.Array:
    """Base-2 logarithm."""
    return _complex_log(2, z)


def _complex_log10(z: jax.Array) -> jax.Array:
    """Base-10 logarithm."""
    return _complex_log(10, z)


acos = _join(jnp.acos, complex_plane.acos)
acosh = _join(_plain_acosh, complex_plane.acosh)
asin = _join(jnp.asin, complex_plane.asin)
asinh = _join(jnp.asinh, complex_plane.asinh)
atan = _join(jnp.atan, complex_plane.atan)
atanh = _join(jnp.atanh, complex_plane.atanh)
cos = _join(jnp.cos, complex_plane.cos)
cosh = _join(jnp.cosh, complex_plane.cosh)
exp = _join(jnp.exp, complex_plane.exp)
expm1 = _join(jnp.expm1, complex_plane.expm1)
log = _join(jnp.log, complex_plane.log)
log1p = _join(jnp.log1p, complex_plane.log1p)
sin = _join(jnp.sin, complex_plane.sin)
sinh = _join(jnp.sinh, complex_plane.sinh)
sqrt = _join(jnp.sqrt, complex_plane.sqrt)
tan = _join(jnp.tan, complex_plane.tan)
tanh = _join(jnp.tanh, complex_plane.tanh)
log2 = _join(jnp.log2, _complex_log2, _log2)
log10 = _join(jnp.log10, _complex_log10, _log10)
