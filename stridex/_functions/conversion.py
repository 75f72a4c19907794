"""Turning other data into arrays, and arrays into other dtypes."""

from typing import Any

import numpy as np

from stridex._access import deferred, transfer
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import DTypeLike, as_dtype
from stridex._functions.calling import as_array
from stridex._runtime.placement import Device, as_placement


def asarray(obj: Any, /, dtype: DTypeLike | None = None, *, device: Device = None, copy: bool | None = None) -> Array:
    """An array that holds `obj`: Python, NumPy, JAX or DLPack data, which is copied, or a stridex array, which is not.

    NumPy data keeps its dtype, 64 bits included; Python numbers take the default dtypes.

    >>> xp.asarray([1, 2]), xp.asarray(np.array([1.0, 2.0]))
    (Array([1, 2], dtype=int32), Array([1., 2.], dtype=float64))
    """
    target = None if dtype is None else as_dtype(dtype)
    if copy is False and not isinstance(obj, Array):
        raise ValueError(f"stridex cannot share memory with a {type(obj).__name__}, so copy=False is impossible")
    data = transfer.as_data(obj, target)
    if isinstance(data, np.ndarray):
        transfer.warn_if_narrowed(data.dtype)
        return transfer.upload(Array, data, as_placement(device))
    source = transfer.as_view(Array, data)
    if source._deferred is not None:
        values = asarray(source._deferred.values, target, device=device, copy=copy)
        return source if values is source._deferred.values else deferred.with_values(source, values)
    result = source if device is None else source.to_device(device)
    if target is not None and target != result.dtype:
        transfer.warn_if_narrowed(target)
        result = transfer.convert(result, target)
    if result is not source and copy is False:
        raise ValueError("changing the dtype or the device takes a copy, but copy=False was given")
    return transfer.materialize(result) if copy and result is source else result


def astype(x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: Device = None) -> Array:
    """`x` in another dtype. With `copy=False`, `x` itself when nothing changes."""
    x = as_array(x)
    return transfer.keep_scalar(x, asarray(x, as_dtype(dtype), device=device, copy=True if copy else None))


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Array:
    """An array that holds the data of `x`, which speaks DLPack. Only a stridex array can be shared, not copied."""
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"from_dlpack needs an object with __dlpack__, got {type(x).__name__}")
    if copy is False and not isinstance(x, Array):
        raise BufferError(f"stridex cannot share memory with a {type(x).__name__}, so copy=False is impossible")
    return asarray(x, device=device, copy=copy)
