"""Python's arithmetic on scalars, where XLA's or NumPy's gives another value. Call these with x64 on."""

import functools
import math
from collections.abc import Callable
from decimal import Context, Decimal
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._kernels import transcendental
from stridex._kernels.arithmetic import divide
from stridex._kernels.rounding import rounded
from stridex._kernels.rules import Kernel, differentiated_as

Pair = tuple[Any, Any]  # a number as the sum of a float64 and a much smaller one

EXACT_UP_TO = 2**53  # a float64 holds every int of this size
_QUOTIENT_BITS = 56  # those of a float64, and enough to round by
_CUBES = np.array([math.cbrt(root**3) for root in range(1025)])


def divide_ints(x: jax.Array, y: jax.Array) -> jax.Array:
    """`x / y` for int64, rounded once. If a float cannot hold both, that takes a long division."""
    a, b = (lax.abs(each).astype(np.uint64) for each in (x, y))
    is_long = (lax.max(a, b) > EXACT_UP_TO) & (lax.min(a, b) > 0)
    first, second = lax.clz(a), lax.clz(b)
    rest, divisor = (a << first) >> 1, (b << second) >> 1  # both start at bit 62

    def step(state: tuple[jax.Array, jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array, jax.Array]:
        left, rest, bits = state
        bit = (rest >= divisor).astype(np.uint64)
        return left - 1, (rest - bit * divisor) << 1, bits << 1 | bit

    start = is_long.astype(np.int32) * _QUOTIENT_BITS, rest, jnp.zeros_like(rest)
    _, rest, bits = lax.while_loop(lambda state: state[0] > 0, step, start)
    size = (bits << 1 | (rest > 0)).astype(np.float64) * _two_to(second + 1023 - _QUOTIENT_BITS - first)
    short = divide(x.astype(np.float64), y.astype(np.float64))
    return jnp.where(is_long, jnp.copysign(size, short), short)


def _two_to(biased: jax.Array) -> jax.Array:
    return lax.bitcast_convert_type(biased << 52, np.float64)


def lost_as_float(x: jax.Array) -> jax.Array:
    """An int with the sign of `x - float(x)`, for int64."""
    near = x.astype(np.float64)
    return jnp.where(near < 2.0**63, x - near.astype(np.int64), -1)


def power_of_ints(x: jax.Array, y: jax.Array) -> jax.Array:
    """JAX reads six bits of the exponent. Beyond those, the power fits only if `x` is -1, 0 or 1."""
    return jnp.power(x, jnp.where(y > 63, 62 + (y & 1), y))


@differentiated_as(jnp.remainder)
def remainder(x: jax.Array, y: jax.Array) -> jax.Array:
    """`x % y` for floats."""
    rest = lax.rem(x, y)
    return jnp.copysign(jnp.where((rest != 0) & ((rest < 0) != (y < 0)), rest + y, rest), y)


def floor_divide(x: jax.Array, y: jax.Array) -> jax.Array:
    """`x // y` for floats. Unlike the standard's, it agrees with `x % y` at infinities too."""
    x, y = lax.stop_gradient(x), lax.stop_gradient(y)
    rest = lax.rem(x, y)
    near = divide(x - rest, y) - ((rest != 0) & ((rest < 0) != (y < 0))).astype(x.dtype)
    whole = jnp.floor(near)
    return jnp.copysign(jnp.where(near - whole > 0.5, whole + 1, whole), divide(x, y))


def multiply_complex(x: jax.Array, y: jax.Array) -> jax.Array:
    a, b, c, d = x.real, x.imag, y.real, y.imag
    return lax.complex(rounded(a * c) - rounded(b * d), rounded(a * d) + rounded(b * c))


@differentiated_as(lax.div)
def divide_complex(x: jax.Array, y: jax.Array) -> jax.Array:
    """Smith's division, with each step rounded."""
    a, b, c, d = x.real, x.imag, y.real, y.imag
    wide = jnp.abs(c) >= jnp.abs(d)
    large, small = jnp.where(wide, c, d), jnp.where(wide, d, c)
    ratio = divide(small, large)
    scale, of_a, of_b = large + rounded(small * ratio), rounded(a * ratio), rounded(b * ratio)
    real, imag = jnp.where(wide, a + of_b, of_a + b), jnp.where(wide, b - of_a, of_b - a)
    return lax.complex(divide(real, scale), divide(imag, scale))


def power_complex(x: jax.Array, *, exponent: int) -> jax.Array:
    """A small whole power, by the products that Python takes."""
    one = result = lax.optimization_barrier(jnp.ones_like(x))
    for place in range(abs(exponent).bit_length()):
        result = multiply_complex(result, x) if abs(exponent) >> place & 1 else result
        x = multiply_complex(x, x)
    return result if exponent >= 0 else divide_complex(one, result)


@differentiated_as(lambda *sides: functools.reduce(jnp.hypot, sides, jnp.zeros_like(sides[0])))
def hypot(*sides: jax.Array) -> jax.Array:
    """One root of all the squares, scaled by a power of two, so that (1, 2, 2) gives 3."""
    info, size = jnp.finfo(sides[0].dtype), functools.reduce(jnp.fmax, map(jnp.abs, sides))
    limit, factor = 2.0 ** (info.maxexp // 4), 2.0 ** (info.maxexp * 5 // 8)
    scale = jnp.where(size > limit, 1 / factor, jnp.where(size < 1 / limit, factor, jnp.ones_like(size)))
    root = jnp.sqrt(functools.reduce(lax.add, [jnp.square(side * scale) for side in sides]))
    return jnp.where(jnp.isinf(size), size, divide(root, scale))


@differentiated_as(jnp.cbrt)
def cbrt(x: jax.Array) -> jax.Array:
    """For a small perfect cube, give the C library's answer, which is not always the whole number."""
    rough = jnp.cbrt(size := jnp.abs(x))
    whole, refined = jnp.round(rough), rough - (rough - divide(size, rough * rough)) / 3
    listed = jnp.asarray(_CUBES, x.dtype).at[whole.astype(np.int32)].get(mode="clip")
    exact = jnp.where(whole < len(_CUBES), listed, whole)
    return jnp.copysign(jnp.where(whole * whole * whole == size, exact, refined), x)


@differentiated_as(lax.lgamma)
def lgamma(x: jax.Array) -> jax.Array:
    return jnp.where((x == 1) | (x == 2), 0, lax.lgamma(x))


def _as_pair(value: Decimal) -> Pair:
    return np.float64(value), np.float64(_DIGITS.subtract(value, Decimal(float(value))))


def _halves(x: Any) -> Pair:
    """Two parts so short that products of such parts are exact, whether or not they are fused with a sum."""
    high = lax.bitcast_convert_type((lax.bitcast_convert_type(x, np.int64) + 2**26) & -(2**27), np.float64)
    return high, x - high


def _product(x: Any, y: Any) -> Pair:
    """Dekker's product: the rounded result and its rounding error."""
    (a, b), (c, d), near = _halves(x), _halves(y), rounded(x * y)
    return near, (((a * c - near) + a * d) + b * c) + b * d


def _times(x: Pair, y: Pair) -> Pair:
    near, error = _product(x[0], y[0])
    return near, error + (x[0] * y[1] + x[1] * y[0])


def _natural_log(x: jax.Array) -> Pair:
    """`k * log(2) + 2 * atanh((m - 1) / (m + 1))`, where `x` is `m * 2**k` and `m` is near 1."""
    bits = lax.bitcast_convert_type(x, np.int64)
    k = (bits - np.float64(math.sqrt(0.5)).view(np.int64)) >> 52
    f = rounded(lax.bitcast_convert_type(bits - (k << 52), np.float64) - 1, product=False)
    s = rounded(divide(f, 2 + f), product=False)
    near, error = _product(s, f)
    s_error, square = (((f - 2 * s) - near) - error) / (2 + f), s * s
    series = functools.reduce(lambda total, n: (total + 2 / n) * square, range(25, 1, -2), jnp.zeros_like(x))
    whole, whole_error = _times((k.astype(np.float64), 0.0), _LOG_OF_TWO)
    total = whole + 2 * s
    return total, ((whole - total) + 2 * s) + (whole_error + (2 * s_error * (1 + square) + s * series))


def _logarithm(plain: Kernel, narrow: Kernel, base: int | None) -> Kernel:
    """XLA's logarithm is often one bit off, which `int(log(n, 3))` shows. This one is as accurate as C's."""
    factor = None if base is None else _as_pair(_DIGITS.divide(1, _DIGITS.ln(base)))

    def kernel(x: jax.Array) -> jax.Array:
        if x.dtype != np.float64:
            return narrow(x)
        high, low = _natural_log(x) if factor is None else _times(_natural_log(x), factor)
        return jnp.where(x > 0, jnp.where(x < np.inf, high + low, x), jnp.where(x == 0, -np.inf, np.nan))

    wrapped: Callable[..., jax.Array] = jax.jit(differentiated_as(plain)(kernel), inline=True)
    return wrapped


_DIGITS = Context(prec=40)
_LOG_OF_TWO = _as_pair(_DIGITS.ln(2))
log = _logarithm(jnp.log, jnp.log, None)
log2 = _logarithm(jnp.log2, transcendental.log2, 2)
log10 = _logarithm(jnp.log10, transcendental.log10, 10)
