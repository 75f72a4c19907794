"""From traced bodies to `lax`. These functions see only JAX arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._kernels.rules import differentiated_as
from stridex._runtime import stopping
from stridex._runtime.precision import with_x64
from stridex._transforms.control import reversing
from stridex._transforms.control.bodies import as_dtype

Values = Sequence[Any]
FlatStep = Callable[[Values, jax.Array, Values], tuple[Any, Values]]  # constants, counter, carry -> go on?, carry

_MOST_SCANNED = 2**12
_MOST_REVERSIBLE = 2**24  # a bound beyond this comes from a dtype, and running up to it would take too long


def _is_reversed(most: float) -> bool:
    """Under `stridex.grad`. A short loop that may be differentiated again is a scan, which allows that."""
    return bool(reversing.depth()) and (most > _MOST_SCANNED or (reversing.depth() == 1 and stopping.is_rooted()))


def counted(step: FlatStep, constants: Values, counter: jax.Array, carry: Values, count: int) -> Values:
    """Exactly `count` passes."""

    def one(state: tuple[jax.Array, Values], _: None) -> tuple[Any, None]:
        return (_next(state[0]), step(constants, *state)[1]), None

    if _is_reversed(count):
        return conditional(lambda *a: (has_next(a[1], count), step(*a)[1]), constants, counter, carry, count > 0, count)
    if stopping.is_rooted() and not reversing.depth():  # nothing will differentiate it
        return lax.while_loop(lambda state: is_among(state[0], count), lambda s: one(s, None)[0], (counter, carry))[1]
    result: Values = lax.scan(one, (counter, carry), length=count)[0][1]
    return result


def conditional(step: FlatStep, constants: Values, counter: jax.Array, carry: Values, go: Any, most: float) -> Values:
    """Loop while `step` says to. JAX cannot transpose that, so derivatives use a scan of `most` guarded passes."""

    def start(operands: Values) -> tuple[Callable[[Any], Any], Any]:
        def one(state: Any) -> Any:
            go, carry = step(operands[: len(constants)], *state[1:])
            return jnp.asarray(go), _next(state[1]), carry

        return one, (operands[-2], operands[-1], list(operands[len(constants) : -2]))

    def loop(*operands: Any) -> Any:
        return lax.while_loop(lambda state: state[0], *start(operands))[2]

    def bounded(*operands: Any) -> Any:
        one, state = start(operands)
        return lax.scan(lambda s, _: (lax.cond(s[0], one, lambda s: s, s), None), state, length=int(most))[0][2]

    def flat(given: Values, state: Values) -> list[Any]:
        go, carry = step(given, state[1], state[2:])
        return [jnp.asarray(go), _next(state[1]), *carry]

    if _is_reversed(most):
        return reversing.loop(flat, list(constants), [jnp.asarray(go), counter, *carry], most)[2:]
    is_final = stopping.is_rooted() and not reversing.depth()
    run = loop if most > _MOST_REVERSIBLE or is_final else differentiated_as(bounded, everywhere=True)(loop)
    result: Values = run(*constants, *carry, jnp.asarray(go), counter)
    return result


def branches(
    condition: jax.Array, taken: Callable[[Values], Values], other: Callable[[Values], Values], operands: Values
) -> Values:
    result: Values = lax.cond(condition, taken, other, operands)
    return result


def is_among(counter: jax.Array, count: Any) -> jax.Array:
    with with_x64():
        below: jax.Array = counter < count
    return below


def has_next(counter: jax.Array, count: Any) -> jax.Array:
    return is_among(_next(counter), count)


def _next(counter: jax.Array) -> jax.Array:
    with with_x64():
        return lax.add(counter, as_dtype(np.ones((), counter.dtype), counter.dtype))
