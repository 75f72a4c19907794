"""Twins of histograms and counts."""

import functools
import math

import numpy as np

from stridex._core.dtypes import DType, HostArray, complex128, float32, float64, kind, result_type
from stridex._host.casts import cast
from stridex._host.differences import steps
from stridex._host.operands import widened
from stridex._host.ordering import searchsorted
from stridex._host.twin import Twin
from stridex._kernels import histograms as kernels


def even_edges(low: HostArray, high: HostArray, *, count: int, nearest: bool) -> HostArray:
    dtype, margin = low.dtype, np.array(0.5, low.dtype)
    if low == high:
        low, high = low - margin, high + margin
    low, high = widened(low), widened(high)
    index = np.arange(count, dtype=low.dtype)
    edges = low + index * ((high - low) / count)
    if nearest and low.dtype == float32:  # one rounding, to stand for NumPy's several in 64 bits
        closer = (low * (count - index) + high * index) / count
        edges = np.where(np.isfinite(closer) & (index > 0), closer, edges)
    return np.append(edges, high).astype(dtype)


def _totals(bins: HostArray, weights: HostArray | None, length: int, dtype: DType) -> HostArray:
    if weights is None:
        return cast(np.bincount(bins, minlength=length), dtype)
    # These are added one by one, and a long chain of narrow floats loses digits.
    totals = np.zeros(length, {"f": float64, "c": complex128}.get(kind(dtype), dtype))
    np.add.at(totals, bins, cast(weights, dtype).astype(totals.dtype, copy=False))
    return cast(totals, dtype)


def _bin_of(x: HostArray, edges: HostArray) -> HostArray:
    """Bin 0 and the last gather what lies outside; the top edge belongs to the bin below it."""
    common = None if kind(x.dtype) in "iu" and kind(edges.dtype) in "iu" else result_type(x.dtype, edges.dtype)
    bins: HostArray = searchsorted(edges, x, "right", common) - (widened(x, common) == widened(edges[-1:], common))
    return bins


def binned_counts(
    weights: HostArray | None, *arrays: HostArray, density: bool, dtype: DType, index_dtype: DType
) -> HostArray:
    columns, edges = arrays[: len(arrays) // 2], arrays[len(arrays) // 2 :]
    shape, bins = [len(each) + 1 for each in edges], np.zeros((), np.intp)
    for x, each in zip(columns, edges, strict=True):
        bins = bins * (len(each) + 1) + _bin_of(x.ravel(), each)
    totals = _totals(bins, None if weights is None else weights.ravel(), math.prod(shape), dtype)
    counts = totals.reshape(shape)[(slice(1, -1),) * len(edges)]
    if not density:
        return counts
    widths = np.meshgrid(*(steps(each, dtype) for each in edges), indexing="ij", sparse=True)
    return cast(functools.reduce(np.divide, widths, counts) / cast(widened(counts).sum(), dtype), dtype)


def _bin_count(weights: HostArray | None, *arrays: HostArray, **_: object) -> int:
    return math.prod(len(edges) + 1 for edges in arrays[len(arrays) // 2 :])


def count_integers(x: HostArray, weights: HostArray | None, *, length: int, dtype: DType) -> HostArray:
    bins = x.astype(np.intp)
    counted = (bins >= 0) & (bins < length)
    return _totals(bins[counted], None if weights is None else weights[counted], length, dtype)


TWINS: dict[object, Twin] = {
    kernels.even_edges: Twin(even_edges, lambda low, high, *, count, nearest: count + 1),
    kernels.binned_counts: Twin(binned_counts, _bin_count),
    kernels.count_integers: Twin(count_integers, lambda x, weights, *, length, dtype: length),
}
