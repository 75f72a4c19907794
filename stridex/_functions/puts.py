"""NumPy's functions that write in place, with NumPy's signatures."""

from typing import Any, Literal

import numpy as np

from stridex._access.along import as_mode, as_positions, plan_along, plan_take
from stridex._access.extents import traced
from stridex._access.flat import cycle, plan_flat, size_of, write_cycling
from stridex._access.keys import make_plan
from stridex._access.read import getitem, read
from stridex._access.resolve import is_traced
from stridex._access.selects import write_where
from stridex._access.transfer import as_data, convert
from stridex._access.views import fit, ravel
from stridex._access.write import accumulate, as_value, assign, check_writeable, write
from stridex._array import Array, ArrayLike, view_of, wrap
from stridex._compute.elementwise import elementwise
from stridex._core.dtypes import Casting, bool_, check_cast, result_type, scalar_kind
from stridex._core.errors import unknown_length
from stridex._core.layout import Layout, broadcasts_to
from stridex._functions.calling import as_array
from stridex._functions.checking import refuse
from stridex._indexing.selection import Mode, Plan
from stridex._kernels.elementwise import WHERE
from stridex._lowering.gather import Combine
from stridex._runtime import checks
from stridex._runtime.view import Data, Padded, View, hosted

_NOTHING_TO_PLACE = "place needs at least one value"


def put(a: Array, ind: ArrayLike, v: ArrayLike, mode: Literal["raise", "wrap", "clip"] = "raise") -> None:
    """Set the elements at the flat positions `ind` to `v`, which repeats if it is short.

    >>> x = xp.zeros((2, 2), dtype=xp.int32)
    >>> xp.put(x, [0, 1, -1], [7, 8])
    >>> x
    Array([[7, 8],
           [0, 7]], dtype=int32)
    """
    target = as_target("put", a)
    index, values = as_positions(ind), as_value(v, target.dtype)
    if None in (*target.shape, *index.shape, *values.shape):
        return _put_traced(target, ravel(hosted(index)), ravel(hosted(values)), as_mode(mode))
    write_cycling(target, plan_flat(target, index, as_mode(mode)), values)


def _put_traced(target: View, index: View, values: View, mode: Mode) -> None:
    """`put` where a length is traced."""
    if values.shape == (0,):
        return
    if values.extents:  # with no values, nothing is written
        index = getitem(index, slice(wrap(traced.along(values, 0).length).astype(bool_) * index.full.shape[0]))
    ranks = Padded.around(traced.ranks(traced.along(index, 0)), index.extents)
    values = read(values, plan_take(values, ranks, 0, "wrap"))
    if not target.extents:
        return write(target, plan_flat(target, index, mode), values)
    flat = target if len(target.shape) == 1 else ravel(target)
    if flat.storage is not target.storage:
        raise unknown_length()
    write(flat, plan_take(flat, index, 0, mode), values)


def put_along_axis(arr: Array, indices: ArrayLike, values: ArrayLike, axis: int | None) -> None:
    """In each 1-d slice of `arr` along `axis`, set the entries that the matching slice of `indices` names."""
    target = as_target("put_along_axis", arr)
    write(target, plan_along(target, indices, axis), values)


def putmask(a: Array, /, mask: ArrayLike, values: ArrayLike) -> None:
    """Where `mask` is true, set flat element `n` to `values[n]`, which repeats if it is short."""
    target = as_target("putmask", a)
    condition, data = _matching_mask(target, mask), as_value(values, target.dtype)
    if size_of(data):
        data = cycle(data, target.shape)
        write_where(target, condition, target.shape, data, data.shape)


def place(arr: Array, mask: ArrayLike, vals: ArrayLike) -> None:
    """Set the `n`-th element where `mask` is true to `vals[n]`, which repeats if it is short."""
    target = as_target("place", arr)
    condition, data = _matching_mask(target, mask), as_value(vals, target.dtype)
    if not size_of(data):
        if is_traced(condition) and not checks.are_on():
            raise ValueError(_NOTHING_TO_PLACE)
        refuse(_NOTHING_TO_PLACE, np.any, condition)
    write_cycling(target, plan_flat(target, condition), data)


def copyto(
    dst: Array,
    src: ArrayLike,
    casting: Casting = "same_kind",
    where: ArrayLike = True,
) -> None:
    """Copy `src`, broadcast, into `dst`, wherever `where` is true."""
    target = as_target("copyto", dst)
    source: Any = src if scalar_kind(src) else as_data(src)
    dtype = result_type(target.dtype, src) if scalar_kind(src) else source.dtype
    check_cast(dtype, target.dtype, casting)
    if where is True:
        return assign(target, source)
    mask, data = as_data(where), fit(as_value(source, target.dtype), target.shape)
    if mask.dtype != bool_:
        raise TypeError(f"where must be boolean, got {mask.dtype}")
    if not broadcasts_to(mask.shape, target.shape):
        raise ValueError(f"where, of shape {mask.shape}, cannot be broadcast to shape {target.shape}")
    if None in (*target.shape, *mask.shape, *data.shape):
        return assign(target, elementwise(WHERE, (mask, convert(hosted(data), target.dtype), target)))
    write_where(target, mask, mask.shape, data, data.shape)


def fill_diagonal(a: Array, val: ArrayLike, wrap: bool = False) -> None:
    """Set the main diagonal to `val`, which repeats if it is short. With `wrap`, a tall matrix has several."""
    target = as_target("fill_diagonal", as_array(a) if isinstance(a, Array) else a)
    if a.ndim < 2 or (a.ndim > 2 and len(set(target.shape)) > 1):
        raise ValueError(f"fill_diagonal needs a matrix, or more axes all of one length, got shape {target.shape}")
    if wrap and a.shape[0] > target.shape[1]:
        plan = plan_flat(target, np.arange(0, a.size, target.shape[1] + 1))
    else:
        plan = Plan(Layout((min(target.shape),), (sum(target.layout.strides),), target.layout.offset), target.pins)
    write_cycling(target, plan, val)


def _matching_mask(a: View, mask: ArrayLike) -> Data:
    condition = as_condition(mask)
    if size_of(condition) != size_of(a):
        raise ValueError(
            f"the mask must have as many elements as the array, got shapes {condition.shape} and {a.shape}"
        )
    return condition


def update_at(x: Array, key: object, value: object, combine: Combine) -> None:
    target = as_target(f"{combine}.at", x)
    accumulate(target, make_plan(target, key), value, combine)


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
