"""The driver: one attempt at compiling a loop or a branch. If it fails, nothing has changed."""

import functools
import math
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import jax

from stridex._array import wrap
from stridex._compute import numbers
from stridex._core import intervals
from stridex._runtime import checks, stopping
from stridex._runtime.exact import Exact, demand
from stridex._transforms.control import flow
from stridex._transforms.control.flat_state import MergeError, Records, State
from stridex._transforms.objects import differ
from stridex._transforms.places import Place
from stridex._transforms.rewriter import context
from stridex._transforms.rewriter.context import GraphBreak, Line, Restart, Retrace, Trial
from stridex._transforms.snapshot import Snapshot

T = TypeVar("T")
Tracing = Callable[[State, flow.Accept], State]

_MERGE_ADVICE = "Give it one type, shape and dtype on every path, starting with its first value"
_VALUE_ADVICE = "Use it only in arithmetic, conditions and the indices of stridex arrays; `stridex.numpy` makes those"


def compile_once(trial: Trial, places: Collection[Place], bodies: object, trace: Tracing) -> State:
    """Set the places to what `trace` returns for their values. It runs again whenever the trial finds another.

    Libraries can change objects without a hook seeing it, so all that the `bodies` can reach is compared afterwards.
    For that, `trace` calls its second argument between tracing them and writing to any array.
    """
    with checks.kept_together(context.current().on_inner_check):
        return _compile(trial, places, bodies, trace)


def _compile(trial: Trial, places: Collection[Place], bodies: object, trace: Tracing) -> State:
    state, failures = context.current(), stopping.reachable()
    before, version = Snapshot((bodies, state.env.roots()), callables=True), failures and failures.version
    rewind, new_variables = state.mark(), state.env.new_variables
    while True:
        entry: State = {place: place.get() for place in (*places, *trial.places)}
        started = list[Any]()
        try:
            for growth in trial.lists.values():
                growth.start()
                started.append(growth)
            unchanged = Snapshot((bodies, state.env.roots()), callables=True) if started else before
            outer, state.is_between_bodies = state.is_between_bodies, True
            try:
                after = trace(entry, functools.partial(_accept, trial, entry, unchanged))
            finally:
                state.is_between_bodies = outer
                assign(entry)
                if state.env.new_variables != new_variables:  # the trace used incomplete operands
                    raise Retrace()
            break
        except BaseException as signal:
            rewind()
            before.restore()
            for growth in started:
                growth.undo()
            if isinstance(signal, MergeError) and not trial.opened.issuperset(signal.closed):
                trial.opened.update(signal.closed)
            elif not isinstance(signal, Restart) or signal.trial is not trial:
                raise
    while state.detached.new:
        context.fresh(state.detached.new.pop())
    assign(after)
    if failures is not None and failures.version != version:
        failures.on_check()
    return after


def _accept(trial: Trial, entry: State, unchanged: Snapshot) -> None:
    assign(entry)
    if unchanged.has_changed():
        raise GraphBreak("its body changes a Python object", context.STATE_ADVICE)
    _count_appends(trial)


def records_of(trial: Trial) -> Records:
    return Records(trial.opened, context.current().detached, lambda value: id(value) in trial.created)


def _count_appends(trial: Trial) -> None:
    """Settle the lengths of the trial's own lists, and pass on what it has added to those of the trials around it."""
    sides = [trial.tallies.get(side, {}) for side in ((0,) if trial.line or trial.is_certain else (0, 1))]
    fewest, most = trial.passes if trial.line else (1, 1)
    totals = {}
    for key in {*trial.lists, *(key for side in sides for key in side)}:
        low, high = intervals.hull(*[side.get(key, (0, 0)) for side in sides])
        totals[key] = low if low == -math.inf else low * fewest, high and most and high * most
    if not all([growth.suffices(totals[key]) for key, growth in trial.lists.items()]):  # noqa: C419 - each must hear
        raise Restart(trial)
    for key, (low, high) in totals.items():
        if key in trial.lists:
            trial.lists[key].finish()
        else:
            added = context.current().trials[-1].added
            added[key] = added.get(key, (0, 0))[0] + low, added.get(key, (0, 0))[1] + high


def run_body(trial: Trial, body: Callable[[], T], side: int = 0) -> T:
    """Trace `body`. Where it fails at run time, the trial's places keep what they held at that point."""
    try:
        with context.trying(trial):
            trial.tallies[side] = trial.added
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
