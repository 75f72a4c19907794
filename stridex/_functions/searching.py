"""Searching, and choosing by condition. `nonzero` is in `indexing`."""

from collections.abc import Sequence
from typing import Literal, overload

import numpy as np

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import kind, scalar_kind
from stridex._functions.calling import as_array, call, elementwise
from stridex._functions.indexing import nonzero
from stridex._functions.operands import as_arrays, cast, index_dtype, promote, promote_to_search
from stridex._functions.static_values import peek
from stridex._kernels import ordering
from stridex._kernels.elementwise import WHERE
from stridex._runtime.tracing import is_tracing


def _checked_sorter(sorter: ArrayLike, size: int) -> Array:
    sorter = as_array(sorter)
    if kind(sorter.dtype) not in "iu":
        raise TypeError(f"sorter must hold integers, got {sorter.dtype}")
    if sorter.shape != (size,):
        raise ValueError(f"sorter must have the shape {(size,)} of the array that it sorts, got {sorter.shape}")
    if size and not is_tracing():
        positions = sorter.to_numpy()
        if positions.min() < 0 or positions.max() >= size:
            raise ValueError(f"sorter must hold indices below {size}, got {positions.min()} to {positions.max()}")
    return sorter


def searchsorted(
    x1: ArrayLike, x2: ArrayLike, /, side: Literal["left", "right"] = "left", sorter: ArrayLike | None = None
) -> Array:
    """Where each of `x2` would go in the ascending `x1`, or in `x1[sorter]`: before equal elements, or after them.

    >>> xp.searchsorted(xp.asarray([1, 2, 2, 3]), 2, side="right")
    Array(3, dtype=int32)
    """
    x1 = as_array(x1)
    if x1.ndim != 1:
        raise ValueError(f"searchsorted searches a 1-d array, got shape {x1.shape}")
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', got {side!r}")
    if sorter is not None:
        sorter = _checked_sorter(sorter, x1.size)
    common, operands = promote_to_search(x1, x2)
    return call(ordering.searchsorted, *operands, sorter, side=side, common=common, dtype=index_dtype())


@overload
def where(condition: ArrayLike, /) -> tuple[Array, ...]: ...
@overload
def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> Array: ...
def where(
    condition: ArrayLike, x1: ArrayLike | None = None, x2: ArrayLike | None = None, /
) -> Array | tuple[Array, ...]:
    """Elements of `x1` where `condition` holds, and of `x2` elsewhere. With neither, as in NumPy, `nonzero`."""
    return nonzero(condition) if x1 is None and x2 is None else elementwise(WHERE, condition, x1, x2)


def select(
    condlist: Array | Sequence[ArrayLike], choicelist: Array | Sequence[ArrayLike], default: ArrayLike = 0
) -> Array:
    """At each position, the choice of the first condition that holds."""
    if len(condlist) != len(choicelist) or len(condlist) == 0:
        raise ValueError(f"select needs as many choices as conditions, got {len(choicelist)} and {len(condlist)}")
    conditions = [as_array(condition) for condition in condlist]
    if any(kind(condition.dtype) != "b" for condition in conditions):
        raise TypeError("the conditions of select must be boolean")
    dtype, (result, *choices) = promote(default, *choicelist)
    result = cast(as_array(result), dtype)
    for condition, choice in reversed(list(zip(conditions, choices, strict=True))):
        result = where(condition, choice, result)
    return as_array(result)


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Array:
    """The bin of each value, among edges that increase or decrease."""
    values, edges = as_arrays(0 if scalar_kind(x) in ("i", "f") else x, bins)
    if "c" in (kind(values.dtype), kind(edges.dtype)):
        raise TypeError(f"digitize takes real numbers, got {values.dtype} and {edges.dtype}")
    if edges.ndim != 1:
        raise ValueError(f"bins must be a vector, got shape {edges.shape}")
    known = peek(edges)
    if known is not None and np.any(known[1:] < known[:-1]) and np.any(known[1:] > known[:-1]):
        raise ValueError(f"bins must increase or decrease monotonically, got {known}")
    x = x if scalar_kind(x) else values
    side: Literal["left", "right"] = "left" if right else "right"
    if edges.size < 2 or (known is not None and not known[-1] < known[0]):
        return searchsorted(edges, x, side)
    falling = edges[-1] < edges[0]
    found = searchsorted(where(falling, edges[::-1], edges), x, side)
    return where(falling, edges.size - found, found)
