"""Making and copying arrays. Those with no array argument arrive through `like=`, which NumPy has removed."""

from collections.abc import Callable
from typing import Any

import numpy as np

import stridex as xp
from stridex._array import Array
from stridex._core.dtypes import as_dtype
from stridex._core.errors import refusal
from stridex._core.layout import normalize_shape
from stridex._functions.calling import as_array
from stridex._functions.creation import full_beside
from stridex.numpy._arguments import in_order, read_order, reverse_axes
from stridex.numpy._registry import implements

__all__: list[str] = []


@implements(np.asarray)
@implements(np.asanyarray)
def asarray(a: Any, dtype: Any = None, order: Any = None, *, device: Any = None, copy: bool | None = None) -> Array:
    """`a` as a stridex array, copied only if need be."""
    x = xp.asarray(a, dtype=dtype, device=device, copy=copy)
    result = in_order(x, read_order(order, a if isinstance(a, Array) else x))
    if copy is False and result is not x:
        raise ValueError(f"an array in order {order!r} cannot be had without a copy")
    return result


@implements(np.array)
def array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: Any = "K",
    subok: bool = False,
    ndmin: int = 0,
    ndmax: int = 0,
) -> Array:
    """A new array, of at least `ndmin` axes."""
    x = asarray(object, dtype, order, copy=copy)
    if ndmax and x.ndim > ndmax:
        raise refusal(f"numpy.array with ndmax={ndmax}, which would hold objects,")
    return x[(None,) * (ndmin - x.ndim)] if x.ndim < ndmin else x


@implements(np.ascontiguousarray, "C")
@implements(np.asfortranarray, "F")
def contiguous(order: str, /, a: Any, dtype: Any = None) -> Array:
    """`a` laid out in `order`, with at least one axis."""
    return array(a, dtype, copy=None, order=order, ndmin=1)


@implements(np.require)
def require(a: Any, dtype: Any = None, requirements: Any = None) -> Array:
    """`a`, copied if it does not meet the requirements. Every array is aligned ("A") and of the base class ("E")."""
    letters = {requirement[0].upper() for requirement in requirements or ()}
    if not letters <= set("CFAWOE") or {"C", "F"} <= letters:
        raise ValueError(f"requirements are 'C' or 'F', 'A', 'W', 'O' and 'E'; got {requirements}")
    order = "F" if "F" in letters else "C" if "C" in letters else "K"
    x = asarray(a, dtype, order)
    lacking = ("W" in letters and not x.flags.writeable) or ("O" in letters and x.base is not None)
    return copy(x, order) if lacking else x


@implements(np.copy)
def copy(a: Array, order: Any = "K", subok: bool = False) -> Array:
    """A copy, which is C-ordered unless `order` asks for Fortran's."""
    return reverse_axes(reverse_axes(a).copy()) if read_order(order, a) == "F" else a.copy()


@implements(np.astype)
def astype(x: Array, dtype: Any, /, *, copy: bool = True, device: Any = None) -> Array:
    """`x` cast to `dtype`."""
    return xp.astype(x, dtype, copy=copy, device=device)


@implements(np.empty, xp.empty)
@implements(np.zeros, xp.zeros)
@implements(np.ones, xp.ones)
def filled(
    make: Callable[..., Array], /, shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None
) -> Array:
    """A new array of zeros or ones."""
    return in_order(make(shape, dtype=dtype, device=device), read_order(order))


@implements(np.full)
def full(shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C", *, device: Any = None) -> Array:
    """A new array of `fill_value`."""
    return in_order(xp.full(shape, fill_value, dtype=dtype, device=device), read_order(order))


@implements(np.full_like)
def full_like(
    a: Array,
    fill_value: Any,
    dtype: Any = None,
    order: Any = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: Any = None,
) -> Array:
    """A new array of `fill_value`, by default with the shape, dtype and device of `a`."""
    if shape is None:
        result = xp.full_like(a, fill_value, dtype=dtype, device=device)
    else:
        result = full_beside(a, normalize_shape(shape), fill_value, a.dtype if dtype is None else dtype, device)
    return in_order(result, read_order(order, a))


@implements(np.zeros_like, 0)
@implements(np.ones_like, 1)
def filled_like(
    value: int,
    /,
    a: Array,
    dtype: Any = None,
    order: Any = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: Any = None,
) -> Array:
    """`full_like` with zeros or ones."""
    return full_like(a, value, dtype, order, subok, shape, device=device)


@implements(np.empty_like)
def empty_like(
    prototype: Array, dtype: Any = None, order: Any = "K", subok: bool = True, shape: Any = None, *, device: Any = None
) -> Array:
    """`full_like` with values that must not be relied on."""
    return full_like(prototype, 0, dtype, order, subok, shape, device=device)


@implements(np.arange)
def arange(start: Any = 0, stop: Any = None, step: Any = 1, dtype: Any = None, *, device: Any = None) -> Array:
    """Evenly spaced values below `stop`."""
    return xp.arange(start, stop, 1 if step is None else step, dtype=dtype, device=device)


@implements(np.eye)
def eye(N: int, M: int | None = None, k: int = 0, dtype: Any = float, order: Any = "C", *, device: Any = None) -> Array:
    """Ones on diagonal `k`."""
    return in_order(xp.eye(N, M, k=k, dtype=dtype, device=device), read_order(order))


@implements(np.identity)
def identity(n: int, dtype: Any = None) -> Array:
    """The identity matrix."""
    return xp.eye(n, dtype=dtype)


@implements(np.tri)
def tri(N: int, M: int | None = None, k: int = 0, dtype: Any = float) -> Array:
    """Ones on and below diagonal `k`."""
    return xp.tril(xp.ones((N, N if M is None else M), dtype=dtype), k=k)


@implements(np.tril, xp.tril)
@implements(np.triu, xp.triu)
def triangle(keep: Callable[..., Array], /, m: Array, k: int = 0) -> Array:
    """One triangle of each matrix; a vector counts as every row of a square."""
    return keep(xp.broadcast_to(m, m.shape * 2) if m.ndim == 1 else m, k=k)


@implements(np.fromfunction)
def fromfunction(function: Callable[..., Any], shape: Any, *, dtype: Any = float, **kwargs: Any) -> Any:
    """`function` of the grids of coordinates."""
    axes = (xp.arange(length, dtype=as_dtype(dtype)) for length in shape)
    return function(*map(as_array, xp.meshgrid(*axes, indexing="ij")), **kwargs)
