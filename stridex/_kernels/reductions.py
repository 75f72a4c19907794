"""Reductions and running totals. `where` marks the elements that count; the others may hold anything."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax

from stridex._core.dtypes import DType, float32, kind, position_dtype, result_type
from stridex._kernels.arithmetic import divide, widen
from stridex._kernels.comparison import truth

Axis = tuple[int, ...]
Reduction = Callable[..., jax.Array]

_SHORT_CHAIN = 256  # this many additions in a row lose next to nothing


def _select(x: jax.Array, where: jax.Array | None, identity: float) -> jax.Array:
    """Replace the elements that do not count, before any arithmetic can send NaN into their gradient."""
    return x if where is None else jnp.where(where, x, jnp.asarray(identity, x.dtype))


def _count(x: jax.Array, axis: Axis, keepdims: bool, where: jax.Array | None) -> jax.Array:
    """The number of elements that count, in the real dtype of `x`."""
    dtype = jnp.finfo(x.dtype).dtype
    if where is None:
        return jnp.asarray(float(math.prod(x.shape[i] for i in axis)), dtype)
    return jnp.sum(jnp.broadcast_to(where, x.shape), axis, keepdims=keepdims).astype(dtype)


def over_part(
    x: jax.Array,
    mask: jax.Array | None,
    *extra: jax.Array | None,
    kernel: Reduction,
    skip_nan: bool,
    where: jax.Array | None = None,
    **options: object,
) -> jax.Array:
    """`kernel` over the elements that are under both `mask` and `where`, and with `skip_nan` are numbers."""
    for condition in (mask, ~jnp.isnan(x) if skip_nan else None):
        if condition is not None:
            where = condition if where is None else where & condition
    return kernel(x, *extra, where=where, **options)


def total(x: jax.Array, *, axis: Axis, keepdims: bool, dtype: DType, where: jax.Array | None = None) -> jax.Array:
    """Sum of `x` cast to `dtype`."""
    x = widen(_select(x, where, 0).astype(dtype))
    return jnp.sum(x, axis, x.dtype, keepdims=keepdims).astype(dtype)


def product(x: jax.Array, *, axis: Axis, keepdims: bool, dtype: DType, where: jax.Array | None = None) -> jax.Array:
    """Product of `x` cast to `dtype`."""
    x = widen(_select(x, where, 1).astype(dtype))
    return jnp.prod(x, axis, x.dtype, keepdims=keepdims).astype(dtype)


def binned_total(amounts: jax.Array, bins: jax.Array, *, length: int, dtype: DType) -> jax.Array:
    """For each of `length` bins, the sum of the rows of `amounts` that the vector `bins` puts there."""
    amounts = widen(amounts.astype(dtype))
    # A scatter adds one by one, and a long chain of floats loses digits: give each run of rows bins of its own.
    run = max(length, _SHORT_CHAIN) if kind(dtype) in "fc" else len(bins) + 1
    runs = lax.iota(position_dtype(len(bins) + 1), len(bins)) // run
    partial = jnp.zeros((len(bins) // run + 1, length, *amounts.shape[1:]), amounts.dtype).at[runs, bins].add(amounts)
    return total(partial, axis=(0,), keepdims=False, dtype=amounts.dtype).astype(dtype)


def mean(x: jax.Array, *, axis: Axis, keepdims: bool, dtype: DType, where: jax.Array | None = None) -> jax.Array:
    """Arithmetic mean in the inexact `dtype`; NaN for no elements."""
    x = widen(_select(x, where, 0).astype(dtype))
    summed, count = jnp.sum(x, axis, keepdims=keepdims), _count(x, axis, keepdims, where)
    if kind(dtype) == "c":
        return lax.complex(divide(summed.real, count), divide(summed.imag, count))
    return divide(summed, count).astype(dtype)


def weighted_mean(
    x: jax.Array, weights: jax.Array, *, axis: Axis, keepdims: bool, dtype: DType, where: jax.Array | None = None
) -> tuple[jax.Array, ...]:
    """The weighted mean, the sum of the weights, and whether such a sum is zero."""
    working = result_type(dtype, float32)
    x, weights = (_select(each, where, 0).astype(working) for each in (x, weights))
    moment, scale = (total(v, axis=axis, keepdims=keepdims, dtype=working) for v in (x * weights, weights))
    result = divide(moment, scale).astype(dtype)
    return result, jnp.broadcast_to(scale, result.shape).astype(dtype), jnp.any(scale == 0)


def variance(
    x: jax.Array,
    correction: jax.Array,
    center: jax.Array | None = None,
    *,
    axis: Axis,
    keepdims: bool,
    dtype: DType,
    root: bool = False,
    where: jax.Array | None = None,
) -> jax.Array:
    """Variance of `x` cast to the inexact `dtype`, about its mean or `center`; with `root`, the standard deviation."""
    x = widen(_select(x, where, 0).astype(dtype))
    center = mean(x, axis=axis, keepdims=True, dtype=x.dtype, where=where) if center is None else center.astype(x.dtype)
    deviation = _select(x - center, where, 0)
    squares = jnp.square(deviation.real) + jnp.square(deviation.imag) if kind(dtype) == "c" else jnp.square(deviation)
    freedom = _count(x, axis, keepdims, where) - correction.astype(squares.dtype)
    result = divide(jnp.sum(squares, axis, keepdims=keepdims), jnp.where(freedom > 0, freedom, jnp.nan))
    return (jnp.sqrt(result) if root else result).astype(jnp.finfo(dtype).dtype)


def _extreme(x: jax.Array, axis: Axis, keepdims: bool, where: jax.Array | None, highest: bool) -> jax.Array:
    """The largest or smallest element; NaN wins, and complex numbers go by real part, then imaginary part."""
    if kind(x.dtype) == "c":
        real = _extreme(jnp.where(jnp.isnan(x), jnp.nan, x.real), axis, True, where, highest)
        tied = (x.real == real) | jnp.isnan(x)
        result = lax.complex(real, _extreme(x.imag, axis, True, tied if where is None else tied & where, highest))
        return result if keepdims else jnp.squeeze(result, axis)
    low, high = limits(x.dtype)
    x = _select(x, where, low if highest else high)
    result = (jnp.max if highest else jnp.min)(x, axis, keepdims=keepdims)
    if kind(x.dtype) != "f":
        return result
    # On a CPU, XLA hands long reductions to a library whose maximum skips NaN.
    return jnp.where(jnp.any(jnp.isnan(x), axis, keepdims=keepdims), jnp.nan, result)


def limits(dtype: DType) -> tuple[float, float]:
    """The lowest and highest values of a real dtype."""
    if kind(dtype) in "iu":
        return jnp.iinfo(dtype).min, jnp.iinfo(dtype).max
    return (False, True) if kind(dtype) == "b" else (-math.inf, math.inf)


def require_elements(name: str, shape: tuple[int, ...], axis: Axis) -> None:
    """Refuse an empty axis, for a reduction that has no identity."""
    for i in axis:
        if shape[i] == 0:
            raise ValueError(f"{name} needs at least one element, but axis {i} of shape {shape} is empty")


def largest(x: jax.Array, *, axis: Axis, keepdims: bool, where: jax.Array | None = None) -> jax.Array:
    """The maximum."""
    require_elements("max", x.shape, axis)
    return _extreme(x, axis, keepdims, where, highest=True)


def smallest(x: jax.Array, *, axis: Axis, keepdims: bool, where: jax.Array | None = None) -> jax.Array:
    """The minimum."""
    require_elements("min", x.shape, axis)
    return _extreme(x, axis, keepdims, where, highest=False)


def extreme_or_nan(x: jax.Array, *, axis: Axis, keepdims: bool, highest: bool, where: jax.Array) -> jax.Array:
    """The maximum or minimum of inexact numbers; NaN where none counts."""
    result = (largest if highest else smallest)(x, axis=axis, keepdims=keepdims, where=where)
    return jnp.where(jnp.any(jnp.broadcast_to(where, x.shape), axis, keepdims=keepdims), result, jnp.nan)


def position_of_extreme(
    x: jax.Array, *, axis: Axis, keepdims: bool, highest: bool, dtype: DType, where: jax.Array | None = None
) -> jax.Array:
    """The index of the first maximum or minimum, or of the first NaN, along one axis or over all.

    It is an index among the elements that count.
    """
    require_elements("argmax" if highest else "argmin", x.shape, axis)
    if kind(x.dtype) == "c":
        x, highest = jnp.isnan(x) | (x == _extreme(x, axis, True, where, highest)), True
    along = axis[0] if len(axis) == 1 else None
    found = (jnp.argmax if highest else jnp.argmin)(
        _select(x, where, limits(x.dtype)[not highest]), along, keepdims=True
    )
    if where is not None:
        slots = lax.iota(found.dtype, math.prod(x.shape[a] for a in axis))
        slots = slots.reshape([n if a in axis else 1 for a, n in enumerate(x.shape)])
        found = jnp.sum(where & (slots < found), axis, keepdims=True)
    return (found if keepdims else jnp.squeeze(found, axis)).astype(dtype)


def position_among_numbers(
    x: jax.Array, *, highest: bool, axis: Axis, keepdims: bool, dtype: DType, where: jax.Array | None = None
) -> tuple[jax.Array, jax.Array]:
    """`position_of_extreme` that skips NaN, with -1 for a slice of nothing else; and whether there is such a slice."""
    absent = jnp.isnan(x)
    x = jnp.where(absent, -math.inf if highest else math.inf, x) if kind(x.dtype) in "fc" else x
    found = position_of_extreme(x, axis=axis, keepdims=keepdims, highest=highest, dtype=dtype, where=where)
    missing = every(absent, axis=axis, keepdims=keepdims, where=where)
    return jnp.where(missing, -1, found), jnp.any(missing)


def every(x: jax.Array, *, axis: Axis, keepdims: bool, where: jax.Array | None = None) -> jax.Array:
    """Whether no element is zero."""
    return jnp.all(_select(truth(x), where, True), axis, keepdims=keepdims)


def some(x: jax.Array, *, axis: Axis, keepdims: bool, where: jax.Array | None = None) -> jax.Array:
    """Whether an element is not zero."""
    return jnp.any(_select(truth(x), where, False), axis, keepdims=keepdims)


def count_nonzero(
    x: jax.Array, *, axis: Axis, keepdims: bool, dtype: DType, where: jax.Array | None = None
) -> jax.Array:
    """How many elements are not zero."""
    return total(truth(x), axis=axis, keepdims=keepdims, dtype=dtype, where=where)


def running(
    x: jax.Array,
    *,
    axis: int,
    dtype: DType,
    multiply: bool,
    include_initial: bool,
    skip_nan: bool = False,
    where: jax.Array | None = None,
) -> jax.Array:
    """Cumulative sum or product of `x` cast to `dtype`; a 0-d `x` counts as one element."""
    x = _select(x, where, multiply)
    x = widen(jnp.atleast_1d(_select(x, ~jnp.isnan(x) if skip_nan else None, multiply)).astype(dtype))
    if kind(dtype) == "b":
        result = (lax.cummin if multiply else lax.cummax)(x.astype(jnp.uint8), axis).astype(dtype)
    else:
        result = (lax.cumprod if multiply else lax.cumsum)(x, axis).astype(dtype)
    if not include_initial:
        return result
    initial = jnp.full((*x.shape[:axis], 1, *x.shape[axis + 1 :]), multiply, dtype)
    return jnp.concatenate([initial, result], axis)
