"""One traced signature of a `stridex.jit` function, and the forms in which the launcher runs it."""

import functools
import inspect
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
from jax.extend.core import Jaxpr, jaxprs_in_params

from stridex._access.transfer import adopt
from stridex._core.dtypes import convert_scalar
from stridex._core.errors import stale_capture
from stridex._runtime import checks, scopes
from stridex._runtime.journal import journalling, note_read, shared_scope
from stridex._runtime.launch import Executable, execute, interrupts_deferred, may_donate
from stridex._runtime.placement import Placement, common_placement, is_apart
from stridex._runtime.precision import UNCHANGED
from stridex._runtime.storage import Storage, next_serial, with_locks
from stridex._runtime.tracing import Trace, current_trace
from stridex._transforms.arguments import Call, Outcome
from stridex._transforms.body import Blueprint, run_body
from stridex._transforms.identities import check_unlinked
from stridex._transforms.references import rebuild_extents
from stridex._transforms.settling import packed
from stridex._tuning import native
from stridex._tuning.program import tuned


class OutdatedError(Exception):
    """Under other settings of JAX's, the function has turned out to do something else."""


class _UntracedError(Exception):
    """JAX wants to trace the function again, and storages are locked."""


class _Thread(threading.local):
    holds_locks = False


_thread = _Thread()


class _Label(str):
    """A parameter's name that may be any text. JAX takes the names in its messages from a function's signature."""

    def isidentifier(self) -> bool:
        return True


class Effects(NamedTuple):
    """What a program does besides computing its result, which decides how it is compiled and called."""

    written: tuple[int, ...]
    shardings: tuple[Placement, ...]
    calls_back: bool  # so it may fail at run time, which would destroy a donated buffer


class Program:
    def __init__(self, blueprint: Blueprint, call: Call, compiler_options: dict[str, object] | None) -> None:
        self.name = getattr(blueprint.function, "__name__", type(blueprint.function).__name__)
        self.compiler_options = compiler_options
        self.captures: list[tuple[weakref.ref[Storage], int]] = []  # with the version that each had when it was read
        self.pure = _as_pure_function(blueprint, call.operand_names(blueprint.function), self.name, self.captures)
        self.placements = [storage.placement for storage in call.storages]
        self.positions = slice(len(call.storages), len(call.storages) + blueprint.positions)  # among the operands
        self.mesh = common_placement(self.placements)
        self.jitted: dict[tuple[bool, bool], jax.stages.Wrapped] = {}
        self.donating: Executable | None = None
        before = checks.tally.checks
        self.outcome, self.effects = _examine(self._trace(jax.jit(self.pure), call))
        self.checked = checks.tally.checks > before
        has_flow = blueprint.needed is not None or self.outcome.rolls
        is_local = self.mesh is None and not any(self.effects.shardings) and all(map(_is_on_one_cpu, call.storages))
        self.is_tuned = has_flow and is_local and not self.effects.calls_back and jax.default_backend() == "cpu"
        self.fuses_loops = self.is_tuned

    def _trace(self, jitted: jax.stages.Wrapped, call: Call) -> Any:
        # A buffer may be donated by another thread at any time, but its type outlives it.
        operands = with_locks(call.storages, self._operands, call)
        with shared_scope():
            return jitted.trace(*operands)

    def trace(self, call: Call) -> Any:
        """JAX's `Traced` for what an outermost call runs."""
        traced = self._trace(self._jit(nested=False, donates=self.donates()), call)
        if _examine(traced)[1] != self.effects:
            raise OutdatedError
        return traced

    def donates(self) -> bool:
        return not self.effects.calls_back and may_donate()

    def _operands(self, call: Call) -> list[object]:
        return [*(storage.buffer_on(self.mesh) for storage in call.storages), *call.other_operands()]

    def _jit(self, *, nested: bool, donates: bool) -> jax.stages.Wrapped:
        if (nested, donates) not in self.jitted:
            written, asked, _ = self.effects
            kept = [None if nested or is_apart(self.placements[n], self.mesh) else self.placements[n] for n in written]
            options: dict[str, Any] = {} if nested else {"keep_unused": True, "compiler_options": self.compiler_options}
            if any(sharding is not None for sharding in (*kept, *asked)):
                count = len(self.outcome.storages)
                options["out_shardings"] = (*kept, (list(asked[:count]), None, list(asked[count:]), None))
            function = self.pure if nested or not self.outcome.extents else _packing(self.pure, self.positions)
            function = tuned(function, fuses_loops=self.fuses_loops) if self.is_tuned and not nested else function
            self.jitted[nested, donates] = jax.jit(function, donate_argnums=written if donates else (), **options)
        return self.jitted[nested, donates]

    def run(self, call: Call, compiled: Callable[..., object] | None = None) -> object:
        """Call the program, or what was `compiled` from `trace`, and hand back what it did."""
        trace, outcome = current_trace(), self.outcome
        targets = [call.storages[number] for number in outcome.written]
        self._check_captures(targets, trace)
        if trace is not None:
            check_unlinked(targets, call.storages)
        for number, dtype in outcome.conversions:
            convert_scalar(call.objects[number], dtype)  # raises if it does not fit, as it would eagerly
        with interrupts_deferred() if outcome.changes or call.regions else UNCHANGED:
            arguments = [*call.storages, *call.other_operands()]
            (rest,) = self._launch(call, arguments, compiled, trace)
            *results, (outcome,) = rest
            for number in outcome.read_back if trace is not None else ():
                call.storages[number].begin_read(trace)
            return call.hand_back(outcome, *results, nested=trace is not None)

    def _launch(self, call: Call, arguments: list[object], compiled: Callable[..., object] | None, trace: Trace) -> Any:
        try:
            if trace is None and self.donates():
                return self._run_donating(call, arguments, compiled)
            return self._run_unlocked(arguments, compiled, trace)
        except jax.errors.JaxRuntimeError as error:
            if not (self.fuses_loops and native.is_refusal(error)):
                raise
        self.fuses_loops, self.jitted, self.donating = False, {}, None
        return self._launch(call, arguments, compiled, trace)

    def _check_captures(self, targets: Sequence[Storage], trace: Trace) -> None:
        for reference, version in self.captures:
            if (storage := reference()) is not None:
                if storage.version != version or storage in targets:
                    raise stale_capture(self.name)
                scopes.note_frozen(storage, self.name)
                note_read(storage, trace)  # for a stridex.jit further out, which will not trace this one again

    def _run_donating(self, call: Call, arguments: list[object], compiled: Callable[..., object] | None) -> Any:
        """Storages stay locked throughout, so the user's code must have been traced beforehand."""
        if self.donating is None:
            self.donating = Executable(self._jit(nested=False, donates=True), self.outcome.written, True, self.mesh)
        executable = self.donating if compiled is None else Executable(compiled, self.outcome.written, True, self.mesh)
        try:
            _thread.holds_locks = True
            return execute(executable, arguments, None)
        except _UntracedError:
            executable.warm.clear()
        finally:
            _thread.holds_locks = False
        self.trace(call)
        return execute(executable, arguments, None)

    def _run_unlocked(self, arguments: list[object], compiled: Callable[..., object] | None, trace: Trace) -> Any:
        jitted = compiled or self._jit(nested=trace is not None, donates=False)

        def checked(*operands: object) -> object:
            with checks.collecting() if self.checked else UNCHANGED:  # under an eager grad or vmap, they run here too
                results: Any = jitted(*operands) if trace is not None else jax.block_until_ready(jitted(*operands))
            (outcome,) = results[-1][-1]
            if outcome.written != self.effects.written:
                raise OutdatedError
            return results

        checks.tally.checks += self.checked and trace is not None
        return execute(Executable(checked, self.outcome.written, mesh=self.mesh, unlocked=True), arguments, trace)


