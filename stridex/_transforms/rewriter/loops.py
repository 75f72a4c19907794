"""`for` and `while`. A loop is rolled if its body can be traced once; else it is unrolled, if its length is known."""

import contextlib
import functools
import itertools
import math
import operator
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple, NoReturn

from stridex._array import Array
from stridex._compute.numbers import Term
from stridex._core.errors import TraceWarning, warn
from stridex._functions.calling import is_traced
from stridex._runtime import stopping
from stridex._runtime.tracing import is_tracing
from stridex._transforms.control import flow
from stridex._transforms.control.flat_state import DEAD, MergeError, State
from stridex._transforms.control.flow import LoopLimits, RotationError, Truth
from stridex._transforms.places import Place, variables
from stridex._transforms.rewriter import context, driver
from stridex._transforms.rewriter.branches import both, compiled_branch, negation
from stridex._transforms.rewriter.context import Attempt, GraphBreak, Line, Trial, Verdict
from stridex._transforms.rewriter.passes import Passes, passes_over, sources_of
from stridex._transforms.rewriter.patience import LONG

_MOST_PEELED = 2  # passes that are run on their own, in case the later ones are alike


TOO_LONG = "this loop is too long to unroll"


class LoopInfo(NamedTuple):
    """What static analysis has found about a loop's variables."""

    bound: Collection[str]
    carried: Collection[str]  # those of them that may be read in a later pass, or after the loop
    outlasting: Collection[str]  # those that may be read after the loop
    updated: Collection[str] = ()  # those that only augmented assignments bind
    stop: str | None = None  # the flag that `break` and `return` set
    counter: str | None = None  # its variable, if the body leaves that alone
    is_primitive: bool = False


