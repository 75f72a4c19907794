"""Reading by position, and finding positions: coordinates and flat ones."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal

from stridex._access.along import as_mode, as_positions, plan_along, plan_take
from stridex._access.extents import buckets, traced
from stridex._access.extents.picking import selection_of
from stridex._access.masks import true_positions
from stridex._access.read import read
from stridex._access.transfer import convert, outside_trace
from stridex._array import Array, ArrayLike, view_of, wrap
from stridex._core.dtypes import DType, bool_, default_dtype, int64, kind
from stridex._core.extents import capacity_shape
from stridex._core.layout import ShapeLike, normalize_shape
from stridex._dispatch.functions import planned
from stridex._functions import manipulation, views
from stridex._functions.calling import any_array, as_array, call, call_many
from stridex._functions.checking import require_between
from stridex._functions.creation import with_length
from stridex._functions.operands import frozen
from stridex._functions.orders import Order, read_order
from stridex._indexing.selection import Pick, Plan
from stridex._kernels.manipulation import coordinates, flat_positions, grid, unravel
from stridex._runtime.calls import launch_many, prepare
from stridex._runtime.tracing import current_trace
from stridex._runtime.view import View, hosted


@planned
def take(
    x: ArrayLike, indices: ArrayLike, /, axis: int | None = None, *, mode: Literal["raise", "wrap", "clip"] = "raise"
) -> Array:
    """The entries at `indices` along `axis`, or of the flattened array.

    >>> xp.take(xp.asarray([10, 20, 30]), [-1, 4], mode="wrap")
    Array([30, 20], dtype=int32)
    """
    x = any_array(x)
    if axis is None and None in x.shape:
        x, axis = views.ravel(x), 0
    return wrap(read(view_of(x), plan_take(view_of(x), as_positions(indices), axis, as_mode(mode))))


@planned
def take_along_axis(x: ArrayLike, indices: ArrayLike, /, axis: int | None = -1) -> Array:
    """From each 1-d slice of `x` along `axis`, the entries that the matching slice of `indices` names."""
    x = any_array(x)
    return wrap(read(view_of(x), plan_along(view_of(x), indices, axis)))


def nonzero(
    x: ArrayLike, /, *, size: int | None = None, fill_value: ArrayLike | tuple[ArrayLike, ...] | None = None
) -> tuple[Array, ...]:
    """The indices of the entries that are not zero, one array for each axis.

    As in JAX, `size` fixes their length: they are cut short, or filled up with `fill_value`, by default 0.

    >>> xp.nonzero(xp.asarray([0, 5, 7]), size=3, fill_value=-1)
    (Array([ 1,  2, -1], dtype=int32),)
    """
    x = any_array(x)
    if not x.ndim:
        raise ValueError("nonzero needs at least one dimension; use `reshape(x, -1)` on a 0-d array")
    view = view_of(x)
    dtype = default_dtype("i") if max(view.full.shape) < 2**31 else int64
    found = tuple(map(wrap, (_traced_nonzero if view.is_traced else _concrete_nonzero)(view, dtype)))
    if size is None:
        return found
    fills = fill_value if isinstance(fill_value, tuple) else (0 if fill_value is None else fill_value,) * x.ndim
    if len(fills) != x.ndim:
        raise ValueError(f"fill_value must be one number, or one for each of {x.ndim} axes; got {len(fills)}")
    return tuple(with_length(each, size, fill) for each, fill in zip(found, fills, strict=True))


def _as_mask(view: View) -> View:
    return view if view.dtype == bool_ else convert(view, bool_)


def _concrete_nonzero(view: View, dtype: DType) -> list[View]:
    size = math.prod(capacity_shape(view.shape, extents := buckets.extents_of(view)))
    ladder = buckets.shrunk if extents else buckets.for_selection
    with outside_trace(view):
        positions = hosted(true_positions(_as_mask(view), lambda count: ladder(count, size, 1)))
        operands = [View(positions.storage, positions.storage.layout), *map(traced.as_operand, view.shape[1:])]
        found = launch_many(prepare(coordinates, operands, (("dtype", dtype),), extents=positions.storage.extents))
    for each in found:
        each.storage.tracing.give_to(current_trace())
    return found


def _traced_nonzero(view: View, dtype: DType) -> list[View]:
    """The coordinates of every slot, of which the mask selects some."""
    axes, full = tuple(range(len(view.shape))), view.full
    pick = Pick(axes, _as_mask(view), None)
    extents = (
        (selection_of(Plan(full.layout, (), (pick,), extents=view.extents), pick)[0],) if 0 not in full.shape else ()
    )
    ranks = [traced.ranks(traced.along(view, axis)) for axis in axes]
    return launch_many(prepare(grid, ranks, (("dtype", dtype),), extents=extents))


def unravel_index(indices: ArrayLike, shape: int | Sequence[int], order: str = "C") -> tuple[Array, ...]:
    """The coordinates in `shape` of flat `indices`. Under `jax.jit`, one out of range gives coordinates that are too.

    >>> xp.unravel_index(xp.asarray([1, 5]), (2, 3))
    (Array([0, 1], dtype=int32), Array([1, 2], dtype=int32))
    """
    given, indices, shape = indices, as_array(indices), normalize_shape(shape)
    if kind(indices.dtype) not in "biu":
        raise TypeError(f"unravel_index takes integers, got {indices.dtype}")
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', got {order!r}")
    size = math.prod(shape)
    require_between(f"indices must lie in [0, {size}) for shape {shape}", given, 0, size - 1)
    if indices.ndim and not shape:
        raise ValueError(f"a 0d array has one element, so it takes one index; got shape {indices.shape}")
    dtype = int64 if size >= 2**31 or indices.dtype.itemsize == 8 else default_dtype("i")
    step = 1 if order == "C" else -1
    return call_many(unravel, indices, shape=shape[::step], dtype=dtype)[::step] if shape else ()


def flatnonzero(a: ArrayLike) -> Array:
    """The flat positions of the nonzero elements."""
    return nonzero(views.ravel(a))[0]


def argwhere(a: ArrayLike) -> Array:
    """The coordinates of the nonzero elements, one row for each."""
    a = any_array(a)
    return manipulation.stack(nonzero(a), axis=1) if a.ndim else argwhere(a[None])[:, :0]


def ravel_multi_index(
    multi_index: Iterable[ArrayLike], dims: ShapeLike, mode: str | Sequence[str] = "raise", order: Order = "C"
) -> Array:
    """Coordinates as flat positions. Under `jax.jit`, one that is out of range gives a position that is too."""
    shape, sources = normalize_shape(dims), list(multi_index)
    given = [as_array(each) for each in sources]
    modes = (mode,) * len(shape) if isinstance(mode, str) else frozen(mode)
    if not len(given) == len(modes) == len(shape) or not set(modes) <= {"raise", "wrap", "clip"}:
        raise ValueError(f"shape {shape} needs {len(shape)} coordinates, and modes among 'raise', 'wrap' and 'clip'")
    empty = any(0 in each.shape for each in given)
    for source, coordinate, length, each in zip(sources, given, shape, modes, strict=True):
        if kind(coordinate.dtype) not in "biu":
            raise TypeError(f"coordinates must be integers, got {coordinate.dtype}")
        if (each == "raise" or length == 0) and not empty:
            require_between(f"coordinates must lie in [0, {length})", source, 0, length - 1)
    step = -1 if read_order(order) == "F" else 1
    wide = math.prod(shape) >= 2**31 or any(each.dtype.itemsize == 8 for each in given)
    dtype = int64 if wide else default_dtype("i")
    return call(flat_positions, *given[::step], shape=shape[::step], modes=modes[::step], dtype=dtype)
