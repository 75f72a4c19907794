"""Failures that only compiled code can find. The first is kept in a storage, so loops and branches carry it.

Once it is set, no write lands and every loop ends. The arguments are then what Python would have left.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._core.dtypes import DType, default_dtype, position_dtype
from stridex._runtime import scopes
from stridex._runtime.storage import Storage
from stridex._runtime.tracing import current_trace, is_tracing

Report: TypeAlias = Callable[[int, int], BaseException]  # of the two culprits


def interruption(*_: int) -> BaseException:
    return KeyboardInterrupt()


def shortcut(*_: int) -> BaseException:
    """Stops the program only while the items that `any` or `all` has no need of go by."""
    return StopIteration()


def is_error(report: Report) -> bool:
    return report is not interruption and report is not shortcut


class Failures:
    """Those of one trace of a function. It is `rooted` if none of JAX's own transforms lies around it."""

    def __init__(self, *, rooted: bool, stop_flag: jax.Array | None = None, missing: Sequence[DType] = ()) -> None:
        self.trace, self.rooted, self.stop_flag = current_trace(), rooted, stop_flag
        self.missing = missing  # the dtypes that the program's platform lacks
        self.reports: list[Report] = []
        self.record: Storage | None = None  # the number of a report, from 1, and its culprits
        self.clean_version = 0  # of the record, when it was last known to hold no failure
        self.on_check: Callable[[], None] = lambda: None  # called after each point at which the program may stop
        self.has_bodies = False
        self.speculates = False  # Python takes over a pass of the outermost loop that fails
        self.depth = 0  # of loops
        self.unpolled = 0.0  # the work of the loops that have been traced, and that do not look out for Ctrl-C

    def open(self) -> Storage:
        """The first call must come under the function's own trace."""
        if self.record is None:
            self.record = Storage(jnp.zeros(3, default_dtype("i")), self.trace, shared=True)
        return self.record

    @property
    def version(self) -> int:
        return 0 if self.record is None else self.record.version

    @property
    def may_have_failed(self) -> bool:
        return self.version > self.clean_version

    def errors_since(self, count: int = 0) -> list[BaseException]:
        """A sample of what each check after the first `count` raises."""
        return [report(0, 0) for report in self.reports[count:] if is_error(report)]

    def number(self) -> jax.Array:
        number: jax.Array = lax.index_in_dim(self.open().export(), 0, keepdims=False)
        return number

    def is_clean(self) -> jax.Array:
        return lax.eq(self.number(), np.zeros((), self.open().dtype))  # it is traced often, and `==` takes longer

    @contextlib.contextmanager
    def one_pass(self, counter: jax.Array, *, polls: bool) -> Iterator[None]:
        """Around the body of a loop, each of whose passes starts only if nothing has failed."""
        outer, self.clean_version = self.clean_version, self.version
        self.depth += 1
        try:
            yield
        finally:
            self.clean_version, self.depth = outer, self.depth - 1
        if polls and self.stop_flag is not None:
            self.reports.append(interruption)
            self._keep(_is_lowered(self.stop_flag, counter), self._entries(()))

    def note(self, ok: jax.Array, report: Report, culprits: Sequence[jax.Array]) -> None:
        """Keep `report`, of the culprits at the first element where `ok` is false, unless something failed before."""
        if not ok.size:
            return
        if ok.ndim:
            places = jnp.arange(ok.size, dtype=position_dtype(ok.size + 1)).reshape(ok.shape)
            first = jnp.where(ok, np.iinfo(places.dtype).max, places).min()
            flat = [jnp.broadcast_to(each, ok.shape).ravel() for each in culprits]
            ok, culprits = first >= ok.size, [_element(each, first) for each in flat]
        self.reports.append(report)
        self._keep(ok, self._entries(culprits))
        self.on_check()

    def take_over(self, record: jax.Array, reports: Sequence[Report]) -> None:
        """Add what a trace further in has found."""
        renumbered = record.astype(self.open().dtype) + np.array([len(self.reports), 0, 0], np.int32)
        self.reports += reports
        self._keep(record[0] == 0, renumbered)
        self.on_check()

    def clear(self, handled: jax.Array) -> None:
        """Let the program go on where the failure is `handled`."""
        self.store(jnp.where(handled, 0, self.open().export()))

    def end_shortcuts(self, count: int, *, was_clean: bool) -> None:
        """Go on after those among the checks that follow the first `count`."""
        numbers = [number for number, report in enumerate(self.reports[count:], count + 1) if report is shortcut]
        self.clear((self.number() == np.array(numbers, np.int32)).any())
        if was_clean and len(numbers) == len(self.reports) - count:
            self.clean_version = self.version

    def store(self, entries: jax.Array) -> None:
        self.open().commit(entries, current_trace(), shared=True)

    def _keep(self, ok: jax.Array, entries: jax.Array) -> None:
        if self.may_have_failed:
            return self.store(jnp.where(~ok & self.is_clean(), entries, self.open().export()))
        return self.store(jnp.where(ok, jnp.zeros_like(entries), entries))  # so a pass does not wait for the last one's

    def _entries(self, culprits: Sequence[jax.Array]) -> jax.Array:
        entries = [len(self.reports), *culprits, 0, 0][:3]
        return jnp.stack([jnp.asarray(entry).astype(self.open().dtype) for entry in entries])


