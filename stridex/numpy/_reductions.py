"""Reductions. Those that share a signature share a function, whose leading parameters tell them apart."""

from collections.abc import Callable
from functools import partial

import numpy as np

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import DTypeLike, HostArray, result_type
from stridex._core.layout import Axes
from stridex._functions.calling import as_array
from stridex._functions.operands import as_mask
from stridex._functions.quantiles import order_statistic
from stridex._functions.reductions import arithmetic_mean, extreme, total, truth, variance
from stridex.numpy._arguments import Out, store


def _over(a: ArrayLike, axis: Axes) -> tuple[Array, Axes]:
    """The array and its axes. NumPy lets a 0-d array be reduced along axis 0 or -1."""
    x = as_array(a)
    return x, None if x.ndim == 0 and axis in (0, -1) else axis


def _accumulator(x: Array, dtype: DTypeLike | None, out: Out) -> DTypeLike | None:
    """With no `dtype`, NumPy accumulates in a type that holds that of `out` too."""
    return result_type(x.dtype, out.dtype) if dtype is None and isinstance(out, Array | np.ndarray) else dtype


def _total(
    multiply: bool,
    skip_nan: bool,
    /,
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array | HostArray:
    x, axis = _over(a, axis)
    dtype, mask = _accumulator(x, dtype, out), as_mask(where)
    result = total(x, axis, keepdims, dtype, multiply=multiply, mask=mask, skip_nan=skip_nan, initial=initial)
    return store(result, out, "unsafe")


sum, nansum = partial(_total, False, False), partial(_total, False, True)
prod, nanprod = partial(_total, True, False), partial(_total, True, True)


def _extreme(
    highest: bool,
    skip_nan: bool,
    /,
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array | HostArray:
    result = extreme(
        *_over(a, axis), keepdims, highest=highest, mask=as_mask(where), skip_nan=skip_nan, initial=initial
    )
    return store(result, out, "unsafe")


max, nanmax = partial(_extreme, True, False), partial(_extreme, True, True)
min, nanmin = partial(_extreme, False, False), partial(_extreme, False, True)
amax, amin = max, min


def ptp(a: ArrayLike, axis: Axes = None, out: Out = None, keepdims: bool = False) -> Array | HostArray:
    """The maximum less the minimum."""
    return store(xp.max(a, axis=axis, keepdims=keepdims) - xp.min(a, axis=axis, keepdims=keepdims), out)


def _truth(
    every: bool, /, a: ArrayLike, axis: Axes = None, out: Out = None, keepdims: bool = False, *, where: ArrayLike = True
) -> Array | HostArray:
    return store(truth(*_over(a, axis), keepdims, every=every, mask=as_mask(where)), out, "unsafe")


all, any = partial(_truth, True), partial(_truth, False)


def _mean(
    skip_nan: bool,
    /,
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array | HostArray:
    result = arithmetic_mean(as_array(a), axis, keepdims, dtype, mask=as_mask(where), skip_nan=skip_nan)
    return store(result, out, "unsafe")


mean, nanmean = partial(_mean, False), partial(_mean, True)


def _variance(
    root: bool,
    skip_nan: bool,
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
) -> Array | HostArray:
    if correction is not None and ddof != 0:
        raise ValueError("give ddof or correction, not both")
    ddof, mask = ddof if correction is None else correction, as_mask(where)
    result = variance(as_array(a), axis, keepdims, dtype, ddof, root=root, mask=mask, skip_nan=skip_nan, center=mean)
    return store(result, out, "unsafe")


var, nanvar = partial(_variance, False, False), partial(_variance, False, True)
std, nanstd = partial(_variance, True, False), partial(_variance, True, True)


def _position(
    find: Callable[..., Array], /, a: ArrayLike, axis: int | None = None, out: Out = None, *, keepdims: bool = False
) -> Array | HostArray:
    return store(find(a, axis=axis, keepdims=keepdims), out)


argmax, nanargmax = partial(_position, xp.argmax), partial(_position, xp.nanargmax)
argmin, nanargmin = partial(_position, xp.argmin), partial(_position, xp.nanargmin)


def count_nonzero(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """How many elements are nonzero."""
    return xp.count_nonzero(*_over(a, axis), keepdims=keepdims)


def _running(
    accumulate: Callable[..., Array],
    /,
    a: ArrayLike,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
) -> Array | HostArray:
    x = as_array(a)
    return store(accumulate(x, axis, dtype=_accumulator(x, dtype, out)), out, "unsafe")


cumsum, nancumsum = partial(_running, xp.cumsum), partial(_running, xp.nancumsum)
cumprod, nancumprod = partial(_running, xp.cumprod), partial(_running, xp.nancumprod)


def _cumulative(
    accumulate: Callable[..., Array],
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    include_initial: bool = False,
) -> Array | HostArray:
    x = as_array(x)
    result = accumulate(x, axis=axis, dtype=_accumulator(x, dtype, out), include_initial=include_initial)
    return store(result, out, "unsafe")


cumulative_sum, cumulative_prod = partial(_cumulative, xp.cumulative_sum), partial(_cumulative, xp.cumulative_prod)


def _median(
    reduce: Callable[..., Array],
    /,
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array | HostArray:
    """`overwrite_input` is a permission, which is not used."""
    return store(reduce(a, axis, keepdims=keepdims), out, "unsafe")


median, nanmedian = partial(_median, xp.median), partial(_median, xp.nanmedian)


def _quantile(
    whole: int,
    skip_nan: bool,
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
) -> Array | HostArray:
    result = order_statistic(as_array(a), q, axis, method, keepdims, skip_nan=skip_nan, whole=whole, weights=weights)
    return store(result, out, "unsafe")


quantile, nanquantile = partial(_quantile, 1, False), partial(_quantile, 1, True)
percentile, nanpercentile = partial(_quantile, 100, False), partial(_quantile, 100, True)
