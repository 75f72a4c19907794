"""Sorting. Every sort is stable, and NaN goes last in either direction."""

from collections.abc import Sequence

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import complex64, default_dtype, kind, result_type
from stridex._core.layout import normalize_axis
from stridex._functions.calling import as_array, call
from stridex._functions.operands import as_arrays, cast, index_dtype
from stridex._functions.views import ravel
from stridex._kernels import ordering


def argsort(x: ArrayLike, /, axis: int | None = -1, *, descending: bool = False, stable: bool = True) -> Array:
    """The indices that sort `x` along `axis`; with `axis=None`, the flattened `x`.

    >>> xp.argsort(xp.asarray([1, 3, 1]), descending=True)
    Array([1, 0, 2], dtype=int32)
    """
    x, axis = (ravel(x), 0) if axis is None else (as_array(x), axis)
    axis = normalize_axis(axis, max(x.ndim, 1))
    return call(ordering.argsort, x, axis=axis, descending=bool(descending), dtype=index_dtype())


def sort(x: ArrayLike, /, axis: int | None = -1, *, descending: bool = False, stable: bool = True) -> Array:
    """A copy of `x` sorted along `axis`; with `axis=None`, flattened first."""
    x, axis = (ravel(x), 0) if axis is None else (as_array(x), axis)
    return call(ordering.sort, x, axis=normalize_axis(axis, x.ndim), descending=bool(descending))


def sort_complex(a: Array) -> Array:
    """Sorted along the last axis, and made complex."""
    narrow = kind(a.dtype) == "c" or (kind(a.dtype) in "iu" and a.dtype.itemsize <= 2)
    return cast(sort(a), result_type(a.dtype, complex64 if narrow else default_dtype("c")))


def lexsort(keys: Array | Sequence[ArrayLike], axis: int = -1) -> Array:
    """The order by several keys, of which the last counts most."""
    if len(keys) == 0:
        raise TypeError("lexsort needs at least one key")
    stacks = [keys] if isinstance(keys, Array) else [key[None] for key in as_arrays(*keys)]
    shapes = {stack.shape[1:] for stack in stacks}
    if len(shapes) > 1:
        raise ValueError(f"the keys of lexsort must have one shape, got {' and '.join(map(str, sorted(shapes)))}")
    axis = normalize_axis(axis, max(stacks[0].ndim - 1, 1))
    return call(ordering.lexsort, *stacks, axis=axis, dtype=index_dtype())
