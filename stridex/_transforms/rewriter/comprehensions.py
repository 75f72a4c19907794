"""Comprehensions, and the generator expressions that `sum` and its kin take, as loops.

    [f(v) for v in x if v > 0]      for v in x:
                                        if v > 0:
                                            sink.take(f(v))

A short one with no condition is left to Python, since its items then stay known.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from stridex._transforms.control.flow import Truth
from stridex._transforms.places import Place
from stridex._transforms.rewriter import context, lists, passes
from stridex._transforms.rewriter.branches import choose, negation, truth
from stridex._transforms.rewriter.calls import call
from stridex._transforms.rewriter.loops import run_for
from stridex._transforms.rewriter.operators import binary


class Sink:
    """Takes the items, and is what the rewritten comprehension calls."""

    stops = False  # whether it may need no more items

    def __init__(self, start: object) -> None:
        self.held: list[Any] = context.fresh([start])
        self.label = "this comprehension is rolled however short it is", context.Line.here()
        self.unrolled = 0  # passes that could have been rolled

    def take(self, item: Any) -> None:
        raise NotImplementedError

    def is_done(self) -> Truth:
        return False

    def _hold(self, make: Callable[[Any], object]) -> None:
        context.check_assignment(self.held, Place(self.held, "item", 0))
        self.held[0] = make(self.held[0])

    def when(self, condition: Truth, action: Callable[[], object]) -> None:
        if not isinstance(condition, bool):
            self._prefer_rolling()
        self._when(condition, action)

    def _prefer_rolling(self) -> None:
        if self.unrolled and self.label not in context.current().needed and context.current().env.replays_effects:
            raise context.Retrace(needed=[self.label])

    @staticmethod
    def _when(condition: Truth, action: Callable[[], object]) -> None:
        choose(condition, lambda: (action(), None)[1], lambda: None)

    def each(self, source: Any, action: Callable[[Any], object]) -> None:
        stop: Truth = False

        def one_pass(item: object) -> None:
            nonlocal stop
            action(item)
            stop = self.is_done()

        found, is_rolled = passes.passes_over(source), self.label in context.current().needed
        if _is_long(source) or (found and (self.stops or (is_rolled and found.item))):
            names = ("stop",)
            return run_for(source, one_pass, names, names, names, (), "stop" if self.stops else None)
        for item in passes.iterator_of(source):
            self.unrolled += bool(found and found.item)
            if self.unrolled > 2 * lists.SHORT:
                self._prefer_rolling()
            self._when(negation(stop), functools.partial(action, item))
            stop = self.is_done()
        return None


class _Listing(Sink):
    def __init__(self) -> None:
        super().__init__(context.fresh([]))

    def take(self, item: Any) -> None:
        if lists.needs_rows(self.held[0]):
            return lists.append(self.held[0], item)
        context.check_change(self.held[0], "builds a short list")
        return self.held[0].append(item)  # type: ignore[no-any-return]


class _Summing(Sink):
    def take(self, item: Any) -> None:
        self._hold(lambda total: binary("add", total, item))


class _Quantifying(Sink):
    stops = True

    def __init__(self, *, is_any: bool) -> None:
        super().__init__(not is_any)
        self.is_any = is_any

    def take(self, item: Any) -> None:
        self._hold(lambda _: truth(item))

    def is_done(self) -> Truth:
        done: Truth = self.held[0] == self.is_any
        return done


def _is_long(source: Any) -> bool:
    found = passes.passes_over(source)
    return found is not None and found.item is not None and not (type(n := found.total()) is int and n <= lists.SHORT)


def _is_for_python(source: Any, is_simple: bool) -> bool:
    state = context.active()
    return state is None or not state.rolls or (is_simple and not _is_long(source))


def listed(source: Any, is_simple: bool, loop: Callable[[Any, Sink], object], native: Callable[[Any], Any]) -> Any:
    """A list comprehension. One that `is_simple` has one `for` and no `if`."""
    if _is_for_python(source, is_simple):
        return native(passes.iterator_of(source))
    loop(source, sink := _Listing())
    return sink.held[0]


def generated(
    function: Any,
    source: Any,
    is_simple: bool,
    loop: Callable[[Any, Sink], object],
    native: Callable[[Any], Any],
    /,
    *args: Any,
    **options: Any,
) -> Any:
    """`function` of a generator expression."""
    is_plain = not (args or options)
    sink: Sink
    if _is_for_python(source, is_simple) or not any(function is each for each in _CONSUMERS):
        return call(function, native(passes.iterator_of(source)), *args, **options)
    if function is sum and not options.keys() - {"start"}:
        sink = _Summing((*args, options.get("start", 0))[0])
    elif (function is any or function is all) and is_plain and passes.passes_over(source):
        sink = _Quantifying(is_any=function is any)
    elif function is np.fromiter and len(args) + len(options) == 1:
        return call(np.array, listed(source, is_simple, loop, native), *args, **options)
    elif any(function is each for each in (list, min, max)):
        return call(function, listed(source, is_simple, loop, native), *args, **options)
    else:
        return call(function, native(passes.iterator_of(source)), *args, **options)
    loop(source, sink)
    return sink.held[0]


_CONSUMERS = (sum, any, all, list, min, max, np.fromiter)
