"""Stride tricks."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided as host_strided
from numpy.typing import NDArray

from stridex._access import chosen, links
from stridex._array import Array, ArrayLike, view_of
from stridex._core.errors import UnknownOffsetError, unknown_length
from stridex._core.extents import are_traced
from stridex._core.layout import Axes, Layout, as_ints, check_rank, contiguous, normalize_axis, normalize_shape, reach
from stridex._functions.calling import as_array
from stridex._functions.views import relaid
from stridex._runtime.retyped import in_bytes
from stridex._runtime.view import View


def as_strided(x: ArrayLike, shape: Sequence[int] | None = None, strides: Sequence[int] | None = None) -> Array:
    """A read-only view from the first element of `x`, with any shape and strides in bytes that stay in its storage.

    >>> xp.as_strided(xp.arange(4), (3, 2), (4, 4))
    Array([[0, 1],
           [1, 2],
           [2, 3]], dtype=int32)
    """
    x = as_array(x)
    view = view_of(x)
    if chosen.is_chosen(view):  # what lies beside its elements is not in its storage
        raise chosen.unknown_layout()
    lengths = x.shape if shape is None else normalize_shape(shape)
    if strides is None:
        steps = view.layout.strides if shape is None else contiguous(lengths).strides
    else:
        in_bytes = as_ints(strides)
        if len(in_bytes) != len(lengths) or any(stride % x.itemsize for stride in in_bytes):
            raise ValueError(f"strides must be {len(lengths)} multiples of the item size {x.itemsize}, got {in_bytes}")
        steps = tuple(stride // x.itemsize for stride in in_bytes)
    layout = Layout(lengths, steps, view.layout.offset)
    if 0 not in lengths:
        hidden = Layout(
            (*lengths, *(p.length for p in view.pins)), (*steps, *(p.stride for p in view.pins)), layout.offset
        )
        low, high = reach(hidden)
        if are_traced(view.storage.extents):  # its elements are not where NumPy's would be
            raise unknown_length()
        size = math.prod(view.storage.visible_shape)
        if low < 0 or high >= size:
            if any(pin.mode == "exact" for pin in view.pins):
                raise UnknownOffsetError("whether the view stays in its storage depends on an offset that is traced")
            raise ValueError(f"the view would reach element {low if low < 0 else high} of a storage of {size}")
    return relaid(x, layout, writeable=False)


def sliding_window_view(x: ArrayLike, window_shape: int | Sequence[int], axis: Axes = None) -> Array:
    """A read-only view of every window of `window_shape` along `axis`; the windows' axes come last."""
    x, window = as_array(x), normalize_shape(window_shape)
    axes = range(x.ndim) if axis is None else [normalize_axis(a, x.ndim) for a in as_ints(axis)]
    if len(axes) != len(window):
        raise ValueError(f"the window needs one length for each of {len(axes)} axes, got {window}")
    check_rank(x.ndim + len(window))
    shape, (_, strides, offset) = list(x.shape), view_of(x).layout
    for along, length in zip(axes, window, strict=True):
        if length > shape[along]:
            raise ValueError(f"a window of {length} does not fit axis {along} with size {shape[along]}")
        shape[along] -= length - 1
    return relaid(x, Layout((*shape, *window), (*strides, *(strides[a] for a in axes)), offset), writeable=False)


def shares_memory(a: object, b: object, /) -> bool:
    """Whether the two arrays have an element in common, so that a write to one can show in the other."""
    return overlaps(a, b, np.shares_memory)


def overlaps(a: object, b: object, test: Callable[[Any, Any], bool]) -> bool:
    """By one of NumPy's two tests."""
    if np.ndarray in (type(a), type(b)) and isinstance(a, Array | np.ndarray) and isinstance(b, Array | np.ndarray):
        is_private = any(isinstance(x, Array) and not view_of(x).storage.sharers for x in (a, b))
        return not is_private and bool(test(np.asarray(a, copy=False), np.asarray(b, copy=False)))
    if not (isinstance(a, Array) and isinstance(b, Array)):
        return False
    if (one := view_of(a).storage.root) is not (other := view_of(b).storage.root):
        if (one.tracing.mirror or other.tracing.mirror) and links.are_linked(one, other):
            raise chosen.unknown_layout()
        return bool(one.sharers and other.sharers) and overlaps(np.asarray(a, copy=False), b, test)
    if view_of(a).pins or view_of(b).pins:
        raise UnknownOffsetError("whether views at traced positions overlap is not known while tracing")
    anchor = np.empty(1, np.uint8)
    return bool(test(_stand_in(anchor, view_of(a)), _stand_in(anchor, view_of(b))))


def _stand_in(anchor: NDArray[np.uint8], view: View) -> NDArray[np.uint8]:
    """A host array of the view's bytes, for NumPy's exact overlap test. Its elements are never touched."""
    shape, strides, offset = in_bytes(view.storage, view.layout)
    start = host_strided(anchor, (2,), (offset,), writeable=False)[1:]
    axes = [(n, stride) for n, stride in zip(shape, strides, strict=True) if n != 1]
    lengths, steps = zip(*axes, (view.dtype.itemsize, 1), strict=True)
    return host_strided(start, lengths, steps, writeable=False)
