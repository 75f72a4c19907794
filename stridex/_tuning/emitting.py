"""From blocks back to JAX's operations, with the barriers and roundings that XLA needs."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend import source_info_util

from stridex._core.layout import Shape
from stridex._lowering.slots import run_mask
from stridex._lowering.values import fusion_barrier
from stridex._tuning import complexes, elementary, native, roundings, sharing
from stridex._tuning.barriers import BarrierPlan
from stridex._tuning.graph import Block, Op, is_few_numbers, unshaped


class Target(NamedTuple):
    """What a program is emitted for."""

    is_cpu: bool
    fuses_loops: bool
    owns_reductions: bool


def emit(block: Block, operands: Sequence[Any], target: Target) -> list[Any]:
    return _Emitter(roundings.unknown_zeros(block.ops) if target.is_cpu else {}, target).run(block, *operands)


class _Form(NamedTuple):
    """How a loop carries one value, or a branch gives it."""

    shape: Shape
    written: Shape  # XLA would copy the buffer in each pass to give it another shape than that of its last write
    is_split: bool  # into its real and imaginary parts
    is_unstacked: bool = False  # into its few numbers

    @classmethod
    def of(cls, result: Op, target: Target) -> "_Form":
        source = unshaped(result) if result.size > 1 else result
        return cls(
            result.shape,
            source.shape,
            target.is_cpu and complexes.ends_split(source),
            target.is_cpu and is_few_numbers(source),
        )

    def pack(self, value: Any) -> Any:
        value = _reshaped(value, self.written)
        return complexes.parts_of(value) if self.is_split else tuple(value) if self.is_unstacked else value

    def unpack(self, carried: Any) -> Any:
        value = lax.complex(*carried) if self.is_split else jnp.stack(carried) if self.is_unstacked else carried
        return _reshaped(value, self.shape)


def _reshaped(value: Any, shape: Shape) -> Any:
    return value if np.shape(value) == shape else lax.reshape(value, shape)


class _Emitter:
    def __init__(self, values: dict[Op, Any], target: Target, *, repeats: bool = False) -> None:
        self.values, self.target, self.repeats = values, target, repeats

    def run(self, block: Block, *arguments: Any) -> list[Any]:
        around, repeats, barriers = self.values, self.repeats, BarrierPlan(block, repeats=self.repeats)
        self.values = values = around | dict(zip(block.parameters, arguments, strict=True))
        self.repeats, kept = True, roundings.Roundings(block.ops, barriers, has_library=not self.target.owns_reductions)
        shared = sharing.shared_among(block.ops, barriers.users) if self.target.is_cpu else set()
        for op in block.ops:
            if passing := barriers.before.get(op):
                values.update(zip(passing, self._barrier([values[each] for each in passing]), strict=True))
            value = kept.keep(op, self._emit(op, roundings.operands(op, values)), values)
            values[op] = (
                self._barrier(value) if op in barriers.after else sharing.kept_whole(value) if op in shared else value
            )
        self.values, self.repeats = around, repeats
        return [values[result] for result in block.results]

    def _barrier(self, value: Any) -> Any:
        """Elsewhere XLA keeps its own barrier until it has fused, and the host would wait at a conditional."""
        return fusion_barrier(value) if self.target.is_cpu else lax.optimization_barrier(value)

    def _emit(self, op: Op, inputs: list[Any]) -> Any:
        match op.name:
            case "constant":
                return self.values.get(op, op.params["value"])
            case "pick":
                return inputs[0][op.params["index"]]
            case "blank":
                return lax.full(op.shape, 0, op.dtype)
            case "selection" | "unused":
                return inputs[0]
            case "barrier":
                return lax.optimization_barrier(*inputs)
            case "fusion_barrier":
                return self._barrier(*inputs) if self.target.is_cpu else inputs[0]
            case "run":
                return run_mask(*inputs, step=1, capacity=op.size)
            case "branch":
                return self._branch(op, *inputs)
            case "loop":
                return self._loop(op, inputs)
        equation = op.equation
        place = source_info_util.user_context(
            equation.source_info.traceback, name_stack=equation.source_info.name_stack
        )
        bind = functools.partial(equation.primitive.bind, **op.params)
        with place, equation.ctx.manager:
            if self.target.is_cpu and complexes.is_split(op):
                return complexes.by_parts(op, bind, inputs)
            return ((self.target.is_cpu and elementary.quicker(op)) or bind)(*inputs)

    def _branch(self, op: Op, index: Any) -> list[Any]:
        sides = zip(*[block.results for block in op.blocks], strict=True)
        forms = [_Form(x[0].shape, x[0].shape, self.target.is_cpu and any(map(complexes.ends_split, x))) for x in sides]
        results = lax.switch(index, [lambda b=block: list(map(_Form.pack, forms, self.run(b))) for block in op.blocks])
        return list(map(_Form.unpack, forms, results))

    def _loop(self, op: Op, carry: Sequence[Any]) -> Any:
        test, body = op.blocks
        if not (self.target.fuses_loops and native.can_fuse(op, owns_reductions=self.target.owns_reductions)):
            forms = [_Form.of(result, self.target) for result in body.results]
            final = lax.while_loop(
                lambda c: self.run(test, *map(_Form.unpack, forms, c))[0],
                lambda c: list(map(_Form.pack, forms, self.run(body, *map(_Form.unpack, forms, c)))),
                list(map(_Form.pack, forms, carry)),
            )
            return list(map(_Form.unpack, forms, final))
        captured = [*native.captured(op), *roundings.zeros_for([op])]

        def loop(carry: Sequence[Any], values: Sequence[Any]) -> Any:
            inner = _Emitter(
                dict(zip(captured, values, strict=True)), self.target._replace(fuses_loops=False), repeats=True
            )
            return inner._loop(op, carry)

        return native.as_one_function(
            loop, carry, [self.values[x] if x in self.values else x.params["value"] for x in captured]
        )
