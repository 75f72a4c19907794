"""Eager extents. A length that keeps changing is rounded up to a bucket, so that one kernel serves many.

An eager view is a plain layout, and the storage of a result records its extents. So nothing here decides an answer:
an operation that is declined gets a kernel for its exact shapes.
"""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from stridex._core import layout as layouts
from stridex._core.extents import Extent, Extents, are_traced, needs_packing, true_shape
from stridex._core.host_memory import host_buffer
from stridex._core.layout import Shape
from stridex._indexing.selection import Pattern
from stridex._runtime import executor
from stridex._runtime.calls import Operand, Site
from stridex._runtime.donation import may_donate
from stridex._runtime.tracing import is_tracing
from stridex._runtime.view import Data, View, elements

_SHARES = (
    16,
    12,
    9,
    6,
    3,
    1,
)  # of a mask's size, in sixteenths. Below the last, each bucket is a quarter of the one before
_SMALLEST = 256  # elements; less work than this costs no less
_LARGE = 2**22  # elements, above which scratch costs more than kernels do
_EXACT_SHAPES = 3  # a family's first shapes get kernels of their own
_COMPILATION = 2**23  # elements that a loose kernel moves in the time of one compilation
_CALL = 2**11  # the same for one call
_REMEMBERED = 4096  # families, and shapes in each


def are_allowed(operands: Iterable[Data | None]) -> bool:
    """Under a trace a concrete length is a constant, and JAX's checks for NaN and infinity would see the scratch."""
    for data in operands:
        if data is not None and 0 in data.shape:
            return False
        if isinstance(data, View) and (data.storage.sharded or math.prod(data.storage.layout.shape) >= 2**31):
            return False
    return not is_tracing() and may_donate()


def has_no_bucket(view: View) -> bool:
    """The host gives its results their exact lengths, which may keep changing."""
    storage = view.storage
    return storage.resident and storage.is_only_on_host and math.prod(storage.layout.shape) <= executor.COMPARING_LIMIT


def for_selection(count: int, size: int, run_length: int) -> int:
    """The capacity for `count` entries that are selected from a fixed `size`, and have `run_length` elements each."""
    needed = max(count, _SMALLEST // run_length, 1)
    bucket = size
    for share in _SHARES:
        if size * share // 16 < needed:
            return bucket
        bucket = size * share // 16
    while bucket // 4 >= needed:
        bucket //= 4
    return bucket


def shrunk(count: int, capacity: int, run_length: int) -> int:
    """The same, for entries in a bucket already. Every kernel that follows depends on it, so it seldom moves."""
    needed = max(count, _SMALLEST // run_length, 1)
    while (smaller := capacity // (2 if capacity * run_length > _LARGE else 16)) >= needed:
        capacity = smaller
    return capacity


def for_length(length: int, smallest: int = _SMALLEST, coarse_below: int = 2**14) -> int:
    """The capacity for a length that has no bound."""
    bucket = smallest
    while bucket < length:
        bucket *= 4 if bucket < coarse_below else 2
    return bucket


def extents_of(data: Data | None) -> Extents:
    """The axes of an eager view that cover much of a run-time length of its storage, each with a capacity."""
    if not isinstance(data, View) or not (stored := data.storage.extents) or are_traced(stored):
        return ()
    buffer, (shape, strides, _) = data.storage.layout.shape, data.layout
    used = layouts.contiguous(true_shape(buffer, stored))
    extents = []
    for length, stride in zip(shape, map(abs, strides), strict=True):
        capacity = 0
        if length > 1 and stride:
            axis = next((a for a, pitch in enumerate(used.strides) if pitch <= stride and used.shape[a] > 1), 0)
            step, extent = max(stride // used.strides[axis], 1), stored[axis]
            if (length - 1) * step >= used.shape[axis]:  # it runs on through the axes before
                capacity = -(-math.prod(buffer) // stride) if any(stored[: axis + 1]) else 0
            elif extent is not None and 4 * length * step >= extent.length:
                capacity = -(-extent.capacity // step)
        extents.append(Extent(shrunk(length, capacity, math.prod(shape) // length), length) if capacity else None)
    return tuple(extents) if any(extents) else ()


def stretched(data: Data, capacity: Shape, is_target: bool = False) -> Operand:
    """`data` as an operand of shape `capacity`, whose scratch holds anything."""
    if isinstance(data, View) and has_no_bucket(data) and not is_target:  # then no length of its own reaches the kernel
        with data.storage.lock:
            data = elements(data).copy()
    if isinstance(data, View):
        return widened(data, capacity) or loosened(data, Pattern(capacity, ()))
    if data.shape == capacity:
        return data
    padded = host_buffer(capacity, data.dtype)
    padded[...] = 0
    padded[tuple(map(slice, data.shape))] = data
    return padded


def widened(view: View, capacity: Shape) -> View | None:
    """`view` with the shape `capacity`, if its storage has room and its strides are the same for any length."""
    storage, layout = view.storage, view.layout._replace(shape=capacity)
    if needs_packing(storage.layout.shape, storage.extents):
        return None
    if capacity == view.shape:
        return view
    low, high = layouts.reach(layout)
    # On a storage with no scratch, a moving view would fit only now and then, and so need both kinds of kernel.
    fits = (storage.extents or not layout.offset) and low >= 0 and high < math.prod(storage.layout.shape)
    return view.derive(layout) if fits and layouts.may_repeat(layout) == layouts.may_repeat(view.layout) else None


def loosened(view: View, pattern: Pattern, indices: tuple[Operand, ...] = ()) -> Site:
    return Site(view.storage, pattern, 0, indices, view.layout)


@dataclass
class Family:
    """The calls that differ only in their lengths."""

    exact: list[Shape] = field(default_factory=list)
    waste: dict[Shape, int] = field(default_factory=dict)  # what each shape has lost by its bucket

    def changing(self, lengths: Shape) -> dict[int, int]:
        """A capacity for each of the `lengths` of some slices that keeps changing, as in a factorisation."""
        if lengths not in self.exact and len(self.exact) < _EXACT_SHAPES:
            self.exact.append(lengths)
        if lengths in self.exact:
            return {}
        places = [p for p, n in enumerate(lengths) if n > 1 and any(shape[p] != n for shape in self.exact)]
        run_length = math.prod(n for place, n in enumerate(lengths) if place not in places)
        ladder = (for_length(1 + _SMALLEST // (run_length + 1), 4),) if len(places) == 1 else (16, 2**8)
        return {place: for_length(lengths[place], *ladder) for place in places}

    def pays(self, lengths: Shape, size: int, capacity: int, *, loose: bool) -> bool:
        """Whether to use the bucket. A shape gets its own kernel once it has lost the time of a compilation."""
        if len(self.waste) >= _REMEMBERED:
            self.waste.clear()
        lost = self.waste.get(lengths, 0) + _CALL + (capacity if loose else (capacity - size) // 4)
        self.waste[lengths] = lost
        return lost < _COMPILATION


_families: dict[Hashable, Family] = {}


def family_of(operation: Hashable, operands: Iterable[Data | None]) -> Family:
    key = (
        operation,
        *[d.storage.layout.shape if isinstance(d, View) and not has_no_bucket(d) else None for d in operands],
    )
    if (family := _families.get(key)) is None:
        if len(_families) >= _REMEMBERED:
            _families.clear()
        family = _families[key] = Family()
    return family
