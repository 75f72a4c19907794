"""Joining arrays and cutting them apart."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import Casting, DTypeLike, HostArray, as_dtype, check_cast, result_type
from stridex._core.layout import Axes, normalize_axes, normalize_axis
from stridex._functions import conversion, indexing, manipulation, reductions, views
from stridex._functions.calling import as_array, require_concrete
from stridex._functions.operands import as_arrays, cast, frozen, rank_of, require_rank, to_host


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
    parts = [as_array(part) for part in arrays]
    target = result_type(*parts) if dtype is None else as_dtype(dtype)
    for part in parts:
        check_cast(part.dtype, target, casting)
    return combine([cast(part, target) for part in parts], axis=axis)


def vstack(tup: Iterable[ArrayLike], *, dtype: DTypeLike | None = None, casting: Casting = "same_kind") -> Array:
    """Join as rows."""
    return join(manipulation.concat, [views.with_rank(part, 2) for part in tup], 0, dtype, casting)


def hstack(tup: Iterable[ArrayLike], *, dtype: DTypeLike | None = None, casting: Casting = "same_kind") -> Array:
    """Join side by side."""
    parts = [views.with_rank(part, 1) for part in tup]
    return join(manipulation.concat, parts, int(parts[0].ndim > 1), dtype, casting)


def dstack(tup: Iterable[ArrayLike]) -> Array:
    """Join along the third axis."""
    return manipulation.concat([views.with_rank(part, 3) for part in tup], axis=2)


def column_stack(tup: Iterable[ArrayLike]) -> Array:
    """Join as columns."""
    return manipulation.concat(
        [part if part.ndim > 1 else views.with_rank(part, 2).mT for part in map(as_array, tup)], axis=1
    )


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


def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> Array:
    """`values` joined to the end."""
    return manipulation.concat(as_arrays(arr, values), axis=axis)


def delete(arr: ArrayLike, obj: ArrayLike | slice, axis: int | None = None) -> Array:
    """Without the slices at `obj`, which decides the shape and so cannot be traced."""
    x, axis = views.along(arr, axis)
    kept = np.delete(np.arange(x.shape[normalize_axis(axis, x.ndim)]), to_host(obj))
    return indexing.take(x, kept, axis=axis)


def insert(arr: ArrayLike, obj: ArrayLike | slice, values: ArrayLike, axis: int | None = None) -> Array:
    """With `values` put before the positions `obj`, which cannot be traced."""
    x, axis = views.along(arr, axis)
    axis = normalize_axis(axis, x.ndim)
    length, new = x.shape[axis], conversion.asarray(values, dtype=x.dtype)
    places = np.arange(length)[obj] if isinstance(obj, slice) else np.asarray(to_host(obj))
    places = np.flatnonzero(places) if places.dtype == bool and places.ndim == 1 else places
    count = places.size
    if count == 1:  # one position takes any number of slices; a scalar one takes them along the values' first axis
        new = views.reshape(new, (1,) * (x.ndim - new.ndim) + new.shape)
        new = new if places.ndim else views.moveaxis(new, 0, axis)
        count = new.shape[axis]
    # NumPy works out where each slice goes, from the slices' numbers alone.
    order = np.insert(np.arange(length), places if places.size else [], np.arange(length, length + count))
    new = views.broadcast_to(new, (*x.shape[:axis], count, *x.shape[axis + 1 :]))
    return indexing.take(manipulation.concat([x, new], axis=axis), order, axis=axis)


def _split(equal: bool, /, ary: ArrayLike, indices_or_sections: ArrayLike, axis: int = 0) -> list[Array | HostArray]:
    """The pieces between positions along `axis`, or a number of pieces of (nearly) one length."""
    axis, cuts = normalize_axis(axis, rank_of(ary)), frozen(indices_or_sections)
    ary = ary if isinstance(ary, np.ndarray) else as_array(ary)
    length = ary.shape[axis]
    if not isinstance(cuts, tuple):
        count = int(cuts)
        if count <= 0 or (equal and length % cuts):
            raise ValueError(f"an axis of length {length} cannot be split into {cuts} {'equal ' * equal}pieces")
        cuts = tuple(accumulate(length // count + (piece < length % count) for piece in range(count - 1)))
    return [ary[(slice(None),) * axis + (slice(start, stop),)] for start, stop in pairwise((0, *cuts, length))]


array_split = partial(_split, False)
split = partial(_split, True)


def _split_fixed(
    name: str, rank: int, axis: int, /, ary: ArrayLike, indices_or_sections: ArrayLike
) -> list[Array | HostArray]:
    """`split` along the first, second or third axis."""
    x = as_array(ary)
    require_rank(name, x, rank)
    return _split(True, ary, indices_or_sections, min(axis, x.ndim - 1))


vsplit = partial(_split_fixed, "vsplit", 2, 0)
hsplit = partial(_split_fixed, "hsplit", 1, 1)
dsplit = partial(_split_fixed, "dsplit", 3, 2)


def trim_zeros(filt: Array, trim: str = "fb", axis: Axes = None) -> Array:
    """Without the leading ("f") and trailing ("b") slices that are all zero."""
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
    return filt[(*key, ...)]
