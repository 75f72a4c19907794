"""What cannot be compiled runs as Python, and the loops and calls around it are compiled."""

import collections
import functools
import heapq
import io
import itertools
import threading
import traceback

import numpy as np
import pytest
import scipy.linalg
from helpers import count_compilations
from unchanged import LONG, RANDOM, X, in_parts, observed, right

import stridex


def banded(u):
    return scipy.linalg.solve_banded((0, 0), np.full((1, len(u)), 2.0), u)


def sweeps(u):
    for _ in range(3):
        for i in range(1, len(u)):
            u[i] = (u[i - 1] + u[i]) / 2
        u[:] = scipy.linalg.solve_banded((0, 0), np.full((1, len(u)), 2.0), u)
    return u, i


def test_a_library_call_between_loops():
    jitted = in_parts(sweeps, LONG, match=rf"test_parts.py:{sweeps.__code__.co_firstlineno + 4}: ", compiled=[2])
    assert "in Python, since" in str(jitted.loops()[0])
    assert jitted.loops(LONG) == jitted.loops()
    with count_compilations() as compilations:
        jitted(LONG.copy())
    assert compilations.count == 0


def test_strict_raises_and_changes_nothing():
    with pytest.raises(stridex.TraceError, match=rf"test_parts.py:{sweeps.__code__.co_firstlineno + 4}: "):
        stridex.jit(sweeps, strict=True)(u := LONG.copy())
    assert np.array_equal(u, LONG)


def partition(x, low, high):
    k = low
    for i in range(low, high):
        if x[i] < x[high]:
            x[i], x[k] = x[k], x[i]
            k += 1
    x[k], x[high] = x[high], x[k]
    return k


def quicksort(x, low, high):
    if low < high:
        k = partition(x, low, high)
        quicksort(x, low, k - 1)
        quicksort(x, k + 1, high)


def test_recursion():
    jitted = in_parts(quicksort, LONG, 0, 399, match="recursion")
    assert {report.call for report in jitted.loops() if report.compiled} == {"partition", ""}
    assert jitted._compiled.traces <= 4


def test_a_decorated_function_calls_itself():
    @stridex.jit
    def depth(n):
        return 0 if n == 0 else 1 + depth(n - 1)

    @stridex.jit
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    with pytest.warns(stridex.TraceWarning, match="recursion"):
        assert (depth(800), fibonacci(22)) == (800, 17711)


def with_a_heap(x):
    heap, out = [], []
    for i, v in enumerate(x):
        heapq.heappush(heap, (v, i))
    while heap:
        out.append(heapq.heappop(heap)[1])
    total = 0.0
    for i in range(len(x)):
        total += x[out[i]] * i
    return out, total


def with_a_dict(x):
    counts = collections.Counter()
    for v in x:
        counts[int(v * 10)] += 1
    for i in range(len(x)):
        x[i] *= 2
    return dict(counts)


def returns_from_a_loop(x):
    x = banded(x)
    for i in range(len(x)):
        for j in range(i):
            if x[i] + x[j] > 0.45:
                return i, j, x[:2]
    return None


def with_else_and_unbound(x):
    x = banded(x)
    for v in x:
        if v > 5:
            found = v
            break
    else:
        x[0] = 1
    for _ in range(2):
        for v in x:
            if v > 0:
                break
        else:
            continue
    return found


def fails_in_a_region(x):
    total, x = 0, banded(x)
    try:
        for i in range(1000):
            total += x[i]
    except IndexError as error:
        return total, i, str(error)


def with_closures(x):
    def scale(v):
        nonlocal calls
        calls += 1
        return v * factor

    calls, factor, x = 0, 2, banded(x)
    for i in range(len(x)):
        x[i] = scale(x[i])
    return calls, x, [scale(v) for v in x[:2]]


def with_growing_arrays(x):
    rows = np.zeros((0, 2))
    while len(rows) < 400:
        rows = np.vstack([rows, x[:2] * len(rows)])
    return rows


def of_strings(x):
    return np.array([f"{v:.2f}" for v in x]), np.ma.masked_less(x, 0).sum()


def outgrows_64_bits(x):
    product = 1
    for i in range(1, len(x)):
        x[i] += 1
        product *= i
    return product


