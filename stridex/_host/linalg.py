"""Twins of the factorisations, solvers and norms of stacks of matrices."""

import math
from collections.abc import Callable
from functools import partial, wraps
from typing import TypeAlias, TypeVar

import jax.numpy as jnp
import numpy as np

from stridex._core.dtypes import DType, HostArray, int32, kind
from stridex._host import lapack
from stridex._host.products import stack_size
from stridex._host.twin import Twin
from stridex._kernels import matrices as kernels
from stridex._kernels.on_host import cast, real_dtype, widened

Results: TypeAlias = tuple[HostArray, ...]
Result = TypeVar("Result")

_MOST_MATRICES = 128  # each costs a call from Python, so XLA is faster on a deeper stack


def _lapack_takes(stack: tuple[int, ...], x: HostArray) -> bool:
    # How far a NaN spreads depends on JAX's version, and on an infinity LAPACK may never return.
    return x.size > 0 and 0 < math.prod(stack) <= _MOST_MATRICES and bool(np.isfinite(x).all())


def by_lapack(twin: Callable[..., Result]) -> Callable[..., Result]:
    """Leave a matrix that is empty or not finite, or a deep stack, to the kernel."""

    @wraps(twin)
    def guarded(x: HostArray, *operands: HostArray | None, **options: object) -> Result:
        if not _lapack_takes(x.shape[:-2], x):
            return NotImplemented  # type: ignore[no-any-return]
        return twin(x, *operands, **options)

    return guarded


def _each(routine: Callable[..., Results], *stacks: HostArray) -> Results:
    """The results of `routine` for each matrix, stacked."""
    stack = stacks[0].shape[:-2]
    if not stack:
        return routine(*stacks)
    results = [routine(*(x[place] for x in stacks)) for place in np.ndindex(stack)]
    return tuple([np.array(parts).reshape(stack + parts[0].shape) for parts in zip(*results, strict=True)])


def _adjoint(x: HostArray) -> HostArray:
    return x.mT.conj()


@by_lapack
def cholesky(x: HostArray, *, upper: bool, dtype: DType) -> Results:
    x = _adjoint(cast(x, dtype)) if upper else cast(x, dtype)
    (lower,) = _each(lapack.cholesky, x)
    return _adjoint(lower) if upper else lower, np.asarray(np.isnan(lower).any())


def solve(a: HostArray, b: HostArray, *, dtype: DType) -> Results:
    a, columns = cast(a, dtype), cast(b if b.ndim > 1 else b[:, None], dtype)
    stack = a.shape[:-2]
    if stack != columns.shape[:-2]:
        stack = np.broadcast_shapes(stack, columns.shape[:-2])
        a, columns = (np.broadcast_to(x, stack + x.shape[-2:]) for x in (a, columns))
    if not _lapack_takes(stack, a):
        return NotImplemented  # type: ignore[no-any-return]
    solution, singular = _each(lapack.solve, a, columns)
    return solution if b.ndim > 1 else solution[..., 0], np.asarray(singular.any())


def _solution_size(a: HostArray, b: HostArray, *, dtype: DType) -> int:
    return stack_size(a.shape[:-2], b.shape[:-2]) * math.prod(b.shape[-2:])


def inv(x: HostArray, *, dtype: DType) -> Results:
    return solve(x, np.eye(x.shape[-1], dtype=dtype), dtype=dtype)


@by_lapack
def slogdet(x: HostArray, *, dtype: DType) -> Results:
    factors, pivots = _each(lapack.lu, cast(x, dtype))
    diagonal = factors.diagonal(0, -2, -1)
    sizes, singular = np.abs(diagonal), (diagonal == 0).any(-1)
    phases = diagonal / sizes if kind(dtype) == "c" else np.where(diagonal < 0, -1, 1)
    sign = np.where(pivots == np.arange(x.shape[-1]), phases, -phases).prod(-1)
    return np.where(singular, 0, sign).astype(dtype), np.where(singular, -np.inf, np.log(sizes).sum(-1))


def det(x: HostArray) -> HostArray:
    """As in JAX, 2 x 2 and 3 x 3 matrices use the closed formulas, which are exact for whole numbers."""
    result: HostArray
    if x.shape[-1] == 2:
        result = x[..., 0, 0] * x[..., 1, 1] - x[..., 0, 1] * x[..., 1, 0]
    elif x.shape[-1] == 3:
        (a, b, c), (d, e, f), (g, h, i) = np.moveaxis(x, (-2, -1), (0, 1))
        result = a * e * i + b * f * g + c * d * h - c * e * g - a * f * h - b * d * i
    elif (found := slogdet(x, dtype=x.dtype)) is not NotImplemented:
        sign, logarithm = found
        result = sign * np.exp(logarithm)
    else:
        result = NotImplemented
    return result


