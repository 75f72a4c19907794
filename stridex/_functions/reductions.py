"""Reductions and running totals: one implementation of each, then its spellings, which may skip NaN.

In an implementation, only the elements under `mask` count, and with `skip_nan` only those that are numbers.
"""

import math

import jax.numpy as jnp

from stridex._access.extents.traced import with_one_before
from stridex._array import Array, ArrayLike
from stridex._core import rules
from stridex._core.dtypes import (
    DType,
    DTypeLike,
    as_dtype,
    convert_scalar,
    default_dtype,
    kind,
    result_type,
    scalar_kind,
    to_inexact,
)
from stridex._core.layout import Axes, broadcasts_to, may_match, normalize_axes, normalize_axis
from stridex._dispatch.functions import planned
from stridex._functions.calling import (
    any_array,
    as_array,
    call_along,
    call_many_by,
    elementwise,
    is_traced,
    reduce,
)
from stridex._functions.checking import known, refuse_if, require_elements
from stridex._functions.creation import full_like
from stridex._functions.operands import accumulator_dtype, any_arrays, cast, real_parameter
from stridex._functions.orders import keeps_order
from stridex._functions.views import along, length, moveaxis
from stridex._kernels import reductions
from stridex._kernels.elementwise import ADD, FMAX, FMIN, MAXIMUM, MINIMUM, MULTIPLY
from stridex._lowering.scratch import reducing


def _over(
    kernel: reductions.Reduction,
    x: Array,
    axis: Axes,
    keepdims: bool,
    mask: Array | None,
    skip_nan: bool,
    *extra: ArrayLike | None,
    **options: object,
) -> Array:
    """`kernel` over the elements that count. If all do it goes bare, which is how the blockwise path knows it."""
    if mask is not None and not broadcasts_to(mask.shape, x.shape):
        raise ValueError(f"where of shape {mask.shape} cannot be broadcast to shape {x.shape}")
    skip_nan = skip_nan and kind(x.dtype) in "fc"
    if mask is not None or skip_nan:
        options.update(kernel=kernel, skip_nan=skip_nan)
        kernel, extra = reductions.over_part, (mask, *extra)
    return reduce(kernel, x, axis, keepdims, *extra, **options)


def _start(initial: ArrayLike, dtype: DType) -> ArrayLike:
    start: Array = convert_scalar(initial, dtype) if scalar_kind(initial) else cast(as_array(initial), dtype)
    if start.shape:
        raise ValueError(f"initial must be one number, got shape {start.shape}")
    return start


def _working_dtype(x: Array, dtype: DTypeLike | None, skip_nan: bool) -> DType:
    """An inexact dtype that holds both the values of `x` and `dtype`."""
    if dtype is not None and kind(as_dtype(dtype)) in "fc":
        return result_type(x.dtype, as_dtype(dtype))
    if dtype is not None and skip_nan and kind(x.dtype) in "fc":  # the result may be NaN
        raise TypeError(f"dtype must be a floating type, got {as_dtype(dtype)}")
    return to_inexact(x.dtype)


def total(
    x: Array,
    axis: Axes,
    keepdims: bool,
    dtype: DTypeLike | None,
    *,
    multiply: bool = False,
    mask: Array | None = None,
    skip_nan: bool = False,
    initial: ArrayLike | None = None,
) -> Array:
    """The sum, or the product, of `initial` and the elements that count."""
    kernel, combine = (reductions.product, MULTIPLY) if multiply else (reductions.total, ADD)
    result = _over(kernel, x, axis, keepdims, mask, skip_nan, dtype=accumulator_dtype(x, dtype))
    return result if initial is None else elementwise(combine, result, _start(initial, result.dtype))


