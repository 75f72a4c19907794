"""Sets. Distinct values come sorted. Every NaN is distinct in the standard's functions, and not in NumPy's."""

from itertools import compress
from typing import Any, NamedTuple, overload

import jax.numpy as jnp

from stridex._access.extents.alignment import align
from stridex._array import Array, ArrayLike, view_of, wrap
from stridex._core.dtypes import default_dtype, result_type
from stridex._core.extents import Extent
from stridex._core.layout import normalize_axis
from stridex._dispatch.functions import planned
from stridex._functions import indexing, manipulation, sorting, views
from stridex._functions.calling import any_array, call, call_each
from stridex._functions.creation import at_capacity, with_length
from stridex._functions.operands import cast, promote_to_search
from stridex._kernels import ordering
from stridex._lowering.scratch import reducing
from stridex._runtime.calls import launch, launch_many, prepare
from stridex._runtime.view import View


class UniqueAllResult(NamedTuple):
    """What `unique_all` returns."""

    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    """What `unique_counts` returns."""

    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    """What `unique_inverse` returns."""

    values: Array
    inverse_indices: Array


@planned
def isin(x1: ArrayLike, x2: ArrayLike, /, *, invert: bool = False) -> Array:
    """Whether each element of `x1` equals some element of `x2`.

    >>> xp.isin(xp.arange(3), xp.asarray([2, 0]))
    Array([ True, False,  True], dtype=bool)
    """
    common, (values, candidates) = promote_to_search(x1, x2)
    if None not in candidates.shape:
        return call_each(ordering.isin, values, whole=[candidates], common=common, invert=bool(invert))
    flat = views.ravel(candidates)
    found = isin(x1, at_capacity(flat)) & (views.length(flat) > 0)
    return ~found if invert else found


def _unique(
    x: ArrayLike, fields: tuple[str, ...], size: int | None, fill_value: ArrayLike | None, equal_nan: bool = False
) -> list[Array]:
    """The `fields` of `unique_all`. The kernel gives each as long as `x`, so one compilation serves every count."""
    x = any_array(x)
    flat = view_of(views.ravel(x))
    options = (("fields", fields), ("equal_nan", equal_nan), ("dtype", default_dtype("i")))
    rule = reducing((1,), (0,), False)
    alignment = align(ordering.unique, options, [flat], rule)
    planned = (
        prepare(ordering.unique, [flat], options) if alignment is None else alignment.prepare(ordering.unique, options)
    )
    count, *results = launch_many(planned)
    capacity = results[0].shape[0]
    distinct = Extent(capacity, count if count.is_traced else int(wrap(count))) if capacity else None
    found = {}
    for field, result in zip(fields, results, strict=True):
        if field == "inverse_indices":
            found[field] = _shaped_as(x, View.of(result.storage, extents=alignment and alignment.of(rule.frame)))
            continue
        found[field] = each = wrap(View.of(result.storage, extents=(distinct,)))
        if size is not None:
            first = wrap(result)[0] if capacity and field != "counts" else 0
            found[field] = with_length(each, size, first if field != "values" or fill_value is None else fill_value)
    return list(found.values())


def _shaped_as(x: Array, flat: View) -> Array:
    """A result for each element of `x`, in its shape."""
    view = view_of(x)
    if x.ndim == 1:
        return wrap(flat)
    if view.extents:
        return wrap(launch(prepare(jnp.reshape, [flat.full], (("shape", view.full.shape),), extents=view.extents)))
    return wrap(flat).reshape(x.shape)


def unique_all(x: ArrayLike, /, *, size: int | None = None, fill_value: ArrayLike | None = None) -> UniqueAllResult:
    """The distinct values, where each first occurs in the flattened `x`, the indices that rebuild `x`, and counts.

    As in JAX, `size` fixes how many there are. They are cut short, or filled up with `fill_value`, by default the least
    value, with the index of that value and a count of 0.
    """
    return UniqueAllResult(*_unique(x, UniqueAllResult._fields, size, fill_value))


def unique_counts(
    x: ArrayLike, /, *, size: int | None = None, fill_value: ArrayLike | None = None
) -> UniqueCountsResult:
    """The distinct values, and how often each occurs. `size` is as for `unique_all`.

    >>> xp.unique_counts(xp.asarray([3, 1, 3]))
    UniqueCountsResult(values=Array([1, 3], dtype=int32), counts=Array([1, 2], dtype=int32))
    """
    return UniqueCountsResult(*_unique(x, UniqueCountsResult._fields, size, fill_value))


def unique_inverse(
    x: ArrayLike, /, *, size: int | None = None, fill_value: ArrayLike | None = None
) -> UniqueInverseResult:
    """The distinct values, and the indices into them that rebuild `x`. `size` is as for `unique_all`."""
    return UniqueInverseResult(*_unique(x, UniqueInverseResult._fields, size, fill_value))


def unique_values(x: ArrayLike, /, *, size: int | None = None, fill_value: ArrayLike | None = None) -> Array:
    """The distinct values. `size` is as for `unique_all`."""
    return _unique(x, ("values",), size, fill_value)[0]


def _distinct(x: ArrayLike, *, everything: bool = False, equal_nan: bool = True) -> list[Array]:
    """The values of `unique_all`, or `everything` that it gives; with `equal_nan`, the NaNs count as one."""
    return _unique(x, UniqueAllResult._fields if everything else ("values",), None, None, bool(equal_nan))


@overload
def unique(ar: ArrayLike, *, axis: int | None = None, equal_nan: bool = True, sorted: bool = True) -> Array: ...
@overload
def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any: ...
def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct values or slices, always sorted."""
    x, wanted = any_array(ar), (return_index, return_inverse, return_counts)
    if axis is not None and (normalize_axis(axis, x.ndim), x.ndim) != (0, 1):
        _, *rest = unique_all(
            call(ordering.slice_ranks, x, axis=normalize_axis(axis, x.ndim), dtype=default_dtype("i"))
        )
        values = indexing.take(x, rest[0], axis=axis)
    else:
        values, *rest = _distinct(x, everything=any(wanted), equal_nan=equal_nan)
    return (values, *compress(rest, wanted)) if any(wanted) else values


def union1d(ar1: ArrayLike, ar2: ArrayLike) -> Array:
    """The values in either array."""
    return _distinct(manipulation.concat([ar1, ar2], axis=None))[0]


def setdiff1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """The values in the first array alone."""
    values = views.ravel(ar1) if assume_unique else _distinct(ar1)[0]
    return values[isin(values, ar2, invert=True)]


def setxor1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """The values in exactly one of the arrays."""
    return sorting.sort(manipulation.concat([setdiff1d(ar1, ar2, assume_unique), setdiff1d(ar2, ar1, assume_unique)]))


def intersect1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, return_indices: bool = False) -> Any:
    """The values in both arrays, and where each first occurs in them."""
    (first, in_first, *_), (second, in_second, *_) = _distinct(ar1, everything=True), _distinct(ar2, everything=True)
    shared = isin(first, second)
    values = cast(first[shared], result_type(first, second))
    return (values, in_first[shared], in_second[isin(second, first)]) if return_indices else values
