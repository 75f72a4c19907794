"""In a loop, a reduction over a run covers only that run."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._kernels.comparison import limits
from stridex._tuning.building import Builder, Rule
from stridex._tuning.graph import REDUCTIONS, Node
from stridex._tuning.runs import beyond_run, ends
from stridex._tuning.windows import Window

_IN_BLOCKS_FROM, _MASK_IN_BLOCKS_FROM = 128, 1024  # slots
_BLOCK = 32  # LLVM unrolls a shorter one, and then does not vectorise it
_GATHERED_BLOCK = 8  # what is gathered is not vectorised anyway
_MOST_BESIDE = 8  # elements along the other axes
_COMBINE: dict[str, Callable[..., jax.Array]] = {
    "reduce_sum": lax.add,
    "reduce_prod": lax.mul,
    "reduce_min": lax.min,
    "reduce_max": lax.max,
    "reduce_and": lax.bitwise_and,
    "reduce_or": lax.bitwise_or,
}


def _reduction(builder: Builder, node: Node) -> Node | None:
    (x,), axes = node.inputs, node.params["axes"]
    axis = max(axes, key=x.shape.__getitem__, default=None)
    least = _MASK_IN_BLOCKS_FROM if x.dtype == bool else _IN_BLOCKS_FROM
    if axis is None or not builder.loop_depth or not least <= x.shape[axis] < 2**30:
        return None
    beyond, capacity = beyond_run(x, axis), x.shape[axis]
    if beyond is None or x.size > capacity * _MOST_BESIDE or not _is_neutral(node, beyond.value):
        return None
    size = _GATHERED_BLOCK if _is_gathered(x) else _BLOCK
    apply, shape = builder.apply, (*x.shape[:axis], size, *x.shape[axis + 1 :])
    first, stop = ends(builder, beyond.run, capacity)
    neutral = apply(lax.broadcast, builder.constant(beyond.value, x.dtype), sizes=shape)

    def step(position: Node, so_far: Node) -> list[Node]:
        start = apply(lax.min, position, builder.constant(capacity - size, np.int32))
        part = Window(builder, start, size).of(x, axis)
        merged = apply(_merged, so_far, part, apply(lax.sub, position, start), name=node.name, axis=axis)
        return [apply(lax.add, position, builder.constant(size, np.int32)), merged]

    _, gathered = builder.loop(lambda position, _: [apply(lax.lt, position, stop)], step, [first, neutral])
    return builder.again(node, [gathered])


def _is_gathered(node: Node, depth: int = 5) -> bool:
    return node.name == "gather" or (depth > 0 and any(_is_gathered(x, depth - 1) for x in node.inputs if x.shape))


def _is_neutral(node: Node, value: Any) -> bool:
    """Whether any number of entries with this value count as none."""
    if node.name in ("reduce_min", "reduce_max"):
        return node.dtype.kind in "iuf" and value == limits(node.dtype)[node.name == "reduce_min"]
    is_wide = node.dtype.kind == "b" if node.name in ("reduce_and", "reduce_or") else node.dtype.itemsize >= 4
    return is_wide and bool(value == (node.name in ("reduce_prod", "reduce_and")))


def _merged(so_far: jax.Array, part: jax.Array, repeated: jax.Array, *, name: str, axis: int) -> jax.Array:
    """The last block is moved back to fit, so its first entries may have been counted already."""
    return jnp.where(lax.broadcasted_iota(jnp.int32, part.shape, axis) < repeated, so_far, _COMBINE[name](so_far, part))


RULES: dict[str, Rule] = dict.fromkeys(REDUCTIONS, _reduction)
