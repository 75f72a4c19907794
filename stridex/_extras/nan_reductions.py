"""Reductions that skip NaN. Where NumPy also warns of a slice with no number in it, these only return NaN."""

from collections.abc import Callable

import jax
import jax.numpy as jnp

from stridex import _namespace as xp
from stridex._array import Array, ArrayLike
from stridex._call import as_array, call, call_many
from stridex._dtypes import DType, DTypeLike, as_dtype, default_dtype, kind, to_inexact
from stridex._extras.calculus import along, cumprod, cumsum
from stridex._extras.host import peek
from stridex._layout import Axes, normalize_axes, normalize_axis


def nansum(x: ArrayLike, /, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False) -> Array:
    """Sum over `axis`, taking NaN as 0.

    >>> xp.nansum(xp.asarray([1.0, xp.nan, 2.0]))
    Array(3., dtype=float32)
    """
    return xp.sum(_without_nan(x, 0), axis=axis, dtype=dtype, keepdims=keepdims)


def nanprod(x: ArrayLike, /, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False) -> Array:
    """Product over `axis`, taking NaN as 1."""
    return xp.prod(_without_nan(x, 1), axis=axis, dtype=dtype, keepdims=keepdims)


def nancumsum(x: ArrayLike, /, axis: int | None = None, *, dtype: DTypeLike | None = None) -> Array:
    """Running sum along `axis`, or along the flattened array, taking NaN as 0."""
    return cumsum(_without_nan(x, 0), axis, dtype=dtype)


def nancumprod(x: ArrayLike, /, axis: int | None = None, *, dtype: DTypeLike | None = None) -> Array:
    """Running product along `axis`, or along the flattened array, taking NaN as 1."""
    return cumprod(_without_nan(x, 1), axis, dtype=dtype)


def nanmin(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Smallest number over `axis`; NaN where there is none."""
    x = as_array(x)
    return call(jnp.nanmin, x, axis=normalize_axes(axis, x.ndim), keepdims=bool(keepdims))


def nanmax(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Largest number over `axis`; NaN where there is none."""
    x = as_array(x)
    return call(jnp.nanmax, x, axis=normalize_axes(axis, x.ndim), keepdims=bool(keepdims))


def nanmean(x: ArrayLike, /, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False) -> Array:
    """Mean of the numbers over `axis`; NaN where there is none.

    >>> xp.nanmean(xp.asarray([[1.0, xp.nan], [3.0, xp.nan]]), axis=0)
    Array([ 2., nan], dtype=float32)
    """
    x = as_array(x)
    axes = normalize_axes(axis, x.ndim)
    return call(_nanmean, x, axes=axes, keepdims=bool(keepdims), dtype=_inexact_dtype(x, dtype))


def nanvar(
    x: ArrayLike, /, axis: Axes = None, *, dtype: DTypeLike | None = None, ddof: float = 0, keepdims: bool = False
) -> Array:
    """Variance of the numbers over `axis`, divided by their count less `ddof`."""
    return _spread(as_array(x), axis, dtype, ddof, keepdims, root=False)


def nanstd(
    x: ArrayLike, /, axis: Axes = None, *, dtype: DTypeLike | None = None, ddof: float = 0, keepdims: bool = False
) -> Array:
    """Square root of `nanvar`."""
    return _spread(as_array(x), axis, dtype, ddof, keepdims, root=True)


def nanargmin(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """Position of the smallest number. A slice with none raises ValueError, or gives -1 under a trace."""
    return _position(jnp.nanargmin, as_array(x), axis, keepdims)


def nanargmax(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """Position of the largest number. A slice with none raises ValueError, or gives -1 under a trace.

    >>> xp.nanargmax(xp.asarray([1.0, xp.nan, 2.0]))
    Array(2, dtype=int32)
    """
    return _position(jnp.nanargmax, as_array(x), axis, keepdims)


def _without_nan(x: ArrayLike, fill: int) -> Array:
    x = as_array(x)
    return call(_replace_nan, x, fill=fill) if kind(x.dtype) in "fc" else x


def _replace_nan(x: jax.Array, *, fill: int) -> jax.Array:
    return jnp.where(jnp.isnan(x), fill, x)


def _inexact_dtype(x: Array, dtype: DTypeLike | None) -> DType:
    result = to_inexact(x.dtype) if dtype is None else as_dtype(dtype)
    if kind(result) not in "fc":
        raise TypeError(f"dtype must be a floating type, got {result}")
    return result


def _widened(x: jax.Array, dtype: DType) -> jax.Array:
    """`x` in a type that holds both its values and `dtype`, and at least 32 bits, to accumulate in."""
    return x.astype(jnp.result_type(x.dtype, dtype, jnp.float32))


def _nanmean(x: jax.Array, *, axes: tuple[int, ...], keepdims: bool, dtype: DType) -> jax.Array:
    return jnp.nanmean(_widened(x, dtype), axis=axes, keepdims=keepdims).astype(dtype)


def _spread(x: Array, axis: Axes, dtype: DTypeLike | None, ddof: float, keepdims: bool, *, root: bool) -> Array:
    axes, real = normalize_axes(axis, x.ndim), jnp.finfo(_inexact_dtype(x, dtype)).dtype
    return call(_nanvar, x, ddof, axes=axes, keepdims=bool(keepdims), dtype=real, root=root)


def _nanvar(
    x: jax.Array, ddof: jax.Array, *, axes: tuple[int, ...], keepdims: bool, dtype: DType, root: bool
) -> jax.Array:
    x = _widened(x, dtype)
    present = ~jnp.isnan(x)
    gaps = jnp.where(present, x - jnp.nanmean(x, axis=axes, keepdims=True), 0)
    squares = jnp.sum(jnp.real(gaps * jnp.conj(gaps)), axis=axes, keepdims=keepdims)
    freedom = jnp.sum(present, axis=axes, keepdims=keepdims) - ddof
    variance = jnp.where(freedom > 0, squares / freedom.astype(squares.dtype), jnp.nan)
    return (jnp.sqrt(variance) if root else variance).astype(dtype)


def _position(find: Callable[..., jax.Array], x: Array, axis: int | None, keepdims: bool) -> Array:
    flat, along_axis = along(x, axis)
    along_axis = normalize_axis(along_axis, flat.ndim)
    found, missing = call_many(_find, flat, find=find, axis=along_axis, dtype=default_dtype("i"))
    if peek(missing):
        raise ValueError("All-NaN slice encountered")
    if not keepdims:
        return found
    return xp.reshape(found, (1,) * x.ndim) if flat is not x else xp.expand_dims(found, axis=along_axis)


def _find(x: jax.Array, *, find: Callable[..., jax.Array], axis: int, dtype: DType) -> tuple[jax.Array, jax.Array]:
    found = find(x, axis=axis).astype(dtype)
    return found, jnp.any(found < 0)
