"""Histograms, which count in integers where `jax.numpy`'s would count in the data's floats."""

import functools
import math

import jax
import jax.numpy as jnp

from stridex._core.dtypes import DType, float32, kind, result_type
from stridex._kernels import comparison, differences, ordering, reductions
from stridex._kernels.arithmetic import divide, widen
from stridex._kernels.rounding import rounded


def even_edges(low: jax.Array, high: jax.Array, *, count: int, nearest: bool) -> jax.Array:
    """Edges rounded as NumPy's are, so that a value on one falls into the same bin."""
    dtype = low.dtype
    low, high = widen(jnp.where(low == high, low - 0.5, low)), widen(jnp.where(low == high, high + 0.5, high))
    index, parts = jnp.arange(count, dtype=low.dtype), jnp.asarray(count, low.dtype)
    edges = low + rounded(index * divide(high - low, parts))
    if nearest and low.dtype == float32:  # one rounding, to stand for NumPy's several in 64 bits
        closer = divide(low * (parts - index) + high * index, parts)
        edges = jnp.where(jnp.isfinite(closer) & (index > 0), closer, edges)
    return jnp.append(edges, high).astype(dtype)


def _bin_of(x: jax.Array, edges: jax.Array, dtype: DType) -> jax.Array:
    """Bin 0 and the last gather what lies outside; the top edge belongs to the bin below it."""
    common = None if kind(x.dtype) in "iu" and kind(edges.dtype) in "iu" else result_type(x.dtype, edges.dtype)
    passed = ordering.searchsorted(edges, x, side="right", common=common, dtype=dtype)
    if common is None:
        return passed - (differences.gap(x, edges[-1], float32) == 0)
    return passed - comparison.equal(x.astype(common), edges[-1].astype(common))


def binned_counts(
    weights: jax.Array | None, *arrays: jax.Array, density: bool, dtype: DType, index_dtype: DType
) -> jax.Array:
    """The count, or the sum of `weights`, in each bin. `arrays` are the coordinates, then the edges for each."""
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
    return divide(functools.reduce(divide, widths, counts), counts.sum())


def count_integers(
    x: jax.Array, weights: jax.Array | None, *, length: int, dtype: DType, where: jax.Array | None = None
) -> jax.Array:
    """How often each of the first `length` integers occurs under `where`, or the sum of its `weights`."""
    bins = x.astype(x.dtype if kind(x.dtype) in "iu" and x.dtype.itemsize >= 4 else jnp.int32)
    counted = (bins >= 0) & (bins < length) if where is None else (bins >= 0) & (bins < length) & where
    amounts = jnp.where(counted, jnp.ones((), dtype) if weights is None else weights, 0)
    if not length:
        return jnp.zeros(0, dtype)
    return reductions.binned_total(amounts, jnp.where(counted, bins, 0).astype(int), length=length, dtype=dtype)
