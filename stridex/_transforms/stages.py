"""The stages of a `stridex.jit` function ahead of time. Each is JAX's own stage for the program that a call runs."""

from typing import Any, Generic, NamedTuple, TypeVar

import jax

from stridex._core.dtypes import x64_enabled
from stridex._runtime.precision import Context, with_x64
from stridex._runtime.tracing import is_tracing
from stridex._transforms.arguments import Call, Signature
from stridex._transforms.function import Function
from stridex._transforms.graph import Builder
from stridex._transforms.objects import fill
from stridex._transforms.program import Program
from stridex._transforms.references import Reference

R = TypeVar("R")


class _Conditions(NamedTuple):
    """What a stage was made for."""

    signature: Signature
    x64: bool
    donates: bool


class _Stage:
    """Whatever it does not define is JAX's. The operands there are storages, offsets and other traced values."""

    def __init__(self, stage: Any, function: Function, program: Program, made_for: _Conditions, out_info: Any) -> None:
        self._stage, self._function, self._program, self._made_for = stage, function, program, made_for
        self.out_info = out_info
        """The function's result, with a `jax.ShapeDtypeStruct` for each array."""

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_stage"), name)

    def _next(self, cls: Any, stage: Any) -> Any:
        return cls(stage, self._function, self._program, self._made_for, self.out_info)

    def _precision(self) -> Context:
        return with_x64(self._made_for.x64)


class Compiled(_Stage, Generic[R]):
    """As `jax.stages.Compiled`. Call it as the function, with static arguments too."""

    def __call__(self, *args: object, **kwargs: object) -> R:
        def run(program: Program, call: Call) -> Any:
            if (call.signature, x64_enabled()) != (self._made_for.signature, self._made_for.x64):
                raise TypeError(
                    f"{program.name} was compiled for other arguments: the kinds of array, shapes, strides, dtypes, "
                    "aliases and static values must all be the same"
                )
            same_way = not is_tracing() and program.donates() == self._made_for.donates
            return self._program.run(call, self._stage) if same_way else program.run(call)

        result: R = self._function.with_program(args, kwargs, run)
        return result


class Lowered(_Stage, Generic[R]):
    """As `jax.stages.Lowered`."""

    def compile(self, *args: object, **kwargs: object) -> Compiled[R]:
        with self._precision():
            compiled: Compiled[R] = self._next(Compiled, self._stage.compile(*args, **kwargs))
        return compiled


class Traced(_Stage, Generic[R]):
    """As `jax.stages.Traced`."""

    def lower(self, *args: object, **kwargs: object) -> Lowered[R]:
        with self._precision():
            lowered: Lowered[R] = self._next(Lowered, self._stage.lower(*args, **kwargs))
        return lowered


def trace(function: Function, /, *args: object, **kwargs: object) -> Traced[Any]:
    """Trace the function for these arguments, which stay as they are."""

    def stage(program: Program, call: Call) -> Traced[Any]:
        traced = program.trace(call)
        return Traced(traced, function, program, _describe(program, call), _abstract_result(traced, call))

    return function.with_program(args, kwargs, stage, abstract=True)


def _describe(program: Program, call: Call) -> _Conditions:
    return _Conditions(call.signature, x64_enabled(), program.donates())


def _abstract_result(traced: Any, call: Call) -> Any:
    _, _, leaves, (outcome,) = traced.out_info[-1]
    storages = [*call.signature.storages, *outcome.storages]

    def describe(array: Reference, _: object) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct(array.layout.shape, storages[array.storage].dtype)

    given = [jax.eval_shape(lambda leaf: leaf, leaf) for leaf in call.leaves]
    builder = Builder([*call.nodes, *outcome.nodes], [*given, *leaves[: len(leaves) - bool(outcome.reports)]], describe)
    for change in outcome.changes:
        fill(builder.build(change.target), change.slots, builder.build_all(change.children), change.removed)
    return builder.build(outcome.result)
