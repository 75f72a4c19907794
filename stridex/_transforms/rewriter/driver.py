"""The driver: one attempt at compiling a loop or a branch. If it fails, nothing has changed."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar

import jax

from stridex._array import wrap
from stridex._compute import numbers
from stridex._runtime import checks, stopping
from stridex._runtime.exact import Exact, demand
from stridex._transforms.control import flow
from stridex._transforms.control.flat_state import MergeError, State
from stridex._transforms.objects import differ
from stridex._transforms.places import Place
from stridex._transforms.rewriter import context
from stridex._transforms.rewriter.context import GraphBreak, Line, Restart, Retrace, Trial
from stridex._transforms.snapshot import Snapshot

T = TypeVar("T")

_MERGE_ADVICE = "Give it one type, shape and dtype on every path, starting with its first value"
_VALUE_ADVICE = "Use it only in arithmetic, conditions and the indices of stridex arrays; `stridex.numpy` makes those"


def compile_once(trial: Trial, places: Collection[Place], bodies: object, trace: Callable[[State], State]) -> State:
    """Set the places to what `trace` returns for their values. It runs again whenever the trial finds another.

    Libraries can change objects without a hook seeing it, so all that the `bodies` can reach is compared afterwards.
    """
    with checks.kept_together(context.current().on_inner_check):
        return _compile(trial, places, bodies, trace)


def _compile(trial: Trial, places: Collection[Place], bodies: object, trace: Callable[[State], State]) -> State:
    state, failures = context.current(), stopping.reachable()
    before, version = Snapshot((bodies, state.env.roots()), callables=True), failures and failures.version
    rewind, new_variables = state.mark(), state.env.new_variables
    while True:
        entry: State = {place: place.get() for place in (*places, *trial.places)}
        try:
            outer, state.is_between_bodies = state.is_between_bodies, True
            try:
                after = trace(entry)
            finally:
                state.is_between_bodies = outer
                assign(entry)
                if state.env.new_variables != new_variables:  # the trace used incomplete operands
                    raise Retrace()
            if before.has_changed():
                raise GraphBreak("its body changes a Python object", context.STATE_ADVICE)
            break
        except BaseException as signal:
            rewind()
            before.restore()
            if not isinstance(signal, Restart) or signal.trial is not trial:
                raise
    assign(after)
    if failures is not None and failures.version != version:
        failures.on_check()
    return after


def run_body(trial: Trial, body: Callable[[], T]) -> T:
    """Trace `body`. Where it fails at run time, the trial's places keep what they held at that point."""
    try:
        with context.trying(trial):
            result = body()
    except Exception as error:
        if context.current().is_genuine(error):
            _undo_after_failure(trial)
        raise
    _undo_after_failure(trial)
    return result


def _undo_after_failure(trial: Trial) -> None:
    later: dict[Place, object] = {place: place.get() for place in trial.places}
    for count, earlier in reversed(trial.history):
        if changed := [place for place in earlier if differ(earlier[place], later[place])]:
            kept: State = {place: earlier[place] for place in changed}
            assigned: State = {place: place.get() for place in changed}
            both: State = dict(enumerate([*kept.values(), *assigned.values()]))
            assign(flow.branch(_has_failed_by(count), kept.copy, assigned.copy, both))
        later = earlier


def _has_failed_by(count: int) -> Any:
    failures = stopping.reachable()
    assert failures is not None
    number = failures.number()
    return wrap(numbers.make(Exact((number != 0) & (number <= count))))


def assign(state: State) -> None:
    for place, value in state.items():
        if isinstance(place, Place):
            place.set(value)


def explained(error: BaseException) -> GraphBreak:
    """Why an attempt that raised `error` has failed."""
    state = context.current()
    origins, state.demands = demand.origins if demand.count > state.demands else (), demand.count
    if isinstance(error, GraphBreak):
        return error
    if isinstance(error, MergeError):
        return GraphBreak(str(error), _MERGE_ADVICE)
    if (line := Line.raising(error)) is None:  # it did not come from the body
        raise error
    if isinstance(error, jax.errors.JAXTypeError | jax.errors.JAXIndexError):
        return GraphBreak(f"line {line.number} needs the value of something that is traced", _VALUE_ADVICE, origins)
    return GraphBreak(f"line {line.number} raises {type(error).__name__} when it is traced: {error}", "", origins)
