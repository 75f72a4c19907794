"""Paddle's and PyTorch's fills. Each returns a new array; with a trailing `_` it writes in place and returns `x`."""

from collections.abc import Sequence

from stridex._access.along import plan_take
from stridex._access.extents import traced
from stridex._access.flat import plan_flat, reshape_data, size_of
from stridex._access.keys import as_index, make_plan
from stridex._access.masks import count_true
from stridex._access.read import getitem, read
from stridex._access.selects import write_where
from stridex._access.transfer import as_data
from stridex._access.write import accumulate as accumulate_into
from stridex._access.write import as_value, write
from stridex._array import Array, ArrayLike, view_of, wrap
from stridex._core import layout as layouts
from stridex._core.dtypes import DType, bool_
from stridex._core.errors import unknown_length
from stridex._core.layout import Shape, broadcast_shapes
from stridex._functions.calling import any_array
from stridex._functions.checking import require_between
from stridex._functions.choosing import where
from stridex._functions.conversion import astype
from stridex._functions.creation import ones_like
from stridex._functions.puts import as_target, copyto
from stridex._functions.views import broadcast_to
from stridex._indexing.selection import Plan
from stridex._runtime.view import Data, View, hosted


def index_fill(x: ArrayLike, indices: ArrayLike, value: ArrayLike, /, *, axis: int) -> Array:
    """`x` with the slices at `indices` along `axis` set to one value.

    >>> xp.index_fill(xp.ones((2, 3)), [0, -1], 0, axis=1)
    Array([[0., 1., 0.],
           [0., 1., 0.]], dtype=float32)
    """
    return index_fill_(_copy(x), indices, value, axis=axis)


def index_fill_(x: Array, indices: ArrayLike, value: ArrayLike, /, *, axis: int) -> Array:
    """`index_fill`, in place."""
    target = as_target("index_fill_", x)
    write(target, _plan_slices(target, indices, axis), _one_value(value, x.dtype))
    return x


def index_add(x: ArrayLike, indices: ArrayLike, values: ArrayLike, /, *, axis: int) -> Array:
    """`x` with `values` added to the slices at `indices` along `axis`, once for each repeat of an index.

    >>> xp.index_add(xp.zeros(3), [0, 0, 2], [1.0, 2.0, 4.0], axis=0)
    Array([3., 0., 4.], dtype=float32)
    """
    return index_add_(_copy(x), indices, values, axis=axis)


def index_add_(x: Array, indices: ArrayLike, values: ArrayLike, /, *, axis: int) -> Array:
    """`index_add`, in place."""
    target = as_target("index_add_", x)
    accumulate_into(target, _plan_slices(target, indices, axis), values, "add")
    return x


def index_put(x: ArrayLike, indices: Sequence[ArrayLike], values: ArrayLike, /, *, accumulate: bool = False) -> Array:
    """`x` with `values` set, or added, at `indices`: one integer array or mask for each leading axis."""
    return index_put_(_copy(x), indices, values, accumulate=accumulate)


def index_put_(x: Array, indices: Sequence[ArrayLike], values: ArrayLike, /, *, accumulate: bool = False) -> Array:
    """`index_put`, in place."""
    target = as_target("index_put_", x)
    if not isinstance(indices, (tuple, list)):
        raise TypeError(f"indices must be a tuple with one array for each axis, got {type(indices).__name__}")
    plan = make_plan(target, tuple(indices))
    if accumulate:
        accumulate_into(target, plan, values, "add")
    else:
        write(target, plan, values)
    return x


def masked_fill(x: ArrayLike, mask: ArrayLike, value: ArrayLike, /) -> Array:
    """`x` with one value wherever `mask`, broadcast to it, is true."""
    return masked_fill_(_copy(x), mask, value)


def masked_fill_(x: Array, mask: ArrayLike, value: ArrayLike, /) -> Array:
    """`masked_fill`, in place."""
    target = as_target("masked_fill_", x)
    condition, data = _as_boolean(mask), _one_value(value, x.dtype)
    if target.extents or condition.extents:
        copyto(x, any_array(data), "unsafe", any_array(condition))
    else:
        write_where(target, _as_mask(condition, x.shape), x.shape, data, ())
    return x


def masked_scatter(x: ArrayLike, mask: ArrayLike, values: ArrayLike, /) -> Array:
    """`x` with the first elements of `values`, in C order, wherever `mask`, broadcast to it, is true.

    >>> xp.masked_scatter(xp.zeros(3), [True, False, True], [5.0, 6.0, 7.0])
    Array([5., 0., 6.], dtype=float32)
    """
    return masked_scatter_(_copy(x), mask, values)


def masked_scatter_(x: Array, mask: ArrayLike, values: ArrayLike, /) -> Array:
    """`masked_scatter`, in place."""
    target = as_target("masked_scatter_", x)
    condition = _as_mask(mask, x.shape)
    source = hosted(reshape_data(as_value(values, x.dtype), -1))
    if condition.is_traced and x.size:
        count = traced.under(condition, x.shape, ()).length
        if not source.extents and (most := size_of(source)) < x.size:  # or one value would pass for any number
            require_between(f"the mask must select no more elements than the {most} values", count, 0, most)
        write(target, plan_flat(target, condition), getitem(source, slice(wrap(count))))
        return x
    given, needed = size_of(source), count_true(condition) if x.size else 0
    if given < needed:
        raise ValueError(f"the mask selects {needed} elements, but there are only {given} values")
    write(target, plan_flat(target, condition), getitem(source, slice(needed)))
    return x


def masked_select(x: ArrayLike, mask: ArrayLike, /) -> Array:
    """The elements of `x` where `mask` is true, in C order, once the two are broadcast together."""
    x, condition = any_array(x), as_data(mask)
    if None in (*x.shape, *condition.shape):
        chosen = any_array(_as_boolean(condition)) & ones_like(x, dtype=bool_)
        return where(chosen, x, x)[chosen]  # both are broadcast
    view = view_of(broadcast_to(x, broadcast_shapes(x.shape, condition.shape)))
    return wrap(read(view, plan_flat(view, _as_mask(condition, view.shape))))


def _copy(x: ArrayLike) -> Array:
    x = any_array(x)
    return astype(x, x.dtype)


def _plan_slices(x: View, indices: ArrayLike, axis: int) -> Plan:
    index = as_index(indices)
    if index.dtype == bool_:
        raise IndexError("indices must be integers, got bool; for a mask use masked_fill or `x[mask]`")
    return plan_take(x, index if index.shape else reshape_data(index, 1), axis)


def _one_value(value: ArrayLike, dtype: DType) -> Data:
    data = as_value(value, dtype)
    if size_of(data) != 1:
        raise ValueError(f"the value must be a scalar or a 0-d array, got shape {data.shape}")
    return reshape_data(data, ())


def _as_mask(mask: ArrayLike | Data, shape: Shape) -> View:
    view = _as_boolean(mask)
    if None in shape:
        raise unknown_length()
    return view.derive(layouts.broadcast(view.layout, shape))


def _as_boolean(mask: ArrayLike | Data) -> View:
    view = hosted(as_data(mask, bool_ if isinstance(mask, list) and not mask else None))
    if view.dtype != bool_:
        raise TypeError(f"the mask must be boolean, got {view.dtype}")
    return view
