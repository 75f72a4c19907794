"""What a `for` runs over, as a length and a function from index to item, so that the index may be traced."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from stridex._access.extents import traced
from stridex._access.mixed import each, is_mixed
from stridex._access.transfer import as_data, as_view, to_jax
from stridex._array import Array, view_of, wrap
from stridex._compute import numbers
from stridex._compute.numbers import Term
from stridex._core.dtypes import ALL
from stridex._core.rules import ADOPTED
from stridex._functions.calling import any_array, is_traced
from stridex._runtime.exact import Exact
from stridex._runtime.precision import with_x64
from stridex._transforms.control.flow import truth
from stridex._transforms.control.rows import rows_of
from stridex._transforms.rewriter import context, lists
from stridex._transforms.rewriter.branches import Counted, choose
from stridex._transforms.rewriter.lists import is_table
from stridex._transforms.rewriter.numpy_calls import computed, is_constant, not_for_numpy
from stridex._transforms.rewriter.standins import is_stand_in
from stridex._transforms.rewriter.weak import for_jax

_MOST_READ = 300  # items of a list in buffers, one at a time
_LOOKED_UP_FROM = 9  # items; a shorter list of numbers is unrolled, which keeps them known


class Passes(NamedTuple):
    total: Callable[[], Any]  # an int; a traced one, which may be negative; or None for no end
    item: Callable[[Any], Any] | None  # None if the items are Python objects
    iterator: Callable[[], Iterator[Any]]  # Python's own, for a count that is known
    is_stable: bool = False  # an item is the same whenever it is asked for
    sources: tuple[object, ...] = ()  # what `zip` or the like was given


def as_bound(bound: Any) -> Any:
    """One end of a range: an int, or a traced one that computes as Python's do."""
    if not is_traced(bound):
        return operator.index(bound)
    if is_mixed(bound):
        return each(as_bound, bound)
    if bound.shape or bound.dtype.kind not in "biu":
        raise TypeError(f"the bounds of a loop must be integers, got an array of {bound.dtype} and shape {bound.shape}")
    return wrap(numbers.as_int(Term.of(bound)))


@not_for_numpy
class TracedRange(Counted):
    """A `range` with a traced bound. Any use other than `len` or a `for` needs the bounds' values."""

    __class__ = property(lambda _: range)

    def __init__(self, *bounds: Any) -> None:
        self.start, self.stop, self.step = map(as_bound, (0, *bounds, 1)[len(bounds) > 1 :][:3])
        if is_traced(self.step) and truth(self.step > 0) is not True:
            self.step = operator.index(self.step)  # its sign decides the direction
        if self.step == 0 if isinstance(self.step, int) else False:
            raise ValueError("range() arg 3 must not be zero")

    def count(self) -> Any:
        backwards = isinstance(self.step, int) and self.step < 0
        span, step = (self.start - self.stop, -self.step) if backwards else (self.stop - self.start, self.step)
        return span if isinstance(step, int) and step == 1 else (span + step - 1) // step

    def _known(self) -> range:
        return range(self.start, self.stop, self.step)

    def __iter__(self) -> Iterator[int]:
        return iter(self._known())

    def __len__(self) -> int:
        return len(self._known())

    def __contains__(self, item: object) -> bool:
        return item in self._known()

    def __getitem__(self, key: Any) -> Any:
        return self._known()[key]

    def __eq__(self, other: object) -> bool:
        return self._known() == other

    def __repr__(self) -> str:
        return repr(self._known())


def length(sized: Any, axis: int = 0) -> Any:
    """`len`, or an array's length along another axis, which may be traced."""
    if (rows := rows_of(sized)) is not None:
        return rows.length()
    if isinstance(sized, TracedRange):
        count = sized.count()
        return choose(truth(count > 0), lambda: count, lambda: 0)
    if isinstance(sized, Array) and sized.ndim and sized.shape[axis] is None:
        extent = traced.along(view_of(sized), axis)
        value = Term(to_jax(extent.length), "i")
        exact = Exact(numbers.evaluate(operator.pos, [value], numbers.dtype_for("i", (0, extent.capacity))))
        return wrap(numbers.make(exact, (0, extent.capacity)))
    return sized.shape[axis] if axis else len(sized)


def passes_over(source: Any) -> Passes | None:
    """`None` for an iterator, whose length is unknown."""
    if isinstance(source, Passes):
        return source
    if is_stand_in(source):
        return None
    native = functools.partial(iter, source)
    if rows_of(source) is not None:
        return Passes(lambda: length(source), lambda k: lists.get(source, k), lambda: iterator_of(source))
    if isinstance(source, range | TracedRange):
        count = source.count if type(source) is TracedRange else source.__len__
        return Passes(count, lambda k: source.start + k * source.step, native, is_stable=True)
    if isinstance(source, Array) or is_traced(source) or (type(source) is np.ndarray and source.dtype in ALL):
        if is_constant(source):  # so that the items of an unrolled loop are known
            native = functools.partial(map, functools.partial(computed, operator.getitem, source), range(len(source)))
        return Passes(lambda: length(source), lambda k: look_up(source, k), native, is_stable=source.ndim > 1)
    if is_table(source) and len(source) >= _LOOKED_UP_FROM:
        return Passes(source.__len__, lambda k: look_up(source, k), lambda: iter(iterator_of(source)))
    return Passes(source.__len__, None, native) if isinstance(source, Sized) else None


