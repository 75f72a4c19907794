"""A kernel that is its own twin could be wrong on both executors at once, so each is also compared with NumPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from twin_cases import case
from twin_checks import assert_agree, ordinary_values, run_kernels, run_twin

import stridex as xp
from stridex._core.dtypes import float64, int64
from stridex._host.table import SHARED, TWINS
from stridex._kernels import (
    casts,
    covariance,
    creation,
    differences,
    fourier,
    histograms,
    manipulation,
    matrices,
    numpy_elementwise,
    products,
    quantiles,
    reductions,
)
from stridex._kernels.namespace import HOST, XLA, namespace_of
from stridex._kernels.rules import own_rules

X, Y = ordinary_values((4, 5), float64), ordinary_values((4, 5), float64, 1)
MASK = (Y > 0) | (np.arange(5) == 2)
HOLED, SPARSE = np.where(MASK, X, np.nan), np.where(X > -1.5, X, 0)
KNOTS, PLACES = np.array([-1.5, -1, 0.25, 1, 1.5]), np.array([0, 7, 19, 11])
ROWS, FLOAT, INT = {"axis": (1,), "keepdims": False}, {"dtype": float64}, {"dtype": int64}
MASKED = {**ROWS, "where": MASK}

# For each kernel, a call and NumPy's answer.
CALLS = {
    casts.identity: (case(X), X),
    covariance.correlation: (case(X, Y, **FLOAT), np.corrcoef(X, Y)),
    covariance.covariance: (
        case(np.arange(5), KNOTS + 2, X, Y, ddof=1, **FLOAT),
        np.cov(X, Y, fweights=np.arange(5), aweights=KNOTS + 2),
    ),
    creation.arange: (case(0.5, 0.25, length=6, **FLOAT), np.arange(0.5, 2, 0.25)),
    creation.copies: (case(X, Y), [X, Y]),
    creation.linspace: (case(-3.0, X[0], num=7, endpoint=True, working=float64, **FLOAT), np.linspace(-3, X[0], 7)),
    differences.gradients: (
        case(X, 0.5, KNOTS, axes=(0, 1), edge_order=2, **FLOAT),
        np.gradient(X, 0.5, KNOTS, edge_order=2),
    ),
    differences.interpolate: (
        case(X, KNOTS, Y[0], -9.0, None, common=float64, index_dtype=int64, **FLOAT),
        np.interp(X, KNOTS, Y[0], left=-9),
    ),
    differences.is_close: (case(HOLED, Y, 0.5, 0.3, equal_nan=False, **FLOAT), np.isclose(HOLED, Y, 0.5, 0.3)),
    differences.joined_diff: (case(1.0, X, main=1, n=2, axis=1, **FLOAT), np.diff(X, 2, prepend=1)),
    fourier.frequencies: (case(0.3, n=6, half=False, **FLOAT), np.fft.fftfreq(6, 0.3)),
    histograms.binned_counts: (
        case(np.abs(Y), X, KNOTS, density=True, index_dtype=int64, **FLOAT),
        np.histogram(X, KNOTS, density=True, weights=np.abs(Y))[0],
    ),
    histograms.even_edges: (case(2.0, 2.0, count=7, nearest=False), np.histogram_bin_edges([2.0], 7)),
    manipulation.coordinates: (case(PLACES, 5, **INT), np.unravel_index(PLACES, (4, 5))),
    manipulation.flat_positions: (
        case(PLACES, -PLACES, shape=(9, 5), modes=("clip", "wrap"), **INT),
        np.ravel_multi_index((PLACES, -PLACES), (9, 5), ("clip", "wrap")),
    ),
    manipulation.grid: (case(np.arange(2), np.arange(3), **INT), list(np.indices((2, 3)).reshape(2, -1))),
    manipulation.rewrapped: (case(PLACES - 9, period=20, wrap=True), (PLACES - 9) % 20),
    manipulation.unravel: (case(PLACES, shape=(2, 2, 5), **INT), np.unravel_index(PLACES, (2, 2, 5))),
    matrices.power: (case(X[:, :4] / 2, n=5), np.linalg.matrix_power(X[:, :4] / 2, 5)),
    matrices.vector_norm: (case(X, ord=3, **MASKED, **FLOAT), np.linalg.norm(X * MASK, 3, axis=1)),
    numpy_elementwise.make_finite: (case([np.nan, np.inf, -np.inf, 4], 1, 2, 3), np.array([1.0, 2, 3, 4])),
    products.weighted_sum: (case(X, Y[:1], conjugate=False, **ROWS, **FLOAT), X @ Y[0]),
    quantiles.quantiles: (
        case(HOLED, [0, 0.3, 1], method="hazen", skip_nan=True, **ROWS, **FLOAT),
        np.nanquantile(HOLED, [0, 0.3, 1], 1, method="hazen"),
    ),
    reductions.count_nonzero: (case(SPARSE, **ROWS, **INT), np.count_nonzero(SPARSE, 1)),
    reductions.every: (case(SPARSE, **MASKED), SPARSE.all(1, where=MASK)),
    reductions.extreme_or_nan: (case(X, highest=False, **MASKED), np.nanmin(HOLED, 1)),
    reductions.largest: (case(X, **MASKED), np.nanmax(HOLED, 1)),
    reductions.mean: (case(X, **MASKED, **FLOAT), X.mean(1, where=MASK)),
    reductions.position_among_numbers: (case(HOLED, highest=True, **ROWS, **INT), (np.nanargmax(HOLED, 1), np.False_)),
    reductions.position_of_extreme: (case(X, highest=False, **ROWS, **INT), X.argmin(1)),
    reductions.product: (case(X, **MASKED, **FLOAT), X.prod(1, where=MASK)),
    reductions.running: (
        case(X, axis=1, multiply=False, include_initial=True, **FLOAT),
        np.cumulative_sum(X, axis=1, include_initial=True),
    ),
    reductions.smallest: (case(X + 1j * Y, **ROWS), (X + 1j * Y).min(1)),
    reductions.some: (case(X > 1, **MASKED), (X > 1).any(1, where=MASK)),
    reductions.total: (case(X, **MASKED, **FLOAT), X.sum(1, where=MASK)),
    reductions.variance: (case(X + 1j * Y, 1, root=True, **ROWS, dtype=np.dtype(complex)), (X + 1j * Y).std(1, ddof=1)),
    reductions.weighted_mean: (case(X, Y + 3, **ROWS, **FLOAT), (*np.average(X, 1, Y + 3, True), np.False_)),
}


def test_every_shared_kernel_has_a_call():
    assert SHARED.keys() <= CALLS.keys()


@pytest.mark.parametrize("kernel", CALLS, ids=lambda kernel: kernel.__name__)
def test_both_executors_give_numpys_answer(kernel):
    (operands, options), expected = CALLS[kernel]
    with jax.enable_x64(True):
        (compiled,) = run_kernels([(kernel, operands, options)])
    assert_agree(jax.tree.map(np.asarray, compiled), expected, scale=4)
    assert_agree(run_twin(TWINS[kernel].function, *operands, **options), expected, scale=4)


def test_an_ndarray_in_a_kernel_that_xla_runs_is_a_constant():
    assert namespace_of(X) is namespace_of(X[0, 0]) is HOST
    assert namespace_of(jnp.zeros(2)) is XLA
    with own_rules():
        assert namespace_of(X) is XLA


def test_a_traced_operand_may_follow_an_ndarray_when_jit_is_disabled():
    def line(heights):
        return np.interp(0.25, xp.asarray([0.0, 1.0]), xp.asarray(heights)).to_jax()

    with jax.disable_jit():
        np.testing.assert_allclose(jax.grad(line)(jnp.array([2.0, 6.0])), [0.75, 0.25])
