"""Making and copying arrays. `like=` is accepted and changes nothing: there is one array type."""

import math
from collections.abc import Callable, Iterable
from types import NoneType
from typing import Any, Literal, TypeVar, overload

import jax
import numpy as np

import stridex as xp
from stridex._access import sharing, transfer
from stridex._array import Array, ArrayLike, view_of, wrap
from stridex._core import rules
from stridex._core.dtypes import ALL, DTypeLike, as_dtype
from stridex._core.errors import refusal
from stridex._core.layout import ShapeLike, normalize_shape
from stridex._dispatch.entry import outside
from stridex._dispatch.functions import planned
from stridex._functions import orders
from stridex._functions.calling import any_array, as_array
from stridex._functions.checking import refuse_if
from stridex._functions.creation import full_beside, in_one_dtype
from stridex._functions.orders import Order, in_order, read_order
from stridex._runtime import checks
from stridex._runtime.placement import Device

T = TypeVar("T")

_HAS_NO_MEMORY = (Array, list, tuple, range, int, float, complex, str, bytes, np.generic, jax.Array, NoneType)


@planned
def asarray(
    a: object,
    dtype: DTypeLike | None = None,
    order: Order = None,
    *,
    device: Device = None,
    copy: bool | None = None,
    like: object = None,
) -> Array:
    """`a` as a stridex array. Another library's data is copied, unless `copy` is false. A scalar becomes an array."""
    return _converted(a, dtype, order, device, copy)


def _converted(a: object, dtype: DTypeLike | None, order: Order, device: Device, copy: bool | None) -> Array:
    if isinstance(a, Array) and view_of(a).role != "array":
        if copy is False:
            raise ValueError("a scalar cannot become an array without a copy")
        copy = True
    if rules.current().are_numpys and sharing.is_possible() and not isinstance(a, _HAS_NO_MEMORY):
        a, copy = _viewed_first(a, copy)
    x = xp.asarray(a, dtype=dtype, device=device, copy=copy)
    result = in_order(x, read_order(order, a if isinstance(a, Array) else x))
    if copy is False and result is not x:
        raise ValueError(f"an array in order {order!r} cannot be had without a copy")
    return result


def _viewed_first(source: Any, copy: bool | None) -> tuple[object, bool | None]:
    """Another library's array, or a buffer, is copied unless that is forbidden. A view of it shows its order."""
    is_tensor = transfer.is_tensor(source)
    host = transfer.from_dlpack(source) if is_tensor else source if np.ma.isMA(source) else np.asarray(source)
    if type(host) is not np.ndarray or host.dtype not in ALL or (host.flags.c_contiguous and copy is not False):
        return host if isinstance(host, np.ndarray) and host.dtype in ALL else source, copy
    view = sharing.borrow(host)
    return (host, copy) if view is None else (wrap(view), copy is not False)


def from_dlpack(x: object, /, *, device: Device = None, copy: bool | None = None) -> Array:
    """An array over the memory of `x`, which speaks DLPack; or a copy, where that cannot be."""
    is_shared = hasattr(x, "__dlpack__") and not (copy or device or isinstance(x, Array | jax.Array))
    if is_shared and isinstance(host := transfer.from_dlpack(x), np.ndarray) and (view := sharing.borrow(host)):
        return wrap(view)
    return xp.from_dlpack(x, device=device, copy=copy)


@planned
def asanyarray(
    a: object,
    dtype: DTypeLike | None = None,
    order: Order = None,
    *,
    device: Device = None,
    copy: bool | None = None,
    like: object = None,
) -> Array:
    """`asarray`, but an instance of one of NumPy's subclasses stays what it is."""
    return _converted(a, dtype, order, device, copy)


def asarray_chkfinite(a: object, dtype: DTypeLike | None = None, order: Order = None) -> Array:
    """`asarray`, which refuses infinities and NaN."""
    x = asarray(a, dtype, order)
    not_finite = ~xp.all(xp.isfinite(x))
    refuse_if(not_finite if checks.are_on() else bool(not_finite), "array must not contain infs or NaNs")
    return x


@planned
def array(
    object: object,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    order: Order = "K",
    subok: bool = False,
    ndmin: int = 0,
    ndmax: int = 0,
    like: object = None,
) -> Array:
    """A new array, of at least `ndmin` axes."""
    x = _converted(object, dtype, order, None, copy)
    if ndmax and x.ndim > ndmax:
        raise refusal(f"numpy.array with ndmax={ndmax}, which would hold objects,")
    return x[(None,) * (ndmin - x.ndim)] if x.ndim < ndmin else x


@planned
def ascontiguousarray(a: ArrayLike, dtype: DTypeLike | None = None, *, like: object = None) -> Array:
    """`a` in C order, with at least one axis."""
    return array(a, dtype, copy=None, order="C", ndmin=1)


def asfortranarray(a: ArrayLike, dtype: DTypeLike | None = None, *, like: object = None) -> Array:
    """`a` in Fortran order, with at least one axis."""
    return array(a, dtype, copy=None, order="F", ndmin=1)


def isfortran(a: Array) -> bool:
    """Whether `a` is laid out in Fortran's order, and not in C's too."""
    return a.flags.f_contiguous and not a.flags.c_contiguous


