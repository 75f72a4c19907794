"""The primitives of `namespace.py` on `ndarray`s, with XLA's answers. They run with floating-point errors ignored."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, Literal, TypeAlias

import jax.numpy as jnp
import numpy as np

from stridex._core import intervals
from stridex._core.dtypes import ALL, NARROWED, DType, HostArray, bfloat16, bool_, float16, float32, kind
from stridex._kernels.ordering import recast

Axis: TypeAlias = tuple[int, ...]
HostFunction: TypeAlias = Callable[..., Any]
Side: TypeAlias = Literal["left", "right"]

HALVES = frozenset((float16, bfloat16))
DOUBLED = {narrow: wide for wide, narrow in NARROWED.items() if kind(wide) in "fc"}

_INEXACT = frozenset(dtype for dtype in ALL if kind(dtype) in "fc")
_RANGES = {dtype: intervals.of_dtype(dtype) for dtype in ALL if kind(dtype) in "iu"}
_SAME_WIDTH = {np.dtype(f"f{size}"): np.dtype(f"i{size}") for size in (2, 4, 8)}
_SHORT_CHAIN = 128  # NumPy's own pairwise sum adds this many in one block

# NumPy's stubs want `keepdims` as a literal, and by keyword, which is slower.
_add: HostFunction = np.add.reduce
_multiply: HostFunction = np.multiply.reduce
_max: HostFunction = np.maximum.reduce
_min: HostFunction = np.minimum.reduce


def cast(value: HostArray, dtype: DType) -> HostArray:
    """`value` in `dtype`: itself if it has that already, and otherwise a copy. Floats saturate an integer dtype."""
    given = value.dtype
    if given is dtype or given == dtype:
        return value
    if given in _INEXACT and dtype != bool_:
        if given.kind == "c" and dtype.kind != "c":
            value = value.real
        elif given in HALVES:
            value = value.astype(float32)
        if dtype in _RANGES:
            return _saturate(value, dtype)
    return value.astype(dtype)


def _saturate(value: HostArray, dtype: DType) -> HostArray:
    low, high = _RANGES[dtype]
    beyond = float(high + 1)  # a power of two, which a float holds exactly
    inside = (value >= float(low)) & (value < beyond)
    if np.count_nonzero(inside) == inside.size:
        return value.astype(dtype)
    result = np.where(inside, value, 0).astype(dtype)
    result[value >= beyond] = high
    result[value < float(low)] = low
    return result


def from_parts(real: HostArray, imag: HostArray) -> HostArray:
    """Complex numbers, without the multiplication by `1j` that would spread NaN."""
    result = np.empty(np.broadcast(real, imag).shape, f"c{2 * real.dtype.itemsize}")
    result.real, result.imag = real, imag
    return result


def bits(x: HostArray) -> HostArray:
    """Floats as the integers of the same bits, and so of the same sign."""
    return x.view(_SAME_WIDTH[x.dtype])


def widened(x: HostArray, dtype: DType | None = None) -> HostArray:
    """`x`, cast to `dtype` if one is given, and then to float32 if it is in half precision."""
    if dtype is not None and x.dtype is not dtype:
        x = cast(x, dtype)
    return x.astype(float32) if x.dtype in HALVES else x


@cache
def real_dtype(dtype: DType) -> DType:
    return np.dtype(jnp.finfo(dtype).dtype)


def along(x: HostArray, axis: int, start: int | None, stop: int | None) -> HostArray:
    """The slice `start:stop` of one axis."""
    return x[(slice(None),) * (axis % x.ndim) + (slice(start, stop),)]


def iota(dtype: DType, length: int) -> HostArray:
    """The numbers below `length`, which wrap round in a narrow dtype."""
    return np.arange(length, dtype=dtype) if dtype.itemsize >= 4 else np.arange(length).astype(dtype)


def divide(x: HostArray, y: HostArray) -> Any:
    """For real scalars the operator is several times quicker. For complex ones it is another algorithm."""
    return np.divide(x, y) if x.dtype.kind == "c" else x / y


def _alone(x: HostArray, result: Any) -> HostArray:
    """The reduction of one element is that element. NumPy starts from an identity, which spoils -0.0 and infinities."""
    return np.array(x).reshape(result.shape)


def add_up(x: HostArray, axis: Axis, keepdims: bool, dtype: DType) -> Any:
    """The sum of `x` cast to `dtype`."""
    return adder(x, axis, keepdims, dtype)(x)


def adder(x: HostArray, axis: Axis, keepdims: bool, dtype: DType) -> HostFunction:
    """`add_up` for arrays like `x`. NumPy adds in pairs only along memory; elsewhere single precision would drift."""
    if x.dtype is not dtype and x.dtype != dtype:
        return lambda x: add_up(cast(x, dtype), axis, keepdims, dtype)
    if dtype in HALVES:
        return lambda x: add_up(x.astype(float32), axis, keepdims, float32).astype(dtype)
    terms = x.size if len(axis) == x.ndim else math.prod([x.shape[each] for each in axis])
    if terms == 1:
        return lambda x: _alone(x, _add(x, axis, dtype, None, keepdims))
    along_memory = x.flags.c_contiguous and (len(axis) == x.ndim or axis == (x.ndim - 1,))
    if terms <= _SHORT_CHAIN or dtype not in DOUBLED or along_memory:
        return lambda x: _add(x, axis, dtype, None, keepdims)
    return lambda x: _add(x, axis, DOUBLED[dtype], None, keepdims).astype(dtype)


def multiply_out(x: HostArray, axis: Axis, keepdims: bool, dtype: DType) -> HostArray:
    """The product of `x` cast to `dtype`."""
    x = widened(x, dtype)
    result = _multiply(x, axis, x.dtype, None, keepdims)
    return cast(_alone(x, result) if result.size == x.size else result, dtype)


def accumulate(x: HostArray, axis: int, multiply: bool) -> Any:
    """Running sums or products, perhaps in a wider dtype."""
    operation, dtype = np.multiply if multiply else np.add, x.dtype
    if dtype.kind == "c" if multiply else dtype.kind in "fc" and x.shape[axis] > 1:
        # XLA starts from the identity, which decides the sign of a zero and spreads a complex NaN.
        x = np.array(x)
        first = along(x, axis, 0, 1)
        operation(first, int(multiply), out=first)
    working = dtype if multiply or x.shape[axis] <= _SHORT_CHAIN else DOUBLED.get(dtype, dtype)
    return operation.accumulate(x, axis, working)


def extreme(x: HostArray, axis: Axis, keepdims: bool, highest: bool) -> Any:
    """The largest or smallest of real numbers, or NaN if there is one."""
    dtype = x.dtype
    if dtype in HALVES:
        return extreme(x.astype(float32), axis, keepdims, highest).astype(dtype)
    result = (_max if highest else _min)(x, axis, None, None, keepdims)
    if dtype.kind == "f" and (np.count_nonzero(result) < result.size if result.ndim else not result):
        # XLA puts -0.0 below 0.0, where NumPy picks either.
        signs = (np.bitwise_and if highest else np.bitwise_or).reduce(bits(x), axis, keepdims=True)
        return np.copysign(result, signs.view(dtype).reshape(result.shape))
    return result


def first_extreme(x: HostArray, axis: Any, highest: bool) -> Any:
    """`argmax` or `argmin` along one axis or `None`, with `keepdims`."""
    x = np.asarray(widened(x))
    return (x.argmax if highest else x.argmin)(axis, keepdims=True)


def matmul(x: HostArray, y: HostArray) -> HostArray:
    """Of operands of one dtype. Half precision accumulates in float32."""
    return cast(widened(x) @ widened(y), x.dtype)


def tensordot(x: HostArray, y: HostArray, *, left: Axis, right: Axis, dtype: DType) -> HostArray:
    """Contract the `left` axes of `x` with the `right` axes of `y`."""
    x, y = widened(x, dtype), widened(y, dtype)
    rows, columns = other_axes(x, left), other_axes(y, right)
    outer, inner = [x.shape[axis] for axis in rows], math.prod([x.shape[axis] for axis in left])
    trailing = [y.shape[axis] for axis in columns]
    # Not `np.tensordot`, for which zero times NaN is zero if an operand has one element.
    a = x.transpose((*rows, *left)).reshape(math.prod(outer), inner)
    b = y.transpose((*right, *columns)).reshape(inner, math.prod(trailing))
    return cast((a * b if inner == 1 else a @ b).reshape(outer + trailing), dtype)


def other_axes(x: HostArray, axes: Axis) -> list[int]:
    return [axis for axis in range(x.ndim) if axis not in axes]


def searchsorted(table: HostArray, values: HostArray, *, side: Side, common: DType | None, dtype: DType) -> HostArray:
    """As `ordering.searchsorted`, but in NumPy's index dtype, which is at least as wide as `dtype`."""
    if common is not None:
        return widened(table, common).searchsorted(widened(values, common), side)
    converted, fits = recast(values, table.dtype)
    return np.where(fits, table.searchsorted(converted, side), np.where(values < 0, 0, table.size))


def bincount(bins: HostArray, weights: HostArray | None, length: int, dtype: DType) -> HostArray:
    """For each of `length` bins, how many of `bins` name it, or the sum of their `weights`."""
    if weights is None:
        return cast(np.bincount(bins, minlength=length), dtype)
    # These are added one by one, and a long chain of narrow floats loses digits.
    totals = np.zeros(length, {"f": float, "c": complex}.get(kind(dtype), dtype))
    np.add.at(totals, bins, cast(weights, dtype).astype(totals.dtype, copy=False))
    return cast(totals, dtype)
