"""Keys that the cache of prepared calls can serve: ints, slices, and short integer arrays that are known to fit."""

import math

import numpy as np

from stridex._core.dtypes import HostArray, int32
from stridex._indexing.basic import apply_basic
from stridex._runtime.view import Data, Handle, View, view_of

_FEW = 256  # with more indices than this, the way to the kernel no longer matters
_EVERYTHING = slice(None)


def as_small_key(view: View, key: tuple[object, ...]) -> tuple[tuple[type, ...], list[Data]] | None:
    """The types of the key's entries, which decide where the result's axes go, and its operands.

    The first of those is what the key selects when each array stands for its whole axis; the arrays follow.
    `None` for any other key, a faulty one included: planning deals with those.
    """
    if view.extents:
        return None
    lengths, axis = view.layout.shape, 0
    basic, kinds = list(key), list(map(type, key))
    operands: list[Data] = [view]
    for place, entry in enumerate(key):
        if isinstance(entry, Handle) or type(entry) is np.ndarray:
            index = view_of(entry) if isinstance(entry, Handle) else entry
            span = _span_of_view(index) if isinstance(index, View) else _span(index)
            size = lengths[axis] if 0 <= axis < len(lengths) else 0
            if span is None or not (-size <= span[0] and span[1] < size < 2**31):
                return None
            operands.append(index if isinstance(index, View) else index.astype(int32))
            basic[place] = _EVERYTHING
        elif entry is ...:
            axis = len(lengths) - sum(later is not None for later in key[place:])
        elif kinds[place] is not int and isinstance(entry, np.integer):
            basic[place], kinds[place] = int(entry), int
        axis += entry is not None
    if (layout := apply_basic(view.layout, basic)) is None:
        return None
    operands[0] = View(view.storage, layout, view.pins, view.writeable)
    return tuple(kinds), operands


def _span(index: HostArray) -> tuple[int, int] | None:
    """The least and the greatest entry of a short integer array."""
    if not (index.ndim and 0 < index.size <= _FEW and index.dtype.kind in "iu"):
        return None
    entries = index.ravel().tolist()
    return min(entries), max(entries)


def _span_of_view(index: View) -> tuple[int, int] | None:
    """An index is often used many times, so its storage remembers this until it is written."""
    if type(index) is not View or index.pins or index.layout != (storage := index.storage).layout:
        return None
    if storage.span is None or storage.span[0] != storage.version:
        if storage.traced or storage.placement or storage.dtype.kind == "b" or math.prod(index.shape) > _FEW:
            return None
        with storage.lock:
            storage.span = storage.version, _span(np.asarray(storage.buffer))
    return storage.span[1]
