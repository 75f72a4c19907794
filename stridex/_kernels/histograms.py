"""Histograms, which count in integers where `jax.numpy`'s would count in the data's floats."""

import functools
import math

import jax
import jax.numpy as jnp

from stridex._core.dtypes import DType, float32, kind, result_type
from stridex._kernels import differences, on_host, reductions
from stridex._kernels.namespace import HOST, XLA, AnyArray, namespace_of


def even_edges(low: AnyArray, high: AnyArray, *, count: int, nearest: bool) -> AnyArray:
    """Edges rounded as NumPy's are, so that a value on one falls into the same bin."""
    xp, dtype, same = namespace_of(low), low.dtype, low == high
    if xp is XLA or same:
        margin = xp.scalar(0.5, dtype)
        low, high = xp.where(same, low - margin, low), xp.where(same, high + margin, high)
    low, high = xp.widened(low), xp.widened(high)
    index, parts = xp.arange(count, dtype=low.dtype), xp.scalar(count, low.dtype)
    edges = low + xp.rounded(index * xp.divide(high - low, parts))
    if nearest and low.dtype == float32:  # round once, to come close to NumPy's edges in 64 bits
        closer = xp.divide(low * (parts - index) + high * index, parts)
        edges = xp.where(xp.isfinite(closer) & (index > 0), closer, edges)
    return xp.append(edges, high).astype(dtype)


def _bin_of(x: AnyArray, edges: AnyArray, dtype: DType) -> AnyArray:
    """Bin 0 and the last gather what lies outside; the top edge belongs to the bin below it."""
    xp = namespace_of(x)
    common = None if kind(x.dtype) in "iu" and kind(edges.dtype) in "iu" else result_type(x.dtype, edges.dtype)
    passed = xp.searchsorted(edges, x, side="right", common=common, dtype=dtype)
    if common is not None:
        return passed - xp.equal(xp.astype(x, common), xp.astype(edges[-1], common))
    # NumPy compares integers of any two dtypes exactly; JAX would promote them.
    return passed - (x == edges[-1] if xp is HOST else differences.gap(x, edges[-1], float32) == 0)


def binned_counts(
    weights: AnyArray | None, *arrays: AnyArray, density: bool, dtype: DType, index_dtype: DType
) -> AnyArray:
    """The count, or the sum of `weights`, in each bin. `arrays` are the coordinates, then the edges for each."""
    xp = namespace_of(arrays[0])
    columns, edges = arrays[: len(arrays) // 2], arrays[len(arrays) // 2 :]
    shape, bins = [len(each) + 1 for each in edges], xp.zeros((), index_dtype)
    for x, each in zip(columns, edges, strict=True):
        bins = bins * (len(each) + 1) + _bin_of(x.ravel(), each, index_dtype)
    counts: AnyArray
    if xp is HOST:
        counts = on_host.bincount(bins, None if weights is None else weights.ravel(), math.prod(shape), dtype)
    else:
        amounts = xp.ones(bins.shape, index_dtype) if weights is None else weights.ravel().astype(dtype)
        counts = reductions.binned_total(amounts, bins, length=math.prod(shape), dtype=amounts.dtype)
    counts = xp.astype(counts.reshape(shape)[(slice(1, -1),) * len(edges)], dtype)
    if not density:
        return counts
    widths = xp.meshgrid(*(differences.steps(each, dtype) for each in edges), indexing="ij", sparse=True)
    return xp.divide(functools.reduce(xp.divide, widths, counts), xp.astype(xp.widened(counts).sum(), dtype))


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
