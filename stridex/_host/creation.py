"""Twins of the kernels that make new arrays."""

import math

import numpy as np

from stridex._core.dtypes import DType, HostArray, kind
from stridex._core.layout import Shape
from stridex._host.casts import cast
from stridex._host.operands import broadcast_size, real_dtype, widened
from stridex._host.twin import Twin
from stridex._kernels import creation as kernels


def full(value: HostArray, *, shape: Shape, dtype: DType) -> HostArray:
    result = np.empty(shape, dtype)
    result[...] = cast(value, dtype)
    return result


def full_like(x: HostArray, value: HostArray, *, dtype: DType) -> HostArray:
    return full(value, shape=np.broadcast_shapes(x.shape, value.shape), dtype=dtype)


def arange(start: HostArray, step: HostArray, *, length: int, dtype: DType) -> HostArray:
    return cast(start + np.arange(length).astype(start.dtype) * step, dtype)


def linspace(start: HostArray, stop: HostArray, *, num: int, endpoint: bool, working: DType, dtype: DType) -> HostArray:
    start, stop = widened(start, working), widened(stop, working)
    index = np.arange(num).astype(start.dtype).reshape((num,) + (1,) * max(start.ndim, stop.ndim))
    # Work at half scale where the distance between two finite bounds overflows.
    scale = np.where(np.isinf(stop - start), 2, 1).astype(real_dtype(start.dtype))
    low, high = start * (1 / scale), stop * (1 / scale)
    result = (index * ((high - low) / max(num - endpoint, 1)) + low) * scale
    if endpoint:
        result[-1:] = stop
    result[:1] = start
    return cast(np.floor(result) if kind(dtype) in "iu" else result, dtype)


def eye(k: HostArray, *, shape: Shape, dtype: DType) -> HostArray:
    return np.eye(shape[0], shape[1], int(k), dtype)


def keep_triangle(x: HostArray, k: HostArray, *, lower: bool) -> HostArray:
    numbers = np.arange(x.shape[-1]) - np.arange(x.shape[-2])[:, None]
    return np.where(numbers <= k if lower else numbers >= k, x, np.zeros((), x.dtype))


def copies(*arrays: HostArray) -> tuple[HostArray, ...]:
    return tuple([x.copy() for x in arrays])


def _size_of_shape(_: HostArray, *, shape: Shape, dtype: DType) -> int:
    return math.prod(shape)


TWINS: dict[object, Twin] = {
    kernels.full: Twin(full, _size_of_shape),
    kernels.full_like: Twin(full_like, broadcast_size),
    kernels.arange: Twin(arange, lambda start, step, *, length, dtype: length),
    kernels.linspace: Twin(linspace, lambda start, stop, *, num, **_: num * broadcast_size(start, stop)),
    kernels.eye: Twin(eye, _size_of_shape),
    kernels.keep_triangle: Twin(keep_triangle),
    kernels.copies: Twin(copies),
}
