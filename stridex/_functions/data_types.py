"""The standard's dtypes, its functions of dtypes, and its inspection interface."""

import builtins
import dataclasses

import jax
import jax.numpy as jnp
import numpy as np

from stridex._array import ArrayLike
from stridex._core import dtypes as _dtypes
from stridex._core.dtypes import DType, DTypeLike, scalar_kind
from stridex._runtime.placement import Device, default_device
from stridex._runtime.tracing import is_tracing

bool = _dtypes.bool_
int8 = _dtypes.int8
int16 = _dtypes.int16
int32 = _dtypes.int32
int64 = _dtypes.int64
uint8 = _dtypes.uint8
uint16 = _dtypes.uint16
uint32 = _dtypes.uint32
uint64 = _dtypes.uint64
bfloat16 = _dtypes.bfloat16
float16 = _dtypes.float16
float32 = _dtypes.float32
float64 = _dtypes.float64
complex64 = _dtypes.complex64
complex128 = _dtypes.complex128

Kind = DTypeLike | tuple[DTypeLike, ...]

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


@dataclasses.dataclass(frozen=True)
class FloatInfo:
    """The limits of a floating dtype, as Python numbers."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType

    @property
    def tiny(self) -> float:
        """NumPy's name for `smallest_normal`."""
        return self.smallest_normal


@dataclasses.dataclass(frozen=True)
class IntegerInfo:
    """The limits of an integer dtype, as Python ints."""

    bits: int
    max: int
    min: int
    dtype: DType


def _dtype_of(value: object) -> DType:
    """The dtype of an array, or the one that `value` names; a Python scalar has the default of its kind."""
    if scalar_kind(value):
        return _dtypes.result_type(value)
    if isinstance(value, type) or not hasattr(value, "dtype"):
        return _dtypes.as_dtype(value)
    return _dtypes.as_dtype(value.dtype)


def can_cast(from_: DTypeLike | ArrayLike, to: DTypeLike, /) -> builtins.bool:
    """Whether the cast is safe by NumPy's rules, which agree with the standard's promotion within a kind.

    >>> xp.can_cast(xp.uint8, xp.int16), xp.can_cast(xp.int64, xp.float32)
    (True, False)
    """
    if scalar_kind(from_):
        raise TypeError(f"can_cast needs a dtype or an array, got the Python scalar {from_!r}")
    return np.can_cast(_dtype_of(from_), _dtypes.as_dtype(to))


def finfo(type: DTypeLike | ArrayLike, /) -> FloatInfo:
    """The limits of a floating dtype, or of the parts of a complex one.

    >>> xp.finfo(xp.complex64).eps
    1.1920928955078125e-07
    """
    dtype = _dtype_of(type)
    if _dtypes.kind(dtype) not in "fc":
        raise ValueError(f"finfo needs a floating dtype, got {dtype}; for an integer dtype use iinfo")
    info = jnp.finfo(dtype)
    return FloatInfo(info.bits, float(info.eps), float(info.max), float(info.min), float(info.tiny), info.dtype)


def iinfo(type: DTypeLike | ArrayLike, /) -> IntegerInfo:
    """The limits of an integer dtype."""
    dtype = _dtype_of(type)
    if _dtypes.kind(dtype) not in "iu":
        raise ValueError(f"iinfo needs an integer dtype, got {dtype}; for a floating dtype use finfo")
    info = np.iinfo(dtype)
    return IntegerInfo(info.bits, info.max, info.min, dtype)


def isdtype(dtype: DTypeLike, kind: Kind) -> builtins.bool:
    """Whether `dtype` is of `kind`: a dtype, the name of a family, or a tuple of those.

    >>> xp.isdtype(xp.uint8, ("integral", xp.float32))
    True
    """
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if isinstance(dtype, str) or (hasattr(dtype, "dtype") and not isinstance(dtype, type)):
        raise TypeError(f"isdtype needs a dtype, got {type(dtype).__name__}")
    if not isinstance(kind, str):
        return _dtypes.as_dtype(dtype) == _dtypes.as_dtype(kind)
    if kind not in _KINDS:
        raise ValueError(f"kind must be a dtype or one of {', '.join(map(repr, _KINDS))}; got {kind!r}")
    return _dtypes.kind(_dtypes.as_dtype(dtype)) in _KINDS[kind]


def result_type(*arrays_and_dtypes: ArrayLike | DTypeLike) -> DType:
    """The dtype that the arguments promote to. Python scalars raise the kind, never the width.

    >>> xp.result_type(xp.int8, xp.uint8), xp.result_type(xp.float16, 1.0)
    (dtype('int16'), dtype('float16'))
    """
    if not arrays_and_dtypes:
        raise ValueError("result_type needs at least one array or dtype")
    return _dtypes.result_type(*(x if scalar_kind(x) else _dtype_of(x) for x in arrays_and_dtypes))


_STANDARD_DTYPES = {dtype.name: dtype for dtype in _dtypes.ALL if dtype not in (_dtypes.float16, _dtypes.bfloat16)}


class Info:
    """What this namespace can do, here and now."""

    def capabilities(self) -> dict[str, builtins.bool | int]:
        """Under a JAX transform, no shape may depend on values."""
        eager = not is_tracing()
        return {"boolean indexing": eager, "data-dependent shapes": eager, "max dimensions": 64}

    def default_device(self) -> Device:
        """The device on which new arrays are made."""
        return default_device()

    def default_dtypes(self, *, device: Device = None) -> dict[str, DType]:
        """32-bit dtypes, or 64-bit ones when `jax_enable_x64` is set."""
        kinds = {"real floating": "f", "complex floating": "c", "integral": "i", "indexing": "i"}
        return {name: _dtypes.default_dtype(kind) for name, kind in kinds.items()}

    def devices(self) -> tuple[Device, ...]:
        """This process's devices of JAX's default backend, and the default device if it is of another."""
        return tuple(dict.fromkeys([*jax.local_devices(), default_device()]))

    def dtypes(self, *, device: Device = None, kind: Kind | None = None) -> dict[str, DType]:
        """The standard's dtypes of `kind`, by name. The 64-bit ones work whatever `jax_enable_x64` says."""
        return {name: dtype for name, dtype in _STANDARD_DTYPES.items() if kind is None or isdtype(dtype, kind)}


def __array_namespace_info__() -> Info:
    """Capabilities, devices and dtypes.

    >>> xp.__array_namespace_info__().default_dtypes()["real floating"]
    dtype('float32')
    """
    return Info()
