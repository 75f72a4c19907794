"""The standard's Fourier transform extension.

`norm` names the direction that divides by the number of samples; with `"ortho"`, both divide by its square root.
A length `n`, or each of `s`, cuts the signal or pads it with zeros. Precision follows the input, float32 at least.
"""

# Sorting would give each re-exported name an import of its own.
# ruff: isort: skip_file
import typing as _typing

import numpy as _np

from stridex._core.rules import STANDARD as _STANDARD
from stridex._dispatch.entry import export as _export
from stridex._functions.fourier import (
    fft as fft,
    fftfreq as fftfreq,
    fftn as fftn,
    fftshift as fftshift,
    hfft as hfft,
    ifft as ifft,
    ifftn as ifftn,
    ifftshift as ifftshift,
    ihfft as ihfft,
    irfft as irfft,
    irfftn as irfftn,
    rfft as rfft,
    rfftfreq as rfftfreq,
    rfftn as rfftn,
)


if not _typing.TYPE_CHECKING:  # a type checker cannot evaluate this, and goes by `name as name`
    __all__ = [name for name in dir() if not name.startswith("_")]

_export(globals(), _STANDARD, _np.fft)