def sources_of(source: object) -> list[object]:
    return [x for each in source.sources for x in sources_of(each)] if isinstance(source, Passes) else [source]


def iterator_of(source: Any) -> Any:
    """`source`, for Python's own `for`."""
    if rows_of(source) is not None:
        places = itertools.takewhile(lambda place: place < _known_length(source), itertools.count())
        return context.fresh(lists.get(source, place) for place in places)
    return source.iterator() if isinstance(source, Passes) else source


def _known_length(source: Any) -> int:
    if type(count := length(source)) is not int or count > _MOST_READ:
        raise lists.refusal(source[0], "goes item by item through")
    return count


def look_up(source: Any, key: Any) -> Any:
    """`source[key]`, where a NumPy array or a table of numbers takes a traced key too."""
    entries = key if isinstance(key, tuple) else (key,)
    parts = [part for e in entries for part in ((e.start, e.stop) if isinstance(e, slice) else (e,))]
    if type(source) in (list, tuple) and lists.is_indexable(source, key) and not is_table(source):
        return lists.get(source, key)
    if not any(map(is_traced, parts)):
        return computed(operator.getitem, source, key) if type(source) is np.ndarray else source[key]
    if isinstance(source, jax.Array):
        return source[for_jax(key)]
    if type(source) is np.ndarray:
        copy = wrap(as_view(as_data(source)), rules=ADOPTED)
        copy.setflags(write=source.flags.writeable)
        found = copy[key]
        if view_of(found).role == "array" and view_of(found).storage is view_of(copy).storage:
            # A loop would carry such a view as a value, and hide a later write. So pass an outer array in.
            context.current().env.before_change(source, appends=False)
            context.current().note_host_copy(
                source, view_of(copy).storage, numbers.origins_of(map(Term.of, filter(numbers.is_exact, parts)))
            )
        return found
    if not (is_table(source) and isinstance(key, Array)):
        return source[key]
    name = Term.of(source[0]).kind
    bounds = (int(min(source)), int(max(source))) if name == "i" else (-math.inf, math.inf)
    position = any_array(np.arange(len(source), dtype=np.int32))[key].to_jax()  # checked as any index is
    with with_x64():
        value = jnp.asarray(np.array(source).astype(numbers.dtype_for(name, bounds)))[position]
    return wrap(numbers.make(Exact(value, Term.of(key).origins), bounds))


def combined(function: Callable[..., Iterable[Any]], args: tuple[Any, ...], options: dict[str, Any]) -> Passes | None:
    """The passes of `function(*args, **options)` for `zip`, `enumerate` and the like, if its operands have lengths."""

    def native() -> Iterator[Any]:
        return iter(function(*map(iterator_of, args), **options))

    if function is itertools.count and not options and all(isinstance(arg, int) for arg in args):
        start, step = args[0] if args else 0, args[1] if args[1:] else 1
        return Passes(lambda: None, lambda k: start + k * step, native)
    if function is itertools.repeat and 0 < len(args) + len(options) <= 2 and options.keys() <= {"times"}:
        times = (*args[1:], *options.values())
        return Passes(lambda: as_bound(times[0]) if times else None, lambda _: args[0], native, is_stable=True)
    if function is np.ndenumerate and len(args) == 1 and isinstance(x := args[0], Array | np.ndarray):
        places = combined(np.ndindex, (x.shape,), {})
        assert places is not None
        item = places.item
        return places._replace(
            item=item and (lambda k: (place := item(k), look_up(x, place))),
            iterator=lambda: ((place, x[place]) for place in np.ndindex(x.shape)),
        )
    if function is np.ndindex:
        return combined(
            itertools.product, tuple(map(range, args[0] if args and isinstance(args[0], tuple) else args)), {}
        )
    given = list(map(passes_over, args[:1] if function is enumerate else args))
    parts = [part for part in given if part is not None]
    if not parts or len(parts) < len(given):
        return None
    counts, items = [part.total() for part in parts], [part.item for part in parts if part.item is not None]
    passes = None
    if function is enumerate:
        start = (*args[1:], options.get("start", 0))[0]
        passes = Passes(parts[0].total, lambda k: (start + k, items[0](k)), native)
    elif function is reversed and counts[0] is not None:
        passes = Passes(parts[0].total, lambda k: items[0](counts[0] - 1 - k), native)
    elif function is zip and (not options.get("strict") or all(type(n) is int and n == counts[0] for n in counts)):
        passes = Passes(lambda: functools.reduce(_fewer, counts), lambda k: tuple([at(k) for at in items]), native)
    elif function is itertools.product and not options and all(isinstance(arg, range) for arg in args):
        units = [max(math.prod(counts[place + 1 :]), 1) for place in range(len(counts))]
        digits = list(zip(items, units, counts, strict=True))
        passes = Passes(lambda: math.prod(counts), lambda k: tuple([at(k // u % n) for at, u, n in digits]), native)
    return passes and passes._replace(item=passes.item if len(items) == len(parts) else None, sources=args)


def _fewer(first: Any, second: Any) -> Any:
    if first is None or second is None:
        return second if first is None else first
    return choose(truth(second < first), lambda: second, lambda: first)
