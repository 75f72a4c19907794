"""`for` and `while`. A loop is rolled if its body can be traced once; else it is unrolled, if its length is known."""

import contextlib
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

import jax

from stridex._array import Array
from stridex._compute.numbers import Term
from stridex._core.errors import TraceWarning, warn
from stridex._functions.calling import is_traced
from stridex._runtime import ledger
from stridex._runtime.exact import demand
from stridex._runtime.tracing import is_tracing
from stridex._transforms.control import flow
from stridex._transforms.control.flow import Course, RotationError, Truth, exact_of, truth
from stridex._transforms.control.pictures import DEAD, MergeError, State
from stridex._transforms.rewriter import session
from stridex._transforms.rewriter.branches import (
    MERGE_ADVICE,
    assign,
    both,
    compiled_branch,
    defer,
    is_genuine,
    negation,
    with_restarts,
)
from stridex._transforms.rewriter.outside import Surroundings
from stridex._transforms.rewriter.passes import Passes, passes_over
from stridex._transforms.rewriter.places import Place, variables
from stridex._transforms.rewriter.session import Line, LoopReport, Restart, Trial, Unrollable

_MOST_PEELED = 2  # passes that are run on their own, in case the later ones are alike
_WARN_FROM = 300  # unrolled passes


class Site(NamedTuple):
    """What the source says of a loop."""

    bound: Collection[str]
    carried: Collection[str]  # those of them that may be read in a later pass, or after the loop
    outlasting: Collection[str]  # those that may be read after the loop
    updated: Collection[str]  # those that only `+=` and its kin bind
    accumulated: Collection[str]  # those that are read only to be compared, or to compute their own next value
    stop: str | None  # the flag that `break` and `return` set
    counter: str | None  # its variable, if the body leaves that alone


class Blamed(BaseException):
    """A loop has been traced that should not have been, and that cannot be undone: the whole trace must start again."""

    def __init__(self, line: Line) -> None:
        self.line = line


class _Loop:
    def __init__(self, site: Site, body: Callable[..., None]) -> None:
        self.site, self.body, self.line = site, body, Line.here()
        self.places = variables(body, site.bound)
        self.failure: Unrollable | None = None
        self.error: Exception | None = None  # behind the failure, if the body raised one
        if self.line in session.current().unrolled:
            self.failure = Unrollable("Python needs a value that it computes, or it changes a Python object")
        self.may_roll = is_tracing() and session.is_open() and self.failure is None

    def goes_on(self) -> Truth:
        return True if self.site.stop is None else negation(self.places[self.site.stop].get())

    def when(self, condition: Truth, action: Callable[[], object], names: Collection[str] | None = None) -> None:
        if condition is True:
            action()
        elif isinstance(condition, Array):
            needed = [self.places[name] for name in (self.site.carried if names is None else names)]
            compiled_branch(
                condition, (lambda: action() and None, lambda: None), self.places.values(), (needed, needed)
            )

    def roll(
        self, one_pass: Callable[[Any], Truth], course: Course, *, may_unroll: bool, rotates: bool = False
    ) -> bool:
        """Whether the loop could be compiled. If not, nothing has changed."""
        trial, site, state = Trial(may_unroll=may_unroll), self.site, session.current()
        carried = [self.places[name] for name in site.carried]
        origins = frozenset([self.line] if may_unroll else [])

        def attempt(entry: State) -> State:
            def step(number: Array, before: State) -> tuple[Truth, State]:
                assign(dict.fromkeys(entry, DEAD) | before)
                with session.trying(trial), _unhandled(state.handlers):
                    go = one_pass(number)
                return go, {place: place.get() for place in before if isinstance(place, Place)}

            start: State = {place: entry[place] for place in (*carried, *trial.places)}
            same = [self.places[name] for name in site.updated if _is_array(entry[self.places[name]])]
            rebound = [place for place in carried if place not in same]
            lenient = [self.places[name] for name in site.accumulated]
            after = flow.repeat(step, start, course, rebound, lenient=lenient, origins=origins, rotates=rotates)
            return dict.fromkeys(entry, DEAD) | after

        surroundings = Surroundings(self.body)
        try:
            after = with_restarts(trial, self.places.values(), attempt)
        except RotationError:
            raise
        except (Unrollable, Exception) as error:
            after, self.failure, self.error = None, _as_failure(error), error if isinstance(error, Exception) else None
        if surroundings.undo():
            raise Blamed(self.line)
        if after is not None:
            assign(after)
            state.reports.append(LoopReport(*self.line, True, ""))
        return after is not None

    def deserves_peeling(self, done: int) -> bool:
        return self.may_roll and done < (_MOST_PEELED if isinstance(self.error, MergeError) else 1)

    def give_up(self, because: str, deciding: Any, runs: Truth) -> None:
        """The loop must be compiled, and cannot be. An error of Python's own is left to the pass that meets it."""
        if self.error is not None and is_genuine(self.error) and isinstance(runs, Array):
            return defer(self.error, exact_of(runs).value)
        if self.error is not None and is_genuine(self.error):
            raise self.error
        failure = self.failure or Unrollable("its items are Python objects", "Loop over an array or a range instead")
        failure.origins |= Term.of(deciding).origins if is_traced(deciding) else frozenset()
        if failure.line is None:
            failure.line, failure.because = self.line, because
        raise failure from self.error

    @contextlib.contextmanager
    def unrolling(self, reason: str) -> Iterator[Callable[[], None]]:
        """Gives a function to call before each pass."""
        reason, passes = self.failure.reason if self.failure else reason, itertools.count(1)

        def count_pass() -> None:
            if next(passes) == _WARN_FROM and is_tracing():
                warn(f"{self.line}: this loop is unrolled, which is slow to compile, since {reason}", TraceWarning)

        yield count_pass
        session.current().reports.append(LoopReport(*self.line, False, reason))


