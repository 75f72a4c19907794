"""The 15 dtypes, their defaults, promotion, and the conversion of Python scalars."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from typing import Any, Literal, TypeAlias

import jax
import numpy as np

from stridex._core import rules

DType: TypeAlias = np.dtype[Any]
DTypeLike: TypeAlias = np.dtype[Any] | type[Any] | str
HostArray: TypeAlias = np.ndarray[Any, Any]
Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]
Scalar: TypeAlias = bool | int | float | complex

bool_: DType = np.dtype("bool")
int8: DType = np.dtype("int8")
int16: DType = np.dtype("int16")
int32: DType = np.dtype("int32")
int64: DType = np.dtype("int64")
uint8: DType = np.dtype("uint8")
uint16: DType = np.dtype("uint16")
uint32: DType = np.dtype("uint32")
uint64: DType = np.dtype("uint64")
float16: DType = np.dtype("float16")
bfloat16: DType = np.dtype(jax.dtypes.bfloat16)
float32: DType = np.dtype("float32")
float64: DType = np.dtype("float64")
complex64: DType = np.dtype("complex64")
complex128: DType = np.dtype("complex128")

ALL = (
    *(bool_, int8, int16, int32, int64, uint8, uint16, uint32, uint64),
    *(float16, bfloat16, float32, float64, complex64, complex128),
)
NARROWED = {int64: int32, uint64: uint32, float64: float32, complex128: complex64}
SCALAR_KINDS: dict[type, str] = {bool: "b", int: "i", float: "f", complex: "c"}
SCALAR_ZEROS: dict[str, Any] = {name: scalar_type() for scalar_type, name in SCALAR_KINDS.items()}
KIND_RANKS = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}

_CANONICAL = {dtype: dtype for dtype in ALL}
_KINDS = {dtype: "f" if dtype == bfloat16 else dtype.kind for dtype in ALL}
_WIDEST = {"b": bool_, "i": int64, "u": uint64, "f": float64, "c": complex128}

# Told of each traced Python number that is converted to a dtype, so that its value can be checked once it is known.
conversion_watcher: ContextVar[Callable[[object, DType], None] | None] = ContextVar("conversion_watcher", default=None)


class MaybeNumber:
    """The base of our arrays. Under a trace, a 0-d one may stand for a Python number."""

    __slots__ = ()

    def __is_number__(self) -> bool:
        raise NotImplementedError

    def __as_number__(self, dtype: DType) -> Any:
        """Its value as a JAX array, on its way to `dtype`."""
        raise NotImplementedError


def x64_enabled() -> bool:
    enabled: bool = jax.enable_x64.value
    return enabled


def kind(dtype: DType) -> str:
    """One of "b", "i", "u", "f" and "c"; unlike in NumPy, bfloat16 is "f"."""
    return _KINDS[dtype]


def default_dtype(kind: str) -> DType:
    widest = _WIDEST[kind]
    return widest if x64_enabled() else NARROWED.get(widest, widest)


def as_dtype(dtype: Any) -> DType:
    """The supported dtype that `dtype` names. Python's own number types name the defaults."""
    if type(dtype) is type and dtype in SCALAR_KINDS:
        return default_dtype(SCALAR_KINDS[dtype])
    is_class = isinstance(dtype, type) and issubclass(dtype, np.dtype)
    named = np.dtype(dtype.type if is_class else dtype)
    supported = _CANONICAL.get(named if named.isnative else named.newbyteorder("="))
    if supported is None or dtype is None:
        raise TypeError(f"stridex holds booleans and numbers ({', '.join(map(str, ALL))}), got dtype {dtype}")
    return supported


def position_dtype(size: int) -> DType:
    """The integer dtype for positions among `size` elements: 32 bits wherever they suffice."""
    return int32 if size < 2**31 else int64


def to_inexact(dtype: DType) -> DType:
    return dtype if _KINDS[dtype] in "fc" else float64 if dtype in NARROWED else default_dtype("f")


def accumulator(dtype: DType) -> DType:
    """The dtype of a sum or product: narrow integers are widened."""
    if _KINDS[dtype] in "fc":
        return dtype
    width = max(dtype.itemsize, default_dtype("i").itemsize)
    return np.dtype(f"{'u' if _KINDS[dtype] == 'u' else 'i'}{width}")


