"""Inside a kernel: the fence before a write, and what an out-of-range read gives."""

from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._core.dtypes import kind

T = TypeVar("T")


def settled(value: T) -> T:
    """The arrays in `value`, computed in full before whatever uses them starts.

    On the CPU, XLA can fuse the reading of a buffer into an in-place update of that buffer when a reshape hides that
    they are the same, and then reads elements that it has already overwritten (openxla/xla#49176).
    """
    fenced: T = lax.platform_dependent(value, cpu=_fence, default=lambda value: value)
    return fenced


def _fence(value: Any) -> Any:
    if jax.__version_info__ >= (0, 12):
        return _barriers(value)
    # Earlier versions drop a barrier before they fuse, but after they could have simplified this conditional away.
    return lax.cond(lax.optimization_barrier(np.True_), lambda value: value, _barriers, value)


def _barriers(value: Any) -> Any:
    # One each: inside shard_map, a shared one would make all the arrays vary over the mesh if one does.
    return jax.tree.map(lax.optimization_barrier, value)


def fill_invalid(valid: jax.Array | None, value: jax.Array) -> jax.Array:
    """`value`, with JAX's own fill values where it is not valid: NaN, or the integer least likely to pass for data."""
    if valid is None:
        return value
    fill: float
    match kind(value.dtype):
        case "b":
            fill = True
        case "i":
            fill = np.iinfo(value.dtype).min
        case "u":
            fill = np.iinfo(value.dtype).max
        case _:
            fill = np.nan
    return jnp.where(valid, value, np.array(fill, value.dtype))
