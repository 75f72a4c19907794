"""Polynomials, as vectors of coefficients with the highest power first."""

import jax
import jax.numpy as jnp
from jax import lax

from stridex._core.dtypes import DType, kind, result_type
from stridex._kernels.arithmetic import absolute, divide, widen
from stridex._kernels.matrices import least_squares


def horner(p: jax.Array, x: jax.Array, *, shape: tuple[int, ...], dtype: DType) -> jax.Array:
    """The value of `p` at each `x`."""
    p, x = widen(p.astype(dtype)), widen(x.astype(dtype))
    return lax.scan(lambda y, term: (y * x + term, None), jnp.zeros(shape, x.dtype), p, unroll=8)[0].astype(dtype)


def long_division(u: jax.Array, v: jax.Array, *, dtype: DType) -> tuple[jax.Array, ...]:
    """The quotient, the remainder, and how many of its leading coefficients count as zero."""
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


def expand(zeros: jax.Array, *, dtype: DType) -> jax.Array:
    """The monic polynomial with these roots."""
    zeros = widen(zeros.astype(result_type(zeros.dtype, dtype)))
    one = jnp.zeros(len(zeros) + 1, zeros.dtype).at[0].set(1)
    product = lax.scan(lambda p, zero: (p.at[1:].add(-zero * p[:-1]), None), one, zeros)[0]
    return (product if kind(dtype) == "c" else product.real).astype(dtype)


def fit(
    x: jax.Array, y: jax.Array, w: jax.Array | None, rcond: jax.Array, *, order: int, dtype: DType
) -> tuple[jax.Array, ...]:
    """The coefficients, the Gram matrix of the powers, and the rest of what `least_squares` gives."""
    powers, y, as_rows = jnp.vander(x.astype(dtype), order), y.astype(dtype), (slice(None), *(None,) * (y.ndim - 1))
    if w is not None:
        powers, y = powers * w.astype(dtype)[:, None], y * w.astype(dtype)[as_rows]
    scale = jnp.sqrt(jnp.sum(powers * powers, axis=0))  # columns of one size make the problem better conditioned
    solution, *rest = least_squares(powers / scale, y, rcond, dtype=dtype)
    return solution / scale[as_rows], powers.T @ powers, *rest


def integral(p: jax.Array, k: jax.Array | None = None, *, m: int) -> jax.Array:
    """The `m`-th antiderivative, with the constants `k`."""
    return jnp.polyint(p, m, k)
