"""Speculation: compile the usual path, and leave each rare one to Python.

    for step in range(n):
        u += laplacian(u)
        if step % 100 == 0:
            plt.imshow(u)       # a side exit

A side of a branch that cannot be compiled becomes a check that fails, as an index that is out of range does. A launch
that fails changes nothing, and says how many passes went well. So the caller can launch just those, and have Python
run the next. No effect comes before the launch, and only output and appends to lists come after it.
"""

import logging
from collections.abc import Hashable, Iterable
from typing import Any, NoReturn

import jax
import jax.numpy as jnp

from stridex._array import Array, rules_of, view_of
from stridex._compute.numbers import Term
from stridex._core.errors import TraceError
from stridex._core.rules import ADOPTED
from stridex._runtime import checks, stopping
from stridex._runtime.exact import demand
from stridex._transforms.callables import Wrapper
from stridex._transforms.packages import JAX, module_of, package_of
from stridex._transforms.rewriter import context
from stridex._transforms.rewriter.context import Effect, GraphBreak, Line
from stridex._transforms.rewriter.standins import AppendOnly, invoke
from stridex._transforms.snapshot import Snapshot

_ADVICE = "Move it out of the loop, or under an `if` that is seldom true"


def leave(reason: str) -> NoReturn:
    raise GraphBreak(f"line {Line.here().number} {reason}", _ADVICE, is_final=True)


def is_exit(error: BaseException, deciding: frozenset[Hashable]) -> bool:
    """Whether a side that has raised `error` is left to Python. Not if unrolling a short loop may help."""
    state = context.current()
    if not (state.speculates and isinstance(error, GraphBreak | Exception)):
        return False
    if isinstance(error, GraphBreak):
        origins = error.origins if error.is_final else error.origins | deciding
    else:
        origins = demand.origins if demand.count > state.demands else frozenset()
    return all(origin in state.needed for origin in origins if isinstance(origin, Line))


def leave_here(error: BaseException) -> None:
    context.current().demands = demand.count
    is_break = isinstance(error, GraphBreak)
    place, reason = (error.at, error.reason) if is_break else (Line.raising(error), f"it raises {type(error).__name__}")  # type: ignore[attr-defined]
    text = f"{place}: {reason}"
    checks.insist(jnp.asarray(False), lambda: TraceError(text))


def begin_passes() -> None:
    """Call before the loop of which Python can take over a pass."""
    if (failures := stopping.reachable()) is not None:
        failures.speculates = True


def note_passes(done: Any) -> None:
    """Put the passes that went well in the record, in place of a culprit: Python will raise the error itself."""
    failures = stopping.reachable()
    if failures is not None and failures.version:
        record = failures.open().export()
        failures.store(record.at[1].set(jnp.asarray(Term.of(done).value).astype(record.dtype)))


def check_effect(effect: Effect) -> None:
    """A rare effect is an exit even if it could wait, since a program with a callback is slower, and is not cached."""
    function, args = effect.function, effect.args
    may_be_rare = any(trial.may_be_rare for trial in context.current().trials)
    if function is invoke and type(args[0]) is AppendOnly:
        arrays = [each for each in Snapshot(args[2:]).values() if isinstance(each, Array)]
        can_wait = not (may_be_rare and any(view_of(each).role == "array" for each in arrays))
    else:
        is_logger = issubclass(args[0].__class__, logging.Logger) if function is invoke else False
        can_wait = (function is print or is_logger or package_of(function) == "logging") and not may_be_rare
        can_wait &= not context.current().handlers  # which might take its error
    if not can_wait:
        leave(f"calls `{effect.name}`, which Python must run")


def check_objects(objects: Iterable[Any]) -> None:
    """Speculative code is traced with x64 on, which would change what JAX's and stridex's own functions give."""
    for each in objects:
        module = module_of(each)
        package = module.partition(".")[0]
        is_public = package == "stridex" and "._" not in module and not issubclass(type(each), Array)
        is_array = rules_of(each) is not ADOPTED if issubclass(type(each), Array) else issubclass(type(each), jax.Array)
        if is_public or is_array or package in JAX or issubclass(type(each), Wrapper):
            raise TraceError("it uses JAX or stridex itself. `stridex.jit` compiles such code")
