"""One traced signature of a `stridex.jit` function, and the forms in which the launcher runs it."""

import contextlib
import functools
import inspect
import itertools
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from stridex._access.transfer import adopt
from stridex._core.dtypes import convert_scalar
from stridex._core.errors import ListFullError, SideExitError, TraceError
from stridex._runtime import checks, interrupts, stopping
from stridex._runtime.donation import may_donate
from stridex._runtime.journal import journalling, note_read, shared_scope
from stridex._runtime.kernels import COMPILER_OPTIONS
from stridex._runtime.launch import Executable, execute
from stridex._runtime.placement import Placement, common_placement, is_apart, moved_to
from stridex._runtime.precision import UNCHANGED
from stridex._runtime.recycling import LargeResults
from stridex._runtime.signals import interrupts_deferred
from stridex._runtime.storage import Storage, with_locks
from stridex._runtime.trace_state import begin_read, next_serial
from stridex._transforms.adoption import check_unshared
from stridex._transforms.arguments import JitCall
from stridex._transforms.concretizing import packed
from stridex._transforms.effects import Sent
from stridex._transforms.guards import ReadSet
from stridex._transforms.identities import check_unlinked
from stridex._transforms.naming import operand_names
from stridex._transforms.options import Options
from stridex._transforms.outcome import Outcome, ResultBuilder, effects_of
from stridex._transforms.packing import run_body
from stridex._transforms.places import holder_of
from stridex._transforms.references import rebuild_extents
from stridex._transforms.refusals import RefusalError
from stridex._transforms.rewriter.context import Signal
from stridex._transforms.schedule import EarlyResults
from stridex._transforms.streams import drawing
from stridex._tuning import native
from stridex._tuning.jaxprs import can_rebuild, check_runs_on, has_callback
from stridex._tuning.program import Tuning, tuned

T = TypeVar("T")

_next_use = itertools.count().__next__


class OutdatedError(Exception):
    """JAX has traced the function again, under other settings, and it no longer matches this program."""


class AbandonedError(Exception):
    """A launch has failed for its one argument, an error that Python need not meet, and has left no trace."""

    def refuse_unless_full(self, results: EarlyResults) -> None:
        """Leave the call to Python. But if a list was full, a program with more room can make it."""
        if type(self.args[0]) is not ListFullError:
            raise RefusalError(self.args[0], results) from None


class LateError(Exception):
    """The output of a speculative launch could not be written. Its arguments are that error, and the result."""


class UntracedError(Exception):
    """JAX wants to trace the function again, and storages are locked."""


class _ProgramState(threading.local):
    holds_locks = False
    serving: tuple[JitCall, EarlyResults] | None = None  # the running call, in case JAX traces its program again


_thread = _ProgramState()


class _Label(str):
    """A parameter's name that may be any text. JAX takes the names in its messages from a function's signature."""

    def isidentifier(self) -> bool:
        return True


class LaunchSpec(NamedTuple):
    """What a program does besides computing its result, which decides how it is compiled and called."""

    written: tuple[int, ...]
    shardings: tuple[Placement, ...]
    calls_back: bool  # so it may fail at run time, which would destroy a donated buffer


