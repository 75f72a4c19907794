"""Data in and out: between views and Python, NumPy, JAX and other libraries' arrays."""

import contextlib
import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import multihost_utils
from numpy.exceptions import ComplexWarning

from stridex._access import join, sharing
from stridex._access.extents.alignment import map_elements
from stridex._core import rules
from stridex._core.dtypes import (
    SCALAR_KINDS,
    DType,
    DTypeLike,
    HostArray,
    as_dtype,
    convert_scalar,
    default_dtype,
    int64,
    kind,
    result_type,
    scalar_kind,
)
from stridex._core.errors import warn
from stridex._core.host_memory import private_copy
from stridex._core.layout import MAX_RANK, may_match
from stridex._core.mode import recorder, stop_recording
from stridex._kernels.casts import cast, identity, wrapping_cast
from stridex._runtime import executor
from stridex._runtime import host as host_executor
from stridex._runtime.calls import run
from stridex._runtime.exact import demand
from stridex._runtime.handle import Handle, view_of
from stridex._runtime.placement import Device, Placement, as_placement, check_supported, pinned_to, put
from stridex._runtime.precision import UNCHANGED, Context, precision, with_x64
from stridex._runtime.storage import Storage
from stridex._runtime.trace_state import begin_read
from stridex._runtime.tracing import current_trace, is_tracing
from stridex._runtime.view import Data, Role, View, elements


def adopt(value: jax.Array, role: Role = "array") -> View:
    """A view of a JAX array or tracer that its owner keeps."""
    dtype = as_dtype(value.dtype)
    if getattr(value, "weak_type", False):
        with precision(dtype):
            value = jax.lax.convert_element_type(value, dtype)
    return View.of(Storage(value, current_trace(), shared=True), role)


def upload(host: HostArray, placement: Placement = None) -> View:
    """A view of a private C-ordered host array, which stays on the host if that may run calls."""
    if placement is None and executor.takes((host,), math.inf):
        return host_executor.own(host)
    trace = current_trace()
    check_supported(placement, [host.dtype])
    with precision(host.dtype), jax.core.eval_context():
        buffer = put(host, placement)
    return View.of(Storage(buffer, trace, shared=trace is not None))


def to_device(view: View, device: Device) -> View:
    """`view` itself if it is on `device` already, or that is `None`; else a copy there."""
    placement = as_placement(device)
    if device is None or device == view.device or (placement is not None and placement == view.storage.placement):
        return view
    return move(view, pinned_to(device))


def move(view: View, placement: Placement) -> View:
    """A copy of `view` at `placement`."""
    value = to_jax(view.full)
    with precision(view.dtype):
        return View.of(adopt(put(value, placement)).storage, extents=view.extents)


def scalar_as_data(value: object, dtype: DType) -> Data:
    """A Python scalar, traced or not, as an operand of `dtype`."""
    converted = convert_scalar(value, dtype)
    return converted if type(converted) is np.ndarray else adopt(converted)


def as_data(source: object, dtype: DType | None = None, *, widest: bool = False) -> Data:
    """Anything array-like as a kernel's operand. Host data is converted to `dtype`; device data is left to be cast.

    Without a `dtype`, Python numbers take the default dtypes, or with `widest`, as for an index, 64 bits.
    """
    if isinstance(source, View):
        return source
    if isinstance(source, (Handle, jax.Array)):
        data = view_of(source) if isinstance(source, Handle) else source
        if weak := scalar_kind(source):
            own = default_dtype(weak) if rules.current().are_numpys else data.dtype
            return scalar_as_data(source, own if dtype is None else dtype)
        return data if isinstance(data, View) else adopt(data)
    if isinstance(source, (np.ndarray, np.generic)):
        if isinstance(source, np.ma.MaskedArray):
            raise TypeError("a masked array would lose its mask; pass `a.filled(value)` or `a.data`")
        source = np.asarray(source)
        if not source.flags.c_contiguous and rules.current().are_numpys and dtype is None and sharing.is_possible():
            return as_shared(source)  # so that a result can follow its order
        return private_copy(source, as_dtype(source.dtype) if dtype is None else dtype)
    if isinstance(source, (list, tuple)):
        types = _leaf_types(source, 1)
        if any(issubclass(leaf, (Handle, View, jax.Array, jax.core.Tracer)) for leaf in types):
            return _stack(source, dtype, widest)
        return _from_python(source, dtype, weak=not widest and types <= SCALAR_KINDS.keys())
    if is_tensor(source):
        return as_data(from_dlpack(source), dtype)
    if source is None:
        raise TypeError("expected an array, a number or a sequence of them, got None")
    return _from_python(source, dtype, weak=not widest and isinstance(source, (int, float, complex, range)))


