"""Computing only a part of a value: a slice along one axis is moved back through the operations that made it."""

import jax
import jax.numpy as jnp
from jax import lax

from stridex._core.layout import Shape
from stridex._tuning.building import OpBuilder
from stridex._tuning.graph import ELEMENTWISE, RESHAPES, Op

_DEEPEST = 100  # operations


def source_axis(op: Op, axis: int) -> int | None:
    """The axis of its input that a broadcast or a reshape makes into `axis`, if there is one."""
    source = op.inputs[0]
    if op.name == "broadcast_in_dim":
        dimensions = op.params["broadcast_dimensions"]
        return next((a for a, to in enumerate(dimensions) if to == axis and source.shape[a] > 1), None)
    old, new = ([a for a, n in enumerate(x.shape) if n != 1] for x in (source, op))
    is_plain = [source.shape[a] for a in old] == [op.shape[a] for a in new]
    return old[new.index(axis)] if is_plain else None


class Slicer:
    """Computes `size` entries of an op from `start`, which is in range."""

    def __init__(self, builder: OpBuilder, start: Op, size: int) -> None:
        self.builder, self.start, self.size = builder, start, size
        self.found: dict[tuple[Op, int], Op] = {}

    def of(self, op: Op, axis: int, depth: int = 0) -> Op:
        if not op.shape or op.shape[axis] == 1:  # it is broadcast
            return op
        if (op, axis) not in self.found:
            shape = (*op.shape[:axis], self.size, *op.shape[axis + 1 :])
            moved = self._moved(op, axis, shape, depth + 1) if depth < _DEEPEST else None
            self.found[op, axis] = moved or self.builder.apply(_along, op, self.start, axis=axis, sizes=shape)
        return self.found[op, axis]

    def _moved(self, op: Op, axis: int, shape: Shape, depth: int) -> Op | None:
        apply, params, start = self.builder.apply, op.params, self.start
        match op.name, op.inputs:
            case name, inputs if name in ELEMENTWISE:
                return self.builder.again(op, [self.of(x, axis, depth) for x in inputs], shape)
            case "run", (first, length):
                return self.builder.again(op, [apply(_minus, first, start), length], shape)
            case "iota", _:
                along = params["dimension"]
                return apply(_iota, start, dtype=op.dtype, shape=shape, along=along, moves=along == axis)
            case "broadcast_in_dim", (x,):
                x = x if (inner := source_axis(op, axis)) is None else self.of(x, inner, depth)
                return apply(lax.broadcast_in_dim, x, shape=shape, broadcast_dimensions=params["broadcast_dimensions"])
            case name, (x,) if name in RESHAPES and (inner := source_axis(op, axis)) is not None:
                return apply(lax.reshape, self.of(x, inner, depth), new_sizes=shape)
            case "transpose", (x,):
                return self.builder.again(op, [self.of(x, params["permutation"][axis], depth)], shape)
            case "dynamic_slice", (x, *starts):
                return apply(_moved_slice, x, start, *starts, axis=axis, whole=op.shape[axis], sizes=shape)
            case "gather", (x, index) if not params["dimension_numbers"].operand_batching_dims:
                batch = [a for a in range(len(shape)) if a not in params["dimension_numbers"].offset_dims]
                if axis in batch:
                    return self.builder.again(op, [x, self.of(index, batch.index(axis), depth)], shape)
        return None


def cut(x: jax.Array, *starts: jax.Array, sizes: Shape) -> jax.Array:
    return lax.dynamic_slice(x, starts, sizes, allow_negative_indices=False)


def _along(x: jax.Array, start: jax.Array, *, axis: int, sizes: Shape) -> jax.Array:
    return cut(x, *[start if a == axis else start.dtype.type(0) for a in range(x.ndim)], sizes=sizes)


def _minus(first: jax.Array, start: jax.Array) -> jax.Array:
    return first - start.astype(first.dtype)


def _iota(start: jax.Array, *, dtype: jnp.dtype, shape: Shape, along: int, moves: bool) -> jax.Array:
    counted = lax.broadcasted_iota(start.dtype, shape, along)
    return (counted + start if moves else counted).astype(dtype)


def _moved_slice(x: jax.Array, shift: jax.Array, *starts: jax.Array, axis: int, whole: int, sizes: Shape) -> jax.Array:
    moved = [start.astype(jnp.int64) for start in starts]
    moved[axis] = jnp.clip(moved[axis], 0, x.shape[axis] - whole) + shift  # clamped as the whole slice would be
    return cut(x, *moved, sizes=sizes)
