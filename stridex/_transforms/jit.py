"""`stridex.jit`: `jax.jit` with NumPy's calling convention, in which a function writes to its caller's arrays."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, Concatenate, ParamSpec, Protocol, Self, TypedDict, TypeVar, Unpack, overload

from stridex._runtime.launch import jit_is_disabled
from stridex._transforms import stages
from stridex._transforms.callables import note_wrapping
from stridex._transforms.function import Function, Options
from stridex._transforms.program import Program
from stridex._transforms.rewriter.session import LoopReport

P = ParamSpec("P")
Q = ParamSpec("Q")
R = TypeVar("R")


class Jitted(Protocol[P, R]):
    """What `stridex.jit` returns: a function, with the methods of one from `jax.jit`."""

    __name__: str
    __qualname__: str

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R: ...
    @overload
    def __get__(self, instance: None, owner: type, /) -> Self: ...
    @overload
    def __get__(self: "Jitted[Concatenate[Any, Q], R]", instance: object, owner: type, /) -> Callable[Q, R]: ...
    def trace(self, /, *args: object, **kwargs: object) -> stages.Traced[R]: ...
    def lower(self, /, *args: object, **kwargs: object) -> stages.Lowered[R]: ...
    def eval_shape(self, /, *args: object, **kwargs: object) -> Any: ...
    def loops(self, /, *args: object, **kwargs: object) -> tuple[LoopReport, ...]: ...
    def clear_cache(self) -> None: ...


class _Keywords(TypedDict, total=False):
    static_argnums: int | Iterable[int]
    static_argnames: str | Iterable[str]
    control_flow: bool
    check_bounds: bool | None
    x64: bool
    adopt: bool
    out_shardings: object
    compiler_options: dict[str, object] | None


@overload
def jit(function: Callable[P, R], /, **options: Unpack[_Keywords]) -> Jitted[P, R]: ...
@overload
def jit(**options: Unpack[_Keywords]) -> Callable[[Callable[P, R]], Jitted[P, R]]: ...
def jit(
    function: Callable[..., object] | None = None,
    /,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    control_flow: bool = False,
    check_bounds: bool | None = None,
    x64: bool = False,
    adopt: bool = False,
    out_shardings: object = None,
    compiler_options: dict[str, object] | None = None,
) -> Any:
    """Compile `function`, passing arrays and the objects that hold them by reference: its changes reach the caller.

    With `control_flow`, Python's own loops and branches are compiled as they are written, and the result's `loops` says
    what became of each. That implies `adopt`: Python scalars and NumPy arrays arrive as stridex arrays, not as JAX's,
    and a write to a NumPy array reaches it.

    An index that is out of range in a compiled loop raises `IndexError` after the call, unless `check_bounds` is false.
    If it is true, so does any traced index, and every argument stays as it was, at the price of copying those that are
    written. The body runs with 64 bits on if `x64` is set or an array argument is 64-bit. The other options are as in
    `jax.jit`, and so are the result's `trace`, `lower`, `eval_shape` and `clear_cache`.

    >>> @xp.jit
    ... def double(row):
    ...     row *= 2
    >>> x = xp.ones((2, 2))
    >>> double(x[1])
    >>> x
    Array([[1., 1.],
           [2., 2.]], dtype=float32)
    """

    def decorate(function: Callable[..., object]) -> Callable[..., object]:
        if not callable(function):
            raise TypeError(f"stridex.jit takes a function, got {type(function).__name__}")
        static = _static_arguments(function, static_argnums, static_argnames)
        settings = check_bounds, x64, adopt or control_flow, out_shardings, compiler_options
        compiled = Function(function, Options(static, control_flow, *settings))

        @functools.wraps(function)
        def wrapper(*args: object, **kwargs: object) -> object:
            if jit_is_disabled():
                return compiled.run_uncompiled(args, kwargs)
            return compiled.with_program(args, kwargs, Program.run)

        trace = functools.partial(stages.trace, compiled)
        vars(wrapper).update(
            trace=trace,
            lower=lambda *args, **kwargs: trace(*args, **kwargs).lower(),
            eval_shape=lambda *args, **kwargs: trace(*args, **kwargs).out_info,
            clear_cache=compiled.clear_cache,
            loops=lambda *args, **kwargs: compiled.with_program(args, kwargs, _loops, abstract=True),
        )
        if check_bounds is None and out_shardings is None and not x64:
            note_wrapping(wrapper, function, lambda inner: inner)
        return wrapper

    return decorate if function is None else decorate(function)


def _loops(program: Program, _: object) -> tuple[LoopReport, ...]:
    return program.outcome.loops


def _static_arguments(
    function: Callable[..., object], nums: int | Iterable[int], names: str | Iterable[str]
) -> set[int | str]:
    """Positions and names, so that a static argument may be passed either way."""
    static: set[int | str] = {
        *([nums] if isinstance(nums, int) else nums),
        *([names] if isinstance(names, str) else names),
    }
    if static:
        parameters = inspect.signature(function).parameters.values()
        positional = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
        known = {*range(-len(positional), len(positional)), *(p.name for p in parameters)}
        if static - known and not any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in parameters):
            raise ValueError(f"static arguments {static - known} are not among the function's parameters")
        for position, name in enumerate(positional):
            if static & {position, name}:
                static |= {position, name}
    return static
