"""When a buffer may be donated, and how donation lets the host write into XLA's memory.

XLA reads its arguments late, so a host write could leak into work that was launched before it. JAX has no call that
waits for a buffer's readers, but a donation does: `settled` donates the buffer to a program that does nothing.
"""

from types import SimpleNamespace
from typing import Any

import jax
import numpy as np

from stridex._core.dtypes import HostArray
from stridex._runtime import forking

_config: Any = jax.config  # its options are typed only in later versions of JAX
_debug_nans, _debug_infs = jax.debug_nans, jax.debug_infs
_pass_through = jax.jit(lambda buffer: buffer, donate_argnums=0)


def jit_is_disabled() -> bool:
    """Then a function that does nothing hands back its operand's own buffer."""
    disabled: bool = _config.jax_disable_jit
    return disabled


def may_donate() -> bool:
    """JAX's checks for NaN and infinity raise after a call, when a donated buffer is already gone."""
    return not (_config.jax_disable_jit or _debug_nans.value or _debug_infs.value)


def may_settle() -> bool:
    """A mesh that is set would draw the buffer to its devices."""
    return may_donate() and not forking.state.is_without_xla and jax.sharding.get_abstract_mesh().empty


def settled(buffer: jax.Array) -> jax.Array:
    """The successor of `buffer`, which is ready once nothing reads it. It has the same memory, unless that is held."""
    with jax.enable_x64(True):
        successor: jax.Array = _pass_through(buffer)
    return successor


def window(buffer: jax.Array) -> HostArray | None:
    """A writable `ndarray` over the memory of `buffer`, if that is the host's. It waits for the values.

    It holds JAX's own read-only export, so the memory is neither freed nor donated while it or a view of it lives.
    """
    export = np.asarray(buffer)
    address = export.ctypes.data
    if address != buffer.unsafe_buffer_pointer() or not export.flags.c_contiguous:
        return None
    interface = {"version": 3, "typestr": "|u1", "shape": (export.nbytes,), "data": (address, False)}
    return np.ndarray(export.shape, export.dtype, np.asarray(_Window(__array_interface__=interface, of=export)))


class _Window(SimpleNamespace):
    pass


def is_window(owner: HostArray) -> bool:
    return isinstance(owner.base, _Window)
