"""`stridex.jit`: `jax.jit` with NumPy's calling convention, in which a function writes to its caller's arrays."""

import contextlib
import functools
import inspect
import math
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, repeat, starmap
from types import SimpleNamespace
from typing import Any, ParamSpec, TypeVar, overload

import jax
import numpy as np

from stridex._dtypes import NARROWED, float64, x64_enabled
from stridex._errors import stale_capture
from stridex._runtime import checks
from stridex._runtime.donation import exhaust, jit_is_disabled, make_private
from stridex._runtime.kernels import warn_narrowed
from stridex._runtime.storage import Storage, with_locks
from stridex._runtime.tracing import Trace, current_trace, note_read
from stridex._transforms.program import Call, Captures, Program, is_array
from stridex._transforms.references import Packer, rebuild, settle

P = ParamSpec("P")
R = TypeVar("R")

_NOTHING = contextlib.nullcontext()


@overload
def jit(
    function: Callable[P, R],
    /,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    check_bounds: bool = False,
    x64: bool = False,
) -> Callable[P, R]: ...
@overload
def jit(
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    check_bounds: bool = False,
    x64: bool = False,
) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def jit(
    function: Callable[..., Any] | None = None,
    /,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    check_bounds: bool = False,
    x64: bool = False,
) -> Any:
    """Compile `function`, passing arrays by reference: its writes reach the caller, in place.

    `static_argnums` and `static_argnames` are as in `jax.jit`. With `check_bounds`, a traced index that is out of range
    raises `IndexError` and leaves every argument as it was, at the price of copying those that are written.
    The body runs with 64 bits on if `x64` is set or an array argument is 64-bit.

    >>> @xp.jit
    ... def double(row):
    ...     row *= 2
    >>> x = xp.ones((2, 2))
    >>> double(x[1])
    >>> x
    Array([[1., 1.],
           [2., 2.]], dtype=float32)
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        if not callable(function):
            raise TypeError(f"stridex.jit takes a function, got {type(function).__name__}")
        compiled = _Compiled(function, _static_arguments(function, static_argnums, static_argnames), check_bounds, x64)

        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return compiled(list(args), kwargs)

        return wrapper

    return decorate if function is None else decorate(function)


def _static_arguments(function: Callable[..., Any], nums: int | Iterable[int], names: str | Iterable[str]) -> set[Any]:
    """Positions and names, so that a static argument may be passed either way."""
    static: set[Any] = {*([nums] if isinstance(nums, int) else nums), *([names] if isinstance(names, str) else names)}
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


class _Compiled:
    """A function, its traces, and the arrays that those have captured."""

    def __init__(self, function: Callable[..., Any], static: set[Any], check_bounds: bool, x64: bool) -> None:
        self.function, self.static, self.check_bounds, self.x64 = function, static, check_bounds, x64
        self.programs: dict[Any, Program] = {}
        self.captures = Captures()

    def __call__(self, args: list[Any], kwargs: dict[str, Any]) -> Any:
        trace = current_trace()
        call, packer, others = self._take_apart(args[:], kwargs.copy())
        widens = not x64_enabled() and (self.x64 or (trace is None and _needs_x64(packer.storages, others)))
        if widens and trace is not None:
            warn_narrowed(float64)
        with (
            jax.enable_x64(True) if widens and trace is None else _NOTHING,
            checks.enabled(True) if self.check_bounds else _NOTHING,
        ):
            if jit_is_disabled():
                return self.function(*args, **kwargs)
            return with_locks(packer.storages, self._run, call, packer, (packer.positions, others), trace)

    def _run(self, call: Call, packer: Packer, rest: tuple[Any, ...], trace: Trace) -> Any:
        storages = packer.storages
        for storage in storages:
            storage.begin_read(trace)
        program = self._program(call, storages, rest, trace)
        if trace is None:
            return _put_together(_call_eagerly(program, storages, rest), packer, None)
        with checks.collecting() if self.check_bounds else _NOTHING:  # under an eager grad or vmap, it runs here
            result = program.pure(program.buffers(storages), *rest)
        return _put_together(result, packer, trace)

    def _take_apart(self, args: list[Any], kwargs: dict[str, Any]) -> tuple[Call, Packer, list[Any]]:
        statics = []
        if self.static:
            wanted = {name + len(args) if type(name) is int and name < 0 else name for name in self.static}
            holders: list[tuple[Any, Any]] = [(args, range(len(args))), (kwargs, sorted(kwargs))]
            for holder, names in holders:
                for name in filter(wanted.__contains__, names):
                    value = holder[name]
                    if type(value).__hash__ is None:
                        raise TypeError(f"static argument {name!r} must be hashable, got {type(value).__name__}")
                    statics.append((name, type(value), value))
                    holder[name] = None
        leaves, tree = jax.tree.flatten((args, kwargs), is_leaf=is_array)
        packer = Packer()
        others = []
        kinds: list[Any] = []
        for leaf in leaves:
            if is_array(leaf):
                kinds.append(packer.add(leaf, movable=True))
            else:
                kinds.append((getattr(leaf, "shape", None), getattr(leaf, "dtype", type(leaf))))
                others.append(leaf.copy() if isinstance(leaf, np.ndarray) else leaf)  # JAX reads it late
        return Call(tree, tuple(kinds), tuple(packer.references), tuple(statics)), packer, others

    def _program(self, call: Call, storages: list[Storage], rest: tuple[Any, ...], trace: Trace) -> Program:
        self._check_captures(())
        held = tuple([(storage.layout[0], storage.dtype, storage.placement) for storage in storages])
        key = call, held, x64_enabled(), checks.enabled.value
        program = self.programs.get(key)
        if program is None:
            program = self.programs[key] = Program(self.function, call, self.captures, storages, rest)
        self._check_captures([storages[number] for number in program.written])
        for number in program.written:
            storages[number].check_write(trace)
        return program

    def _check_captures(self, written: Sequence[Storage]) -> None:
        for storage, version in list(self.captures.items()) if self.captures else ():
            if storage.version != version or storage in written:
                raise stale_capture(getattr(self.function, "__name__", "the function"))
            note_read(storage)  # for a stridex.jit further out, which will not trace this one again


def _needs_x64(storages: list[Storage], others: list[Any]) -> bool:
    wide = any(getattr(value, "dtype", None) in NARROWED for value in (*storages, *others))
    return wide or any(math.prod(storage.layout[0]) >= 2**31 for storage in storages)


def _call_eagerly(program: Program, storages: list[Storage], rest: tuple[Any, ...]) -> Any:
    """Run the program, and give the written storages their new buffers."""
    targets = [storages[number] for number in program.written]
    if not program.may_fail:
        for storage in targets:
            make_private(storage)
    buffers = program.buffers(storages)
    kept = [None if number in program.written else buffer for number, buffer in enumerate(buffers)]
    results: Iterable[Any] = starmap(program.eager, [([buffers[number] for number in program.written], kept, *rest)])
    if program.may_fail:
        with checks.collecting():
            results = list(results)
    for storage in targets:
        storage.begin_write(None)
    last = SimpleNamespace()
    exhaust(map(setattr, (*targets, last), repeat("buffer"), chain.from_iterable(results)), program.warm)
    program.warm = True
    for storage in targets:
        storage.notice_move()
    return last.buffer


def _put_together(result: dict[Any, Any], packer: Packer, trace: Trace) -> Any:
    ((outcome, (written, fresh, positions, others)),) = result.items()
    shared = trace is not None
    for number, buffer in written.items():
        packer.storages[number].begin_write(trace)
        packer.storages[number].hold(buffer, shared=shared)
    arrays = packer.arrays
    if outcome.references:
        storages = [*packer.storages, *(Storage(buffer, trace, shared=shared) for buffer in fresh)]
        bases = {r.storage: x if x._base is None else x._base for r, x in zip(packer.references, arrays, strict=True)}
        returned = rebuild(outcome.references, storages, positions, bases)
        arrays = [*arrays, *(returned if trace is not None else map(settle, returned))]
    remaining = iter(others)
    return outcome.tree.unflatten([next(remaining) if leaf is None else arrays[leaf] for leaf in outcome.leaves])
