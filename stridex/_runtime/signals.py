"""Holding back the handlers of signals, any of which may raise as Ctrl-C's does, while a buffer is being donated."""

import contextlib
import functools
import importlib
import signal
import threading
from collections.abc import Callable, Iterator
from itertools import compress
from typing import Any

_signals: Any = importlib.import_module("_signal")  # `signal` wraps these in enums, at ten times the cost
_SIGNALS = sorted(map(int, signal.valid_signals()))
late: list[contextlib.ExitStack] = []  # deferrals that began in the middle of the main thread's call


@contextlib.contextmanager
def interrupts_deferred(hurry: Callable[[int], object] = int) -> Iterator[None]:
    """The handlers of signals run at the end of this block. `hurry` gets the number of each that has to wait."""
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
            hurry(number)
        else:  # another handler has raised before this one was put back
            handlers[number](number, frame)

    def put_back() -> None:
        for number, handler in handlers.items():
            if _signals.getsignal(number) is stand_in:
                _signals.signal(number, handler)

    try:
        for number in handlers:
            _signals.signal(number, stand_in)
        yield
    finally:
        try:
            put_back()
        finally:  # one that is back may raise before the others are
            deferring = False
            put_back()
            if caught:
                with contextlib.ExitStack() as pending:  # each runs, whatever those before it raise
                    for number in reversed(caught):
                        pending.callback(handlers[number], number, caught[number])


def deferring_when_traced(body: Callable[..., Any]) -> Callable[..., Any]:
    """For a donating function. If JAX traces it in a call that seemed warm, that call goes through Python after all."""

    @functools.wraps(body)
    def traced(*arguments: object) -> Any:
        if _gets_signals():
            late.append(deferral := contextlib.ExitStack())
            deferral.enter_context(interrupts_deferred())
        return body(*arguments)

    return traced


def end_late_deferrals() -> None:
    while late and _gets_signals():
        late.pop().close()


def _gets_signals() -> bool:
    return threading.current_thread() is threading.main_thread()
