"""What twins ask about their operands."""

import math
from functools import cache

import jax.numpy as jnp
import numpy as np

from stridex._core.dtypes import DType, HostArray, float32
from stridex._host.casts import HALVES, cast


def widened(x: HostArray, dtype: DType | None = None) -> HostArray:
    """`x`, rounded to `dtype` if one is given, in the dtype in which that is computed."""
    x = x if dtype is None else cast(x, dtype)
    return x.astype(float32) if x.dtype in HALVES else x


@cache
def real_dtype(dtype: DType) -> DType:
    return np.dtype(jnp.finfo(dtype).dtype)


def along(x: HostArray, axis: int, start: int | None, stop: int | None) -> HostArray:
    return x[(*(slice(None),) * (axis % x.ndim), slice(start, stop))]


def broadcast_size(*operands: HostArray, **_: object) -> int:
    return math.prod(np.broadcast_shapes(*(x.shape for x in operands)))
