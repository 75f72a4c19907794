"""What the topics share: how arguments become operands or static options, and which dtypes results get."""

import operator
from collections.abc import Callable
from typing import Any, SupportsIndex

import jax
import numpy as np

from stridex._access.transfer import as_view
from stridex._array import Array, ArrayLike, wrap
from stridex._compute import numbers
from stridex._core.dtypes import (
    DType,
    DTypeLike,
    HostArray,
    accumulator,
    as_dtype,
    complex128,
    convert_scalar,
    float32,
    float64,
    int32,
    int64,
    kind,
    result_type,
    scalar_kind,
    to_inexact,
    uint32,
    uint64,
)
from stridex._functions.calling import any_array, as_array, call, elementwise, precision
from stridex._functions.conversion import astype
from stridex._kernels.delegated import on_one_dtype
from stridex._kernels.elementwise import REAL

_INTEGERS = (int32, uint32, int64, uint64)


def scalars_or_arrays(*values: ArrayLike) -> list[Any]:
    """Each value as an array, except Python scalars, which are yet to take a dtype from what is beside them."""
    return [x if scalar_kind(x) else any_array(x) for x in values]


def convert_if_scalar(value: object, dtype: DType) -> Any:
    """A Python scalar in `dtype`; anything else as it is, for a kernel to cast."""
    return convert_scalar(value, dtype) if scalar_kind(value) else value


def promote(*operands: ArrayLike) -> tuple[DType, list[Any]]:
    """The dtype that the operands promote to, and the operands as arrays; only Python scalars are cast to it yet."""
    values = scalars_or_arrays(*operands)
    dtype = result_type(*values)
    return dtype, [convert_if_scalar(x, dtype) for x in values]


def promote_to_search(*operands: ArrayLike) -> tuple[DType | None, list[Any]]:
    """`promote` for a search. Integers are compared as they are, under `None`: one may well ask for 300 among int8."""
    values = scalars_or_arrays(*operands)
    if any((scalar_kind(x) or kind(x.dtype)) not in "iu" for x in values):
        return promote(*values)
    return None, [_exactly(x) if isinstance(x, int) or numbers.is_exact(x) else x for x in values]


def _exactly(value: Any) -> HostArray | Array:
    """An int, traced or not, in 32 bits where it fits, which every trace can hold."""
    if not isinstance(value, int):
        return wrap(as_view(numbers.int_as_data(value)))
    fitting = (np.array(value, dtype) for dtype in _INTEGERS if np.iinfo(dtype).min <= value <= np.iinfo(dtype).max)
    return next(fitting, np.asarray(value))


def real_parameter(value: object, dtype: DType) -> Any:
    """A number that goes with data of the inexact `dtype`, with as many bits as they have whatever the default is."""
    return convert_if_scalar(value, float64 if dtype in (float64, complex128) else float32)


def accumulator_dtype(x: Array, dtype: DTypeLike | None) -> DType:
    """The dtype of a sum or product: the one asked for, if any."""
    return accumulator(x.dtype) if dtype is None else as_dtype(dtype)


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


def as_arrays(*values: object) -> list[Array]:
    """Each value as an array. Beside one of 64 bits, Python's numbers keep their digits whatever the defaults are."""
    return list(map(as_array, any_arrays(*values)))


def any_arrays(*values: object) -> list[Array]:
    """`as_arrays`, for a function that has a rule for traced lengths."""
    with precision(*(value.dtype for value in values if isinstance(value, Array))):
        return [any_array(value) for value in values]


def as_mask(where: object) -> Array | None:
    """The argument `where`; None if it is the default."""
    mask = None if where is True else any_array(where)
    if mask is not None and kind(mask.dtype) != "b":
        raise TypeError(f"where must be boolean, got {mask.dtype}")
    return mask


def cast(x: Array, dtype: DType) -> Array:
    """`x` as `dtype`, with no kernel if it is that already."""
    if x.dtype == dtype:
        return x
    return astype(elementwise(REAL, x) if kind(x.dtype) == "c" and kind(dtype) in "iuf" else x, dtype)


def rank_of(value: Any) -> int:
    """`np.ndim`, which does not read the values in a list, so they may be traced."""
    if isinstance(value, list | tuple):
        return 1 + rank_of(value[0]) if value else 1
    return np.ndim(value)


def frozen(value: Any) -> Any:
    """`value` with every array and list in it made a tuple of Python numbers, which can key a kernel."""
    if isinstance(value, Array | np.ndarray | np.generic | jax.Array):
        value = value.tolist()
    return tuple(map(frozen, value)) if isinstance(value, list | tuple | range) else value


def to_host(value: Any) -> Any:
    """`value` with each stridex array in it, or in its lists and tuples, copied to NumPy."""
    if type(value) in (list, tuple):
        return type(value)(map(to_host, value))
    return value.to_numpy() if isinstance(value, Array) else value


def delegate(
    function: Callable[..., jax.Array],
    /,
    *operands: ArrayLike,
    inexact: bool = False,
    dtype: DType | None = None,
    **options: object,
) -> Array:
    """`function(*operands, **options)`, on operands cast to `dtype`, by default the one that they promote to.

    With `inexact`, integers are computed in the default float, and half precision in float32. `options` are static.
    """
    arrays = as_arrays(*operands)
    if dtype is None:
        dtype = to_inexact(result_type(*arrays)) if inexact else result_type(*arrays)
    static = {name: frozen(value) for name, value in options.items()}
    return call(on_one_dtype, *arrays, function=function, dtype=dtype, wide=inexact, **static)