def changes_an_argument(x):
    scipy.linalg.blas.dscal(2.0, x)
    return x.sum()


FUNCTIONS = [with_a_heap, with_a_dict, returns_from_a_loop, with_else_and_unbound, fails_in_a_region, with_closures]
FUNCTIONS += [with_growing_arrays, of_strings, outgrows_64_bits, changes_an_argument]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_function(function):
    in_parts(function, LONG)


def test_which_regions_are_compiled():
    in_parts(with_a_heap, LONG, compiled=[7])
    in_parts(returns_from_a_loop, LONG, compiled=[2, 3])


def test_arguments_that_have_no_counterpart():
    records = np.zeros(5, [("a", float), ("b", int)])
    right(lambda r: r["a"].__iadd__(1).sum(), records)
    right(lambda m: float((m * 2).sum()), np.ma.masked_less(X, 0))
    right(lambda a, b: a.fill(1) or b.sum(), *[a := np.zeros(4, np.float32), a.view(np.int32)])
    right(lambda rows: sum(row[0] for row in rows), RANDOM((2000, 3)).tolist())


class Solver:
    def __init__(self):
        self.__steps = 0

    def run(self, x):
        x = banded(x)
        for i in range(len(x)):
            self.__steps += int(x[i] > 0)
        return self.__steps


def test_a_method():
    in_parts(Solver.run, Solver(), LONG, compiled=[2])


def test_the_users_own_error_needs_no_warning():
    def f(x):
        x[0] = 1
        return x.reshape(5, 5)

    with pytest.raises(ValueError, match="cannot reshape") as caught:
        stridex.jit(f)(x := X.copy())
    assert x[0] == 1
    assert traceback.extract_tb(caught.tb)[-1][1:3] == (f.__code__.co_firstlineno + 2, "f")


def test_a_refusal_holds_only_while_its_flag_does():
    def f(x, exact):
        return banded(x) if exact else x / 2

    jitted = stridex.jit(f)
    with pytest.warns(stridex.TraceWarning):
        jitted(X, True)
    with count_compilations() as compilations:
        assert np.array_equal(jitted(X, False), jitted(X, True))
    assert compilations.count == 1


def test_effects_before_a_refusal_happen_once():
    def helper(source):
        return int(source.readline())

    def f(x, feed, source, g):
        print("start")
        first, order = next(feed) + helper(source), [1, 2, 3]
        for _, line in zip(range(2), source, strict=False):
            first += int(line)
        with lock:
            noise = np.random.rand(2) + g.normal() + np.random.default_rng(first).random()
        return banded(x) * first + noise[0], order

    def run(function):
        feed, source, g = itertools.count(), io.StringIO("1\n2\n3\n4\n5\n6\n7\n"), np.random.default_rng(0)
        return observed(lambda: function(X, feed, source, g), ()), next(feed), source.read(), g.random()

    lock = threading.Lock()
    with pytest.warns(stridex.TraceWarning, match="solve_banded|values of an array"):
        np.testing.assert_equal(run(stridex.jit(f)), run(f))
    assert not lock.locked()


def test_an_effect_in_an_operator_happens_once():
    class Ticket:
        def __neg__(self):
            return next(feed)

    feed = itertools.count()
    with pytest.warns(stridex.TraceWarning):
        stridex.jit(lambda x: -Ticket() + banded(x))(X)
    assert next(feed) == 1


def test_a_region_whose_shapes_keep_changing_stops_compiling():
    def double(part):
        return part * 2

    def f(x):
        return [banded(double(x[:n])).sum() for n in range(2, 60)]

    with count_compilations() as compilations:
        in_parts(f, LONG)
    assert compilations.count <= 5


def test_under_a_jax_transform_a_refusal_is_an_error():
    with pytest.raises(stridex.TraceError, match="values of an array"):
        stridex.grad(lambda x: banded(x).sum())(X)


def test_a_change_to_what_a_cache_holds_is_kept():
    @functools.cache
    def counts():
        return np.zeros(3)

    @stridex.jit
    def add(x):
        counts()[:] += x

    with pytest.warns(stridex.TraceWarning):
        add(np.ones(3))
    add(np.ones(3))
    np.testing.assert_array_equal(counts(), [2, 2, 2])
