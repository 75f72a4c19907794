"""Which JAX trace is running."""

import contextlib
import weakref
from typing import Any, TypeAlias

import jax
from jax.extend.core import find_top_trace, set_current_trace

Trace: TypeAlias = "weakref.ref[Any] | None"  # None outside every transform; weak, so that no array keeps one alive

with jax.core.eval_context():
    TOP_LEVEL = find_top_trace(())


def current_trace() -> Trace:
    trace = find_top_trace(())
    return None if trace is TOP_LEVEL else weakref.ref(trace)


def is_tracing() -> bool:
    return find_top_trace(()) is not TOP_LEVEL


def resumed(owner: Trace) -> contextlib.AbstractContextManager[object]:
    """`jax.jvp` flattens a function's results after leaving every trace. Then go back to their tracers' `owner`."""
    current = find_top_trace(())  # there, None in jax 0.12 and the top level in 0.10
    if current is not None and (current is not TOP_LEVEL or owner is None):
        return contextlib.nullcontext()
    context: contextlib.AbstractContextManager[object] = set_current_trace((owner and owner()) or TOP_LEVEL)
    return context
