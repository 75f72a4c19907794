"""Samplers of uniform integers, and of random orders."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from stridex._core.dtypes import uint32, uint64
from stridex._kernels.sampling.source import Source


def between(source: Source, low: Array, high: Array) -> Array:
    """From `low` to `high` inclusive. All arithmetic wraps, so a bound counts only modulo the word."""
    word = uint64 if source.dtype.itemsize == 8 else uint32
    low = low.astype(word)
    span = high.astype(word) - low

    def propose(source: Source) -> tuple[Array, Array]:
        bits, more = source.words()
        top = jnp.full((), 2**32 - 1, word)
        if word == uint64:  # a span that fits 32 bits gives the same numbers in every dtype
            bits = jnp.where(span > top, bits.astype(word) << 32 | more, bits)
            top = jnp.where(span > top, ~jnp.zeros((), word), top)
        value = jnp.where(span == top, bits, bits % jnp.maximum(span + 1, 1))
        return value, bits - value > top - span  # the last run of values is incomplete

    return low + source.until_accepted(propose, word)


def below(source: Source, low: Array, high: Array) -> Array:
    """`between`, with `high` excluded."""
    return between(source, low, high.astype(uint64 if source.dtype.itemsize == 8 else uint32) - 1)


def ticket(source: Source, total: Array) -> Array:
    """Below a `total` that is near the greatest integer. From the leading bits, so that both widths agree."""

    def propose(source: Source) -> tuple[Array, Array]:
        bits, more = source.words()
        if source.dtype.itemsize == 8:
            bits = bits.astype(uint64) << 32 | more
        value = (bits >> 1).astype(source.dtype)
        return value, value >= total

    return source.until_accepted(propose, source.dtype)


def orders(source: Source, length: Array) -> Array:
    """One permutation of `length` after another. Any padding makes further rows, which sort last."""
    position = source.position.ravel()
    row, place = jnp.divmod(position, jnp.maximum(length, 1))
    high, low = source._replace(position=position).words()
    return lax.sort((row, high, low, place), num_keys=3)[3].reshape(source.position.shape)


def first_occurrences(source: Source, count: Array) -> Array:
    """Integers below `count` in the order drawn, but with every repeat moved to the end."""
    values = below(source, jnp.zeros((), np.uint32), count)
    values, position = lax.sort((values, source.position), num_keys=2)
    repeats = (values == jnp.roll(values, 1)) & (source.position > 0)
    return lax.sort((repeats, position, values), num_keys=2)[2]


def arrivals(source: Source, rate: Array) -> Array:
    """The log of a waiting time at each rate. The order of arrival is a weighted sample without replacement."""
    return jnp.log(source.bits().exponential()) - jnp.log(rate)
