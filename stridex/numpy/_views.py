"""Functions that return views in NumPy, and so here."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeGuard, cast, overload

import jax
import numpy as np

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import ALL, HostArray, scalar_kind
from stridex._core.errors import refusal
from stridex._core.layout import Axes, normalize_axes, normalize_axis
from stridex._dispatch.functions import planned
from stridex._functions import orders
from stridex._functions.calling import any_array, as_array
from stridex._functions.creation import grid_views
from stridex._functions.numbers import diagflat
from stridex._functions.orders import Order
from stridex._functions.strides import overlaps
from stridex._functions.views import with_rank
from stridex.numpy._arguments import read_only


@planned
def transpose(a: ArrayLike, axes: Sequence[int] | None = None) -> Array:
    """The axes in the order `axes`; by default, reversed."""
    return xp.transpose(a, axes)


@planned
def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> Array:
    """Two axes swapped."""
    return xp.swapaxes(a, axis1, axis2)


@planned
def moveaxis(a: ArrayLike, source: int | Sequence[int], destination: int | Sequence[int]) -> Array:
    """Axes moved to new positions."""
    return xp.moveaxis(a, source, destination)


def rollaxis(a: ArrayLike, axis: int, start: int = 0) -> Array:
    """`axis` moved to lie before the axis now at `start`."""
    a = any_array(a)
    axis = normalize_axis(axis, a.ndim)
    start = start if start == a.ndim else normalize_axis(start, a.ndim)
    return xp.moveaxis(a, axis, start - (axis < start))


@planned
def reshape(
    a: ArrayLike,
    /,
    shape: int | Sequence[int] | None = None,
    order: Order = "C",
    *,
    newshape: int | Sequence[int] | None = None,
    copy: bool | None = None,
) -> Array:
    """A view if strides allow, else a copy. `newshape` is the older name of `shape`."""
    lengths = newshape if shape is None else shape
    if lengths is None or (shape is not None and newshape is not None):
        raise TypeError("reshape takes exactly one shape")
    return orders.reshape(any_array(a), lengths, order, copy)


@planned
def ravel(a: ArrayLike, order: Order = "C") -> Array:
    """The elements in one dimension: a view if they are contiguous in `order`."""
    return orders.ravel(any_array(a), order)


@planned
def squeeze(a: ArrayLike, axis: Axes = None) -> Array:
    """Without the axes `axis`; by default, all those of length 1."""
    return xp.squeeze(a, axis=axis)


@planned
def expand_dims(a: ArrayLike, axis: int | Sequence[int]) -> Array:
    """With new axes of length 1."""
    return xp.expand_dims(a, axis=axis)


def _at_least(func: Callable[[HostArray], HostArray], ndim: int, arys: Sequence[ArrayLike]) -> Any:
    """An ndarray passed along with stridex arrays stays an ndarray, since a stridex array could not be a view of it."""
    mixed = any(isinstance(a, Array) for a in arys)
    results = tuple(func(a) if mixed and isinstance(a, np.ndarray) else with_rank(a, ndim) for a in arys)
    return results[0] if len(results) == 1 else results


@overload
def atleast_1d(ary: ArrayLike, /) -> Array: ...
@overload
def atleast_1d(first: ArrayLike, second: ArrayLike, /, *arys: ArrayLike) -> tuple[Array, ...]: ...
@planned
def atleast_1d(*arys: ArrayLike) -> Any:
    """Each array with at least one axis: one array, or a tuple of several."""
    return _at_least(np.atleast_1d, 1, arys)


@overload
def atleast_2d(ary: ArrayLike, /) -> Array: ...
@overload
def atleast_2d(first: ArrayLike, second: ArrayLike, /, *arys: ArrayLike) -> tuple[Array, ...]: ...
@planned
def atleast_2d(*arys: ArrayLike) -> Any:
    """Each array with at least two axes: one array, or a tuple of several."""
    return _at_least(np.atleast_2d, 2, arys)


@overload
def atleast_3d(ary: ArrayLike, /) -> Array: ...
@overload
def atleast_3d(first: ArrayLike, second: ArrayLike, /, *arys: ArrayLike) -> tuple[Array, ...]: ...
@planned
def atleast_3d(*arys: ArrayLike) -> Any:
    """Each array with at least three axes: one array, or a tuple of several."""
    return _at_least(np.atleast_3d, 3, arys)


@planned
def flip(m: ArrayLike, axis: Axes = None) -> Array:
    """Reversed along `axis`; by default, along all."""
    return xp.flip(m, axis=axis)


@planned
def flipud(m: ArrayLike) -> Array:
    """With the rows reversed."""
    return xp.flip(m, axis=0)


@planned
def fliplr(m: ArrayLike) -> Array:
    """With the columns reversed."""
    return xp.flip(m, axis=1)


@planned
def rot90(m: ArrayLike, k: float = 1, axes: Sequence[int] = (0, 1)) -> Array:
    """Turned `k` quarters in the plane of `axes`."""
    if len(axes) != 2:
        raise ValueError(f"rot90 turns in a plane of two axes, got {axes}")
    m = any_array(m)
    first, second = normalize_axes(axes, m.ndim)
    if k != int(k):
        raise TypeError(f"rot90 turns by a whole number of quarters, got {k}")
    turns = int(k) % 4
    flipped = xp.flip(m, axis=((), (second,), (first, second), (first,))[turns])
    return xp.swapaxes(flipped, first, second) if turns % 2 else flipped


@planned
def broadcast_to(array: ArrayLike, shape: int | Sequence[int], subok: bool = False) -> Array:
    """A read-only view of `shape`. There are no subclasses for `subok` to keep."""
    return xp.broadcast_to(array, shape)


def broadcast_arrays(*args: ArrayLike, subok: bool = False) -> tuple[Any, ...]:
    """Views of one shape. Strings and objects are NumPy's to broadcast."""
    arrays = [np.asarray(arg) if _is_foreign(arg) else as_array(arg) for arg in args]
    if any(isinstance(x, np.ndarray) for x in arrays):
        shape = xp.broadcast_shapes(*(x.shape for x in arrays))
        results = tuple(x if x.shape == shape else np.broadcast_to(x, shape) for x in arrays)
    else:
        results = xp.broadcast_arrays(*arrays)
    return tuple([read_only(x) if _is_lost(x, arg) else x for arg, x in zip(args, results, strict=True)])


