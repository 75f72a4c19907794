"""Taking arrays apart to cross a jit boundary by reference, and putting them together on the other side."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from stridex._array import Array
from stridex._indexing.selection import Mode, Pin
from stridex._layout import Layout
from stridex._lowering.recipe import Recipe
from stridex._ops.transfer import adopt, materialize, to_jax
from stridex._runtime.launch import locate
from stridex._runtime.storage import Storage, View


class Reference(NamedTuple):
    """An array without its values: which storage it views, and how. The positions of its pins travel apart."""

    storage: int
    layout: Layout
    pins: tuple[tuple[int, int, int, Mode], ...]
    writeable: bool
    scalar: bool
    owns: bool


class Packer:
    """Numbers the distinct arrays and storages that it is shown."""

    def __init__(self, storages: Sequence[Storage] = ()) -> None:
        self.storages = list(storages)
        self.arrays: list[Array] = []
        self.references: list[Reference] = []
        self.positions: list[Any] = []
        self._storage_numbers = {storage: number for number, storage in enumerate(storages)}
        self._array_numbers: dict[int, int] = {}

    def add(self, x: Array, *, movable: bool = False) -> int:
        """The number of `x`. If `movable`, its offset becomes pins too, so that one compilation serves any."""
        number = self._array_numbers.setdefault(id(x), len(self.arrays))
        if number < len(self.arrays):
            return number
        storage, layout = x._storage, x._layout
        place = self._storage_numbers.setdefault(storage, len(self.storages))
        if place == len(self.storages):
            self.storages.append(storage)
        pins = [(pin.length, pin.stride, pin.period, pin.mode) for pin in x._pins]
        self.positions += [to_jax(pin.position) for pin in x._pins]
        if movable and layout != storage.layout and 0 not in layout.shape:
            _, recipe, corners, _ = locate(storage, layout, x._pins)
            assert isinstance(recipe, Recipe)
            corner, frame = sum(corners), recipe.frame
            layout = layout._replace(offset=layout.offset - corner)
            for length, pitch, slack in zip(frame.shape, frame.pitches, frame.slack, strict=True):
                if slack:
                    pins.append((slack + 1, pitch, 0, "exact"))
                    self.positions.append(np.array(corner // pitch % length, recipe.index_dtype))
        self.arrays.append(x)
        self.references.append(Reference(place, layout, tuple(pins), x._writeable, storage.scalar, x._base is None))
        return number


def rebuild(
    references: Sequence[Reference], storages: Sequence[Storage], positions: Sequence[Any], bases: dict[int, Array]
) -> list[Array]:
    """The arrays that `references` describe. `bases` holds the owner of each storage that already has one."""
    remaining = iter(positions)
    arrays = []
    for reference in references:
        storage = storages[reference.storage]
        storage.scalar = reference.scalar
        x = Array._whole(storage)
        x._layout, x._writeable = reference.layout, reference.writeable
        x._pins = tuple(Pin(*pin[:3], adopt(View, next(remaining)), pin[3]) for pin in reference.pins)
        if reference.owns and reference.storage not in bases:
            bases[reference.storage] = x
        else:
            x._base = bases.setdefault(reference.storage, Array._whole(storage))
        arrays.append(x)
    return arrays


def settle(x: Array) -> Array:
    """Outside every trace the positions of pins are known, so they become part of the offset."""
    offset = x._layout.offset
    for pin in x._pins:
        position = int(to_jax(pin.position))
        position += pin.period if position < 0 else 0
        if not 0 <= position < pin.length:  # a view of nothing: it reads as fill values
            x = materialize(x)
            x._writeable = False
            return x
        offset += position * pin.stride
    x._layout, x._pins = x._layout._replace(offset=offset), ()
    return x
