"""Each distribution fits SciPy's, in every regime of its algorithm. One draw has a column for each regime.

Half of the tests have x64 off, and `OTHER_PRECISION=1` swaps the halves. `DRAWS` sets the length of a sample.
"""

import os

import jax
import numpy as np
import pytest
from helpers import assert_same
from scipy import stats

import stridex as xp

DRAWS = int(os.environ.get("DRAWS", "10000"))
LEVEL = 1e-4
PLACED = [(0, 1), (-3, 0.25)]

# The name of a method: SciPy's distribution for its parameters, and some sets of those.
CASES = {
    "random": (stats.uniform, [()]),
    "standard_normal": (stats.norm, [()]),
    "standard_exponential": (stats.expon, [()]),
    "standard_cauchy": (stats.cauchy, [()]),
    "uniform": (lambda low, high: stats.uniform(low, high - low), [(0, 1), (-3, 10)]),
    "normal": (stats.norm, PLACED),
    "laplace": (stats.laplace, PLACED),
    "logistic": (stats.logistic, PLACED),
    "gumbel": (stats.gumbel_r, PLACED),
    "lognormal": (lambda mean, sigma: stats.lognorm(sigma, scale=np.exp(mean)), PLACED),
    "exponential": (lambda scale: stats.expon(scale=scale), [(0.1,), (30,)]),
    "rayleigh": (lambda scale: stats.rayleigh(scale=scale), [(0.1,), (30,)]),
    "weibull": (stats.weibull_min, [(0.3,), (5,)]),
    "pareto": (stats.lomax, [(0.5,), (20,)]),
    "power": (stats.powerlaw, [(0.3,), (5,)]),
    "triangular": (lambda a, b, c: stats.triang((b - a) / (c - a), a, c - a), [(-1, 0, 3), (0, 0, 1), (2, 5, 5)]),
    "wald": (lambda mean, scale: stats.invgauss(mean / scale, scale=scale), [(1, 1), (100, 0.01), (0.5, 200)]),
    "vonmises": (lambda mu, kappa: stats.vonmises(kappa, mu), [(0, 1e-6), (0, 0.7), (0, 5), (1, 1e6)]),
    "gamma": (lambda shape, scale: stats.gamma(shape, scale=scale), [(0.1, 1), (1, 2), (4.5, 0.5), (1e6, 1)]),
    "standard_gamma": (stats.gamma, [(0.5,), (3,)]),
    "chisquare": (stats.chi2, [(0.5,), (7,)]),
    "beta": (stats.beta, [(0.2, 0.6), (2, 5), (0.5, 300), (1e4, 1e4)]),
    "f": (stats.f, [(1, 1), (5, 40)]),
    "standard_t": (stats.t, [(0.5,), (3,), (1e5,)]),
    "noncentral_chisquare": (stats.ncx2, [(0.5, 2), (3, 0.01), (4, 100)]),
    "noncentral_f": (stats.ncf, [(1, 4, 2), (5, 30, 60)]),
    "integers": (stats.randint, [(0, 2), (-5, 12), (-(2**31), 2**29)]),
    "geometric": (stats.geom, [(0.7,), (1e-4,)]),
    "logseries": (stats.logser, [(0.2,), (0.99,)]),
    "zipf": (stats.zipf, [(1.6,), (4,)]),
    "poisson": (stats.poisson, [(0.05,), (3,), (9.9,), (10,), (47.3,), (1e5,), (1e9,)]),
    "binomial": (stats.binom, [(1, 0.5), (19, 0.5), (20, 0.5), (50, 0.9), (1000, 0.7), (10**9, 3e-9), (10**9, 0.25)]),
    "negative_binomial": (stats.nbinom, [(0.5, 0.3), (40, 0.2)]),
    "hypergeometric": (
        lambda good, bad, drawn: stats.hypergeom(good + bad, good, drawn),
        [(1, 1, 1), (7, 12, 5), (30, 4, 29), (2, 900, 80), (500, 300, 100), (9 * 10**8, 10**8, 200)],
    ),
}


@pytest.fixture(autouse=True)
def precision(request):
    with jax.enable_x64(sum(request.node.name.encode()) % 2 == int(os.environ.get("OTHER_PRECISION", "0"))):
        yield


def assert_fits(sample, distribution):
    if sample.dtype.kind == "f":
        assert stats.kstest(sample.astype(float), distribution.cdf).pvalue > LEVEL
        return
    # Bins end at quantiles of the first part of the sample, and count the rest.
    edges = np.unique(np.quantile(sample[:500], np.linspace(0, 0.99, 30), method="lower")).astype(np.int64)
    rest = sample[500:]
    seen = np.bincount(np.searchsorted(edges, rest), minlength=len(edges) + 1)
    expected = np.diff(distribution.cdf(edges), prepend=0, append=1) * len(rest)
    possible = expected > 1e-6
    assert not seen[~possible].any()
    assert stats.chisquare(seen[possible], expected[possible], sum_check=False).pvalue > LEVEL


