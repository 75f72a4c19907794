"""View operations that both `Array`'s methods and the namespace offer."""

import math
from typing import Any

from stridex._access.transfer import V, materialize
from stridex._core import layout as _layout
from stridex._core.layout import Axes, normalize_axes, normalize_axis


def reshape(view: V, shape: Any, copy: bool | None = None) -> V:
    lengths = _layout.resolve_shape(shape, math.prod(view._layout.shape))
    layout = None if copy else _layout.reshape(view._layout, lengths)
    if layout is not None:
        return view._derive(layout)
    if copy is False:
        raise ValueError(f"shape {view.shape} with these strides cannot become {lengths} without a copy")
    fresh = materialize(view)
    fresh._layout = _layout.contiguous(lengths)
    return fresh


def in_order(view: V, order: str) -> V:
    """A view whose C order is NumPy's `order` of `view`."""
    if order not in ("C", "F", "A", "K"):
        raise ValueError(f"order must be 'C', 'F', 'A' or 'K', got {order!r}")
    if order == "K":
        strides = view._layout.strides
        return permute(view, sorted(range(len(strides)), key=lambda axis: -abs(strides[axis])))
    return permute(view, None) if _fortran(view, order) else view


def _fortran(view: V, order: str) -> bool:
    if order == "A":
        return not _layout.is_contiguous(view._layout) and _layout.is_contiguous(permute(view, None)._layout)
    return order == "F"


def reshape_in_order(view: V, shape: Any, order: str, copy: bool | None) -> V:
    if order not in ("C", "F", "A"):
        raise ValueError(f"order must be 'C', 'F' or 'A', got {order!r}")
    if _fortran(view, order):
        return permute(reshape(permute(view, None), _layout.as_ints(shape)[::-1], copy), None)
    return reshape(view, shape, copy)


def ravel(view: V) -> V:
    """Flat and contiguous: a view only if `view` is contiguous, as in NumPy."""
    return reshape(view, -1, copy=None if _layout.is_contiguous(view._layout) else True)


def permute(view: V, axes: Axes) -> V:
    """`None` reverses the axes."""
    ndim = len(view.shape)
    order = range(ndim)[::-1] if axes is None else normalize_axes(axes, ndim)
    if len(order) != ndim:
        raise ValueError(f"a permutation must name each of the {ndim} axes once, got {axes}")
    return view._derive(_layout.permute(view._layout, order))


def swap(view: V, first: int, second: int) -> V:
    order = list(range(len(view.shape)))
    first, second = normalize_axis(first, len(order)), normalize_axis(second, len(order))
    order[first], order[second] = second, first
    return view._derive(_layout.permute(view._layout, order))


def matrix_transpose(view: V) -> V:
    if len(view.shape) < 2:
        raise ValueError(f"a matrix transpose needs at least 2 dimensions, got shape {view.shape}")
    return swap(view, -2, -1)


def squeeze(view: V, axis: Axes) -> V:
    """`None` drops every axis of length 1."""
    shape = view.shape
    axes = [a for a, n in enumerate(shape) if n == 1] if axis is None else normalize_axes(axis, len(shape))
    return view._derive(_layout.squeeze(view._layout, axes))


def diagonal(view: V, offset: int, axis1: int, axis2: int) -> V:
    if len(view.shape) < 2:
        raise ValueError(f"a diagonal needs at least 2 dimensions, got shape {view.shape}")
    rows, columns = normalize_axes((axis1, axis2), len(view.shape))
    return view._derive(_layout.diagonal(view._layout, _layout.as_ints(offset)[0], rows, columns), writeable=False)