def require(
    a: object, dtype: DTypeLike | None = None, requirements: Iterable[str] | None = None, *, like: object = None
) -> Array:
    """`a`, copied if it does not meet the requirements. Every array is aligned ("A") and of the base class ("E")."""
    letters = {requirement[0].upper() for requirement in requirements or ()}
    if not letters <= set("CFAWOE") or {"C", "F"} <= letters:
        raise ValueError(f"requirements are 'C' or 'F', 'A', 'W', 'O' and 'E'; got {requirements}")
    order = "F" if "F" in letters else "C" if "C" in letters else "K"
    x = asarray(a, dtype, order)
    lacking = ("W" in letters and not x.flags.writeable) or ("O" in letters and x.base is not None)
    return orders.copy(x, order) if lacking else x


@planned
def copy(a: ArrayLike, order: Order = "K", subok: bool = False) -> Array:
    """An independent array with the same values."""
    return orders.copy(asarray(a), order)


@planned
def empty(
    shape: ShapeLike, dtype: DTypeLike | None = None, order: Order = "C", *, device: Device = None, like: object = None
) -> Array:
    """A new array, to be written before it is read."""
    return in_order(xp.empty(shape, dtype, device=device), read_order(order))


@planned
def zeros(
    shape: ShapeLike, dtype: DTypeLike | None = None, order: Order = "C", *, device: Device = None, like: object = None
) -> Array:
    """A new array of zeros."""
    return in_order(xp.zeros(shape, dtype, device=device), read_order(order))


@planned
def ones(
    shape: ShapeLike, dtype: DTypeLike | None = None, order: Order = "C", *, device: Device = None, like: object = None
) -> Array:
    """A new array of ones."""
    return in_order(xp.ones(shape, dtype, device=device), read_order(order))


@planned
def full(
    shape: ShapeLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: Device = None,
    like: object = None,
) -> Array:
    """A new array of `fill_value`."""
    return in_order(xp.full(shape, fill_value, dtype=dtype, device=device), read_order(order))


@planned
def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: Device = None,
) -> Array:
    """A new array of `fill_value`, by default with the shape, dtype and device of `a`."""
    a = any_array(a)
    if shape is None:
        result = xp.full_like(a, fill_value, dtype=dtype, device=device)
    else:
        result = full_beside(a, normalize_shape(shape), fill_value, a.dtype if dtype is None else dtype, device)
    letter = read_order(order, a)
    return orders.like(result, a) if letter == "K" else in_order(result, letter)


@planned
def zeros_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: Device = None,
) -> Array:
    """`full_like` with zeros."""
    return full_like(a, 0, dtype, order, subok, shape, device=device)


@planned
def ones_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: Device = None,
) -> Array:
    """`full_like` with ones."""
    return full_like(a, 1, dtype, order, subok, shape, device=device)


@planned
def empty_like(
    prototype: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: Device = None,
) -> Array:
    """`full_like` with values that must not be relied on."""
    return full_like(prototype, 0, dtype, order, subok, shape, device=device)


@planned
def arange(
    start: ArrayLike | None = None,
    stop: ArrayLike | None = None,
    step: ArrayLike | None = 1,
    dtype: DTypeLike | None = None,
    *,
    device: Device = None,
    like: object = None,
) -> Array:
    """Evenly spaced values below `stop`."""
    if start is None and stop is None:
        raise TypeError("arange needs a stop")
    return xp.arange(0 if start is None else start, stop, 1 if step is None else step, dtype=dtype, device=device)


@planned
def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = float,
    order: Order = "C",
    *,
    device: Device = None,
    like: object = None,
) -> Array:
    """Ones on diagonal `k`."""
    return in_order(xp.eye(N, M, k=k, dtype=dtype, device=device), read_order(order))


@planned
def identity(n: int, dtype: DTypeLike | None = None, *, like: object = None) -> Array:
    """The identity matrix."""
    return xp.eye(n, dtype=dtype)


@planned
def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike | None = float, *, like: object = None) -> Array:
    """Ones on and below diagonal `k`."""
    return xp.tril(xp.ones((N, N if M is None else M), dtype=dtype), k=k)


def _as_matrices(m: ArrayLike) -> Array:
    """As in NumPy, a vector is repeated as the rows of a square matrix."""
    x = as_array(m)
    return xp.broadcast_to(x, x.shape * 2) if x.ndim == 1 else x


@planned
def tril(m: ArrayLike, k: int = 0) -> Array:
    """Each matrix with zeros above diagonal `k`."""
    return xp.tril(_as_matrices(m), k=k)


@planned
def triu(m: ArrayLike, k: int = 0) -> Array:
    """Each matrix with zeros below diagonal `k`."""
    return xp.triu(_as_matrices(m), k=k)


def fromfunction(
    function: Callable[..., T], shape: Iterable[int], *, dtype: DTypeLike = float, like: object = None, **kwargs: object
) -> T:
    """`function` of the grids of coordinates."""
    axes = (xp.arange(length, dtype=as_dtype(dtype)) for length in shape)
    return outside(function)(*xp.meshgrid(*axes, indexing="ij"), **kwargs)


@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: Literal[False] = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: Device = None,
) -> Array: ...
@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: Device = None,
) -> Any: ...
@planned
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: Device = None,
) -> Any:
    """`num` values from `start` to `stop` along `axis`; with `retstep`, their distance too."""
    samples = xp.moveaxis(xp.linspace(start, stop, num, endpoint, dtype=dtype, device=device), 0, axis)
    if not retstep:
        return samples
    first, last = in_one_dtype((start, stop), None)
    intervals = samples.shape[axis] - bool(endpoint)
    return samples, (last - first) / intervals if intervals > 0 else math.nan
