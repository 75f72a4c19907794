"""A site is a hook in the user's code. It decides when its region is compiled, and whether that is kept."""

import _thread
import functools
import math
import sys
from collections.abc import Callable
from time import perf_counter
from types import FrameType
from typing import Any

from stridex._runner import cache, passes
from stridex._runner.forecasts import Forecast
from stridex._runner.sampler import TICK
from stridex._runner.spans import Jump, Kind, Span
from stridex._runner.tallies import Reading, State, Tally
from stridex._runner.watcher import Watcher, quietly
from stridex._runtime.signals import interrupts_deferred

Closure = Callable[[], object] | None

_WARM = 0.08  # seconds of heat before a site is looked at
_WINDOW, _COMPILED_WINDOW = 0.06, 0.3  # seconds that a measurement takes at least
_MOST_COUNTED = 20_000  # visits; then counting them would cost too much
_LAUNCH = 1e-4  # seconds; nothing that takes less is worth one
_SHORT_LAUNCH = 2e-3  # much of it is the cost of launching, which compiling the code around it would save
_PROMPT = 0.3  # seconds within which a site further out must have come by, for others to wait for it
_LIKELY_AHEAD = 1.5  # times its heat so far, where nothing tells how long a region will go on
_LONG_RUN = 16  # passes, of which the last may as well be Python's
_FIRST_TURN = 2.0  # seconds of compiled code, after which Python is timed again
_MOST_COMPILATIONS = 8


class Idle:
    """What the code of a pickled function gets for a site."""

    due, is_new, held, iter, hold = False, False, None, iter, staticmethod(passes.hold)