def extreme(
    x: Array,
    axis: Axes,
    keepdims: bool,
    *,
    highest: bool,
    mask: Array | None = None,
    skip_nan: bool = False,
    initial: ArrayLike | None = None,
) -> Array:
    """The largest, or the smallest, of `initial` and the elements that count."""
    if initial is None and mask is not None:
        raise ValueError("a minimum or maximum has no identity, so `where` needs `initial`")
    if initial is not None and 0 in x.shape:
        return full_like(truth(x, axis, keepdims, every=False, mask=mask), _start(initial, x.dtype), x.dtype)
    if initial is None and None in x.shape:
        require_elements("max" if highest else "min", x, normalize_axes(axis, x.ndim))
    if skip_nan and kind(x.dtype) in "fc":
        pick = FMAX if highest else FMIN
        result = _over(reductions.extreme_or_nan, x, axis, keepdims, mask, True, highest=highest)
    else:
        kernel, pick = (reductions.largest, MAXIMUM) if highest else (reductions.smallest, MINIMUM)
        result = _over(kernel, x, axis, keepdims, mask, False)
    return result if initial is None else elementwise(pick, result, _start(initial, x.dtype))


def truth(x: Array, axis: Axes, keepdims: bool, *, every: bool, mask: Array | None = None) -> Array:
    """Whether every element that counts is nonzero, or whether some is."""
    return _over(reductions.every if every else reductions.some, x, axis, keepdims, mask, False)


def arithmetic_mean(
    x: Array, axis: Axes, keepdims: bool, dtype: DTypeLike | None, *, mask: Array | None = None, skip_nan: bool = False
) -> Array:
    """The mean of the elements that count, as `dtype`."""
    result = _over(reductions.mean, x, axis, keepdims, mask, skip_nan, dtype=_working_dtype(x, dtype, skip_nan))
    return result if dtype is None else cast(result, as_dtype(dtype))


def variance(
    x: Array,
    axis: Axes,
    keepdims: bool,
    dtype: DTypeLike | None,
    ddof: float,
    *,
    root: bool = False,
    mask: Array | None = None,
    skip_nan: bool = False,
    center: ArrayLike | None = None,
) -> Array:
    """The variance of the elements that count, about their mean or `center`; with `root`, its square root."""
    center = None if center is None else any_arrays(x, center)[1]
    if center is not None and not broadcasts_to(center.shape, x.shape):
        raise ValueError(f"a mean of shape {center.shape} cannot be broadcast to shape {x.shape}")
    working = _working_dtype(x, dtype, skip_nan)
    extra = (real_parameter(ddof, working), center)
    options = {"least_freedom": 0.0} if rules.current().are_numpys and not skip_nan else {}  # it divides by zero
    result = _over(reductions.variance, x, axis, keepdims, mask, skip_nan, *extra, dtype=working, root=root, **options)
    if dtype is None:
        return result
    return cast(result, jnp.finfo(as_dtype(dtype)).dtype if kind(as_dtype(dtype)) == "c" else as_dtype(dtype))


