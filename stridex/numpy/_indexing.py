"""Reading and writing by position."""

from collections.abc import Callable, Sequence
from typing import Literal, overload

import numpy as np

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import Casting, HostArray
from stridex._dispatch.functions import planned
from stridex._functions.operands import to_host
from stridex._functions.orders import Order, read_order
from stridex.numpy._arguments import Out, never_scalar, store

Mode = Literal["raise", "wrap", "clip"]
Target = Array | HostArray


def _write(theirs: Callable[..., None], ours: Callable[..., None], target: Target, *args: object) -> None:
    """Write in place. If `target` is an ndarray, NumPy's function does it, with host copies of the other arguments."""
    if isinstance(target, Array):
        ours(target, *args)
    else:
        theirs(target, *to_host(args))


def copyto(dst: Target, src: ArrayLike, casting: Casting = "same_kind", where: ArrayLike = True) -> None:
    """Write `src` into `dst`, where `where` holds."""
    _write(np.copyto, xp.copyto, dst, src, casting, where)


def fill_diagonal(a: Target, val: ArrayLike, wrap: bool = False) -> None:
    """Write `val` along the main diagonal."""
    _write(np.fill_diagonal, xp.fill_diagonal, a, val, wrap)


def place(arr: Target, mask: ArrayLike, vals: ArrayLike) -> None:
    """Write `vals`, in turn, where `mask` holds."""
    _write(np.place, xp.place, arr, mask, vals)


def put(a: Target, ind: ArrayLike, v: ArrayLike, mode: Mode = "raise") -> None:
    """Write `v` at flat positions."""
    _write(np.put, xp.put, a, ind, v, mode)


def put_along_axis(arr: Target, indices: ArrayLike, values: ArrayLike, axis: int | None) -> None:
    """Write one value along `axis` for each index."""
    _write(np.put_along_axis, xp.put_along_axis, arr, indices, values, axis)


def putmask(a: Target, mask: ArrayLike, values: ArrayLike) -> None:
    """Where `mask` holds, write the value of the same flat position."""
    _write(np.putmask, xp.putmask, a, mask, values)


@planned
def take(a: ArrayLike, indices: ArrayLike, axis: int | None = None, out: Out = None, mode: Mode = "raise") -> Array:
    """The elements at `indices` along `axis`, or in the flattened array."""
    return store(xp.take(a, indices, axis=axis, mode=mode), out)


@planned
def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: int | None = -1) -> Array:
    """One element along `axis` for each index."""
    return xp.take_along_axis(arr, indices, axis)


def compress(condition: ArrayLike, a: ArrayLike, axis: int | None = None, out: Out = None) -> Array:
    """The slices where `condition` holds."""
    return store(xp.compress(condition, a, axis), out)


def choose(a: ArrayLike, choices: Array | Sequence[ArrayLike], out: Out = None, mode: Mode = "raise") -> Array:
    """For each element of `a`, the matching element of the choice that it names."""
    return store(xp.choose(a, choices, mode=mode), out, "unsafe")


def nonzero(a: ArrayLike) -> tuple[Array, ...]:
    """The coordinates of the nonzero elements, one array for each axis."""
    return xp.nonzero(a)


@overload
def where(condition: ArrayLike, /) -> tuple[Array, ...]: ...
@overload
def where(condition: ArrayLike, x: ArrayLike, y: ArrayLike, /) -> Array: ...
@planned
def where(condition: ArrayLike, x: ArrayLike | None = None, y: ArrayLike | None = None, /) -> Array | tuple[Array, ...]:
    """`x` where `condition` holds and `y` elsewhere; with neither, `nonzero(condition)`."""
    if (x is None) != (y is None):
        raise ValueError("where takes both x and y, or neither")
    return xp.nonzero(condition) if x is None or y is None else never_scalar(xp.where(condition, x, y))


def unravel_index(indices: ArrayLike, shape: int | Sequence[int], order: Order = "C") -> tuple[Array, ...]:
    """Flat positions as coordinates."""
    return xp.unravel_index(indices, shape, read_order(order or "C"))
