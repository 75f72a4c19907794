"""Gathers, scatters and fills on arrays that no cache holds take another route to the same values."""

import numpy as np
import pytest
from helpers import assert_same

import stridex as xp

RANDOM = np.random.default_rng(0)
CUBE = RANDOM.integers(0, 1000, (130, 64, 260)).astype(np.float32)


@pytest.mark.parametrize("view", [np.s_[:], np.s_[::-1, 3:, 1:]], ids=["whole", "view"])
def test_columns_that_share_cache_lines(view):
    i, j = RANDOM.integers(-130, 130, 9001), RANDOM.integers(-259, 259, 9001)
    assert_same(xp.asarray(CUBE)[view][i, :, j], CUBE[view][i, :, j])


@pytest.mark.parametrize("dtype", [np.float32, np.complex64, np.bool_])
def test_the_last_of_many_scattered_repeats_wins(dtype):
    expected = np.full(2**23 // np.dtype(dtype).itemsize + 5, np.nan).astype(dtype)
    x, index = xp.asarray(expected), RANDOM.integers(-30_000, 30_000, 70_001) * 17
    values = RANDOM.choice([-0.0, 1.0, np.inf, 2.5], len(index)).astype(dtype)
    x[index] = expected[index] = values
    assert x.tobytes() == expected.tobytes()


def test_a_fill_of_long_runs():
    expected, x, index = CUBE.copy(), xp.asarray(CUBE), RANDOM.integers(-64, 64, 20)
    x[:, index] = expected[:, index] = CUBE[0, 0]
    assert_same(x, expected)
