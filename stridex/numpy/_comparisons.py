"""Tests of equality, closeness and sign that are not ufuncs, on the namespace's own comparisons."""

from typing import Any

import numpy as np

import stridex as xp
from stridex._array import Array
from stridex._core.dtypes import convert_scalar, kind, result_type, scalar_kind
from stridex._core.layout import broadcast_shapes
from stridex._functions.calling import as_array, call
from stridex._functions.operands import as_arrays, promote_to_search, real_parameter
from stridex._kernels import differences
from stridex.numpy._arguments import store
from stridex.numpy._registry import implements

__all__: list[str] = []


def _false() -> Array:
    return xp.logical_not(as_array(True))


@implements(np.array_equal)
def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> Array:
    """Whether two arrays have the same shape and elements."""
    if any(value is None or isinstance(value, str) for value in (a1, a2)):
        return _false()
    x, y = as_arrays(a1, a2)
    if x.shape != y.shape:
        return _false()
    return xp.all((x == y) | (xp.isnan(x) & xp.isnan(y)) if equal_nan else x == y)


@implements(np.array_equiv)
def array_equiv(a1: Any, a2: Any) -> Array:
    """Whether two arrays broadcast together, and are then equal."""
    x, y = as_arrays(a1, a2)
    try:
        broadcast_shapes(x.shape, y.shape)
    except ValueError:
        return _false()
    return xp.all(x == y)


@implements(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Array:
    """Where `a` is within `atol + rtol * abs(b)` of `b`."""
    arrays = iter(as_arrays(*(value for value in (a, b, rtol, atol) if not scalar_kind(value))))
    x, y, rtol, atol = (value if scalar_kind(value) else next(arrays) for value in (a, b, rtol, atol))
    broadcast_shapes(*(value.shape for value in (x, y, rtol, atol) if isinstance(value, Array)))
    dtype = result_type(x, y, 0.0)
    if all((scalar_kind(value) or kind(value.dtype)) in "iu" for value in (x, y)):
        operands = promote_to_search(x, y)[1]  # integers keep their digits
    else:
        operands = [convert_scalar(value, dtype) if scalar_kind(value) else value for value in (x, y)]
    tolerances = real_parameter(rtol, dtype), real_parameter(atol, dtype)
    return call(differences.is_close, *operands, *tolerances, equal_nan=bool(equal_nan), dtype=dtype)


@implements(np.allclose)
def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Array:
    """Whether `isclose` holds everywhere."""
    return xp.all(isclose(a, b, rtol, atol, equal_nan))


@implements(np.iscomplex)
def iscomplex(x: Array) -> Array:
    """Where the imaginary part is not zero."""
    return xp.not_equal(xp.imag(x), 0)


@implements(np.isreal)
def isreal(x: Array) -> Array:
    """Where the imaginary part is zero."""
    return xp.equal(xp.imag(x), 0)


@implements(np.isneginf, -np.inf)
@implements(np.isposinf, np.inf)
def is_infinity(infinity: float, /, x: Any, out: Any = None) -> Any:
    """Where `x` is the infinity of one sign."""
    x = as_array(x)
    if kind(x.dtype) == "c":
        raise TypeError("the sign of a complex infinity is ambiguous")
    return store(xp.equal(x, infinity), out)
