"""Keys with traced slice bounds, and any key on a view that has traced extents."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from stridex._access.extents import traced
from stridex._access.extents.forms import bounds_of, form_of
from stridex._access.extents.picking import check_in_range
from stridex._access.transfer import to_jax
from stridex._core.affine import Affine
from stridex._core.dtypes import bool_
from stridex._core.errors import TraceError, data_dependent_shape, out_of_bounds
from stridex._core.extents import Extent, fixed
from stridex._core.layout import Layout
from stridex._indexing.basic import apply_basic
from stridex._indexing.parse import Indices, Mask, Window, as_bound, axes_used, parse
from stridex._indexing.plan import Style, plan_key
from stridex._indexing.selection import Pin, Plan
from stridex._lowering import slots
from stridex._runtime import checks, scopes, stopping
from stridex._runtime.exact import demand
from stridex._runtime.view import View

_EVERYTHING = slice(None)
_FEW_CLAMPED = 8  # an axis has at least so many batches
_LONG = 32  # slots, from which it pays to know more of a slice's bounds


class _Axis(NamedTuple):
    """One axis of a view, on its way through a slice."""

    layout: Layout  # with the offset that it adds
    extent: Extent
    pins: tuple[Pin, ...] = ()

    def narrowed(self, key: slice) -> "_Axis":
        layout = apply_basic(self.layout, (key,))
        assert layout is not None
        return self._replace(layout=layout)


def has_traced_bound(entry: object) -> bool:
    return type(entry) is slice and (isinstance(entry.start, View) or isinstance(entry.stop, View))


def plan_with_extents(view: View, key: Sequence[Any], style: Style) -> Plan:
    """Apply the slices here, and leave the planner a key for the view at capacity."""
    (lengths, steps, offset), pins = view.full.layout, view.pins
    shape, strides = list(lengths), list(steps)
    entries = parse(tuple(slice(None, None, e.step) if has_traced_bound(e) else e for e in key), len(shape))
    plain: list[Any] = []
    masks: dict[int, Any] = {}
    extents: list[Extent | None] = []  # of the axes that the planner keeps
    axis = 0
    for item, entry in zip(key, entries, strict=True):
        used = axes_used(entry)
        kept = list(view.extents[axis : axis + used] or [None] * used) if entry is not None else [None]
        if type(entry) is slice and (kept[0] or has_traced_bound(item)):
            start, stop = (b if isinstance(b, View) else as_bound(b) for b in (item.start, item.stop))
            whole = _Axis(Layout((shape[axis],), (strides[axis],), 0), traced.along(view, axis))
            cut = _cut(whole, start, stop, 1 if entry.step is None else entry.step)
            (shape[axis],), (strides[axis],), shift = cut.layout
            offset, pins, item = offset + shift, pins + cut.pins, _EVERYTHING
            kept = [cut.extent if shape[axis] and not cut.extent.is_known else None]
        elif type(entry) is int or (type(entry) is Indices and not item.shape):
            item, kept = item if kept[0] is None else _slot(item, kept[0], axis), []
        elif type(entry) is Window and kept[0]:
            raise data_dependent_shape("the axis under a jax.ds window")
        elif type(entry) is Mask and used:  # its lengths are checked against those of the axes when it is used
            fitting = [n if m is None or e else m for m, n, e in zip(item.shape, shape[axis:], kept, strict=False)]
            mask, item = item, jax.ShapeDtypeStruct(fitting, bool_)
            masks[id(item)] = mask
        plain.append(item)
        extents += kept
        axis += used
    plan = plan_key(Layout(tuple(shape), tuple(strides), offset), pins, tuple(plain), style)
    extents += view.extents[axis:] or itertools.repeat(None, len(shape) - axis)
    picks = tuple(pick._replace(index=masks.get(id(pick.index), pick.index)) for pick in plan.picks)
    return plan._replace(picks=picks, extents=tuple(extents) if any(extents) else ())


def _slot(index: int | View, extent: Extent, axis: int) -> View:
    """The slot that one integer names; the capacity, which is out of range, if there is none."""
    if isinstance(index, int) and not -extent.capacity <= index < extent.capacity:
        raise out_of_bounds(index, axis, extent.capacity)
    check_in_range(traced.as_operand(index), extent, axis)
    numbers = index, extent.length, extent.mask, extent.start
    slot = traced.calculate(slots.index_slots, *numbers, mode="checked", step=extent.step, capacity=extent.capacity)
    slot.storage.tracing.form = Affine.unknown((extent.key, form_of(index)))
    return slot


def _cut(axis: _Axis, start: Any, stop: Any, step: int) -> _Axis:
    """`axis[start:stop:step]`. The slots stay where they are, in the fewest that are sure to hold them."""
    if step == 0:
        raise ValueError("slice step cannot be zero")
    extent, capacity = axis.extent, axis.extent.capacity
    if not capacity or (start is None and stop is None and step == 1):
        return axis
    step = max(-capacity, min(step, capacity))
    start, stop = (max(-capacity - 1, min(b, capacity)) if isinstance(b, int) else b for b in (start, stop))
    distance = _sure_length(start, stop, capacity) if extent.is_known and step > 0 else None
    if distance is not None and not distance.terms and isinstance(start, View):
        return _window(axis, start, distance.constant, step)
    if extent.is_known and step > 0 and (size := _presumed_length(start, stop, capacity)):
        return _window(axis, start, size, step)
    if capacity >= _LONG and scopes.innermost() is not None:
        exact = [bound.storage.tracing.exact for bound in (start, stop) if isinstance(bound, View)]
        demand.lengths = demand.lengths.union(*[each.origins for each in exact if each is not None])
    form = (extent.key, *[None if bound is None else form_of(bound) for bound in (start, stop)], step)
    first, length = traced.calculate_many(slots.resolve_slice, start, stop, extent.length, step=step, capacity=capacity)
    low, high = (_known_rank(bound, extent, step) for bound in (start, stop))
    if distance is not None and step == 1:
        length.storage.tracing.form = distance
    worthwhile = capacity - capacity // 8  # XLA copies a part of a matrix to multiply it, but not the whole
    if isinstance(stop, View) and step > 0 and (reach := bounds_of(stop))[0] >= 0 and reach[1] < worthwhile:
        high = max(reach[1], 1)
    low = 0 if start is None else low
    if step < 0:
        axis, extent = axis.narrowed(slice(None, None, -1)), traced.flipped(extent)
    spacing = abs(step) * extent.step
    if extent.mask is not None:
        mask = traced.calculate(slots.narrowed_mask, extent.mask, first, length, step=abs(step))
        return axis._replace(extent=Extent(capacity, length, step=min(spacing, capacity), mask=mask, form=form))
    if extent.is_prefix and low is not None:
        axis = axis.narrowed(slice(low, high, abs(step)))
        return axis._replace(extent=Extent(axis.layout.shape[0], length, form=form))
    to_end = (
        extent.to_end
        and spacing == 1
        and (stop is None or (extent.is_known and isinstance(stop, int) and high is not None))
    )
    if extent.is_prefix:
        axis = axis.narrowed(slice(high))
    else:
        first = traced.calculate(slots.advance, extent.start, first, step=extent.step)
    capacity = axis.layout.shape[0]
    cut = axis._replace(
        extent=Extent(capacity, length, first, min(spacing, max(capacity, 1)), to_end=to_end, form=form)
    )
    most = _most_ranks(start, stop, step, capacity)
    return cut if most is None else _pinned(cut, most and (most - 1) // abs(step) * spacing + 1)


def _sure_length(start: Any, stop: Any, capacity: int) -> Affine | None:
    """`stop - start`, if their ranges show that they lie in order within the axis, so that neither is clamped."""
    ends = slice(*[None if isinstance(bound, View) else bound for bound in (start, stop)]).indices(capacity)
    first, last = (bound if isinstance(bound, View) else end for bound, end in zip((start, stop), ends, strict=False))
    for bound in (first, last):
        low, high = reach = bounds_of(bound)
        if low < 0 or high > capacity or reach != form_of(bound).bounds(scopes.facts()):  # or it may have wrapped
            return None
    distance = form_of(last).minus(form_of(first))
    return distance if distance.bounds(scopes.facts())[0] >= 0 else None


def _presumed_length(start: Any, stop: Any, capacity: int) -> int:
    """That of a batch such as `x[i : i + 32]`, if the few passes in which it is clamped may fail. Else 0."""
    if not (stopping.may_presume() and isinstance(start, View) and isinstance(stop, View)):
        return 0
    distance = form_of(stop).minus(form_of(start))
    if distance.terms or not 0 < distance.constant <= capacity // _FEW_CLAMPED:
        return 0
    first, last = (to_jax(bound).astype(np.int64) for bound in (start, stop))
    checks.insist((first >= 0) & (first < last) & (last <= capacity), lambda: TraceError("a slice is cut short"))
    return distance.constant


def _window(axis: _Axis, start: View, size: int, step: int) -> _Axis:
    """`axis[start : start + size : step]`, which is sure to fit, and so has a fixed length."""
    pin = Pin(axis.extent.capacity - size + 1, axis.layout.strides[0], 0, start, "exact")
    window = axis.narrowed(slice(0, size, step))
    return window._replace(extent=fixed(window.layout.shape[0]), pins=(pin,) if size else ())


def _known_rank(bound: Any, extent: Extent, step: int) -> int | None:
    """The rank at which `bound` lies if the axis is long enough, counted in the slice's direction."""
    if not isinstance(bound, int):
        return None
    if extent.is_known:
        position = slice(bound, None, step).indices(extent.capacity)[0]
        return position if step > 0 else extent.capacity - 1 - position
    rank = bound if step > 0 else -1 - bound
    return rank if rank >= 0 else None


