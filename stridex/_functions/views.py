"""The manipulation functions that return views: no kernel runs, and writes reach the base."""

from collections.abc import Sequence
from typing import Any

from stridex._access import views
from stridex._array import Array, ArrayLike
from stridex._core import layout as _layout
from stridex._core.layout import Axes, as_ints, broadcast_shapes, normalize_axes, normalize_axis, normalize_shape
from stridex._functions.calling import as_array


def reshape(x: ArrayLike, /, shape: int | Sequence[int], *, copy: bool | None = None) -> Array:
    """The same elements in another shape: a view when the strides allow, else a copy."""
    return views.reshape(as_array(x), shape, copy)


def ravel(x: ArrayLike, /) -> Array:
    """The elements along one axis: a view if they are contiguous, else a copy."""
    return views.ravel(as_array(x))


def permute_dims(x: ArrayLike, /, axes: Sequence[int] | None = None) -> Array:
    """A view with the axes in the order `axes`, or reversed."""
    return views.permute(as_array(x), axes)


def matrix_transpose(x: ArrayLike, /) -> Array:
    """A view with the last two axes swapped."""
    return views.matrix_transpose(as_array(x))


def swapaxes(x: ArrayLike, /, axis1: int, axis2: int) -> Array:
    """A view with two axes swapped."""
    return views.swap(as_array(x), axis1, axis2)


def moveaxis(x: ArrayLike, /, source: int | Sequence[int], destination: int | Sequence[int]) -> Array:
    """A view with the axes `source` moved to `destination`, and the others in their old order."""
    x = as_array(x)
    moved, places = normalize_axes(source, x.ndim, "source"), normalize_axes(destination, x.ndim, "destination")
    if len(moved) != len(places):
        raise ValueError(f"source and destination must name as many axes, got {source} and {destination}")
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return views.permute(x, order)


def expand_dims(x: ArrayLike, /, axis: int | Sequence[int] = 0) -> Array:
    """A view with new axes of length 1 at the positions `axis` of the result."""
    x, axes = as_array(x), as_ints(axis)
    return x._derive(_layout.expand(x._layout, normalize_axes(axes, x.ndim + len(axes))))


def squeeze(x: ArrayLike, /, axis: Axes = None) -> Array:
    """A view without the given axes of length 1, or without all of them."""
    return views.squeeze(as_array(x), axis)


def flip(x: ArrayLike, /, axis: Axes = None) -> Array:
    """A view with the order of the elements reversed along `axis`, or along every axis."""
    x = as_array(x)
    return x._derive(_layout.flip(x._layout, normalize_axes(axis, x.ndim)))


def broadcast_to(x: ArrayLike, /, shape: int | Sequence[int]) -> Array:
    """A read-only view of `x` repeated to `shape`."""
    x = as_array(x)
    return x._derive(_layout.broadcast(x._layout, normalize_shape(shape)), writeable=False)


def broadcast_arrays(*arrays: ArrayLike) -> tuple[Array, ...]:
    """The arrays in their common shape. Those that had to be repeated are read-only views."""
    given = [as_array(x) for x in arrays]
    shape = broadcast_shapes(*[x._layout.shape for x in given])
    return tuple(x if x.shape == shape else broadcast_to(x, shape) for x in given)


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Array, ...]:
    """One view for each position along `axis`."""
    x = as_array(x)
    if not x.ndim:
        raise ValueError("a 0-d array cannot be unstacked")
    return tuple(moveaxis(x, normalize_axis(axis, x.ndim), 0))


def diagonal(x: ArrayLike, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A read-only view of the diagonal `offset` above the main one, as the last axis."""
    return views.diagonal(as_array(x), offset, axis1, axis2)


def along(x: ArrayLike, axis: int | None) -> tuple[Array, int]:
    """NumPy's reading of one optional axis: None flattens, and a 0-d array counts as 1-d."""
    x = as_array(x)
    if axis is None or x.ndim == 0:
        return ravel(x), 0 if axis is None else axis
    return x, axis


def transpose(x: ArrayLike, /, axes: Sequence[int] | None = None) -> Array:
    """A view with the axes in the order `axes`; by default, reversed.

    >>> xp.transpose(xp.ones((2, 3, 4))).shape
    (4, 3, 2)
    """
    x = as_array(x)
    return permute_dims(x, tuple(range(x.ndim))[::-1] if axes is None else axes)


def with_rank(a: Any, ndim: int) -> Array:
    """`a` with the axes that `atleast_1d`, `atleast_2d` or `atleast_3d` would add."""
    x = as_array(a)
    if x.ndim >= ndim:
        return x
    return x[..., None] if (x.ndim, ndim) == (2, 3) else with_rank(x[None], ndim)
