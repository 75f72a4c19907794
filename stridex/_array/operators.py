"""Python's operators on arrays."""

import operator as op
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from numbers import Rational
from types import FunctionType
from typing import Any, Self

import jax
import numpy as np

from stridex._access.mixed import Mixed, each, is_mixed, mixed_of
from stridex._access.transfer import item_of, materialize, note_demand, to_jax
from stridex._access.write import assign
from stridex._array.python_methods import as_python
from stridex._array.spelling import spelling
from stridex._compute import numbers
from stridex._compute.elementwise import elementwise, update
from stridex._core.dtypes import DType, check_cast, scalar_kind
from stridex._core.layout import may_match
from stridex._dispatch import elementwise as plans
from stridex._dispatch.entry import Model, entry
from stridex._dispatch.functions import launches_planned
from stridex._kernels import elementwise as ufuncs
from stridex._kernels.ufunc import Ufunc
from stridex._runtime.handle import H, Handle, view_of
from stridex._runtime.view import View

_PLAIN = (Handle, int, float, complex, np.generic, jax.Array, list, tuple, range)
_DEFAULT_UFUNC = np.ndarray.__array_ufunc__
_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__", "__dlpack__")
_PYTHON: dict[Ufunc, Callable[..., Any]] = {
    ufuncs.NEGATIVE: op.neg,
    ufuncs.POSITIVE: op.pos,
    ufuncs.ABS: op.abs,
    ufuncs.BITWISE_INVERT: op.invert,
    ufuncs.EQUAL: op.eq,
    ufuncs.NOT_EQUAL: op.ne,
    ufuncs.LESS: op.lt,
    ufuncs.LESS_EQUAL: op.le,
    ufuncs.GREATER: op.gt,
    ufuncs.GREATER_EQUAL: op.ge,
    ufuncs.ADD: op.add,
    ufuncs.SUBTRACT: op.sub,
    ufuncs.MULTIPLY: op.mul,
    ufuncs.DIVIDE: op.truediv,
    ufuncs.FLOOR_DIVIDE: op.floordiv,
    ufuncs.POW: op.pow,
    ufuncs.REMAINDER: op.mod,
    ufuncs.BITWISE_AND: op.and_,
    ufuncs.BITWISE_OR: op.or_,
    ufuncs.BITWISE_XOR: op.xor,
    ufuncs.BITWISE_LEFT_SHIFT: op.lshift,
    ufuncs.BITWISE_RIGHT_SHIFT: op.rshift,
}


def _is_plain(other: object) -> bool:
    return type(other) is np.ndarray or isinstance(other, _PLAIN)


def _has_own_operators(other: object) -> bool:
    """Such as `np.matrix`, whose `*` is a matrix product, or a sparse array. Those know only `ndarray`s."""
    cls = type(other)
    is_subclass = issubclass(cls, np.ndarray) and cls not in (np.ndarray, np.memmap)
    return cls.__module__.startswith("scipy.sparse.") or (is_subclass and cls.__array_ufunc__ is _DEFAULT_UFUNC)  # type: ignore[attr-defined]


def _is_array_like(other: object) -> bool:
    if isinstance(other, (str, bytes)):
        return False
    if isinstance(other, Sequence) or any(hasattr(other, name) for name in _ARRAY_PROTOCOLS):
        return True
    try:
        memoryview(other)  # type: ignore[arg-type]
    except TypeError:
        return False
    return True


def _outranks(other: object) -> bool:
    """NumPy's older way to ask for a turn. PyTorch's tensors ask too, but know nothing of other arrays."""
    if isinstance(other, np.ma.MaskedArray):
        return True
    return not hasattr(other, "__dlpack__") and getattr(other, "__array_priority__", 0) > 0


