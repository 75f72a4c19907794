"""Elementary functions: XLA's for real numbers, `complex_plane`'s for complex ones, and JAX's derivatives for both."""

import math

import jax
import jax.numpy as jnp
from jax import lax

from stridex._core.dtypes import kind
from stridex._kernels import complex_plane
from stridex._kernels.arithmetic import reciprocal, widen
from stridex._kernels.rules import Kernel, differentiated_as
from stridex._kernels.slopes import sparing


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


acos = _join(jnp.acos, complex_plane.acos)
acosh = _join(_plain_acosh, complex_plane.acosh)
asin = _join(jnp.asin, complex_plane.asin)
asinh = _join(jnp.asinh, complex_plane.asinh)
atan = _join(jnp.atan, complex_plane.atan)
atanh = _join(jnp.atanh, complex_plane.atanh)
cos = _join(jnp.cos, complex_plane.cos)
cosh = _join(jnp.cosh, complex_plane.cosh)
exp = _join(jnp.exp, complex_plane.exp)
expm1 = _join(jnp.expm1, lambda z: complex_plane.expm1(complex_plane.exp, z))
log = _join(jnp.log, complex_plane.log)
log1p = _join(jnp.log1p, lambda z: complex_plane.log1p(complex_plane.log, z))
sin = _join(jnp.sin, complex_plane.sin)
sinh = _join(jnp.sinh, complex_plane.sinh)
sqrt = _join(jnp.sqrt, complex_plane.sqrt)
tan = _join(jnp.tan, complex_plane.tan)
tanh = _join(jnp.tanh, complex_plane.tanh)
log2 = _join(jnp.log2, lambda z: _complex_log(2, z), _log2)
log10 = _join(jnp.log10, lambda z: _complex_log(10, z), _log10)


def power(x: jax.Array, y: jax.Array) -> jax.Array:
    """`x ** y`, with small whole exponents done by multiplication."""
    match kind(x.dtype):
        case "f":
            return _power_float(x, y)
        case "c":
            return _power_complex(*jnp.broadcast_arrays(x, y))
        case _:
            return _power_integer(x, y)


def _square_and_multiply(x: jax.Array, exponent: jax.Array) -> jax.Array:
    """`x` to a non-negative integer power, in one pass for each bit of the largest exponent."""

    def step(state: tuple[jax.Array, jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array, jax.Array]:
        result, base, bits = state
        return jnp.where(bits & 1 == 1, result * base, result), base * base, bits >> 1

    first = jnp.where(exponent & 1 == 1, x, 1)
    return lax.while_loop(lambda state: jnp.any(state[2] > 0), step, (first, x * x, exponent >> 1))[0]


def _power_integer(x: jax.Array, y: jax.Array) -> jax.Array:
    """Powers wrap as repeated multiplication does; a negative exponent truncates towards zero."""
    result = _square_and_multiply(x, jnp.where(y < 0, y & 1, y))
    return jnp.where((y < 0) & (jnp.abs(x) != 1), 0, result)


@differentiated_as(sparing(lambda x, y: jnp.power(jnp.where((x == 0) & (y == 0), 1, x), y)))
def _power_float(x: jax.Array, y: jax.Array) -> jax.Array:
    """Squares and reciprocals are single operations, so they are correctly rounded on every backend."""

    def general() -> jax.Array:
        return jnp.where(y == 2, x * x, jnp.where(y == -1, 1 / x, jnp.where(y == 1, x, jnp.power(x, y))))

    def root() -> jax.Array:
        return jnp.where(jnp.isinf(x), jnp.inf, jnp.abs(jnp.sqrt(x)))

    if y.ndim:
        return general()
    # The exponent arrives at run time, and `x ** 2` or `x ** 0.5` should not pay for a general power.
    branch = jnp.where(y == 2, 1, jnp.where(y == 0.5, 2, 0))
    result: jax.Array = lax.switch(branch, [general, lambda: x * x, root])
    return result


@differentiated_as(lax.pow)
def _power_complex(x: jax.Array, y: jax.Array) -> jax.Array:
    """Whole exponents below 100 multiply, as in NumPy, so that `1j ** 2` is exactly -1."""
    size = jnp.abs(y.real)
    whole = (y.imag == 0) & (size < 100) & (size == jnp.floor(size))
    product = _square_and_multiply(x, jnp.where(whole, size, 0).astype(jnp.int32))
    general = complex_plane.exp(y * complex_plane.log(x))
    result = jnp.where(whole, jnp.where(y.real < 0, reciprocal(product), product), general)
    of_zero = jnp.where(y.real > 0, 0, jnp.asarray(complex("nan+nanj"), x.dtype))
    return jnp.where((x == 0) & (y != 0), of_zero, result)
