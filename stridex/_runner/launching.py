"""One region's programs: preparing them, and launching them on the variables of a frame."""

import contextlib
import functools
import math
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from time import perf_counter
from types import CellType, FrameType, FunctionType
from typing import Any, Protocol

import jax
import numpy as np

from stridex._core.errors import ListFullError, SideExitError, TraceError
from stridex._runner import foresight, frames, passes, regions, survey
from stridex._runner.pacing import Pace
from stridex._runner.spans import Jump, Kind, Span
from stridex._runner.tallies import Tally
from stridex._runtime import interrupts
from stridex._runtime.precision import UNCHANGED, with_x64
from stridex._runtime.signals import interrupts_deferred
from stridex._runtime.tracing import is_tracing
from stridex._transforms.arguments import OFFSETS, JitCall, TracePolicy
from stridex._transforms.control.flat_state import UNBOUND
from stridex._transforms.function import ProgramCache, compiles_here
from stridex._transforms.options import Options
from stridex._transforms.places import cells_of, held_in
from stridex._transforms.program import LateError, Program
from stridex._transforms.refusals import RefusalError
from stridex._transforms.rewriter import context, patience

_OPTIONS = Options(frozenset(), True, True, None, False, None, None, region="speculative")
_OF_OUR_LOOP = "the length of this loop is known only at run time, but "
_HELPERS = {name: CellType(function) for name, function in regions.HELPERS.items()}
_MOST_OUTLINES = 4

Closure = Callable[[], object] | None


class _NotNowError(TraceError):
    """The cause may pass."""


class Machine(Protocol):
    accelerator: Any

    def device_for(self, size: int) -> Any:
        """Where a region runs whose arrays have so many bytes. `None` for JAX's default."""

    def spare_memory(self, size: int) -> int:
        """The bytes that such a region may take besides."""


