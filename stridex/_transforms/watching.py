"""What an early effect does to the objects of a call, which it was expected to leave alone."""

import functools
import marshal
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from stridex._core.dtypes import HostArray
from stridex._transforms.adoption import differing
from stridex._transforms.arguments import JitCall
from stridex._transforms.control.flat_state import UNBOUND
from stridex._transforms.graph import Host, Mutable, Numbers, Table, Variable
from stridex._transforms.objects import Slots, contents, fill
from stridex._transforms.snapshot import has_changed

Action = Callable[[], object]


class Watch:
    """Make it before the effect."""

    def __init__(self, call: JitCall) -> None:
        self.nodes, self.objects = list(call.nodes), list(call.objects)
        self.versions = [(storage, storage.version) for storage in call.storages]
        self.hosts = [(host, host.copy()) for region in call.regions for host in region.hosts]

    def take_back(self) -> tuple[str | None, list[Action]]:
        """Undo the changes. Give a description of one, if there is any, and the actions that make them again."""
        changes = list(self._changes())
        for _, undo, _ in changes:
            undo()
        is_written = any(storage.version != old for storage, old in self.versions)
        return changes[0][0] if changes else "an array" if is_written else None, [redo for _, _, redo in changes]

    def _changes(self) -> Iterator[tuple[str, Action, Action]]:
        hosts = list(self.hosts)
        for node, value in zip(self.nodes, self.objects, strict=True):
            kind = type(node)
            if kind is Variable:
                old, new = UNBOUND if node.child is None else self.objects[node.child], value.get()
                if new is not old:
                    yield f"`{node.name}`", functools.partial(value.set, old), functools.partial(value.set, new)
            elif kind is Mutable and has_changed(value, node.slots, held := [self.objects[n] for n in node.children]):
                yield _refilled(value, node.slots, held)
            elif kind is Numbers and value != self.objects[node.child]:
                yield _refilled(value, *contents(self.objects[node.child]))
            elif kind is Table and not (Table.holds(value) and Table.of(value) == node):
                yield _refilled(value, *contents(marshal.loads(node.items)))
            elif kind is Host and Host.of(value) != node:
                hosts.append((value, node.make()))
        for host, old in hosts:
            if (mask := differing(host, old) if host.dtype.kind in "fc" else host != old).any():
                yield "an array", _writing(host, old, mask), _writing(host, host.copy(), mask)


def _refilled(holder: Any, slots: Slots, values: Sequence[object]) -> tuple[str, Action, Action]:
    now, held = contents(holder)
    added, gone = ([name for name in a.attributes if name not in b.attributes] for a, b in ((now, slots), (slots, now)))
    undo, redo = functools.partial(fill, holder, slots, values, added), functools.partial(fill, holder, now, held, gone)
    return f"a {type(holder).__name__}", undo, redo


def _writing(host: HostArray, values: HostArray, mask: HostArray) -> Action:
    """The effect may have written through another view, where this one is read-only."""
    return functools.partial(np.copyto, host, values, where=mask) if host.flags.writeable else tuple
