"""Inside a kernel: views whose lengths and strides are run-time arguments.

Each element gets a storage position of its own. That is several times slower than a slice, and saves a compilation.
"""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from stridex._core.dtypes import DType, int32, position_dtype
from stridex._core.extents import needs_packing
from stridex._core.layout import Layout, Shape, contiguous
from stridex._indexing.selection import Pattern
from stridex._lowering import emit
from stridex._lowering.coordinates import Address, flat_address, normalize_index, spread_batch, total


class Loose(NamedTuple):
    """Used in place of a recipe. It serves any view whose shape fits within the pattern's, whatever its strides."""

    pattern: Pattern

    @property
    def shape(self) -> Shape:
        return self.pattern.result_shape

    @property
    def width(self) -> int:
        return 2 * len(self.pattern.shape) + 1

    @property
    def index_dtype(self) -> DType:
        return int32

    @staticmethod
    def integers(layout: Layout) -> tuple[int, ...]:
        return (*layout.shape, *layout.strides, layout.offset)

    def address(
        self, storage: Shape, integers: Sequence[jax.Array], indices: Sequence[jax.Array], *, writing: bool
    ) -> Address:
        """Past the end of an axis, a read repeats the last element and a write is dropped."""
        pattern, shape = self.pattern, self.shape
        lengths, strides = integers[: len(pattern.shape)], integers[len(pattern.shape) : -1]
        terms, checks = [integers[-1]], []
        for place, axis in enumerate(pattern.result_axes):
            if axis is not None:
                slots = spread_batch(lax.iota(int32, shape[place]), place, len(shape))
                terms.append(jnp.minimum(slots, lengths[axis] - 1) * strides[axis])
                checks += [slots < lengths[axis]] * writing
        for picker, index in zip(pattern.pickers, indices, strict=True):
            size, before = pattern.size_of(picker), pattern.position + len(pattern.batch) - len(picker.shape)
            index = spread_batch(index.reshape(picker.shape), before, len(shape))
            index, valid = normalize_index(index, size, size, picker.mode, int32)
            terms.append(_offset(index, [lengths[a] for a in picker.axes], [strides[a] for a in picker.axes]))
            checks += [] if valid is None else [valid]
        position = jnp.broadcast_to(total(terms, int32), shape)
        if checks:
            position = jnp.where(reduce(jnp.logical_and, checks), position, math.prod(storage))
        return flat_address(storage, position, "guarded" if checks else "exact", distinct=pattern.distinct)


def pack(value: jax.Array, *lengths: jax.Array | None) -> jax.Array:
    """The corner of `value` that has these `lengths`, moved to the start of the buffer in C order. `None` is all."""
    if not needs_packing(value.shape, [length is not None for length in lengths]):
        return value
    dtype = position_dtype(value.size)
    sizes = [
        jnp.maximum(n if each is None else each, 1).astype(dtype) for n, each in zip(value.shape, lengths, strict=True)
    ]
    position = _offset(lax.iota(dtype, value.size), sizes, contiguous(value.shape).strides)
    return emit.read(flat_address(value.shape, position, "exact"), value).reshape(value.shape)


def _offset(number: jax.Array, lengths: Sequence[jax.Array], strides: Sequence[jax.Array | int]) -> jax.Array:
    """Where the element with this `number` in C order lies. One that is past the end stays inside the view."""
    offset = jnp.zeros_like(number)
    for axis in reversed(range(len(lengths))):
        digit = lax.rem(number, lengths[axis]) if axis else jnp.minimum(number, lengths[axis] - 1)
        offset, number = offset + digit * strides[axis], lax.div(number, lengths[axis])
    return offset
