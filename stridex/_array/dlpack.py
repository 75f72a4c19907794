"""Export by DLPack. Consumers write to what they are given, so each gets memory that nobody else uses."""

import math
from typing import Any

import jax
import numpy as np

from stridex._access.transfer import outside_trace, peek, to_jax, upload
from stridex._core.dtypes import bfloat16
from stridex._core.host_memory import private_copy
from stridex._core.layout import is_contiguous
from stridex._runtime.placement import pinned_to
from stridex._runtime.precision import precision
from stridex._runtime.view import View

_CPU = 1  # DLPack's kDLCPU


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
    """A capsule that holds a snapshot of `view`.

    That goes for `copy=False` too. DLPack's read-only flag would not protect the array, nor the JAX arrays that share
    its buffer: JAX cannot set it, and PyTorch ignores it.
    """
    target = export_device(view) if dl_device is None else tuple(dl_device)
    may_move = copy is not False and target[0] == _CPU
    if may_move and (copy or dl_device is not None) and view.dtype != bfloat16:
        # NumPy's capsule, unlike JAX's, can say that it may be written, and any platform's arrays can fill it.
        return np.array(peek(view), order="C").__dlpack__(max_version=max_version)
    if copy is False:
        _check_whole(view)
    own = export_device(view)
    if target != own and not may_move:
        raise BufferError(f"cannot export to DLPack device {dl_device}: only to the array's own, or a CPU copy")
    with view.storage.lock:
        device = _first_part(view).device
    if target != own or not isinstance(device, jax.Device):
        device = jax.local_devices(backend="cpu")[0]
    return _snapshot(view, device).__dlpack__(stream=stream)


def _first_part(view: View) -> Any:
    """The buffer, or the first shard of it. Call with the lock held."""
    if view.is_traced:
        raise BufferError("a traced array has no memory to export; return it from the transform first")
    storage = view.storage
    buffer: Any = np.empty(0) if storage.is_only_on_host else storage.read(None)
    return buffer.addressable_data(0) if storage.sharded else buffer


def _check_whole(view: View) -> None:
    storage = view.storage
    if storage.sharded:
        raise BufferError("a sharded array is gathered for export, which copy=False forbids")
    size = math.prod(storage.visible_shape)
    if not (is_contiguous(view.layout) and math.prod(view.shape) == size):
        raise BufferError("only a whole contiguous array can be exported with copy=False, not a part or a transpose")


def _snapshot(view: View, device: jax.Device) -> Any:
    storage = view.storage
    if storage.sharded or storage.backend.host_memory:  # this way compiles nothing
        host = private_copy(peek(view), view.dtype)
        return upload(host, pinned_to(device)).storage.read(None)
    with outside_trace(view), precision(view.dtype):
        return jax.device_put(to_jax(view), device, may_alias=False)
