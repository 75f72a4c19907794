"""From parsed entries to a `Plan`: apply the basic entries, and place the axes of the advanced ones."""

from typing import Any, Literal, TypeAlias

import numpy as np

from stridex._core.dtypes import bool_
from stridex._core.errors import out_of_bounds
from stridex._core.layout import MAX_RANK, Layout
from stridex._indexing.basic import apply_basic
from stridex._indexing.parse import Gap, Indices, Mask, Window, parse
from stridex._indexing.selection import Pick, Pin, Plan

# NumPy's own rules, and the two of NEP 21.
Style: TypeAlias = Literal["numpy", "outer", "vector"]


def plan_key(layout: Layout, pins: tuple[Pin, ...], key: tuple[Any, ...], style: Style = "numpy") -> Plan:
    """What `x[key]` selects."""
    lengths, steps, offset = layout
    shape: list[int] = []
    strides: list[int] = []
    picks: list[Pick] = []
    advanced: list[int] = []  # where in the key; beside an array an int counts too
    first = 0  # the axis of the first pick
    axis = 0
    entries = parse(key, len(lengths))
    for place, entry in enumerate(entries):
        used = 1
        if not picks:
            first = len(shape)
        if type(entry) is Indices:
            advanced.append(place)
            if entry.array.shape:
                picks.append(Pick((len(shape),), entry.array, axis))
                shape.append(lengths[axis])
                strides.append(steps[axis])
            elif lengths[axis]:
                pins += (Pin(lengths[axis], steps[axis], lengths[axis], entry.array, "guarded", axis),)
            else:
                raise IndexError(f"any index is out of bounds for axis {axis} with size 0")
        elif type(entry) is int:
            advanced.append(place)
            if not -lengths[axis] <= entry < lengths[axis]:
                raise out_of_bounds(entry, axis, lengths[axis])
            offset += entry % lengths[axis] * steps[axis]
        elif type(entry) is slice:
            sliced = apply_basic(Layout((lengths[axis],), (steps[axis],), offset), (entry,))
            assert sliced is not None
            shape += sliced.shape
            strides += sliced.strides
            offset = sliced.offset
        elif type(entry) is Mask:
            advanced.append(place)
            used = len(entry.array.shape)
            _check_mask(entry.array.shape, lengths[axis : axis + used], axis)
            picks.append(Pick(tuple(range(len(shape), len(shape) + used)), entry.array, axis))
            shape += lengths[axis : axis + used]
            strides += steps[axis : axis + used]
        elif type(entry) is Gap:
            used = entry.axes
            shape += lengths[axis : axis + used]
            strides += steps[axis : axis + used]
        elif type(entry) is Window:
            starts = _window_starts(entry, lengths[axis], axis)
            if type(entry.start) is int:
                offset += (entry.start + lengths[axis] * (entry.start < 0)) * steps[axis]
            else:
                pins += (Pin(starts, steps[axis], lengths[axis], entry.start, "guarded", axis),)
            shape.append(entry.size)
            strides.append(steps[axis] * entry.step)
        else:
            used = 0
            shape.append(1)
            strides.append(0)
        axis += used
    applied = Layout((*shape, *lengths[axis:]), (*strides, *steps[axis:]), offset)
    if not picks:
        check_result_rank(len(applied.shape))
        return Plan(applied, pins, snapshot=not applied.shape and len(advanced) == len(entries))
    if style == "outer":
        return Plan(applied, pins, _spread(applied, picks, first), first)
    adjacent = style == "numpy" and advanced[-1] - advanced[0] == len(advanced) - 1
    return Plan(applied, pins, tuple(picks), first if adjacent else 0)


def check_result_rank(rank: int) -> None:
    if rank > MAX_RANK:
        raise IndexError(f"an array has at most {MAX_RANK} dimensions, but the key would give {rank}")


def _check_mask(mask_shape: tuple[int, ...], lengths: tuple[int, ...], first_axis: int) -> None:
    for axis, (given, length) in enumerate(zip(mask_shape, lengths, strict=True), first_axis):
        if given not in (length, 0):  # NumPy lets an empty mask pass
            raise IndexError(f"a mask must match the array: axis {axis} has size {length}, but the mask has {given}")


def _window_starts(window: Window, length: int, axis: int) -> int:
    """How many starts keep the window inside its axis."""
    starts = length - ((window.size - 1) * window.step + 1 if window.size else 0) + 1
    start = window.start
    if starts < 1 or (type(start) is int and not 0 <= start + length * (start < 0) < starts):
        origin = f" from {start}" if type(start) is int else ""
        raise IndexError(f"a window of {window.size}{origin} is out of bounds for axis {axis} with size {length}")
    return starts


def _spread(layout: Layout, picks: list[Pick], first: int) -> tuple[Pick, ...]:
    """Give every pick batch axes of its own. Axes between two picks join the batch, to keep their place."""
    in_order: list[Pick] = []
    axis = first
    for pick in picks:
        while pick.axes and axis < pick.axes[0]:
            in_order.append(Pick((axis,), np.arange(layout.shape[axis], dtype=np.int32), axis, "exact"))
            axis += 1
        in_order.append(pick)
        axis += len(pick.axes)
    spread: list[Pick] = []
    trailing = 0
    for pick in reversed(in_order):
        spread.append(pick._replace(trailing=trailing))
        trailing += 1 if pick.index.dtype == bool_ else len(pick.index.shape)
    return tuple(reversed(spread))
