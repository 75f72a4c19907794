"""Advanced keys in which the array, an index or a mask has a run-time length."""

import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from stridex._access.bounds import check_concrete, extremes
from stridex._access.extents import buckets, traced
from stridex._access.extents.alignment import Alignment, align_traced, fitted
from stridex._access.extents.forms import bounds_of, identity_of
from stridex._access.masks import true_positions
from stridex._access.resolve import are_distinct, broadcast_batch, is_traced, make_safe, resolve
from stridex._core.dtypes import bool_, int32
from stridex._core.errors import out_of_bounds
from stridex._core.extents import Extent, Extents, capacity_shape, fixed, needs_packing, true_shape
from stridex._core.host_memory import private_copy
from stridex._core.layout import Shape, permute
from stridex._indexing.plan import check_result_rank
from stridex._indexing.selection import Mode, Pattern, Pick, Picker, Pin, Plan
from stridex._lowering import slots
from stridex._lowering.scratch import Labels, Rule
from stridex._runtime import checks, executor
from stridex._runtime.calls import Operand, Site, launch, launch_many, locate
from stridex._runtime.view import Padded, View

_NOWHERE = 2**31 - 1  # beyond every axis that has a bucket


class Picked(NamedTuple):
    """What a key selects, at capacity."""

    site: Site
    extents: Extents
    unguarded: tuple[int, ...]  # the axes whose scratch a write to the site would reach

    @property
    def shape(self) -> Shape:
        return true_shape(self.site.shape, self.extents)


def locate_picks(view: View, plan: Plan, *, writing: bool, in_buckets: bool = True) -> Picked:
    """What an advanced key selects, whatever its lengths."""
    if has_traced_length(plan):
        return _locate_traced(view, plan, writing=writing)
    picked = (
        _locate_in_buckets(view, plan, writing=writing) if in_buckets and (plan.picks or plan.layout.shape) else None
    )
    return picked or Picked(resolve(view, plan), (), ())


def has_traced_length(plan: Plan) -> bool:
    return bool(plan.extents) or any(_varies(pick) for pick in plan.picks)


def selection_of(plan: Plan, pick: Pick) -> tuple[Extent, tuple[Pin, ...]]:
    """The slots that a mask selects of its axes, taken in C order, and the plan's pins with a guard for the match."""
    shape = tuple([plan.layout.shape[axis] for axis in pick.axes])
    extents = tuple([plan.extents[axis] if plan.extents else None for axis in pick.axes])
    form = (identity_of(pick.index), shape, *[e and e.key for e in extents]) if isinstance(pick.index, View) else None
    given = pick.index.copy() if isinstance(pick.index, np.ndarray) else pick.index
    mask, fits = fitted(given, shape, extents, broadcasts=False)
    return traced.under(mask, shape, extents, form), plan.pins + _guard(fits)


def select_slots(view: View, plan: Plan) -> tuple[View, Shape, Extents]:
    """What a lone mask selects from, in the result's order; that shape with the mask's axes as one; and its extents."""
    (pick,), (before, after) = plan.picks, plan.around_batch()
    extent, pins = selection_of(plan, pick)
    lengths, along = plan.layout.shape, plan.extents or (None,) * len(plan.layout.shape)
    arranged = view.derive(permute(plan.layout, [*before, *pick.axes, *after]), pins)
    shape = (*[lengths[axis] for axis in before], extent.capacity, *[lengths[axis] for axis in after])
    return arranged, shape, (*[along[axis] for axis in before], extent, *[along[axis] for axis in after])


def selects_slots(plan: Plan, pick: Pick) -> bool:
    """Whether `pick` is a mask whose count is traced."""
    if pick.index.dtype != bool_ or 0 in pick.index.shape or any(not plan.layout.shape[axis] for axis in pick.axes):
        return False
    return _varies(pick) or any(plan.extents and plan.extents[axis] for axis in pick.axes)


