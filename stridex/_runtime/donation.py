"""Calling a function that donates buffers, so that no storage is ever left holding a deleted one."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any

import jax

from stridex._runtime.storage import Storage

_config: Any = jax.config  # its options are typed only in later versions of JAX


def jit_is_disabled() -> bool:
    """Then a function that does nothing hands back its operand's own buffer."""
    disabled: bool = _config.jax_disable_jit
    return disabled


def may_donate() -> bool:
    """JAX's checks for NaN and infinity raise after a call, when a donated buffer is already gone."""
    return not (_config.jax_disable_jit or _config.jax_debug_nans or _config.jax_debug_infs)


def make_private(storage: Storage) -> None:
    """Before a donation: if anyone else may hold the buffer, go on with a copy."""
    if storage.shared:
        storage.hold(jax.device_put(storage.buffer, may_alias=False), shared=False)


def exhaust(stores: Iterator[None], warm: bool) -> None:
    """Run `stores`, a chain of C iterators that makes the call and then assigns its results.

    No bytecode runs between the two, so Ctrl-C cannot come between them. The exception is a function's first call,
    which goes through JAX's Python code: there the interrupt waits.
    """
    if warm:
        any(stores)
    else:
        with interrupts_deferred():
            any(stores)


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
