"""A process that was forked from one in which XLA had started. XLA's threads are gone, so any launch would hang."""

import contextlib
import ctypes
import os
import sys
from types import SimpleNamespace

import jax
from jax.extend.backend import backends

state = SimpleNamespace(had_started=False, is_without_xla=False)


def require_xla() -> None:
    if state.is_without_xla:
        raise RuntimeError(
            "this call needs XLA, which cannot run in a process that was forked after it had started. Start workers "
            'with `multiprocessing.get_context("spawn")` or "forkserver"'
        )


def _has_started() -> bool:
    """JAX tells that only by refusing to change its devices."""
    count = jax.config.values["jax_num_cpu_devices"]
    try:
        jax.config.update("jax_num_cpu_devices", count + 2)
    except RuntimeError:
        return True
    jax.config.update("jax_num_cpu_devices", count)
    return False


def _before() -> None:
    """The child can read only what has been computed."""
    state.had_started = state.had_started or _has_started()
    for array in jax.live_arrays() if state.had_started and not state.is_without_xla else ():
        with contextlib.suppress(RuntimeError):  # it was donated, or has failed
            array.block_until_ready()


def _in_child() -> None:
    state.is_without_xla = state.had_started
    if state.had_started:  # to free the owner of a pool at exit would join its threads, and hang or crash
        ctypes.pythonapi.Py_IncRef(ctypes.py_object([*backends().values(), *_native_globals()]))


def _native_globals() -> list[object]:
    """The objects of jaxlib's that JAX's modules hold. One is the compiler's pool."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("jax.")]
    values = [value for module in modules for value in getattr(module, "__dict__", {}).values()]
    return [value for value in values if str(type(value).__module__).startswith("jaxlib")]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_child=_in_child)
