"""`numpy.fft`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np

from stridex._array import Array, ArrayLike
from stridex._core.layout import Axes
from stridex._functions import fourier
from stridex._functions.fourier import Norm
from stridex._runtime.placement import Device
from stridex.numpy._arguments import Out, store
from stridex.numpy._defaults import picks_dtype
from stridex.numpy._factories import named


class _OverAxis(Protocol):
    def __call__(self, a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Out = None) -> Array:
        """A Fourier transform, or its inverse, along one axis."""


def _over_axis(transform: Callable[..., Array]) -> _OverAxis:
    def function(a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Out = None) -> Array:
        return store(transform(a, n=n, axis=axis, norm=norm or "backward"), out)

    return function


fft = named("fft", _over_axis(fourier.fft), "The discrete Fourier transform.")
ifft = named("ifft", _over_axis(fourier.ifft), "The inverse of `fft`.")
rfft = named("rfft", _over_axis(fourier.rfft), "Half of the transform of real data.")
irfft = named("irfft", _over_axis(fourier.irfft), "The inverse of `rfft`.")
hfft = named("hfft", _over_axis(fourier.hfft), "The real transform of Hermitian data.")
ihfft = named("ihfft", _over_axis(fourier.ihfft), "The inverse of `hfft`.")


class _OverAxes(Protocol):
    def __call__(
        self,
        a: ArrayLike,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = ...,
        norm: Norm = None,
        out: Out = None,
    ) -> Array:
        """A Fourier transform, or its inverse, along several axes: by default all, or for `*fft2` the last two."""


def _over_axes(transform: Callable[..., Array], default_axes: Sequence[int] | None = None) -> _OverAxes:
    def function(
        a: ArrayLike,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = default_axes,
        norm: Norm = None,
        out: Out = None,
    ) -> Array:
        return store(transform(a, s=s, axes=axes, norm=norm or "backward"), out)

    return function


fftn = named("fftn", _over_axes(fourier.fftn), "`fft` along several axes.")
ifftn = named("ifftn", _over_axes(fourier.ifftn), "`ifft` along several axes.")
rfftn = named("rfftn", _over_axes(fourier.rfftn), "`rfft` along several axes.")
irfftn = named("irfftn", _over_axes(fourier.irfftn), "`irfft` along several axes.")
fft2 = named("fft2", _over_axes(fourier.fftn, (-2, -1)), "`fft` along two axes, by default the last.")
ifft2 = named("ifft2", _over_axes(fourier.ifftn, (-2, -1)), "`ifft` along two axes, by default the last.")
rfft2 = named("rfft2", _over_axes(fourier.rfftn, (-2, -1)), "`rfft` along two axes, by default the last.")
irfft2 = named("irfft2", _over_axes(fourier.irfftn, (-2, -1)), "`irfft` along two axes, by default the last.")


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
