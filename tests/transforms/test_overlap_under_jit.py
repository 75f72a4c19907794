"""A value or a key that is read from its own target, in one compiled program, where XLA writes in place."""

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


def by_element(x):
    x[x[0, 0] + 1] = 1


def by_window(x):
    x[jax.ds(x[0, 0] + 1, 2)] = 1


def by_pinned_view(x):
    x[x[0, 0] + 1][: x.shape[1] - 1].fill(1)


def by_array(x):
    x[x[0, :2] + 1] = 1


def by_accumulation(x):
    np.add.at(x, x[0, :2] + 1, 2)


def by_mask(x):
    x[x[::-1, ::-1] < 0] = 1


def by_row_mask(x):
    x[1:][x[1:, 0] < 0] = 1


@pytest.mark.parametrize(
    "update", [by_element, by_window, by_pinned_view, by_array, by_accumulation, by_mask, by_row_mask]
)
def test_the_key_is_read_in_full_first(update, monkeypatch):
    """On this much data XLA uses threads, and one may overwrite an index before another has read it."""

    def function(x):
        update(x)
        return x.reshape(1, 4, -1).copy()

    start = np.full((4, 2**19), -1, np.int32)
    expected, jitted, x = start.copy(), jax.jit(function), xp.asarray(start)
    with monkeypatch.context() as patch:
        patch.setattr(jax, "ds", lambda start, size: slice(start, start + size))
        update(expected)
    for _ in range(10):
        assert np.array_equal(jitted(x).to_numpy()[0], expected)
