"""Sorting, searching and sets."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import stridex as xp
from stridex._array import Array
from stridex._core.dtypes import DType, complex64, default_dtype, kind, result_type, scalar_kind
from stridex._core.layout import normalize_axis
from stridex._functions.calling import as_array, call
from stridex._functions.operands import as_arrays, cast
from stridex._functions.static_values import peek
from stridex._kernels import comparison, ordering
from stridex.numpy._registry import implements

__all__: list[str] = []


def _no_fields(order: Any) -> None:
    if order is not None:
        raise ValueError(f"order names fields, and a stridex array has none; got {order!r}")


@implements(np.sort, xp.sort)
@implements(np.argsort, xp.argsort)
def sort(
    arrange: Callable[..., Array],
    /,
    a: Array,
    axis: int | None = -1,
    kind: str | None = None,
    order: Any = None,
    *,
    stable: bool | None = None,
    descending: bool | None = False,
) -> Array:
    """A stable sort, which is a valid answer for every `kind`."""
    _no_fields(order)
    if kind is not None and (stable is not None or kind[:1].lower() not in ("q", "h", "m", "s")):
        raise ValueError(f"kind must name a sort, and cannot come with stable; got {kind!r}")
    return arrange(a, axis=axis, descending=bool(descending))


@implements(np.partition, xp.sort)
@implements(np.argpartition, xp.argsort)
def partition(
    arrange: Callable[..., Array],
    /,
    a: Array,
    kth: Any,
    axis: int | None = -1,
    kind: str = "introselect",
    order: Any = None,
) -> Array:
    """A full sort, which is a partition at every `kth`."""
    _no_fields(order)
    if kind != "introselect":
        raise ValueError(f"kind must be 'introselect', got {kind!r}")
    length = a.size if axis is None else a.shape[normalize_axis(axis, a.ndim)]
    places = peek(kth)
    if places is not None and places.size and places.dtype.kind not in "iu":
        raise TypeError(f"kth must hold integers, got {kth}")
    if a.size and places is not None and not ((places >= -length) & (places < length)).all():
        raise ValueError(f"kth must lie in [{-length}, {length}), got {kth}")
    return arrange(a, axis=axis)


@implements(np.sort_complex)
def sort_complex(a: Array) -> Array:
    """Sorted along the last axis, and made complex."""
    narrow = kind(a.dtype) == "c" or (kind(a.dtype) in "iu" and a.dtype.itemsize <= 2)
    return cast(xp.sort(a), result_type(a.dtype, complex64 if narrow else default_dtype("c")))


@implements(np.lexsort)
def lexsort(keys: Any, axis: int = -1) -> Array:
    """The order by several keys, of which the last counts most."""
    if len(keys) == 0:
        raise TypeError("lexsort needs at least one key")
    stacks = [keys] if isinstance(keys, Array) else [key[None] for key in as_arrays(*keys)]
    shapes = {stack.shape[1:] for stack in stacks}
    if len(shapes) > 1:
        raise ValueError(f"the keys of lexsort must have one shape, got {' and '.join(map(str, sorted(shapes)))}")
    axis = normalize_axis(axis, max(stacks[0].ndim - 1, 1))
    return call(_lexsort, *stacks, axis=axis, dtype=default_dtype("i"))


def _lexsort(*stacks: jax.Array, axis: int, dtype: DType) -> jax.Array:
    """One stable sort for each key in each of `stacks`, which is a loop however many there are."""

    def refine(order: jax.Array, key: jax.Array) -> tuple[jax.Array, None]:
        within = ordering.argsort(jnp.take_along_axis(key, order, axis), axis=axis, dtype=dtype)
        return jnp.take_along_axis(order, within, axis), None

    shape = stacks[0].shape[1:]
    if math.prod(shape) <= 1:
        return jnp.zeros(shape, dtype)
    order = jax.lax.broadcasted_iota(dtype, shape, axis)
    for stack in stacks:
        order = jax.lax.scan(refine, order, stack)[0]
    return order


@implements(np.digitize)
def digitize(x: Any, bins: Any, right: bool = False) -> Array:
    """The bin of each value, among edges that increase or decrease."""
    values, edges = as_arrays(0 if scalar_kind(x) in ("i", "f") else x, bins)
    if "c" in (kind(values.dtype), kind(edges.dtype)):
        raise TypeError(f"digitize takes real numbers, got {values.dtype} and {edges.dtype}")
    if edges.ndim != 1:
        raise ValueError(f"bins must be a vector, got shape {edges.shape}")
    known = peek(edges)
    if known is not None and np.any(known[1:] < known[:-1]) and np.any(known[1:] > known[:-1]):
        raise ValueError(f"bins must increase or decrease monotonically, got {known}")
    x, side = x if scalar_kind(x) else values, "left" if right else "right"
    if edges.size < 2 or (known is not None and not known[-1] < known[0]):
        return searchsorted(edges, x, side)
    falling = edges[-1] < edges[0]
    found = searchsorted(xp.where(falling, edges[::-1], edges), x, side)
    return xp.where(falling, edges.size - found, found)


@implements(np.searchsorted)
def searchsorted(a: Any, v: Any, side: Any = "left", sorter: Any = None) -> Array:
    """Where values would go in a sorted vector."""
    return xp.searchsorted(a, v, side=side, sorter=sorter)


@implements(np.isin)
def isin(
    element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False, *, kind: str | None = None
) -> Array:
    """Whether each element is among `test_elements`. `assume_unique` and `kind` only choose NumPy's algorithm."""
    if kind not in (None, "sort", "table"):
        raise ValueError(f"kind must be None, 'sort' or 'table', got {kind!r}")
    return xp.isin(element, test_elements, invert=invert)