def _element(values: jax.Array, place: jax.Array) -> jax.Array:
    if any(jax.typeof(values).sharding.spec):  # an explicit mesh axis takes no index
        return jnp.sum(jnp.where(jnp.arange(values.size) == place, values, 0), dtype=values.dtype)
    element: jax.Array = lax.dynamic_index_in_dim(values, place, keepdims=False)
    return element


def _is_lowered(flag: jax.Array, counter: jax.Array) -> jax.Array:
    """Each pass reads another copy of the flag for Ctrl-C, or XLA would read it once for all."""
    place = lax.bitwise_and(lax.convert_element_type(counter, np.int32), np.int32(flag.size - 1))
    return jnp.equal(lax.dynamic_index_in_dim(flag, place, keepdims=False, allow_negative_indices=False), 0)


class _OpenRecords(threading.local):
    failures: Failures | None = None
    is_open = False


_open = _OpenRecords()


@contextlib.contextmanager
def keeping(failures: Failures | None) -> Iterator[None]:
    """Around the trace of a function. Under one of JAX's transforms, one without checks keeps `None`."""
    outer, _open.failures, _open.is_open = (_open.failures, _open.is_open), failures, True
    try:
        yield
    finally:
        _open.failures, _open.is_open = outer


def is_open() -> bool:
    return _open.is_open


def reachable() -> Failures | None:
    """The failures that the running trace may add to."""
    failures = _open.failures
    return failures if failures is not None and scopes.writer_of(failures.trace) is current_trace() else None


def checks_so_far() -> int:
    """How many the `reachable` failures have, for `Failures.errors_since`."""
    failures = reachable()
    return 0 if failures is None else len(failures.reports)


def is_rooted() -> bool:
    """Then nothing will differentiate or map the running trace, and 64 bits are safe in it."""
    return not is_tracing() or ((failures := reachable()) is not None and failures.rooted)


def may_presume() -> bool:
    """Whether code here may take for granted, and check, what holds in all but a few passes of the loop around it."""
    return (failures := reachable()) is not None and failures.speculates and failures.depth == 1


def is_missing(dtype: DType) -> bool:
    return _open.failures is not None and dtype in _open.failures.missing


def is_doubtful() -> bool:
    """Whether the compiled code may have failed before it gets here."""
    return (failures := reachable()) is not None and failures.may_have_failed


def write_guard() -> jax.Array | None:
    """Whether a write here is to land; `None` if it surely is."""
    failures = reachable()
    return failures.is_clean() if failures is not None and failures.may_have_failed else None


def first_of_lanes(records: jax.Array) -> jax.Array:
    """Of a record for each lane, the first that holds a failure."""
    return records[jnp.argmax(records[:, 0] != 0)] if len(records) else jnp.zeros(3, records.dtype)