class Site(Idle):
    def __init__(self, span: Span, watcher: Watcher) -> None:
        self.due = self.looks = not watcher.threshold  # the hook calls `enter`; and that does more than count
        self.is_new, self.iter, self.hold = False, iter, passes.hold
        self.visits = self.runs = 0
        self.span, self.watcher, self.lines = span, watcher, span.lines
        self.state, self.tally, self.lock = State.WATCHED, Tally(), _thread.allocate_lock()
        self.around: tuple[Site, ...] = ()  # the sites that it was last seen in, outermost first
        self.region: Any = None
        self.window: Reading | None = None  # at the start of the measurement under way
        self.timing = _Timing()

    def __reduce__(self) -> tuple[Any, ...]:
        return Idle, ()

    is_preparing = False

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
        if could_save and not any(each.state is State.COMPILING or each.timing.is_trial for each in around):
            tally.heat += seconds
        if tally.python >= _WARM and (self.state is not State.REFUSED or self.span.is_loop):
            if self.state is not State.COMPILED and tally.python >= self.timing.count_again_at:
                self._start_window()
            self.due = self.looks = True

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
        if not self.due or thread in busy or self.lock.locked():
            return None
        with self.lock:
            try:
                busy[thread] = self
                return self._look(sys._getframe(1), iterator, closure)  # noqa: SLF001
            except _TooDeepError:
                return None
            except BaseException as error:  # a signal's handler has raised, or a `print`
                raise error.with_traceback(None)  # noqa: B904
            finally:
                busy.pop(thread, None)

    def _look(self, frame: FrameType, iterator: object, closure: Closure) -> Any:
        _check_depth()
        if self.state is not State.COMPILED:
            self._in_python(frame, iterator, closure)
        while self.state is State.COMPILED:
            start, misses = perf_counter(), self.tally.misses
            jump = self.region.launch(frame, iterator, closure)
            self.tally.launching += perf_counter() - start
            if self.tally.misses > misses and self._may_compile_again():
                self._compile(frame, iterator, closure)
                if self.state is State.COMPILED and self.watcher.threshold == 0:
                    continue
            elif self.watcher.threshold:
                self._judge()
            if jump is not Jump.CONTINUE or self.span.kind is not Kind.WHILE:
                return jump
        return None

    def _reading(self) -> Reading:
        tally = self.tally
        units = self.visits + tally.compiled_units - (self.region.jumps if self.region else 0)
        return Reading(perf_counter(), tally.python, tally.launching, units, self.runs)

    def _start_window(self) -> None:
        if not self.timing.count_again_at:
            self.watcher.sites.append(self)
        self.window, self.timing.count_again_at = self._reading(), 2 * self.tally.python + 1
        self.timing.is_measured = False

    def _measure(self) -> None:
        """Time a unit in Python, by counting visits while the sampler adds up their time."""
        if self.window is None:
            return
        taken, tally = self._reading().since(self.window), self.tally
        if taken.units and (taken.python >= _WINDOW or taken.units >= _MOST_COUNTED):
            seconds = min(taken.clock, max(taken.python, TICK))
            seconds = max(seconds - taken.units * _cost_of_counting(), seconds / 8)
            tally.before, self.timing.is_measured = seconds / taken.units, True
            runs = taken.runs if self.span.is_loop else taken.units
            tally.per_run = seconds / runs if runs else math.inf
        if taken.units >= _MOST_COUNTED:
            self.window = None

    def _in_python(self, frame: FrameType, iterator: object, closure: Closure) -> None:
        tally, timing, is_eager = self.tally, self.timing, not self.watcher.threshold
        if not timing.count_again_at:
            self._start_window()
        self._measure()
        timing.seen_at = perf_counter()
        if self.span.is_loop:
            self.forecast.update(frame, iterator, timing.seen_at, tally.before, is_new=timing.run != self.runs)
            timing.run = self.runs
        if self.state is State.WATCHED and (is_eager or self._is_worth_compiling()):
            self._compile(frame, iterator, closure)
        elif self.state is State.COMPILING and self.region.is_ready():
            self._finish_compiling()
        elif self.state is State.RESTING and timing.is_measured:
            self._end_rest()
        if self.state is not State.COMPILED:
            self.looks = is_eager and self.state is not State.REFUSED
            self.due = self.looks or (self.window is not None and not is_eager)

    def _ahead(self) -> float:
        """The seconds that compiling could still save."""
        tally, now = self.tally, perf_counter()
        share, guess = tally.heat / max(tally.python, TICK), _LIKELY_AHEAD * tally.heat
        guess = max(guess, self.watcher.threshold) if self.has_paid_before else guess
        known = [
            (each.forecast.ends_at - now) * (share if each is self else min(tally.heat / each.tally.python, 1))
            for each in (*self.around, self)
            if each.span.is_loop and each.forecast.ends_at is not None and each.state is not State.COMPILED
        ]
        outermost = next((each for each in (*self.around, self) if each.span.is_loop or each.visits > 1), self)
        is_all_known = known and outermost.span.is_loop and outermost.forecast.ends_at and outermost.runs <= 2
        return max(known) if is_all_known else max([guess, *known])

    def _is_worth_compiling(self) -> bool:
        tally, timing = self.tally, self.timing
        if not timing.is_measured or tally.heat < max(_WARM, timing.try_again_at):
            return False
        if tally.per_run < _LAUNCH:
            tally.reason = "it takes less time than a launch of compiled code. Compiling a loop around it would help"
            return False
        for outer in self.around:  # the outermost is the best to compile
            is_coming = outer.state is State.WATCHED and timing.seen_at - outer.timing.seen_at < _PROMPT
            is_coming &= outer.tally.heat >= max(tally.heat / 2, outer.timing.try_again_at) and outer.visits > 1
            if is_coming or outer.state is State.COMPILING:
                return False
        if (ahead := self._ahead()) < self.watcher.threshold / (3 if self.has_paid_before else 1):
            return False
        if not self.watcher.allowance(ahead):
            tally.reason = "attempts at other regions have used up the time that may be spent in vain"
            return False
        return True

    def _may_compile_again(self) -> bool:
        """After the first few, each compilation must be earned by time in Python."""
        tally, timing = self.tally, self.timing
        if tally.compilations >= _MOST_COMPILATIONS or not self.watcher.threshold:
            return tally.compilations < _MOST_COMPILATIONS
        earned = tally.python - timing.python_at_compiling
        is_due = earned >= (4 * tally.preparing if tally.compilations > 2 else 0)
        return is_due and self.watcher.allowance(self._ahead()) > 0

    def _compile(self, frame: FrameType, iterator: object, closure: Closure) -> None:
        tally, timing, watcher = self.tally, self.timing, self.watcher
        seconds = watcher.allowance(self._ahead()) if watcher.threshold else math.inf
        left = passes.passes_of(iterator) if self.span.kind is Kind.FOR else None
        if self.span.kind is Kind.FOR and (left is None or left.count < 2):
            if left is None:
                self._refuse("it runs over an iterator that Python must step. A `range` or an array would compile")
            return
        is_long = self.span.is_loop and tally.per_run >= _WARM and (left is None or left.count >= _LONG_RUN)
        begun = start = perf_counter()
        self.is_preparing = True
        with interrupts_deferred():  # or an error from a handler would pass for one from compiling
            try:
                engine, start = watcher.engine(), perf_counter()
                self.region = self.region or engine.region(self.span, tally, watcher, is_long=is_long)
                with quietly():
                    reason, is_final = self.region.prepare(frame, iterator, closure, seconds)
            except Exception as error:  # the program can do without us, whatever has gone wrong
                reason, is_final = f"compiling it gives {type(error).__name__}: {error}", True
            finally:
                self.is_preparing = False
            watcher.preparing += perf_counter() - begun
            spent = perf_counter() - start
            tally.preparing, tally.compilations = tally.preparing + spent, tally.compilations + 1
            timing.python_at_compiling, self.window = tally.python, None
            watcher.wasted += spent if reason or tally.compilations > 2 else 0
            if not reason:
                self._begin_compiling()
            elif not is_final:
                tally.reason, timing.try_again_at = reason, 4 * tally.heat
            elif tally.launches:  # its earlier programs still serve
                tally.compilations = _MOST_COMPILATIONS
            else:
                self._refuse(reason)

    def _begin_compiling(self) -> None:
        self.state = State.COMPILING
        for each in self.watcher.sites:
            each.tally.heat = 0.0 if self in each.around else each.tally.heat
        if not self.watcher.threshold or self.tally.before > _PROMPT:  # a pass in Python may take longer than waiting
            self._finish_compiling()

    def _finish_compiling(self) -> None:
        if reason := self.region.finish():
            self.watcher.wasted += self.tally.preparing
            self._refuse(reason)
        else:
            self._go_compiled()

    def _refuse(self, reason: str) -> None:
        self.state, self.tally.reason, self.region = State.REFUSED, reason, None
        if self.has_paid_before:
            cache.note(self.span, has_paid=False)

    def _go_compiled(self) -> None:
        self.state, self.timing.is_trial = State.COMPILED, False
        self.window = self._reading()._replace(units=self._reading().units - 1)  # this visit is yet to be served
        self.timing.launching_at_turn = self.tally.launching
        self.due = self.looks = True

    def _judge(self) -> None:
        """Give Python a turn if it may be quicker, and from time to time in any case, since the work may change."""
        assert self.window is not None
        tally, timing, now = self.tally, self.timing, self._reading()
        taken = now.since(self.window)
        if self.region.is_warming_up():
            self.window = now
        elif taken.units > 0 and (seconds := taken.python + taken.launching) >= _COMPILED_WINDOW:
            tally.after, self.window = seconds / taken.units, now
            gains = tally.after < tally.before
            if gains != timing.gains:
                timing.gains = gains
                cache.note(self.span, has_paid=gains)
            since_turn = tally.launching - timing.launching_at_turn
            if not gains or since_turn >= timing.patience * max(_FIRST_TURN, 50 * tally.before):
                self.state, timing.is_trial, timing.patience = State.RESTING, gains, 2 * timing.patience
                timing.try_again_at = tally.python + 10 * timing.patience * seconds
                self._start_window()

    def _end_rest(self) -> None:
        tally, timing = self.tally, self.timing
        if tally.before > 1.1 * tally.after or tally.python >= timing.try_again_at:
            self._go_compiled()
        else:
            timing.is_trial = False


class _Timing:
    """When a site does what next."""

    count_again_at = try_again_at = 0.0
    python_at_compiling = launching_at_turn = 0.0
    seen_at = -math.inf
    run = -1  # the one that the forecast is for
    is_measured = False  # in the latest window
    is_trial = False  # Python's turn is only to time it
    gains: bool | None = None
    patience = 1


class _TooDeepError(Exception):
    pass


def _check_depth() -> None:
    """Near the limit on recursion, a hook's own calls would raise an error that the program does not."""
    try:
        sys._getframe(max(sys.getrecursionlimit() - 200, 1))  # noqa: SLF001
    except ValueError:
        return
    raise _TooDeepError


@functools.cache
def _cost_of_counting() -> float:
    site: Any = object.__new__(Site)
    site.visits, site.is_new, site.looks = 0, False, False
    start = perf_counter()
    for _ in range(1000):
        site.enter(None, None)
    return (perf_counter() - start) / 1000
