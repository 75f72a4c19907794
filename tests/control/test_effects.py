"""Effects happen at every call, once, in order, and only on the path that is taken."""

import collections
import dataclasses
import functools
import io
import itertools
import logging
import random
import sys
import threading
import time

import jax
import numpy as np
import pytest
from helpers import count_compilations
from twins import X, assert_alike, ours, refuses

import stridex as xp


def compare(make, capsys, *, calls=3, **options):
    """`make` gives a function with state of its own, and a way to look at that."""
    found = []
    for compile_it, x in ((lambda f: f, X.copy()), (xp.jit(**options), *ours(X))):
        function, look = make()
        function, results = compile_it(function), []
        for _ in range(calls):
            results.append((np.asarray(function(x)).tolist(), x.tolist(), look(), capsys.readouterr().out))
        found.append(results)
    assert found[1] == found[0]


def draws():
    rng = np.random.default_rng(0)

    def f(x):
        for i in range(3):
            x[i] += rng.integers(9) + rng.integers(9, size=2).sum()

    return f, lambda: rng.integers(99)


def shared_generators():
    np.random.seed(0), random.seed(0)
    return lambda x: x + np.random.rand() + random.choice([1, 2, 3]), random.random


def seeded_inside():
    return lambda x: x + np.random.default_rng(3).normal(size=5), list


def batches():
    source = (np.full(5, n) for n in itertools.count())
    return lambda x: x * next(source) - next(source), lambda: next(source).tolist()


def exhausted():
    source = iter([1.0])

    def f(x):
        try:
            x += next(source)
        except StopIteration:
            x[0] = -1

    return f, list


def own_iterator():
    class Loader:
        def __iter__(self):
            return self

        def __next__(self):
            print("next")
            return rng.random()

    rng, loader = np.random.default_rng(0), Loader()
    return lambda x: x + next(loader), list


def prints():
    def f(x):
        print("start")
        for i in range(len(x)):
            x[i] -= 2
            if x[i] < 0:
                print(i, f"{x[i]:>6.2f}", "%d%%" % x[i], x[:i])  # noqa: UP031
        print(x[x > 0], "{}".format(x.sum()), sep="|")  # noqa: UP032
        x += 1

    return f, list


def appends():
    log = []

    def f(x):
        log.append("start")
        for i in range(len(x)):
            if x[i] > 0:
                log.append((i, x[i]))
            x[i] -= 2
        log.extend([x.sum(), "end"])

    return f, lambda: [str(each[1]) if type(each) is tuple else str(each) for each in log]


def reads_its_log():
    log = []
    return lambda x: log.append(1) or x * len(log), log.copy


def writes_a_file():
    file, lock = io.StringIO(), threading.Lock()

    def f(x):
        with lock:
            file.write("sum ")
            print(x.sum(), file=file)
        x *= 2

    return f, lambda: (file.getvalue(), lock.locked())


def without_source():
    names = {"np": np, "rng": np.random.default_rng(0)}
    exec("def f(x):\n x += rng.random() + np.random.rand()\n print(x[0])", names)
    np.random.seed(0)
    return names["f"], list


def in_primitives():
    source, log, state = itertools.count(), [], {"old": 0.0, "new": 1.0}

    def f(x):
        def swap(i):
            state["old"], state["new"] = state["new"], state["old"]
            print(i)

        xp.fori_loop(0, 3, lambda i: x.__iadd__(next(source)))
        xp.fori_loop(0, 5, swap)
        xp.cond(x[0] > 9, lambda: log.append("large"), lambda: print("small"))

    return f, lambda: (log.copy(), state.copy())


def shuffles_its_own():
    rng = np.random.default_rng(0)

    def f(x):
        order = np.arange(5)
        rng.shuffle(order)
        return x[order]

    return f, list


def by_factories():
    ids, rng = itertools.count(), np.random.default_rng(0)

    @dataclasses.dataclass
    class Particle:
        number: int = dataclasses.field(default_factory=lambda: next(ids))

    return lambda x: x * Particle().number + collections.defaultdict(rng.random)["new"], list


def formats_in_order():
    def f(x):
        print(f"{x} then {x.__iadd__(1)[0]}" + " and " + str(x.sum()))

    return f, list


PROGRAMS = [
    shuffles_its_own,
    formats_in_order,
    draws,
    shared_generators,
    seeded_inside,
    batches,
    exhausted,
    own_iterator,
    prints,
    appends,
]
PROGRAMS += [reads_its_log, writes_a_file, without_source, in_primitives]


@pytest.mark.parametrize("make", PROGRAMS)
def test_as_in_python(make, capsys):
    compare(make, capsys)


def test_effects_that_python_could_not_skip_are_made_early_only_if_it_cannot_take_over(capsys):
    compare(by_factories, capsys, strict=True)
    with pytest.warns(xp.TraceWarning, match="may have an effect"):
        compare(by_factories, capsys)


