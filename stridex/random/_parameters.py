"""Arguments as operands. Their values are checked, traced ones too where checks are on."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from stridex._access import transfer
from stridex._access.write import check_writeable
from stridex._array import Array, view_of, wrap
from stridex._core import intervals
from stridex._core.dtypes import (
    DType,
    DTypeLike,
    HostArray,
    as_dtype,
    default_dtype,
    float32,
    float64,
    kind,
    scalar_kind,
)
from stridex._core.errors import unknown_length
from stridex._functions.calling import as_array, holds_traced, is_traced
from stridex._functions.checking import known, range_of, refuse, require_between
from stridex._functions.conversion import astype
from stridex._functions.operands import cast
from stridex._functions.puts import as_target
from stridex._runtime.precision import as_computed, warn_if_narrowed
from stridex._runtime.trace_state import check_write
from stridex._runtime.tracing import current_trace
from stridex._runtime.view import Data, View


class Domain(NamedTuple):
    """The values that a parameter may have, which form an interval. Some let NaN through, as in NumPy."""

    words: str
    excludes: Callable[[Any], Any]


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


def excess(shares: Any) -> Any:
    """How far the sums along the last axis lie above 1, without the rounding of a sum in float32."""
    if isinstance(shares, np.ndarray) or shares.dtype == float64:
        return shares.sum(axis=-1, dtype=float64) - 1
    coarse = np.rint(shares * 2**22) / 2**22  # a trace may not have 64 bits, but these add up exactly as far as 4
    return (coarse.sum(axis=-1) - 1) + (shares - coarse).sum(axis=-1)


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
    if domain is not None and not _surely_within(value, domain):
        refuse(f"{name} {domain.words}", domain.excludes, data, got=lambda x: x[domain.excludes(x)][0])
    return data


def _surely_within(value: object, domain: Domain) -> bool:
    """Whether the range of traced integers, such as a loop's variable, shows that they need no check."""
    if not (isinstance(value, Array) and is_traced(value) and kind(value.dtype) in "biu"):
        return False
    return not domain.excludes(np.array(range_of(view_of(value)), float64)).any()


def _narrowed(view: View, dtype: DType) -> Data:
    """Under a trace a cast would be traced, and so escape its check."""
    values = known(view) if current_trace() is not None else None
    return transfer.convert(view, dtype) if values is None else values.astype(dtype)


def whole_numbers(value: Any, too_large: type[Exception] = ValueError) -> HostArray | View:
    """Integers of any size on the host, with fractions cut off; or a traced view, which may be of a Python int."""
    if type(value) is int:
        return np.array(value)
    if holds_traced(value):
        return view_of(value if isinstance(value, Array) and scalar_kind(value) == "i" else _cut_off(value, too_large))
    values = np.array(value)
    if values.dtype.kind in "iu":
        return values
    exact = np.array(value, object) if isinstance(value, list | tuple) else values  # [0, 2**63] would be floats
    return np.array([int(each) for each in exact.flat], object).reshape(values.shape)


def _cut_off(value: object, too_large: type[Exception]) -> Array:
    x, dtype = as_array(value), default_dtype("i")
    if kind(x.dtype) == "f":  # the cast would saturate
        limit = 2.0 ** (8 * dtype.itemsize - 1)
        refuse("cannot convert float NaN to integer", np.isnan, x)
        refuse("cannot convert float infinity to integer", np.isinf, x, error=OverflowError)
        refuse(f"a traced float must fit {dtype} here", lambda x: (x < -limit) | (x >= limit), x, error=too_large)
    return x if kind(x.dtype) in "iu" else astype(x, dtype)


def trials(value: object, name: str = "n") -> Data:
    """A number of trials or items, in the default integer."""
    if (
        isinstance(value, Array | jax.Array | np.ndarray)
        and value.ndim
        and jax.numpy.issubdtype(value.dtype, np.inexact)
    ):
        raise TypeError(f"{name} must hold integers, got dtype {value.dtype}")
    n, dtype = whole_numbers(value, OverflowError), default_dtype("i")
    require_between(f"{name} must not be negative", n, 0, math.inf)
    require_between(f"{name} must fit {dtype}", n, -math.inf, intervals.of_dtype(dtype)[1], OverflowError)
    return view_of(cast(as_array(wrap(n)), dtype)) if isinstance(n, View) else n.astype(dtype)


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
    check_write(view.storage, current_trace())
