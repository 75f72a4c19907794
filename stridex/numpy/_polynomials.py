"""Polynomials, as vectors of coefficients with the highest power first."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

import stridex as xp
from stridex import linalg
from stridex._array import Array
from stridex._core.dtypes import DType, complex64, default_dtype, kind, result_type, to_inexact
from stridex._functions.calling import as_array, call, call_many, require_concrete
from stridex._functions.operands import as_arrays, cast, non_negative, real_parameter, require_rank
from stridex._functions.views import with_rank
from stridex._kernels.arithmetic import absolute, divide, widen
from stridex.numpy._delegation import delegate
from stridex.numpy._products import sliding_product
from stridex.numpy._registry import implements
from stridex.numpy._views import trim_zeros
from stridex.numpy.linalg import kept_residuals, least_squares, rounding_noise

__all__: list[str] = []


def _coefficients(p: Array) -> Array:
    if p.ndim > 1:
        raise ValueError(f"a polynomial is a vector of coefficients, got shape {p.shape}")
    return with_rank(p, 1)


@implements(np.polyval)
def polyval(p: Any, x: Any) -> Array:
    """The polynomial's value at each `x`."""
    p, x = as_arrays(p, x)
    require_rank("polyval", p, 1)
    shape = xp.broadcast_shapes(p.shape[1:], x.shape)
    return call(_horner, p, x, shape=shape, dtype=result_type(p.dtype, x.dtype))


def _horner(p: jax.Array, x: jax.Array, *, shape: tuple[int, ...], dtype: DType) -> jax.Array:
    p, x = widen(p.astype(dtype)), widen(x.astype(dtype))
    return lax.scan(lambda y, term: (y * x + term, None), jnp.zeros(shape, x.dtype), p, unroll=8)[0].astype(dtype)


@implements(np.polymul)
def polymul(a1: Any, a2: Any) -> Any:
    """The product of two polynomials, without leading zeros."""
    factors = [_coefficients(a) for a in as_arrays(a1, a2)]
    trimmed = [trim_zeros(factor, "f") for factor in factors]
    trimmed = [kept if kept.size else factor[:1] for kept, factor in zip(trimmed, factors, strict=True)]
    return sliding_product(np.convolve, *trimmed)


@implements(np.polydiv)
def polydiv(u: Any, v: Any) -> tuple[Array, Array]:
    """The quotient, and the remainder without its leading zeros."""
    u, v = map(_coefficients, as_arrays(u, v))
    require_concrete("polydiv", u, v)
    quotient, rest, zeros = call_many(_long_division, u, v, dtype=result_type(u.dtype, v.dtype, 0.0))
    return quotient, rest[int(zeros) :]


def _long_division(u: jax.Array, v: jax.Array, *, dtype: DType) -> tuple[jax.Array, ...]:
    u, v = widen(u.astype(dtype)), widen(v.astype(dtype))

    def step(head: jax.Array, brought_down: jax.Array) -> tuple[jax.Array, jax.Array]:
        window = jnp.append(head, brought_down)
        factor = divide(window[0], v[0])
        return window[1:] - factor * v[1:], factor

    zero, degree = jnp.zeros(1, u.dtype), len(v) - 1
    rest, quotient = (u, zero) if len(u) <= degree else lax.scan(step, u[:degree], u[degree:])
    rest = rest if degree else zero
    # NumPy takes 1e-8 for zero. In 32 bits, a coefficient that cancels leaves more than that behind.
    negligible = absolute(rest) <= jnp.maximum(1e-8, 4 * jnp.finfo(u.dtype).eps * absolute(u[-len(rest) :]))
    return quotient.astype(dtype), rest.astype(dtype), jnp.argmin(jnp.append(negligible[:-1], False))


@implements(np.polyder)
def polyder(p: Array, m: int = 1) -> Array:
    """The `m`-th derivative of a polynomial."""
    for _ in range(non_negative("the order of a derivative", m)):
        p = p[:-1] * xp.arange(len(p) - 1, 0, -1)
    return p


@implements(np.poly)
def poly(seq_of_zeros: Any) -> Array:
    """The monic polynomial with these roots, or the characteristic polynomial of a matrix."""
    zeros = with_rank(seq_of_zeros, 1)
    if zeros.ndim > 2 or (zeros.ndim == 2 and not zeros.shape[0] == zeros.shape[1] > 0):
        raise ValueError(f"poly takes a vector or a square matrix that is not empty, got shape {zeros.shape}")
    return call(_expand, linalg.eigvals(zeros) if zeros.ndim == 2 else zeros, dtype=to_inexact(zeros.dtype))


