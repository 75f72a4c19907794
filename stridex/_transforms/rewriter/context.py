"""The trace context: all that the rewritten code of one trace shares, and the signals by which it starts again."""

import contextlib
import enum
import math
import sys
import threading
import traceback
from collections.abc import Callable, Hashable, Iterable, Iterator
from types import CodeType
from typing import Any, NamedTuple, Protocol, Self

import jax
import numpy as np

from stridex._core.errors import DataDependentShapeError, TraceError, UnknownOffsetError, is_users, user_line
from stridex._core.intervals import Interval
from stridex._runtime import stopping
from stridex._runtime.exact import demand
from stridex._runtime.storage import Storage
from stridex._runtime.tracing import Trace, current_trace
from stridex._transforms.control.detached import Detached
from stridex._transforms.places import Place
from stridex._transforms.rewriter.patience import Patience, is_overdue
from stridex._transforms.rewriter.source import is_rewritten
from stridex._transforms.snapshot import Snapshot

STATE_ADVICE = "Keep that state in a stridex array or a variable, or move it out of the body"

TRUSTED = "no retrace has helped, so the error is Python's own"  # an entry of `TracePolicy.needed`

_MOST_PLACES = 64
_MOST_UNROLLED = 10_000  # passes that may be unrolled to avoid refusing the function
_OF_TRACING = (
    *(jax.errors.JAXTypeError, jax.errors.JAXIndexError, jax.errors.UnexpectedTracerError),
    *(TraceError, DataDependentShapeError, UnknownOffsetError, RecursionError),
)
# A traced value in place of a number gives none of these.
_OF_PYTHON = (LookupError, ArithmeticError, ValueError, NameError, AssertionError, StopIteration)


def may_be_genuine(error: BaseException) -> bool:
    return isinstance(error, Exception) and not isinstance(error, _OF_TRACING)


class Line(NamedTuple):
    file: str
    number: int

    @classmethod
    def here(cls) -> "Line":
        return cls(*user_line()[:2])

    @classmethod
    def raising(cls, error: BaseException) -> "Line | None":
        """The last of the user's lines that `error` passed."""
        frames = [(frame.f_code, n) for frame, n in traceback.walk_tb(error.__traceback__) if is_users(frame)]
        frames = [(code, n) for code, n in frames if is_rewritten(code)] or frames
        return cls(frames[-1][0].co_filename, frames[-1][1]) if frames else None

    def __str__(self) -> str:
        return f"{self.file}:{self.number}"


class Verdict(enum.Enum):
    """How an attempt at compiling a loop ends."""

    ROLLED = "rolled"
    PEEL = "peel"  # trace one pass on its own, and try again
    UNROLL = "unroll"
    REFUSE = "refuse"


class Attempt(NamedTuple):
    line: Line
    verdict: Verdict
    reason: str
    passes: float = math.inf


class LoopReport(NamedTuple):
    """What became of one loop. If it is not `rolled`, each of its passes was traced, for the `reason` given.

    In a function that runs in parts, Python runs a loop that is not `compiled`. The functions that it calls are
    listed too, each with its name as `call`.
    """

    file: str
    line: int
    rolled: bool
    reason: str
    compiled: bool = True
    call: str = ""

    def __str__(self) -> str:
        how = "compiled" if self.call else "rolled" if self.rolled else f"unrolled, since {self.reason}"
        start = f"{self.file}:{self.line}: {f'`{self.call}` ' * bool(self.call)}"
        return start + (how if self.compiled else f"in Python, since {self.reason}")


class Signal(BaseException):
    """Control flow within the compiler. The user's `except` and `finally` clauses let it through."""

    def __new__(cls, *_: object, **__: object) -> Self:
        if (state := active()) is not None:
            state.signals += 1
        return super().__new__(cls)


class GraphBreak(Signal):
    """This cannot be compiled. A loop then unrolls, or the function is traced again with its `origins` static."""

    def __init__(
        self, reason: str, way_out: str = "", origins: Iterable[Hashable] = (), *, is_final: bool = False
    ) -> None:
        self.reason, self.way_out, self.origins = reason, way_out, frozenset(origins)
        self.is_final = is_final  # nothing but its `origins` can help, so nothing else is tried
        self.at = Line.here()
        self.line: Line | None = None  # of the innermost loop or branch that had to be compiled
        self.because = ""  # why that could not be left to Python

    def as_error(self) -> TraceError:
        start = f"{self.at}: " if self.line is None else f"{self.line}: {self.because}, but "
        return TraceError(f"{start}{self.reason}. {self.way_out}".strip())


