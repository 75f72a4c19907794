"""Plans under JAX's rules for an index that is out of range: it is clipped, or its entry is dropped."""

from typing import Any, Literal, TypeAlias

import numpy as np

from stridex._access.bounds import check_traced, extremes
from stridex._access.extents.alignment import map_elements
from stridex._access.keys import Key, as_entry, make_plan, plan_entries
from stridex._access.read import read
from stridex._access.resolve import is_traced
from stridex._access.transfer import peek
from stridex._core.dtypes import bool_, position_dtype
from stridex._core.errors import data_dependent_shape, out_of_bounds
from stridex._core.layout import Layout
from stridex._indexing.parse import Window
from stridex._indexing.selection import Pick, Pin, Plan
from stridex._kernels.manipulation import rewrapped
from stridex._runtime import checks
from stridex._runtime.view import Data, View, hosted

# "checked" is what `x[key]` does. A "guarded" entry that is out of range reads a fill value and writes nothing.
Policy: TypeAlias = Literal["checked", "guarded", "clip"]


def plan_with_policy(view: View, key: Key, policy: Policy, *, wrap: bool) -> Plan:
    """What `view[key]` selects. Unless `wrap`, a negative index is out of range."""
    if policy == "checked" and wrap:
        return make_plan(view, key)
    if view.extents:
        raise data_dependent_shape("an array that is indexed under a `mode`")
    plan = plan_entries(view, [_unchecked(as_entry(item)) for item in (key if isinstance(key, tuple) else (key,))])
    picks = tuple(_settle_pick(pick, plan.layout, policy, wrap) for pick in plan.picks)
    pins = tuple(_settle_pin(pin, policy, wrap) for pin in plan.pins[len(view.pins) :])
    return plan._replace(pins=view.pins + pins, picks=picks)


def out_of_range(view: View, plan: Plan) -> View:
    """Which entries of a guarded `plan` for `view` are out of range: read from all False, as their fill is True."""
    lengths = plan.layout.shape
    pins = tuple(pin._replace(stride=0) for pin in plan.pins[len(view.pins) :])
    nothing = hosted(np.zeros((), bool_))
    return read(nothing, plan._replace(layout=Layout(lengths, (0,) * len(lengths), 0), pins=pins))


def _unchecked(entry: Any) -> Any:
    """An int as a 0-d array, which the planner makes a pin of without looking at its value."""
    if type(entry) is Window:
        return entry._replace(start=_unchecked(entry.start))
    if type(entry) is not int:
        return entry
    entry = max(-(2**63), min(entry, 2**63 - 1))
    return hosted(np.array(entry, position_dtype(abs(entry))))


def _settle_pick(pick: Pick, layout: Layout, policy: Policy, wrap: bool) -> Pick:
    if pick.index.dtype == bool_ or 0 in pick.index.shape:
        return pick
    size = layout.shape[pick.axes[0]]
    # Not "exact" for a clipped one: an axis of length 0 has no position to clip to, which resolving must notice.
    mode: Policy = "clip" if policy == "clip" else "guarded"
    return pick._replace(index=_settle(pick.index, size, size, pick.source_axis, policy, wrap), mode=mode)


def _settle_pin(pin: Pin, policy: Policy, wrap: bool) -> Pin:
    if pin.mode == "exact":  # a slice's, which is never out of range
        return pin
    position = hosted(_settle(pin.position, pin.length, pin.period, pin.source_axis, policy, wrap))
    return pin._replace(position=position, mode="clip" if policy == "clip" else "guarded")


def _settle(index: Data, size: int, period: int, axis: int | None, policy: Policy, wrap: bool) -> Data:
    """`index` in the form that the lowering's own "clip" or "guarded" then treats as `policy` and `wrap` ask."""
    if policy == "checked":
        _check_from_zero(index, size, axis)
    is_host = isinstance(index, np.ndarray) or (not index.extents and index.is_whole and index.storage.is_only_on_host)
    host = peek(index) if is_host else None
    if host is not None and host.dtype.itemsize == 8:
        # Under a trace it would be narrowed, and 2**32 would pass for 0.
        low = -period - 1 if host.dtype.kind == "i" else 0
        index = np.asarray(np.clip(host, low, period), position_dtype(period + 1))
    if wrap == (policy != "clip"):  # "guarded" counts from the end, and "clip" does not
        return index
    operand = hosted(index.copy()) if isinstance(index, np.ndarray) else index
    return map_elements(rewrapped, operand, (("period", period), ("wrap", wrap)))


def _check_from_zero(index: Data, size: int, axis: int | None) -> None:
    if not is_traced(index):
        low, high = extremes(index)
        if low < 0 or high >= size:
            raise out_of_bounds(low if low < 0 else high, axis, size)
    elif checks.are_on():
        assert isinstance(index, View)
        check_traced(index, axis, size, 0)
