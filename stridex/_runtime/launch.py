"""The launcher. It locks storages for a call, donates their buffers, and stores what was written."""

import contextlib
import functools
import importlib
import signal
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, repeat, starmap
from typing import Any

import jax

from stridex._runtime.journal import shared_scope
from stridex._runtime.placement import Placement, is_apart, put
from stridex._runtime.precision import UNCHANGED, with_x64
from stridex._runtime.storage import Storage, with_locks
from stridex._runtime.tracing import Trace

_config: Any = jax.config  # its options are typed only in later versions of JAX
_debug_nans, _debug_infs = jax.debug_nans, jax.debug_infs
_BUFFER = repeat("buffer")
_UNLOCKED_ATTEMPTS = 3
_signals: Any = importlib.import_module("_signal")  # `signal` wraps these in enums, at ten times the cost
_SIGNALS = sorted(map(int, signal.valid_signals()))
_late: list[contextlib.ExitStack] = []  # deferrals that began in the middle of the main thread's call
# Calls that run unlocked take turns at a target, so that they do not make each other start again.
_turns = weakref.WeakKeyDictionary[Storage, threading.RLock]()


@dataclass(eq=False)
class Executable:
    """A compiled function, and how it treats its arguments: a kernel, or a program of `stridex.jit`."""

    function: Callable[..., Any]  # its results start with the new buffers of the targets
    targets: tuple[int, ...] = ()  # the places of the arguments that it writes
    donates: bool = False
    mesh: Placement = None  # where the arguments must be brought
    widens: bool = False  # x64 must be on around the call
    unlocked: bool = False  # it may run the user's code, which may wait for a thread that needs its storages
    bare: bool = False  # it returns the buffer of its one target, and no tuple
    warm: set[tuple[type, ...]] = field(default_factory=set)  # the types of arguments that it has been called with
    has_raised: bool = False  # after that, JAX may take each call through its Python code


def execute(executable: Executable, arguments: Sequence[Any], trace: Trace) -> Any:
    """Call with each storage's buffer in its place. Gives the results that do not go into a target."""
    storages = []
    for argument in arguments:  # quicker than a comprehension, for so few
        if type(argument) is Storage:
            storages.append(argument)
    if executable.unlocked:
        return _run_unlocked(executable, arguments, storages, trace)
    if executable.widens:
        with with_x64():
            return with_locks(storages, _run, executable, arguments, trace)
    if len(storages) == 1:
        with storages[0].lock:
            return _run(executable, arguments, trace)
    return with_locks(storages, _run, executable, arguments, trace)


def _take(executable: Executable, arguments: Sequence[Any], trace: Trace) -> tuple[list[Storage], list[object]]:
    """The targets, and the buffers to pass. Call with the locks held."""
    targets, buffers, mesh = [], [], executable.mesh
    for place in executable.targets:
        target = arguments[place]
        if trace is not None or target.traced:
            target.check_write(trace)
        if target.resident and executable.donates and not target.shared and mesh is None:
            target.hold(target.buffer, shared=True)  # passing it costs a fraction of moving it first
        else:
            target.leave_host() if target.resident else None
            if target.shared and executable.donates:  # someone else may hold the buffer, so go on with a copy
                target.hold(jax.device_put(target.buffer, may_alias=False), shared=False)
        targets.append(target)
    for argument in arguments:
        if type(argument) is Storage:
            if trace is not None or argument.traced:
                argument.begin_read(trace)
            if argument.resident:
                argument.lend()
            argument = argument.buffer if mesh is None else argument.buffer_on(mesh)
        buffers.append(argument)
    return targets, buffers


def _call(executable: Executable, buffers: list[object], trace: Trace) -> Any:
    with UNCHANGED if trace is None else shared_scope():
        return executable.function(*buffers)


def _run(executable: Executable, arguments: Sequence[object], trace: Trace) -> Any:
    targets, buffers = _take(executable, arguments, trace)
    if not targets:
        return executable.function(*buffers) if trace is None else _call(executable, buffers, trace)
    if not executable.donates:
        return _commit(executable, targets, iter([_call(executable, buffers, trace)]), trace)
    call = starmap(executable.function, (buffers,))
    if (types := tuple(map(type, buffers))) in executable.warm and not executable.has_raised:
        return _donate(executable, targets, call)
    with interrupts_deferred():  # a first call goes through JAX's Python code
        rest = _donate(executable, targets, call)
        executable.warm.add(types)
    return rest


