"""Draws inside the program give the numbers of NumPy's stream, and of Python's, and move it on alike."""

import random
import threading

import numpy as np
import pytest
from numpy.random import rand
from unchanged import X, in_parts, right, whole

import stridex
import stridex.numpy

WEIGHTS = np.array([0.1, 0.2, 0.7])
COMPUTED = {
    "random": lambda g, i: (g.random(), g.random(3)),
    "uniform": lambda g, i: (g.uniform(), g.uniform(-i, 2.5), g.uniform([0, 1], [1 + i, 3])),
    "normal": lambda g, i: (g.standard_normal(), g.normal(1, i), g.normal(X[:3], 2), g.normal(size=(2, 2))),
    "exponential": lambda g, i: (g.exponential(0.5), g.standard_exponential(5)),
    "choice": lambda g, i: (g.choice(X), g.choice(5), g.choice([1, 5, 9], p=WEIGHTS), g.choice(3, 2, p=WEIGHTS)),
    "integers": lambda g, i: (
        (g.integers(i + 1), g.integers(-3, 2**31, 2), g.integers(2, 7, endpoint=True), g.random())
        if isinstance(g, np.random.Generator)
        else (g.randint(i + 1), g.randint(-3, 2**31, 2), g.randn(), g.rand(2))
    ),
}
BY_CALLBACK = {
    "poisson": lambda g, i: (g.poisson(i / 7), g.random(), g.binomial(i, 0.3, size=2)),
    "gamma": lambda g, i: (g.gamma(2.0), g.standard_normal(), g.multinomial(5, WEIGHTS * (i + 1) / (i + 1))),
    "orders": lambda g, i: (g.permutation(4), g.permutation(X + i), g.choice(X, 3, replace=False)),
}
GENERATORS = {
    "default": lambda: np.random.default_rng(1),
    "legacy": lambda: np.random.RandomState(1),
    "twister": lambda: np.random.Generator(np.random.MT19937(1)),
    "legacy on PCG": lambda: np.random.RandomState(np.random.PCG64(1)),
}


@pytest.mark.parametrize("make", GENERATORS.values(), ids=GENERATORS)
@pytest.mark.parametrize("draw", COMPUTED.values(), ids=COMPUTED)
def test_draws_in_the_program(draw, make):
    jitted = whole(lambda g: [draw(g, i) for i in range(700)], make())
    assert "callback" not in str(jitted.trace(make()).jaxpr)


@pytest.mark.parametrize("make", [*GENERATORS.values()][:2])
@pytest.mark.parametrize("draw", BY_CALLBACK.values(), ids=BY_CALLBACK)
def test_draws_by_callback(draw, make):
    whole(lambda g: [draw(g, i) for i in range(50)], make())


@pytest.mark.parametrize("bits", [np.random.Philox, np.random.SFC64, np.random.PCG64DXSM])
def test_other_bit_generators(bits):
    whole(lambda g: [(g.random(), g.integers(9)) for _ in range(50)], np.random.Generator(bits(4)))


@pytest.mark.parametrize("name", ["standard_normal", "standard_exponential"])
def test_a_million_draws_reach_every_layer_and_the_tail(name):
    def f(g):
        for _ in range(2):
            values = getattr(g, name)(500_000)
        return values

    ours, theirs = np.random.default_rng(2), np.random.default_rng(2)
    np.testing.assert_allclose(stridex.jit(f, strict=True)(ours), f(theirs), rtol=1e-15)
    assert ours.bit_generator.state == theirs.bit_generator.state


@pytest.mark.parametrize("count", [0, 1, 311, 312, 313, 624, 1000])
def test_the_twister_is_left_as_numpy_leaves_it(count):
    def f(g, count):
        for _ in range(count):
            g.random()

    ours, theirs = np.random.RandomState(2), np.random.RandomState(2)
    stridex.jit(f, strict=True)(ours, count), f(theirs, count)
    np.testing.assert_equal(ours.get_state(), theirs.get_state())


def test_the_global_stream():
    def f(spins):
        np.random.seed(int(spins.size))
        field = np.random.randn(*spins.shape)
        for _ in range(500):
            a, b = np.random.randint(0, 8), np.random.randint(8)
            cost = spins[a, b] * (spins[a - 1, b] + spins[a, b - 1] + field[a, b])
            if cost < 0 or rand() < np.exp(-cost):
                spins[a, b] *= -1
        np.random.shuffle(spins)
        return np.random.sample(2)

    whole(f, np.ones((8, 8), int))


def test_seeds_inside():
    def f(seed):
        first, totals = np.random.default_rng(seed), np.zeros(40)
        for trial in range(40):
            np.random.seed(5)
            totals[trial] = first.normal() + np.random.rand()
        return totals, np.random.default_rng(3).random(), first.random()

    whole(f, 11)


def test_pythons_own_stream():
    def step(i):
        draws = random.random(), random.uniform(1, i), random.randint(1, 6), random.randrange(i + 1)
        return *draws, random.choice([-1, 1]), random.choice([(0, 1), (1, 0)]), random.gauss(0, 1) if i < 3 else 0.0

    whole(lambda: [step(i) for i in range(400)])


def test_the_stream_stops_at_an_error():
    def f(x, g):
        for i in range(100):
            x[i] = g.random() + np.random.randn()

    whole(f, X, np.random.default_rng(0), raises="IndexError")
    whole(lambda: [np.random.normal(0, 50 - i) for i in range(100)], raises="ValueError")
    whole(lambda: [np.random.randint(50 - i) for i in range(100)], raises="ValueError")
    right(lambda: [np.random.poisson(50 - i) for i in range(100)])


def test_generators_that_share_their_bits():
    bits = np.random.PCG64(0)
    in_parts(
        lambda a, b: [a.random() - b.random() for _ in range(400)], np.random.Generator(bits), np.random.Generator(bits)
    )


def test_a_library_that_draws_between_draws():
    import scipy.stats  # noqa: PLC0415 - slow to import

    def f(x):
        for i in range(400):
            x[i % 12] = np.random.rand()
        return scipy.stats.norm.rvs(), np.random.rand()

    in_parts(f, X, compiled=[1])


def test_threads_draw_different_numbers():
    @stridex.jit
    def draws():
        return [np.random.rand() for _ in range(1000)]

    draws()
    found = []
    threads = [threading.Thread(target=lambda: [found.extend(draws()) for _ in range(20)]) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(set(found)) == 40_000


def test_the_generators_of_stridex_numpy():
    def f(g):
        return [g.normal() + stridex.numpy.random.rand() for _ in range(100)], g.random(2)

    values, pair = stridex.jit(f, strict=True)(stridex.numpy.random.default_rng(np.random.seed(0) or 1))
    expected = f(stridex.numpy.random.default_rng(np.random.seed(0) or 1))
    np.testing.assert_allclose(values, expected[0], rtol=1e-14)
    assert type(pair) is type(expected[1])


@pytest.mark.parametrize("rng", [np.random.default_rng(1), np.random.RandomState(1)], ids=["default", "legacy"])
def test_as_many_draws_as_a_mask_selects(rng):
    def f(x, rng):
        for _ in range(50):
            x -= 0.1
            count = np.sum(low := x < 0)
            x[low] = rng.normal(1, 0.1, count) + np.random.rand(count) + np.random.randint(3, size=(count,))

    whole(f, X, rng)


def test_a_draw_may_be_the_first_step_that_can_fail():
    def f(scale, count):
        total = 0.0
        for _ in range(count):
            total += np.random.normal(0, scale)
        return total

    whole(f, 2.0, 50)