class RecursionBreak(GraphBreak):
    def __init__(self, reason: str, way_out: str) -> None:
        super().__init__(reason, way_out, is_final=True)


class Overdue(Signal):
    """The time that `patience.deadline` allows is up."""


def check_deadline() -> None:
    if is_overdue():
        raise Overdue


class Restart(Signal):
    """The body assigns to a place that is not in its carry yet, and must be traced again."""

    def __init__(self, trial: "Trial") -> None:
        self.trial = trial


class Retrace(Signal):
    """The whole function must be traced again, with these additions to the fields of its `TracePolicy`."""

    def __init__(self, **additions: Iterable[Hashable]) -> None:
        self.additions = additions


class Effect(NamedTuple):
    """A call that is not known to be pure."""

    function: Callable[..., object]
    args: tuple[Any, ...]
    options: dict[str, Any]
    name: str
    used: bool = True  # whether its result is used
    constant: bool = False  # Python itself needs the result, so that cannot be traced
    after: int | None = None  # it is skipped if one of the first `after` checks fails; by default, any so far


class Environment(Protocol):
    """The traced function's access to what lies outside it: variables, guards and effects."""

    replays_effects: bool

    def variable(self, home: Any, name: str) -> Place:
        """Where this trace keeps a global, or an attribute of a class."""

    @property
    def new_variables(self) -> int:
        """How many variables this trace has found that the call's graph lacked."""

    def own(self, function: Any) -> Any:
        """A version of one of the user's functions that uses this trace's copies of its variables."""

    def original(self, value: object) -> object:
        """The caller's own object, if `value` is a copy of one. The program is then guarded on its identity."""

    def perform(self, effect: Effect) -> Any: ...
    def keep_for_error(self, effect: Effect) -> None:
        """If the next check fails, `effect` is to raise its error, with the values that it has here."""

    def exported(self, function: Any) -> Any:
        """`function` for a callback at run time, when the trace's copies of the caller's objects are gone."""

    def guard(self, subject: object, *, whole: bool) -> None:
        """Guard what the code of `subject` reads, since it may run without being rewritten."""

    def before_change(self, value: object, *, appends: bool) -> None: ...
    def on_check(self) -> None: ...
    def roots(self) -> list[object]:
        """The objects through which a body could change what outlasts it."""

    def has_traced_numbers(self) -> bool: ...
    def as_passed(self, value: Any) -> Any:
        """A sample of the type that `value` would have without `jit`."""


class Trial:
    """One attempt to trace the body of a loop or a branch."""

    def __init__(
        self,
        *,
        may_unroll: bool,
        places: Iterable[Place] = (),
        runs_once: bool = False,
        is_certain: bool = False,
        line: Line | None = None,
        passes: Interval = (0, 1),
    ) -> None:
        trials = current().trials
        # The places that outlast the body, which must hold the right values even if a check in it fails.
        self.places: dict[Place, None] = (trials[-1].places if trials else {}) | dict.fromkeys(places)
        self.may_unroll, self.runs_once = may_unroll, runs_once
        self.is_certain = is_certain  # it runs exactly once, as the code around it does
        self.line, self.passes = line, passes  # of a loop; how often its body runs
        self.may_be_rare = False  # it is a side of a branch that the user has written
        self.trace: Trace = None  # of the body
        self.opened: set[object] = set()  # where objects are joined by their contents
        self.lists: dict[int, Any] = {}  # the `Growth` of each list that it keeps in buffers, by id
        self.added: dict[int, Interval] = {}  # how many items this run of the body appends to such lists
        self.tallies: dict[int, dict[int, Interval]] = {}  # the same, for the latest run of each side
        self.failures: stopping.Failures | None = None  # where its body's checks are recorded
        self.created: dict[int, object] = {}  # the objects that the body has made, which it may change as it likes
        self.history: list[tuple[int, dict[Place, object]]] = []  # the places' values at each check, by number


