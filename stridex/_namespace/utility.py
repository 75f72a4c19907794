"""The standard's utility functions."""

import jax
import jax.numpy as jnp

from stridex._array import Array, ArrayLike
from stridex._call import as_array, call, reduce
from stridex._dtypes import DType
from stridex._layout import Axes, normalize_axis
from stridex._math import reductions
from stridex._namespace.operands import non_negative, promote, require_rank


def _refuse_out(name: str, out: object) -> None:
    if out is not None:
        raise TypeError(f"stridex.{name} returns a new array; to write into `out`, call numpy.{name}")


def all(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False, out: None = None) -> Array:
    """Whether every element over `axis` is nonzero. `out` is for xarray, which passes NumPy's `out=None` on."""
    _refuse_out("all", out)
    return reduce(reductions.every, x, axis, keepdims)


def any(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False, out: None = None) -> Array:
    """Whether some element over `axis` is nonzero. `out` is as for `all`."""
    _refuse_out("any", out)
    return reduce(reductions.some, x, axis, keepdims)


def _diff(*parts: jax.Array, main: int, n: int, axis: int, dtype: DType) -> jax.Array:
    shape = parts[main].shape
    edge = (*shape[:axis], 1, *shape[axis + 1 :])
    joined = jnp.concatenate([jnp.broadcast_to(x, x.shape or edge).astype(dtype) for x in parts], axis)
    return jnp.diff(joined, min(n, joined.shape[axis]), axis)


def diff(
    x: ArrayLike, /, n: int = 1, axis: int = -1, prepend: ArrayLike | None = None, append: ArrayLike | None = None
) -> Array:
    """The `n`-th forward difference along `axis`, once `prepend` and `append` are joined on.

    >>> xp.diff(xp.asarray([1, 4, 9]), prepend=0)
    Array([1, 3, 5], dtype=int32)
    """
    x = as_array(x)
    require_rank("diff", x, 1)
    axis = normalize_axis(axis, x.ndim)
    dtype, parts = promote(*(part for part in (prepend, x, append) if part is not None))
    for shape in (part.shape for part in parts if part.ndim):
        if len(shape) != x.ndim or shape[:axis] != x.shape[:axis] or shape[axis + 1 :] != x.shape[axis + 1 :]:
            raise ValueError(f"prepend and append may differ from shape {x.shape} only along axis {axis}, got {shape}")
    return call(_diff, *parts, main=int(prepend is not None), n=non_negative("n", n), axis=axis, dtype=dtype)
