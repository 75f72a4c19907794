"""From `ndarray`s to arrays, and the one way in which a plan writes."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from stridex._runtime.handle import UNSHARED, H, Handle
from stridex._runtime.storage import FIRST_STAMP, Lease

_new, _ndarray = object.__new__, np.ndarray


def result_of(cls: type[H], host: Any) -> H:
    """An array for a NumPy scalar, or for a C-ordered `ndarray` that nobody else has."""
    x = _new(cls)
    x._host, x._storage = host, UNSHARED
    x._known = x._base = x._form = None
    return x


def part_of(whole: H, source: Any, host: Any) -> H | None:
    """An array for `host`, a view of the `ndarray` that `whole` had; or `None`, if that is out of date by now."""
    storage = whole._storage
    if storage is UNSHARED:
        storage = whole._share()
    x = _new(type(whole))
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
    if type(value) is type(x) and not (other := value._storage).stamp and value._attach():
        other = value._storage
    first, last = storage.lock, other.lock
    if first is not last and other is not UNSHARED and id(last) < id(first):
        first, last = last, first
    with first, last:
        if type(value) is type(x):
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
