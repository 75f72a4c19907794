"""Host arrays that can become device buffers."""

import math

import numpy as np

from stridex._core.dtypes import DType, HostArray
from stridex._core.layout import Shape
from stridex._runtime.kernels import check_fits

_ALIGNMENT = 64  # XLA takes a host buffer that is aligned so without copying it again


def host_buffer(shape: Shape, dtype: DType) -> HostArray:
    """Uninitialised host memory that can become a device buffer."""
    size = math.prod(shape) * dtype.itemsize
    if size < 2**14:
        return np.empty(shape, dtype)
    check_fits(shape, dtype.itemsize)
    return aligned_buffer(shape, dtype)


def aligned_buffer(shape: Shape, dtype: DType) -> HostArray:
    size = math.prod(shape) * dtype.itemsize
    raw = np.empty(size + _ALIGNMENT, np.uint8)
    start = -raw.ctypes.data % _ALIGNMENT
    return raw[start : start + size].view(dtype).reshape(shape)


def private_copy(source: HostArray, dtype: DType) -> HostArray:
    copy = host_buffer(source.shape, dtype)
    np.copyto(copy, source, casting="unsafe")
    return copy
