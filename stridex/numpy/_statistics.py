"""Means, variances and quantiles."""

from typing import Protocol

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
from stridex.numpy._defaults import picks_dtype
from stridex.numpy._factories import PublicFunction, named


def _casting(x: Array, skip_nan: bool) -> Casting:
    """With `skip_nan`, a slice that is all NaN gives NaN, so `out` must have a floating dtype."""
    return "same_kind" if skip_nan and kind(x.dtype) in "fc" else "unsafe"


def _mean(
    skip_nan: bool, a: ArrayLike, axis: Axes, dtype: DTypeLike | None, out: Out, keepdims: bool, where: ArrayLike
) -> Array:
    x = any_array(a)
    result = arithmetic_mean(x, axis, keepdims, dtype, mask=as_mask(where), skip_nan=skip_nan)
    return store(result, out, _casting(x, skip_nan))


@planned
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


@planned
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


class _Variance(PublicFunction, Protocol):
    def __call__(
        self,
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
        """The variance or the standard deviation. The `nan` forms leave out NaN."""


def _variance(name: str, doc: str, *, root: bool = False, skip_nan: bool = False) -> _Variance:
    def function(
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
        result = variance(x, axis, keepdims, dtype, ddof, root=root, mask=mask, skip_nan=skip_nan, center=mean)
        return store(result, out, _casting(x, skip_nan))

    return planned(picks_dtype(named(function, name, doc)))


var = _variance("var", "The variance.")
nanvar = _variance("nanvar", "The variance, leaving out NaN.", skip_nan=True)
std = _variance("std", "The standard deviation.", root=True)
nanstd = _variance("nanstd", "The standard deviation, leaving out NaN.", root=True, skip_nan=True)


@planned
@picks_dtype
def median(
    a: ArrayLike, axis: Axes = None, out: Out = None, overwrite_input: bool = False, keepdims: bool = False
) -> Array:
    """The middle value. `a` is never overwritten, whatever `overwrite_input` says."""
    return store(xp.median(a, axis, keepdims=keepdims), out, "unsafe")


@planned
@picks_dtype
def nanmedian(
    a: ArrayLike, axis: Axes = None, out: Out = None, overwrite_input: bool = False, keepdims: bool = False
) -> Array:
    """The middle value, leaving out NaN. `a` is never overwritten, whatever `overwrite_input` says."""
    return store(xp.nanmedian(a, axis, keepdims=keepdims), out, "unsafe")


class _Quantile(PublicFunction, Protocol):
    def __call__(
        self,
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
        """The values below which `q` of the elements lie, as fractions or per cent. The `nan` forms leave out NaN."""


def _quantile(name: str, doc: str, *, whole: int, skip_nan: bool = False) -> _Quantile:
    def function(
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
        result = order_statistic(x, q, axis, method, keepdims, skip_nan=skip_nan, whole=whole, weights=weights)
        if not result.shape and method not in PICKING and getattr(out, "size", 0) == 1:
            # NumPy interpolates with a ufunc, which broadcasts a scalar result into `out`.
            result = result.reshape(getattr(out, "shape", ()))
        return store(result, out, "unsafe")

    return planned(picks_dtype(named(function, name, doc)))


_FRACTIONS = "The values below which the fractions `q` of the elements lie"
_PER_CENT = "The values below which `q` per cent of the elements lie"

quantile = _quantile("quantile", f"{_FRACTIONS}.", whole=1)
nanquantile = _quantile("nanquantile", f"{_FRACTIONS}, leaving out NaN.", whole=1, skip_nan=True)
percentile = _quantile("percentile", f"{_PER_CENT}.", whole=100)
nanpercentile = _quantile("nanpercentile", f"{_PER_CENT}, leaving out NaN.", whole=100, skip_nan=True)
