"""Functions that return views in NumPy, and so here."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

import jax
import numpy as np

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import ALL, HostArray
from stridex._core.errors import refusal
from stridex._core.layout import Axes, normalize_axes, normalize_axis
from stridex._functions import orders
from stridex._functions.calling import as_array
from stridex._functions.creation import grid_views
from stridex._functions.numbers import diagflat
from stridex._functions.orders import Order
from stridex._functions.views import with_rank
from stridex.numpy._arguments import read_only


def transpose(a: Array, axes: Sequence[int] | None = None) -> Array:
    """The axes in the order `axes`; by default, reversed."""
    return xp.transpose(a, axes)


def swapaxes(a: Array, axis1: int, axis2: int) -> Array:
    """Two axes swapped."""
    return xp.swapaxes(a, axis1, axis2)


def moveaxis(a: Array, source: int | Sequence[int], destination: int | Sequence[int]) -> Array:
    """Axes moved to new positions."""
    return xp.moveaxis(a, source, destination)


def rollaxis(a: Array, axis: int, start: int = 0) -> Array:
    """`axis` moved to lie before the axis now at `start`."""
    axis = normalize_axis(axis, a.ndim)
    start = start if start == a.ndim else normalize_axis(start, a.ndim)
    return xp.moveaxis(a, axis, start - (axis < start))


def reshape(
    a: Array,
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
    return orders.reshape(a, lengths, order, copy)


def squeeze(a: Array, axis: Axes = None) -> Array:
    """Without the axes `axis`; by default, all those of length 1."""
    return xp.squeeze(a, axis=axis)


def expand_dims(a: Array, axis: int | Sequence[int]) -> Array:
    """With new axes of length 1."""
    return xp.expand_dims(a, axis=axis)


def _atleast(
    func: Callable[[HostArray], HostArray], ndim: int, /, *arys: ArrayLike
) -> Array | HostArray | tuple[Array | HostArray, ...]:
    """Each array with at least `ndim` axes. A NumPy array among them stays NumPy's, which alone can view it."""
    results = tuple(func(a) if isinstance(a, np.ndarray) else with_rank(a, ndim) for a in arys)
    return results[0] if len(results) == 1 else results


atleast_1d = partial(_atleast, np.atleast_1d, 1)
atleast_2d = partial(_atleast, np.atleast_2d, 2)
atleast_3d = partial(_atleast, np.atleast_3d, 3)


def flip(m: Array, axis: Axes = None) -> Array:
    """Reversed along `axis`; by default, along all."""
    return xp.flip(m, axis=axis)


flipud = partial(flip, axis=0)
fliplr = partial(flip, axis=1)


def rot90(m: Array, k: int = 1, axes: Sequence[int] = (0, 1)) -> Array:
    """Turned `k` quarters in the plane of `axes`."""
    if len(axes) != 2:
        raise ValueError(f"rot90 turns in a plane of two axes, got {axes}")
    first, second = normalize_axes(axes, m.ndim)
    turns = operator.index(k) % 4
    flipped = xp.flip(m, axis=((), (second,), (first, second), (first,))[turns])
    return xp.swapaxes(flipped, first, second) if turns % 2 else flipped


def broadcast_to(array: Array, shape: int | Sequence[int], subok: bool = False) -> Array:
    """A read-only view of `shape`. There are no subclasses for `subok` to keep."""
    return xp.broadcast_to(array, shape)


def broadcast_arrays(*args: ArrayLike, subok: bool = False) -> tuple[Array | HostArray, ...]:
    """Views of one shape; of a NumPy array, a read-only copy. Strings and objects are NumPy's to broadcast."""
    arrays = [np.asarray(arg) if _is_foreign(arg) else as_array(arg) for arg in args]
    if any(isinstance(x, np.ndarray) for x in arrays):
        shape = xp.broadcast_shapes(*(x.shape for x in arrays))
        results = tuple(x if x.shape == shape else np.broadcast_to(x, shape) for x in arrays)
    else:
        results = xp.broadcast_arrays(*arrays)
    return tuple(
        read_only(result) if isinstance(arg, np.ndarray) and isinstance(result, Array) else result
        for arg, result in zip(args, results, strict=True)
    )


def _is_foreign(value: object) -> bool:
    """Whether `value` holds something other than numbers."""
    if isinstance(value, list | tuple):
        return any(map(_is_foreign, value))
    return not isinstance(value, Array | jax.Array) and np.asarray(value).dtype.newbyteorder("=") not in ALL


def meshgrid(
    *xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: Literal["xy", "ij"] = "xy"
) -> tuple[Array, ...]:
    """Coordinate grids; without `copy`, views of the vectors."""
    return tuple(grid.copy() if copy else grid for grid in grid_views(xi, indexing, sparse))


def diagonal(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A read-only view of a diagonal."""
    return xp.diagonal(a, offset, axis1, axis2)


def diag(v: Array, k: int = 0) -> Array:
    """A read-only view of a matrix's diagonal, or a new matrix with a vector on its diagonal."""
    if v.ndim not in (1, 2):
        raise ValueError(f"diag takes a 1-d or 2-d array, got shape {v.shape}")
    return xp.diagonal(v, k) if v.ndim == 2 else diagflat(v, k)


def real(val: Array) -> Array:
    """A real array itself; of a complex one, a read-only copy of the real part."""
    return val.real


def imag(val: Array) -> Array:
    """The imaginary part, read-only."""
    return val.imag


def sliding_window_view(
    x: Array, window_shape: int | Sequence[int], axis: Axes = None, *, subok: bool = False, writeable: bool = False
) -> Array:
    """Overlapping windows, read-only."""
    if writeable:
        raise refusal("sliding_window_view with writeable=True")
    return xp.sliding_window_view(x, window_shape, axis)


def shares_memory(a: object, b: object, /, max_work: int | None = None) -> bool:
    """Whether two arrays have an element in common. The answer is exact, whatever `max_work` allows."""
    return xp.shares_memory(a, b)


may_share_memory = shares_memory
