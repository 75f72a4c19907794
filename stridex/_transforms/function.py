"""The cache of one `stridex.jit` function's programs, and the loop that traces it until a policy works."""

import functools
import itertools
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

import jax

from stridex._core.dtypes import float64, x64_enabled
from stridex._core.errors import TraceError, UnknownOffsetError
from stridex._lowering.strategy import forced
from stridex._runtime.exact import demand
from stridex._runtime.precision import UNCHANGED, Context, precision, warn_if_narrowed
from stridex._runtime.tracing import is_tracing
from stridex._transforms.arguments import BY_REFERENCE, BY_VALUE, OFFSETS, JitCall, TracePolicy
from stridex._transforms.effects import ArgumentChangedError
from stridex._transforms.fast_path import CallMatcher
from stridex._transforms.graph import Leaf
from stridex._transforms.options import Options
from stridex._transforms.packages import package_of
from stridex._transforms.packing import GuardChangedError
from stridex._transforms.program import OutdatedError, Program
from stridex._transforms.rewriter.context import TRUSTED, GraphBreak, Line, Retrace, may_be_genuine
from stridex._transforms.schedule import EarlyResults

T = TypeVar("T")

_MOST_PROGRAMS = 128  # of one function; the one that was used longest ago goes
_MOST_MATCHERS = 4
_MOST_TRACES = 200  # for one call
_NEEDS_VALUE = (jax.errors.TracerBoolConversionError, jax.errors.TracerIntegerConversionError)
_NOT_REWRITTEN = (
    "Python needs a value that is known only at run time. Conditions are not compiled in `match`, comprehensions, "
    "generators, installed libraries and functions without source, nor anywhere with `control_flow=False`. "
    "Write the test as an `if` in a plain function, or use `stridex.where` or `stridex.cond`"
)


_NO_RESULTS = EarlyResults()


class _Failed(NamedTuple):
    """A trace that has raised."""

    error: BaseException
    policy: TracePolicy
    demands: bool  # Python has asked for a traced value


class _FastPath(NamedTuple):
    matcher: CallMatcher
    settings: Hashable
    program: Program
    is_wide: bool


def _settings() -> Hashable:
    return x64_enabled(), is_tracing(), forced.strategy, forced.platform


