"""The standard's indexing functions, and `nonzero`: all through the lowering pass."""

from typing import Literal

import jax
import jax.numpy as jnp

from stridex._array import Array, ArrayLike
from stridex._call import as_array, call_many, require_concrete
from stridex._dtypes import DType, bool_, default_dtype, int64
from stridex._layout import Shape, contiguous
from stridex._ops.along import as_mode, as_positions, plan_along, plan_take
from stridex._ops.masks import true_positions
from stridex._ops.read import read
from stridex._ops.transfer import convert, outside_trace
from stridex._runtime.tracing import current_trace


def take(
    x: ArrayLike, indices: ArrayLike, /, axis: int | None = None, *, mode: Literal["raise", "wrap", "clip"] = "raise"
) -> Array:
    """The entries at `indices` along `axis`, or of the flattened array.

    >>> xp.take(xp.asarray([10, 20, 30]), [-1, 4], mode="wrap")
    Array([30, 20], dtype=int32)
    """
    x = as_array(x)
    return read(x, plan_take(x, as_positions(indices), axis, as_mode(mode)))


def take_along_axis(x: ArrayLike, indices: ArrayLike, /, axis: int | None = -1) -> Array:
    """From each 1-d slice of `x` along `axis`, the entries that the matching slice of `indices` names."""
    x = as_array(x)
    return read(x, plan_along(x, indices, axis))


def nonzero(x: ArrayLike, /) -> tuple[Array, ...]:
    """The indices of the entries that are not zero, one array for each axis."""
    x = as_array(x)
    require_concrete("nonzero", x)
    if not x.ndim:
        raise ValueError("nonzero needs at least one dimension; use `reshape(x, -1)` on a 0-d array")
    dtype = default_dtype("i") if max(x.shape) < 2**31 else int64
    with outside_trace(x):
        positions, count = true_positions(x if x.dtype == bool_ else convert(x, bool_), 1, repeat=True)
        coordinates = call_many(_unravel, positions, shape=x.shape, dtype=dtype)
    for coordinate in coordinates:
        coordinate._storage.give_to(current_trace())
        coordinate._storage.padded = coordinate._layout = contiguous((count,))
    return coordinates


def _unravel(positions: jax.Array, *, shape: Shape, dtype: DType) -> list[jax.Array]:
    pitches = contiguous(shape).strides
    return [jnp.astype(positions // pitch % max(n, 1), dtype) for n, pitch in zip(shape, pitches, strict=True)]
