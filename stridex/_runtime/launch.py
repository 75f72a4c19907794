"""Run a function of arrays as one cached kernel, with the reading of views folded in, and donate for writes."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from itertools import starmap
from typing import Any, NamedTuple, TypeAlias

import jax
import numpy as np
from numpy.typing import NDArray

from stridex._core.dtypes import NARROWED
from stridex._core.layout import Layout
from stridex._indexing.selection import Pattern, Picker, Pin
from stridex._lowering.elastic import Elastic
from stridex._lowering.recipe import Recipe, lower_pattern
from stridex._lowering.strategy import forced
from stridex._runtime.donation import exhaust, jit_is_disabled, make_private, may_donate
from stridex._runtime.journal import shared_scope
from stridex._runtime.kernels import Kernel, Options, kernel_for, warn_narrowed
from stridex._runtime.placement import Placement
from stridex._runtime.storage import Storage, View, with_locks
from stridex._runtime.tracing import Trace, current_trace


class Site(NamedTuple):
    """Elements of a storage, lowered and ready to be read or written."""

    storage: Storage
    reader: Recipe | Elastic
    integers: tuple[int, ...]
    indices: tuple["Operand", ...]


# A host array must be one that nobody else can change: JAX reads its arguments late.
Operand: TypeAlias = View | Site | NDArray[Any] | None

_x64 = jax.enable_x64
_new_tuple = tuple.__new__


def locate(
    storage: Storage,
    layout: Layout,
    pins: tuple[Pin, ...],
    selection: tuple[Any, ...] = ((), (), 0, True),
    indices: tuple[Operand, ...] = (),
) -> Site:
    """Lower a view of `storage`. `selection` holds the pickers, batch, position and distinctness of a `Pattern`."""
    shape, strides, offset = layout
    for pin in pins:
        selection = ((*selection[0], Picker((len(shape),), (), pin.mode, pin.period)), *selection[1:])
        shape += (pin.length,)
        strides += (pin.stride,)
        indices += (pin.position,)
    pattern = _new_tuple(Pattern, (shape, strides, *selection))
    recipe, corner = lower_pattern(storage.layout[0], pattern, offset, storage.sharded)
    return _new_tuple(Site, (storage, recipe, (corner,) if recipe.width else (), indices))


class Launch(NamedTuple):
    """A kernel and what to pass to it. `arguments` holds storages and host arrays."""

    kernel: Kernel
    arguments: list[Any]
    integers: list[int]


class _Log(threading.local):
    launches: list[Launch] | None = None  # while set, it is told of every launch


log = _Log()


def run(
    function: Callable[..., Any], operands: Sequence[Operand], options: Options = (), device: Placement = None
) -> Any:
    """`function(*values, **options)` as a new storage, or a tuple of them."""
    trace = current_trace()
    arguments: list[Any] = []
    integers: list[int] = []
    specs = tuple([_describe(operand, arguments, integers) for operand in operands])
    types = tuple([type(value) for _, value in options])
    tracing = trace is not None
    kernel = kernel_for(function, options, specs, False, False, _x64.value, tracing, device, types, forced.platform)
    return launch(kernel, arguments, integers, trace)


def run_in_place(
    function: Callable[..., Any], target: Site, operands: Sequence[Operand], options: Options = ()
) -> None:
    """Replace the target's buffer by `function(address, buffer, *values, **options)`."""
    trace = current_trace()
    arguments: list[Any] = []
    integers: list[int] = []
    specs = tuple([_describe(operand, arguments, integers) for operand in (target, *operands)])
    storage = target.storage
    if trace is None and id(storage) in map(id, arguments[1:]):
        # A donated buffer cannot be passed again, and reading first is what makes overlap safe.
        target = target._replace(indices=tuple(_apart(index, storage) for index in target.indices))
        return run_in_place(function, target, [_apart(operand, storage) for operand in operands], options)
    tracing = trace is not None
    donates = not tracing and may_donate()
    kernel = kernel_for(function, options, specs, True, donates, _x64.value, tracing, None, (), forced.platform)
    launch(kernel, arguments, integers, trace)


