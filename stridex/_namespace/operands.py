"""What the chapters share: how operands promote, and which dtypes results get."""

import operator
from typing import Any, SupportsIndex, TypeGuard

import numpy as np

from stridex import _dtypes
from stridex._array import Array, ArrayLike
from stridex._call import as_array
from stridex._dtypes import DType, DTypeLike, Scalar
from stridex._runtime.placement import Device, is_abstract


def is_python_scalar(value: object) -> TypeGuard[Scalar]:
    """Whether `value` is a number with no dtype of its own; `numpy.float64` is a `float`, but has one."""
    return isinstance(value, int | float | complex) and not isinstance(value, np.generic)


def promote(*operands: ArrayLike, widen_integers: bool = False) -> tuple[DType, list[Any]]:
    """The dtype that the operands promote to, and the operands as arrays; only Python scalars are cast to it yet.

    A Python int that does not fit raises, unless `widen_integers`: a search may well ask for 300 among int8.
    """
    values: list[Any] = [x if is_python_scalar(x) else as_array(x) for x in operands]
    dtype = _dtypes.result_type(*(x.dtype if isinstance(x, Array) else x for x in values))
    try:
        return dtype, [x if isinstance(x, Array) else _dtypes.convert_scalar(x, dtype) for x in values]
    except OverflowError:
        if not widen_integers:
            raise
    return promote(*(x if isinstance(x, Array) else np.asarray(x) for x in values))


def real_parameter(value: Any, dtype: DType) -> Any:
    """A number that goes with data of the inexact `dtype`, with as many bits as they have whatever the default is."""
    if not is_python_scalar(value):
        return value
    wide = dtype in (_dtypes.float64, _dtypes.complex128)
    return _dtypes.convert_scalar(value, _dtypes.float64 if wide else _dtypes.float32)


def pinned_device(x: Array) -> Device:
    """The `device=` for an array made after `x`: `None` unless `x` is pinned, since naming a device pins."""
    placement = (x if x._deferred is None else x._deferred.values)._storage.placement
    return None if placement is None or is_abstract(placement) else x.device


def index_dtype() -> DType:
    """The dtype of indices and counts."""
    return _dtypes.default_dtype("i")


def accumulator_dtype(x: Array, dtype: DTypeLike | None) -> DType:
    """The dtype of a sum or product: the one asked for, else that of `x` with narrow integers widened."""
    if dtype is not None:
        return _dtypes.as_dtype(dtype)
    if _dtypes.kind(x.dtype) in "fc":
        return x.dtype
    width = max(x.dtype.itemsize, index_dtype().itemsize)
    return np.dtype(f"{'u' if _dtypes.kind(x.dtype) == 'u' else 'i'}{width}")


def non_negative(name: str, value: SupportsIndex) -> int:
    """`value` as an int that counts something."""
    count = operator.index(value)
    if count < 0:
        raise ValueError(f"{name} must not be negative, got {count}")
    return count


def one_or_many(value: Any) -> tuple[Any, ...]:
    """The items of a sequence or 1-d array, or a lone value by itself."""
    return tuple(value) if isinstance(value, tuple | list | range) or getattr(value, "ndim", None) else (value,)


def require_rank(name: str, x: Array, ndim: int) -> None:
    """Refuse an array of fewer than `ndim` axes."""
    if x.ndim < ndim:
        raise ValueError(f"{name} needs an array of {ndim} or more dimensions, got shape {x.shape}")
