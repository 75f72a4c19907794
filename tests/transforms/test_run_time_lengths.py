"""Each family of operations on arrays of run-time length: traced, differentiated, batched, and eagerly in buckets.

CI runs a family on one kind of length. With STRIDEX_HEAVY_TESTS=1 each meets every kind.
"""

import os
import warnings

import jax
import numpy as np
import pytest
from helpers import assert_same, count_compilations
from jax.test_util import check_grads
from length_cases import FAMILIES, WITHOUT_GRADIENT, assert_close, draw

import stridex as xp

HEAVY = os.environ.get("STRIDEX_HEAVY_TESTS") == "1"
KEEP = np.array([0, 1, 1, 0, 1, 1, 0, 1, 0], bool)
CUTS = {
    "window": lambda x, k, keep: x[k : 4 * k],
    "suffix": lambda x, k, keep: x[k:],
    "mask": lambda x, k, keep: x[keep],
    "backwards": lambda x, k, keep: x[-k : k - 2 : -2],
    "prefix": lambda x, k, keep: x[: k + 3],
}


def pairs(families, shift=0):
    cuts = list(CUTS)
    return [(f, cut) for n, f in enumerate(families) for cut in (cuts if HEAVY else [cuts[(n + shift) % len(cuts)]])]


def cases_of(family, count):
    """All of them, or in CI some `count` that lie evenly apart."""
    cases = list(FAMILIES[family].items())
    return dict(cases if HEAVY else cases[:: -(-len(cases) // count)])


def with_nan_outside(x, cut):
    spoilt = np.full_like(x, np.nan)
    rows = CUTS[cut](np.arange(len(x)), 2, KEEP)
    spoilt[rows] = x[rows]
    return spoilt


def on_numpy(case, *arrays):
    with warnings.catch_warnings(action="ignore"):
        return case(np, *arrays)


@pytest.mark.parametrize(("family", "cut"), pairs(FAMILIES))
def test_traced(family, cut):
    cases, arrays = FAMILIES[family], [with_nan_outside(x, cut) for x in draw(9)]

    @xp.jit
    def run(arrays, k, keep):
        return {name: case(xp, *(CUTS[cut](x, k, keep) for x in arrays)) for name, case in cases.items()}

    with jax.enable_x64(len(family) % 2 == 0):
        results = run(list(map(xp.asarray, arrays)), 2, xp.asarray(KEEP))
    for name, case in cases.items():
        assert_close(results[name], on_numpy(case, *(CUTS[cut](x, 2, KEEP) for x in arrays)), name)
        assert results[name].base is not None or results[name].flags.c_contiguous


@pytest.mark.parametrize(("family", "cut"), pairs([f for f in FAMILIES if f not in WITHOUT_GRADIENT], 2))
def test_gradients_ignore_what_is_cut_off(family, cut):
    rng = np.random.default_rng(1)  # so that no two values tie, and none lies at a threshold
    arrays = [with_nan_outside(x + rng.uniform(0.01, 0.08, x.shape), cut) for x in draw(9, dtype=np.float64)]

    @jax.jit
    def loss(v, m, k, keep):
        cut_off = [CUTS[cut](xp.asarray(x), k, xp.asarray(keep)) for x in (v, m)]
        return sum(xp.sum(xp.sin(case(xp, *cut_off) / 8)) for case in cases_of(family, 1).values()).to_jax()

    with jax.enable_x64(True):
        check_grads(lambda v, m: loss(v, m, 2, KEEP), arrays, 2, ["fwd", "rev"] if HEAVY else ["rev"], eps=1e-5)


@pytest.mark.parametrize("size", [5, 80])
def test_a_contraction_ignores_nan_that_is_cut_off_and_no_other(size):
    def product(a, b, k):
        return (xp.asarray(a)[1:k, k:] @ xp.asarray(b)[k:]).sum().to_jax()

    a, b = np.random.default_rng(0).normal(size=(2, size, size))
    a[3:], a[:, :3], b[:3] = np.nan, np.inf, np.nan
    with jax.enable_x64(True):
        value, slopes = jax.jit(jax.value_and_grad(product, (0, 1)))(a, b, 3)
        np.testing.assert_allclose(value, (a[1:3, 3:] @ b[3:]).sum())
        assert all(np.isfinite(slope).all() for slope in slopes)
        np.testing.assert_allclose(slopes[0][1, 3:], b[3:].sum(1))
        a[2, 4] = np.nan
        assert np.isnan(jax.jit(product)(a, b, 3))


def test_each_lane_has_its_own_length():
    def summary(ns, x, k):
        y = (tail := x[k:])[tail > -2]
        return ns.stack([ns.median(y), ns.sort(y)[-1] * ns.argmin(y), ns.cumsum(y) @ y[::-1], ns.var(y)])

    rows, starts = np.stack([next(draw(9, seed)) for seed in range(5)]), np.arange(5, dtype=np.int32)
    expected = np.stack([summary(np, *lane) for lane in zip(rows, starts, strict=True)])
    assert_close(jax.jit(jax.vmap(lambda x, k: summary(xp, x, k)))(xp.asarray(rows), starts), expected)


def test_a_fixed_size_as_in_jax():
    def fixed(ns, x, positive=None):
        positive = x[x > 0] if positive is None else positive
        unique = ns.unique_all(positive, size=5)
        found = *ns.nonzero(x.reshape(2, 3), size=3), *ns.nonzero(x, size=7, fill_value=-1)
        counts = ns.bincount(positive, length=4), ns.bincount(x, x * 0.5, length=9)
        return *found, *counts, unique.values, unique.indices, unique.counts, ns.unique_values(x, size=6, fill_value=9)

    x = np.array([3, 0, 7, 3, 1, 0], np.int32)
    ours, theirs = jax.jit(lambda x: (fixed(xp, xp.asarray(x)), fixed(jax.numpy, x, np.array([3, 7, 3, 1]))))(x)
    for actual, expected in zip(ours, theirs, strict=True):
        assert_close(actual, expected)
    with pytest.raises(xp.DataDependentShapeError, match="length="):
        jax.eval_shape(xp.bincount, xp.asarray(x))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.compiled
def test_eager_results_stay_in_their_bucket(family):
    twins, order = list(draw(1000)), np.random.default_rng(2).permutation(1000)
    for x in twins:
        x[order >= 330] = np.nan
    arrays = list(map(xp.asarray, twins))
    for count in (300, 299, 297):
        with count_compilations() as compilations:
            selected = [x[order < count] for x in arrays]
            results = {name: case(xp, *selected) for name, case in cases_of(family, 2).items()}
        for name, result in results.items():
            assert_close(result, on_numpy(FAMILIES[family][name], *(x[order < count] for x in twins)), name)
            owner = result if result.base is None else result.base
            assert owner.flags.c_contiguous
            assert owner.size in (result.size, 3 * count)
        assert count == 300 or compilations.count == 0


def test_particles_that_drop_out_compile_little():
    def simulate(pos, vel):
        for _ in range(40):
            vel[:, 2] -= 0.125
            pos += vel / 8
            alive = pos[:, 2] > -4
            pos, vel = pos[alive], vel[alive]
            energy = (vel * vel).sum(axis=1).max()
        return pos, energy

    twins = np.random.default_rng(0).integers(-16, 16, (2, 400_000, 3)).astype(np.float32) / 4
    with count_compilations() as compilations:
        results = simulate(*map(xp.asarray, twins))
    for actual, expected in zip(results, simulate(*twins), strict=True):
        assert_same(actual, expected)
    assert compilations.count <= 40
