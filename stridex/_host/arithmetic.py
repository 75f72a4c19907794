"""Arithmetic where NumPy's own answer is not the kernel's. Operands have one dtype, and results are fresh."""

from typing import Any

import numpy as np

from stridex._core.dtypes import DType, HostArray, float32, int32
from stridex._kernels.on_host import HostFunction, bits, cast, widened


def _ordering_zeros(extreme: np.ufunc, sign: np.ufunc) -> HostFunction:
    """`extreme` of floats with -0.0 below 0.0; NumPy picks either. `sign` combines the operands' signs."""

    def ordered(x: HostArray, y: HostArray) -> Any:
        return np.copysign(extreme(x, y), sign(bits(x), bits(y)).view(x.dtype))

    return ordered


maximum = _ordering_zeros(np.maximum, np.bitwise_and)
minimum = _ordering_zeros(np.minimum, np.bitwise_or)


def skipping_nan(extreme: HostFunction) -> HostFunction:
    """`extreme`, but the other operand where one is NaN."""
    return lambda x, y: np.where(np.isnan(x), y, np.where(np.isnan(y), x, extreme(x, y)))


def floor_divide(x: HostArray, y: HostArray) -> HostArray:
    """Of floats. Where an infinity takes part, the standard wants the plain quotient."""
    quotient = np.divide(x, y)
    return np.where(np.isfinite(quotient) & np.isfinite(y), np.floor_divide(x, y), quotient)


def power_of_floats(x: HostArray, y: HostArray) -> Any:
    """NumPy may take a square root for the exponent 0.5, which is no power at -0.0 and minus infinity."""
    result = np.power(x, y)
    if not (np.count_nonzero(y == 0.5) if y.ndim else float(y) == 0.5):
        return result
    return np.where(y == 0.5, np.where(np.isinf(x), np.inf, np.abs(result)), result)


def nextafter(x: HostArray, y: HostArray) -> HostArray:
    """Of two zeros the standard wants `y`, and in float16 NumPy gives `x`."""
    return np.where(x == y, y, np.nextafter(x, y))


def reciprocal_of_integers(x: HostArray) -> HostArray:
    """`1 / x`, truncated; zero for zero."""
    return np.where(np.abs(x) == 1, x, 0)


def scale_by_two(x: HostArray, exponent: HostArray, *, dtype: DType) -> HostArray:
    """`x * 2**exponent`, in `dtype`."""
    return cast(np.ldexp(widened(x, dtype), cast(np.clip(cast(exponent, float32), -9999, 9999), int32)), dtype)
