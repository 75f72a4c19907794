"""The second executor: small eager work on the CPU is finished by a kernel's twin, on `ndarray`s over the storages."""

import contextlib
import contextvars
import math
import os
from _thread import RLock
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

import jax
import numpy as np
from jax.extend.core import find_top_trace

from stridex._core.dtypes import HostArray
from stridex._core.errors import escaped_array
from stridex._core.layout import Shape, contiguous
from stridex._lowering.strategy import forced
from stridex._runtime.placement import first_device
from stridex._runtime.storage import Storage, with_locks
from stridex._runtime.tracing import TOP_LEVEL
from stridex._runtime.view import Data, Role, View

LIMIT = 2**16  # elements; docs/performance.md has the measurement
_MAX_RANK = 32  # some of NumPy's functions take no more axes

_compiles = contextvars.ContextVar(
    "always_compile", default=os.environ.get("STRIDEX_ALWAYS_COMPILE", "0") not in ("", "0")
)
_debug_nans, _debug_infs, _default_device = jax.debug_nans, jax.debug_infs, jax.default_device
_ndarray, _asarray, _new = np.ndarray, np.asarray, object.__new__
NO_AXES = contiguous(())

# `np.errstate` would cost as much as a small operation. Its setting is a context variable, so keep a context in which
# floating-point errors are ignored. One cannot be entered twice, so each call takes a copy.
_quiet = contextvars.Context()
_quiet.run(np.seterr, all="ignore")
quietly = _quiet.copy


@contextlib.contextmanager
def always_compile() -> Iterator[None]:
    """In this block, on this thread, small eager work is compiled too, and not finished on the host.

    >>> with xp.always_compile():
    ...     print(xp.explain(xp.zeros(3), [0]).splitlines()[-1])
    executor XLA
    """
    token = _compiles.set(True)
    try:
        yield
    finally:
        _compiles.reset(token)


def is_on() -> bool:
    """The half of the rule that does not depend on the operands."""
    if _compiles.get() or forced.anything or _debug_nans.value or _debug_infs.value:
        return False
    return find_top_trace(()) is TOP_LEVEL and is_first_cpu(_default_device.value)


@cache
def is_first_cpu(default_device: object) -> bool:
    return first_device().platform == "cpu" and default_device in (None, "cpu", first_device())


@lru_cache(maxsize=4096)
def fits(shape: Shape) -> bool:
    return math.prod(shape) <= LIMIT and len(shape) <= _MAX_RANK


def is_small(storage: Storage, shape: Shape) -> bool:
    """The other half, for an operand of `shape` that lies in `storage`."""
    return storage.placement is None and not storage.traced and fits(shape)


def takes(operands: Iterable[Data | None], *, writes: bool = False) -> bool:
    """Whether the host reads these operands. If it `writes` to the first, all of that one's storage must be small."""
    for data in operands:
        if type(data) is View:
            if data.pins or not is_small(data.storage, (data.storage.layout if writes else data.layout).shape):
                return False
        elif data is not None and not (type(data) is _ndarray and fits(data.shape)):
            return False
        writes = False
    return is_on()


def call(function: Callable[..., Any], operands: Sequence[Data | None], role: Role) -> Any:
    """`function` of the operands' elements, as a view or a list of them; or `NotImplemented`, if it gives that."""
    result = _locked(operands, _compute, function)
    if type(result) is not list:
        return result if result is NotImplemented else result_view(result, role)
    return [result_view(each, role) for each in result]


def result_view(result: Any, role: Role) -> View:
    """`View.of`, for an `ndarray` that nobody else has, or a NumPy scalar. Spelt out, as it is half of a tiny call."""
    view, storage = _new(View), _new(Storage)
    if type(result) is not _ndarray:
        result, layout = _asarray(result), NO_AXES
    elif shape := result.shape:
        result, layout, role = _asarray(result, None, "C"), contiguous(shape), "array"
    else:
        layout = NO_AXES
    storage.layout, storage.dtype, storage.lock = layout, result.dtype, RLock()
    storage.buffer, storage.resident = result, True
    view.storage, view.layout, view.role = storage, layout, role
    view.pins, view.writeable = (), True
    return view


def write(function: Callable[..., Any], operands: Sequence[Data | None]) -> None:
    """`function` of the operands' elements, which changes those of the first in place."""
    _locked(operands, _change, function)


def snapshot(view: View) -> HostArray:
    """A copy of the elements."""
    with view.storage.lock:
        return elements(view).copy()


def _locked(operands: Sequence[Any], action: Callable[..., Any], function: Callable[..., Any]) -> Any:
    storages = []
    for data in operands:  # quicker than a comprehension, for so few
        if type(data) is View:
            storages.append(data.storage)
    if len(storages) == 1:
        with storages[0].lock:
            return action(function, operands)
    return with_locks(storages, action, function, operands)


def _compute(function: Callable[..., Any], operands: Sequence[Any]) -> Any:
    arrays = []
    for data in operands:
        arrays.append(elements(data) if type(data) is View else data)
    result = quietly().run(function, *arrays)
    if result is NotImplemented:
        return result
    if not isinstance(result, (tuple, list)):
        return _fresh(result, arrays)
    for each in result:
        arrays.append(_fresh(each, arrays))
    return arrays[len(operands) :]


def _change(function: Callable[..., Any], operands: Sequence[Any]) -> None:
    storage = operands[0].storage
    if storage.shared or not storage.resident:
        storage.come_to_host()
    arrays = [elements(operands[0])]
    for data in operands[1:]:
        if type(data) is View:
            data = elements(data).copy() if data.storage is storage else elements(data)
        arrays.append(data)
    storage.version += 1
    quietly().run(function, *arrays)


def elements(view: View) -> HostArray:
    """No copy. Call with the lock held, and drop the result before that ends: a buffer of XLA's may be donated."""
    storage, layout = view.storage, view.layout
    buffer: HostArray = storage.buffer
    if type(buffer) is not _ndarray:
        if storage.traced:
            raise escaped_array()
        buffer = np.asarray(buffer, order="C")
    if layout is storage.layout:
        return buffer
    shape, strides, offset = layout
    if len(shape) == 1 and (step := strides[0]) > 0:  # a third of the cost of the constructor
        return buffer.ravel()[offset : offset + shape[0] * step : step]
    if 0 in shape:
        return np.empty(shape, buffer.dtype)
    size = buffer.itemsize
    return _ndarray(shape, buffer.dtype, buffer, offset * size, _in_bytes(strides, size))


@lru_cache(maxsize=1024)
def _in_bytes(strides: Shape, itemsize: int) -> Shape:
    return tuple([stride * itemsize for stride in strides])


def _fresh(result: Any, others: list[Any]) -> HostArray:
    """`result` in C-ordered memory that is none of the `others`'."""
    fresh: HostArray = _asarray(result)
    if fresh.base is not None or not fresh.flags.carray:
        return fresh.copy()
    return fresh.copy() if id(fresh) in map(id, others) else fresh