@pytest.mark.parametrize("name", CASES)
def test_fit(name):
    distribution, regimes = CASES[name]
    sample = getattr(xp.random.default_rng(1), name)(*zip(*regimes, strict=True), size=(DRAWS, len(regimes)))
    counts = getattr(np.random.default_rng(0), name)(*regimes[0], size=1).dtype.kind == "i"
    assert sample.dtype == xp.asarray(0 if counts else 0.0).dtype
    for column, parameters in zip(sample.to_numpy().T, regimes, strict=True):
        assert_fits(column, distribution(*parameters))


@pytest.mark.skipif(not os.environ.get("STRIDEX_HEAVY_TESTS"), reason="it compiles each sampler twice more")
@pytest.mark.parametrize("name", CASES)
def test_jit_gives_the_same_bits(name):
    def draw(rng):
        return getattr(rng, name)(*CASES[name][1][-1], size=(7, 11))

    assert_same(xp.jit(draw)(xp.random.default_rng(1)), draw(xp.random.default_rng(1)))


def test_dirichlet():
    alpha = np.array([0.3, 2, 0, 7])
    sample = xp.random.default_rng(1).dirichlet(alpha, DRAWS).to_numpy()
    np.testing.assert_allclose(sample.sum(axis=1), 1, rtol=1e-6)
    assert not sample[:, 2].any()
    for axis in 0, 1, 3:
        assert_fits(sample[:, axis], stats.beta(alpha[axis], alpha.sum() - alpha[axis]))


def test_multinomial():
    chances = np.array([[0.1, 0.6, 0.3, 0], [0.25, 0.25, 0.25, 0.25]])
    sample = xp.random.default_rng(1).multinomial([8, 500], chances, (DRAWS, 2)).to_numpy()
    assert (sample.sum(axis=2) == [8, 500]).all()
    assert not sample[:, 0, 3].any()
    for row, n in enumerate([8, 500]):
        for axis in range(3):
            assert_fits(sample[:, row, axis], stats.binom(n, chances[row, axis]))
        assert_fits(sample[:, row, 0] + sample[:, row, 2], stats.binom(n, chances[row, [0, 2]].sum()))


@pytest.mark.parametrize("method", ["svd", "cholesky"])
def test_multivariate_normal(method):
    mean, cov = np.array([1, -2, 0]), np.array([[2, 1, 0], [1, 3, -1], [0, -1, 1]])
    sample = xp.random.default_rng(1).multivariate_normal(mean, cov, DRAWS, method=method).to_numpy()
    for direction in np.array([[1, 0, 0], [0, 1, 0], [1, 1, 0], [1, -2, 3]]):
        assert_fits(sample @ direction, stats.norm(mean @ direction, np.sqrt(direction @ cov @ direction)))


def test_weighted_choice():
    chances = [0, 0.5, 0.02, 0, 0.48, 0]
    sample = xp.random.default_rng(1).choice(6, DRAWS, p=chances).to_numpy()
    assert set(sample) == {1, 2, 4}
    assert_fits(sample, stats.rv_discrete(values=(range(6), chances)))


def test_every_order_is_as_likely():
    rows = xp.random.default_rng(1).permuted(np.tile(np.arange(4, dtype=np.int32), (4000, 1)), axis=1).to_numpy()
    orders, counts = np.unique(rows, axis=0, return_counts=True)
    assert len(orders) == 24
    assert stats.chisquare(counts).pvalue > LEVEL


def test_choice_without_replacement():
    rng = xp.random.default_rng(1)
    pairs = [tuple(rng.choice(4, 2, replace=False, p=[0.6, 0.3, 0, 0.1]).tolist()) for _ in range(600)]
    chances = {
        (0, 1): 0.45,
        (0, 3): 0.15,
        (1, 0): 0.18 / 0.7,
        (1, 3): 0.03 / 0.7,
        (3, 0): 0.06 / 0.9,
        (3, 1): 0.03 / 0.9,
    }
    assert stats.chisquare([pairs.count(pair) for pair in chances], [600 * p for p in chances.values()]).pvalue > LEVEL
    few = np.array([rng.choice(400, 40, replace=False).to_numpy() for _ in range(100)])
    assert all(len(set(row)) == 40 for row in few)
    assert_fits(few.ravel(), stats.randint(0, 400))


def test_draws_seeds_and_children_are_unrelated():
    rng = xp.random.default_rng(1)
    sources = [rng, rng, *rng.spawn(2), *rng.spawn(1)[0].spawn(1), *map(xp.random.default_rng, (2, 2**32 + 1, [1, 0]))]
    samples = np.array([each.random(DRAWS).to_numpy() for each in sources])
    correlations = np.corrcoef([*samples, np.roll(samples[0], 1)])
    assert np.abs(correlations - np.eye(len(correlations))).max() < 4.5 / np.sqrt(DRAWS)
