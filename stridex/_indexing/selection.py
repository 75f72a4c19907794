"""The one description of "these elements of that view" that every read, write, take and put builds."""

import math
from typing import Any, Literal, NamedTuple, TypeAlias

from stridex._core.extents import Extents
from stridex._core.layout import Layout, Shape

# How a kernel treats an index:
#   exact    known to lie in [0, n)
#   checked  known to lie in [-n, n)
#   guarded  not known: out of range reads a fill value and writes nothing
#   wrap, clip  NumPy's modes for take and put
Mode: TypeAlias = Literal["exact", "checked", "guarded", "wrap", "clip"]


class Pin(NamedTuple):
    """A hidden axis of a view, held at a traced position: what `x[i]` leaves behind inside a `fori_loop`."""

    length: int  # how many positions are valid
    stride: int
    period: int  # what a negative position counts back from
    position: Any  # a 0-d integer array
    mode: Mode
    source_axis: int = 0  # the axis to name in an error


class Pick(NamedTuple):
    """An integer array or a mask, and the view axes that it runs over in C order."""

    axes: tuple[int, ...]
    index: Any  # anything with a shape and a dtype
    source_axis: int | None  # the axis to name in an error; None for a flat index
    mode: Mode = "checked"  # "checked" asks for a check
    trailing: int = 0  # axes of length 1 to append to the index before broadcasting


class Plan(NamedTuple):
    """A key with its basic entries applied. The axes of the picks give way to their broadcast shape, the batch."""

    layout: Layout
    pins: tuple[Pin, ...]
    picks: tuple[Pick, ...] = ()
    position: int = 0  # how many of the remaining axes come before the batch
    snapshot: bool = False  # an int on every axis: the result is a value, not a view
    extents: Extents = ()  # of the layout's axes, if any is traced

    def around_batch(self) -> tuple[list[int], list[int]]:
        """The layout's axes that come before the batch in the result, and those that come after."""
        picked = [axis for pick in self.picks for axis in pick.axes]
        free = [axis for axis in range(len(self.layout.shape)) if axis not in picked]
        return free[: self.position], free[self.position :]


class Picker(NamedTuple):
    """What a kernel must know of one integer index."""

    axes: tuple[int, ...]
    shape: Shape  # broadcasts to the batch
    mode: Mode
    period: int = 0  # as for a pin; 0 stands for the size of the axes


class Pattern(NamedTuple):
    """A selection without its offset and its index values: all that a kernel is specialised on."""

    shape: Shape  # of the view, hidden axes included
    strides: Shape
    pickers: tuple[Picker, ...] = ()
    batch: Shape = ()
    position: int = 0
    distinct: bool = True  # no two batch entries name the same elements

    @property
    def result_axes(self) -> tuple[int | None, ...]:
        """For each axis of the result the view axis that it keeps, or `None` in the batch."""
        picked = {axis for picker in self.pickers for axis in picker.axes}
        free = [axis for axis in range(len(self.shape)) if axis not in picked]
        return (*free[: self.position], *[None] * len(self.batch), *free[self.position :])

    @property
    def result_shape(self) -> Shape:
        batch = iter(self.batch)
        return tuple(next(batch) if axis is None else self.shape[axis] for axis in self.result_axes)

    def size_of(self, picker: Picker) -> int:
        return math.prod(self.shape[axis] for axis in picker.axes)
