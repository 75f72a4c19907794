"""Joining and splitting arrays, and adding, removing and moving elements."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import Casting, DTypeLike, HostArray
from stridex._core.layout import Axes
from stridex._functions.joining import (
    join,
)
from stridex._functions.manipulation import Widths
from stridex.numpy._arguments import Out, check_out, store


def _join_into(
    combine: Callable[..., Array],
    /,
    arrays: Iterable[ArrayLike],
    axis: int | None = 0,
    out: Out = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> Array | HostArray:
    """Join along an existing axis or a new one. Each array is cast straight to `dtype`, or to that of `out`."""
    if out is not None:
        check_out(out)
        if dtype is not None:
            raise TypeError("give `out` or `dtype`, not both")
    return store(join(combine, arrays, axis, dtype if out is None else out.dtype, casting), out)


concatenate = partial(_join_into, xp.concat)
stack = partial(_join_into, xp.stack)


def repeat(a: ArrayLike, repeats: ArrayLike, axis: int | None = None) -> Array:
    """Each element or slice, several times."""
    return xp.repeat(a, repeats, axis=axis)


def tile(A: ArrayLike, reps: int | Sequence[int]) -> Array:
    """Copies side by side."""
    return xp.tile(A, reps)


def roll(a: Array, shift: ArrayLike, axis: Axes = None) -> Array:
    """Shifted, with what leaves at one end coming in at the other."""
    return xp.roll(a, shift, axis=axis)


def pad(array: Array, pad_width: Widths, mode: str = "constant", **kwargs: ArrayLike | None) -> Array:
    """With a border."""
    return xp.pad(array, pad_width, mode, **kwargs)
