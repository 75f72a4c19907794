"""Functions that call the user's."""

from stridex._functions.callbacks import apply_along_axis, apply_over_axes, piecewise

__all__ = ["apply_along_axis", "apply_over_axes", "piecewise"]
