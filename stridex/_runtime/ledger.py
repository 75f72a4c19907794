"""Failures that only compiled code can find. The first is kept in a storage, so loops and branches carry it."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._core.dtypes import default_dtype, position_dtype
from stridex._runtime import scopes
from stridex._runtime.storage import Storage
from stridex._runtime.tracing import current_trace, is_tracing

Report: TypeAlias = Callable[[int, int], Exception]  # of the two culprits


class Standing(NamedTuple):
    """How a `stridex.jit` function is traced."""

    rooted: bool  # none of JAX's own transforms lies around it, so its caller can raise, and 64 bits are safe
    checks_bodies: bool  # indices are checked in loops and branches
    checks_all: bool
    is_outermost: bool = False


class Ledger:
    def __init__(self, standing: Standing) -> None:
        self.trace, self.standing = current_trace(), standing
        self.reports: list[Report] = []
        self.record: Storage | None = None  # the number of a report, from 1, and its culprits
        self.consulted = False  # the trace depends on `standing.rooted`

    def open(self) -> Storage:
        """The first call must come under the function's own trace."""
        if self.record is None:
            self.record = Storage(jnp.zeros(3, default_dtype("i")), self.trace, shared=True)
        return self.record

    @property
    def may_fail(self) -> bool:
        return self.record is not None and self.record.version > 0

    def is_clean(self) -> jax.Array:
        clean: jax.Array = self.open().export()[0] == 0
        return clean

    def note(self, ok: jax.Array, report: Report, culprits: Sequence[jax.Array]) -> None:
        """Keep `report`, of the culprits at the first element where `ok` is false, unless something failed before."""
        if not ok.size:
            return
        dtype = self.open().dtype
        if ok.ndim:
            places = jnp.arange(ok.size, dtype=position_dtype(ok.size + 1)).reshape(ok.shape)
            first = jnp.where(ok, np.iinfo(places.dtype).max, places).min()
            flat = [jnp.broadcast_to(each, ok.shape).ravel() for each in culprits]
            ok, culprits = first >= ok.size, [lax.dynamic_index_in_dim(each, first, keepdims=False) for each in flat]
        self.reports.append(report)
        entries = [len(self.reports), *culprits, 0, 0][:3]
        self._keep(ok, jnp.stack([jnp.asarray(entry).astype(dtype) for entry in entries]))

    def take_over(self, record: jax.Array, reports: Sequence[Report]) -> None:
        """Add what a function further in has found."""
        renumbered = record.astype(self.open().dtype) + np.array([len(self.reports), 0, 0], np.int32)
        self.reports += reports
        self._keep(record[0] == 0, renumbered)

    def _keep(self, ok: jax.Array, entries: jax.Array) -> None:
        record = self.open()
        record.replace(jnp.where(~ok & self.is_clean(), entries, record.export()), current_trace(), shared=True)


class _Open(threading.local):
    ledger: Ledger | None = None


_open = _Open()


@contextlib.contextmanager
def keeping(standing: Standing) -> Iterator[Ledger]:
    outer, _open.ledger = _open.ledger, Ledger(standing)
    try:
        yield _open.ledger
    finally:
        _open.ledger = outer


def reachable() -> Ledger | None:
    """The ledger that the running trace may write to."""
    ledger = _open.ledger
    if ledger is None or not ledger.standing.rooted:
        return None
    return ledger if scopes.writer_of(ledger.trace) is current_trace() else None


def is_open() -> bool:
    """Whether a `stridex.jit` function is being traced, under one of JAX's transforms or not."""
    return _open.ledger is not None


def consult() -> None:
    if _open.ledger is not None:
        _open.ledger.consulted = True


def is_rooted() -> bool:
    return not is_tracing() or reachable() is not None


def checks_here() -> bool:
    ledger = reachable()
    if ledger is None:
        return False
    return ledger.standing.checks_all or (ledger.standing.checks_bodies and ledger.trace is not current_trace())


def settle(record: jax.Array, reports: Sequence[Report]) -> None:
    """After a call: raise what it found, or leave that to the function around it."""
    if (ledger := reachable()) is not None:
        return ledger.take_over(record, reports)
    number, first, second = np.asarray(record).tolist()
    if number:
        raise reports[number - 1](first, second)
