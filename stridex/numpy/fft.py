"""`numpy.fft`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np

from stridex._array import Array, ArrayLike
from stridex._core.layout import Axes
from stridex._dispatch.functions import planned
from stridex._functions import fourier
from stridex._functions.fourier import Norm
from stridex._runtime.placement import Device
from stridex.numpy._arguments import Out, store
from stridex.numpy._defaults import picks_dtype
from stridex.numpy._factories import PublicFunction, named


class _OverAxis(PublicFunction, Protocol):
    def __call__(self, a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Out = None) -> Array:
        """A Fourier transform, or its inverse, along one axis."""


def _over_axis(name: str, doc: str, transform: Callable[..., Array]) -> _OverAxis:
    def function(a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Out = None) -> Array:
        return store(transform(a, n=n, axis=axis, norm=norm or "backward"), out)

    return planned(named(function, name, doc))


fft = _over_axis("fft", "The discrete Fourier transform.", fourier.fft)
ifft = _over_axis("ifft", "The inverse of `fft`.", fourier.ifft)
rfft = _over_axis("rfft", "Half of the transform of real data.", fourier.rfft)
irfft = _over_axis("irfft", "The inverse of `rfft`.", fourier.irfft)
hfft = _over_axis("hfft", "The real transform of Hermitian data.", fourier.hfft)
ihfft = _over_axis("ihfft", "The inverse of `hfft`.", fourier.ihfft)


class _OverAxes(PublicFunction, Protocol):
    def __call__(
        self,
        a: ArrayLike,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = ...,
        norm: Norm = None,
        out: Out = None,
    ) -> Array:
        """A Fourier transform, or its inverse, along several axes: by default all, or for `*fft2` the last two."""


def _over_axes(
    name: str, doc: str, transform: Callable[..., Array], default_axes: Sequence[int] | None = None
) -> _OverAxes:
    def function(
        a: ArrayLike,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = default_axes,
        norm: Norm = None,
        out: Out = None,
    ) -> Array:
        return store(transform(a, s=s, axes=axes, norm=norm or "backward"), out)

    return planned(named(function, name, doc))


fftn = _over_axes("fftn", "`fft` along several axes.", fourier.fftn)
ifftn = _over_axes("ifftn", "`ifft` along several axes.", fourier.ifftn)
rfftn = _over_axes("rfftn", "`rfft` along several axes.", fourier.rfftn)
irfftn = _over_axes("irfftn", "`irfft` along several axes.", fourier.irfftn)
fft2 = _over_axes("fft2", "`fft` along two axes, by default the last.", fourier.fftn, (-2, -1))
ifft2 = _over_axes("ifft2", "`ifft` along two axes, by default the last.", fourier.ifftn, (-2, -1))
rfft2 = _over_axes("rfft2", "`rfft` along two axes, by default the last.", fourier.rfftn, (-2, -1))
irfft2 = _over_axes("irfft2", "`irfft` along two axes, by default the last.", fourier.irfftn, (-2, -1))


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
