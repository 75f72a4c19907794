"""From the columns of a `Rows` to what its list stands for: an array inside the program, or the items after it."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from stridex._access.transfer import adopt, upload
from stridex._array import Array, wrap
from stridex._compute.numbers import dtype_for
from stridex._core.errors import MergeError, TraceError
from stridex._core.rules import ADOPTED, Rules, highest
from stridex._runtime import checks
from stridex._runtime.precision import with_x64
from stridex._transforms.control.flat_state import FlatState, PartKey, RecordType, ValuePath
from stridex._transforms.control.merging import carried
from stridex._transforms.control.rows import ITEM, Rows, RowsType
from stridex._transforms.objects import Spread


class _Columns(NamedTuple):
    plan: FlatState
    parts: dict[PartKey, Any]

    @classmethod
    def of(cls, plan: FlatState, columns: Sequence[Any]) -> "_Columns":
        return cls(plan, plan.parts | dict(zip(carried(plan), columns, strict=True)))

    def below(self, path: ValuePath) -> list[ValuePath]:
        return [each for each in self.plan.leaves if each[:-1] == path]

    def children(self, path: ValuePath) -> list[ValuePath]:
        return [(*path, place) for place in range(self.plan.leaves[path].shape[0])]


def as_array(rows: Rows, *, is_index: bool) -> Array:
    """What `np.array` makes of the list."""
    columns, length = _Columns.of(rows.plan, [column.to_jax() for column in rows.columns]), rows.length()
    with with_x64():
        is_used = jnp.arange(rows.lengths[1]) < rows.count.to_jax()[0]
        values, rules = _stacked(columns, (ITEM,), is_used, rows.lengths[0] > 0)
    if not rows.lengths[0] and (values.ndim > 1 or not (is_index or values.dtype == dtype_for("f"))):
        _insist(is_used.any(), "is empty, so that NumPy gives its array another shape or dtype")
    whole = wrap(adopt(values), rules=rules)
    return whole if type(length) is int else whole[:length].copy()


def _insist(ok: Any, problem: str) -> None:
    checks.insist(ok, lambda: TraceError(f"a list that a compiled loop fills {problem}; give `np.array` a dtype"))


def _stacked(columns: _Columns, path: ValuePath, is_used: Any, has_items: bool) -> tuple[Any, Rules]:
    """The values at `path`. Their first axes are those of `is_used`."""
    leaf, lead = columns.plan.leaves.get(path), is_used.ndim
    if leaf is None or columns.parts[PartKey(path, "some")] is not True:
        raise MergeError("NumPy makes no array of numbers from a list that holds `None` or strings")
    if leaf.kind == "choice":
        return _promoted(columns, path, is_used, has_items)
    if leaf.kind in ("array", "jax"):
        return columns.parts[PartKey(path, "value")][tuple(map(slice, is_used.shape))], leaf.rules
    if leaf.kind == "record" and not (leaf.dtype.cls is list and leaf.shape[0]):
        raise MergeError(f"NumPy makes no array of numbers from a list that holds a {leaf.dtype.cls.__name__}")
    children = columns.children(path)
    if isinstance(inner := getattr(columns.plan.leaves.get(children[0]), "dtype", None), RowsType):
        if inner.lengths[0] != inner.lengths[1]:
            raise MergeError("the lists inside this list may differ in length")
        given = [columns.parts[PartKey(each, "value")] for each in columns.children(children[0])[1:]]
        is_used = jnp.broadcast_to(is_used[..., None], (*is_used.shape, inner.lengths[0]))
        return _stacked(_Columns.of(inner.plan, given), (ITEM,), is_used, has_items)
    values, rules = zip(*[_stacked(columns, each, is_used, has_items) for each in children], strict=True)
    dtype = np.result_type(*[each.dtype for each in values])
    return jnp.stack([each.astype(dtype) for each in values], lead), highest(*rules)


def _promoted(columns: _Columns, path: ValuePath, is_used: Any, has_items: bool) -> tuple[Any, Rules]:
    """Scalars of several types have the dtype that holds them all, provided that each which matters is present."""
    window = tuple(map(slice, is_used.shape))
    found = [
        (flag if flag is True else flag[window], columns.parts[PartKey(each, "value")][window])
        for each in columns.below(path)
        if (flag := columns.parts[PartKey(each, "bound")]) is not False
    ]
    dtype = np.result_type(*[values.dtype for _, values in found])
    if any(values.dtype != dtype for _, values in found):
        widest = [flag for flag, values in found if values.dtype == dtype] or [False]
        is_present = (functools.reduce(jnp.logical_or, widest) & is_used).any()
        _insist(is_present | (not has_items and ~is_used.any()), "lacks the widest type that it may hold")
    chosen = found[-1][1].astype(dtype)
    for flag, values in found[:-1]:
        chosen = jnp.where(flag, values.astype(dtype), chosen)
    return chosen, highest(ADOPTED, *[columns.plan.leaves[each].rules for each in columns.below(path)])


def as_items(kind: RowsType, buffers: Sequence[Any]) -> Spread:
    """After the launch: the items, from the count and the columns."""
    count = int(np.asarray(buffers[0])[0])
    columns = _Columns.of(kind.plan, [np.asarray(column)[:count] for column in buffers[1:]])
    return Spread(_items(columns, (ITEM,), count))


def _items(columns: _Columns, path: ValuePath, count: int) -> list[Any]:
    items = list(_values(columns, path, count)) if path in columns.plan.leaves else [None] * count
    for key, flag in columns.parts.items():
        if key[:2] == (path, "is"):
            _overwrite(items, flag, [key.detail.value] * count)  # type: ignore[attr-defined]
    return items


def _values(columns: _Columns, path: ValuePath, count: int) -> Iterator[Any]:
    leaf = columns.plan.leaves[path]
    if leaf.kind == "choice":
        items: list[Any] = [None] * count
        for each in columns.below(path):
            _overwrite(items, columns.parts[PartKey(each, "bound")], list(_values(columns, each, count)))
        return iter(items)
    if isinstance(leaf.dtype, RowsType):
        buffers = [columns.parts[PartKey(each, "value")] for each in columns.children(path)]
        return (as_items(leaf.dtype, row) for row in zip(*buffers, strict=True))
    if leaf.kind in ("tuple", "record"):
        make = leaf.dtype if isinstance(leaf.dtype, RecordType) else getattr(leaf.dtype, "_make", tuple)
        children = [_items(columns, each, count) for each in columns.children(path)]
        return (make([child[n] for child in children]) for n in range(count))
    column: np.ndarray[Any, Any] = columns.parts[PartKey(path, "value")]
    if leaf.kind == "number":
        numbers: list[Any] = column.tolist()
        return iter(numbers)
    if leaf.kind == "jax":
        return map(jnp.asarray, column)
    if leaf.kind == "scalar" and leaf.rules.are_numpys:
        return iter(column)
    return (_own(np.array(row), leaf.rules, leaf.kind) for row in column)


def _own(host: Any, rules: Rules, kind: str) -> Any:
    if rules is ADOPTED:
        return host
    view = upload(host)
    view.role = "array" if kind == "array" else "scalar"
    return wrap(view, rules=rules)


def _overwrite(items: list[Any], flag: Any, values: list[Any]) -> None:
    if flag is True:
        items[:] = values
    elif flag is not False:
        for place in np.flatnonzero(flag).tolist():
            items[place] = values[place]
