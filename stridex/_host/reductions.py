"""Twins of the reductions that scatter, or that the host does only in part."""

import math
from typing import Any

import numpy as np

from stridex._core.dtypes import DType, HostArray
from stridex._host.twin import Twin
from stridex._kernels import histograms, reductions
from stridex._kernels.on_host import DOUBLED, Axis, bincount, cast, widened
from stridex._kernels.quantiles import quantiles


def binned_total(amounts: HostArray, bins: HostArray, *, length: int, dtype: DType) -> HostArray:
    """For each of `length` bins, the sum of the rows of `amounts` that the vector `bins` puts there."""
    amounts = widened(amounts, dtype)
    sums = np.zeros((length, *amounts.shape[1:]), DOUBLED.get(amounts.dtype, amounts.dtype))
    inside = (bins >= -length) & (bins < length)
    np.add.at(sums, bins[inside].astype(np.intp), cast(amounts[inside], sums.dtype))
    return cast(sums, dtype)


def count_integers(x: HostArray, weights: HostArray | None, *, length: int, dtype: DType) -> HostArray:
    bins = x.astype(np.intp)
    counted = (bins >= 0) & (bins < length)
    return bincount(bins[counted], None if weights is None else weights[counted], length, dtype)


def _quantiles(x: HostArray, q: HostArray, weights: HostArray | None = None, **options: Any) -> Any:
    # With weights, which element is picked depends on the order in which they are added.
    return quantiles(x, q, **options) if weights is None else NotImplemented


def _quantiles_size(x: HostArray, q: HostArray, *_: object, axis: Axis, **__: object) -> int:
    return q.size * math.prod(length for each, length in enumerate(x.shape) if each not in axis)


TWINS: dict[object, Twin] = {
    reductions.binned_total: Twin(binned_total, lambda x, _, length, dtype: length * math.prod(x.shape[1:])),
    histograms.count_integers: Twin(count_integers, lambda x, weights, *, length, dtype: length),
    quantiles: Twin(_quantiles, _quantiles_size),
}
