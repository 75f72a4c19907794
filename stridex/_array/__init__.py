"""The `Array` type."""

from stridex._array.array import Array, ArrayLike

__all__ = ["Array", "ArrayLike"]
