"""Cutting off the slices that are all zero."""

import numpy as np

from stridex._array import Array
from stridex._core.layout import Axes, normalize_axes
from stridex._functions import reductions
from stridex._functions.calling import require_concrete


def trim_zeros(filt: Array, trim: str = "fb", axis: Axes = None) -> Array:
    """Without the leading ("f") and trailing ("b") slices that are all zero."""
    if trim.lower() not in ("f", "b", "fb", "bf"):
        raise ValueError(f"trim must be 'f', 'b' or 'fb', got {trim!r}")
    require_concrete("trim_zeros", filt)
    key = [slice(None)] * filt.ndim
    for trimmed in normalize_axes(axis, filt.ndim):
        others = tuple(other for other in range(filt.ndim) if other != trimmed)
        used = np.flatnonzero(reductions.any(filt, axis=others).to_numpy())
        start = int(used[0]) if used.size and "f" in trim.lower() else 0
        stop = 0 if not used.size else int(used[-1]) + 1 if "b" in trim.lower() else None
        key[trimmed] = slice(start, stop)
    return filt[(*key, ...)]
