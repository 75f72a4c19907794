"""What a function refuses eagerly for its values, it refuses in compiled code, with the same class of error."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.linalg import LinAlgError
from twins import compiled, ours

import stridex as xp
import stridex.numpy as snp

A, NAN, INF = np.array, np.nan, np.inf
X = A([3.0, -1.0, 4.0])
GOOD, SINGULAR, NOT_FINITE = A([[2.0, 1], [1, 2]]), np.ones((2, 2)), A([[NAN, 0], [0, 1]])
INDEFINITE = A([[1.0, 2], [2, 1]])


def assert_close(actual, expected):
    if isinstance(expected, tuple):
        for one, other in zip(actual, expected, strict=True):
            assert_close(one, other)
    else:
        assert np.shape(actual) == np.shape(expected)
        np.testing.assert_allclose(np.asarray(actual), np.asarray(expected), rtol=1e-5, atol=1e-6)


def assert_as_eager(function, good, *bad):
    """Each of `bad` is a class of error and the arguments. A failure must leave no mark on the call after it."""
    jitted = compiled(function)
    for error, *args in bad:
        for each in (function, jitted):
            with pytest.raises(error) as caught:
                each(*ours(*args))
            assert caught.type is error
    assert_close(jitted(*ours(*good)), function(*ours(*good)))


def placed(x, mask):
    snp.place(x, mask, [])
    return x


OF_A_SELECTION = {
    "max": lambda x: x.max(),
    "min of integers": lambda x: xp.min(x.astype(int)),
    "argmax": xp.argmax,
    "ptp": snp.ptp,
    "nanmin": xp.nanmin,
    "nanargmax": xp.nanargmax,
    "nanargmin of integers": lambda x: xp.nanargmin(x.astype(int)),
    "norm": lambda x: xp.linalg.vector_norm(x, ord=-INF),
    "fold": np.subtract.reduce,
    "quantile": lambda x: xp.quantile(x, 0.5, method="lower"),
}


@pytest.mark.parametrize("name", OF_A_SELECTION)
def test_empty_selection(name):
    assert_as_eager(lambda x: OF_A_SELECTION[name](x[x > 0]), [X], (ValueError, -abs(X)))


def test_reductions_that_accept_no_elements():
    def f(m, k):
        return m[k:].max(axis=1), snp.max(m[k:], initial=-9), np.subtract.reduce(m[k:, 0], initial=1)

    assert_as_eager(f, [GOOD, 2])


CASES = {
    "empty slice": (lambda m, k: m[k:].min(axis=0), [GOOD, 1], (ValueError, GOOD, 2)),
    "average of nothing": (lambda x, k: snp.average(x[k:], weights=x[k:]), [X, 1], (ZeroDivisionError, X, 3)),
    "take from nothing": (lambda x, k: xp.take(x[k:], [7], mode="wrap"), [X, 1], (IndexError, X, 3)),
    "put nothing": (lambda x, k: snp.put(x, [0, 1], x[k:]) or x, [X, 3]),
    "cholesky": (xp.linalg.cholesky, [GOOD], (LinAlgError, INDEFINITE)),
    "inv": (snp.linalg.inv, [GOOD], (LinAlgError, SINGULAR)),
    "solve": (lambda a: xp.linalg.solve(a, a[0]), [GOOD], (LinAlgError, SINGULAR)),
    "svdvals": (xp.linalg.svdvals, [GOOD], (LinAlgError, NOT_FINITE)),
    "all NaN": (xp.nanargmin, [A([NAN, 1])], (ValueError, A([NAN, NAN]))),
    "chkfinite": (snp.asarray_chkfinite, [GOOD], (ValueError, NOT_FINITE)),
    "sorter": (lambda s: xp.searchsorted(X, 0.0, sorter=s), [A([1, 0, 2])], (ValueError, A([1, 0, 3]))),
    "digitize": (lambda bins: snp.digitize(X, bins), [A([4.0, 2, 0])], (ValueError, X)),
    "kth": (lambda x, k: snp.partition(x, k), [X, -3], (ValueError, X, 3), (ValueError, X, -4)),
    "kth of a selection": (lambda x: snp.partition(x[x > 0], 2), [abs(X)], (ValueError, X)),
    "kth of nothing": (lambda x: snp.partition(x[x > 0], 2), [-abs(X)]),
    "average": (lambda w: snp.average(X, weights=w), [X], (ZeroDivisionError, A([1.0, -1, 0]))),
    "period": (lambda p: snp.interp(X, [0, 1], [1, 2], period=p), [2.0], (ValueError, 0.0)),
    "cov": (
        lambda w: snp.cov(X, fweights=w),
        [A([1.0, 2, 0])],
        (TypeError, A([1.5, 2, 0])),
        (ValueError, X),
        (ZeroDivisionError, 0 * X),
    ),
    "geomspace": (lambda a: snp.geomspace(1, a, 3), [4.0], (ValueError, 0.0)),
    "bincount": (lambda k: xp.bincount(k[k < 2], length=2), [A([1, 5])], (ValueError, A([1, -1]))),
    "edges": (lambda bins: snp.histogram_bin_edges(X, bins), [A([0.0, 1, 1])], (ValueError, X)),
    "range": (
        lambda x: snp.histogram_bin_edges(x, 4),
        [A([0, 1], "f4")],
        (ValueError, A([0, INF], "f4")),
        (ValueError, A([2**23, 2**23 + 1], "f4")),
    ),
    "unravel": (lambda k: xp.unravel_index(k, (2, 3)), [5], (ValueError, 6), (ValueError, -1)),
    "ravel": (lambda k: snp.ravel_multi_index((k, k), (2, 3)), [A([1, 0])], (ValueError, A([1, 2]))),
    "choose": (
        lambda k: xp.choose(k, [X, -X]),
        [A([0, 1, 0])],
        (ValueError, A([0, -1, 0])),
        (ValueError, A([2, 0, 0])),
    ),
    "levels": (lambda q: snp.percentile(X, q), [100.0], (ValueError, 101.0), (ValueError, NAN)),
    "quantile weights": (
        lambda x, w: snp.nanquantile(x, 0.5, method="inverted_cdf", weights=w),
        [X, abs(X)],
        (ValueError, X, X),
        (ValueError, A([NAN, 1, 2]), A([1.0, 0, 0])),
    ),
    "place": (placed, [X, X > 9], (ValueError, X, X > 0)),
    "masked_scatter": (lambda mask: xp.masked_scatter(X, mask, [7.0]), [X < 0], (ValueError, X > 0)),
}


@pytest.mark.parametrize("name", CASES)
def test_bad_values(name):
    assert_as_eager(*CASES[name])


DRAWS = {
    "empty range": (lambda rng, n: rng.integers(0, n, 2), [1], (ValueError, 0)),
    "endpoint": (lambda rng, k: rng.integers(k, 3, endpoint=True), [A([3, 0])], (ValueError, A([4, 0]))),
    "narrow": (
        lambda rng, a, b: rng.integers(a, b, dtype=np.uint8),
        [0, 256],
        (ValueError, -1, 5),
        (ValueError, 0, 257),
        (ValueError, 0, 2**40),
    ),
    "whole range": (
        lambda rng, k: rng.integers(k, [2**32, 5], dtype=np.uint32),
        [A([2**32 - 1, 4], "u4")],
        (ValueError, A([0, 5], "u4")),
    ),
    "float bound": (lambda rng, n: rng.integers(n), [2.5], (ValueError, NAN), (OverflowError, INF)),
    "scale": (lambda rng, s: rng.normal(0, s), [0.0], (ValueError, -1.0)),
    "uniform": (lambda rng, b: rng.uniform(0, b), [1.0], (ValueError, -1.0), (OverflowError, INF)),
    "choice": (
        lambda rng, p: rng.choice(3, 2, replace=False, p=p),
        [A([0.5, 0.5, 0])],
        (ValueError, A([0.5, 0.4, 0])),
        (ValueError, A([1.0, 0, 0])),
    ),
    "covariance": (
        lambda rng, cov: rng.multivariate_normal([0, 0], cov, 0, check_valid="raise"),
        [SINGULAR],
        (ValueError, INDEFINITE),
        (LinAlgError, NOT_FINITE),
    ),
    "covariance by cholesky": (
        lambda rng, cov: rng.multivariate_normal([0, 0], cov, 0, method="cholesky"),
        [GOOD],
        (LinAlgError, SINGULAR),
    ),
}


@pytest.mark.parametrize("name", DRAWS)
def test_bad_parameters_of_draws(name):
    function, *cases = DRAWS[name]
    assert_as_eager(lambda *args: function(xp.random.default_rng(0), *args), *cases)


@jax.enable_x64(True)
def test_bad_seed():
    assert_as_eager(lambda seed: xp.random.RandomState(seed).rand(), [1], (ValueError, -1), (ValueError, 2**32))


@jax.enable_x64(False)
def test_chances_in_32_bits_are_summed_without_rounding():
    def draw(n, p):
        xp.random.default_rng(0).multinomial(n, p, size=0)
        return n

    p = np.append(np.random.default_rng(0).dirichlet(np.ones(500)), 0).astype("f4")
    assert_as_eager(draw, [1, p], (ValueError, 1, p * np.float32(1 + 1e-6)), (ValueError, 1, -p), (ValueError, -1, p))


def test_residuals_are_empty_without_full_rank():
    residuals = compiled(lambda a: snp.linalg.lstsq(a, X)[1])
    for a in (np.vander(X, 2), np.ones((3, 2))):
        assert_close(residuals(xp.asarray(a)), np.linalg.lstsq(a, X)[1])


def test_failure_in_a_later_pass_and_none_on_the_path_not_taken():
    def f(x, n):
        total = 0.0
        for i in range(n):
            total += x[i:].max()
        if (x > 9).any():
            total += x[x > 9].min()
        return total

    assert_as_eager(f, [X, 3], (ValueError, X, 4))


def test_nothing_is_checked_that_ranges_or_known_values_prove():
    def f(x):
        rng, total = xp.random.default_rng(0), snp.average(x, weights=[1, 2, 3])
        total += snp.histogram_bin_edges(x, 4, (0, 1))[1] + snp.geomspace(1, 2, 3)[1]
        for i in range(len(x)):
            total += x[i:].max() + x[: i + 1].argmin() + xp.unravel_index(i, (2, 2))[0]
            total += rng.integers(i, len(x)) + rng.normal(0, i)
        return total

    def program(function):
        return str(jax.make_jaxpr(compiled(function, check_bounds=True))(xp.asarray(X)))

    assert "callback" not in program(f)
    assert "callback" in program(lambda x: x[x > 0].max())


@jax.enable_x64(True)
def test_grad_and_vmap_pass_through_checks():
    def loss(a):
        noise = xp.random.default_rng(0).normal(0, a[0, 0])
        return (xp.linalg.inv(a).sum() + a[a > 1].max() + snp.average(a[0], weights=a[1]) + noise).to_jax()

    def transformed(function):
        return jax.vmap(jax.value_and_grad(lambda a: function(xp.asarray(a))))

    checked, batch = transformed(compiled(loss, check_bounds=True)), jnp.stack([GOOD, GOOD + np.eye(2)])
    assert_close(checked(batch), jax.jit(transformed(loss))(batch))
    with pytest.raises(LinAlgError):
        checked(batch.at[1].set(2))


def test_jax_jit_checks_nothing():
    f = jax.jit(lambda a: (a[a > 9].max(), xp.linalg.cholesky(a)[1, 1], xp.nanargmax(a * NAN)))
    np.testing.assert_array_equal([each.item() for each in f(xp.asarray(INDEFINITE, float))], [-INF, NAN, -1])
