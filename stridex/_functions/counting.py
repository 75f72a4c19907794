"""Histograms: of integers, and over bins."""

import math
import operator
from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import numpy as np

from stridex._access.bounds import extremes
from stridex._access.extents import buckets
from stridex._access.transfer import convert
from stridex._array import Array, ArrayLike, view_of, wrap
from stridex._core.dtypes import DType, bool_, default_dtype, int32, kind, position_dtype, result_type, to_inexact
from stridex._core.errors import DataDependentShapeError
from stridex._core.extents import Extent, fixed
from stridex._core.layout import may_match
from stridex._functions import reductions
from stridex._functions.bin_rules import bins_by_rule
from stridex._functions.calling import any_array, as_array, call, call_by, is_traced, precision
from stridex._functions.checking import known, refuse, require_between
from stridex._functions.conversion import asarray
from stridex._functions.operands import as_arrays, cast, non_negative, rank_of
from stridex._functions.sorting import search_dtype
from stridex._kernels.histograms import binned_counts, count_integers, even_edges
from stridex._lowering.scratch import Rule
from stridex._runtime import checks
from stridex._runtime.view import View

Range = tuple[ArrayLike, ArrayLike]

_NO_NEGATIVES = "bincount takes no negative values"


def bincount(
    x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0, *, length: int | None = None
) -> Array:
    """How often each of 0, 1, 2, ... occurs in `x`, or the sum of its `weights`.

    As in JAX, `length` fixes the number of bins, and larger values are left out. A traced `x` of more than 16 bits
    needs it, since nothing else bounds the result. Under `jax.jit` a negative value is left out too.

    >>> xp.bincount(xp.asarray([0, 3, 3]))
    Array([1, 0, 0, 2], dtype=int32)
    """
    x, minlength, dtype = any_array(x), non_negative("minlength", minlength), default_dtype("i")
    if x.ndim != 1:
        raise ValueError(f"bincount takes a 1-d array, got shape {x.shape}")
    if kind(x.dtype) not in "biu" and x.shape != (0,):
        raise TypeError(f"bincount takes integers, got {x.dtype}")
    if weights is not None:
        weights = any_array(weights)
        if not may_match(weights.shape, x.shape):
            raise ValueError(f"weights must have the shape of x, {x.shape}; got {weights.shape}")
        if kind(weights.dtype) == "c":
            raise TypeError(f"bincount takes real weights, got {weights.dtype}")
        dtype = result_type(weights.dtype, default_dtype("f"))
    bins = _bins(x, minlength, None if length is None else non_negative("length", length))
    rule = Rule(((0,), (0,)), (None,), "excluded", (0,), (0,), strict=(0,))
    counts = call_by(rule, count_integers, x, weights, length=bins.capacity, dtype=dtype)
    return counts if bins == fixed(bins.capacity) else wrap(View.of(view_of(counts).storage, extents=(bins,)))


def _bins(x: Array, least: int, length: int | None) -> Extent:
    """The extent of the result of `bincount`, which refuses negative values where it can."""
    view = view_of(x)
    if x.shape == (0,):
        return fixed(least if length is None else length)
    if not view.is_traced:
        low, high = extremes(view if x.dtype != bool_ else convert(view, int32))
        if low < 0:
            raise ValueError(f"{_NO_NEGATIVES}, got {low}")
        if length is not None or high < least:
            return fixed(least if length is None else length)
        return Extent(buckets.for_length(high + 1), high + 1) if buckets.are_allowed([view]) else fixed(high + 1)
    require_between(_NO_NEGATIVES, view, 0, math.inf)
    if length is not None:
        return fixed(length)
    if x.dtype.itemsize > 2:
        raise DataDependentShapeError(
            "bincount of traced values has no bound on its length: give one, as in `stridex.bincount(x, length=n)`"
        )
    highest = reductions.extreme(cast(x, int32), None, False, highest=True, initial=least - 1)
    return Extent(max(least, 2 if x.dtype == bool_ else np.iinfo(x.dtype).max + 1), view_of(highest + 1))


def _given_edges(x: Array, bins: Any) -> Array:
    with precision(x.dtype):
        edges = as_array(bins)
    message = "the edges of bins must be one increasing vector"
    if edges.ndim != 1 or not edges.size:
        raise ValueError(f"{message}, got {bins}")
    refuse(message, lambda bins: bins[1:] < bins[:-1], bins, got=str)
    return edges


def _ends(x: Array, range: Range | None, dtype: DType) -> tuple[Array, Array]:
    """The outermost edges, in `dtype` unless the range brings a wider one."""
    if kind(x.dtype) == "c":
        raise ValueError(f"a histogram takes real coordinates, got {x.dtype}")
    start, stop = range if range is not None else (reductions.min(x), reductions.max(x)) if x.size else (0, 1)
    dtype = result_type(dtype, start, stop)
    if kind(dtype) == "c":
        raise TypeError(f"the range of a histogram must be real, got {range}")
    low, high = asarray(start, dtype=dtype), asarray(stop, dtype=dtype)
    refuse(
        "the range of a histogram must be finite and increasing",
        lambda low, high: ~((-math.inf < low) & (low <= high) & (high < math.inf)),
        low,
        high,
        got=lambda low, high: f"[{low}, {high}]",
    )
    return low, high


