"""The standard's set functions. Distinct values come sorted, and every NaN is distinct."""

from typing import NamedTuple

from stridex._array import Array, ArrayLike
from stridex._functions.calling import as_array, call, call_many, require_concrete
from stridex._functions.operands import index_dtype, promote_to_search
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
    count, *results = call_many(ordering.unique, x, fields=fields, dtype=index_dtype())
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