def is_tensor(source: object) -> bool:
    """Whether another library's data is to be taken by DLPack."""
    return hasattr(source, "__dlpack__") and not hasattr(source, "__array_interface__")


def from_dlpack(source: Any) -> Any:
    """A NumPy or JAX array that may share memory with `source`."""
    if hasattr(source, "resolve_neg"):  # PyTorch may keep a sign apart from the data, and does not export it
        source = source.resolve_conj().resolve_neg()
    if source.__dlpack_device__()[0] == 1:
        # On the CPU, NumPy takes any strides and read-only memory, but not bfloat16.
        with contextlib.suppress(BufferError, RuntimeError):
            return np.from_dlpack(source)
    if hasattr(source, "contiguous"):  # JAX takes no gaps
        source = source.contiguous()
    with with_x64():
        return jax.device_put(jnp.from_dlpack(source), may_alias=False).block_until_ready()  # JAX reads late


def as_view(data: Data) -> View:
    return data if isinstance(data, View) else upload(data)


def materialize(view: View, role: Role = "array") -> View:
    """A fresh C-ordered copy."""
    return map_elements(identity, view, role=role)


def convert(view: View, dtype: DType) -> View:
    """A fresh copy in `dtype`."""
    warn_if_lossy(view.dtype, dtype)
    return map_elements(cast_for(view.dtype, dtype), view, (("dtype", dtype),))


def cast_for(source: DType, target: DType) -> Callable[..., jax.Array]:
    """The kernel of a cast, by the rules of the call."""
    wraps = kind(source) in "fc" and kind(target) in "iu" and rules.current().are_numpys
    return wrapping_cast if wraps else cast


def warn_if_lossy(source: DType, target: DType) -> None:
    if source.kind == "c" and kind(target) not in "cb":
        warn("casting complex values to real discards the imaginary part", ComplexWarning)


def to_jax(view: View) -> jax.Array:
    if not view.is_whole or (view.storage.is_only_on_host and not view.storage.resident):
        view = run(identity, [view])
    value: jax.Array = view.storage.export()
    return value


def outside_trace(source: Data) -> Context:
    """A context that computes at once on the concrete `source`. A trace around it has then captured `source`."""
    trace = current_trace()
    if trace is None:
        return UNCHANGED
    if isinstance(source, View):
        with source.storage.lock:
            begin_read(source.storage, trace)
    context: Context = jax.core.eval_context()
    return context


def peek(data: Data, order: Literal["C", "K"] = "C") -> HostArray:
    """The values on the host, read-only and for brief use: a write copies the buffer while this is alive."""
    if isinstance(data, np.ndarray):
        return data
    if data.is_traced:
        note_demand(data)
        return np.asarray(to_jax(data))  # JAX's own error says why a traced value cannot be had
    storage, (shape, strides, offset) = data.storage, data.layout
    whole = data.layout == storage.layout
    with outside_trace(data), storage.lock:
        stop_recording()
        limit = executor.limit_at(storage, identity, by_index=False)
        if (storage.resident or limit == math.inf) and math.prod(shape) <= limit:  # a later write may be in place
            return elements(data).copy(order)
        if storage.root is not storage or not (whole or storage.extents or storage.backend.host_memory):
            return peek(materialize(data))
        buffer = storage.read(None)
        if storage.sharded and not buffer.is_fully_addressable:
            with precision(storage.dtype):
                buffer = multihost_utils.process_allgather(buffer, tiled=True)
        host = np.asarray(buffer, order="C")
    if whole:
        return host
    if 0 in shape:
        return np.empty(shape, host.dtype)
    size = host.itemsize
    return np.ndarray(shape, host.dtype, host.reshape(-1).view(np.uint8), offset * size, [s * size for s in strides])


def item_of(view: View) -> Any:
    """The one element as a Python number. JAX decides for a tracer: under an eager grad it has a value."""
    storage = view.storage
    if not (view.pins or is_tracing()):
        with storage.lock:
            if storage.resident:
                return storage.on_host().item(view.layout.offset)
    if not view.is_traced:
        return peek(view).item()
    note_demand(view)
    return to_jax(view)


def delivered(x: Handle) -> Any:
    """`x` for the caller. Under NumPy's rules, a scalar that has a value is NumPy's own."""
    if not x._rules.are_numpys or rules.entered.get() or is_tracing() or recorder() is not None:  # noqa: SLF001
        return x
    if (view := x._known) is None:  # noqa: SLF001
        return x if type(host := x._host) is np.ndarray else host  # noqa: SLF001
    return peek(view)[()] if type(view) is View and view.role == "scalar" and not view.is_traced else x


