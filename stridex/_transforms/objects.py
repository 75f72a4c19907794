"""How `stridex.jit` looks into one Python object: what kind it is, what it holds, and how that is changed."""

import argparse
import dataclasses
import enum
import pickle
import sys
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from types import MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple, NoReturn

import numpy as np

from stridex._core.errors import lost_change

COLLECTIONS = (dict, list, deque, set)
NUMBERS = (int, float, complex, np.number, np.bool_)

_IMMUTABLE = (type(None), str, bytes, enum.Enum, np.dtype, ModuleType, range, frozenset)
_LIBRARIES = {*sys.stdlib_module_names, "jax", "jaxlib", "numpy"} - {"__main__"}


class Slots(NamedTuple):
    """The places in an object that hold values: first its items, then its attributes."""

    keys: Sequence[Hashable] | None  # a set's members count as keys; None if there are no items to set
    attributes: tuple[str, ...]


def contents(holder: Any) -> tuple[Slots, list[object]]:
    keys: Sequence[Hashable] | None = None
    values: list[object] = []
    if isinstance(holder, (dict, set)):
        keys, values = tuple(holder), list(holder.values()) if isinstance(holder, dict) else [None] * len(holder)
        if any(type(key).__hash__ is object.__hash__ and is_plain(type(key)) for key in keys):
            keys, values = range(2 * len(keys)), [*keys, *values]  # such keys are copied, like values
    elif isinstance(holder, (list, deque, tuple)):
        keys, values = range(len(holder)), list(holder)
    attributes = dict(getattr(holder, "__dict__", ()))
    for name, member in _members(type(holder)).items():
        if hasattr(holder, name):
            attributes[name] = member.__get__(holder)
    return Slots(keys, tuple(attributes)), [*values, *attributes.values()]


def fill(holder: Any, slots: Slots, values: Sequence[object], removed: Sequence[str] = ()) -> None:
    """Replace the items, and set or remove attributes. No attribute hook runs: the function has run those."""
    count = 0
    if slots.keys is not None:
        count = len(slots.keys)
        _fill_items(holder, slots.keys, values[:count])
    members = _members(type(holder))
    for name, value in zip(slots.attributes, values[count:], strict=True):
        members[name].__set__(holder, value) if name in members else vars(holder).__setitem__(name, value)
    for name in removed:
        members[name].__delete__(holder) if name in members else vars(holder).pop(name, None)


def _fill_items(holder: Any, keys: Sequence[Hashable], values: Sequence[object]) -> None:
    if isinstance(holder, (list, deque)):
        holder.clear()
        return holder.extend(values)
    if type(keys) is range:
        keys, values = tuple(values[: len(keys) // 2]), values[len(keys) // 2 :]
    if tuple(holder) != keys:
        holder.clear()
    for key, value in zip(keys, values, strict=True):
        holder.add(key) if isinstance(holder, set) else holder.__setitem__(key, value)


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

    def __init__(self, value: object, *, declared: bool = False) -> None:
        self.value = value
        self.watched = False  # it is opaque, and might be changed
        cls, key = type(value), value
        if isinstance(value, NUMBERS):
            key = repr(value)  # which tells -0.0 from 0.0, and finds NaN equal to NaN
        elif isinstance(value, Iterator) and not declared:
            key, self.value = None, _Sealed(cls.__name__)
        elif not declared and is_opaque(value):
            self.watched = True
            if not _is_hashable(value):
                key = fingerprint(value) or id(value)
            elif not _belongs_to_library(cls):  # a library's generator or lock may change between calls, unread
                key = id(value), fingerprint(value)
        self.key = cls, key

    def __eq__(self, other: object) -> bool:
        return type(other) is Static and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)


def is_opaque(value: object) -> bool:
    """Whether a value that is not looked into may have a state that changes."""
    return not (isinstance(value, (*_IMMUTABLE, *NUMBERS)) or (callable(value) and _is_hashable(value)))


def _is_hashable(value: object) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True


def fingerprint(value: object) -> bytes | None:
    """The state of an opaque object, as far as it will tell."""
    try:
        return pickle.dumps(value)
    except Exception:  # each class refuses in its own way
        return None


class _Sealed:
    """Stands in for an iterator or a file: an argument may hold one, but any use would move it on."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _refuse(self, *_: object) -> NoReturn:
        raise lost_change(f"a {self._name}, by using it")

    __iter__ = __next__ = __enter__ = __exit__ = __getattr__ = _refuse


def differ(old: object, new: object) -> bool:
    """Whether a place holds something else than it did. Numbers go by value."""
    return old is not new and not (isinstance(old, NUMBERS) and isinstance(new, NUMBERS) and Static(old) == Static(new))
