"""`if`, conditional expressions, `and`, `or` and `not`. A known condition is Python's own."""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import Any, TypeVar

import jax.numpy as jnp

from stridex._access.links import are_linked
from stridex._access.mixed import Alternative, each, is_mixed
from stridex._array import Array, view_of, wrap
from stridex._compute import numbers
from stridex._compute.numbers import Term
from stridex._core.affine import Affine, Same
from stridex._core.dtypes import bool_
from stridex._core.errors import TraceError
from stridex._runtime import checks, scopes, stopping
from stridex._runtime.exact import Exact
from stridex._transforms.control import flow
from stridex._transforms.control.detached import Detached
from stridex._transforms.control.either import Either
from stridex._transforms.control.flat_state import DEAD, MergeError, State
from stridex._transforms.control.flow import Truth, exact_of
from stridex._transforms.control.rows import rows_of
from stridex._transforms.places import Place, variables
from stridex._transforms.rewriter import context, driver, side_exits
from stridex._transforms.rewriter.context import GraphBreak, Line, Trial

T = TypeVar("T")
BranchBody = Callable[[], object] | None  # None for one that is never taken

_VALUE = "the value of this expression"


class Counted:
    """A collection whose length is traced."""

    def count(self) -> Any:
        """Its length, or any negative number if it is empty."""
        raise NotImplementedError


def truth(value: Any) -> Truth:
    """`bool(value)`. It stays traced if `value` is, where Python's control flow is compiled."""
    state = context.active()
    if state is None or not state.rolls:
        return bool(value)
    if type(value) is Either:
        return for_each(truth, value)  # type: ignore[no-any-return]
    if (rows := rows_of(value)) is not None:
        return flow.truth(rows.length())
    return flow.truth(value.count() > 0 if issubclass(type(value), Counted) else value)


def defer(error: BaseException) -> None:
    """Raise `error` when the compiled code gets here. Its traceback holds tracers, so only its line is kept."""
    notes = [f"raised at {Line.raising(error)}, in compiled code"]
    error.__context__ = error.__cause__ = None
    error.with_traceback(None)

    def anew() -> BaseException:
        copy = type(error).__new__(type(error), *error.args)
        copy.args, copy.__dict__ = error.args, vars(error) | {"__notes__": list(notes)}
        return copy

    if (state := context.current()).traced_error is not None and state.traced_error[0] is error:
        state.env.keep_for_error(state.traced_error[1])
    checks.insist(jnp.asarray(False), anew)
    if error is not state.raised and (failures := stopping.reachable()) is not None:
        state.doubtful.append(failures.reports[-1])


def compiled_branch(
    condition: Array,
    sides: tuple[BranchBody, BranchBody],
    places: Collection[Place] = (),
    needed: Sequence[Collection[Place]] = ((), ()),
    outlasting: Iterable[Place] = (),
    given: object = None,
    *,
    may_be_rare: bool = False,
) -> Any:
    """Trace both sides, and merge their values and what they assign. `needed` has the live places after each.

    Those that are `outlasting` are read even after a failure. What is `given` is checked for changes too.
    """
    state, line, errors = context.current(), Line.here(), dict[int, BaseException]()
    trial = Trial(may_unroll=False, places=outlasting)
    trial.may_be_rare = may_be_rare

    def trace(entry: State, accept: flow.Accept) -> State:
        def path(side: int) -> State:
            driver.assign(entry)
            after: State = dict.fromkeys([*entry, _VALUE], DEAD)
            if (body := sides[side]) is None:
                return after
            try:
                after[_VALUE] = driver.run_body(trial, body, side)
            except BaseException as error:
                is_exit = may_be_rare and side_exits.is_exit(error, exact_of(condition).origins)
                if not (is_exit or state.is_genuine(error)):
                    raise
                with context.trying(trial):  # so that the check records the places as the error leaves them
                    errors[side] = error
                    (side_exits.leave_here if is_exit else defer)(error)
                return after | {place: place.get() for place in trial.places}
            return after | {place: place.get() for place in (*needed[side], *trial.places)}

        return flow.branch(condition, lambda: path(0), lambda: path(1), entry, driver.records_of(trial), accept)

    try:
        merged = driver.compile_once(trial, places, (sides, given), trace)
    except (MergeError, GraphBreak) as error:
        raise _at(driver.explained(error), line, condition) from None
    if len(errors) == 2:
        state.raised = errors[0]
        raise errors[0]
    return merged[_VALUE]


def _at(failure: GraphBreak, line: Line, condition: Array) -> GraphBreak:
    failure.origins |= exact_of(condition).origins
    if failure.line is None:
        failure.line, failure.because = line, "this condition is known only at run time"
    return failure


def run_if(
    condition: Truth,
    taken: Callable[[], None],
    other: Callable[[], None],
    may_be_rare: bool,
    names: Iterable[str],
    *needed: Iterable[str],
) -> None:
    if isinstance(condition, bool):
        return (taken if condition else other)()
    places = variables(taken, names)
    live = [[places[name] for name in side] for side in needed]
    compiled_branch(condition, (taken, other), places.values(), live, may_be_rare=may_be_rare)


def choose(condition: Truth, taken: Callable[[], T], other: Callable[[], T]) -> T:
    if isinstance(condition, bool):
        return (taken if condition else other)()
    chosen: T = compiled_branch(condition, (taken, other))
    return chosen


