"""Complex functions where NumPy misses a special case of the standard, or picks another sign for an open one.

Each works on the parts `a + bj`, and mirrors its namesake among the kernels.
"""

from functools import partial
from typing import Any

import numpy as np

from stridex._core.dtypes import HostArray
from stridex._kernels import complex_plane as kernels
from stridex._kernels.on_host import from_parts


def exp(z: HostArray) -> HostArray:
    return np.where(np.isneginf(z.real) & ~np.isfinite(z.imag), 0, np.exp(z))


def sinh(z: HostArray) -> HostArray:
    a, w = z.real, np.sinh(z)
    return from_parts(np.where(((a == 0) | np.isinf(a)) & ~np.isfinite(z.imag), a, w.real), w.imag)


def cosh(z: HostArray) -> HostArray:
    a, b, w = z.real, z.imag, np.cosh(z)
    imag = np.where((a == 0) & ~np.isfinite(b), 0, w.imag)
    return from_parts(w.real, np.where(b == 0, np.where(np.signbit(a), -b, b), imag))


def tanh(z: HostArray) -> HostArray:
    a, w = z.real, np.tanh(z)
    return from_parts(np.where(a == 0, a, w.real), np.where(np.isinf(a), np.copysign(0, z.imag), w.imag))


def cos(z: HostArray) -> HostArray:
    return cosh(from_parts(-z.imag, z.real))


def sign(z: HostArray) -> HostArray:
    """NumPy gives a direction to an infinity beside NaN, and none where the modulus overflows."""
    scale = np.where(np.isinf(np.abs(z)), 0.5, np.ones_like(z.real))
    return np.where(np.isnan(z), complex(np.nan, np.nan), np.sign(from_parts(z.real * scale, z.imag * scale)))


def reciprocal(z: HostArray) -> Any:
    return np.divide(1, z)


def power(x: HostArray, y: HostArray) -> HostArray:
    """Whole exponents below 100 multiply."""
    size = np.abs(y.real)
    whole = (y.imag == 0) & (size < 100) & (size == np.floor(size))
    bits = np.where(whole, size, 0).astype(int)
    result, base = np.where(bits & 1, x, 1), x
    while (bits := bits >> 1).any():
        base = np.multiply(base, base)
        result = np.where(bits & 1, np.multiply(result, base), result)
    result = np.where(y.real < 0, reciprocal(result), result)
    if not whole.all():
        result = np.where(whole, result, exp(np.multiply(y, np.log(x))))
    of_zero = np.where(y.real > 0, 0, x.dtype.type(complex(np.nan, np.nan)))
    return np.where((x == 0) & (y != 0), of_zero, result)


expm1 = partial(kernels.expm1, exp)
log1p = partial(kernels.log1p, np.log)
sin = partial(kernels.turned, sinh)
tan = partial(kernels.turned, tanh)
