"""The twin of quantiles, by each of NumPy's methods."""

import math
from typing import Any

import numpy as np

from stridex._core.dtypes import NARROWED, DType, HostArray, default_dtype, float64, int64, kind
from stridex._host.casts import cast
from stridex._host.operands import widened
from stridex._host.totals import select
from stridex._host.twin import Twin
from stridex._kernels.quantiles import PICKING, between, position_by, quantiles
from stridex._kernels.reductions import Axis, limits


def _quantiles(
    x: HostArray,
    q: HostArray,
    weights: HostArray | None = None,
    *,
    axis: Axis,
    method: str,
    keepdims: bool,
    dtype: DType,
    skip_nan: bool = False,
    whole: int = 1,
    where: HostArray | None = None,
) -> Any:
    if weights is not None:
        return NotImplemented  # which element is picked hangs on the order in which the weights are added
    kept = tuple(length for each, length in enumerate(x.shape) if each not in axis)
    shape = q.shape + (tuple(1 if each in axis else n for each, n in enumerate(x.shape)) if keepdims else kept)
    if x.size == 0:
        return cast(np.full(shape, np.nan), dtype)

    def as_columns(values: HostArray) -> HostArray:
        return np.moveaxis(np.broadcast_to(values, x.shape), axis, range(len(axis))).reshape(-1, math.prod(kept))

    inexact = kind(dtype) in "fc"
    columns = as_columns(widened(x, dtype))
    valid = np.ones(columns.shape, bool) if where is None else as_columns(where)
    count = np.sum(valid & ~np.isnan(columns), axis=0)
    if kind(q.dtype) != "f":
        q = cast(q, float64 if NARROWED.keys() & {x.dtype, q.dtype, dtype} else default_dtype("f"))
    fractions = widened(q).reshape(-1, 1) / whole
    last = np.maximum(count - 1, 0)
    ordered = np.sort(select(columns, valid, math.nan if inexact else limits(dtype)[1]), axis=0, kind="stable")
    n = cast(count, fractions.dtype)
    position = np.clip(position_by(np, method, fractions, fractions * (n - 1), fractions * n), 0, cast(last, n.dtype))
    below, above = (np.take_along_axis(ordered, cast(end(position), int64), axis=0) for end in (np.floor, np.ceil))
    result = below if method in PICKING else between(np, below, above, position - np.floor(position))
    if inexact:
        result = select(result, count > 0 if skip_nan else (count == valid.sum(axis=0)) & (count > 0), math.nan)
    return cast(result, dtype).reshape(shape)


def _size(x: HostArray, q: HostArray, *_: object, axis: Axis, **__: object) -> int:
    return q.size * math.prod(length for each, length in enumerate(x.shape) if each not in axis)


TWINS: dict[object, Twin] = {quantiles: Twin(_quantiles, _size)}
