"""Running a function under `control_flow=True`."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax

from stridex._core.errors import MergeError, TraceError
from stridex._runtime.exact import demand
from stridex._transforms.rewriter import library, runtime, session
from stridex._transforms.rewriter.loops import Blamed
from stridex._transforms.rewriter.session import Line, LoopReport, Session, Unrollable

_AS_IT_IS = (
    "Python needs the value of something that is known only at run time. `match`, comprehensions, generators, "
    "arithmetic methods, installed libraries and functions without source run as they are. Write the test as an `if` "
    "in a plain function, or use `stridex.where` or `stridex.cond`"
)


class NeededError(Exception):
    """Python needs the values that come from these arguments and loops, so another trace must keep them known."""

    def __init__(self, origins: frozenset[Hashable]) -> None:
        self.origins = origins


def run(
    function: Callable[..., object], args: Sequence[object], kwargs: dict[str, object], needed: frozenset[Hashable]
) -> tuple[object, tuple[LoopReport, ...]]:
    """The result, and what became of each loop. The loops among `needed` are unrolled."""
    inner: Any = function
    while isinstance(inner, functools.partial) or hasattr(inner, "__wrapped__"):
        inner = inner.func if isinstance(inner, functools.partial) else inner.__wrapped__
    state = Session(needed, library.package_of(inner))
    demand.origins = frozenset()
    try:
        with session.opened(state):
            result = runtime.call(function, *args, **kwargs)
            state.check_borrowed()
    except BaseException as error:
        state.outside.undo()
        raise _outcome(error, needed, state) from error.__cause__
    if (lost := state.outside.undo()) is not None:
        raise lost
    return result, tuple(sorted(set(state.reports)))


def _outcome(error: BaseException, needed: frozenset[Hashable], state: Session) -> BaseException:
    if isinstance(error, Blamed):
        if error.line not in needed:
            return NeededError(frozenset([error.line]))
        return TraceError(f"{error.line}: this loop must be compiled, but it changes a Python object around it")
    origins = error.origins if isinstance(error, Unrollable) else demand.origins
    if (
        isinstance(error, Unrollable | MergeError | TypeError | IndexError)
        and error is not state.raised
        and origins - needed
    ):
        # Arguments first: that costs a compilation for each value, but no unrolling.
        arguments = frozenset(origin for origin in origins - needed if not isinstance(origin, Line))
        return NeededError(arguments or origins)
    if isinstance(error, jax.errors.TracerBoolConversionError | jax.errors.TracerIntegerConversionError):
        return TraceError(f"{Line.raising(error)}: {_AS_IT_IS}")
    return error.as_error() if isinstance(error, Unrollable) else error
