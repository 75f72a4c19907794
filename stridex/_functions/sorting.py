"""Sorting, and searching for values and extremes. Every sort is stable, and NaN goes last in either direction."""

from collections.abc import Sequence
from typing import Any, Literal

from stridex._access.extents.traced import prefix
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import (
    DType,
    complex64,
    convert_scalar,
    default_dtype,
    float32,
    kind,
    result_type,
    scalar_kind,
)
from stridex._core.layout import normalize_axes, normalize_axis
from stridex._dispatch.functions import planned
from stridex._functions.calling import any_array, as_array, call, call_along, call_each, call_many_by, reduce
from stridex._functions.checking import known, refuse, refuse_if, require_between, require_elements
from stridex._functions.choosing import where
from stridex._functions.creation import at_capacity
from stridex._functions.operands import any_arrays, as_arrays, cast, promote_to_search
from stridex._functions.orders import keeps_order
from stridex._functions.views import length, ravel
from stridex._kernels import ordering
from stridex._kernels.reductions import position_among_numbers, position_of_extreme
from stridex._lowering.scratch import reducing
from stridex._runtime import checks
from stridex._runtime.tracing import is_tracing


@planned
def argsort(x: ArrayLike, /, axis: int | None = -1, *, descending: bool = False, stable: bool = True) -> Array:
    """The indices that sort `x` along `axis`; with `axis=None`, the flattened `x`.

    >>> xp.argsort(xp.asarray([1, 3, 1]), descending=True)
    Array([1, 0, 2], dtype=int32)
    """
    x, axis = (ravel(x), 0) if axis is None else (any_array(x), axis)
    axis = normalize_axis(axis, max(x.ndim, 1))
    return call_along(ordering.argsort, x, axis, prefix, descending=bool(descending), dtype=default_dtype("i"))


@planned
@keeps_order
def sort(x: ArrayLike, /, axis: int | None = -1, *, descending: bool = False, stable: bool = True) -> Array:
    """A copy of `x` sorted along `axis`; with `axis=None`, flattened first."""
    x, axis = (ravel(x), 0) if axis is None else (any_array(x), axis)
    return call_along(ordering.sort, x, normalize_axis(axis, x.ndim), prefix, descending=bool(descending))


def sort_complex(a: ArrayLike) -> Array:
    """Sorted along the last axis, and made complex."""
    a = any_array(a)
    narrow = kind(a.dtype) == "c" or (kind(a.dtype) in "iu" and a.dtype.itemsize <= 2)
    return cast(sort(a), result_type(a.dtype, complex64 if narrow else default_dtype("c")))


@planned
def lexsort(keys: Array | Sequence[ArrayLike], axis: int = -1) -> Array:
    """The order by several keys, of which the last counts most."""
    if len(keys) == 0:
        raise TypeError("lexsort needs at least one key")
    stacks = [keys] if isinstance(keys, Array) else [key[None] for key in as_arrays(*keys)]
    shapes = {stack.shape[1:] for stack in stacks}
    if len(shapes) > 1:
        raise ValueError(f"the keys of lexsort must have one shape, got {' and '.join(map(str, sorted(shapes)))}")
    axis = normalize_axis(axis, max(stacks[0].ndim - 1, 1))
    return call(ordering.lexsort, *stacks, axis=axis, dtype=default_dtype("i"))


def _checked_sorter(sorter: ArrayLike, size: int) -> Array:
    sorter = as_array(sorter)
    if kind(sorter.dtype) not in "iu":
        raise TypeError(f"sorter must hold integers, got {sorter.dtype}")
    if sorter.shape != (size,):
        raise ValueError(f"sorter must have the shape {(size,)} of the array that it sorts, got {sorter.shape}")
    if not is_tracing() or checks.are_on():
        require_between(f"sorter must hold indices in [0, {size})", sorter, 0, size - 1)
    return sorter


def search_dtype(first: DType, second: DType) -> DType:
    """What to compare two dtypes in. Promotion would round integers to a narrow float, and past an edge."""
    common = result_type(first, second)
    whole = [dtype for dtype in (first, second) if kind(dtype) in "iu"]
    if len(whole) != 1 or kind(common) not in "fc" or whole[0].itemsize == 1:
        return common
    return result_type(common, float32 if whole[0].itemsize == 2 else default_dtype("f"))


def as_sought(value: ArrayLike, table: Array) -> ArrayLike:
    """NumPy does not round a Python number to the floats among which it is sought."""
    if scalar_kind(value) not in ("i", "f") or kind(table.dtype) != "f":
        return value
    number: ArrayLike = convert_scalar(value, result_type(table.dtype, default_dtype("f")))
    return number


