"""Comparisons that are exact for every pair of integer dtypes, and order complex numbers as NumPy does."""

import operator
from collections.abc import Callable

import jax
import jax.numpy as jnp

from stridex._dtypes import kind

Comparison = Callable[[jax.Array, jax.Array], jax.Array]


def _compare(relation: Comparison, x: jax.Array, y: jax.Array) -> jax.Array:
    """Apply `relation` to operands of one dtype, or to an unsigned and a signed one that no dtype holds both of."""
    if x.dtype == y.dtype:
        return relation(x, y)
    if kind(x.dtype) == "i":
        return jnp.where(x < 0, relation(x, jnp.zeros_like(x)), relation(x.astype(y.dtype), y))
    return jnp.where(y < 0, relation(jnp.zeros_like(y), y), relation(x, y.astype(x.dtype)))


def _order(relation: Comparison, x: jax.Array, y: jax.Array) -> jax.Array:
    """Complex numbers are ordered by real part, then imaginary part; one that holds a NaN is unordered."""
    if kind(x.dtype) != "c":
        return _compare(relation, x, y)
    ordered = jnp.where(x.real == y.real, relation(x.imag, y.imag), relation(x.real, y.real))
    return ordered & ~jnp.isnan(x) & ~jnp.isnan(y)


def equal(x: jax.Array, y: jax.Array) -> jax.Array:
    """`x == y`."""
    return _compare(operator.eq, x, y)


def not_equal(x: jax.Array, y: jax.Array) -> jax.Array:
    """`x != y`."""
    return _compare(operator.ne, x, y)


def less(x: jax.Array, y: jax.Array) -> jax.Array:
    """`x < y`."""
    return _order(operator.lt, x, y)


def less_equal(x: jax.Array, y: jax.Array) -> jax.Array:
    """`x <= y`."""
    return _order(operator.le, x, y)


def greater(x: jax.Array, y: jax.Array) -> jax.Array:
    """`x > y`."""
    return _order(operator.gt, x, y)


def greater_equal(x: jax.Array, y: jax.Array) -> jax.Array:
    """`x >= y`."""
    return _order(operator.ge, x, y)


def maximum(x: jax.Array, y: jax.Array) -> jax.Array:
    """The larger operand, or the one that is NaN."""
    if kind(x.dtype) == "c":
        return jnp.where(jnp.isnan(x) | greater_equal(x, y), x, y)
    return jnp.maximum(x, y)


def minimum(x: jax.Array, y: jax.Array) -> jax.Array:
    """The smaller operand, or the one that is NaN."""
    if kind(x.dtype) == "c":
        return jnp.where(jnp.isnan(x) | less_equal(x, y), x, y)
    return jnp.minimum(x, y)


def clip(x: jax.Array, low: jax.Array, high: jax.Array) -> jax.Array:
    """`x` held between two bounds; where they cross, `high` wins."""
    return minimum(maximum(x, low), high)
