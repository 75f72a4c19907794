"""`numpy.fft`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from stridex._array import Array, ArrayLike
from stridex._core.layout import Axes
from stridex._functions import fourier
from stridex._functions.fourier import Norm
from stridex._runtime.placement import Device
from stridex.numpy._arguments import Out, store
from stridex.numpy._defaults import picks_dtype


def fft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Out = None) -> Array:
    """The discrete Fourier transform."""
    return store(fourier.fft(a, n=n, axis=axis, norm=norm or "backward"), out)


def ifft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Out = None) -> Array:
    """The inverse of `fft`."""
    return store(fourier.ifft(a, n=n, axis=axis, norm=norm or "backward"), out)


def rfft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Out = None) -> Array:
    """Half of the transform of real data."""
    return store(fourier.rfft(a, n=n, axis=axis, norm=norm or "backward"), out)


def irfft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Out = None) -> Array:
    """The inverse of `rfft`."""
    return store(fourier.irfft(a, n=n, axis=axis, norm=norm or "backward"), out)


def hfft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Out = None) -> Array:
    """The real transform of Hermitian data."""
    return store(fourier.hfft(a, n=n, axis=axis, norm=norm or "backward"), out)


def ihfft(a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Out = None) -> Array:
    """The inverse of `hfft`."""
    return store(fourier.ihfft(a, n=n, axis=axis, norm=norm or "backward"), out)


def fftn(
    a: ArrayLike, s: Sequence[int] | None = None, axes: Sequence[int] | None = None, norm: Norm = None, out: Out = None
) -> Array:
    """`fft` along several axes."""
    return store(fourier.fftn(a, s=s, axes=axes, norm=norm or "backward"), out)


def fft2(
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: Norm = None,
    out: Out = None,
) -> Array:
    """`fft` along two axes, by default the last."""
    return fftn(a, s, axes, norm, out)


def ifftn(
    a: ArrayLike, s: Sequence[int] | None = None, axes: Sequence[int] | None = None, norm: Norm = None, out: Out = None
) -> Array:
    """`ifft` along several axes."""
    return store(fourier.ifftn(a, s=s, axes=axes, norm=norm or "backward"), out)


def ifft2(
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: Norm = None,
    out: Out = None,
) -> Array:
    """`ifft` along two axes, by default the last."""
    return ifftn(a, s, axes, norm, out)


def rfftn(
    a: ArrayLike, s: Sequence[int] | None = None, axes: Sequence[int] | None = None, norm: Norm = None, out: Out = None
) -> Array:
    """`rfft` along several axes."""
    return store(fourier.rfftn(a, s=s, axes=axes, norm=norm or "backward"), out)


def rfft2(
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: Norm = None,
    out: Out = None,
) -> Array:
    """`rfft` along two axes, by default the last."""
    return rfftn(a, s, axes, norm, out)


def irfftn(
    a: ArrayLike, s: Sequence[int] | None = None, axes: Sequence[int] | None = None, norm: Norm = None, out: Out = None
) -> Array:
    """`irfft` along several axes."""
    return store(fourier.irfftn(a, s=s, axes=axes, norm=norm or "backward"), out)


def irfft2(
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: Norm = None,
    out: Out = None,
) -> Array:
    """`irfft` along two axes, by default the last."""
    return irfftn(a, s, axes, norm, out)


def fftshift(x: ArrayLike, axes: Axes = None) -> Array:
    """With the zero frequency moved to the centre."""
    return fourier.fftshift(x, axes)


def ifftshift(x: ArrayLike, axes: Axes = None) -> Array:
    """The inverse of `fftshift`."""
    return fourier.ifftshift(x, axes)


@picks_dtype
def fftfreq(n: int, d: ArrayLike = 1.0, device: Device = None) -> Array:
    """The frequencies of `fft` for `n` samples that are `d` apart."""
    return fourier.fftfreq(n, d, device=device)


@picks_dtype
def rfftfreq(n: int, d: ArrayLike = 1.0, device: Device = None) -> Array:
    """The frequencies of `rfft` for `n` samples that are `d` apart."""
    return fourier.rfftfreq(n, d, device=device)


if not TYPE_CHECKING:  # a type checker cannot evaluate this
    __all__ = [name for name in dir() if name in np.fft.__all__]
