"""Concrete masks: count them, and turn them into positions padded to a few sizes so that kernels are reused."""

import math

import jax
import jax.numpy as jnp
import numpy as np

from stridex._access.transfer import host_buffer, outside_trace, peek
from stridex._core.dtypes import DType, position_dtype
from stridex._lowering.compact import compact
from stridex._runtime.calls import run
from stridex._runtime.view import Data, View

# Shares of the mask's size, in sixteenths. Below the last, each bucket is a quarter of the one before.
_SHARES = (16, 12, 9, 6, 3, 1)
_SMALLEST = 256  # elements; less work than this costs no less


def bucket_for(count: int, capacity: int, run_length: int) -> int:
    """How many entries to make room for, when `count` of `capacity` are used and each is `run_length` elements."""
    needed = max(count, _SMALLEST // max(run_length, 1), 1)
    bucket = capacity
    for share in _SHARES:
        if capacity * share // 16 < needed:
            return bucket
        bucket = capacity * share // 16
    while bucket // 4 >= needed:
        bucket //= 4
    return bucket


def padded_rows(view: View) -> int | None:
    """The length of the storage's first axis, if `view` is all of a storage that is padded along that axis."""
    storage = view.storage
    if view.layout != storage.padded or view.pins or storage.layout.shape[1:] != view.layout.shape[1:]:
        return None
    return storage.layout.shape[0]


def count_true(mask: Data) -> int:
    if _on_host(mask):
        return int(np.count_nonzero(peek(mask)))
    with outside_trace(mask):
        return int(peek(run(_count, [mask], (("dtype", position_dtype(math.prod(mask.shape))),))))


def true_positions(mask: Data, run_length: int | None, *, repeat: bool = False) -> tuple[Data, int]:
    """The flat positions of the true entries, and their count.

    Given a `run_length`, they are padded to a bucket: with the mask's size, which a write drops, or with `repeat` the
    first of them, so that what is computed on the padding cannot trip `jax_debug_nans`.
    """
    capacity, dtype = math.prod(mask.shape), position_dtype(math.prod(mask.shape))
    found = np.flatnonzero(peek(mask)) if _on_host(mask) else None
    count = count_true(mask) if found is None else len(found)
    size = count if run_length is None or not count else bucket_for(count, capacity, run_length)
    if found is None and size:
        with outside_trace(mask):
            return run(compact, [mask], (("size", size), ("dtype", dtype), ("repeat", repeat))), count
    positions = host_buffer((size,), dtype)
    if found is not None:
        positions[:count] = found
        positions[count:] = found[0] if repeat and count else capacity
    return positions, count


def _on_host(mask: Data) -> bool:
    return isinstance(mask, np.ndarray) or mask.storage.backend.host_memory


def _count(mask: jax.Array, *, dtype: DType) -> jax.Array:
    return jnp.sum(mask, dtype=dtype)
