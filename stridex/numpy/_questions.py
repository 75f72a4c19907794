"""Functions that compute no values: questions about shapes and dtypes, and an array's text."""

import math
from typing import Any, cast

import jax
import numpy as np

from stridex._array import Array, ArrayLike, view_of
from stridex._core import dtypes as _dtypes
from stridex._core.dtypes import Casting, DType, DTypeLike
from stridex._core.layout import Axes, normalize_axes
from stridex._dispatch.entry import needs_no_rules
from stridex._functions.calling import any_array, as_array
from stridex._functions.operands import to_host
from stridex._functions.views import length


@needs_no_rules
def shape(a: object) -> tuple[int, ...]:
    """The length of each axis."""
    return a.shape if hasattr(a, "shape") else any_array(a).shape if _holds_arrays(a) else np.shape(cast(Any, a))


def _holds_arrays(a: object) -> bool:
    return isinstance(a, Array | jax.Array) or (isinstance(a, list | tuple) and any(map(_holds_arrays, a)))


@needs_no_rules
def ndim(a: object) -> int:
    """The number of axes."""
    return len(shape(a))


@needs_no_rules
def size(a: object, axis: Axes = None) -> int:
    """The number of elements, in all or along `axis`. It is traced if a length is."""
    lengths: Any = [length(a, each) for each in range(a.ndim)] if isinstance(a, Array) else shape(a)
    count: int = math.prod(lengths[each] for each in normalize_axes(axis, len(lengths)))
    return count


@needs_no_rules
def isscalar(element: object) -> bool:
    """Whether `element` is a number, a string, or an array that stands for one of NumPy's scalars."""
    return view_of(element).role != "array" if isinstance(element, Array) else np.isscalar(element)


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype that stridex promotes to; with strings, dates or objects among them, the one that NumPy does."""
    operands = [
        x.dtype if isinstance(x, Array | jax.Array | np.ndarray | np.generic) and not _dtypes.scalar_kind(x) else x
        for x in arrays_and_dtypes
    ]
    if all(_dtypes.scalar_kind(x) or np.dtype(x) in _dtypes.ALL for x in operands):
        return _dtypes.result_type(*operands)
    return np.result_type(*operands)


def _placeholder(x: Any) -> Any:
    """A zero-stride ndarray with the shape and dtype of `x`, for NumPy functions that read no values."""
    x = any_array(x) if _holds_arrays(x) else x
    return np.broadcast_to(np.zeros((), x.dtype), view_of(x).full.shape) if isinstance(x, Array) else x


def can_cast(from_: DTypeLike | ArrayLike, to: DTypeLike, casting: Casting = "safe") -> bool:
    """Whether NumPy's rule `casting` allows the cast."""
    return np.can_cast(_placeholder(from_), to, casting)


def common_type(*arrays: ArrayLike) -> type[Any]:
    """NumPy's inexact scalar type that holds the elements of them all."""
    common: type[Any] = np.common_type(*map(_placeholder, arrays))
    return common


@needs_no_rules
def iscomplexobj(x: object) -> bool:
    """Whether the dtype is complex."""
    return np.iscomplexobj(_placeholder(x))


@needs_no_rules
def isrealobj(x: object) -> bool:
    """Whether the dtype is not complex."""
    return np.isrealobj(_placeholder(x))


def einsum_path(*operands: object, optimize: Any = "greedy", einsum_call: Any = False) -> Any:
    """The cheapest order of an `einsum`. It depends on the lengths, so they must be known."""
    placeholders = [_placeholder(as_array(x)) if isinstance(x, Array) else x for x in operands]
    return np.einsum_path(*placeholders, optimize=optimize, einsum_call=einsum_call)  # type: ignore[arg-type]


def min_scalar_type(a: ArrayLike, /) -> DType:
    """The dtype of an array; for a 0-d one, the smallest that holds its value."""
    return a.dtype if isinstance(a, Array) and a.ndim else np.min_scalar_type(to_host(a))


def array2string(
    a: ArrayLike,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
    separator: str = " ",
    prefix: str = "",
    **options: Any,
) -> str:
    """The elements as text. `options` are NumPy's other keywords."""
    return np.array2string(to_host(a), max_line_width, precision, suppress_small, separator, prefix, **options)


def array_repr(
    arr: ArrayLike, max_line_width: int | None = None, precision: int | None = None, suppress_small: bool | None = None
) -> str:
    """What NumPy's `repr` of the same array is."""
    return np.array_repr(to_host(arr), max_line_width, precision, suppress_small)


def array_str(
    a: ArrayLike, max_line_width: int | None = None, precision: int | None = None, suppress_small: bool | None = None
) -> str:
    """What NumPy's `str` of the same array is."""
    return np.array_str(to_host(a), max_line_width, precision, suppress_small)
