"""From a plan to a site: masks are counted, index arrays broadcast and checked, and the selection lowered."""

import math
from typing import NamedTuple

import numpy as np

from stridex._access.bounds import check_concrete, check_traced
from stridex._access.masks import true_positions
from stridex._access.transfer import private_copy
from stridex._core.dtypes import bool_, position_dtype
from stridex._core.errors import data_dependent_shape
from stridex._core.layout import Shape, broadcast_shapes
from stridex._indexing.plan import check_result_rank
from stridex._indexing.selection import Mode, Pick, Picker, Plan
from stridex._runtime import checks
from stridex._runtime.calls import Site, locate
from stridex._runtime.view import Data, View


class Resolved(NamedTuple):
    site: Site
    shape: Shape  # of the selection
    padded: Shape  # of what the site reads: the same, or longer along the first axis


def lone_mask(plan: Plan) -> Data | None:
    """The plan's mask, if that is its only array."""
    if len(plan.picks) == 1 and plan.picks[0].index.dtype == bool_:
        mask: Data = plan.picks[0].index
        return mask
    return None


def is_traced(data: Data) -> bool:
    return isinstance(data, View) and data.is_traced


def resolve(view: View, plan: Plan, *, pad: Mode | None = None) -> Resolved:
    """Lower `plan`. With `pad`, a lone mask whose axis comes first is padded: "exact" to read, "guarded" to write."""
    layout, pins, picks, position, _ = plan
    lengths = layout.shape
    pickers: list[Picker] = []
    indices: list[Data] = []
    count = None
    for pick in picks:
        index, mode = pick.index, pick.mode
        if index.dtype == bool_:
            if is_traced(index):
                raise data_dependent_shape("a traced mask, used beside another array or in an accumulation,")
            if pad is not None and len(picks) == 1 and not position:
                run_length = math.prod([n for axis, n in enumerate(lengths) if axis not in pick.axes])
                (index, count), mode = true_positions(index, run_length, repeat=pad == "exact"), pad
            else:
                (index, _), mode = true_positions(index, None), "exact"
        pickers.append(Picker(pick.axes, index.shape + (1,) * pick.trailing, mode))
        indices.append(index)
    batch = _broadcast([picker.shape for picker in pickers])
    if 0 not in batch:
        for place, pick in enumerate(picks):
            if pick.mode != "exact" and pick.index.dtype != bool_:
                size = math.prod([lengths[axis] for axis in pick.axes])
                indices[place], mode = _make_safe(pick, size)
                if mode != pick.mode:
                    pickers[place] = pickers[place]._replace(mode=mode)
    distinct = math.prod(batch) <= 1 or all(pick.index.dtype == bool_ for pick in picks)
    site = locate(View(view.storage, layout, pins), tuple(pickers), tuple(indices), batch, position, distinct)
    padded = site.reader.shape  # type: ignore[union-attr]
    check_result_rank(len(padded))
    return Resolved(site, padded if count is None else (count, *padded[1:]), padded)


def _broadcast(shapes: list[Shape]) -> Shape:
    if len(shapes) == 1:
        return shapes[0]
    try:
        return broadcast_shapes(*shapes)
    except ValueError:
        raise IndexError(f"index arrays of shapes {' and '.join(map(str, shapes))} cannot be broadcast") from None


def _make_safe(pick: Pick, size: int) -> tuple[Data, Mode]:
    """The pick's index, checked and out of the caller's reach, and how the kernel must treat it."""
    index = pick.index
    if not size and (pick.mode != "checked" or is_traced(index)):
        raise IndexError(f"any index is out of bounds for axis {pick.source_axis or 0} with size 0")
    if pick.mode != "checked":
        return private_copy(index, index.dtype) if isinstance(index, np.ndarray) else index, pick.mode
    if is_traced(index):
        if checks.enabled.value:
            check_traced(index, pick.source_axis, size, size)
        return index, "guarded"
    check_concrete(index, pick.source_axis, size)
    if isinstance(index, np.ndarray):
        index = private_copy(index, position_dtype(size))
    return index, "checked"