def _its_turn(other: object, ufunc: np.ufunc, inputs: tuple[object, object], **keywords: object) -> Any:
    """What an operand that overrides NumPy's ufuncs makes of one; `None` if it leaves the work to us."""
    override: Callable[..., object] | None = getattr(type(other), "__array_ufunc__", _DEFAULT_UFUNC)
    if override is _DEFAULT_UFUNC:
        return None if _is_array_like(other) and (keywords or not _outranks(other)) else NotImplemented
    if hasattr(other, "__pandas_priority__") and not keywords:  # pandas takes another type for a list of its rows
        return ufunc(*(np.asarray(each) if isinstance(each, Handle) else each for each in inputs))
    result = NotImplemented if override is None else override(other, ufunc, "__call__", *inputs, **keywords)
    # pandas and subclasses of ndarray decline when another operand overrides ufuncs too. Python would give them a
    # second turn, but not at an in-place operator, and an ndarray would only ask us again.
    declined = result is NotImplemented and override is not None and _is_array_like(other)
    return None if declined and (keywords or isinstance(other, np.ndarray)) else result


def _written_by_other(x: Handle, ufunc: np.ufunc, other: object) -> bool:
    """Give `other` its turn at `x op= other`. Python would rebind the name if we declined, so that is an error."""
    version = view_of(x).storage.version
    result = _its_turn(other, ufunc, (x, other), out=(x,))
    if result is None:
        return False
    if result is NotImplemented or (
        result is not x and view_of(x).storage.version == version and 0 not in view_of(x).shape
    ):
        raise TypeError(
            f"a {type(other).__name__} does not let {ufunc.__name__} write into a stridex array in place; "
            "convert it with `stridex.asarray`, or write `x = x + y` and the like"
        )
    return True


def _is_count(view: View) -> bool:
    return view.role != "array" and view.dtype.kind in "iu"


def _by_pythons_rules(number: H, ufunc: Ufunc, operands: Sequence[object]) -> H:
    result: Any = numbers.compute(_PYTHON[ufunc], operands)
    return number._wrap(result) if isinstance(result, View) else result  # noqa: SLF001


def _mixed(operation: Callable[..., Any], first: Any, second: Any) -> Any:
    """An operator on a scalar of several types. If they all take the other operand's dtype, it needs no branch."""
    if (mixed := mixed_of(first)) is not None and (plain := mixed.beside(second)) is not None:
        return operation(first._wrap(plain), second)  # noqa: SLF001
    if (mixed := mixed_of(second)) is not None and (plain := mixed.beside(first)) is not None:
        return operation(first, second._wrap(plain))  # noqa: SLF001
    return each(operation, first, second)


def _unary(ufunc: Ufunc) -> Callable[[H], H]:
    @partial(entry, model=Model(_PYTHON[ufunc]))
    @launches_planned
    def below(self: H, /) -> H:
        if type(self._view) is Mixed:
            return each(_PYTHON[ufunc], self)  # type: ignore[no-any-return]
        if self._view.storage.tracing.exact is not None:
            return _by_pythons_rules(self, ufunc, (self,))
        return self._wrap(elementwise(ufunc, (self,), "number" if self.__is_number__() else "scalar"))

    def operator(self: H, /) -> H:
        result: H | None = plans.apply(ufunc, (self,))
        return below(self) if result is None else result

    return operator


