"""`if`, conditional expressions, `and`, `or` and `not`. A known condition is Python's own."""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp

from stridex._access.links import are_linked
from stridex._access.mixed import each, is_mixed
from stridex._array import Array, view_of, wrap
from stridex._compute import numbers
from stridex._core.dtypes import bool_
from stridex._core.errors import TraceError
from stridex._runtime import checks
from stridex._runtime.exact import demand
from stridex._transforms.control import flow
from stridex._transforms.control.flow import Truth, exact_of, truth
from stridex._transforms.control.pictures import DEAD, MergeError, State
from stridex._transforms.rewriter import session
from stridex._transforms.rewriter.outside import Surroundings
from stridex._transforms.rewriter.places import Place, variables
from stridex._transforms.rewriter.session import Line, Restart, Trial, Unrollable

T = TypeVar("T")

# What Python itself would raise there. Any other error may come from tracing, and is raised at once.
_GENUINE = (LookupError, ArithmeticError, ValueError, NameError, AssertionError)
_VALUE = "the value of this expression"
MERGE_ADVICE = "Give it one type, shape and dtype on every path, starting with its first value"


def is_genuine(error: Exception) -> bool:
    from_tracing = isinstance(error, jax.errors.JAXIndexError | TraceError)
    return error is session.current().raised or (isinstance(error, _GENUINE) and not from_tracing)


def defer(error: Exception, happens: Any = True) -> None:
    """Raise `error` when the compiled code gets here. Its traceback holds tracers, so only its line is kept."""
    error.__notes__ = [f"raised at {Line.raising(error)}, in compiled code"]
    error.__context__ = error.__cause__ = None
    error.with_traceback(None)
    checks.insist(jnp.logical_not(happens), lambda: error.with_traceback(None))


def with_restarts(trial: Trial, places: Collection[Place], attempt: Callable[[State], T]) -> T:
    """`attempt` of what the places hold, again for each place that it finds. Afterwards they hold that once more."""
    while True:
        entry: State = {place: place.get() for place in (*places, *trial.places)}
        mark = len(session.current().reports)
        try:
            return attempt(entry)
        except BaseException as signal:
            del session.current().reports[mark:]
            if not isinstance(signal, Restart) or signal.trial is not trial:
                raise
        finally:
            assign(entry)


def assign(state: State) -> None:
    for place, value in state.items():
        if isinstance(place, Place):
            place.set(value)


def compiled_branch(
    condition: Array,
    sides: tuple[Callable[[], object], Callable[[], object]],
    places: Collection[Place] = (),
    needed: Sequence[Collection[Place]] = ((), ()),
) -> Any:
    """Trace both sides, and merge their values and what they assign. Each leaves only some places `needed`."""
    trial, line, errors = Trial(may_unroll=False), Line.here(), dict[int, Exception]()

    def attempt(entry: State) -> State:
        def path(side: int) -> State:
            assign(entry)
            state: State = dict.fromkeys([*entry, _VALUE], DEAD)
            with session.trying(trial):
                try:
                    state[_VALUE] = sides[side]()
                except Exception as error:
                    if not is_genuine(error):
                        raise
                    defer(errors.setdefault(side, error))
                    return state
            return state | {place: place.get() for place in (*needed[side], *trial.places)}

        return flow.branch(condition, lambda: path(0), lambda: path(1), entry)

    surroundings = Surroundings(*sides)
    try:
        merged = with_restarts(trial, places, attempt)
        if surroundings.undo():
            raise Unrollable("a side of it changes a Python object", session.STATE_ADVICE)
    except MergeError as error:
        raise _at(Unrollable(str(error), MERGE_ADVICE), line, condition) from None
    except RecursionError:
        if session.current().trials:
            raise
        raise _at(
            Unrollable("it decides the depth of a recursion", "Write a `while` instead"), line, condition
        ) from None
    except Unrollable as failure:
        raise _at(failure, line, condition) from None
    if len(errors) == 2:
        raise errors[0]
    assign(merged)
    return merged[_VALUE]


def _at(failure: Unrollable, line: Line, condition: Array) -> Unrollable:
    failure.origins |= exact_of(condition).origins
    if failure.line is None:
        failure.line, failure.because = line, "this condition is known only at run time"
    return failure


def run_if(
    condition: Truth,
    taken: Callable[[], None],
    other: Callable[[], None],
    names: Iterable[str],
    *needed: Iterable[str],
) -> None:
    if isinstance(condition, bool):
        return (taken if condition else other)()
    places = variables(taken, names)
    compiled_branch(condition, (taken, other), places.values(), [[places[name] for name in side] for side in needed])


def choose(condition: Truth, taken: Callable[[], T], other: Callable[[], T]) -> T:
    if isinstance(condition, bool):
        return (taken if condition else other)()
    chosen: T = compiled_branch(condition, (taken, other))
    return chosen


def negation(value: object) -> Truth:
    condition = truth(value)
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
    if any(map(is_mixed, (first, second))) and any(isinstance(x, bool) or _is_truth(x) for x in (first, second)):
        return each(identical, first, second)
    if any(map(_is_truth, (first, second))) and all(_is_truth(x) or isinstance(x, bool) for x in (first, second)):
        return first == second
    if first is not second and _may_be_same(first, second):
        demand.origins = frozenset()
        raise TypeError("whether these two arrays are the same is known only at run time")
    return first is second


def _may_be_same(first: object, second: object) -> bool:
    if not (isinstance(first, Array) and isinstance(second, Array) and first.shape == second.shape):
        return False
    one, other = view_of(first).storage, view_of(second).storage
    return one is not other and are_linked(one, other)
