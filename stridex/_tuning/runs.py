"""Finding the run, the contiguous range of valid slots, in a value that a traced slice has masked."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from stridex._tuning.building import OpBuilder
from stridex._tuning.folding import value_of
from stridex._tuning.graph import RESHAPES, Op
from stridex._tuning.windows import source_axis


class OutsideRun(NamedTuple):
    """Outside a run, an array holds one value."""

    run: Op
    value: Any


def outside_run(op: Op, axis: int, depth: int = 8) -> OutsideRun | None:
    if op.name == "run":
        return OutsideRun(op, False)
    if not depth or not op.shape or op.shape[axis] == 1:
        return None
    if op.name in ("broadcast_in_dim", *RESHAPES):
        inner = source_axis(op, axis)
        return None if inner is None else outside_run(op.inputs[0], inner, depth - 1)
    if op.name not in ("select_n", "not", "and", "or", "mul"):
        return None
    found = [outside_run(x, axis, depth - 1) for x in op.inputs]
    match op.name, found:
        case "select_n", [OutsideRun(run, case), *_] if (value := value_of(op.inputs[1 + case])) is not None:
            return OutsideRun(run, value)
        case "not", [OutsideRun(run, bool(value))]:
            return OutsideRun(run, not value)
        case "and" | "or", _:
            return next((each for each in found if each and each.value is (op.name == "or")), None)
        case "mul", [OutsideRun(run, 0) as zero, OutsideRun(other, 0)] if run is other:
            return zero
    return None


def ends(builder: OpBuilder, run: Op, capacity: int) -> list[Op]:
    """The run's first slot, and the one after its last."""
    return [builder.apply(_end, *run.inputs, capacity=capacity, is_stop=is_stop) for is_stop in (False, True)]


def _end(start: jax.Array, length: jax.Array, *, capacity: int, is_stop: bool) -> jax.Array:
    return jnp.clip(start + length if is_stop else start, 0, capacity).astype(jnp.int32)
