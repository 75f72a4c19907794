"""Taking arrays apart to cross a jit boundary by reference, and putting them together on the other side."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from stridex._access.transfer import adopt, materialize
from stridex._core.dtypes import DType
from stridex._core.extents import Extent, Extents, are_traced
from stridex._core.layout import Layout, Shape
from stridex._core.rules import STANDARD, Rules
from stridex._indexing.selection import Mode, Pin
from stridex._lowering.recipe import Recipe
from stridex._runtime.calls import locate
from stridex._runtime.retyped import retyped, seen_as
from stridex._runtime.storage import Storage
from stridex._runtime.view import Data, Padded, Role, View


class PositionRef(NamedTuple):
    """Replaces a traced part of an extent, which is passed as a separate operand."""

    position: int  # its number


class StorageType(NamedTuple):
    """A storage without its values."""

    shape: Shape
    dtype: DType
    extents: Extents  # those that are known

    @classmethod
    def of(cls, storage: Storage) -> "StorageType":
        return cls(storage.layout.shape, storage.dtype, () if are_traced(storage.extents) else storage.extents)

    def around(self, buffer: jax.Array, *, shared: bool) -> Storage:
        storage = adopt(buffer).storage
        storage.shared, storage.extents = shared, self.extents
        return storage


class PinSpec(NamedTuple):
    """A pin whose position is passed as a separate operand."""

    length: int
    stride: int
    period: int
    position: int  # its number
    mode: Mode


class Reference(NamedTuple):
    """An array without its values: which storage it views, and how."""

    storage: int
    layout: Layout
    pins: tuple[PinSpec, ...]
    writeable: bool
    role: Role
    base: int | None  # its number in the graph
    extents: Extents = ()  # with a `PositionRef` for each traced part
    seen_as: tuple[DType, int] | None = None
    rules: Rules = STANDARD

    def rebuild(self, storages: Sequence[Storage], positions: Sequence[Data]) -> View:
        """The view. A position that is a host array is known, and goes back into the offset."""
        layout, pins = self.layout, []
        for pin in self.pins:
            position = positions[pin.position]
            if isinstance(position, np.ndarray):
                layout = layout._replace(offset=layout.offset + int(position) * pin.stride)
            else:
                pins.append(Pin(pin.length, pin.stride, pin.period, position, pin.mode))
        storage = retyped(storages[self.storage], *self.seen_as) if self.seen_as else storages[self.storage]
        view = View(storage, layout, tuple(pins), self.writeable, self.role)
        return Padded.around(view, rebuild_extents(self.extents, positions))

    def places(self) -> list[int]:
        """The numbers of the positions that it needs."""
        parts = [part.position for extent in self.extents for part in extent or () if type(part) is PositionRef]
        return [*(pin.position for pin in self.pins), *parts]


def rebuild_extents(extents: Extents, positions: Sequence[Data]) -> Extents:
    def found(part: Any) -> Any:
        return positions[part.position] if type(part) is PositionRef else part

    return tuple([extent and Extent(*map(found, extent)) for extent in extents])


class Packer:
    """Numbers the distinct storages and positions of the arrays that it is shown, after those it starts with."""

    def __init__(self, storages: Sequence[Storage] = (), positions: Sequence[Data] = ()) -> None:
        self.storages, self.positions = list(storages), list(positions)
        self._numbers = {id(each): number for known in (storages, positions) for number, each in enumerate(known)}

    def describe(self, x: View, base: int | None, *, movable: bool) -> Reference:
        """If `movable`, the offset of a view becomes pins too, so that one compilation serves any."""
        storage, layout = x.storage, x.full.layout
        pins = [
            PinSpec(pin.length, pin.stride, pin.period, self._number(self.positions, pin.position), pin.mode)
            for pin in x.pins
        ]
        if movable and not x.extents and base is not None and layout != storage.layout and 0 not in layout.shape:
            recipe, corners = locate(x).lowered()
            assert isinstance(recipe, Recipe)
            corner, frame = sum(corners), recipe.frame
            layout = layout._replace(offset=layout.offset - corner)
            for length, pitch, slack in zip(frame.shape, frame.pitches, frame.slack, strict=True):
                if slack:
                    position = np.array(corner // pitch % length, recipe.index_dtype)
                    pins.append(PinSpec(slack + 1, pitch, 0, self._number(self.positions, position), "exact"))
        number, extents = self._number(self.storages, storage.root), self.describe_extents(x.extents)
        return Reference(number, layout, tuple(pins), x.writeable, x.role, base, extents, seen_as(storage))

    def describe_extents(self, extents: Extents) -> Extents:
        def loose(part: Any) -> Any:
            return PositionRef(self._number(self.positions, part)) if isinstance(part, View) else part

        return tuple([extent and Extent(*map(loose, extent._replace(form=None))) for extent in extents])

    def add_position(self, position: View) -> int:
        return self._number(self.positions, position)

    def _number(self, numbered: list[Any], item: Storage | Data) -> int:
        number = self._numbers.setdefault(id(item), len(numbered))
        if number == len(numbered):
            numbered.append(item)
        return number


def read_only_copy(x: View) -> View:
    """For an array that cannot be aliased: a write to a copy would be lost. A scalar takes no writes."""
    copy = materialize(x, x.copy_role)
    copy.writeable = False
    return copy
