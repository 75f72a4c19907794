"""The cache of one `stridex.jit` function's programs, and the loop that traces it until a policy works."""

import contextlib
import functools
import itertools
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
from jax.extend.core import find_top_trace

from stridex._core.dtypes import float64, x64_enabled
from stridex._core.errors import TraceError, UnknownOffsetError
from stridex._lowering.strategy import forced
from stridex._runtime import float_errors, forking
from stridex._runtime.donation import jit_is_disabled, may_donate
from stridex._runtime.exact import demand
from stridex._runtime.precision import UNCHANGED, Context, precision, warn_if_narrowed, with_x64
from stridex._runtime.tracing import TOP_LEVEL, is_tracing
from stridex._transforms.arguments import BY_REFERENCE, BY_VALUE, OFFSETS, X64, JitCall, TracePolicy
from stridex._transforms.direct import DECLINED, DirectLaunch
from stridex._transforms.effects import ArgumentChangedError
from stridex._transforms.fast_path import CallMatcher, Match
from stridex._transforms.graph import Leaf
from stridex._transforms.options import Options
from stridex._transforms.packages import package_of
from stridex._transforms.packing import GuardChangedError
from stridex._transforms.program import AbandonedError, OutdatedError, Program
from stridex._transforms.refusals import RefusalError, explained
from stridex._transforms.rewriter import side_exits
from stridex._transforms.rewriter.context import (
    TRUSTED,
    GraphBreak,
    Line,
    LoopReport,
    RecursionBreak,
    Retrace,
    may_be_genuine,
)
from stridex._transforms.rewriter.loops import TOO_LONG
from stridex._transforms.schedule import EarlyResults

T = TypeVar("T")

_MOST_PROGRAMS = 128  # of one function; the one that was used longest ago goes
_MOST_MATCHERS = 4
_MOST_TRACES = 200  # for one call
_MOST_OPERANDS = 2000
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
    widens: bool  # x64 must be turned on
    keeps_bits: bool  # it has hidden 64-bit operands, and x64 stays off
    direct: DirectLaunch | None

    def run(self, match: Match, *given: object) -> object:
        if self.direct is not None and may_donate() and (result := self.direct(match)) is not DECLINED:
            return result
        call = self.matcher.as_call(match, *given)
        if not self.program.guards_hold(call):
            return DECLINED
        if self.keeps_bits:
            call.keep_bits()
        return self.program.serve(Program.run, call, _NO_RESULTS)


def _settings() -> Hashable:
    return (
        jax.enable_x64.value,
        find_top_trace(()) is TOP_LEVEL,
        jax.default_device.value,
        forced.strategy,
        forced.platform,
    )


def _fast_path(program: Program, call: JitCall, settings: Hashable) -> _FastPath:
    """Call under the precision that the program runs in."""
    matcher, keeps_bits = CallMatcher(call), call.is_any_wide() and not x64_enabled()
    is_guarded = program.captures or program.outcome.id_guards or program.outcome.guarded
    direct = None if keeps_bits or is_guarded else DirectLaunch.of(program, matcher, call)
    return _FastPath(matcher, settings, program, x64_enabled() and not call.x64, keeps_bits, direct)


def compiles_here() -> bool:
    """Compiled code cannot see the floating-point errors that `errstate` may ask for."""
    wants_errors = float_errors.is_set(None) and float_errors.are_wanted() and not is_tracing()
    return not (jit_is_disabled() or forking.state.is_without_xla or wants_errors)


def package_behind(function: Any) -> str:
    while isinstance(function, functools.partial) or "__wrapped__" in getattr(function, "__dict__", ()):
        function = function.func if isinstance(function, functools.partial) else function.__wrapped__
    return package_of(function)


