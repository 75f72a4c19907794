"""What has been measured of a site, and the states that it goes through."""

import dataclasses
import enum
import math
from collections.abc import Callable
from typing import NamedTuple

from stridex._runner.sampler import TICK

_WINDOW, _COMPILED_WINDOW = 0.06, 0.3  # seconds that a measurement takes at least
_MOST_COUNTED = 20_000  # visits; to count more would slow the program


class State(enum.Enum):
    WATCHED = enum.auto()
    COMPILING = enum.auto()  # in another thread, while Python goes on
    COMPILED = enum.auto()
    TIMING = enum.auto()  # its program gains, but Python has a short turn, in case the work has changed
    RESTING = enum.auto()  # its program has proved slower
    REFUSED = enum.auto()


@dataclasses.dataclass
class Tally:
    """A unit is a pass of a loop, or one run of other statements."""

    python: float = 0.0  # sampled seconds outside its own hook
    heat: float = 0.0  # those of them that compiling could have saved
    launching: float = 0.0  # seconds inside the hook
    preparing: float = 0.0  # seconds for which the program has waited for tracing
    before: float = 0.0  # seconds for a unit in Python
    after: float = 0.0  # seconds for a unit while it is compiled, with what Python still does
    per_run: float = 0.0  # seconds in Python that one launch could cover
    compilations: int = 0
    launches: int = 0
    compiled_units: int = 0
    units_on_device: int = 0
    jumps: int = 0  # visits after which Python has not run the unit
    exits: int = 0
    misses: int = 0  # visits at which no program suited the variables
    misses_in_a_row: int = 0
    reason: str = ""  # why it is in Python
    exit_reason: str = ""  # of the latest side exit

    @property
    def keeps_missing(self) -> bool:
        return self.misses > self.launches / 2

    @property
    def keeps_exiting(self) -> bool:
        return self.exits > self.launches / 4 and bool(self.exit_reason)


class _Reading(NamedTuple):
    clock: float
    python: float
    launching: float
    units: int
    runs: int


class Meter:
    """Times a unit, by counting visits while the sampler adds up their time. `counts` gives the visits and the runs."""

    def __init__(self, tally: Tally, counts: Callable[[], tuple[int, int]]) -> None:
        self.tally, self.counts = tally, counts
        self.start: _Reading | None = None  # of the window that is open
        self.is_measured = False  # in the latest window
        self.again_at = 0.0  # seconds in Python

    def open(self, now: float, *, served: int = 0) -> None:
        """`served` is for a visit that has been counted, and whose unit lies in the window."""
        reading = self._read(now)
        self.start, self.is_measured = reading._replace(units=reading.units - served), False
        self.again_at = 2 * self.tally.python + 1

    def _read(self, now: float) -> _Reading:
        tally, (visits, runs) = self.tally, self.counts()
        return _Reading(now, tally.python, tally.launching, visits - tally.jumps + tally.compiled_units, runs)

    def _taken(self, now: float, start: _Reading) -> _Reading:
        return _Reading._make([later - earlier for later, earlier in zip(self._read(now), start, strict=True)])

    def time_python(self, now: float, cost_of_visit: float) -> None:
        if self.start is None:
            return
        taken, tally = self._taken(now, self.start), self.tally
        if taken.units and (taken.python >= _WINDOW or taken.units >= _MOST_COUNTED):
            seconds = min(taken.clock, max(taken.python, TICK))
            seconds = max(seconds - taken.units * cost_of_visit, seconds / 8)
            tally.before, self.is_measured = seconds / taken.units, True
            tally.per_run = seconds / taken.runs if taken.runs else math.inf
        if taken.units >= _MOST_COUNTED:
            self.start = None

    def time_compiled(self, now: float) -> float:
        """The seconds of the window, if that is now full. Else 0."""
        assert self.start is not None
        taken = self._taken(now, self.start)
        if taken.units <= 0 or (seconds := taken.python + taken.launching) < _COMPILED_WINDOW:
            return 0.0
        self.tally.after = seconds / taken.units
        self.open(now)
        return seconds
