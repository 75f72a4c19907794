"""Twins of the gathers, scatters and selects. Each takes the pattern's view as an `ndarray`, then its indices."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from stridex._core.dtypes import HostArray, kind
from stridex._core.layout import Shape
from stridex._host.twin import Twin
from stridex._indexing.selection import Pattern, Picker
from stridex._kernels.on_host import cast
from stridex._lowering import emit
from stridex._lowering.gather import Combine
from stridex._lowering.values import fill_value

_COMBINE = {"add": np.add, "subtract": np.subtract, "multiply": np.multiply, "min": np.minimum, "max": np.maximum}


class Selector:
    """A pattern as NumPy's key for it, with the picked axes side by side, where the batch is to be."""

    def __init__(self, pattern: Pattern) -> None:
        self.pattern = pattern
        picked = [axis for picker in pattern.pickers for axis in picker.axes]
        free = [axis for axis in range(len(pattern.shape)) if axis not in picked]
        order = [*free[: pattern.position], *picked, *free[pattern.position :]]
        self.order = None if order == sorted(order) else order
        self.before = (slice(None),) * pattern.position
        # Indices that are known to fit one axis each need no more than NumPy does to them.
        self.is_plain = all(len(p.axes) == 1 and p.mode in ("exact", "checked") for p in pattern.pickers)

    def read(self, view: HostArray, *indices: HostArray) -> HostArray:
        if not indices:
            return view
        if 0 in self.pattern.batch or 0 in view.shape:
            return np.empty(self.pattern.result_shape, view.dtype)
        view, key, valid = self._locate(view, indices)
        if len(key) == 1 and view.flags.c_contiguous:  # quicker, and C-ordered; but it would copy any other view whole
            value = view.take(key[0], len(self.before))
        else:
            value = view[self.before + key]
        if valid is None:
            return value
        return np.where(self._spread(valid), value, np.array(fill_value(view.dtype), view.dtype))

    def write(self, view: HostArray, *arrays: HostArray, combine: Combine = "set", ordered: object = None) -> None:
        """`arrays` are the indices, then the value. One call does all the writing, so Ctrl-C cannot split it."""
        value = cast(arrays[-1], view.dtype)
        if len(arrays) == 1:
            return assign(view, value if combine == "set" else _COMBINE[combine](view, value))
        view, key, valid = self._locate(view, arrays[:-1])
        if valid is not None:
            kept = np.broadcast_to(valid, self.pattern.batch)
            value = np.broadcast_to(value, self.pattern.result_shape)[tuple[Any, ...]((*self.before, kept))]
            key = tuple(np.broadcast_to(index, kept.shape)[kept] for index in key)
        elif len(self.pattern.batch) > 1 or value.ndim:  # NumPy goes in memory order, and the last repeat must win
            value, key = np.asarray(value, order="C"), tuple([np.asarray(index, order="C") for index in key])
        whole_key: Any = self.before + key
        if combine == "set":
            view[whole_key] = value
        else:
            _COMBINE[combine].at(view, whole_key, np.broadcast_to(value, view[whole_key].shape))

    def write_where(self, view: HostArray, *arrays: HostArray, mask_shape: Shape, value_shape: Shape) -> Any:
        """`arrays` are the indices, the mask and the value."""
        mask, value = arrays[-2].reshape(mask_shape), cast(arrays[-1], view.dtype).reshape(value_shape)
        if len(arrays) == 2:
            return np.copyto(view, value, where=mask)
        return self.write(view, *arrays[:-2], np.where(mask, value, self.read(view, *arrays[:-2])))

    def _locate(
        self, view: HostArray, indices: Sequence[HostArray]
    ) -> tuple[HostArray, tuple[HostArray, ...], HostArray | None]:
        """The view in the key's order, one index in range for each picked axis, and which batch entries were so."""
        view = view if self.order is None else view.transpose(self.order)
        pickers = self.pattern.pickers
        if self.is_plain:
            return view, tuple([index.reshape(p.shape) for p, index in zip(pickers, indices, strict=True)]), None
        key: list[HostArray] = []
        checks = []
        for picker, index in zip(pickers, indices, strict=True):
            lengths = [self.pattern.shape[axis] for axis in picker.axes]
            position, valid = _in_range(index.reshape(picker.shape), picker, math.prod(lengths))
            checks += [] if valid is None else [valid]
            if not lengths:  # a 0-d mask picks from an axis of its own
                view = np.expand_dims(view, len(self.before) + len(key))
            key += _unravelled(position, lengths or [1])
        return view, tuple(key), reduce(np.logical_and, checks) if checks else None

    def _spread(self, valid: HostArray) -> HostArray:
        after = len(self.pattern.result_shape) - len(self.before) - len(self.pattern.batch)
        return np.reshape(valid, np.shape(valid) + (1,) * after)


# For each function by which a kernel writes, its twin, which takes a selector first.
WRITERS: dict[object, Twin] = {emit.write: Twin(Selector.write), emit.write_where: Twin(Selector.write_where)}


def assign(view: HostArray, value: HostArray) -> None:
    view[...] = value if value.dtype is view.dtype else cast(value, view.dtype)


def _in_range(index: HostArray, picker: Picker, size: int) -> tuple[HostArray, HostArray | None]:
    """`normalize_index` of the lowering."""
    index = index.astype(np.int64 if kind(index.dtype) == "i" else np.uint64)
    valid = None
    if picker.mode == "wrap":
        index = index % size
    elif picker.mode == "clip":
        index = np.clip(index, 0, size - 1)
    elif picker.mode != "exact":
        index = np.where(index < 0, index + (picker.period or size), index)
    if picker.mode == "guarded":
        valid = (index >= 0) & (index < size)
        index = np.where(valid, index, 0)
    return np.asarray(index, np.intp), valid


def _unravelled(position: HostArray, lengths: Sequence[int]) -> list[HostArray]:
    """Most often all but one of the lengths are 1, since the lowering joins axes where it can."""
    if sum(length > 1 for length in lengths) > 1:
        return list(np.unravel_index(position, lengths))
    longest = lengths.index(max(lengths))
    return [position if axis == longest else np.zeros((), np.intp) for axis in range(len(lengths))]
