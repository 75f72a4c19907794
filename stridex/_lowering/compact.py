"""Inside a kernel: the positions of a mask's true entries, by running count."""

import jax
import jax.numpy as jnp
from jax import lax

from stridex._core.dtypes import DType
from stridex._lowering import emit
from stridex._lowering.coordinates import flat_address


def running_count(mask: jax.Array, *, dtype: DType) -> jax.Array:
    """For each true entry of the flattened mask, how many come before it; for a false one, the mask's size."""

    def count(mask: jax.Array) -> jax.Array:
        flat = mask.ravel()
        return jnp.where(flat, jnp.cumsum(flat, dtype=dtype) - 1, flat.size)

    return emit.on_auto_axes(count, lambda _: jax.P(), mask)


def compact(mask: jax.Array, *, size: int, dtype: DType, padding: int = 0, where: jax.Array | None = None) -> jax.Array:
    """The flat positions of the first `size` true entries among those under `where`, followed by `padding`."""
    counts = running_count(mask if where is None else mask & where, dtype=dtype)
    counts = jnp.where(counts < mask.size, counts, size)
    return emit.write(
        flat_address((size,), counts, "guarded"), jnp.full(size, padding, dtype), lax.iota(dtype, mask.size)
    )
