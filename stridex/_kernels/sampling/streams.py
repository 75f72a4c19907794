"""The draws of NumPy's generators, and of Python's, as steps of a program: the same numbers from the same state.

The algorithms are the published ones: the Mersenne Twister, PCG XSL-RR 128/64, Marsaglia's polar method and ziggurat,
and Lemire's bounded integers. Call these with x64 on.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._core.layout import Shape
from stridex._kernels.rounding import rounded

WORDS, MIDDLE = 624, 397  # of the Mersenne Twister

_U32, _U64 = np.uint32, np.uint64
_LOW = _U64(2**32 - 1)
_MULTIPLIER = _U64(2549297995355413924), _U64(4865540595714422341)  # of PCG64, the high half first


def twisted(first: Any, second: Any, middle: Any) -> Any:
    """The word that replaces `first`, for NumPy's arrays or JAX's."""
    joined = (first & _U32(0x80000000)) | (second & _U32(0x7FFFFFFF))
    return middle ^ (joined >> _U32(1)) ^ ((joined & _U32(1)) * _U32(0x9908B0DF))


class Source:
    """A bit generator, with the `fields` of its state. Unless it is `active`, it leaves the Twister's words alone."""

    def __init__(self, fields: dict[str, Any], active: Any) -> None:
        self.fields, self.active = dict(fields), active

    def _twister(self) -> jax.Array:
        """NumPy renews all words at once. Here each is renewed as it is used: from `pos` 624 on, they are old ones."""
        words, count = self.fields["key"], self.fields["pos"].astype(np.int32)
        count = jnp.where(count >= 2 * WORDS, WORDS, count)
        places = [lax.rem(count + step, np.int32(WORDS)) for step in (0, 1, MIDDLE)]
        old, *others = (lax.dynamic_index_in_dim(words, n, 0, False, allow_negative_indices=False) for n in places)
        word = jnp.where((count >= WORDS) & self.active, twisted(old, *others), old)
        self.fields["key"] = lax.dynamic_update_index_in_dim(words, word, places[0], 0, allow_negative_indices=False)
        self.fields["pos"] = (count + 1).astype(_U64)
        word ^= word >> _U32(11)
        word ^= (word << _U32(7)) & _U32(0x9D2C5680)
        word ^= (word << _U32(15)) & _U32(0xEFC60000)
        return (word ^ (word >> _U32(18))).astype(_U64)

    def _congruential(self, advances: Any = True) -> jax.Array:
        fields, (upper, lower) = self.fields, _MULTIPLIER
        high, low = fields["state high"], fields["state"]
        new_low = low * lower + fields["inc"]
        carry = (new_low < fields["inc"]).astype(_U64)
        new_high = _high_product(low, lower) + high * lower + low * upper + fields["inc high"] + carry
        fields["state high"], fields["state"] = jnp.where(advances, new_high, high), jnp.where(advances, new_low, low)
        word, turn = new_high ^ new_low, new_high >> _U64(58)
        result: jax.Array = (word >> turn) | (word << (-turn & _U64(63)))
        return result

    def word32(self) -> jax.Array:
        if "key" in self.fields:
            return self._twister()
        has_half, half = self.fields["has_uint32"] != 0, self.fields["uinteger"]
        word = self._congruential(~has_half)
        self.fields |= {"has_uint32": (~has_half).astype(_U64), "uinteger": jnp.where(has_half, half, word >> _U64(32))}
        return jnp.where(has_half, half, word & _LOW)

    def word64(self) -> jax.Array:
        return (self._twister() << _U64(32)) | self._twister() if "key" in self.fields else self._congruential()

    def uniform(self) -> jax.Array:
        if "key" in self.fields:
            bits = ((self._twister() >> _U64(5)) << _U64(26)) | (self._twister() >> _U64(6))
        else:
            bits = self._congruential() >> _U64(11)
        return bits.astype(np.int64).astype(np.float64) * 2.0**-53

    def until(self, attempt: Callable[["Source"], tuple[Any, Any]], start: Any, is_done: Any = False) -> Any:
        """Make attempts until one says that it is done, and give its value. That is `start` if none is made."""

        def once(state: Any) -> Any:
            return *attempt(inner := Source(state[2], self.active)), inner.fields

        _, value, self.fields = lax.while_loop(lambda s: ~s[0], once, (jnp.asarray(is_done), start, self.fields))
        return value

    def fill(
        self, draw: Callable[["Source"], jax.Array], shape: Shape, count: Any, dtype: Any = np.float64
    ) -> jax.Array:
        """An array whose first `count` elements are drawn."""
        if not shape:
            return draw(self)

        def once(state: Any) -> Any:
            place, values, fields = state
            value = draw(inner := Source(fields, self.active))
            values = lax.dynamic_update_index_in_dim(values, value, place, 0, allow_negative_indices=False)
            return place + 1, values, inner.fields

        values = jnp.zeros(size := math.prod(shape), dtype)
        if size:
            _, values, self.fields = lax.while_loop(lambda s: s[0] < count, once, (np.int64(0), values, self.fields))
        return values.reshape(shape)


def _high_product(first: jax.Array, second: np.uint64) -> jax.Array:
    shift = _U64(32)
    (a, b), (c, d) = (first >> shift, first & _LOW), (second >> shift, second & _LOW)
    middle = a * d + ((b * d) >> shift)
    high: jax.Array = a * c + (middle >> shift) + ((b * c + (middle & _LOW)) >> shift)
    return high


# Each of these gives an integer from 0 to `top`, which has fewer than 32 bits.


