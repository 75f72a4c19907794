"""NumPy lays a result out as its operands lie. A storage is C-ordered, so that result is a transposition of one."""

from collections.abc import Callable, Sequence

import numpy as np

from stridex._access import chosen, views
from stridex._access.transfer import materialize
from stridex._core import layout as layouts
from stridex._core import rules
from stridex._core.layout import Layout, Shape
from stridex._runtime.view import Data, View


def order_of(operands: Sequence[Data]) -> list[int] | None:
    """The axes of their result, slowest first. `None` for C order, which the standard's rules always give."""
    laid = [x for x in operands if isinstance(x, View) and len(x.shape) > 1]
    if not rules.current().are_numpys or all(x.full.is_whole and not chosen.is_chosen(x) for x in laid):
        return None
    rank = max(len(x.shape) for x in operands)
    strides = [_steps(x, rank) for x in operands if len(x.shape) > 1]
    order = layouts.memory_order((2,) * rank, strides)
    return None if order == sorted(order) else order


def joined_order(parts: Sequence[View], new_axis: int | None = None) -> list[int] | None:
    """`order_of`, for a concatenation. NumPy sorts its axes from the other end, which moves those of length 1."""
    if order_of(parts) is None:
        return None
    parts = parts if new_axis is None else [views.expand(part, (new_axis,)) for part in parts]
    rank = len(parts[0].shape)
    mirrored = [tuple([step and 2**62 // abs(step) for step in reversed(_steps(part, rank))]) for part in parts]
    return [rank - 1 - axis for axis in reversed(layouts.memory_order((2,) * rank, mirrored))]


def reduced_order(view: View, axes: Shape, keepdims: bool) -> list[int] | None:
    """`order_of`, for a reduction over `axes`."""
    if len(view.shape) - len(axes) < 2 or (order := order_of([view])) is None:
        return None
    kept = [axis for axis in range(len(order)) if keepdims or axis not in axes]
    return [kept.index(axis) for axis in order if axis in kept]


def _steps(x: Data, rank: int) -> Shape:
    layout = layouts.contiguous(x.shape) if isinstance(x, np.ndarray) else _real_layout(x)
    return (0,) * (rank - len(x.shape)) + chosen.canonical(layout)


def _real_layout(view: View) -> Layout:
    """If a traced condition chose it among views that lie differently, it counts as C-ordered."""
    if view.storage.root is not view.storage:
        return view.full.layout
    (_, layout), *others = chosen.real_layouts(view.full)
    return layouts.contiguous(layout.shape) if others else layout


def in_memory_order(compute: Callable[[list[Data]], View], operands: list[Data]) -> View:
    """An elementwise `compute(operands)`, laid out as they are."""
    if (order := order_of(operands)) is None:
        return compute(operands)
    layouts.broadcast_shapes(*[x.shape for x in operands])  # so that an error names the shapes as they were given
    return _restored(compute([_turned(x, order) if x.shape else x for x in operands]), order)


def own_order(view: View) -> list[int] | None:
    """The order of a copy, which goes by strides alone: an axis that repeats comes last."""
    if len(view.shape) < 2 or (view.full.is_whole and not chosen.is_chosen(view)):
        return None
    layout = _real_layout(view)
    order = sorted(range(len(view.shape)), key=lambda axis: -abs(layout.strides[axis]))
    return None if layouts.is_contiguous(layout) or order == sorted(order) else order


def in_own_order(copy: Callable[[View], View], view: View) -> View:
    """`copy(view)`, laid out as `view` is."""
    return copy(view) if (order := own_order(view)) is None else in_axis_order(view, order, copy)


def relaid(result: View, order: Sequence[int] | None) -> View:
    """A fresh `result` with its axes in `order`."""
    if order is None or layouts.is_contiguous(layouts.permute(result.full.layout, order)):
        return result
    return in_axis_order(result, order)


def in_axis_order(view: View, order: Sequence[int], copy: Callable[[View], View] = materialize) -> View:
    """`copy(view)`, laid out with its axes in `order`."""
    return _restored(copy(views.permute(view, order)), order)


def _restored(result: View, order: Sequence[int]) -> View:
    """Undo the transposition `order`."""
    return views.permute(result, [order.index(axis) for axis in range(len(order))])


def _turned(x: Data, order: Sequence[int]) -> Data:
    added = tuple(range(len(order) - len(x.shape)))
    if isinstance(x, np.ndarray):
        return np.expand_dims(x, added).transpose(order).copy()
    return views.permute(views.expand(x, added), order)
