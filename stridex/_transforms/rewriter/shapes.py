"""New arrays whose length is traced, such as `np.zeros(x[mask].shape)`. Each is cut from one of the greatest length."""

import math
from typing import Any

from stridex._access.extents.forms import bounds_of
from stridex._access.mixed import is_mixed
from stridex._array import Array, view_of
from stridex._core.affine import Affine
from stridex._functions.calling import is_traced
from stridex._transforms.rewriter import library
from stridex._transforms.rewriter.operands import Arguments, Kwargs

_MAKERS = ("zeros", "ones", "empty", "full", "arange")
_MOST_ELEMENTS = 2**27


def at_capacity(function: Any, args: Arguments, options: Kwargs) -> tuple[Arguments, tuple[slice, ...]] | None:
    """The arguments for the largest array that this call may make, and the key that cuts it, if that is needed."""
    name = library.name_of(function)
    if name not in _MAKERS or not args or library.owner_of(function) is not None:
        return None
    if name == "arange" and (len(args) > 1 or options.keys() - {"dtype"}):
        return None
    shape = tuple(args[0]) if type(args[0]) in (tuple, list) else args[:1]
    capacity: Any = tuple([n if type(n) is int and n >= 0 else capacity_for(n) for n in shape])
    if not any(map(_is_traced_int, shape)) or None in capacity or math.prod(capacity) > _MOST_ELEMENTS:
        return None
    key = tuple([slice(n if _is_traced_int(n) else None) for n in shape])
    return (capacity[0] if name == "arange" else capacity, *args[1:]), key


def capacity_for(length: Any) -> int | None:
    """The most that a traced length can be, if that is known and there is room for it."""
    low, high = bounds_of(view_of(length)) if _is_traced_int(length) else (-1, 0)
    return max(int(high), 1) if low >= 0 and high <= _MOST_ELEMENTS else None


def _is_traced_int(value: object) -> bool:
    return (
        is_traced(value)
        and isinstance(value, Array)
        and not is_mixed(value)
        and not value.shape
        and value.dtype.kind in "iu"
    )


def note_count(function: Any, args: Arguments, result: Any) -> Any:
    """A count of elements is at most their number, so it can be such a length."""
    name, x = library.name_of(function), library.owner_of(function)
    x = x if isinstance(x, Array) or not args else args[0]
    if name in ("sum", "count_nonzero") and isinstance(x, Array) and _is_traced_int(result) and len(args) <= 1:
        size = math.prod(view_of(x).full.shape)
        if (name != "sum" or x.dtype.kind == "b") and result.dtype.itemsize >= 4 and size < 2**31:
            view_of(result).storage.tracing.form = Affine.within(0, size)
    return result
