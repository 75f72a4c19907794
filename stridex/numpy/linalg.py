"""Products, and `numpy.linalg`."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import stridex as xp
from stridex import linalg
from stridex._array import Array
from stridex._core.dtypes import DType, float32, result_type, scalar_kind
from stridex._core.errors import refusal
from stridex._core.layout import normalize_axes
from stridex._functions.calling import as_array, call_many
from stridex._functions.operands import as_arrays, real_parameter
from stridex._functions.static_values import peek
from stridex._kernels import matrices, reductions
from stridex._kernels.arithmetic import widen
from stridex.numpy._registry import implements

_PINV_CUTOFF = 1e-15  # NumPy's default

Function = Callable[..., Any]


@implements(np.linalg.cross, linalg.cross)
@implements(np.linalg.matmul, linalg.matmul)
@implements(np.linalg.matrix_norm, linalg.matrix_norm)
@implements(np.linalg.outer, linalg.outer)
@implements(np.linalg.svdvals, linalg.svdvals)
@implements(np.linalg.tensordot, linalg.tensordot)
@implements(np.linalg.trace, linalg.trace)
@implements(np.linalg.vecdot, linalg.vecdot)
@implements(np.linalg.vector_norm, linalg.vector_norm)
@implements(np.linalg.cholesky, linalg.cholesky)
def standard(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    """A function that has the standard's signature in NumPy too."""
    return function(*args, **kwargs)


@implements(np.linalg.det, linalg.det)
@implements(np.linalg.eig, linalg.eig)
@implements(np.linalg.eigvals, linalg.eigvals)
@implements(np.linalg.inv, linalg.inv)
@implements(np.linalg.slogdet, linalg.slogdet)
def of_matrix(function: Function, /, a: Array) -> Any:
    """A function of one stack of matrices."""
    return function(a)


@implements(np.linalg.eigh, linalg.eigh)
@implements(np.linalg.eigvalsh, linalg.eigvalsh)
def of_hermitian(function: Function, /, a: Array, UPLO: str = "L") -> Any:
    """A function of Hermitian matrices, of which one triangle is read."""
    if UPLO.upper() not in ("L", "U"):
        raise ValueError(f"UPLO must be 'L' or 'U', got {UPLO!r}")
    return function(a if UPLO.upper() == "L" or a.ndim < 2 else xp.conj(a.mT))


@implements(np.linalg.solve)
def solve(a: Any, b: Any) -> Array:
    """The `x` for which `a @ x == b`."""
    return linalg.solve(a, b)


@implements(np.linalg.tensorinv)
def tensorinv(a: Array, ind: int = 2) -> Array:
    """The inverse with respect to a contraction over `ind` axes."""
    if ind <= 0:
        raise ValueError(f"ind must be positive, got {ind}")
    return xp.reshape(linalg.inv(xp.reshape(a, (math.prod(a.shape[ind:]), -1))), a.shape[ind:] + a.shape[:ind])


@implements(np.linalg.tensorsolve)
def tensorsolve(a: Any, b: Any, axes: Any = None) -> Array:
    """The `x` whose contraction with the last axes of `a` is `b`; `axes` are moved to the end first."""
    a, b = as_arrays(a, b)
    a = a if axes is None else xp.moveaxis(a, tuple(axes), tuple(range(-len(axes), 0)))
    shape = a.shape[b.ndim :]
    count = math.prod(shape)
    if a.size != count**2:
        raise linalg.LinAlgError(f"tensorsolve needs as many equations as unknowns, got shapes {a.shape} and {b.shape}")
    return xp.reshape(linalg.solve(xp.reshape(a, (count, count)), xp.ravel(b)), shape)


def rounding_noise(shape: tuple[int, ...]) -> float:
    """The share of a 32-bit matrix's largest singular value that is lost to rounding.

    NumPy factorises in 64 bits whatever it is given, so its own cutoffs would take that noise for data. The standard's,
    `max(M, N) * eps`, is right for a small matrix, but would drop real values of one with a million rows.
    """
    size = max(shape[-2:], default=0)
    return min(size, 4 * math.sqrt(size)) * float(np.finfo(float32).eps)


def _is_single(*arrays: Array) -> bool:
    return bool(jnp.finfo(result_type(*(x.dtype for x in arrays), 0.0)).bits <= 32)


@implements(np.linalg.lstsq)
def lstsq(a: Any, b: Any, rcond: Any = None) -> tuple[Array, ...]:
    """Least squares. Residuals are empty unless `a` is tall and of full rank, which a trace takes for granted."""
    a, b = as_arrays(a, b)
    if a.ndim != 2 or b.ndim not in (1, 2) or a.shape[0] != b.shape[0]:
        raise linalg.LinAlgError(f"lstsq needs a matrix and as many rows on the right, got {a.shape} and {b.shape}")
    dtype = result_type(a.dtype, b.dtype, 0.0)
    if rcond is None or (isinstance(rcond, int | float) and rcond < 0):
        double = np.finfo(np.float64).eps * (max(a.shape) if rcond is None else 1)
        rcond = rounding_noise(a.shape) if _is_single(a, b) else float(double)
    solution, residuals, rank, values = call_many(least_squares, a, b, real_parameter(rcond, dtype), dtype=dtype)
    return solution, kept_residuals(residuals, rank, a.shape), rank, values


