"""Lists that a compiled loop or branch changes, or that a traced number indexes. See `control/rows.py`."""

import gc
import math
import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from stridex._access.transfer import adopt
from stridex._array import Array, view_of, wrap
from stridex._compute import numbers
from stridex._compute.numbers import Term
from stridex._core.errors import ListFullError, MergeError
from stridex._core.intervals import Interval
from stridex._functions.calling import is_traced
from stridex._runtime import checks
from stridex._runtime.exact import Exact
from stridex._runtime.precision import with_x64
from stridex._runtime.tracing import current_trace
from stridex._transforms.control import columns
from stridex._transforms.control.flat_state import FlatState
from stridex._transforms.control.flow import exact_of, truth
from stridex._transforms.control.merging import carried
from stridex._transforms.control.rows import Item, Rows, joined, rows_of
from stridex._transforms.rewriter import context
from stridex._transforms.rewriter.context import GraphBreak, Line, Restart, Trial
from stridex._transforms.snapshot import Snapshot

SHORT = 32  # passes that are unrolled, so that a list stays Python's own

_ITERATORS: set[type] = {type(iter([])), type(reversed([]))}
_MOST_ITEMS = 256  # of any type, that a list may have when it moves into buffers
_MOST_LISTS = 16  # for one loop
_RESERVED = 2**26  # bytes that are set aside for appends which may not happen


def is_table(source: object) -> bool:
    """Whether it is a list or a tuple of Python numbers of one type."""
    if not isinstance(source, list | tuple) or len(kinds := set(map(type, source))) != 1:
        return False
    return kinds <= {bool, float} or (kinds == {int} and max(map(abs, source)) < 2**63)


