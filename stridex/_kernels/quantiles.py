"""Quantiles, by each of NumPy's methods."""

import math
from functools import partial

import jax
import jax.numpy as jnp

from stridex._core.dtypes import NARROWED, DType, default_dtype, float64, kind, result_type
from stridex._kernels import ordering, reductions
from stridex._kernels.arithmetic import divide
from stridex._kernels.comparison import limits
from stridex._kernels.namespace import HOST, XLA, AnyArray, namespace_of
from stridex._kernels.reductions import select

# Hyndman and Fan's (alpha, beta): quantile q lies at q * (n + 1 - alpha - beta) + alpha - 1, counting from 0.
_PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (1 / 2, 1 / 2),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}

PICKING = ("lower", "higher", "nearest", "inverted_cdf", "closest_observation")  # these return an element of x

METHODS = ("linear", "midpoint", "averaged_inverted_cdf", *PICKING, *_PLOTTING_POSITIONS)


def quantiles(
    x: AnyArray,
    q: AnyArray,
    weights: AnyArray | None = None,
    *,
    axis: tuple[int, ...],
    method: str,
    keepdims: bool,
    dtype: DType,
    skip_nan: bool = False,
    whole: int = 1,
    plainly: bool = False,
    where: AnyArray | None = None,
) -> AnyArray:
    """The quantiles `q / whole` of `x`, whose elements may have `weights`. The axes of `q` come first.

    To interpolate `plainly`, as NumPy does, gives NaN beside an infinity.
    """
    xp = namespace_of(x)
    kept = tuple(length for each, length in enumerate(x.shape) if each not in axis)
    shape = q.shape + (tuple(1 if each in axis else n for each, n in enumerate(x.shape)) if keepdims else kept)
    if x.size == 0:
        return xp.astype(xp.full(shape, xp.nan), dtype)

    def as_columns(values: AnyArray) -> AnyArray:
        return xp.moveaxis(xp.broadcast_to(values, x.shape), axis, range(len(axis))).reshape(-1, math.prod(kept))

    columns = as_columns(xp.astype(x, dtype))
    valid = None if where is None else as_columns(where)
    numbers = ~xp.isnan(columns) if valid is None else valid & ~xp.isnan(columns)
    count, size = numbers.sum(0), len(columns) if valid is None else valid.sum(0)
    if kind(q.dtype) != "f":  # on XLA, a 64-bit dtype has turned x64 on, and so changed the default
        q = q.astype(float64 if xp is HOST and NARROWED.keys() & {x.dtype, q.dtype, dtype} else default_dtype("f"))
    fractions = xp.widened(q).reshape(-1, 1)
    fractions = fractions if whole == 1 else xp.divide(fractions, xp.scalar(whole, fractions.dtype))
    last = xp.maximum(count - 1, 0)
    if weights is not None:
        order = ordering.argsort(columns, axis=0, dtype=count.dtype)
        ranked = xp.take_along_axis(xp.where(numbers, as_columns(weights), 0), order, axis=0)
        last = xp.maximum(xp.sum(~xp.isnan(columns), axis=0) - 1, 0)
        place = xp.minimum(_weighted_position(ranked, fractions[:, 0], count.dtype), last)
        result = xp.take_along_axis(columns, xp.take_along_axis(order, place, axis=0), axis=0)
    else:
        ordered = _sorted(columns, valid)
        position = _position(method, fractions, count.astype(fractions.dtype)).clip(0, last.astype(fractions.dtype))
        places = [xp.astype(end(position), count.dtype) for end in (xp.floor, xp.ceil)]
        if plainly and method not in PICKING:
            places[1] = xp.minimum(places[0] + 1, last)
        if xp is XLA:  # float32 rounds a count beyond 2**24, and `q == 1` must still give the maximum
            places = [xp.where(fractions == 1, last, xp.minimum(place, last)) for place in places]
        below, above = (xp.take_along_axis(ordered, place, axis=0) for place in places)
        result = below if method in PICKING else _between(below, above, position - xp.floor(position), plainly)
    if kind(dtype) in "fc":
        result = xp.where(count == 0 if skip_nan else (count < size) | (count == 0), xp.nan, result)
    return xp.astype(result, dtype).reshape(shape)


def _weighted_position(weights: jax.Array, q: jax.Array, dtype: DType) -> jax.Array:
    """For each `q` and each column, the first row that has any weight and by which that share of it is reached."""
    working = result_type(q.dtype, weights.dtype)
    weights = jax.lax.stop_gradient(weights)
    sums = reductions.running(weights, axis=0, dtype=working, multiply=False, include_initial=False)
    # Partial sums are rounded each in its own way, which must not hand a share to a row without weight.
    sums = jax.lax.cummax(jnp.where(weights > 0, sums, -1), 0)
    shares = divide(sums, sums[-1]).astype(q.dtype)
    search = partial(ordering.searchsorted, side="left", common=q.dtype, dtype=dtype)
    return jax.vmap(search, (1, None), 1)(shares, q)


def _sorted(columns: AnyArray, valid: AnyArray | None) -> AnyArray:
    """Each column in ascending order, with NaN and the elements that are not `valid` last."""
    if namespace_of(columns) is XLA:
        return ordering.sort(columns, axis=0, descending=False, where=valid)
    last = math.nan if kind(columns.dtype) in "fc" else limits(columns.dtype)[1]
    return HOST.sort(select(HOST.widened(columns), valid, last), axis=0, kind="stable")


def _position(method: str, q: AnyArray, n: AnyArray) -> AnyArray:
    """Where quantile `q` lies among `n` sorted values: between two of them if it is not a whole number."""
    xp = namespace_of(q)
    # Behind the barrier a product is rounded before it is used, which decides ties as NumPy does.
    plain, rank = xp.barrier((q * (n - 1), q * n))
    match method:
        case "linear":
            return plain
        case "lower":
            return xp.floor(plain)
        case "higher":
            return xp.ceil(plain)
        case "nearest":
            return xp.round(plain)
        case "midpoint":
            return (xp.floor(plain) + xp.ceil(plain)) / 2
        case "inverted_cdf":
            return xp.ceil(rank) - 1
        case "averaged_inverted_cdf":
            return (xp.ceil(rank) + xp.floor(rank) - 1) / 2
        case "closest_observation":
            return xp.round(rank) - 1
    alpha, beta = _PLOTTING_POSITIONS[method]
    return rank + (alpha + q * (1 - alpha - beta)) - 1


def _between(below: AnyArray, above: AnyArray, weight: AnyArray, plainly: bool) -> AnyArray:
    """Linear interpolation that is exact at both ends and in the middle, also between infinities."""
    xp = namespace_of(below)
    below, above = xp.widened(below), xp.widened(above)
    gap = above - below
    line = xp.where(weight < 0.5, below + gap * weight, above - gap * (1 - weight))
    if plainly:
        return line
    line = xp.where(xp.isfinite(gap), line, below * (1 - weight) + above * weight)
    return xp.where(weight == 0, below, xp.where(weight == 0.5, below / 2 + above / 2, line))
