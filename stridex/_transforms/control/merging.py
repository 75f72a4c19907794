"""Joining the pictures of two paths into a plan: what stays known, and what has to be carried as a traced value."""

from collections.abc import Callable, Collection, Hashable
from typing import Any

import jax
import numpy as np

from stridex._access.extents.forms import place_of
from stridex._array import Array, view_of
from stridex._compute.numbers import dtype_for
from stridex._core import intervals
from stridex._core.dtypes import KIND_RANKS, SCALAR_ZEROS, bool_, default_dtype, kind, result_type
from stridex._runtime.precision import as_computed
from stridex._transforms.control.pictures import VARIES, Key, Leaf, MergeError, Path, Picture, label
from stridex._transforms.objects import NUMBERS, Static

_RANKS = ("number", "jax", "scalar", "array")  # each can stand for those before it
_BY_VALUE = (str, bytes, range, frozenset, slice, np.dtype, jax.tree_util.PyTreeDef)


def join(first: Picture, second: Picture) -> Picture:
    leaves: dict[Path, Leaf] = {}
    groups: dict[Hashable, Hashable] = {}
    for path in first.leaves | second.leaves:
        one, other = first.leaves.get(path), second.leaves.get(path)
        leaf = _join_leaves(path, one, other) if one and other else one or other
        assert leaf is not None
        sides = [side.groups or (None,) * len(leaf.groups) if side else leaf.groups for side in (one, other)]
        named = [
            None if pair == (None, None) else groups.setdefault((pair, leaf.shape[axis]), (path, axis))
            for axis, pair in enumerate(zip(*sides, strict=True))
        ]
        leaves[path] = leaf._replace(groups=tuple(named))
    parts = {}
    for key in first.parts | second.parts:
        given = [side.parts.get(key, False) for side in (first, second) if key in side.parts or _denies(side, key)]
        parts[key] = _join_parts(key, given, leaves.get(key.path))
    return Picture(leaves, parts)


def check_types(start: Picture, end: Picture, plan: Picture, lenient: Collection[Hashable]) -> None:
    """Every pass computes with the plan's types, so only `lenient` names may end a pass with another than at first."""
    for path, first in start.leaves.items():
        joined, last = plan.leaves[path], end.leaves.get(path, first)
        alike = (first.kind, first.dtype) == (last.kind, last.dtype)
        if joined.known is VARIES and not (_keeps(first, joined) if path[0] in lenient else alike):
            raise _mismatch(path, first, last)


def check_mutability(first: Picture, second: Picture) -> None:
    """`+=` rebinds a scalar, but writes through an array. That shows if the array has another name."""
    for one, other in ((first, second), (second, first)):
        for path in {key.path for key in one.parts if key.part == "flag"} & other.leaves.keys():
            if other.leaves[path].kind != "array":
                raise _mismatch(path, first.leaves[path], second.leaves[path])


def widened(picture: Picture, is_chosen: Callable[[Path, Leaf], bool]) -> Picture:
    """The picture, with nothing known of the chosen numbers and arrays."""
    chosen = {
        # An outer view that is read-only says so through its link.
        path: leaf._replace(known=VARIES, bounds=intervals.ANY, writeable=True)
        for path, leaf in picture.leaves.items()
        if leaf.kind in _RANKS and is_chosen(path, leaf)
    }
    values = {Key(path, "value"): _slot_for(leaf) for path, leaf in chosen.items()}
    flags = {
        key: _join_parts(key, [True, False], None) for key in picture.parts if key.part == "flag" and key.path in chosen
    }
    return Picture(picture.leaves | chosen, picture.parts | values | flags)


def carried(plan: Picture) -> dict[Key, Any]:
    """The shape and dtype of each part that must be traced."""
    return {
        key: part for key, part in plan.traced().items() if key.part == "bound" or plan.leaves[key.path].known is VARIES
    }


def is_same_plan(first: Picture, second: Picture) -> bool:
    def outline(plan: Picture) -> object:
        varying = {path: leaf.known is VARIES and leaf[:-2] for path, leaf in plan.leaves.items()}
        return varying, {key: part for key, part in plan.parts.items() if key.part == "bound" or varying[key.path]}

    return outline(first) == outline(second)


