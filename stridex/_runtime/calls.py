"""From a function and its operands to a prepared call of one cached kernel, with the reading of views folded in."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import jax
import numpy as np

from stridex._core.dtypes import HostArray, x64_enabled
from stridex._core.layout import Shape
from stridex._indexing.selection import Pattern, Picker
from stridex._lowering.elastic import Elastic
from stridex._lowering.recipe import Recipe, lower_pattern
from stridex._lowering.strategy import forced
from stridex._runtime.kernels import Function, Kernel, Options, kernel_for
from stridex._runtime.launch import execute, jit_is_disabled, may_donate
from stridex._runtime.placement import Placement
from stridex._runtime.storage import Spec, Storage
from stridex._runtime.tracing import Trace, current_trace
from stridex._runtime.view import Role, View


class Site(NamedTuple):
    """Elements of a storage, lowered and ready to be read or written."""

    storage: Storage
    reader: Recipe | Elastic
    integers: tuple[int, ...]
    indices: tuple["Operand", ...]


# A host array must be one that nobody else can change: JAX reads its arguments late.
Operand: TypeAlias = View | Site | HostArray | None
Argument: TypeAlias = Storage | HostArray | jax.Array


class Call(NamedTuple):
    """A kernel and all that it takes to launch it."""

    kernel: Kernel
    arguments: list[Argument]
    integers: Sequence[int]  # the run-time numbers of its readers, which the last argument holds
    trace: Trace
    role: Role = "array"  # of a 0-d result
    shape: Shape | None = None  # of the result, if the kernel pads it


def locate(
    view: View,
    pickers: tuple[Picker, ...] = (),
    indices: tuple[Operand, ...] = (),
    batch: Shape = (),
    position: int = 0,
    distinct: bool = True,
) -> Site:
    """Lower `view`, or what `indices` pick of it. The other arguments are those of a `Pattern`."""
    storage, (shape, strides, offset) = view.storage, view.layout
    for pin in view.pins:
        pickers += (Picker((len(shape),), (), pin.mode, pin.period),)
        shape += (pin.length,)
        strides += (pin.stride,)
        indices += (pin.position,)
    pattern = Pattern(shape, strides, pickers, batch, position, distinct)
    recipe, corner = lower_pattern(storage.layout.shape, pattern, offset, storage.sharded)
    return Site(storage, recipe, (corner,) if recipe.width else (), indices)


def prepare(
    function: Function,
    operands: Sequence[Operand],
    options: Options = (),
    *,
    role: Role = "array",
    shape: Shape | None = None,
    device: Placement = None,
    writes: bool = False,
) -> Call:
    """The call `function(*values, **options)`.

    If it `writes`, the first is a site, whose buffer becomes `function(address, buffer, *values, **options)`.
    """
    trace = current_trace()
    arguments: list[Argument] = []
    integers: list[int] = []
    specs = tuple([_describe(operand, arguments, integers) for operand in operands])
    tracing = trace is not None
    if writes and not tracing and id(arguments[0]) in map(id, arguments[1:]):
        return prepare(function, _read_first(*operands), options, writes=True)
    donates = writes and not tracing and may_donate()
    types = tuple([type(value) for _, value in options])
    kernel = kernel_for(
        function, options, specs, writes, donates, x64_enabled(), tracing, device, types, forced.platform
    )
    if integers:
        arguments.append(kernel.pack(integers))
    if kernel.width.narrows:
        kernel.width.warn(a.buffer if isinstance(a, Storage) else a for a in arguments)
    return Call(kernel, arguments, integers, trace, role, shape)


def launch(call: Call) -> View:
    """The result of a call that gives one array."""
    kernel, arguments, _, trace, role, shape = call
    buffer = execute(kernel, arguments, trace)
    if trace is not None or buffer.committed or jit_is_disabled():
        return View.of(_storage(buffer, trace), role, shape)
    if kernel.model is None:
        kernel.model = Storage(jax.ShapeDtypeStruct(buffer.shape, buffer.dtype), None, shared=True)
    return View.of(kernel.model.twin(buffer), role, shape)


def launch_many(call: Call) -> list[View]:
    """The results of a call that gives several."""
    buffers = execute(call.kernel, call.arguments, call.trace)
    return [View.of(_storage(buffer, call.trace), call.role, call.shape) for buffer in buffers]


def store(call: Call | None) -> None:
    """Make a call that writes, if there is anything to write."""
    if call is not None:
        execute(call.kernel, call.arguments, call.trace)


def run(function: Function, operands: Sequence[Operand], options: Options = (), role: Role = "array") -> View:
    """`function(*values, **options)`, for a step that is not worth remembering."""
    return launch(prepare(function, operands, options, role=role))


def identity(value: jax.Array) -> jax.Array:
    return value


def _storage(buffer: jax.Array, trace: Trace) -> Storage:
    return Storage(buffer, trace, shared=trace is not None or jit_is_disabled())


def _read_first(target: Operand, *operands: Operand) -> list[Operand]:
    """A donated buffer cannot be passed again, and reading first is what makes overlap safe."""
    assert isinstance(target, Site)

    def apart(operand: Operand) -> Operand:
        overlaps = isinstance(operand, (View, Site)) and operand.storage is target.storage
        return run(identity, [operand]) if overlaps else operand

    return [target._replace(indices=tuple(map(apart, target.indices))), *map(apart, operands)]


def _describe(operand: Operand, arguments: list[Argument], integers: list[int]) -> Spec | None:
    """An operand's spec. Its storage or host array goes to `arguments`, its offsets to `integers`."""
    if operand is None:
        return None
    if isinstance(operand, np.ndarray):
        arguments.append(operand)
        return Spec(None, operand.shape, operand.dtype, None)
    storage = operand.storage
    arguments.append(storage)
    if isinstance(operand, View):
        if operand.is_whole:
            return storage.spec
        operand = locate(operand)
    integers += operand.integers
    indices = tuple([_describe(index, arguments, integers) for index in operand.indices])
    return Spec(operand.reader, storage.layout.shape, storage.dtype, storage.placement, indices)