def _most_ranks(start: Any, stop: Any, step: int, capacity: int) -> int | None:
    """How far apart the bounds are, where that is known and so limits the length, as in `x[i : i + 3]`."""
    dtypes = [bound.dtype for bound in (start, stop) if isinstance(bound, View)]
    if start is None and isinstance(stop, int) and (stop >= 0) == (step > 0):
        start = 0 if step > 0 else -1
    if stop is None and isinstance(start, int) and (start >= 0) != (step > 0):
        stop = 0 if step > 0 else -1
    if start is None or stop is None:
        return None
    distance = form_of(stop).minus(form_of(start)).scaled(1 if step > 0 else -1)
    least, most = distance.bounds(scopes.facts())
    if distance.terms and any(bounds_of(b) != form_of(b).bounds(scopes.facts()) for b in (start, stop)):
        return None  # they may have wrapped
    # Crossed bounds give no limit if the later one may count from the end.
    is_limited = least >= 0 or bounds_of(stop if step > 0 else start)[0] >= 0
    wraps = any(capacity + most > np.iinfo(dtype).max for dtype in dtypes)
    is_short = not distance.terms or most <= capacity // 4  # or the slots had better stay where others have theirs
    return max(most, 0) if is_limited and is_short and not wraps else None


def _pinned(axis: _Axis, size: int) -> _Axis:
    """The axis as a window of `size` slots that holds its extent."""
    extent, (stride,) = axis.extent, axis.layout.strides
    if size >= extent.capacity:
        return axis
    origin, start = traced.calculate_many(slots.window_around, extent.start, last=extent.capacity - size)
    origin.storage.tracing.form = Affine.unknown(extent.form)
    pin = Pin(extent.capacity - size + 1, stride, 0, origin, "exact")
    window = axis.narrowed(slice(size))
    return window._replace(extent=extent._replace(capacity=size, start=start), pins=(pin,) if size else ())
