"""Views whose shape is a run-time argument, for slices that change length on every call.

The elements are numbered in C order up to a bucket size, and each number is turned into a storage position by the
shape and strides passed at run time. That is several times slower than a slice, and saves a compilation.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from stridex._core.dtypes import DType, int32
from stridex._core.layout import Layout, Shape
from stridex._lowering.coordinates import Address, flat_address


class Elastic(NamedTuple):
    """Stands in for a recipe: any view of this rank with at most `bucket` elements, as a flat array of that size."""

    rank: int
    bucket: int

    @property
    def width(self) -> int:
        return 2 * self.rank + 1

    @property
    def index_dtype(self) -> DType:
        return int32

    @staticmethod
    def integers(layout: Layout) -> tuple[int, ...]:
        return (*layout.shape, *layout.strides, layout.offset)

    def address(self, storage: Shape, integers: list[jax.Array], *, writing: bool) -> Address:
        size = math.prod(storage)
        number = lax.iota(int32, self.bucket)
        position = integers[-1]
        for axis in reversed(range(self.rank)):
            position += lax.rem(number, integers[axis]) * integers[self.rank + axis]
            number = lax.div(number, integers[axis])
        if writing:  # past the last element, a read starts again and a write is dropped
            position = jnp.where(number == 0, position, size)
        return flat_address(storage, position, "guarded" if writing else "exact")
