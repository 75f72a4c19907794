"""Plans for the functions that index along one axis: `take`, `put_along_axis`, `index_fill` and their kin."""

import numpy as np

from stridex._access.flat import plan_flat
from stridex._access.keys import as_index
from stridex._access.transfer import convert
from stridex._core.dtypes import bool_, int32
from stridex._core.layout import normalize_axis
from stridex._indexing.selection import Mode, Pick, Plan
from stridex._runtime.view import Data, View

_MODES: dict[str | None, Mode] = {"raise": "checked", None: "checked", "wrap": "wrap", "clip": "clip"}


def as_mode(mode: str | None) -> Mode:
    if mode not in _MODES:
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip', got {mode!r}")
    return _MODES[mode]


def as_positions(source: object) -> Data:
    """Integer indices. As in `numpy.take`, booleans count as 0 and 1 here, not as a mask."""
    try:
        index = as_index(source)
    except IndexError as error:
        raise TypeError(f"indices must be integers, got {str(error).rpartition('got ')[2]}") from None
    if index.dtype != bool_:
        return index
    return index.astype(int32) if isinstance(index, np.ndarray) else convert(index, int32)


def plan_take(view: View, index: Data, axis: int | None, mode: Mode = "checked") -> Plan:
    """`index` on one axis, or on all of them in C order."""
    if axis is None:
        return plan_flat(view, index, mode)
    axis = normalize_axis(axis, len(view.shape))
    return Plan(view.full.layout, view.pins, (Pick((axis,), index, axis, mode),), axis, extents=view.extents)


def plan_along(view: View, indices: object, axis: int | None) -> Plan:
    """One index for each element of the result along `axis`, and the element's own position along the others."""
    index = as_index(indices)
    rank = 1 if axis is None else len(view.shape)
    if index.dtype == bool_:
        raise IndexError("indices along an axis must be integers, got bool")
    if len(index.shape) != rank:
        raise ValueError(f"indices must have {rank} dimensions, as the array does, got shape {index.shape}")
    if axis is None:
        return plan_flat(view, index)
    axis = normalize_axis(axis, rank)
    picks = [
        Pick((axis,), index, axis) if a == axis else Pick((a,), np.arange(n, dtype=int32), a, "exact", rank - a - 1)
        for a, n in enumerate(view.full.shape)
    ]
    return Plan(view.full.layout, view.pins, tuple(picks), extents=view.extents)
