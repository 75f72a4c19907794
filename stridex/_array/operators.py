"""Python's operators on arrays."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import jax
import numpy as np

from stridex._access.transfer import V
from stridex._access.write import assign
from stridex._array.protocols import namespace
from stridex._compute.elementwise import elementwise, update
from stridex._core.dtypes import check_cast, scalar_kind
from stridex._kernels import elementwise as ufuncs
from stridex._kernels.ufunc import Ufunc
from stridex._runtime.storage import View

_PLAIN = (View, int, float, complex, np.generic, jax.Array, list, tuple, range)
_DEFAULT_UFUNC = np.ndarray.__array_ufunc__
_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__", "__dlpack__")


def _is_plain(other: Any) -> bool:
    return type(other) is np.ndarray or isinstance(other, _PLAIN)


def _is_array_like(other: Any) -> bool:
    if isinstance(other, (str, bytes)):
        return False
    if isinstance(other, Sequence) or any(hasattr(other, name) for name in _ARRAY_PROTOCOLS):
        return True
    try:
        memoryview(other)
    except TypeError:
        return False
    return True


def _outranks(other: Any) -> bool:
    """NumPy's older way to ask for a turn. PyTorch's tensors ask too, but know nothing of other arrays."""
    if isinstance(other, np.ma.MaskedArray):
        return True
    return not hasattr(other, "__dlpack__") and getattr(other, "__array_priority__", 0) > 0


def _its_turn(other: Any, ufunc: np.ufunc, inputs: tuple[Any, Any], **keywords: Any) -> Any:
    """What an operand that overrides NumPy's ufuncs makes of one; `None` if it leaves the work to us."""
    override = getattr(type(other), "__array_ufunc__", _DEFAULT_UFUNC)
    if override is _DEFAULT_UFUNC:
        return None if _is_array_like(other) and (keywords or not _outranks(other)) else NotImplemented
    if hasattr(other, "__pandas_priority__") and not keywords:  # pandas takes another type for a list of its rows
        return ufunc(*(np.asarray(each) if isinstance(each, View) else each for each in inputs))
    result = NotImplemented if override is None else override(other, ufunc, "__call__", *inputs, **keywords)
    # pandas and subclasses of ndarray decline when another operand overrides ufuncs too. Python would give them a
    # second turn, but not at an in-place operator, and an ndarray would only ask us again.
    declined = result is NotImplemented and override is not None and _is_array_like(other)
    return None if declined and (keywords or isinstance(other, np.ndarray)) else result


def _written_by_other(x: View, ufunc: np.ufunc, other: Any) -> bool:
    """Give `other` its turn at `x op= other`. Python would rebind the name if we declined, so that is an error."""
    version = x._storage.version
    result = _its_turn(other, ufunc, (x, other), out=(x,))
    if result is None:
        return False
    if result is NotImplemented or (result is not x and x._storage.version == version and 0 not in x.shape):
        raise TypeError(
            f"a {type(other).__name__} does not let {ufunc.__name__} write into a stridex array in place; "
            "convert it with `stridex.asarray`, or write `x = x + y` and the like"
        )
    return True


def _weakened(result: V) -> V:
    """An operator on Python numbers alone gives a Python number."""
    result._storage.weak = True
    return result


