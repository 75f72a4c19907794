"""The distributions whose every draw is a vector."""

import math

import numpy as np

from stridex._access.transfer import as_view
from stridex._array import Array, ArrayLike, view_of, wrap
from stridex._core.dtypes import HostArray, default_dtype, float64, int32
from stridex._core.errors import warn
from stridex._functions.views import reshape
from stridex._kernels.sampling import continuous, discrete
from stridex._runtime.view import Data
from stridex.random._drawing import Size, draw
from stridex.random._parameters import NON_NEGATIVE, PROBABILITY, known, real, refuse, trials


def dirichlet(state: Array, alpha: ArrayLike, size: Size) -> Array:
    shapes = real("alpha", alpha, NON_NEGATIVE)
    if len(shapes.shape) != 1:
        error = ValueError if shapes.shape else TypeError
        raise error(f"alpha must have one axis, got shape {shapes.shape}")
    return draw(state, continuous.dirichlet, size, whole=[shapes], event=shapes.shape)


def multinomial(state: Array, n: ArrayLike, pvals: ArrayLike, size: Size) -> Array:
    chances = real("pvals", pvals, PROBABILITY)
    if not chances.shape or not chances.shape[-1]:
        raise ValueError(f"pvals must have a last axis with an entry for each outcome, got shape {chances.shape}")
    most = 1 + max(1e-12, 2 * float(np.finfo(chances.dtype).eps))
    refuse("pvals must add up to at most 1", lambda x: x[..., :-1].sum(axis=-1, dtype=float64) > most, chances)
    batch, event = chances.shape[:-1], chances.shape[-1:]
    rows = np.arange(math.prod(batch), dtype=int32).reshape(batch)
    table = view_of(reshape(wrap(as_view(chances)), (rows.size, *event)))
    return draw(
        state, discrete.multinomial, size, trials(n), rows, dtype=default_dtype("i"), whole=[table], event=event
    )


def multivariate_normal(
    state: Array, mean: ArrayLike, cov: ArrayLike, size: Size, check_valid: str, tol: float, method: str
) -> Array:
    if method not in ("svd", "eigh", "cholesky"):
        raise ValueError(f"method must be 'svd', 'eigh' or 'cholesky', got {method!r}")
    if check_valid not in ("warn", "raise", "ignore"):
        raise ValueError(f"check_valid must be 'warn', 'raise' or 'ignore', got {check_valid!r}")
    centre, spread = real("mean", mean), real("cov", cov)
    if len(centre.shape) != 1 or spread.shape != centre.shape * 2:
        raise ValueError(f"mean and cov must have shapes (n,) and (n, n), got {centre.shape} and {spread.shape}")
    _check_covariance(spread, check_valid, tol, method)
    sampler = continuous.normal_by_cholesky if method == "cholesky" else continuous.normal_by_root
    return draw(state, sampler, size, whole=[centre, spread], event=centre.shape)


def _check_covariance(cov: Data, check_valid: str, tol: float, method: str) -> None:
    values = known(cov)
    if values is None:
        return
    if method == "cholesky":
        np.linalg.cholesky(values)  # for its LinAlgError
    elif not np.isfinite(values).all():
        raise np.linalg.LinAlgError("cov must be finite")
    elif check_valid != "ignore" and not _is_covariance(values, tol):
        message = "cov is not symmetric and positive semidefinite"
        if check_valid == "raise":
            raise ValueError(message)
        warn(message, RuntimeWarning)


def _is_covariance(values: HostArray, tol: float) -> bool:
    largest = float(np.abs(values).max(initial=0))
    slack = tol + largest * max(tol, 4 * len(values) * float(np.finfo(values.dtype).eps))
    return bool((np.abs(values - values.T) <= slack).all() and (np.linalg.eigvalsh(values) >= -slack).all())
