"""Reductions. Every form runs the namespace's kernels, which take a mask for `where` and for skipping NaN."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import stridex as xp
from stridex._array import Array
from stridex._core.dtypes import DType, convert_scalar, float32, kind, result_type, scalar_kind
from stridex._core.layout import broadcasts_to, normalize_axes
from stridex._functions import partial_reductions
from stridex._functions.calling import as_array, call_many
from stridex._functions.operands import accumulator_dtype, as_arrays, as_mask, cast
from stridex._functions.partial_reductions import Reduction, reduce_part
from stridex._functions.quantiles import order_statistic
from stridex._functions.reductions import inexact_or_none
from stridex._functions.static_values import peek
from stridex._functions.weights import align_weights
from stridex._kernels import arithmetic, reductions
from stridex.numpy._arguments import store
from stridex.numpy._registry import implements

__all__: list[str] = []

Function = Callable[..., Any]


def _axes(x: Array, axis: Any) -> Any:
    """NumPy lets a 0-d array be reduced along axis 0 or -1."""
    return None if x.ndim == 0 and axis in (0, -1) else axis


def _mask(x: Array, where: Any) -> Array | None:
    mask = as_mask(where)
    if mask is not None and not broadcasts_to(mask.shape, x.shape):
        raise ValueError(f"where of shape {mask.shape} cannot be broadcast to shape {x.shape}")
    return mask


def _start(initial: Any, dtype: DType) -> Any:
    start = convert_scalar(initial, dtype) if scalar_kind(initial) else cast(as_array(initial), dtype)
    if start.shape:
        raise ValueError(f"initial must be one number, got shape {start.shape}")
    return start


def _accumulator(x: Array, dtype: Any, out: Any) -> Any:
    """With no `dtype`, NumPy accumulates in a type that holds that of `out` too."""
    return result_type(x.dtype, out.dtype) if dtype is None and isinstance(out, Array | np.ndarray) else dtype


@implements(np.sum, reductions.total, False)
@implements(np.prod, reductions.product, False)
@implements(np.nansum, reductions.total, True)
@implements(np.nanprod, reductions.product, True)
def total(
    kernel: Reduction,
    skip_nan: bool,
    /,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """A sum or a product."""
    x = as_array(a)
    dtype, mask = _accumulator(x, dtype, out), _mask(x, where)
    if mask is None and not skip_nan:
        result = (xp.sum if kernel is reductions.total else xp.prod)(x, _axes(x, axis), dtype, keepdims=keepdims)
    else:
        dtype = accumulator_dtype(x, dtype)
        result = reduce_part(kernel, x, _axes(x, axis), keepdims, mask=mask, skip_nan=skip_nan, dtype=dtype)
    if initial is not None:
        result = (xp.add if kernel is reductions.total else xp.multiply)(result, _start(initial, result.dtype))
    return store(result, out, "unsafe")


@implements(np.max, np.maximum, xp.max)
@implements(np.amax, np.maximum, xp.max)
@implements(np.min, np.minimum, xp.min)
@implements(np.amin, np.minimum, xp.min)
@implements(np.nanmax, np.fmax, xp.nanmax)
@implements(np.nanmin, np.fmin, xp.nanmin)
def extreme(
    pick: Function,
    reduce: Function,
    /,
    a: Any,
    axis: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    """A maximum or a minimum."""
    x = as_array(a)
    if initial is None and where is True:
        return store(reduce(x, axis=_axes(x, axis), keepdims=keepdims), out, "unsafe")
    if initial is None:
        raise ValueError("a minimum or maximum has no identity, so `where` needs `initial`")
    start, mask = _start(initial, x.dtype), _mask(x, where)
    x = x if mask is None else xp.where(mask, x, start)
    if x.size == 0:
        return store(xp.full_like(xp.any(x, axis=axis, keepdims=keepdims), start, dtype=x.dtype), out, "unsafe")
    return store(pick(reduce(x, axis=_axes(x, axis), keepdims=keepdims), start), out, "unsafe")


@implements(np.ptp)
def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    """The maximum less the minimum."""
    return store(xp.max(a, axis=axis, keepdims=keepdims) - xp.min(a, axis=axis, keepdims=keepdims), out)


@implements(np.all, reductions.every, xp.all)
@implements(np.any, reductions.some, xp.any)
def truth(
    kernel: Reduction,
    reduce: Function,
    /,
    a: Any,
    axis: Any = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Any:
    """Whether all, or any, elements are nonzero."""
    x = as_array(a)
    if where is True:
        return store(reduce(x, axis=_axes(x, axis), keepdims=keepdims), out, "unsafe")
    return store(reduce_part(kernel, x, _axes(x, axis), keepdims, mask=_mask(x, where)), out, "unsafe")


@implements(np.mean, False)
@implements(np.nanmean, True)
def mean(
    skip_nan: bool,
    /,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Any:
    """The arithmetic mean."""
    x = as_array(a)
    if where is True and dtype is None and not skip_nan:
        return store(xp.mean(x, axis, keepdims=keepdims), out, "unsafe")
    dtype = inexact_or_none(dtype) if skip_nan and kind(x.dtype) in "fc" else dtype
    result = partial_reductions.mean(x, axis, dtype, keepdims, mask=_mask(x, where), skip_nan=skip_nan)
    return store(result, out, "unsafe")


@implements(np.average)
def average(a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False) -> Any:
    """The weighted mean; if `returned`, with the sum of the weights."""
    if weights is None:
        x = as_array(a)
        result = xp.mean(x, axis, keepdims=keepdims)
        return (result, xp.full_like(result, x.size / result.size)) if returned else result
    x, weights = as_arrays(a, weights)
    axes, dtype = normalize_axes(axis, x.ndim), result_type(x.dtype, weights.dtype, 0.0)
    weights = align_weights(x, weights, axis)
    result, scale, weightless = call_many(_average, x, weights, axis=axes, keepdims=bool(keepdims), dtype=dtype)
    if peek(weightless):
        raise ZeroDivisionError("the weights sum to zero, so they cannot be normalized")
    return (result, scale) if returned else result


def _average(
    x: jax.Array, weights: jax.Array, *, axis: tuple[int, ...], keepdims: bool, dtype: DType
) -> tuple[jax.Array, ...]:
    working = result_type(dtype, float32)
    x, weights = x.astype(working), weights.astype(working)
    moment, scale = (reductions.total(v, axis=axis, keepdims=keepdims, dtype=working) for v in (x * weights, weights))
    result = arithmetic.divide(moment, scale).astype(dtype)
    return result, jnp.broadcast_to(scale, result.shape).astype(dtype), jnp.any(scale == 0)


@implements(np.var, False, False)
@implements(np.std, True, False)
@implements(np.nanvar, False, True)
@implements(np.nanstd, True, True)
def spread(
    root: bool,
    skip_nan: bool,
    /,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> Any:
    """The variance or the standard deviation."""
    if correction is not None and ddof != 0:
        raise ValueError("give ddof or correction, not both")
    x, ddof = as_array(a), ddof if correction is None else correction
    if where is True and mean is None and dtype is None and not skip_nan:
        return store((xp.std if root else xp.var)(x, axis, correction=ddof, keepdims=keepdims), out, "unsafe")
    center = None if mean is None else as_arrays(x, mean)[1]
    if center is not None and not broadcasts_to(center.shape, x.shape):
        raise ValueError(f"a mean of shape {center.shape} cannot be broadcast to shape {x.shape}")
    dtype = inexact_or_none(dtype) if skip_nan and kind(x.dtype) in "fc" else dtype
    result = partial_reductions.variance(
        x, axis, dtype, ddof, keepdims, root=root, mask=_mask(x, where), skip_nan=skip_nan, center=center
    )
    return store(result, out, "unsafe")


@implements(np.argmax, xp.argmax)
@implements(np.argmin, xp.argmin)
@implements(np.nanargmax, xp.nanargmax)
@implements(np.nanargmin, xp.nanargmin)
def position(find: Function, /, a: Any, axis: Any = None, out: Any = None, *, keepdims: bool = False) -> Any:
    """Where the maximum or minimum lies."""
    return store(find(a, axis=axis, keepdims=keepdims), out)


@implements(np.count_nonzero)
def count_nonzero(a: Array, axis: Any = None, *, keepdims: bool = False) -> Array:
    """How many elements are nonzero."""
    return xp.count_nonzero(a, axis=_axes(a, axis), keepdims=keepdims)


@implements(np.cumsum, xp.cumsum)
@implements(np.cumprod, xp.cumprod)
@implements(np.nancumsum, xp.nancumsum)
@implements(np.nancumprod, xp.nancumprod)
def running(accumulate: Function, /, a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    """A running sum or product, by default of the flattened array."""
    x = as_array(a)
    return store(accumulate(x, axis, dtype=_accumulator(x, dtype, out)), out, "unsafe")


@implements(np.cumulative_sum, xp.cumulative_sum)
@implements(np.cumulative_prod, xp.cumulative_prod)
def cumulative(
    accumulate: Function,
    x: Any,
    /,
    *,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    include_initial: bool = False,
) -> Any:
    """A running sum or product, in the standard's form."""
    x = as_array(x)
    result = accumulate(x, axis=axis, dtype=_accumulator(x, dtype, out), include_initial=include_initial)
    return store(result, out, "unsafe")


@implements(np.median, xp.median)
@implements(np.nanmedian, xp.nanmedian)
def median(
    reduce: Function,
    /,
    a: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Any:
    """The middle value. `overwrite_input` is a permission, which is not used."""
    return store(reduce(a, axis, keepdims=keepdims), out, "unsafe")


@implements(np.quantile, False, 1)
@implements(np.percentile, False, 100)
@implements(np.nanquantile, True, 1)
@implements(np.nanpercentile, True, 100)
def quantile(
    skip_nan: bool,
    whole: int,
    /,
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Any = None,
) -> Any:
    """The values below which `q` parts in `whole` of the data lie."""
    result = order_statistic(as_array(a), q, axis, method, keepdims, skip_nan=skip_nan, whole=whole, weights=weights)
    return store(result, out, "unsafe")


@implements(np.bincount)
def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> Array:
    """How often each integer occurs."""
    return xp.bincount(x, weights, minlength)