def _locate_traced(view: View, plan: Plan, *, writing: bool) -> Picked:
    extents = plan.extents or (None,) * len(plan.layout.shape)
    picks, pins = [], plan.pins
    for pick in plan.picks:
        own = extents[pick.axes[0]] if pick.mode == "exact" else None
        if selects_slots(plan, pick):
            own, pins = selection_of(plan._replace(pins=pins), pick)
        if own is not None:  # the slots themselves
            every = traced.ranks(fixed(own.capacity))
            pick = pick._replace(index=Padded.around(every, (own,)), mode="exact")
        elif pick.index.dtype == bool_:
            found = np.zeros(0, int32) if is_traced(pick.index) else true_positions(pick.index)
            pick = pick._replace(index=found, mode="exact")
        elif isinstance(pick.index, np.ndarray):
            pick = pick._replace(index=private_copy(pick.index, pick.index.dtype))
        picks.append(pick)
    broadcast_batch([pick.index.shape + (1,) * pick.trailing for pick in picks])
    alignment = align_traced([pick.index for pick in picks], _batch_rule(picks))
    batch = tuple([alignment.lengths.get(label, 1) for label in alignment.rule.result])
    pickers, indices = [], []
    for pick, index, labels in zip(picks, alignment.operands, alignment.rule.operands, strict=True):
        size = math.prod([plan.layout.shape[axis] for axis in pick.axes])
        extent = None if pick.mode == "exact" else extents[pick.axes[0]]
        assert isinstance(index, (View, np.ndarray))
        shape, mode = index.shape, pick.mode
        if 0 in batch:
            mode = "exact"
        elif extent is not None or type(pick.index) is Padded or any(alignment.of(labels)):
            index = _as_slots(pick, index, labels, alignment, extent or fixed(size), writing)
            shape, mode = index.shape, "guarded"
        elif mode != "exact":
            index, mode = make_safe(pick, size)
        pickers.append(Picker(pick.axes, shape + (1,) * pick.trailing, mode))
        indices.append(index)
    source = view.derive(plan.layout, pins + _guard(alignment.fits))
    site = locate(source, tuple(pickers), tuple(indices), batch, plan.position, are_distinct(plan, batch))
    return _picked(site, plan, extents, alignment)


def _locate_in_buckets(view: View, plan: Plan, *, writing: bool) -> Picked | None:
    """`None` if a kernel for the exact shapes will do."""
    source, given = view.derive(plan.layout, plan.pins), [pick.index for pick in plan.picks]
    if executor.takes([source, *given]):
        return None
    varies = any(isinstance(data, View) and data.storage.extents for data in (source, *given))
    small = all(isinstance(index, View) and buckets.has_no_bucket(index) for index in given)
    if not (varies or small or any(index.dtype == bool_ for index in given)) or not buckets.are_allowed(
        [source, *given]
    ):
        return None
    extents = buckets.extents_of(source) or (None,) * len(source.shape)
    capacity = capacity_shape(source.shape, extents)
    picks = [_as_positions(pick, source.shape, extents, writing) for pick in plan.picks]
    lengths = broadcast_batch([pick.index.shape + (1,) * pick.trailing for pick in picks])
    rule, own = _batch_rule(picks), [buckets.extents_of(pick.index) for pick in picks]
    common: dict[Hashable, Extent] = {}
    for labels, found in zip(rule.operands, own, strict=True):
        common |= {label: min(e, common.get(label, e)) for label, e in zip(labels, found, strict=False) if e}
    if small and not common and 0 not in lengths:  # the host gives its results no bucket, so see whether they change
        run_length = math.prod([source.shape[axis] for axes in plan.around_batch() for axis in axes])
        if executor.takes(given, size=math.prod(lengths) * run_length):
            return None
        changing = buckets.family_of((writing, len(lengths), run_length), [source]).changing((*lengths, run_length))
        common = {rule.result[place]: Extent(room, lengths[place]) for place, room in changing.items()}
    if 0 in lengths or not (common or any(extents)):
        return None
    alignment = Alignment(rule, [], common, {}, False)
    batch = capacity_shape(lengths, alignment.of(rule.result))
    pickers, indices = [], []
    for pick, original, labels in zip(picks, plan.picks, rule.operands, strict=True):
        size, room = (math.prod([shape[axis] for axis in pick.axes]) for shape in (source.shape, capacity))
        index, mode = (pick.index, pick.mode) if pick.mode == "exact" or original is not pick else make_safe(pick, size)
        shape = tuple(
            [e.capacity if e and n > 1 else n for n, e in zip(index.shape, alignment.of(labels), strict=True)]
        )
        operand = buckets.stretched(index, shape)
        widened = any(extents[axis] for axis in pick.axes)
        moves = widened and mode != "exact" and (mode != "checked" or extremes(index)[0] < 0)
        if original is pick and (moves or (writing and any(alignment.of(labels)))):
            operand = _as_slots(pick._replace(mode=mode), operand, labels, alignment, Extent(room, size), writing)
            mode = "guarded"
        elif original is pick and shape != index.shape and mode in ("exact", "checked"):
            mode = "guarded"  # nobody has checked the scratch
        pickers.append(Picker(pick.axes, shape + (1,) * pick.trailing, mode))
        indices.append(operand)
    pattern = Pattern(capacity, (), tuple(pickers), batch, plan.position, are_distinct(plan, batch))
    # A flat position counts by the lengths of all its axes but the first.
    fitting = None if any(extents[a] for pick in picks for a in pick.axes[1:]) else buckets.widened(source, capacity)
    if fitting is None:
        site = buckets.loosened(source, pattern, tuple(indices))
    else:
        site = locate(fitting, pattern.pickers, tuple(indices), batch, plan.position, pattern.distinct)
    picked = _picked(site, plan, extents, alignment)
    loose = fitting is None or (not writing and needs_packing(site.shape, picked.extents))
    family = buckets.family_of((writing, pattern), [source])
    room, size = math.prod(site.shape), math.prod(picked.shape)
    return picked if room < 2**31 and family.pays(source.shape + lengths, size, room, loose=loose) else None


