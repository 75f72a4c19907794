"""Twins of sums and products, and of what is built on them. `where` marks the elements that count."""

import math
from typing import Any

import numpy as np

from stridex._core.dtypes import DType, HostArray, bool_, complex64, complex128, float32, float64, result_type
from stridex._host.arithmetic import HostFunction
from stridex._host.casts import HALVES, cast, from_parts
from stridex._host.operands import along, real_dtype, widened
from stridex._host.twin import Twin
from stridex._kernels import reductions
from stridex._kernels.reductions import Axis

_DOUBLED = {float32: float64, complex64: complex128}
_SHORT_CHAIN = 128  # NumPy's own pairwise sum adds this many in one block
# NumPy's stubs want `keepdims` as a literal, and by keyword, which is slower.
_add: HostFunction = np.add.reduce
_multiply: HostFunction = np.multiply.reduce


def select(x: HostArray, where: HostArray | None, identity: float) -> HostArray:
    """Replace the elements that do not count."""
    return x if where is None else np.where(where, x, x.dtype.type(identity))


def _alone(x: HostArray, result: Any) -> HostArray:
    """The reduction of one element is that element. NumPy starts from an identity, which spoils -0.0 and infinities."""
    return np.array(x).reshape(result.shape)


def add_up(x: HostArray, axis: Axis, keepdims: bool) -> Any:
    """The sum in the dtype of `x`. NumPy adds in pairs only along memory; elsewhere single precision would drift."""
    dtype = x.dtype
    if (
        x.size <= _SHORT_CHAIN
        or dtype not in _DOUBLED
        or (x.flags.c_contiguous and (len(axis) == x.ndim or axis == (x.ndim - 1,)))
        or math.prod([x.shape[each] for each in axis]) <= _SHORT_CHAIN
    ):
        result = _add(x, axis, dtype, None, keepdims)
        return _alone(x, result) if result.size == x.size else result
    return _add(x, axis, _DOUBLED[dtype], None, keepdims).astype(dtype)


def total(x: HostArray, *, axis: Axis, keepdims: bool, dtype: DType, where: HostArray | None = None) -> Any:
    """Sum of `x` cast to `dtype`."""
    if where is not None or x.dtype != dtype:
        x = cast(select(x, where, 0), dtype)
    if dtype in HALVES:
        return add_up(x.astype(float32), axis, keepdims).astype(dtype)
    return add_up(x, axis, keepdims)


def _product(x: HostArray, *, axis: Axis, keepdims: bool, dtype: DType, where: HostArray | None = None) -> HostArray:
    x = widened(select(x, where, 1), dtype)
    result = _multiply(x, axis, x.dtype, None, keepdims)
    return cast(_alone(x, result) if result.size == x.size else result, dtype)


def binned_total(amounts: HostArray, bins: HostArray, *, length: int, dtype: DType) -> HostArray:
    """For each of `length` bins, the sum of the rows of `amounts` that the vector `bins` puts there."""
    amounts = widened(amounts, dtype)
    sums = np.zeros((length, *amounts.shape[1:]), _DOUBLED.get(amounts.dtype, amounts.dtype))
    inside = (bins >= -length) & (bins < length)
    np.add.at(sums, bins[inside].astype(np.intp), cast(amounts[inside], sums.dtype))
    return cast(sums, dtype)


def _count(x: HostArray, axis: Axis, keepdims: bool, where: HostArray | None) -> Any:
    dtype = real_dtype(x.dtype)
    if where is None:
        return dtype.type(math.prod([x.shape[each] for each in axis]))
    return _add(np.broadcast_to(where, x.shape), axis, None, None, keepdims).astype(dtype)


def _mean(x: HostArray, *, axis: Axis, keepdims: bool, dtype: DType, where: HostArray | None = None) -> HostArray:
    x = widened(select(x, where, 0), dtype)
    summed, count = add_up(x, axis, keepdims), _count(x, axis, keepdims, where)
    if dtype.kind == "c":
        return from_parts(summed.real / count, summed.imag / count)
    return cast(summed / count, dtype)


