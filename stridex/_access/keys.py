"""From a key as the user typed it to a plan: the one step that looks at the key's own objects."""

import operator
from typing import Any, TypeAlias

import jax
import numpy as np

from stridex._access.bounds import check_traced
from stridex._access.transfer import adopt, as_data, peek, to_jax
from stridex._core.dtypes import int64, kind
from stridex._core.errors import data_dependent_shape
from stridex._indexing.parse import Window
from stridex._indexing.plan import Style, plan_key
from stridex._indexing.selection import Plan
from stridex._runtime import checks
from stridex._runtime.view import Data, Handle, View, view_of

Key: TypeAlias = object  # whatever stands between the brackets; planning says what is wrong with it


def make_plan(view: View, key: Key, style: Style = "numpy") -> Plan:
    items = key if isinstance(key, tuple) else (key,)
    plan = plan_key(view.layout, view.pins, tuple([as_entry(item) for item in items]), style)
    if len(plan.pins) > len(view.pins) and checks.enabled.value:
        for pin in plan.pins[len(view.pins) :]:
            check_traced(pin.position, pin.source_axis, pin.length, pin.period)
    return plan


def as_index(source: object) -> Data:
    """Anything that may index, as an integer or boolean operand. A host array may still be the caller's own."""
    index: Data
    if isinstance(source, (Handle, View)):
        index = view_of(source) if isinstance(source, Handle) else source
        if type(index) is not View:
            raise data_dependent_shape("an index selected by a traced mask")
    elif type(source) is np.ndarray:
        index = source if source.dtype.isnative else source.astype(source.dtype.newbyteorder("="))
    else:
        try:
            index = as_data(source, widest=True)
        except (OverflowError, TypeError):
            raise _invalid(source) from None
        if isinstance(source, (list, tuple, range)) and 0 in index.shape:
            index = np.empty(index.shape, int64)
    if index.dtype.kind not in "biu":
        raise _invalid(source)
    return index


def _invalid(source: object) -> IndexError:
    got = f"an array of {source.dtype}" if hasattr(source, "dtype") else f"{type(source).__name__} {source!r:.60}"
    return IndexError(
        f"an index must be an integer within range, a slice, `...`, None, or an integer or boolean array, got {got}"
    )


def as_entry(item: Any) -> Any:
    """One item of a key in the form that the planner takes."""
    item_type = type(item)
    if item_type is slice or item_type is int or item is None or item is ... or item_type is bool:
        return item
    if hasattr(item, "start") and item_type is type(jax.ds(0, 1)):  # asked so late because it imports Pallas
        start = as_entry(item.start)
        if type(start) is not int and not (isinstance(start, View) and not start.shape and kind(start.dtype) != "b"):
            raise IndexError(f"the start of jax.ds must be one integer, got {item.start!r}")
        size, step = operator.index(item.size), operator.index(item.stride)
        if size < 0:
            raise ValueError(f"the size of jax.ds cannot be negative, got {size}")
        return Window(start, size, step)
    if isinstance(item, np.integer) or (not hasattr(item, "dtype") and hasattr(item, "__index__")):
        return operator.index(item)
    index = as_index(item)
    if index.shape:
        return index
    if isinstance(index, View) and index.is_traced:
        # Taken by value, so that a later write to the index does not move the view.
        return adopt(to_jax(index))
    return peek(index).item()