class ProgramCache:
    def __init__(self, function: Callable[..., object], options: Options) -> None:
        self.function, self.options = function, options
        inner: Any = function
        while isinstance(inner, functools.partial) or "__wrapped__" in getattr(inner, "__dict__", ()):
            inner = inner.func if isinstance(inner, functools.partial) else inner.__wrapped__
        self.package, self.lock = package_of(inner), threading.Lock()
        self.clear_cache()

    def clear_cache(self) -> None:
        self.programs: dict[Hashable, list[Program]] = {}  # those under one key differ in their effects' results
        self.matchers: list[_FastPath] = []  # of the latest calls that found a program
        self.policy = TracePolicy()
        self.constants: dict[Hashable, list[object]] = {}  # those of the last call that was traced

    def call(self, args: Sequence[object], kwargs: dict[str, object]) -> object:
        now = _settings()
        for matcher, settings, program, is_wide in self.matchers:
            if settings == now and (call := matcher.match(self.function, args, kwargs)) and program.guards_hold(call):
                try:
                    if not is_wide:
                        return program.serve(Program.run, call, _NO_RESULTS)
                    with self._precision(call):
                        call.keep_bits()
                        return program.serve(Program.run, call, _NO_RESULTS)
                except OutdatedError:
                    break
        return self.with_program(args, kwargs, Program.run)

    def with_program(
        self,
        args: Sequence[object],
        kwargs: dict[str, object],
        action: Callable[[Program, JitCall], T],
        *,
        abstract: bool = False,
    ) -> T:
        """Find or trace the program for these arguments, and call `action` under the settings that it needs.

        This is the one loop in which a whole function is traced again. Each trace that fails extends the policy.
        """
        policy, results, errors = self.policy, EarlyResults(), list[_Failed]()
        for _ in range(_MOST_TRACES):
            call = JitCall(self.function, args, kwargs, self.options, policy, self.package, abstract=abstract)
            placements = tuple([storage.placement for storage in call.storages])
            key = call.signature, placements, _settings()
            program = self._find(key, call, results)
            is_found = program is not None
            with self._precision(call):
                call.keep_bits()
                if program is None:
                    traced = self._trace(call, results, errors)
                    if isinstance(traced, TracePolicy):
                        policy = traced
                        continue
                    program = traced
                    errors.clear()  # their tracebacks hold this frame
                    if call.error is None:
                        self._keep(key, program, call)
                if policy is not self.policy and call.error is None:
                    self.policy = policy._replace(needed=policy.needed - {TRUSTED})
                if is_found and action is Program.run and program.wants_matcher() and CallMatcher.suits(call):
                    is_wide = call.is_any_wide() or call.needs_x64() or self.options.x64
                    known = _FastPath(CallMatcher(call), key[-1], program, is_wide)
                    self.matchers = [known, *self.matchers[: _MOST_MATCHERS - 1]]
                try:
                    return program.serve(action, call, results)
                except OutdatedError:
                    self.programs.pop(key, None)
                    self.matchers = []
        raise TraceError(f"{self.function} reads something new from outside its arguments each time that it is traced")

    def run_uncompiled(self, args: Sequence[object], kwargs: dict[str, object]) -> object:
        with self._precision(JitCall(self.function, args, kwargs, self.options, self.policy, self.package)):
            return self.function(*args, **kwargs)

    def _precision(self, call: JitCall) -> Context:
        if self.options.x64:
            warn_if_narrowed(float64)
        return UNCHANGED if x64_enabled() or not (self.options.x64 or call.needs_x64()) else precision(float64)

    def _find(self, key: Hashable, call: JitCall, results: EarlyResults) -> Program | None:
        """Make the early effects of the programs under `key`, and use each result to narrow them to one or none."""
        programs = [each for each in self.programs.get(key, ()) if each.guards_hold(call)]
        for step in itertools.count():
            if step == len(results):
                if not programs or step == len(programs[0].outcome.early):
                    break
                results.add(programs[0].outcome.early[step][0], call)
            found = call.extend(results[step])
            programs = [p for p in programs if step < len(p.outcome.early) and p.outcome.early[step][1] == found]
        return programs[0] if programs else None

    def _keep(self, key: Hashable, program: Program, call: JitCall) -> None:
        self.constants = call.constants()
        with self.lock:
            every = [(other, each) for other, programs in self.programs.items() for each in programs]
            gone = [(other, each) for other, each in every if other == key and not each.guards_hold(call)]
            if len(every) - len(gone) >= _MOST_PROGRAMS:
                gone.append(min(every, key=lambda pair: pair[1].last_used))
            programs: dict[Hashable, list[Program]] = {}
            for other, each in (*every, (key, program)):
                if not any(each is dropped for _, dropped in gone):
                    programs.setdefault(other, []).append(each)
            self.programs, self.matchers = programs, []

    def _trace(self, call: JitCall, results: EarlyResults, errors: list[_Failed]) -> Program | TracePolicy:
        """A new program, or else the policy with which to trace again."""
        policy, count = call.policy, demand.count
        changed = [label for label, now in call.constants().items() if self.constants.get(label, now) != now]
        lists = [label for label in changed if type(label) is tuple and label[:1] == ("length",)]
        if (extended := policy.extended({"varying": set(changed) - set(lists), "append_only": lists})) != policy:
            return extended
        try:
            return Program(self.function, call, results)
        except Retrace as signal:
            return policy.extended(signal.additions)
        except (GraphBreak, Exception) as error:
            if error is call.error or isinstance(error, ArgumentChangedError):
                raise
            errors.append(last := _Failed(error, policy, demand.count > count))
        if type(last.error) is GuardChangedError and sum(type(x.error) is GuardChangedError for x in errors) == 1:
            return policy
        origins = getattr(last.error, "origins", demand.origins if last.demands else frozenset())
        for labels in _remedies(call, last.error, origins) if TRUSTED not in policy.needed else ():
            if labels - policy.needed:
                return policy.extended({"needed": labels})
        # Under `BY_VALUE` any write to an array fails, which hides the real cause, so report an earlier error.
        cause = next((each for each in reversed(errors) if each.policy.needed.isdisjoint([BY_VALUE, TRUSTED])), last)
        if TRUSTED not in policy.needed and not (cause.demands or call.abstract) and may_be_genuine(cause.error):
            return cause.policy.extended({"needed": [TRUSTED]})
        raise _as_error(next(each for each in errors if _place_of(each.error) == _place_of(cause.error)))


def _remedies(call: JitCall, error: BaseException, origins: frozenset[Hashable]) -> list[set[Hashable]]:
    """What the next trace could make static or unroll, from the cheapest to the most costly."""
    numbers = {label: call.objects[n] for n, label in call.labels.items() if type(call.nodes[n]) is Leaf}
    loops = {origin for origin in origins if isinstance(origin, Line)}
    return [
        {OFFSETS} if isinstance(error, UnknownOffsetError) else set(),
        set(origins) - loops,  # that costs a compilation for each value, but no unrolling
        set(loops),
        {label for label, value in numbers.items() if not isinstance(value, float)},
        set(numbers),
        call.suspects & {BY_REFERENCE},
        call.suspects & {BY_VALUE},
    ]


def _place_of(error: BaseException) -> object:
    return type(error), getattr(error, "at", None) or Line.raising(error)


def _as_error(failed: _Failed) -> BaseException:
    error = failed.error
    if isinstance(error, GraphBreak):
        failure = error.as_error()
    elif isinstance(error, _NEEDS_VALUE):
        failure = TraceError(f"{Line.raising(error)}: {_NOT_REWRITTEN}")
    elif failed.demands and (type(error) is TypeError or isinstance(error, jax.errors.JAXTypeError)):
        reason = str(error).partition("\n")[0].rstrip(".")
        failure = TraceError(f"{Line.raising(error)}: {reason}. Do that outside the function, on its result")
    else:
        return error
    failure.__cause__ = error.__cause__
    return failure
