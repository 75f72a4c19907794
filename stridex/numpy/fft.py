"""`numpy.fft`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from stridex import fft
from stridex._array import Array
from stridex.numpy._arguments import store
from stridex.numpy._registry import implements

Transform = Callable[..., Array]


@implements(np.fft.fft, fft.fft)
@implements(np.fft.ifft, fft.ifft)
@implements(np.fft.rfft, fft.rfft)
@implements(np.fft.irfft, fft.irfft)
@implements(np.fft.hfft, fft.hfft)
@implements(np.fft.ihfft, fft.ihfft)
def along_one(transform: Transform, /, a: Any, n: Any = None, axis: int = -1, norm: Any = None, out: Any = None) -> Any:
    """A transform along one axis."""
    return store(transform(a, n=n, axis=axis, norm=norm or "backward"), out)


@implements(np.fft.fftn, fft.fftn)
@implements(np.fft.ifftn, fft.ifftn)
@implements(np.fft.rfftn, fft.rfftn)
@implements(np.fft.irfftn, fft.irfftn)
def along_many(
    transform: Transform, /, a: Any, s: Any = None, axes: Any = None, norm: Any = None, out: Any = None
) -> Any:
    """A transform along several axes."""
    return store(transform(a, s=s, axes=axes, norm=norm or "backward"), out)


@implements(np.fft.fft2, fft.fftn)
@implements(np.fft.ifft2, fft.ifftn)
@implements(np.fft.rfft2, fft.rfftn)
@implements(np.fft.irfft2, fft.irfftn)
def along_two(
    transform: Transform, /, a: Any, s: Any = None, axes: Any = (-2, -1), norm: Any = None, out: Any = None
) -> Any:
    """A transform along two axes, by default the last."""
    return along_many(transform, a, s, axes, norm, out)


@implements(np.fft.fftshift, fft.fftshift)
@implements(np.fft.ifftshift, fft.ifftshift)
def shift(move: Transform, /, x: Array, axes: Any = None) -> Array:
    """The zero frequency moved to the centre, or back."""
    return move(x, axes=axes)