class Program:
    def __init__(self, function: Callable[..., object], call: JitCall, results: EarlyResults) -> None:
        self.name = getattr(function, "__name__", type(function).__name__)
        self.options, self.last_used, self.finds = call.options, 0, 0
        self.captures: list[tuple[weakref.ref[Storage], int]] = []  # with the version that each had when it was read
        self.pure = _as_pure_function(function, operand_names(call), self.name, self.captures)
        self.placements = [storage.placement for storage in call.storages]
        self.positions = slice(len(call.storages), len(call.storages) + len(call.positions))  # among operands
        self.mesh = common_placement(self.placements)
        self.jitted: dict[tuple[bool, ...], jax.stages.Wrapped] = {}
        self.donating: dict[bool, Executable] = {}  # by whether it takes spare buffers
        self.takes_flag = self.may_be_stopped = (
            call.may_be_stopped
        )  # until the trace has shown whether it looks at the flag
        call.load(is_traced_only=True)
        senders, _thread.serving, outer = checks.tally.senders, (call, results), _thread.serving
        try:
            traced = self._trace(jax.jit(self.pure), call)
        finally:
            _thread.serving = outer
        self.outcome, self.launch_spec = _examine(traced)
        check_runs_on(call.backend, traced.jaxpr)
        self.may_fill_up = any(isinstance(report(0, 0), ListFullError) for report in self.outcome.reports)
        self.has_effects = bool(traced.jaxpr.effects)
        self.receives = checks.tally.senders > senders
        self.may_be_stopped = stopping.interruption in self.outcome.reports
        self.changes_objects = any(each.changes or each.flags for each in self.outcome.exits)
        self.hands_back = self.changes_objects or bool(call.regions)
        is_local = self.mesh is None and not any([*self.launch_spec.shardings, *[s.sharded for s in call.storages]])
        has_flow = call.options.control_flow or self.outcome.has_bodies
        is_tuned = has_flow and is_local and not self.has_effects and can_rebuild(traced.jaxpr)
        self.tuning = Tuning.of(traced.jaxpr) if is_tuned else None
        self.compiler_options = self.tuning.compiler_options if self.tuning and call.backend.name == "cpu" else {}
        is_free = (
            self.tuning is not None and call.trace is None and not (any(self.placements) or self.options.speculates)
        )
        self.large = LargeResults([kind[:2] for kind in self.outcome.storages if is_free])
        written = [call.storages[number] for number in self.outcome.written]
        self.writes_in_place = not {region.storage for region in call.regions}.issuperset(written)
        if any(reference() in written for reference, _ in self.captures):
            raise TraceError(f"{self.name} writes to an array that a library, or a function under `jax.jit`, reads too")

    def guards_hold(self, call: JitCall) -> bool:
        """Whether all that the trace read directly, and not through its copies, is still the same."""
        for reference, version in self.captures:
            if (storage := reference()) is not None and (storage.version != version or self._writes(call, storage)):
                return False
        outcome = self.outcome
        for number, id_guards in outcome.id_guards:
            value = call.objects[number] if number < len(call.objects) else None
            if holder_of(value) is not id_guards.value:
                return False
        return not outcome.guarded or ReadSet(outcome.guarded, call.package).state == outcome.guarded_state

    def wants_matcher(self) -> bool:
        """True on hits 1, 4, 16...: a matcher costs several calls to make, and signatures may evict each other."""
        self.finds += 1
        return self.finds.bit_count() == 1 and self.finds.bit_length() % 2 == 1

    def _writes(self, call: JitCall, storage: Storage) -> bool:
        return storage in call.storages and call.storages.index(storage) in self.outcome.written

    def serve(self, action: Callable[["Program", JitCall], T], call: JitCall, results: EarlyResults) -> T:
        self.last_used = _next_use()
        outer, _thread.serving = _thread.serving, (call, results)
        try:
            return action(self, call)
        except Signal:
            raise OutdatedError from None
        finally:
            _thread.serving = outer

    def _trace(self, jitted: jax.stages.Wrapped, call: JitCall) -> Any:
        # A buffer may be donated by another thread at any time, but its type outlives it.
        operands = with_locks(call.storages, self._operands, call)
        with shared_scope():
            return jitted.trace(*operands)

    def trace(self, call: JitCall) -> Any:
        """JAX's `Traced` for what an outermost call runs."""
        traced = self._trace(self._jit(nested=False, donates=self.donates()), call)
        if _examine(traced)[1] != self.launch_spec:
            raise OutdatedError
        return traced

    def donates(self) -> bool:
        is_atomic = (self.options.check_bounds and self.outcome.reports) or (self.may_fill_up and self.writes_in_place)
        return not (self.launch_spec.calls_back or is_atomic) and may_donate()

    def _operands(self, call: JitCall) -> list[object]:
        buffers = [moved_to(self.mesh, storage.placement, storage.current) for storage in call.storages]
        return [*buffers, *self._other_operands(call)]

    def _other_operands(self, call: JitCall) -> list[object]:
        return [*call.other_operands(), *([interrupts.stop_flag()] if self.may_be_stopped else [])]

    def _jit(self, *, nested: bool, donates: bool, recycles: bool = False) -> jax.stages.Wrapped:
        if (key := (nested, donates, recycles)) not in self.jitted:
            written, asked, _ = self.launch_spec
            kept = [None if nested or is_apart(self.placements[n], self.mesh) else self.placements[n] for n in written]
            compiling = COMPILER_OPTIONS | self.compiler_options | (self.options.compiler_options or {})
            options: dict[str, Any] = {} if nested else {"keep_unused": True, "compiler_options": compiling}
            if any(sharding is not None for sharding in (*kept, *asked)):
                count = len(self.outcome.storages)
                options["out_shardings"] = (*kept, (list(asked[:count]), None, list(asked[count:]), None))
            function = self.pure if nested or not self.outcome.extents else _packing(self.pure, self.positions)
            function = tuned(function, self.tuning) if self.tuning and not nested else function
            function = _in_background(function) if self.may_be_stopped else function
            function = _without_flag(function) if self.takes_flag and not self.may_be_stopped else function
            if recycles:  # the spares come last, as the results that take their memory do
                written = (*written, len(inspect.signature(function).parameters))
                function = functools.partial(_ignoring_last, function)
            self.jitted[key] = jax.jit(function, donate_argnums=written if donates else (), **options)
        return self.jitted[key]

    def run(self, call: JitCall, compiled: Callable[..., object] | None = None) -> object:
        """Call the program, or what was `compiled` from `trace`, and hand back what it did."""
        trace, outcome, launch = call.trace, self.outcome, Launch(self.options, may_start_again=call.has_fallback)
        start = time.perf_counter()
        with interrupts_deferred() if self.hands_back and not self.may_be_stopped else UNCHANGED:
            try:
                with drawing([stream for stream, _ in call.streams.values()]) if call.streams else UNCHANGED:
                    parts, outcome, record = self._start(call, compiled, launch)
            except Exception as error:
                is_full = isinstance(error, ListFullError) and trace is None
                is_callbacks = self.launch_spec.calls_back and launch.has_begun and error is not launch.error
                is_callbacks &= not self.options.speculates
                if not (launch.may_start_again or is_full) or is_callbacks or isinstance(error, OutdatedError):
                    raise
                for region in call.regions if type(error) is SideExitError else ():
                    region.release()
                raise AbandonedError(error) from None
            builder = ResultBuilder(call, outcome, *parts)
            if self.large.sizes:
                self.large.note(builder.storages[len(call.storages) :], time.perf_counter() - start)
                builder.is_recycling = self.large.is_worth_it
            if self.hands_back:
                with interrupts_deferred() if self.may_be_stopped else UNCHANGED:
                    builder.change_state(launch.failure)
        if outcome.deferred or launch.sent:
            try:
                builder.perform_effects(launch.failure, launch.sent)
            except Exception as error:
                if self.options.speculates:
                    raise LateError(error, builder.result()) from None
                raise
        if (raised := launch.error or call.error) is not None:
            raise raised
        if trace is not None and isinstance(record, jax.core.Tracer):
            checks.raise_after_call(record, outcome.reports)
        result = builder.result()
        for region in call.regions:
            region.release()
        return result

    def _start(self, call: JitCall, compiled: Callable[..., object] | None, launch: "Launch") -> Any:
        """Launch the program, and wait for it if the caller must. Of the caller's objects only arrays change."""
        trace, outcome = call.trace, self.outcome
        if trace is not None:
            check_unlinked([call.storages[number] for number in outcome.written], call.storages)
            for storage in filter(None, (reference() for reference, _ in self.captures)):
                note_read(storage, trace)
        if outcome.written:
            check_unshared(call.regions, call.storages, outcome.written)
        for number, dtype in outcome.conversions:
            convert_scalar(call.objects[number], dtype)  # raises if it does not fit, as it would eagerly
        call.load(outcome.written)
        launch.may_start_again &= not (self.has_effects or (self.writes_in_place and self.donates()))
        launch.has_begun = True
        (rest,) = self._launch(call, [*call.storages, *self._other_operands(call)], compiled, launch)
        *parts, (outcome,) = rest
        for number in outcome.read_back if trace is not None else ():
            begin_read(call.storages[number], trace)
        record = parts[-1][-1] if outcome.reports else None
        launch.read(record, outcome, may_be_stopped=self.may_be_stopped)
        if call.regions and trace is None:  # XLA reads late, and the caller is about to have its arrays back
            jax.block_until_ready([parts, [call.storages[number].buffer for number in outcome.written]])
        if self.options.speculates:
            for effect, leaves, _ in effects_of(outcome, parts[-1], 0, launch.sent):
                if effect.thunk.name == "print":
                    effect.thunk.rehearse(call.objects.__getitem__, leaves)
        launch.may_start_again = False
        with interrupts_deferred() if self.may_be_stopped else UNCHANGED:
            for region in call.regions:
                if region.storage.version:
                    region.write_back()
        return parts, outcome, record

    def _launch(
        self, call: JitCall, arguments: list[object], compiled: Callable[..., Any] | None, launch: "Launch"
    ) -> Any:
        try:
            if call.trace is None and self.donates():
                return self._run_donating(call, arguments, compiled)
            return self._run_unlocked(call, arguments, compiled, launch)
        except jax.errors.JaxRuntimeError as error:
            if not (self.tuning and self.tuning.fuses_loops and native.is_refusal(error)):
                raise
        self.tuning, self.jitted, self.donating = self.tuning._replace(fuses_loops=False), {}, {}
        return self._launch(call, arguments, compiled, launch)

    def donating_executable(self, *, recycles: bool = False) -> Executable:
        if recycles not in self.donating:
            jitted = self._jit(nested=False, donates=True, recycles=recycles)
            self.donating[recycles] = Executable(jitted, self.outcome.written, True, self.mesh)
        return self.donating[recycles]

    def _run_donating(self, call: JitCall, arguments: list[object], compiled: Callable[..., object] | None) -> Any:
        if compiled is not None:
            executable = Executable(compiled, self.outcome.written, True, self.mesh)
        elif spares := self.large.spares():
            executable, arguments = self.donating_executable(recycles=True), [*arguments, spares]
        else:
            executable = self.donating_executable()
        try:
            return run_traced(executable, arguments)
        except UntracedError:
            self.trace(call)
        return execute(executable, arguments, None)

    def _run_unlocked(
        self, call: JitCall, arguments: list[object], compiled: Callable[..., Any] | None, launch: "Launch"
    ) -> Any:
        is_outermost = call.trace is None
        jitted = compiled or self._jit(nested=not is_outermost, donates=False)

        def checked(*operands: object) -> object:
            # Under an eager grad or vmap, callbacks run here too.
            with checks.receiving() if self.receives else contextlib.nullcontext(list[Any]()) as inbox:
                results: Any = jitted(*operands)
                *_, leaves, (outcome,) = results[-1]
                if is_outermost:
                    launch.read(leaves[-1] if outcome.reports else None, outcome, may_be_stopped=True)
                    jax.block_until_ready(results)
            sent = [each for each in inbox if type(each) is Sent]  # a gradient repeats some
            launch.sent = list({id(each) if each.number is None else each.number: each for each in sent}.values())
            if outcome.written != self.launch_spec.written:
                raise OutdatedError
            # An error under one of JAX's transforms did not stop the program, so its writes are discarded.
            errors = [each for each in inbox if type(each) is not Sent]
            for error in filter(None, [launch.error if errors or self.options.check_bounds else None, *errors]):
                launch.may_start_again = False
                raise error
            return results

        executable = Executable(checked, self.outcome.written, mesh=self.mesh, unlocked=True)
        return execute(executable, arguments, call.trace)