def _is_array(value: object) -> bool:
    return isinstance(value, Array) and bool(value.shape)


def _as_failure(error: BaseException) -> Unrollable:
    if isinstance(error, Unrollable):
        return error
    if isinstance(error, MergeError):
        return Unrollable(
            str(error).replace("on one path and", "in one pass and").replace("on another", "in the next"), MERGE_ADVICE
        )
    if (line := Line.raising(error)) is None:  # it did not come from the body
        raise error
    if isinstance(error, jax.errors.JAXTypeError | jax.errors.JAXIndexError):
        way_out = "Use it only in arithmetic, conditions and the indices of stridex arrays; `stridex.numpy` makes those"
        failure = Unrollable(f"line {line.number} needs the value of something that is traced", way_out)
    else:
        failure = Unrollable(f"line {line.number} raises {type(error).__name__} when it is traced: {error}")
    failure.origins = demand.origins
    return failure


@contextlib.contextmanager
def _unhandled(handlers: Iterable[tuple[type[BaseException], ...]]) -> Iterator[None]:
    """An error found at run time is raised after the call, past every `try`. Unrolled, it may be found in time."""
    kept = ledger.reachable()
    known = len(kept.reports) if kept else 0
    yield
    classes, trials = tuple(itertools.chain(*handlers)), session.current().trials
    if kept and any(trial.may_unroll for trial in trials):
        for error in (report(0, 0) for report in kept.reports[known:]):
            if isinstance(error, classes):
                raise Unrollable(
                    f"a `try` would have to catch {type(error).__name__} at run time", "Test for the case instead"
                )


@contextlib.contextmanager
def handling(classes: Callable[[], tuple[Any, ...]]) -> Iterator[None]:
    """Around the body of a `try`."""
    handlers = session.current().handlers
    handlers.append(tuple(itertools.chain(*[each if isinstance(each, tuple) else [each] for each in classes()])))
    try:
        with _unhandled(handlers[-1:]):
            yield
    finally:
        handlers.pop()


class Suppressing(contextlib.suppress):
    """It handles errors as a `try` does."""

    def __init__(self, *classes: type[BaseException]) -> None:
        super().__init__(*classes)
        self.classes, self.stack = classes, contextlib.ExitStack()

    def __enter__(self) -> None:
        self.stack.enter_context(handling(lambda: self.classes))

    def __exit__(self, *error: Any) -> bool:
        self.stack.__exit__(*error)
        return not isinstance(error[1], Unrollable | Restart | Blamed) and super().__exit__(*error)


