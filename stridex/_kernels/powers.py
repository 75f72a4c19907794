"""Powers of integers, real numbers and complex numbers."""

import jax
import jax.numpy as jnp
from jax import lax

from stridex._core.dtypes import kind
from stridex._kernels import complex_plane
from stridex._kernels.arithmetic import reciprocal
from stridex._kernels.derivatives import differentiated_as


def power(x: jax.Array, y: jax.Array) -> jax.Array:
    """`x ** y`, with small whole exponents done by multiplication."""
    match kind(x.dtype):
        case "f":
            return _power_float(x, y)
        case "c":
            return _power_complex(*jnp.broadcast_arrays(x, y))
        case _:
            return _power_integer(x, y)


def _square_and_multiply(x: jax.Array, exponent: jax.Array) -> jax.Array:
    """`x` to a non-negative integer power, in one pass for each bit of the largest exponent."""

    def step(state: tuple[jax.Array, jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array, jax.Array]:
        result, base, bits = state
        return jnp.where(bits & 1 == 1, result * base, result), base * base, bits >> 1

    first = jnp.where(exponent & 1 == 1, x, 1)
    return lax.while_loop(lambda state: jnp.any(state[2] > 0), step, (first, x * x, exponent >> 1))[0]


def _power_integer(x: jax.Array, y: jax.Array) -> jax.Array:
    """Powers wrap as repeated multiplication does; a negative exponent truncates towards zero."""
    result = _square_and_multiply(x, jnp.where(y < 0, y & 1, y))
    return jnp.where((y < 0) & (jnp.abs(x) != 1), 0, result)


@differentiated_as(jnp.power)
def _power_float(x: jax.Array, y: jax.Array) -> jax.Array:
    """Squares and reciprocals are single operations, so they are correctly rounded on every backend."""

    def general() -> jax.Array:
        return jnp.where(y == 2, x * x, jnp.where(y == -1, 1 / x, jnp.where(y == 1, x, jnp.power(x, y))))

    def root() -> jax.Array:
        return jnp.where(jnp.isinf(x), jnp.inf, jnp.abs(jnp.sqrt(x)))

    if y.ndim:
        return general()
    # The exponent arrives at run time, and `x ** 2` or `x ** 0.5` should not pay for a general power.
    branch = jnp.where(y == 2, 1, jnp.where(y == 0.5, 2, 0))
    result: jax.Array = lax.switch(branch, [general, lambda: x * x, root])
    return result


@differentiated_as(lax.pow)
def _power_complex(x: jax.Array, y: jax.Array) -> jax.Array:
    """Whole exponents below 100 multiply, as in NumPy, so that `1j ** 2` is exactly -1."""
    size = jnp.abs(y.real)
    whole = (y.imag == 0) & (size < 100) & (size == jnp.floor(size))
    product = _square_and_multiply(x, jnp.where(whole, size, 0).astype(jnp.int32))
    general = complex_plane.exp(y * complex_plane.log(x))
    result = jnp.where(whole, jnp.where(y.real < 0, reciprocal(product), product), general)
    of_zero = jnp.where(y.real > 0, 0, jnp.asarray(complex("nan+nanj"), x.dtype))
    return jnp.where((x == 0) & (y != 0), of_zero, result)
