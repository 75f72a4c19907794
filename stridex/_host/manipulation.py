"""Twins of the kernels that join, repeat and move elements."""

import inspect
import math

import jax.numpy as jnp
import numpy as np

from stridex._core.dtypes import DType, HostArray
from stridex._host.twin import Twin, staged
from stridex._kernels import manipulation as kernels
from stridex._kernels.on_host import HostFunction, along, cast

_concatenate = inspect.unwrap(np.concatenate)  # without the search for overrides, which is a fifth of a small call


def joining(*parts: HostArray, axis: int | None, dtype: DType, new_axis: bool) -> HostFunction:
    if any(part.dtype != dtype for part in parts):
        join = joining(axis=axis, dtype=dtype, new_axis=new_axis)
        return lambda *parts: join(*[cast(part, dtype) for part in parts])
    if not new_axis:
        return lambda *parts: _concatenate(parts, axis)
    spread = (*(slice(None),) * (axis or 0), None)
    return (
        (lambda *parts: _concatenate([part[spread] for part in parts], axis))
        if axis
        else lambda *parts: np.array(parts, dtype)
    )


def joined_size(*parts: HostArray, **_: object) -> int:
    return sum([part.size for part in parts])


def repeat_unevenly(x: HostArray, ends: HostArray, *, length: int, axis: int | None) -> HostArray:
    return x.repeat(np.diff(ends, prepend=0), axis)


def _uneven_size(x: HostArray, ends: HostArray, *, length: int, axis: int | None) -> int:
    return length * (x.size // ends.size)


def rolling(x: HostArray, *shifts: HostArray, axes: tuple[int, ...], flat: bool) -> HostFunction:
    def roll(x: HostArray, *shifts: HostArray) -> HostArray:
        for shift, axis in zip(shifts, axes, strict=True):
            start = -int(shift) % x.shape[axis]
            x = _concatenate((along(x, axis, start, None), along(x, axis, None, start)), axis)
        return x

    def roll_flat(x: HostArray, shift: HostArray) -> HostArray:
        result, items, start = np.empty(x.shape, x.dtype), x.ravel(), -shift.item() % x.size
        _concatenate((items[start:], items[:start]), 0, result.ravel())
        return result

    if x.size == 0:
        return lambda x, *_: x
    if flat and len(shifts) == 1:
        return roll_flat
    return (lambda x, *shifts: roll(x.ravel(), *shifts).reshape(x.shape)) if flat else roll


TWINS: dict[object, Twin] = {
    kernels.joined_parts: staged(joining, joined_size),
    jnp.repeat: Twin(lambda x, repeats, axis: x.repeat(repeats, axis), lambda x, repeats, axis: x.size * repeats),
    kernels.repeat_unevenly: Twin(repeat_unevenly, _uneven_size),
    jnp.tile: Twin(np.tile, lambda x, *, reps: x.size * math.prod(reps)),
    kernels.roll: staged(rolling),
}
