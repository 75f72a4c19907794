"""NumPy's types: `ndarray`, and the scalar types, which serve as dtypes, as casts, and for `isinstance`."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

import stridex as xp
from stridex._array import Array, view_of, wrap
from stridex._core.dtypes import DTypeLike
from stridex._core.layout import ShapeLike
from stridex._core.rules import NUMPY
from stridex._dispatch.entry import Model, entry
from stridex._functions.calling import any_array
from stridex._functions.orders import Order
from stridex._runtime.view import View
from stridex.numpy._arguments import numpy_entry
from stridex.numpy._creation import empty
from stridex.numpy._views import as_strided


class _ScalarType(type):
    """Each scalar type has NumPy's type of that name as its only base, so it works as that dtype, and equals it."""

    def __new__(cls, name: str, _: tuple[type, ...], members: dict[str, Any]) -> Any:
        return super().__new__(cls, name, (getattr(np, name),), members | {"__module__": "stridex.numpy"})

    @partial(entry, floor=NUMPY, model=Model(lambda cls, *given: cls.__base__(*given)))
    def __call__(cls, value: object = 0, /, *imaginary: Any) -> Array:
        dtype: np.dtype[Any] = np.dtype(cls.__base__)
        if imaginary or isinstance(value, str | bytes):
            value = dtype.type(value, *imaginary)
        x = xp.asarray(value, dtype=dtype, copy=True if getattr(value, "shape", None) == () else None)
        return x if x.shape else wrap(View.of(view_of(x).storage, "scalar"))

    def __instancecheck__(cls, value: object) -> bool:
        if isinstance(value, Array):
            return view_of(value).role == "scalar" and issubclass(value.dtype.type, cls)
        return issubclass(type(value), cls)

    def __subclasscheck__(cls, other: type) -> bool:
        return issubclass(other, cls.__mro__[1])

    def __eq__(cls, other: object) -> Any:
        return True if other is cls or other is cls.__base__ else NotImplemented

    def __hash__(cls) -> int:
        return hash(cls.__base__)


@numpy_entry
def new_ndarray(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    buffer: object = None,
    offset: int = 0,
    strides: Sequence[int] | None = None,
    order: Order = None,
) -> Array:
    """What a call of `ndarray` gives."""
    if buffer is not None:
        memory: Any = np.asarray(buffer, copy=False) if isinstance(buffer, Array) else buffer
        return any_array(np.ndarray(shape, dtype, memory, offset, strides, order))  # type: ignore[arg-type]
    x = empty(shape, dtype, order)
    return x if strides is None else as_strided(x, x.shape, strides)


if TYPE_CHECKING:
    ndarray = Array

    class generic(Array):
        def __init__(self, value: object = 0, /, *imaginary: float) -> None: ...

else:
    from stridex._array.array import ndarray as ndarray

    class generic(metaclass=_ScalarType):
        """Any scalar."""


class number(generic):
    """Any scalar but a boolean."""


class integer(number):
    """Any integer."""


class signedinteger(integer):
    """Any signed integer."""


class unsignedinteger(integer):
    """Any unsigned integer."""


class inexact(number):
    """Any real or complex floating number."""


class floating(inexact):
    """Any real floating number."""


class complexfloating(inexact):
    """Any complex number."""


class bool_(generic):
    """A truth value."""


class int8(signedinteger):
    """A signed integer of 8 bits."""


class int16(signedinteger):
    """A signed integer of 16 bits."""


class int32(signedinteger):
    """A signed integer of 32 bits."""


class int64(signedinteger):
    """A signed integer of 64 bits."""


class uint8(unsignedinteger):
    """An unsigned integer of 8 bits."""


class uint16(unsignedinteger):
    """An unsigned integer of 16 bits."""


class uint32(unsignedinteger):
    """An unsigned integer of 32 bits."""


class uint64(unsignedinteger):
    """An unsigned integer of 64 bits."""


class float16(floating):
    """A floating number of 16 bits."""


class float32(floating):
    """A floating number of 32 bits."""


class float64(floating):
    """A floating number of 64 bits."""


class complex64(complexfloating):
    """A complex number of 64 bits."""


class complex128(complexfloating):
    """A complex number of 128 bits."""


# The C names, with their widths on 64-bit Linux and macOS.
byte = int8
short = int16
intc = int32
int_ = int64
intp = int64
long = int64
longlong = int64
ubyte = uint8
ushort = uint16
uintc = uint32
uint = uint64
uintp = uint64
ulong = uint64
ulonglong = uint64
half = float16
single = float32
double = float64
csingle = complex64
cdouble = complex128