def least_squares(a: jax.Array, b: jax.Array, rcond: jax.Array, *, dtype: DType) -> tuple[jax.Array, ...]:
    """The shortest best solution, the squared residuals, the rank, and the singular values."""
    a, columns = widen(a.astype(dtype)), widen((b if b.ndim == 2 else b[:, None]).astype(dtype))
    u, values, vh = matrices.svd(a, full_matrices=False, dtype=a.dtype)
    kept = ~(values <= values[:1] * jnp.where(rcond < 0, jnp.finfo(dtype).eps, rcond).astype(values.dtype))
    scaled = jnp.where(kept[:, None], (jnp.conj(u.T) @ columns) / jnp.where(kept, values, 1)[:, None], 0)
    solution = jnp.conj(vh.T) @ scaled
    errors, real = columns - a @ solution, jnp.finfo(dtype).dtype
    residuals = reductions.total((errors * jnp.conj(errors)).real, axis=(0,), keepdims=False, dtype=real)
    solution = solution if b.ndim == 2 else solution[:, 0]
    return solution.astype(dtype), residuals, jnp.sum(kept, dtype=jnp.int32), values.astype(real)


def kept_residuals(residuals: Array, rank: Array, shape: tuple[int, ...]) -> Array:
    """None of them, unless a matrix of `shape` is tall and of full rank."""
    found = peek(rank)
    return residuals if shape[0] > shape[1] and (found is None or found == shape[1]) else residuals[:0]


@implements(np.linalg.matrix_power)
def matrix_power(a: Array, n: int) -> Array:
    """The `n`-th power; the first is `a` itself."""
    if n == 1 and a.ndim >= 2 and a.shape[-1] == a.shape[-2]:
        return a
    return linalg.matrix_power(a, n)


@implements(np.linalg.matrix_rank)
def matrix_rank(A: Any, tol: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Any:
    """How many singular values exceed `tol`, or `rtol` times the largest."""
    if tol is not None and rtol is not None:
        raise ValueError("give tol or rtol, not both")
    x = as_array(A)
    if x.ndim < 2:
        return xp.count_nonzero(xp.any(x))
    x = _from_lower_triangle(x) if hermitian else x
    if tol is None:
        return linalg.matrix_rank(x, rtol=rtol)
    return xp.count_nonzero(linalg.svdvals(x) > (tol if scalar_kind(tol) else as_array(tol)[..., None]), axis=-1)


def _from_lower_triangle(x: Array) -> Array:
    """The Hermitian matrices that NumPy reads when told `hermitian=True`."""
    return xp.tril(x) + xp.conj(xp.tril(x, k=-1).mT)


@implements(np.linalg.pinv)
def pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = _PINV_CUTOFF) -> Array:
    """The pseudo-inverse. NumPy's default cutoff is meant for 64 bits, and `rtol=None` asks for the standard's."""
    if rcond is not None and not (type(rtol) is float and rtol == _PINV_CUTOFF):
        raise ValueError("give rcond or rtol, not both")
    x, cutoff = as_array(a), rtol if rcond is None else rcond
    if type(cutoff) is float and cutoff == _PINV_CUTOFF and _is_single(x):
        cutoff = rounding_noise(x.shape)
    return linalg.pinv(_from_lower_triangle(x) if hermitian else x, rtol=cutoff)


@implements(np.linalg.qr)
def qr(a: Array, mode: Any = "reduced") -> Any:
    """The QR factors, or with mode "r" the second alone."""
    if mode == "raw":
        raise refusal("numpy.linalg.qr with mode='raw'")
    return linalg.qr(a).R if mode == "r" else linalg.qr(a, mode=mode)


@implements(np.linalg.svd)
def svd(a: Array, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    """The singular value decomposition, or the values alone."""
    a = _from_lower_triangle(a) if hermitian else a
    return linalg.svd(a, full_matrices=full_matrices) if compute_uv else linalg.svdvals(a)


@implements(np.linalg.norm)
def norm(x: Array, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Array:
    """A vector norm along one axis, or a matrix norm over two."""
    axes = normalize_axes(axis, x.ndim)
    if len(axes) == 1 or (ord is None and axis is None):
        return linalg.vector_norm(x, axis=axes, keepdims=keepdims, ord=ord)
    if len(axes) != 2:
        raise ValueError(f"a norm is taken over one axis or two, got {len(axes)}")
    result = linalg.matrix_norm(xp.moveaxis(x, axes, (-2, -1)), ord="fro" if ord == "f" else ord)
    return xp.expand_dims(result, axis=axes) if keepdims else result
