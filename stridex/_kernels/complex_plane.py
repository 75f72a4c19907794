"""Complex elementary functions with the standard's branch cuts, signed zeros, infinities and NaNs.

Each works on the parts `a + bj`. They give values only: `transcendental` supplies the derivatives.
"""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax

from stridex._kernels.namespace import AnyArray, namespace_of

Function = Callable[[AnyArray], AnyArray]


def _overflows(a: jax.Array) -> jax.Array:
    """Where `exp(a)` is at the edge of the range or beyond it."""
    return jnp.greater(a, math.log(jnp.finfo(a.dtype).max) - 1)


def _times_exp(factor: jax.Array, a: jax.Array) -> jax.Array:
    """`factor * exp(a)`, finite whenever the product is."""
    large = _overflows(a)
    part = jnp.exp(jnp.where(large, a / 2, a))
    return factor * part * jnp.where(large, part, 1)


def _times_cosh(factor: jax.Array, a: jax.Array) -> jax.Array:
    """`factor * cosh(a)`, finite whenever the product is."""
    return jnp.where(jnp.abs(a) > 20, _times_exp(factor / 2, jnp.abs(a)), factor * jnp.cosh(a))


def _times_sinh(factor: jax.Array, a: jax.Array) -> jax.Array:
    """`factor * sinh(a)`, finite whenever the product is."""
    return jnp.where(jnp.abs(a) > 20, _times_exp(jnp.sign(a) * factor / 2, jnp.abs(a)), factor * jnp.sinh(a))


def turned(function: Function, z: AnyArray) -> AnyArray:
    """`-1j * function(1j * z)`, with the parts swapped instead of multiplied, which would spread NaN."""
    xp = namespace_of(z)
    w = function(xp.complex(-z.imag, z.real))
    return xp.complex(w.imag, -w.real)


def exp(z: jax.Array) -> jax.Array:
    """`exp(a) * (cos(b) + sin(b) j)`."""
    a, b = z.real, z.imag
    no_angle = jnp.isinf(a) & ~jnp.isfinite(b)
    real = jnp.where(no_angle, jnp.maximum(a, 0), _times_exp(jnp.cos(b), a))
    imag = jnp.where(no_angle & (a < 0), 0, _times_exp(jnp.sin(b), a))
    return lax.complex(real, jnp.where(b == 0, b, imag))


def expm1(exp: Function, z: AnyArray) -> AnyArray:
    """`exp(z) - 1`, without cancellation near zero, from either executor's `exp`."""
    xp = namespace_of(z)
    a, b = z.real, z.imag
    whole = exp(z)
    near = xp.expm1(a) * xp.cos(b) - 2 * xp.square(xp.sin(b / 2))
    return xp.complex(xp.where(z == 0, 0, xp.where(xp.abs(a) < 1, near, whole.real - 1)), whole.imag)


def sinh(z: jax.Array) -> jax.Array:
    """`sinh(a) cos(b) + cosh(a) sin(b) j`."""
    a, b = z.real, z.imag
    real = jnp.where(((a == 0) | jnp.isinf(a)) & ~jnp.isfinite(b), a, _times_sinh(jnp.cos(b), a))
    return lax.complex(real, jnp.where(b == 0, b, _times_cosh(jnp.sin(b), a)))


def cosh(z: jax.Array) -> jax.Array:
    """`cosh(a) cos(b) + sinh(a) sin(b) j`."""
    a, b = z.real, z.imag
    real = jnp.where(jnp.isinf(a) & ~jnp.isfinite(b), jnp.inf, _times_cosh(jnp.cos(b), a))
    imag = jnp.where((a == 0) & ~jnp.isfinite(b), 0, _times_sinh(jnp.sin(b), a))
    return lax.complex(real, jnp.where(b == 0, jnp.where(jnp.signbit(a), -b, b), imag))


def tanh(z: jax.Array) -> jax.Array:
    """Kahan's formula, and its limit once `tanh(a)` has rounded to one."""
    a, b = z.real, z.imag
    tangent, sine = jnp.tan(b), jnp.sinh(a)
    secant2 = 1 + tangent * tangent
    divisor = 1 + secant2 * sine * sine
    far = (jnp.abs(a) > 2 - math.log(jnp.finfo(a.dtype).eps) / 2) & jnp.isfinite(b)
    real = jnp.where(far | jnp.isinf(a), jnp.sign(a), secant2 * jnp.cosh(a) * sine / divisor)
    imag = jnp.where(far, 4 * tangent / secant2 * jnp.exp(-2 * jnp.abs(a)), tangent / divisor)
    imag = jnp.where(jnp.isinf(a) | (b == 0), jnp.copysign(jnp.zeros_like(b), b), imag)
    return lax.complex(jnp.where(a == 0, a, real), imag)


