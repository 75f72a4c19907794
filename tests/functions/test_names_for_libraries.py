"""The NumPy names that the namespace has beyond the standard."""

import warnings

import jax
import numpy as np
import pytest
from helpers import count_compilations

import stridex as xp

M = np.random.default_rng(1).standard_normal((3, 6))
GAPS = np.where(M > 0.6, np.nan, M)
GAPS[1] = np.nan
K = np.array([4, 0, 4, 1, 9, 2], dtype=np.int8)


def check(name, x, *args, **kwargs):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = np.asarray(getattr(np, name)(x, *args, **kwargs))
    actual = getattr(xp, name)(xp.asarray(x), *args, **kwargs)
    assert isinstance(actual, xp.Array)
    np.testing.assert_allclose(actual.to_numpy(), expected, rtol=1e-6 if x.itemsize < 8 else 1e-12, strict=True)


@pytest.mark.parametrize("name", ["sum", "prod", "min", "max", "mean", "var", "std", "median", "cumsum", "cumprod"])
def test_nan_reductions(name):
    check(f"nan{name}", GAPS, 1)
    check(f"nan{name}", K)


def test_nanvar_needs_more_numbers_than_ddof():
    check("nanvar", GAPS.astype(np.float32), 0, ddof=1, keepdims=True)


def test_nanargmax_of_nothing():
    with pytest.raises(ValueError, match="All-NaN"):
        xp.nanargmax(xp.asarray(GAPS), 1)
    assert jax.jit(lambda x: xp.nanargmin(x, 1))(xp.asarray(GAPS))[1] == -1


@pytest.mark.parametrize(
    "method",
    [
        "linear",
        "lower",
        "higher",
        "nearest",
        "midpoint",
        "inverted_cdf",
        "averaged_inverted_cdf",
        "closest_observation",
        "hazen",
        "weibull",
        "interpolated_inverted_cdf",
        "median_unbiased",
        "normal_unbiased",
    ],
)
def test_quantile_methods(method):
    check("quantile", K, [*np.linspace(0, 1, 21).tolist(), 1 / 3, 5 / 12], method=method)


def test_median_beside_infinities_and_nan():
    check(
        "median", np.array([[1, np.inf, np.inf, 2, np.inf, np.inf], [0, 1, 2, 3, 4, np.nan], [-np.inf, *M[0, 1:]]]), 1
    )


@pytest.mark.compiled
def test_quantile_is_one_kernel_for_every_fraction():
    x = xp.asarray(np.arange(11.0))
    with count_compilations() as compilations:
        assert [float(xp.quantile(x, q)) for q in (0.1, 0.25, 1)] == [1, 2.5, 10]
    assert compilations.count == 1


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("constant", {"constant_values": np.nan}),
        ("constant", {"constant_values": ((0.1, 2), (3, 4))}),
        ("edge", {}),
        ("wrap", {}),
        ("reflect", {}),
        ("reflect", {"reflect_type": "odd"}),
        ("symmetric", {"reflect_type": "odd"}),
        ("linear_ramp", {"end_values": (1, 2)}),
        ("mean", {"stat_length": 2}),
    ],
)
def test_pad(mode, options):
    check("pad", M, ((1, 0), (20, 17)), mode, **options)


@pytest.mark.parametrize("edge_order", [1, 2])
def test_gradient(edge_order):
    check("gradient", M, np.cumsum(K + 1), axis=1, edge_order=edge_order)
    check("gradient", K, 0.5, edge_order=edge_order)


def test_einsum_views():
    x = xp.asarray(M)
    xp.einsum("...j->j...", x)[0] = 5.0
    assert x[:, 0].tolist() == [5.0] * 3
    with pytest.raises(ValueError, match="read-only"):
        xp.einsum("ii->i", x[:, :3])[0] = 1.0


def test_numpys_ways_of_naming_axes():
    check("cross", M, M[::-1], axis=0)
    check("transpose", M)
    x = xp.asarray(M)
    assert xp.shares_memory(xp.transpose(x, (1, 0)), x)


def test_counting():
    check("bincount", K, minlength=12)
    check("bincount", K, M[0])
    check("bincount", K[:0])


def test_a_traced_flat_index_is_never_clamped():
    rows, _ = jax.jit(lambda i: xp.unravel_index(i, (2, 3)))(xp.asarray([5, 6, -1]))
    assert rows.tolist() == [1, 2, 2]


@pytest.mark.parametrize(
    ("error", "match", "job"),
    [
        (ValueError, "negative", lambda x: xp.pad(x, -1)),
        (TypeError, "integers", lambda x: xp.pad(x, 1.5)),
        (ValueError, "does not take", lambda x: xp.pad(x, 1, "edge", constant_values=1)),
        (ValueError, "mode must be", lambda x: xp.pad(x, 1, "mirror")),
        (ValueError, r"\[0, 1\]", lambda x: xp.quantile(x, 50)),
        (ValueError, "method must be", lambda x: xp.quantile(x, 0.5, method="best")),
        (np.exceptions.AxisError, "axis 2", lambda x: xp.nanmean(x, 2)),
        (ValueError, "1-d", xp.bincount),
        (TypeError, "integers", lambda x: xp.unravel_index(x, (2, 3))),
        (ValueError, "axis's length", lambda x: xp.gradient(x, [1, 2], axis=0)),
    ],
)
def test_bad_arguments(error, match, job):
    with pytest.raises(error, match=match):
        job(xp.asarray(M))
