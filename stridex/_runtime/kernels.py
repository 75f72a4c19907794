"""Compiled kernels: one jitted closure for each signature, in a bounded cache."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import copy_context
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple, TypeAlias

import jax
import numpy as np
from jax import lax

from stridex._core import rules
from stridex._core.dtypes import ALL, HostArray
from stridex._core.host_memory import MEMORY, check_fits
from stridex._kernels.casts import put_back, seen_as
from stridex._kernels.rules import own_rules
from stridex._lowering import emit
from stridex._lowering.coordinates import Address
from stridex._lowering.explicit import gathering_if_refused
from stridex._lowering.loose import Loose
from stridex._lowering.wide import lowered_with_x64
from stridex._runtime.launch import Executable
from stridex._runtime.placement import Placement, backend_of, check_supported, common_placement, is_abstract
from stridex._runtime.precision import Width, is_wide, narrowed
from stridex._runtime.signals import deferring_when_traced
from stridex._runtime.storage import Spec, Storage

# Each kernel holds up to 1.6 MB and about ten memory maps, of the 65,530 that Linux allows a process.
CACHE_SIZE = 2048
# Keeps subnormal numbers, where XLA heeds it: jax 0.12 does, and 0.10 does not. Only an outermost call takes options.
COMPILER_OPTIONS: dict[str, Any] = {"xla_cpu_ftz": False}

Function: TypeAlias = Callable[..., object]  # of JAX arrays; it gives one, or several
Options: TypeAlias = tuple[tuple[str, object], ...]


class Signature(NamedTuple):
    """Everything that a kernel is specialised on. `kernel_for` takes these fields."""

    function: Function
    options: Options
    specs: tuple[Spec | None, ...]
    writes: bool  # the first operand is passed unread, as (address, buffer), and the result replaces it
    donates: bool
    x64: bool
    tracing: bool
    borrows_x64: bool  # 64 bits are safe in this trace, though its program is lowered with the flag off
    device: Placement  # where the results must go
    option_types: tuple[type, ...]  # because 1 == True == 1.0
    platform: str | None  # the one that is forced, if any


class Kernel(Executable):
    """A jitted function of (buffers..., run-time integers)."""

    model: Storage | None = None  # an empty one with the shape and dtype of the result, once that is known
    result_bytes = 0
    fresh_bytes = 0  # of all its large results but the first

    def __init__(self, signature: Signature) -> None:
        self.specs = list(_walk(signature.specs))  # one for each buffer
        placements = [spec.placement for spec in self.specs]
        given, wanted = (
            [*(spec.dtype for spec in self.specs), *(spec.stored[0] for spec in self.specs if spec.stored)],
            [v for _, v in signature.options if isinstance(v, np.dtype)],
        )
        self.integer_dtype = np.result_type(np.int32, *{spec.reader.index_dtype for spec in self.specs if spec.reader})
        is_fixed = signature.tracing and not signature.borrows_x64
        self.width = Width.of(given, wanted, self.integer_dtype, x64=signature.x64, is_fixed=is_fixed)
        target = placements[0] if signature.writes else None
        mesh = None if signature.device is not None else common_placement(placements, target)
        home = signature.device or next(filter(None, placements), None)
        if not signature.tracing:
            check_supported(home, given + wanted)

        results = target or signature.device
        limit = MEMORY if backend_of(home).host_memory and not signature.tracing else 2**56
        placed = results is not None and not is_abstract(results) and not signature.tracing
        self.body = _make_body(signature, self.width.narrows, limit)
        if signature.borrows_x64 and (signature.x64 or self.width.widens):
            self.body = lowered_with_x64(self.body)
        function = jax.jit(
            deferring_when_traced(self.body) if signature.donates else self.body,
            inline=True,
            # Even an unused operand decides the device, and a buffer that is overwritten whole is still reused.
            keep_unused=signature.writes or any(placements),
            donate_argnums=(0,) * signature.donates,
            compiler_options=None if signature.tracing else COMPILER_OPTIONS,
            **{"out_shardings": results} if placed else {},  # type: ignore[arg-type]
        )
        super().__init__(function, (0,) * signature.writes, signature.donates, mesh, self.width.widens, bare=True)

    @cached_property
    def into_spare(self) -> Executable:
        """The same, with a first argument whose memory the result takes over."""
        body = self.body
        function = jax.jit(
            lambda _, *arguments: body(*arguments),
            donate_argnums=0,
            keep_unused=True,
            compiler_options=COMPILER_OPTIONS,
        )
        return Executable(function, widens=self.widens)

    def pack(self, integers: Sequence[int]) -> HostArray:
        """The last argument."""
        return np.array(integers if len(integers) > 1 else integers[0], self.integer_dtype)


def _build(*fields: Any) -> Kernel:
    return Kernel(Signature(*fields))


kernel_for: Callable[..., Kernel] = lru_cache(maxsize=CACHE_SIZE)(_build)


def _walk(specs: Sequence[Spec | None]) -> Iterator[Spec]:
    for spec in specs:
        if spec is not None:
            yield spec
            yield from _walk(spec.indices)


def _make_body(signature: Signature, narrows: bool, limit: int) -> Function:
    function, specs, writes = signature.function, signature.specs, signature.writes
    options = dict(signature.options)
    if narrows:
        options = {name: narrowed(v) if isinstance(v, np.dtype) else v for name, v in options.items()}
    count = sum(spec.reader.width for spec in _walk(specs) if spec.reader is not None)

    @own_rules()
    def body(*arguments: jax.Array) -> jax.Array | tuple[jax.Array, ...]:
        buffers = iter(arguments)
        packed = arguments[-1] if count else None
        integers = iter([] if packed is None else [packed] if count == 1 else lax.split(packed, [1] * count))

        def locate(spec: Spec, *, writing: bool = False) -> tuple[Address | None, jax.Array]:
            reader, buffer = spec.reader, next(buffers)
            if narrows and is_wide(buffer.dtype):
                buffer = lax.convert_element_type(buffer, narrowed(buffer.dtype))
            if reader is None:
                return None, buffer
            if spec.stored:
                buffer = seen_as(buffer, narrowed(spec.dtype) if narrows else spec.dtype, spec.shape, spec.stored[1])
            numbers = [next(integers).reshape(()) for _ in range(reader.width)]
            indices = [index for index in map(read, spec.indices) if index is not None]
            if isinstance(reader, Loose):
                return reader.address(buffer.shape, numbers, indices, writing=writing), buffer
            return Address(reader, numbers[0] if numbers else None, indices, signature.tracing), buffer

        def read(spec: Spec | None) -> jax.Array | None:
            if spec is None:
                return None
            address, buffer = locate(spec)
            return buffer if address is None else emit.read(address, buffer)

        if writes:
            assert specs[0] is not None
            address, buffer = locate(specs[0], writing=True)
            if address is not None and address.recipe.writes_by == "gather":
                check_fits(address.recipe.shape, buffer.dtype.itemsize, limit)
            written: Any = gathering_if_refused(partial(function, address, buffer), *map(read, specs[1:]), **options)
            return finish(put_back(written, arguments[0], specs[0].stored[1]) if specs[0].stored else written)
        result = gathering_if_refused(function, *map(read, specs), **options)
        return tuple(finish(r) for r in result) if isinstance(result, (tuple, list)) else finish(result)

    def finish(value: object) -> jax.Array:
        result = jax.numpy.asarray(value)
        if result.dtype not in ALL:
            raise TypeError(f"stridex holds booleans and numbers, but the result has dtype {result.dtype}")
        check_fits(result.shape, result.dtype.itemsize, limit)
        return lax.convert_element_type(result, result.dtype)  # a weak type would stay with the buffer

    def without_rules(*arguments: jax.Array) -> jax.Array | tuple[jax.Array, ...]:
        (context := copy_context()).run(rules.entered.set, None)  # one kernel serves calls of any rules
        return context.run(body, *arguments)

    without_rules.__name__ = without_rules.__qualname__ = getattr(function, "__name__", "kernel").lstrip("_")
    return without_rules
