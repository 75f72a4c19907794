"""Which JAX trace is running, and which arrays it has captured."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import jax
from jax.extend.core import get_opaque_trace_state

with jax.core.eval_context():
    _TOP_LEVEL = get_opaque_trace_state()


def current_trace() -> object | None:
    """A token that compares equal within one trace, or `None` outside every transform."""
    state = get_opaque_trace_state()
    return None if state == _TOP_LEVEL else state


def is_tracing() -> bool:
    return not get_opaque_trace_state() == _TOP_LEVEL  # noqa: SIM201 - its __ne__ is slower


class _Recorders(threading.local):
    active: tuple[dict[Any, int], ...] = ()


_recorders = _Recorders()


@contextlib.contextmanager
def record_reads() -> Iterator[dict[Any, int]]:
    """Collect each storage read under a trace in this block, with the version that it had when first read."""
    reads: dict[Any, int] = {}
    outer = _recorders.active
    _recorders.active = (*outer, reads)
    try:
        yield reads
    finally:
        _recorders.active = outer


def note_read(storage: Any, version: int) -> None:
    for reads in _recorders.active:
        reads.setdefault(storage, version)
