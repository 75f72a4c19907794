"""The twin of the discrete Fourier transforms."""

import math
from typing import Literal, TypeAlias

import numpy as np

from stridex._core.dtypes import DType, HostArray
from stridex._core.layout import Shape
from stridex._host.twin import Twin
from stridex._kernels import fourier as kernels
from stridex._kernels.fourier import RealSide
from stridex._kernels.on_host import cast

Norm: TypeAlias = Literal["backward", "ortho", "forward"]

_TURNED: dict[Norm, Norm] = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


def _complex(x: HostArray, lengths: Shape, axes: Shape, inverse: bool, norm: Norm) -> HostArray:
    for length, axis in zip(lengths[::-1], axes[::-1], strict=True):
        x = (np.fft.ifft if inverse else np.fft.fft)(x, length, axis, norm)
    return x


def transform(
    x: HostArray, *, lengths: Shape, axes: Shape, inverse: bool, real: RealSide, norm: Norm, dtype: DType
) -> HostArray:
    if not x.size or not axes:
        return NotImplemented  # type: ignore[no-any-return]
    x = cast(x, dtype)
    if real is None:
        return _complex(x, lengths, axes, inverse, norm)
    # A real-input transform runs forwards and a real-output one backwards; conjugation turns either round.
    norm = norm if inverse == (real == "output") else _TURNED[norm]
    if real == "input":
        x = _complex(np.fft.rfft(x, lengths[-1], axes[-1], norm), lengths[:-1], axes[:-1], False, norm)
        return x.conj() if inverse else x
    x = _complex(x if inverse else x.conj(), lengths[:-1], axes[:-1], True, norm)
    return np.fft.irfft(x, lengths[-1], axes[-1], norm)


def _transformed_size(x: HostArray, *, lengths: Shape, axes: Shape, **_: object) -> int:
    shape = list(x.shape)
    for length, axis in zip(lengths, axes, strict=True):
        shape[axis] = max(shape[axis], length)
    return math.prod(shape)


TWINS: dict[object, Twin] = {kernels.transform: Twin(transform, _transformed_size)}
