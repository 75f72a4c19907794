"""`numpy.linalg`."""

# Sorting would give each re-exported name an import of its own.
# ruff: isort: skip_file
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.linalg import LinAlgError as LinAlgError

import stridex as xp
from stridex._core.rules import NUMPY as _NUMPY
from stridex._dispatch.entry import export as _export
from stridex import linalg
from stridex._dispatch.functions import planned
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import scalar_kind
from stridex._core.errors import refusal
from stridex._functions.calling import as_array
from stridex._functions.matrices import (
    cond as cond,
    is_single,
    lstsq as lstsq,
    norm as norm,
    rounding_noise,
    tensorinv as tensorinv,
    tensorsolve as tensorsolve,
)
from stridex._functions.operands import delegate
from stridex._kernels import matrices
from stridex.linalg import (
    cross as cross,
    diagonal as diagonal,
    matmul as matmul,
    matrix_norm as matrix_norm,
    matrix_transpose as matrix_transpose,
    outer as outer,
    svdvals as svdvals,
    tensordot as tensordot,
    trace as trace,
    vecdot as vecdot,
    vector_norm as vector_norm,
)
from stridex.numpy._arguments import Out, store


_PINV_CUTOFF = 1e-15  # NumPy's default


@planned
def det(a: ArrayLike) -> Array:
    """The determinant."""
    return linalg.det(a)


@planned
def slogdet(a: ArrayLike) -> linalg.SlogdetResult:
    """The sign of the determinant, and the logarithm of its size."""
    return linalg.slogdet(a)


@planned
def inv(a: ArrayLike) -> Array:
    """The inverse."""
    return linalg.inv(a)


def eig(a: ArrayLike) -> linalg.EigResult:
    """Eigenvalues and right eigenvectors."""
    return linalg.eig(a)


def eigvals(a: ArrayLike) -> Array:
    """Eigenvalues."""
    return linalg.eigvals(a)


def _as_lower(a: ArrayLike, triangle: str) -> Array:
    """Hermitian matrices, with the triangle that is to be read as the lower one."""
    if triangle.upper() not in ("L", "U"):
        raise ValueError(f"UPLO must be 'L' or 'U', got {triangle!r}")
    x = as_array(a)
    return x if triangle.upper() == "L" or x.ndim < 2 else xp.conj(x.mT)


@planned
def eigh(a: ArrayLike, UPLO: str = "L") -> linalg.EighResult:
    """Eigenvalues and eigenvectors of Hermitian matrices, of which one triangle is read."""
    return linalg.eigh(_as_lower(a, UPLO))


@planned
def eigvalsh(a: ArrayLike, UPLO: str = "L") -> Array:
    """Eigenvalues of Hermitian matrices, of which one triangle is read."""
    return linalg.eigvalsh(_as_lower(a, UPLO))


@planned
def cholesky(a: ArrayLike, /, *, upper: bool = False) -> Array:
    """The Cholesky factor."""
    return linalg.cholesky(a, upper=upper)


@planned
def solve(a: ArrayLike, b: ArrayLike) -> Array:
    """The `x` for which `a @ x == b`."""
    return linalg.solve(a, b)


@planned
def matrix_power(a: ArrayLike, n: int) -> Array:
    """The `n`-th power; the first is `a` itself."""
    a = as_array(a)
    if n == 1 and a.ndim >= 2 and a.shape[-1] == a.shape[-2]:
        return a
    return linalg.matrix_power(a, n)


def matrix_rank(
    A: ArrayLike, tol: ArrayLike | None = None, hermitian: bool = False, *, rtol: ArrayLike | None = None
) -> Array:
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


@planned
def pinv(
    a: ArrayLike, rcond: ArrayLike | None = None, hermitian: bool = False, *, rtol: ArrayLike | None = _PINV_CUTOFF
) -> Array:
    """The pseudo-inverse. NumPy's default cutoff is meant for 64 bits, and `rtol=None` asks for the standard's."""
    if rcond is not None and not (type(rtol) is float and rtol == _PINV_CUTOFF):
        raise ValueError("give rcond or rtol, not both")
    x, cutoff = as_array(a), rtol if rcond is None else rcond
    if type(cutoff) is float and cutoff == _PINV_CUTOFF and is_single(x):
        cutoff = rounding_noise(x.shape)
    return linalg.pinv(_from_lower_triangle(x) if hermitian else x, rtol=cutoff)


@overload
def qr(a: ArrayLike, mode: Literal["reduced", "complete"] = "reduced") -> linalg.QRResult: ...
@overload
def qr(a: ArrayLike, mode: Literal["r"]) -> Array: ...
@planned
def qr(a: ArrayLike, mode: Literal["reduced", "complete", "r", "raw"] = "reduced") -> linalg.QRResult | Array:
    """The QR factors, or with mode "r" the second alone."""
    if mode == "raw":
        raise refusal("numpy.linalg.qr with mode='raw'")
    return linalg.qr(a).R if mode == "r" else linalg.qr(a, mode=mode)


@planned
def svd(a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    """The singular value decomposition, or the values alone."""
    a = _from_lower_triangle(as_array(a)) if hermitian else a
    return linalg.svd(a, full_matrices=full_matrices) if compute_uv else linalg.svdvals(a)


@planned
def multi_dot(arrays: Iterable[ArrayLike], *, out: Out = None) -> Array:
    """The product of several matrices, in the cheapest order."""
    return store(delegate(matrices.multi_dot, *arrays), out, "unsafe")


if not TYPE_CHECKING:  # a type checker cannot evaluate this
    __all__ = [name for name in dir() if name in np.linalg.__all__]

_export(globals(), _NUMPY, np.linalg)
