"""Arithmetic where XLA's own answer is not NumPy's: division, remainders, powers, shifts and signs."""

import jax
import jax.numpy as jnp
from jax import lax

from stridex._dtypes import kind
from stridex._math.derivatives import differentiated_as


def divide(x: jax.Array, y: jax.Array) -> jax.Array:
    """Correctly rounded `x / y`."""
    x, y = jnp.broadcast_arrays(x, y)
    if kind(x.dtype) == "c":
        return _divide_complex(x, y)
    # XLA turns division by a broadcast or constant value into multiplication by its reciprocal, which rounds twice.
    return lax.div(x, lax.optimization_barrier(y))


@differentiated_as(lax.div)
def _divide_complex(x: jax.Array, y: jax.Array) -> jax.Array:
    """Smith's division: scaling by the divisor's larger part keeps intermediates in range."""
    a, b, c, d = x.real, x.imag, y.real, y.imag
    wide = jnp.abs(c) >= jnp.abs(d)
    large, small = jnp.where(wide, c, d), jnp.where(wide, d, c)
    zero = y == 0
    ratio = jnp.where(zero, 0, small / large)
    scale = jnp.where(zero, 0, large + small * ratio)
    real = jnp.where(zero, a, jnp.where(wide, a + b * ratio, a * ratio + b))
    imag = jnp.where(zero, b, jnp.where(wide, b - a * ratio, b * ratio - a))
    return lax.complex(divide(real, scale), divide(imag, scale))


def reciprocal(x: jax.Array) -> jax.Array:
    """`1 / x`."""
    return divide(jnp.ones_like(x), x) if kind(x.dtype) == "c" else 1 / x


def floor_divide(x: jax.Array, y: jax.Array) -> jax.Array:
    """The quotient rounded down; an integer over zero is zero."""
    x, y = jnp.broadcast_arrays(x, y)
    if kind(x.dtype) != "f":
        return jnp.where(y == 0, 0, jnp.floor_divide(x, y))
    x, y = lax.stop_gradient(x), lax.stop_gradient(y)
    # `floor(x / y)` would make `1 // 0.1` ten, and so disagree with `1 % 0.1`.
    rest = lax.rem(x, y)
    whole = jnp.round(divide(x - rest, y)) - ((rest != 0) & ((rest < 0) != (y < 0))).astype(x.dtype)
    quotient = divide(x, y)
    ordinary = jnp.isfinite(quotient) & jnp.isfinite(y)
    return jnp.where(ordinary, jnp.copysign(whole, quotient), quotient)


def remainder(x: jax.Array, y: jax.Array) -> jax.Array:
    """The remainder with the sign of `y`; an integer modulo zero is zero."""
    if kind(x.dtype) != "f":
        return jnp.remainder(x, y)
    return _remainder_float(*jnp.broadcast_arrays(x, y))


@differentiated_as(jnp.remainder)
def _remainder_float(x: jax.Array, y: jax.Array) -> jax.Array:
    """A zero remainder takes the sign of `y` too."""
    return jnp.copysign(jnp.remainder(x, y), y)


def power(x: jax.Array, y: jax.Array) -> jax.Array:
    """`x ** y`, with small whole exponents done by multiplication."""
    x, y = jnp.broadcast_arrays(x, y)
    match kind(x.dtype):
        case "f":
            return _power_float(x, y)
        case "c":
            return _power_complex(x, y)
        case _:
            return _power_integer(x, y)


def _square_and_multiply(x: jax.Array, exponent: jax.Array, bits: int) -> jax.Array:
    """`x` to the power of the low `bits` bits of an integer exponent."""
    result = jnp.ones_like(x)
    for bit in range(bits):
        result = jnp.where((exponent >> bit) & 1 == 1, result * x, result)
        x = x * x
    return result


def _power_integer(x: jax.Array, y: jax.Array) -> jax.Array:
    """Powers that wrap as repeated multiplication does; negative exponents truncate towards zero."""
    width = jnp.iinfo(x.dtype).bits
    # An even base is zero from exponent `width` on, and the powers of an odd one repeat every 2 ** (width - 2).
    result = jnp.where((x & 1 == 0) & (y >= width), 0, _square_and_multiply(x, y, width - 2))
    return jnp.where((y < 0) & (jnp.abs(x) != 1), 0, result)


@differentiated_as(lax.pow)
def _power_float(x: jax.Array, y: jax.Array) -> jax.Array:
    """Squares and reciprocals are single operations, so they are correctly rounded on every backend."""
    return jnp.where(y == 2, x * x, jnp.where(y == -1, 1 / x, jnp.where(y == 1, x, lax.pow(x, y))))


@differentiated_as(lax.pow)
def _power_complex(x: jax.Array, y: jax.Array) -> jax.Array:
    """Whole exponents below 100 multiply, as in NumPy, so that `1j ** 2` is exactly -1."""
    size = jnp.abs(y.real)
    whole = (y.imag == 0) & (size < 100) & (size == jnp.floor(size))
    product = _square_and_multiply(x, size.astype(jnp.int32), 7)
    result = jnp.where(whole, jnp.where(y.real < 0, reciprocal(product), product), lax.pow(x, y))
    of_zero = jnp.where(y.real > 0, 0, jnp.asarray(complex("nan+nanj"), x.dtype))
    return jnp.where(y == 0, 1, jnp.where(x == 0, of_zero, jnp.where(y == 1, x, result)))


def sign(x: jax.Array) -> jax.Array:
    """-1, 0 or 1; for a complex number, `x / abs(x)`."""
    if kind(x.dtype) != "c":
        return jnp.where(x == 0, 0, jnp.sign(x))
    size = jnp.where(x == 0, 1, jnp.abs(x))
    return lax.complex(divide(x.real, size), divide(x.imag, size))
