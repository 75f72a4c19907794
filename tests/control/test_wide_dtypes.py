"""With x64 off, 64 bits that are asked for inside `stridex.jit` are what they are eagerly."""

import jax
import numpy as np
import pytest
from twins import compiled

import stridex as xp
import stridex.numpy as snp

FINE = 1 + 2.0**-40


@pytest.fixture(autouse=True)
def flag_off():
    with jax.enable_x64(False):
        yield


def as_eagerly(function, jit=compiled):
    given = np.float32([3, -1, 4, 1.5]), np.int32([2**30, 2**30, 7, 2**30]), 10**10, FINE
    actual, expected = (
        run(*[xp.asarray(x) if isinstance(x, np.ndarray) else x for x in given]) for run in (jit(function), function)
    )
    for one, other in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(np.asarray(one), np.asarray(other), strict=True)


def asked(x, k, *_):
    wide = x.astype(xp.float64) * FINE
    return k.sum(dtype=xp.int64), wide, xp.zeros(3, xp.float64) + FINE, xp.zeros(3), xp.arange(2), x * 2


def from_numpy(x, k, *_):
    return x * np.array([FINE] * 4), k * np.int64(8), x[0] + np.float64(FINE), xp.asarray(np.array([2**40]))


def lowered_by_tracing(x, k, *_):
    wide = x.astype(xp.float64) * FINE
    return (
        wide.argmax(),
        xp.sort(wide),
        k.cumsum(dtype=xp.int64),
        wide[k % 3],
        xp.linalg.inv(xp.eye(2, dtype=xp.float64)),
    )


def from_python(x, k, n, t):
    out = xp.zeros(2, xp.int64)
    out[0] = n
    return (
        k < n,
        x == n,
        out,
        out + n,
        xp.full(2, t, xp.float64),
        x.astype(xp.float64) * t,
        snp.int64(n),
        snp.float64(t),
        t * np.ones(2),
    )


def carried(x, k, *_):
    total, table = xp.zeros((), xp.int64), xp.zeros(4, xp.float64)
    for i in range(4):
        total += k[i]
        if x[i] > 0:
            table[i] = table[:i].sum() + FINE
            table[table.argmin()] -= 2.0**-40
    return total, table, table[table > 1].sum(), int(total) == total


def nested(x, k, *_):
    return compiled(lambda wide: (wide[wide.argmax()], wide * FINE, wide.cumsum()))(x.astype(xp.float64))


def drawn(*_):
    rng = xp.random.default_rng(0)
    return rng.random(3, dtype=xp.float64), rng.integers(0, 2**40, 3, dtype=xp.int64), rng.random(2)


def scalars(x, k, *_):
    total = np.float64(FINE)
    for i in range(4):
        total = total + x[i]
    return (total,)


def selected(x, k, *_):
    return ((x.astype(xp.float64) * FINE)[x > 0],)


@pytest.mark.parametrize(
    "function", [asked, from_numpy, lowered_by_tracing, from_python, carried, nested, drawn, scalars, selected]
)
def test_as_eagerly(function):
    as_eagerly(function)


@pytest.mark.parametrize("function", [asked, lowered_by_tracing, nested])
def test_in_a_program_that_is_not_tuned(function):
    def with_callback(*args):
        jax.debug.callback(lambda: None)
        return function(*args)

    as_eagerly(with_callback)


def test_a_transform_around_the_call_narrows_with_a_warning():
    function = compiled(lambda x: x.astype(xp.float64))
    assert function(xp.ones(2)).dtype == xp.float64
    with pytest.warns(xp.PrecisionWarning):
        assert jax.jit(function)(xp.ones(2)).dtype == xp.float32
