"""The `Array` type."""

from stridex._array.array import Array, ArrayLike, wrap
from stridex._runtime.handle import view_of

__all__ = ["Array", "ArrayLike", "view_of", "wrap"]
