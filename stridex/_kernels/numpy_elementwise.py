"""The kernel of each of NumPy's elementwise ufuncs, and of its other functions of each number."""

import math
from dataclasses import replace
from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np

from stridex._core.dtypes import DType, int32, kind
from stridex._kernels import arithmetic, comparison
from stridex._kernels import elementwise as standard
from stridex._kernels.arithmetic import widen
from stridex._kernels.namespace import AnyArray, namespace_of
from stridex._kernels.rules import Kernel, differentiated_as
from stridex._kernels.ufunc import Ufunc

_real = partial(Ufunc, kinds="biuf", inexact=True)


def _scaling(name: str, factor: float) -> Ufunc:
    return Ufunc(name, partial(jnp.multiply, factor), kinds="biuf", inexact=True, multiplies=True)


def _fmod(x: jax.Array, y: jax.Array) -> jax.Array:
    x, y = jnp.broadcast_arrays(x, y)
    return jax.lax.rem(x, y if kind(x.dtype) == "f" else jnp.where(y == 0, 1, y))


def _heaviside(x: jax.Array, at_zero: jax.Array) -> jax.Array:
    return jnp.where(comparison.truth(x), jnp.where(jnp.isnan(x), x, ~jnp.signbit(x)), at_zero)


@differentiated_as(jnp.logaddexp2)
def _logaddexp2(x: jax.Array, y: jax.Array) -> jax.Array:
    a, b = widen(x), widen(y)
    return jnp.where(a == b, a + 1, jnp.logaddexp2(a, b)).astype(x.dtype)  # exact at a tie, as in NumPy


def _fraction(x: jax.Array) -> jax.Array:
    return jnp.copysign(jnp.where(jnp.isinf(x), 0, x - jnp.trunc(x)), x)


def _reciprocal(x: jax.Array) -> jax.Array:
    # NumPy divides integers as C does; the standard's `reciprocal` makes them floats.
    return arithmetic.reciprocal(x) if kind(x.dtype) in "fc" else jnp.where((x == 1) | (x + 1 == 0) & (x < 0), x, 0)


def _floor_divide(x: jax.Array, y: jax.Array) -> jax.Array:
    """NumPy goes by the remainder, which is NaN for an infinite `x`, and `y` itself for an infinite `y`."""
    quotient = arithmetic.floor_divide(x, y)
    if kind(x.dtype) != "f":
        return quotient
    below_zero = jnp.isinf(y) & jnp.isfinite(x) & (x != 0) & ((x < 0) != (y < 0))
    return jnp.where(jnp.isinf(x) & (y != 0), jnp.nan, jnp.where(below_zero, -1, quotient))


def _power(x: jax.Array, y: jax.Array) -> jax.Array:
    """For one exponent of a half NumPy takes the root, which is no power at -0.0 and minus infinity."""
    power = standard.POW.kernel(x, y)
    if y.ndim or kind(x.dtype) != "f":
        return power
    return jnp.where((y == 0.5) & (x <= 0), jnp.sqrt(jax.lax.stop_gradient(x)), power)


def _expm1(x: jax.Array) -> jax.Array:
    if kind(x.dtype) != "c":
        return standard.EXPM1.kernel(x)
    real = jnp.expm1(x.real) * jnp.cos(x.imag) - 2 * jnp.square(jnp.sin(x.imag / 2))
    return jax.lax.complex(real, jnp.exp(x.real) * jnp.sin(x.imag))


def _sign(x: jax.Array) -> jax.Array:
    """Of a complex number, one infinite part gives the direction even if the other is NaN."""
    if kind(x.dtype) != "c":
        return arithmetic.sign(x)
    a, b = x.real, x.imag
    return arithmetic.sign(
        jax.lax.complex(*(jnp.where(jnp.isnan(p) & jnp.isinf(q), 0, p) for p, q in ((a, b), (b, a))))
    )


def _of_magnitudes(kernel: Kernel, x: jax.Array, y: jax.Array) -> jax.Array:
    # The lowest integer is its own `abs`, and with a negative operand JAX's Euclid never ends.
    return kernel(*(jnp.abs(each).astype(f"u{x.dtype.itemsize}") for each in (x, y))).astype(x.dtype)


def scale_by_two(x: jax.Array, exponent: jax.Array, *, dtype: DType) -> jax.Array:
    """`x * 2**exponent`, in `dtype`."""
    return jnp.ldexp(x.astype(dtype), jnp.clip(exponent.astype(float), -9999, 9999).astype(int32))


