"""The array's methods that are NumPy's functions under another spelling."""

from collections.abc import Callable
from typing import Protocol, Self

from stridex._access.write import assign
from stridex._array.python_methods import part_of
from stridex._array.spelling import spelling
from stridex._core.dtypes import Casting, DTypeLike, as_dtype, check_cast
from stridex._core.layout import Axes, ShapeLike
from stridex._dispatch.entry import method
from stridex._dispatch.functions import planned
from stridex._runtime.handle import H, Handle, view_of
from stridex._runtime.placement import Device


class _Method(Protocol):
    def __get__(self, x: H, owner: type | None = None, /) -> Callable[..., H]: ...


def _method(name: str) -> _Method:
    """NumPy's function `name`, with the array as its first argument."""

    def call(self: H, *args: object, **kwargs: object) -> H:
        result: H = getattr(spelling().functions, name)(self, *args, **kwargs)
        return result

    call.__name__, call.__qualname__, call.__doc__ = name, f"NumPyMethods.{name}", f"As `numpy.{name}`."
    return method(planned(call))


class NumPyMethods(Handle):
    __slots__ = ()

    def _apply(self, name: str, /, *args: object, **kwargs: object) -> Self:
        result: Self = getattr(spelling().functions, name)(self, *args, **kwargs)
        return result

    all = _method("all")
    any = _method("any")
    argmax = _method("argmax")
    argmin = _method("argmin")
    argpartition = _method("argpartition")
    argsort = _method("argsort")
    cumprod = _method("cumprod")
    cumsum = _method("cumsum")
    dot = _method("dot")
    max = _method("max")
    mean = _method("mean")
    min = _method("min")
    prod = _method("prod")
    repeat = _method("repeat")
    round = _method("round")
    searchsorted = _method("searchsorted")
    std = _method("std")
    sum = _method("sum")
    take = _method("take")
    trace = _method("trace")
    var = _method("var")

    @method
    @planned
    def clip(self, min: object = None, max: object = None, out: object = None, **kwargs: object) -> Self:
        """As `numpy.clip`."""
        return self._apply("clip", min, max, out, **kwargs)

    @method
    @planned
    def conjugate(self, *args: object, **kwargs: object) -> Self:
        """As `numpy.conjugate`."""
        if self._view.storage.tracing.exact is not None:
            return part_of(self, "conjugate")
        is_same = self._rules.are_numpys and self._view.dtype.kind != "c" and not (args or kwargs)
        return self if is_same else self._apply("conjugate", *args, **kwargs)

    @method
    def conj(self, *args: object, **kwargs: object) -> Self:
        """As `numpy.conj`."""
        return self.conjugate(*args, **kwargs)

    @method
    def choose(self, choices: object, out: object = None, mode: str = "raise") -> Self:
        """As `numpy.choose`."""
        return self._apply("choose", choices, out, mode)

    @method
    def compress(self, condition: object, axis: int | None = None, out: object = None) -> Self:
        """As `numpy.compress`."""
        selected: Self = spelling().functions.compress(condition, self, axis, out)
        return selected

    @method
    def nonzero(self) -> tuple[Self, ...]:
        """As `numpy.nonzero`."""
        return tuple(spelling().functions.nonzero(self))

    @method
    def put(self, indices: object, values: object, mode: str = "raise") -> None:
        """As `numpy.put`."""
        self._apply("put", indices, values, mode)

    @method
    def sort(self, *args: object, **kwargs: object) -> None:
        """As `numpy.sort`, in place."""
        assign(self._view, self._apply("sort", *args, **kwargs))

    @method
    def partition(self, *args: object, **kwargs: object) -> None:
        """As `numpy.partition`, in place."""
        assign(self._view, self._apply("partition", *args, **kwargs))

    @method
    @planned
    def copy(self, order: str = "C") -> Self:
        """An independent array with the same values: C-ordered, unless `order` asks for Fortran's."""
        return self._apply("copy", order) if self._view.role == "array" else self.astype(self._view.dtype)

    @method
    @planned
    def astype(
        self,
        dtype: DTypeLike,
        order: str = "K",
        casting: Casting = "unsafe",
        subok: bool = True,
        copy: bool = True,
        *,
        device: Device = None,
    ) -> Self:
        """As `stridex.astype`, with NumPy's `order` and `casting`."""
        if casting != "unsafe":
            check_cast(self._view.dtype, as_dtype(dtype), casting)
        converted = self._apply("astype", dtype, copy=copy, device=device)
        return converted if order == "K" or not converted._view.shape else converted._apply("asarray", order=order)  # noqa: SLF001

    @method
    @planned
    def reshape(self, *shape: ShapeLike, order: str = "C", copy: bool | None = None) -> Self:
        """The same elements in another shape: a view when the strides allow."""
        if not shape:
            raise TypeError("reshape needs a shape")
        return self._apply("reshape", shape[0] if len(shape) == 1 else shape, order, copy=copy)

    @method
    @planned
    def ravel(self, order: str = "C") -> Self:
        """The elements along one axis: a view if they are contiguous."""
        return self._apply("ravel", order)

    @method
    @planned
    def flatten(self, order: str = "C") -> Self:
        """A copy of the elements along one axis."""
        flat = self.ravel(order)
        return flat.copy() if view_of(flat).storage is self._view.storage else flat

    @method
    @planned
    def transpose(self, *axes: Axes) -> Self:
        """A view with the axes in the order given, or reversed."""
        return self._apply("transpose", axes[0] if len(axes) == 1 else axes or None)

    @method
    @planned
    def swapaxes(self, axis1: int, axis2: int, /) -> Self:
        """A view with two axes swapped."""
        return self._apply("swapaxes", axis1, axis2)

    @method
    @planned
    def squeeze(self, axis: Axes = None) -> Self:
        """A view without the given axes of length 1, or without all of them."""
        return self._apply("squeeze", axis)

    @method
    @planned
    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Self:
        """A read-only view of a diagonal."""
        return self._apply("diagonal", offset, axis1, axis2)