def _donate(executable: Executable, targets: list[Storage], call: Iterator[Any]) -> list[object]:
    try:
        return _commit(executable, targets, call, None)
    except BaseException:
        executable.has_raised = True
        raise
    finally:
        if _late:
            _end_late_deferrals()


def _run_unlocked(executable: Executable, arguments: Sequence[Any], storages: list[Storage], trace: Trace) -> object:
    """Store nothing until the call has succeeded. If another thread wrote to a target meanwhile, start again."""
    targets: list[Storage] = [arguments[place] for place in executable.targets]

    def lend() -> tuple[list[object], list[int]]:
        for storage in storages:
            storage.shared = True
        return _take(executable, arguments, trace)[1], [target.version for target in targets]

    def commit_if_unchanged(results: Sequence[object], versions: list[int]) -> list[object] | None:
        unchanged = versions == [target.version for target in targets]
        return _commit(executable, targets, iter([results]), trace) if unchanged else None

    def attempt() -> list[object] | None:
        buffers, versions = with_locks(storages, lend)
        return with_locks(targets, commit_if_unchanged, _call(executable, buffers, trace), versions)

    with contextlib.ExitStack() as turns:
        for target in sorted(targets, key=id):
            turns.enter_context(_turns.setdefault(target, threading.RLock()))
        for _ in range(_UNLOCKED_ATTEMPTS):
            if (rest := attempt()) is not None:
                return rest
        return with_locks(storages, attempt)


def _commit(executable: Executable, targets: list[Storage], call: Iterator[Any], trace: Trace) -> list[object]:
    """Give the locked targets their new buffers, from the one item of `call`, and return what follows those."""
    results = call if executable.bare else chain.from_iterable(call)
    if trace is not None:
        for target in targets:
            target.replace(next(results), trace, shared=True)
        return list(results)
    aliased = not executable.donates and jit_is_disabled()
    for target in targets:
        target.version += 1
    # C iterators make the call and assign its results. No bytecode runs in between, so Ctrl-C cannot come there.
    any(map(setattr, targets, _BUFFER, results))
    for target in targets:
        if target.placement is None and target.buffer.committed:  # it has followed a pinned operand, or a mesh
            target.hold(target.buffer, shared=False)
        elif executable.mesh is not None and is_apart(target.placement, executable.mesh):
            target.hold(put(target.buffer, target.placement), shared=False)
        target.shared = aliased
    return [] if executable.bare else list(results)


def jit_is_disabled() -> bool:
    """Then a function that does nothing hands back its operand's own buffer."""
    disabled: bool = _config.jax_disable_jit
    return disabled


def may_donate() -> bool:
    """JAX's checks for NaN and infinity raise after a call, when a donated buffer is already gone."""
    return not (_config.jax_disable_jit or _debug_nans.value or _debug_infs.value)


@contextlib.contextmanager
def interrupts_deferred() -> Iterator[None]:
    """The handlers of signals, any of which may raise as Ctrl-C's does, run at the end of this block."""
    if not _gets_signals():
        yield
        return
    found = list(map(_signals.getsignal, _SIGNALS))
    handlers = dict(compress(zip(_SIGNALS, found, strict=True), map(callable, found)))
    caught: dict[int, object] = {}
    deferring = True

    def stand_in(number: int, frame: object) -> None:
        if deferring:
            caught[number] = frame
        else:  # another handler has raised before this one was put back
            handlers[number](number, frame)

    try:
        for number in handlers:
            _signals.signal(number, stand_in)
        yield
    finally:
        deferring = False
        for number, handler in handlers.items():
            if _signals.getsignal(number) is stand_in:
                _signals.signal(number, handler)
        if caught:
            with contextlib.ExitStack() as pending:  # each runs, whatever those before it raise
                for number in reversed(caught):
                    pending.callback(handlers[number], number, caught[number])


def deferring_when_traced(body: Callable[..., Any]) -> Callable[..., Any]:
    """For a donating function. If JAX traces it in a call that seemed warm, that call goes through Python after all."""

    @functools.wraps(body)
    def traced(*arguments: object) -> Any:
        if _gets_signals():
            _late.append(deferral := contextlib.ExitStack())
            deferral.enter_context(interrupts_deferred())
        return body(*arguments)

    return traced


def _end_late_deferrals() -> None:
    while _late and _gets_signals():
        _late.pop().close()


def _gets_signals() -> bool:
    return threading.current_thread() is threading.main_thread()
