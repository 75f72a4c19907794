"""Windows for spectral analysis."""

from collections.abc import Callable

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._functions.numbers import i0


def _window(length: ArrayLike, shape: Callable[[Array], Array]) -> Array:
    """The function `shape`, at `length` evenly spaced points from -1 to 1."""
    count = float(length)  # type: ignore[arg-type]
    if count <= 1:
        return xp.ones(int(count == 1))
    return shape(xp.arange(1 - count, count, 2) / (count - 1))


def bartlett(M: ArrayLike) -> Array:
    """The triangular window of `M` points."""
    return _window(M, lambda t: 1 - abs(t))


def blackman(M: ArrayLike) -> Array:
    """The Blackman window of `M` points."""
    return _window(M, lambda t: 0.42 + 0.5 * xp.cos(xp.pi * t) + 0.08 * xp.cos(2 * xp.pi * t))


def hamming(M: ArrayLike) -> Array:
    """The Hamming window of `M` points."""
    return _window(M, lambda t: 0.54 + 0.46 * xp.cos(xp.pi * t))


def hanning(M: ArrayLike) -> Array:
    """The Hann window of `M` points."""
    return _window(M, lambda t: 0.5 + 0.5 * xp.cos(xp.pi * t))


def kaiser(M: ArrayLike, beta: ArrayLike) -> Array:
    """The Kaiser window of `M` points."""
    return _window(M, lambda t: i0(xp.sqrt(1 - t * t) * beta) / i0(xp.asarray(beta, dtype=t.dtype)))
