"""`numpy.fft`."""

from collections.abc import Callable, Sequence
from functools import partial

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import HostArray
from stridex._core.layout import Axes
from stridex._functions import fourier
from stridex.numpy._arguments import Out, store


def _along_one(
    transform: Callable[..., Array],
    /,
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: fourier.Norm = None,
    out: Out = None,
) -> Array | HostArray:
    """A transform along one axis."""
    return store(transform(a, n=n, axis=axis, norm=norm or "backward"), out)


def _along_many(
    transform: Callable[..., Array],
    /,
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: fourier.Norm = None,
    out: Out = None,
) -> Array | HostArray:
    """A transform along several axes."""
    return store(transform(a, s=s, axes=axes, norm=norm or "backward"), out)


def _along_two(
    transform: Callable[..., Array],
    /,
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: fourier.Norm = None,
    out: Out = None,
) -> Array | HostArray:
    """A transform along two axes, by default the last."""
    return _along_many(transform, a, s, axes, norm, out)


def _shift(move: Callable[[ArrayLike, Axes], Array], /, x: ArrayLike, axes: Axes = None) -> Array:
    """The zero frequency moved to the centre, or back."""
    return move(x, axes)


fft = partial(_along_one, fourier.fft)
ifft = partial(_along_one, fourier.ifft)
rfft = partial(_along_one, fourier.rfft)
irfft = partial(_along_one, fourier.irfft)
hfft = partial(_along_one, fourier.hfft)
ihfft = partial(_along_one, fourier.ihfft)
fftn = partial(_along_many, fourier.fftn)
ifftn = partial(_along_many, fourier.ifftn)
rfftn = partial(_along_many, fourier.rfftn)
irfftn = partial(_along_many, fourier.irfftn)
fft2 = partial(_along_two, fourier.fftn)
ifft2 = partial(_along_two, fourier.ifftn)
rfft2 = partial(_along_two, fourier.rfftn)
irfft2 = partial(_along_two, fourier.irfftn)
fftshift = partial(_shift, fourier.fftshift)
ifftshift = partial(_shift, fourier.ifftshift)