@by_lapack
def eigh(x: HostArray, *, dtype: DType) -> Results:
    return _each(lapack.eigh, cast(x, dtype))


@by_lapack
def eigvalsh(x: HostArray, *, dtype: DType) -> HostArray:
    return eigh(x, dtype=dtype)[0]


@by_lapack
def qr(x: HostArray, *, mode: str, dtype: DType) -> Results:
    return _each(partial(lapack.qr, complete=mode == "complete"), cast(x, dtype))


def _size_if_square(x: HostArray, side: int) -> int:
    return math.prod(x.shape[:-2]) * side**2


def _svd(x: HostArray, *, full_matrices: bool) -> Results:
    return _each(partial(lapack.svd, with_vectors=True, full_matrices=full_matrices), x)


def _svdvals(x: HostArray) -> Results:
    return _each(partial(lapack.svd, with_vectors=False), x)


def _significant(values: HostArray, rtol: HostArray) -> HostArray:
    """Which of the singular `values` do not count as zero."""
    return values > values[..., :1] * cast(rtol, values.dtype)[..., None]


def _rank(x: HostArray, rtol: HostArray, *, index_dtype: DType) -> Results:
    return (_significant(_svdvals(x)[0], rtol).sum(-1, dtype=index_dtype),)


def _pinv(x: HostArray, rtol: HostArray) -> Results:
    u, values, vh = _svd(x.conj(), full_matrices=False)
    return (vh.mT @ (u.mT / np.where(_significant(values, rtol), values, np.inf)[..., None]),)


_ITERATIONS: dict[object, Callable[..., Results]] = {
    jnp.linalg.eig: partial(_each, partial(lapack.eig, with_vectors=True)),
    jnp.linalg.eigvals: partial(_each, partial(lapack.eig, with_vectors=False)),
    jnp.linalg.svd: _svd,
    jnp.linalg.svdvals: _svdvals,
    kernels.rank: _rank,
    kernels.pinv: _pinv,
}


@by_lapack
def flagging_non_finite(
    x: HostArray, *extra: HostArray | None, kernel: object, dtype: DType, **options: object
) -> Results:
    return *_ITERATIONS[kernel](cast(x, dtype), *extra, **options), np.asarray(False)


def _iterated_size(x: HostArray, rtol: HostArray | None = None, *, full_matrices: bool = False, **_: object) -> int:
    if full_matrices:
        return _size_if_square(x, max(x.shape[-2:]))
    return x.size if rtol is None else x.size * rtol.size


def matrix_norm(x: HostArray, *, keepdims: bool, ord: float | str, dtype: DType) -> HostArray:
    x, spectral = widened(x, dtype), ord in ("nuc", 2, -2)
    if not _lapack_takes(x.shape[:-2] if spectral else (), x):
        return NotImplemented  # type: ignore[no-any-return]
    sizes = _svdvals(x)[0] if spectral else np.abs(x).sum(-2 if ord in (1, -1) else -1)
    norms = sizes.sum(-1) if isinstance(ord, str) else sizes.max(-1) if ord > 0 else sizes.min(-1)
    return cast(norms[..., None, None] if keepdims else norms, real_dtype(dtype))


@by_lapack
def least_squares(a: HostArray, b: HostArray, rcond: HostArray, *, dtype: DType) -> Results:
    a, columns, real = widened(a, dtype), widened(b if b.ndim == 2 else b[:, None], dtype), real_dtype(dtype)
    u, values, vh = _svd(a, full_matrices=False)
    kept = ~(values <= values[:1] * float(jnp.finfo(dtype).eps if rcond < 0 else rcond))
    solution = _adjoint(vh) @ np.where(kept[:, None], (_adjoint(u) @ columns) / values[:, None], 0)
    errors = columns - a @ solution
    residuals = (errors * errors.conj()).real.sum(0)
    solution = solution if b.ndim == 2 else solution[:, 0]
    return cast(solution, dtype), cast(residuals, real), np.asarray(kept.sum(), int32), cast(values, real)


TWINS: dict[object, Twin] = {
    kernels.cholesky: Twin(cholesky),
    kernels.solve: Twin(solve, _solution_size),
    kernels.inv: Twin(inv),
    kernels.slogdet: Twin(slogdet),
    kernels.eigh: Twin(eigh),
    kernels.eigvalsh: Twin(eigvalsh),
    kernels.qr: Twin(qr, lambda x, *, mode, dtype: _size_if_square(x, x.shape[-2]) if mode == "complete" else x.size),
    kernels.flagging_non_finite: Twin(flagging_non_finite, _iterated_size),
    kernels.matrix_norm: Twin(matrix_norm),
    kernels.least_squares: Twin(least_squares, lambda a, b, rcond, *, dtype: a.shape[1] * math.prod(b.shape[1:])),
}
