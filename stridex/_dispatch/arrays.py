"""From `ndarray`s to arrays, and the one way in which a plan writes."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from stridex._core.rules import entered
from stridex._runtime.handle import HANDLE_TYPES, UNSHARED, H, Handle
from stridex._runtime.storage import FIRST_STAMP, Lease

_new, _ndarray = object.__new__, np.ndarray


def result_of(cls: type[H], host: Any) -> H:
    """An array for a NumPy scalar, or for an `ndarray` without gaps that nobody else has."""
    x = _new(cls)
    x._host, x._storage = host, UNSHARED
    x._known = x._base = x._form = None
    return x


def gives_numpy_scalars(cls: type[Handle]) -> bool:
    return cls._rules.are_numpys and entered.get() is None


def part_of(cls: type[H], whole: Any, source: Any, host: Any) -> H | None:
    """An array for `host`, a view of the `ndarray` that `whole` had; or `None`, if that is out of date by now."""
    storage = whole._storage
    if storage is UNSHARED:
        storage = whole._share()
    x = _new(cls)
    x._host, x._storage, x._base = host, storage, whole if whole._base is None else whole._base
    x._known = x._form = None
    if storage.holders is not None:
        storage.holders[id(x)] = weakref.ref(x)
    return x if storage.stamp and whole._host is source else None


def write(x: Handle, value: Any, change: Callable[[Any, Any, Any], object], argument: object) -> bool:
    """`change(x's ndarray, value's, argument)`, unless either has left the host. Whether it is done.

    `change` gives `NotImplemented`, or writes by one call of NumPy's, which Ctrl-C cannot split.
    """
    storage = x._storage
    if storage is UNSHARED:
        storage = x._share()
    other = storage
    if (is_ours := type(value) in HANDLE_TYPES) and not (other := value._storage).stamp and value._attach():
        other = value._storage
    first, last = storage.lock, other.lock
    if first is not last and other is not UNSHARED and id(last) < id(first):
        first, last = last, first
    with first, last:
        if is_ours:
            if value._storage is not other or not other.stamp:
                return False
            value = value._host
        held, storage = storage, storage.storage if isinstance(storage, Lease) else storage
        if not (held.writable and x._storage is held):  # with no call from here on, where a handler could run
            return False
        storage.stamp, storage.version = 0, storage.version + 1
        try:
            return change(x._host, value, argument) is not NotImplemented
        finally:
            storage.stamp = FIRST_STAMP + storage.version
