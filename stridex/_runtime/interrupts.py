"""Ctrl-C for compiled loops on the CPU. They poll a flag whose memory Python shares with XLA."""

import functools
import threading
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._core.dtypes import HostArray
from stridex._core.host_memory import aligned_buffer
from stridex._runtime.placement import host_device

_COPIES = 64
_ASYNCHRONOUS_FROM = 2048  # operations; XLA runs a program with fewer on the caller's thread, where no handler can


class _Flag(NamedTuple):
    host: HostArray
    device: jax.Array


@functools.cache
def _flag(*, main: bool) -> _Flag:
    """Only the main thread gets signals, so the flag of the others is never raised."""
    host = aligned_buffer((_COPIES,), np.dtype(np.uint8))
    host[:] = 0
    with jax.core.eval_context(), jax.default_device(host_device()):
        return _Flag(host, jax.device_put(host, may_alias=True))


def _own_flag() -> _Flag:
    return _flag(main=threading.current_thread() is threading.main_thread())


def stop_flag() -> jax.Array:
    return _own_flag().device


def flag_memory() -> HostArray:
    """This thread's programs stop while it is filled with ones."""
    return _own_flag().host


def in_background(flag: jax.Array, record: jax.Array) -> jax.Array:
    """`record`, with work that is never done. XLA counts a loop's operations once, however long it runs."""

    def padded() -> jax.Array:
        return record + (jnp.arange(_ASYNCHRONOUS_FROM, dtype=record.dtype) * record[0]).sum(dtype=record.dtype)

    with jax.enable_x64(record.dtype.itemsize > 4):  # a step with x64 on may have begun the record
        same: jax.Array = lax.cond(flag[0] > 1, padded, lambda: record)
    return same


def wait(result: Any) -> BaseException | None:
    """Wait for a program. If a signal's handler raises meanwhile, stop the program, and give that exception."""
    try:
        result.block_until_ready()
    except jax.errors.JaxRuntimeError:
        raise
    except BaseException as raised:
        host = flag_memory()
        try:
            host[:] = 1
            np.asarray(result)  # which no further signal breaks off
        finally:
            host[:] = 0
        return raised
    return None
