"""Checks that the functions which write have in common."""

import numpy as np

from stridex._access.transfer import as_data, convert
from stridex._access.write import check_writeable
from stridex._array import Array, view_of
from stridex._core.dtypes import bool_
from stridex._runtime.view import Data, View


def as_target(name: str, x: object) -> View:
    """The view of `x`, which must be writable in place: converting it would lose the write."""
    if not isinstance(x, Array):
        raise TypeError(f"{name} writes in place, so it needs a stridex array, got {type(x).__name__}")
    check_writeable(view_of(x))
    return view_of(x)


def as_condition(source: object) -> Data:
    """Which entries are not zero."""
    data = as_data(source)
    if data.dtype == bool_:
        return data
    return data.astype(bool_) if isinstance(data, np.ndarray) else convert(data, bool_)
