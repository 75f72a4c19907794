"""When a buffer may be donated, and holding back Ctrl-C while one is."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any

import jax

_config: Any = jax.config  # its options are typed only in later versions of JAX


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
