"""Index arithmetic that does nothing. Without it, equal positions are the same node, and known ones are constants."""

import operator
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import lax

from stridex._tuning.building import Builder, Rule
from stridex._tuning.graph import RESHAPES, Node

_ON_NATURALS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "mul": operator.mul,
    "div": operator.floordiv,
    "rem": operator.mod,
}
_NEUTRAL = {"add": 0, "sub": 0, "mul": 1, "and": True, "or": False}


def value_of(node: Node) -> Any:
    """Its one value, if that is known while tracing; else `None`."""
    while node.name in ("broadcast_in_dim", *RESHAPES):
        node = node.inputs[0]
    if node.name != "constant" or node.size != 1 or isinstance(node.params["value"], jax.Array):
        return None
    return np.asarray(node.params["value"]).item()


def _pick(builder: Builder, node: Node) -> Node | None:
    """A kernel takes its offsets as one vector, and splits that."""
    (whole,) = node.inputs
    if (
        whole.name != "split"
        or whole.inputs[0].name != "constant"
        or whole.inputs[0].shape != (len(whole.params["sizes"]),)
    ):
        return None
    offsets = whole.inputs[0].params["value"]
    if isinstance(offsets, jax.Array) or set(whole.params["sizes"]) != {1}:
        return None
    return builder.constant([np.asarray(offsets)[node.params["index"]]], node.dtype)


def _reshape(builder: Builder, node: Node) -> Node | None:
    source = node.inputs[0]
    if source.shape == node.shape:
        return source
    if not node.shape and (value := value_of(source)) is not None and node.dtype.kind in "biu":
        return builder.constant(value, node.dtype)
    return builder.apply(lax.reshape, source.inputs[0], new_sizes=node.shape) if source.name in RESHAPES else None


def _convert(builder: Builder, node: Node) -> Node | None:
    (source,), value = node.inputs, value_of(node.inputs[0])
    if node.shape or value is None or source.dtype.kind not in "biu":
        return None
    fits = 0 <= value <= (np.iinfo(node.dtype).max if node.dtype.kind in "iu" else 1)
    return builder.constant(value, node.dtype) if fits else None


def _arithmetic(builder: Builder, node: Node) -> Node | None:
    if not isinstance(node.dtype, np.dtype) or node.dtype.kind not in ("b" if node.name in ("and", "or") else "iu"):
        return None
    first, second = values = list(map(value_of, node.inputs))
    if not node.shape and node.name in _ON_NATURALS and None not in values and first >= 0 and second > 0:
        result = _ON_NATURALS[node.name](first, second)
        return builder.constant(result, node.dtype) if result <= np.iinfo(node.dtype).max else None
    for kept, other in ((0, second), (1, None if node.name == "sub" else first)):
        source = node.inputs[kept]
        if (
            node.name in _NEUTRAL
            and other == _NEUTRAL[node.name]
            and (source.shape, source.dtype) == (node.shape, node.dtype)
        ):
            return source
    return None


RULES: dict[str, Rule] = {
    "pick": _pick,
    "convert_element_type": _convert,
    **dict.fromkeys(RESHAPES, _reshape),
    **dict.fromkeys((*_ON_NATURALS, *_NEUTRAL), _arithmetic),
}
