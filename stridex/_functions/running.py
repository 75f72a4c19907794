"""Running sums and products."""

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import DTypeLike
from stridex._core.layout import normalize_axis
from stridex._functions.calling import as_array, call
from stridex._functions.operands import accumulator_dtype
from stridex._functions.views import along
from stridex._kernels import reductions


def _running(
    x: ArrayLike,
    axis: int | None,
    dtype: DTypeLike | None,
    include_initial: bool = False,
    *,
    multiply: bool,
    skip_nan: bool = False,
) -> Array:
    x = as_array(x)
    if axis is None and x.ndim > 1:
        raise ValueError(f"a cumulative sum or product of more than one dimension needs an axis, got shape {x.shape}")
    axis = 0 if axis is None else normalize_axis(axis, x.ndim or 1)
    options = {"multiply": multiply, "include_initial": bool(include_initial), "skip_nan": skip_nan}
    return call(reductions.running, x, axis=axis, dtype=accumulator_dtype(x, dtype), **options)


def cumulative_prod(
    x: ArrayLike, /, *, axis: int | None = None, dtype: DTypeLike | None = None, include_initial: bool = False
) -> Array:
    """Running product along `axis`, starting with one if `include_initial`."""
    return _running(x, axis, dtype, include_initial, multiply=True)


def cumulative_sum(
    x: ArrayLike, /, *, axis: int | None = None, dtype: DTypeLike | None = None, include_initial: bool = False
) -> Array:
    """Running sum along `axis`, starting with zero if `include_initial`.

    >>> xp.cumulative_sum(xp.asarray([1, 2, 3]), include_initial=True)
    Array([0, 1, 3, 6], dtype=int32)
    """
    return _running(x, axis, dtype, include_initial, multiply=False)


def cumsum(x: ArrayLike, /, axis: int | None = None, *, dtype: DTypeLike | None = None) -> Array:
    """Running sum along `axis`, or along the flattened array.

    >>> xp.cumsum(xp.asarray([[1, 2], [3, 4]]))
    Array([ 1,  3,  6, 10], dtype=int32)
    """
    return _running(*along(x, axis), dtype, multiply=False)


def cumprod(x: ArrayLike, /, axis: int | None = None, *, dtype: DTypeLike | None = None) -> Array:
    """Running product along `axis`, or along the flattened array."""
    return _running(*along(x, axis), dtype, multiply=True)


def nancumsum(x: ArrayLike, /, axis: int | None = None, *, dtype: DTypeLike | None = None) -> Array:
    """Running sum along `axis`, or along the flattened array, taking NaN as 0."""
    return _running(*along(x, axis), dtype, multiply=False, skip_nan=True)


def nancumprod(x: ArrayLike, /, axis: int | None = None, *, dtype: DTypeLike | None = None) -> Array:
    """Running product along `axis`, or along the flattened array, taking NaN as 1."""
    return _running(*along(x, axis), dtype, multiply=True, skip_nan=True)
