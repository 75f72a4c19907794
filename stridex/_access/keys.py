"""From a key as the user typed it to a plan: the one step that looks at the key's own objects."""

import operator
from typing import Any, TypeAlias

import jax
import numpy as np

from stridex._access.bounds import check_traced
from stridex._access.extents.forms import bounds_of, form_of
from stridex._access.extents.slicing import has_traced_bound, plan_with_extents
from stridex._access.mixed import holds_mixed, mixed_of, with_indices
from stridex._access.transfer import adopt, as_data, peek, to_jax
from stridex._core.dtypes import int64, kind
from stridex._core.host_memory import check_fits
from stridex._indexing.parse import Window
from stridex._indexing.plan import Style, plan_key
from stridex._indexing.selection import Pin, Plan
from stridex._runtime import checks
from stridex._runtime.handle import Handle, view_of
from stridex._runtime.tracing import is_tracing
from stridex._runtime.view import Data, Padded, View, hosted

Key: TypeAlias = object  # whatever stands between the brackets; planning says what is wrong with it


def make_plan(view: View, key: Key, style: Style = "numpy") -> Plan:
    plan = plan_entries(view, [as_entry(item) for item in (key if isinstance(key, tuple) else (key,))], style)
    if len(plan.pins) > len(view.pins):
        return plan._replace(pins=(*view.pins, *map(_made_safe, plan.pins[len(view.pins) :])))
    return plan


def _made_safe(pin: Pin) -> Pin:
    """The pin without its guard, if the range of its position allows; else checked, where checks are on."""
    if pin.mode == "exact":
        return pin
    low, high = bounds_of(pin.position)
    if high < pin.length and low >= (-pin.length if pin.length == pin.period else 0):
        return pin._replace(mode="exact" if low >= 0 else "checked")
    if checks.are_on():
        check_traced(pin.position, pin.source_axis, pin.length, pin.period)
    return pin


def plan_entries(view: View, entries: list[Any], style: Style = "numpy") -> Plan:
    if view.extents or any(has_traced_bound(entry) or type(entry) is Padded for entry in entries):
        return plan_with_extents(view, entries, style)
    return plan_key(view.layout, view.pins, tuple(entries), style)


def as_index(source: object) -> Data:
    """Anything that may index, as an integer or boolean operand. A host array may still be the caller's own."""
    index: Data
    if is_tracing() and holds_mixed(source):
        source = with_indices(source)
    if isinstance(source, (Handle, View)):
        index = view_of(source) if isinstance(source, Handle) else source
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
    if isinstance(index, np.ndarray) or not index.is_traced:  # one that repeats its elements would be read for hours
        check_fits(index.shape, index.dtype.itemsize)
    return index


def _invalid(source: object) -> IndexError:
    got = f"an array of {source.dtype}" if hasattr(source, "dtype") else f"{type(source).__name__} {source!r:.60}"
    return IndexError(
        f"an index must be an integer within range, a slice, `...`, None, or an integer or boolean array, got {got}"
    )


def as_entry(item: Any) -> Any:
    """One item of a key in the form that the planner takes."""
    item_type = type(item)
    if item_type is int or item is None or item is ... or item_type is bool:
        return item
    if item_type is slice:
        return slice(_as_bound(item.start), _as_bound(item.stop), item.step)
    if (mixed := mixed_of(item)) is not None:
        return mixed.as_index()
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
    return _by_value(item, index) if isinstance(index, View) and index.is_traced else peek(index).item()


def _as_bound(bound: object) -> object:
    """A traced one as a view. The parser deals with any other."""
    if not (isinstance(bound, jax.core.Tracer) or (isinstance(bound, Handle) and view_of(bound).is_traced)):
        return bound
    if (mixed := mixed_of(bound)) is not None:
        return mixed.as_index()
    index = view_of(bound) if isinstance(bound, Handle) else as_data(bound)
    if index.shape or index.dtype.kind not in "iu":
        raise TypeError(f"slice bounds must be integers or None, got an array of {index.dtype} and shape {index.shape}")
    return _by_value(bound, hosted(index))


def _by_value(source: object, index: View) -> View:
    """A traced scalar as it is now, so that a later write to it does not move the view that it has made."""
    if index.storage.tracing.exact is not None:
        return index
    snapshot = adopt(to_jax(index))
    snapshot.storage.tracing.form = form_of(source)
    return snapshot
