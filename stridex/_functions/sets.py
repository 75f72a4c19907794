"""Sets. Distinct values come sorted. Every NaN is distinct in the standard's functions, and not in NumPy's."""

from itertools import compress
from typing import NamedTuple

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import default_dtype, kind, result_type
from stridex._core.layout import normalize_axis
from stridex._functions import elementwise, indexing, manipulation, reductions, sorting, views
from stridex._functions.calling import as_array, call, call_many, require_concrete
from stridex._functions.operands import cast, promote_to_search
from stridex._kernels import ordering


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


def isin(x1: ArrayLike, x2: ArrayLike, /, *, invert: bool = False) -> Array:
    """Whether each element of `x1` equals some element of `x2`.

    >>> xp.isin(xp.arange(3), xp.asarray([2, 0]))
    Array([ True, False,  True], dtype=bool)
    """
    common, operands = promote_to_search(x1, x2)
    return call(ordering.isin, *operands, common=common, invert=bool(invert))


def _unique(name: str, x: ArrayLike, fields: tuple[str, ...]) -> list[Array]:
    """Cut the kernel's padded results to length, so that one compilation serves every count."""
    x = as_array(x)
    require_concrete(name, x)
    count, *results = call_many(ordering.unique, x, fields=fields, dtype=default_dtype("i"))
    keep = slice(int(count))
    return [each[... if field == "inverse_indices" else keep] for field, each in zip(fields, results, strict=True)]


def unique_all(x: ArrayLike, /) -> UniqueAllResult:
    """The distinct values, where each first occurs in the flattened `x`, the indices that rebuild `x`, and counts."""
    return UniqueAllResult(*_unique("unique_all", x, UniqueAllResult._fields))


def unique_counts(x: ArrayLike, /) -> UniqueCountsResult:
    """The distinct values, and how often each occurs.

    >>> xp.unique_counts(xp.asarray([3, 1, 3]))
    UniqueCountsResult(values=Array([1, 3], dtype=int32), counts=Array([1, 2], dtype=int32))
    """
    return UniqueCountsResult(*_unique("unique_counts", x, UniqueCountsResult._fields))


def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult:
    """The distinct values, and the indices into them that rebuild `x`."""
    return UniqueInverseResult(*_unique("unique_inverse", x, UniqueInverseResult._fields))


def unique_values(x: ArrayLike, /) -> Array:
    """The distinct values."""
    return _unique("unique_values", x, ("values",))[0]


def _distinct(x: ArrayLike, *, everything: bool = False, equal_nan: bool = True) -> list[Array]:
    """The values of `unique_all`, or `everything` that it gives; with `equal_nan`, the NaNs count as one."""
    x = as_array(x)
    values, *rest = unique_all(x) if everything else (unique_values(x),)
    nans = int(reductions.count_nonzero(elementwise.isnan(x))) if equal_nan and kind(x.dtype) in "fc" else 0
    if nans > 1:  # they come last, each by itself: keep the first
        last = values.shape[0] - nans
        values = values[: last + 1]
        if rest:
            indices, inverse, counts = rest
            counts[last] = nans
            rest = [indices[: last + 1], elementwise.minimum(inverse, last), counts[: last + 1]]
    return [values, *rest]


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Array | tuple[Array, ...]:
    """The distinct values or slices, always sorted."""
    x, wanted = as_array(ar), (return_index, return_inverse, return_counts)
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


def intersect1d(
    ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, return_indices: bool = False
) -> Array | tuple[Array, Array, Array]:
    """The values in both arrays, and where each first occurs in them."""
    (first, in_first, *_), (second, in_second, *_) = _distinct(ar1, everything=True), _distinct(ar2, everything=True)
    shared = isin(first, second)
    values = cast(first[shared], result_type(first, second))
    return (values, in_first[shared], in_second[isin(second, first)]) if return_indices else values