@cache
def _promote(first: DType, second: DType, as_numpy: bool = False) -> DType:
    if first in (second, bool_):
        return second
    low, high = sorted((first, second), key=lambda dtype: KIND_RANKS[_KINDS[dtype]])
    if _KINDS[high] in "fc" and _KINDS[low] not in "fc" and low not in NARROWED and not as_numpy:
        return high
    return np.promote_types(*(float32 if dtype == bfloat16 else dtype for dtype in (low, high)))


def scalar_kind(value: Any) -> str | None:
    """The kind of a Python number, or `None` for anything else. NumPy scalars carry a dtype, so they do not count.

    A Python number that has crossed a jit boundary still counts: it is a 0-d array that is marked as weak.
    """
    found = SCALAR_KINDS.get(type(value))
    if found is not None or isinstance(value, (np.generic, type)):
        return found
    if isinstance(value, (int, float, complex)):
        return next(kind for base, kind in SCALAR_KINDS.items() if isinstance(value, base))
    if isinstance(value, MaybeNumber):
        weak = value.__is_number__()
    else:
        weak = isinstance(value, jax.Array) and getattr(value, "weak_type", False)  # a random key has no such flag
    return _KINDS[value.dtype].replace("u", "i") if weak and not value.shape else None


def result_type(*operands: object) -> DType:
    """Promote arrays, dtypes and Python scalars: by the standard, and for mixed kinds by the rules of the call.

    The standard's take the float, as JAX does, unless the integer has 64 bits.
    """
    if not operands:
        raise ValueError("result_type needs at least one array, dtype or scalar")
    kinds = [scalar_kind(operand) for operand in operands]
    typed = [operand for operand, weak in zip(operands, kinds, strict=True) if weak is None]
    dtypes = [as_dtype(each if isinstance(each, type) else getattr(each, "dtype", each)) for each in typed]
    # Floats first: uint32 with a signed int has 64 bits, which must not outvote a float32 beside them.
    dtypes.sort(key=lambda dtype: -KIND_RANKS[_KINDS[dtype]])
    as_numpy, strong = rules.current().are_numpys and x64_enabled(), bool_
    for dtype in dtypes:
        strong = _promote(strong, dtype, as_numpy)
    weak = max(filter(None, kinds), key=KIND_RANKS.__getitem__, default="b")
    if KIND_RANKS[weak] <= KIND_RANKS[_KINDS[strong]]:
        return strong
    if _KINDS[strong] == "f":
        return _promote(strong, complex64)
    return _WIDEST[weak] if NARROWED.keys() & dtypes else default_dtype(weak)


def convert_scalar(value: Any, dtype: DType) -> Any:
    """A Python scalar as a 0-d host array, converted once and by NumPy's rules; a traced one as a JAX array."""
    if type(value) not in SCALAR_KINDS and hasattr(value, "dtype") and scalar_kind(value):
        given = value.__as_number__(dtype) if hasattr(value, "__is_number__") else value
        if isinstance(given, jax.core.Tracer):
            if _KINDS[given.dtype] == "c" and _KINDS[dtype] not in "cb":
                raise TypeError(f"cannot convert a complex number to {dtype}")
            if (watcher := conversion_watcher.get()) is not None:
                watcher(value, dtype)
            if dtype == bool_:
                return given.astype(bool_)
            if given.dtype == dtype and not given.weak_type:
                return given
            return jax.lax.convert_element_type(given, jax.dtypes.canonicalize_dtype(dtype))
        value = given.item()
    if type(value) is not float and dtype.type is bfloat16.type:
        value = float(value)  # bfloat16 itself takes no large int, and drops an imaginary part silently
    return np.array(value, dtype)


def check_cast(source: DType, target: DType, casting: Any = "same_kind", *, result_of: str = "") -> None:
    """Raise unless NumPy's rule `casting` allows it. For "same_kind", bfloat16 is a float like any other."""
    given, wanted = (float32 if casting == "same_kind" and dtype == bfloat16 else dtype for dtype in (source, target))
    if np.can_cast(given, wanted, casting):
        return
    if result_of:
        raise TypeError(f"{result_of} gives {source}, which cannot be stored in place in an array of {target}")
    raise TypeError(f"cannot cast from {source} to {target} according to the rule {casting!r}")
