"""Any of NumPy's ufuncs, folded in order by one loop."""

import math

import jax
import jax.numpy as jnp
import numpy as np

from stridex._core.dtypes import DType, bool_
from stridex._kernels import reductions
from stridex._kernels.casts import cast
from stridex._kernels.namespace import AnyArray, namespace_of
from stridex._kernels.numpy_elementwise import ELEMENTWISE
from stridex._kernels.ufunc import Ufunc

ARITHMETIC = (np.add, np.subtract, np.multiply, np.divide)  # NumPy reduces half precision by these in float32


def to_fold(x: AnyArray, ufunc: np.ufunc, dtype: DType) -> AnyArray:
    """`x` in the dtype that a reduction to `dtype` keeps its running result in."""
    xp = namespace_of(x)
    return xp.widened(xp.cast(x, dtype)) if ufunc in ARITHMETIC else xp.cast(x, dtype)


def fold(
    x: jax.Array,
    start: jax.Array | None,
    mask: jax.Array | None,
    *,
    ufunc: np.ufunc,
    axis: tuple[int, ...],
    keepdims: bool,
    dtype: DType,
    where: jax.Array | None = None,
) -> jax.Array:
    """`ufunc` applied in order to `start`, if there is one, and the elements under `mask` and `where`."""
    if where is not None:
        mask = where if mask is None else mask & where
    kept = tuple(length for each, length in enumerate(x.shape) if each not in axis)

    def rows(values: jax.Array) -> jax.Array:
        return jnp.moveaxis(jnp.broadcast_to(values, x.shape), axis, range(len(axis))).reshape(
            math.prod(x.shape[a] for a in axis), *kept
        )

    def step(total: jax.Array, row: tuple[jax.Array, jax.Array | None]) -> tuple[jax.Array, None]:
        value, counts = row
        if counts is None:
            return ELEMENTWISE[ufunc].kernel(total, value).astype(total.dtype), None
        # A step that is dropped gets harmless operands, or its NaN would reach the gradient.
        combined = ELEMENTWISE[ufunc].kernel(*(jnp.where(counts, v, jnp.ones_like(v)) for v in (total, value)))
        return jnp.where(counts, combined.astype(total.dtype), total), None

    values = rows(to_fold(x, ufunc, dtype))
    counts = None if mask is None else rows(mask)
    if start is not None:
        first = jnp.full(kept, to_fold(start, ufunc, dtype))
    elif counts is None:
        first, values = values[0], values[1:]
    else:
        leading = jnp.argmax(counts, axis=0, keepdims=True)
        first = jnp.take_along_axis(values, leading, axis=0)[0]
        counts &= jax.lax.broadcasted_iota(leading.dtype, counts.shape, 0) > leading
    result = jax.lax.scan(step, first, (values, counts))[0].astype(dtype)
    return jnp.expand_dims(result, axis) if keepdims else result


def fold_running(
    x: jax.Array,
    restarts: jax.Array | None = None,
    *,
    ufunc: Ufunc,
    axis: int,
    dtype: DType,
    where: jax.Array | None = None,
) -> jax.Array:
    """Every partial result along `axis` under `where`, beginning anew wherever `restarts` holds."""
    counts = jnp.ones(x.shape[axis], bool) if where is None else where.ravel()
    if restarts is None:
        restarts = counts & (jnp.cumsum(counts) == 1)
    x = x if where is None else jnp.where(where, x, jnp.ones((), x.dtype))

    def step(total: jax.Array, row: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
        value, restart, counted = row
        total = jnp.where(counted, jnp.where(restart, value, ufunc.kernel(total, value).astype(dtype)), total)
        return total, total

    values = jnp.moveaxis(cast(x, dtype), axis, 0)
    return jnp.moveaxis(jax.lax.scan(step, jnp.ones(values.shape[1:], dtype), (values, restarts, counts))[1], 0, axis)


def fold_segments(
    x: jax.Array, owners: jax.Array, lasts: jax.Array, *, ufunc: np.ufunc, axis: int, dtype: DType
) -> jax.Array:
    """The fold of each segment. `owners` numbers the segment of each element, and `lasts` says where each ends."""
    rows = jnp.moveaxis(to_fold(x, ufunc, dtype), axis, 0)
    if ufunc is np.add and dtype != bool_:
        results = reductions.binned_total(rows, owners, length=len(lasts), dtype=rows.dtype)
    else:
        restarts = jnp.diff(owners, prepend=-1) != 0
        results = fold_running(rows, restarts, ufunc=ELEMENTWISE[ufunc], axis=0, dtype=rows.dtype)[lasts]
    return jnp.moveaxis(results, 0, axis).astype(dtype)


def one_by_one(
    positions: jax.Array, *arrays: jax.Array, ufunc: Ufunc, dtype: DType, where: jax.Array | None = None
) -> jax.Array:
    """The last of `arrays` after `ufunc` with the others, at each flat position under `where` in turn.

    Positions count from 1, and any other is skipped.
    """
    x, values = arrays[-1], tuple(jnp.broadcast_to(value, positions.shape) for value in arrays[:-1])
    if where is not None:
        positions, values = jnp.where(where, positions, 0), tuple(jnp.where(where, v, jnp.ones_like(v)) for v in values)

    def step(flat: jax.Array, item: tuple[jax.Array, ...]) -> tuple[jax.Array, None]:
        position = jnp.where(item[0] > 0, item[0] - 1, x.size)
        result = ufunc.kernel(*(operand.astype(dtype) for operand in (flat[position], *item[1:])))
        return flat.at[position].set(cast(result, x.dtype), mode="drop"), None

    if x.size == 0:
        return x
    return jax.lax.scan(step, x.ravel(), tuple(each.ravel() for each in (positions, *values)))[0].reshape(x.shape)
