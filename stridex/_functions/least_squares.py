"""Least squares, and the cutoffs that tell a small singular value from rounding noise."""

import math

import jax.numpy as jnp
import numpy as np
from numpy.linalg import LinAlgError

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import float32, result_type
from stridex._functions.calling import call_many
from stridex._functions.operands import as_arrays, real_parameter
from stridex._functions.static_values import peek
from stridex._kernels import matrices


def rounding_noise(shape: tuple[int, ...]) -> float:
    """The share of a 32-bit matrix's largest singular value that is lost to rounding.

    NumPy factorises in 64 bits whatever it is given, so its own cutoffs would take that noise for data. The standard's,
    `max(M, N) * eps`, is right for a small matrix, but would drop real values of one with a million rows.
    """
    size = max(shape[-2:], default=0)
    return min(size, 4 * math.sqrt(size)) * float(np.finfo(float32).eps)


def is_single(*arrays: Array) -> bool:
    """Whether these are factorised in 32 bits."""
    return bool(jnp.finfo(result_type(*(x.dtype for x in arrays), 0.0)).bits <= 32)


def lstsq(a: ArrayLike, b: ArrayLike, rcond: ArrayLike | None = None) -> tuple[Array, ...]:
    """Least squares. Residuals are empty unless `a` is tall and of full rank, which a trace takes for granted."""
    a, b = as_arrays(a, b)
    if a.ndim != 2 or b.ndim not in (1, 2) or a.shape[0] != b.shape[0]:
        raise LinAlgError(f"lstsq needs a matrix and as many rows on the right, got {a.shape} and {b.shape}")
    dtype = result_type(a.dtype, b.dtype, 0.0)
    if rcond is None or (isinstance(rcond, int | float) and rcond < 0):
        double = np.finfo(np.float64).eps * (max(a.shape) if rcond is None else 1)
        rcond = rounding_noise(a.shape) if is_single(a, b) else float(double)
    solution, residuals, rank, values = call_many(
        matrices.least_squares, a, b, real_parameter(rcond, dtype), dtype=dtype
    )
    return solution, kept_residuals(residuals, rank, a.shape), rank, values


def kept_residuals(residuals: Array, rank: Array, shape: tuple[int, ...]) -> Array:
    """None of them, unless a matrix of `shape` is tall and of full rank."""
    found = peek(rank)
    return residuals if shape[0] > shape[1] and (found is None or found == shape[1]) else residuals[:0]
