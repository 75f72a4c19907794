"""Twins of reductions of every kind."""

import math
from typing import Any

import numpy as np

from stridex._core.dtypes import DType, HostArray
from stridex._host import extremes, folds, quantiles, totals
from stridex._host.casts import cast
from stridex._host.operands import real_dtype, widened
from stridex._host.totals import add_up, reduced_size, select
from stridex._host.twin import Twin
from stridex._kernels import matrices, reductions
from stridex._kernels.reductions import Axis


def _over_part(
    x: HostArray,
    mask: HostArray | None,
    *extra: HostArray | None,
    kernel: object,
    skip_nan: bool,
    where: HostArray | None = None,
    **options: object,
) -> Any:
    if kernel not in TWINS:
        return NotImplemented
    for condition in (mask, ~np.isnan(x) if skip_nan else None):
        if condition is not None:
            where = condition if where is None else where & condition
    return TWINS[kernel].function(x, *extra, where=where, **options)


def _size_over_part(
    x: HostArray, mask: object, *extra: object, kernel: object, skip_nan: bool, **options: object
) -> int:
    size = TWINS[kernel].size if kernel in TWINS else None
    return x.size if size is None else size(x, *extra, **options)


def vector_norm(
    x: HostArray, *, axis: Axis, keepdims: bool, ord: float, dtype: DType, where: HostArray | None = None
) -> HostArray:
    """The `ord`-norm over `axis`."""
    x = widened(x, dtype)

    def add(terms: HostArray) -> Any:
        return add_up(select(terms, where, 0), axis, keepdims)

    if ord == 2:
        result = np.sqrt(add(np.square(x.real) + np.square(x.imag) if dtype.kind == "c" else np.square(x)))
        if result.size == x.size and where is None and dtype.kind != "c":
            result = add(np.abs(x))  # as in the kernel
    elif ord == math.inf and x.size:
        result = extremes.largest(select(np.abs(x), where, 0), axis=axis, keepdims=keepdims)
    elif ord == -math.inf:
        result = extremes.smallest(np.abs(x), axis=axis, keepdims=keepdims, where=where)
    elif ord == 0:
        result = add((x != 0).astype(np.intp))
    elif ord in (1, math.inf):
        result = add(np.abs(x))
    else:
        result = np.power(add(np.power(np.abs(x), ord)), 1 / ord)
    return cast(result, real_dtype(dtype))


TWINS: dict[object, Twin] = {
    **extremes.TWINS,
    **folds.TWINS,
    **quantiles.TWINS,
    **totals.TWINS,
    matrices.vector_norm: Twin(vector_norm, reduced_size),
    reductions.over_part: Twin(_over_part, _size_over_part),
}
