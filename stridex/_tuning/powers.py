"""Powers and quotients of arrays, in forms that XLA's CPU compiler vectorises and fuses."""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._tuning.building import OpBuilder, Rewrite
from stridex._tuning.graph import VECTORISED_FROM, Op
from stridex._tuning.values import value_of

_EXPONENTS = (-2, -1.5, -0.5, 1.5, 2.5, 3, 4)  # with these the error stays near two units in the last place


def _power(builder: OpBuilder, op: Op) -> Op | None:
    """The C library takes ten times as long as a few products and a root."""
    x, exponent = op.inputs[0], value_of(op.inputs[1])
    if op.size < VECTORISED_FROM or op.dtype not in (np.float32, np.float64) or x.shape != op.shape or not exponent:
        return None
    is_short = exponent in _EXPONENTS
    return builder.apply(_by_products, x, exponent=exponent) if is_short else None


def _by_products(x: jax.Array, *, exponent: float) -> jax.Array:
    count, half = divmod(int(2 * abs(exponent)), 2)
    base = jnp.abs(x) if half else x
    root = [jnp.where(jnp.isinf(x), np.inf, jnp.abs(jnp.sqrt(x)))] * half
    factors = [base] * count + root
    return functools.reduce(lax.mul, factors if exponent > 0 else [1 / each for each in factors])


def _quotient(builder: OpBuilder, op: Op) -> Op | None:
    """A barrier hides a divisor from XLA's algebra. From jax 0.12 it is also written out, so hide it in a select."""
    x, y = op.inputs
    if y.name != "barrier" or op.size < VECTORISED_FROM or op.dtype.kind != "f" or value_of(x) is not None:
        return None
    divisor = value_of(y.inputs[0])
    if divisor and x.shape == op.shape and 1 < abs(divisor) < 2**14 and abs(math.frexp(divisor)[0]) == 0.5:
        return builder.apply(lax.mul, x, builder.filled(1 / divisor, op.dtype, op.shape))  # which is just as exact
    is_written_out = x.shape == y.shape and jax.__version_info__ >= (0, 12)
    return builder.again(op, [x, builder.apply(_unless_nan, x, y.inputs[0])]) if is_written_out else None


def _unless_nan(x: jax.Array, y: jax.Array) -> jax.Array:
    return lax.select(lax.ne(x, x), x, y)


RULES: dict[str, Rewrite] = {"pow": _power, "div": _quotient}
