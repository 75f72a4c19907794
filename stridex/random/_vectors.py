"""The distributions whose every draw is a vector."""

import math
from functools import partial
from typing import Any

import numpy as np

from stridex._access.transfer import as_view
from stridex._array import Array, ArrayLike, view_of, wrap
from stridex._core.dtypes import default_dtype, int32
from stridex._core.errors import warn
from stridex._functions.checking import known, refuse
from stridex._functions.matrices import cholesky
from stridex._functions.views import reshape
from stridex._kernels.sampling import continuous, discrete
from stridex._runtime import checks
from stridex._runtime.view import Data
from stridex.random._drawing import Size, draw
from stridex.random._parameters import NON_NEGATIVE, PROBABILITY, excess, real, trials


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
    slack = max(1e-12, 2 * float(np.finfo(chances.dtype).eps))
    refuse("pvals must add up to at most 1", lambda x: excess(x[..., :-1]) > slack, chances)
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
    if method == "cholesky":  # for its LinAlgError
        if values is not None:
            np.linalg.cholesky(values)
        elif checks.are_on():
            cholesky(wrap(as_view(cov)))
        return
    refuse("cov must be finite", lambda x: ~np.isfinite(x), cov, error=np.linalg.LinAlgError)
    message = "cov is not symmetric and positive semidefinite"
    if check_valid == "raise":
        refuse(message, partial(_is_no_covariance, tol=tol), cov)
    elif check_valid == "warn" and values is not None and _is_no_covariance(values, tol):
        warn(message, RuntimeWarning)


def _is_no_covariance(x: Any, tol: float) -> Any:
    slack = tol + np.abs(x).max(initial=0) * max(tol, 4 * len(x) * float(np.finfo(x.dtype).eps))
    return ~((np.abs(x - x.T) <= slack).all() & (np.linalg.eigvalsh(x) >= -slack).all())
