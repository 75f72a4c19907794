"""Calls have NumPy's outcome: the class of its exception, or the shape and dtype of its result."""

import inspect

import numpy as np
import pytest

import stridex as xp

NAMES = {"np": np, "nan": np.nan, "inf": np.inf}

# Calls that both kinds of generator refuse, for a wrong parameter or a wrong size.
REFUSED = """
normal(0, -1); normal(0, [1, -1]); normal(0, -0.0); normal(1j); normal("a"); normal([0, 1], size=3); normal(size=-1)
normal([0, 1], [1, 2, 3]); normal(np.zeros((2, 1)), size=2); normal(size=2.0); normal(size=(2, 1.5)); random((2, -1))
lognormal(0, -1); exponential(-1); gamma(-1); gamma(1, -1); standard_gamma(-1); beta(0, 1); beta(1, -1); chisquare(0)
standard_t(0); f(0, 1); f(1, 0); laplace(0, -1); logistic(0, -1); gumbel(0, -1); rayleigh(-1); weibull(-1); pareto(0)
power(0); wald(0, 1); wald(1, 0); vonmises(0, -1); noncentral_chisquare(0, 1); noncentral_chisquare(1, -1)
noncentral_f(0, 1, 1); noncentral_f(1, 0, 1); noncentral_f(1, 1, -1); uniform(0, inf); uniform(nan, 1)
uniform(-1e308, 1e308); triangular(1, 0, 2); triangular(0, 3, 2); triangular(1, 1, 1); poisson(-1); poisson(nan)
poisson(1e19); geometric(0); geometric(1.1); geometric(nan); logseries(1); logseries(-0.1); logseries(nan); zipf(1)
zipf(nan); binomial(-1, 0.5); binomial(1, 1.5); binomial(1, nan); binomial(2**70, 0.5); binomial(np.ones(1), 0.5)
binomial(nan, 0.5); negative_binomial(0, 0.5); negative_binomial(1, 2); hypergeometric(-1, 2, 1)
hypergeometric(2, -1, 1); hypergeometric(2, 2, 5); hypergeometric(2, 2, -1); hypergeometric(np.ones(1), 2, 1)
multinomial(-1, [1]); multinomial(1, [0.7, 0.7, 0]); multinomial(1, [-0.1, 1]); multinomial(1, [nan, 1])
dirichlet([-1, 1]); dirichlet([[1, 1]]); dirichlet(1); multivariate_normal([0, 0], [[1]])
multivariate_normal([[0]], [[1]]); multivariate_normal([0], [1]); multivariate_normal([0], [[nan]])
multivariate_normal([0], [[1]], check_valid="no"); multivariate_normal([0, 0], [[1, 2], [2, 1]], check_valid="raise")
multivariate_normal([0, 0], [[1, 2], [2, 1]]); choice(0); choice(-1); choice([]); choice(2.5); choice(3, 4, False)
choice(3, -1); choice(2, p=[1]); choice(2, p=[0.5, 0.6]); choice(2, p=[-1, 2]); choice(2, p=[nan, 1])
choice(2, p=[[0.5, 0.5]]); choice(3, 2, False, [1, 0, 0]); choice(2, p=1.0); shuffle(3); shuffle((1, 2))
shuffle(np.array(1)); shuffle(np.broadcast_to(1, 3)); permutation(2.5); permutation("ab")
"""
REFUSED_BY_GENERATOR = """
integers(0); integers(3, 3); integers(3, 2, endpoint=True); integers([1, 5], 4); integers(2**63 + 1); integers(nan)
integers(-1, 2, dtype="u1"); integers(257, dtype="u1"); integers(256, dtype="u1", endpoint=True); integers(inf)
integers(3, dtype=bool); integers(3, dtype=float); integers([1, 2], size=3); integers(None); uniform(1, 0)
random(dtype=int); random(dtype="f2"); standard_normal(dtype=complex); negative_binomial(1, 0)
negative_binomial(1e18, 1e-3); hypergeometric(10**9, 1, 1); multinomial(1, []); multinomial(1, 1.0)
multinomial([1, 2], [[1]] * 3); multivariate_normal([0], [[-1]], method="cholesky"); choice([1, 2], axis=1)
multivariate_normal([0], [[1]], method="qr"); permutation([1, 2], axis=1); shuffle([1, 2], axis=1)
shuffle(np.ones(2), axis=1); permuted([1, 2], axis=1)
"""
REFUSED_BY_LEGACY = """
randint(0); randint(2, 1); randint(3, dtype=float); rand(-1); rand((2, 3)); randn(1.5); choice([[1, 2]]); seed(-1)
seed(1.5); seed("a"); seed(2**32); seed([]); seed([[1, 2]]); set_state(3); set_state({})
"""
ACCEPTED = """
random(); random(()); random(0); random([2, 3]); random(np.int8(2)); random((2, 0, 3)); normal(); normal([1, 2])
normal([[1], [2]], [1, 2, 3]); normal([1, 2], size=(3, 2)); normal([], 1); normal(np.float32(1), True); normal(0, nan)
choice(5); choice(5, ()); choice(0, 0); choice([], (2, 0)); choice([1.5, 2.5], (2, 3)); choice(range(4), 4, False)
choice(4, None, False); choice(4, (), False); choice(4, (2, 2), False); choice(np.array(3), 2); choice(["a", "bc"], 3)
choice([None, {}], 2); choice(2, p=[0.5, 0.5]); choice(2, (3, 1), p=np.float32([0.1, 0.9])); choice([True], 2)
permutation(0); permutation(-1); permutation(np.int8(3)); permutation([[1.5, 2]]); permutation(["a", "b"])
permutation([]); permutation(range(3))
"""
ACCEPTED_BY_GENERATOR = """
integers(5); integers(5.5); integers(0, size=0); integers([1, 2], [[5], [6]]); integers(3, 3, 2, endpoint=True)
integers(np.int8(-3), np.uint64(4)); choice(np.ones((3, 2))); choice(np.ones((3, 2)), (4, 5), axis=1)
permutation(np.ones((3, 2)), axis=-1); permuted(np.ones((3, 2))); permuted(np.ones((3, 0)), axis=1)
"""
ACCEPTED_BY_LEGACY = "rand(); rand(2, 3); randn(); randn(0, 2); randint(5); randint(2, 5, (2, 1)); random_sample(2)"


