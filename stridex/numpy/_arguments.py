"""The arguments that many NumPy functions share: `out`, `order`, `casting`; and how an argument is refused."""

import inspect
from typing import Any

import numpy as np

import stridex as xp
from stridex._array import Array
from stridex._core.dtypes import Casting, HostArray, check_cast

Out = Array | HostArray | None

# What NumPy's wrappers pass for an argument that the caller left out.
NO_VALUE = inspect.signature(np.sum).parameters["keepdims"].default


def check_out(out: object) -> None:
    """Refuse an `out` that cannot be written to."""
    if not isinstance(out, Array | np.ndarray):
        raise TypeError(f"out must be a stridex or NumPy array, got {type(out).__name__}")


def store(result: Array, out: Out, casting: Casting = "same_kind") -> Array | HostArray:
    """`result`; or, if there is an `out`, that array with `result` written into it."""
    if out is None:
        return result
    check_out(out)
    if out.shape != result.shape:
        raise ValueError(f"out must have the result's shape, {result.shape}; got {out.shape}")
    check_cast(result.dtype, out.dtype, casting)
    out[...] = result if isinstance(out, Array) else result.to_numpy()
    return out


def reverse_axes(x: Array) -> Array:
    """The view whose C order is the Fortran order of `x`."""
    return xp.permute_dims(x, tuple(range(x.ndim))[::-1])


def read_order(order: Any, x: Array | None = None) -> str:
    """One of "C", "F" and "K"; "A" is settled by the layout of `x`, and is not allowed without one."""
    letter = "K" if order is None else order.upper() if isinstance(order, str) else order
    allowed = ("C", "F", "A", "K") if x is not None or order is None else ("C", "F")
    if letter not in allowed:
        raise ValueError(f"order must be one of {allowed}, got {order!r}")
    if letter == "A" and x is not None:
        return "F" if x.flags.f_contiguous and not x.flags.c_contiguous else "C"
    return letter


def in_order(x: Array, order: str) -> Array:
    """`x` itself if it is laid out in `order`, else a copy that is. Any layout will do for "K"."""
    if order == "F" and not x.flags.f_contiguous:
        return reverse_axes(reverse_axes(x).copy())
    return x.copy() if order == "C" and not x.flags.c_contiguous else x


def read_only(x: Array) -> Array:
    """Mark a copy that NumPy would have made a view, so that a write to it raises and is not lost."""
    x.flags.writeable = False
    return x
