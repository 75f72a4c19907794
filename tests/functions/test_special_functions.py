"""`stridex.special` against SciPy."""

import jax
import numpy as np
import pytest
import scipy.special

import stridex as xp

LINE = np.array([np.nan, -37, -8.3, -0.5, 0, 1e-9, 0.01, 0.3, 0.4999, 0.9, 1, 2.5, 9, 25.5, 1e3, np.inf])
POSITIVE = np.array([0.01, 0.5, 1, 6.1, 9, 25.5, 170, 1e3])
FRACTIONS = np.array([0, 1e-20, 0.01, 0.3, 0.5, 0.9, 1])


def check(name, *operands, rtol=1e-9):
    with np.errstate(all="ignore"):
        expected = getattr(scipy.special, name)(*operands)
    actual = getattr(xp.special, name)(*map(xp.asarray, operands))
    np.testing.assert_allclose(
        actual.to_numpy(), expected, rtol=rtol, atol=1e-15 if name == "sinc" else 1e-300, strict=True
    )


@pytest.mark.parametrize("name", xp.special.__all__)
def test_agrees_with_scipy(name):
    if name in ("betainc", "betaincc"):
        check(name, *np.ix_(POSITIVE, POSITIVE, FRACTIONS))
    elif name in ("betaln", "gammainc", "gammaincc"):
        check(name, *np.ix_(POSITIVE, POSITIVE))
    elif name in ("boxcox", "boxcox1p", "kl_div", "rel_entr", "xlog1py", "xlogy"):
        check(name, *np.ix_(LINE[:-1], LINE[:-1]))
    else:
        check(name, LINE[:-1] if name in ("i0", "i1", "sinc") else LINE)


@pytest.mark.parametrize("name", ["gammainc", "gammaincc"])
def test_incomplete_gamma_ends_for_huge_arguments(name):
    values = np.array([0.5, 2e5, 2.01e5, 1e12, 1e12 + 1e6, 1e20, 1e300, np.inf])
    check(name, *np.ix_(values, values), rtol=1e-7)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex128])
def test_sinc_rounds_as_in_numpy_even_at_its_roots(dtype):
    values = np.array([0, 1e-9, 0.15, 0.17, 1, -3, 10, 1.99], dtype) + (0.01j if dtype is np.complex128 else 0)
    actual = xp.special.sinc(xp.asarray(values)).to_numpy()
    np.testing.assert_allclose(actual, np.sinc(values), rtol=8 * np.finfo(dtype).eps, strict=True)


def test_sinc_has_accurate_derivatives_at_and_near_zero():
    slope = jax.grad(lambda x: xp.special.sinc(xp.asarray(x)).to_jax())
    np.testing.assert_allclose(
        [slope(0.0), slope(1e-9) / 1e-9, jax.grad(slope)(0.0)], np.array([0, -1, -1]) * np.pi**2 / 3
    )


def test_xlogy_has_a_finite_gradient_at_zero():
    gradient = jax.grad(lambda y: xp.sum(xp.special.xlogy(xp.asarray([0.0, 2.0]), y)).to_jax())(xp.asarray([0.0, 4.0]))
    assert gradient.tolist() == [0.0, 0.5]