def run_for(source: Any, body: Callable[[Any], None], *site: Any) -> None:
    loop, passes = _Loop(Site(*site), body), passes_over(source)
    if passes is None:
        return _unroll(loop, iter(session.consumed(source)), "it runs over an iterator", is_finite=False)
    return _from_pass(0, loop, passes, None if is_traced(passes.total()) else passes.iterator())


def _from_pass(done: int, loop: _Loop, passes: Passes, iterator: Iterator[Any] | None) -> None:
    """The rest of a `for`. If its length is known, Python's own `iterator` has given the items so far."""
    total, item = passes.total(), passes.item
    count = None if total is None else total - done
    if iterator is not None and (item is None or not loop.may_roll or (count is not None and count <= 1)):
        reason = "its items are Python objects" if item is None else "it has no second pass"
        return _unroll(loop, iterator, reason, is_finite=count is not None)
    if item is not None and _roll_for(loop, lambda k: item(k + done), count):
        return None
    runs = True if count is None else truth(count > 0)
    if item is not None and loop.deserves_peeling(done):

        def peel() -> None:
            loop.body(item(done) if iterator is None else next(iterator))
            if loop.goes_on() is not False:
                _from_pass(done + 1, loop, passes, iterator)

        # Where a traced length may be 0, only a name that changes its type is worth another try.
        if iterator is not None and loop.goes_on() is True:
            return peel()
        if iterator is None and isinstance(loop.error, MergeError):
            return loop.when(both(loop.goes_on(), lambda: runs), peel, loop.site.outlasting)
    if iterator is not None:
        return _unroll(loop, iterator, "", is_finite=count is not None)
    return loop.give_up("the length of this loop is known only at run time", count, runs)


def _roll_for(loop: _Loop, item: Callable[[Any], Any], count: Any) -> bool:
    def passes(number: Any, period: int = 1) -> Truth:
        for offset in range(period):
            loop.body(item(number * period + offset))
        return loop.goes_on()

    is_known, site = not is_traced(count), loop.site
    ends_known = type(count) is int and site.stop is None and site.counter in site.carried
    if ends_known:  # the variable need not be carried
        loop.site = site._replace(carried=set(site.carried) - {site.counter})
    try:
        rotates = site.stop is None and count is not None
        rolled = loop.roll(passes, Course(count, loop.goes_on()), may_unroll=is_known, rotates=rotates)
    except RotationError as rotation:
        period = rotation.period
        if rolled := loop.roll(lambda number: passes(number, period), Course(count // period), may_unroll=is_known):
            for offset in range(period - 1):
                number = count // period * period + offset
                loop.when(both(truth(count > 0), lambda: truth(number < count)), lambda: loop.body(item(number)))  # noqa: B023
    finally:
        loop.site = site
    if rolled and ends_known and site.counter is not None:
        loop.places[site.counter].set(item(count - 1))
    return rolled


def _unroll(loop: _Loop, iterator: Iterator[Any], reason: str, *, is_finite: bool) -> None:
    with loop.unrolling(reason) as count_pass:
        while (go := loop.goes_on()) is not False:
            if go is not True and not is_finite:
                return loop.give_up("this loop ends at a condition that is known only at run time", go, True)
            for value in itertools.islice(iterator, 1):
                count_pass()
                loop.when(go, lambda: loop.body(value))  # noqa: B023
                break
            else:
                break


def run_while(test: Callable[[], Truth], body: Callable[[], None], *site: Any) -> None:
    loop = _Loop(Site(*site), body)

    def holds() -> Truth:
        return truth(both(loop.goes_on(), test))

    def one_pass(_: object) -> Truth:
        body()
        return holds()

    def from_pass(done: int, go: Truth) -> None:
        if go is False or (loop.may_roll and loop.roll(one_pass, Course(go=go), may_unroll=go is True)):
            return None
        if loop.deserves_peeling(done) and (go is True or isinstance(loop.error, MergeError)):
            return loop.when(go, lambda: from_pass(done + 1, one_pass(None)), loop.site.outlasting)
        if go is not True:
            return loop.give_up("the condition of this loop is known only at run time", go, go)
        with loop.unrolling("nothing is traced") as count_pass:
            while go is True:
                count_pass()
                go = one_pass(None)
        loop.may_roll = is_tracing()
        return from_pass(_MOST_PEELED, go)

    from_pass(0, holds())
