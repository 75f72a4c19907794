"""Sorting, searching and sets."""

import math
from typing import Literal

import stridex as xp
from stridex._array import Array, ArrayLike, view_of
from stridex._core.layout import normalize_axis
from stridex._dispatch.functions import planned
from stridex._functions.calling import any_array, as_array
from stridex._functions.checking import known, refuse, require_between
from stridex._functions.operands import non_negative
from stridex._functions.sorting import as_sought
from stridex._runtime import checks


def _no_fields(order: object) -> None:
    if order is not None:
        raise ValueError(f"order names fields, and a stridex array has none; got {order!r}")


def _check_kind(kind: str | None, order: object, stable: bool | None) -> None:
    """Every sort is stable, which is a valid answer for any `kind`."""
    _no_fields(order)
    if kind is not None and (stable is not None or kind[:1].lower() not in ("q", "h", "m", "s")):
        raise ValueError(f"kind must name a sort, and cannot come with stable; got {kind!r}")


@planned
def sort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: object = None,
    *,
    stable: bool | None = None,
    descending: bool | None = False,
) -> Array:
    """A sorted copy."""
    _check_kind(kind, order, stable)
    return xp.sort(a, axis=axis, descending=bool(descending))


@planned
def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: object = None,
    *,
    stable: bool | None = None,
    descending: bool | None = False,
) -> Array:
    """The positions that would sort `a`."""
    _check_kind(kind, order, stable)
    return xp.argsort(a, axis=axis, descending=bool(descending))


def _check_partition(a: Array, kth: ArrayLike, axis: int | None, kind: str, order: object) -> None:
    _no_fields(order)
    if kind != "introselect":
        raise ValueError(f"kind must be 'introselect', got {kind!r}")
    shape = view_of(a).full.shape  # for a traced length, its upper bound
    length = math.prod(shape) if axis is None else shape[normalize_axis(axis, a.ndim)]
    places = known(kth)
    if places is None and not checks.are_on():
        return
    given = any_array(kth) if places is None else places
    if 0 not in given.shape and given.dtype.kind not in "iu":
        raise TypeError(f"kth must hold integers, got {given.dtype}")
    if 0 not in shape:
        require_between(f"kth must lie in [{-length}, {length})", kth, -length, length - 1)
    if None in a.shape and checks.are_on():
        lengths = [xp.length(a, each) for each in range(a.ndim)]
        size = math.prod(lengths)
        n = size if axis is None else lengths[axis]
        refuse("kth must lie within the axis", lambda k, n, size: ((k < -n) | (k >= n)) & (size > 0), given, n, size)


@planned
def partition(
    a: ArrayLike,
    kth: ArrayLike,
    axis: int | None = -1,
    kind: str = "introselect",
    order: object = None,
    descending: bool = False,
) -> Array:
    """`sort`: a full sort is a partition at every `kth`."""
    a = any_array(a)
    _check_partition(a, kth, axis, kind, order)
    return xp.sort(a, axis=axis, descending=descending)


@planned
def argpartition(
    a: ArrayLike,
    kth: ArrayLike,
    axis: int | None = -1,
    kind: str = "introselect",
    order: object = None,
    descending: bool = False,
) -> Array:
    """`argsort`: a full sort is a partition at every `kth`."""
    a = any_array(a)
    _check_partition(a, kth, axis, kind, order)
    return xp.argsort(a, axis=axis, descending=descending)


@planned
def top_k(
    a: ArrayLike, k: int, /, *, axis: int | None = -1, mode: str = "largest", sorted: bool = True
) -> tuple[Array, Array]:
    """The `k` largest or smallest elements along `axis`, in order and with NaN last, and their positions."""
    if mode not in ("largest", "smallest"):
        raise ValueError(f"mode must be 'largest' or 'smallest', got {mode!r}")
    x = xp.ravel(a) if axis is None else as_array(a)
    axis, count = normalize_axis(-1 if axis is None else axis, x.ndim), non_negative("k", k)
    if count > x.shape[axis]:
        raise ValueError(f"k must not exceed the length of the axis, {x.shape[axis]}; got {count}")
    order = xp.argsort(x, axis=axis, descending=mode == "largest")
    positions = order[(slice(None),) * axis + (slice(count),)].copy()
    return xp.take_along_axis(x, positions, axis), positions


@planned
def searchsorted(
    a: ArrayLike, v: ArrayLike, side: Literal["left", "right"] = "left", sorter: ArrayLike | None = None
) -> Array:
    """Where values would go in a sorted vector."""
    a = any_array(a)
    return xp.searchsorted(a, as_sought(v, a), side=side, sorter=sorter)


@planned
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
