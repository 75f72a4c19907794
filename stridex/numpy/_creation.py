"""Making and copying arrays. Those with no array argument arrive through `like=`, which NumPy has removed."""

import math
from collections.abc import Callable, Iterable
from functools import partial

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import DTypeLike, as_dtype
from stridex._core.errors import refusal
from stridex._core.layout import ShapeLike, normalize_shape
from stridex._functions.creation import full_beside, in_one_dtype
from stridex._functions.orders import Order, copy, in_order, read_order
from stridex._runtime.placement import Device


def asarray(
    a: object, dtype: DTypeLike | None = None, order: Order = None, *, device: Device = None, copy: bool | None = None
) -> Array:
    """`a` as a stridex array, copied only if need be."""
    x = xp.asarray(a, dtype=dtype, device=device, copy=copy)
    result = in_order(x, read_order(order, a if isinstance(a, Array) else x))
    if copy is False and result is not x:
        raise ValueError(f"an array in order {order!r} cannot be had without a copy")
    return result


asanyarray = asarray


def array(
    object: object,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    order: Order = "K",
    subok: bool = False,
    ndmin: int = 0,
    ndmax: int = 0,
) -> Array:
    """A new array, of at least `ndmin` axes."""
    x = asarray(object, dtype, order, copy=copy)
    if ndmax and x.ndim > ndmax:
        raise refusal(f"numpy.array with ndmax={ndmax}, which would hold objects,")
    return x[(None,) * (ndmin - x.ndim)] if x.ndim < ndmin else x


def ascontiguousarray(a: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """`a` in C order, with at least one axis."""
    return array(a, dtype, copy=None, order="C", ndmin=1)


def asfortranarray(a: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """`a` in Fortran order, with at least one axis."""
    return array(a, dtype, copy=None, order="F", ndmin=1)


def require(a: object, dtype: DTypeLike | None = None, requirements: Iterable[str] | None = None) -> Array:
    """`a`, copied if it does not meet the requirements. Every array is aligned ("A") and of the base class ("E")."""
    letters = {requirement[0].upper() for requirement in requirements or ()}
    if not letters <= set("CFAWOE") or {"C", "F"} <= letters:
        raise ValueError(f"requirements are 'C' or 'F', 'A', 'W', 'O' and 'E'; got {requirements}")
    order = "F" if "F" in letters else "C" if "C" in letters else "K"
    x = asarray(a, dtype, order)
    lacking = ("W" in letters and not x.flags.writeable) or ("O" in letters and x.base is not None)
    return copy(x, order) if lacking else x


def _filled(
    make: Callable[..., Array],
    /,
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: Device = None,
) -> Array:
    """A new array of zeros or ones."""
    return in_order(make(shape, dtype=dtype, device=device), read_order(order))


empty = partial(_filled, xp.empty)
zeros = partial(_filled, xp.zeros)
ones = partial(_filled, xp.ones)


def full(
    shape: ShapeLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: Device = None,
) -> Array:
    """A new array of `fill_value`."""
    return in_order(xp.full(shape, fill_value, dtype=dtype, device=device), read_order(order))


def full_like(
    a: Array,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: Device = None,
) -> Array:
    """A new array of `fill_value`, by default with the shape, dtype and device of `a`."""
    if shape is None:
        result = xp.full_like(a, fill_value, dtype=dtype, device=device)
    else:
        result = full_beside(a, normalize_shape(shape), fill_value, a.dtype if dtype is None else dtype, device)
    return in_order(result, read_order(order, a))


def _filled_like(
    value: int,
    /,
    a: Array,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: Device = None,
) -> Array:
    """`full_like` with zeros or ones."""
    return full_like(a, value, dtype, order, subok, shape, device=device)


zeros_like = partial(_filled_like, 0)
ones_like = partial(_filled_like, 1)


def empty_like(
    prototype: Array,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: Device = None,
) -> Array:
    """`full_like` with values that must not be relied on."""
    return full_like(prototype, 0, dtype, order, subok, shape, device=device)


def arange(
    start: ArrayLike = 0,
    stop: ArrayLike | None = None,
    step: ArrayLike | None = 1,
    dtype: DTypeLike | None = None,
    *,
    device: Device = None,
) -> Array:
    """Evenly spaced values below `stop`."""
    return xp.arange(start, stop, 1 if step is None else step, dtype=dtype, device=device)


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = float,
    order: Order = "C",
    *,
    device: Device = None,
) -> Array:
    """Ones on diagonal `k`."""
    return in_order(xp.eye(N, M, k=k, dtype=dtype, device=device), read_order(order))


def identity(n: int, dtype: DTypeLike | None = None) -> Array:
    """The identity matrix."""
    return xp.eye(n, dtype=dtype)


def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike | None = float) -> Array:
    """Ones on and below diagonal `k`."""
    return xp.tril(xp.ones((N, N if M is None else M), dtype=dtype), k=k)


def _triangle(keep: Callable[..., Array], /, m: Array, k: int = 0) -> Array:
    """One triangle of each matrix; a vector counts as every row of a square."""
    return keep(xp.broadcast_to(m, m.shape * 2) if m.ndim == 1 else m, k=k)


tril = partial(_triangle, xp.tril)
triu = partial(_triangle, xp.triu)


def fromfunction(
    function: Callable[..., object], shape: Iterable[int], *, dtype: DTypeLike = float, **kwargs: object
) -> object:
    """`function` of the grids of coordinates."""
    axes = (xp.arange(length, dtype=as_dtype(dtype)) for length in shape)
    return function(*xp.meshgrid(*axes, indexing="ij"), **kwargs)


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
) -> Array | tuple[Array, Array | float]:
    """`num` values from `start` to `stop` along `axis`; with `retstep`, their distance too."""
    samples = xp.moveaxis(xp.linspace(start, stop, num, endpoint, dtype=dtype, device=device), 0, axis)
    if not retstep:
        return samples
    first, last = in_one_dtype((start, stop), None)
    intervals = samples.shape[axis] - bool(endpoint)
    return samples, (last - first) / intervals if intervals > 0 else math.nan
