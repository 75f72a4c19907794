"""Keys that the cache of prepared calls can serve: ints, slices, and short integer arrays that are known to fit."""

import math
from typing import NamedTuple

import numpy as np

from stridex._core.dtypes import int32
from stridex._indexing.basic import apply_basic
from stridex._runtime.view import Data, Handle, View, view_of

_FEW = 256  # with more indices than this, the way to the kernel no longer matters
_EVERYTHING = slice(None)


class SmallKey(NamedTuple):
    kinds: tuple[type, ...]  # of its entries, which decide where the result's axes go
    part: View  # what the key selects when each array stands for its whole axis
    indices: list[Data]


def as_small_key(view: View, key: tuple[object, ...]) -> SmallKey | None:
    """`None` for any other key, a faulty one included: planning deals with those."""
    lengths, axis = view.layout.shape, 0
    basic: list[object] = []
    indices: list[Data] = []
    kinds = []
    for entry in key:
        kind = type(entry)
        if kind is int or kind is slice:
            axis += 1
        elif kind is np.ndarray or isinstance(entry, Handle):
            index = view_of(entry) if isinstance(entry, Handle) else np.asarray(entry)
            if not (0 <= axis < len(lengths) and _fits(index, lengths[axis])):
                return None
            indices.append(index if isinstance(index, View) else index.astype(int32))
            entry, axis = _EVERYTHING, axis + 1
        elif isinstance(entry, np.integer):
            entry, kind, axis = int(entry), int, axis + 1
        elif entry is ...:
            axis = len(lengths) - sum(later is not None for later in key[len(basic) + 1 :])
        basic.append(entry)
        kinds.append(kind)
    layout = apply_basic(view.layout, basic)
    return None if layout is None else SmallKey(tuple(kinds), view.derive(layout), indices)


def _fits(index: Data, size: int) -> bool:
    """Whether `index` is short, at hand, and within an axis of `size`."""
    if isinstance(index, View):
        storage = index.storage if type(index) is View and index.is_whole else None
        if storage is None or storage.traced or storage.placement or math.prod(index.layout.shape) > _FEW:
            return False
        with storage.lock:
            index = np.asarray(storage.buffer)
    if not (index.ndim and 0 < index.size <= _FEW and index.dtype.kind in "iu"):
        return False
    entries: list[int] = (index if index.ndim == 1 else index.ravel()).tolist()
    return -size <= min(entries) and max(entries) < size < 2**31
