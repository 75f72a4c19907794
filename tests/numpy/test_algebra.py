"""Operations with two spellings give one answer, and those that `jax.numpy` computes keep NumPy's checks."""

import pickle

import jax
import numpy as np
import pytest
from numpy_examples import M, N, Z
from numpy_oracle import assert_close

import stridex as xp


@pytest.mark.parametrize("cross", [xp.cross, xp.linalg.cross, np.cross, np.linalg.cross])
def test_cross_keeps_the_digits_of_a_list_beside_64_bits(cross):
    with jax.enable_x64(False):
        result = cross(xp.asarray(np.float64([0, 0, 1])), [0.1, 0.3, 0.0])
    assert result.tolist() == [-0.3, 0.1, 0.0]


def test_cross_is_laid_out_as_in_numpy():
    result, expected = xp.linalg.cross(xp.asarray(M), xp.asarray(N), axis=0), np.linalg.cross(M, N, axis=0)
    assert_close(result, expected)
    assert result.strides == expected.strides


@pytest.mark.parametrize("trace", [xp.linalg.trace, np.trace])
def test_trace_is_the_sum_of_the_diagonal(trace):
    x = xp.asarray(np.diag(np.float16([2048, 1, 1, 1, 1])))
    assert float(trace(x)) == 2052
    assert float(trace(x, offset=10**12)) == 0


def test_a_result_is_pickled_under_its_public_name():
    data = pickle.dumps(xp.linalg.svd(xp.eye(2)))
    assert b"stridex.linalg" in data
    assert type(pickle.loads(data)) is xp.linalg.SVDResult


def test_cov_of_complex_data_with_both_weights():
    weights = {"fweights": np.arange(1.0, Z.size + 1), "aweights": np.linspace(1, 2, Z.size)}
    assert_close(np.cov(xp.asarray(Z.ravel()), **weights), np.cov(Z.ravel(), **weights))


def test_what_numpy_rejects_is_rejected():
    x = xp.asarray([1.0, 2.0])
    with pytest.raises(ValueError, match="cannot be negative"):
        np.cov(x, aweights=[1, -1])
    with pytest.raises(TypeError, match="whole numbers"):
        np.cov(x, fweights=[1, 1.5])
    with pytest.raises(TypeError, match="real numbers"):
        np.i0(x * 1j)


@pytest.mark.parametrize("spelling", [np, xp.special])
def test_i0_and_sinc_are_accurate_in_half_precision(spelling):
    for name, values in (("i0", np.float16([0.1, 11.5, 13])), ("sinc", np.float16([0.1, 30.3, 1000.5]))):
        result = getattr(spelling, name)(xp.asarray(values))
        assert result.dtype == xp.float16
        np.testing.assert_allclose(result.to_numpy(), getattr(np, name)(values.astype(np.float64)), rtol=1e-3)


@pytest.mark.parametrize("i0", [np.i0, xp.special.i0])
def test_i0_is_flat_at_zero(i0):
    assert float(jax.grad(lambda x: i0(x).to_jax())(xp.asarray(0.0))) == 0