@implements(np.unique_all, xp.unique_all)
@implements(np.unique_counts, xp.unique_counts)
@implements(np.unique_inverse, xp.unique_inverse)
@implements(np.unique_values, xp.unique_values)
def standard_unique(find: Callable[[Array], Any], x: Array, /) -> Any:
    """The distinct values, in the standard's forms."""
    return find(x)


@implements(np.unique)
def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct values or slices, always sorted."""
    x, wanted = as_array(ar), (True, return_index, return_inverse, return_counts)
    if axis is not None and (normalize_axis(axis, x.ndim), x.ndim) != (0, 1):
        _, *rest = xp.unique_all(call(_slice_ranks, x, axis=normalize_axis(axis, x.ndim), dtype=default_dtype("i")))
        found = tuple(each for each, keep in zip((xp.take(x, rest[0], axis=axis), *rest), wanted, strict=True) if keep)
        return found if any(wanted[1:]) else found[0]
    values, *rest = xp.unique_all(x) if any(wanted[1:]) else (xp.unique_values(x),)
    nans = int(xp.count_nonzero(xp.isnan(x))) if equal_nan and kind(x.dtype) in "fc" else 0
    if nans > 1:  # they come last, each by itself: keep the first
        last = values.shape[0] - nans
        values = values[: last + 1]
        if rest:
            indices, inverse, counts = rest
            counts[last] = nans
            rest = [indices[: last + 1], xp.minimum(inverse, last), counts[: last + 1]]
    return tuple(each for each, keep in zip((values, *rest), wanted, strict=True) if keep) if rest else values


def _slice_ranks(x: jax.Array, *, axis: int, dtype: DType) -> jax.Array:
    """For each slice along `axis`, how many distinct ones sort before it."""
    count = x.shape[axis]
    if x.size == 0:
        return jnp.zeros(count, dtype)
    rows = jnp.moveaxis(x, axis, 0).reshape(count, -1)
    order = _lexsort(rows.T[::-1], axis=0, dtype=dtype)
    rows = rows[order]
    changes = comparison.not_equal(rows[1:], rows[:-1]).any(axis=1)
    ranks = jnp.cumulative_sum(changes, dtype=dtype, include_initial=True)
    return jnp.zeros(count, dtype).at[order].set(ranks, unique_indices=True)


def _distinct(ar: Any, assume_unique: bool) -> Array:
    return xp.ravel(ar) if assume_unique else as_array(unique(ar))


@implements(np.union1d)
def union1d(ar1: Any, ar2: Any) -> Any:
    """The values in either array."""
    return unique(xp.concat([ar1, ar2], axis=None))


@implements(np.setdiff1d)
def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Array:
    """The values in the first array alone."""
    values = _distinct(ar1, assume_unique)
    return values[xp.isin(values, ar2, invert=True)]


@implements(np.setxor1d)
def setxor1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Array:
    """The values in exactly one of the arrays."""
    return xp.sort(xp.concat([setdiff1d(ar1, ar2, assume_unique), setdiff1d(ar2, ar1, assume_unique)]))


@implements(np.intersect1d)
def intersect1d(ar1: Any, ar2: Any, assume_unique: bool = False, return_indices: bool = False) -> Any:
    """The values in both arrays, and where each first occurs in them."""
    (first, in_first), (second, in_second) = unique(ar1, return_index=True), unique(ar2, return_index=True)
    shared = xp.isin(first, second)
    values = cast(first[shared], xp.result_type(first, second))
    return (values, in_first[shared], in_second[xp.isin(second, first)]) if return_indices else values