def _weighted_mean(
    x: HostArray, weights: HostArray, *, axis: Axis, keepdims: bool, dtype: DType, where: HostArray | None = None
) -> tuple[Any, ...]:
    working = result_type(dtype, float32)
    x, weights = (cast(select(each, where, 0), working) for each in (x, weights))
    moment, scale = add_up(x * weights, axis, keepdims), add_up(weights, axis, keepdims)
    result = cast(np.divide(moment, scale), dtype)
    return result, cast(np.array(np.broadcast_to(scale, result.shape)), dtype), np.any(scale == 0)


def _variance(
    x: HostArray,
    correction: HostArray,
    center: HostArray | None = None,
    *,
    axis: Axis,
    keepdims: bool,
    dtype: DType,
    root: bool = False,
    where: HostArray | None = None,
) -> HostArray:
    x = widened(select(x, where, 0), dtype)
    center = _mean(x, axis=axis, keepdims=True, dtype=x.dtype, where=where) if center is None else cast(center, x.dtype)
    deviation = select(x - center, where, 0)
    squares = np.square(deviation.real) + np.square(deviation.imag) if dtype.kind == "c" else np.square(deviation)
    freedom = _count(x, axis, keepdims, where) - cast(correction, squares.dtype)
    result = add_up(squares, axis, keepdims) / np.where(freedom > 0, freedom, np.nan)
    return cast(np.sqrt(result) if root else result, real_dtype(dtype))


def _count_nonzero(x: HostArray, *, axis: Axis, keepdims: bool, dtype: DType, where: HostArray | None = None) -> Any:
    return total(cast(x, bool_), axis=axis, keepdims=keepdims, dtype=dtype, where=where)


def _running(
    x: HostArray,
    *,
    axis: int,
    dtype: DType,
    multiply: bool,
    include_initial: bool,
    skip_nan: bool = False,
    where: HostArray | None = None,
) -> HostArray:
    x = select(x, where, multiply)
    x = widened(np.atleast_1d(select(x, ~np.isnan(x) if skip_nan else None, multiply)), dtype)
    if x.dtype.kind == "c" if multiply else x.dtype.kind in "fc" and x.shape[axis] > 1:
        # The kernel starts from the identity, which decides the sign of a zero and spreads a complex NaN.
        x = np.array(x)
        first = along(x, axis, 0, 1)
        (np.multiply if multiply else np.add)(first, int(multiply), out=first)
    working = x.dtype if multiply or x.shape[axis] <= _SHORT_CHAIN else _DOUBLED.get(x.dtype, x.dtype)
    result = cast((np.multiply if multiply else np.add).accumulate(x, axis, working), dtype)
    if not include_initial:
        return result
    return np.concatenate([np.full((*x.shape[:axis], 1, *x.shape[axis + 1 :]), multiply, dtype), result], axis)


def reduced_size(x: HostArray, *_: object, axis: Axis, **__: object) -> int:
    """A bound on a reduction's result. An operand is none if it is empty, since the result need not be."""
    return x.size or math.prod([n for each, n in enumerate(x.shape) if each not in axis])


def _running_size(x: HostArray, *, axis: int, include_initial: bool, **_: object) -> int:
    return math.prod([length + (include_initial and each == axis) for each, length in enumerate(x.shape or (1,))])


TWINS: dict[object, Twin] = {
    reductions.binned_total: Twin(
        binned_total, lambda amounts, _, length, dtype: length * math.prod(amounts.shape[1:])
    ),
    reductions.count_nonzero: Twin(_count_nonzero, reduced_size),
    reductions.mean: Twin(_mean, reduced_size),
    reductions.product: Twin(_product, reduced_size),
    reductions.running: Twin(_running, _running_size),
    reductions.total: Twin(total, reduced_size),
    reductions.variance: Twin(_variance, reduced_size),
    reductions.weighted_mean: Twin(_weighted_mean, reduced_size),
}
