"""The standard's statistical functions."""

from stridex import _dtypes
from stridex._array import Array, ArrayLike
from stridex._call import as_array, call, reduce
from stridex._dtypes import DTypeLike
from stridex._layout import Axes, normalize_axis
from stridex._math import reductions
from stridex._namespace.operands import accumulator_dtype, real_parameter


def _running(x: ArrayLike, axis: int | None, dtype: DTypeLike | None, include_initial: bool, multiply: bool) -> Array:
    x = as_array(x)
    if axis is None and x.ndim > 1:
        raise ValueError(f"a cumulative sum or product of more than one dimension needs an axis, got shape {x.shape}")
    axis = 0 if axis is None else normalize_axis(axis, x.ndim or 1)
    dtype = accumulator_dtype(x, dtype)
    return call(reductions.running, x, axis=axis, dtype=dtype, multiply=multiply, include_initial=bool(include_initial))


def _variance(x: ArrayLike, axis: Axes, correction: float, keepdims: bool, root: bool) -> Array:
    x = as_array(x)
    dtype = _dtypes.to_inexact(x.dtype)
    return reduce(reductions.variance, x, axis, keepdims, real_parameter(correction, dtype), dtype=dtype, root=root)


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
