"""Twins of the kernels that make new arrays."""

import math

import numpy as np

from stridex._core.dtypes import DType, HostArray
from stridex._core.layout import Shape
from stridex._host.sizes import broadcast_size
from stridex._host.twin import Twin
from stridex._kernels import creation as kernels
from stridex._kernels.on_host import cast


def full(value: HostArray, *, shape: Shape, dtype: DType) -> HostArray:
    result = np.empty(shape, dtype)
    result[...] = value if value.dtype is dtype else cast(value, dtype)
    return result


def full_like(x: HostArray, value: HostArray, *, dtype: DType) -> HostArray:
    return full(value, shape=np.broadcast(x, value).shape, dtype=dtype)


def eye(k: HostArray, *, shape: Shape, dtype: DType) -> HostArray:
    return np.eye(shape[0], shape[1], int(k), dtype)


def keep_triangle(x: HostArray, k: HostArray, *, lower: bool) -> HostArray:
    numbers = np.arange(x.shape[-1]) - np.arange(x.shape[-2])[:, None]
    return np.where(numbers <= k if lower else numbers >= k, x, np.zeros((), x.dtype))


def _size_of_shape(_: HostArray, *, shape: Shape, dtype: DType) -> int:
    return math.prod(shape)


TWINS: dict[object, Twin] = {
    kernels.full: Twin(full, _size_of_shape),
    kernels.full_like: Twin(full_like, broadcast_size),
    kernels.eye: Twin(eye, _size_of_shape),
    kernels.keep_triangle: Twin(keep_triangle),
}
