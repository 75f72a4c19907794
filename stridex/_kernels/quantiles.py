"""Quantiles, by each of NumPy's methods."""

import math
from functools import partial
from types import ModuleType
from typing import Any

import jax
import jax.numpy as jnp

from stridex._core.dtypes import DType, kind, result_type
from stridex._kernels import ordering, reductions
from stridex._kernels.arithmetic import divide, widen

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
    x: jax.Array,
    q: jax.Array,
    weights: jax.Array | None = None,
    *,
    axis: tuple[int, ...],
    method: str,
    keepdims: bool,
    dtype: DType,
    skip_nan: bool = False,
    whole: int = 1,
    where: jax.Array | None = None,
) -> jax.Array:
    """The values below which `q` parts in `whole` of `x`, or of its `weights`, lie. The axes of `q` come first."""
    kept = tuple(length for each, length in enumerate(x.shape) if each not in axis)
    shape = q.shape + (tuple(1 if each in axis else n for each, n in enumerate(x.shape)) if keepdims else kept)
    if x.size == 0:
        return jnp.full(shape, jnp.nan, dtype)

    def as_columns(values: jax.Array) -> jax.Array:
        return jnp.moveaxis(jnp.broadcast_to(values, x.shape), axis, range(len(axis))).reshape(-1, math.prod(kept))

    columns = as_columns(x.astype(dtype))
    valid = None if where is None else as_columns(where)
    numbers = ~jnp.isnan(columns) if valid is None else valid & ~jnp.isnan(columns)
    count, size = jnp.sum(numbers, axis=0), len(columns) if valid is None else jnp.sum(valid, axis=0)
    fractions = widen(q.astype(q.dtype if kind(q.dtype) == "f" else float)).reshape(-1, 1)
    fractions = fractions if whole == 1 else divide(fractions, jnp.asarray(whole, fractions.dtype))
    last = jnp.maximum(count - 1, 0)
    if weights is not None:
        order = ordering.argsort(columns, axis=0, dtype=count.dtype)
        ranked = jnp.take_along_axis(jnp.where(numbers, as_columns(weights), 0), order, axis=0)
        last = jnp.maximum(jnp.sum(~jnp.isnan(columns), axis=0) - 1, 0)
        place = jnp.minimum(_weighted_position(ranked, fractions[:, 0], count.dtype), last)
        result = jnp.take_along_axis(columns, jnp.take_along_axis(order, place, axis=0), axis=0)
    else:
        ordered = ordering.sort(columns, axis=0, descending=False, where=valid)  # NaN goes last
        position = jnp.clip(_position(method, fractions, count.astype(fractions.dtype)), 0, last)
        places = (jnp.minimum(end(position).astype(count.dtype), last) for end in (jnp.floor, jnp.ceil))
        # A count beyond 2**24 is rounded in float32, which must not cost the maximum.
        places = (jnp.where(fractions == 1, last, place) for place in places)
        below, above = (jnp.take_along_axis(ordered, place, axis=0) for place in places)
        result = (
            below if method in PICKING else between(jnp, widen(below), widen(above), position - jnp.floor(position))
        )
    if kind(dtype) in "fc":
        result = jnp.where(count == 0 if skip_nan else (count < size) | (count == 0), jnp.nan, result)
    return result.astype(dtype).reshape(shape)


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


def _position(method: str, q: jax.Array, n: jax.Array) -> Any:
    # Behind the barrier the product is rounded before it is used, which decides ties as NumPy does.
    return position_by(jnp, method, q, *map(jnp.asarray, jax.lax.optimization_barrier((q * (n - 1), q * n))))


def position_by(xp: ModuleType, method: str, q: Any, plain: Any, rank: Any) -> Any:
    """Where quantile `q` lies among `n` sorted values: between two of them if it is not a whole number.

    `plain` is `q * (n - 1)`, and `rank` is `q * n`. The twin passes NumPy for `xp`.
    """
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


def between(xp: ModuleType, below: Any, above: Any, weight: Any) -> Any:
    """Linear interpolation that is exact at both ends and in the middle, also between infinities."""
    gap = above - below
    line = xp.where(weight < 0.5, below + gap * weight, above - gap * (1 - weight))
    line = xp.where(xp.isfinite(gap), line, below * (1 - weight) + above * weight)
    return xp.where(weight == 0, below, xp.where(weight == 0.5, below / 2 + above / 2, line))
