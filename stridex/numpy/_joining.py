"""Joining and splitting arrays, and adding, removing and moving elements."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import Casting, DTypeLike
from stridex._core.layout import Axes
from stridex._dispatch.entry import outside
from stridex._dispatch.functions import planned
from stridex._functions.joining import in_sequence, join
from stridex._functions.manipulation import Widths, pad_by_function
from stridex._functions.operands import promote
from stridex.numpy._arguments import Out, check_out, store


def _join_into(
    combine: Callable[..., Array],
    arrays: Iterable[ArrayLike],
    axis: int | None,
    out: Out,
    dtype: DTypeLike | None,
    casting: Casting,
) -> Array:
    """Each array is cast straight to `dtype`, or to that of `out`."""
    if out is not None:
        check_out(out)
        if dtype is not None:
            raise TypeError("give `out` or `dtype`, not both")
    return store(join(combine, in_sequence(arrays), axis, dtype if out is None else out.dtype, casting), out)


@planned
def concatenate(
    arrays: Iterable[ArrayLike],
    axis: int | None = 0,
    out: Out = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> Array:
    """Join along an existing axis."""
    if axis is None and dtype is None and out is None and isinstance(arrays, list | tuple) and arrays:
        arrays = promote(*arrays)[1]  # `axis=None` allows Python scalars, which take the arrays' dtype
    return _join_into(xp.concat, arrays, axis, out, dtype, casting)


@planned
def stack(
    arrays: Iterable[ArrayLike],
    axis: int = 0,
    out: Out = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> Array:
    """Join along a new axis."""
    return _join_into(xp.stack, arrays, axis, out, dtype, casting)


@planned
def repeat(a: ArrayLike, repeats: ArrayLike, axis: int | None = None) -> Array:
    """Each element or slice, several times."""
    return xp.repeat(a, repeats, axis=axis)


@planned
def tile(A: ArrayLike, reps: int | Sequence[int]) -> Array:
    """Copies side by side."""
    return xp.tile(A, reps)


@planned
def roll(a: ArrayLike, shift: ArrayLike, axis: Axes = None) -> Array:
    """Shifted, with what leaves at one end coming in at the other."""
    return xp.roll(a, shift, axis=axis)


@planned
def pad(array: ArrayLike, pad_width: Widths, mode: str | Callable[..., object] = "constant", **kwargs: Any) -> Array:
    """With a border, made by a named `mode` or written by a function."""
    if callable(mode):
        return pad_by_function(array, pad_width, outside(mode), kwargs)
    return xp.pad(array, pad_width, mode, **kwargs)
