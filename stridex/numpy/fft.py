"""`numpy.fft`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from stridex._array import Array, ArrayLike
from stridex._core.layout import Axes
from stridex._core.rules import NUMPY as _NUMPY
from stridex._dispatch.entry import export as _export
from stridex._functions import fourier
from stridex._functions.fourier import Norm
from stridex._runtime.placement import Device
from stridex.numpy._arguments import Out, store
from stridex.numpy._variants import Options, variants


@variants
def _over_axis(
    options: Options, /, a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Out = None
) -> Array:
    return store(options["transform"](a, n=n, axis=axis, norm=norm or "backward"), out)


fft = _over_axis("fft", "The discrete Fourier transform.", transform=fourier.fft)
ifft = _over_axis("ifft", "The inverse of `fft`.", transform=fourier.ifft)
rfft = _over_axis("rfft", "Half of the transform of real data.", transform=fourier.rfft)
irfft = _over_axis("irfft", "The inverse of `rfft`.", transform=fourier.irfft)
hfft = _over_axis("hfft", "The real transform of Hermitian data.", transform=fourier.hfft)
ihfft = _over_axis("ihfft", "The inverse of `hfft`.", transform=fourier.ihfft)


@variants
def _over_axes(
    options: Options,
    /,
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = None,
    out: Out = None,
) -> Array:
    return store(options["transform"](a, s=s, axes=axes, norm=norm or "backward"), out)


@variants
def _over_two_axes(
    options: Options,
    /,
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: Norm = None,
    out: Out = None,
) -> Array:
    return store(options["transform"](a, s=s, axes=axes, norm=norm or "backward"), out)


fftn = _over_axes("fftn", "`fft` along several axes.", transform=fourier.fftn)
ifftn = _over_axes("ifftn", "`ifft` along several axes.", transform=fourier.ifftn)
rfftn = _over_axes("rfftn", "`rfft` along several axes.", transform=fourier.rfftn)
irfftn = _over_axes("irfftn", "`irfft` along several axes.", transform=fourier.irfftn)
fft2 = _over_two_axes("fft2", "`fft` along two axes, by default the last.", transform=fourier.fftn)
ifft2 = _over_two_axes("ifft2", "`ifft` along two axes, by default the last.", transform=fourier.ifftn)
rfft2 = _over_two_axes("rfft2", "`rfft` along two axes, by default the last.", transform=fourier.rfftn)
irfft2 = _over_two_axes("irfft2", "`irfft` along two axes, by default the last.", transform=fourier.irfftn)


def fftshift(x: ArrayLike, axes: Axes = None) -> Array:
    """With the zero frequency moved to the centre."""
    return fourier.fftshift(x, axes)


def ifftshift(x: ArrayLike, axes: Axes = None) -> Array:
    """The inverse of `fftshift`."""
    return fourier.ifftshift(x, axes)


def fftfreq(n: int, d: ArrayLike = 1.0, device: Device = None) -> Array:
    """The frequencies of `fft` for `n` samples that are `d` apart."""
    return fourier.fftfreq(n, d, device=device)


def rfftfreq(n: int, d: ArrayLike = 1.0, device: Device = None) -> Array:
    """The frequencies of `rfft` for `n` samples that are `d` apart."""
    return fourier.rfftfreq(n, d, device=device)


if not TYPE_CHECKING:  # a type checker cannot evaluate this
    __all__ = [name for name in dir() if name in np.fft.__all__]

_export(globals(), _NUMPY, np.fft)
