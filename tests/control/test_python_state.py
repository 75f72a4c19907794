"""A body that changes Python's own objects runs once a pass, or is refused."""

import collections
import contextlib
import dataclasses
import functools
import heapq
import io

import numpy as np
import pytest
from twins import X, check, compiled, ours, refuses

import stridex as xp

LOG = []


@dataclasses.dataclass
class Clock:
    t: float = 0.0
    reads: int = 0

    def tick(self, dt):
        self.t += dt

    @property
    def next(self):
        self.reads += 1
        return self.reads

    def __enter__(self):
        self.reads += 1

    def __exit__(self, *_):
        pass


def test_append():
    def f(x):
        seen = []
        for v in x:
            seen.append(v * len(seen))
        return seen

    check(f, X, rolled=False)


def test_dict_grows():
    def f(x):
        seen = {}
        for i in range(5):
            seen[i % 2] = seen.get(i % 2, 0) + x[i]
        return seen[0], seen[1]

    check(f, X, rolled=False)


def test_items_are_carried():
    def f(x):
        totals, last = {"up": 0.0}, [0]
        for i in range(5):
            if x[i] > 0:
                totals["up"] += x[i]
                last[-1] = i
        return totals["up"], last[0]

    check(f, X, rolled=True)


def test_next_of_an_iterator():
    def f(x):
        it = iter(range(9))
        for i in range(5):
            x[i] = next(it)

    check(f, X, rolled=False)


def test_iterator_is_searched():
    def f(x):
        rows = [iter([1, 2, 3, 4, 5, 6])]
        for i in range(3):
            x[i] = 2 * i + 2 in rows[0]
        return len(list(rows[0]))

    check(f, X)


def test_generator_of_the_users():
    def f(x):
        def evens():
            yield from range(0, 8, 2)

        for i, n in enumerate(evens()):
            x[i] = n

    check(f, X)


def test_numpys_generator():
    def f(x):
        rng = np.random.default_rng(0)
        for i in range(5):
            x[i] = rng.random()

    check(f, X, rolled=True)


def test_write_to_an_ndarray():
    def f(x):
        table = np.zeros(5)
        for i in range(5):
            table[1:] += 1
            x[i] = table.sum()

    check(f, X, rolled=True)


def test_standard_containers():
    def f(x):
        queue, heap, text, counts = collections.deque(), [], io.StringIO(), collections.Counter()
        for _ in range(3):
            queue.append(1)
        for _ in range(3):
            heapq.heappush(heap, 1)
        for _ in range(3):
            text.write("a")
        for _ in range(3):
            counts.update("a")
        return len(queue), len(heap), len(text.getvalue()), counts["a"]

    check(f, X)


def test_list_of_the_bodys_own():
    def f(x):
        for i in range(5):
            parts = [x[i]]
            parts.append(i)
            x[i] = sum(parts)

    check(f, X, rolled=True)


def test_attribute_is_carried():
    def f(x):
        clock = Clock()
        for i in range(5):
            if x[i] > 0:
                clock.tick(0.1)
            x[i] = clock.t

    check(f, X, rolled=True)


def test_object_made_in_the_last_pass():
    def f(x):
        for i in range(5):
            clock = Clock(x[i] * 2)
        return clock.t

    check(f, X)


def test_property_changes_state_in_a_loop():
    def f(x):
        clock = Clock()
        for i in range(5):
            x[i] = clock.next

    check(f, X)


def test_property_changes_state_under_a_condition():
    def f(x):
        clock = Clock()
        if x[0] < 0:
            x[1] = clock.next
        return clock.reads

    check(f, X)


def test_property_of_an_object_from_the_outer_body():
    def f(x):
        for i in range(5):
            clock = Clock()
            for _ in range(3):
                x[i] += clock.next

    check(f, X)


def test_with_changes_state_under_a_condition():
    def f(x):
        clock = Clock()
        if x[0] < 0:
            with clock:
                x[1] = 0
        return clock.reads

    check(f, X)


def test_context_manager_counts_in_a_closure():
    def f(x):
        entered = 0

        @contextlib.contextmanager
        def counting():
            nonlocal entered
            entered += 1
            yield

        for i in range(5):
            with counting():
                x[i] = 0
        return entered

    check(f, X)


def test_default_dict_is_read_under_a_condition():
    def f(x):
        groups = collections.defaultdict(int)
        if x[0] < 0:
            x[1] = groups["a"]
        return len(groups)

    refuses(f, X, match="add a key")


def test_cached_function_is_first_called_in_a_body():
    def f(x):
        @functools.cache
        def doubled():
            return x * 2

        for i in range(5):
            x[i] = doubled()[i - 1]

    check(f, X)


def test_method_is_called_by_a_library_under_a_condition():
    def f(x):
        seen = []
        if x[0] < 0:
            list(map(seen.append, [1]))
        return len(seen)

    check(f, X)
    check(f, -X)


def test_iterator_is_unpacked_under_a_condition():
    def f(x):
        it = iter(range(9))
        if x[0] < 0:
            x[0] = len([*it])
        return next(it, -1)

    refuses(f, X, match="advances an iterator")


def test_nonlocal_is_carried():
    def f(x):
        total = 0

        def add(v):
            nonlocal total
            total += v

        for v in x:
            if v > 0:
                add(v)
        return total

    check(f, X, rolled=True)


def test_closures_bind_late():
    def f(x):
        def read():
            return i

        for i in range(5):
            x[i] = read()
        return read()

    check(f, X)


def test_attribute_of_an_argument_is_handed_back():
    @compiled
    def f(clock, x):
        for _ in range(5):
            x += clock.t
            clock.tick(0.25)

    clock, (x,) = Clock(), ours(X)
    f(clock, x)
    f(clock, x)
    assert (clock.t, x[0]) == (2.5, 3 + 11.25)


def test_write_reaches_a_numpy_argument():
    def f(x):
        for i in range(1, 5):
            x[i] += x[i - 1]

    x = X.copy()
    compiled(f)(x)
    assert x.tolist() == X.cumsum().tolist()


def test_insert_under_a_traced_condition_raises():
    def f(x):
        kept = []
        for v in x:
            if v > 0:
                kept.insert(0, v)

    with pytest.raises(xp.TraceError, match=rf"state.py:{f.__code__.co_firstlineno + 3}: .*insert"):
        compiled(f)(*ours(X))


def test_long_unrolled_loop_warns_with_line_and_reason():
    def f(x):
        seen = []
        for i in range(400):
            seen.insert(0, i)

    with pytest.warns(xp.TraceWarning, match=rf"state.py:{f.__code__.co_firstlineno + 2}: .*insert"):
        compiled(f)(*ours(X))


def test_row_of_a_numpy_array_is_written_in_a_loop():
    def f(x):
        m = np.zeros((3, 2))
        for row in m:
            with contextlib.suppress(ValueError):
                row += 1
        return x * m.sum()

    check(f, X)


def test_loop_variable_is_rebound_by_a_closure():
    def f(x):
        def rebind():
            nonlocal i
            i = 100

        for i in range(3):  # noqa: B007
            rebind()
        return i

    check(f, X)


def test_loop_variable_keeps_its_last_value():
    def f(x):
        for value in x:  # noqa: B007
            x *= 2
        return value

    check(f, X, rolled=True)
