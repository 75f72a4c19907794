"""NumPy's path to the stride tricks, `lib.stride_tricks`, which xarray's rolling windows follow."""

from stridex.lib import stride_tricks

__all__ = ["stride_tricks"]
