"""Joining arrays and cutting them apart."""

from collections.abc import Callable, Iterable
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import Casting, DTypeLike, as_dtype, check_cast, result_type
from stridex._core.layout import Axes, normalize_axes, normalize_axis
from stridex._dispatch.functions import planned
from stridex._functions import conversion, indexing, manipulation, reductions, views
from stridex._functions.calling import any_array, as_array, require_concrete
from stridex._functions.operands import any_arrays, cast, frozen, rank_of, require_rank, to_host
from stridex._functions.orders import keeps_fortran_order


def join(
    combine: Callable[..., Array],
    arrays: Iterable[ArrayLike],
    axis: int | None,
    dtype: DTypeLike | None,
    casting: Casting,
) -> Array:
    """`concat` or `stack`, with each array cast straight to `dtype`."""
    if dtype is None and casting == "same_kind":
        return combine(arrays, axis=axis)
    parts = [any_array(part) for part in arrays]
    target = result_type(*parts) if dtype is None else as_dtype(dtype)
    for part in parts:
        check_cast(part.dtype, target, casting)
    return combine([cast(part, target) for part in parts], axis=axis)


def in_sequence(arrays: Iterable[ArrayLike]) -> Iterable[ArrayLike]:
    """NumPy joins the items of a sequence, and refuses an iterator or a set."""
    if not hasattr(arrays, "__getitem__"):
        raise TypeError(f"the arrays to stack must be in a list, a tuple or an array; got {type(arrays).__name__}")
    return arrays


@planned
def vstack(tup: Iterable[ArrayLike], *, dtype: DTypeLike | None = None, casting: Casting = "same_kind") -> Array:
    """Join as rows."""
    return join(manipulation.concat, [views.with_rank(part, 2) for part in in_sequence(tup)], 0, dtype, casting)


@planned
def hstack(tup: Iterable[ArrayLike], *, dtype: DTypeLike | None = None, casting: Casting = "same_kind") -> Array:
    """Join side by side."""
    parts = [views.with_rank(part, 1) for part in in_sequence(tup)]
    return join(manipulation.concat, parts, 1 if parts and parts[0].ndim > 1 else 0, dtype, casting)


@planned
def dstack(tup: Iterable[ArrayLike]) -> Array:
    """Join along the third axis."""
    return manipulation.concat([views.with_rank(part, 3) for part in in_sequence(tup)], axis=2)


@planned
def column_stack(tup: Iterable[ArrayLike]) -> Array:
    """Join as columns."""
    return manipulation.concat(
        [part if part.ndim > 1 else views.with_rank(part, 2).mT for part in map(any_array, in_sequence(tup))], axis=1
    )


@planned
def block(arrays: ArrayLike) -> Array:
    """Assemble nested lists of blocks: the innermost list joins along the last axis."""

    def measure(node: object) -> tuple[int, int]:
        """How deep the lists go, and the highest rank among the blocks."""
        if isinstance(node, tuple):
            raise TypeError("block takes nested lists, not tuples")
        if not isinstance(node, list):
            return 0, rank_of(node)
        sizes = [measure(child) for child in node]
        if len({depth for depth, _ in sizes}) != 1:
            raise ValueError("block needs lists that are not empty and are nested equally deep")
        return sizes[0][0] + 1, max(rank for _, rank in sizes)

    def assemble(node: ArrayLike, depth: int) -> Array:
        if isinstance(node, list):
            return manipulation.concat([assemble(child, depth - 1) for child in node], axis=-depth)
        x = as_array(node)
        return views.reshape(x, (1,) * (max(levels, highest) - x.ndim) + x.shape)

    levels, highest = measure(arrays)
    return assemble(arrays, levels) if levels else as_array(arrays).copy()


@planned
def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> Array:
    """`values` joined to the end."""
    return manipulation.concat(any_arrays(arr, values), axis=axis)


def _along(x: Array, axis: int | None) -> tuple[Array, int]:
    return (views.ravel(x), 0) if axis is None else (x, normalize_axis(axis, x.ndim))


@keeps_fortran_order
def delete(arr: ArrayLike, obj: ArrayLike | slice, axis: int | None = None) -> Array:
    """Without the slices at `obj`, which decides the shape and so cannot be traced."""
    x, axis = _along(any_array(arr), axis)
    kept = np.delete(np.arange(len(views.moveaxis(x, axis, 0))), to_host(obj))
    return indexing.take(x, kept, axis=axis)


