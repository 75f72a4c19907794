"""What many of NumPy's functions share: `out=`, arguments that are left out, and read-only results."""

import inspect
from typing import cast

import numpy as np

from stridex._array import Array, view_of, wrap
from stridex._core.dtypes import Casting, HostArray, check_cast
from stridex._core.layout import may_match
from stridex._core.rules import NUMPY
from stridex._dispatch.entry import F, entry
from stridex._runtime.view import View

Out = Array | HostArray | None

# What NumPy's wrappers pass for an argument that the caller left out.
NO_VALUE = inspect.signature(np.sum).parameters["keepdims"].default


def numpy_entry(function: F) -> F:
    """For what `export` does not reach: the methods of a class."""
    return entry(function, NUMPY)


def check_out(out: object) -> None:
    """Refuse an `out` that cannot be written to."""
    if not isinstance(out, Array | np.ndarray):
        raise TypeError(f"out must be a stridex or NumPy array, got {type(out).__name__}")


def store(result: Array, out: Out, casting: Casting = "same_kind") -> Array:
    """`result`; or, if there is an `out`, that array with `result` written into it."""
    if out is None:
        return result
    check_out(out)
    if not may_match(out.shape, result.shape):
        raise ValueError(f"out must have the result's shape, {result.shape}; got {out.shape}")
    check_cast(result.dtype, out.dtype, casting)
    out[...] = result if isinstance(out, Array) else result.to_numpy()
    return cast(Array, out)  # `out` may be an ndarray, but a union type would burden every caller


def never_scalar(result: Array) -> Array:
    """For the few functions of which NumPy gives a 0-d array."""
    return result if result.shape else wrap(View.of(view_of(result).storage))


def read_only(x: Array) -> Array:
    """Make `x` read-only. For a copy where NumPy returns a view: a write would not reach the original, so it raises."""
    x.flags.writeable = False
    return x
