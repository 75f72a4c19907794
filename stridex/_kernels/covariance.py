"""Covariance and correlation."""

from typing import Any

from stridex._core.dtypes import DType, kind
from stridex._kernels import reductions
from stridex._kernels.namespace import AnyArray, namespace_of


def _joined(tables: tuple[AnyArray, ...], dtype: DType) -> AnyArray:
    xp = namespace_of(tables[0])
    parts = [xp.widened(x if kind(dtype) == "c" else x.real, dtype) for x in tables]
    return xp.concatenate(parts) if len(parts) > 1 else parts[0]


def _by_parts(x: AnyArray, divisor: AnyArray) -> AnyArray:
    """`x` over a real `divisor`, which may be zero."""
    xp = namespace_of(x)
    quotient = xp.divide(x.real, divisor)
    return xp.complex(quotient, xp.divide(x.imag, divisor)) if kind(x.dtype) == "c" else quotient


def _scatter(x: AnyArray, weights: AnyArray | None) -> AnyArray:
    """For each two rows, the weighted sum of the products of their deviations."""
    options: dict[str, Any] = {"axis": (1,), "keepdims": True, "dtype": x.dtype}
    center = reductions.mean(x, **options) if weights is None else reductions.weighted_mean(x, weights, **options)[0]
    deviations = x - center
    return deviations @ (deviations if weights is None else deviations * weights).conj().T


def covariance(counts: AnyArray, ratings: AnyArray, *tables: AnyArray, ddof: int, dtype: DType) -> AnyArray:
    """Of the rows of all `tables`. Each column was observed `counts` times, and is as reliable as `ratings` say."""
    xp, x = namespace_of(tables[0]), _joined(tables, dtype)
    real = xp.finfo(x.dtype).dtype
    if counts is None and ratings is None:
        weights, freedom = None, xp.scalar(float(x.shape[1] - ddof), real)
    else:
        often, rated = (xp.ones(x.shape[1], real) if w is None else w.real.astype(real) for w in (counts, ratings))
        weights = often * rated
        freedom = weights.sum() - ddof * xp.divide((weights * rated).sum(), weights.sum())
        weights = weights[None].astype(x.dtype)
    return xp.astype(xp.squeeze(_by_parts(_scatter(x, weights), xp.maximum(freedom, 0))), dtype)


def correlation(*tables: AnyArray, dtype: DType) -> AnyArray:
    """Pearson's coefficients for the rows of all `tables`."""
    xp, scatter = namespace_of(tables[0]), _scatter(_joined(tables, dtype), None)
    if len(scatter) == 1:
        return xp.astype(_by_parts(scatter, scatter.real).reshape(()), dtype)
    scales = xp.sqrt(xp.diagonal(scatter).real)
    ratios = _by_parts(_by_parts(scatter, scales[:, None]), scales)
    # Rounding may pass the bounds.
    if kind(dtype) == "c":
        return xp.complex(xp.clip(ratios.real, -1, 1), xp.clip(ratios.imag, -1, 1))
    return xp.astype(xp.clip(ratios, -1, 1), dtype)
