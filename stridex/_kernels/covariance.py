"""Covariance and correlation."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from stridex._core.dtypes import DType, kind
from stridex._kernels import reductions
from stridex._kernels.arithmetic import divide, widen


def _joined(tables: tuple[jax.Array, ...], dtype: DType) -> jax.Array:
    return widen(jnp.concat([(x if kind(dtype) == "c" else x.real).astype(dtype) for x in tables]))


def _by_parts(x: jax.Array, divisor: jax.Array) -> jax.Array:
    """`x` over a real `divisor`, which may be zero."""
    return lax.complex(divide(x.real, divisor), divide(x.imag, divisor)) if kind(x.dtype) == "c" else divide(x, divisor)


def _scatter(x: jax.Array, weights: jax.Array | None) -> jax.Array:
    """For each two rows, the weighted sum of the products of their deviations."""
    options: dict[str, Any] = {"axis": (1,), "keepdims": True, "dtype": x.dtype}
    center = reductions.mean(x, **options) if weights is None else reductions.weighted_mean(x, weights, **options)[0]
    deviations = x - center
    return jnp.matmul(deviations, jnp.conj(deviations if weights is None else deviations * weights).T)


def covariance(
    counts: jax.Array | None, ratings: jax.Array | None, *tables: jax.Array, ddof: int, dtype: DType
) -> jax.Array:
    """Of the rows of all `tables`. Each column was observed `counts` times, and is as reliable as `ratings` say."""
    x = _joined(tables, dtype)
    real = jnp.finfo(x.dtype).dtype
    if counts is None and ratings is None:
        weights, freedom = None, jnp.asarray(float(x.shape[1] - ddof), real)
    else:
        often, rated = (jnp.ones(x.shape[1], real) if w is None else w.real.astype(real) for w in (counts, ratings))
        weights = often * rated
        freedom = weights.sum() - ddof * divide((weights * rated).sum(), weights.sum())
        weights = weights[None].astype(x.dtype)
    return jnp.squeeze(_by_parts(_scatter(x, weights), jnp.maximum(freedom, 0))).astype(dtype)


def correlation(*tables: jax.Array, dtype: DType) -> jax.Array:
    """Pearson's coefficients for the rows of all `tables`."""
    scatter = _scatter(_joined(tables, dtype), None)
    if len(scatter) == 1:
        return _by_parts(scatter, scatter.real).reshape(()).astype(dtype)
    scales = jnp.sqrt(jnp.diagonal(scatter).real)
    ratios = _by_parts(_by_parts(scatter, scales[:, None]), scales)
    # Rounding may pass the bounds.
    if kind(dtype) == "c":
        return lax.complex(jnp.clip(ratios.real, -1, 1), jnp.clip(ratios.imag, -1, 1))
    return jnp.clip(ratios, -1, 1).astype(dtype)