def run_traced(executable: Executable, arguments: list[object]) -> Any:
    """Storages stay locked throughout, so the user's code must have been traced beforehand."""
    try:
        _thread.holds_locks = True
        return execute(executable, arguments, None)
    except UntracedError:
        executable.warm.clear()
        raise
    finally:
        _thread.holds_locks = False


class Launch:
    """How one run of a program has ended."""

    has_begun = False
    failure = 0  # the number of the check that has failed
    error: BaseException | None = None
    sent: Sequence[Sent] = ()

    def __init__(self, options: Options, *, may_start_again: bool) -> None:
        self.options = options
        self.may_start_again = may_start_again  # as Python, since nothing that the caller can see has changed

    def read(self, record: Any, outcome: Outcome, *, may_be_stopped: bool) -> None:
        if record is None or isinstance(record, jax.core.Tracer) or self.error is not None:
            return
        interruption = interrupts.wait(record) if may_be_stopped else None
        self.failure, first, second = np.asarray(record).tolist()
        report = outcome.reports[self.failure - 1] if self.failure else None
        self.error = interruption or (report and report(first, second))
        if self.error is not None and self.options.speculates:
            raise SideExitError(self.error, first)
        is_pythons = interruption or not (isinstance(self.error, TraceError) or report in outcome.doubtful)
        if self.error is not None and ((self.may_start_again and not is_pythons) or type(self.error) is ListFullError):
            raise self.error


