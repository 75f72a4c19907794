"""`numpy.typing`. An array's type does not record its dtype, so `NDArray[float64]` is any array."""

from typing import Annotated, TypeAlias, TypeVar

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import DTypeLike

__all__ = ["ArrayLike", "DTypeLike", "NDArray"]

_Element = TypeVar("_Element")

NDArray: TypeAlias = Array | Annotated[_Element, "a scalar"]
