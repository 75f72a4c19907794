"""View operations that both `Array`'s methods and the namespace offer."""

import math

from stridex._access.transfer import materialize
from stridex._core import layout as layouts
from stridex._core.layout import Axes, ShapeLike, normalize_axes, normalize_axis
from stridex._runtime.view import View


def reshape(view: View, shape: ShapeLike, copy: bool | None = None) -> View:
    lengths = layouts.resolve_shape(shape, math.prod(view.layout.shape))
    layout = None if copy else layouts.reshape(view.layout, lengths)
    if layout is not None:
        return view.derive(layout)
    if copy is False:
        raise ValueError(f"shape {view.shape} with these strides cannot become {lengths} without a copy")
    return materialize(view).derive(layouts.contiguous(lengths))


def ravel(view: View) -> View:
    """Flat and contiguous: a view only if `view` is contiguous, as in NumPy."""
    return reshape(view, -1, copy=None if layouts.is_contiguous(view.layout) else True)


def permute(view: View, axes: Axes) -> View:
    """`None` reverses the axes."""
    ndim = len(view.shape)
    order = range(ndim)[::-1] if axes is None else normalize_axes(axes, ndim)
    if len(order) != ndim:
        raise ValueError(f"a permutation must name each of the {ndim} axes once, got {axes}")
    return view.derive(layouts.permute(view.layout, order))


def swap(view: View, first: int, second: int) -> View:
    order = list(range(len(view.shape)))
    first, second = normalize_axis(first, len(order)), normalize_axis(second, len(order))
    order[first], order[second] = second, first
    return view.derive(layouts.permute(view.layout, order))


def matrix_transpose(view: View) -> View:
    if len(view.shape) < 2:
        raise ValueError(f"a matrix transpose needs at least 2 dimensions, got shape {view.shape}")
    return swap(view, -2, -1)


def squeeze(view: View, axis: Axes) -> View:
    """`None` drops every axis of length 1."""
    shape = view.shape
    axes = [a for a, n in enumerate(shape) if n == 1] if axis is None else normalize_axes(axis, len(shape))
    return view.derive(layouts.squeeze(view.layout, axes))


def diagonal(view: View, offset: int, axis1: int, axis2: int) -> View:
    if len(view.shape) < 2:
        raise ValueError(f"a diagonal needs at least 2 dimensions, got shape {view.shape}")
    rows, columns = normalize_axes((axis1, axis2), len(view.shape))
    return view.derive(layouts.diagonal(view.layout, layouts.as_ints(offset)[0], rows, columns), writeable=False)
