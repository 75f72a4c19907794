"""In a loop, a reduction such as `x[:i].sum()` goes a block at a time over the slice, not over its whole capacity."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._kernels.comparison import limits
from stridex._tuning.building import OpBuilder, Rewrite
from stridex._tuning.graph import REDUCTIONS, Op
from stridex._tuning.runs import ends, outside_run
from stridex._tuning.windows import Slicer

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


def _reduction(builder: OpBuilder, op: Op) -> Op | None:
    (x,), axes = op.inputs, op.params["axes"]
    axis = max(axes, key=x.shape.__getitem__, default=None)
    least = _MASK_IN_BLOCKS_FROM if x.dtype == bool else _IN_BLOCKS_FROM
    if axis is None or not builder.loop_depth or not least <= x.shape[axis] < 2**30:
        return None
    outside, capacity = outside_run(x, axis), x.shape[axis]
    if outside is None or x.size > capacity * _MOST_BESIDE or not _is_neutral(op, outside.value):
        return None
    size = _GATHERED_BLOCK if _is_gathered(x) else _BLOCK
    apply, shape = builder.apply, (*x.shape[:axis], size, *x.shape[axis + 1 :])
    first, stop = ends(builder, outside.run, capacity)
    neutral = apply(lax.broadcast, builder.constant(outside.value, x.dtype), sizes=shape)

    def step(position: Op, so_far: Op) -> list[Op]:
        start = apply(lax.min, position, builder.constant(capacity - size, np.int32))
        part = Slicer(builder, start, size).of(x, axis)
        merged = apply(_merged, so_far, part, apply(lax.sub, position, start), name=op.name, axis=axis)
        return [apply(lax.add, position, builder.constant(size, np.int32)), merged]

    _, gathered = builder.loop(lambda position, _: [apply(lax.lt, position, stop)], step, [first, neutral])
    return builder.again(op, [gathered])


def _is_gathered(op: Op, depth: int = 5) -> bool:
    return op.name == "gather" or (depth > 0 and any(_is_gathered(x, depth - 1) for x in op.inputs if x.shape))


def _is_neutral(op: Op, value: Any) -> bool:
    """Whether `value` is the reduction's identity, in a dtype for which a blockwise reduction is safe."""
    if op.name in ("reduce_min", "reduce_max"):
        return op.dtype.kind in "iuf" and value == limits(op.dtype)[op.name == "reduce_min"]
    is_wide = op.dtype.kind == "b" if op.name in ("reduce_and", "reduce_or") else op.dtype.itemsize >= 4
    return is_wide and bool(value == (op.name in ("reduce_prod", "reduce_and")))


def _merged(so_far: jax.Array, part: jax.Array, repeated: jax.Array, *, name: str, axis: int) -> jax.Array:
    """The last block is moved back to fit, so its first entries may have been counted already."""
    return jnp.where(lax.broadcasted_iota(jnp.int32, part.shape, axis) < repeated, so_far, _COMBINE[name](so_far, part))


RULES: dict[str, Rewrite] = dict.fromkeys(REDUCTIONS, _reduction)
