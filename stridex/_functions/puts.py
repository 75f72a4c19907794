"""NumPy's functions that write in place, with NumPy's signatures."""

from typing import Any, Literal

import numpy as np

from stridex._access.along import as_mode, as_positions, plan_along
from stridex._access.flat import cycle, plan_flat, size_of, write_cycling
from stridex._access.keys import make_plan
from stridex._access.masks import count_true
from stridex._access.resolve import is_traced
from stridex._access.selects import write_where
from stridex._access.transfer import Data, as_data
from stridex._access.write import accumulate, as_value, assign, fit, write
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import bool_, check_cast, result_type, scalar_kind
from stridex._core.layout import Layout, broadcasts_to
from stridex._functions.targets import as_condition, as_target
from stridex._indexing.selection import Plan
from stridex._lowering.gather import Combine


def put(a: Array, ind: ArrayLike, v: ArrayLike, mode: Literal["raise", "wrap", "clip"] = "raise") -> None:
    """Set the elements at the flat positions `ind` to `v`, which repeats if it is short.

    >>> x = xp.zeros((2, 2), dtype=xp.int32)
    >>> xp.put(x, [0, 1, -1], [7, 8])
    >>> x
    Array([[7, 8],
           [0, 7]], dtype=int32)
    """
    a = as_target("put", a)
    write_cycling(a, plan_flat(a, as_positions(ind), as_mode(mode)), v)


def put_along_axis(arr: Array, indices: ArrayLike, values: ArrayLike, axis: int | None) -> None:
    """In each 1-d slice of `arr` along `axis`, set the entries that the matching slice of `indices` names."""
    arr = as_target("put_along_axis", arr)
    write(arr, plan_along(arr, indices, axis), values)


def putmask(a: Array, /, mask: ArrayLike, values: ArrayLike) -> None:
    """Where `mask` is true, set flat element `n` to `values[n]`, which repeats if it is short."""
    a = as_target("putmask", a)
    condition, data = _matching_mask(a, mask), as_value(values, a.dtype)
    if size_of(data):
        data = cycle(data, a.shape)
        write_where(a, condition, a.shape, data, data.shape)


def place(arr: Array, mask: ArrayLike, vals: ArrayLike) -> None:
    """Set the `n`-th element where `mask` is true to `vals[n]`, which repeats if it is short."""
    arr = as_target("place", arr)
    condition, data = _matching_mask(arr, mask), as_value(vals, arr.dtype)
    if not size_of(data) and (is_traced(condition) or count_true(condition)):
        raise ValueError("place needs at least one value")
    write_cycling(arr, plan_flat(arr, condition), data)


def copyto(
    dst: Array,
    src: ArrayLike,
    casting: Literal["no", "equiv", "safe", "same_kind", "unsafe"] = "same_kind",
    where: ArrayLike = True,
) -> None:
    """Copy `src`, broadcast, into `dst`, wherever `where` is true."""
    dst = as_target("copyto", dst)
    source: Any = src if scalar_kind(src) else as_data(src)
    dtype = result_type(dst.dtype, src) if scalar_kind(src) else source.dtype
    check_cast(dtype, dst.dtype, casting)
    if where is True:
        return assign(dst, source, dst._layout, dst._pins)
    mask, data = as_data(where), fit(as_value(source, dst.dtype), dst.shape)
    if mask.dtype != bool_:
        raise TypeError(f"where must be boolean, got {mask.dtype}")
    if not broadcasts_to(mask.shape, dst.shape):
        raise ValueError(f"where, of shape {mask.shape}, cannot be broadcast to shape {dst.shape}")
    write_where(dst, mask, mask.shape, data, data.shape)


def fill_diagonal(a: Array, val: ArrayLike, wrap: bool = False) -> None:
    """Set the main diagonal to `val`, which repeats if it is short. With `wrap`, a tall matrix has several."""
    a = as_target("fill_diagonal", a)
    if a.ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
        raise ValueError(f"fill_diagonal needs a matrix, or more axes all of one length, got shape {a.shape}")
    if wrap and a.shape[0] > a.shape[1]:
        plan = plan_flat(a, np.arange(0, a.size, a.shape[1] + 1))
    else:
        plan = Plan(Layout((min(a.shape),), (sum(a._layout.strides),), a._layout.offset), a._pins)
    write_cycling(a, plan, val)


def _matching_mask(a: Array, mask: ArrayLike) -> Data:
    condition = as_condition(mask)
    if size_of(condition) != a.size:
        raise ValueError(
            f"the mask must have as many elements as the array, got shapes {condition.shape} and {a.shape}"
        )
    return condition


def update_at(x: Array, key: Any, value: Any, combine: Combine) -> None:
    x = as_target(f"{combine}.at", x)
    accumulate(x, make_plan(x, key), value, combine)
