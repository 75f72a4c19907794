"""A value that is read from its own target, inside one compiled program, where XLA updates the buffer in place."""

import jax
import numpy as np
import pytest
from helpers import assert_same, counting

import stridex as xp


def shift_then_reshape(x, row):
    x += 1
    x[1:] = x[:-1]
    return x.reshape(1, -1, 4)


def shift_in_another_frame(x, row):
    x.reshape(-1)[3:] = x.reshape(-1)[:-3]
    x[1:, 0, ::2] = x[:-1, 0, 1::2]
    return x[None]


def mirror_and_mask(x, row):
    row[..., ::-1] += row
    row[row > 100] -= 100
    return row * 2


def spread_one_element(x, row):
    row[...] = row[0, 1] + 1
    x[2:] = x[1:-1] * 2
    return x[:, 0]


def overwrite_the_index(x, row):
    x[x[0, 0, 0]] = row + 1
    x.reshape(3, 8)[x[0, 0, 0] - 5, :7] = 2
    return x.reshape(-1)


@pytest.mark.parametrize(
    "update", [shift_then_reshape, shift_in_another_frame, mirror_and_mask, spread_one_element, overwrite_the_index]
)
def test_the_value_is_read_in_full_first(update):
    twin, x = counting(6, 1, 4, dtype=np.int32)
    by_value = jax.jit(lambda x, i: update(x, x[i]))(x, 1)
    row = x[1]
    by_reference = xp.jit(lambda x, row: update(x, row).copy())(x, row)
    expected = update(twin, twin[1])
    assert_same(by_value, expected)
    assert_same(by_reference, expected)
    assert_same(x, twin)