class Region:
    """If it `leaves_last`, Python runs the last pass of the loop."""

    def __init__(self, span: Span, tally: Tally, machine: Machine, *, leaves_last: bool, is_eager: bool) -> None:
        self.span, self.tally, self.machine, self.leaves_last = span, tally, machine, leaves_last
        self.names = survey.names_in(span.nodes) | {*span.scope.code.co_varnames[:1]}
        self.programs, self.pace = ProgramCache(_OPTIONS, ""), Pace(is_eager=is_eager)
        self.programs.policy = TracePolicy(frozenset([OFFSETS]))  # views are likely to stay where they are
        self.outlines: list[regions.Outline] = []
        self.device: Any = None
        self.thread: threading.Thread | None = None
        self.failure = ""  # of the latest compilation
        self.cold_until = math.inf  # the number of a new program's first launch, which takes longer

    def prepare(
        self, frame: FrameType, iterator: object, closure: Closure, seconds: float, ahead: float
    ) -> tuple[str, bool]:
        """Trace a program within `seconds`, and start compiling it, for a region that has so many seconds `ahead`.

        If that fails, the reason, and whether it is final.
        """
        if obstacle := _obstacle(frame, self.span):
            return obstacle, False
        policy = self.programs.policy
        if self.programs.programs:
            self.programs.policy = policy._replace(needed=policy.needed - {OFFSETS})
        values = frames.read(frame, self.names)
        try:
            lowered, size = self._trace(frame, values, passes.passes_of(iterator), closure, seconds, ahead)
        except (RefusalError, TraceError, context.Overdue) as error:
            self.programs.policy = policy if self.programs.programs else self.programs.policy
            _let_go(error)
            if isinstance(error, context.Overdue):
                return f"tracing it takes over {seconds:.1f} s. A longer run would allow that", False
            return getattr(error, "reason", str(error)).replace(_OF_OUR_LOOP, ""), type(error) is not _NotNowError
        finally:
            values.clear()  # a trace's frames may last until the collector runs, and a list would seem to be shared
        self.cold_until = self.tally.launches + 1
        self.thread = threading.Thread(target=self._compile, args=(lowered, size), name="stridex compiles")
        self.thread.start()
        return "", True

    def _trace(
        self,
        frame: FrameType,
        values: dict[str, Any],
        left: passes.Passes | None,
        closure: Closure,
        seconds: float,
        ahead: float,
    ) -> tuple[Any, int]:
        """The lowered program, and the bytes of its arrays."""
        outline = self._outline_for(values, left) or self._new_outline(frame, values, left, closure)
        for each in outline.histories:
            if not each.is_private(values):
                raise _NotNowError(f"`{each.state}` is put in a list that has another name. Append a copy of it")
        function, args = _function(outline, frame, values, closure), self._arguments(outline, values, left, 1)
        with with_x64():
            graph = functools.partial(JitCall, function, args, {}, _OPTIONS, package="")
            self.programs.policy, call = foresight.foreseen(self.programs.policy, graph)
        size = sum(each.memory.nbytes for each in call.regions)
        self.device = self.machine.device_for(size)
        self.pace.allow_for(size)
        if not self.pace.fits_in(ahead):
            raise _NotNowError(
                f"copying its {size >> 20} MB of arrays would cost too much. A longer run would repay it"
            )
        with self._settings(), patience.deadline(seconds):
            lowered = self.programs.with_program(function, args, {}, _lowered)
        for home, name in self.programs.policy.variables if self.span.scope.is_module else ():
            if home.value is frame.f_globals and name in outline.own:
                self.programs.clear_cache()
                raise TraceError(f"another module reads `{name}` while this one is being imported")
        return lowered, size

    def _new_outline(
        self, frame: FrameType, values: dict[str, Any], left: passes.Passes | None, closure: Closure
    ) -> regions.Outline:
        known, cells = self._visible(frame, values), cells_of(closure) if closure else {}
        outline = regions.outline(self.span, known, cells, frame.f_globals, left, leaves_last=self.leaves_last)
        self.outlines = [outline, *self.outlines[: _MOST_OUTLINES - 1]]
        known.clear()  # or a list's references would be miscounted until the collector runs
        return outline

    def _visible(self, frame: FrameType, values: dict[str, Any]) -> dict[str, Any]:
        code = self.span.scope.code
        own = () if self.span.scope.is_module else (*code.co_varnames, *code.co_cellvars, *code.co_freevars)
        return {name: frame.f_globals[name] for name in self.names.difference(own) if name in frame.f_globals} | values

    def _compile(self, lowered: Any, size: int) -> None:
        """JAX keeps the result for the first launch."""
        try:
            with self._settings():
                memory = lowered.compile().memory_analysis()
        except jax.errors.JaxRuntimeError:  # the first launch compiles it in another way, or fails too
            return
        except Exception as error:
            self.failure = f"compiling it gives {type(error).__name__}: {error}"
            return
        needed = size + memory.temp_size_in_bytes + memory.output_size_in_bytes - memory.alias_size_in_bytes
        is_on_host = self.device is None or self.device.platform == "cpu"
        if is_on_host and needed > self.machine.spare_memory(size):
            self.failure = f"its program would take {needed >> 20} MB, which is more than the script itself does"

    stop_tracing = staticmethod(patience.end_now)

    def is_ready(self, seconds: float | None) -> bool:
        """Whether the compilation has ended, or does within so many seconds."""
        assert self.thread is not None
        self.thread.join(seconds)
        return not self.thread.is_alive()

    def is_warming_up(self) -> bool:
        """Whether the latest launch says nothing of the speed of later ones."""
        is_first = self.tally.launches >= self.cold_until
        self.cold_until = math.inf if is_first else self.cold_until
        return is_first or (self.span.is_loop and self.pace.is_growing)

    @contextlib.contextmanager
    def _settings(self) -> Iterator[None]:
        with with_x64(), UNCHANGED if self.device is None else jax.default_device(self.device):
            yield

    def _outline_for(self, values: dict[str, Any], left: passes.Passes | None) -> regions.Outline | None:
        for outline in self.outlines:
            is_whole = all(name in values for name in (*outline.arguments, *(x.state for x in outline.histories)))
            if is_whole and outline.form == (left and left.form):
                return outline
        return None

    def _arguments(
        self, outline: regions.Outline, values: dict[str, Any], left: passes.Passes | None, count: int
    ) -> list[object]:
        own = [values[name] for name in outline.arguments]
        if not self.span.is_loop:
            return own
        numbers = (count, *(left.numbers if left else ()))  # in an array, so that no program is made for their values
        dtype = np.int32 if max(map(abs, numbers)) < 2**31 else np.int64
        return [np.array(numbers, dtype), *(left.sequences if left else ()), *own]

    def launch(self, frame: FrameType, iterator: object, closure: Closure) -> Any:
        """What the hook is to give, with `Jump.CONTINUE` for a `while` whose test has passed. `None` if nothing ran."""
        left = passes.passes_of(iterator) if self.span.kind is Kind.FOR else None
        if _obstacle(frame, self.span) or (left is None and self.span.kind is Kind.FOR):
            self.pace.is_growing = False
            return None
        flag = interrupts.flag_memory()
        most = sys.maxsize if left is None else left.total - self.leaves_last
        while count := min(self.pace.next_count(), most) if self.span.is_loop else 1:
            with interrupts_deferred(lambda _: flag.fill(1)):
                try:
                    return self._run(frame, iterator, closure, left, count)
                except RefusalError as refusal:
                    self._note_failure(refusal, count)
                    _let_go(refusal)
                    if refusal.error is None or not self.span.is_loop:
                        return None
                finally:
                    flag.fill(0)
        self.tally.exits += self.pace.until == 0
        self.pace.is_growing = False
        self.pace.note_python()
        return None

    def _run(self, frame: FrameType, iterator: object, closure: Closure, left: passes.Passes | None, count: int) -> Any:
        start, values = perf_counter(), frames.read(frame, self.names)
        outline = self._outline_for(values, left)
        if outline is None or not all(each.is_private(values) for each in outline.histories):
            raise RefusalError
        function = _function(outline, frame, values, closure)
        args, failure = self._arguments(outline, values, left, count), None
        try:
            with self._settings():
                result: Any = self.programs.call(function, args, {}, may_trace=False)
        except LateError as late:
            failure, result = late.args
        last, has_ended, *found = result if self.span.is_loop else (0, False, *(result if outline.results else ()))
        changed = dict(zip(outline.results, found, strict=True))
        for name, cell in cells_of(function).items() if outline.stored else ():
            if name in outline.stored and (value := held_in(cell)) is not UNBOUND:
                changed[name] = value
        for history in outline.histories:
            history.finish(values, changed)
        if changed:
            frames.write(frame, changed)
        if left is not None:
            passes.skip(iterator, last)
        self.tally.launches, self.tally.misses_in_a_row = self.tally.launches + 1, 0
        self.tally.compiled_units += last + 1
        self.tally.units_on_device += (last + 1) * (self.device is not None and self.device is self.machine.accelerator)
        self.tally.jumps += self.span.kind is not Kind.WHILE or has_ended
        self.pace.note_launch(last + 1, perf_counter() - start)
        if failure is not None:
            raise failure
        return (result,) if self.span.kind is Kind.TAIL else Jump.BREAK if has_ended else Jump.CONTINUE

    def _note_failure(self, refusal: RefusalError, count: int) -> None:
        tally, error = self.tally, refusal.error
        if error is None:
            tally.misses, tally.misses_in_a_row = tally.misses + 1, tally.misses_in_a_row + 1
            self.pace.is_growing = False
            return
        is_exit = type(error) is SideExitError
        tally.launches, tally.exits = tally.launches + 1, tally.exits + (not self.span.is_loop)
        self.pace.note_exit(min(max(error.passes, 0), count - 1) if is_exit else 0)
        reason = RefusalError(error.cause).reason if is_exit else refusal.reason
        if regions.LAST_PASS not in reason and not (
            is_exit and type(error.cause) in (KeyboardInterrupt, ListFullError)
        ):
            tally.exit_reason = reason


