"""Apply one scenario's key to NumPy and to stridex, and compare results, base arrays and errors."""

from operator import getitem, setitem

import numpy as np
from helpers import assert_same
from scenarios import disguise, draw_key, outcome

import stridex as xp


def numpy_write(view, key, value):
    """NumPy's write, less two quirks: it limits a value's rank under a full mask, and at an int on every axis."""
    if view.flags.writeable and isinstance(value, np.ndarray) and value.size == 1 and np.ndim(view[key]) <= value.ndim:
        value = value.reshape(())
    view[key] = value


def check_read_and_write(scenario, x):
    """`x` is a stridex array with the values of the scenario's base."""
    rng, base = scenario.rng, scenario.base
    twin, view = scenario.view(np, base), scenario.view(xp, x)
    key = draw_key(rng, twin.shape)
    ours = tuple(disguise(rng, entry) for entry in key)

    expected, actual = outcome(getitem, twin, key), outcome(getitem, view, ours)
    if isinstance(expected, type):
        assert actual is expected
        value = 1
    else:
        assert_same(actual, expected)
        assert xp.shares_memory(actual, x) == np.shares_memory(expected, base)
        value = scenario.value(expected.shape)

    given = disguise(rng, value, ("numpy", "stridex", "view", "jax")) if isinstance(value, np.ndarray) else value
    assert outcome(setitem, view, ours, given) is outcome(numpy_write, twin, key, value)
    assert_same(x, base)
    assert_same(view, twin)
    if not isinstance(expected, type):
        assert_same(actual, expected)  # a view has followed the write; a copy has not
