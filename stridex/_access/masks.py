"""Concrete masks: count them, and turn them into positions."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from stridex._access.extents.alignment import prepare_by_rule, summarize
from stridex._access.transfer import outside_trace, peek
from stridex._core import layout as layouts
from stridex._core.dtypes import DType, position_dtype
from stridex._core.extents import Extent
from stridex._core.host_memory import host_buffer
from stridex._lowering.compact import compact
from stridex._lowering.scratch import Rule
from stridex._runtime.calls import launch
from stridex._runtime.view import Data, View, hosted


def count_true(mask: Data) -> int:
    if _on_host(mask):
        return int(np.count_nonzero(peek(mask)))
    with outside_trace(mask):
        return int(peek(summarize(_count, mask, (("dtype", position_dtype(math.prod(mask.shape))),))))


def true_positions(mask: Data, bucket: Callable[[int], int] | None = None, padding: int = 0) -> Data:
    """The flat positions of the true entries. Given the `bucket` for a count, their scratch holds `padding`."""
    dtype = position_dtype(math.prod(mask.shape))
    found = np.flatnonzero(peek(mask)) if _on_host(mask) else None
    count = count_true(mask) if found is None else len(found)
    size = count if bucket is None or not count else bucket(count)
    positions: Data
    if found is None and size:
        assert isinstance(mask, View)
        flat = layouts.reshape(mask.layout, (math.prod(mask.shape),))
        labels = (None,) * len(mask.shape) if flat is None else (0,)
        rule = Rule((labels,), (), "excluded", labels, labels)
        options = (("size", size), ("dtype", dtype), ("padding", padding))
        with outside_trace(mask):
            positions = launch(prepare_by_rule(compact, [mask.derive(flat or mask.layout)], rule, options))
    else:
        positions = host_buffer((size,), dtype)
        positions[:count], positions[count:] = () if found is None else found, padding
    return (
        positions if bucket is None or not count else View.of(hosted(positions).storage, extents=(Extent(size, count),))
    )


def _on_host(mask: Data) -> bool:
    return isinstance(mask, np.ndarray) or mask.storage.backend.host_memory


def _count(mask: jax.Array, *, dtype: DType, where: jax.Array | None = None) -> jax.Array:
    return jnp.sum(mask if where is None else mask & where, dtype=dtype)
