"""Tests of equality and closeness that are not ufuncs."""

from typing import Any

import numpy as np

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import kind, result_type, scalar_kind
from stridex._core.layout import broadcast_shapes, may_match
from stridex._dispatch.functions import planned
from stridex._functions import elementwise, reductions
from stridex._functions.calling import any_array, as_array, call_each
from stridex._functions.operands import any_arrays, convert_if_scalar, promote_to_search, real_parameter
from stridex._functions.orders import keeps_order
from stridex._functions.views import length
from stridex._kernels import differences


def _false() -> Array:
    return elementwise.logical_not(as_array(True))


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> Array:
    """Whether two arrays have the same shape and elements."""
    if any(value is None or isinstance(value, str) for value in (a1, a2)):
        return _false()
    x, y = any_arrays(a1, a2)
    return _all_equal(x, y, equal_nan=equal_nan, broadcasts=False) if may_match(x.shape, y.shape) else _false()


def array_equiv(a1: ArrayLike, a2: ArrayLike) -> Array:
    """Whether two arrays broadcast together, and are then equal."""
    x, y = any_arrays(a1, a2)
    try:
        broadcast_shapes(x.shape, y.shape)
    except ValueError:
        return _false()
    return _all_equal(x, y, equal_nan=False, broadcasts=True)


def _all_equal(x: Array, y: Array, *, equal_nan: bool, broadcasts: bool) -> Array:
    """Traced lengths that differ are an answer here, and no error: then no elements are compared."""
    fits: Any = True
    for axis in range(-min(x.ndim, y.ndim), 0):
        if None in (x.shape[axis], y.shape[axis]):
            first, second = length(x, axis), length(y, axis)
            fits &= (first == second) | (first == 1) | (second == 1) if broadcasts else first == second
            after = (slice(None),) * (-1 - axis)
            x, y = x[..., : first * fits, *after], y[..., : second * fits, *after]
    same = reductions.all((x == y) | (elementwise.isnan(x) & elementwise.isnan(y)) if equal_nan else x == y)
    return same if fits is True else elementwise.logical_and(same, fits)


@planned
@keeps_order
def isclose(
    a: ArrayLike, b: ArrayLike, rtol: ArrayLike = 1e-5, atol: ArrayLike = 1e-8, equal_nan: bool = False
) -> Array:
    """Where `a` is within `atol + rtol * abs(b)` of `b`."""
    arrays = iter(any_arrays(*(value for value in (a, b, rtol, atol) if not scalar_kind(value))))
    x, y, rtol, atol = (value if scalar_kind(value) else next(arrays) for value in (a, b, rtol, atol))
    broadcast_shapes(*(value.shape for value in (x, y, rtol, atol) if isinstance(value, Array)))
    dtype = result_type(x, y, 0.0, *(tolerance for tolerance in (rtol, atol) if isinstance(tolerance, Array)))
    if all((scalar_kind(value) or kind(any_array(value).dtype)) in "iu" for value in (x, y)):
        operands = promote_to_search(x, y)[1]  # integers keep their digits
    else:
        operands = [convert_if_scalar(value, dtype) for value in (x, y)]
    tolerances = real_parameter(rtol, dtype), real_parameter(atol, dtype)
    return call_each(differences.is_close, *operands, *tolerances, equal_nan=bool(equal_nan), dtype=dtype)


def allclose(
    a: ArrayLike, b: ArrayLike, rtol: ArrayLike = 1e-5, atol: ArrayLike = 1e-8, equal_nan: bool = False
) -> Array:
    """Whether `isclose` holds everywhere."""
    return reductions.all(isclose(a, b, rtol, atol, equal_nan))


@planned
def iscomplex(x: ArrayLike) -> Array:
    """Where the imaginary part is not zero."""
    return elementwise.not_equal(elementwise.imag(x), 0)


@planned
def isreal(x: ArrayLike) -> Array:
    """Where the imaginary part is zero."""
    return elementwise.equal(elementwise.imag(x), 0)


def real_if_close(a: ArrayLike, tol: float = 100) -> Array:
    """The real part, if every imaginary part is within `tol` epsilons of 0."""
    a = any_array(a)
    if kind(a.dtype) != "c":
        return a
    limit = tol * float(np.finfo(a.dtype).eps) if tol > 1 else tol
    return a.real if reductions.all(elementwise.abs(a.imag) < limit) else a