def _is_so(flag: Any) -> Array:
    """A flag as a condition, which the code under it remembers."""
    return wrap(numbers.make(Exact(flag, if_true=(_fact(flag, holds=True),), if_false=(_fact(flag, holds=False),))))


def _fact(flag: Any, *, holds: bool) -> Affine:
    return Affine.unknown((Same(flag), holds))


def _possible(value: Either) -> list[Alternative]:
    facts = scopes.facts()
    certain = [each for each in value.alternatives if _fact(each.flag, holds=True) in facts]
    return certain or [each for each in value.alternatives if _fact(each.flag, holds=False) not in facts]


def for_each(function: Callable[[Any], Any], value: Either) -> Any:
    """`function` of whichever alternative holds."""

    def among(first: Alternative, *rest: Alternative) -> Any:
        if not rest:
            return function(first.value)
        return choose(_is_so(first.flag), lambda: function(first.value), lambda: among(*rest))

    return among(*_possible(value))


def settled(value: Any) -> Any:
    """For a use that `None` has no part in. Should it be `None` after all, Python must have its say."""
    if type(value) is not Either:
        return value
    possible, error = _possible(value), value.refusal()
    others = [each for each in possible if each.value is not None] or possible
    if len(others) > 1:
        raise error
    if len(possible) > 1:
        checks.insist(others[0].flag, lambda: TraceError(*error.args))
    return others[0].value


def decided(value: Any) -> Any:
    """For a use in which `None` is as likely as a value, such as the end of a slice."""
    if type(value) is not Either:
        return value
    if len(possible := _possible(value)) == 1:
        return possible[0].value
    origins = [origin for each in possible if isinstance(each.flag, Array) for origin in Term.of(each.flag).origins]
    raise GraphBreak(f"line {Line.here().number}: {value.refusal()}", "Use a number on both paths", origins)


def negation(value: object) -> Truth:
    condition = flow.truth(value)
    if isinstance(condition, bool):
        return not condition
    exact = exact_of(condition)
    return wrap(numbers.make(exact._replace(value=~exact.value, if_true=exact.if_false, if_false=exact.if_true)))


def both(first: Any, second: Callable[[], Any]) -> Any:
    return _short_circuit(first, second, decides=False)


def either(first: Any, second: Callable[[], Any]) -> Any:
    return _short_circuit(first, second, decides=True)


def _short_circuit(first: Any, second: Callable[[], Any], *, decides: bool) -> Any:
    """`first` if its truth is the one that `decides`, else `second()`."""
    condition = truth(first)
    if isinstance(condition, bool):
        return first if condition == decides else second()
    field, facts = "if_false" if decides else "if_true", list[Hashable]()

    def rest() -> Any:
        value = second()
        facts[:] = getattr(exact_of(value), field) if _is_truth(value) else ()
        return value

    decided = decides if first is condition else first
    result = choose(condition, *((lambda: decided, rest) if decides else (rest, lambda: decided)))
    if not _is_truth(result):
        return result
    known: Any = {field: (*getattr(exact_of(condition), field), *facts)}
    return wrap(numbers.make(exact_of(result)._replace(**known)))


def _is_truth(value: object) -> bool:
    return numbers.is_exact(value) and isinstance(value, Array) and value.dtype == bool_


def chain(tests: Sequence[Callable[[Any, Any], Any]], left: object, right: object, *rest: Callable[[], object]) -> Any:
    result = tests[0](left, right)
    return both(result, lambda: chain(tests[1:], right, rest[0](), *rest[1:])) if rest else result


def identical(first: Any, second: Any) -> Any:
    """`first is second`, where a traced bool is one of Python's two."""
    if type(second) is Either and type(first) is not Either:
        first, second = second, first
    if type(first) is Either:
        flags = [flag for flag, value in _possible(first) if value is second]
        return (
            _is_so(flags[0]) if flags and len(_possible(first)) > 1 else for_each(lambda x: identical(x, second), first)
        )
    if any(map(is_mixed, (first, second))) and any(isinstance(x, bool) or _is_truth(x) for x in (first, second)):
        return each(identical, first, second)
    if any(map(_is_truth, (first, second))) and all(_is_truth(x) or isinstance(x, bool) for x in (first, second)):
        return first == second
    if first is not second and any(map(numbers.is_exact, (first, second))) and all(map(_is_int, (first, second))):
        origins = numbers.origins_of(map(numbers.Term.of, (first, second)))
        raise GraphBreak("`is` needs the value of an int that is known only at run time", "Use `==`", origins)
    if first is not second and _may_be_same(first, second):
        raise GraphBreak(
            "whether these two are the same is known only at run time", "", context.current().rolled_since()
        )
    return first is second


def _is_int(value: object) -> bool:
    return type(value) is int or (numbers.is_exact(value) and numbers.Term.of(value).kind == "i")


def _may_be_same(first: object, second: object) -> bool:
    detached = state.detached if (state := context.active()) else Detached()
    if detached.family_of(first) & detached.family_of(second):
        return True
    if not (isinstance(first, Array) and isinstance(second, Array) and first.shape == second.shape):
        return False
    one, other = view_of(first).storage.root, view_of(second).storage.root
    return one is not other and (are_linked(one, other) or (detached.is_frozen(one) and detached.is_frozen(other)))
