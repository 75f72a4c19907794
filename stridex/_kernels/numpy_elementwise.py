"""The kernel of each of NumPy's elementwise ufuncs, and of its other functions of each number."""

import math
from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np

from stridex._core.dtypes import DType, int32, kind
from stridex._kernels import arithmetic, comparison
from stridex._kernels import elementwise as standard
from stridex._kernels.arithmetic import divide, widen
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


def _of_magnitudes(kernel: Kernel, x: jax.Array, y: jax.Array) -> jax.Array:
    # The lowest integer is its own `abs`, and with a negative operand JAX's Euclid never ends.
    return kernel(*(jnp.abs(each).astype(f"u{x.dtype.itemsize}") for each in (x, y))).astype(x.dtype)


def scale_by_two(x: jax.Array, exponent: jax.Array, *, dtype: DType) -> jax.Array:
    """`x * 2**exponent`, in `dtype`."""
    return jnp.ldexp(x.astype(dtype), jnp.clip(exponent.astype(float), -9999, 9999).astype(int32))


ELEMENTWISE: dict[np.ufunc, Ufunc] = {
    np.absolute: standard.ABS,
    np.add: standard.ADD,
    np.arccos: standard.ACOS,
    np.arccosh: standard.ACOSH,
    np.arcsin: standard.ASIN,
    np.arcsinh: standard.ASINH,
    np.arctan: standard.ATAN,
    np.arctan2: standard.ATAN2,
    np.arctanh: standard.ATANH,
    np.bitwise_and: standard.BITWISE_AND,
    np.bitwise_count: Ufunc("bitwise_count", jnp.bitwise_count, kinds="biu"),
    np.bitwise_or: standard.BITWISE_OR,
    np.bitwise_xor: standard.BITWISE_XOR,
    np.cbrt: _real("cbrt", jnp.cbrt),
    np.ceil: standard.CEIL,
    np.conjugate: standard.CONJ,
    np.copysign: standard.COPYSIGN,
    np.cos: standard.COS,
    np.cosh: standard.COSH,
    np.deg2rad: _scaling("deg2rad", math.pi / 180),
    np.degrees: _scaling("degrees", 180 / math.pi),
    np.divide: standard.DIVIDE,
    np.equal: standard.EQUAL,
    np.exp: standard.EXP,
    np.exp2: Ufunc("exp2", lambda x: standard.POW.kernel(jnp.full_like(x, 2), x), inexact=True),
    np.expm1: standard.EXPM1,
    np.fabs: _real("fabs", jnp.abs),
    np.floor: standard.FLOOR,
    np.floor_divide: standard.FLOOR_DIVIDE,
    np.fmax: standard.FMAX,
    np.fmin: standard.FMIN,
    np.fmod: Ufunc("fmod", _fmod, kinds="iuf"),
    np.gcd: Ufunc("gcd", partial(_of_magnitudes, jnp.gcd), kinds="iu"),
    np.greater: standard.GREATER,
    np.greater_equal: standard.GREATER_EQUAL,
    np.heaviside: _real("heaviside", _heaviside),
    np.hypot: standard.HYPOT,
    np.invert: standard.BITWISE_INVERT,
    np.isfinite: standard.ISFINITE,
    np.isinf: standard.ISINF,
    np.isnan: standard.ISNAN,
    np.lcm: Ufunc("lcm", partial(_of_magnitudes, jnp.lcm), kinds="iu"),
    np.left_shift: standard.BITWISE_LEFT_SHIFT,
    np.less: standard.LESS,
    np.less_equal: standard.LESS_EQUAL,
    np.log: standard.LOG,
    np.log10: standard.LOG10,
    np.log1p: standard.LOG1P,
    np.log2: standard.LOG2,
    np.logaddexp: standard.LOGADDEXP,
    np.logaddexp2: _real("logaddexp2", _logaddexp2),
    np.logical_and: standard.LOGICAL_AND,
    np.logical_not: standard.LOGICAL_NOT,
    np.logical_or: standard.LOGICAL_OR,
    np.logical_xor: standard.LOGICAL_XOR,
    np.maximum: standard.MAXIMUM,
    np.minimum: standard.MINIMUM,
    np.multiply: standard.MULTIPLY,
    np.negative: standard.NEGATIVE,
    np.nextafter: standard.NEXTAFTER,
    np.not_equal: standard.NOT_EQUAL,
    np.positive: standard.POSITIVE,
    np.power: standard.POW,
    np.rad2deg: _scaling("rad2deg", 180 / math.pi),
    np.radians: _scaling("radians", math.pi / 180),
    np.reciprocal: Ufunc("reciprocal", _reciprocal, kinds="iufc"),
    np.remainder: standard.REMAINDER,
    np.right_shift: standard.BITWISE_RIGHT_SHIFT,
    np.rint: Ufunc("rint", standard.ROUND.kernel, inexact=True),
    np.sign: standard.SIGN,
    np.signbit: standard.SIGNBIT,
    np.sin: standard.SIN,
    np.sinh: standard.SINH,
    np.spacing: _real("spacing", lambda x: jnp.where(jnp.isinf(x), jnp.nan, jnp.spacing(x))),
    np.sqrt: standard.SQRT,
    np.square: standard.SQUARE,
    np.subtract: standard.SUBTRACT,
    np.tan: standard.TAN,
    np.tanh: standard.TANH,
    np.trunc: standard.TRUNC,
}

PAIRS = {
    np.divmod: (standard.FLOOR_DIVIDE, standard.REMAINDER),
    np.frexp: (_real("frexp", lambda x: jnp.frexp(x)[0]), _real("frexp", lambda x: jnp.frexp(x)[1])),
    np.modf: (_real("modf", _fraction), _real("modf", jnp.trunc)),
}

# The same values, through which a derivative passes only where the mask holds.
SHIELD = Ufunc("where", lambda mask, x: jnp.where(mask, x, jax.lax.stop_gradient(x)), conditions=1)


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
