"""How `stridex.jit` looks into one Python object: what kind it is, what it holds, and how that is changed."""

import argparse
import dataclasses
import enum
import pickle
import sys
from collections import deque
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from types import MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple, NoReturn

import numpy as np

from stridex._errors import lost_change

COLLECTIONS = (dict, list, deque, set)
NUMBERS = (int, float, complex, np.number, np.bool_)

_IMMUTABLE = (type(None), str, bytes, enum.Enum, np.dtype, ModuleType, range, frozenset)
_LIBRARIES = {*sys.stdlib_module_names, "jax", "jaxlib", "numpy"} - {"__main__"}


class Slots(NamedTuple):
    """The places in an object that hold values: first its items, then its attributes."""

    keys: Sequence[Hashable] | None  # a set's members count as keys; None if it has no items, or they are left alone
    attributes: tuple[str, ...]


def contents(holder: Any) -> tuple[Slots, list[Any]]:
    keys: Sequence[Hashable] | None = None
    values: list[Any] = []
    if isinstance(holder, dict):
        keys, values = tuple(holder), list(holder.values())
    elif isinstance(holder, set):
        keys, values = tuple(holder), [None] * len(holder)
    elif isinstance(holder, (list, deque, tuple)):
        keys, values = range(len(holder)), list(holder)
    attributes = dict(getattr(holder, "__dict__", ()))
    for name, member in _members(type(holder)).items():
        if hasattr(holder, name):
            attributes[name] = member.__get__(holder)
    return Slots(keys, tuple(attributes)), [*values, *attributes.values()]


def fill(holder: Any, slots: Slots, values: Sequence[Any], removed: Sequence[str] = ()) -> None:
    """Replace the items, and set or remove attributes. No attribute hook runs: the function has run those."""
    count = 0
    if slots.keys is not None:
        count = len(slots.keys)
        if isinstance(holder, list):
            holder[:] = values[:count]
        elif isinstance(holder, dict):
            if tuple(holder) != slots.keys:
                holder.clear()
            for key, value in zip(slots.keys, values, strict=False):
                holder[key] = value
        else:
            holder.clear()
            holder.extend(values[:count]) if isinstance(holder, deque) else holder.update(slots.keys)
    members = _members(type(holder))
    for name, value in zip(slots.attributes, values[count:], strict=True):
        members[name].__set__(holder, value) if name in members else vars(holder).__setitem__(name, value)
    for name in removed:
        members[name].__delete__(holder) if name in members else vars(holder).pop(name, None)


def blank(cls: type, maxlen: int | None) -> Any:
    """An instance with nothing in it, made without running any of the class's own code."""
    base: Any = next((kind for kind in (*COLLECTIONS, SimpleNamespace) if issubclass(cls, kind)), object)
    holder = base.__new__(cls)
    if maxlen is not None:
        deque.__init__(holder, (), maxlen)
    return holder


def _is_plain(cls: type) -> bool:
    """Whether an instance is no more than its attributes, so that a copy of those can stand in for it."""
    if issubclass(cls, _IMMUTABLE) or hasattr(cls, "__del__") or _is_foreign_array(cls):
        return False
    if _belongs_to_library(cls) and cls not in (SimpleNamespace, argparse.Namespace):
        return False
    try:
        blank(cls, None)
    except TypeError:  # part of it is written in C
        return False
    return True


def _find_members(cls: type) -> dict[str, MemberDescriptorType]:
    declared = [vars(base) for base in cls.__mro__ if "__slots__" in vars(base)]
    return {name: each for names in declared for name, each in names.items() if type(each) is MemberDescriptorType}


is_plain: Callable[[type], bool] = lru_cache(maxsize=1024)(_is_plain)
_members: Callable[[type], dict[str, MemberDescriptorType]] = lru_cache(maxsize=1024)(_find_members)


def _belongs_to_library(cls: type) -> bool:
    # A class that is made at run time may name any module as its own.
    defined_there = getattr(sys.modules.get(cls.__module__), cls.__name__, None) is cls
    return defined_there and cls.__module__.partition(".")[0] in _LIBRARIES


def _is_foreign_array(cls: type) -> bool:
    return hasattr(cls, "__array__") and not dataclasses.is_dataclass(cls)


class Static:
    """A value that a program is compiled for. Two are equal when one program serves both."""

    __slots__ = ("key", "value", "watched")

    def __init__(self, value: Any, *, declared: bool = False) -> None:
        self.value = value
        self.watched = False  # it is opaque, and might be changed
        cls, key = type(value), value
        if isinstance(value, NUMBERS):
            key = repr(value)  # which tells -0.0 from 0.0, and finds NaN equal to NaN
        elif isinstance(value, Iterator) and not declared:
            key, self.value = None, _Sealed(cls.__name__)
        elif not (declared or isinstance(value, _IMMUTABLE) or (callable(value) and _is_hashable(value))):
            self.watched = True
            if not _is_hashable(value) or _is_foreign_array(cls):
                key = fingerprint(value) or id(value)
        self.key = cls, key

    def __eq__(self, other: object) -> bool:
        return type(other) is Static and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)


def _is_hashable(value: Any) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True


def fingerprint(value: Any) -> bytes | None:
    """The state of an opaque object, as far as it will tell."""
    try:
        return pickle.dumps(value)
    except Exception:  # each class refuses in its own way
        return None


class _Sealed:
    """Stands in for an iterator or a file: an argument may hold one, but any use would move it on."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _refuse(self, *_: Any) -> NoReturn:
        raise lost_change(f"a {self._name}, by using it")

    __iter__ = __next__ = __enter__ = __exit__ = __getattr__ = _refuse


def holders(root: Any, apart: Container[int] = ()) -> list[Any]:
    """`root`, and the collections and plain objects below it, without entering those whose ids are `apart`."""
    found, seen = [root], {id(root)}
    for holder in found:  # which grows as it goes
        for value in contents(holder)[1]:
            opens = isinstance(value, (*COLLECTIONS, tuple)) or is_plain(type(value))
            if opens and id(value) not in seen and id(value) not in apart:
                seen.add(id(value))
                found.append(value)
    return found


def differ(old: Any, new: Any) -> bool:
    """Whether a place holds something else than it did. Numbers go by value."""
    return old is not new and not (isinstance(old, NUMBERS) and isinstance(new, NUMBERS) and Static(old) == Static(new))


class Snapshot:
    """What some objects hold now, to tell later whether they have changed."""

    def __init__(self, watched: Iterable[Any]) -> None:
        self.saved = [(holder, *contents(holder)) for holder in watched]

    def replaced(self) -> Iterator[Any]:
        """The values that have lost their place; `None` for a place that is new."""
        for holder, slots, values in self.saved:
            before, after = _by_place(slots, values), _by_place(*contents(holder))
            yield from (old for place, old in before.items() if place not in after or differ(old, after[place]))
            yield from (None for place in after if place not in before)

    def restore(self) -> None:
        for holder, slots, values in self.saved:
            if not isinstance(holder, tuple):
                fill(
                    holder,
                    slots,
                    values,
                    [name for name in contents(holder)[0].attributes if name not in slots.attributes],
                )


def _by_place(slots: Slots, values: Sequence[Any]) -> dict[Hashable, Any]:
    return dict(zip((*(slots.keys or ()), *((..., name) for name in slots.attributes)), values, strict=True))
