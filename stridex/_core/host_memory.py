"""Host arrays that can become device buffers."""

import math
import os

import numpy as np

from stridex._core.dtypes import DType, HostArray
from stridex._core.layout import Shape, check_rank

MEMORY = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 2**47
_ALIGNMENT = 64  # XLA takes a host buffer that is aligned so without copying it again


def check_fits(shape: Shape, itemsize: int, limit: int = MEMORY) -> None:
    """Refuse what can never be allocated: XLA would report it late, or abort."""
    check_rank(len(shape))
    needed = math.prod(shape) * itemsize
    if needed > limit:
        raise MemoryError(f"cannot allocate {needed / 2**30:.3g} GiB for an array of shape {shape}")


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


def is_aligned(array: HostArray) -> bool:
    return not array.ctypes.data % _ALIGNMENT


def is_aligned_buffer(array: HostArray) -> bool:
    """Whether it is all of what `aligned_buffer` gave."""
    return array.size > _ALIGNMENT and getattr(array.base, "shape", None) == (array.nbytes + _ALIGNMENT,)


def private_copy(source: HostArray, dtype: DType) -> HostArray:
    copy = host_buffer(source.shape, dtype)
    np.copyto(copy, source, casting="unsafe")
    return copy
