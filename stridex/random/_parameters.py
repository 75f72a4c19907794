"""Arguments as operands. Their values are checked unless they are traced."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from stridex._access import transfer
from stridex._access.write import check_writeable
from stridex._array import Array, view_of
from stridex._core.dtypes import DType, DTypeLike, HostArray, as_dtype, default_dtype, float32, float64, kind
from stridex._core.errors import unknown_length
from stridex._functions.calling import as_array, holds_traced
from stridex._functions.conversion import astype
from stridex._functions.puts import as_target
from stridex._runtime import host
from stridex._runtime.precision import as_computed, warn_if_narrowed
from stridex._runtime.tracing import current_trace
from stridex._runtime.view import Data, View


class Domain(NamedTuple):
    """The values that a parameter may have. Some let NaN through, as in NumPy."""

    words: str
    excludes: Callable[[HostArray], Any]


NON_NEGATIVE = Domain("must not be negative", lambda x: np.signbit(x) & (x == x))
POSITIVE = Domain("must be positive", lambda x: x <= 0)
POSITIVE_NUMBER = Domain("must be positive", lambda x: ~(x > 0))
PROBABILITY = Domain("must be from 0 to 1", lambda x: ~((x >= 0) & (x <= 1)))
POSITIVE_PROBABILITY = Domain("must be above 0, and at most 1", lambda x: ~((x > 0) & (x <= 1)))
BELOW_ONE = Domain("must be from 0 up to 1, which is left out", lambda x: ~((x >= 0) & (x < 1)))
ABOVE_ONE = Domain("must be above 1", lambda x: ~(x > 1))
MEAN_COUNT = Domain("must be from 0 to a little below the greatest integer", lambda x: ~((x >= 0) & (x <= most_mean())))


def most_mean() -> float:
    """The greatest mean of a Poisson count that is sure to fit the default integer."""
    greatest = np.iinfo(default_dtype("i")).max
    return greatest - 10 * math.sqrt(greatest)


def known(data: Data) -> HostArray | None:
    return None if isinstance(data, View) and data.is_traced else transfer.peek(data)


def refuse(message: str, fails: Callable[..., Any], *operands: Data, error: type[Exception] = ValueError) -> None:
    """Raise if `fails` anywhere, unless an operand is traced."""
    values = [known(each) for each in operands]
    if all(each is not None for each in values) and np.count_nonzero(host.quietly().run(fails, *values)):
        raise error(message)


def real(name: str, value: object, domain: Domain | None = None, dtype: DType | None = None) -> Data:
    """`value` in `dtype`, or in the default float."""
    dtype = default_dtype("f") if dtype is None else dtype
    if type(value) is not float and getattr(getattr(value, "dtype", None), "kind", None) == "c":
        raise TypeError(f"{name} must be real, got complex numbers")
    data = np.array(value, dtype) if type(value) in (float, int) else transfer.as_data(value, dtype)
    if isinstance(data, View):
        if data.extents:
            raise unknown_length()
        data = data if data.dtype == dtype else _narrowed(data, dtype)
    if domain is not None and (values := known(data)) is not None and np.count_nonzero(bad := domain.excludes(values)):
        raise ValueError(f"{name} {domain.words}, got {values[bad][0]}")
    return data


def _narrowed(view: View, dtype: DType) -> Data:
    """Under a trace a cast would be traced, and so escape its check."""
    values = known(view) if current_trace() is not None else None
    return transfer.convert(view, dtype) if values is None else values.astype(dtype)


def whole_numbers(value: Any) -> HostArray | View:
    """Integers of any size on the host, with fractions cut off; or a traced view."""
    if type(value) is int:
        return np.array(value)
    if holds_traced(value):
        traced = as_array(value)
        return view_of(traced if kind(traced.dtype) in "iu" else astype(traced, default_dtype("i")))
    values = np.array(value)
    if values.dtype.kind in "iu":
        return values
    exact = np.array(value, object) if isinstance(value, list | tuple) else values  # [0, 2**63] would be floats
    return np.array([int(each) for each in exact.flat], object).reshape(values.shape)


def trials(value: object, name: str = "n") -> Data:
    """A number of trials or items, in the default integer."""
    if (
        isinstance(value, Array | jax.Array | np.ndarray)
        and value.ndim
        and jax.numpy.issubdtype(value.dtype, np.inexact)
    ):
        raise TypeError(f"{name} must hold integers, got dtype {value.dtype}")
    n, dtype = whole_numbers(value), default_dtype("i")
    if isinstance(n, View):
        return n
    if n.size and int(n.min()) < 0:
        raise ValueError(f"{name} must not be negative, got {n.min()}")
    if n.size and int(n.max()) > np.iinfo(dtype).max:
        raise OverflowError(f"{name} must fit {dtype}, got {n.max()}")
    return n.astype(dtype)


def requested(dtype: DTypeLike) -> DType:
    """The dtype that a draw has, here and now, if `dtype` is asked for."""
    dtype = as_dtype(dtype)
    warn_if_narrowed(dtype)
    return as_computed(dtype)


def float_dtype(dtype: DTypeLike | None, out: Array | None) -> DType:
    if dtype is None:  # NumPy's default is float64, so such an `out` needs no `dtype`
        dtype = float64 if out is not None and as_target("out", out).dtype == float64 else float
    chosen = requested(dtype)
    if chosen not in (float32, float64):
        raise TypeError(f"dtype must be float32 or float64, got {chosen}")
    return chosen


def integer_dtype(dtype: DTypeLike | None) -> DType:
    chosen = requested(int if dtype is None else dtype)
    if kind(chosen) not in "biu":
        raise TypeError(f"dtype must be an integer or bool, got {chosen}")
    return chosen


def check_target(name: str, x: object) -> None:
    """Raise now what a write would raise, since a draw that fails must leave its generator as it was."""
    view = as_target(name, x)
    check_writeable(view)
    view.storage.check_write(current_trace())
