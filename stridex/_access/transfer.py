"""Data in and out: between views and Python, NumPy, JAX and other libraries' arrays."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import multihost_utils
from numpy.exceptions import ComplexWarning
from numpy.typing import NDArray

from stridex._access import join
from stridex._core.dtypes import (
    NARROWED,
    SCALAR_KINDS,
    DType,
    as_dtype,
    convert_scalar,
    default_dtype,
    int64,
    kind,
    result_type,
    scalar_kind,
    x64_enabled,
)
from stridex._core.errors import warn
from stridex._core.layout import MAX_RANK, Shape
from stridex._lowering.values import cast
from stridex._runtime.kernels import check_fits, warn_narrowed
from stridex._runtime.launch import identity, run
from stridex._runtime.placement import Placement, backend_of, check_supported
from stridex._runtime.storage import Storage, View
from stridex._runtime.tracing import current_trace, is_tracing

V = TypeVar("V", bound=View)
Data: TypeAlias = View | NDArray[Any]  # a host array here is a private copy

_ALIGNMENT = 64  # XLA takes a host buffer that is aligned so without copying it again


def precision(*dtypes: DType) -> contextlib.AbstractContextManager[Any]:
    """A context in which JAX keeps these dtypes whole. Inside a trace the flag must not change, so it does nothing."""
    if any(dtype in NARROWED for dtype in dtypes) and not x64_enabled() and not is_tracing():
        context: contextlib.AbstractContextManager[Any] = jax.enable_x64(True)
        return context
    return contextlib.nullcontext()


def warn_if_narrowed(dtype: DType) -> None:
    """For a dtype that the user asked for, or brought."""
    if dtype in NARROWED and not x64_enabled() and is_tracing():
        warn_narrowed(dtype)


def host_buffer(shape: Shape, dtype: DType) -> NDArray[Any]:
    """Uninitialised host memory that can become a device buffer."""
    size = math.prod(shape) * dtype.itemsize
    if size < 2**14:
        return np.empty(shape, dtype)
    check_fits(shape, dtype.itemsize)
    raw = np.empty(size + _ALIGNMENT, np.uint8)
    start = -raw.ctypes.data % _ALIGNMENT
    return raw[start : start + size].view(dtype).reshape(shape)


def private_copy(source: NDArray[Any], dtype: DType) -> NDArray[Any]:
    copy = host_buffer(source.shape, dtype)
    np.copyto(copy, source, casting="unsafe")
    return copy


def adopt(cls: type[V], value: Any) -> V:
    """A view of a JAX array or tracer that its owner keeps."""
    dtype = as_dtype(value.dtype)
    if getattr(value, "weak_type", False):
        with precision(dtype):
            value = jax.lax.convert_element_type(value, dtype)
    return cls._whole(Storage(value, current_trace(), shared=True))


def upload(cls: type[V], host: NDArray[Any], placement: Placement = None) -> V:
    """A view of a private host array, now on a device. It stays concrete under a trace."""
    trace = current_trace()
    check_supported(placement, [host.dtype])
    with precision(host.dtype), jax.core.eval_context():
        if placement is None or placement.is_fully_addressable:
            buffer = jax.device_put(host, placement)
        else:
            buffer = jax.make_array_from_callback(host.shape, placement, host.__getitem__)
    return cls._whole(Storage(buffer, trace, shared=trace is not None))


def move(view: V, placement: Placement) -> V:
    """A copy of `view` at `placement`."""
    value = to_jax(view)
    with precision(view.dtype):
        if not view._is_traced() or placement is None or placement.num_devices == 1:
            value = jax.device_put(value, placement)
        elif jax.sharding.AxisType.Explicit in placement.mesh.axis_types:  # type: ignore[attr-defined]
            value = jax.sharding.reshard(value, placement)
        else:
            value = jax.lax.with_sharding_constraint(value, placement)
    return adopt(type(view), value)


def scalar_as_data(value: Any, dtype: DType) -> Data:
    """A Python scalar, traced or not, as an operand of `dtype`."""
    converted = convert_scalar(value, dtype)
    return converted if type(converted) is np.ndarray else adopt(View, converted)


def as_data(source: Any, dtype: DType | None = None, *, widest: bool = False) -> Data:
    """Anything array-like as a kernel's operand. Host data is converted to `dtype`; device data is left to be cast.

    Without a `dtype`, Python numbers take the default dtypes, or with `widest`, as for an index, 64 bits.
    """
    if isinstance(source, (View, jax.Array)):
        if scalar_kind(source):
            return scalar_as_data(source, source.dtype if dtype is None else dtype)
        return source if isinstance(source, View) else adopt(View, source)
    if isinstance(source, (np.ndarray, np.generic)):
        if isinstance(source, np.ma.MaskedArray):
            raise TypeError("a masked array would lose its mask; pass `a.filled(value)` or `a.data`")
        source = np.asarray(source)
        return private_copy(source, as_dtype(source.dtype) if dtype is None else dtype)
    if isinstance(source, (list, tuple)):
        types = _leaf_types(source, 1)
        if any(issubclass(leaf, (View, jax.Array, jax.core.Tracer)) for leaf in types):
            return _stack(source, dtype, widest)
        return _from_python(source, dtype, weak=not widest and types <= SCALAR_KINDS.keys())
    if hasattr(source, "__dlpack__") and not hasattr(source, "__array_interface__"):
        return as_data(from_dlpack(source), dtype)
    if source is None:
        raise TypeError("expected an array, a number or a sequence of them, got None")
    return _from_python(source, dtype, weak=not widest and isinstance(source, (int, float, complex, range)))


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
    with jax.enable_x64(True):
        return jax.device_put(jnp.from_dlpack(source), may_alias=False).block_until_ready()  # JAX reads late


def as_view(cls: type[V], data: Data) -> V:
    if isinstance(data, cls):
        return data
    if isinstance(data, np.ndarray):
        return upload(cls, data)
    view = cls._whole(data._storage)
    view._layout, view._pins = data._layout, data._pins
    return view


def hosted(data: Data) -> View:
    """`data` as a view that is only good as an operand: a host array stays on the host."""
    return data if isinstance(data, View) else View._whole(Storage(data, None, shared=True))


def materialize(view: V) -> V:
    """A fresh C-ordered copy."""
    return type(view)._whole(run(identity, [view]))


def convert(view: V, dtype: DType) -> V:
    """A fresh copy in `dtype`."""
    warn_if_lossy(view.dtype, dtype)
    return type(view)._whole(run(cast, [view], (("dtype", dtype),)))


def keep_scalar(source: View, fresh: V) -> V:
    """`fresh`, computed from `source`: a scalar if that was one, as in NumPy."""
    if source._is_scalar():
        fresh._storage.scalar = True
    return fresh


def warn_if_lossy(source: DType, target: DType) -> None:
    if source.kind == "c" and kind(target) not in "cb":
        warn("casting complex values to real discards the imaginary part", ComplexWarning)


def to_jax(view: View) -> jax.Array:
    if not view._is_whole() or type(view._storage.buffer) is np.ndarray:
        view = materialize(view)
    value: jax.Array = view._storage.export()
    return value


def outside_trace(source: Data) -> contextlib.AbstractContextManager[Any]:
    """A context that computes at once on the concrete `source`. A trace around it has then captured `source`."""
    trace = current_trace()
    if trace is None:
        return contextlib.nullcontext()
    if isinstance(source, View):
        with source._storage.lock:
            source._storage.begin_read(trace)
    context: contextlib.AbstractContextManager[Any] = jax.core.eval_context()
    return context


def peek(data: Data) -> NDArray[Any]:
    """The values on the host, read-only and for brief use: a write copies the buffer while this is alive."""
    if isinstance(data, np.ndarray):
        return data
    if data._is_traced():
        return np.asarray(to_jax(data))  # JAX's own error says why a traced value cannot be had
    storage, (shape, strides, offset) = data._storage, data._layout
    whole = data._layout == storage.layout
    with outside_trace(data), storage.lock:
        if not (whole or storage.padded or backend_of(storage.placement).host_memory):
            return peek(materialize(data))
        buffer = storage.buffer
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


def _from_python(source: Any, dtype: DType | None, *, weak: bool) -> NDArray[Any]:
    if dtype is not None:
        return np.array(source, dtype, order="C")
    host = np.array(source, order="C")
    if host.dtype == object and weak:
        raise OverflowError("a Python int does not fit any integer dtype; give a floating `dtype=` to round it")
    dtype = as_dtype(host.dtype)
    if weak and dtype in NARROWED and not x64_enabled():
        return np.array(source, default_dtype(kind(dtype)), order="C")
    return host.astype(dtype, copy=False)


def _stack(nested: Sequence[Any], dtype: DType | None, widest: bool) -> View:
    """A sequence that holds device arrays is put together on the device."""
    items = [item if scalar_kind(item) else as_data(item, dtype, widest=widest) for item in nested]
    if dtype is None:
        dtype = result_type(*items)
    if widest and kind(dtype) != "b" and all((scalar_kind(item) or kind(item.dtype)) in "biu" for item in items):
        dtype = default_dtype("i") if is_tracing() else int64
        items = [item if scalar_kind(item) else _as_signed(item, dtype) for item in items]
    parts = [scalar_as_data(item, dtype) if scalar_kind(item) else item for item in items]
    shapes = {part.shape for part in parts}
    if len(shapes) > 1:
        raise ValueError(f"the items of a sequence must have one shape, got {' and '.join(map(str, sorted(shapes)))}")
    return View._whole(join.stack(parts, 0, dtype))


def _as_signed(index: Data, dtype: DType) -> Data:
    """An index that `dtype` cannot hold must stay out of range, and not wrap round to a negative one."""
    if isinstance(index, np.ndarray):
        return np.array(index.tolist(), dtype).reshape(index.shape)
    if index.dtype.kind == "u" and index.dtype.itemsize >= dtype.itemsize:
        return View._whole(run(jnp.minimum, [index, np.array(np.iinfo(dtype).max, index.dtype)]))
    return index