class Operators(View):
    """Binary operators follow NumPy's protocol, NEP 13."""

    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]

    def _unary(self, ufunc: Ufunc) -> Self:
        result = elementwise(type(self), ufunc, (self,))
        return _weakened(result) if self._weak else result

    def _binary(self, ufunc: Ufunc, theirs: np.ufunc, other: Any, *, reflected: bool = False) -> Self:
        inputs = (other, self) if reflected else (self, other)
        result: Self | None = None if _is_plain(other) else _its_turn(other, theirs, inputs)
        if result is not None:
            return result
        result = elementwise(type(self), ufunc, inputs)
        return _weakened(result) if self._weak and scalar_kind(other) else result

    def _update(self, ufunc: Ufunc, theirs: np.ufunc, other: Any) -> Self:
        if self._is_scalar():
            return self._binary(ufunc, theirs, other)
        return self if not _is_plain(other) and _written_by_other(self, theirs, other) else update(self, ufunc, other)

    def __neg__(self) -> Self:
        return self._unary(ufuncs.NEGATIVE)

    def __pos__(self) -> Self:
        return self._unary(ufuncs.POSITIVE)

    def __abs__(self) -> Self:
        return self._unary(ufuncs.ABS)

    def __invert__(self) -> Self:
        return self._unary(ufuncs.BITWISE_INVERT)

    def __eq__(self, other: Any, /) -> Self:  # type: ignore[override]
        return self._binary(ufuncs.EQUAL, np.equal, other)

    def __ne__(self, other: Any, /) -> Self:  # type: ignore[override]
        return self._binary(ufuncs.NOT_EQUAL, np.not_equal, other)

    def __lt__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.LESS, np.less, other)

    def __le__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.LESS_EQUAL, np.less_equal, other)

    def __gt__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.GREATER, np.greater, other)

    def __ge__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.GREATER_EQUAL, np.greater_equal, other)

    def __add__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.ADD, np.add, other)

    def __radd__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.ADD, np.add, other, reflected=True)

    def __iadd__(self, other: Any, /) -> Self:
        return self._update(ufuncs.ADD, np.add, other)

    def __sub__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.SUBTRACT, np.subtract, other)

    def __rsub__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.SUBTRACT, np.subtract, other, reflected=True)

    def __isub__(self, other: Any, /) -> Self:
        return self._update(ufuncs.SUBTRACT, np.subtract, other)

    def __mul__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.MULTIPLY, np.multiply, other)

    def __rmul__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.MULTIPLY, np.multiply, other, reflected=True)

    def __imul__(self, other: Any, /) -> Self:
        return self._update(ufuncs.MULTIPLY, np.multiply, other)

    def __truediv__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.DIVIDE, np.divide, other)

    def __rtruediv__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.DIVIDE, np.divide, other, reflected=True)

    def __itruediv__(self, other: Any, /) -> Self:
        return self._update(ufuncs.DIVIDE, np.divide, other)

    def __floordiv__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.FLOOR_DIVIDE, np.floor_divide, other)

    def __rfloordiv__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.FLOOR_DIVIDE, np.floor_divide, other, reflected=True)

    def __ifloordiv__(self, other: Any, /) -> Self:
        return self._update(ufuncs.FLOOR_DIVIDE, np.floor_divide, other)

    def __mod__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.REMAINDER, np.remainder, other)

    def __rmod__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.REMAINDER, np.remainder, other, reflected=True)

    def __imod__(self, other: Any, /) -> Self:
        return self._update(ufuncs.REMAINDER, np.remainder, other)

    def __pow__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.POW, np.power, other)

    def __rpow__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.POW, np.power, other, reflected=True)

    def __ipow__(self, other: Any, /) -> Self:
        return self._update(ufuncs.POW, np.power, other)

    def __and__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.BITWISE_AND, np.bitwise_and, other)

    def __rand__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.BITWISE_AND, np.bitwise_and, other, reflected=True)

    def __iand__(self, other: Any, /) -> Self:
        return self._update(ufuncs.BITWISE_AND, np.bitwise_and, other)

    def __or__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.BITWISE_OR, np.bitwise_or, other)

    def __ror__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.BITWISE_OR, np.bitwise_or, other, reflected=True)

    def __ior__(self, other: Any, /) -> Self:
        return self._update(ufuncs.BITWISE_OR, np.bitwise_or, other)

    def __xor__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.BITWISE_XOR, np.bitwise_xor, other)

    def __rxor__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.BITWISE_XOR, np.bitwise_xor, other, reflected=True)

    def __ixor__(self, other: Any, /) -> Self:
        return self._update(ufuncs.BITWISE_XOR, np.bitwise_xor, other)

    def __lshift__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.BITWISE_LEFT_SHIFT, np.left_shift, other)

    def __rlshift__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.BITWISE_LEFT_SHIFT, np.left_shift, other, reflected=True)

    def __ilshift__(self, other: Any, /) -> Self:
        return self._update(ufuncs.BITWISE_LEFT_SHIFT, np.left_shift, other)

    def __rshift__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.BITWISE_RIGHT_SHIFT, np.right_shift, other)

    def __rrshift__(self, other: Any, /) -> Self:
        return self._binary(ufuncs.BITWISE_RIGHT_SHIFT, np.right_shift, other, reflected=True)

    def __irshift__(self, other: Any, /) -> Self:
        return self._update(ufuncs.BITWISE_RIGHT_SHIFT, np.right_shift, other)

    def _function(
        self, ours: Callable[[Any, Any], Any], theirs: np.ufunc, other: Any, *, reflected: bool = False
    ) -> Any:
        inputs = (other, self) if reflected else (self, other)
        result = None if _is_plain(other) else _its_turn(other, theirs, inputs)
        return ours(*inputs) if result is None else result

    def __divmod__(self, other: Any, /) -> tuple[Self, Self]:
        pair: tuple[Self, Self] = self._function(lambda x, y: (x // y, x % y), np.divmod, other)
        return pair

    def __rdivmod__(self, other: Any, /) -> tuple[Self, Self]:
        pair: tuple[Self, Self] = self._function(
            lambda y, x: (x.__rfloordiv__(y), x.__rmod__(y)), np.divmod, other, reflected=True
        )
        return pair

    def __matmul__(self, other: Any, /) -> Self:
        product: Self = self._function(namespace().matmul, np.matmul, other)
        return product

    def __rmatmul__(self, other: Any, /) -> Self:
        product: Self = self._function(namespace().matmul, np.matmul, other, reflected=True)
        return product

    def __imatmul__(self, other: Any, /) -> Self:
        if not _is_plain(other) and _written_by_other(self, np.matmul, other):
            return self
        product = namespace().matmul(self, other)
        check_cast(product.dtype, self.dtype, result_of="matmul")
        if product.shape != self.shape:
            raise ValueError(f"a product of shape {product.shape} cannot be stored in place in shape {self.shape}")
        assign(self, product, self._layout, self._pins)
        return self
