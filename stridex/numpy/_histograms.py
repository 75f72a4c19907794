"""Histograms, which count in integers where `jax.numpy`'s would count in the data's floats."""

import math
import operator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import stridex as xp
from stridex._array import Array
from stridex._core.dtypes import DType, default_dtype, float32, kind, position_dtype, result_type, to_inexact
from stridex._core.errors import refusal
from stridex._functions.calling import as_array, call, precision
from stridex._functions.static_values import peek, rank_of
from stridex._kernels import comparison, differences, ordering, reductions
from stridex._kernels.arithmetic import divide, rounded, widen
from stridex.numpy._registry import implements

__all__: list[str] = []


@implements(np.histogram_bin_edges)
def bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> Array:
    """The edges of `bins` equal bins over `range`, or `bins` itself if those are edges. No rule here uses `weights`."""
    if isinstance(bins, str):
        raise refusal(f"a histogram with bins={bins!r}")
    x = as_array(a)
    if rank_of(bins):
        with precision(x.dtype):
            edges, values = as_array(bins), peek(bins)
        if edges.ndim != 1 or (values is not None and np.any(values[1:] < values[:-1])):
            raise ValueError(f"the edges of bins must be one increasing vector, got {bins}")
        return edges
    count = operator.index(bins)
    if count < 1:
        raise ValueError(f"a histogram needs at least one bin, got {count}")
    ends = range if range is not None else (xp.min(x), xp.max(x)) if x.size else (0, 1)
    low, high = (xp.asarray(end, dtype=to_inexact(x.dtype)) for end in ends)
    first, last = peek(low), peek(high)
    if first is not None and last is not None and not -math.inf < first <= last < math.inf:
        raise ValueError(f"the range of a histogram must be finite and increasing, got [{first}, {last}]")
    # NumPy spaces the edges in the data's own floats only if it took the ends from them.
    return call(_even_edges, low, high, count=count, nearest=range is not None or kind(x.dtype) != "f")


def _even_edges(low: jax.Array, high: jax.Array, *, count: int, nearest: bool) -> jax.Array:
    """Edges rounded as NumPy's are, so that a value on one falls into the same bin."""
    dtype = low.dtype
    low, high = widen(jnp.where(low == high, low - 0.5, low)), widen(jnp.where(low == high, high + 0.5, high))
    index, parts = jnp.arange(count, dtype=low.dtype), jnp.asarray(count, low.dtype)
    edges = low + rounded(index * divide(high - low, parts))
    if nearest and low.dtype == float32:  # one rounding, to stand for NumPy's several in 64 bits
        closer = divide(low * (parts - index) + high * index, parts)
        edges = jnp.where(jnp.isfinite(closer) & (index > 0), closer, edges)
    return jnp.append(edges, high).astype(dtype)


def _count(columns: list[Array], edges: list[Array], weights: Array | None, density: Any, dtype: DType) -> Array:
    if any(kind(column.dtype) == "c" or column.shape != columns[0].shape for column in columns):
        raise ValueError("a histogram takes real coordinates, as many for each axis")
    if weights is not None and weights.shape != columns[0].shape:
        raise ValueError(f"weights must have the data's shape, {columns[0].shape}; got {weights.shape}")
    dtype = result_type(dtype, default_dtype("f"), *(each.dtype for each in edges)) if density else dtype
    index_dtype = position_dtype(max(columns[0].size, math.prod(len(each) + 1 for each in edges)))
    return call(_histogram, weights, *columns, *edges, density=bool(density), dtype=dtype, index_dtype=index_dtype)


def _bin_of(x: jax.Array, edges: jax.Array, dtype: DType) -> jax.Array:
    """Bin 0 and the last gather what lies outside; the top edge belongs to the bin below it."""
    common = None if kind(x.dtype) in "iu" and kind(edges.dtype) in "iu" else result_type(x.dtype, edges.dtype)
    passed = ordering.searchsorted(edges, x, side="right", common=common, dtype=dtype)
    if common is None:
        return passed - (differences.gap(x, edges[-1], float32) == 0)
    return passed - comparison.equal(x.astype(common), edges[-1].astype(common))


def _histogram(
    weights: jax.Array | None, *arrays: jax.Array, density: bool, dtype: DType, index_dtype: DType
) -> jax.Array:
    columns, edges = arrays[: len(arrays) // 2], arrays[len(arrays) // 2 :]
    shape, bins = [len(each) + 1 for each in edges], jnp.zeros((), index_dtype)
    for x, each in zip(columns, edges, strict=True):
        bins = bins * (len(each) + 1) + _bin_of(x.ravel(), each, index_dtype)
    amounts = jnp.ones(bins.shape, index_dtype) if weights is None else weights.ravel().astype(dtype)
    counts = reductions.binned_total(amounts, bins, length=math.prod(shape), dtype=amounts.dtype).reshape(shape)
    counts = counts[(slice(1, -1),) * len(edges)].astype(dtype)
    if not density:
        return counts
    widths = jnp.meshgrid(*(differences.steps(each, dtype) for each in edges), indexing="ij", sparse=True)
    return counts / counts.sum() / math.prod(widths)


@implements(np.histogram)
def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Array, Array]:
    """The count, or the sum of weights, in each bin; and the edges."""
    edges, weights = bin_edges(a, bins, range), None if weights is None else as_array(weights)
    dtype = default_dtype("i") if weights is None or kind(weights.dtype) == "b" else weights.dtype
    return _count([as_array(a)], [edges], weights, density, dtype), edges


@implements(np.histogramdd)
def histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Array, list[Array]]:
    """A histogram of points: the rows of an array, or one coordinate from each array in a list."""
    points = as_array(sample).T if hasattr(sample, "shape") or rank_of(sample) == 1 else sample
    columns = [points] if getattr(points, "ndim", 2) == 1 else [as_array(column) for column in points]
    bins = bins if rank_of(bins) else [bins] * len(columns)
    ranges = [None] * len(columns) if range is None else range
    if not len(bins) == len(ranges) == len(columns):
        raise ValueError(f"bins and range need one entry for each of {len(columns)} coordinates")
    edges = [bin_edges(*each) for each in zip(columns, bins, ranges, strict=True)]
    weights = None if weights is None else as_array(weights)
    dtype = result_type(default_dtype("f"), *(each.dtype for each in (*edges, weights) if each is not None))
    return _count(columns, edges, weights, density, dtype), edges


@implements(np.histogram2d)
def histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Array, ...]:
    """`histogramdd` of two coordinates, which may share one vector of edges."""
    shared = rank_of(bins) and len(bins) not in (1, 2)
    counts, edges = histogramdd([as_array(x), as_array(y)], [bins, bins] if shared else bins, range, density, weights)
    return counts, *edges