def _as_pure_function(
    function: Callable[..., object], names: Sequence[str], name: str, captures: list[tuple["weakref.ref[Storage]", int]]
) -> Callable[..., object]:
    """`run_body` as a function of the operands, with the user's names for JAX's messages."""

    @functools.wraps(function, updated=())
    def pure(*operands: jax.Array) -> object:
        if _thread.holds_locks:
            raise UntracedError
        assert _thread.serving is not None
        first = next_serial()
        with journalling() as journal:
            results = run_body(_thread.serving[0].walked(), _thread.serving[1], operands)
        # A constant that is made here may be kept, and written later.
        captures.extend(
            (weakref.ref(s), v) for s, v in journal.versions.items() if s.tracing.serial < first or not s.traced
        )
        return results

    labels = [_Label(each if each not in names[:place] else f"{each}#{place}") for place, each in enumerate(names)]
    parameters = [inspect.Parameter(label, inspect.Parameter.POSITIONAL_ONLY) for label in labels]
    pure.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    pure.__name__ = name
    return pure


def _packing(pure: Callable[..., object], given: slice) -> Callable[..., object]:
    """`pure` for an outermost call, whose results of traced length must leave as eager ones."""
    inner = jax.jit(pure, inline=True)  # so that its trace is reused

    @functools.wraps(pure)
    def packing(*operands: jax.Array) -> object:
        *written, (buffers, positions, leaves, outcomes) = inner(*operands)
        places = list(map(adopt, (*operands[given], *positions)))
        with stopping.keeping(stopping.Failures(rooted=True)):  # so that 64 bits are kept
            for number, extents in next(iter(outcomes)).extents:
                buffers[number] = packed(buffers[number], rebuild_extents(extents, places))
        return *written, (buffers, positions, leaves, outcomes)

    return packing