def test_the_clock_is_read_at_each_call():
    now = xp.jit(lambda: time.perf_counter())
    first, between, second = now(), time.perf_counter(), now()
    assert first < between < second


def test_a_log_and_a_draw_cost_one_compilation():
    log, rng, x = [], np.random.default_rng(0), xp.ones(3)
    step = xp.jit(lambda x: log.append(x * rng.normal(size=3)) or log.append(x))
    with count_compilations() as compilations:
        for _ in range(5):
            step(x)
    assert (compilations.count, len(log)) == (1, 10) and log[1] is x


def test_a_counter_before_a_draw_costs_no_compilations():
    state, rng = {"steps": 0}, np.random.default_rng(0)

    @xp.jit
    def step(x):
        state["steps"] += 1
        x += rng.random()

    x = xp.zeros(())
    with count_compilations() as compilations:
        for _ in range(5):
            step(x)
    assert (compilations.count, state["steps"]) == (1, 5)


def test_a_loop_that_prints_is_rolled_and_tracing_prints_nothing(capsys):
    function = xp.jit(prints()[0])
    assert [loop.rolled for loop in function.loops(*ours(X))] == [True]
    function.lower(*ours(X))
    assert not capsys.readouterr().out


def test_logging(caplog):
    logger = logging.getLogger("solver")
    function = xp.jit(lambda x: None if x[0] > 0 else _warn(logger, x))
    function(xp.ones(1)), function(-xp.ones(1))
    assert caplog.messages == ["got -1.0"]


def _warn(logger, x):
    logger.warning("got %.1f", x[0])


def test_a_callback_reaches_the_caller_s_list():
    seen = []
    function = xp.jit(lambda x: jax.debug.callback(lambda value: seen.append(float(value)), x.to_jax()))
    for value in (1.0, 2.0, 3.0, 4.0):
        function(xp.asarray(value))
    assert seen == [1, 2, 3, 4]


def test_a_cached_array_is_a_real_one():
    grid = functools.cache(lambda n: xp.arange(n) * 2)
    function = xp.jit(lambda x: x + grid(5))
    assert_alike(function(*ours(X)), X + np.array([0, 2, 4, 6, 8]))
    grid(5)[0] = 1
    assert_alike(function(*ours(X)), X + np.array([1, 2, 4, 6, 8]))


def test_any_stops_at_the_first_hit():
    def take_one(slots, order):
        def claim(i):
            free = slots[order[i]] == 0
            slots[order[i]] = 1
            return free

        return any(claim(i) for i in range(4))

    slots = xp.asarray([1, 0, 0, 0])
    assert xp.jit(take_one)(slots, xp.asarray([0, 1, 2, 99])) is True
    assert slots.tolist() == [1, 1, 0, 0]


def test_what_cannot_be_placed_is_refused():
    feed, rng = itertools.count(), np.random.default_rng(0)
    before = rng.bit_generator.state
    refuses(lambda x: next(feed) if x[0] > 0 else 0, X, match="calls `next`")
    refuses(lambda x: x[x.argmax() + 1] + next(feed), X, match="may fail")
    refuses(lambda x: io.StringIO().seek(x.argmax()), X, match="known only at run time")
    refuses(lambda x: print(x * 2) or next(feed), X, match="after an effect")
    refuses(lambda x: xp.vmap(lambda v: v + rng.random())(x), X, match="may have an effect")
    assert (next(feed), rng.bit_generator.state) == (0, before)


def test_an_effect_and_the_function_must_not_work_on_the_same_thing():
    table = np.arange(5.0)
    source, firsts = io.BytesIO(bytes(40)), (table[0] for _ in itertools.count())
    with pytest.raises(xp.TraceError, match="changes an array"):
        xp.jit(strict=True)(lambda: source.readinto(table))()
    with pytest.raises(xp.TraceError, match="may read what the function has changed"):
        xp.jit(strict=True)(lambda: table.fill(1) or next(firsts))()


def test_an_effect_in_code_that_a_library_calls_is_refused():
    class Noisy:
        def __lt__(self, other):
            return np.random.rand() < 0.5

    assert xp.jit(strict=True)(lambda a, b: len([a, b]))(Noisy(), Noisy()) == 2
    with pytest.raises(xp.TraceError, match="only once"):
        xp.jit(strict=True)(lambda a, b: sorted([a, b])[0] is a)(Noisy(), Noisy())
    assert sys.getprofile() is None


def test_vmap_refuses_to_change_state_once_for_all_lanes():
    log = []
    with pytest.raises(xp.TraceError, match="changes a list"):
        xp.vmap(lambda row: log.append(1))(xp.ones(3))
    assert not log


def test_vmap_writes_to_numpy_rows():
    a = np.ones((2, 2))
    xp.vmap(lambda row: row.__imul__(2))(a)
    assert a.tolist() == [[2, 2], [2, 2]]