class _Loop:
    def __init__(self, info: LoopInfo, body: Callable[..., None], *others: object) -> None:
        self.info, self.body, self.bodies, self.line = info, body, (body, *others), Line.here()
        self.places, self.state = variables(body, info.bound), context.current()
        self.failure: GraphBreak | None = None  # of the last attempt
        self.error: BaseException | None = None  # the cause of that failure, if the body raised
        self.passes: float = math.inf
        self.source: object = None  # of a `for`
        self.compiles = is_tracing() and (self.state.rolls or info.is_primitive)
        if not self.compiles:
            self.failure = GraphBreak("`control_flow` is off", "Leave that option out, or use `stridex.fori_loop`")
        elif self.line in self.state.needed:
            self.failure = GraphBreak("Python needs a value that it computes")
        self.may_roll = self.failure is None

    def goes_on(self) -> Truth:
        return True if self.info.stop is None else negation(self.places[self.info.stop].get())

    def when(self, condition: Truth, action: Callable[[], object], names: Collection[str] | None = None) -> None:
        if condition is True:
            action()
        elif isinstance(condition, Array):
            needed = [self.places[name] for name in (self.info.carried if names is None else names)]
            compiled_branch(
                condition, (lambda: action() and None, lambda: None), self.places.values(), (needed, needed)
            )

    def roll(
        self, one_pass: Callable[[Any], Truth], limits: LoopLimits, *, may_unroll: bool, rotates: bool = False
    ) -> bool:
        """Whether the loop could be compiled. If not, nothing has changed."""
        info, (least, most) = self.info, (0, math.inf) if limits.passes is None else Term.of(limits.passes).bounds
        passes = (max(least, 0) if info.stop is None else 0), max(most, 0)
        trial = Trial(may_unroll=may_unroll, line=self.line, passes=passes)
        carried = [self.places[name] for name in info.carried]
        origins = frozenset([self.line] if may_unroll else [])

        def trace(entry: State, accept: flow.Accept) -> State:
            def step(number: Array, before: State) -> tuple[Truth, State]:
                driver.assign(dict.fromkeys(entry, DEAD) | before)
                go = driver.run_body(trial, lambda: one_pass(number))
                if any(trial.added.get(id(x), (0, 0)) != (0, 0) for x in sources_of(self.source)):
                    raise GraphBreak(
                        "it changes the length of the list that it runs over", "Use `while`", is_final=True
                    )
                return go, {place: place.get() for place in before if isinstance(place, Place)}

            start: State = {place: entry[place] for place in (*carried, *trial.places)}
            same = [self.places[name] for name in info.updated if _is_array(entry[self.places[name]])]
            rebound = [place for place in carried if place not in same]
            after = flow.repeat(
                step, start, limits, rebound, driver.records_of(trial), accept, origins=origins, rotates=rotates
            )
            return dict.fromkeys(entry, DEAD) | after

        try:
            driver.compile_once(trial, self.places.values(), self.bodies, trace)
        except RotationError:
            raise
        except (GraphBreak, Exception) as error:
            if isinstance(error, GraphBreak) and error.is_final:
                raise
            self.failure, self.error = driver.explained(error), error if isinstance(error, Exception) else None
            if isinstance(error, MergeError):
                reason = self.failure.reason.replace("on one path and", "in one pass and")
                self.failure.reason = reason.replace("on another", "in the next")
            return False
        return True

    def decide(self, done: int, *, rolled: bool, can_unroll: bool, can_peel: bool = True, why: str = "") -> Verdict:
        """Decide, and log, what follows an attempt that was made after `done` peeled passes."""
        # Peeling helps if a variable changes its type in the first passes, or if only some pass raises.
        is_early = self.error is not None and (isinstance(self.error, MergeError) or self.state.is_genuine(self.error))
        peels = can_peel and self.may_roll and done < (_MOST_PEELED if is_early else can_unroll)
        otherwise = Verdict.PEEL if peels else Verdict.UNROLL if can_unroll else Verdict.REFUSE
        reason = "" if rolled else self.failure.reason if self.failure else why
        self.state.log.append(Attempt(self.line, Verdict.ROLLED if rolled else otherwise, reason, self.passes))
        return self.state.log[-1].verdict

    def refuse(self, because: str, deciding: Any) -> NoReturn:
        """Raise for a loop that can be neither rolled nor unrolled."""
        failure = self.failure or GraphBreak("its items are Python objects", "Loop over an array or a range instead")
        failure.origins |= Term.of(deciding).origins if is_traced(deciding) else frozenset()
        if failure.line is None:
            failure.line, failure.because = self.line, because
        raise failure from self.error

    @contextlib.contextmanager
    def unrolling(self) -> Iterator[Callable[[], None]]:
        """Around a loop that is unrolled. It gives a function to call before each pass."""
        patience, reason, passes = self.state.patience, self.state.log[-1].reason, itertools.count(1)

        def check(count: float) -> None:
            if patience.ends_at(count) and self.compiles and self.state.has_fallback:
                self.failure = self.failure or GraphBreak(reason)
                self.failure.is_final, self.failure.line = True, None
                self.refuse(TOO_LONG, None)

        def count_pass() -> None:
            context.check_deadline()
            count = next(passes)
            patience.count_pass(count if self.passes == math.inf else int(self.passes))
            check(count)
            if count == LONG and self.compiles:
                warn(f"{self.line}: this loop is unrolled, which is slow to compile, since {reason}", TraceWarning)

        with patience.unrolling():
            check(0 if self.passes == math.inf or self.info.stop else self.passes)
            yield count_pass


def _is_array(value: object) -> bool:
    return isinstance(value, Array) and bool(value.shape)


def run_for(source: Any, body: Callable[[Any], None], *info: Any) -> None:
    if context.active() is None:
        return _as_python(LoopInfo(*info), body, source)
    loop, passes = _Loop(LoopInfo(*info), body), passes_over(source)
    loop.source = source
    if passes is None:
        loop.decide(0, rolled=False, can_unroll=True, can_peel=False, why="it runs over an iterator")
        return _unroll(loop, iter(source), is_finite=False)
    return _from_pass(0, loop, passes, None if is_traced(passes.total()) else _iterator_for(passes))


def _iterator_for(passes: Passes) -> Iterator[Any]:
    """One that may never be needed is made late, as a list with an iterator over it cannot move into buffers."""
    if passes.item is None:
        return passes.iterator()
    return itertools.chain.from_iterable(map(operator.call, [passes.iterator]))


def _as_python(info: LoopInfo, body: Callable[..., None], source: Any, *, gives_items: bool = True) -> None:
    stop = info.stop and variables(body, [info.stop])[info.stop]
    for item in source:
        body(*[item][:gives_items])
        if stop and stop.get():
            break


