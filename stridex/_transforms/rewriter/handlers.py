"""`try` and `with`. They must not catch the compiler's signals, nor miss an error that is found at run time."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import jax.numpy as jnp

from stridex._array import wrap
from stridex._compute import numbers
from stridex._core.errors import TraceError
from stridex._runtime import checks, stopping
from stridex._runtime.exact import Exact
from stridex._transforms.control.flow import Truth
from stridex._transforms.packages import OURS, is_built_on_jax, is_users, package_of
from stridex._transforms.places import variables
from stridex._transforms.rewriter import calls, context, members, standins
from stridex._transforms.rewriter.branches import compiled_branch
from stridex._transforms.rewriter.context import GraphBreak, Line, Retrace

_CANNOT_CATCH = "this `try` cannot catch an error that is found only at run time"


def run_try(
    body: Any, classes: Callable[[], Sequence[Any]], compiled: Sequence[bool], names: Iterable[str], live: Iterable[str]
) -> None:
    """The `body` of a `try`, whose handlers take these `classes`. Those that are `compiled` have a branch as well.

    It runs as plain Python until it turns out that a handler would catch what it finds at run time. Then it is traced
    again as a body, which leaves its names as the failure found them.
    """
    state, failures = context.active(), stopping.reachable()
    body.caught, body.suspended = {}, None
    if state is None or failures is None:
        with unhandled(classes):
            return body()  # type: ignore[no-any-return]
    label, first, attempts = ("try", Line.here()), len(failures.reports), len(state.log)
    is_body, raisers = label in state.needed or not state.env.replays_effects, checks.tally.raisers
    state.handlers.append(len(state.trials))
    try:
        if not is_body:
            try:
                return body()  # type: ignore[no-any-return]
            finally:
                if not is_unwinding() and failures.errors_since(first) and _handlers_of(failures, first, classes()):
                    raise Retrace(needed=[label])
        places = variables(body, names)
        outlasting = [places[name] for name in live]
        always = wrap(numbers.make(Exact(jnp.asarray(True))))
        compiled_branch(always, (body, None), places.values(), (outlasting, ()), outlasting)
    except GraphBreak as failure:
        if is_body and failure.line == label[1]:
            failure.because = "this `try` catches an error that is found only at run time"
        raise
    finally:
        state.handlers.pop()
        _check_raisers(raisers)
    handlers = _handlers_of(failures, first, classes())
    if not all(compiled[handler] for handler in handlers):
        reason = "a handler of this `try` looks at, or raises again, an error that is found only at run time"
        raise GraphBreak(reason, "Test for the case instead", state.rolled_since(attempts))
    return _catch(body, failures, handlers)


@contextlib.contextmanager
def unhandled(classes: Callable[[], Sequence[Any]]) -> Iterator[None]:
    """Around the body of a `try` whose handlers can take no error that is found at run time."""
    state, failures, raisers = context.active(), stopping.reachable(), checks.tally.raisers
    if state is None:
        yield
        return
    first, attempts, line = stopping.checks_so_far(), len(state.log), Line.here()

    def check() -> None:
        _check_raisers(raisers)
        if failures is not None and failures.errors_since(first) and _handlers_of(failures, first, classes()):
            failure = GraphBreak(_CANNOT_CATCH, "Test for the case instead", state.rolled_since(attempts))
            failure.at = line
            raise failure

    state.unfinished.append(check)
    try:
        yield
    finally:
        if state is context.active() and not isinstance(sys.exception(), GeneratorExit):
            state.unfinished.remove(check)
            if not is_unwinding():
                check()


def _check_raisers(count: int) -> None:
    if checks.tally.raisers > count and not is_unwinding():
        raise GraphBreak(_CANNOT_CATCH, "Test for the case instead, or move the `try` out of the function")


def _handlers_of(failures: stopping.Failures, first: int, classes: Sequence[Any]) -> dict[int, list[int]]:
    """For each handler, the numbers of the checks whose errors it takes."""
    found: dict[int, list[int]] = {}
    for number, report in enumerate(failures.reports[first:], first + 1):
        is_catchable = stopping.is_error(report) and not isinstance(report(0, 0), TraceError)
        takers = [n for n, cls in enumerate(classes) if is_catchable and isinstance(report(0, 0), cls)]
        for handler in takers[:1]:
            found.setdefault(handler, []).append(number)
    return found


def _catch(body: Any, failures: stopping.Failures, handlers: dict[int, list[int]]) -> None:
    if handlers:
        flags = {handler: (failures.number() == jnp.asarray(each)).any() for handler, each in handlers.items()}
        handled = functools.reduce(jnp.logical_or, flags.values())
        body.caught = {handler: wrap(numbers.make(Exact(flag))) for handler, flag in flags.items()}
        taken = sorted(number for each in handlers.values() for number in each)
        record = failures.open().export()
        place = jnp.where(record[0] == jnp.asarray(taken), jnp.arange(1, len(taken) + 1), 0).sum()
        body.suspended = record.at[0].set(place.astype(record.dtype)), [failures.reports[n - 1] for n in taken]
        failures.clear(handled)


def caught(body: Any, handler: int) -> Truth:
    """Whether the `body` of a `try` has failed at run time, with an error for this handler."""
    found: Truth = body.caught.get(handler, False)
    return found


def is_unwinding() -> bool:
    """Whether the exception in flight comes from tracing, so that the user's handlers must not see it."""
    state, error = context.active(), sys.exception()
    return state is not None and error is not None and not state.may_catch(error)


