"""One draw: its shape, and the kernel that serves it. A sample's first elements are the same whatever its length."""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from stridex._access.extents import buckets
from stridex._access.transfer import peek
from stridex._array import Array, view_of, wrap
from stridex._core.dtypes import DType, default_dtype, kind
from stridex._core.extents import Extent
from stridex._core.host_memory import check_fits
from stridex._core.layout import Shape, ShapeLike, check_rank, normalize_shape
from stridex._functions.views import broadcast_to, reshape
from stridex._kernels.sampling import source
from stridex._runtime import executor
from stridex._runtime.calls import Operand
from stridex._runtime.storage import Storage
from stridex._runtime.view import Data, Role, View
from stridex.random._state import advance, owned

Size: TypeAlias = ShapeLike | None

_SMALLEST = 64  # elements; fewer cost no less


def shape_for(size: Size, shapes: Sequence[Shape]) -> Shape:
    """The shape of a draw whose parameters have these `shapes`."""
    wanted = () if size is None else normalize_shape(size)
    if not any(shapes):
        return wanted
    shape = np.broadcast_shapes(wanted, *shapes)
    if size is not None and shape != wanted:
        raise ValueError(f"the parameters must broadcast to size {wanted}, got shapes {', '.join(map(str, shapes))}")
    return shape


def draw(
    state: Array,
    sampler: source.Sampler,
    size: Size,
    *parameters: Data,
    dtype: DType | None = None,
    whole: Sequence[Data] = (),
    event: Shape = (),
) -> Array:
    """`sampler(source, *parameters, *whole)`. The `parameters` broadcast, and each element has the shape `event`."""
    owned(state)
    shape = shape_for(size, [each.shape for each in parameters])
    count, width = math.prod(shape), math.prod(event)
    dtype = default_dtype("f") if dtype is None else dtype
    real = dtype if kind(dtype) == "f" else default_dtype("f")
    role: Role = "scalar" if size is None else "array"
    check_rank(len(shape + event))
    if count * width >= 2**32:
        check_fits(shape + event, dtype.itemsize)
        raise ValueError(f"one draw gives fewer than 2**32 numbers, got shape {shape + event}; draw it in parts")

    def run(capacity: Shape, packed: bool) -> View:
        given = [_packed(each, shape, math.prod(capacity)) for each in parameters] if packed else parameters
        options = ("sampler", sampler), ("shape", capacity), ("real", real), ("dtype", dtype)
        return advance(state, source.draw, [*given, *whole], (*options, ("packed", packed * len(parameters))))

    if executor.takes((view_of(state), *parameters, *whole), size=count * width):
        # The result will be used on the host, where cutting it out is free. So all small shapes share a few kernels.
        padded = run((buckets.for_length(count, _SMALLEST),) if width <= _SMALLEST else (_power_of_two(count),), True)
        return wrap(View.of(Storage.of_host(peek(padded)[:count].reshape(shape + event).copy()), role))
    room = _room(sampler, dtype, shape, width, (view_of(state), *parameters, *whole))
    storage = run(tuple([room.get(axis, n) for axis, n in enumerate(shape)]), bool(room)).storage
    extents = tuple([Extent(room[axis], n) if axis in room else None for axis, n in enumerate(shape + event)])
    return wrap(View.of(storage, role, extents))


def _power_of_two(count: int) -> int:
    return buckets.for_length(count, 1, coarse_below=0)


def _room(sampler: source.Sampler, dtype: DType, shape: Shape, width: int, operands: Sequence[Data]) -> dict[int, int]:
    """A capacity for each axis whose length keeps changing."""
    if not shape or 0 in shape or not buckets.are_allowed(operands):
        return {}
    family = buckets.family_of((sampler, dtype, len(shape), *[bool(each.shape) for each in operands]), ())
    room = family.changing(shape)
    size, capacity = width * math.prod(shape), width * math.prod(room.get(axis, n) for axis, n in enumerate(shape))
    return room if room and capacity < 2**31 and family.pays(shape, size, capacity, loose=False) else {}


def _packed(parameter: Data, shape: Shape, capacity: int) -> Operand:
    """A scalar as it is; else an entry for each element of `shape`, and then scratch."""
    if not parameter.shape:
        return parameter
    if isinstance(parameter, View) and not executor.takes((parameter,), size=math.prod(shape)):
        return buckets.stretched(view_of(reshape(broadcast_to(wrap(parameter), shape), -1)), (capacity,))
    return buckets.stretched(np.broadcast_to(peek(parameter), shape).flatten(), (capacity,))
