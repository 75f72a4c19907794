"""Masks whose values are traced."""

import jax
import numpy as np
import pytest
from helpers import assert_same

import stridex as xp

pytestmark = pytest.mark.usefixtures("either_precision")

DATA = np.array([[-2, 3, 0, 5], [4, -1, 2, -6], [8, 0, -3, 7]], np.float32)


def add_one(ns, x):
    x[x > 0] += 1


def under_another_mask(ns, x):
    x[x > 0] = 2 * x[x > 0]


def to_other_places(ns, x):
    x[ns.flip(x) > 0] = x[x > 0]


def two_selections(ns, x):
    mask = x > 0
    x[mask] = ns.where(x[mask] > 3, x[mask], -x[x > 0])


def row_of_a_selection(ns, x):
    column = x[:, x[0] > 0][:, 0]
    column[np.array([True, False, True])] = 7
    x[:, 0] = column


def rows(ns, x):
    mask = x[:, 0] > 0
    x[mask] = x[mask] * x[0] - ns.max(x[mask], axis=1, keepdims=True)


def columns(ns, x):
    x[1:, x[0] > 0] -= x[1:, :1].copy()


def values(ns, x):
    x.T[x.T < 0] = x[2] * 3


def one_value_broadcasts(ns, x):
    x[x > 0] = x[x == -6]


def nothing_at_all(ns, x):
    empty = x[:0]
    empty[empty > 0] = 2 * empty[empty > 0]


def converted(ns, x):
    x[x > 0] = ns.astype(x[x > 0].copy() / 2, ns.int8)


def whole_array_or_nothing(ns, x):
    x[x[0, 0] > 0] = 1
    x[1, x[0, 0] < 0] += 2


def times_values(ns, x):
    x[x < 0] *= x[2].copy()


@pytest.mark.parametrize(
    "update",
    [
        add_one,
        under_another_mask,
        to_other_places,
        two_selections,
        rows,
        row_of_a_selection,
        columns,
        values,
        times_values,
        one_value_broadcasts,
        nothing_at_all,
        converted,
        whole_array_or_nothing,
    ],
)
def test_update(update):
    expected, x = DATA.copy(), xp.asarray(DATA)
    update(np, expected)
    xp.jit(lambda x: update(xp, x))(x)
    assert_same(x, expected)


def test_reductions():
    def reductions(ns, x):
        picked = x[x > 2]
        numbers = [getattr(ns, name)(picked) for name in ("sum", "min", "max", "prod")]
        return *numbers, ns.any(picked > 7), ns.all(picked > 2), ns.mean(x[x[:, 0] > 0], axis=0), picked.sum()

    results = jax.jit(lambda x: reductions(xp, x))(xp.asarray(DATA))
    for actual, expected in zip(results, reductions(np, DATA), strict=True):
        assert_same(actual, expected)


def test_masked_out_entries_do_not_poison_gradients():
    def loss(x, w):
        mask, y = x > 1, xp.zeros_like(x)
        y[mask] = w * xp.log(x[mask] - 1)
        return (xp.sum(y) + xp.mean(xp.sqrt(x[mask]))).to_jax()

    of_x, of_w = jax.jit(jax.grad(loss, (0, 1)))(xp.asarray(DATA), np.float32(2))
    kept = DATA[DATA > 1]
    expected = np.zeros_like(DATA)
    expected[DATA > 1] = 2 / (kept - 1) + 0.5 / np.sqrt(kept) / kept.size
    np.testing.assert_allclose(of_x, expected, rtol=1e-6)
    np.testing.assert_allclose(of_w, np.log(kept - 1).sum(), rtol=1e-6)


def test_vmap_over_the_mask():
    def update(x, mask):
        x[mask] = x[mask] * 10
        return x

    expected = np.where(DATA > 0, DATA[0] * 10, DATA[0])
    assert_same(jax.vmap(lambda mask: update(xp.asarray(DATA[0]), mask))(xp.asarray(DATA) > 0), expected)


def test_a_count_that_does_not_match_is_an_out_of_range_read():
    def update(x):
        x[x < 0] = x[0, :3]

    x = xp.asarray(DATA)
    with pytest.raises(IndexError, match="selects 4 elements"):
        xp.jit(update, check_bounds=True)(x)
    assert_same(x, DATA)
    xp.jit(update, check_bounds=False)(x)
    assert_same(x, np.where(DATA < 0, np.nan, DATA))


def test_selection_has_an_unknown_length():
    def look(x):
        assert x[x[:, 0] > 0].shape == (None, 4)
        assert not xp.__array_namespace_info__().capabilities()["boolean indexing"]

    jax.eval_shape(look, xp.asarray(DATA))


def test_len_is_traced_under_stridex_jit_alone():
    assert xp.jit(lambda x: len(x[x > 0]))(xp.asarray(DATA)) == (DATA > 0).sum()
    with pytest.raises(xp.DataDependentShapeError, match="where"):
        jax.jit(lambda x: len(x[x > 0]))(xp.asarray(DATA))
    assert xp.jit(lambda x: xp.zeros(x[x > 0].shape))(xp.asarray(DATA)).shape == DATA[DATA > 0].shape
    with pytest.raises(xp.DataDependentShapeError, match="where"):
        jax.jit(lambda x: xp.zeros(x[x > 0].shape))(xp.asarray(DATA))


@pytest.mark.parametrize("jit", [jax.jit, xp.jit(strict=True)])
@pytest.mark.parametrize(
    "misuse",
    [
        lambda x: xp.roll(x[x > 0], 1),
        lambda x: xp.reshape(x[x > 0], (2, -1)),
        lambda x: xp.place(x, x > 0, x[x > 0]),
        lambda x: jax.jit(lambda y: y)(x[x > 0]),
    ],
)
def test_needing_the_length_shows_the_way_out(jit, misuse):
    with pytest.raises(xp.DataDependentShapeError, match="where"):
        jit(misuse)(xp.asarray(DATA))
