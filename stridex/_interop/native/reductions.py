"""Reductions. The everyday forms go straight to the namespace; `where`, `initial` and `mean` go to `jax.numpy`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from stridex import _extras
from stridex import _namespace as xp
from stridex._array import Array
from stridex._call import as_array
from stridex._dtypes import as_dtype, convert_scalar, kind, result_type, scalar_kind, to_inexact
from stridex._extras.host import peek
from stridex._interop.arguments import cast, store
from stridex._interop.delegation import delegate
from stridex._interop.native.registry import implements
from stridex._layout import broadcasts_to, normalize_axes
from stridex._namespace.operands import accumulator_dtype

Function = Callable[..., Any]


def _axes(x: Array, axis: Any) -> Any:
    """NumPy lets a 0-d array be reduced along axis 0 or -1."""
    return None if x.ndim == 0 and axis in (0, -1) else axis


def _mask(x: Array, where: Any) -> Array:
    mask = as_array(where)
    if kind(mask.dtype) != "b":
        raise TypeError(f"where must be boolean, got {mask.dtype}")
    if not broadcasts_to(mask.shape, x.shape):
        raise ValueError(f"where of shape {mask.shape} cannot be broadcast to shape {x.shape}")
    return mask


def _masked(func: Function, x: Array, axis: Any, keepdims: bool, where: Any, **options: Any) -> Array:
    """Delegate one of the rarer forms."""
    options["where"] = None if where is True else _mask(x, where)
    given = {name: value for name, value in options.items() if value is not None}
    result: Array = delegate(func, x, axis=normalize_axes(_axes(x, axis), x.ndim), keepdims=bool(keepdims), **given)
    return result


def _start(initial: Any, dtype: Any) -> Any:
    if initial is None:
        return None
    return convert_scalar(initial, dtype) if scalar_kind(initial) else cast(as_array(initial), dtype)


def _accumulator(x: Array, dtype: Any, out: Any) -> Any:
    """With no `dtype`, NumPy accumulates in a type that holds that of `out` too."""
    return result_type(x.dtype, out.dtype) if dtype is None and isinstance(out, Array | np.ndarray) else dtype


@implements(np.sum, np.sum, xp.sum)
@implements(np.prod, np.prod, xp.prod)
@implements(np.nansum, np.nansum, _extras.nansum)
@implements(np.nanprod, np.nanprod, _extras.nanprod)
def total(
    func: Function,
    reduce: Function,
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
    dtype = _accumulator(x, dtype, out)
    if initial is None and where is True:
        return store(reduce(x, axis=_axes(x, axis), dtype=dtype, keepdims=keepdims), out, "unsafe")
    dtype = accumulator_dtype(x, dtype)
    return store(_masked(func, x, axis, keepdims, where, dtype=dtype, initial=_start(initial, dtype)), out, "unsafe")


@implements(np.max, np.maximum, xp.max)
@implements(np.amax, np.maximum, xp.max)
@implements(np.min, np.minimum, xp.min)
@implements(np.amin, np.minimum, xp.min)
@implements(np.nanmax, np.fmax, _extras.nanmax)
@implements(np.nanmin, np.fmin, _extras.nanmin)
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
    start = _start(initial, x.dtype)
    x = x if where is True else xp.where(_mask(x, where), x, start)
    if x.size == 0:
        return store(xp.full_like(xp.any(x, axis=axis, keepdims=keepdims), start, dtype=x.dtype), out, "unsafe")
    return store(pick(reduce(x, axis=_axes(x, axis), keepdims=keepdims), start), out, "unsafe")


@implements(np.ptp)
def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    """The maximum less the minimum."""
    return store(xp.max(a, axis=axis, keepdims=keepdims) - xp.min(a, axis=axis, keepdims=keepdims), out)


@implements(np.all, np.all, xp.all)
@implements(np.any, np.any, xp.any)
def truth(
    func: Function,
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
    return store(_masked(func, x, axis, keepdims, where), out, "unsafe")


def _widened(x: Array, dtype: Any) -> Array:
    """`x` in a type that holds `dtype` too, so that a mean or variance is computed at least that exactly."""
    return x if dtype is None or kind(as_dtype(dtype)) not in "fc" else cast(x, result_type(x.dtype, dtype))


@implements(np.mean, np.mean, xp.mean)
@implements(np.nanmean, np.nanmean, _extras.nanmean)
def mean(
    func: Function,
    reduce: Function,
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
    x = _widened(as_array(a), dtype)
    result = reduce(x, axis=axis, keepdims=keepdims) if where is True else _masked(func, x, axis, keepdims, where)
    return store(result if dtype is None else cast(result, as_dtype(dtype)), out, "unsafe")


@implements(np.var, np.var, xp.var, "correction")
@implements(np.std, np.std, xp.std, "correction")
@implements(np.nanvar, np.nanvar, _extras.nanvar, "ddof")
@implements(np.nanstd, np.nanstd, _extras.nanstd, "ddof")
def spread(
    func: Function,
    reduce: Function,
    keyword: str,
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
    x, ddof = _widened(as_array(a), dtype), ddof if correction is None else correction
    if where is True and mean is None:
        result = reduce(x, axis=axis, keepdims=keepdims, **{keyword: ddof})
    else:
        mean = None if mean is None else cast(as_array(mean), to_inexact(x.dtype))
        result = _masked(func, x, axis, keepdims, where, ddof=ddof, mean=mean)
    return store(result if dtype is None else cast(result, as_dtype(dtype)), out, "unsafe")


@implements(np.argmax, xp.argmax)
@implements(np.argmin, xp.argmin)
@implements(np.nanargmax, _extras.nanargmax)
@implements(np.nanargmin, _extras.nanargmin)
def position(find: Function, /, a: Any, axis: Any = None, out: Any = None, *, keepdims: bool = False) -> Any:
    """Where the maximum or minimum lies."""
    return store(find(a, axis=axis, keepdims=keepdims), out)


@implements(np.count_nonzero)
def count_nonzero(a: Array, axis: Any = None, *, keepdims: bool = False) -> Array:
    """How many elements are nonzero."""
    return xp.count_nonzero(a, axis=_axes(a, axis), keepdims=keepdims)


@implements(np.cumsum, _extras.cumsum)
@implements(np.cumprod, _extras.cumprod)
@implements(np.nancumsum, _extras.nancumsum)
@implements(np.nancumprod, _extras.nancumprod)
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


@implements(np.median, _extras.median)
@implements(np.nanmedian, _extras.nanmedian)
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


@implements(np.quantile, np.quantile, _extras.quantile, 1)
@implements(np.percentile, np.quantile, _extras.quantile, 100)
@implements(np.nanquantile, np.nanquantile, _extras.nanquantile, 1)
@implements(np.nanpercentile, np.nanquantile, _extras.nanquantile, 100)
def quantile(
    func: Function,
    reduce: Function,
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
    if whole != 1 and isinstance(q, list | tuple | range) and (values := peek(q)) is not None:
        q = (values / whole).tolist()
    elif whole != 1:
        q = (q if scalar_kind(q) else as_array(q)) / whole
    if weights is None:
        return store(reduce(a, q, axis, method=method, keepdims=keepdims), out, "unsafe")
    if method != "inverted_cdf":
        raise ValueError(f"only the method 'inverted_cdf' takes weights, got {method!r}")
    result = delegate(func, a, q, axis=axis, method=method, keepdims=keepdims, weights=weights)
    return store(cast(result, as_array(a).dtype), out, "unsafe")


@implements(np.bincount)
def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> Array:
    """How often each integer occurs."""
    return _extras.bincount(x, weights, minlength)
