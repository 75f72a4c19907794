"""A site is a hook in the user's code. It has its region compiled when that is worth it, and while that gains."""

import _thread
import functools
import math
import signal
import sys
from collections.abc import Callable
from time import perf_counter
from types import FrameType
from typing import Any

from stridex._runner import cache, choices, frames, passes
from stridex._runner.forecasts import Forecast
from stridex._runner.quiet import quietly
from stridex._runner.sampler import collector_paused
from stridex._runner.spans import Jump, Kind, Span
from stridex._runner.tallies import Meter, State, Tally
from stridex._runner.watcher import Watcher
from stridex._runtime.signals import interrupts_deferred

Closure = Callable[[], object] | None

_SHORT_LAUNCH = 2e-3  # seconds; much of it is the cost of launching, which compiling the code around it would save
_LONG_RUN = 16  # passes, of which the last may as well be Python's
_FIRST_TURN = 2.0  # seconds of compiled code, after which Python is timed again
_FREE_HOLDS = 500
_WITH_PROGRAM = (State.COMPILING, State.COMPILED, State.TIMING)
_OWN_DEPTH = 200  # calls
_UNSTEPPED = "it runs over an iterator that Python must step. A `range` or an array would compile"


class Idle:
    """What the code of a pickled function gets for a site."""

    due = holds = False