class Growth:
    """What a trial does to a list. The driver starts it before each attempt, and finishes it after one that works."""

    def __init__(self, target: list[Any], plan: FlatState, added: Interval) -> None:
        self.target, self.plan, self.added = target, plan, added
        self.origins = frozenset[Hashable](each.line for each in context.current().trials if each.line)
        self.before: list[Any] = []
        self.lengths: Interval = (0, 0)

    @property
    def room(self) -> int:
        """For how many more items there is room. If that is less than may come, each append is checked."""
        size = max(sum(math.prod(slot.shape) * slot.dtype.itemsize for slot in carried(self.plan).values()), 1)
        least, most = self.added
        return int(most if least == most or most * size <= _RESERVED else max(context.current().room // size, 16))

    def start(self) -> None:
        self.before, rows = list(self.target), _as_rows(self.target, self.plan)
        self.lengths = rows.lengths
        self.target[:] = [rows.grown(self.plan, self.lengths[1] + self.room, self.origins)]

    def undo(self) -> None:
        self.target[:] = self.before

    def suffices(self, added: Interval) -> bool:
        """Whether the attempt may stand, now that it is known how many items it adds."""
        guess, room, self.added = self.added, self.room, added
        return added[1] <= room or (guess[1] > room and self.room <= room)

    def finish(self) -> None:
        rows = self.target[0]
        rows.lengths = max(self.lengths[0] + self.added[0], 0), min(self.lengths[1] + self.added[1], rows.lengths[1])


def _as_rows(source: Sequence[Any], plan: FlatState | None = None) -> Rows:
    if (rows := rows_of(source)) is not None:
        return rows
    if is_table(source):
        with with_x64():
            column = jnp.asarray(np.array(source).astype(numbers.dtype_for(Term.of(source[0]).kind)))
        return Rows.of_numbers(column, source[0], frozenset())
    items = list(map(Item.of, source))
    rows = Rows.of_items(items, joined([item.plan for item in items] or [plan]), frozenset())  # type: ignore[list-item]
    for value, item in zip(source, items, strict=True):
        _detach(rows, value, item)
    return rows


def _plan_of(source: Sequence[Any]) -> list[FlatState]:
    if (rows := rows_of(source)) is not None:
        return [rows.plan]
    if len(source) > _MOST_ITEMS and not is_table(source):
        raise MergeError(f"it has over {_MOST_ITEMS} items that are not all ints or all floats")
    return [Item.of(value).plan for value in source[: 1 if is_table(source) else None]]


def _detach(rows: Rows, value: object, item: Item) -> None:
    """The rows hold a copy, where Python's list holds the arrays and objects themselves."""
    state = context.current()
    loops = [place for place, trial in enumerate(state.trials) if trial.line]
    inner = state.trials[loops[-1] :] if loops else state.trials
    owners = [current_trace(), *(trial.trace for trial in inner)]
    for storage in item.storages:
        is_new = any(storage.tracing.owner is owner for owner in owners) or not loops
        rows.may_alias |= not is_new or state.detached.is_frozen(storage)
    state.detached.freeze_arrays(item.storages)
    for holder, _, _ in Snapshot([value]).saved[1:]:
        if not isinstance(holder, tuple):
            rows.may_alias |= bool(state.detached.family_of(holder)) or (
                bool(loops) and id(holder) not in inner[0].created
            )
            state.detached.freeze_object(holder, frozenset([id(rows)]))


def _owner_of(target: list[Any]) -> Trial | None:
    """The outermost trial that has not made the list."""
    return next((trial for trial in context.current().trials if id(target) not in trial.created), None)


def _passes_within(owner: Trial) -> Interval:
    trials = context.current().trials
    inner = [trial.passes for trial in trials[trials.index(owner) :]]
    return math.prod(least for least, _ in inner), math.prod(max(most, 1) for _, most in inner)


def needs_rows(target: object) -> bool:
    """Whether a change to this list here needs it in buffers. One that short loops change is left to unrolling."""
    if type(target) is not list or not context.current().rolls:
        return False
    if rows_of(target) is not None or (owner := _owner_of(target)) is None:
        return rows_of(target) is not None
    trials = context.current().trials
    return not all(each.may_unroll for each in trials[trials.index(owner) :]) or _passes_within(owner)[1] > SHORT


def _changing(target: list[Any], values: Sequence[object], added: int, what: str) -> tuple[Rows, list[Item]]:
    """The rows of a list that is about to take these `values`, and to grow by `added`."""
    state, owner = context.current(), _owner_of(target)
    context.check_unfrozen(target)
    growth = owner.lists.get(id(target)) if owner else None
    if target and rows_of(target) is None and not _ITERATORS.isdisjoint(map(type, gc.get_referrers(target))):
        context.check_change(target, f"{what} that is being iterated over")
    try:
        items = list(map(Item.of, values))
        plan = joined([*_plan_of(target), *(item.plan for item in items)] or [Item.of(0).plan])
    except MergeError as error:
        origins = () if (rows := rows_of(target)) is None else rows.origins
        raise GraphBreak(f"line {Line.here().number} {what}, and {error}", context.STATE_ADVICE, origins) from None
    if owner is None:
        growth = Growth(target, plan, (added, added) if added >= 0 else (added, 0))
        growth.start()
        growth.added = added, added
        growth.finish()
    elif growth is None or plan != growth.plan:
        if len(owner.lists) >= _MOST_LISTS and growth is None:
            context.check_change(target, what)
        least, most = _passes_within(owner)
        guess = growth.added if growth else (least * added, most * added) if added > 0 else (0, 0)
        owner.lists[id(target)] = Growth(target, plan, guess)
        raise Restart(owner)
    else:
        least, most = state.trials[-1].added.get(id(target), (0, 0))
        state.trials[-1].added[id(target)] = (least + added if added >= 0 else -math.inf), most + max(added, 0)
    rows = target[0]
    for value, item in zip(values, items, strict=True):
        _detach(rows, value, item)
    return rows, items


def append(target: list[Any], value: object) -> None:
    rows, (item,) = _changing(target, [value], 1, "calls `append`, which changes a list")
    owner, capacity = _owner_of(target), rows.lengths[1]
    if owner is not None and (growth := owner.lists[id(target)]).room < growth.added[1]:
        checks.insist(rows.count.to_jax()[0] < capacity, ListFullError)
    if capacity:  # else the attempt will not stand
        rows.put(wrap(numbers.make(Exact(rows.count.to_jax()[0]), (0, capacity - 1))), item)
    rows.count[0] += 1


def extend(target: list[Any], values: Any) -> None:
    for value in list(values):
        append(target, value)


def pop(target: list[Any]) -> Any:
    value = get(target, -1, "pop from empty list")
    _changing(target, [], -1, "calls `pop`, which changes a list")[0].count[0] -= 1
    return value


def _position(rows: Rows, index: Any, message: str) -> Any:
    """Where the item is, checked as Python checks it."""
    length, capacity = rows.length(), rows.lengths[1]
    index = wrap(numbers.as_int(Term.of(index))) if is_traced(index) and _is_integer(index) else operator.index(index)
    is_negative = truth(index < 0)
    position = index + length * is_negative
    for condition in map(truth, (position >= 0, position < length)):
        if condition is False or not capacity:
            raise IndexError(message)
        if isinstance(condition, Array):
            checks.insist(exact_of(condition).value, lambda: IndexError(message))
    if not is_traced(position):
        return position
    with with_x64():
        clipped = jnp.clip(Term.of(position).value, 0, capacity - 1).astype(np.int32)
    return wrap(numbers.make(Exact(clipped, rows.origins), (0, capacity - 1)))


def _is_integer(index: Any) -> bool:
    return not index.shape and index.dtype.kind in "biu"


def is_indexable(source: Sequence[Any], key: object) -> bool:
    """Whether buffers are the way to `source[key]`. An index that unrolling would make known is left to that."""
    if rows_of(source) is not None:
        return True
    if not isinstance(key, Array) or not is_traced(key) or not source:
        return False
    is_number = all(not isinstance(x, Array) or view_of(x).role != "array" for x in Snapshot(source).values())
    return is_number and (len(source) > SHORT or not (numbers.is_exact(key) and Term.of(key).origins))


def get(source: Sequence[Any], key: Any, message: str = "list index out of range") -> Any:
    if rows_of(source) is None:
        _plan_of(source)  # which refuses a long one
    rows = _as_rows(source)
    if not isinstance(key, slice):
        return rows.get(_position(rows, key, message), context.current().detached)
    if rows.holds_arrays:
        raise refusal(rows, "slices")
    return context.fresh(type(source)([_sliced(rows, key)]))  # type: ignore[call-arg]


def _sliced(rows: Rows, key: slice) -> Rows:
    length, step = rows.length(), 1 if key.step is None else operator.index(key.step)
    ends = [end if end is None or is_traced(end) else operator.index(end) for end in (key.start, key.stop)]
    if any(is_traced(end) and not _is_integer(end) for end in ends):
        raise TypeError("slice indices must be integers or None")
    least, most = _slice_lengths(rows.lengths, ends, step)
    with with_x64():
        size, back = jnp.asarray(Term.of(length).value, np.int64), int(step < 0)

        def place(end: Any, default: Any) -> Any:
            if end is None:
                return default
            value = jnp.asarray(Term.of(end).value if is_traced(end) else min(max(end, -(2**62)), 2**62), np.int64)
            return jnp.clip(jnp.where(value < 0, value + size, value), -back, size - back)

        start, stop = place(ends[0], size - 1 if back else 0), place(ends[1], -1 if back else size)
        count = jnp.maximum(-((start - stop) // step), 0).astype(np.int32).reshape(1)
        places = start + step * jnp.arange(most)
        parts = [wrap(adopt(jnp.take(column.to_jax(), places, 0, mode="clip"))) for column in rows.columns]
    return Rows(rows.plan, wrap(adopt(count)), parts, (least, most), rows.origins)


def _slice_lengths(lengths: Interval, ends: Sequence[Any], step: int) -> tuple[int, int]:
    """The fewest and the most items that a slice can have. It is longest for the longest list, or at a corner."""
    shortest, longest = map(int, lengths)
    if any(map(is_traced, ends)):
        return 0, len(range(longest)[::step])
    corners = [min(max(abs(end) + more, shortest), longest) for end in ends if end is not None for more in (0, 1)]
    counts = [len(range(size)[ends[0] : ends[1] : step]) for size in (shortest, longest, *corners)]
    return min(counts), max(counts)


def put(target: list[Any], key: Any, value: object) -> None:
    if isinstance(key, slice):
        raise refusal(target[0], "assigns to a slice of")
    rows, (item,) = _changing(target, [value], 0, "writes to a list")
    rows.put(_position(rows, key, "list assignment index out of range"), item)


def copy(source: Sequence[Any]) -> list[Any]:
    rows = _as_rows(source)
    copied = rows.grown(rows.plan, rows.lengths[1], frozenset())
    copied.lengths, copied.may_alias = rows.lengths, rows.holds_arrays
    made: list[Any] = context.fresh([copied])
    return made


METHODS: dict[str, tuple[Callable[..., Any], int]] = {  # each with its number of arguments
    "append": (append, 1),
    "extend": (extend, 1),
    "pop": (pop, 0),
    "copy": (copy, 0),
}


def as_operand(value: Any, depth: int = 2, *, is_index: bool = False) -> Any:
    """`value` for NumPy, which makes an array of a list. For an index, that of an empty one may have any dtype."""
    if (rows := rows_of(value)) is not None:
        try:
            return columns.as_array(rows, is_index=is_index)
        except MergeError as error:
            raise GraphBreak(str(error), "", rows.origins) from None
    if depth and type(value) in (list, tuple) and any(type(item) in (list, tuple) for item in value):
        return type(value)([as_operand(item, depth - 1, is_index=is_index) for item in value])
    return value


def refusal(rows: Rows, use: str) -> GraphBreak:
    reason = f"line {Line.here().number} {use} a list whose items are known only at run time"
    return GraphBreak(reason, "Make an array of it first", rows.origins)


def check_plain(value: Any, use: str) -> Any:
    if (rows := rows_of(value)) is not None:
        raise refusal(rows, use)
    return value
