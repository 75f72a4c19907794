"""Functions that return views in NumPy, and so here."""

import operator
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any

import jax
import numpy as np

import stridex as xp
from stridex import linalg
from stridex._array import Array
from stridex._core.dtypes import ALL, kind
from stridex._core.errors import refusal
from stridex._core.layout import normalize_axes, normalize_axis
from stridex._functions.calling import as_array
from stridex._functions.operands import require_rank
from stridex._functions.static_values import frozen, rank_of
from stridex._functions.trimming import trim_zeros
from stridex._functions.views import with_rank
from stridex.numpy._arguments import read_only, read_order, reverse_axes
from stridex.numpy._registry import implements

__all__ = ["trim_zeros"]


@implements(np.transpose)
def transpose(a: Array, axes: Any = None) -> Array:
    """The axes in the order `axes`; by default, reversed."""
    return xp.transpose(a, axes)


@implements(np.matrix_transpose)
@implements(np.linalg.matrix_transpose)
def matrix_transpose(x: Array, /) -> Array:
    """The last two axes swapped."""
    return xp.matrix_transpose(x)


@implements(np.swapaxes)
def swapaxes(a: Array, axis1: int, axis2: int) -> Array:
    """Two axes swapped."""
    return xp.swapaxes(a, axis1, axis2)


@implements(np.moveaxis)
def moveaxis(a: Array, source: Any, destination: Any) -> Array:
    """Axes moved to new positions."""
    return xp.moveaxis(a, source, destination)


@implements(np.rollaxis)
def rollaxis(a: Array, axis: int, start: int = 0) -> Array:
    """`axis` moved to lie before the axis now at `start`."""
    axis = normalize_axis(axis, a.ndim)
    start = start if start == a.ndim else normalize_axis(start, a.ndim)
    return xp.moveaxis(a, axis, start - (axis < start))


@implements(np.reshape)
def reshape(
    a: Array, /, shape: Any = None, order: Any = "C", *, newshape: Any = None, copy: bool | None = None
) -> Array:
    """A view if strides allow, else a copy. `newshape` is the older name of `shape`."""
    if (shape is None) == (newshape is None):
        raise TypeError("reshape takes exactly one shape")
    shape = newshape if shape is None else shape
    letter = "C" if order is None or order == "C" else read_order(order, a)
    if letter == "K":
        raise ValueError("order 'K' is not permitted for reshaping")
    if letter == "C":
        return xp.reshape(a, shape, copy=copy)
    return reverse_axes(xp.reshape(reverse_axes(a), frozen(np.atleast_1d(frozen(shape)))[::-1], copy=copy))


@implements(np.ravel)
def ravel(a: Array, order: Any = "C") -> Array:
    """The elements in one dimension: a view if they are contiguous in `order`."""
    letter = read_order(order or "C", a)
    if letter == "K":
        a = xp.permute_dims(a, sorted(range(a.ndim), key=lambda axis: -abs(a.strides[axis])))
    return xp.ravel(reverse_axes(a) if letter == "F" else a)


@implements(np.squeeze)
def squeeze(a: Array, axis: Any = None) -> Array:
    """Without the axes `axis`; by default, all those of length 1."""
    return xp.squeeze(a, axis=tuple(k for k, n in enumerate(a.shape) if n == 1) if axis is None else axis)


@implements(np.expand_dims)
def expand_dims(a: Array, axis: Any) -> Array:
    """With new axes of length 1."""
    return xp.expand_dims(a, axis=axis)


@implements(np.atleast_1d, np.atleast_1d, 1)
@implements(np.atleast_2d, np.atleast_2d, 2)
@implements(np.atleast_3d, np.atleast_3d, 3)
def atleast(func: Callable[..., Any], ndim: int, /, *arys: Any) -> Any:
    """Each array with at least `ndim` axes. A NumPy array among them stays NumPy's, which alone can view it."""
    results = tuple(func(a) if isinstance(a, np.ndarray) else with_rank(a, ndim) for a in arys)
    return results[0] if len(results) == 1 else results


@implements(np.flip)
def flip(m: Array, axis: Any = None) -> Array:
    """Reversed along `axis`; by default, along all."""
    return xp.flip(m, axis=axis)


@implements(np.flipud, 0)
@implements(np.fliplr, 1)
def flip_one(axis: int, /, m: Array) -> Array:
    """Reversed along the first or the second axis."""
    return xp.flip(m, axis=axis)


@implements(np.rot90)
def rot90(m: Array, k: int = 1, axes: Any = (0, 1)) -> Array:
    """Turned `k` quarters in the plane of `axes`."""
    if len(axes) != 2:
        raise ValueError(f"rot90 turns in a plane of two axes, got {axes}")
    first, second = normalize_axes(axes, m.ndim)
    turns = operator.index(k) % 4
    flipped = xp.flip(m, axis=((), (second,), (first, second), (first,))[turns])
    return xp.swapaxes(flipped, first, second) if turns % 2 else flipped


