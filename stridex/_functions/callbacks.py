"""Functions that call the user's. It receives stridex arrays, and is called as often as NumPy would call it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import bool_
from stridex._core.errors import unknown_length
from stridex._core.layout import as_ints, normalize_axis
from stridex._dispatch.entry import outside
from stridex._functions import manipulation, reductions, views
from stridex._functions.calling import any_array, as_array
from stridex._functions.creation import full_beside, zeros_like
from stridex._functions.operands import cast, rank_of


def apply_along_axis(
    func1d: Callable[..., ArrayLike], axis: int, arr: ArrayLike, *args: object, **kwargs: object
) -> Array:
    """`func1d` of each vector along `axis`; the axes of its result take that axis's place."""
    arr = any_array(arr)
    axis = normalize_axis(axis, arr.ndim)
    rows = views.moveaxis(arr, axis, -1)
    others = rows.shape[:-1]
    if None in others:
        raise unknown_length()
    if 0 in others:
        raise ValueError(f"apply_along_axis needs at least one vector, got shape {arr.shape}")
    result = None
    for position in np.ndindex(others):
        value = as_array(outside(func1d)(rows[(*position, ...)], *args, **kwargs))
        if result is None:
            result = full_beside(arr, others + value.shape, 0, value.dtype)
        result[position] = value
    assert result is not None
    added = range(len(others), result.ndim)
    return views.moveaxis(result, tuple(added), tuple(range(axis, axis + len(added))))


def apply_over_axes(func: Callable[..., ArrayLike], a: ArrayLike, axes: int | Sequence[int]) -> Array:
    """`func(a, axis)` for each of `axes` in turn, keeping the rank."""
    a = any_array(a)
    for axis in (normalize_axis(each, a.ndim) for each in as_ints(axes)):
        result = as_array(outside(func)(a, axis))
        if result.ndim not in (a.ndim, a.ndim - 1):
            raise ValueError(f"the function must keep the rank or remove one axis: {a.shape} became {result.shape}")
        a = result if result.ndim == a.ndim else views.expand_dims(result, axis=axis)
    return a


def piecewise(
    x: ArrayLike, condlist: Any, funclist: Sequence[Callable[..., ArrayLike] | ArrayLike], *args: object, **kw: object
) -> Array:
    """Each function, or constant, where its condition holds; one more than the conditions serves the rest."""
    x = as_array(x)
    lone = rank_of(condlist) == 0 or (x.ndim != 0 and rank_of(condlist[0]) == 0)
    masks = [cast(as_array(condition), bool_) for condition in ([condlist] if lone else condlist)]
    if len(funclist) == len(masks) + 1:
        masks.append(~reductions.any(manipulation.stack(masks), axis=0))
    if len(funclist) != len(masks):
        raise ValueError(
            f"{len(masks)} conditions need {len(masks)} or {len(masks) + 1} functions, got {len(funclist)}"
        )
    result = zeros_like(x)
    for mask, piece in zip(masks, funclist, strict=True):
        if not callable(piece):
            result[mask] = piece
        elif (selected := x[mask]).shape[0] != 0:
            result[mask] = outside(piece)(selected, *args, **kw)
    return result
