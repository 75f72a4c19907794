"""Export by DLPack: of the array's own memory where the host can share that, and else of a private copy."""

from typing import Any

import jax
import numpy as np

from stridex._access import sharing
from stridex._access.transfer import outside_trace, peek, to_jax, upload
from stridex._core.dtypes import bfloat16
from stridex._core.host_memory import private_copy
from stridex._runtime.placement import pinned_to
from stridex._runtime.precision import precision
from stridex._runtime.view import View

_CPU = (1, 0)  # DLPack's kDLCPU, and the device's number


def export_device(view: View) -> tuple[int, int]:
    """Where an export lives. A sharded array is gathered on the first of its devices in this process."""
    with view.storage.lock:
        device: tuple[int, int] = _first_part(view).__dlpack_device__()
    return device


def export(
    view: View,
    stream: object,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    """A capsule of `view`. NumPy makes it where it can, since JAX's has no version and no flags."""
    own = export_device(view)
    target = own if dl_device is None else tuple(dl_device)
    if target not in (own, _CPU):
        raise BufferError(f"cannot export to DLPack device {dl_device}: only to the array's own, or to the CPU")
    if stream is not None and target[0] == _CPU[0]:
        raise ValueError(f"the CPU has no streams, so stream must be None; got {stream!r}")
    by_numpy = target == _CPU and view.dtype != bfloat16
    # PyTorch ignores the read-only flag, and aborts at a negative stride.
    is_safe = view.writeable and min(view.layout.strides, default=0) >= 0
    is_shared = by_numpy and view.role == "array" and (is_safe if copy is None else not copy)
    if is_shared and (shared := sharing.lend(view)) is not None:
        return shared.__dlpack__(max_version=max_version)
    if copy is False:
        raise BufferError(
            "this array can be exported only as a copy: it is a scalar, bfloat16, sharded, or held by a device"
        )
    if by_numpy:
        return np.asarray(peek(view), order="C").__dlpack__(max_version=max_version, copy=True)
    with view.storage.lock:
        device = _first_part(view).device
    if target != own or not isinstance(device, jax.Device):
        device = jax.local_devices(backend="cpu")[0]
    return _snapshot(view, device).__dlpack__(stream=stream)


def _first_part(view: View) -> Any:
    """The buffer, or the first shard of it. Call with the lock held."""
    if view.is_traced:
        raise BufferError("a traced array has no memory to export; return it from the transform first")
    storage = view.storage.root
    buffer: Any = np.empty(0) if storage.is_only_on_host else storage.read(None)
    return buffer.addressable_data(0) if storage.sharded else buffer


def _snapshot(view: View, device: jax.Device) -> Any:
    storage = view.storage
    if storage.sharded or storage.backend.host_memory:  # this way compiles nothing
        host = private_copy(peek(view), view.dtype)
        return upload(host, pinned_to(device)).storage.read(None)
    with outside_trace(view), precision(view.dtype):
        return jax.device_put(to_jax(view), device, may_alias=False)
