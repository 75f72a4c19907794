"""What is left of a `for` that is under way, found from its iterator, and how to move that on."""

import collections
import gc
import itertools
import sys
from collections.abc import Iterator
from types import GeneratorType
from typing import Any, NamedTuple, TypeAlias

_RANGES = {type(iter(range(0))), type(iter(range(2**64)))}
_OF_SEQUENCES: set[type] = {type(iter([])), type(iter(()))}
_BY_INDEX = "iterator"  # the name of the class that iterates over an ndarray
_HELD = {range, list, tuple}
_ENDLESS = 2**62

ITEMS, STEPS = "items", "steps"
# How an item is made: by counting up or down by one, by other `STEPS`, from the `ITEMS` of a sequence, or as a tuple.
Form: TypeAlias = int | str | tuple["Form", ...]


class Passes(NamedTuple):
    """They start with the one whose item has just been taken."""

    total: int
    form: Form
    numbers: tuple[int, ...]  # for each part of the form in turn, where it starts, and then any `STEPS`
    sequences: tuple[Any, ...]


def _is_array(value: object) -> bool:
    return type(value) is getattr(sys.modules.get("numpy"), "ndarray", None)


def _is_progress_bar(module: object) -> bool:
    return module in ("tqdm.std", "tqdm.asyncio", "tqdm.auto", "tqdm.notebook")


def may_hold(source: Any) -> bool:
    """Whether `passes_of` may know the iterator of `source`, and to ask for that is all that a `for` would do."""
    cls = type(source)
    return bool(cls in _HELD or (_is_array(source) and source.ndim) or _is_progress_bar(cls.__module__))


def hold(source: Any) -> Any:
    return iter(source) if may_hold(source) else source


def passes_of(iterator: Any, seen: set[int] | None = None) -> Passes | None:
    cls, seen = type(iterator), set() if seen is None else seen
    if id(iterator) in seen:  # as in `zip(it, it)`
        return None
    seen.add(id(iterator))
    if cls in _RANGES:
        _, (whole,), place = iterator.__reduce__()
        rest = whole[place or 0 :]
        return _counting(rest.start - rest.step, rest.step, min(iterator.__length_hint__() + 1, _ENDLESS))
    if cls is itertools.count:
        start, _, step = repr(iterator)[len("count(") : -1].partition(", ")
        is_whole = all(each.lstrip("-").isdigit() for each in (start, step or "1"))
        return _counting(int(start) - int(step or 1), int(step or 1), _ENDLESS) if is_whole else None
    if cls in _OF_SEQUENCES or (cls.__name__, cls.__module__) == (_BY_INDEX, "builtins"):
        _, (sequence,), *place = iterator.__reduce__()
        is_known = place and (cls in _OF_SEQUENCES or _is_array(sequence))
        return Passes(len(sequence) - place[0] + 1, ITEMS, (place[0] - 1,), (sequence,)) if is_known else None
    if cls is enumerate:
        inner, number = iterator.__reduce__()[1]
        return _together([_counting(number - 1, 1, _ENDLESS), passes_of(inner, seen)])
    if cls is zip:
        return _together([passes_of(inner, seen) for inner in iterator.__reduce__()[1]])
    if cls is GeneratorType and iterator.gi_frame and _is_progress_bar(iterator.gi_frame.f_globals.get("__name__")):
        inner = [each for each in gc.get_referents(iterator) if isinstance(each, Iterator)]
        return passes_of(inner[0], seen) if len(set(map(id, inner))) == 1 else None
    return None


def _counting(start: int, step: int, count: int) -> Passes | None:
    if max(abs(start), abs(step)) >= _ENDLESS:
        return None
    return Passes(count, step, (start,), ()) if abs(step) == 1 else Passes(count, STEPS, (start, step), ())


def _together(found: list[Passes | None]) -> Passes | None:
    parts = [part for part in found if part is not None]
    if len(parts) < len(found):
        return None
    counts, forms, numbers, sequences = zip(*parts, strict=True)
    return Passes(min(counts), forms, sum(numbers, ()), sum(sequences, ()))


def is_endless(passes: Passes) -> bool:
    return passes.total >= _ENDLESS


def skip(iterator: Any, count: int) -> None:
    if type(iterator) in _RANGES or type(iterator) in _OF_SEQUENCES or type(iterator).__name__ == _BY_INDEX:
        iterator.__setstate__((iterator.__reduce__()[2] or 0) + count)
    else:
        collections.deque(itertools.islice(iterator, count), 0)
