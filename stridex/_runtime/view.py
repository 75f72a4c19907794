"""The view: a storage seen through a layout. Everything below `Array` takes and returns these."""

from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import ClassVar, Literal, NoReturn, TypeAlias

import numpy as np

from stridex._core.dtypes import DType, HostArray
from stridex._core.errors import unknown_length
from stridex._core.extents import Extent, Extents, are_traced, true_shape
from stridex._core.layout import Layout, Shape, contiguous
from stridex._indexing.selection import Pin
from stridex._runtime.placement import Device, device_of, is_abstract, replicated
from stridex._runtime.storage import Storage

# What a 0-d view stands for. On a NumPy "scalar", in-place operators rebind. A Python "number" also takes the dtype
# of the arrays that it meets.
Role: TypeAlias = Literal["array", "scalar", "number"]


@dataclass(slots=True, eq=False, repr=False)
class View:
    storage: Storage
    layout: Layout
    pins: tuple[Pin, ...] = ()
    writeable: bool = True
    role: Role = "array"

    extents: ClassVar[Extents] = ()  # the traced ones

    @staticmethod
    def of(storage: Storage, role: Role = "array", extents: Extents | None = None) -> "View":
        """The constructor of results: all of `storage`, or the slots of `extents`, the rest being scratch.

        Only a result with no axes takes the `role`.
        """
        layout = storage.layout
        if extents and len(extents) == len(layout.shape) and any(extents):
            storage.extents = extents
            if are_traced(extents):
                return Padded(View(storage, layout), extents)
            layout = contiguous(storage.visible_shape)
        return View(storage, layout, (), True, "array" if layout.shape else role)

    def derive(self, layout: Layout, pins: tuple[Pin, ...] | None = None, *, writeable: bool = True) -> "View":
        """Another view onto the same storage."""
        return View(self.storage, layout, self.pins if pins is None else pins, writeable and self.writeable)

    def rearrange(self, layout: Layout, sources: Iterable[int | None]) -> "View":
        """`derive`, for a layout whose axes are those of `full` that `sources` name, or new ones."""
        view = self.derive(layout)
        return Padded.around(view, [a if a is None else self.extents[a] for a in sources]) if self.extents else view

    @property
    def full(self) -> "View":
        """The view at capacity, with its scratch."""
        return self

    @property
    def shape(self) -> Shape:
        return self.layout.shape

    @property
    def dtype(self) -> DType:
        return self.storage.dtype

    @property
    def is_whole(self) -> bool:
        return self.layout == self.storage.layout and not self.pins and type(self.storage) is Storage

    @property
    def is_traced(self) -> bool:
        return self.storage.traced or bool(self.pins)

    @property
    def copy_role(self) -> Role:
        """The role of a copy or a cast: a scalar if this is one, as in NumPy."""
        return "array" if self.role == "array" else "scalar"

    @property
    def device(self) -> Device:
        """The device that holds it or, if it spans several, a sharding that suits its shape."""
        storage = self.storage
        return storage.device if self.is_whole or not storage.sharded else device_of(replicated(storage.placement))

    @property
    def pinned_device(self) -> Device:
        """The `device=` for an array made after this one: `None` unless it is pinned, since naming a device pins."""
        return None if self.storage.placement is None or is_abstract(self.storage.placement) else self.device


class Padded(View):
    """A view with traced extents. It has no `layout`, so whatever has no rule for them raises on asking for one."""

    def __init__(self, full: View, extents: Extents) -> None:
        self.storage, self.pins, self.writeable, self.role = full.storage, full.pins, full.writeable, "array"
        self.capacity, self.extents = full.layout, extents  # type: ignore[misc]

    @staticmethod
    def around(full: View, extents: Iterable[Extent | None]) -> View:
        given = tuple(extents)
        return Padded(full, given) if any(given) else full

    @property
    def full(self) -> View:
        return self.derive(self.capacity)

    @property
    def shape(self) -> Shape:
        return true_shape(self.capacity.shape, self.extents)

    is_traced = True
    device = property(attrgetter("full.device"))

    def __getattr__(self, name: str) -> NoReturn:
        raise unknown_length() if name == "layout" else AttributeError(name)


class Placeholder(View):
    """Stands in for a view when JAX fills a tree with things that are no arrays: specs, axes, shapes or `None`."""

    pins = ()

    def __init__(self, leaf: object) -> None:
        self.leaf, self.layout = leaf, Layout(getattr(leaf, "shape", ()), (), 0)

    dtype = property(attrgetter("leaf.dtype"))

    def __getattr__(self, name: str) -> NoReturn:
        if name not in View.__slots__:
            raise AttributeError(name)
        raise TypeError(f"this Array stands for {self.leaf!r} in a pytree, and has no values")


Data: TypeAlias = View | HostArray  # a host array here is a private copy


def elements(view: View, *, writing: bool = False) -> HostArray:
    """No copy. Call with the lock held, and drop the result before that ends: it may keep XLA from donating."""
    storage, layout = view.storage, view.layout
    whole = storage.on_host(writing=writing)
    if layout is storage.layout:
        return whole
    shape, strides, offset = layout
    size = whole.itemsize
    in_bytes = [stride * size for stride in strides]
    return np.ndarray(shape, whole.dtype, whole, 0 if 0 in shape else offset * size, in_bytes)


def hosted(data: Data) -> View:
    """`data` as a view that is only good as an operand: a host array stays on the host."""
    return data if isinstance(data, View) else View.of(Storage(data, None, shared=True))