@planned
def searchsorted(
    x1: ArrayLike, x2: ArrayLike, /, side: Literal["left", "right"] = "left", sorter: ArrayLike | None = None
) -> Array:
    """Where each of `x2` would go in the ascending `x1`, or in `x1[sorter]`: before equal elements, or after them.

    >>> xp.searchsorted(xp.asarray([1, 2, 2, 3]), 2, side="right")
    Array(3, dtype=int32)
    """
    x1 = any_array(x1)
    if x1.ndim != 1:
        raise ValueError(f"searchsorted searches a 1-d array, got shape {x1.shape}")
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', got {side!r}")
    if sorter is not None:
        sorter = _checked_sorter(sorter, x1.size)
    if None in x1.shape:
        found = searchsorted(at_capacity(x1), x2, side)
        return where(found < length(x1), found, length(x1))
    common, (table, values) = promote_to_search(x1, x2)
    if common is not None:
        common = search_dtype(table.dtype, values.dtype)
    return call_each(
        ordering.search_by, values, whole=[table, sorter], side=side, common=common, dtype=default_dtype("i")
    )


def _has_stray_nan(bins: Any) -> Any:
    missing = bins != bins
    return missing[:-1].any() | (missing.any() & (bins[1:] < bins[:-1]).any())


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Array:
    """The bin of each value, among edges that increase or decrease."""
    values, edges = any_arrays(0 if scalar_kind(x) in ("i", "f") else x, bins)
    if "c" in (kind(values.dtype), kind(edges.dtype)):
        raise TypeError(f"digitize takes real numbers, got {values.dtype} and {edges.dtype}")
    if edges.ndim != 1:
        raise ValueError(f"bins must be a vector, got shape {edges.shape}")
    refuse(
        "bins must increase or decrease monotonically",
        lambda bins: (bins[1:] < bins[:-1]).any() & (bins[1:] > bins[:-1]).any(),
        edges,
        got=str,
    )
    if kind(edges.dtype) == "f":
        refuse("NaN can be only the last of rising bins", _has_stray_nan, edges)
    x = as_sought(x, edges) if scalar_kind(x) else values
    side: Literal["left", "right"] = "left" if right else "right"
    if edges.size < 2 or ((given := known(edges)) is not None and not given[-1] < given[0]):
        return searchsorted(edges, x, side)
    falling = edges[-1] < edges[0]
    found = searchsorted(where(falling, edges[::-1], edges), x, side)
    return where(falling, edges.size - found, found)


def _position_of_extreme(x: ArrayLike, axis: int | None, keepdims: bool, highest: bool) -> Array:
    x = any_array(x)
    if axis is not None:
        axis = normalize_axis(axis, max(x.ndim, 1))
    if None in x.shape:
        require_elements("argmax" if highest else "argmin", x, normalize_axes(axis, x.ndim))
    return reduce(position_of_extreme, x, axis if x.ndim else None, keepdims, highest=highest, dtype=default_dtype("i"))


@planned
def argmax(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """The index of the first maximum, or first NaN, along `axis` or in the flattened array."""
    return _position_of_extreme(x, axis, keepdims, highest=True)


@planned
def argmin(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """The index of the first minimum, or first NaN, along `axis` or in the flattened array."""
    return _position_of_extreme(x, axis, keepdims, highest=False)


def nanargmin(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """Position of the smallest number. A slice with none raises ValueError, or gives -1 under `jax.jit`."""
    return _nan_position(any_array(x), axis, keepdims, highest=False)


def nanargmax(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """Position of the largest number. A slice with none raises ValueError, or gives -1 under `jax.jit`.

    >>> xp.nanargmax(xp.asarray([1.0, xp.nan, 2.0]))
    Array(2, dtype=int32)
    """
    return _nan_position(any_array(x), axis, keepdims, highest=True)


def _nan_position(x: Array, axis: int | None, keepdims: bool, *, highest: bool) -> Array:
    axes = normalize_axes(None if axis is None or not x.ndim else normalize_axis(axis, x.ndim), x.ndim)
    options = {"axis": axes, "keepdims": bool(keepdims), "highest": highest, "dtype": default_dtype("i")}
    found, missing = call_many_by(reducing((x.ndim,), axes, bool(keepdims)), position_among_numbers, x, **options)
    if kind(x.dtype) in "fc":
        refuse_if(missing, "All-NaN slice encountered")
    else:
        require_elements("argmax" if highest else "argmin", x, axes)
    return found
