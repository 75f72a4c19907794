"""Notice slices whose shape keeps changing, as in a factorisation, and move them to kernels that take any shape."""

import math
from collections.abc import Hashable, Sequence

import numpy as np

from stridex._core import layout as layouts
from stridex._core.layout import Shape
from stridex._lowering.elastic import Elastic
from stridex._lowering.strategy import forced
from stridex._runtime.calls import Operand, Site
from stridex._runtime.tracing import is_tracing
from stridex._runtime.view import Data, View

_EXACT_SHAPES = 3  # a family's first shapes get kernels of their own
_COMPILATION = 2**23  # elements that an elastic kernel moves in the time of one compilation
_CALL = 2**11  # the same for one call
_SMALLEST = 256
_REMEMBERED = 4096  # families, and shapes in each

# For each family of calls that differ only in shape: how much work each shape has done elastically.
_families: dict[Hashable, dict[Shape, int]] = {}


def bucket_if_changing(operation: Hashable, shape: Shape, operands: Sequence[Data]) -> int | None:
    """The bucket size for this call, or `None` if it should have a kernel of its own."""
    views = [operand for operand in operands if isinstance(operand, View)]
    family = (operation, len(shape), *[0 if v.storage.padded else v.storage.layout.shape for v in views])
    work = _families.get(family)
    if work is None:
        if len(_families) >= _REMEMBERED:
            _families.clear()
        work = _families[family] = {}
    done = work.get(shape, 0)
    if done >= _COMPILATION:
        return None
    size = math.prod(shape)
    if not size or forced.strategy or is_tracing() or not all(map(_can_stretch, operands)):
        return None
    if len(work) >= _REMEMBERED:
        work.clear()
    work[shape] = done = _COMPILATION if len(work) < _EXACT_SHAPES else done + size + _CALL
    if done >= _COMPILATION:
        return None
    bucket = _SMALLEST
    while bucket < size:
        bucket *= 4 if bucket < 2**14 else 2
    return bucket


def stretch(operand: Data, shape: Shape, bucket: int) -> Operand:
    """`operand`, broadcast to `shape`, as a flat operand of `bucket` elements; a 0-d host array stays as it is."""
    if isinstance(operand, np.ndarray):
        return operand
    reader = Elastic(len(shape), bucket)
    return Site(operand.storage, reader, reader.integers(layouts.broadcast(operand.layout, shape)), ())


def _can_stretch(operand: Data) -> bool:
    if isinstance(operand, np.ndarray):
        return not operand.shape
    storage = operand.storage
    return not storage.sharded and not operand.pins and math.prod(storage.layout.shape) < 2**31
