"""Reverse differentiation of a loop whose number of passes is found as it runs. These functions see only JAX arrays.

JAX keeps the residuals of every pass that may be made. Here the forward pass only counts them. The backward pass then
takes the passes a chunk at a time, from the last: it runs the chunk again to record its residuals, and reverses it.
The carry at the start of a chunk comes from a few checkpoints, spaced as in Griewank's binomial scheme.
"""

import contextlib
import functools
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.custom_derivatives import SymbolicZero
from jax.extend.core import Jaxpr, Literal, jaxpr_as_fun
from jax.interpreters import ad

Values = list[Any]
Step = Callable[[Values, Values], Values]  # constants, carry -> carry, whose first value says whether to go on

_CHUNK_BYTES, _LONGEST_CHUNK = 2**23, 1024
_CHECKPOINT_BYTES, _FEWEST_CHECKPOINTS, _MOST_CHECKPOINTS = 2**25, 8, 32


class _Open(threading.local):
    depth = 0


_open = _Open()


def depth() -> int:
    """How many of `stridex.grad`'s functions lie around this point."""
    return _open.depth


@contextlib.contextmanager
def differentiating() -> Iterator[None]:
    _open.depth += 1
    try:
        yield
    finally:
        _open.depth -= 1


def loop(step: Step, constants: Values, carry: Values, most: float) -> Values:
    """`while carry[0]: carry = step(constants, carry)`, for at most `most` passes."""

    @jax.custom_vjp
    def run(constants: Values, carry: Values) -> Values:
        return lax.while_loop(lambda now: now[0], functools.partial(step, constants), carry)

    def forward(constants: Values, carry: Values) -> Any:
        moves = [() if each.perturbed else None for each in constants]  # in the structure, which stays known
        constants, carry = ([each.value for each in values] for values in (constants, carry))
        count, final = lax.while_loop(
            lambda now: now[1][0], lambda now: (now[0] + 1, step(constants, now[1])), (jnp.zeros((), int), carry)
        )
        return final, (constants, carry, count, moves)

    def backward(saved: Any, cotangents: Values) -> Any:
        *given, count, moves = saved
        constants, carry = (list(map(jnp.asarray, values)) for values in given)
        moving = [n for n, x in enumerate(constants) if moves[n] is not None and _is_inexact(x)]
        known = {n: x for n, x in enumerate(cotangents) if not isinstance(x, SymbolicZero) and _is_inexact(carry[n])}
        active = _feeding(jax.make_jaxpr(step)(constants, carry).jaxpr, len(constants), set(known))
        sums = [jnp.zeros_like(constants[n]) for n in moving], [known.get(n, jnp.zeros_like(carry[n])) for n in active]
        of_constants, of_carry = _Reversal(step, constants, carry, moving, active, most).run(count, sums)
        found = dict(zip(moving, of_constants, strict=True)), dict(zip(active, of_carry, strict=True))
        return [found[0].get(n) for n in range(len(constants))], [found[1].get(n) for n in range(len(carry))]

    run.defvjp(forward, backward, symbolic_zeros=True)
    final: Values = run(constants, carry)
    return final


def _is_inexact(value: Any) -> bool:
    return bool(jnp.issubdtype(value.dtype, jnp.inexact))


def _feeding(jaxpr: Jaxpr, skipped: int, wanted: set[int]) -> list[int]:
    """The parts of the carry that the `wanted` ones come from. A zero cotangent for another could meet an infinity."""
    while not wanted.issuperset(found := {n - skipped for n in _sources(jaxpr, wanted) if n >= skipped}):
        wanted |= found
    return sorted(wanted)


def _sources(jaxpr: Jaxpr, outputs: set[int]) -> set[int]:
    """The inputs from which floats flow to these outputs."""

    def floats(atoms: Any) -> set[Any]:
        return {x for x in atoms if not isinstance(x, Literal) and _is_inexact(x.aval)}

    needed = floats(jaxpr.outvars[n] for n in outputs)
    for equation in reversed(jaxpr.eqns):
        used = {n for n, var in enumerate(equation.outvars) if var in needed}
        if used and equation.primitive.name == "cond":
            places = set().union(*[_sources(side.jaxpr, used) for side in equation.params["branches"]])
            needed |= floats(equation.invars[n + 1] for n in places)
        elif used:
            needed |= floats(equation.invars)
    return {n for n, var in enumerate(jaxpr.invars) if var in needed}


def _size(values: Sequence[Any]) -> int:
    return max(sum(math.prod(x.shape) * x.dtype.itemsize for x in values), 1)


def _stored(stacks: Values, place: Any, values: Values) -> Values:
    update = functools.partial(lax.dynamic_update_index_in_dim, index=place, axis=0, allow_negative_indices=False)
    return list(map(update, stacks, values))


def _fetched(stacks: Values, place: Any) -> Values:
    return [lax.dynamic_index_in_dim(x, place, 0, False, allow_negative_indices=False) for x in stacks]


def _repeated(count: Any, function: Callable[[Any, Any], Any], start: Any) -> Any:
    state = jnp.zeros_like(count), start
    return lax.while_loop(lambda now: now[0] < count, lambda now: (now[0] + 1, function(*now)), state)[1]


