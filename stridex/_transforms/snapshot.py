"""Noticing, and undoing, changes to Python objects."""

from collections.abc import Container, Iterator
from functools import partial
from types import BuiltinMethodType, CellType, FunctionType, MethodType
from typing import Any

import jax
import numpy as np

from stridex._array import Array
from stridex._core.dtypes import HostArray
from stridex._transforms.objects import COLLECTIONS, Slots, contents, differ, fill, is_plain
from stridex._transforms.packages import OURS, package_of

_ARRAYS = (Array, jax.Array, jax.core.Tracer)
_EMPTY = object()
_OWN_BODIES = ("one_pass", "holds")  # closures in `primitives.py`, which hold the user's functions


class Snapshot:
    """What `root` and the collections and plain objects below it hold now, except those whose ids are in `apart`.

    With `callables`, that includes what closures, bound methods and partials hold.
    """

    def __init__(self, root: object, apart: Container[object] = (), *, callables: bool = False) -> None:
        self.saved: list[tuple[object, Slots, list[object]]] = []
        self.cells: list[tuple[CellType, object]] = []
        self.hosts: list[tuple[HostArray, bytes]] = []
        pending: list[Any] = [root]
        seen = set()
        for value in pending:  # which grows as it goes
            cls = type(value)
            if id(value) in seen or id(value) in apart or issubclass(cls, _ARRAYS):
                continue
            seen.add(id(value))
            if issubclass(cls, (*COLLECTIONS, tuple)) or (is_plain(cls) and not cls.__module__.startswith(__package__)):
                self.saved.append((value, *contents(value)))
                is_globals = issubclass(cls, dict) and "__builtins__" in value  # whose loader leads to everything
                pending += [x for name, x in value.items() if name[:2] != "__"] if is_globals else self.saved[-1][2]
            elif issubclass(cls, np.ndarray) and value.flags.writeable:
                self.hosts.append((value, value.tobytes()))
            elif cls is CellType:
                self.cells.append((value, _inside(value)))
                pending.append(self.cells[-1][1])
            elif callables:
                pending += _held_by(value)

    def values(self) -> Iterator[object]:
        return (value for _, _, values in self.saved for value in values)

    def arrays(self) -> list[object]:
        return [value for value in self.values() if issubclass(type(value), _ARRAYS)]

    def has_changed(self) -> bool:
        return (
            any(has_changed(*each) for each in self.saved)
            or any(differ(old, _inside(cell)) for cell, old in self.cells)
            or any(host.tobytes() != old for host, old in self.hosts)
        )

    def restore(self) -> None:
        for holder, slots, values in self.saved:
            if not isinstance(holder, tuple) and has_changed(holder, slots, values):
                added = [name for name in contents(holder)[0].attributes if name not in slots.attributes]
                fill(holder, slots, values, added)
        for cell, old in self.cells:
            if old is not _EMPTY:
                cell.cell_contents = old
        for host, old in self.hosts:
            if not host.dtype.hasobject and host.tobytes() != old:
                host[...] = np.frombuffer(old, host.dtype).reshape(host.shape)


def has_changed(holder: object, slots: Slots, values: list[object]) -> bool:
    """Whether the `contents` of `holder` are no longer these."""
    now, held = contents(holder)
    return now != slots or any(map(differ, values, held))


def _inside(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:  # the variable is not yet bound
        return _EMPTY


def _held_by(value: Any) -> tuple[object, ...]:
    cls = type(value)
    if cls is FunctionType and (package_of(value) not in OURS or value.__name__ in _OWN_BODIES):
        return (*(value.__closure__ or ()), value.__defaults__)
    if cls is MethodType or cls is BuiltinMethodType:
        return (value.__self__,)
    return (value.func, value.args, value.keywords) if cls is partial else ()
