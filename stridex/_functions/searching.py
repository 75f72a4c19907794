"""The standard's searching functions. `nonzero` is in `indexing`."""

from typing import Literal, overload

from stridex._array import Array, ArrayLike
from stridex._core import dtypes as _dtypes
from stridex._functions.calling import as_array, call, elementwise
from stridex._functions.indexing import nonzero
from stridex._functions.operands import index_dtype, promote_to_search
from stridex._kernels import ordering
from stridex._kernels.elementwise import WHERE
from stridex._runtime.tracing import is_tracing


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
