"""Paddle's and PyTorch's fills. Each returns a new array; with a trailing `_` it writes in place and returns `x`."""

from collections.abc import Sequence

from stridex._access import deferred, views
from stridex._access.along import plan_take
from stridex._access.flat import plan_flat, reshape_data, size_of
from stridex._access.keys import as_index, make_plan
from stridex._access.masks import count_true
from stridex._access.read import getitem, read
from stridex._access.selects import write_where
from stridex._access.transfer import Data, as_data, hosted, to_jax
from stridex._access.write import accumulate as accumulate_into
from stridex._access.write import as_value, write
from stridex._array import Array, ArrayLike
from stridex._core import layout as _layout
from stridex._core.dtypes import DType, bool_
from stridex._core.layout import Shape, broadcast_shapes
from stridex._functions.calling import as_array
from stridex._functions.targets import as_target
from stridex._indexing.selection import Plan
from stridex._runtime.storage import View


def index_fill(x: ArrayLike, indices: ArrayLike, value: ArrayLike, /, *, axis: int) -> Array:
    """`x` with the slices at `indices` along `axis` set to one value.

    >>> xp.index_fill(xp.ones((2, 3)), [0, -1], 0, axis=1)
    Array([[0., 1., 0.],
           [0., 1., 0.]], dtype=float32)
    """
    return index_fill_(as_array(x).copy(), indices, value, axis=axis)


def index_fill_(x: Array, indices: ArrayLike, value: ArrayLike, /, *, axis: int) -> Array:
    """`index_fill`, in place."""
    x = as_target("index_fill_", x)
    write(x, _plan_slices(x, indices, axis), _one_value(value, x.dtype))
    return x


def index_add(x: ArrayLike, indices: ArrayLike, values: ArrayLike, /, *, axis: int) -> Array:
    """`x` with `values` added to the slices at `indices` along `axis`, once for each repeat of an index.

    >>> xp.index_add(xp.zeros(3), [0, 0, 2], [1.0, 2.0, 4.0], axis=0)
    Array([3., 0., 4.], dtype=float32)
    """
    return index_add_(as_array(x).copy(), indices, values, axis=axis)


def index_add_(x: Array, indices: ArrayLike, values: ArrayLike, /, *, axis: int) -> Array:
    """`index_add`, in place."""
    x = as_target("index_add_", x)
    accumulate_into(x, _plan_slices(x, indices, axis), values, "add")
    return x


def index_put(x: ArrayLike, indices: Sequence[ArrayLike], values: ArrayLike, /, *, accumulate: bool = False) -> Array:
    """`x` with `values` set, or added, at `indices`: one integer array or mask for each leading axis."""
    return index_put_(as_array(x).copy(), indices, values, accumulate=accumulate)


def index_put_(x: Array, indices: Sequence[ArrayLike], values: ArrayLike, /, *, accumulate: bool = False) -> Array:
    """`index_put`, in place."""
    x = as_target("index_put_", x)
    if not isinstance(indices, (tuple, list)):
        raise TypeError(f"indices must be a tuple with one array for each axis, got {type(indices).__name__}")
    plan = make_plan(x, tuple(indices))
    if accumulate:
        accumulate_into(x, plan, values, "add")
    else:
        write(x, plan, values)
    return x


def masked_fill(x: ArrayLike, mask: ArrayLike, value: ArrayLike, /) -> Array:
    """`x` with one value wherever `mask`, broadcast to it, is true."""
    return masked_fill_(as_array(x).copy(), mask, value)


def masked_fill_(x: Array, mask: ArrayLike, value: ArrayLike, /) -> Array:
    """`masked_fill`, in place."""
    x = as_target("masked_fill_", x)
    write_where(x, _as_mask(mask, x.shape), x.shape, _one_value(value, x.dtype), ())
    return x


def masked_scatter(x: ArrayLike, mask: ArrayLike, values: ArrayLike, /) -> Array:
    """`x` with the first elements of `values`, in C order, wherever `mask`, broadcast to it, is true.

    >>> xp.masked_scatter(xp.zeros(3), [True, False, True], [5.0, 6.0, 7.0])
    Array([5., 0., 6.], dtype=float32)
    """
    return masked_scatter_(as_array(x).copy(), mask, values)


def masked_scatter_(x: Array, mask: ArrayLike, values: ArrayLike, /) -> Array:
    """`masked_scatter`, in place."""
    x = as_target("masked_scatter_", x)
    condition = _as_mask(mask, x.shape)
    source = hosted(reshape_data(as_value(values, x.dtype), -1))
    given = source.shape[0]
    if condition._is_traced():
        spread = deferred.expand(source, 0, to_jax(views.reshape(condition, -1)), given, exact=False)
        write_where(x, condition, x.shape, spread, x.shape)
        return x
    needed = count_true(condition)
    if given < needed:
        raise ValueError(f"the mask selects {needed} elements, but there are only {given} values")
    write(x, plan_flat(x, condition), getitem(source, slice(needed)))
    return x


def masked_select(x: ArrayLike, mask: ArrayLike, /) -> Array:
    """The elements of `x` where `mask` is true, in C order, once the two are broadcast together."""
    x, condition = as_array(x), as_data(mask)
    shape = broadcast_shapes(x.shape, condition.shape)
    x = x._derive(_layout.broadcast(x._layout, shape))
    return read(x, plan_flat(x, _as_mask(condition, shape)))


def _plan_slices(x: Array, indices: ArrayLike, axis: int) -> Plan:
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
    view = hosted(as_data(mask, bool_ if isinstance(mask, list) and not mask else None))
    if view.dtype != bool_:
        raise TypeError(f"the mask must be boolean, got {view.dtype}")
    return view._derive(_layout.broadcast(view._layout, shape))
