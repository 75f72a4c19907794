"""Shortcuts for reading an element, rows or what a mask selects, and for writing those or slices."""

from types import NoneType
from typing import Any

import numpy as np

from stridex._compute.shortcuts.operands import plain
from stridex._core.dtypes import SCALAR_KINDS, HostArray, bool_, convert_scalar
from stridex._indexing.basic import apply_basic
from stridex._runtime.host import elements, fits, is_on, result_view
from stridex._runtime.view import Handle, View, view_of

_ndarray = np.ndarray
_BOUNDS = frozenset({int, NoneType})
_INDEX_DTYPES = frozenset(map(np.dtype, ("i1", "i2", "i4", "i8", "u1", "u2", "u4")))  # NumPy lets a uint64 wrap


def with_ints(entries: tuple[Any, ...]) -> tuple[Any, ...] | None:
    """A key with ints for its integer scalars that are on the host, as entries or as bounds; `None` if it has none."""
    changed = None
    known: object
    for place, entry in enumerate(entries):
        if type(entry) is slice:
            start, stop = _as_int(entry.start), _as_int(entry.stop)
            known = entry if start is entry.start and stop is entry.stop else slice(start, stop, entry.step)
        else:
            known = _as_int(entry)
        if known is not entry:
            changed = changed or list(entries)
            changed[place] = known
    return tuple(changed) if changed and is_on() else None


def _as_int(entry: object) -> object:
    if isinstance(entry, Handle) and type(view := view_of(entry)) is View and not (view.layout.shape or view.pins):
        storage = view.storage
        with storage.lock:
            if storage.resident and storage.dtype.kind in "iu":
                return storage.buffer.item(view.layout.offset)
    return int(entry) if isinstance(entry, np.integer) else entry


def _as_index(key: object, view: View) -> HostArray | None:
    """`key` on the host, if it is a vector of integers that selects few rows, or a mask for a small view."""
    if type(key) is _ndarray:
        index = key
    elif (own := plain(key)) is not None and own.layout.shape and fits(own.layout.shape) and is_on():
        with own.storage.lock:
            index = elements(own).copy()
    else:
        return None
    shape = view.layout.shape
    if index.dtype == bool_:
        return index if index.size and index.shape == shape[: index.ndim] != () and fits(shape) else None
    if index.ndim != 1 or index.dtype not in _INDEX_DTYPES or not shape:
        return None
    shape = index.shape + shape[1:]
    return index if 0 not in shape and fits(shape) else None


def read(view: View, key: Any) -> View | None:
    """`x[key]`, for an int on every axis, for rows, or for a mask."""
    if (kind := type(key)) is tuple:
        for entry in key:
            if type(entry) is not int:
                return None
        if len(key) != len(view.layout.shape):
            return None
    elif len(view.layout.shape) != 1 if kind is int else kind is slice or (key := _as_index(key, view)) is None:
        return None
    storage = view.storage
    if storage.placement is not None or view.pins or not is_on():
        return None
    try:
        with storage.lock:
            source = storage.buffer if storage.resident and view.layout is storage.layout else elements(view)
            if type(key) is _ndarray and key.dtype != bool_ and source.flags.c_contiguous:
                return result_view(source.take(key, 0), "array")  # which is quicker, but copies any other whole
            return result_view(source[key], "scalar")
    except (IndexError, OverflowError):
        return None


def _is_basic(key: tuple[Any, ...]) -> bool:
    for entry in key:
        if type(entry) is slice:
            if type(entry.start) not in _BOUNDS or type(entry.stop) not in _BOUNDS or type(entry.step) not in _BOUNDS:
                return False
        elif type(entry) is not int:
            return False
    return True


def write(view: View, key: Any, value: object) -> bool:
    """`x[key] = value`, for slices or a key of `read`, and a number or an array of this dtype. Whether it is done."""
    storage = view.storage
    if not (storage.resident and view.writeable) or type(view) is not View or view.pins:
        return False
    if type(key) is int or type(key) is slice:
        key = (key,)
    if not (_is_basic(key) if type(key) is tuple else (key := _as_index(key, view)) is not None) or not is_on():
        return False
    try:
        if type(value) in SCALAR_KINDS:
            data = convert_scalar(value, storage.dtype)
        elif (own := plain(value)) is not None and own.storage.dtype == storage.dtype:
            if own.layout.shape:
                return (type(key) is tuple or key.dtype == bool_) and _copy(view, key, own)
            with own.storage.lock:
                data = elements(own)[()]
        else:
            return False
        with storage.lock:
            if storage.shared or not storage.resident:
                return False
            target = storage.buffer if view.layout is storage.layout else elements(view)
            storage.version += 1
            try:
                target[key] = data  # which checks every index before it writes
            except (IndexError, OverflowError, ValueError):
                storage.version -= 1
                raise
    except (IndexError, OverflowError, TypeError, ValueError):
        return False
    return True


def _copy(view: View, key: Any, value: View) -> bool:
    one, two = view.storage, value.storage
    if one is two and type(key) is tuple and apply_basic(view.layout, key) == value.layout:
        return True  # as at the end of `x[1:] += 1`
    outer, inner = (one, two) if id(one) < id(two) else (two, one)
    with outer.lock, inner.lock:
        if one.shared or not one.resident or not fits(value.layout.shape):
            return False
        target, source = one.buffer if view.layout is one.layout else elements(view), elements(value)
        shape = target[key].shape if type(key) is tuple else (np.count_nonzero(key), *target.shape[key.ndim :])
        if shape != source.shape:
            return False
        one.version += 1
        target[key] = source.copy() if one is two else source
    return True
