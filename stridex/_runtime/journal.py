"""What is read and written under a trace, kept so that no read goes stale and no write is lost unnoticed."""

import contextlib
import itertools
import threading
import warnings
import weakref
from collections.abc import Iterator
from typing import Any, Protocol

import jax

from stridex._core.errors import LostWriteWarning, user_line
from stridex._runtime.tracing import Trace, current_trace

# JAX reuses the trace of a loop body, a branch or a jitted function, with the values that it captured, whenever the
# function and its context are the same. This is part of that context, so a new value has them all traced again.
_scope = jax.make_user_context(default_value=0)
_next_scope = itertools.count(1).__next__

# The traces that have read an array. A `WeakSet` would run Python as each one dies, and so could swallow a Ctrl-C.
_under_way: set[Any] = set()
_PRUNED_FROM = 256


class Cell(Protocol):
    """What a journal knows of a storage."""

    version: int

    @property
    def tracing(self) -> Any: ...


class Journal:
    """The reads of one function while it is traced, those of its loop bodies and branches included."""

    def __init__(self) -> None:
        self.versions = weakref.WeakKeyDictionary[Any, int]()  # of each storage, when it was first read
        self.lent = weakref.WeakSet[Cell]()  # read by a trace further in, which JAX may reuse
        self.scopes = contextlib.ExitStack()

    def renew_scope(self) -> None:
        self.scopes.enter_context(_scope(_next_scope()))


class _OpenJournals(threading.local):
    journals: tuple[Journal, ...] = ()


_open = _OpenJournals()


@contextlib.contextmanager
def journalling() -> Iterator[Journal]:
    journal, outer = Journal(), _open.journals
    _open.journals = (*outer, journal)
    try:
        with journal.scopes:
            journal.renew_scope()
            yield journal
    finally:
        _open.journals = outer


def shared_scope() -> contextlib.AbstractContextManager[object]:
    """For a function that captures nothing, or watches its own captures: any trace may reuse its last one."""
    context: contextlib.AbstractContextManager[object] = _scope(0)
    return context


def note_read(storage: Cell, trace: Trace) -> None:
    if trace is not None and trace not in _under_way:
        _under_way.add(trace)
        if len(_under_way) > _PRUNED_FROM:
            _under_way.difference_update([each for each in list(_under_way) if each() is None])
    for journal in _open.journals:
        journal.versions.setdefault(storage, storage.version)
        if storage.tracing.owner is not trace:
            journal.lent.add(storage)


def note_write(storage: Cell) -> None:
    if _open.journals and storage in _open.journals[-1].lent:
        _open.journals[-1].lent.remove(storage)
        _open.journals[-1].renew_scope()


def is_starting(trace: Trace) -> bool:
    """Whether `trace` has read nothing yet, so that an array which JAX rebuilds now is an argument, not a result."""
    return trace is not None and trace not in _under_way


class UnreadWrite:
    """Warns when it is dropped, with its storage, unless a read has dismissed it."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.file, self.line, _ = user_line()

    def dismiss(self) -> None:
        self.trace = None

    def __del__(self) -> None:
        # If the trace is over, then an exception has kept the array alive, and the function never got to use it.
        if self.trace is not None and self.trace is current_trace():
            message = (
                "this writes to an argument that a JAX transform passed by value, and the array is then neither read "
                "nor returned, so the caller will not see the write. Return the array, or use stridex.jit"
            )
            warnings.warn_explicit(message, LostWriteWarning, self.file, self.line)
