"""The `Array` type."""

from stridex._array.array import Array, ArrayLike, wrap
from stridex._runtime.handle import rules_of, view_of

__all__ = ["Array", "ArrayLike", "rules_of", "view_of", "wrap"]
