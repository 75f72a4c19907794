"""Means, variances and quantiles."""

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import Casting, DTypeLike, kind
from stridex._core.layout import Axes
from stridex._dispatch.functions import planned
from stridex._functions.calling import any_array
from stridex._functions.operands import as_mask
from stridex._functions.quantiles import order_statistic
from stridex._functions.reductions import arithmetic_mean, variance
from stridex._kernels.quantiles import PICKING
from stridex.numpy._arguments import Out, store
from stridex.numpy._variants import Options, variants


def _casting(x: Array, options: Options) -> Casting:
    """With `skip_nan`, a slice that is all NaN gives NaN, so `out` must have a floating dtype."""
    return "same_kind" if options.get("skip_nan") and kind(x.dtype) in "fc" else "unsafe"


@variants
def _mean(
    options: Options,
    /,
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    x = any_array(a)
    return store(arithmetic_mean(x, axis, keepdims, dtype, mask=as_mask(where), **options), out, _casting(x, options))


mean = _mean("mean", "The arithmetic mean.")
nanmean = _mean("nanmean", "The arithmetic mean, leaving out NaN.", skip_nan=True)


@variants
def _variance(
    options: Options,
    /,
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
    if correction is not None and ddof != 0:
        raise ValueError("give ddof or correction, not both")
    x, ddof, mask = any_array(a), ddof if correction is None else correction, as_mask(where)
    result = variance(x, axis, keepdims, dtype, ddof, mask=mask, center=mean, **options)
    return store(result, out, _casting(x, options))


var = _variance("var", "The variance.")
nanvar = _variance("nanvar", "The variance, leaving out NaN.", skip_nan=True)
std = _variance("std", "The standard deviation.", root=True)
nanstd = _variance("nanstd", "The standard deviation, leaving out NaN.", root=True, skip_nan=True)


@planned
def median(
    a: ArrayLike, axis: Axes = None, out: Out = None, overwrite_input: bool = False, keepdims: bool = False
) -> Array:
    """The middle value. `a` is never overwritten, whatever `overwrite_input` says."""
    return store(xp.median(a, axis, keepdims=keepdims), out, "unsafe")


@planned
def nanmedian(
    a: ArrayLike, axis: Axes = None, out: Out = None, overwrite_input: bool = False, keepdims: bool = False
) -> Array:
    """The middle value, leaving out NaN. `a` is never overwritten, whatever `overwrite_input` says."""
    return store(xp.nanmedian(a, axis, keepdims=keepdims), out, "unsafe")


@variants
def _quantile(
    options: Options,
    /,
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
    x = any_array(a)
    result = order_statistic(x, q, axis, method, keepdims, weights=weights, **options)
    if not result.shape and method not in PICKING and getattr(out, "size", 0) == 1:
        # NumPy interpolates with a ufunc, which broadcasts a scalar result into `out`.
        result = result.reshape(getattr(out, "shape", ()))
    return store(result, out, "unsafe")


_FRACTIONS = "The values below which the fractions `q` of the elements lie"
_PER_CENT = "The values below which `q` per cent of the elements lie"

quantile = _quantile("quantile", f"{_FRACTIONS}.", whole=1)
nanquantile = _quantile("nanquantile", f"{_FRACTIONS}, leaving out NaN.", whole=1, skip_nan=True)
percentile = _quantile("percentile", f"{_PER_CENT}.", whole=100)
nanpercentile = _quantile("nanpercentile", f"{_PER_CENT}, leaving out NaN.", whole=100, skip_nan=True)
