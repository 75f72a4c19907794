"""NumPy's ways of naming axes, for functions that the standard has in another form."""

from collections.abc import Sequence

from stridex import _namespace as xp
from stridex._array import Array, ArrayLike
from stridex._call import as_array, call
from stridex._layout import broadcast_shapes
from stridex._math import products
from stridex._namespace.operands import promote, require_rank


def transpose(x: ArrayLike, /, axes: Sequence[int] | None = None) -> Array:
    """A view with the axes in the order `axes`; by default, reversed.

    >>> xp.transpose(xp.ones((2, 3, 4))).shape
    (4, 3, 2)
    """
    x = as_array(x)
    return xp.permute_dims(x, tuple(range(x.ndim))[::-1] if axes is None else axes)


def cross(
    a: ArrayLike, b: ArrayLike, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Array:
    """Cross products of the vectors along `axisa` and `axisb`, laid along `axisc`; `axis` stands for all three.

    A vector of two components has zero for its third, and the product of two such is that component alone.
    """
    if axis is not None:
        axisa = axisb = axisc = axis
    dtype, (x, y) = promote(as_array(a), as_array(b))
    for each in (x, y):
        require_rank("cross", each, 1)
    x, y = xp.moveaxis(x, axisa, -1), xp.moveaxis(y, axisb, -1)
    if not {x.shape[-1], y.shape[-1]} <= {2, 3}:
        raise ValueError(f"cross needs vectors of 2 or 3 components, got {x.shape[-1]} and {y.shape[-1]}")
    broadcast_shapes(x.shape[:-1], y.shape[:-1])
    result = call(products.cross, x, y, axis=-1, dtype=dtype)
    return xp.moveaxis(result, -1, axisc) if 3 in (x.shape[-1], y.shape[-1]) else result
