"""Twins of casts, which saturate where NumPy's are undefined."""

import numpy as np

from stridex._core import intervals
from stridex._core.dtypes import ALL, DType, HostArray, bfloat16, bool_, float16, float32, kind, uint8

HALVES = frozenset((float16, bfloat16))

_INEXACT = frozenset(dtype for dtype in ALL if kind(dtype) in "fc")
_RANGES = {dtype: intervals.of_dtype(dtype) for dtype in ALL if kind(dtype) in "iu"}


def cast(value: HostArray, dtype: DType) -> HostArray:
    """`value` in `dtype`: itself if it has that already, and otherwise fresh."""
    given = value.dtype
    if given == dtype:
        return value
    if given in _INEXACT and dtype != bool_:
        if given.kind == "c" and dtype.kind != "c":
            value = value.real
        elif given in HALVES:
            value = value.astype(float32)
        if dtype in _RANGES:
            return _saturate(value, dtype)
    return value.astype(dtype)


def _saturate(value: HostArray, dtype: DType) -> HostArray:
    low, high = _RANGES[dtype]
    beyond = float(high + 1)  # a power of two, which a float holds exactly
    inside = (value >= float(low)) & (value < beyond)
    if np.count_nonzero(inside) == inside.size:
        return value.astype(dtype)
    result = np.where(inside, value, 0).astype(dtype)
    result[value >= beyond] = high
    result[value < float(low)] = low
    return result


def from_parts(real: HostArray, imag: HostArray) -> HostArray:
    """Complex numbers, without the multiplication by `1j` that would spread NaN."""
    result = np.empty(np.broadcast(real, imag).shape, f"c{2 * real.dtype.itemsize}")
    result.real, result.imag = real, imag
    return result


def replace_part(value: HostArray, part: HostArray, *, imaginary: bool) -> HostArray:
    """`value` with another real or imaginary part."""
    part = cast(part, value.real.dtype)
    return from_parts(value.real, part) if imaginary else from_parts(part, value.imag)


def bitcast(value: HostArray, *, dtype: DType) -> HostArray:
    """The bytes of `value`, read as `dtype`."""
    shape = (*value.shape[:-1], value.shape[-1] * value.dtype.itemsize // dtype.itemsize) if value.ndim else ()
    # A byte other than 0 or 1 is no valid boolean.
    return cast(np.ravel(value).view(uint8 if dtype == bool_ else dtype), dtype).reshape(shape)