def launch(kernel: Kernel, arguments: list[Any], integers: list[int], trace: Trace) -> Any:
    """Call a kernel with its storages locked, and with x64 on if the kernel needs it."""
    if log.launches is not None:
        log.launches.append(Launch(kernel, arguments[:], integers))
    storages = [argument for argument in arguments if type(argument) is Storage]
    if integers:
        arguments.append(np.array(integers if len(integers) > 1 else integers[0], kernel.integer_dtype))
    if trace is not None and not _x64.value:
        _warn_of_narrowing(kernel, arguments)
    action = _write if kernel.writes else _read
    if kernel.widens:
        action = partial(_widened, action)
    return with_locks(storages, action, kernel, arguments, storages, trace)


def identity(value: jax.Array) -> jax.Array:
    return value


def _apart(operand: Operand, storage: Storage) -> Operand:
    source = operand.storage if isinstance(operand, Site) else getattr(operand, "_storage", None)
    return View._whole(run(identity, [operand])) if source is storage else operand


def _describe(operand: Any, arguments: list[Any], integers: list[int]) -> Any:
    """An operand's `Spec`. Its storage or host array goes to `arguments`, its offsets to `integers`."""
    if type(operand) is np.ndarray:
        arguments.append(operand)
        return None, operand.shape, operand.dtype, None, ()
    if operand is None:
        return None
    if type(operand) is not Site:
        storage = operand._storage
        if operand._layout == storage.layout and not operand._pins:
            arguments.append(storage)
            return storage.spec
        operand = locate(storage, operand._layout, operand._pins)
    storage, reader, numbers, indices = operand
    arguments.append(storage)
    integers += numbers
    if indices:
        indices = tuple([_describe(index, arguments, integers) for index in indices])
    return reader, storage.layout[0], storage.dtype, storage.placement, indices


def _widened(action: Callable[..., Any], *arguments: Any) -> Any:
    with _x64(True):
        return action(*arguments)


def _warn_of_narrowing(kernel: Kernel, arguments: list[Any]) -> None:
    """As in JAX, 64-bit data from the host is narrowed without a word, but not integers that would wrap."""
    if kernel.narrowed is not None:
        return warn_narrowed(kernel.narrowed)
    for argument in arguments:
        data = argument.buffer if type(argument) is Storage else argument
        if data.dtype in NARROWED and (type(data) is not np.ndarray or _would_wrap(data)):
            return warn_narrowed(data.dtype)


def _would_wrap(host: NDArray[Any]) -> bool:
    return host.dtype.kind in "iu" and not np.array_equal(host.astype(NARROWED[host.dtype]), host)


def _buffers(kernel: Kernel, arguments: list[Any], storages: list[Storage], trace: Trace) -> list[Any]:
    for storage in storages:
        if trace is not None or storage.traced:
            storage.begin_read(trace)
    if kernel.mesh is None:
        return [a.buffer if type(a) is Storage else a for a in arguments]
    return [a.buffer_on(kernel.mesh) if type(a) is Storage else a for a in arguments]


def _call(kernel: Kernel, arguments: list[Any], storages: list[Storage], trace: Trace) -> Any:
    buffers = _buffers(kernel, arguments, storages, trace)
    if trace is None:
        return kernel.call(*buffers)
    with shared_scope():
        return kernel.call(*buffers)


def _read(kernel: Kernel, arguments: list[Any], storages: list[Storage], trace: Trace) -> Any:
    result = _call(kernel, arguments, storages, trace)
    shared = trace is not None or jit_is_disabled()
    if type(result) is tuple:
        return tuple([Storage(buffer, trace, shared=shared) for buffer in result])
    if shared or result.committed:
        return Storage(result, trace, shared=shared)
    if kernel.model is None:
        kernel.model = Storage(jax.ShapeDtypeStruct(result.shape, result.dtype), None, shared=True)
    return kernel.model.twin(result)


def _write(kernel: Kernel, arguments: list[Any], storages: list[Storage], trace: Trace) -> None:
    target = storages[0]
    if not kernel.donates:
        target.check_write(trace)
        return target.replace(_call(kernel, arguments, storages, trace), trace, shared=True)
    target.begin_write(None)
    if target.shared:
        make_private(target)
    results = starmap(kernel.call, (_buffers(kernel, arguments, storages, None),))
    exhaust(map(setattr, (target,), ("buffer",), results), warm=kernel.warm)
    kernel.warm = True
    target.notice_move()
