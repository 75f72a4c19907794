"""Checks of traced values. They go to the record of failures or, past one of JAX's transforms, to a callback."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import jax
import numpy as np
from jax import lax
from jax.custom_batching import custom_vmap

from stridex._core.errors import user_line
from stridex._runtime import stopping

# A JAX context, so that a trace made without checks is never reused with them, nor the reverse.
enabled = jax.make_user_context(default_value=False)

# Callbacks run on XLA's threads and cannot tell whose call they serve, so calls that have some take turns.
_turn = threading.RLock()
_inboxes: list[list[Any]] = []


class _Tally(threading.local):
    senders = 0  # traced so far, so that a function can tell whether its trace holds any
    raisers = 0  # those of them that send errors


tally = _Tally()

Report: TypeAlias = Callable[..., BaseException]


def are_on() -> bool:
    """Whether traced indices, lengths and operands are checked here."""
    on: bool = enabled.value
    return on


def insist(ok: jax.Array, error: Report, *culprits: jax.Array) -> None:
    """Report `error` of the `culprits` at the first element where `ok` is false, when the compiled code gets here."""
    (file, line, _), count = user_line(), len(culprits)

    def located(*found: int) -> BaseException:
        failure = error(*found[:count])
        vars(failure).setdefault("__notes__", [f"raised at {file}:{line}, in compiled code"])
        return failure

    if (failures := stopping.reachable()) is not None:
        return failures.note(ok, located, culprits)
    alone = stopping.Failures(rooted=False)
    alone.note(ok, located, culprits)
    raise_from(alone.open().export(), alone.reports)


def raise_from(record: jax.Array, reports: Sequence[stopping.Report]) -> None:
    """Raise the failure in `record`: now if it has a value, or else when the compiled code gets here."""

    is_traced = isinstance(record, jax.core.Tracer)

    def report(entries: jax.Array) -> None:
        number, first, second = np.asarray(entries).tolist()
        if number and not (is_traced and send(reports[number - 1](first, second))):
            raise reports[number - 1](first, second)

    if not is_traced:
        return report(record)
    tally.senders += 1
    tally.raisers += 1
    first = _first_failure(record)
    lax.cond(first[0] == 0, lambda: None, lambda: jax.debug.callback(report, first))


@contextlib.contextmanager
def kept_together(on_check: Callable[[], None]) -> Iterator[None]:
    """Around a loop or a branch. Under `jax.vmap` all its bodies run, so their failures must be carried out of it."""
    if stopping.reachable() is not None or not are_on():
        yield
        return
    failures = stopping.Failures(rooted=False)
    failures.on_check = on_check
    with stopping.keeping(failures):
        yield
    if failures.version:
        raise_from(failures.open().export(), failures.reports)


def raise_after_call(record: jax.Array, reports: Sequence[stopping.Report]) -> None:
    """`raise_from`, and as itself under a `grad` or `vmap` that runs eagerly."""
    with receiving() as errors:
        raise_from(record, reports)
    if errors:
        raise errors[0]


@custom_vmap
def _first_failure(record: jax.Array) -> jax.Array:
    """Under `vmap`, one record for all lanes. Else each lane would pay for a callback, whether it failed or not."""
    return record


_first_failure.def_vmap(lambda _size, _mapped, records: (_first_failure(stopping.first_of_lanes(records)), False))


def send(message: object) -> bool:
    """From a callback to the call that it serves, if that is waiting."""
    if _inboxes:
        _inboxes[-1].append(message)
    return bool(_inboxes)


@contextlib.contextmanager
def receiving() -> Iterator[list[Any]]:
    """What the callbacks of the compiled code that runs in this block send. It is complete afterwards."""
    with _turn:
        _inboxes.append(inbox := list[Any]())
        try:
            yield inbox
        finally:
            jax.effects_barrier()
            _inboxes.pop()
