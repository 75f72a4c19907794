"""The one description of a length that is known only at run time. See docs/architecture.md."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

from stridex._core.layout import Shape


class Extent(NamedTuple):
    """Which slots of an axis count: `length` of them, `step` apart from `start`, or those under `mask`.

    The others are scratch. Eagerly the slots are always the first ones, and `length` is an int.
    """

    capacity: int  # the slots that kernels are compiled for
    length: Any  # an int, or a traced 0-d view
    start: Any = 0  # the same
    step: int = 1
    mask: Any = None  # a traced boolean view, with an entry for each slot
    to_end: bool = False  # the slots are the last ones
    form: Hashable = None  # how it was made, where that can show two extents to be the same

    @property
    def is_prefix(self) -> bool:
        return self.mask is None and self.start == 0 and self.step == 1

    @property
    def is_known(self) -> bool:
        return type(self.length) is int

    @property
    def key(self) -> Hashable:
        """Extents with equal keys have the same slots."""
        return self if self.form is None else self.form


Extents: TypeAlias = tuple[Extent | None, ...]  # one for each axis; empty if every length is fixed


def fixed(length: int) -> Extent:
    """An axis with no scratch."""
    return Extent(length, length, to_end=True)


def are_traced(extents: Extents) -> bool:
    return any(extent and not extent.is_known for extent in extents)


def true_shape(shape: Shape, extents: Extents) -> Shape:
    """`shape`, with the lengths of `extents` in place of their capacities. A traced one is `None`."""
    if not extents:
        return shape
    return tuple([n if e is None else e.length if e.is_known else None for n, e in zip(shape, extents, strict=True)])  # type: ignore[misc]


def capacity_shape(shape: Shape, extents: Extents) -> Shape:
    """The reverse of `true_shape`."""
    return tuple([n if e is None else e.capacity for n, e in zip(shape, extents, strict=True)]) if extents else shape


def needs_packing(shape: Shape, extents: Sequence[object]) -> bool:
    """Whether scratch would lie between the elements. An eager result has none there: it is C-ordered, as NumPy's."""
    leading = next((axis for axis, length in enumerate(shape) if length > 1), len(shape))
    return any(extents[leading + 1 :])