class Site:
    __slots__ = ("__dict__", "due", "held", "holds", "is_new")  # what the hooks read

    def __init__(self, span: Span, watcher: Watcher) -> None:
        self.due = self.looks = watcher.is_eager  # the hook calls `enter`; and that does more than count
        self.is_new = False  # the loop has begun again
        self.holds, self.holds_left = True, _FREE_HOLDS  # whether a `for` that begins calls `hold`
        self.visits = self.runs = 0
        self.span, self.watcher, self.lines = span, watcher, span.lines
        self.state, self.tally, self.lock = State.WATCHED, Tally(), _thread.allocate_lock()
        self.meter = Meter(self.tally, lambda: (self.visits, self.runs))
        self.around: tuple[Site, ...] = ()  # the sites that it was last seen in, outermost first
        self.region: Any = None
        self.is_preparing = False
        self.seen_at = -math.inf  # by the clock
        self.try_again_at = 0.0  # heat
        self.compiled_at = self.rests_until = 0.0  # seconds in Python
        self.turn_at, self.patience = 0.0, 1  # seconds of launching; and what multiplies the wait for the other's turn
        self.has_gained: bool | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Idle, ()

    @property
    def is_mostly_launching(self) -> bool:
        return self.tally.launching < _SHORT_LAUNCH * self.tally.launches

    @functools.cached_property
    def forecast(self) -> Forecast:
        return Forecast(self.span)

    @functools.cached_property
    def has_paid_before(self) -> bool:
        return cache.has_paid(self.span)

    def charge(self, seconds: float, around: "tuple[Site, ...]", *, could_save: bool) -> None:
        """The sampler has found Python in the region."""
        tally, self.around = self.tally, around
        tally.python += seconds
        if could_save and not any(each.state in (State.COMPILING, State.TIMING) for each in around):
            tally.heat += seconds
        if tally.python >= choices.WARM and (self.state is not State.REFUSED or self.span.is_loop):
            self.watcher.sites[self] = None
            if self.state is not State.COMPILED and tally.python >= self.meter.again_at:
                self.meter.open(perf_counter())
            self.due = self.looks = self.holds = True

    def hold(self, source: object) -> object:
        """At the start of a `for`. A short one that begins again and again is spared this until it is looked at."""
        self.is_new, self.holds_left = True, self.holds_left - 1
        self.holds = self.holds_left > 0 or self.due or self.state in _WITH_PROGRAM
        return passes.hold(source)

    def enter(self, iterator: object, closure: Closure) -> Any:
        """The hook. It gives a `Jump`, or a function's result in a tuple, if compiled code has run."""
        self.visits += 1
        if self.is_new:
            self.is_new = False
            self.runs += 1
        if not self.looks:
            return None
        busy, thread = self.watcher.busy, _thread.get_ident()
        self.due = self.watcher.is_on
        if not self.due or thread in busy or self.lock.locked() or _is_too_deep():
            return None
        with self.lock:
            try:
                busy[thread] = self
                return self._look(sys._getframe(1), iterator, closure)  # noqa: SLF001
            except BaseException as error:  # a signal's handler has raised, or a `print`
                error.__traceback__ = frames.without_ours(error.__traceback__, also=("stridex", "contextlib"))
                raise
            finally:
                busy.pop(thread, None)

    def _look(self, frame: FrameType, iterator: object, closure: Closure) -> Any:
        tally = self.tally
        if self.state is not State.COMPILED:
            self._in_python(frame, iterator, closure)
        while self.state is State.COMPILED:
            start, misses = perf_counter(), tally.misses
            try:
                jump = self.region.launch(frame, iterator, closure)
            finally:
                tally.launching += perf_counter() - start
            if tally.misses > misses and choices.may_compile_again(self):
                if self._compile(frame, iterator, closure):
                    continue
            elif not self.watcher.is_eager:
                self._judge()
            if jump is not Jump.CONTINUE or self.span.kind is not Kind.WHILE:
                return jump
        return None

    def _in_python(self, frame: FrameType, iterator: object, closure: Closure) -> None:
        tally, state, is_eager = self.tally, self.state, self.watcher.is_eager
        self.seen_at = perf_counter()
        self.meter.time_python(self.seen_at, _cost_of_visit())
        if self.span.is_loop and not is_eager:
            self.forecast.update(frame, iterator, self.runs, tally.before)
        if state is State.WATCHED and (is_eager or choices.is_worth_compiling(self)):
            self._compile(frame, iterator, closure)
        elif state is State.COMPILING:
            self._await_program(0)
        elif state in (State.TIMING, State.RESTING) and self.meter.is_measured:
            if tally.before > 1.1 * tally.after or tally.python >= self.rests_until:
                self._go_compiled()
            else:
                self.state = State.RESTING
        if self.state is not State.COMPILED:
            self.looks = is_eager and self.state is not State.REFUSED
            self.due = self.looks or (self.meter.start is not None and not is_eager)

    def _compile(self, frame: FrameType, iterator: object, closure: Closure) -> bool:
        """Whether there is a new program, or will be."""
        tally, watcher = self.tally, self.watcher
        watcher.sites[self] = None
        left = passes.passes_of(iterator)
        if self.span.kind is Kind.FOR and (left is None or left.total < 2):
            if left is None and self.state is State.WATCHED and not passes.may_hold(iterator):
                self._refuse(_UNSTEPPED)
            return False
        is_long = tally.per_run >= choices.WARM if left is None else left.total >= _LONG_RUN
        reason, is_final, spent = self._prepare(frame, iterator, closure, is_long=is_long)
        tally.preparing, tally.compilations = tally.preparing + spent, tally.compilations + 1
        watcher.wasted += spent if reason or tally.compilations > 2 else 0
        self.compiled_at = tally.python
        if reason and not is_final and tally.compilations < choices.MOST_COMPILATIONS:
            tally.reason, self.try_again_at = reason, 4 * tally.heat
        elif reason and tally.launches:  # its earlier programs still serve
            tally.compilations = choices.MOST_COMPILATIONS
        elif reason:
            self._refuse(reason)
        else:
            self.state, self.meter.start = State.COMPILING, None
            for each in list(watcher.sites):
                each.tally.heat = 0.0 if self in each.around else each.tally.heat
            # A unit in Python may take longer than waiting does.
            self._await_program(None if watcher.is_eager else 3 * tally.before * (tally.before > choices.PROMPT))
        return not reason

    def _prepare(
        self, frame: FrameType, iterator: object, closure: Closure, *, is_long: bool
    ) -> tuple[str, bool, float]:
        """The reason if it has failed, whether that is final, and the seconds that it took."""
        watcher = self.watcher
        ahead = math.inf if watcher.is_eager else choices.seconds_ahead(self)
        seconds = math.inf if watcher.is_eager else watcher.allowance(ahead)
        begun = start = perf_counter()

        def hurry(number: int) -> None:
            if number == signal.SIGINT and self.region is not None:
                self.region.stop_tracing()

        # An error from a signal's handler would pass for one from compiling, and a finalizer would run in the trace.
        with interrupts_deferred(hurry), collector_paused():
            self.is_preparing = True
            try:
                engine, start = watcher.engine(), perf_counter()
                self.region = self.region or engine.region(self.span, self.tally, watcher, is_long=is_long)
                with quietly():
                    reason, is_final = self.region.prepare(frame, iterator, closure, seconds, ahead)
            except Exception as error:  # the program can do without us, whatever has gone wrong
                reason, is_final = f"compiling it gives {type(error).__name__}: {error}", True
            finally:
                self.is_preparing = False
                watcher.preparing += perf_counter() - begun
        return reason, is_final, perf_counter() - start

    def _await_program(self, seconds: float | None) -> None:
        if not self.region.is_ready(seconds):
            return
        if self.region.failure:
            self.watcher.wasted += self.tally.preparing
            self._refuse(self.region.failure)
        else:
            self._go_compiled()

    def _refuse(self, reason: str) -> None:
        self.state, self.tally.reason, self.region = State.REFUSED, reason, None
        if self.has_paid_before:
            cache.note(self.span, has_paid=False)

    def _go_compiled(self) -> None:
        self.state, self.due, self.looks, self.holds = State.COMPILED, True, True, True
        self.meter.open(perf_counter(), served=1)
        self.turn_at = self.tally.launching + self.patience * max(_FIRST_TURN, 50 * self.tally.before)

    def _judge(self) -> None:
        """Give Python a turn if it may be quicker, and from time to time in any case."""
        tally, now = self.tally, perf_counter()
        if self.region.is_warming_up():
            self.meter.open(now)
        elif seconds := self.meter.time_compiled(now):
            if (gains := tally.after < tally.before) != self.has_gained:
                self.has_gained = gains
                cache.note(self.span, has_paid=gains)
            if not gains or tally.launching >= self.turn_at:
                self.state, self.patience = State.TIMING if gains else State.RESTING, 2 * self.patience
                self.rests_until = tally.python + 10 * self.patience * seconds


def _is_too_deep() -> bool:
    """Near the limit on recursion, the hook's own calls would raise an error that the program does not."""
    try:
        sys._getframe(max(sys.getrecursionlimit() - _OWN_DEPTH, 1))  # noqa: SLF001
    except ValueError:
        return False
    return True


@functools.cache
def _cost_of_visit() -> float:
    site: Any = object.__new__(Site)
    site.visits, site.is_new, site.looks = 0, False, False
    start = perf_counter()
    for _ in range(1000):
        site.enter(None, None)
    return (perf_counter() - start) / 1000
