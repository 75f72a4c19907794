"""Folding index arithmetic, so that equal positions are the same op, and known ones are constants."""

import operator
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import lax

from stridex._tuning.building import OpBuilder, Rewrite
from stridex._tuning.graph import RESHAPES, Op

_ON_NATURALS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "mul": operator.mul,
    "div": operator.floordiv,
    "rem": operator.mod,
}
_NEUTRAL = {"add": 0, "sub": 0, "mul": 1, "and": True, "or": False}


def value_of(op: Op) -> Any:
    """The value of all its elements, if that is known while tracing; else `None`."""
    while op.name in ("broadcast_in_dim", *RESHAPES):
        op = op.inputs[0]
    if op.name != "constant" or op.size != 1 or isinstance(op.params["value"], jax.Array):
        return None
    return np.asarray(op.params["value"]).item()


def _pick(builder: OpBuilder, op: Op) -> Op | None:
    """A kernel takes its offsets as one vector, and splits that."""
    (whole,) = op.inputs
    if (
        whole.name != "split"
        or whole.inputs[0].name != "constant"
        or whole.inputs[0].shape != (len(whole.params["sizes"]),)
    ):
        return None
    offsets = whole.inputs[0].params["value"]
    if isinstance(offsets, jax.Array) or set(whole.params["sizes"]) != {1}:
        return None
    return builder.constant([np.asarray(offsets)[op.params["index"]]], op.dtype)


def _reshape(builder: OpBuilder, op: Op) -> Op | None:
    source = op.inputs[0]
    if source.shape == op.shape:
        return source
    if not op.shape and (value := value_of(source)) is not None and op.dtype.kind in "biu":
        return builder.constant(value, op.dtype)
    return builder.apply(lax.reshape, source.inputs[0], new_sizes=op.shape) if source.name in RESHAPES else None


def _convert(builder: OpBuilder, op: Op) -> Op | None:
    (source,), value = op.inputs, value_of(op.inputs[0])
    if op.shape or value is None or source.dtype.kind not in "biu":
        return None
    fits = 0 <= value <= (np.iinfo(op.dtype).max if op.dtype.kind in "iu" else 1)
    return builder.constant(value, op.dtype) if fits else None


def _arithmetic(builder: OpBuilder, op: Op) -> Op | None:
    if not isinstance(op.dtype, np.dtype) or op.dtype.kind not in ("b" if op.name in ("and", "or") else "iu"):
        return None
    first, second = values = list(map(value_of, op.inputs))
    if not op.shape and op.name in _ON_NATURALS and None not in values and first >= 0 and second > 0:
        result = _ON_NATURALS[op.name](first, second)
        return builder.constant(result, op.dtype) if result <= np.iinfo(op.dtype).max else None
    for kept, other in ((0, second), (1, None if op.name == "sub" else first)):
        source = op.inputs[kept]
        if op.name in _NEUTRAL and other == _NEUTRAL[op.name] and (source.shape, source.dtype) == (op.shape, op.dtype):
            return source
    return None


RULES: dict[str, Rewrite] = {
    "pick": _pick,
    "convert_element_type": _convert,
    **dict.fromkeys(RESHAPES, _reshape),
    **dict.fromkeys((*_ON_NATURALS, *_NEUTRAL), _arithmetic),
}
