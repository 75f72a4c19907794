"""The strides of an array that a traced condition chose, such as `a[:, 0] if c else a[0]`.

Its own storage is contiguous, but whether `ravel` copies it depends on the view that it really is. So the storage
keeps the strides of each candidate, under a flag.
"""

import functools
import math
import operator
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from stridex._access.transfer import materialize
from stridex._core import layout as layouts
from stridex._core.errors import MergeError
from stridex._core.layout import Layout, Shape
from stridex._runtime.view import View

T = TypeVar("T", bound=Hashable)

Strides: TypeAlias = Mapping[Shape, Any]  # each with a flag, True or traced; one of the flags is true


class Chosen:
    """What this layer knows of a `links.Mirror`, which needs the writes above it."""

    links: Sequence[object]
    strides: Strides

    def link_copy(self, copy: View, flag: Any, view: View, strides: Strides) -> None:
        """Make `copy` the same array as `view` where `flag` holds."""
        raise NotImplementedError


def is_chosen(view: View) -> bool:
    return isinstance(view.storage.tracing.mirror, Chosen)


def may_be_view(view: View) -> bool:
    return isinstance(mirror := view.storage.tracing.mirror, Chosen) and bool(mirror.links)


def canonical(layout: Layout) -> Shape:
    """The strides, with 0 for an axis that takes no step."""
    return tuple([stride if n > 1 else 0 for n, stride in zip(layout.shape, layout.strides, strict=True)])


def gathered(found: Iterable[tuple[Any, Layout]]) -> Strides:
    flags: dict[Shape, list[Any]] = {}
    for flag, layout in found:
        flags.setdefault(canonical(layout), []).append(flag)
    return {strides: len(flags) == 1 or functools.reduce(operator.or_, each) for strides, each in flags.items()}


def real_layouts(view: View) -> list[tuple[Any, Layout]]:
    """The layouts that `view` may have in Python, but for their offsets, each with its flag."""
    mirror, (shape, steps, offset), whole = view.storage.tracing.mirror, view.layout, view.storage.layout
    if not isinstance(mirror, Chosen) or not math.prod(shape):
        return [(True, view.layout)]

    if view.storage.root is not view.storage:
        return _real_layouts_of_bytes(view, mirror)

    def seen(strides: Shape) -> Layout:
        def place(position: int) -> int:
            return sum(position // step % n * real for n, step, real in zip(*whole[:2], strides, strict=True))

        moves = [place(offset + step) - place(offset) if n > 1 else step for n, step in zip(shape, steps, strict=True)]
        return Layout(shape, tuple(moves), 0)

    return [(flag, seen(strides)) for strides, flag in mirror.strides.items()]


def _real_layouts_of_bytes(view: View, mirror: Chosen) -> list[tuple[Any, Layout]]:
    if mirror.strides.keys() != {canonical(view.storage.root.layout)}:
        raise unknown_layout()
    return [(True, view.layout)]


def agreed(view: View, question: Callable[[Layout], T]) -> T:
    """The answer, which must be the same for every view that `view` may be."""
    if view.storage.tracing.mirror is None:
        return question(view.layout)
    answer, *others = {question(layout) for _, layout in real_layouts(view)}
    if others:
        raise unknown_layout()
    return answer


def view_if(view: View, shape: Shape, relaid: Callable[[Layout], Layout | None]) -> View | None:
    """A chosen array in `shape`: a view where `relaid` finds a layout, else a copy. `None` if it never finds one."""
    found = [(flag, relaid(layout)) for flag, layout in real_layouts(view)]
    viewing = [flag for flag, layout in found if layout is not None]
    if not viewing:
        return None
    if (own := layouts.reshape(view.layout, shape)) is None:
        raise unknown_layout()
    if len(viewing) == len(found):
        return view.derive(own)
    copy, mirror = materialize(view.derive(own)), view.storage.tracing.mirror
    assert isinstance(mirror, Chosen)
    strides = gathered((flag, layout or copy.layout) for flag, layout in found)
    mirror.link_copy(copy, functools.reduce(operator.or_, viewing), view.derive(own), strides)
    return copy


def unknown_layout() -> MergeError:
    return MergeError(
        "this needs to know how an array lies in memory, but a traced condition chose it among views that differ in "
        "that; take a copy of it first, or ask on each side of the branch"
    )
