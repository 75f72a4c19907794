"""The standard's Fourier transform extension.

`norm` names the direction that divides by the number of samples; with `"ortho"`, both divide by its square root.
A length `n`, or each of `s`, cuts the signal or pads it with zeros. Precision follows the input, float32 at least.
"""

from stridex._functions.fourier import (
    fft,
    fftfreq,
    fftn,
    fftshift,
    hfft,
    ifft,
    ifftn,
    ifftshift,
    ihfft,
    irfft,
    irfftn,
    rfft,
    rfftfreq,
    rfftn,
)

__all__ = [
    "fft",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfftn",
    "rfft",
    "rfftfreq",
    "rfftn",
]
