"""A generator's state, and the random bits that a sampler gets from it.

The state is five 32-bit words: a key of two, the number of draws so far in two, and the number of children.
Threefry is used directly: the bits of `jax.random.bits` depend on JAX's settings, and on the shape that is asked for.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._core.dtypes import DType, float32, uint32
from stridex._core.layout import Shape

Words: TypeAlias = tuple[jax.Array, jax.Array]
Sampler: TypeAlias = Callable[..., jax.Array]  # of a source and the parameters

_PARITY = np.uint32(0x1BD11BDA)
_ROTATIONS = (17, 29, 16, 24), (13, 15, 26, 6)
_CHILDREN = np.uint32(2**32 - 1)  # a high word that the number of draws never reaches
_STREAMS = 16  # of one attempt
_ATTEMPTS = 256  # a fifth or more succeed, so only an unchecked parameter can use them up


@jax.jit
def _encrypt(key: Words, first: Any, second: Any) -> Words:
    """Threefry-2x32, of 20 rounds. On the CPU JAX's own is a loop, which cannot fuse with what uses the bits."""
    keys = *key, key[0] ^ key[1] ^ _PARITY
    high, low = jnp.broadcast_arrays(first + keys[0], second + keys[1])
    for group in range(1, 6):
        for turn in _ROTATIONS[group % 2]:
            turned = lax.shift_left(low, np.uint32(turn)), lax.shift_right_logical(low, np.uint32(32 - turn))
            high = lax.add(high, low)  # `lax` traces faster than the operators do
            low = lax.bitwise_xor(high, lax.bitwise_or(*turned))
        high, low = high + keys[group % 3], low + (keys[(group + 1) % 3] + np.uint32(group))
    return high, low


def _new_state(key: Words) -> jax.Array:
    return jnp.concatenate([jnp.stack(key), jnp.zeros(3, uint32)])


def seeded(entropy: jax.Array) -> jax.Array:
    """The state for some integers. Only their values count, and not their dtype."""
    entropy = entropy.ravel()
    low = entropy.astype(uint32)
    high = (entropy >> 32).astype(uint32) if entropy.dtype.itemsize == 8 else jnp.zeros_like(low)
    return seeded_by_words(jnp.stack([low, high], axis=1))


def seeded_by_words(pairs: jax.Array) -> jax.Array:
    """`seeded`, for the low and the high word of each integer."""
    zero = jnp.zeros((), uint32)
    key, _ = lax.scan(lambda key, pair: (_encrypt(key, pair[0], pair[1]), None), (zero, zero), pairs)
    return _new_state(key)


def spawn(state: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The next state, and that of a new child."""
    child = _new_state(_encrypt((state[0], state[1]), state[4], _CHILDREN))
    return state + np.array([0, 0, 0, 0, 1], uint32), child


class Source(NamedTuple):
    """Any number of independent streams, each with 64 bits for every element."""

    key: Words
    position: jax.Array  # of each element, in C order
    real: DType  # to compute in
    dtype: DType  # of the result
    stream: Any = np.uint32(0)

    def after(self, streams: Any) -> "Source":
        """A source that is independent of this one's first `streams` streams."""
        return self._replace(stream=self.stream + streams)

    def widened(self, length: int) -> "Source":
        """With a last axis of `length`."""
        return self._replace(position=self.position[..., None] * np.uint32(length) + lax.iota(uint32, length))

    def words(self) -> Words:
        words: Words = _encrypt(self.key, self.position, self.stream)
        return words

    def bits(self) -> "Bits":
        return Bits(*self.words(), self.real)

    def several(self, count: int) -> list["Bits"]:
        """The first `count` streams. One cipher for all of them compiles faster."""
        streams = lax.broadcasted_iota(uint32, (count, *self.position.shape), 0)
        high, low = self.after(streams).words()
        return [Bits(high[i], low[i], self.real) for i in range(count)]

    def until_accepted(self, propose: Callable[["Source"], tuple[jax.Array, jax.Array]], dtype: DType) -> jax.Array:
        """Each element's first proposal that is not rejected. `propose` gives values, and which to reject."""

        def attempt(carry: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
            count, values, pending = carry
            proposed, rejected = propose(self.after(count * _STREAMS))
            return count + 1, jnp.where(pending, proposed, values), pending & rejected

        shape = self.position.shape
        start: tuple[jax.Array, ...] = jnp.zeros((), uint32), jnp.zeros(shape, dtype), jnp.ones(shape, bool)
        values: jax.Array = lax.while_loop(lambda c: c[2].any() & (c[0] < _ATTEMPTS), attempt, start)[1]
        return values


class Bits(NamedTuple):
    """64 bits for each element, as one of several variates. Both precisions give the same, but for rounding."""

    high: jax.Array
    low: jax.Array
    real: DType

    def unit(self) -> jax.Array:
        """Uniform in [0, 1)."""
        if self.real == float32:
            return (self.high >> 8).astype(self.real) * 2.0**-24
        return self.high.astype(self.real) * 2.0**-32 + (self.low >> 11).astype(self.real) * 2.0**-53

    def centred(self) -> jax.Array:
        """Uniform in (-1, 1), and symmetric."""
        return 2 * self.unit() - self._below_one

    def exponential(self) -> jax.Array:
        """Positive and finite. Its tail comes from near 0, where a float can hold all the bits."""
        fraction = self.high.astype(self.real) * 2.0**-32 + (self.low | 1).astype(self.real) * 2.0**-64
        return -jnp.log(jnp.minimum(fraction, self._below_one))

    def normal(self) -> jax.Array:
        return math.sqrt(2) * lax.erf_inv(self.centred())

    @property
    def _below_one(self) -> float:
        return 1 - float(np.finfo(self.real).epsneg)


def draw(
    state: jax.Array, *operands: jax.Array, sampler: Sampler, shape: Shape, real: DType, dtype: DType, packed: int
) -> tuple[jax.Array, jax.Array]:
    """The next state, and a sample. The first `packed` operands are scalars, or flat with an entry for each element."""
    # XLA would round differently where it can see that a parameter is a constant.
    operands = lax.optimization_barrier(operands)
    parameters = [x.reshape(shape) if place < packed and x.ndim else x for place, x in enumerate(operands)]
    key = _encrypt((state[0], state[1]), state[2], state[3])
    source = Source(key, lax.iota(uint32, math.prod(shape)).reshape(shape), real, dtype)
    sample = sampler(source, *parameters).astype(dtype)
    carry = (state[2] == np.uint32(2**32 - 1)).astype(uint32)
    step = np.array([0, 0, 1, 0, 0], uint32) + carry * np.array([0, 0, 0, 1, 0], uint32)
    return state + step, lax.optimization_barrier(sample)
