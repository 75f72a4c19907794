"""The cycle collector clears the weak references to its garbage before it calls any `__del__`."""

import gc

import numpy as np
import pytest
from helpers import assert_same

import stridex as xp


def mix_small_and_large_work(x, row):
    seen = []
    for k in range(4):
        row[k] = k + 1
        x[2, k:] += row[k:]
        x *= 2
        seen += [x[1, k], row[k], x[2, -1], row[:4].sum(), (row + 1)[k], row[[0, k]][1]]
        x[1, 5] += 3
    return [float(each) for each in seen]


@pytest.mark.parametrize("side", [8, 300, 1200])
@pytest.mark.parametrize("is_garbage", [True, False], ids=["all of it", "only a view"])
def test_views_stay_live_in_a_finalizer(side, is_garbage):
    expected, outcome = np.ones((side, side), np.float32), []
    kept = None if is_garbage else xp.asarray(expected)

    class Owner:
        def __init__(self):
            self.cycle, self.x = self, xp.asarray(expected) if is_garbage else kept
            self.x[0, 0] = 1
            self.row = self.x[1]

        def __del__(self):
            outcome.extend([mix_small_and_large_work(self.x, self.row), self.x, self.row])

    Owner()
    gc.collect()
    seen, x, row = outcome
    assert seen == mix_small_and_large_work(expected, expected[1])
    assert mix_small_and_large_work(x, row) == mix_small_and_large_work(expected, expected[1])  # and once it is revived
    assert_same(x, expected)
