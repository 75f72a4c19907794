"""Python's operators on arrays."""

from typing import Any, Self

import jax
import numpy as np

from stridex._array.protocols import namespace
from stridex._dtypes import check_cast
from stridex._math import elementwise as ufuncs
from stridex._math.ufunc import Ufunc
from stridex._ops.compute import elementwise, update
from stridex._ops.write import assign
from stridex._runtime.storage import View

# Any other type gets its own turn: a DataArray, say, knows what to do with us.
_OPERANDS = (View, int, float, complex, np.ndarray, np.generic, jax.Array, list, tuple, range)


class Operators(View):
    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]

    def _binary(self, ufunc: Ufunc, other: Any, *, reflected: bool = False) -> Self:
        if not isinstance(other, _OPERANDS):
            return NotImplemented  # type: ignore[no-any-return]
        return elementwise(type(self), ufunc, (other, self) if reflected else (self, other))

    def _update(self, ufunc: Ufunc, other: Any) -> Self:
        return update(self, ufunc, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __neg__(self) -> Self:
        return elementwise(type(self), ufuncs.NEGATIVE, (self,))

    def __pos__(self) -> Self:
        return elementwise(type(self), ufuncs.POSITIVE, (self,))

    def __abs__(self) -> Self:
        return elementwise(type(self), ufuncs.ABS, (self,))

    def __invert__(self) -> Self:
        return elementwise(type(self), ufuncs.BITWISE_INVERT, (self,))

    def __eq__(self, other: Any, /) -> Self:  # type: ignore[override]
        return self._binary(ufuncs.EQUAL, other)

    def __ne__(self, other: Any, /) -> Self:  # type: ignore[override]
        return self._binary(ufuncs.NOT_EQUAL, other)

    def __lt__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.LESS, other)

    def __le__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.LESS_EQUAL, other)

    def __gt__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.GREATER, other)

    def __ge__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.GREATER_EQUAL, other)

    def __add__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.ADD, other)

    def __radd__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.ADD, other, reflected=True)

    def __iadd__(self, other: Any, /) -> Self:
        return self._update(ufuncs.ADD, other)

    def __sub__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.SUBTRACT, other)

    def __rsub__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.SUBTRACT, other, reflected=True)

    def __isub__(self, other: Any, /) -> Self:
        return self._update(ufuncs.SUBTRACT, other)

    def __mul__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.MULTIPLY, other)

    def __rmul__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.MULTIPLY, other, reflected=True)

    def __imul__(self, other: Any, /) -> Self:
        return self._update(ufuncs.MULTIPLY, other)

    def __truediv__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.DIVIDE, other)

    def __rtruediv__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.DIVIDE, other, reflected=True)

    def __itruediv__(self, other: Any, /) -> Self:
        return self._update(ufuncs.DIVIDE, other)

    def __floordiv__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.FLOOR_DIVIDE, other)

    def __rfloordiv__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.FLOOR_DIVIDE, other, reflected=True)

    def __ifloordiv__(self, other: Any, /) -> Self:
        return self._update(ufuncs.FLOOR_DIVIDE, other)

    def __mod__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.REMAINDER, other)

    def __rmod__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.REMAINDER, other, reflected=True)

    def __imod__(self, other: Any, /) -> Self:
        return self._update(ufuncs.REMAINDER, other)

    def __pow__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.POW, other)

    def __rpow__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.POW, other, reflected=True)

    def __ipow__(self, other: Any, /) -> Self:
        return self._update(ufuncs.POW, other)

    def __and__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.BITWISE_AND, other)

    def __rand__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.BITWISE_AND, other, reflected=True)

    def __iand__(self, other: Any, /) -> Self:
        return self._update(ufuncs.BITWISE_AND, other)

    def __or__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.BITWISE_OR, other)

    def __ror__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.BITWISE_OR, other, reflected=True)

    def __ior__(self, other: Any, /) -> Self:
        return self._update(ufuncs.BITWISE_OR, other)

    def __xor__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.BITWISE_XOR, other)

    def __rxor__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.BITWISE_XOR, other, reflected=True)

    def __ixor__(self, other: Any, /) -> Self:
        return self._update(ufuncs.BITWISE_XOR, other)

    def __lshift__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.BITWISE_LEFT_SHIFT, other)

    def __rlshift__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.BITWISE_LEFT_SHIFT, other, reflected=True)

    def __ilshift__(self, other: Any, /) -> Self:
        return self._update(ufuncs.BITWISE_LEFT_SHIFT, other)

    def __rshift__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.BITWISE_RIGHT_SHIFT, other)

    def __rrshift__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.BITWISE_RIGHT_SHIFT, other, reflected=True)

    def __irshift__(self, other: Any, /) -> Self:
        return self._update(ufuncs.BITWISE_RIGHT_SHIFT, other)

    def __divmod__(self, other: Any, /) -> tuple[Self, Self]:
        return (self // other, self % other) if isinstance(other, _OPERANDS) else NotImplemented

    def __rdivmod__(self, other: Any, /) -> tuple[Self, Self]:
        return (self.__rfloordiv__(other), self.__rmod__(other)) if isinstance(other, _OPERANDS) else NotImplemented

    def __matmul__(self, other: Any, /) -> Self:
        product: Self = namespace().matmul(self, other) if isinstance(other, _OPERANDS) else NotImplemented
        return product

    def __rmatmul__(self, other: Any, /) -> Self:
        product: Self = namespace().matmul(other, self) if isinstance(other, _OPERANDS) else NotImplemented
        return product

    def __imatmul__(self, other: Any, /) -> Self:
        product = self @ other
        check_cast(product.dtype, self.dtype, result_of="matmul")
        if product.shape != self.shape:
            raise ValueError(f"a product of shape {product.shape} cannot be stored in place in shape {self.shape}")
        assign(self, product, self._layout, self._pins)
        return self
