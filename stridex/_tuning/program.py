"""A function's jaxpr, through the rules and back into JAX."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax import lax
from jax.extend import source_info_util

from stridex._kernels.rounding import rounded
from stridex._kernels.rules import own_rules
from stridex._lowering.slots import run_mask
from stridex._lowering.values import fence_together
from stridex._tuning import branches, folding, native, products, reductions
from stridex._tuning.building import Builder, ForeignError
from stridex._tuning.fences import Fences
from stridex._tuning.graph import Block, Node

_RULES = folding.RULES | reductions.RULES | products.RULES


def tuned(function: Callable[..., Any], *, fuses_loops: bool = True) -> Callable[..., Any]:
    """The same values, for one CPU device. It must have no effects, and the result must not be differentiated."""
    inner = jax.jit(function, inline=True)

    @functools.wraps(function)
    def rewritten(*operands: Any) -> Any:
        traced, builder = inner.trace(*operands), Builder(_RULES, branches.branch)
        with jax.enable_x64(True), own_rules():  # every dtype is settled by now
            try:
                block = builder.block(
                    lambda *given: builder.inline(traced.jaxpr, given), list(map(jax.typeof, operands))
                )
            except ForeignError:
                block = None
            results = None if block is None else _Emitter({}, fuses_loops=fuses_loops).run(block, *operands)
        return inner(*operands) if results is None else jax.tree.unflatten(jax.tree.structure(traced.out_info), results)

    return rewritten


def _is_exposed(node: Node, fences: Fences) -> bool:
    """Whether its rounding could be lost. The terms of a sum may keep more bits, since its order is free anyway."""
    return node in fences.results or any(user.name not in ("reduce_sum", "dot_general") for user in fences.users[node])


def _unknown_zero(node: Node, value: Any) -> Any:
    zero = folding.value_of(node)
    return value if zero != 0 else lax.broadcast(lax.optimization_barrier(np.array(zero, node.dtype)), node.shape)


class _Emitter:
    def __init__(self, values: dict[Node, Any], *, fuses_loops: bool, repeats: bool = False) -> None:
        self.values, self.fuses_loops, self.repeats = values, fuses_loops, repeats

    def run(self, block: Block, *arguments: Any) -> list[Any]:
        around, repeats, fences = self.values, self.repeats, Fences(block, repeats=self.repeats)
        self.values = values = around | dict(zip(block.parameters, arguments, strict=True))
        self.repeats = True
        for node in block.nodes:
            if passing := fences.before.get(node):
                values.update(zip(passing, fence_together([values[each] for each in passing]), strict=True))
            value = self._emit(node, [values[each] for each in node.inputs])
            if node.rounding is not None and _is_exposed(node, fences):
                value = rounded(value, **node.rounding)
            values[node] = fence_together(value) if node in fences.after else value
        self.values, self.repeats = around, repeats
        return [values[result] for result in block.results]

    def _emit(self, node: Node, inputs: list[Any]) -> Any:
        match node.name:
            case "constant":
                return self.values.get(node, node.params["value"])
            case "pick":
                return inputs[0][node.params["index"]]
            case "barrier":
                return lax.optimization_barrier(*inputs)
            case "fence":
                return fence_together(*inputs)
            case "run":
                return run_mask(*inputs, step=1, capacity=node.size)
            case "branch":
                return lax.switch(inputs[0], [functools.partial(self.run, block) for block in node.blocks])
            case "loop":
                return self._loop(node, inputs)
            case "add" | "sub" if node.rounding is not None:
                # XLA drops a zero, but `-0.0 + 0.0` is `0.0`.
                inputs = [_unknown_zero(x, value) for x, value in zip(node.inputs, inputs, strict=True)]
        equation = node.equation
        place = source_info_util.user_context(
            equation.source_info.traceback, name_stack=equation.source_info.name_stack
        )
        with place, equation.ctx.manager:
            return equation.primitive.bind(*inputs, **node.params)

    def _loop(self, node: Node, carry: Sequence[Any]) -> Any:
        test, body = node.blocks
        if not (self.fuses_loops and native.suits(node)):
            return lax.while_loop(lambda c: self.run(test, *c)[0], lambda c: self.run(body, *c), carry)
        captured = native.captured(node)

        def loop(carry: Sequence[Any], values: Sequence[Any]) -> Any:
            inner = _Emitter(dict(zip(captured, values, strict=True)), fuses_loops=False, repeats=True)
            return inner._loop(node, carry)

        return native.as_one_function(
            loop, carry, [self.values[x] if x in self.values else x.params["value"] for x in captured]
        )