def masked(source: Source, top: jax.Array) -> jax.Array:
    mask = _LOW >> lax.clz((top | _U64(1)).astype(_U32)).astype(_U64)
    value: jax.Array = source.until(lambda s: ((word := s.word32() & mask) <= top, word), _U64(0), top == 0)
    return value


def scaled(source: Source, top: jax.Array) -> jax.Array:
    count = top + _U64(1)
    least = lax.rem(_LOW - top, count)
    product = source.until(lambda s: (((word := s.word32() * count) & _LOW) >= least, word), _U64(0), top == 0)
    value: jax.Array = product >> _U64(32)
    return value


def shifted(source: Source, top: jax.Array) -> jax.Array:
    unused = lax.clz((top + _U64(1)).astype(_U32)).astype(_U64)
    value: jax.Array = source.until(lambda s: ((word := s.word32() >> unused) <= top, word), _U64(0))
    return value


def polar_normal(source: Source) -> jax.Array:
    """Each round gives two numbers, and one is kept for the next call."""

    def attempt(inner: Source) -> Any:
        x, y = 2 * inner.uniform() - 1, 2 * inner.uniform() - 1
        square = rounded(x * x) + rounded(y * y)
        return (square < 1) & (square != 0), (x, y, square)

    has_spare, spare = source.fields["has_gauss"] != 0, source.fields["gauss"]
    x, y, square = source.until(attempt, (np.float64(0), np.float64(0), np.float64(0.5)), has_spare)
    factor = jnp.sqrt(rounded(-2 * jnp.log(square) / square, product=False))
    source.fields["has_gauss"] = (~has_spare).astype(_U64)
    source.fields["gauss"] = lax.bitcast_convert_type(jnp.where(has_spare, 0.0, factor * x), _U64)
    return jnp.where(has_spare, lax.bitcast_convert_type(spare, np.float64), factor * y)


def inverted_exponential(source: Source) -> jax.Array:
    """The difference is exact, and XLA's `log` is closer than its `log1p`."""
    return -jnp.log(1 - source.uniform())


class _Ziggurat(NamedTuple):
    widths: Any  # of a step in each layer
    inside: Any  # below so many steps, a point is under the curve for certain
    heights: Any
    edge: float  # where the tail starts


@functools.cache
def _ziggurat(name: str) -> _Ziggurat:
    """The layers of NumPy's own generator. Given bits that stand for one step in a layer, it returns that step."""
    bits, is_normal = np.random.SFC64(0), name == "standard_normal"
    state, draw, count = bits.state, getattr(np.random.Generator(bits), name), 52 if is_normal else 53

    def point(layer: int, steps: int) -> float:
        """The next word after this one is zero, so a point in the tail is its edge."""
        state["state"]["state"][:] = np.array(
            [layer | steps << 9 if is_normal else (layer | steps << 8) << 3, 0, 0, 0], _U64
        )
        bits.state = state
        return abs(float(draw()))

    widths = np.array([point(layer, 1) for layer in range(256)])
    edges = widths * (steps := 2.0**count)
    inside, heights = (np.roll(edges, 1) / edges * steps).astype(_U64), np.exp(-(edges**2 / 2 if is_normal else edges))
    inside[1], heights[0] = 0, 1
    return _Ziggurat(widths, inside, heights, point(0, 2**count - 1))


def _layered(
    source: Source,
    table: _Ziggurat,
    split: Callable[[Any], Any],
    density: Callable[[Any], Any],
    tail: Callable[..., Any],
) -> jax.Array:
    def attempt(outer: Source) -> Any:
        layer, steps, sign = split(outer.word64())
        layer = layer.astype(np.int32)

        def entry(values: Any, place: jax.Array) -> Any:
            return lax.dynamic_index_in_dim(jnp.asarray(values), place, 0, False, allow_negative_indices=False)

        x = steps.astype(np.int64).astype(np.float64) * entry(table.widths, layer) * sign
        is_inside = steps < entry(table.inside, layer)

        def wedge(inner: Source) -> Any:
            above, below = entry(table.heights, jnp.maximum(layer - 1, 0)), entry(table.heights, layer)
            return np.True_, rounded((above - below) * inner.uniform()) + below < density(x)

        is_done = outer.until(wedge, np.True_, is_inside | (layer == 0))
        return is_done, outer.until(lambda inner: tail(inner, steps), x, is_inside | (layer != 0))

    value: jax.Array = source.until(attempt, np.float64(0))
    return value


def layered_normal(source: Source) -> jax.Array:
    table = _ziggurat("standard_normal")

    def split(word: jax.Array) -> Any:
        return word & _U64(255), (word >> _U64(9)) & _U64(2**52 - 1), jnp.where(word & _U64(256), -1.0, 1.0)

    def tail(inner: Source, steps: jax.Array) -> Any:
        x, y = rounded(1 / table.edge * inverted_exponential(inner)), inverted_exponential(inner)
        return y + y > x * x, jnp.where(steps & _U64(256), -(table.edge + x), table.edge + x)

    return _layered(source, table, split, lambda x: jnp.exp(-0.5 * x * x), tail)


def layered_exponential(source: Source) -> jax.Array:
    table = _ziggurat("standard_exponential")

    def split(word: jax.Array) -> Any:
        return (word >> _U64(3)) & _U64(255), word >> _U64(11), 1.0

    return _layered(
        source, table, split, lambda x: jnp.exp(-x), lambda s, _: (np.True_, table.edge + inverted_exponential(s))
    )
