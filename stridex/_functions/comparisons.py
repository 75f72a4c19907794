"""Tests of equality and closeness that are not ufuncs."""

import numpy as np

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import kind, result_type, scalar_kind
from stridex._core.layout import broadcast_shapes
from stridex._functions import elementwise, reductions
from stridex._functions.calling import as_array, call
from stridex._functions.operands import as_arrays, convert_if_scalar, promote_to_search, real_parameter
from stridex._kernels import differences


def _false() -> Array:
    return elementwise.logical_not(as_array(True))


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> Array:
    """Whether two arrays have the same shape and elements."""
    if any(value is None or isinstance(value, str) for value in (a1, a2)):
        return _false()
    x, y = as_arrays(a1, a2)
    if x.shape != y.shape:
        return _false()
    return reductions.all((x == y) | (elementwise.isnan(x) & elementwise.isnan(y)) if equal_nan else x == y)


def array_equiv(a1: ArrayLike, a2: ArrayLike) -> Array:
    """Whether two arrays broadcast together, and are then equal."""
    x, y = as_arrays(a1, a2)
    try:
        broadcast_shapes(x.shape, y.shape)
    except ValueError:
        return _false()
    return reductions.all(x == y)


def isclose(
    a: ArrayLike, b: ArrayLike, rtol: ArrayLike = 1e-5, atol: ArrayLike = 1e-8, equal_nan: bool = False
) -> Array:
    """Where `a` is within `atol + rtol * abs(b)` of `b`."""
    arrays = iter(as_arrays(*(value for value in (a, b, rtol, atol) if not scalar_kind(value))))
    x, y, rtol, atol = (value if scalar_kind(value) else next(arrays) for value in (a, b, rtol, atol))
    broadcast_shapes(*(value.shape for value in (x, y, rtol, atol) if isinstance(value, Array)))
    dtype = result_type(x, y, 0.0)
    if all((scalar_kind(value) or kind(as_array(value).dtype)) in "iu" for value in (x, y)):
        operands = promote_to_search(x, y)[1]  # integers keep their digits
    else:
        operands = [convert_if_scalar(value, dtype) for value in (x, y)]
    tolerances = real_parameter(rtol, dtype), real_parameter(atol, dtype)
    return call(differences.is_close, *operands, *tolerances, equal_nan=bool(equal_nan), dtype=dtype)


def allclose(
    a: ArrayLike, b: ArrayLike, rtol: ArrayLike = 1e-5, atol: ArrayLike = 1e-8, equal_nan: bool = False
) -> Array:
    """Whether `isclose` holds everywhere."""
    return reductions.all(isclose(a, b, rtol, atol, equal_nan))


def iscomplex(x: Array) -> Array:
    """Where the imaginary part is not zero."""
    return elementwise.not_equal(elementwise.imag(x), 0)


def isreal(x: Array) -> Array:
    """Where the imaginary part is zero."""
    return elementwise.equal(elementwise.imag(x), 0)


def real_if_close(a: Array, tol: float = 100) -> Array:
    """The real part, if every imaginary part is within `tol` epsilons of 0."""
    if kind(a.dtype) != "c":
        return a
    limit = tol * float(np.finfo(a.dtype).eps) if tol > 1 else tol
    return a.real if reductions.all(elementwise.abs(a.imag) < limit) else a
