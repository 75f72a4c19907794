"""Means, variances and quantiles."""

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import Casting, DTypeLike, kind
from stridex._core.layout import Axes
from stridex._functions.calling import any_array
from stridex._functions.operands import as_mask
from stridex._functions.quantiles import order_statistic
from stridex._functions.reductions import arithmetic_mean, variance
from stridex._kernels.quantiles import PICKING
from stridex.numpy._arguments import Out, store
from stridex.numpy._defaults import picks_dtype


def _casting(x: Array, skip_nan: bool) -> Casting:
    """Where NaN is skipped, a slice of nothing else gives NaN, which `out` must be able to hold."""
    return "same_kind" if skip_nan and kind(x.dtype) in "fc" else "unsafe"


def _mean(
    skip_nan: bool, a: ArrayLike, axis: Axes, dtype: DTypeLike | None, out: Out, keepdims: bool, where: ArrayLike
) -> Array:
    x = any_array(a)
    result = arithmetic_mean(x, axis, keepdims, dtype, mask=as_mask(where), skip_nan=skip_nan)
    return store(result, out, _casting(x, skip_nan))


@picks_dtype
def mean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """The arithmetic mean."""
    return _mean(False, a, axis, dtype, out, keepdims, where)


@picks_dtype
def nanmean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """The arithmetic mean, leaving out NaN."""
    return _mean(True, a, axis, dtype, out, keepdims, where)


def _variance(
    root: bool,
    skip_nan: bool,
    a: ArrayLike,
    axis: Axes,
    dtype: DTypeLike | None,
    out: Out,
    ddof: float,
    keepdims: bool,
    where: ArrayLike,
    mean: ArrayLike | None,
    correction: float | None,
) -> Array:
    if correction is not None and ddof != 0:
        raise ValueError("give ddof or correction, not both")
    x, ddof, mask = any_array(a), ddof if correction is None else correction, as_mask(where)
    result = variance(x, axis, keepdims, dtype, ddof, root=root, mask=mask, skip_nan=skip_nan, center=mean)
    return store(result, out, _casting(x, skip_nan))


@picks_dtype
def var(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> Array:
    """The variance."""
    return _variance(False, False, a, axis, dtype, out, ddof, keepdims, where, mean, correction)


@picks_dtype
def nanvar(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> Array:
    """The variance, leaving out NaN."""
    return _variance(False, True, a, axis, dtype, out, ddof, keepdims, where, mean, correction)


@picks_dtype
def std(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> Array:
    """The standard deviation."""
    return _variance(True, False, a, axis, dtype, out, ddof, keepdims, where, mean, correction)


@picks_dtype
def nanstd(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
) -> Array:
    """The standard deviation, leaving out NaN."""
    return _variance(True, True, a, axis, dtype, out, ddof, keepdims, where, mean, correction)


@picks_dtype
def median(
    a: ArrayLike, axis: Axes = None, out: Out = None, overwrite_input: bool = False, keepdims: bool = False
) -> Array:
    """The middle value. `overwrite_input` is a permission, which is not used."""
    return store(xp.median(a, axis, keepdims=keepdims), out, "unsafe")


@picks_dtype
def nanmedian(
    a: ArrayLike, axis: Axes = None, out: Out = None, overwrite_input: bool = False, keepdims: bool = False
) -> Array:
    """The middle value, leaving out NaN. `overwrite_input` is a permission, which is not used."""
    return store(xp.nanmedian(a, axis, keepdims=keepdims), out, "unsafe")


def _quantile(
    whole: int,
    skip_nan: bool,
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes,
    out: Out,
    method: str,
    keepdims: bool,
    weights: ArrayLike | None,
) -> Array:
    result = order_statistic(any_array(a), q, axis, method, keepdims, skip_nan=skip_nan, whole=whole, weights=weights)
    if not result.shape and method not in PICKING and getattr(out, "size", 0) == 1:
        result = result.reshape(getattr(out, "shape", ()))  # NumPy interpolates by a ufunc, which broadcasts into `out`
    return store(result, out, "unsafe")


@picks_dtype
def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """The values below which the fractions `q` of the elements lie."""
    return _quantile(1, False, a, q, axis, out, method, keepdims, weights)


@picks_dtype
def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """The values below which the fractions `q` of the elements lie, leaving out NaN."""
    return _quantile(1, True, a, q, axis, out, method, keepdims, weights)


@picks_dtype
def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """The values below which `q` per cent of the elements lie."""
    return _quantile(100, False, a, q, axis, out, method, keepdims, weights)


@picks_dtype
def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """The values below which `q` per cent of the elements lie, leaving out NaN."""
    return _quantile(100, True, a, q, axis, out, method, keepdims, weights)
