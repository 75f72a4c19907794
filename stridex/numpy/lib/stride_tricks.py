"""`numpy.lib.stride_tricks`."""

from stridex._core.rules import NUMPY as _NUMPY
from stridex._dispatch.entry import export as _export
from stridex.numpy._views import as_strided, sliding_window_view

__all__ = ["as_strided", "sliding_window_view"]

_export(globals(), _NUMPY)