def _as_pure_function(
    blueprint: Blueprint, names: Sequence[str], name: str, captures: list[tuple["weakref.ref[Storage]", int]]
) -> Callable[..., object]:
    """`run_body` as a function of the operands, which JAX takes for the user's own."""

    @functools.wraps(blueprint.function, updated=())
    def pure(*operands: jax.Array) -> object:
        if _thread.holds_locks:
            raise _UntracedError
        first = next_serial()
        with journalling() as journal:
            results = run_body(blueprint, operands)
        # A constant that is made here may be kept, and written later.
        captures.extend((weakref.ref(s), v) for s, v in journal.versions.items() if s.serial < first or not s.traced)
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
        for number, extents in next(iter(outcomes)).extents:
            buffers[number] = packed(buffers[number], rebuild_extents(extents, places))
        return *written, (buffers, positions, leaves, outcomes)

    return packing


def _is_on_one_cpu(storage: Storage) -> bool:
    return not storage.sharded and storage.backend.host_memory


def _examine(traced: Any) -> tuple[Outcome, Effects]:
    (outcome,) = traced.out_info[-1][-1]
    calls_back = bool(traced.jaxpr.effects) or _has_callback(traced.jaxpr)
    return outcome, Effects(outcome.written, outcome.shardings, calls_back)


def _has_callback(jaxpr: Jaxpr) -> bool:
    """A pure callback and a foreign function have no effect to show for themselves."""
    pending, seen = [jaxpr], set()
    while pending:
        for equation in pending.pop().eqns:
            if equation.primitive.name in ("pure_callback", "ffi_call"):
                return True
            for inner in jaxprs_in_params(equation.params):
                if id(inner) not in seen:
                    seen.add(id(inner))
                    pending.append(inner)
    return False
