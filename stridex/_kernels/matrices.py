"""Factorisations, solvers and norms of stacks of matrices, computed in the inexact `dtype`.

A kernel that can fail returns a flag last: XLA cannot raise, so the caller does.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from stridex._core.dtypes import DType, int32
from stridex._kernels.arithmetic import absolute, widen
from stridex._kernels.namespace import XLA, AnyArray, namespace_of
from stridex._kernels.on_host import real_dtype
from stridex._kernels.reductions import largest, select, smallest, total
from stridex._kernels.rules import differentiated_as, own_rules

Factorisation = Callable[..., jax.Array | tuple[jax.Array, ...]]


def diagonal_numbers(rows: int, columns: int, dtype: DType) -> jax.Array:
    """For each element of a matrix, the diagonal on which it lies."""
    return lax.broadcasted_iota(dtype, (rows, columns), 1) - lax.broadcasted_iota(dtype, (rows, columns), 0)


def _hermitian(x: jax.Array, upper: bool = False) -> jax.Array:
    """The Hermitian matrix that one triangle of `x` describes; like LAPACK, ignore the other."""
    # Beside a transpose, a triangle that is known while compiling (`jnp.tri`) takes jax 0.10 minutes at 1000 x 1000.
    numbers, main = diagonal_numbers(x.shape[-2], x.shape[-1], int32), lax.optimization_barrier(jnp.int32(0))
    return jnp.where(numbers >= main if upper else numbers <= main, x, jnp.conj(x.mT))


def _singular(x: jax.Array) -> jax.Array:
    """Whether elimination meets a zero pivot in any matrix."""
    factors = lax.linalg.lu(lax.stop_gradient(x))[0]
    return jnp.any(jnp.diagonal(factors, axis1=-2, axis2=-1) == 0)


def _infinity_as_nan(x: jax.Array) -> jax.Array:
    """LAPACK's SVD refuses a NaN, but on an infinity may never return."""
    return jnp.where(jnp.isinf(x), jnp.nan, x)


def flagging_non_finite(
    x: jax.Array, *extra: jax.Array | None, kernel: Factorisation, dtype: DType, **options: object
) -> tuple[jax.Array, ...]:
    """The results of an iterative `kernel`, and whether `x` held a NaN or an infinity, on which none converges."""
    results = kernel(_infinity_as_nan(x.astype(dtype)), *extra, **options)
    return *jax.tree.leaves(results), ~jnp.all(jnp.isfinite(x))


def cholesky(x: jax.Array, *, upper: bool, dtype: DType) -> tuple[jax.Array, jax.Array]:
    """The Cholesky factor, and whether a matrix was not positive definite."""
    x = _hermitian(x.astype(dtype), upper)
    lower = lax.linalg.cholesky(x, symmetrize_input=False)
    failed = jnp.any(jnp.isnan(lower).any((-2, -1)) & ~jnp.isnan(x).any((-2, -1)))
    return jnp.conj(lower.mT) if upper else lower, failed


def solve(a: jax.Array, b: jax.Array, *, dtype: DType) -> tuple[jax.Array, jax.Array]:
    """The solution of `a @ x == b`, and whether a matrix was singular."""
    a = a.astype(dtype)
    return jnp.linalg.solve(a, b.astype(dtype)), _singular(a)


def inv(x: jax.Array, *, dtype: DType) -> tuple[jax.Array, jax.Array]:
    """The inverse, and whether a matrix was singular."""
    return solve(x, jnp.broadcast_to(jnp.eye(x.shape[-1], dtype=dtype), x.shape), dtype=dtype)


def power(x: AnyArray, *, n: int) -> AnyArray:
    """`x` multiplied by itself `n >= 0` times."""
    xp = namespace_of(x)
    if n == 0:
        return xp.broadcast_to(xp.eye(x.shape[-1], dtype=x.dtype), x.shape)
    result = x
    for bit in f"{n:b}"[1:]:
        result = xp.matmul(result, result)
        if bit == "1":
            result = xp.matmul(result, x)
    return result


def slogdet(x: jax.Array, *, dtype: DType) -> tuple[jax.Array, ...]:
    """The determinant's sign and the logarithm of its size."""
    return tuple(jnp.linalg.slogdet(x.astype(dtype)))


def eigh(x: jax.Array, *, dtype: DType) -> tuple[jax.Array, ...]:
    """Eigenvalues and eigenvectors, from the lower triangle."""
    return tuple(jnp.linalg.eigh(_hermitian(x.astype(dtype)), symmetrize_input=False))


def eigvalsh(x: jax.Array, *, dtype: DType) -> jax.Array:
    """Eigenvalues, from the lower triangle."""
    return eigh(x, dtype=dtype)[0]


def qr(x: jax.Array, *, mode: str, dtype: DType) -> tuple[jax.Array, ...]:
    """The factors Q and R."""
    factorise: Callable[..., Any] = partial(lax.linalg.qr, full_matrices=mode == "complete")
    # JAX's derivative of QR sets no matmul precision, so it must be traced under `own_rules`.
    return tuple(differentiated_as(factorise)(lambda x: factorise(x))(x.astype(dtype)))


