"""Histograms, which count in integers where `jax.numpy`'s would count in the data's floats."""

import math
import operator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from stridex import _namespace as xp
from stridex._array import Array
from stridex._call import as_array, call, precision
from stridex._dtypes import DType, default_dtype, kind, result_type, to_inexact
from stridex._extras.host import peek
from stridex._interop.arguments import cast, refusal
from stridex._interop.native.registry import implements


@implements(np.histogram_bin_edges)
def bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> Array:
    """The edges of `bins` equal bins over `range`, or `bins` itself if those are edges. No rule here uses `weights`."""
    if isinstance(bins, str):
        raise refusal(f"a histogram with bins={bins!r}")
    x = as_array(a)
    if np.ndim(bins):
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
    return call(_even_edges, low, high, count=count)


def _even_edges(low: jax.Array, high: jax.Array, *, count: int) -> jax.Array:
    low, high = jnp.where(low == high, low - 0.5, low), jnp.where(low == high, high + 0.5, high)
    # Each step is rounded by itself, as in NumPy, so that a value on an edge falls into the same bin.
    step = (high - low) / jax.lax.optimization_barrier(jnp.asarray(count, low.dtype))
    return jnp.append(low + jax.lax.optimization_barrier(jnp.arange(count, dtype=low.dtype) * step), high)


def _count(columns: list[Array], edges: list[Array], weights: Any, density: Any, dtype: DType) -> Array:
    if any(kind(column.dtype) == "c" or column.shape != columns[0].shape for column in columns):
        raise ValueError("a histogram takes real coordinates, as many for each axis")
    if weights is not None and np.shape(weights) != columns[0].shape:
        raise ValueError(f"weights must have the data's shape, {columns[0].shape}; got {np.shape(weights)}")
    dtype = result_type(dtype, default_dtype("f")) if density else dtype
    return call(_histogram, weights, *columns, *edges, density=bool(density), dtype=dtype)


def _histogram(weights: jax.Array | None, *arrays: jax.Array, density: bool, dtype: DType) -> jax.Array:
    columns, edges = arrays[: len(arrays) // 2], arrays[len(arrays) // 2 :]
    # Bin 0 and the last gather what lies outside; the top edge belongs to the bin below it.
    bins = tuple(jnp.searchsorted(e, x, side="right") - (x == e[-1]) for x, e in zip(columns, edges, strict=True))
    amounts = jnp.ones((), int) if weights is None else weights.astype(dtype)
    counts = jnp.zeros([len(e) + 1 for e in edges], amounts.dtype).at[bins].add(amounts)
    counts = counts[(slice(1, -1),) * len(edges)].astype(dtype)
    if not density:
        return counts
    widths = jnp.meshgrid(*(jnp.diff(e).astype(dtype) for e in edges), indexing="ij", sparse=True)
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
    points = as_array(sample).T if hasattr(sample, "shape") or np.ndim(sample[0]) == 0 else sample
    columns = [points] if getattr(points, "ndim", 2) == 1 else [as_array(column) for column in points]
    bins = bins if isinstance(bins, list | tuple) or np.ndim(bins) else [bins] * len(columns)
    ranges = [None] * len(columns) if range is None else range
    if not len(bins) == len(ranges) == len(columns):
        raise ValueError(f"bins and range need one entry for each of {len(columns)} coordinates")
    edges = [bin_edges(*each) for each in zip(columns, bins, ranges, strict=True)]
    dtype = result_type(default_dtype("f"), *(each.dtype for each in edges))
    return _count(columns, edges, None if weights is None else cast(as_array(weights), dtype), density, dtype), edges


@implements(np.histogram2d)
def histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Array, ...]:
    """`histogramdd` of two coordinates, which may share one vector of edges."""
    shared = (isinstance(bins, list | tuple) or np.ndim(bins)) and len(bins) not in (1, 2)
    counts, edges = histogramdd([as_array(x), as_array(y)], [bins, bins] if shared else bins, range, density, weights)
    return counts, *edges