def _equal_bins(x: Array, bins: Any, range: Range | None, dtype: DType, *, distinct: bool = False) -> Array:
    """The edges of a number of bins, or of as many as a rule asks for."""
    low, high = _ends(x, range, dtype)
    count = bins_by_rule(bins, x, low, high) if isinstance(bins, str) else operator.index(bins)
    if count < 1:
        raise ValueError(f"a histogram needs at least one bin, got {count}")
    # NumPy spaces the edges in the data's own floats only if it took the ends from them.
    spaced = partial(call, even_edges, count=count, nearest=range is not None or kind(x.dtype) != "f")
    edges = spaced(low, high)
    if distinct:
        probe, ends = edges, (known(low), known(high))
        if is_traced(edges) and checks.are_on() and all(end is not None for end in ends):
            with jax.core.eval_context():  # so that the compiled code needs no check
                probe = spaced(*ends)
        refuse(
            f"{edges.dtype} cannot tell {count} bins apart in the range of a histogram: "
            "ask for fewer, give a wider range, or convert the data to a wider float",
            lambda edges: ~(edges[1:] > edges[:-1]),
            probe,
        )
    return edges


def histogram_bin_edges(
    a: ArrayLike, bins: Any = 10, range: Range | None = None, weights: ArrayLike | None = None
) -> Array:
    """The edges of equal bins over `range`: as many as `bins` says, by number or by rule. Or `bins`, if edges.

    >>> xp.numpy.histogram_bin_edges(xp.asarray([0.0, 1.0, 2.0, 6.0]), "sturges")
    array([0., 2., 4., 6.], dtype=float32)
    """
    x = as_array(a)
    if weights is not None and (shape := as_array(weights).shape) != x.shape:
        raise ValueError(f"weights must have the same shape as the data, {x.shape}; got {shape}")
    if weights is not None and isinstance(bins, str):
        raise TypeError(f"the rule {bins!r} does not take weights into account: give a number of bins, or edges")
    if not isinstance(bins, str) and rank_of(bins):
        return _given_edges(x, bins)
    return _equal_bins(x, bins, range, to_inexact(x.dtype), distinct=True)


def _edges_of_coordinate(x: Array, bins: Any, range: Range | None, dtype: DType) -> Array:
    """One axis of `histogramdd`, which knows no rules, and whose range is never rounded to the data's `dtype`."""
    if isinstance(bins, str):
        raise TypeError(f"only a histogram of one coordinate takes a rule for its bins, got {bins!r}")
    if rank_of(bins):
        return _given_edges(x, bins)
    if bins < 1:
        raise ValueError(f"a histogram needs at least one bin, got {bins}")
    return _equal_bins(x, bins, range, dtype if range is None else result_type(dtype, default_dtype("f")))


def _count(
    columns: list[Array], edges: list[Array], weights: Array | None, density: bool | None, dtype: DType
) -> Array:
    if any(kind(column.dtype) == "c" or column.shape != columns[0].shape for column in columns):
        raise ValueError("a histogram takes real coordinates, as many for each axis")
    if weights is not None and weights.shape != columns[0].shape:
        raise ValueError(f"weights must have the data's shape, {columns[0].shape}; got {weights.shape}")
    dtype = result_type(dtype, default_dtype("f"), *(each.dtype for each in edges)) if density else dtype
    index_dtype = position_dtype(max(columns[0].size, math.prod(len(each) + 1 for each in edges)))
    edges = [
        each if kind(x.dtype) in "iu" and kind(each.dtype) in "iu" else cast(each, search_dtype(x.dtype, each.dtype))
        for x, each in zip(columns, edges, strict=True)
    ]
    return call(binned_counts, weights, *columns, *edges, density=bool(density), dtype=dtype, index_dtype=index_dtype)


def histogram(
    a: ArrayLike,
    bins: ArrayLike | str = 10,
    range: Range | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """The count, or the sum of weights, in each bin; and the edges."""
    x = as_array(a)
    weights = None if weights is None else as_arrays(x, weights)[1]
    edges = histogram_bin_edges(x, bins, range, weights)
    dtype = default_dtype("i") if weights is None or kind(weights.dtype) == "b" else weights.dtype
    return _count([x], [edges], weights, density, dtype), edges


def histogramdd(
    sample: Any,
    bins: Any = 10,
    range: Sequence[Range | None] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, list[Array]]:
    """A histogram of points: the rows of an array, or one coordinate from each array in a list."""
    if getattr(sample, "ndim", 2) > 2:
        raise ValueError(f"the points of a histogram are the rows of a matrix, got shape {sample.shape}")
    points = as_array(sample).T if hasattr(sample, "shape") or rank_of(sample) == 1 else sample
    columns = [points] if getattr(points, "ndim", 2) == 1 else [as_array(column) for column in points]
    bins = bins if rank_of(bins) else [bins] * len(columns)
    ranges = [None] * len(columns) if range is None else range
    if not len(bins) == len(ranges) == len(columns):
        raise ValueError(f"bins and range need one entry for each of {len(columns)} coordinates")
    common = result_type(*(to_inexact(column.dtype) for column in columns))
    edges = [_edges_of_coordinate(x, n, ends, common) for x, n, ends in zip(columns, bins, ranges, strict=True)]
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
