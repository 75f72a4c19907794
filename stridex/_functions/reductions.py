"""The standard's statistical functions."""

from stridex._array import Array, ArrayLike
from stridex._core import dtypes as _dtypes
from stridex._core.dtypes import DTypeLike, as_dtype, kind
from stridex._core.layout import Axes
from stridex._functions.calling import as_array, reduce
from stridex._functions.operands import accumulator_dtype, index_dtype, real_parameter
from stridex._functions.partial_reductions import reduce_part, variance
from stridex._kernels import reductions


def _variance(x: ArrayLike, axis: Axes, correction: float, keepdims: bool, root: bool) -> Array:
    x = as_array(x)
    dtype = _dtypes.to_inexact(x.dtype)
    return reduce(reductions.variance, x, axis, keepdims, real_parameter(correction, dtype), dtype=dtype, root=root)


def max(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The largest element over `axis`; NaN if there is one."""
    return reduce(reductions.largest, x, axis, keepdims)


def mean(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Arithmetic mean over `axis`; integers give the default floating dtype."""
    x = as_array(x)
    return reduce(reductions.mean, x, axis, keepdims, dtype=_dtypes.to_inexact(x.dtype))


def min(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The smallest element over `axis`; NaN if there is one."""
    return reduce(reductions.smallest, x, axis, keepdims)


def prod(x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Array:
    """Product over `axis`, in `dtype`; by default, integers narrower than the default one are widened."""
    x = as_array(x)
    return reduce(reductions.product, x, axis, keepdims, dtype=accumulator_dtype(x, dtype))


def std(x: ArrayLike, /, axis: Axes = None, *, correction: float = 0.0, keepdims: bool = False) -> Array:
    """Standard deviation over `axis`: the square root of `var`."""
    return _variance(x, axis, correction, keepdims, root=True)


def sum(x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Array:
    """Sum over `axis`, in `dtype`; by default, integers narrower than the default one are widened.

    >>> xp.sum(xp.asarray([200, 200], dtype=xp.uint8))
    Array(400, dtype=uint32)
    """
    x = as_array(x)
    return reduce(reductions.total, x, axis, keepdims, dtype=accumulator_dtype(x, dtype))


def var(x: ArrayLike, /, axis: Axes = None, *, correction: float = 0.0, keepdims: bool = False) -> Array:
    """Variance over `axis`, dividing by the count less `correction`; NaN unless that is positive.

    >>> xp.var(xp.asarray([1.0, 3.0]), correction=1)
    Array(2., dtype=float32)
    """
    return _variance(x, axis, correction, keepdims, root=False)


def _refuse_out(name: str, out: object) -> None:
    if out is not None:
        raise TypeError(f"stridex.{name} returns a new array; to write into `out`, call numpy.{name}")


def all(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False, out: None = None) -> Array:
    """Whether every element over `axis` is nonzero. `out` is for xarray, which passes NumPy's `out=None` on."""
    _refuse_out("all", out)
    return reduce(reductions.every, x, axis, keepdims)


def any(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False, out: None = None) -> Array:
    """Whether some element over `axis` is nonzero. `out` is as for `all`."""
    _refuse_out("any", out)
    return reduce(reductions.some, x, axis, keepdims)


def count_nonzero(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The number of nonzero elements over `axis`."""
    return reduce(reductions.count_nonzero, x, axis, keepdims, dtype=index_dtype())


def nansum(x: ArrayLike, /, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False) -> Array:
    """Sum over `axis`, taking NaN as 0.

    >>> xp.nansum(xp.asarray([1.0, xp.nan, 2.0]))
    Array(3., dtype=float32)
    """
    x = as_array(x)
    return reduce_part(reductions.total, x, axis, keepdims, skip_nan=True, dtype=accumulator_dtype(x, dtype))


def nanprod(x: ArrayLike, /, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False) -> Array:
    """Product over `axis`, taking NaN as 1."""
    x = as_array(x)
    return reduce_part(reductions.product, x, axis, keepdims, skip_nan=True, dtype=accumulator_dtype(x, dtype))


def nanmin(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Smallest number over `axis`; NaN where there is none."""
    return reduce_part(reductions.extreme_or_nan, as_array(x), axis, keepdims, skip_nan=True, highest=False)


def nanmax(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Largest number over `axis`; NaN where there is none."""
    return reduce_part(reductions.extreme_or_nan, as_array(x), axis, keepdims, skip_nan=True, highest=True)


def nanmean(x: ArrayLike, /, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False) -> Array:
    """Mean of the numbers over `axis`; NaN where there is none.

    >>> xp.nanmean(xp.asarray([[1.0, xp.nan], [3.0, xp.nan]]), axis=0)
    Array([ 2., nan], dtype=float32)
    """
    return mean(as_array(x), axis, inexact_or_none(dtype), keepdims, mask=None, skip_nan=True)


def nanvar(
    x: ArrayLike, /, axis: Axes = None, *, dtype: DTypeLike | None = None, ddof: float = 0, keepdims: bool = False
) -> Array:
    """Variance of the numbers over `axis`, divided by their count less `ddof`."""
    return variance(as_array(x), axis, inexact_or_none(dtype), ddof, keepdims, root=False, mask=None, skip_nan=True)


def nanstd(
    x: ArrayLike, /, axis: Axes = None, *, dtype: DTypeLike | None = None, ddof: float = 0, keepdims: bool = False
) -> Array:
    """Square root of `nanvar`."""
    return variance(as_array(x), axis, inexact_or_none(dtype), ddof, keepdims, root=True, mask=None, skip_nan=True)


def inexact_or_none(dtype: DTypeLike | None) -> DTypeLike | None:
    """The `dtype` of a result that may be NaN."""
    if dtype is not None and kind(as_dtype(dtype)) not in "fc":
        raise TypeError(f"dtype must be a floating type, got {as_dtype(dtype)}")
    return dtype
