"""Products, and `numpy.linalg`."""

import math
import operator
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from stridex import _extras, linalg
from stridex import _namespace as xp
from stridex._array import Array
from stridex._call import as_array, call, call_many
from stridex._dtypes import DType, as_dtype, check_cast, float32, kind, result_type, scalar_kind
from stridex._extras.host import peek
from stridex._interop.arguments import as_arrays, cast, in_order, read_order, refusal, store
from stridex._interop.native.registry import implements
from stridex._interop.native.views import with_rank
from stridex._layout import normalize_axes
from stridex._math import matrices, reductions
from stridex._math.arithmetic import widen
from stridex._math.convolution import convolve
from stridex._namespace.operands import real_parameter

_PINV_CUTOFF = 1e-15  # NumPy's default

Function = Callable[..., Any]


@implements(np.dot)
def dot(a: Any, b: Any, out: Any = None) -> Any:
    """Sum products over the last axis of `a` and the last but one of `b`."""
    a, b = as_arrays(a, b)
    if a.ndim == 0 or b.ndim == 0:
        return store(a * b, out, "no")
    return store(xp.matmul(a, b) if b.ndim <= 2 else xp.tensordot(a, b, axes=(-1, -2)), out, "no")


@implements(np.inner)
def inner(a: Any, b: Any, /) -> Array:
    """Sum products over the last axis of each."""
    x, y = as_arrays(a, b)
    return xp.tensordot(x, y, axes=(-1, -1)) if x.ndim and y.ndim else x * y


@implements(np.vdot)
def vdot(a: Any, b: Any, /) -> Array:
    """The dot product of the flattened arrays, conjugating the first."""
    return xp.vecdot(*map(xp.ravel, as_arrays(a, b)))


@implements(np.outer)
def outer(a: Any, b: Any, out: Any = None) -> Any:
    """The outer product of the flattened arrays."""
    return store(linalg.outer(*map(xp.ravel, as_arrays(a, b))), out)


@implements(np.kron)
def kron(a: Any, b: Any) -> Array:
    """A block for each element of `a`: that element times `b`."""
    arrays = as_arrays(a, b)
    rank = max(x.ndim for x in arrays)
    x, y = (xp.reshape(each, (1,) * (rank - each.ndim) + each.shape) for each in arrays)
    blocks = xp.expand_dims(x, axis=tuple(range(1, 2 * rank, 2))) * xp.expand_dims(y, axis=tuple(range(0, 2 * rank, 2)))
    return xp.reshape(blocks, tuple(map(operator.mul, x.shape, y.shape))) if rank else blocks


@implements(np.cross)
def cross(a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Array:
    """Cross products."""
    x, y = as_arrays(a, b)
    return _extras.cross(x, y, axisa, axisb, axisc, axis)


@implements(np.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Array:
    """Sum products over pairs of axes."""
    return xp.tensordot(a, b, axes=axes)


@implements(np.trace)
def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Any = None) -> Any:
    """The sum along a diagonal."""
    return store(xp.sum(xp.diagonal(a, offset, axis1, axis2), axis=-1, dtype=dtype), out, "unsafe")


@implements(np.einsum)
def einsum(
    *operands: Any, out: Any = None, optimize: Any = False, dtype: Any = None, order: Any = "K", casting: str = "safe"
) -> Any:
    """Einstein summation."""
    arguments = list(operands)
    places = range(1, len(operands)) if isinstance(operands[0], str) else range(0, len(operands) - 1, 2)
    for place in places if dtype is not None else ():
        x = as_array(arguments[place])
        check_cast(x.dtype, as_dtype(dtype), casting)
        arguments[place] = cast(x, as_dtype(dtype))
    result = _extras.einsum(*arguments, optimize=optimize)
    return store(in_order(result, read_order(order, result)), out, casting)


@implements(np.convolve, np.convolve)
@implements(np.correlate, np.correlate)
def sliding_product(func: Function, /, a: Any, v: Any, mode: Any = None) -> Any:
    """A convolution, or a correlation, which is one with `v` reversed and conjugated."""
    a, v = (with_rank(each, 1) for each in as_arrays(a, v))
    mode, dtype = mode or ("full" if func is np.convolve else "valid"), result_type(a.dtype, v.dtype)
    if a.ndim != 1 or v.ndim != 1 or not a.size or not v.size or mode not in ("full", "same", "valid"):
        raise ValueError(f"expected two vectors and 'full', 'same' or 'valid'; got {a.shape}, {v.shape} and {mode!r}")
    swapped, v = a.size < v.size, v if func is np.convolve else (xp.conj(v) if kind(v.dtype) == "c" else v)[::-1]
    longer, shorter = (v, a) if swapped else (a, v)
    spare = shorter.size - 1
    start = {"full": 0, "same": (spare + (swapped and func is np.correlate)) // 2, "valid": spare}[mode]
    length = longer.size + {"full": spare, "same": 0, "valid": -spare}[mode]
    return call(convolve, longer, shorter, start=start, length=length, dtype=dtype)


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