def rank(x: jax.Array, rtol: jax.Array, *, index_dtype: DType) -> jax.Array:
    """The number of singular values that do not count as zero."""
    values = jnp.linalg.svdvals(x)
    return jnp.sum(values > values[..., :1] * rtol.astype(values.dtype)[..., None], axis=-1, dtype=index_dtype)


def pinv(x: jax.Array, rtol: jax.Array) -> jax.Array:
    """The pseudo-inverse."""
    inverse: jax.Array = _pseudo_inverse(x, rtol.astype(jnp.finfo(x.dtype).dtype))
    return inverse


@jax.custom_jvp
def _pseudo_inverse(x: jax.Array, rtol: jax.Array) -> jax.Array:
    """From jax 0.11, JAX's own derivative fails if `rtol` is traced."""
    return jnp.linalg.pinv(x, rtol=rtol)


@_pseudo_inverse.defjvp
@own_rules()
def _push_inverse(primals: tuple[jax.Array, ...], tangents: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
    """At constant rank, after Golub and Pereyra (1973)."""
    x, change, inverse = primals[0], tangents[0], _pseudo_inverse(*primals)
    chain = partial(jnp.einsum, "...ij,...jk,...kl->...il")  # which multiplies in the cheaper order
    left = chain(inverse, jnp.conj(inverse.mT), jnp.conj(change.mT))
    right = chain(jnp.conj(change.mT), jnp.conj(inverse.mT), inverse)
    outside = left - chain(left, x, inverse) + right - chain(inverse, x, right)
    return inverse, outside - chain(inverse, change, inverse)


def vector_norm(
    x: AnyArray, *, axis: tuple[int, ...], keepdims: bool, ord: float, dtype: DType, where: AnyArray | None = None
) -> AnyArray:
    """The `ord`-norm over `axis`."""
    xp = namespace_of(x)
    x = xp.widened(x, dtype)
    if xp is XLA:
        x = select(x, where, 1)  # or the slope at an element that does not count might be NaN

    def add(terms: AnyArray) -> AnyArray:
        return xp.add_up(terms if where is None else select(terms, where, 0), axis, keepdims, terms.dtype)

    if ord == 2 and dtype.kind == "c":
        result = xp.sqrt(add(x.real * x.real + x.imag * x.imag))
    elif ord == 2:
        result = xp.sqrt(add(x * x))
        if result.size == x.size and where is None:
            result = add(xp.absolute(x))  # a lone element's square might overflow; only some versions of XLA drop it
    elif ord == math.inf and x.size:
        result = largest(select(xp.absolute(x), where, 0), axis=axis, keepdims=keepdims)
    elif ord == -math.inf:
        result = smallest(xp.absolute(x), axis=axis, keepdims=keepdims, where=where)
    elif ord == 0:
        result = select(x != 0, where, False).sum(axis, keepdims=keepdims)
    elif ord in (1, math.inf):
        result = add(xp.absolute(x))
    else:
        result = xp.power(add(xp.power(xp.absolute(x), ord)), 1 / ord)
    return xp.astype(result, real_dtype(dtype))


def matrix_norm(x: jax.Array, *, keepdims: bool, ord: float | str, dtype: DType) -> jax.Array:
    """The `ord`-norm over the last two axes."""
    x = widen(x.astype(dtype))
    sizes = jnp.linalg.svdvals(x) if ord in ("nuc", 2, -2) else jnp.sum(absolute(x), axis=-2 if ord in (1, -1) else -1)
    outer = 1 if isinstance(ord, str) else math.copysign(math.inf, ord)
    result: jax.Array = vector_norm(sizes, axis=(-1,), keepdims=False, ord=outer, dtype=sizes.dtype)
    result = result.astype(real_dtype(dtype))
    return result[..., None, None] if keepdims else result


def least_squares(a: jax.Array, b: jax.Array, rcond: jax.Array, *, dtype: DType) -> tuple[jax.Array, ...]:
    """The shortest best solution, the squared residuals, the rank, and the singular values."""
    a, columns = widen(a.astype(dtype)), widen((b if b.ndim == 2 else b[:, None]).astype(dtype))
    u, values, vh = jnp.linalg.svd(_infinity_as_nan(a), full_matrices=False)
    kept = ~(values <= values[:1] * jnp.where(rcond < 0, jnp.finfo(dtype).eps, rcond).astype(values.dtype))
    scaled = jnp.where(kept[:, None], (jnp.conj(u.T) @ columns) / jnp.where(kept, values, 1)[:, None], 0)
    solution = jnp.conj(vh.T) @ scaled
    errors, real = columns - a @ solution, jnp.finfo(dtype).dtype
    residuals = total((errors * jnp.conj(errors)).real, axis=(0,), keepdims=False, dtype=real)
    solution = solution if b.ndim == 2 else solution[:, 0]
    return solution.astype(dtype), residuals, jnp.sum(kept, dtype=jnp.int32), values.astype(real)


def multi_dot(*factors: jax.Array) -> jax.Array:
    """The product of several matrices, in the cheapest order."""
    return jnp.linalg.multi_dot(factors)
