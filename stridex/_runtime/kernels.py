"""Compiled kernels: one jitted closure for each signature, in a bounded cache."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypeAlias

import jax
import numpy as np
from jax import lax

from stridex._core.dtypes import ALL, NARROWED, DType, int64, uint32
from stridex._core.errors import PrecisionWarning, warn
from stridex._core.layout import Shape, check_rank
from stridex._kernels.rules import own_rules
from stridex._lowering import emit
from stridex._lowering.coordinates import Address
from stridex._lowering.elastic import Elastic
from stridex._lowering.explicit import gathering_if_refused
from stridex._lowering.recipe import Recipe
from stridex._runtime.placement import Placement, backend_of, check_supported, common_placement, is_abstract

# Each kernel holds up to 1.6 MB and about ten memory maps, of the 65,530 that Linux allows a process.
CACHE_SIZE = 2048

# One operand: how it is read (None: whole), its buffer's shape, dtype and placement, and its indices' own specs.
Spec: TypeAlias = "tuple[Recipe | Elastic | None, Shape, DType, Placement, tuple[Spec, ...]]"
Options: TypeAlias = tuple[tuple[str, Any], ...]


class Signature(NamedTuple):
    """Everything that a kernel is specialised on. `kernel_for` takes these fields."""

    function: Callable[..., Any]
    options: Options
    specs: tuple["Spec | None", ...]
    writes: bool  # the first operand is passed unread, as (address, buffer), and the result replaces it
    donates: bool
    x64: bool
    tracing: bool
    device: Placement  # where the results must go
    option_types: tuple[type, ...]  # because 1 == True == 1.0
    platform: str | None  # the one that is forced, if any


class Kernel:
    """A jitted function of (buffers..., run-time integers), and how to call it."""

    warm = False  # it has been called
    model: Any = None  # an empty storage with the shape and dtype of the result, once that is known

    def __init__(self, signature: Signature) -> None:
        specs = list(_walk(signature.specs))
        self.writes, self.donates = signature.writes, signature.donates
        self.readers = readers = [spec[0] for spec in specs if spec[0] is not None]
        placements = [spec[3] for spec in specs]
        given, wanted = [spec[2] for spec in specs], [v for _, v in signature.options if isinstance(v, np.dtype)]
        dtypes = given + wanted
        self.narrowed = _narrowed_result(given, wanted) if signature.tracing and not signature.x64 else None
        self.integer_dtype = np.result_type(np.int32, *{reader.index_dtype for reader in readers})
        wide = any(dtype in NARROWED for dtype in (*dtypes, self.integer_dtype))
        self.widens = wide and not signature.x64 and not signature.tracing  # x64 must be on around the call
        target = placements[0] if signature.writes else None
        self.mesh = None if signature.device is not None else common_placement(placements, target)
        self.placed = any(placements)
        home = signature.device or next(filter(None, placements), None)
        if not signature.tracing:
            check_supported(home, dtypes)
        elif self.integer_dtype in NARROWED and not signature.x64:
            raise ValueError("an array of 2**31 elements or more needs x64 under a trace: use stridex.jit(f, x64=True)")
        results = placements[0] if signature.writes else signature.device
        # Even an unused operand decides the device, and a buffer that is overwritten whole is still reused.
        options: dict[str, Any] = {"keep_unused": self.writes or self.placed}
        if results is not None and not is_abstract(results) and not signature.tracing:
            options["out_shardings"] = results
        if signature.donates:
            options["donate_argnums"] = 0
        limit = _MEMORY if backend_of(home).host_memory and not signature.tracing else 2**56
        self.call = jax.jit(_make_body(signature, limit), inline=True, **options)


_MEMORY = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 2**47


def _build(*fields: Any) -> Kernel:
    return Kernel(Signature(*fields))


kernel_for: Callable[..., Kernel] = lru_cache(maxsize=CACHE_SIZE)(_build)


def check_fits(shape: Shape, itemsize: int, limit: int = _MEMORY) -> None:
    """Refuse what can never be allocated: XLA would report it late, or abort."""
    check_rank(len(shape))
    needed = math.prod(shape) * itemsize
    if needed > limit:
        raise MemoryError(f"cannot allocate {needed / 2**30:.3g} GiB for an array of shape {shape}")


def warn_narrowed(dtype: DType) -> None:
    warn(
        f"a {dtype} array becomes {NARROWED[dtype]} in a JAX transform or tree function, as x64 is off. "
        "To keep 64 bits, use stridex.jit, wrap the call in `with jax.enable_x64(True):`, or set JAX_ENABLE_X64=1; "
        f"to accept 32, convert first with `astype(x, {NARROWED[dtype]})`",
        PrecisionWarning,
    )


def _narrowed_result(given: list[DType], wanted: list[DType]) -> DType | None:
    """A 64-bit dtype that a kernel is to compute in, if narrowing it loses more than narrowing the operands does."""
    if int64 in wanted and uint32 in given:
        return int64
    return None if any(dtype in NARROWED for dtype in given) else next((d for d in wanted if d in NARROWED), None)


def _walk(specs: Sequence["Spec | None"]) -> Iterator[Spec]:
    for spec in specs:
        if spec is not None:
            yield spec
            yield from _walk(spec[4])


def _make_body(signature: Signature, limit: int) -> Callable[..., Any]:
    function, specs, writes = signature.function, signature.specs, signature.writes
    options = dict(signature.options)
    narrows = signature.tracing and not signature.x64
    if narrows:
        options = {name: NARROWED.get(v, v) if isinstance(v, np.dtype) else v for name, v in options.items()}
    count = sum(spec[0].width for spec in _walk(specs) if spec[0] is not None)

    @own_rules()
    def body(*arguments: jax.Array) -> Any:
        buffers = iter(arguments)
        packed = arguments[-1] if count else None
        integers = iter([] if packed is None else [packed] if count == 1 else lax.split(packed, [1] * count))

        def locate(spec: Spec, *, writing: bool = False) -> tuple[Address | None, jax.Array]:
            reader, buffer = spec[0], next(buffers)
            if narrows and buffer.dtype in NARROWED:
                buffer = lax.convert_element_type(buffer, NARROWED[buffer.dtype])
            if reader is None:
                return None, buffer
            numbers = [next(integers).reshape(()) for _ in range(reader.width)]
            if isinstance(reader, Elastic):
                return reader.address(buffer.shape, numbers, writing=writing), buffer
            indices = [read(index) for index in spec[4]]
            return Address(reader, numbers[0] if numbers else None, indices, signature.tracing), buffer

        def read(spec: "Spec | None") -> Any:
            if spec is None:
                return None
            address, buffer = locate(spec)
            return buffer if address is None else emit.read(address, buffer)

        if writes:
            assert specs[0] is not None
            address, buffer = locate(specs[0], writing=True)
            if address is not None and address.recipe.writes_by == "gather":
                check_fits(address.recipe.shape, buffer.dtype.itemsize, limit)
            result = gathering_if_refused(partial(function, address, buffer), *map(read, specs[1:]), **options)
        else:
            result = gathering_if_refused(function, *map(read, specs), **options)
        return tuple(finish(r) for r in result) if isinstance(result, (tuple, list)) else finish(result)

    def finish(result: Any) -> jax.Array:
        result = jax.numpy.asarray(result)
        if result.dtype not in ALL:
            raise TypeError(f"stridex holds booleans and numbers, but the result has dtype {result.dtype}")
        check_fits(result.shape, result.dtype.itemsize, limit)
        return lax.convert_element_type(result, result.dtype)  # a weak type would stay with the buffer

    body.__name__ = body.__qualname__ = getattr(function, "__name__", "kernel").lstrip("_")
    return body
