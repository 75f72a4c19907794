"""Finding the run of slots that count, in a value that a traced slice has masked."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from stridex._tuning.building import Builder
from stridex._tuning.folding import value_of
from stridex._tuning.graph import RESHAPES, Node
from stridex._tuning.windows import source_axis


class Beyond(NamedTuple):
    """Outside a run, an array holds one value."""

    run: Node
    value: Any


def beyond_run(node: Node, axis: int, depth: int = 8) -> Beyond | None:
    if node.name == "run":
        return Beyond(node, False)
    if not depth or not node.shape or node.shape[axis] == 1:
        return None
    if node.name in ("broadcast_in_dim", *RESHAPES):
        inner = source_axis(node, axis)
        return None if inner is None else beyond_run(node.inputs[0], inner, depth - 1)
    if node.name not in ("select_n", "not", "and", "or", "mul"):
        return None
    found = [beyond_run(x, axis, depth - 1) for x in node.inputs]
    match node.name, found:
        case "select_n", [Beyond(run, case), *_] if (value := value_of(node.inputs[1 + case])) is not None:
            return Beyond(run, value)
        case "not", [Beyond(run, bool(value))]:
            return Beyond(run, not value)
        case "and" | "or", _:
            return next((each for each in found if each and each.value is (node.name == "or")), None)
        case "mul", [Beyond(run, 0) as zero, Beyond(other, 0)] if run is other:
            return zero
    return None


def ends(builder: Builder, run: Node, capacity: int) -> list[Node]:
    """Its first slot, and the one after its last."""
    return [builder.apply(_end, *run.inputs, capacity=capacity, is_stop=is_stop) for is_stop in (False, True)]


def _end(start: jax.Array, length: jax.Array, *, capacity: int, is_stop: bool) -> jax.Array:
    return jnp.clip(start + length if is_stop else start, 0, capacity).astype(jnp.int32)
