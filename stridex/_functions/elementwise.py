"""The standard's elementwise functions."""

import builtins
from typing import Any

import numpy as np

from stridex._array import Array, ArrayLike, view_of, wrap
from stridex._core.dtypes import kind, scalar_kind
from stridex._dispatch.functions import planned
from stridex._functions.calling import any_array, elementwise
from stridex._functions.conversion import astype
from stridex._kernels import elementwise as ufuncs
from stridex._runtime.view import View


def abs(x: ArrayLike, /) -> Array:
    """Absolute value; the modulus of a complex number."""
    return elementwise(ufuncs.ABS, x)


def acos(x: ArrayLike, /) -> Array:
    """Inverse cosine, in radians."""
    return elementwise(ufuncs.ACOS, x)


def acosh(x: ArrayLike, /) -> Array:
    """Inverse hyperbolic cosine."""
    return elementwise(ufuncs.ACOSH, x)


def add(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 + x2`."""
    return elementwise(ufuncs.ADD, x1, x2)


def asin(x: ArrayLike, /) -> Array:
    """Inverse sine, in radians."""
    return elementwise(ufuncs.ASIN, x)


def asinh(x: ArrayLike, /) -> Array:
    """Inverse hyperbolic sine."""
    return elementwise(ufuncs.ASINH, x)


def atan(x: ArrayLike, /) -> Array:
    """Inverse tangent, in radians."""
    return elementwise(ufuncs.ATAN, x)


def atan2(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The angle of the point `(x2, x1)`, in `[-pi, pi]`."""
    return elementwise(ufuncs.ATAN2, x1, x2)


def atanh(x: ArrayLike, /) -> Array:
    """Inverse hyperbolic tangent."""
    return elementwise(ufuncs.ATANH, x)


def bitwise_and(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 & x2`."""
    return elementwise(ufuncs.BITWISE_AND, x1, x2)


def bitwise_invert(x: ArrayLike, /) -> Array:
    """`~x`."""
    return elementwise(ufuncs.BITWISE_INVERT, x)


def bitwise_left_shift(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 << x2`; shifting by the dtype's width or more gives zero."""
    return elementwise(ufuncs.BITWISE_LEFT_SHIFT, x1, x2)


def bitwise_or(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 | x2`."""
    return elementwise(ufuncs.BITWISE_OR, x1, x2)


def bitwise_right_shift(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 >> x2`, keeping the sign."""
    return elementwise(ufuncs.BITWISE_RIGHT_SHIFT, x1, x2)


def bitwise_xor(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 ^ x2`."""
    return elementwise(ufuncs.BITWISE_XOR, x1, x2)


def ceil(x: ArrayLike, /) -> Array:
    """Round up, keeping the dtype."""
    return elementwise(ufuncs.CEIL, x)


def _held(bound: Any, limit: int, *, lower: bool) -> Any:
    """A Python int, traced or not, that goes no further than `limit`; any other bound as it is."""
    if scalar_kind(bound) != "i":
        return bound
    if isinstance(bound, int):
        return builtins.max(bound, limit) if lower else builtins.min(bound, limit)
    own = np.iinfo(bound.dtype)
    if not own.min < limit < own.max:
        return bound
    held = elementwise(ufuncs.MAXIMUM if lower else ufuncs.MINIMUM, any_array(bound), limit)
    return wrap(View.of(view_of(held).storage, "number"))


@planned
def clip(x: ArrayLike, /, min: ArrayLike | None = None, max: ArrayLike | None = None) -> Array:
    """Hold each element between `min` and `max`. The dtype stays that of `x`, unless a bound is of a higher kind.

    >>> xp.clip(xp.asarray([-5, 5, 100], dtype=xp.int8), 0, 1000)
    Array([  0,   5, 100], dtype=int8)
    """
    x = any_array(x)
    if kind(x.dtype) in "iu":
        # A Python int beyond the dtype's range, on its own side, binds nothing.
        limits = np.iinfo(x.dtype)
        min, max = _held(min, limits.min, lower=True), _held(max, limits.max, lower=False)
    if min is None:
        result = elementwise(ufuncs.MINIMUM, x, x if max is None else max)
    elif max is None:
        result = elementwise(ufuncs.MAXIMUM, x, min)
    else:
        result = elementwise(ufuncs.CLIP, x, min, max)
    kinds = {kind(x.dtype), kind(result.dtype)}
    return astype(result, x.dtype) if result.dtype != x.dtype and (len(kinds) == 1 or kinds == {"i", "u"}) else result


def conj(x: ArrayLike, /) -> Array:
    """Complex conjugate."""
    return elementwise(ufuncs.CONJ, x)


def copysign(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The magnitude of `x1` with the sign bit of `x2`."""
    return elementwise(ufuncs.COPYSIGN, x1, x2)


def cos(x: ArrayLike, /) -> Array:
    """Cosine of an angle in radians."""
    return elementwise(ufuncs.COS, x)


def cosh(x: ArrayLike, /) -> Array:
    """Hyperbolic cosine."""
    return elementwise(ufuncs.COSH, x)


def divide(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 / x2`; integers give the default floating dtype."""
    return elementwise(ufuncs.DIVIDE, x1, x2)


def equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 == x2`."""
    return elementwise(ufuncs.EQUAL, x1, x2)


def exp(x: ArrayLike, /) -> Array:
    """`e ** x`."""
    return elementwise(ufuncs.EXP, x)


def expm1(x: ArrayLike, /) -> Array:
    """`exp(x) - 1`, accurate near zero."""
    return elementwise(ufuncs.EXPM1, x)


def floor(x: ArrayLike, /) -> Array:
    """Round down, keeping the dtype."""
    return elementwise(ufuncs.FLOOR, x)


def floor_divide(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 // x2`. An integer over zero is zero, as in NumPy.

    >>> xp.floor_divide(xp.asarray([7, -7, 7]), xp.asarray([2, 2, 0]))
    Array([ 3, -4,  0], dtype=int32)
    """
    return elementwise(ufuncs.FLOOR_DIVIDE, x1, x2)


def greater(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 > x2`."""
    return elementwise(ufuncs.GREATER, x1, x2)


def greater_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 >= x2`."""
    return elementwise(ufuncs.GREATER_EQUAL, x1, x2)


def hypot(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`sqrt(x1**2 + x2**2)`, without overflow on the way."""
    return elementwise(ufuncs.HYPOT, x1, x2)


@planned
def imag(x: ArrayLike, /) -> Array:
    """The imaginary part, as a new array."""
    return elementwise(ufuncs.IMAG, x)


def isfinite(x: ArrayLike, /) -> Array:
    """Whether each element is neither infinite nor NaN."""
    return elementwise(ufuncs.ISFINITE, x)


def isinf(x: ArrayLike, /) -> Array:
    """Whether each element, or either part of it, is infinite."""
    return elementwise(ufuncs.ISINF, x)


def isnan(x: ArrayLike, /) -> Array:
    """Whether each element, or either part of it, is NaN."""
    return elementwise(ufuncs.ISNAN, x)


def less(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 < x2`."""
    return elementwise(ufuncs.LESS, x1, x2)


def less_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 <= x2`."""
    return elementwise(ufuncs.LESS_EQUAL, x1, x2)


def log(x: ArrayLike, /) -> Array:
    """Natural logarithm."""
    return elementwise(ufuncs.LOG, x)


def log1p(x: ArrayLike, /) -> Array:
    """`log(1 + x)`, accurate near zero."""
    return elementwise(ufuncs.LOG1P, x)


def log2(x: ArrayLike, /) -> Array:
    """Base-2 logarithm, exact at powers of two."""
    return elementwise(ufuncs.LOG2, x)


def log10(x: ArrayLike, /) -> Array:
    """Base-10 logarithm, exact at powers of ten."""
    return elementwise(ufuncs.LOG10, x)


def logaddexp(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`log(exp(x1) + exp(x2))`, without overflow on the way."""
    return elementwise(ufuncs.LOGADDEXP, x1, x2)


def logical_and(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Whether both are nonzero."""
    return elementwise(ufuncs.LOGICAL_AND, x1, x2)


def logical_not(x: ArrayLike, /) -> Array:
    """Whether each element is zero."""
    return elementwise(ufuncs.LOGICAL_NOT, x)


def logical_or(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Whether either is nonzero."""
    return elementwise(ufuncs.LOGICAL_OR, x1, x2)


def logical_xor(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Whether exactly one is nonzero."""
    return elementwise(ufuncs.LOGICAL_XOR, x1, x2)


def maximum(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The larger of each pair; NaN if either is NaN."""
    return elementwise(ufuncs.MAXIMUM, x1, x2)


def minimum(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The smaller of each pair; NaN if either is NaN."""
    return elementwise(ufuncs.MINIMUM, x1, x2)


def multiply(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 * x2`."""
    return elementwise(ufuncs.MULTIPLY, x1, x2)


def negative(x: ArrayLike, /) -> Array:
    """`-x`."""
    return elementwise(ufuncs.NEGATIVE, x)


def nextafter(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The floating-point neighbour of `x1` in the direction of `x2`."""
    return elementwise(ufuncs.NEXTAFTER, x1, x2)


def not_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 != x2`."""
    return elementwise(ufuncs.NOT_EQUAL, x1, x2)


def positive(x: ArrayLike, /) -> Array:
    """`+x`, as a new array."""
    return elementwise(ufuncs.POSITIVE, x)


def pow(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 ** x2`. Integer powers wrap on overflow, and a negative one raises `ValueError`.

    >>> xp.pow(2, xp.asarray([10, 0]))
    Array([1024,    1], dtype=int32)
    """
    return elementwise(ufuncs.POW, x1, x2)


@planned
def real(x: ArrayLike, /) -> Array:
    """The real part, as a new array."""
    return elementwise(ufuncs.REAL, x)


def reciprocal(x: ArrayLike, /) -> Array:
    """`1 / x`; integers give the default floating dtype."""
    return elementwise(ufuncs.RECIPROCAL, x)


def remainder(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 % x2`, with the sign of `x2`. An integer modulo zero is zero, as in NumPy.

    >>> xp.remainder(xp.asarray([7, -7, 7]), xp.asarray([3, 3, 0]))
    Array([1, 2, 0], dtype=int32)
    """
    return elementwise(ufuncs.REMAINDER, x1, x2)


@planned
def round(x: ArrayLike, /) -> Array:
    """Round to the nearest whole number, halves to the even one, keeping the dtype."""
    return elementwise(ufuncs.ROUND, x)


def sign(x: ArrayLike, /) -> Array:
    """-1, 0 or 1; for a complex number, `x / abs(x)`."""
    return elementwise(ufuncs.SIGN, x)


def signbit(x: ArrayLike, /) -> Array:
    """Whether the sign bit is set, as it is for `-0.0`."""
    return elementwise(ufuncs.SIGNBIT, x)


def sin(x: ArrayLike, /) -> Array:
    """Sine of an angle in radians."""
    return elementwise(ufuncs.SIN, x)


def sinh(x: ArrayLike, /) -> Array:
    """Hyperbolic sine."""
    return elementwise(ufuncs.SINH, x)


def sqrt(x: ArrayLike, /) -> Array:
    """Square root."""
    return elementwise(ufuncs.SQRT, x)


def square(x: ArrayLike, /) -> Array:
    """`x * x`."""
    return elementwise(ufuncs.SQUARE, x)


def subtract(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 - x2`."""
    return elementwise(ufuncs.SUBTRACT, x1, x2)


def tan(x: ArrayLike, /) -> Array:
    """Tangent of an angle in radians."""
    return elementwise(ufuncs.TAN, x)


def tanh(x: ArrayLike, /) -> Array:
    """Hyperbolic tangent."""
    return elementwise(ufuncs.TANH, x)


def trunc(x: ArrayLike, /) -> Array:
    """Round towards zero, keeping the dtype."""
    return elementwise(ufuncs.TRUNC, x)
