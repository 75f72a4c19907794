"""Rolled loops under derivatives, mapping, sharding and export."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_same
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jax.test_util import check_grads
from twins import M, X, check, compiled, ours

import stridex as xp


def cholesky(a):
    for i in range(len(a)):
        for j in range(i):
            a[i, j] = (a[i, j] - a[i, :j] @ a[j, :j]) / a[j, j]
        a[i, i] = math.sqrt(a[i, i] - a[i, :i] @ a[i, :i])
    return a


def heat(u):
    new, t = u.copy(), 0.0
    for _ in range(5):
        new[1:-1] = u[1:-1] + t * u[1:-1] * (u[2:] - u[:-2])
        u, new = new, u
        t += 0.01
    return u


def until_large(x):
    for i in range(1, len(x)):
        if x[i] > 4:
            break
        x[i] *= x[i - 1]
    return x


def counted_while(x):
    i = 1
    while i < len(x):
        x[i] *= x[i - 1]
        i += 1
    return x


def pure(function, **options):
    jitted = compiled(function, **options)
    return lambda values: jitted(xp.asarray(values, copy=True)).to_jax()


@pytest.mark.parametrize(
    ("function", "x"),
    [(cholesky, M @ M.T + 9 * np.eye(3)), (heat, X), (until_large, X + 0.5), (counted_while, X)],
    ids=["cholesky", "heat", "break", "while"],
)
def test_gradients(function, x):
    f = jax.jit(pure(function))
    np.testing.assert_allclose(f(x), function(x.copy()))
    check_grads(f, (jnp.asarray(x),), 1, eps=1e-6)


def test_branch_not_taken_adds_no_nan_to_a_gradient():
    def f(x):
        s = 0.0
        for v in x:
            if v > 0:
                s += v**0.5
        return s

    np.testing.assert_allclose(jax.grad(pure(f))(jnp.asarray(X)), (X > 0) * 0.5 / np.sqrt(abs(X)))


def test_lanes_of_jaxs_vmap_stop_apart():
    lanes = np.stack([X, X[::-1], X + 2])
    np.testing.assert_array_equal(jax.vmap(pure(until_large))(lanes), [until_large(x) for x in lanes.copy()])


@pytest.mark.parametrize(
    "f", [xp.vmap(compiled(until_large)), compiled(xp.vmap(until_large))], ids=["outside", "inside"]
)
def test_vmap_hands_back_the_writes_of_a_loop(f):
    lanes = np.stack([X, X[::-1], X + 2])
    (x,) = ours(lanes)
    f(x)
    assert_same(x, [until_large(row) for row in lanes])


def test_checkpoint_in_a_rolled_loop():
    def step(x):
        if x[0] > 0:
            x[1:] *= x[0]

    def f(x):
        for _ in range(3):
            xp.checkpoint(step)(x)
        return x.sum()

    np.testing.assert_allclose(jax.grad(pure(f))(jnp.asarray(X)), [1 + 27 * 6, 27, 27, 27, 27])


@pytest.mark.parametrize("options", [{}, {"check_bounds": True}], ids=["plain", "checked"])
def test_nested_jit(options):
    inner = compiled(until_large, **options)

    def f(m):
        for row in m:
            inner(row)

    (m,) = ours(M)
    compiled(f)(m)
    assert_same(m, [until_large(row) for row in M.copy()])


def test_bad_index_in_an_inner_function_reaches_the_caller():
    @compiled
    def inner(x):
        for i in range(6):
            x[i] = 0

    with pytest.raises(IndexError):
        xp.jit(lambda x: inner(x))(*ours(X))


def test_narrowed_float_warns_under_a_transform():
    with jax.enable_x64(False), pytest.warns(xp.PrecisionWarning):
        jax.make_jaxpr(pure(heat))(X.astype(np.float32))


def test_sharded_argument_stays_sharded():
    sharding = NamedSharding(Mesh(jax.devices(), ("d",)), PartitionSpec(None, "d"))
    values = np.arange(12.0).reshape(3, 4)
    x = xp.asarray(jax.device_put(values, sharding), copy=True)
    compiled(counted_while)(x)
    assert_same(x, values.cumprod(0))
    assert x.to_jax().sharding.is_equivalent_to(sharding, 2)


def test_generator_draws_as_it_does_eagerly():
    def f(x, rng):
        for i in range(5):
            if x[i] > 0:
                x[i] = rng.random()
        return rng.random()

    (x, y), (first, second) = ours(X, X), [xp.random.default_rng(0) for _ in range(2)]
    assert compiled(f)(x, first) == f(y, second)
    assert (x.tolist(), first.random()) == (y.tolist(), second.random())
    assert [loop.rolled for loop in compiled(f).loops(x, first)] == [True]


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_export(platform):
    with jax.enable_x64(False):
        exported = jax.export.export(jax.jit(pure(cholesky, check_bounds=False)), platforms=[platform])(
            M.astype(np.float32)
        )
    assert "stablehlo.while" in exported.mlir_module()
    assert "f64" not in exported.mlir_module()


def test_program_does_not_grow_with_the_trip_count():
    short, long = (compiled(cholesky).lower(xp.eye(n)).as_text().count("\n") for n in (8, 64))
    assert long < 1.2 * short


def test_traces_do_not_double_with_depth():
    def f(x):
        s = 0
        for a in range(2):
            for b in range(2):
                for c in range(2):
                    for d in range(2):
                        for e in range(2):
                            s += x[a + b + c + d] * e
        return s

    check(f, X, rolled=True)
