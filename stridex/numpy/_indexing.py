"""Reading and writing by position."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

import numpy as np

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import HostArray
from stridex._functions.orders import Order, read_order
from stridex.numpy._arguments import Out, store
from stridex.numpy._host import on_host

Mode = Literal["raise", "wrap", "clip"]


def _write(
    theirs: Callable[..., None], ours: Callable[..., None], target: str, /, *args: object, **kwargs: object
) -> None:
    """Write in place. A NumPy target is NumPy's to write, from host copies of the stridex indices and values."""
    first, *rest = args or (kwargs.pop(target),)
    if isinstance(first, Array):
        ours(first, *rest, **kwargs)
    else:
        on_host(theirs, first, *rest, **kwargs)


copyto = partial(_write, np.copyto, xp.copyto, "dst")
fill_diagonal = partial(_write, np.fill_diagonal, xp.fill_diagonal, "a")
place = partial(_write, np.place, xp.place, "arr")
put = partial(_write, np.put, xp.put, "a")
put_along_axis = partial(_write, np.put_along_axis, xp.put_along_axis, "arr")
putmask = partial(_write, np.putmask, xp.putmask, "a")


def take(
    a: ArrayLike, indices: ArrayLike, axis: int | None = None, out: Out = None, mode: Mode = "raise"
) -> Array | HostArray:
    """The elements at `indices` along `axis`, or in the flattened array."""
    return store(xp.take(a, indices, axis=axis, mode=mode), out)


def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: int | None = -1) -> Array:
    """One element along `axis` for each index."""
    return xp.take_along_axis(arr, indices, axis)


def compress(condition: ArrayLike, a: ArrayLike, axis: int | None = None, out: Out = None) -> Array | HostArray:
    """The slices where `condition` holds."""
    return store(xp.compress(condition, a, axis), out)


def choose(
    a: ArrayLike, choices: Array | Sequence[ArrayLike], out: Out = None, mode: Mode = "raise"
) -> Array | HostArray:
    """For each element of `a`, the matching element of the choice that it names."""
    return store(xp.choose(a, choices, mode=mode), out, "unsafe")


def nonzero(a: Array) -> tuple[Array, ...]:
    """The coordinates of the nonzero elements, one array for each axis."""
    return xp.nonzero(a)


def where(condition: ArrayLike, x: ArrayLike | None = None, y: ArrayLike | None = None, /) -> Array | tuple[Array, ...]:
    """`x` where `condition` holds and `y` elsewhere; with neither, `nonzero(condition)`."""
    if (x is None) != (y is None):
        raise ValueError("where takes both x and y, or neither")
    return xp.nonzero(condition) if x is None or y is None else xp.where(condition, x, y)


def unravel_index(indices: ArrayLike, shape: int | Sequence[int], order: Order = "C") -> tuple[Array, ...]:
    """Flat positions as coordinates."""
    return xp.unravel_index(indices, shape, read_order(order))
