"""A list whose items lie in buffers, so that its length and its indices may be traced.

    history = []
    for i in range(1000):
        history.append((i, x.sum()))

The items are flattened as the variables of a loop are. Each part, here an int and a float, gets a column with a row for
every item. The list itself stays, since others may hold it, and has a `Rows` as its one item.
"""

import functools
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, NoReturn

import jax
import jax.numpy as jnp
import numpy as np

from stridex._access import links
from stridex._access.transfer import adopt, to_jax
from stridex._array import Array, view_of, wrap
from stridex._compute import numbers
from stridex._core.dtypes import scalar_kind
from stridex._core.errors import MergeError
from stridex._core.intervals import ANY, Interval
from stridex._runtime.exact import Exact, demand
from stridex._runtime.precision import with_x64
from stridex._runtime.storage import Storage
from stridex._transforms.control.carries import from_carry, to_carry
from stridex._transforms.control.detached import Detached
from stridex._transforms.control.flat_state import (
    EVERY_PATH,
    VARIES,
    Buffered,
    FlatState,
    Records,
    flatten_state,
    values_in,
)
from stridex._transforms.control.merging import carried, join, widened

ITEM = "an item of this list"
_OF_ITEMS = ("value", "bound", "some", "is")


class Item(NamedTuple):
    """A value on its way into a list."""

    flat: FlatState
    plan: FlatState
    storages: list[Storage]  # of its arrays, and of all that those may be

    @classmethod
    def of(cls, value: object) -> "Item":
        state, records = dict[Hashable, Any]({ITEM: value}), Records(EVERY_PATH, Detached())
        flat = flatten_state(state, lambda _: True, {}, records)
        if any(leaf.kind == "object" or any(leaf.groups) for leaf in flat.leaves.values()):
            raise MergeError("the items of this list are neither numbers, nor arrays of one shape, nor made of such")
        plain = {"known": VARIES, "bounds": ANY, "origins": frozenset(), "family": frozenset(), "may_be_new": True}
        leaves = {path: leaf._replace(**plain) for path, leaf in flat.leaves.items()}  # type: ignore[arg-type]
        flat = FlatState(leaves, {key: part for key, part in flat.parts.items() if key.part in _OF_ITEMS})
        views = [view_of(x) for x in values_in(state, records).values() if isinstance(x, Array)]
        found = [s for x in views if x.role == "array" for _, s, _ in links.candidates(x.full, lambda _: True)]
        return cls(flat, widened(flat.abstract(), lambda *_: True), found)


class RowsType:
    """What is known of a `Rows` besides its buffers. Called on those, it makes one."""

    def __init__(self, plan: FlatState, lengths: Interval, origins: frozenset[Hashable]) -> None:
        self.plan, self.lengths, self.origins = plan, lengths, origins

    def __eq__(self, other: object) -> bool:
        return type(other) is RowsType and (self.plan, self.lengths) == (other.plan, other.lengths)

    def __hash__(self) -> int:
        return hash(self.lengths)

    def __call__(self, buffers: Sequence[Array]) -> "Rows":
        return Rows(self.plan, buffers[0], buffers[1:], self.lengths, self.origins)


class Rows(Buffered):
    """The `origins` are the loops and arguments but for which the list would be Python's own."""

    def __init__(
        self, plan: FlatState, count: Array, columns: Sequence[Array], lengths: Interval, origins: frozenset[Hashable]
    ) -> None:
        self.plan, self.count, self.columns, self.lengths, self.origins = plan, count, columns, lengths, origins
        self.may_alias = False  # an array among the items may be another, or one that has a name

    @classmethod
    def of_numbers(cls, column: jax.Array, sample: object, origins: frozenset[Hashable]) -> "Rows":
        count = _array(jnp.full(1, len(column), np.int32))
        with with_x64():
            column = jnp.asarray(column)
        return cls(Item.of(sample).plan, count, [_array(column)], (len(column),) * 2, origins)

    @classmethod
    def of_items(cls, items: Sequence[Item], plan: FlatState, origins: frozenset[Hashable]) -> "Rows":
        carries = [to_carry(item.flat, plan) for item in items]
        with with_x64():
            columns = [
                jnp.stack([carry[n] for carry in carries]) if items else jnp.zeros((0, *slot.shape), slot.dtype)
                for n, slot in enumerate(carried(plan).values())
            ]
        count = _array(jnp.full(1, len(items), np.int32))
        return cls(plan, count, list(map(_array, columns)), (len(items),) * 2, origins)

    def opened(self) -> tuple[RowsType, list[Array]]:
        return RowsType(self.plan, self.lengths, self.origins), [self.count, *self.columns]

    @property
    def holds_arrays(self) -> bool:
        return any(leaf.kind in ("array", "record") for leaf in self.plan.leaves.values())

    def grown(self, plan: FlatState, capacity: int, origins: frozenset[Hashable]) -> "Rows":
        """A copy with room for `capacity` items, of any type that `plan` describes."""
        old, size = dict(zip(carried(self.plan), self.columns, strict=True)), self.lengths[1]
        constants = to_carry(self.plan._replace(parts={k: x for k, x in self.plan.parts.items() if k not in old}), plan)
        with with_x64():
            columns = [
                jnp.broadcast_to(constant, (size, *constant.shape)) if key not in old else old[key].to_jax()[:size]
                for key, constant in zip(carried(plan), constants, strict=True)
            ]
            columns = [jnp.pad(x, [(0, capacity - size), *[(0, 0)] * (x.ndim - 1)]) for x in columns]
        count = _array(self.count.to_jax())
        rows = Rows(plan, count, list(map(_array, columns)), (0, capacity), self.origins | origins)
        rows.may_alias = self.may_alias
        return rows

    def length(self) -> Any:
        least, most = self.lengths
        return most if least == most else wrap(numbers.make(Exact(self.count.to_jax()[0], self.origins), self.lengths))

    def get(self, position: Any, detached: Detached) -> Any:
        """The item at a position that is known to be in range."""
        first = len(detached.new)
        values = [to_jax(view_of(column[position])) for column in self.columns]
        leaves = {path: leaf._replace(origins=self.origins) for path, leaf in self.plan.leaves.items()}
        state = from_carry(self.plan._replace(leaves=leaves), [ITEM], values, detached=detached)
        for record in detached.new[first:]:
            detached.freeze_object(record, frozenset([ITEM]))
        del detached.new[first:]
        found = values_in(state, Records(EVERY_PATH, detached)).values()
        arrays = [view_of(x) for x in found if isinstance(x, Array) and not scalar_kind(x)]
        detached.freeze_arrays(x.storage for x in arrays)
        detached.items.update(x.storage for x in arrays if x.role == "array")
        return state[ITEM]

    def put(self, position: Any, item: Item) -> None:
        for column, value in zip(self.columns, to_carry(item.flat, self.plan), strict=True):
            column[position] = _array(value)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        demand.note(self.origins)
        raise TypeError("this needs the items of a list that a compiled loop fills, or a long list that is passed in")

    __bool__ = __eq__ = __ne__ = __lt__ = __gt__ = __repr__ = __index__ = __float__ = __array__ = __iter__ = _refuse
    __hash__ = _refuse


def _array(value: jax.Array) -> Array:
    return wrap(adopt(value))


def joined(plans: Sequence[FlatState]) -> FlatState:
    """The plan for items of any of these."""
    return functools.reduce(join, plans, plans[0])


def rows_of(value: object) -> Rows | None:
    """What stands for the items of `value`, if that is such a list."""
    items: Any = value
    return items[0] if type(value) in (list, tuple) and len(items) == 1 and type(items[0]) is Rows else None
