"""The manipulation functions that return views: no kernel runs, and writes reach the base."""

from collections.abc import Callable, Sequence
from typing import Any, Concatenate, ParamSpec

from stridex._access import views
from stridex._access.extents import traced
from stridex._array import Array, ArrayLike, view_of, wrap
from stridex._core import layout as layouts
from stridex._core.dtypes import default_dtype
from stridex._core.layout import (
    Axes,
    Layout,
    ShapeLike,
    as_ints,
    broadcast_shapes,
    normalize_axes,
    normalize_axis,
    normalize_shape,
)
from stridex._dispatch.functions import planned
from stridex._functions.calling import any_array, as_array
from stridex._kernels.casts import cast
from stridex._runtime.calls import run
from stridex._runtime.view import View

P = ParamSpec("P")

newaxis = None


def _viewed(change: Callable[Concatenate[View, P], View], x: ArrayLike, /, *args: P.args, **kwargs: P.kwargs) -> Array:
    x = any_array(x)
    return wrap(change(view_of(x), *args, **kwargs), x)


def relaid(x: Array, layout: Layout, *, writeable: bool = True) -> Array:
    """A view of the storage of `x` through `layout`."""
    return wrap(view_of(x).derive(layout, writeable=writeable), x)


@planned
def reshape(x: ArrayLike, /, shape: ShapeLike, *, copy: bool | None = None) -> Array:
    """The same elements in another shape: a view when the strides allow, else a copy."""
    return _viewed(views.reshape, x, shape, copy)


@planned
def ravel(x: ArrayLike, /) -> Array:
    """The elements along one axis: a view if they are contiguous, else a copy."""
    return _viewed(views.ravel, x)


@planned
def permute_dims(x: ArrayLike, /, axes: Sequence[int] | None = None) -> Array:
    """A view with the axes in the order `axes`, or reversed."""
    return _viewed(views.permute, x, axes)


@planned
def matrix_transpose(x: ArrayLike, /) -> Array:
    """A view with the last two axes swapped."""
    return _viewed(views.matrix_transpose, x)


@planned
def swapaxes(x: ArrayLike, /, axis1: int, axis2: int) -> Array:
    """A view with two axes swapped."""
    return _viewed(views.swap, x, axis1, axis2)


@planned
def moveaxis(x: ArrayLike, /, source: int | Sequence[int], destination: int | Sequence[int]) -> Array:
    """A view with the axes `source` moved to `destination`, and the others in their old order."""
    x = any_array(x)
    moved, places = normalize_axes(source, x.ndim, "source"), normalize_axes(destination, x.ndim, "destination")
    if len(moved) != len(places):
        raise ValueError(f"source and destination must name as many axes, got {source} and {destination}")
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return permute_dims(x, order)


@planned
def expand_dims(x: ArrayLike, /, axis: int | Sequence[int] = 0) -> Array:
    """A view with new axes of length 1 at the positions `axis` of the result."""
    x, axes = any_array(x), as_ints(axis)
    return _viewed(views.expand, x, normalize_axes(axes, x.ndim + len(axes)))


@planned
def squeeze(x: ArrayLike, /, axis: Axes = None) -> Array:
    """A view without the given axes of length 1, or without all of them."""
    return _viewed(views.squeeze, x, axis)


@planned
def flip(x: ArrayLike, /, axis: Axes = None) -> Array:
    """A view with the order of the elements reversed along `axis`, or along every axis."""
    return _viewed(views.flip, x, axis)


@planned
def broadcast_to(x: ArrayLike, /, shape: ShapeLike) -> Array:
    """A read-only view of `x` repeated to `shape`."""
    x = as_array(x)
    return relaid(x, layouts.broadcast(view_of(x).layout, normalize_shape(shape)), writeable=False)


def broadcast_arrays(*arrays: ArrayLike) -> tuple[Array, ...]:
    """The arrays in their common shape. Those that had to be repeated are read-only views."""
    given = [as_array(x) for x in arrays]
    shape = broadcast_shapes(*[view_of(x).layout.shape for x in given])
    return tuple(x if x.shape == shape else broadcast_to(x, shape) for x in given)


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Array, ...]:
    """One view for each position along `axis`."""
    x = any_array(x)
    if not x.ndim:
        raise ValueError("a 0-d array cannot be unstacked")
    return tuple(moveaxis(x, normalize_axis(axis, x.ndim), 0))


@planned
def diagonal(x: ArrayLike, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A read-only view of the diagonal `offset` above the main one, as the last axis."""
    return _viewed(views.diagonal, x, offset, axis1, axis2)


def length(x: ArrayLike, /, axis: int = 0) -> int | Array:
    """`x.shape[axis]`; or, where that is `None` because a traced mask or slice decides it, a traced integer.

    >>> jax.jit(lambda x: xp.length(x[x > 0]))(xp.asarray([3, -1, 2]))
    Array(2, dtype=int32)
    """
    view = view_of(any_array(x))
    found: int | View = traced.along(view, normalize_axis(axis, len(view.shape))).length
    return found if isinstance(found, int) else wrap(run(cast, [found], (("dtype", default_dtype("i")),), "number"))


def along(x: ArrayLike, axis: int | None) -> tuple[Array, int]:
    """NumPy's reading of one optional axis: None flattens, and a 0-d array counts as 1-d."""
    x = any_array(x)
    if axis is None or x.ndim == 0:
        return ravel(x), 0 if axis is None else axis
    return x, axis


@planned
def transpose(x: ArrayLike, /, axes: Sequence[int] | None = None) -> Array:
    """A view with the axes in the order `axes`; by default, reversed.

    >>> xp.transpose(xp.ones((2, 3, 4))).shape
    (4, 3, 2)
    """
    return permute_dims(x, axes)


def with_rank(a: Any, ndim: int) -> Array:
    """`a` with the axes that `atleast_1d`, `atleast_2d` or `atleast_3d` would add."""
    x = any_array(a)
    if x.ndim >= ndim:
        return x
    return x[..., None] if (x.ndim, ndim) == (2, 3) else with_rank(x[None], ndim)
