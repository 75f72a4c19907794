"""Computing only a part of a value: a slice along one axis is moved back through the operations that made it."""

import jax
import jax.numpy as jnp
from jax import lax

from stridex._core.layout import Shape
from stridex._tuning.building import Builder
from stridex._tuning.graph import ELEMENTWISE, RESHAPES, Node

_DEEPEST = 100  # operations


def source_axis(node: Node, axis: int) -> int | None:
    """The axis of its input that a broadcast or a reshape makes into `axis`, if there is one."""
    source = node.inputs[0]
    if node.name == "broadcast_in_dim":
        dimensions = node.params["broadcast_dimensions"]
        return next((a for a, to in enumerate(dimensions) if to == axis and source.shape[a] > 1), None)
    old, new = ([a for a, n in enumerate(x.shape) if n != 1] for x in (source, node))
    is_plain = [source.shape[a] for a in old] == [node.shape[a] for a in new]
    return old[new.index(axis)] if is_plain else None


class Window:
    """`size` entries from `start`, which is in range."""

    def __init__(self, builder: Builder, start: Node, size: int) -> None:
        self.builder, self.start, self.size = builder, start, size
        self.found: dict[tuple[Node, int], Node] = {}

    def of(self, node: Node, axis: int, depth: int = 0) -> Node:
        if not node.shape or node.shape[axis] == 1:  # it is broadcast
            return node
        if (node, axis) not in self.found:
            shape = (*node.shape[:axis], self.size, *node.shape[axis + 1 :])
            moved = self._moved(node, axis, shape, depth + 1) if depth < _DEEPEST else None
            self.found[node, axis] = moved or self.builder.apply(_along, node, self.start, axis=axis, sizes=shape)
        return self.found[node, axis]

    def _moved(self, node: Node, axis: int, shape: Shape, depth: int) -> Node | None:
        apply, params, start = self.builder.apply, node.params, self.start
        match node.name, node.inputs:
            case name, inputs if name in ELEMENTWISE:
                return self.builder.again(node, [self.of(x, axis, depth) for x in inputs], shape)
            case "run", (first, length):
                return self.builder.again(node, [apply(_minus, first, start), length], shape)
            case "iota", _:
                along = params["dimension"]
                return apply(_iota, start, dtype=node.dtype, shape=shape, along=along, moves=along == axis)
            case "broadcast_in_dim", (x,):
                x = x if (inner := source_axis(node, axis)) is None else self.of(x, inner, depth)
                return apply(lax.broadcast_in_dim, x, shape=shape, broadcast_dimensions=params["broadcast_dimensions"])
            case name, (x,) if name in RESHAPES and (inner := source_axis(node, axis)) is not None:
                return apply(lax.reshape, self.of(x, inner, depth), new_sizes=shape)
            case "transpose", (x,):
                return self.builder.again(node, [self.of(x, params["permutation"][axis], depth)], shape)
            case "dynamic_slice", (x, *starts):
                return apply(_moved_slice, x, start, *starts, axis=axis, whole=node.shape[axis], sizes=shape)
            case "gather", (x, index) if not params["dimension_numbers"].operand_batching_dims:
                batch = [a for a in range(len(shape)) if a not in params["dimension_numbers"].offset_dims]
                if axis in batch:
                    return self.builder.again(node, [x, self.of(index, batch.index(axis), depth)], shape)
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
