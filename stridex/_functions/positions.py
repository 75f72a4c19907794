"""Where the maximum or minimum lies."""

from stridex._access.deferred import Selection
from stridex._array import Array, ArrayLike, view_of
from stridex._core.dtypes import default_dtype
from stridex._core.errors import data_dependent_shape
from stridex._core.layout import normalize_axis
from stridex._functions.calling import as_array, call_many, reduce
from stridex._functions.operands import index_dtype
from stridex._functions.static_values import peek
from stridex._functions.views import along, expand_dims, reshape
from stridex._kernels.reductions import position_among_numbers, position_of_extreme


def _position_of_extreme(x: ArrayLike, axis: int | None, keepdims: bool, highest: bool) -> Array:
    x = as_array(x)
    if axis is not None:
        axis = normalize_axis(axis, max(x.ndim, 1))
    if isinstance(view_of(x), Selection):
        raise data_dependent_shape("a selection by a traced mask")
    return reduce(position_of_extreme, x, axis if x.ndim else None, keepdims, highest=highest, dtype=index_dtype())


def argmax(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """The index of the first maximum, or first NaN, along `axis` or in the flattened array."""
    return _position_of_extreme(x, axis, keepdims, highest=True)


def argmin(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """The index of the first minimum, or first NaN, along `axis` or in the flattened array."""
    return _position_of_extreme(x, axis, keepdims, highest=False)


def nanargmin(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """Position of the smallest number. A slice with none raises ValueError, or gives -1 under a trace."""
    return _nan_position(as_array(x), axis, keepdims, highest=False)


def nanargmax(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """Position of the largest number. A slice with none raises ValueError, or gives -1 under a trace.

    >>> xp.nanargmax(xp.asarray([1.0, xp.nan, 2.0]))
    Array(2, dtype=int32)
    """
    return _nan_position(as_array(x), axis, keepdims, highest=True)


def _nan_position(x: Array, axis: int | None, keepdims: bool, *, highest: bool) -> Array:
    flat, along_axis = along(x, axis)
    along_axis = normalize_axis(along_axis, flat.ndim)
    found, missing = call_many(position_among_numbers, flat, highest=highest, axis=along_axis, dtype=default_dtype("i"))
    if peek(missing):
        raise ValueError("All-NaN slice encountered")
    if not keepdims:
        return found
    return reshape(found, (1,) * x.ndim) if flat is not x else expand_dims(found, axis=along_axis)