class TraceContext:
    """The state of one trace. Loops in `needed` are unrolled. Unless it `rolls`, only the primitives are compiled."""

    def __init__(self, env: Environment, package: str, needed: frozenset[Hashable], *, rolls: bool) -> None:
        self.env, self.package, self.needed, self.rolls = env, package, needed, rolls
        self.trials: list[Trial] = []
        self.is_region = False  # of a function that runs in parts
        self.speculates = False  # see `side_exits.py`
        self.has_fallback = False  # Python can run the function, so what is doubtful or slow to compile is refused
        self.calls: list[tuple[CodeType, Hashable, int]] = []  # the user's, with their constants and trials around
        self.patience = Patience()
        self.detached = Detached()
        self.room = 0  # bytes for a list whose length has no bound
        self.replayable: set[CodeType] = set()  # what `parts` would run with its hooks
        self.doubtful: list[stopping.Report] = []  # checks for errors that may have come from tracing
        self.is_between_bodies = False  # the driver is running, so the places do not hold the program's values
        self.log: list[Attempt] = []
        self.handlers: list[int] = []  # for each `try` around this point, how many trials lie around that
        self.raised: BaseException | None = None  # by the user's own `raise`, or by an effect
        self.ambient = sys.exception()  # what the caller is handling
        self.demands = demand.count  # requests for a traced value that have been dealt with
        self.signals = 0  # how many have been raised, to notice one that a bare `except` has swallowed
        self.unfinished: list[Callable[[], None]] = []  # the checks of each `try` that a generator has not left
        self.early: list[Any] = []  # the effects that come before the launch
        self.deferred: list[Any] = []  # the effects that come after the launch
        self.classes: set[type] = set()  # those that the function has made
        self.cached: dict[int, object] = {}  # what the user's caches have given: the objects themselves, and no copies
        self.overrun: dict[int, object] = {}  # iterators that `any` or `all` took further than Python would
        self.copied_hosts: dict[int, tuple[Snapshot, set[Hashable]]] = {}
        self.host_copies: list[tuple[Storage, frozenset[Hashable]]] = []  # of NumPy arrays with a traced index
        self.traced_error: tuple[BaseException, Effect] | None = None  # one with traced arguments, and how to raise it

    def loops(self) -> tuple[LoopReport, ...]:
        final = [each for each in self.log if each.verdict is not Verdict.PEEL]
        return tuple(sorted({LoopReport(*each.line, each.verdict is Verdict.ROLLED, each.reason) for each in final}))

    def rolled_since(self, count: int = 0, *, most: int = _MOST_UNROLLED) -> list[Line]:
        """The short loops rolled since log entry `count`. Unrolled, their errors and effects might be static."""
        passes = {each.line: each.passes for each in self.log[count:] if each.verdict is Verdict.ROLLED}
        short = {line: n for line, n in passes.items() if n <= most}
        return list(short) if math.prod(short.values()) <= most else []

    def mark(self) -> Callable[[], None]:
        """Return a function that discards the log entries, effects and checks that are added from now on."""
        failures = stopping.reachable()
        lists: list[list[Any]] = [self.log, self.deferred, failures.reports if failures else []]
        lists += [self.detached.objects, self.detached.arrays, self.early]
        lengths = list(map(len, lists))

        def rewind() -> None:
            for each, length in zip(lists, lengths, strict=True):
                del each[length:]

        return rewind

    def on_check(self) -> None:
        """The program may stop here, so record Python's state as it is now."""
        if self.is_between_bodies:
            return None
        if not self.trials:
            return self.env.on_check()
        failures, trial = stopping.reachable(), self.trials[-1]
        if failures is not None and trial.places:
            trial.history.append((len(failures.reports), {place: place.get() for place in trial.places}))

    def on_inner_check(self) -> None:
        """`on_check` under `vmap` or one of JAX's transforms, whose checks concern only the trials inside it."""
        if self.trials and self.trials[-1].failures is stopping.reachable():
            self.on_check()

    def is_genuine(self, error: BaseException) -> bool:
        """Whether Python itself is sure to raise `error` there. Any other may come from tracing."""
        is_trusted = isinstance(error, _OF_PYTHON) or (TRUSTED in self.needed and demand.count == self.demands)
        is_trusted &= not isinstance(error.__cause__, _OF_TRACING)
        return error is self.raised or (is_trusted and may_be_genuine(error))

    def may_catch(self, error: BaseException) -> bool:
        """Whether the user's handlers may see `error`."""
        if self.is_genuine(error) or error is self.ambient:
            return True
        if not may_be_genuine(error) or demand.count > self.demands:
            return False
        return not (self.env.has_traced_numbers() or any(trial.may_unroll for trial in self.trials))

    def note_host_copy(self, source: object, copy: Storage, origins: frozenset[Hashable]) -> None:
        """A traced view of a NumPy array is a view of a copy, which would miss a later write."""
        if id(source) not in self.copied_hosts:
            self.copied_hosts[id(source)] = Snapshot(source), set()
        self.copied_hosts[id(source)][1].update(origins)
        self.host_copies.append((copy, origins))

    def check_host_copies(self) -> None:
        for snapshot, origins in self.copied_hosts.values():
            if snapshot.has_changed():
                reason = "a view of a NumPy array starts at a traced index, but the array is written afterwards"
                raise GraphBreak(reason, "Make it with `stridex.numpy`", origins)
        for copy, indices in self.host_copies:
            if copy.version:
                reason = "a view of a NumPy array starts at a traced index, and is written"
                raise GraphBreak(reason, "Make the array with `stridex.numpy`", indices)