def sin(z: AnyArray) -> AnyArray:
    """`-1j * sinh(1j * z)`."""
    return turned(sinh, z)


def cos(z: jax.Array) -> jax.Array:
    """`cosh(1j * z)`."""
    return cosh(lax.complex(-z.imag, z.real))


def tan(z: AnyArray) -> AnyArray:
    """`-1j * tanh(1j * z)`."""
    return turned(tanh, z)


def sqrt(z: jax.Array) -> jax.Array:
    """The root in the right half plane; the sign of `b`, even of a zero, chooses the side of the cut."""
    a, b = z.real, jnp.abs(z.imag)
    w = jnp.sqrt(lax.complex(a, b))
    vanishing = jnp.where(jnp.isnan(b), b, 0)
    real = jnp.where(jnp.isinf(a), jnp.where(a > 0, a, vanishing), jnp.abs(w.real))
    imag = jnp.where(jnp.isinf(a), jnp.where(a > 0, vanishing, a), w.imag)
    return lax.complex(jnp.where(jnp.isinf(b), b, real), jnp.copysign(jnp.where(jnp.isinf(b), b, imag), z.imag))


def log(z: jax.Array) -> jax.Array:
    """`log(abs(z)) + angle(z) j`."""
    return lax.complex(jnp.where(jnp.isinf(z), jnp.inf, jnp.log(z).real), jnp.atan2(z.imag, z.real))


def log1p(log: Function, z: AnyArray) -> AnyArray:
    """`log(1 + z)`, without cancellation near zero, from either executor's `log`."""
    xp = namespace_of(z)
    a, b = z.real, z.imag
    far = log(xp.complex(a + 1, b))
    return xp.complex(xp.where(xp.absolute(z) < 0.5, xp.log1p(a * (2 + a) + b * b) / 2, far.real), far.imag)


def acos(z: jax.Array) -> jax.Array:
    """Inverse cosine, with cuts on the real axis outside [-1, 1]."""
    a, b = z.real, jnp.abs(z.imag)
    w = jnp.acos(lax.complex(a, b))
    real = jnp.where(jnp.isfinite(z), w.real, jnp.where(a == 0, math.pi / 2, jnp.atan2(b, a)))
    imag = jnp.where(jnp.isinf(z), jnp.inf, jnp.where(jnp.isnan(z), jnp.nan, w.imag))
    return lax.complex(real, jnp.copysign(imag, -z.imag))


def acosh(z: jax.Array) -> jax.Array:
    """Inverse hyperbolic cosine: `acos(z)` turned into the right half plane."""
    w = acos(z)
    return lax.complex(jnp.abs(w.imag), jnp.copysign(w.real, z.imag))


def asinh(z: jax.Array) -> jax.Array:
    """Inverse hyperbolic sine, with cuts on the imaginary axis outside [-1j, 1j]."""
    a, b = jnp.abs(z.real), jnp.abs(z.imag)
    w = jnp.asinh(lax.complex(a, b))
    real = jnp.where(jnp.isinf(z), jnp.inf, jnp.where(jnp.isnan(z), jnp.nan, w.real))
    imag = jnp.where(jnp.isfinite(z), w.imag, jnp.where(b == 0, 0, jnp.atan2(b, a)))
    return lax.complex(jnp.copysign(real, z.real), jnp.copysign(imag, z.imag))


def asin(z: AnyArray) -> AnyArray:
    """`-1j * asinh(1j * z)`."""
    return turned(asinh, z)


def atanh(z: jax.Array) -> jax.Array:
    """Inverse hyperbolic tangent, with cuts on the real axis outside [-1, 1]."""
    a, b = jnp.abs(z.real), jnp.abs(z.imag)
    w = jnp.atanh(lax.complex(a, b))
    beside_pole = (a == 1) & (b < jnp.finfo(b.dtype).eps)  # `b * b` may underflow here
    real = jnp.where(beside_pole, (math.log(2) - jnp.log(b)) / 2, w.real)
    imag = jnp.where(beside_pole, jnp.sign(b) * (math.pi / 4), w.imag)
    real = jnp.where(jnp.isinf(z) | (a == 0), 0, jnp.where(jnp.isnan(z), jnp.nan, real))
    imag = jnp.where(jnp.isinf(z) & ~jnp.isnan(b), math.pi / 2, jnp.where(jnp.isnan(z), jnp.nan, imag))
    return lax.complex(jnp.copysign(real, z.real), jnp.copysign(imag, z.imag))


def atan(z: AnyArray) -> AnyArray:
    """`-1j * atanh(1j * z)`."""
    return turned(atanh, z)
