"""NumPy's `order=`. Storage is always C-ordered, so Fortran's order is the C order of the reversed axes."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

import numpy as np

from stridex._access import chosen
from stridex._access.orders import in_axis_order, own_order, relaid
from stridex._access.views import contiguous
from stridex._array import Array, view_of, wrap
from stridex._core import rules
from stridex._core.layout import as_ints
from stridex._functions import conversion, views
from stridex._functions.calling import any_array

P = ParamSpec("P")
R = TypeVar("R")
Order = str | None  # "C", "F", "A" or "K", in either case


def read_order(order: Order, x: Array | None = None) -> str:
    """One of "C", "F" and "K"; "A" is settled by the layout of `x`, and is not allowed without one."""
    letter = "K" if order is None else order.upper() if isinstance(order, str) else order
    allowed = ("C", "F", "A", "K") if x is not None or order is None else ("C", "F")
    if letter not in allowed:
        raise ValueError(f"order must be one of {allowed}, got {order!r}")
    if letter == "A" and x is not None:
        return "F" if x.ndim > 1 and None not in x.shape and x.flags.f_contiguous and not x.flags.c_contiguous else "C"
    return letter


def copy(a: Array, order: Order = "K", subok: bool = False) -> Array:
    """A copy in `order`. Only under NumPy's rules does "K" keep the order of `a`."""
    letter = "C" if order == "C" else read_order(order, a)
    if letter == "K" or a.ndim < 2:
        return conversion.astype(a, a.dtype)
    return wrap(in_axis_order(view_of(a), list(range(a.ndim))[:: 1 if letter == "C" else -1]))


def like(result: Array, x: Array) -> Array:
    """A fresh `result`, laid out as a copy of `x` would be."""
    if not rules.current().are_numpys or result.ndim != x.ndim:
        return result
    return wrap(relaid(view_of(result), own_order(view_of(x))), result)


def keeps_order(function: Callable[P, R]) -> Callable[P, R]:
    """For a function whose results NumPy lays out as a copy of the first argument would be."""

    @functools.wraps(function)
    def relaying(*args: Any, **options: Any) -> Any:
        result: Any = function(*args, **options)
        if not (rules.current().are_numpys and args and isinstance(args[0], Array | np.ndarray) and args[0].ndim > 1):
            return result
        x = any_array(args[0])
        return tuple([like(each, x) for each in result]) if isinstance(result, tuple) else like(result, x)

    return relaying


def keeps_fortran_order(function: Callable[P, Array]) -> Callable[P, Array]:
    """For a function whose result is in Fortran's order if its first argument is, and else in C's."""

    @functools.wraps(function)
    def relaying(*args: Any, **options: Any) -> Array:
        result = function(*args, **options)
        if not (rules.current().are_numpys and args and isinstance(args[0], Array | np.ndarray) and result.ndim > 1):
            return result
        is_fortran = own_order(view_of(any_array(args[0]))) == (axes := list(range(result.ndim)))[::-1]
        return wrap(relaid(view_of(result), axes[::-1] if is_fortran else axes), result)

    return relaying


def in_order(x: Array, order: str) -> Array:
    """`x` itself if it is laid out in `order`, else a copy that is. Any layout will do for "K"."""
    if order != "K" and None not in x.shape and chosen.is_chosen(view_of(x)):
        return wrap(contiguous(view_of(x)), x) if order == "C" else in_order(x.T, "C").T
    return x if order == "K" or (None not in x.shape and x.flags[f"{order}_CONTIGUOUS"]) else copy(x, order)


def reshape(x: Array, shape: int | Sequence[int], order: Order = "C", copy: bool | None = None) -> Array:
    """The same elements in another shape, read and placed in `order`: a view if strides allow, else a copy."""
    letter = "C" if order is None or order == "C" else read_order(order, x)
    if letter == "K":
        raise ValueError("order 'K' is not permitted for reshaping")
    if letter == "C":
        return views.reshape(x, shape, copy=copy)
    return views.reshape(x.T, as_ints(shape)[::-1], copy=copy).T


def _walked(x: Array, order: Order) -> Array:
    """A view whose C order is `order` of `x`."""
    letter = "C" if not order or order == "C" else read_order(order, x)
    if letter == "K":
        return views.permute_dims(x, sorted(range(x.ndim), key=lambda axis: -abs(x.strides[axis])))
    return x.T if letter == "F" else x


def ravel(a: Array, order: Order = "C") -> Array:
    """The elements in one dimension: a view if they are contiguous in `order`."""
    return views.ravel(_walked(a, order))