class _ActiveContext(threading.local):
    context: TraceContext | None = None


_thread = _ActiveContext()


def active() -> TraceContext | None:
    """A rewritten closure may be called after its trace has ended. Then it is plain Python."""
    return _thread.context


def current() -> TraceContext:
    assert _thread.context is not None
    return _thread.context


@contextlib.contextmanager
def opened(context: TraceContext | None) -> Iterator[None]:
    outer, _thread.context = _thread.context, context
    try:
        yield
    finally:
        _thread.context = outer


@contextlib.contextmanager
def formatting(*, strict: bool | None) -> Iterator[None]:
    outer, demand.text = demand.text, strict
    try:
        yield
    finally:
        demand.text = outer


@contextlib.contextmanager
def trying(trial: Trial) -> Iterator[None]:
    check_deadline()
    state = current()
    trial.created, trial.history, trial.failures = {}, [], stopping.reachable()
    trial.trace, trial.added = current_trace(), {}
    state.trials.append(trial)
    outer, state.is_between_bodies = state.is_between_bodies, False
    try:
        yield
    finally:
        state.is_between_bodies = outer
        state.trials.pop()


@contextlib.contextmanager
def expecting(cls: type[Exception]) -> Iterator[None]:
    """Around code for which Python itself would catch an error of this class."""
    failures = stopping.reachable()
    first = stopping.checks_so_far()
    yield
    if failures and any(isinstance(error, cls) for error in failures.errors_since(first)):
        raise GraphBreak(f"Python would catch a {cls.__name__} that is found only at run time", "Test for the case")


def fresh(value: Any) -> Any:
    """Mark `value` as made by the bodies that are being traced, which may therefore change it."""
    if (state := active()) is not None:
        for trial in state.trials:
            trial.created[id(value)] = value
        if issubclass(type(value), type):
            state.classes.add(value)
    return value


def check_unfrozen(value: object) -> None:
    if (state := active()) is None:
        return
    base = value.base if type(value) is np.ndarray else None
    if any(id(x) in state.cached for x in (value, base) if x is not None):
        reason = f"line {Line.here().number} changes what a cached function has given"
        raise GraphBreak(reason, "Keep that in a variable instead", is_final=True)
    if state.detached.family_of(value):
        reason = f"line {Line.here().number} changes a {type(value).__name__} that a loop or a branch has copied"
        raise GraphBreak(reason, "Make a new one instead", state.rolled_since())


def check_change(value: object, what: str, *, appends: bool = False) -> None:
    """Call before `value` is changed. A body that is traced once may only change what it has made."""
    if (state := active()) is not None:
        state.env.before_change(value, appends=appends)
        check_unfrozen(value)
        if state.trials and id(value) not in state.trials[-1].created:
            raise GraphBreak(f"line {Line.here().number} {what}", STATE_ADVICE)
        if id(value) in state.overrun:
            raise GraphBreak("this iterator is used after `any` or `all` of traced items", "Write a `for` instead")


def check_assignment(holder: object, place: Place) -> None:
    """Call before `place` is assigned to. Each trial that has not made its `holder` must carry it."""
    check_unfrozen(holder)
    trials = state.trials if (state := active()) else ()
    trial = next((each for each in trials if id(holder) not in each.created and place not in each.places), None)
    if trial is not None:
        if len(trial.places) >= _MOST_PLACES:
            check_change(holder, f"assigns to one of over {_MOST_PLACES} items and attributes")
        trial.places[place] = None
        raise Restart(trial)
