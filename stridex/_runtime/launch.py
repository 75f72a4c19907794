"""The launcher. It alone locks storages for a call, donates their buffers, and stores what was written."""

import contextlib
import signal
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat, starmap
from typing import Any

import jax

from stridex._runtime.journal import shared_scope
from stridex._runtime.placement import Placement, is_apart, put
from stridex._runtime.precision import with_x64
from stridex._runtime.storage import Storage, with_locks
from stridex._runtime.tracing import Trace

_config: Any = jax.config  # its options are typed only in later versions of JAX
_UNLOCKED_ATTEMPTS = 3
# Calls that run unlocked take turns at a target, so that they do not make each other start again.
_turns = weakref.WeakKeyDictionary[Storage, threading.RLock]()


@dataclass(eq=False)
class Executable:
    """A compiled function, and how it treats its arguments: a kernel, or a program of `stridex.jit`."""

    function: Callable[..., Any]  # if there are targets, it returns a tuple that starts with their new buffers
    targets: tuple[int, ...] = ()  # the places of the arguments that it writes
    donates: bool = False
    mesh: Placement = None  # where the arguments must be brought
    widens: bool = False  # x64 must be on around the call
    unlocked: bool = False  # it may run the user's code, which may wait for a thread that needs its storages
    warm: set[type] = field(default_factory=set)  # the types of last argument that it has been called with


def execute(executable: Executable, arguments: Sequence[object], trace: Trace) -> Any:
    """Call with each storage's buffer in its place. Gives the results that do not go into a target."""
    storages = [argument for argument in arguments if type(argument) is Storage]
    if executable.unlocked:
        return _run_unlocked(executable, arguments, storages, trace)
    action = _run_donating if executable.donates else _run
    if executable.widens:
        with with_x64():
            return with_locks(storages, action, executable, arguments, storages, trace)
    return with_locks(storages, action, executable, arguments, storages, trace)


def _targets(executable: Executable, arguments: Sequence[Any], trace: Trace) -> list[Storage]:
    targets = []
    for place in executable.targets:
        arguments[place].check_write(trace)
        targets.append(arguments[place])
    return targets


def _buffers(mesh: Placement, arguments: Sequence[object], storages: list[Storage], trace: Trace) -> list[object]:
    for storage in storages:
        if trace is not None or storage.traced:
            storage.begin_read(trace)
    if mesh is None:
        return [a.buffer if type(a) is Storage else a for a in arguments]
    return [a.buffer_on(mesh) if type(a) is Storage else a for a in arguments]


def _call(executable: Executable, buffers: list[object], trace: Trace) -> Any:
    if trace is None:
        return executable.function(*buffers)
    with shared_scope():
        return executable.function(*buffers)


def _run(executable: Executable, arguments: Sequence[object], storages: list[Storage], trace: Trace) -> Any:
    if not executable.targets:
        return _call(executable, _buffers(executable.mesh, arguments, storages, trace), trace)
    targets = _targets(executable, arguments, trace)
    results = _call(executable, _buffers(executable.mesh, arguments, storages, trace), trace)
    return _commit(executable, targets, [results], trace)


def _run_donating(executable: Executable, arguments: Sequence[object], storages: list[Storage], _: Trace) -> object:
    targets = _targets(executable, arguments, None)
    for target in targets:
        if target.shared:  # someone else may hold the buffer, so go on with a copy
            target.hold(jax.device_put(target.buffer, may_alias=False), shared=False)
    call = starmap(executable.function, (_buffers(executable.mesh, arguments, storages, None),))
    if not targets or type(arguments[-1]) in executable.warm:
        return _commit(executable, targets, call, None)
    with interrupts_deferred():  # a first call goes through JAX's Python code
        rest = _commit(executable, targets, call, None)
    executable.warm.add(type(arguments[-1]))
    return rest


def _run_unlocked(executable: Executable, arguments: Sequence[object], storages: list[Storage], trace: Trace) -> object:
    """Store nothing until the call has succeeded. If another thread wrote to a target meanwhile, start again."""
    targets = _targets(executable, arguments, trace)

    def lend() -> tuple[list[object], list[int]]:
        for storage in storages:
            storage.shared = True
        return _buffers(executable.mesh, arguments, storages, trace), [target.version for target in targets]

    def commit_if_unchanged(results: Sequence[object], versions: list[int]) -> list[object] | None:
        unchanged = versions == [target.version for target in targets]
        return _commit(executable, targets, [results], trace) if unchanged else None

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


def _commit(
    executable: Executable, targets: list[Storage], call: Iterable[Sequence[object]], trace: Trace
) -> list[object]:
    """Give the locked targets their new buffers, from the one item of `call`, and return what follows those."""
    results = chain.from_iterable(call)
    if trace is not None:
        for target in targets:
            target.replace(next(results), trace, shared=True)
        return list(results)
    aliased = not executable.donates and jit_is_disabled()
    for target in targets:
        target.version += 1
    # C iterators make the call and assign its results. No bytecode runs in between, so Ctrl-C cannot come there.
    any(map(setattr, targets, repeat("buffer"), results))
    for target in targets:
        if target.placement is None and target.buffer.committed:  # it has followed a pinned operand, or a mesh
            target.hold(target.buffer, shared=False)
        elif executable.mesh is not None and is_apart(target.placement, executable.mesh):
            target.hold(put(target.buffer, target.placement), shared=False)
        target.shared = aliased
    return list(results)


def jit_is_disabled() -> bool:
    """Then a function that does nothing hands back its operand's own buffer."""
    disabled: bool = _config.jax_disable_jit
    return disabled


def may_donate() -> bool:
    """JAX's checks for NaN and infinity raise after a call, when a donated buffer is already gone."""
    return not (_config.jax_disable_jit or _config.jax_debug_nans or _config.jax_debug_infs)


@contextlib.contextmanager
def interrupts_deferred() -> Iterator[None]:
    """Ctrl-C takes effect at the end of this block."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    caught: list[int] = []
    signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            handler(caught[0], None)
