"""Noticing changes to objects that a function gets as they are, and not as copies."""

from collections import defaultdict, deque
from collections.abc import Container, Hashable, Iterator, Sequence

import jax
import numpy as np

from stridex._array import Array
from stridex._functions.calling import is_traced
from stridex._transforms.objects import (
    COLLECTIONS,
    NUMBERS,
    Slots,
    contents,
    differ,
    fill,
    fingerprint,
    is_opaque,
    is_plain,
)

_ARRAYS = (Array, jax.Array, jax.core.Tracer)
_ABSENT = object()


class Snapshot:
    """What `root` and the collections and plain objects below it hold now, bar those whose ids are `apart`."""

    def __init__(self, root: object, apart: Container[int] = ()) -> None:
        self.saved: list[tuple[object, Slots, list[object]]] = []
        self.opaque: list[tuple[object, bytes | None]] = []
        pending, seen = [root], set()
        for value in pending:  # which grows as it goes
            if id(value) in seen or id(value) in apart or isinstance(value, _ARRAYS):
                continue
            seen.add(id(value))
            if isinstance(value, (*COLLECTIONS, tuple)) or is_plain(type(value)):
                self.saved.append((value, *contents(value)))
                pending += self.saved[-1][2]
            elif is_opaque(value):
                self.opaque.append((value, fingerprint(value)))

    def arrays(self) -> list[object]:
        return [value for _, _, values in self.saved for value in values if isinstance(value, _ARRAYS)]

    def _replacements(self) -> Iterator[tuple[object, object, object]]:
        for holder, slots, values in self.saved:
            before, after = _by_place(slots, values), _by_place(*contents(holder))
            pairs = ((before.get(place, _ABSENT), after.get(place, _ABSENT)) for place in before.keys() | after.keys())
            yield from ((holder, old, new) for old, new in pairs if differ(old, new))

    def anything_changed(self) -> bool:
        return any(True for _ in self._replacements()) or self.opaque_changed()

    def opaque_changed(self) -> bool:
        """Whether there is a change that `restore` cannot undo."""
        return any(fingerprint(value) != state for value, state in self.opaque)

    def state_changed(self) -> bool:
        """Whether there is a change other than the filling of a cache with constants."""
        return self.opaque_changed() or any(
            isinstance(holder, (list, deque, set, defaultdict))
            or isinstance(old, (*NUMBERS, *_ARRAYS, np.ndarray))
            or is_traced(new)
            for holder, old, new in self._replacements()
        )

    def restore(self) -> None:
        for holder, slots, values in self.saved:
            if not isinstance(holder, tuple):
                added = [name for name in contents(holder)[0].attributes if name not in slots.attributes]
                fill(holder, slots, values, added)


def _by_place(slots: Slots, values: Sequence[object]) -> dict[Hashable, object]:
    return dict(zip((*(slots.keys or ()), *((..., name) for name in slots.attributes)), values, strict=True))
