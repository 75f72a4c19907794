"""The standard's sorting functions. Every sort is stable, and NaN goes last in either direction."""

from stridex._array import Array, ArrayLike
from stridex._core.layout import normalize_axis
from stridex._functions.calling import as_array, call
from stridex._functions.operands import index_dtype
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