_ONLY_IN_NUMPY = (
    Ufunc("bitwise_count", jnp.bitwise_count, kinds="biu"),
    _real("cbrt", jnp.cbrt),
    _scaling("deg2rad", math.pi / 180),
    _scaling("degrees", 180 / math.pi),
    Ufunc("exp2", lambda x: standard.POW.kernel(jnp.full_like(x, 2), x), inexact=True),
    _real("fabs", jnp.abs),
    Ufunc("fmod", _fmod, kinds="iuf"),
    Ufunc("gcd", partial(_of_magnitudes, jnp.gcd), kinds="iu"),
    _real("heaviside", _heaviside),
    Ufunc("lcm", partial(_of_magnitudes, jnp.lcm), kinds="iu"),
    _real("logaddexp2", _logaddexp2),
    _scaling("rad2deg", 180 / math.pi),
    _scaling("radians", math.pi / 180),
    Ufunc("reciprocal", _reciprocal, kinds="iufc"),
    Ufunc("rint", standard.ROUND.kernel, inexact=True),
    _real("spacing", lambda x: jnp.where(jnp.isinf(x), jnp.nan, jnp.spacing(x))),
)

# By name: NumPy's ufuncs also go by the standard's names. Its own `reciprocal` comes later, and so wins.
ELEMENTWISE: dict[np.ufunc, Ufunc] = {
    function: each
    for each in (*vars(standard).values(), *_ONLY_IN_NUMPY)
    if isinstance(each, Ufunc) and isinstance(function := getattr(np, each.name), np.ufunc)
}

PAIRS = {
    np.divmod: (standard.FLOOR_DIVIDE, standard.REMAINDER),
    np.frexp: (_real("frexp", lambda x: jnp.frexp(x)[0]), _real("frexp", lambda x: jnp.frexp(x)[1])),
    np.modf: (_real("modf", _fraction), _real("modf", jnp.trunc)),
}

# Where NumPy's special cases are not the standard's. The host runs NumPy's own ufunc for each.
IN_NUMPY = {
    ufunc: replace(ufunc, kernel=kernel or ufunc.kernel)
    for ufunc, kernel in {
        standard.FLOOR_DIVIDE: arithmetic.on_numbers(_floor_divide),
        standard.EXPM1: _expm1,
        standard.SIGN: _sign,
        standard.TANH: None,
        standard.POW: _power,
        standard.MAXIMUM: None,
        standard.MINIMUM: None,
    }.items()
}

# NumPy's ufunc for each operation, which picks its dtype under NumPy's rules.
MODELS = {ufunc: model for model, ufunc in ELEMENTWISE.items()}
MODELS |= {half: model for model in (np.frexp, np.modf) for half in PAIRS[model]}
MODELS |= {ours: MODELS[theirs] for theirs, ours in IN_NUMPY.items()}

# The identity, with a derivative of zero outside the mask.
SHIELD = Ufunc("where", lambda mask, x: jnp.where(mask, x, jax.lax.stop_gradient(x)), conditions=1)


@cache
def rounding(decimals: int) -> Ufunc:
    """The operation that rounds to `decimals` places."""
    return Ufunc("round", partial(round_to, decimals=decimals), kinds="iufc")


def round_to(x: AnyArray, *, decimals: int) -> AnyArray:
    """`x` rounded to `decimals` places, which for integers are negative."""
    xp = namespace_of(x)
    if kind(x.dtype) == "c":
        return xp.complex(round_to(x.real, decimals=decimals), round_to(x.imag, decimals=decimals))
    if kind(x.dtype) != "f":
        unit = 10**-decimals
        if unit > np.iinfo(x.dtype).max:
            return xp.zeros_like(x)
        units, rest = xp.divmod(x, unit)
        up = (rest > unit // 2) | ((rest == unit // 2) & (units % 2 == 1))
        return xp.multiply(units + up, unit)
    wide = xp.widened(x)
    scale = xp.scalar(10.0 ** min(abs(decimals), int(math.log10(np.finfo(wide.dtype).max))), wide.dtype)
    if decimals < 0:
        return (xp.rint(xp.divide(wide, scale)) * scale).astype(x.dtype, copy=False)
    scaled = wide * scale
    return xp.where(xp.isfinite(scaled), xp.divide(xp.rint(scaled), scale), wide).astype(x.dtype, copy=False)


def make_finite(x: AnyArray, *fills: AnyArray) -> AnyArray:
    """`x` with the three `fills` for NaN, infinity and minus infinity."""
    xp = namespace_of(x)
    if kind(x.dtype) == "c":
        return xp.complex(make_finite(x.real, *fills), make_finite(x.imag, *fills))
    nan, posinf, neginf = (xp.astype(fill, x.dtype) for fill in fills)
    return xp.where(xp.isnan(x), nan, xp.where(xp.isinf(x), xp.where(x > 0, posinf, neginf), x))
