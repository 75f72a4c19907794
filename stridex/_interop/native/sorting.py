"""Sorting, searching and sets."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np

from stridex import _namespace as xp
from stridex._array import Array
from stridex._call import as_array
from stridex._dtypes import default_dtype, kind
from stridex._extras.host import frozen
from stridex._interop.arguments import cast
from stridex._interop.delegation import delegate, run
from stridex._interop.native.registry import implements
from stridex._interop.routes import route
from stridex._layout import as_ints, normalize_axis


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
    if a.size and not all(-length <= k < length for k in as_ints(frozen(kth))):
        raise ValueError(f"kth must lie in [{-length}, {length}), got {kth}")
    return arrange(a, axis=axis)


@implements(np.lexsort)
def lexsort(keys: Any, axis: int = -1) -> Any:
    """The order by several keys, of which the last counts most."""
    return run(jnp.lexsort, route(lists="keys", indices=True), {"keys": keys, "axis": axis}, ("keys",))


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
        found = delegate(np.unique, x, *map(bool, wanted[1:]), axis=axis, equal_nan=False)
        return (found[0], *(cast(each, default_dtype("i")) for each in found[1:])) if any(wanted[1:]) else found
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