class _Reversal:
    """The backward pass, for the constants that are `moving` and the parts of the carry that are `active`."""

    def __init__(
        self, step: Step, constants: Values, carry: Values, moving: list[int], active: list[int], most: float
    ) -> None:
        self.step, self.constants, self.carry = step, constants, carry

        def with_pullback(constants: Values, carry: Values) -> Any:
            def active_step(*parts: Values) -> Any:
                wholes = zip((constants, carry), (moving, active), parts, strict=True)
                after = step(
                    *[[dict(zip(ns, xs, strict=True)).get(n, x) for n, x in enumerate(w)] for w, ns, xs in wholes]
                )
                return [after[n] for n in active], after

            given = [constants[n] for n in moving], [carry[n] for n in active]
            _, pullback, after = jax.vjp(active_step, *given, has_aux=True)
            residuals, self.structure = jax.tree.flatten(pullback)
            return *after, *residuals

        jaxpr = jax.make_jaxpr(with_pullback)(constants, carry)
        varying = set(jaxpr.jaxpr.invars[len(constants) :])
        for equation in jaxpr.jaxpr.eqns:
            if any(not isinstance(x, Literal) and x in varying for x in equation.invars):
                varying.update(equation.outvars)
        residuals = jaxpr.jaxpr.outvars[len(carry) :]
        self.recording = functools.partial(jaxpr_as_fun(jaxpr), *constants)
        self.first = self.recording(*carry)[len(carry) :]  # of which only those that never change are used
        self.recorded = [n for n, x in enumerate(residuals) if not isinstance(x, Literal) and x in varying]
        self.types = [residuals[n].aval for n in self.recorded]
        self.chunk = int(max(min(_CHUNK_BYTES // _size(self.types), _LONGEST_CHUNK, most), 1))
        slots = max(min(_CHECKPOINT_BYTES // _size(carry), _MOST_CHECKPOINTS), _FEWEST_CHECKPOINTS)
        self.slots = int(min(slots, math.ceil(min(most, 2**62) / self.chunk)))

    def _reverse_chunk(self, carry: Values, count: Any, sums: Any) -> Any:
        def record(place: Any, state: Any) -> Any:
            results = self.recording(*state[0])
            residuals = [results[len(carry) + n] for n in self.recorded]
            return results[: len(carry)], _stored(state[1], place, residuals)

        blank = [jnp.zeros((self.chunk, *x.shape), x.dtype) for x in self.types]
        _, records = _repeated(count, record, (carry, blank))

        def pull(done: Any, sums: Any) -> Any:
            found = dict(zip(self.recorded, _fetched(records, count - 1 - done), strict=True))
            more, of_carry = jax.tree.unflatten(self.structure, [found.get(n, x) for n, x in enumerate(self.first)])(
                sums[1]
            )
            return list(map(ad.add_jaxvals, sums[0], more)), of_carry

        return _repeated(count, pull, sums)

    def run(self, count: Any, sums: Any) -> Any:
        if self.slots <= 1:
            return self._reverse_chunk(self.carry, count, sums)

        def advance(last: Any, state: Any) -> Any:
            top, places, stacks, place, carry = state
            free = self.slots - 1 - top
            ahead = jnp.where(free > 0, _split(last + 1 - place, free), last - place)
            carry = _repeated(ahead * self.chunk, lambda _, now: self.step(self.constants, now), carry)
            # With no slot free it goes to the spare one, which is never read.
            places, *stacks = _stored([places, *stacks], top + 1, [place + ahead, *carry])
            return top + (free > 0), places, stacks, place + ahead, carry

        def one_chunk(done: Any, state: Any) -> Any:
            (top, places, stacks, sums), last = state, chunks - 1 - done
            place, *carry = _fetched([places, *stacks], top)
            start = top, places, stacks, place, carry
            top, places, stacks, _, carry = lax.while_loop(
                lambda s: s[3] < last, functools.partial(advance, last), start
            )
            sums = self._reverse_chunk(carry, jnp.minimum(count - last * self.chunk, self.chunk), sums)
            return top - (_fetched([places], top)[0] == last), places, stacks, sums

        chunks, zero = (count + self.chunk - 1) // self.chunk, jnp.zeros_like(count)
        stacks = [jnp.broadcast_to(x, (self.slots + 1, *x.shape)) for x in self.carry]
        return _repeated(chunks, one_chunk, (zero, jnp.zeros(self.slots + 1, count.dtype), stacks, sums))[3]


def _split(length: Any, free: Any) -> Any:
    """How far ahead to put the next checkpoint, for `length` chunks and so many `free` slots."""
    slots = jnp.maximum(free, 1).astype(np.float32)

    def grow(state: Any) -> Any:
        sweeps, reach = state
        return sweeps + 1, reach * (slots + sweeps + 1) / (sweeps + 1)

    sweeps, _ = lax.while_loop(lambda state: state[1] < length, grow, (np.float32(0), np.float32(1)))
    return jnp.clip(jnp.ceil(length * sweeps / (slots + sweeps)).astype(length.dtype), 1, length - 1)
