"""A cheaper way to keep a result's rounding, for a whole program: adding a `-0.0` that is known only at run time.

That changes no value, and hides the operation from the next. LLVM fuses a product with this addition, so it costs
nothing and rounds as the product alone does. And XLA's library for reductions, which takes over the operations that
lead up to one only if it knows them all, knows it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from jax import lax

from stridex._kernels.rounding import rounded
from stridex._lowering.values import fence_together
from stridex._tuning.fences import Fences
from stridex._tuning.folding import value_of
from stridex._tuning.graph import ELEMENTWISE, LIBRARY_FROM, REDUCTIONS, RESHAPES, Node, below

_ZEROS = {dtype: Node("parameter", dtype=dtype) for dtype in map(np.dtype, ("float32", "float64"))}
_SUMS = ("reduce_sum", "dot_general")
_LAYOUTS = ("broadcast_in_dim", "transpose", *RESHAPES)


def zeros_for(nodes: Sequence[Node]) -> list[Node]:
    """The zeros that these nodes, or any in their blocks, may need."""
    dtypes = {each.dtype for node in nodes for each in (node, *below(node)) if each.rounding is not None}
    return [zero for dtype, zero in _ZEROS.items() if dtype in dtypes]


def unknown_zeros(nodes: Sequence[Node]) -> dict[Node, Any]:
    zeros = zeros_for(nodes)
    given = [lax.convert_element_type(np.array(-0.0, zero.dtype), zero.dtype) for zero in zeros]
    return dict(zip(zeros, fence_together(given), strict=True)) if zeros else {}


def operands(node: Node, values: Mapping[Node, Any]) -> list[Any]:
    """The values of its inputs. XLA would drop a zero that is added, but `-0.0 + 0.0` is `0.0`."""
    given = [values[each] for each in node.inputs]
    if node.rounding is not None and node.name in ("add", "sub") and node.dtype in _ZEROS:
        zero = values[_ZEROS[node.dtype]]
        for place, known in enumerate(map(value_of, node.inputs)):
            if known == 0:
                given[place] = lax.broadcast(zero if np.signbit(known) else lax.neg(zero), node.shape)
    return given


class Roundings:
    def __init__(self, nodes: Sequence[Node], fences: Fences) -> None:
        self.summed: set[Node] = set()  # only terms of a sum, which may keep more bits, since its order is free anyway
        self.reduced: set[Node] = set()  # on the way to a reduction
        for node in reversed(nodes):
            users = fences.users[node]
            if node not in fences.results and all(map(self._is_part_of_sum, users)):
                self.summed.add(node)
            if node.name in (*ELEMENTWISE, *_LAYOUTS) and any(x.name in REDUCTIONS or x in self.reduced for x in users):
                self.reduced.add(node)

    def _is_part_of_sum(self, node: Node) -> bool:
        return node.name in _SUMS or (node in self.summed and node.rounding is None and node.name in ("mul", *_LAYOUTS))

    def keep(self, node: Node, value: Any, values: Mapping[Node, Any]) -> Any:
        if node.rounding is None or node in self.summed:
            return value
        if node.dtype in _ZEROS and (node.rounding["product"] or (node in self.reduced and node.size >= LIBRARY_FROM)):
            return lax.add(value, values[_ZEROS[node.dtype]])
        return rounded(value, **node.rounding)
