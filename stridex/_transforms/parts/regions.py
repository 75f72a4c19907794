"""A region is a loop or a call inside code that runs as Python. It is compiled if it can be, and while that pays."""

import dataclasses
import sys
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

from stridex._transforms.function import ProgramCache, compiles_here
from stridex._transforms.options import Options
from stridex._transforms.refusals import RefusalError
from stridex._transforms.rewriter.context import Line, LoopReport

DECLINED: Any = object()  # the region is to run as Python

# Beyond either of these, a region must earn its next compilation by time in Python.
_FREE_COMPILATIONS = 4
_FREE_SECONDS = 2.0  # for all the regions of one function, not counting the first compilation of each
_SHORT = 1e-3  # seconds; a shorter call may be mostly the cost of calling
_FIRST_TRIAL, _FIRST_TRIAL_IF_LONG = 8, 200  # calls, after which Python gets a turn


class Budget:
    spent = 0.0


class Region:
    def __init__(self, line: Line, options: Options, package: str, budget: Budget, name: str = "") -> None:
        own = dataclasses.replace(options, static=frozenset(), x64=False, region="call" if name else "loop")
        self.line, self.name, self.budget, self.cache = line, name, budget, ProgramCache(own, package)
        self.is_open, self.reason = True, "it has not been reached"
        self.doubt: tuple[str, BaseException | None] | None = None  # a refusal for an error that may be Python's own
        self.compilations, self.debt = 0, 0.0  # seconds of compiling that Python has yet to match
        self.cost = 0.0  # of the last attempt that compiled nothing
        self.calls, self.patience = 0, 1  # since Python's last turn; and what multiplies the wait for its next
        self.python_runs: int | None = None  # counted while Python has its turn

    def attempt(self, function: Callable[..., object], args: Sequence[object], kwargs: dict[str, object]) -> Any:
        __tracebackhide__ = True
        if self.python_runs is not None or not compiles_here():
            return DECLINED
        traces, ambient, start = self.cache.traces, sys.exception(), perf_counter()
        try:
            result = self.cache.call(function, args, kwargs, may_trace=self._may_compile())
        except RefusalError as refusal:
            result = DECLINED
            if refusal.is_doubtful:
                self.doubt = refusal.reason, ambient
            elif refusal.reason:
                self.is_open, self.reason = False, refusal.reason
        seconds = perf_counter() - start
        if self.cache.traces > traces:
            self.budget.spent += seconds * bool(self.compilations)
            self.compilations, self.debt = self.compilations + 1, 4 * seconds
            return result
        self.cost, self.calls = seconds, self.calls + 1
        wait = self.patience * (_FIRST_TRIAL if seconds < _SHORT else _FIRST_TRIAL_IF_LONG)
        if result is DECLINED or self.calls >= wait:
            self.calls, self.python_runs = 0, 0
        return result

    def _may_compile(self) -> bool:
        return self.debt <= 0 or (self.compilations < _FREE_COMPILATIONS and self.budget.spent < _FREE_SECONDS)

    def enter(self, region: Callable[[], None]) -> float | None:
        """For a loop: `None` if it has run compiled, and else the time at which Python starts on it."""
        __tracebackhide__ = True
        return perf_counter() if self.attempt(region, (), {}) is DECLINED else None

    def leave(self, start: float) -> None:
        """Python has run it, or raised in it."""
        seconds = perf_counter() - start
        self.debt -= seconds
        if self.doubt is not None:
            (reason, ambient), self.doubt = self.doubt, None
            if sys.exception() is ambient:
                self.is_open, self.reason = False, reason
        if self.python_runs is None:
            return
        self.python_runs += 1
        if seconds > self.cost * (1 if self.python_runs == 1 else 4):
            self.patience = 4 * self.patience if self.python_runs == 1 else 1
            self.python_runs = None

    def reports(self) -> set[LoopReport]:
        if not (self.is_open and self.cache.programs):
            return {LoopReport(*self.line, False, self.reason, compiled=False, call=self.name)}
        whole = {LoopReport(*self.line, False, "", call=self.name)} if self.name else set()
        return whole | set(self.cache.loops)