@planned
def max(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The largest element over `axis`; NaN if there is one."""
    return extreme(any_array(x), axis, keepdims, highest=True)


@planned
def mean(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Arithmetic mean over `axis`; integers give the default floating dtype."""
    return arithmetic_mean(any_array(x), axis, keepdims, None)


@planned
def min(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The smallest element over `axis`; NaN if there is one."""
    return extreme(any_array(x), axis, keepdims, highest=False)


@planned
def prod(x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Array:
    """Product over `axis`, in `dtype`; by default, integers narrower than the default one are widened."""
    return total(any_array(x), axis, keepdims, dtype, multiply=True)


@planned
def std(x: ArrayLike, /, axis: Axes = None, *, correction: float = 0.0, keepdims: bool = False) -> Array:
    """Standard deviation over `axis`: the square root of `var`."""
    return variance(any_array(x), axis, keepdims, None, correction, root=True)


@planned
def sum(x: ArrayLike, /, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Array:
    """Sum over `axis`, in `dtype`; by default, integers narrower than the default one are widened.

    >>> xp.sum(xp.asarray([200, 200], dtype=xp.uint8))
    Array(400, dtype=uint32)
    """
    return total(any_array(x), axis, keepdims, dtype)


@planned
def var(x: ArrayLike, /, axis: Axes = None, *, correction: float = 0.0, keepdims: bool = False) -> Array:
    """Variance over `axis`, dividing by the count less `correction`; NaN unless that is positive.

    >>> xp.var(xp.asarray([1.0, 3.0]), correction=1)
    Array(2., dtype=float32)
    """
    return variance(any_array(x), axis, keepdims, None, correction)


def _refuse_out(name: str, out: object) -> None:
    if out is not None:
        raise TypeError(f"stridex.{name} returns a new array; to write into `out`, call numpy.{name}")


@planned
def all(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False, out: None = None) -> Array:
    """Whether every element over `axis` is nonzero. `out` is for xarray, which passes NumPy's `out=None` on."""
    _refuse_out("all", out)
    return truth(any_array(x), axis, keepdims, every=True)


@planned
def any(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False, out: None = None) -> Array:
    """Whether some element over `axis` is nonzero. `out` is as for `all`."""
    _refuse_out("any", out)
    return truth(any_array(x), axis, keepdims, every=False)


@planned
def count_nonzero(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The number of nonzero elements over `axis`."""
    return reduce(reductions.count_nonzero, x, axis, keepdims, dtype=default_dtype("i"))


@planned
def nansum(x: ArrayLike, /, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False) -> Array:
    """Sum over `axis`, taking NaN as 0.

    >>> xp.nansum(xp.asarray([1.0, xp.nan, 2.0]))
    Array(3., dtype=float32)
    """
    return total(any_array(x), axis, keepdims, dtype, skip_nan=True)


@planned
def nanprod(x: ArrayLike, /, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False) -> Array:
    """Product over `axis`, taking NaN as 1."""
    return total(any_array(x), axis, keepdims, dtype, multiply=True, skip_nan=True)


@planned
def nanmin(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Smallest number over `axis`; NaN where there is none."""
    return extreme(any_array(x), axis, keepdims, highest=False, skip_nan=True)


@planned
def nanmax(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Largest number over `axis`; NaN where there is none."""
    return extreme(any_array(x), axis, keepdims, highest=True, skip_nan=True)


@planned
def nanmean(x: ArrayLike, /, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False) -> Array:
    """Mean of the numbers over `axis`; NaN where there is none.

    >>> xp.nanmean(xp.asarray([[1.0, xp.nan], [3.0, xp.nan]]), axis=0)
    Array([ 2., nan], dtype=float32)
    """
    return arithmetic_mean(any_array(x), axis, keepdims, dtype, skip_nan=True)


@planned
def nanvar(
    x: ArrayLike, /, axis: Axes = None, *, dtype: DTypeLike | None = None, ddof: float = 0, keepdims: bool = False
) -> Array:
    """Variance of the numbers over `axis`, divided by their count less `ddof`."""
    return variance(any_array(x), axis, keepdims, dtype, ddof, skip_nan=True)


@planned
def nanstd(
    x: ArrayLike, /, axis: Axes = None, *, dtype: DTypeLike | None = None, ddof: float = 0, keepdims: bool = False
) -> Array:
    """Square root of `nanvar`."""
    return variance(any_array(x), axis, keepdims, dtype, ddof, root=True, skip_nan=True)


def align_weights(x: Array, weights: Array, axis: Axes) -> Array:
    """`weights`, which have the shape of `x` or that of its axes `axis`, as a view that broadcasts against `x`."""
    if may_match(weights.shape, x.shape):
        return weights
    if axis is None:
        raise TypeError(f"weights of shape {weights.shape} need an axis, as the data has shape {x.shape}")
    axes = normalize_axes(axis, x.ndim)
    if not may_match(weights.shape, [x.shape[each] for each in axes]):
        raise ValueError(f"weights must have shape {x.shape}, or that of its axes {axes}; got {weights.shape}")
    return moveaxis(weights[(..., *(None,) * (x.ndim - len(axes)))], tuple(range(len(axes))), axes)


def _surely_weighs(x: Array, weights: Array) -> bool:
    """Whether known weights show that none of their sums is zero."""
    values = None if None in x.shape or 0 in x.shape else known(weights)
    return values is not None and kind(values.dtype) != "c" and bool((values > 0).all())


@planned
def average(
    a: ArrayLike, axis: Axes = None, weights: ArrayLike | None = None, returned: bool = False, *, keepdims: bool = False
) -> Array | tuple[Array, Array]:
    """The weighted mean; if `returned`, with the sum of the weights."""
    if weights is None:
        result = mean(x := any_array(a), axis, keepdims=keepdims)
        if not returned:
            return result
        count = full_like(result, math.prod(length(x, each) for each in normalize_axes(axis, x.ndim)))
        return result, count if count.ndim else count[()]
    x, weights = any_arrays(a, weights)
    data = to_inexact(x.dtype) if rules.current().are_numpys else x.dtype
    axes, dtype = normalize_axes(axis, x.ndim), result_type(data, weights.dtype, 0.0)
    weights = align_weights(x, weights, axis)
    rule = reducing((x.ndim, weights.ndim), axes, bool(keepdims))
    result, scale, weightless = call_many_by(
        rule, reductions.weighted_mean, x, weights, axis=axes, keepdims=bool(keepdims), dtype=dtype
    )
    if not (is_traced(weightless) and _surely_weighs(x, weights)):
        refuse_if(weightless, "the weights sum to zero, so they cannot be normalized", ZeroDivisionError)
    return (result, scale) if returned else result


@keeps_order
def _running(
    x: ArrayLike,
    axis: int | None,
    dtype: DTypeLike | None,
    include_initial: bool = False,
    *,
    multiply: bool,
    skip_nan: bool = False,
) -> Array:
    x = any_array(x)
    if axis is None and x.ndim > 1:
        raise ValueError(f"a cumulative sum or product of more than one dimension needs an axis, got shape {x.shape}")
    axis = 0 if axis is None else normalize_axis(axis, x.ndim or 1)
    options = {"multiply": multiply, "include_initial": bool(include_initial), "skip_nan": skip_nan}
    return call_along(
        reductions.running,
        x,
        axis,
        with_one_before if include_initial else None,
        dtype=accumulator_dtype(x, dtype),
        **options,
    )


@planned
def cumulative_prod(
    x: ArrayLike, /, *, axis: int | None = None, dtype: DTypeLike | None = None, include_initial: bool = False
) -> Array:
    """Running product along `axis`, starting with one if `include_initial`."""
    return _running(x, axis, dtype, include_initial, multiply=True)


@planned
def cumulative_sum(
    x: ArrayLike, /, *, axis: int | None = None, dtype: DTypeLike | None = None, include_initial: bool = False
) -> Array:
    """Running sum along `axis`, starting with zero if `include_initial`.

    >>> xp.cumulative_sum(xp.asarray([1, 2, 3]), include_initial=True)
    Array([0, 1, 3, 6], dtype=int32)
    """
    return _running(x, axis, dtype, include_initial, multiply=False)


@planned
def cumsum(x: ArrayLike, /, axis: int | None = None, *, dtype: DTypeLike | None = None) -> Array:
    """Running sum along `axis`, or along the flattened array.

    >>> xp.cumsum(xp.asarray([[1, 2], [3, 4]]))
    Array([ 1,  3,  6, 10], dtype=int32)
    """
    return _running(*along(x, axis), dtype, multiply=False)


@planned
def cumprod(x: ArrayLike, /, axis: int | None = None, *, dtype: DTypeLike | None = None) -> Array:
    """Running product along `axis`, or along the flattened array."""
    return _running(*along(x, axis), dtype, multiply=True)


@planned
def nancumsum(x: ArrayLike, /, axis: int | None = None, *, dtype: DTypeLike | None = None) -> Array:
    """Running sum along `axis`, or along the flattened array, taking NaN as 0."""
    return _running(*along(x, axis), dtype, multiply=False, skip_nan=True)


@planned
def nancumprod(x: ArrayLike, /, axis: int | None = None, *, dtype: DTypeLike | None = None) -> Array:
    """Running product along `axis`, or along the flattened array, taking NaN as 1."""
    return _running(*along(x, axis), dtype, multiply=True, skip_nan=True)
