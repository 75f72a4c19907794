"""Histograms: of integers, and over bins."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import DType, default_dtype, kind, position_dtype, result_type, to_inexact
from stridex._core.errors import refusal
from stridex._functions import reductions
from stridex._functions.calling import as_array, call, precision, require_concrete
from stridex._functions.conversion import asarray
from stridex._functions.operands import peek, rank_of
from stridex._kernels.histograms import binned_counts, count_integers, even_edges

Range = tuple[ArrayLike, ArrayLike]


def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Array:
    """How often each of 0, 1, 2, ... occurs in `x`, or the sum of its `weights`.

    The length of the result depends on the values, so `x` cannot be traced.

    >>> xp.bincount(xp.asarray([0, 3, 3]))
    Array([1, 0, 0, 2], dtype=int32)
    """
    x, minlength = as_array(x), operator.index(minlength)
    if x.ndim != 1:
        raise ValueError(f"bincount takes a 1-d array, got shape {x.shape}")
    if kind(x.dtype) not in "biu" and x.size:
        raise TypeError(f"bincount takes integers, got {x.dtype}")
    require_concrete("bincount", x)
    values = x.to_numpy()
    if minlength < 0 or values.min(initial=0) < 0:
        raise ValueError("bincount takes no negative values and no negative minlength")
    dtype = default_dtype("i")
    if weights is not None:
        weights = as_array(weights)
        if weights.shape != x.shape:
            raise ValueError(f"weights must have the shape of x, {x.shape}; got {weights.shape}")
        if kind(weights.dtype) == "c":
            raise TypeError(f"bincount takes real weights, got {weights.dtype}")
        dtype = result_type(weights.dtype, default_dtype("f"))
    length = max(minlength, int(values.max()) + 1 if x.size else 0)
    return call(count_integers, x, weights, length=length, dtype=dtype)


def histogram_bin_edges(
    a: ArrayLike, bins: Any = 10, range: Range | None = None, weights: ArrayLike | None = None
) -> Array:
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
    ends = range if range is not None else (reductions.min(x), reductions.max(x)) if x.size else (0, 1)
    low, high = (asarray(end, dtype=to_inexact(x.dtype)) for end in ends)
    first, last = peek(low), peek(high)
    if first is not None and last is not None and not -math.inf < first <= last < math.inf:
        raise ValueError(f"the range of a histogram must be finite and increasing, got [{first}, {last}]")
    # NumPy spaces the edges in the data's own floats only if it took the ends from them.
    return call(even_edges, low, high, count=count, nearest=range is not None or kind(x.dtype) != "f")


def _count(
    columns: list[Array], edges: list[Array], weights: Array | None, density: bool | None, dtype: DType
) -> Array:
    if any(kind(column.dtype) == "c" or column.shape != columns[0].shape for column in columns):
        raise ValueError("a histogram takes real coordinates, as many for each axis")
    if weights is not None and weights.shape != columns[0].shape:
        raise ValueError(f"weights must have the data's shape, {columns[0].shape}; got {weights.shape}")
    dtype = result_type(dtype, default_dtype("f"), *(each.dtype for each in edges)) if density else dtype
    index_dtype = position_dtype(max(columns[0].size, math.prod(len(each) + 1 for each in edges)))
    return call(binned_counts, weights, *columns, *edges, density=bool(density), dtype=dtype, index_dtype=index_dtype)


def histogram(
    a: ArrayLike,
    bins: ArrayLike = 10,
    range: Range | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """The count, or the sum of weights, in each bin; and the edges."""
    edges, weights = histogram_bin_edges(a, bins, range), None if weights is None else as_array(weights)
    dtype = default_dtype("i") if weights is None or kind(weights.dtype) == "b" else weights.dtype
    return _count([as_array(a)], [edges], weights, density, dtype), edges


def histogramdd(
    sample: Any,
    bins: Any = 10,
    range: Sequence[Range | None] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, list[Array]]:
    """A histogram of points: the rows of an array, or one coordinate from each array in a list."""
    points = as_array(sample).T if hasattr(sample, "shape") or rank_of(sample) == 1 else sample
    columns = [points] if getattr(points, "ndim", 2) == 1 else [as_array(column) for column in points]
    bins = bins if rank_of(bins) else [bins] * len(columns)
    ranges = [None] * len(columns) if range is None else range
    if not len(bins) == len(ranges) == len(columns):
        raise ValueError(f"bins and range need one entry for each of {len(columns)} coordinates")
    edges = [histogram_bin_edges(*each) for each in zip(columns, bins, ranges, strict=True)]
    weights = None if weights is None else as_array(weights)
    dtype = result_type(default_dtype("f"), *(each.dtype for each in (*edges, weights) if each is not None))
    return _count(columns, edges, weights, density, dtype), edges


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Sequence[Range | None] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, ...]:
    """`histogramdd` of two coordinates, which may share one vector of edges."""
    shared = rank_of(bins) and len(bins) not in (1, 2)
    counts, edges = histogramdd([as_array(x), as_array(y)], [bins, bins] if shared else bins, range, density, weights)
    return counts, *edges
