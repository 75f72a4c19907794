"""The same functions as `stridex.as_strided` and `stridex.sliding_window_view`."""

from stridex._core.rules import STANDARD as _STANDARD
from stridex._dispatch.entry import export as _export
from stridex._functions.strides import as_strided, sliding_window_view

__all__ = ["as_strided", "sliding_window_view"]

_export(globals(), _STANDARD)