def _let_go(error: BaseException) -> None:
    """Errors and their frames refer to each other, and would keep the program's arrays until the collector runs."""
    chain: list[BaseException | None] = [error]
    for each in filter(None, chain):  # which grows as it goes
        traceback.clear_frames(each.__traceback__)
        chain += [
            x for x in (getattr(each, "error", None), *each.args[:1]) if isinstance(x, BaseException) and x not in chain
        ]


def _lowered(program: Program, call: JitCall) -> Any:
    call.load(program.outcome.written)
    lowered = program.trace(call).lower()
    for region in call.regions:
        region.release()
    return lowered


def _function(outline: regions.Outline, frame: FrameType, values: dict[str, Any], closure: Closure) -> FunctionType:
    known = _HELPERS | cells_of(closure) if closure else _HELPERS
    known = known | {name: CellType(values[name]) for name in outline.loaded if name in values}
    cells = [known[name] if name in known else CellType() for name in outline.code.co_freevars]
    return FunctionType(outline.code, frame.f_globals, None, None, tuple(cells))


def _obstacle(frame: FrameType, span: Span) -> str:
    """Why nothing compiled may run just now."""
    if sys.gettrace() is not None:
        return "a debugger, or a measure of coverage, follows its lines"
    if is_tracing() or context.active() is not None or (span.scope.is_module and frame.f_locals is not frame.f_globals):
        return "it runs inside one of JAX's transforms, or in a namespace of its own"
    if _warnings_may_raise() or not compiles_here():
        return "floating-point errors are to raise, and compiled code does not see them. Leave them as warnings"
    return ""


def _warnings_may_raise() -> bool:
    for action, message, category, module, line in warnings.filters:
        if issubclass(RuntimeWarning, category) and (action == "error" or not (message or module or line)):
            return action == "error"
    return False
