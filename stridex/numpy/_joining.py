"""Joining arrays, and adding, removing and moving elements."""

from collections.abc import Callable
from typing import Any

import numpy as np

import stridex as xp
from stridex._array import Array
from stridex._core.dtypes import as_dtype, check_cast
from stridex._core.layout import normalize_axis
from stridex._functions.calling import as_array
from stridex._functions.operands import as_arrays, cast
from stridex._functions.static_values import to_host
from stridex._functions.views import along, with_rank
from stridex.numpy._arguments import check_out, store
from stridex.numpy._registry import implements

__all__: list[str] = []


@implements(np.concatenate, xp.concat)
@implements(np.stack, xp.stack)
def join(
    combine: Callable[..., Array],
    /,
    arrays: Any,
    axis: int | None = 0,
    out: Any = None,
    *,
    dtype: Any = None,
    casting: str = "same_kind",
) -> Any:
    """Join along an existing axis or a new one. Each array is cast straight to `dtype`, or to that of `out`."""
    if out is None and dtype is None and casting == "same_kind":
        return combine(arrays, axis=axis)
    if out is not None:
        check_out(out)
        if dtype is not None:
            raise TypeError("give `out` or `dtype`, not both")
    parts = [as_array(part) for part in arrays]
    target = as_dtype(out.dtype if out is not None else xp.result_type(*parts) if dtype is None else dtype)
    for part in parts:
        check_cast(part.dtype, target, casting)
    return store(combine([cast(part, target) for part in parts], axis=axis), out)


@implements(np.vstack)
def vstack(tup: Any, *, dtype: Any = None, casting: str = "same_kind") -> Any:
    """Join as rows."""
    return join(xp.concat, [with_rank(part, 2) for part in tup], 0, dtype=dtype, casting=casting)


@implements(np.hstack)
def hstack(tup: Any, *, dtype: Any = None, casting: str = "same_kind") -> Any:
    """Join side by side."""
    parts = [with_rank(part, 1) for part in tup]
    return join(xp.concat, parts, int(parts[0].ndim > 1), dtype=dtype, casting=casting)


@implements(np.dstack)
def dstack(tup: Any) -> Array:
    """Join along the third axis."""
    return xp.concat([with_rank(part, 3) for part in tup], axis=2)


@implements(np.column_stack)
def column_stack(tup: Any) -> Array:
    """Join as columns."""
    return xp.concat([part if part.ndim > 1 else with_rank(part, 2).mT for part in map(as_array, tup)], axis=1)


@implements(np.block)
def block(arrays: Any) -> Array:
    """Assemble nested lists of blocks: the innermost list joins along the last axis."""

    def measure(node: Any) -> tuple[int, int]:
        """How deep the lists go, and the highest rank among the blocks."""
        if isinstance(node, tuple):
            raise TypeError("block takes nested lists, not tuples")
        if not isinstance(node, list):
            return 0, np.ndim(node)
        sizes = [measure(child) for child in node]
        if len({depth for depth, _ in sizes}) != 1:
            raise ValueError("block needs lists that are not empty and are nested equally deep")
        return sizes[0][0] + 1, max(rank for _, rank in sizes)

    def assemble(node: Any, depth: int) -> Array:
        if depth:
            return xp.concat([assemble(child, depth - 1) for child in node], axis=-depth)
        x = as_array(node)
        return xp.reshape(x, (1,) * (max(levels, highest) - x.ndim) + x.shape)

    levels, highest = measure(arrays)
    return assemble(arrays, levels) if levels else as_array(arrays).copy()


@implements(np.append)
def append(arr: Any, values: Any, axis: int | None = None) -> Array:
    """`values` joined to the end."""
    return xp.concat(as_arrays(arr, values), axis=axis)


@implements(np.delete)
def delete(arr: Any, obj: Any, axis: int | None = None) -> Array:
    """Without the slices at `obj`, which decides the shape and so cannot be traced."""
    x, axis = along(arr, axis)
    kept = np.delete(np.arange(x.shape[normalize_axis(axis, x.ndim)]), to_host(obj))
    return xp.take(x, kept, axis=axis)


@implements(np.insert)
def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Array:
    """With `values` put before the positions `obj`, which cannot be traced."""
    x, axis = along(arr, axis)
    axis, obj = normalize_axis(axis, x.ndim), to_host(obj)
    length, new = x.shape[axis], xp.asarray(values, dtype=x.dtype)
    places = np.arange(length)[obj] if isinstance(obj, slice) else np.asarray(obj)
    places = np.flatnonzero(places) if places.dtype == bool and places.ndim == 1 else places
    count = places.size
    if count == 1:  # one position takes any number of slices; a scalar one takes them along the values' first axis
        new = xp.reshape(new, (1,) * (x.ndim - new.ndim) + new.shape)
        new = new if places.ndim else xp.moveaxis(new, 0, axis)
        count = new.shape[axis]
    # NumPy works out where each slice goes, from the slices' numbers alone.
    order = np.insert(np.arange(length), places if places.size else [], np.arange(length, length + count))
    new = xp.broadcast_to(new, (*x.shape[:axis], count, *x.shape[axis + 1 :]))
    return xp.take(xp.concat([x, new], axis=axis), order, axis=axis)


@implements(np.repeat)
def repeat(a: Any, repeats: Any, axis: int | None = None) -> Array:
    """Each element or slice, several times."""
    return xp.repeat(a, repeats, axis=axis)


@implements(np.tile)
def tile(A: Any, reps: Any) -> Array:
    """Copies side by side."""
    return xp.tile(A, reps)


@implements(np.roll)
def roll(a: Array, shift: Any, axis: Any = None) -> Array:
    """Shifted, with what leaves at one end coming in at the other."""
    return xp.roll(a, shift, axis=axis)


@implements(np.pad)
def pad(array: Array, pad_width: Any, mode: Any = "constant", **kwargs: Any) -> Array:
    """With a border."""
    return xp.pad(array, pad_width, mode, **kwargs)