def _binary(ufunc: Ufunc, theirs: np.ufunc, *, reflected: bool = False) -> Callable[[H, object], H]:
    def operator(self: H, other: object, /) -> H:
        inputs = (other, self) if reflected else (self, other)
        if type(self._view) is Mixed or is_mixed(other):
            return _mixed(_PYTHON[ufunc], *inputs) if _is_plain(other) else NotImplemented
        if self._view.storage.tracing.exact is not None and not scalar_kind(other):
            if isinstance(other, Sequence) or other is None:
                return NotImplemented  # type: ignore[no-any-return]
            if isinstance(other, Rational | Decimal) and not isinstance(other, np.generic):
                known = as_python(self)
                return _PYTHON[ufunc](*((other, known) if reflected else (known, other)))  # type: ignore[no-any-return]
        if isinstance(other, list | tuple) and ufunc is ufuncs.MULTIPLY and _is_count(self._view):
            return NotImplemented  # type: ignore[no-any-return]  # so that Python repeats the sequence
        if other is None and theirs in (np.equal, np.not_equal):
            constant = (ufuncs.LOGICAL_AND, False) if theirs is np.equal else (ufuncs.LOGICAL_OR, True)
            return self._wrap(elementwise(constant[0], (self, constant[1]), "scalar"))
        if self.__is_number__() and scalar_kind(other) and any(map(numbers.is_exact, inputs)):
            return _by_pythons_rules(self, ufunc, inputs)
        if _has_own_operators(other):
            return _PYTHON[ufunc](*[np.asarray(x) if x is self else x for x in inputs])  # type: ignore[no-any-return]
        result: H | None = None if _is_plain(other) else _its_turn(other, theirs, inputs)
        if result is not None:
            return result
        numbers_only = self.__is_number__() and scalar_kind(other)
        return self._wrap(elementwise(ufunc, inputs, "number" if numbers_only else "scalar"))

    model = (lambda x, y: _PYTHON[ufunc](y, x)) if reflected else _PYTHON[ufunc]
    return plans.binary(ufunc, entry(launches_planned(operator), model=Model(model)), reflected=reflected)


def _arithmetic(
    ufunc: Ufunc, theirs: np.ufunc
) -> tuple[Callable[[H, object], H], Callable[[H, object], H], Callable[[H, object], H]]:
    """An operator, its reflection, and its form in place."""
    forward, augmented = _binary(ufunc, theirs), getattr(op, f"i{_PYTHON[ufunc].__name__.rstrip('_')}")

    @partial(entry, model=Model(augmented))
    @launches_planned
    def change(x: Handle, other: object) -> None:
        update(view_of(x), ufunc, other)

    def in_place(self: H, other: object, /) -> H:
        if type(self._view) is Mixed:
            return entry(_mixed)(augmented, self, other) if _is_plain(other) else NotImplemented
        if self._view.role != "array":
            return forward(self, other)
        if is_mixed(other):
            _mixed(lambda x, y: augmented(x, y) is None, self, other)
        elif _is_plain(other) or not _written_by_other(self, theirs, other):
            change(self, other)
        return self

    return forward, _binary(ufunc, theirs, reflected=True), plans.binary(ufunc, in_place, in_place=True)