def _from_pass(done: int, loop: _Loop, passes: Passes, iterator: Iterator[Any] | None) -> None:
    """The rest of a `for`. If its length is known, Python's own `iterator` has given the items so far."""
    total, item, is_known = passes.total(), passes.item, iterator is not None
    count = None if total is None else total - done
    loop.passes = count if type(count) is int else math.inf
    tries = item is not None and loop.may_roll and not (is_known and count is not None and count <= 1)
    rolled = tries and item is not None and _roll_for(loop, lambda k: item(k + done), count, passes.is_stable)
    why = "its items are Python objects" if item is None else "it has no second pass"
    can_peel = tries and (not is_known or loop.goes_on() is True)
    verdict = loop.decide(done, rolled=rolled, can_unroll=is_known, can_peel=can_peel, why=why)
    if verdict is Verdict.ROLLED:
        return None
    if verdict is Verdict.UNROLL:
        assert iterator is not None
        return _unroll(loop, iterator, is_finite=count is not None)
    runs = True if is_known or count is None else flow.truth(count > 0)
    if verdict is Verdict.REFUSE:
        loop.refuse("the length of this loop is known only at run time", count)

    def peel() -> None:
        assert item is not None
        loop.body(item(done) if iterator is None else next(iterator))
        if loop.goes_on() is not False:
            _from_pass(done + 1, loop, passes, iterator)

    return loop.when(both(loop.goes_on(), lambda: runs), peel, loop.info.outlasting)


def _roll_for(loop: _Loop, item: Callable[[Any], Any], count: Any, is_stable: bool) -> bool:
    def passes(number: Any, period: int = 1) -> Truth:
        for offset in range(period):
            loop.body(item(number * period + offset))
        return loop.goes_on()

    is_known, info = not is_traced(count), loop.info
    ends_known = is_stable and type(count) is int and info.stop is None and info.counter in info.carried
    if ends_known:  # the variable need not be carried
        loop.info = info._replace(carried=set(info.carried) - {info.counter})
    rolled, period, rotates = False, 1, info.stop is None and count is not None
    try:
        rolled = loop.roll(passes, LoopLimits(count, loop.goes_on()), may_unroll=is_known, rotates=rotates)
    except RotationError as rotation:
        period = rotation.period
    # Outside the `except`, or a `finally` in the body would see the `RotationError` as an exception in flight.
    if period > 1:
        rolled = loop.roll(lambda number: passes(number, period), LoopLimits(count // period), may_unroll=is_known)
        for offset in range(period - 1) if rolled else ():
            _leftover_pass(loop, item, count // period * period + offset, count)
    loop.info = info
    if rolled and ends_known and info.counter is not None:
        loop.places[info.counter].set(item(count - 1))
    return rolled


def _leftover_pass(loop: _Loop, item: Callable[[Any], Any], number: Any, count: Any) -> None:
    loop.when(both(flow.truth(count > 0), lambda: flow.truth(number < count)), lambda: loop.body(item(number)))


def _unroll(loop: _Loop, iterator: Iterator[Any], *, is_finite: bool) -> None:
    failures = stopping.reachable()
    with loop.unrolling() as count_pass:
        while (go := loop.goes_on()) is not False:
            if go is not True and not is_finite:
                loop.refuse("this loop ends at a condition that is known only at run time", go)
            first = stopping.checks_so_far()
            if (value := next(iterator, iterator)) is iterator:
                break
            # `iterator` is the class of `iter(x)` for an `x` that has only `__getitem__`.
            if failures and type(iterator).__name__ == "iterator" and failures.errors_since(first):
                loop.refuse("this loop ends at an `IndexError` that is found only at run time", go)
            count_pass()
            loop.when(go, functools.partial(loop.body, value))


def run_while(test: Callable[[], Truth], body: Callable[[], None], *info: Any) -> None:
    if context.active() is None:
        return _as_python(LoopInfo(*info), body, iter(test, False), gives_items=False)
    loop = _Loop(LoopInfo(*info), body, test)

    def holds() -> Truth:
        return flow.truth(both(loop.goes_on(), test))

    def one_pass(_: object) -> Truth:
        body()
        return holds()

    def from_pass(done: int, go: Truth) -> None:
        if go is False:
            return
        rolled = loop.may_roll and loop.roll(one_pass, LoopLimits(go=go), may_unroll=go is True)
        match loop.decide(done, rolled=rolled, can_unroll=go is True):
            case Verdict.PEEL:
                loop.when(go, lambda: from_pass(done + 1, one_pass(None)), loop.info.outlasting)
            case Verdict.REFUSE:
                loop.refuse("the condition of this loop is known only at run time", go)
            case Verdict.UNROLL:
                with loop.unrolling() as count_pass:
                    while go is True:
                        count_pass()
                        go = one_pass(None)
                loop.may_roll = loop.compiles
                from_pass(_MOST_PEELED, go)

    return from_pass(0, holds())
