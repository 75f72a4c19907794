"""The same functions as `stridex.as_strided` and `stridex.sliding_window_view`."""

from stridex._functions.strides import as_strided, sliding_window_view

__all__ = ["as_strided", "sliding_window_view"]
