"""Checks of traced values: by callback under `check_bounds=True`, else in the ledger of the function that is traced."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._core.errors import user_line
from stridex._runtime import ledger

# A JAX context, so that a trace made without checks is never reused with them, nor the reverse.
enabled = jax.make_user_context(default_value=False)

# Callbacks run on XLA's threads and cannot tell whose call they serve, so checked calls take turns.
_turn = threading.RLock()
_collectors: list[list[Exception]] = []


class _Tally(threading.local):
    checks = 0  # traced so far, so that a function can tell whether its trace holds any


tally = _Tally()


Report: TypeAlias = Callable[..., Exception]


def are_on() -> bool:
    """Whether traced indices and lengths are checked here."""
    return enabled.value or ledger.checks_here()


def insist(ok: jax.Array, error: Report, *culprits: jax.Array) -> None:
    """Report `error` of the `culprits` at the first element where `ok` is false, when the compiled code gets here."""
    kept, count = None if enabled.value else ledger.reachable(), len(culprits)
    if kept is not None:
        file, line, _ = user_line()

        def located(*found: int) -> Exception:
            failure = error(*found[:count])
            vars(failure).setdefault("__notes__", [f"raised at {file}:{line}, in compiled code"])
            return failure

        return kept.note(ok, located, culprits)

    def report(ok: jax.Array, *culprits: jax.Array) -> None:
        if ok.all():  # under vmap both branches of a cond run
            return
        failure = error(*(int(np.broadcast_to(each, ok.shape).flat[np.argmin(ok)]) for each in culprits))
        if not _collectors:
            raise failure
        _collectors[-1].append(failure)

    tally.checks += 1
    lax.cond(jnp.all(ok), lambda: None, lambda: jax.debug.callback(report, ok, *culprits))


@contextlib.contextmanager
def collecting() -> Iterator[None]:
    """Raise, as itself, the first failure of the compiled code that runs in this block."""
    failures: list[Exception] = []
    with _turn:
        _collectors.append(failures)
        try:
            yield
        finally:
            jax.effects_barrier()
            _collectors.pop()
    if failures:
        raise failures[0]