def outcome(generator, call):
    try:
        result = eval(f"generator.{call}", {**NAMES, "generator": generator})
    except Exception as error:
        return type(error)
    return np.shape(result), np.asarray(result).dtype


def compare(kind, calls, *, refused):
    ours, theirs = getattr(xp.random, kind)(0), getattr(np.random, kind)(0)
    wrong = {}
    for call in calls.strip().replace("\n\n", "\n").replace("\n", "; ").split("; "):
        before = ours.__getstate__()
        actual, expected = outcome(ours, call), outcome(theirs, call)
        if not refused:
            agrees = actual == expected and isinstance(expected, tuple)
        else:
            agrees = isinstance(actual, type) and expected in actual.__mro__ and ours.__getstate__() == before
        if not agrees:
            wrong[call] = actual, expected
    assert not wrong, str(wrong)


@pytest.mark.parametrize(
    ("kind", "more"), [("default_rng", REFUSED_BY_GENERATOR), ("RandomState", REFUSED_BY_LEGACY)], ids=["new", "legacy"]
)
def test_a_bad_call_raises_as_in_numpy_and_draws_nothing(kind, more):
    compare(kind, REFUSED + more, refused=True)


@pytest.mark.parametrize(
    ("kind", "more"),
    [("default_rng", ACCEPTED_BY_GENERATOR), ("RandomState", ACCEPTED_BY_LEGACY)],
    ids=["new", "legacy"],
)
def test_shapes_and_dtypes(kind, more):
    compare(kind, ACCEPTED + more, refused=False)


@pytest.mark.parametrize("seed", [-1, [1, -1], 1.5, "a", np.ones(2)], ids=repr)
def test_a_bad_seed(seed):
    with pytest.raises((TypeError, ValueError)) as expected:
        np.random.default_rng(seed)
    with pytest.raises(expected.type):
        xp.random.default_rng(seed)


def test_the_parameters_of_stridex_arrays_are_checked_too():
    with pytest.raises(ValueError, match="scale must not be negative, got -2"):
        xp.random.default_rng(0).normal(0, xp.asarray([1, -2]))


@pytest.mark.parametrize("kind", ["Generator", "RandomState"])
def test_methods_have_numpys_parameters(kind):
    ours, theirs = getattr(xp.random, kind), getattr(np.random, kind)
    names = {name for name in dir(theirs) if not name.startswith("_")}
    absent = {name for name in names if not hasattr(ours, name)}
    assert absent <= {"bit_generator", "multivariate_hypergeometric", "random_integers", "tomaxint"}
    for name in absent:
        with pytest.raises(AttributeError, match="not offered"):
            getattr(ours(0), name)
    for name in names - absent - {"rand", "randn"}:
        try:
            expected = inspect.signature(getattr(theirs, name))
        except ValueError:  # an older NumPy does not record them
            continue
        assert list(inspect.signature(getattr(ours, name)).parameters) == list(expected.parameters), name


def test_numpys_bit_generators_are_refused_with_a_way_out():
    with pytest.raises(AttributeError, match="default_rng"):
        xp.random.PCG64  # noqa: B018
    with pytest.raises(TypeError, match="integer seed"):
        xp.random.default_rng(np.random.PCG64(0))
