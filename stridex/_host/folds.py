"""Twins of folds, where a loop of NumPy's own does the work. The others are left to the kernel."""

from typing import Any

import numpy as np

from stridex._core.dtypes import DType, HostArray, bool_
from stridex._host.elementwise import specialised
from stridex._host.reductions import binned_total
from stridex._host.twin import Twin
from stridex._kernels import elementwise as ufuncs
from stridex._kernels import folds
from stridex._kernels.numpy_elementwise import ELEMENTWISE
from stridex._kernels.on_host import Axis, bits, cast
from stridex._kernels.ufunc import Ufunc

# NumPy's ufunc, and the bitwise one that gives the result's sign, since the kernel puts -0.0 below 0.0.
_EXTREMES: dict[Ufunc, tuple[np.ufunc, np.ufunc]] = {
    ufuncs.MAXIMUM: (np.maximum, np.bitwise_and),
    ufuncs.MINIMUM: (np.minimum, np.bitwise_or),
}


def _own_loop(ufunc: Ufunc, dtype: DType) -> np.ufunc | None:
    """NumPy's ufunc, if it has the kernel's answers and takes two numbers of `dtype` to a third."""
    function = specialised((dtype, dtype), ufunc, dtype)
    closed = isinstance(function, np.ufunc) and f"{dtype.char}{dtype.char}->{dtype.char}" in function.types
    return function if closed and isinstance(function, np.ufunc) else None


def _partial_results(ufunc: Ufunc, x: HostArray, axis: int) -> Any:
    if (loop := _own_loop(ufunc, x.dtype)) is not None:
        return loop.accumulate(x, axis, x.dtype)
    if ufunc in _EXTREMES and x.dtype.kind == "f":
        (extreme, sign), integers = _EXTREMES[ufunc], bits(x)
        return np.copysign(extreme.accumulate(x, axis), sign.accumulate(integers, axis, integers.dtype).view(x.dtype))
    return NotImplemented


def _fold(
    x: HostArray,
    start: HostArray | None,
    mask: HostArray | None,
    *,
    ufunc: np.ufunc,
    axis: Axis,
    keepdims: bool,
    dtype: DType,
    where: HostArray | None = None,
) -> Any:
    if mask is not None or where is not None or x.size == 0:
        return NotImplemented
    kept = tuple(length for each, length in enumerate(x.shape) if each not in axis)
    rows = np.moveaxis(np.asarray(folds.to_fold(x, ufunc, dtype)), axis, range(len(axis))).reshape(-1, *kept)
    if start is not None:
        rows = np.concatenate([np.broadcast_to(folds.to_fold(start, ufunc, dtype), (1, *kept)), rows])
    results = _partial_results(ELEMENTWISE[ufunc], rows, 0)  # `reduce` may change the order
    if results is NotImplemented:
        return results
    result = np.array(cast(results[-1], dtype))
    return np.expand_dims(result, axis) if keepdims else result


def _fold_running(
    x: HostArray,
    restarts: HostArray | None = None,
    *,
    ufunc: Ufunc,
    axis: int,
    dtype: DType,
    where: HostArray | None = None,
) -> Any:
    return _partial_results(ufunc, cast(x, dtype), axis) if restarts is None and where is None else NotImplemented


def _fold_segments(
    x: HostArray, owners: HostArray, lasts: HostArray, *, ufunc: np.ufunc, axis: int, dtype: DType
) -> Any:
    if ufunc is not np.add or dtype == bool_:
        return NotImplemented
    return np.moveaxis(binned_total(np.moveaxis(x, axis, 0), owners, length=len(lasts), dtype=dtype), 0, axis)


def _one_by_one(
    positions: HostArray, *arrays: HostArray, ufunc: Ufunc, dtype: DType, where: HostArray | None = None
) -> Any:
    *values, x = arrays
    loop = _own_loop(ufunc, dtype) if len(values) == 1 and x.dtype == dtype else None
    if loop is None or where is not None:
        return NotImplemented
    inside = np.asarray((positions > 0) & (positions <= x.size))
    amounts = np.broadcast_to(cast(values[0], dtype), inside.shape)[inside]
    flat = x.flatten()
    loop.at(flat, np.asarray(positions)[inside].astype(np.intp) - 1, amounts)
    return flat.reshape(x.shape)


TWINS: dict[object, Twin] = {
    folds.fold: Twin(_fold),
    folds.fold_running: Twin(_fold_running),
    folds.fold_segments: Twin(_fold_segments),
    folds.one_by_one: Twin(_one_by_one),
}
