"""Any of NumPy's ufuncs, folded in order by one loop."""

import math

import jax
import jax.numpy as jnp
import numpy as np

from stridex._core.dtypes import DType, bool_
from stridex._kernels import reductions
from stridex._kernels.arithmetic import widen
from stridex._kernels.casts import cast
from stridex._kernels.numpy_elementwise import ELEMENTWISE
from stridex._kernels.ufunc import Ufunc

ARITHMETIC = (np.add, np.subtract, np.multiply, np.divide)  # NumPy reduces half precision by these in float32


def _to_fold(x: jax.Array, ufunc: np.ufunc, dtype: DType) -> jax.Array:
    """`x` in the dtype that a reduction to `dtype` keeps its running result in."""
    return widen(cast(x, dtype)) if ufunc in ARITHMETIC else cast(x, dtype)


def fold(
    x: jax.Array,
    start: jax.Array | None,
    mask: jax.Array | None,
    *,
    ufunc: np.ufunc,
    axis: tuple[int, ...],
    keepdims: bool,
    dtype: DType,
) -> jax.Array:
    """`ufunc` applied in order to `start`, if there is one, and the elements under `mask`."""
    kept = tuple(length for each, length in enumerate(x.shape) if each not in axis)

    def rows(values: jax.Array) -> jax.Array:
        return jnp.moveaxis(values, axis, range(len(axis))).reshape(math.prod(x.shape[a] for a in axis), *kept)

    def step(total: jax.Array, row: tuple[jax.Array, jax.Array | None]) -> tuple[jax.Array, None]:
        value, counts = row
        if counts is None:
            return ELEMENTWISE[ufunc].kernel(total, value).astype(total.dtype), None
        # A step that is dropped gets harmless operands, or its NaN would reach the gradient.
        combined = ELEMENTWISE[ufunc].kernel(*(jnp.where(counts, v, jnp.ones_like(v)) for v in (total, value)))
        return jnp.where(counts, combined.astype(total.dtype), total), None

    values = rows(_to_fold(x, ufunc, dtype))
    first, rest = (values[0], values[1:]) if start is None else (jnp.full(kept, _to_fold(start, ufunc, dtype)), values)
    result = jax.lax.scan(step, first, (rest, None if mask is None else rows(mask)))[0].astype(dtype)
    return jnp.expand_dims(result, axis) if keepdims else result


def fold_running(x: jax.Array, restarts: jax.Array, *, ufunc: Ufunc, axis: int, dtype: DType) -> jax.Array:
    """Every partial result along `axis`, beginning anew wherever `restarts` holds."""

    def step(total: jax.Array, row: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        total = jnp.where(row[1], row[0], ufunc.kernel(total, row[0]).astype(dtype))
        return total, total

    values = jnp.moveaxis(cast(x, dtype), axis, 0)
    return jnp.moveaxis(jax.lax.scan(step, jnp.ones(values.shape[1:], dtype), (values, restarts))[1], 0, axis)


def fold_segments(
    x: jax.Array, owners: jax.Array, lasts: jax.Array, *, ufunc: np.ufunc, axis: int, dtype: DType
) -> jax.Array:
    """The fold of each segment. `owners` numbers the segment of each element, and `lasts` says where each ends."""
    rows = jnp.moveaxis(_to_fold(x, ufunc, dtype), axis, 0)
    if ufunc is np.add and dtype != bool_:
        results = reductions.binned_total(rows, owners, length=len(lasts), dtype=rows.dtype)
    else:
        restarts = jnp.diff(owners, prepend=-1) != 0
        results = fold_running(rows, restarts, ufunc=ELEMENTWISE[ufunc], axis=0, dtype=rows.dtype)[lasts]
    return jnp.moveaxis(results, 0, axis).astype(dtype)


def one_by_one(x: jax.Array, positions: jax.Array, *values: jax.Array, ufunc: Ufunc, dtype: DType) -> jax.Array:
    """`x` after `ufunc` at each flat position in turn. Positions count from 1, and any other is skipped."""

    def step(flat: jax.Array, item: tuple[jax.Array, ...]) -> tuple[jax.Array, None]:
        position = jnp.where(item[0] > 0, item[0] - 1, x.size)
        result = ufunc.kernel(*(operand.astype(dtype) for operand in (flat[position], *item[1:])))
        return flat.at[position].set(cast(result, x.dtype), mode="drop"), None

    if x.size == 0:
        return x
    return jax.lax.scan(step, x.ravel(), tuple(each.ravel() for each in (positions, *values)))[0].reshape(x.shape)