def _without_flag(function: Callable[..., Any]) -> Callable[..., object]:
    """For a `function` that never looks at its last operand, since each operand adds to the cost of a launch."""
    inner = jax.jit(function, inline=True)  # so that its trace is reused

    @functools.wraps(function)
    def shorter(*operands: jax.Array) -> object:
        return inner(*operands, jnp.zeros_like(interrupts.stop_flag()))

    signature = inspect.signature(function)
    shorter.__signature__ = signature.replace(parameters=list(signature.parameters.values())[:-1])  # type: ignore[attr-defined]
    return shorter


def _ignoring_last(function: Callable[..., Any], *operands: object) -> object:
    return function(*operands[:-1])


def _in_background(function: Callable[..., Any]) -> Callable[..., object]:
    """`function`, dispatched asynchronously, so that Ctrl-C can interrupt the wait for it."""

    @functools.wraps(function)
    def asynchronous(*operands: jax.Array) -> object:
        results = function(*operands)
        leaves = results[-1][2]
        leaves[-1] = interrupts.in_background(operands[-1], leaves[-1])
        return results

    return asynchronous


def _examine(traced: Any) -> tuple[Outcome, LaunchSpec]:
    (outcome,) = traced.out_info[-1][-1]
    calls_back = bool(traced.jaxpr.effects) or has_callback(traced.jaxpr)
    return outcome, LaunchSpec(outcome.written, outcome.shardings, calls_back)