def _expand(zeros: jax.Array, *, dtype: DType) -> jax.Array:
    zeros = widen(zeros.astype(result_type(zeros.dtype, dtype)))
    one = jnp.zeros(len(zeros) + 1, zeros.dtype).at[0].set(1)
    product = lax.scan(lambda p, zero: (p.at[1:].add(-zero * p[:-1]), None), one, zeros)[0]
    return (product if kind(dtype) == "c" else product.real).astype(dtype)


@implements(np.roots)
def roots(p: Any) -> Array:
    """The roots, which are always complex: the eigenvalues of the companion matrix, then those that are zero."""
    p = _coefficients(as_array(p))
    require_concrete("roots", p)
    p = trim_zeros(cast(p, to_inexact(p.dtype)), "f")
    inner = trim_zeros(p, "b")
    zeros = xp.zeros(p.size - inner.size, dtype=result_type(p.dtype, complex64))
    if inner.size < 2:
        return zeros
    companion = xp.concat([-inner[None, 1:] / inner[0], xp.eye(inner.size - 2, inner.size - 1, dtype=p.dtype)])
    return xp.concat([linalg.eigvals(companion), zeros])


@implements(np.polyfit)
def polyfit(x: Any, y: Any, deg: int, rcond: Any = None, full: bool = False, w: Any = None, cov: Any = False) -> Any:
    """The polynomial of degree `deg` that is nearest by least squares. Residuals are kept as `lstsq` keeps them."""
    x, y, *weights = as_arrays(x, y, *([] if w is None else [w]))
    order = non_negative("the degree", int(deg)) + 1
    if x.ndim != 1 or not x.size or y.ndim not in (1, 2) or len(y) != len(x):
        raise TypeError(f"polyfit needs a vector of points and a value or a row for each, got {x.shape} and {y.shape}")
    if weights and weights[0].shape != x.shape:
        raise TypeError(f"polyfit needs a weight for each of {len(x)} points, got shape {weights[0].shape}")
    dtype = result_type(x.dtype, y.dtype, *weights, default_dtype("f"))
    if rcond is None:
        # NumPy's cutoff grows with the number of points: among a million in float32, it would drop a line's slope.
        rcond = rounding_noise(x.shape) if np.finfo(dtype).bits == 32 else x.size * float(np.finfo(dtype).eps)
    operands = x, y, weights[0] if weights else None, real_parameter(rcond, dtype)
    coefficients, gram, residuals, rank, values = call_many(_fit, *operands, order=order, dtype=dtype)
    if full:
        return coefficients, kept_residuals(residuals, rank, (len(x), order)), rank, values, as_array(operands[3])
    if not cov:
        return coefficients
    if cov != "unscaled" and len(x) <= order:
        raise ValueError(f"a scaled covariance needs more points than coefficients, got {len(x)} and {order}")
    covariance = linalg.inv(gram)[..., None] * (1 if cov == "unscaled" else residuals / (len(x) - order))
    return coefficients, covariance if y.ndim == 2 else covariance[..., 0]


def _fit(
    x: jax.Array, y: jax.Array, w: jax.Array | None, rcond: jax.Array, *, order: int, dtype: DType
) -> tuple[jax.Array, ...]:
    """The coefficients, the Gram matrix of the powers, and the rest of what `least_squares` gives."""
    powers, y, as_rows = jnp.vander(x.astype(dtype), order), y.astype(dtype), (slice(None), *(None,) * (y.ndim - 1))
    if w is not None:
        powers, y = powers * w.astype(dtype)[:, None], y * w.astype(dtype)[as_rows]
    scale = jnp.sqrt(jnp.sum(powers * powers, axis=0))  # columns of one size make the problem better conditioned
    solution, *rest = least_squares(powers / scale, y, rcond, dtype=dtype)
    return solution / scale[as_rows], powers.T @ powers, *rest


@implements(np.vander)
def vander(x: Array, N: int | None = None, increasing: bool = False) -> Any:
    """Columns of powers. Integers are promoted with the default one first."""
    return delegate(np.vander, cast(x, result_type(x.dtype, default_dtype("i"))), N, increasing)
