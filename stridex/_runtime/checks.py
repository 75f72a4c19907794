"""Bounds checks on traced indices, for `stridex.jit(check_bounds=True)`."""

import contextlib
import threading
from collections.abc import Callable, Iterator

import jax
import jax.numpy as jnp
from jax import lax

# A JAX context, so that a trace made without checks is never reused with them, nor the reverse.
enabled = jax.make_user_context(default_value=False)

# Callbacks run on XLA's threads and cannot tell whose call they serve, so checked calls take turns.
_turn = threading.RLock()
_collectors: list[list[Exception]] = []


class _Tally(threading.local):
    checks = 0  # traced so far, so that a function can tell whether its trace holds any


tally = _Tally()


def require(ok: jax.Array, culprit: jax.Array, error: Callable[[int], Exception]) -> None:
    """Report `error` of the first element of `culprit` where `ok` is false, when the compiled code gets here."""

    def report(ok: jax.Array, culprit: jax.Array) -> None:
        if ok.all():  # under vmap both branches of a cond run
            return
        failure = error(int(culprit.ravel()[ok.ravel().argmin()]))
        if not _collectors:
            raise failure
        _collectors[-1].append(failure)

    tally.checks += 1
    lax.cond(jnp.all(ok), lambda: None, lambda: jax.debug.callback(report, ok, culprit))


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
