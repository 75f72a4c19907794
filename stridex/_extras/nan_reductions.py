"""Reductions that skip NaN. Where NumPy also warns of a slice with no number in it, these only return NaN."""

import math

import jax
import jax.numpy as jnp

from stridex import _namespace as xp
from stridex._array import Array, ArrayLike
from stridex._call import as_array, call, call_many
from stridex._dtypes import DType, DTypeLike, as_dtype, default_dtype, kind
from stridex._extras.calculus import along, cumprod, cumsum
from stridex._extras.host import peek
from stridex._extras.partial_reductions import mean, reduce_part, variance
from stridex._layout import Axes, normalize_axis
from stridex._math import reductions
from stridex._namespace.operands import accumulator_dtype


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


def nancumsum(x: ArrayLike, /, axis: int | None = None, *, dtype: DTypeLike | None = None) -> Array:
    """Running sum along `axis`, or along the flattened array, taking NaN as 0."""
    return cumsum(_without_nan(x, 0), axis, dtype=dtype)


def nancumprod(x: ArrayLike, /, axis: int | None = None, *, dtype: DTypeLike | None = None) -> Array:
    """Running product along `axis`, or along the flattened array, taking NaN as 1."""
    return cumprod(_without_nan(x, 1), axis, dtype=dtype)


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


def nanargmin(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """Position of the smallest number. A slice with none raises ValueError, or gives -1 under a trace."""
    return _position(as_array(x), axis, keepdims, highest=False)


def nanargmax(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """Position of the largest number. A slice with none raises ValueError, or gives -1 under a trace.

    >>> xp.nanargmax(xp.asarray([1.0, xp.nan, 2.0]))
    Array(2, dtype=int32)
    """
    return _position(as_array(x), axis, keepdims, highest=True)


def _without_nan(x: ArrayLike, fill: int) -> Array:
    x = as_array(x)
    return call(_replace_nan, x, fill=fill) if kind(x.dtype) in "fc" else x


def _replace_nan(x: jax.Array, *, fill: int) -> jax.Array:
    return jnp.where(jnp.isnan(x), fill, x)


def inexact_or_none(dtype: DTypeLike | None) -> DTypeLike | None:
    """The `dtype` of a result that may be NaN."""
    if dtype is not None and kind(as_dtype(dtype)) not in "fc":
        raise TypeError(f"dtype must be a floating type, got {as_dtype(dtype)}")
    return dtype


def _position(x: Array, axis: int | None, keepdims: bool, *, highest: bool) -> Array:
    flat, along_axis = along(x, axis)
    along_axis = normalize_axis(along_axis, flat.ndim)
    found, missing = call_many(_find, flat, highest=highest, axis=along_axis, dtype=default_dtype("i"))
    if peek(missing):
        raise ValueError("All-NaN slice encountered")
    if not keepdims:
        return found
    return xp.reshape(found, (1,) * x.ndim) if flat is not x else xp.expand_dims(found, axis=along_axis)


def _find(x: jax.Array, *, highest: bool, axis: int, dtype: DType) -> tuple[jax.Array, jax.Array]:
    absent = jnp.isnan(x)
    x = jnp.where(absent, -math.inf if highest else math.inf, x) if kind(x.dtype) in "fc" else x
    found = reductions.position_of_extreme(x, axis=axis, keepdims=False, highest=highest, dtype=dtype)
    missing = jnp.all(absent, axis)
    return jnp.where(missing, -1, found), jnp.any(missing)