def are_same(first: Any, second: Any) -> bool:
    if first is second:
        return True
    if isinstance(first, Array) and isinstance(second, Array):
        one, other = view_of(first), view_of(second)
        alike = one.storage is other.storage and (one.role, one.writeable) == (other.role, other.writeable)
        return (
            alike and not (one.pins or one.extents or other.pins or other.extents) and place_of(one) == place_of(other)
        )
    if isinstance(first, NUMBERS):
        return isinstance(second, NUMBERS) and Static(first) == Static(second)
    return isinstance(first, _BY_VALUE) and type(first) is type(second) and bool(first == second)


def _denies(picture: Picture, key: Key) -> bool:
    """A flag that an array lacks is false. Any other part that is missing will not be looked at."""
    return key.part == "flag" and key.path in picture.leaves


def _join_parts(key: Key, given: list[Any], leaf: Leaf | None) -> Any:
    if key.part == "value":
        assert leaf is not None
        return _slot_for(leaf)
    if (traced := next((part for part in given if hasattr(part, "dtype")), None)) is not None:
        return jax.ShapeDtypeStruct(traced.shape, traced.dtype)
    if given[0] == given[-1]:
        return given[0]
    return jax.ShapeDtypeStruct((), default_dtype("i") if key.part == "offset" else bool_)


def _slot_for(leaf: Leaf) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(leaf.shape, dtype_for(leaf.dtype, leaf.bounds) if leaf.kind == "number" else leaf.dtype)


def _join_leaves(path: Path, first: Leaf, second: Leaf) -> Leaf:
    if first.known is not VARIES and are_same(first.known, second.known):
        return first
    if first.kind == second.kind == "tuple" and (first.dtype, first.shape) == (second.dtype, second.shape):
        return first
    low, high = sorted((first, second), key=lambda leaf: _RANKS.index(leaf.kind) if leaf.kind in _RANKS else -1)
    joined = None
    if low.kind in _RANKS and low.shape == high.shape:
        joined = _with_number(low, high) if low.kind == "number" else _with_dtype(low, high)
    if joined is None:
        raise _mismatch(path, first, second)
    # A view of an outer array that is read-only says so through its link.
    writeable = all(leaf.writeable or leaf.known is not VARIES for leaf in (first, second))
    may_be_new, origins = first.may_be_new or second.may_be_new, first.origins | second.origins
    return joined._replace(known=VARIES, writeable=writeable, may_be_new=may_be_new, origins=origins)


def _with_dtype(low: Leaf, high: Leaf) -> Leaf | None:
    if low.dtype == high.dtype:
        return high
    return None if high.shape else high._replace(dtype=as_computed(np.promote_types(low.dtype, high.dtype)))


def _with_number(number: Leaf, other: Leaf) -> Leaf:
    if other.kind == "number":
        name = max(number.dtype, other.dtype, key=KIND_RANKS.__getitem__)
        return Leaf("number", dtype=name, bounds=intervals.hull(number.bounds, other.bounds))
    if KIND_RANKS[number.dtype] > KIND_RANKS[kind(other.dtype)]:
        dtype = result_type(other.dtype, SCALAR_ZEROS[number.dtype])
        return Leaf("number", dtype=number.dtype) if other.kind == "scalar" else other._replace(dtype=dtype)
    if other.dtype.kind in "iu" and not intervals.fits(number.bounds, other.dtype):
        wider = Leaf("number", dtype="i", bounds=intervals.hull(number.bounds, intervals.of_dtype(other.dtype)))
        return other if other.dtype == np.int64 else wider
    return other


def _keeps(leaf: Leaf, joined: Leaf) -> bool:
    if leaf.kind != "number" or joined.kind == "number":
        return leaf.kind == "number" or leaf.dtype == joined.dtype
    if not isinstance(leaf.known, NUMBERS) or leaf.known != leaf.known:
        return True
    with np.errstate(all="ignore"):
        return bool(np.array(leaf.known).astype(joined.dtype).item() == leaf.known)


def _mismatch(path: Path, first: Leaf, second: Leaf) -> MergeError:
    one, other = _describe(first), _describe(second)
    other = other.replace("a ", "a different ", 1) if one == other else other
    return MergeError(f"{label(path)} is {one} on one path and {other} on another")


def _describe(leaf: Leaf) -> str:
    match leaf.kind:
        case "object":
            return "None" if leaf.known is None else f"a {type(leaf.known).__name__}"
        case "tuple":
            return f"a tuple of {leaf.shape[0]}"
        case "number":
            return f"a Python {type(SCALAR_ZEROS[leaf.dtype]).__name__}"
    return (
        f"an array of {leaf.dtype} and shape {leaf.shape}"
        if leaf.kind == "array" or leaf.shape
        else f"a {leaf.dtype} scalar"
    )
