"""Twins of the kernels that join, repeat and move elements."""

import math

import jax.numpy as jnp
import numpy as np

from stridex._core.dtypes import DType, HostArray
from stridex._host.twin import Twin
from stridex._kernels import manipulation as kernels
from stridex._kernels.on_host import along, cast


def joined_parts(*parts: HostArray, axis: int | None, dtype: DType, new_axis: bool) -> HostArray:
    values = [part if part.dtype is dtype else cast(part, dtype) for part in parts]
    if new_axis and axis is not None:
        spread = (*(slice(None),) * axis, None)
        values = [value[spread] for value in values]
    return np.concatenate(values, axis)


def joined_size(*parts: HostArray, **_: object) -> int:
    return sum([part.size for part in parts])


def repeat_unevenly(x: HostArray, ends: HostArray, *, length: int, axis: int | None) -> HostArray:
    return x.repeat(np.diff(ends, prepend=0), axis)


def _uneven_size(x: HostArray, ends: HostArray, *, length: int, axis: int | None) -> int:
    return length * (x.size // ends.size)


def roll(x: HostArray, *shifts: HostArray, axes: tuple[int, ...], flat: bool) -> HostArray:
    if x.size == 0:
        return x
    result = x.ravel() if flat else x
    for shift, axis in zip(shifts, axes, strict=True):
        start = -int(shift) % result.shape[axis]
        result = np.concatenate([along(result, axis, start, None), along(result, axis, None, start)], axis)
    return result if result.ndim == x.ndim else result.reshape(x.shape)


TWINS: dict[object, Twin] = {
    kernels.joined_parts: Twin(joined_parts, joined_size),
    jnp.repeat: Twin(lambda x, repeats, axis: x.repeat(repeats, axis), lambda x, repeats, axis: x.size * repeats),
    kernels.repeat_unevenly: Twin(repeat_unevenly, _uneven_size),
    jnp.tile: Twin(np.tile, lambda x, *, reps: x.size * math.prod(reps)),
    kernels.roll: Twin(roll),
}
