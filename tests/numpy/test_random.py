"""`stridex.numpy.random` is NumPy's own stream."""

import copy
import pickle

import jax
import numpy as np
import pytest
import scipy.stats
from sklearn.cluster import KMeans
from sklearn.model_selection import train_test_split

import stridex as xp
import stridex.numpy as snp

pytestmark = pytest.mark.usefixtures("x64_off")

PARAMETERS = {
    **dict.fromkeys(
        ["beta", "f", "gamma", "noncentral_chisquare", "vonmises", "wald", "normal", "uniform"], (1.5, [2.0, 3.0])
    ),
    **dict.fromkeys(
        ["chisquare", "pareto", "power", "standard_gamma", "standard_t", "weibull", "zipf", "poisson"], ([2.0, 3.0],)
    ),
    **dict.fromkeys(("binomial", "negative_binomial"), (5, [0.3, 0.6])),
    **dict.fromkeys(("geometric", "logseries", "dirichlet"), ([0.3, 0.6],)),
    **dict.fromkeys(("integers", "randint"), (-(2**40), [2**40, 9])),
    **dict.fromkeys(("choice", "permutation", "permuted"), ([4, 5, 6, 7],)),
    **dict.fromkeys(("rand", "randn", "bytes"), (3,)),
    "hypergeometric": (5, 6, [3, 4]),
    "multinomial": (5, [0.3, 0.7]),
    "multivariate_hypergeometric": ([5, 6], 4),
    "multivariate_normal": ([0.0, 1.0], [[2.0, 0.5], [0.5, 1.0]]),
    "noncentral_f": (2.0, 3.0, [1.0, 2.0]),
    "triangular": (0.0, [0.2, 0.5], 1.0),
}
NO_DRAWS = {"bit_generator", "get_state", "random_integers", "seed", "set_state", "shuffle", "spawn"}


def assert_drawn_alike(actual, expected):
    assert type(actual) is (snp.ndarray if isinstance(expected, np.ndarray) else type(expected))
    np.testing.assert_array_equal(actual, expected, strict=isinstance(expected, np.ndarray))


def check_every_distribution(ours, theirs, names):
    for name in sorted({name for name in names if name[0] != "_"} - NO_DRAWS):
        given = PARAMETERS.get(name, ())
        for size in ({}, {"size": (3, 2)})[
            : 1 if name.startswith(("perm", "bytes")) or name in ("rand", "randn") else 2
        ]:
            arrays = [[np.array(each) if type(each) is list else each for each in given] for np in (snp, np)]
            assert_drawn_alike(getattr(ours, name)(*arrays[0], **size), getattr(theirs, name)(*arrays[1], **size))


@pytest.mark.parametrize("bits", ["MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"])
@pytest.mark.parametrize("kind", ["Generator", "RandomState"])
def test_every_generator_and_distribution(kind, bits):
    ours, theirs = (getattr(each, kind)(getattr(each, bits)(7)) for each in (snp.random, np.random))
    check_every_distribution(ours, theirs, vars(getattr(np.random, kind)))


@pytest.fixture
def global_state():
    saved = np.random.get_state()
    yield
    np.random.set_state(saved)


@pytest.mark.usefixtures("global_state")
def test_the_global_state_is_numpys():
    snp.random.seed(3)
    check_every_distribution(snp.random, twin := np.random.RandomState(3), set(dir(twin)) - {"tomaxint"})
    assert scipy.stats.norm.rvs() == twin.standard_normal()
    assert pickle.loads(pickle.dumps(snp.random.rand))() == twin.rand()
    assert set(np.random.__all__) <= set(snp.random.__all__)


def test_writes_reach_views():
    results = []
    for namespace in (snp, np):
        rng, x = namespace.random.default_rng(0), namespace.arange(12.0).reshape(3, 4)
        rng.shuffle(x[1:].T)
        rng.shuffle(x=x, axis=1)
        row = x[0]
        assert rng.random(out=row) is row
        rng.permuted(x, axis=0, out=x)
        results.append(x)
    assert_drawn_alike(*results)


@pytest.mark.parametrize("make", [lambda random: random.default_rng(1), lambda random: random.RandomState(1)])
@pytest.mark.parametrize("again", [copy.deepcopy, lambda rng: pickle.loads(pickle.dumps(rng))])
def test_a_copy_goes_on_from_the_same_place(make, again):
    ours, theirs = make(snp.random), make(np.random)
    ours.standard_normal(), theirs.standard_normal()
    assert_drawn_alike(again(ours).standard_normal(3), theirs.standard_normal(3))


def test_children_and_shared_states():
    assert_drawn_alike(snp.random.default_rng(1).spawn(2)[1].random(2), np.random.default_rng(1).spawn(2)[1].random(2))
    plain = np.random.default_rng(2)
    assert isinstance(plain, snp.random.Generator)
    assert [snp.random.default_rng(plain).random(), plain.random()] == np.random.default_rng(2).random(2).tolist()


@pytest.mark.parametrize("kind", ["MT19937", "PCG64", "SeedSequence"])
def test_an_array_is_a_seed(kind):
    ours, theirs = (each.random.default_rng(getattr(each.random, kind)(each.array([1, 2]))) for each in (snp, np))
    assert_drawn_alike(pickle.loads(pickle.dumps(ours)).spawn(1)[0].random(2), theirs.spawn(1)[0].random(2))
    assert isinstance(getattr(np.random, kind)(0), getattr(snp.random, kind))


def test_as_the_random_state_of_a_library():
    def results(random):
        x = np.arange(40.0).reshape(20, 2) ** 2 % 17
        return (
            KMeans(3, random_state=random.RandomState(0)).fit(x).cluster_centers_,
            train_test_split(x, random_state=random.RandomState(0))[0],
            scipy.stats.gamma.rvs(2, size=3, random_state=random.default_rng(0)),
            scipy.stats.qmc.LatinHypercube(2, seed=random.default_rng(0)).random(3),
        )

    for actual, expected in zip(results(snp.random), results(np.random), strict=True):
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.usefixtures("global_state")
def test_a_compiled_function_draws_at_each_call():
    def step(np, rng, x):
        x += rng.normal(size=3) / 3 + np.random.rand(3) + np.random.randint(9) + np.random.default_rng(5).random()

    results = []
    for namespace, function in ((snp, xp.jit(step)), (np, step)):
        np.random.seed(0)
        rng, x = namespace.random.default_rng(1), namespace.zeros(3)
        for _ in range(4):
            function(namespace, rng, x)
        results.append(x)
    assert_drawn_alike(*results)


def test_a_draw_that_a_trace_would_freeze_is_refused():
    rng = snp.random.default_rng(0)
    for draw in (lambda: snp.random.rand(), lambda: rng.random(), lambda: snp.random.default_rng().random()):
        with pytest.raises(xp.TraceError, match="only once"):
            jax.jit(draw)()
    assert jax.jit(lambda: snp.random.default_rng(0).integers(100))() == np.random.default_rng(0).integers(100)
