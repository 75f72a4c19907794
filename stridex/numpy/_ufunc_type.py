"""`ufunc`: one of NumPy's ufuncs, which gives stridex arrays whatever it is given."""

from types import EllipsisType
from typing import Any, Generic, TypeVar

import numpy as np

from stridex._array import Array, ArrayLike
from stridex._array.array import ndarray
from stridex._core.dtypes import ALL, SCALAR_KINDS, DTypeLike, bfloat16
from stridex._core.layout import Axes
from stridex._core.rules import NUMPY, entered
from stridex._dispatch import elementwise as plans
from stridex._dispatch.entry import Model, entry
from stridex._dispatch.functions import constant, planned
from stridex._kernels.numpy_elementwise import ELEMENTWISE
from stridex._runtime.executor import is_on
from stridex._runtime.float_errors import are_wanted
from stridex._runtime.host import quietly
from stridex.numpy._arguments import NO_VALUE, Out
from stridex.numpy._creation import asarray
from stridex.numpy._ufunc_table import COMPUTE, Compute
from stridex.numpy._ufuncs import COMMON_TYPES, enter

R = TypeVar("R")

_SCALARS = {*SCALAR_KINDS, *(dtype.type for dtype in ALL if dtype != bfloat16)}
_COMMON = COMMON_TYPES | _SCALARS
_as_array = entry(asarray, NUMPY)


@constant
class ufunc(Generic[R]):
    """An elementwise function with NumPy's keywords and methods.

    >>> import stridex.numpy as np
    >>> np.add.outer(np.int32([10, 20]), np.int32([1, 2]))
    array([[11, 12],
           [21, 22]], dtype=int32)
    """

    def __init__(self, model: np.ufunc, compute: Compute | None = None) -> None:
        self._model, self._compute = model, compute or COMPUTE[model]
        self._kernel = None if compute else ELEMENTWISE.get(model)
        self._entered = entry(self._compute, NUMPY, Model(model))
        self.without_rules = model  # which dispatches by its operands
        self.__name__ = self.__qualname__ = (compute or model).__name__
        self.nin, self.nout, self.nargs, self.identity = model.nin, model.nout, model.nargs, model.identity
        self.types, self.ntypes, self.signature = model.types, model.ntypes, model.signature

    def __repr__(self) -> str:
        return f"<ufunc {self.__name__!r}>"

    def __reduce__(self) -> str:
        return self.__name__

    __module__ = "stridex.numpy"

    def _run(self, method: str, inputs: tuple[Any, ...], out: Any, keywords: dict[str, Any]) -> Any:
        if out is not None and out is not ...:
            keywords["out"] = out if isinstance(out, tuple) else (out,)
            if len(keywords["out"]) != self.nout:
                raise (ValueError if isinstance(out, tuple) else TypeError)(f"{self.__name__} has {self.nout} outputs")
        result = enter(self._model, method, inputs, keywords, NUMPY)
        if result is NotImplemented:  # an operand of another type decides
            given = {name: value for name, value in keywords.items() if value is not NO_VALUE}
            return getattr(self._model, method)(*inputs, **given)
        if out is ...:
            return tuple(map(_as_array, result)) if isinstance(result, tuple) else _as_array(result)
        return result

    def __call__(self, *args: ArrayLike | None, out: Out | tuple[Out, ...] | EllipsisType = None, **keywords: Any) -> R:
        """Apply it. The outputs may follow the operands; `keywords` are `where`, `dtype`, `casting` and `order`."""
        count = self.nin
        if len(args) == count and out is None and not keywords:
            types = {*map(type, args)}
            if ndarray in types:
                if types <= _COMMON and self._kernel and (result := plans.apply(self._kernel, args)) is not None:
                    return result  # type: ignore[no-any-return]
            elif types <= _SCALARS and self._kernel and is_on() and not entered.get():
                result = self._model(*args) if are_wanted() else quietly().run(self._model, *args)
                return result  # type: ignore[no-any-return]
            if types <= _COMMON:
                return self._entered(*args)  # type: ignore[return-value]
        if not count <= len(args) <= self.nargs or (len(args) > count and out is not None):
            raise TypeError(
                f"{self.__name__} takes {count} operands and {self.nout} outputs, got {len(args)} arguments"
            )
        outputs = (*args[count:], *[None] * (self.nargs - len(args))) if len(args) > count else out
        result = self._run("__call__", args[:count], outputs, keywords)
        return result  # type: ignore[no-any-return]

    def _needs_two_operands(self, method: str) -> None:
        if self.signature is not None:
            raise RuntimeError(f"{self.__name__} is not elementwise, so it has no `{method}`")
        if (self.nin, self.nout) != (2, 1):
            raise ValueError(f"`{method}` needs a ufunc of two operands and one result, which {self.__name__} is not")

    @planned
    def reduce(
        self,
        array: ArrayLike,
        /,
        axis: Axes = 0,
        dtype: DTypeLike | None = None,
        out: Out | tuple[Out] | EllipsisType = None,
        keepdims: bool = False,
        initial: ArrayLike | None = NO_VALUE,
        where: ArrayLike = True,
    ) -> Array:
        """Fold it over `axis`."""
        self._needs_two_operands("reduce")
        keywords = {"axis": axis, "dtype": dtype, "keepdims": keepdims, "initial": initial, "where": where}
        result: Array = self._run("reduce", (array,), out, keywords)
        return result

    @planned
    def accumulate(
        self, array: ArrayLike, /, axis: int = 0, dtype: DTypeLike | None = None, out: Out | tuple[Out] = None
    ) -> Array:
        """Every partial result of folding it along `axis`."""
        self._needs_two_operands("accumulate")
        result: Array = self._run("accumulate", (array,), out, {"axis": axis, "dtype": dtype})
        return result

    def reduceat(
        self,
        array: ArrayLike,
        /,
        indices: ArrayLike,
        axis: int = 0,
        dtype: DTypeLike | None = None,
        out: Out | tuple[Out] = None,
    ) -> Array:
        """Fold it from each of `indices` to the next."""
        self._needs_two_operands("reduceat")
        result: Array = self._run("reduceat", (array, indices), out, {"axis": axis, "dtype": dtype})
        return result

    @planned
    def outer(self, A: ArrayLike, B: ArrayLike, /, *, out: Out | tuple[Out, ...] = None, **keywords: Any) -> R:
        """Apply it to every pair of an element of `A` and one of `B`."""
        if self.signature is not None or self.nin != 2:
            raise (TypeError if self.signature else ValueError)(f"{self.__name__} has no `outer`")
        result: R = self._run("outer", (A, B), out, keywords)
        return result

    def at(self, a: Array, indices: object, b: ArrayLike | None = None, /) -> None:
        """Apply it in place at `indices`, once for each time that a position is named."""
        if (b is None) != (self.nin == 1):
            raise ValueError(f"{self.__name__}.at takes {'no' if self.nin == 1 else 'a'} second operand")
        self._run("at", (a, indices) if b is None else (a, indices, b), None, {})
