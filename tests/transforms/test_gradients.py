"""Derivatives of reads and writes, under each strategy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_same
from jax.test_util import check_grads

import stridex as xp
from stridex._lowering.strategy import force

ROWS = np.array([2, 0, 2], np.int32)
MASK = np.arange(12).reshape(3, 4) % 3 == 0


def slices(x, v, rows, mask):
    x.T[::-1][1:3, rows[1]] = v[:2] * x[2, :2]


def stepped(x, v, rows, mask):
    x[::2, ::3] *= v[0]


def scatter(x, v, rows, mask):
    x[rows, 1] = v * x[rows, 2]


def fill_axis(x, v, rows, mask):
    x[:, rows] = v[0] ** 2


def fill_mask(x, v, rows, mask):
    x[mask] = v[1] ** 2


def masked_values(x, v, rows, mask):
    x[mask] = xp.concat([v, v[:1]]) ** 2


def masked_update(x, v, rows, mask):
    x[mask] *= xp.sin(x[mask]) * v[0]


def accumulate(x, v, rows, mask):
    xp.index_put_(x, (rows, rows), v * x[0, 0], accumulate=True)


@pytest.mark.parametrize(
    ("update", "rules"),
    [
        (slices, {}),
        (slices, {"strategy": "gather"}),
        (stepped, {}),
        (scatter, {}),
        (scatter, {"platform": "gpu"}),
        (fill_axis, {"strategy": "select"}),
        (fill_mask, {}),
        (masked_values, {}),
        (masked_update, {}),
        (accumulate, {}),
    ],
)
def test_second_order_against_finite_differences(update, rules):
    @jax.jit
    def function(x, v, rows, mask):
        x = xp.asarray(x)
        update(x, xp.asarray(v), rows, mask)
        return (x * x).to_jax()

    rng = np.random.default_rng(0)
    with jax.enable_x64(True), force(**rules):
        check_grads(lambda x, v: function(x, v, ROWS, MASK), (rng.normal(size=(3, 4)), rng.normal(size=3)), order=2)


def ones(n):
    return xp.ones(n, dtype=xp.float32)


def f32(values):
    return np.array(values, np.float32)


def test_repeated_reads_accumulate(either_precision):
    assert_same(jax.grad(lambda x: xp.sum(x[ROWS]).to_jax())(ones(3)), f32([1, 0, 2]))


@pytest.mark.parametrize("platform", ["cpu", "gpu"])
def test_only_the_last_write_gets_a_gradient(platform, either_precision):
    def loss(x, v):
        x[ROWS] = v
        return xp.sum(x).to_jax()

    with force(platform=platform):
        of_x, of_v = jax.grad(loss, (0, 1))(ones(3), ones(3))
    assert_same(of_x, f32([0, 1, 0]))
    assert_same(of_v, f32([0, 1, 1]))


def test_accumulating_writes_pass_the_gradient_to_all(either_precision):
    assert_same(jax.grad(lambda v: xp.sum(xp.index_add(ones(3), ROWS, v, axis=0)).to_jax())(ones(3)), f32([1, 1, 1]))


def test_a_dropped_write_gets_no_gradient():
    def loss(x, v, i):
        x[i] = v
        return xp.sum(x).to_jax()

    of_x, of_v = jax.jit(jax.grad(loss, (0, 1)))(ones(3), ones(3), jnp.array([2, 7, 2]))
    assert_same(of_x, f32([1, 1, 0]))
    assert_same(of_v, f32([0, 0, 1]))


def test_eager_grad_leaves_its_argument_alone():
    x = ones(3)

    def loss(x):
        x[x > 0] *= x[0]
        return xp.sum(x).to_jax()

    _, pullback = jax.vjp(loss, x)
    x[0] = 5.0
    assert_same(pullback(np.float32(1))[0], f32([4, 1, 1]))
    assert_same(x, f32([5, 1, 1]))
