"""Reductions. Those that share a signature share a private function, whose leading parameters tell them apart."""

from collections.abc import Callable

import numpy as np

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import DTypeLike, result_type
from stridex._core.layout import Axes
from stridex._functions.calling import any_array
from stridex._functions.operands import as_mask
from stridex._functions.reductions import extreme, total, truth
from stridex.numpy._arguments import Out, store
from stridex.numpy._defaults import picks_dtype


def _over(a: ArrayLike, axis: Axes) -> tuple[Array, Axes]:
    """The array and its axes. NumPy lets a 0-d array be reduced along axis 0 or -1."""
    x = any_array(a)
    return x, None if x.ndim == 0 and axis in (0, -1) else axis


def _accumulator(x: Array, dtype: DTypeLike | None, out: Out) -> DTypeLike | None:
    """With no `dtype`, NumPy accumulates in a type that holds that of `out` too."""
    return result_type(x.dtype, out.dtype) if dtype is None and isinstance(out, Array | np.ndarray) else dtype


def _total(
    multiply: bool,
    skip_nan: bool,
    a: ArrayLike,
    axis: Axes,
    dtype: DTypeLike | None,
    out: Out,
    keepdims: bool,
    initial: ArrayLike | None,
    where: ArrayLike,
) -> Array:
    x, axis = _over(a, axis)
    dtype, mask = _accumulator(x, dtype, out), as_mask(where)
    result = total(x, axis, keepdims, dtype, multiply=multiply, mask=mask, skip_nan=skip_nan, initial=initial)
    return store(result, out, "unsafe")


@picks_dtype
def sum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """The sum."""
    return _total(False, False, a, axis, dtype, out, keepdims, initial, where)


@picks_dtype
def nansum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """The sum, leaving out NaN."""
    return _total(False, True, a, axis, dtype, out, keepdims, initial, where)


@picks_dtype
def prod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """The product."""
    return _total(True, False, a, axis, dtype, out, keepdims, initial, where)


@picks_dtype
def nanprod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """The product, leaving out NaN."""
    return _total(True, True, a, axis, dtype, out, keepdims, initial, where)


def _extreme(
    highest: bool,
    skip_nan: bool,
    a: ArrayLike,
    axis: Axes,
    out: Out,
    keepdims: bool,
    initial: ArrayLike | None,
    where: ArrayLike,
) -> Array:
    result = extreme(
        *_over(a, axis), keepdims, highest=highest, mask=as_mask(where), skip_nan=skip_nan, initial=initial
    )
    return store(result, out, "unsafe")


def max(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """The greatest element."""
    return _extreme(True, False, a, axis, out, keepdims, initial, where)


def nanmax(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """The greatest element, leaving out NaN."""
    return _extreme(True, True, a, axis, out, keepdims, initial, where)


def min(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """The least element."""
    return _extreme(False, False, a, axis, out, keepdims, initial, where)


def nanmin(
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """The least element, leaving out NaN."""
    return _extreme(False, True, a, axis, out, keepdims, initial, where)


amax, amin = max, min


def ptp(a: ArrayLike, axis: Axes = None, out: Out = None, keepdims: bool = False) -> Array:
    """The maximum less the minimum."""
    a, axis = _over(a, axis)
    return store(xp.max(a, axis=axis, keepdims=keepdims) - xp.min(a, axis=axis, keepdims=keepdims), out)


def all(a: ArrayLike, axis: Axes = None, out: Out = None, keepdims: bool = False, *, where: ArrayLike = True) -> Array:
    """Whether every element is true."""
    return store(truth(*_over(a, axis), keepdims, every=True, mask=as_mask(where)), out, "unsafe")


def any(a: ArrayLike, axis: Axes = None, out: Out = None, keepdims: bool = False, *, where: ArrayLike = True) -> Array:
    """Whether any element is true."""
    return store(truth(*_over(a, axis), keepdims, every=False, mask=as_mask(where)), out, "unsafe")


@picks_dtype
def argmax(a: ArrayLike, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Array:
    """The position of the first greatest element."""
    return store(xp.argmax(a, axis=axis, keepdims=keepdims), out)


@picks_dtype
def nanargmax(a: ArrayLike, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Array:
    """The position of the first greatest element, leaving out NaN."""
    return store(xp.nanargmax(a, axis=axis, keepdims=keepdims), out)


@picks_dtype
def argmin(a: ArrayLike, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Array:
    """The position of the first least element."""
    return store(xp.argmin(a, axis=axis, keepdims=keepdims), out)


@picks_dtype
def nanargmin(a: ArrayLike, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Array:
    """The position of the first least element, leaving out NaN."""
    return store(xp.nanargmin(a, axis=axis, keepdims=keepdims), out)


@picks_dtype
def count_nonzero(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """How many elements are nonzero."""
    return xp.count_nonzero(*_over(a, axis), keepdims=keepdims)


def _running(
    accumulate: Callable[..., Array], a: ArrayLike, axis: int | None, dtype: DTypeLike | None, out: Out
) -> Array:
    x = any_array(a)
    return store(accumulate(x, axis, dtype=_accumulator(x, dtype, out)), out, "unsafe")


@picks_dtype
def cumsum(a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Out = None) -> Array:
    """Running sums."""
    return _running(xp.cumsum, a, axis, dtype, out)


@picks_dtype
def nancumsum(a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Out = None) -> Array:
    """Running sums, leaving out NaN."""
    return _running(xp.nancumsum, a, axis, dtype, out)


@picks_dtype
def cumprod(a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Out = None) -> Array:
    """Running products."""
    return _running(xp.cumprod, a, axis, dtype, out)


@picks_dtype
def nancumprod(a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Out = None) -> Array:
    """Running products, leaving out NaN."""
    return _running(xp.nancumprod, a, axis, dtype, out)


def _cumulative(
    accumulate: Callable[..., Array],
    x: ArrayLike,
    axis: int | None,
    dtype: DTypeLike | None,
    out: Out,
    include_initial: bool,
) -> Array:
    x = any_array(x)
    result = accumulate(x, axis=axis, dtype=_accumulator(x, dtype, out), include_initial=include_initial)
    return store(result, out, "unsafe")


@picks_dtype
def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    include_initial: bool = False,
) -> Array:
    """Running sums, in the standard's spelling."""
    return _cumulative(xp.cumulative_sum, x, axis, dtype, out, include_initial)


@picks_dtype
def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    include_initial: bool = False,
) -> Array:
    """Running products, in the standard's spelling."""
    return _cumulative(xp.cumulative_prod, x, axis, dtype, out, include_initial)
