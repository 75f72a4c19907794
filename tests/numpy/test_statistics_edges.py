"""Statistics at their edges, against NumPy: validation, empty axes, infinities, and arguments wider than the data."""

import jax
import numpy as np
import pytest
from numpy_oracle import Call, assert_close, assert_like_numpy

import stridex as xp
import stridex.numpy as sx

INF, NAN = np.inf, np.nan
M = np.array([[0.5, -1.0, 2.0, 4.0], [1.5, 3.0, -2.0, 0.25]])
V, K, F = M[0], np.array([3, 1, 4, 1]), np.float32([0.1, 0.2, 0.3, 0.7])
SKEWED = np.random.default_rng(0).exponential(size=64)
ODD = np.array([2**24 + 1])  # the first integer that float32 rounds
WEIGHTED = {"method": "inverted_cdf"}

CASES = {
    "cov without freedom": (np.cov, Call(M, ddof=5)),
    "cov of a fractional ddof": (np.cov, Call(M, ddof=1.5)),
    "cov of one observation": (np.cov, Call(M[:1], rowvar=False)),
    "cov of no variables": (np.cov, Call(M[:0])),
    "cov of three axes": (np.cov, Call(M[None])),
    "cov by both weights": (np.cov, Call(M + 1j * M[::-1], fweights=K, aweights=abs(V), ddof=2)),
    "cov without weight": (np.cov, Call(M, aweights=0 * K)),
    "corrcoef of a lone row": (np.corrcoef, Call(M.T, M[:1], rowvar=False)),
    "corrcoef of one variable": (np.corrcoef, Call(V)),
    "histogram over a wider range": (np.histogram, Call(F, 2, np.array([0.1, 0.7]))),
    "histogram of integers among narrow floats": (np.histogram, Call(ODD, np.float32([0, 2**24]))),
    "histogram of too narrow a range": (np.histogram, Call(np.array([1, 1 + 2e-16]))),
    "histogram by an unknown rule": (np.histogram, Call(V, "best")),
    "histogram by a rule and weights": (np.histogram, Call(V, "auto", weights=V)),
    "histogram of nothing in range": (np.histogram, Call(V, "auto", (7, 8))),
    "histogram of few integers": (np.histogram_bin_edges, Call(np.tile(K, 16), "sqrt")),
    "edges with misshapen weights": (np.histogram_bin_edges, Call(V, weights=M)),
    "histogramdd over Python's floats": (np.histogramdd, Call([F], 2, [(0.1, 0.3)])),
    "histogramdd of less than a bin": (np.histogramdd, Call(M.T, [1, 0.5])),
    "histogramdd of three axes": (np.histogramdd, Call(M[None])),
    "digitize of integers among narrow floats": (np.digitize, Call(ODD, np.float32([2**24]), True)),
    "searchsorted for a Python float": (np.searchsorted, Call(F, 0.7)),
    "quantile at whole levels": (np.quantile, Call(K + 2**60, [0, 1])),
    "percentile at whole levels": (np.percentile, Call(F, [0, 30])),
    "percentile into one element": (np.percentile, Call(V, 30, out=np.zeros(1))),
    "quantile by overflowing weights": (np.quantile, Call(V, 0.5, weights=np.full(4, 1e308), **WEIGHTED)),
    "nanquantile with weight on NaN only": (np.nanquantile, Call(np.array([1, NAN]), 0.5, weights=[0, 1], **WEIGHTED)),
    "nanmean into integers": (np.nanmean, Call(V, out=np.zeros((), int))),
    "interp from an infinite knot": (np.interp, Call(V, [-INF, 1.0], [0.0, 10.0])),
    "interp between infinite knots": (np.interp, Call(V, [-INF, INF], [0.0, 10.0])),
    "interp from an infinite point": (np.interp, Call(V, [-INF, 1.0], [-INF, 10.0])),
    "interp from a NaN knot": (np.interp, Call(np.full(4, 0.5), [NAN, 1.0], [0.0, 10.0])),
    "interp to a complex infinity": (np.interp, Call(V, [0.0, 1.0], [1j, INF])),
    "interp with no period": (np.interp, Call(V, [0, 1], [0, 1], period=np.array(0))),
    "interp with a complex end": (np.interp, Call(V, [0, 1], [0, 1], left=np.array(1j))),
    "interp with several ends": (np.interp, Call(V, [0, 1], [0, 1], left=V)),
    "gradient across NaN": (np.gradient, Call(np.array([1, NAN, 2, 3]), np.arange(4))),
    "gradient beside an infinity": (np.gradient, Call(np.array([1, INF, 2, 3]), np.array([0, 1, 3, 4]))),
    "ptp of a scalar": (np.ptp, Call(np.array(1.0), 0)),
}


@pytest.fixture(autouse=True)
def numpys_dtypes():
    with jax.enable_x64(True):
        yield


@pytest.mark.parametrize("name", CASES)
def test_an_edge_is_numpys(name):
    assert_like_numpy(*CASES[name])


@pytest.mark.parametrize("rule", ["auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges"])
def test_a_rule_finds_numpys_bins(rule, executor):
    for ends in (None, (0.5, 9)) if executor == "host" else (None,):
        assert_like_numpy(np.histogram_bin_edges, Call(SKEWED, rule, ends))


def test_a_rule_needs_values():
    with pytest.raises(xp.DataDependentShapeError, match="bins='auto'"):
        xp.jit(lambda x: np.histogram(x, "auto"), strict=True)(xp.asarray(V))


def test_misshapen_weights_of_a_covariance_are_refused():
    with pytest.raises(RuntimeError, match="each of 4 observations"):
        np.cov(xp.asarray(M), fweights=K[:2])


def test_a_quantile_beside_an_infinity_is_infinite():
    levels = [0.1, 0.2, 0.6, 0.9]
    assert np.quantile(xp.asarray([-INF, 1, INF, INF]), levels).tolist() == [-INF, -INF, INF, INF]


@pytest.mark.parametrize("cache", [False, True])
def test_vectorize_keeps_a_narrow_dtype(cache):
    def run(module):
        calls = []
        return module.vectorize(lambda v: calls.append(v) or v + v, cache=cache)(K.astype(np.int16)), len(calls)

    assert_close(run(sx), run(np))


def test_vectorize_reads_its_otypes_at_the_call():
    function = sx.vectorize(abs)
    function.otypes = "f"
    assert_close(function(M[:0]), np.zeros((0, 4), np.float32))
