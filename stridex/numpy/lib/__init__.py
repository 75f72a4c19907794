"""`numpy.lib`."""

from numpy.lib import NumpyVersion

from stridex.numpy.lib import stride_tricks

__all__ = ["NumpyVersion", "stride_tricks"]