@implements(np.broadcast_to)
def broadcast_to(array: Array, shape: Any, subok: bool = False) -> Array:
    """A read-only view of `shape`. There are no subclasses for `subok` to keep."""
    return xp.broadcast_to(array, shape)


@implements(np.broadcast_arrays)
def broadcast_arrays(*args: Any, subok: bool = False) -> tuple[Any, ...]:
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


def _is_foreign(value: Any) -> bool:
    """Whether `value` holds something other than numbers."""
    if isinstance(value, list | tuple):
        return any(map(_is_foreign, value))
    return not isinstance(value, Array | jax.Array) and np.asarray(value).dtype.newbyteorder("=") not in ALL


@implements(np.meshgrid)
def meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: Any = "xy") -> tuple[Array, ...]:
    """Coordinate grids; without `copy`, views of the vectors."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', got {indexing!r}")
    places = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
    grids = [
        xp.reshape(as_array(x), [-1 if axis == place else 1 for axis in range(len(xi))])
        for x, place in zip(xi, places, strict=True)
    ]
    full = grids if sparse else xp.broadcast_arrays(*grids)
    return tuple(grid.copy() if copy else grid for grid in full)


@implements(np.diagonal)
def diagonal(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A read-only view of a diagonal."""
    return xp.diagonal(a, offset, axis1, axis2)


@implements(np.linalg.diagonal)
def last_diagonal(x: Array, /, *, offset: int = 0) -> Array:
    """A read-only view of a diagonal of the last two axes."""
    return linalg.diagonal(x, offset=offset)


@implements(np.diag)
def diag(v: Array, k: int = 0) -> Any:
    """A read-only view of a matrix's diagonal, or a new matrix with a vector on its diagonal."""
    if v.ndim not in (1, 2):
        raise ValueError(f"diag takes a 1-d or 2-d array, got shape {v.shape}")
    return xp.diagonal(v, k) if v.ndim == 2 else np.diagflat(v, k)


@implements(np.real)
def real(val: Array) -> Array:
    """A real array itself; of a complex one, a read-only copy of the real part."""
    return val.real


@implements(np.imag)
def imag(val: Array) -> Array:
    """The imaginary part, read-only."""
    return val.imag


@implements(np.real_if_close)
def real_if_close(a: Array, tol: float = 100) -> Array:
    """The real part, if every imaginary part is within `tol` epsilons of 0."""
    if kind(a.dtype) != "c":
        return a
    limit = tol * float(np.finfo(a.dtype).eps) if tol > 1 else tol
    return a.real if xp.all(xp.abs(a.imag) < limit) else a


@implements(np.unstack)
def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    """The slices along `axis`."""
    return xp.unstack(x, axis=axis)


@implements(np.array_split, False)
@implements(np.split, True)
def split(equal: bool, /, ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    """The pieces between positions along `axis`, or a number of pieces of (nearly) one length."""
    axis, cuts = normalize_axis(axis, rank_of(ary)), frozen(indices_or_sections)
    ary = ary if isinstance(ary, np.ndarray) else as_array(ary)
    length = ary.shape[axis]
    if not isinstance(cuts, tuple):
        count = int(cuts)
        if count <= 0 or (equal and length % cuts):
            raise ValueError(f"an axis of length {length} cannot be split into {cuts} {'equal ' * equal}pieces")
        cuts = tuple(accumulate(length // count + (piece < length % count) for piece in range(count - 1)))
    return [ary[(slice(None),) * axis + (slice(start, stop),)] for start, stop in pairwise((0, *cuts, length))]


@implements(np.vsplit, "vsplit", 2, 0)
@implements(np.hsplit, "hsplit", 1, 1)
@implements(np.dsplit, "dsplit", 3, 2)
def split_fixed(name: str, rank: int, axis: int, /, ary: Any, indices_or_sections: Any) -> list[Any]:
    """`split` along the first, second or third axis."""
    x = as_array(ary)
    require_rank(name, x, rank)
    return split(True, ary, indices_or_sections, min(axis, x.ndim - 1))


@implements(np.lib.stride_tricks.sliding_window_view)
def sliding_window_view(
    x: Array, window_shape: Any, axis: Any = None, *, subok: bool = False, writeable: bool = False
) -> Array:
    """Overlapping windows, read-only."""
    if writeable:
        raise refusal("sliding_window_view with writeable=True")
    return xp.sliding_window_view(x, window_shape, axis)


@implements(np.shares_memory)
@implements(np.may_share_memory)
def shares_memory(a: Any, b: Any, /, max_work: Any = None) -> bool:
    """Whether two arrays have an element in common. The answer is exact, whatever `max_work` allows."""
    return xp.shares_memory(a, b)