def _is_lost(result: object, given: object) -> TypeGuard[Array]:
    """Whether a write to `result` would miss the NumPy array that it was copied from."""
    return isinstance(given, np.ndarray) and isinstance(result, Array) and not xp.shares_memory(given, result)


def _is_foreign(value: object) -> bool:
    """Whether `value` holds something other than numbers."""
    if isinstance(value, list | tuple):
        return any(map(_is_foreign, value))
    return not isinstance(value, Array | jax.Array) and np.asarray(value).dtype.newbyteorder("=") not in ALL


@planned
def meshgrid(
    *xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: Literal["xy", "ij"] = "xy"
) -> tuple[Array, ...]:
    """Coordinate grids; without `copy`, views of the vectors."""
    return tuple(grid.copy() if copy else grid for grid in grid_views(xi, indexing, sparse))


@planned
def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A read-only view of a diagonal."""
    return xp.diagonal(a, offset, axis1, axis2)


@planned
def diag(v: ArrayLike, k: int = 0) -> Array:
    """A read-only view of a matrix's diagonal, or a new matrix with a vector on its diagonal."""
    v = any_array(v)
    if v.ndim not in (1, 2):
        raise ValueError(f"diag takes a 1-d or 2-d array, got shape {v.shape}")
    return xp.diagonal(v, k) if v.ndim == 2 else diagflat(v, k)


def _with_parts(value: ArrayLike) -> Array:
    """A Python number has parts of its own, which are Python's."""
    return cast(Array, value) if scalar_kind(value) and not isinstance(value, jax.Array) else any_array(value)


@planned
def real(val: ArrayLike) -> Array:
    """The real part, as a view."""
    return _with_parts(val).real


@planned
def imag(val: ArrayLike) -> Array:
    """The imaginary part, as a view."""
    return _with_parts(val).imag


def sliding_window_view(
    x: ArrayLike, window_shape: int | Sequence[int], axis: Axes = None, *, subok: bool = False, writeable: bool = False
) -> Array:
    """Overlapping windows, read-only."""
    if writeable:
        raise refusal("sliding_window_view with writeable=True")
    return xp.sliding_window_view(x, window_shape, axis)


def as_strided(
    x: ArrayLike,
    shape: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    subok: bool = False,
    writeable: bool = True,
) -> Array:
    """A view with any shape and strides that stay in the storage. It is read-only, whatever `writeable` says."""
    return xp.as_strided(x, shape, strides)


def shares_memory(a: object, b: object, /, max_work: int | None = -1) -> bool:
    """Whether two arrays have an element in common. The answer is exact, whatever `max_work` allows."""
    return xp.shares_memory(a, b)


def may_share_memory(a: object, b: object, /, max_work: int | None = 0) -> bool:
    """Whether the spans of memory that two arrays lie in overlap."""
    return overlaps(a, b, np.may_share_memory if max_work == 0 else np.shares_memory)