@keeps_fortran_order
def insert(arr: ArrayLike, obj: ArrayLike | slice, values: ArrayLike, axis: int | None = None) -> Array:
    """With `values` put before the positions `obj`, which cannot be traced."""
    x, axis = _along(as_array(arr), axis)
    length, new = x.shape[axis], as_array(conversion.asarray(values, dtype=x.dtype))
    places = np.arange(length)[obj] if isinstance(obj, slice) else np.asarray(to_host(obj))
    places = np.flatnonzero(places) if places.dtype == bool and places.ndim == 1 else places
    places = places if places.size or hasattr(obj, "dtype") else places.astype(int)  # an empty list has no dtype
    count = places.size
    if count == 1:  # one position takes any number of slices; a scalar one takes them along the values' first axis
        new = views.reshape(new, (1,) * (x.ndim - new.ndim) + new.shape)
        new = new if places.ndim else views.moveaxis(new, 0, axis)
        count = new.shape[axis]
    # NumPy works out where each slice goes, from the slices' numbers alone.
    order = np.insert(np.arange(length), places, np.arange(length, length + count))
    shape = (*x.shape[:axis], count, *x.shape[axis + 1 :])
    new = views.broadcast_to(new, (1,) * (new.ndim - x.ndim) + shape)[(0,) * (new.ndim - x.ndim)]
    return indexing.take(manipulation.concat([x, new], axis=axis), order, axis=axis)


def _split(equal: bool, ary: ArrayLike, indices_or_sections: ArrayLike, axis: int) -> list[Any]:
    """A NumPy array's pieces stay NumPy's, which alone can view it."""
    axis, cuts = normalize_axis(axis, rank_of(ary)), frozen(indices_or_sections)
    ary = ary if isinstance(ary, np.ndarray) else as_array(ary)
    length = ary.shape[axis]
    if not isinstance(cuts, tuple):
        count = int(cuts)
        if count <= 0 or (equal and length % cuts):
            raise ValueError(f"an axis of length {length} cannot be split into {cuts} {'equal ' * equal}pieces")
        cuts = tuple(accumulate(length // count + (piece < length % count) for piece in range(count - 1)))
    return [ary[(slice(None),) * axis + (slice(start, stop),)] for start, stop in pairwise((0, *cuts, length))]


def array_split(ary: ArrayLike, indices_or_sections: ArrayLike, axis: int = 0) -> list[Array]:
    """Views of the pieces between positions along `axis`, or of a number of pieces of nearly one length."""
    return _split(False, ary, indices_or_sections, axis)


def split(ary: ArrayLike, indices_or_sections: ArrayLike, axis: int = 0) -> list[Array]:
    """`array_split`, where a number of pieces must divide the axis."""
    return _split(True, ary, indices_or_sections, axis)


def _split_fixed(name: str, rank: int, axis: int, ary: ArrayLike, indices_or_sections: ArrayLike) -> list[Array]:
    x = as_array(ary)
    require_rank(name, x, rank)
    return _split(True, ary, indices_or_sections, min(axis, x.ndim - 1))


def vsplit(ary: ArrayLike, indices_or_sections: ArrayLike) -> list[Array]:
    """`split` along the first axis."""
    return _split_fixed("vsplit", 2, 0, ary, indices_or_sections)


def hsplit(ary: ArrayLike, indices_or_sections: ArrayLike) -> list[Array]:
    """`split` along the second (or only) axis."""
    return _split_fixed("hsplit", 1, 1, ary, indices_or_sections)


def dsplit(ary: ArrayLike, indices_or_sections: ArrayLike) -> list[Array]:
    """`split` along the third axis."""
    return _split_fixed("dsplit", 3, 2, ary, indices_or_sections)


def trim_zeros(filt: ArrayLike, trim: str = "fb", axis: Axes = None) -> Any:
    """Without the leading ("f") and trailing ("b") slices that are all zero. A flat list or tuple stays one."""
    given, filt = filt, any_array(filt)
    if trim.lower() not in ("f", "b", "fb", "bf"):
        raise ValueError(f"trim must be 'f', 'b' or 'fb', got {trim!r}")
    require_concrete("trim_zeros", filt)
    key = [slice(None)] * filt.ndim
    for trimmed in normalize_axes(axis, filt.ndim):
        others = tuple(other for other in range(filt.ndim) if other != trimmed)
        used = np.flatnonzero(reductions.any(filt, axis=others).to_numpy())
        start = int(used[0]) if used.size and "f" in trim.lower() else 0
        stop = 0 if not used.size else int(used[-1]) + 1 if "b" in trim.lower() else None
        key[trimmed] = slice(start, stop)
    return given[key[0]] if isinstance(given, list | tuple) and filt.ndim == 1 else filt[(*key, ...)]
