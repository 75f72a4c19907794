"""Loops, branches, `vmap` and `checkpoint`, whose bodies write to the arrays around them."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_same
from twins import K, M, X, assert_alike, ours

import stridex as xp


@pytest.fixture(params=[lambda f: f, xp.jit(strict=True)], ids=["eager", "jit"])
def mode(request):
    return request.param


def test_nested_loops_and_a_branch(mode):
    def f(m):
        def row(i):
            xp.fori_loop(0, i + 1, lambda j: xp.cond(m[i, j] > 1, lambda: m.__setitem__((i, j), 0)))

        xp.fori_loop(0, 3, row)

    (m,) = ours(M)
    mode(f)(m)
    assert_same(m, np.where(np.tri(3, dtype=bool) & (M > 1), 0, M))


def test_carry_is_a_tree(mode):
    def f(x, k):
        return xp.fori_loop(k[3], k[4], lambda i, c: {"s": c["s"] + x[i], "n": c["n"] + 1}, {"s": 0, "n": 0})

    assert mode(f)(*ours(X, K)) == {"s": 1, "n": 3}


def test_carried_arrays_swap(mode):
    def step(i, pair):
        pair[0][i] = 0
        return pair[::-1]

    a, b = ours(X, X)
    mode(lambda a, b: xp.fori_loop(0, 3, step, (a, b)) and None)(a, b)
    assert (a.tolist(), b.tolist()) == ([0, -1, 0, -2, 5], [3, 0, 4, -2, 5])


def test_condition_of_a_while_may_write(mode):
    def f(x):
        def more():
            x[0] += 1
            return x[0] < 6

        xp.while_loop(more, lambda: x[1:].__imul__(2))

    (x,) = ours(X)
    mode(f)(x)
    assert x.tolist() == [6, -4, 16, -8, 20]


def test_cond_passes_operands_by_reference(mode):
    a, b = ours(X, X)
    mode(lambda a, b: xp.cond(a[1] > 0, lambda a, b: a, lambda a, b: b[::-1], a, b).__setitem__(0, 0))(a, b)
    assert (a[4], b[4]) == (5, 0)


def test_cond_without_an_else_gives_the_same_in_each_mode():
    def f(x):
        return xp.cond(x[0] > 0, lambda: x[1])

    assert (f(*ours(X)) is None) == (xp.jit(f)(*ours(X)) is None)


def test_bad_index_raises(mode):
    with pytest.raises(IndexError):
        mode(lambda x: xp.fori_loop(0, 6, lambda i: x.__setitem__(i, 0)))(*ours(X))


def test_one_body_serves_two_loops():
    def f(x):
        def bump(i):
            x[i] += 1

        xp.fori_loop(0, 5, bump)
        xp.fori_loop(0, 5, bump)

    (x,) = ours(X)
    xp.jit(f)(x)
    assert_same(x, X + 2)


def test_carry_of_another_shape_unrolls_or_raises():
    shorten = xp.jit(strict=True)(lambda x, n: xp.fori_loop(0, n, lambda i, c: c[1:], x))
    assert_alike(shorten(*ours(X), 3), X[3:])
    with pytest.raises(xp.TraceError, match="shape"):
        shorten(*ours(X), xp.asarray(3))


def running_product(values):
    x = xp.asarray(values, copy=True)

    def step(i):
        x[i] *= x[i - 1]

    xp.fori_loop(1, 5, step)
    return x.to_jax()


@pytest.mark.parametrize(
    "transform",
    [jax.jit, jax.jacrev, jax.jacfwd, lambda f: lambda x: jax.vmap(f)(jnp.stack([x, -x]))],
    ids=["jit", "reverse", "forward", "vmap"],
)
def test_loop_under_jaxs_transforms(transform):
    np.testing.assert_allclose(transform(running_product)(jnp.asarray(X)), transform(jnp.cumprod)(jnp.asarray(X)))


def test_vmap_hands_writes_back_along_its_axis(mode):
    def scale(column, by):
        column *= by
        return column.sum()

    m, by = ours(M, X[:3])
    assert_same(mode(xp.vmap(scale, (1, None)))(m, by), (M * X[:3, None]).sum(0))
    assert_same(m, M * X[:3, None])


def test_vmap_refuses_a_write_to_what_is_not_mapped(mode):
    with pytest.raises(xp.TraceError):
        mode(xp.vmap(lambda row, total: total.__iadd__(row), (0, None)))(*ours(M, X[:3]))


def test_vmap_refuses_a_write_to_overlapping_arguments():
    (m,) = ours(M)
    with pytest.raises(xp.TraceError, match="overlap"):
        xp.vmap(lambda a, b: a.__iadd__(b))(m[1:], m[:-1])


def test_checkpoint_keeps_writes_and_gradients():
    def square(x):
        x *= x

    def loss(values):
        x = xp.asarray(values, copy=True)
        xp.checkpoint(square)(x[1:])
        return x.sum().to_jax()

    np.testing.assert_array_equal(jax.grad(loss)(jnp.asarray(X)), [1, *2 * X[1:]])


def test_checkpoint_returns_an_alias(mode):
    (x,) = ours(X)
    mode(lambda x: xp.checkpoint(lambda x: x[1:])(x).__setitem__(0, 9))(x)
    assert x[1] == 9
