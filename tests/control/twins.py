"""Running one function twice: in Python on NumPy's arrays, and compiled with its loops on stridex's."""

import copy

import jax
import numpy as np
import pytest

import stridex as xp

X = np.array([3.0, -1.0, 4.0, -2.0, 5.0])
K = np.array([2, 0, 3, 1, 4])
M = np.arange(9.0).reshape(3, 3) - 2


def compiled(function, **options):
    return xp.jit(function, strict=True, **options)


def ours(*args):
    return [xp.asarray(arg.copy()) if isinstance(arg, np.ndarray) else copy.deepcopy(arg) for arg in args]


def assert_alike(actual, expected):
    assert jax.tree.structure(expected).num_leaves or actual == expected
    if isinstance(expected, tuple | list):
        for one, other in zip(actual, expected, strict=True):
            assert_alike(one, other)
    elif isinstance(expected, np.ndarray | np.generic | int | float | complex):
        if isinstance(expected, np.ndarray):
            assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        if np.asarray(expected).dtype.kind in "fc":
            np.testing.assert_allclose(np.asarray(actual), expected, rtol=1e-12)
        else:
            np.testing.assert_array_equal(np.asarray(actual), expected)
    else:
        assert actual == expected


def refuses(function, *args, match):
    """The error names the user's file and the cause, and the arguments stay as they were."""
    mine = ours(*args)
    with pytest.raises(xp.TraceError, match=match) as caught:
        compiled(function)(*mine)
    assert function.__code__.co_filename in str(caught.value), caught.value
    assert_alike(mine, list(args))


def check(function, *args, rolled=None):
    """Results and written arrays agree."""
    theirs, mine, jitted = copy.deepcopy(args), ours(*args), compiled(function)
    expected, actual = function(*theirs), jitted(*mine)
    assert_alike(actual, expected)
    for one, other in zip(mine, theirs, strict=True):
        if isinstance(other, np.ndarray):
            assert_alike(one, other)
    if rolled is not None:
        assert {loop.rolled for loop in jitted.loops(*ours(*args))} == {rolled}
