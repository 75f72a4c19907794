"""Turning other data into arrays, and arrays into other dtypes."""

from collections.abc import Callable
from functools import partial

from stridex._access import transfer
from stridex._access.orders import in_own_order
from stridex._array import Array, ArrayLike, view_of, wrap
from stridex._core import rules
from stridex._core.dtypes import DType, DTypeLike, as_dtype
from stridex._dispatch.functions import planned
from stridex._functions.calling import any_array
from stridex._runtime.placement import Device, as_placement
from stridex._runtime.precision import warn_if_narrowed
from stridex._runtime.view import View


def asarray(
    obj: object, /, dtype: DTypeLike | None = None, *, device: Device = None, copy: bool | None = None
) -> Array:
    """An array that holds `obj`: Python, NumPy, JAX or DLPack data, which is copied, or a stridex array, which is not.

    NumPy data keeps its dtype, 64 bits included; Python numbers take the default dtypes.

    >>> xp.asarray([1, 2]), xp.asarray(np.array([1.0, 2.0]))
    (Array([1, 2], dtype=int32), Array([1., 2.], dtype=float64))
    """
    target = None if dtype is None else as_dtype(dtype)
    if copy is False and not isinstance(obj, Array):
        raise ValueError(f"stridex cannot share memory with a {type(obj).__name__}, so copy=False is impossible")
    if isinstance(obj, Array) and not obj.__is_number__():
        return wrap(_converted(view_of(obj), target, device, copy), obj)
    data = transfer.as_data(obj, target)
    if isinstance(data, View):
        is_fresh = isinstance(obj, list | tuple)
        return wrap(_converted(data, target, device, None if is_fresh else copy))
    warn_if_narrowed(data.dtype)
    return wrap(transfer.upload(data, as_placement(device)))


def _converted(source: View, dtype: DType | None, device: Device, copy: bool | None) -> View:
    result = transfer.to_device(source, device)
    if dtype is not None and dtype != result.dtype:
        warn_if_narrowed(dtype)
        result = _like(partial(transfer.convert, dtype=dtype), result)
    if result is not source and copy is False:
        raise ValueError("changing the dtype or the device takes a copy, but copy=False was given")
    return _like(transfer.materialize, result) if copy and result is source else result


def _like(copy: Callable[[View], View], view: View) -> View:
    return in_own_order(copy, view) if rules.current().are_numpys else copy(view)


@planned
def astype(x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: Device = None) -> Array:
    """`x` in another dtype. With `copy=False`, `x` itself when nothing changes."""
    x = any_array(x)
    source = view_of(x)
    result = _converted(source, as_dtype(dtype), device, True if copy else None)
    return wrap(result if result is source or source.role == "array" else View.of(result.storage, "scalar"), x)


def from_dlpack(x: object, /, *, device: Device = None, copy: bool | None = None) -> Array:
    """An array that holds the data of `x`, which speaks DLPack. Only a stridex array can be shared, not copied."""
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"from_dlpack needs an object with __dlpack__, got {type(x).__name__}")
    if copy is False and not isinstance(x, Array):
        raise BufferError(f"stridex cannot share memory with a {type(x).__name__}, so copy=False is impossible")
    return asarray(x, device=device, copy=copy)