def check_in_range(index: Operand, extent: Extent, axis: int | None, over: Alignment | None = None) -> None:
    """Where checks are on, require that a traced index fits an axis. `over` knows which of its entries count."""
    if checks.are_on():
        operands, options = [index, traced.as_operand(extent.length)], (("capacity", extent.capacity),)
        if over is None:
            fits, culprit = traced.calculate_many(slots.index_fits, *operands, **dict(options))
        else:
            fits, culprit = launch_many(_with(over, operands).prepare(slots.index_fits, options, result=()))
        traced.require(fits, lambda index, size: out_of_bounds(index, axis, size), culprit, extent.length)


def _varies(pick: Pick) -> bool:
    return type(pick.index) is Padded or (pick.index.dtype == bool_ and is_traced(pick.index))


def _guard(fits: View | None) -> tuple[Pin, ...]:
    """A pin that is out of range unless lengths match, so that a read is filled and a write dropped."""
    return () if fits is None else (Pin(1, 0, 1, traced.calculate(slots.guard_position, fits), "guarded"),)


def _batch_rule(picks: list[Pick]) -> Rule:
    labels = [tuple(range(-len(pick.index.shape) - pick.trailing, -pick.trailing)) for pick in picks]
    return Rule(tuple(labels), tuple(range(min([each[0] for each in labels if each], default=0), 0)))


def _as_positions(pick: Pick, shape: Shape, extents: Extents, writing: bool) -> Pick:
    """A concrete mask as an index in a bucket. A write drops its scratch, and a read takes the first element there."""
    if pick.index.dtype != bool_:
        return pick
    run_length = math.prod([n for axis, n in enumerate(shape) if axis not in pick.axes])
    size = math.prod([capacity_shape(shape, extents)[axis] for axis in pick.axes])
    ladder = buckets.shrunk if any(extents[axis] for axis in pick.axes) else buckets.for_selection
    positions = true_positions(pick.index, lambda count: ladder(count, size, run_length), _NOWHERE if writing else 0)
    mode: Mode = "guarded" if writing else "exact"
    return pick._replace(index=positions, mode=mode)


def _with(over: Alignment, operands: list[Operand]) -> Alignment:
    """The alignment of one index, for a kernel that takes whole `operands` after it."""
    labels = over.rule.frame
    rule = Rule((labels, *[()] * (len(operands) - 1)), labels, "excluded", labels, labels)
    return over._replace(rule=rule, operands=operands)


def _as_slots(pick: Pick, index: Operand, labels: Labels, alignment: Alignment, extent: Extent, writing: bool) -> View:
    """An index on an axis of `extent` as guarded slots. Its own scratch is never checked, and writes nothing."""
    if not extent.capacity:
        raise IndexError(f"any index is out of bounds for axis {pick.source_axis or 0} with size 0")
    own = {label: alignment.extents[label] for label in labels if label in alignment.extents}
    over = Alignment(Rule((), (), frame=labels), [], own, alignment.lengths, alignment.is_traced)
    if pick.mode == "checked" and alignment.is_traced:
        if extent.is_known and not is_traced(pick.index):
            check_concrete(pick.index, pick.source_axis, extent.length)
        else:
            check_in_range(index, extent, pick.source_axis, over)
    elif pick.mode in ("wrap", "clip") and alignment.is_traced and bounds_of(extent.length)[0] < 1:
        assert index is not None
        check_in_range(np.zeros(index.shape, int32), extent, pick.source_axis, over)  # an empty axis takes no index
    operands = [index, traced.as_operand(extent.length), extent.mask, traced.as_operand(extent.start)]
    options = ("mode", pick.mode), ("step", extent.step), ("capacity", extent.capacity)
    unused = ("unused", extent.capacity if writing else 0)
    return launch(_with(over, operands).prepare(slots.index_slots, (*options, unused), result=()))


def _picked(site: Site, plan: Plan, extents: Extents, alignment: Alignment) -> Picked:
    before, after = plan.around_batch()
    batch = alignment.of(alignment.rule.result)
    result = (*[extents[axis] for axis in before], *batch, *[extents[axis] for axis in after])
    check_result_rank(len(result))
    free = [place for place, e in enumerate(result) if e and not len(before) <= place < len(before) + len(batch)]
    return Picked(site, result, () if site.loose else tuple(free))
