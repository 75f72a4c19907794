"""From jaxprs to blocks. Calls are inlined, and each op goes through the rewrite for its name as it is added."""

import dataclasses
import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import jax
import numpy as np
from jax import lax
from jax.extend.core import Literal, Primitive

from stridex._core.layout import Shape
from stridex._kernels.rounding import rounded_p
from stridex._lowering import marks
from stridex._lowering.wide import wide_p
from stridex._tuning.graph import ELEMENTWISE, Block, Op

Rewrite: TypeAlias = Callable[["OpBuilder", Op], Op | None]  # the replacement for an op, if it has one
BlockFunction: TypeAlias = Callable[..., Sequence[Op]]  # from a block's parameters to its results
BranchRewrite: TypeAlias = Callable[["OpBuilder", Op, Sequence[BlockFunction], Sequence[Op]], Sequence[Op]]

_CALLS = {
    "jit": "jaxpr",
    **dict.fromkeys(("closed_call", "custom_jvp_call", "custom_vjp_call", wide_p.name), "call_jaxpr"),
}


class UnsupportedError(Exception):
    """The program holds something that cannot be put together again, such as a `shard_map`."""


class OpBuilder:
    def __init__(self, rules: Mapping[str, Rewrite], make_branch: BranchRewrite) -> None:
        self.rules, self.make_branch = rules, make_branch
        self.open = [Block()]
        self.loop_depth = 0

    def add(self, op: Op) -> Op:
        key = _identity(op)
        if (known := next((block.known[key] for block in self.open if key in block.known), None)) is not None:
            return known
        rule = self.rules.get(op.name)
        if rule is None or (result := rule(self, op)) is None:
            self.open[-1].ops.append(result := op)
        self.open[-1].known[key] = result
        return result

    def again(self, op: Op, inputs: Sequence[Op], shape: Shape | None = None) -> Op:
        """The same operation on other inputs."""
        changed = dataclasses.replace(op, inputs=tuple(inputs), shape=op.shape if shape is None else shape)
        return self.add(changed)

    def constant(self, value: Any, dtype: Any = None) -> Op:
        value = value if dtype is None else np.asarray(value, dtype)
        kind = jax.typeof(value)
        return self.add(Op("constant", (), kind.shape, kind.dtype, {"value": value}))

    def apply(self, function: Callable[..., Any], *inputs: Op, **options: Hashable) -> Op:
        """Trace and inline `function`, which takes JAX arrays and returns one."""
        types = tuple([(each.shape, each.dtype) for each in inputs])
        return self.inline(_traced(function, types, tuple(options.items())), inputs)[0]

    def block(self, contents: BlockFunction, like: Sequence[Op] = ()) -> Block:
        self.open.append(block := Block([Op("parameter", (), each.shape, each.dtype) for each in like]))
        block.close(contents(*block.parameters))
        return self.open.pop()

    def loop(self, test: BlockFunction, body: BlockFunction, carry: Sequence[Op]) -> list[Op]:
        self.loop_depth += 1
        blocks = self.block(test, carry), self.block(body, carry)
        self.loop_depth -= 1
        return self.picks(self.add(Op("loop", tuple(carry), blocks=blocks)), carry)

    def picks(self, op: Op, like: Sequence[Any]) -> list[Op]:
        return [self.add(Op("pick", (op,), x.shape, x.dtype, {"index": n})) for n, x in enumerate(like)]

    def inline(self, closed: Any, inputs: Sequence[Op]) -> list[Op]:
        jaxpr = closed.jaxpr
        ops = dict(zip((*jaxpr.constvars, *jaxpr.invars), (*map(self.constant, closed.consts), *inputs), strict=True))

        def read(atom: Any) -> Op:
            return self.constant(atom.val) if isinstance(atom, Literal) else ops[atom]

        for equation in jaxpr.eqns:
            ops.update(zip(equation.outvars, self._equation(equation, list(map(read, equation.invars))), strict=True))
        return list(map(read, jaxpr.outvars))

    def _equation(self, equation: Any, inputs: list[Op]) -> Sequence[Op]:
        primitive, params, types = equation.primitive, equation.params, [var.aval for var in equation.outvars]
        if any(not hasattr(kind, "shape") or kind.sharding.mesh.axis_names for kind in types):
            raise UnsupportedError
        match primitive.name, params.get("name"):
            case "jit", marks.BEFORE_WRITE if _is_only_a_barrier(params["jaxpr"].jaxpr):
                return inputs  # `BarrierPlan` puts back those that are needed
            case "jit", marks.BEFORE_BROADCAST if _is_only_a_barrier(params["jaxpr"].jaxpr):
                return [self.add(Op("fusion_barrier", (x,), x.shape, x.dtype)) for x in inputs]
            case "jit", marks.RUN:
                return [self.add(Op("run", tuple(inputs), types[0].shape, types[0].dtype))]
            case rounded_p.name, _:
                if params["product"] or (inputs[0].name in ELEMENTWISE and inputs[0].rounding is None):
                    inputs[0].rounding = params
                return inputs
            case "optimization_barrier", _:
                return [self.add(Op("barrier", (x,), x.shape, x.dtype)) for x in inputs]
            case "reshape", _ if params["dimensions"] is not None:
                turned = self.apply(lax.transpose, inputs[0], permutation=params["dimensions"])
                return [self.apply(lax.reshape, turned, new_sizes=types[0].shape)]
            case "while", _:
                return self._while(params, inputs)
            case "cond", _ if platforms := params.get("branches_platforms"):
                ours = next(n for n, names in enumerate(platforms) if names is None or "cpu" in names)
                return self.inline(params["branches"][ours], inputs[1:])
            case "cond", _:
                sides = [lambda *given, side=side: self.inline(side, given) for side in params["branches"]]
                return self.make_branch(self, inputs[0], sides, inputs[1:])
            case name, _ if name in _CALLS and not equation.ctx.xla_metadata:
                return self.inline(params[_CALLS[name]], inputs)
        if type(primitive).get_bind_params is not Primitive.get_bind_params:
            raise UnsupportedError
        if primitive.multiple_results:
            return self.picks(self.add(Op(primitive.name, tuple(inputs), (), None, params, equation)), types)
        return [self.add(Op(primitive.name, tuple(inputs), types[0].shape, types[0].dtype, params, equation))]

    def _while(self, params: Mapping[str, Any], inputs: list[Op]) -> list[Op]:
        first, last = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]
        if params["cond_jaxpr"].out_avals[0].shape:  # under vmap, each lane has its own test
            raise UnsupportedError
        return self.loop(
            lambda *carry: self.inline(params["cond_jaxpr"], [*inputs[:first], *carry]),
            lambda *carry: self.inline(params["body_jaxpr"], [*inputs[first:last], *carry]),
            inputs[last:],
        )


def _is_only_a_barrier(jaxpr: Any) -> bool:
    """`grad` splits a marked step into parts that keep its name, but have other operands and results."""
    if not jaxpr.eqns or (last := jaxpr.eqns[-1]).primitive.name != "cond":
        return False
    elsewhere = last.params["branches"][-1].jaxpr
    ends = (last.invars[1:], jaxpr.invars), (last.outvars, jaxpr.outvars), (elsewhere.invars, elsewhere.outvars)
    return all(list(first) == list(second) for first, second in ends)


def _identity(op: Op) -> Hashable:
    if op.name == "constant":
        value = op.params["value"]
        is_small = op.size <= 1 and not isinstance(value, jax.Array)
        return (jax.typeof(value), np.asarray(value).tobytes()) if is_small else id(value)
    return op.name, op.inputs, op.shape, op.blocks, *op.params.items()


@functools.lru_cache(maxsize=1024)
def _traced(function: Callable[..., Any], types: tuple[Any, ...], options: tuple[tuple[str, Hashable], ...]) -> Any:
    return jax.make_jaxpr(functools.partial(function, **dict(options)))(*[jax.ShapeDtypeStruct(*t) for t in types])