class Operators(Handle):
    """Binary operators follow NumPy's protocol, NEP 13."""

    __slots__ = ()

    def __hash__(self) -> int:
        """A scalar hashes as its number does, and is read-only from then on."""
        view = self._view
        if view.role == "array" or view.is_traced:
            note_demand(view)
            what = "an array" if view.role == "array" else "a traced scalar"
            raise TypeError(f"unhashable type: 'Array'; only a scalar with a value hashes, and this is {what}")
        value = item_of(view)
        if view.writeable:  # a view of it may still be written, so it moves to a storage of its own
            with jax.core.eval_context():
                view = materialize(view, view.role)
            view.writeable = False
            self._view = view
        return hash(value) if value == value else id(self)

    def __as_number__(self, dtype: DType) -> jax.Array:
        return to_jax(self._view) if self._view.storage.tracing.exact is None else numbers.converted(self._view, dtype)

    __neg__ = _unary(ufuncs.NEGATIVE)
    __pos__ = _unary(ufuncs.POSITIVE)
    __abs__ = _unary(ufuncs.ABS)
    __invert__ = _unary(ufuncs.BITWISE_INVERT)
    __eq__ = _binary(ufuncs.EQUAL, np.equal)  # type: ignore[assignment]
    __ne__ = _binary(ufuncs.NOT_EQUAL, np.not_equal)  # type: ignore[assignment]
    __lt__ = _binary(ufuncs.LESS, np.less)
    __le__ = _binary(ufuncs.LESS_EQUAL, np.less_equal)
    __gt__ = _binary(ufuncs.GREATER, np.greater)
    __ge__ = _binary(ufuncs.GREATER_EQUAL, np.greater_equal)
    __add__, __radd__, __iadd__ = _arithmetic(ufuncs.ADD, np.add)
    __sub__, __rsub__, __isub__ = _arithmetic(ufuncs.SUBTRACT, np.subtract)
    __mul__, __rmul__, __imul__ = _arithmetic(ufuncs.MULTIPLY, np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic(ufuncs.DIVIDE, np.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _arithmetic(ufuncs.FLOOR_DIVIDE, np.floor_divide)
    __mod__, __rmod__, __imod__ = _arithmetic(ufuncs.REMAINDER, np.remainder)
    _power, __rpow__, __ipow__ = _arithmetic(ufuncs.POW, np.power)
    __and__, __rand__, __iand__ = _arithmetic(ufuncs.BITWISE_AND, np.bitwise_and)
    __or__, __ror__, __ior__ = _arithmetic(ufuncs.BITWISE_OR, np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _arithmetic(ufuncs.BITWISE_XOR, np.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = _arithmetic(ufuncs.BITWISE_LEFT_SHIFT, np.left_shift)
    __rshift__, __rrshift__, __irshift__ = _arithmetic(ufuncs.BITWISE_RIGHT_SHIFT, np.right_shift)

    def __pow__(self, other: object, modulus: object = None, /) -> Self:
        if modulus is None:
            return self._power(other)
        if self._view.storage.tracing.exact is None:
            return NotImplemented
        power: Self = pow(*map(as_python, (self, other, modulus)))
        return power

    def _function(
        self, ours: Callable[..., object], theirs: np.ufunc, other: object, *, reflected: bool = False
    ) -> Any:
        inputs = (other, self) if reflected else (self, other)
        if _has_own_operators(other):
            operation: Any = op.matmul if theirs is np.matmul else divmod
            return operation(*[np.asarray(x) if x is self else x for x in inputs])
        result = None if _is_plain(other) else _its_turn(other, theirs, inputs)
        return ours(*inputs) if result is None else result

    def __divmod__(self, other: object, /) -> tuple[Self, Self]:
        pair: tuple[Self, Self] = self._function(lambda x, y: (x // y, x % y), np.divmod, other)
        return pair

    def __rdivmod__(self, other: object, /) -> tuple[Self, Self]:
        pair: tuple[Self, Self] = self._function(
            lambda y, x: (x.__rfloordiv__(y), x.__rmod__(y)), np.divmod, other, reflected=True
        )
        return pair

    def __matmul__(self, other: object, /) -> Self:
        if (found := plans.matmul(self, other)) is not None:
            return found  # type: ignore[no-any-return]
        product: Self = self._function(spelling().matmul, np.matmul, other)
        return product

    def __rmatmul__(self, other: object, /) -> Self:
        product: Self = self._function(spelling().matmul, np.matmul, other, reflected=True)
        return product

    @partial(entry, model=Model(op.imatmul))
    def __imatmul__(self, other: object, /) -> Self:
        if not _is_plain(other) and _written_by_other(self, np.matmul, other):
            return self
        product = spelling().matmul(self, other)
        check_cast(product.dtype, self._view.dtype, result_of="matmul")
        if not may_match(product.shape, self._view.shape):
            raise ValueError(
                f"a product of shape {product.shape} cannot be stored in place in shape {self._view.shape}"
            )
        assign(self._view, product)
        return self


# Tracebacks show a method by its name, and pickle finds it so.
for _name, _member in vars(Operators).items():
    if isinstance(_member, FunctionType):
        _member.__name__, _member.__qualname__ = _name, f"Operators.{_name}"
