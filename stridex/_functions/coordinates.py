"""Coordinates and flat positions."""

import math
from collections.abc import Iterable, Sequence

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import default_dtype, int64, kind
from stridex._core.layout import ShapeLike, normalize_shape
from stridex._functions import indexing, manipulation, views
from stridex._functions.calling import as_array, call
from stridex._functions.orders import Order, read_order
from stridex._functions.static_values import frozen, peek
from stridex._kernels.manipulation import flat_positions


def flatnonzero(a: Array) -> Array:
    """The flat positions of the nonzero elements."""
    return indexing.nonzero(views.ravel(a))[0]


def argwhere(a: Array) -> Array:
    """The coordinates of the nonzero elements, one row for each."""
    return manipulation.stack(indexing.nonzero(a), axis=1) if a.ndim else argwhere(a[None])[:, :0]


def ravel_multi_index(
    multi_index: Iterable[ArrayLike], dims: ShapeLike, mode: str | Sequence[str] = "raise", order: Order = "C"
) -> Array:
    """Coordinates as flat positions. A traced coordinate that is out of range gives a position that is too."""
    shape, coordinates = normalize_shape(dims), [as_array(each) for each in multi_index]
    modes = (mode,) * len(shape) if isinstance(mode, str) else frozen(mode)
    if not len(coordinates) == len(modes) == len(shape) or not set(modes) <= {"raise", "wrap", "clip"}:
        raise ValueError(f"shape {shape} needs {len(shape)} coordinates, and modes among 'raise', 'wrap' and 'clip'")
    for coordinate, length, each in zip(coordinates, shape, modes, strict=True):
        if kind(coordinate.dtype) not in "biu":
            raise TypeError(f"coordinates must be integers, got {coordinate.dtype}")
        values = peek(coordinate) if each == "raise" or length == 0 else None
        if values is not None and values.size and not 0 <= int(values.min()) <= int(values.max()) < length:
            raise ValueError(f"coordinates must lie in [0, {length}), got {values.min()} to {values.max()}")
    step = -1 if read_order(order) == "F" else 1
    wide = math.prod(shape) >= 2**31 or any(each.dtype.itemsize == 8 for each in coordinates)
    dtype = int64 if wide else default_dtype("i")
    return call(flat_positions, *coordinates[::step], shape=shape[::step], modes=modes[::step], dtype=dtype)
