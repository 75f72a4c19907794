"""Traced extents: their masks and ranks, and moving values from the slots of one to those of another."""

import math
from collections.abc import Hashable, Sequence
from typing import TypeAlias

import jax.numpy as jnp
import numpy as np

from stridex._access.extents.forms import form_of
from stridex._core.dtypes import position_dtype
from stridex._core.errors import length_mismatch
from stridex._core.extents import Extent, Extents, fixed
from stridex._core.layout import Shape
from stridex._indexing.selection import Mode, Picker
from stridex._kernels.casts import identity
from stridex._lowering import slots
from stridex._runtime import checks
from stridex._runtime.calls import Operand, launch_many, locate, prepare, run
from stridex._runtime.kernels import Function
from stridex._runtime.view import Data, View, hosted

Number: TypeAlias = int | View


def as_operand(number: Operand | int) -> Operand:
    return np.array(number, position_dtype(abs(number))) if isinstance(number, int) else number


def calculate(function: Function, /, *numbers: Operand | int, **options: object) -> View:
    return run(function, list(map(as_operand, numbers)), tuple(options.items()))


def calculate_many(function: Function, /, *numbers: Operand | int, **options: object) -> list[View]:
    return launch_many(prepare(function, list(map(as_operand, numbers)), tuple(options.items())))


def require(ok: View, error: checks.Report, *culprits: Number) -> None:
    """`checks.insist`, on views."""
    values = [jnp.asarray(each) if isinstance(each, int) else each.storage.export() for each in (ok, *culprits)]
    checks.insist(values[0], error, *values[1:])


def along(view: View, axis: int) -> Extent:
    """The extent of an axis, be its length fixed or not."""
    return (view.extents and view.extents[axis]) or fixed(view.shape[axis])


def validity(extent: Extent) -> View:
    """For each slot, whether it counts."""
    mask: View | None = extent.mask
    return mask or calculate(slots.run_mask, extent.start, extent.length, step=extent.step, capacity=extent.capacity)


def mark_of(extent: Extent) -> Operand:
    """What tells a kernel which slots count: eagerly their number, which costs less to pass than a mask."""
    return as_operand(extent.length) if extent.is_known else validity(extent)


def ranks(extent: Extent) -> View:
    return calculate(slots.ranks, extent.mask, extent.start, step=extent.step, capacity=extent.capacity)


def under(mask: Operand, shape: Shape, extents: Extents, form: Hashable = None) -> Extent:
    """The slots of `shape`, taken in C order, that are valid by `extents` and lie under `mask`, if there is one."""
    flat, count = calculate_many(slots.flat_mask, mask, *[e and validity(e) for e in extents], shape=shape)
    return Extent(math.prod(shape), count, mask=flat, form=form)


def prefix(extent: Extent) -> Extent:
    """As many slots, at the start."""
    return extent if extent.is_prefix else Extent(extent.capacity, extent.length)


def suffix(capacity: int, length: View) -> Extent:
    return Extent(capacity, length, calculate(slots.advance, capacity, length, step=-1), to_end=True)


def with_one_before(extent: Extent) -> Extent:
    """The slots on an axis that has one more at its start, which counts."""
    length = extent.length + 1 if extent.is_known else calculate(slots.advance, extent.length, 1, step=1)
    mask = None if extent.is_prefix else calculate(jnp.pad, validity(extent), pad_width=(1, 0), constant_values=True)
    return Extent(extent.capacity + 1, length, mask=mask)


def flipped(extent: Extent) -> Extent:
    """The same slots, on the axis reversed."""
    capacity, length, start, step, mask, to_end, _ = extent
    if extent.is_known:
        return extent
    if mask is not None:
        mask = calculate(jnp.flip, mask)
    else:
        start = 0 if to_end else calculate(slots.mirrored_start, start, length, step=step, capacity=capacity)
    return Extent(capacity, length, start, step, mask, extent.is_prefix, ("flipped", extent.key))


def agree(
    given: Sequence[Extent], fits: View | None, *, first_is_target: bool, broadcasts: bool
) -> tuple[Extent, View | None]:
    """The extent in which axes that run together meet; and whether they, and those that `fits` speaks of, match."""
    common = given[0] if first_is_target else next((extent for extent in given if extent.is_known), given[0])
    if broadcasts and not first_is_target and not common.is_known and not all(_as_long(e, common) for e in given):
        # Any of them may turn out to have one element.
        length = calculate(slots.broadcast_length, *[extent.length for extent in given])
        capacity = max(extent.capacity for extent in given)
        common = suffix(capacity, length) if all(extent.to_end for extent in given) else Extent(capacity, length)
    for extent in given:
        if not _as_long(extent, common):
            fits = calculate(slots.length_fits, fits, common.length, extent.length, broadcasts=broadcasts)
            if checks.are_on():
                require(fits, length_mismatch, common.length, extent.length)
    return common, fits


def realign(data: Data, axis: int, source: Extent, target: Extent, *, broadcasts: bool) -> Data:
    """`data`, with what lies in the slots of `source` along `axis` moved to those of `target`."""
    if source.key == target.key:
        return data
    repeats = broadcasts and not source.is_known and not _as_long(source, target)
    to_end = source.to_end and target.to_end
    if to_end or (source.is_prefix and target.is_prefix) or not source.capacity or not target.capacity:
        # Of one length and at one end, they are in the same slots already.
        length = source.length if repeats else None
        return calculate(slots.anchored, data, length, axis=axis, capacity=target.capacity, to_end=to_end)
    rank = calculate(slots.broadcast_ranks, ranks(target), source.length) if repeats else ranks(target)
    positions = calculate(slots.slots_at, rank, source.mask, source.start, step=source.step, capacity=source.capacity)
    return take(hosted(data), positions, axis, "clip")


def take(view: View, positions: View, axis: int, mode: Mode) -> View:
    """A gather along one axis, with no check."""
    picker = Picker((axis,), positions.shape, mode)
    return run(identity, [locate(view, (picker,), (positions,), positions.shape, axis, distinct=False)])


def _as_long(first: Extent, second: Extent) -> bool:
    """Whether the two are sure to have one length."""
    lengths = (form_of(extent.length) for extent in (first, second))
    return first.key == second.key or next(lengths) == next(lengths)