def note_demand(view: View) -> None:
    """Python wants the value of a traced array. Another way of tracing may be able to give it."""
    demand.note(frozenset() if view.storage.tracing.exact is None else view.storage.tracing.exact.origins)


def to_numpy(view: View, dtype: DTypeLike | None, copy: bool | None) -> HostArray:
    """What `np.asarray` gives of one of NumPy's own arrays. Where that is a view and this cannot be, a `snapshot`."""
    if not (copy or _is_copied(view, dtype) or view.extents) and (shared := sharing.lend(view)) is not None:
        return shared
    if copy is False:
        raise ValueError("NumPy cannot share the memory of this array: it is a scalar, on a device, or to be converted")
    return np.array(peek(view, "K"), dtype) if copy else snapshot(view, dtype)


def snapshot(view: View, dtype: DTypeLike | None = None) -> HostArray:
    """A copy. It is read-only if NumPy would have given a view, since a write would be lost."""
    host = np.array(peek(view, "K"), dtype)
    host.flags.writeable = _is_copied(view, dtype)
    return host


def _is_copied(view: View, dtype: DTypeLike | None) -> bool:
    return view.role != "array" or (dtype is not None and np.dtype(dtype) != view.dtype)


def as_shared(host: HostArray | np.generic) -> View:
    """NumPy's array as a view of ours. Where it cannot be one, a write to the copy raises."""
    if isinstance(host, np.generic):
        return View.of(as_view(as_data(host)).storage, "scalar")
    if (view := sharing.borrow(host)) is None:
        view = upload(private_copy(host, as_dtype(host.dtype)))
        view.writeable = host.flags.writeable and not host.size
    return view


def _leaf_types(nested: Sequence[Any], depth: int) -> set[type]:
    if depth > MAX_RANK:
        raise ValueError(f"an array has at most {MAX_RANK} dimensions, but the sequence is nested deeper")
    types = set(map(type, nested))
    sequences = {found for found in types if issubclass(found, (list, tuple))}
    if sequences:
        # By identity, since `[row] * 1000` and lists that contain themselves repeat one object.
        for inner in {id(item): item for item in nested if type(item) in sequences}.values():
            types |= _leaf_types(inner, depth + 1)
    return {found for found in types if not issubclass(found, (list, tuple))}


def _from_python(source: object, dtype: DType | None, *, weak: bool) -> HostArray:
    if dtype is not None:
        return np.array(source, dtype, order="C")
    host = np.array(source, order="C")
    if host.dtype == object and weak:
        raise OverflowError("a Python int does not fit any integer dtype; give a floating `dtype=` to round it")
    dtype = as_dtype(host.dtype)
    if weak and dtype != default_dtype(kind(dtype)) and not rules.current().keeps_lists_wide:
        return np.array(source, default_dtype(kind(dtype)), order="C")
    return host.astype(dtype, copy=False)


def _stack(nested: Sequence[Any], dtype: DType | None, widest: bool) -> View:
    """A sequence that holds device arrays is put together on the device."""
    items = [item if scalar_kind(item) else as_data(item, dtype, widest=widest) for item in nested]
    if dtype is None:  # NumPy gives each Python number a dtype first
        are_typed = rules.current().are_numpys
        dtype = result_type(*[result_type(item) if are_typed and scalar_kind(item) else item for item in items])
    if widest and kind(dtype) != "b" and all((scalar_kind(item) or kind(item.dtype)) in "biu" for item in items):
        dtype = default_dtype("i") if is_tracing() else int64
        items = [item if scalar_kind(item) else _as_signed(item, dtype) for item in items]
    parts = [scalar_as_data(item, dtype) if scalar_kind(item) else item for item in items]
    for shape in {part.shape for part in parts}:
        if not may_match(shape, parts[0].shape):
            raise ValueError(f"the items of a sequence must have one shape, got {parts[0].shape} and {shape}")
    return join.stack(parts, 0, dtype)


def _as_signed(index: Data, dtype: DType) -> Data:
    """An index that `dtype` cannot hold must stay out of range, and not wrap round to a negative one."""
    if isinstance(index, np.ndarray):
        return np.array(index.tolist(), dtype).reshape(index.shape)
    if index.dtype.kind == "u" and index.dtype.itemsize >= dtype.itemsize:
        return run(jnp.minimum, [index, np.array(np.iinfo(dtype).max, index.dtype)])
    return index
