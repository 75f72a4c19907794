"""Views at traced positions, and traced indices that are out of range."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_same, counting

import stridex as xp
from stridex._lowering.strategy import force

pytestmark = pytest.mark.usefixtures("either_precision")


def test_chained_keys_write_through():
    @xp.jit
    def update(x, i, j):
        row = x[i]
        row[j] = -1
        x.T[j][::-1][i] += 100
        row[:2] += row[2:]

    twin, x = counting(3, 4)
    update.__wrapped__(twin, 2, -1)
    update(x, 2, -1)
    assert_same(x, twin)


def test_a_traced_index_is_taken_by_value():
    @xp.jit
    def update(x, at):
        row = x[at[0, ...]]
        at[0] = 0
        row[...] = -1

    twin, x = counting(3, 4)
    update(x, xp.asarray([2], dtype=xp.int32))
    twin[2] = -1
    assert_same(x, twin)


@pytest.mark.parametrize("jit", [xp.jit, lambda function: function])
def test_dynamic_slice(jit):
    @jit
    def update(x, start):
        x[0, jax.ds(start, 2)] = x[2, jax.ds(start - 1, 2, 2)]

    twin, x = counting(3, 4)
    for start in (1, -2):
        update(x, start)
        twin[0, start : start + 2 or None] = twin[2, start - 1 :: 2]
        assert_same(x, twin)


def test_a_concrete_window_is_checked():
    with pytest.raises(IndexError, match="window of 2 from 3 is out of bounds for axis 1 with size 4"):
        xp.zeros((3, 4))[:, jax.ds(3, 2)]


KEYS = {
    "int": lambda i: (i,),
    "inner int": lambda i: (slice(None), i),
    "window": lambda i: (jax.ds(i, 2), 1),
    "array": lambda i: (i[None], slice(1, None)),
    "column array": lambda i: (slice(None), i[None]),
}


@pytest.mark.parametrize("rules", [{}, {"strategy": "gather"}, {"strategy": "select"}, {"platform": "gpu"}], ids=str)
@pytest.mark.parametrize("key", KEYS.values(), ids=KEYS)
def test_out_of_range_never_touches_a_neighbour(key, rules):
    @xp.jit(check_bounds=False)
    def touch(x, i):
        inner = x[1:4, 1:4]  # with valid storage on every side
        read = inner[key(i)].copy()
        inner[key(i)] = -1
        xp.index_put_(inner, key(i), 1, accumulate=True)
        return read

    twin, x = counting(5, 5)
    with force(**rules):
        for index in (3, -4, 2**31 - 1, -(2**31)):
            assert np.isnan(touch(x, np.int32(index))).all()
            assert_same(x, twin)


@pytest.mark.parametrize("index", [np.int64(2**32), np.uint64(2**64 - 1), np.uint32(2**32 - 1), np.int8(-128)])
def test_an_index_is_compared_before_it_is_narrowed(index):
    x = xp.arange(3, dtype=xp.int32)
    assert_same(xp.jit(lambda x, i: x[i], check_bounds=False)(x, index), np.int32(-(2**31)))
    with pytest.raises(IndexError):
        xp.jit(lambda x, i: x[i])(x, index)


def in_scan(x, indices):
    return jax.lax.scan(lambda x, i: (x.at[i].add(1.0), None), x, indices)[0]


def under_grad(x, indices):
    return jax.grad(lambda x: xp.sum(in_scan(x, indices) ** 2).to_jax())(x)


def under_vmap(x, indices):
    return jax.vmap(lambda i: x[i])(indices)


@pytest.mark.parametrize("body", [lambda x, i: x[i], in_scan, under_grad, under_vmap, jax.jit(lambda x, i: x[i])])
def test_check_bounds(body):
    def function(x, indices):
        x[0] = 50.0
        return body(x, indices)

    twin, x = counting(3)
    unchecked, checked = xp.jit(function), xp.jit(function, check_bounds=True)
    expected = unchecked(x.copy(), jnp.array([2, -3]))
    with pytest.raises(IndexError, match="index 7 is out of bounds for axis 0 with size 3"):
        checked(x, jnp.array([1, 7]))
    assert_same(x, twin)
    assert_same(checked(x, jnp.array([2, -3])), expected)
    assert x[0] == 50


def test_check_bounds_under_an_outer_grad():
    pick = xp.jit(lambda x, i: x[i].to_jax(), check_bounds=True)
    assert_same(jax.grad(pick)(counting(3)[1], 1), np.float32([0, 1, 0]))
    with pytest.raises(IndexError, match="index 3"):
        jax.grad(pick)(counting(3)[1], 3)
