"""Under any transform, a draw is what it would be eagerly, or it raises."""

import copy
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_same, count_compilations

import stridex as xp
from stridex.random import SeedSequence, default_rng


def test_jit_draws_anew_and_as_it_would_eagerly():
    def step(rng, x, n):
        rng.shuffle(x)
        child = rng.spawn(1)[0]
        return rng.normal(x, 2.5), rng.integers(-n, n, 3), rng.choice(x, 2, p=[0.1, 0.2, 0.3, 0.4]), child.random()

    compiled = xp.jit(step)
    rng, twin, x, y = default_rng(0), default_rng(0), xp.arange(4.0), xp.arange(4.0)
    seen = set()
    for n in 10, 1000, 2**40, 2**41:
        expected = step(twin, y, n)
        with count_compilations() as compilations:
            results = compiled(rng, x, n)
        assert compilations.count == (n in (10, 2**40))
        for actual, wanted in zip((x, *results), (y, *expected), strict=True):
            assert_same(actual, wanted)
        seen.add(tuple(results[0].tolist()))
        assert rng.random() == twin.random()
    assert len(seen) == 4


def test_a_generator_in_an_object_a_nested_call_and_a_result():
    class Walker:
        def __init__(self, seed):
            self.rng = default_rng(seed)

        def step(self):
            return inner(self.rng, self.rng)

    inner = xp.jit(lambda first, second: first.random() - second.random())
    step, twin = xp.jit(Walker(0).step), default_rng(0)
    assert [step(), step()] == [twin.random() - twin.random() for _ in range(2)]
    assert xp.jit(lambda seed: default_rng(seed))(4).random() == default_rng(4).random()


def test_vmap_over_seeds():
    lanes = jax.vmap(lambda seed: default_rng(seed).random(2))(jnp.arange(3))
    assert lanes.tolist() == [default_rng(seed).random(2).tolist() for seed in range(3)]


def test_a_draw_has_a_derivative_by_its_parameters():
    slopes = jax.grad(lambda p: default_rng(0).normal(p[0], p[1]).to_jax())(jnp.array([1.0, 2.0]))
    assert slopes.tolist() == [1, float(default_rng(0).normal())]


def test_a_covariance_with_equal_eigenvalues_has_a_derivative():
    def draw(variance):
        return default_rng(0).multivariate_normal([0, 0], variance * np.eye(2)).to_jax()

    value, slope = jax.jit(lambda variance: jax.jvp(draw, (variance,), (1.0,)))(4.0)
    np.testing.assert_allclose(slope, value / 8, rtol=1e-5)


TRANSFORMS = {
    "jit": lambda f: jax.jit(f)(1.0),
    "vmap": lambda f: jax.vmap(f)(np.ones(2)),
    "grad": lambda f: jax.grad(f)(1.0),
    "checkpoint": lambda f: jax.checkpoint(f)(1.0),
    "scan": lambda f: jax.lax.map(f, np.ones(2)),
    "cond": lambda f: jax.lax.cond(True, f, f, 1.0),
}
USES = [
    lambda rng: rng.normal(),
    lambda rng: rng.integers(3),
    lambda rng: rng.choice(["a", "b"]),
    lambda rng: rng.shuffle([1, 2]),
    lambda rng: rng.bytes(1),
    lambda rng: rng.spawn(1),
    lambda rng: copy.copy(rng).random(),
    copy.deepcopy,
    pickle.dumps,
]


@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
def test_no_draw_is_frozen_or_repeated(transform):
    rng, sequence = default_rng(0), SeedSequence(0)
    for use in USES:
        with pytest.raises(xp.TraceError, match="a captured generator"):
            transform(lambda _, use=use: use(rng))
    for use in xp.random.rand, xp.random.get_state, lambda: xp.random.seed(0):
        with pytest.raises(xp.TraceError, match="the global generator"):
            transform(lambda _, use=use: use())
    for use in default_rng, xp.random.RandomState, SeedSequence, lambda: sequence.spawn(1):
        with pytest.raises(xp.TraceError, match="same numbers"):
            transform(lambda _, use=use: use())
    assert rng.random() == default_rng(0).random()


@pytest.mark.parametrize("name", ["vmap", "scan"])
def test_an_inner_transform_cannot_draw_from_an_argument_of_jit(name):
    with pytest.raises(xp.TraceError, match="a captured generator"):
        xp.jit(lambda rng: TRANSFORMS[name](lambda _: rng.random()), strict=True)(default_rng(0))


def test_a_compiled_function_cannot_carry_a_generator_into_vmap():
    rng, draw = default_rng(0), xp.jit(lambda rng: rng.random())
    with pytest.raises(xp.TraceError):
        jax.vmap(lambda _: draw(rng))(np.ones(2))


def test_jax_does_not_take_a_generator_by_value():
    with pytest.raises(TypeError):
        jax.jit(lambda rng: rng.random())(default_rng(0))


def test_the_global_generator_as_an_argument_or_first_used_in_a_trace(monkeypatch):
    monkeypatch.setattr("stridex.random._legacy._global_state", [])
    with pytest.raises(xp.TraceError, match="the global generator"):
        jax.jit(xp.random.rand)()
    calls = [xp.jit(xp.random.rand), xp.jit(lambda: xp.random.rand()), lambda: xp.jit(lambda f: f())(xp.random.rand)]
    xp.random.seed(0)
    found = [float(call()) for call in calls * 2]
    xp.random.seed(0)
    assert found == [float(xp.random.rand()) for _ in found]
    assert xp.random.rand() != xp.random.rand()


def test_jit_draws_anew_from_an_outer_generator_and_an_unseeded_one():
    rng, twin = default_rng(0), default_rng(0)
    outer, unseeded = xp.jit(lambda: rng.random()), xp.jit(lambda: default_rng().random(4))
    assert [outer(), outer()] == [twin.random(), twin.random()]
    assert unseeded().tolist() != unseeded().tolist()


def test_a_generator_that_has_escaped():
    kept = []
    jax.make_jaxpr(lambda seed: kept.append(default_rng(seed)))(0)
    with pytest.raises(xp.TraceError, match="escaped"):
        kept[0].random()
