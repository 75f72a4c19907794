"""Sorting, searching and sets."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._core.layout import normalize_axis
from stridex._functions.operands import peek


def _no_fields(order: object) -> None:
    if order is not None:
        raise ValueError(f"order names fields, and a stridex array has none; got {order!r}")


def _sort(
    arrange: Callable[..., Array],
    /,
    a: Array,
    axis: int | None = -1,
    kind: str | None = None,
    order: object = None,
    *,
    stable: bool | None = None,
    descending: bool | None = False,
) -> Array:
    """A stable sort, which is a valid answer for every `kind`."""
    _no_fields(order)
    if kind is not None and (stable is not None or kind[:1].lower() not in ("q", "h", "m", "s")):
        raise ValueError(f"kind must name a sort, and cannot come with stable; got {kind!r}")
    return arrange(a, axis=axis, descending=bool(descending))


sort = partial(_sort, xp.sort)
argsort = partial(_sort, xp.argsort)


def _partition(
    arrange: Callable[..., Array],
    /,
    a: Array,
    kth: ArrayLike,
    axis: int | None = -1,
    kind: str = "introselect",
    order: object = None,
) -> Array:
    """A full sort, which is a partition at every `kth`."""
    _no_fields(order)
    if kind != "introselect":
        raise ValueError(f"kind must be 'introselect', got {kind!r}")
    length = a.size if axis is None else a.shape[normalize_axis(axis, a.ndim)]
    places = peek(kth)
    if places is not None and places.size and places.dtype.kind not in "iu":
        raise TypeError(f"kth must hold integers, got {kth}")
    if a.size and places is not None and not ((places >= -length) & (places < length)).all():
        raise ValueError(f"kth must lie in [{-length}, {length}), got {kth}")
    return arrange(a, axis=axis)


partition = partial(_partition, xp.sort)
argpartition = partial(_partition, xp.argsort)


def searchsorted(
    a: ArrayLike, v: ArrayLike, side: Literal["left", "right"] = "left", sorter: ArrayLike | None = None
) -> Array:
    """Where values would go in a sorted vector."""
    return xp.searchsorted(a, v, side=side, sorter=sorter)


def isin(
    element: ArrayLike,
    test_elements: ArrayLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Array:
    """Whether each element is among `test_elements`. `assume_unique` and `kind` only choose NumPy's algorithm."""
    if kind not in (None, "sort", "table"):
        raise ValueError(f"kind must be None, 'sort' or 'table', got {kind!r}")
    return xp.isin(element, test_elements, invert=invert)
