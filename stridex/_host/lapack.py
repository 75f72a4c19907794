"""The LAPACK routines that XLA calls, for one finite matrix that is not empty. As there, a failure gives NaN.

`numpy.linalg` would compute in 64 bits, and raise. These come from the library that JAX uses, so the signs agree too.
"""

import importlib
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from stridex._core.dtypes import DType, HostArray, complex64, kind
from stridex._kernels.on_host import real_dtype

_BLOCK = 64  # columns of workspace for each of the matrix, so that LAPACK may use its blocked algorithms


@cache
def _routine(name: str, dtype: DType) -> Callable[..., Any]:
    wrappers = importlib.import_module("scipy.linalg.lapack")  # slow, and most programs never need it
    routine: Callable[..., Any] = wrappers.get_lapack_funcs(name, dtype=dtype)
    return routine


def _nans(dtype: DType, *shape: int) -> HostArray:
    return np.full(shape, complex(np.nan, np.nan) if kind(dtype) == "c" else np.nan, dtype)


def lu(x: HostArray) -> tuple[HostArray, HostArray]:
    """Both factors in one matrix, and the row that each was swapped with."""
    factors, pivots, _ = _routine("getrf", x.dtype)(x)
    return factors, pivots


def solve(a: HostArray, b: HostArray) -> tuple[HostArray, HostArray]:
    """The solution, and whether elimination met a zero pivot."""
    factors, pivots = lu(a)
    solution = _routine("getrs", a.dtype)(factors, pivots, b)[0] if b.size else b
    return solution, np.asarray(not factors.diagonal().all())


def cholesky(x: HostArray) -> tuple[HostArray]:
    lower, failure = _routine("potrf", x.dtype)(x, lower=True)
    return (np.tril(_nans(x.dtype, *x.shape)) if failure else lower,)


def eigh(x: HostArray) -> tuple[HostArray, HostArray]:
    values, vectors, failure = _routine("heevd" if kind(x.dtype) == "c" else "syevd", x.dtype)(x, lower=True)
    return (_nans(values.dtype, len(x)), _nans(x.dtype, *x.shape)) if failure else (values, vectors)


def eig(x: HostArray, *, with_vectors: bool) -> tuple[HostArray, ...]:
    dtype, size = np.promote_types(x.dtype, complex64), len(x)
    options = {"compute_vl": False, "compute_vr": with_vectors}
    room = int(_routine("geev_lwork", x.dtype)(size, **options)[0].real)
    *parts, _, vectors, failure = _routine("geev", x.dtype)(x, lwork=max(room, 4 * size), **options)
    if failure:
        return (_nans(dtype, size), _nans(dtype, size, size))[: 1 + with_vectors]
    values = parts[0].astype(dtype)
    if kind(x.dtype) == "f":
        values.imag = parts[1]
        vectors = _unpacked(vectors, parts[1], dtype) if with_vectors else None
    return (values, vectors) if with_vectors else (values,)


def _unpacked(packed: HostArray, imaginary: HostArray, dtype: DType) -> HostArray:
    """Two neighbouring real columns hold the parts of a conjugate pair of eigenvectors."""
    vectors, firsts = packed.astype(dtype), np.flatnonzero(imaginary > 0)
    vectors.imag[:, firsts] = packed[:, firsts + 1]
    vectors[:, firsts + 1] = vectors[:, firsts].conj()
    return vectors


def qr(x: HostArray, *, complete: bool) -> tuple[HostArray, HostArray]:
    rows, room = len(x), _BLOCK * max(x.shape)
    width = rows if complete else min(x.shape)
    packed, scales, _, _ = _routine("geqrf", x.dtype)(x, lwork=room)
    reflectors = np.zeros((rows, width), x.dtype, order="F")
    reflectors[:, : len(scales)] = packed[:, : len(scales)]
    q = _routine("ungqr" if kind(x.dtype) == "c" else "orgqr", x.dtype)(reflectors, scales, lwork=room)[0]
    return q, np.triu(packed[:width])


def svd(x: HostArray, *, with_vectors: bool, full_matrices: bool = False) -> tuple[HostArray, ...]:
    (rows, columns), count = x.shape, min(x.shape)
    u, values, vh, failure = _routine("gesdd", x.dtype)(x, compute_uv=with_vectors, full_matrices=full_matrices)
    if not failure:
        return (u, values, vh) if with_vectors else (values,)
    values = _nans(real_dtype(x.dtype), count)
    if not with_vectors:
        return (values,)
    left, right = x.shape if full_matrices else (count, count)
    return _nans(x.dtype, rows, left), values, _nans(x.dtype, right, columns)
