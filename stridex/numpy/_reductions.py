"""Reductions and running totals."""

import numpy as np

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import DTypeLike, result_type
from stridex._core.layout import Axes
from stridex._dispatch.functions import planned
from stridex._functions.calling import any_array
from stridex._functions.operands import as_mask
from stridex._functions.reductions import extreme, total, truth
from stridex.numpy._arguments import Out, store
from stridex.numpy._variants import Options, variants


def _over(a: ArrayLike, axis: Axes) -> tuple[Array, Axes]:
    """`a` as an array, and the axes to reduce. NumPy lets a 0-d array be reduced along axis 0 or -1."""
    x = any_array(a)
    return x, None if x.ndim == 0 and axis in (0, -1) else axis


def _accumulator(x: Array, dtype: DTypeLike | None, out: Out) -> DTypeLike | None:
    """With no `dtype`, NumPy accumulates in the promotion of the dtypes of `x` and `out`."""
    return result_type(x.dtype, out.dtype) if dtype is None and isinstance(out, Array | np.ndarray) else dtype


@variants
def _total(
    options: Options,
    /,
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    x, axis = _over(a, axis)
    dtype, mask = _accumulator(x, dtype, out), as_mask(where)
    result = total(x, axis, keepdims, dtype, mask=mask, initial=initial, **options)
    return store(result, out, "unsafe")


sum = _total("sum", "The sum.")
nansum = _total("nansum", "The sum, leaving out NaN.", skip_nan=True)
prod = _total("prod", "The product.", multiply=True)
nanprod = _total("nanprod", "The product, leaving out NaN.", multiply=True, skip_nan=True)


@variants
def _extreme(
    options: Options,
    /,
    a: ArrayLike,
    axis: Axes = None,
    out: Out = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    x, axis = _over(a, axis)
    result = extreme(x, axis, keepdims, mask=as_mask(where), initial=initial, **options)
    return store(result, out, "unsafe")


max = _extreme("max", "The greatest element.", highest=True)
nanmax = _extreme("nanmax", "The greatest element, leaving out NaN.", highest=True, skip_nan=True)
min = _extreme("min", "The least element.", highest=False)
nanmin = _extreme("nanmin", "The least element, leaving out NaN.", highest=False, skip_nan=True)
amax, amin = max, min


@planned
def minmax(
    a: ArrayLike,
    axis: Axes = None,
    out: tuple[Out, Out] | None = None,
    keepdims: bool = False,
    initial: ArrayLike | tuple[ArrayLike, ArrayLike] | None = None,
    where: ArrayLike = True,
) -> tuple[Array, Array]:
    """The least element and the greatest."""
    if out is not None and not isinstance(out, tuple):
        raise TypeError(f"out must be a tuple of two arrays, got {type(out).__name__}")
    (low, high), (first, last) = out or (None, None), initial if isinstance(initial, tuple) else (initial, initial)
    least, greatest = min(a, axis, None, keepdims, first, where), max(a, axis, None, keepdims, last, where)
    return store(least, low, "unsafe"), store(greatest, high, "unsafe")


@planned
def ptp(a: ArrayLike, axis: Axes = None, out: Out = None, keepdims: bool = False) -> Array:
    """The maximum less the minimum."""
    a, axis = _over(a, axis)
    return store(xp.max(a, axis=axis, keepdims=keepdims) - xp.min(a, axis=axis, keepdims=keepdims), out)


@planned
def all(a: ArrayLike, axis: Axes = None, out: Out = None, keepdims: bool = False, *, where: ArrayLike = True) -> Array:
    """Whether every element is true."""
    return store(truth(*_over(a, axis), keepdims, every=True, mask=as_mask(where)), out, "unsafe")


@planned
def any(a: ArrayLike, axis: Axes = None, out: Out = None, keepdims: bool = False, *, where: ArrayLike = True) -> Array:
    """Whether any element is true."""
    return store(truth(*_over(a, axis), keepdims, every=False, mask=as_mask(where)), out, "unsafe")


@planned
def argmax(a: ArrayLike, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Array:
    """The position of the first greatest element."""
    return store(xp.argmax(a, axis=axis, keepdims=keepdims), out)


def nanargmax(a: ArrayLike, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Array:
    """The position of the first greatest element, leaving out NaN."""
    return store(xp.nanargmax(a, axis=axis, keepdims=keepdims), out)


@planned
def argmin(a: ArrayLike, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Array:
    """The position of the first least element."""
    return store(xp.argmin(a, axis=axis, keepdims=keepdims), out)


def nanargmin(a: ArrayLike, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Array:
    """The position of the first least element, leaving out NaN."""
    return store(xp.nanargmin(a, axis=axis, keepdims=keepdims), out)


@planned
def count_nonzero(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """How many elements are nonzero."""
    return xp.count_nonzero(*_over(a, axis), keepdims=keepdims)


@variants
def _running(
    options: Options, /, a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Out = None
) -> Array:
    x = any_array(a)
    return store(options["accumulate"](x, axis, dtype=_accumulator(x, dtype, out)), out, "unsafe")


cumsum = _running("cumsum", "Running sums.", accumulate=xp.cumsum)
nancumsum = _running("nancumsum", "Running sums, leaving out NaN.", accumulate=xp.nancumsum)
cumprod = _running("cumprod", "Running products.", accumulate=xp.cumprod)
nancumprod = _running("nancumprod", "Running products, leaving out NaN.", accumulate=xp.nancumprod)


@variants
def _cumulative(
    options: Options,
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
    include_initial: bool = False,
) -> Array:
    x = any_array(x)
    result = options["accumulate"](x, axis=axis, dtype=_accumulator(x, dtype, out), include_initial=include_initial)
    return store(result, out, "unsafe")


cumulative_sum = _cumulative("cumulative_sum", "Running sums, as in the standard.", accumulate=xp.cumulative_sum)
cumulative_prod = _cumulative("cumulative_prod", "Running products, as in the standard.", accumulate=xp.cumulative_prod)
