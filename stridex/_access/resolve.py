"""From a plan to a site: masks are counted, index arrays broadcast and checked, and the selection lowered."""

import math

import numpy as np

from stridex._access.bounds import check_concrete, check_traced
from stridex._access.masks import true_positions
from stridex._core.dtypes import bool_, position_dtype
from stridex._core.errors import unknown_length
from stridex._core.host_memory import private_copy
from stridex._core.layout import Shape, broadcast_shapes
from stridex._indexing.plan import check_result_rank
from stridex._indexing.selection import Mode, Pick, Picker, Plan
from stridex._runtime import checks
from stridex._runtime.calls import Site, locate
from stridex._runtime.view import Data, View


def lone_mask(plan: Plan) -> Data | None:
    """The plan's mask, if that is its only array."""
    if len(plan.picks) == 1 and plan.picks[0].index.dtype == bool_:
        mask: Data = plan.picks[0].index
        return mask
    return None


def is_traced(data: Data) -> bool:
    return isinstance(data, View) and data.is_traced


def resolve(view: View, plan: Plan) -> Site:
    """Lower a plan whose lengths are all fixed."""
    if plan.extents:
        raise unknown_length()
    pickers: list[Picker] = []
    indices: list[Data] = []
    for pick in plan.picks:
        index, mode = pick.index, pick.mode
        if None in index.shape or (index.dtype == bool_ and is_traced(index)):
            raise unknown_length()
        if index.dtype == bool_:
            index, mode = true_positions(index), "exact"
        pickers.append(Picker(pick.axes, index.shape + (1,) * pick.trailing, mode))
        indices.append(index)
    batch = broadcast_batch([picker.shape for picker in pickers])
    if 0 not in batch:
        for place, pick in enumerate(plan.picks):
            if pick.mode != "exact" and pick.index.dtype != bool_:
                size = math.prod([plan.layout.shape[axis] for axis in pick.axes])
                indices[place], mode = make_safe(pick, size)
                if mode != pick.mode:
                    pickers[place] = pickers[place]._replace(mode=mode)
    source = View(view.storage, plan.layout, plan.pins)
    site = locate(source, tuple(pickers), tuple(indices), batch, plan.position, are_distinct(plan, batch))
    check_result_rank(len(site.shape))
    return site


def are_distinct(plan: Plan, batch: Shape) -> bool:
    """Whether it is sure that no two entries of the batch name the same elements."""
    return math.prod(batch) <= 1 or all(pick.index.dtype == bool_ for pick in plan.picks)


def broadcast_batch(shapes: list[Shape]) -> Shape:
    if len(shapes) == 1:
        return shapes[0]
    try:
        return broadcast_shapes(*shapes)
    except ValueError:
        raise IndexError(f"index arrays of shapes {' and '.join(map(str, shapes))} cannot be broadcast") from None


def make_safe(pick: Pick, size: int) -> tuple[Data, Mode]:
    """The pick's index, checked and out of the caller's reach, and how the kernel must treat it."""
    index = pick.index
    if not size and (pick.mode != "checked" or is_traced(index)):
        raise IndexError(f"any index is out of bounds for axis {pick.source_axis or 0} with size 0")
    if pick.mode != "checked":
        return private_copy(index, index.dtype) if isinstance(index, np.ndarray) else index, pick.mode
    if is_traced(index):
        if checks.are_on():
            check_traced(index, pick.source_axis, size, size)
        return index, "guarded"
    check_concrete(index, pick.source_axis, size)
    if isinstance(index, np.ndarray):
        index = private_copy(index, position_dtype(size))
    return index, "checked"
