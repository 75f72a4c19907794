"""Basic keys: ints, slices, `None` and `...`, applied to a layout in one pass."""

from collections.abc import Sequence
from types import NoneType
from typing import Any

import numpy as np

from stridex._core.layout import MAX_RANK, Layout

_KNOWN = frozenset({int, NoneType, bool, *(np.dtype(code).type for code in np.typecodes["AllInteger"])})
_new_tuple = tuple.__new__  # twice as fast as Layout(...), on the path that every view takes


def apply_basic(layout: Layout, key: Sequence[Any]) -> Layout | None:
    """The layout of `x[key]`, or `None` when the key needs the parser, be it advanced or malformed."""
    lengths, steps, offset = layout
    shape: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()
    axis = 0
    seen_ellipsis = False
    try:
        for entry in key:
            entry_type = type(entry)
            if entry_type is slice:
                if type(entry.start) not in _KNOWN or type(entry.stop) not in _KNOWN:
                    return None  # it may be traced, and JAX takes long to word its refusal
                start, stop, step = entry.indices(lengths[axis])
                stride = steps[axis]
                if step == 1:
                    length = stop - start if stop > start else 0
                else:
                    length = len(range(start, stop, step))
                    if length < 2:
                        step = 1  # so that a huge step never reaches XLA
                if length:
                    offset += start * stride
                shape += (length,)
                strides += (stride * step,)
                axis += 1
            elif entry_type is int:
                length = lengths[axis]
                if not -length <= entry < length:
                    return None
                offset += (entry + length if entry < 0 else entry) * steps[axis]
                axis += 1
            elif entry is None and len(shape) < MAX_RANK:
                shape += (1,)
                strides += (0,)
            elif entry is ... and not seen_ellipsis:
                seen_ellipsis = True
                end = axis + len(lengths) - len([e for e in key if e is not None]) + 1
                if end < axis:
                    return None
                shape += lengths[axis:end]
                strides += steps[axis:end]
                axis = end
            else:
                return None
    except (IndexError, TypeError):  # too many entries, or a slice bound that is no int
        return None
    shape += lengths[axis:]
    if len(shape) > MAX_RANK:
        return None
    return _new_tuple(Layout, (shape, strides + steps[axis:], offset))
