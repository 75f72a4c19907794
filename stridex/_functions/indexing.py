"""Reading by position, and finding positions: coordinates and flat ones."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal

from stridex._access.along import as_mode, as_positions, plan_along, plan_take
from stridex._access.masks import true_positions
from stridex._access.read import read
from stridex._access.transfer import convert, outside_trace
from stridex._array import Array, ArrayLike, view_of, wrap
from stridex._core.dtypes import bool_, default_dtype, int64, kind
from stridex._core.layout import ShapeLike, normalize_shape
from stridex._functions import manipulation, views
from stridex._functions.calling import as_array, call, call_many, require_concrete
from stridex._functions.operands import frozen, out_of_range, peek
from stridex._functions.orders import Order, read_order
from stridex._kernels.manipulation import flat_positions, unravel
from stridex._runtime.calls import launch_many, prepare
from stridex._runtime.tracing import current_trace


def take(
    x: ArrayLike, indices: ArrayLike, /, axis: int | None = None, *, mode: Literal["raise", "wrap", "clip"] = "raise"
) -> Array:
    """The entries at `indices` along `axis`, or of the flattened array.

    >>> xp.take(xp.asarray([10, 20, 30]), [-1, 4], mode="wrap")
    Array([30, 20], dtype=int32)
    """
    x = as_array(x)
    return wrap(read(view_of(x), plan_take(view_of(x), as_positions(indices), axis, as_mode(mode))))


def take_along_axis(x: ArrayLike, indices: ArrayLike, /, axis: int | None = -1) -> Array:
    """From each 1-d slice of `x` along `axis`, the entries that the matching slice of `indices` names."""
    x = as_array(x)
    return wrap(read(view_of(x), plan_along(view_of(x), indices, axis)))


def nonzero(x: ArrayLike, /) -> tuple[Array, ...]:
    """The indices of the entries that are not zero, one array for each axis."""
    x = as_array(x)
    require_concrete("nonzero", x)
    if not x.ndim:
        raise ValueError("nonzero needs at least one dimension; use `reshape(x, -1)` on a 0-d array")
    dtype = default_dtype("i") if max(x.shape) < 2**31 else int64
    view = view_of(x)
    with outside_trace(view):
        positions, count = true_positions(view if x.dtype == bool_ else convert(view, bool_), 1, repeat=True)
        coordinates = launch_many(prepare(unravel, [positions], (("shape", x.shape), ("dtype", dtype)), shape=(count,)))
    for coordinate in coordinates:
        coordinate.storage.give_to(current_trace())
    return tuple(map(wrap, coordinates))


def unravel_index(indices: ArrayLike, shape: int | Sequence[int], order: str = "C") -> tuple[Array, ...]:
    """The coordinates in `shape` of flat `indices`. A traced index that is out of range gives coordinates that are too.

    >>> xp.unravel_index(xp.asarray([1, 5]), (2, 3))
    (Array([0, 1], dtype=int32), Array([1, 2], dtype=int32))
    """
    values, indices, shape = peek(indices), as_array(indices), normalize_shape(shape)
    if kind(indices.dtype) not in "biu":
        raise TypeError(f"unravel_index takes integers, got {indices.dtype}")
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', got {order!r}")
    size = math.prod(shape)
    if values is not None and out_of_range(values, size):
        raise ValueError(f"indices must lie in [0, {size}) for shape {shape}, got {values.min()} to {values.max()}")
    dtype = int64 if size >= 2**31 or indices.dtype.itemsize == 8 else default_dtype("i")
    step = 1 if order == "C" else -1
    return call_many(unravel, indices, shape=shape[::step], dtype=dtype)[::step] if shape else ()


def flatnonzero(a: Array) -> Array:
    """The flat positions of the nonzero elements."""
    return nonzero(views.ravel(a))[0]


def argwhere(a: Array) -> Array:
    """The coordinates of the nonzero elements, one row for each."""
    return manipulation.stack(nonzero(a), axis=1) if a.ndim else argwhere(a[None])[:, :0]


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
        if values is not None and out_of_range(values, length):
            raise ValueError(f"coordinates must lie in [0, {length}), got {values.min()} to {values.max()}")
    step = -1 if read_order(order) == "F" else 1
    wide = math.prod(shape) >= 2**31 or any(each.dtype.itemsize == 8 for each in coordinates)
    dtype = int64 if wide else default_dtype("i")
    return call(flat_positions, *coordinates[::step], shape=shape[::step], modes=modes[::step], dtype=dtype)
