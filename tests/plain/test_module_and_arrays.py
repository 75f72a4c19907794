"""NumPy's own module inside `stridex.jit`, with `ndarray`s going in and coming out."""

import threading

import jax.numpy as jnp
import numpy
import numpy as np
import pytest
from helpers import count_compilations
from numpy import linalg as la
from numpy import sqrt, zeros
from unchanged import LONG, RANDOM, X, whole

import stridex

TABLE = np.arange(12.0)


def test_every_way_of_importing():
    def f(x, module):
        import numpy.fft as transforms  # noqa: PLC0415
        from numpy import ones  # noqa: PLC0415

        made = [zeros(3), ones(3), numpy.full(3, 2.0), np.empty(3), module.arange(3.0), np.ndarray((3,))]
        for each in made:
            each[:] = x[:3]
        return np.array(made), sqrt(la.norm(x)), transforms.rfft(x)

    results = stridex.jit(f, strict=True)(X, np)
    for actual, expected in zip(results, f(X, np), strict=True):
        assert type(actual) is type(expected)
        np.testing.assert_allclose(actual, expected)


EXPRESSIONS = [
    lambda x: (x.sum(), float(x[0]), int(x.argmax()), bool(x[0] > 0), x[0] > 0, x[:1].reshape(()), complex(x[1])),
    lambda x: (np.float32(x[0]), np.int8(x[1] * 100), np.array(x[0]), np.array([x[0], 1]), np.sum([x[0], x[1]])),
    lambda x: (np.maximum([x[0], 0.0], 0.1), np.add.reduce([x[0], x[1]]), np.hstack([x, [1]]), np.r_[x[0], 1:3]),
    lambda x: x.reshape(np.array(x.shape)[0] // 4, np.prod([2, 2])) * np.mgrid[0:3, 0:4][1],
    lambda x: np.zeros(2 ** int(np.ceil(np.log2(len(x))))) + x[np.arange(16) % 12],
    lambda x: x.reshape(3, 4)[np.triu_indices(3)] + x[np.arange(12)[np.arange(12) % 2 == 0]],
    lambda x: (TABLE.dot(x), TABLE.take(x.argsort()), TABLE * 2 + x, np.float64(3).clip(x[0], x[0] + 1)),
    lambda x: (np.zeros((3, 4), order="F").flags.f_contiguous, np.ones(5000, np.float32) * np.float32(x[0])),
    lambda x: (np.broadcast_to(x, (2, 12)), np.meshgrid(x, np.linspace(0, 1, 3)), np.diag_indices(2)),
    lambda x: (isinstance(np.zeros(2), np.ndarray), isinstance(x[0], float), type(x.sum()) is np.float64),
    lambda x: (np.zeros(x[x > 0].shape), np.ones((len(x[x > 0]), 2)), np.arange(x[x < 0].size)),
    lambda x: np.full(np.count_nonzero(x > 0), 2.0) + np.zeros((x > 0).sum()),
    lambda x: [[1.0, 2.0][k] * x[k] for k in np.arange(2)],
]


@pytest.mark.parametrize("function", EXPRESSIONS)
def test_expression(function):
    whole(function, X)


def test_promotion_without_a_wide_argument():
    whole(lambda a: (a / 255, a.sum(), (a > 9) * 0.5, np.zeros(2) + a[0], a + np.float32(1)), np.uint8([3, 200]))


def test_a_constant_that_a_loop_writes_is_no_constant():
    def f(x):
        counts = np.zeros(2, int)
        for v in x:
            if counts[0] < 3:
                counts[0] += v > 0
            counts[1] += counts[0]
        return counts

    whole(f, LONG)


def test_constants_reach_jax_as_numpys_would():
    def f(x):
        return jnp.reshape(x, np.array([3, 4])) * np.ones(4) + jnp.asarray(np.ones((5000, 4))).sum(0)

    result = stridex.jit(f, strict=True)(x := jnp.asarray(X))
    np.testing.assert_array_equal(result, f(x), strict=True)


@pytest.mark.parametrize("size", [6, 300_000])
def test_results_alias_as_in_python(size):
    def f(x):
        y = x * 2
        return y, y[1:], y.reshape(2, -1).T, x[::2], x

    y, tail, turned, evens, same = stridex.jit(f)(x := RANDOM(size))
    y[1] = evens[0] = -1
    assert (tail[0], turned[1, 0], x[0]) == (-1, -1, -1)
    assert same is x


@pytest.mark.parametrize("offset", [0, 1, 2, 8])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_large_arguments_at_any_address(offset, dtype):
    def step(source, target):
        target[1:] += source[:-1]
        return source * 2

    jitted, kept = stridex.jit(step, strict=True), []
    for _ in range(3):
        source, target = (RANDOM(1_200_008).astype(dtype)[offset:][:1_200_000] for _ in range(2))
        before = source.copy(), target.copy()
        kept.append((jitted(source, target), step(*before)))
        assert np.array_equal(source, before[0])
        assert np.array_equal(target, before[1])
        source[:] = 0
    assert all(np.array_equal(*pair) for pair in kept)


def test_threads_write_their_own_halves():
    @stridex.jit
    def fill(x, start):
        for i in range(start, start + 20_000):
            x[i] += 1

    def work(start):
        for _ in range(20):
            fill(x, start)

    x = np.zeros(40_000)
    threads = [threading.Thread(target=work, args=(start,)) for start in (0, 20_000)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (x == 20).all()


@pytest.mark.parametrize("kind", [list, tuple])
@pytest.mark.parametrize(
    "items", [RANDOM(3000).tolist(), list(range(3000)), list(RANDOM(500))], ids=["float", "int", "f8"]
)
def test_a_long_list_is_one_operand(kind, items):
    def f(values):
        total = 0
        for i, v in enumerate(values):
            total += v * values[i - 1]
        return total, len(values), np.array(values)[::100], max(values), values[-1]

    jitted = whole(f, kind(items))
    with count_compilations() as compilations:
        jitted(kind(items[::-1]))
    assert compilations.count == 0
    assert len(jitted.trace(kind(items)).jaxpr.jaxpr.invars) <= 2


def test_a_long_list_is_written():
    def f(values):
        for i in range(1, len(values)):
            values[i] += values[i - 1] / 2
        values.append(1.0)
        return values

    whole(f, RANDOM(1000).tolist())


def test_a_long_list_whose_items_python_needs():
    whole(lambda sizes: np.zeros(sizes[70]) + sorted(sizes)[1], list(range(100)), rolls=False)


def test_flags_and_sizes():
    def f(x, n, verbose):
        if verbose:
            print(sorted(x))
        return np.arange(n) * x[0], np.eye(n)

    whole(f, X, 3, False)
    whole(f, X, 3, 0)
