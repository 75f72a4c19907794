"""The tuning pass: turn a function's jaxpr into ops, rewrite those, and emit them through JAX again."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax import lax
from jax.extend import source_info_util

from stridex._core.dtypes import NARROWED, x64_enabled
from stridex._core.layout import Shape
from stridex._kernels.rules import own_rules
from stridex._lowering.slots import run_mask
from stridex._lowering.values import fusion_barrier
from stridex._lowering.wide import lowered_with_x64
from stridex._tuning import branches, folding, native, products, reductions, roundings
from stridex._tuning.barriers import BarrierPlan
from stridex._tuning.building import OpBuilder, UnsupportedError
from stridex._tuning.graph import RESHAPES, Block, Op

_RULES = folding.RULES | reductions.RULES | products.RULES
_LOWERED_DIRECTLY = frozenset(
    """
    abs add and bitcast_convert_type broadcast_in_dim clamp convert_element_type div dynamic_slice dynamic_update_slice
    eq ge gt iota le lt max min mul ne neg not or rem reshape select_n shift_left shift_right_arithmetic slice squeeze
    sub transpose xor
    """.split()  # noqa: SIM905
)


def tuned(function: Callable[..., Any], *, fuses_loops: bool = True) -> Callable[..., Any]:
    """`function`, rewritten for one CPU device. It must have no effects, and must not be differentiated."""
    inner = jax.jit(function, inline=True)

    @functools.wraps(function)
    def rewritten(*operands: Any) -> Any:
        traced, builder, x64 = inner.trace(*operands), OpBuilder(_RULES, branches.branch), x64_enabled()
        with jax.enable_x64(True), own_rules():  # every dtype is settled by now
            try:
                block = builder.block(
                    lambda *given: builder.inline(traced.jaxpr, given), list(map(jax.typeof, operands))
                )
            except UnsupportedError:
                block = None
            if block is not None:
                emitter = _Emitter(roundings.unknown_zeros(block.ops), x64=x64, fuses_loops=fuses_loops)
                results = emitter.run(block, *operands)
        return inner(*operands) if block is None else jax.tree.unflatten(jax.tree.structure(traced.out_info), results)

    return rewritten


def _needs_x64(op: Op) -> bool:
    """Whether it has 64 bits, and JAX may trace a function to lower it."""
    dtypes = [each.aval.dtype for each in (*op.equation.invars, *op.equation.outvars)]
    return op.name not in _LOWERED_DIRECTLY and any(dtype in NARROWED for dtype in dtypes)


def _as_written(result: Op) -> Shape:
    """The shape in which to carry a result. XLA copies a buffer in each pass to add or drop an axis of length 1."""
    is_padded = result.name in RESHAPES and 1 in (*result.shape, *result.inputs[0].shape) and result.size > 1
    return result.inputs[0].shape if is_padded else result.shape


def _reshaped(values: Sequence[Any], shapes: Sequence[Shape]) -> list[Any]:
    return [x if np.shape(x) == shape else lax.reshape(x, shape) for x, shape in zip(values, shapes, strict=True)]


class _Emitter:
    def __init__(self, values: dict[Op, Any], *, x64: bool, fuses_loops: bool, repeats: bool = False) -> None:
        self.values, self.x64, self.fuses_loops, self.repeats = values, x64, fuses_loops, repeats

    def run(self, block: Block, *arguments: Any) -> list[Any]:
        around, repeats, barriers = self.values, self.repeats, BarrierPlan(block, repeats=self.repeats)
        self.values = values = around | dict(zip(block.parameters, arguments, strict=True))
        self.repeats, kept = True, roundings.Roundings(block.ops, barriers)
        for op in block.ops:
            if passing := barriers.before.get(op):
                values.update(zip(passing, fusion_barrier([values[each] for each in passing]), strict=True))
            value = kept.keep(op, self._emit(op, roundings.operands(op, values)), values)
            values[op] = fusion_barrier(value) if op in barriers.after else value
        self.values, self.repeats = around, repeats
        return [values[result] for result in block.results]

    def _emit(self, op: Op, inputs: list[Any]) -> Any:
        match op.name:
            case "constant":
                return self.values.get(op, op.params["value"])
            case "pick":
                return inputs[0][op.params["index"]]
            case "barrier":
                return lax.optimization_barrier(*inputs)
            case "fusion_barrier":
                return fusion_barrier(*inputs)
            case "run":
                return run_mask(*inputs, step=1, capacity=op.size)
            case "branch":
                return lax.switch(inputs[0], [functools.partial(self.run, block) for block in op.blocks])
            case "loop":
                return self._loop(op, inputs)
        equation = op.equation
        place = source_info_util.user_context(
            equation.source_info.traceback, name_stack=equation.source_info.name_stack
        )
        bind = functools.partial(equation.primitive.bind, **op.params)
        with place, equation.ctx.manager:
            return (bind if self.x64 or not _needs_x64(op) else lowered_with_x64(bind))(*inputs)

    def _loop(self, op: Op, carry: Sequence[Any]) -> Any:
        test, body = op.blocks
        if not (self.fuses_loops and native.can_fuse(op)):
            given, carried = [x.shape for x in body.results], list(map(_as_written, body.results))
            final = lax.while_loop(
                lambda c: self.run(test, *_reshaped(c, given))[0],
                lambda c: _reshaped(self.run(body, *_reshaped(c, given)), carried),
                _reshaped(carry, carried),
            )
            return _reshaped(final, given)
        captured = [*native.captured(op), *roundings.zeros_for([op])]

        def loop(carry: Sequence[Any], values: Sequence[Any]) -> Any:
            inner = _Emitter(dict(zip(captured, values, strict=True)), x64=self.x64, fuses_loops=False, repeats=True)
            return inner._loop(op, carry)

        return native.as_one_function(
            loop, carry, [self.values[x] if x in self.values else x.params["value"] for x in captured]
        )
