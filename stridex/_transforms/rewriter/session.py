"""What the rewritten code of one trace shares: the bodies that are on trial, and what became of each loop."""

import contextlib
import threading
import traceback
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from stridex._core.errors import TraceError, is_users, user_line
from stridex._runtime.exact import demand
from stridex._transforms.rewriter.outside import Outside
from stridex._transforms.rewriter.places import Place
from stridex._transforms.snapshot import Snapshot

STATE_ADVICE = "Keep that state in a stridex array or a variable, or move it out of the body"
_MOST_PLACES = 64


class Line(NamedTuple):
    file: str
    number: int

    @classmethod
    def here(cls) -> "Line":
        return cls(*user_line()[:2])

    @classmethod
    def raising(cls, error: BaseException) -> "Line | None":
        """The last of the user's lines that `error` passed."""
        frames = reversed(list(traceback.walk_tb(error.__traceback__)))
        return next((cls(frame.f_code.co_filename, n) for frame, n in frames if is_users(frame)), None)

    def __str__(self) -> str:
        return f"{self.file}:{self.number}"


class LoopReport(NamedTuple):
    """What became of one loop. If it is not `rolled`, each of its passes was traced, for the `reason` given."""

    file: str
    line: int
    rolled: bool
    reason: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {'rolled' if self.rolled else f'unrolled, since {self.reason}'}"


# These are no exceptions for the user's handlers to catch.


class Unrollable(BaseException):
    """The body on trial cannot be traced once for all its passes, or under a traced condition."""

    def __init__(self, reason: str, way_out: str = "") -> None:
        self.reason, self.way_out, self.origins = reason, way_out, frozenset[Hashable]()
        self.line: Line | None = None  # of the innermost loop or branch that had to be compiled
        self.because = ""  # why it had to

    def as_error(self) -> TraceError:
        return TraceError(f"{self.line}: {self.because}, but {self.reason}. {self.way_out}".strip())


class Restart(BaseException):
    """A trial has met another place that its body assigns to."""

    def __init__(self, trial: "Trial") -> None:
        self.trial = trial


class Trial:
    """A loop or a branch whose body is being traced."""

    def __init__(self, *, may_unroll: bool) -> None:
        trials = current().trials
        self.places: dict[Place, None] = dict(trials[-1].places) if trials else {}
        self.may_unroll = may_unroll
        self.born: dict[int, object] = {}  # the objects that the body has made, which it may change as it likes


class Session:
    def __init__(self, unrolled: frozenset[Hashable], package: str) -> None:
        self.unrolled, self.package = unrolled, package
        self.trials: list[Trial] = []
        self.handlers: list[tuple[type[BaseException], ...]] = []
        self.reports: list[LoopReport] = []
        self.raised: BaseException | None = None  # by the user's own `raise`
        self.outside = Outside()
        self.borrowed: dict[int, tuple[Snapshot, set[Hashable]]] = {}

    def borrow(self, source: object, origins: frozenset[Hashable]) -> None:
        """A traced view of a NumPy array is a view of a copy, which would miss a later write."""
        if id(source) not in self.borrowed:
            self.borrowed[id(source)] = Snapshot(source), set()
        self.borrowed[id(source)][1].update(origins)

    def check_borrowed(self) -> None:
        for snapshot, origins in self.borrowed.values():
            if snapshot.state_changed():
                failure = Unrollable("the array is written afterwards", "Make it with `stridex.numpy`")
                failure.line, failure.because = Line.here(), "a view of a NumPy array starts at a traced index"
                failure.origins = frozenset(origins)
                raise failure


class _Thread(threading.local):
    session: Session | None = None


_thread = _Thread()


def current() -> Session:
    """A rewritten closure may be called after its trace has ended."""
    return _thread.session or Session(frozenset(), "")


def is_open() -> bool:
    return _thread.session is not None


@contextlib.contextmanager
def opened(session: Session) -> Iterator[None]:
    outer, _thread.session = _thread.session, session
    try:
        with wording(strict=True):
            yield
    finally:
        _thread.session = outer


@contextlib.contextmanager
def wording(*, strict: bool) -> Iterator[None]:
    outer, demand.text = demand.text, strict
    try:
        yield
    finally:
        demand.text = outer


@contextlib.contextmanager
def trying(trial: Trial) -> Iterator[None]:
    trials = current().trials
    trial.born = {}
    trials.append(trial)
    try:
        yield
    finally:
        trials.pop()


def note_birth(value: object) -> None:
    for trial in current().trials:
        trial.born[id(value)] = value


def check_change(value: object, what: str) -> None:
    """Call before `value` is changed. A body that is traced once may only change what it has made."""
    trials = current().trials
    if trials and id(value) not in trials[-1].born:
        raise Unrollable(f"line {Line.here().number} {what}", STATE_ADVICE)


def consumed(source: Any) -> Any:
    """Call before `source` is iterated."""
    if isinstance(source, Iterator):
        check_change(source, "moves an iterator on")
    return source


def check_assignment(holder: object, place: Place) -> None:
    """Call before `place` is assigned to. Each trial that has not made its `holder` must carry it."""
    trial = next((t for t in current().trials if id(holder) not in t.born and place not in t.places), None)
    if trial is not None:
        if len(trial.places) >= _MOST_PLACES:
            check_change(holder, f"assigns to one of over {_MOST_PLACES} items and attributes")
        trial.places[place] = None
        raise Restart(trial)
