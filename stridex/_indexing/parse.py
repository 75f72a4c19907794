"""A key as typed entries, each with the number of axes that it uses."""

import operator
from typing import Any, NamedTuple, TypeAlias

import jax
import numpy as np

from stridex._core.dtypes import kind
from stridex._core.layout import MAX_RANK


class Indices(NamedTuple):
    """An integer array. A concrete 0-d one arrives as an int, so a 0-d one here is traced."""

    array: Any


class Mask(NamedTuple):
    """A boolean array, which uses as many axes as it has."""

    array: Any


class Window(NamedTuple):
    """`jax.ds`: a slice of known size from a start that may be traced."""

    start: Any
    size: int
    step: int


Entry: TypeAlias = int | slice | Indices | Mask | Window | None


class Gap(NamedTuple):
    """The `...`, which separates advanced entries even when it stands for no axis."""

    axes: int


def parse(key: tuple[Any, ...], ndim: int) -> list[Entry | Gap]:
    """Classify the items of a key, whose arrays have a shape and a dtype, for an array of `ndim` axes."""
    if len(key) > 2 * MAX_RANK:
        raise IndexError(f"too many indices: a key has at most {2 * MAX_RANK} entries, got {len(key)}")
    entries: list[Entry | Gap] = []
    used = 0
    gap_at = None
    for item in key:
        if item is ...:
            if gap_at is not None:
                raise IndexError("a key can have only a single ellipsis ('...')")
            gap_at = len(entries)
            continue
        entry = _classify(item)
        entries.append(entry)
        used += axes_used(entry)
    if used > ndim:
        raise IndexError(f"too many indices: the array has {ndim} dimensions, but {used} were indexed")
    if gap_at is not None:
        entries.insert(gap_at, Gap(ndim - used))
    return entries


def axes_used(entry: Entry | Gap) -> int:
    if type(entry) is Mask:
        return len(entry.array.shape)
    return entry.axes if type(entry) is Gap else int(entry is not None)


def _classify(item: Any) -> Entry:
    if item is None or type(item) is int or type(item) is Window:
        return item
    if type(item) is slice:
        return slice(as_bound(item.start), as_bound(item.stop), as_bound(item.step))
    if type(item) is bool:
        return Mask(np.array(item))
    return Mask(item) if kind(item.dtype) == "b" else Indices(item)


def as_bound(bound: Any) -> int | None:
    if bound is None:
        return None
    try:
        return operator.index(bound)
    except jax.errors.JAXTypeError:
        raise TypeError("the bounds of a slice may be traced integers, but its step must be known") from None
    except TypeError:
        raise TypeError(f"slice bounds must be integers or None, got {bound!r}") from None