def catching() -> None:
    """Call at the start of a handler, to raise again what it must not see."""
    if is_unwinding():
        raise


@contextlib.contextmanager
def resumed(body: Any) -> Iterator[None]:
    """Around a `finally`. Afterwards, restore the failure of the `body` that was suspended for it."""
    yield
    if body.suspended is not None and (failures := stopping.reachable()) is not None:
        failures.take_over(*body.suspended)


class Managed:
    """The context manager of a `with`."""

    def __init__(self, manager: Any) -> None:
        self.manager, self.first = manager, 0
        self.attempts = len(state.log) if (state := context.active()) else 0
        generator = vars(manager).get("gen") if package_of(type(manager)) == "contextlib" else None
        self.package = package_of(type(manager))
        if generator is not None:
            self.package = generator.gi_frame.f_globals["__name__"].partition(".")[0]

    def __enter__(self) -> Any:
        if not hasattr(type(self.manager), "__enter__"):
            raise TypeError(f"{type(self.manager).__name__!r} object does not support the context manager protocol")
        self.first = stopping.checks_so_far()
        return self._method("__enter__")()

    def __exit__(self, *error: Any) -> Any:
        manager, state, failures = self.manager, context.active(), stopping.reachable()
        if error[1] is not None and is_unwinding():
            if not standins.is_stand_in(manager):
                with contextlib.suppress(Exception, context.Signal):
                    manager.__exit__(*error)
            return False
        if standins.is_stand_in(manager):  # a lock is released and a file closed, whatever fails inside
            effect = standins.Method(manager, "__exit__").effect((*error[:2], None), {}, used=error[1] is not None)
            return standins.perform(effect._replace(after=self.first, constant=True))
        handles = self._method("__exit__")(*error)
        if state is not None and failures is not None:
            for failure in filter(self._would_see, failures.errors_since(self.first)):
                reason = f"this `with` would have to handle {type(failure).__name__} at run time"
                raise GraphBreak(reason, "Use `try`, or test for the case instead", state.rolled_since(self.attempts))
        return handles

    def _method(self, name: str) -> Any:
        method = members.special(self.manager, name)
        return functools.partial(calls.call, method) if method else getattr(self.manager, name)

    def _would_see(self, failure: BaseException) -> bool:
        """Whether it matters that the manager misses this error."""
        manager = self.manager
        if type(manager) is contextlib.suppress:
            return bool(manager.__exit__(type(failure), failure, None))
        if self.package in OURS or type(manager) is contextlib.nullcontext:
            return False
        module = sys.modules.get(self.package)
        return module is None or is_users(module, context.current().package) or not is_built_on_jax(self.package)
