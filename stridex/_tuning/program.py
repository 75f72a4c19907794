"""A function's jaxpr, through the rules and back into JAX."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax import lax
from jax.extend import source_info_util

from stridex._core.dtypes import NARROWED, x64_enabled
from stridex._kernels.rules import own_rules
from stridex._lowering.slots import run_mask
from stridex._lowering.values import fence_together
from stridex._lowering.wide import lowered_with_x64
from stridex._tuning import branches, folding, native, products, reductions, roundings
from stridex._tuning.building import Builder, ForeignError
from stridex._tuning.fences import Fences
from stridex._tuning.graph import Block, Node

_RULES = folding.RULES | reductions.RULES | products.RULES
_LOWERED_DIRECTLY = frozenset(
    """
    abs add and bitcast_convert_type broadcast_in_dim clamp convert_element_type div dynamic_slice dynamic_update_slice
    eq ge gt iota le lt max min mul ne neg not or rem reshape select_n shift_left shift_right_arithmetic slice squeeze
    sub transpose xor
    """.split()  # noqa: SIM905
)


def tuned(function: Callable[..., Any], *, fuses_loops: bool = True) -> Callable[..., Any]:
    """The same values, for one CPU device. It must have no effects, and the result must not be differentiated."""
    inner = jax.jit(function, inline=True)

    @functools.wraps(function)
    def rewritten(*operands: Any) -> Any:
        traced, builder, x64 = inner.trace(*operands), Builder(_RULES, branches.branch), x64_enabled()
        with jax.enable_x64(True), own_rules():  # every dtype is settled by now
            try:
                block = builder.block(
                    lambda *given: builder.inline(traced.jaxpr, given), list(map(jax.typeof, operands))
                )
            except ForeignError:
                block = None
            if block is not None:
                emitter = _Emitter(roundings.unknown_zeros(block.nodes), x64=x64, fuses_loops=fuses_loops)
                results = emitter.run(block, *operands)
        return inner(*operands) if block is None else jax.tree.unflatten(jax.tree.structure(traced.out_info), results)

    return rewritten


def _needs_x64(node: Node) -> bool:
    """Whether it has 64 bits, and JAX may trace a function to lower it."""
    dtypes = [each.aval.dtype for each in (*node.equation.invars, *node.equation.outvars)]
    return node.name not in _LOWERED_DIRECTLY and any(dtype in NARROWED for dtype in dtypes)


class _Emitter:
    def __init__(self, values: dict[Node, Any], *, x64: bool, fuses_loops: bool, repeats: bool = False) -> None:
        self.values, self.x64, self.fuses_loops, self.repeats = values, x64, fuses_loops, repeats

    def run(self, block: Block, *arguments: Any) -> list[Any]:
        around, repeats, fences = self.values, self.repeats, Fences(block, repeats=self.repeats)
        self.values = values = around | dict(zip(block.parameters, arguments, strict=True))
        self.repeats, kept = True, roundings.Roundings(block.nodes, fences)
        for node in block.nodes:
            if passing := fences.before.get(node):
                values.update(zip(passing, fence_together([values[each] for each in passing]), strict=True))
            value = kept.keep(node, self._emit(node, roundings.operands(node, values)), values)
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
        equation = node.equation
        place = source_info_util.user_context(
            equation.source_info.traceback, name_stack=equation.source_info.name_stack
        )
        bind = functools.partial(equation.primitive.bind, **node.params)
        with place, equation.ctx.manager:
            return (bind if self.x64 or not _needs_x64(node) else lowered_with_x64(bind))(*inputs)

    def _loop(self, node: Node, carry: Sequence[Any]) -> Any:
        test, body = node.blocks
        if not (self.fuses_loops and native.suits(node)):
            return lax.while_loop(lambda c: self.run(test, *c)[0], lambda c: self.run(body, *c), carry)
        captured = [*native.captured(node), *roundings.zeros_for([node])]

        def loop(carry: Sequence[Any], values: Sequence[Any]) -> Any:
            inner = _Emitter(dict(zip(captured, values, strict=True)), x64=self.x64, fuses_loops=False, repeats=True)
            return inner._loop(node, carry)

        return native.as_one_function(
            loop, carry, [self.values[x] if x in self.values else x.params["value"] for x in captured]
        )
