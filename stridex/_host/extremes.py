"""Twins of the reductions that find a largest or smallest element. `where` marks the elements that count."""

import math
from typing import Any

import numpy as np

from stridex._core.dtypes import DType, HostArray, bool_
from stridex._host.arithmetic import HostFunction, bits
from stridex._host.casts import cast, from_parts
from stridex._host.operands import widened
from stridex._host.totals import reduced_size, select
from stridex._host.twin import Twin
from stridex._kernels import reductions
from stridex._kernels.reductions import Axis, limits, require_elements

# NumPy's stubs want `keepdims` as a literal, and by keyword, which is slower.
_max: HostFunction = np.maximum.reduce
_min: HostFunction = np.minimum.reduce
_all: HostFunction = np.logical_and.reduce
_any: HostFunction = np.logical_or.reduce


def _extreme(x: HostArray, axis: Axis, keepdims: bool, where: HostArray | None, highest: bool) -> Any:
    if x.dtype.kind == "c":
        real = _extreme(np.where(np.isnan(x), np.nan, x.real), axis, True, where, highest)
        tied = (x.real == real) | np.isnan(x)
        parts = from_parts(real, _extreme(x.imag, axis, True, tied if where is None else tied & where, highest))
        return parts if keepdims else np.squeeze(parts, axis)
    wide = widened(x if where is None else select(x, where, limits(x.dtype)[not highest]))
    result = (_max if highest else _min)(wide, axis, None, None, keepdims)
    if wide.dtype.kind == "f" and (np.count_nonzero(result) < result.size if result.ndim else not result):
        # The kernel puts -0.0 below 0.0, where NumPy picks either.
        signs = (np.bitwise_and if highest else np.bitwise_or).reduce(bits(wide), axis, keepdims=True)
        result = np.copysign(result, signs.view(wide.dtype).reshape(result.shape))
    return cast(result, x.dtype)


def largest(x: HostArray, *, axis: Axis, keepdims: bool, where: HostArray | None = None) -> Any:
    """The maximum."""
    require_elements("max", x.shape, axis)
    return _extreme(x, axis, keepdims, where, highest=True)


def smallest(x: HostArray, *, axis: Axis, keepdims: bool, where: HostArray | None = None) -> Any:
    """The minimum."""
    require_elements("min", x.shape, axis)
    return _extreme(x, axis, keepdims, where, highest=False)


def _extreme_or_nan(x: HostArray, *, axis: Axis, keepdims: bool, highest: bool, where: HostArray) -> HostArray:
    result = (largest if highest else smallest)(x, axis=axis, keepdims=keepdims, where=where)
    return select(result, _some(np.broadcast_to(where, x.shape), axis=axis, keepdims=keepdims), math.nan)


def _position_of_extreme(
    x: HostArray, *, axis: Axis, keepdims: bool, highest: bool, dtype: DType, where: HostArray | None = None
) -> Any:
    require_elements("argmax" if highest else "argmin", x.shape, axis)
    if x.dtype.kind == "c":
        x, highest = np.isnan(x) | (x == _extreme(x, axis, True, where, highest)), True
    x = np.asarray(widened(x if where is None else select(x, where, limits(x.dtype)[not highest])))
    along: Any = axis[0] if len(axis) == 1 else None
    found = (x.argmax if highest else x.argmin)(along, keepdims=True)
    if where is not None:
        lengths = [length if each in axis else 1 for each, length in enumerate(x.shape)]
        found = np.sum(where & (np.arange(math.prod(lengths)).reshape(lengths) < found), axis, keepdims=True)
    return (found if keepdims else found.squeeze(axis)).astype(dtype)


def _position_among_numbers(
    x: HostArray, *, highest: bool, axis: Axis, keepdims: bool, dtype: DType, where: HostArray | None = None
) -> tuple[HostArray, Any]:
    x = widened(x)
    absent = np.isnan(x)
    x = select(x, ~absent, -math.inf if highest else math.inf) if x.dtype.kind in "fc" else x
    found = _position_of_extreme(x, axis=axis, keepdims=keepdims, highest=highest, dtype=dtype, where=where)
    missing = _every(absent, axis=axis, keepdims=keepdims, where=where)
    return np.where(missing, -1, found), missing.any()


def _every(x: HostArray, *, axis: Axis, keepdims: bool, where: HostArray | None = None) -> Any:
    return _all(select(cast(x, bool_), where, True), axis, None, None, keepdims)


def _some(x: HostArray, *, axis: Axis, keepdims: bool, where: HostArray | None = None) -> Any:
    return _any(select(cast(x, bool_), where, False), axis, None, None, keepdims)


TWINS: dict[object, Twin] = {
    reductions.every: Twin(_every, reduced_size),
    reductions.extreme_or_nan: Twin(_extreme_or_nan),
    reductions.largest: Twin(largest),
    reductions.position_among_numbers: Twin(_position_among_numbers),
    reductions.position_of_extreme: Twin(_position_of_extreme),
    reductions.smallest: Twin(smallest),
    reductions.some: Twin(_some, reduced_size),
}