class ProgramCache:
    """For one function, or for any that share their code. A call that `has_fallback` may raise `RefusalError`."""

    def __init__(self, options: Options, package: str) -> None:
        self.options, self.package, self.lock = options, package, threading.Lock()
        self.traces = 0
        self.clear_cache()

    def clear_cache(self) -> None:
        self.programs: dict[Hashable, list[Program]] = {}  # those under one key differ in their effects' results
        self.matchers: list[_FastPath] = []  # of the latest calls that found a program
        self.policy = TracePolicy(frozenset([X64] * getattr(self.options.transform, "needs_x64", False)))
        self.loops: tuple[LoopReport, ...] = ()  # of the latest program
        self.constants: dict[Hashable, list[object]] = {}  # those of the last call that was traced

    def call(
        self,
        function: Callable[..., object],
        args: Sequence[object],
        kwargs: dict[str, object],
        *,
        may_trace: bool = True,
    ) -> object:
        now = _settings()
        for known in self.matchers:
            if known.settings == now and (match := known.matcher.match(function, args, kwargs)):
                try:
                    if not known.widens:
                        result = known.run(match, function, args, kwargs)
                    else:
                        with with_x64():
                            result = known.run(match, function, args, kwargs)
                except OutdatedError:
                    break
                except AbandonedError as abandoned:
                    abandoned.refuse_unless_full(_NO_RESULTS)
                    break
                if result is not DECLINED:
                    return result
        return self.with_program(function, args, kwargs, Program.run, may_trace=may_trace)

    def with_program(
        self,
        function: Callable[..., object],
        args: Sequence[object],
        kwargs: dict[str, object],
        action: Callable[[Program, JitCall], T],
        *,
        abstract: bool = False,
        platform: str | None = None,
        may_trace: bool = True,
    ) -> T:
        """Find or trace the program for these arguments, and call `action` under the settings that it needs.

        This is the one loop in which a whole function is traced again. Each trace that fails extends the policy.
        """
        policy, results, errors = self.policy, EarlyResults(), list[_Failed]()
        for _ in range(_MOST_TRACES):
            with _refusing(self.options, results, Exception if self.options.region else RecursionError):
                call = JitCall(
                    function, args, kwargs, self.options, policy, self.package, abstract=abstract, platform=platform
                )
            placements = tuple([storage.placement for storage in call.storages])
            key = call.signature, placements, call.backend.name, _settings()
            with _refusing(self.options, results, ArgumentChangedError):
                program = self._find(key, call, results)
            is_found = program is not None
            with self._precision(call):
                call.keep_bits()
                if program is None:
                    if not may_trace:
                        raise RefusalError(None, results)
                    with _refusing(self.options, results, Exception, call):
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
                    others = [known for known in self.matchers if known.program is not program]
                    self.matchers = [_fast_path(program, call, key[-1]), *others[: _MOST_MATCHERS - 1]]
                try:
                    return program.serve(action, call, results)
                except OutdatedError:
                    self.programs.pop(key, None)
                    self.matchers = []
                except AbandonedError as abandoned:
                    abandoned.refuse_unless_full(results)
                    self.programs.pop(key, None)
                    self.matchers, policy, may_trace = [], policy._replace(room=16 * policy.room), True
        with _refusing(self.options, results, TraceError):
            raise TraceError(f"{function} reads something new from outside its arguments each time that it is traced")

    def run_uncompiled(
        self, function: Callable[..., object], args: Sequence[object], kwargs: dict[str, object]
    ) -> object:
        with self._precision(JitCall(function, args, kwargs, self.options, self.policy, self.package)):
            return function(*args, **kwargs)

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
        self.constants, self.loops = call.constants(), program.outcome.loops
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
        if self.options.speculates:
            side_exits.check_objects(call.objects)
        if call.has_fallback and len(call.leaves) > _MOST_OPERANDS:
            raise TraceError(f"the arguments hold {len(call.leaves)} separate numbers and arrays, too many to compile")
        self.traces += 1
        try:
            return Program(call.given[0], call, results)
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
        cause = next((each for each in reversed(errors) if not _hides_cause(each)), last)
        is_settled = TRUSTED in policy.needed or cause.demands or call.abstract or self.options.speculates
        if not is_settled and may_be_genuine(cause.error):
            return cause.policy.extended({"needed": [TRUSTED]})
        first = next(each for each in errors if _place_of(each.error) == _place_of(cause.error))
        raise explained(first.error, demands=first.demands)


@contextlib.contextmanager
def _refusing(
    options: Options, results: EarlyResults, cls: type[Exception], call: JitCall | None = None
) -> Iterator[None]:
    """Turn an error of this class into a refusal, if Python can make the call. The function's own error stays."""
    try:
        yield
    except cls as error:
        if not options.allows_parts or is_tracing() or (call is not None and error is call.error):
            raise
        raise RefusalError(error, results) from None


def _hides_cause(failed: _Failed) -> bool:
    """Whether the error comes from a remedy for an earlier one. Under `BY_VALUE`, any write to an array fails."""
    error, needed = failed.error, failed.policy.needed
    is_unrolled = isinstance(error, GraphBreak) and error.because == TOO_LONG and error.line in needed
    return is_unrolled or not needed.isdisjoint([BY_VALUE, TRUSTED])


def _remedies(call: JitCall, error: BaseException, origins: frozenset[Hashable]) -> list[set[Hashable]]:
    """What the next trace could make static or unroll, from the cheapest to the most costly."""
    numbers = {label: call.objects[n] for n, label in call.labels.items() if type(call.nodes[n]) is Leaf}
    loops = {origin for origin in origins if isinstance(origin, Line)}
    if isinstance(error, GraphBreak) and error.is_final:
        is_futile = error.because == TOO_LONG or (call.has_fallback and type(error) is RecursionBreak)
        return [set(origins) - loops, set() if is_futile else set(loops)]
    blind = [] if call.options.speculates else [set(numbers)]  # each such trace is time that Python could have used
    return [
        {OFFSETS} if isinstance(error, UnknownOffsetError) else set(),
        set(origins) - loops,  # that costs a compilation for each value, but no unrolling
        set(loops),
        {label for label, value in numbers.items() if not isinstance(value, float)},
        *blind,
        call.suspects & {BY_REFERENCE},
        call.suspects & {BY_VALUE},
    ]


def _place_of(error: BaseException) -> object:
    return type(error), getattr(error, "at", None) or Line.raising(error)
