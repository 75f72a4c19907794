"""Tests of equality, closeness and sign that are not ufuncs."""

from functools import partial

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import HostArray, kind
from stridex._functions.calling import as_array
from stridex._functions.comparisons import allclose, array_equal, array_equiv, isclose, iscomplex, isreal, real_if_close
from stridex.numpy._arguments import Out, store

__all__ = [
    "allclose",
    "array_equal",
    "array_equiv",
    "isclose",
    "iscomplex",
    "isneginf",
    "isposinf",
    "isreal",
    "real_if_close",
]


def _is_infinity(infinity: float, /, x: ArrayLike, out: Out = None) -> Array | HostArray:
    """Where `x` is the infinity of one sign."""
    x = as_array(x)
    if kind(x.dtype) == "c":
        raise TypeError("the sign of a complex infinity is ambiguous")
    return store(xp.equal(x, infinity), out)


isneginf = partial(_is_infinity, -xp.inf)
isposinf = partial(_is_infinity, xp.inf)
