"""The standard's searching functions. `nonzero` is in `indexing`."""

from typing import Literal, overload

import jax

from stridex import _dtypes
from stridex._array import Array, ArrayLike
from stridex._call import as_array, call, elementwise, reduce
from stridex._dtypes import DType
from stridex._errors import data_dependent_shape
from stridex._layout import Axes, normalize_axis
from stridex._math import ordering, reductions
from stridex._math.elementwise import WHERE
from stridex._namespace.indexing import nonzero
from stridex._namespace.operands import index_dtype, promote_to_search
from stridex._runtime.tracing import is_tracing


def _position(x: jax.Array, *, axis: tuple[int, ...], keepdims: bool, highest: bool, dtype: DType) -> jax.Array:
    along = axis[0] if len(axis) == 1 else None
    return reductions.position_of_extreme(x, axis=along, keepdims=keepdims, highest=highest, dtype=dtype)


def _position_of_extreme(x: ArrayLike, axis: int | None, keepdims: bool, highest: bool) -> Array:
    x = as_array(x)
    if axis is not None:
        axis = normalize_axis(axis, max(x.ndim, 1))
    if x._deferred is not None:
        raise data_dependent_shape("a selection by a traced mask")
    return reduce(_position, x, axis if x.ndim else None, keepdims, highest=highest, dtype=index_dtype())


def argmax(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """The index of the first maximum, or first NaN, along `axis` or in the flattened array."""
    return _position_of_extreme(x, axis, keepdims, highest=True)


def argmin(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """The index of the first minimum, or first NaN, along `axis` or in the flattened array."""
    return _position_of_extreme(x, axis, keepdims, highest=False)


def count_nonzero(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The number of nonzero elements over `axis`."""
    return reduce(reductions.count_nonzero, x, axis, keepdims, dtype=index_dtype())


def _checked_sorter(sorter: ArrayLike, size: int) -> Array:
    sorter = as_array(sorter)
    if _dtypes.kind(sorter.dtype) not in "iu":
        raise TypeError(f"sorter must hold integers, got {sorter.dtype}")
    if sorter.shape != (size,):
        raise ValueError(f"sorter must have the shape {(size,)} of the array that it sorts, got {sorter.shape}")
    if size and not is_tracing():
        positions = sorter.to_numpy()
        if positions.min() < 0 or positions.max() >= size:
            raise ValueError(f"sorter must hold indices below {size}, got {positions.min()} to {positions.max()}")
    return sorter


def searchsorted(
    x1: ArrayLike, x2: ArrayLike, /, side: Literal["left", "right"] = "left", sorter: ArrayLike | None = None
) -> Array:
    """Where each of `x2` would go in the ascending `x1`, or in `x1[sorter]`: before equal elements, or after them.

    >>> xp.searchsorted(xp.asarray([1, 2, 2, 3]), 2, side="right")
    Array(3, dtype=int32)
    """
    x1 = as_array(x1)
    if x1.ndim != 1:
        raise ValueError(f"searchsorted searches a 1-d array, got shape {x1.shape}")
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', got {side!r}")
    if sorter is not None:
        sorter = _checked_sorter(sorter, x1.size)
    common, operands = promote_to_search(x1, x2)
    return call(ordering.searchsorted, *operands, sorter, side=side, common=common, dtype=index_dtype())


@overload
def where(condition: ArrayLike, /) -> tuple[Array, ...]: ...
@overload
def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> Array: ...
def where(
    condition: ArrayLike, x1: ArrayLike | None = None, x2: ArrayLike | None = None, /
) -> Array | tuple[Array, ...]:
    """Elements of `x1` where `condition` holds, and of `x2` elsewhere. With neither, as in NumPy, `nonzero`."""
    return nonzero(condition) if x1 is None and x2 is None else elementwise(WHERE, condition, x1, x2)
