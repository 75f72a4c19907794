"""NumPy's and SciPy's ufuncs on stridex arrays: calls, keywords and methods."""

import jax
import numpy as np
import pytest
import scipy.special
from helpers import assert_same
from numpy_examples import INTEGERS, UFUNC_CALLS, UFUNCS, B, K, M, S, V, W
from numpy_oracle import Call, assert_close, assert_like_numpy

import stridex as xp

FLOATS = np.array([np.nan, np.inf, -np.inf, 0.0, -2.5, 0.25, 3.0, 1.5])


@pytest.mark.parametrize("name", sorted(UFUNCS.keys() - {"isnat"}))
def test_every_ufunc(name):
    ufunc = UFUNCS[name]
    if ufunc.signature:
        operands = (S + 1j, S.T * 1j)
    elif name == "ldexp":
        operands = (FLOATS, INTEGERS)
    elif name in ("spacing", "floor_divide", "divmod"):  # the standard divides infinities in its own way
        operands = (FLOATS[4:], FLOATS[:3:-1])
    elif any(types.startswith("d" * ufunc.nin) for types in ufunc.types):
        operands = (FLOATS, FLOATS[::-1])
    else:
        operands = (INTEGERS, np.abs(INTEGERS[::-1]))
    assert assert_like_numpy(ufunc, Call(*operands[: ufunc.nin]), each=not ufunc.signature) == "returned"


@pytest.mark.parametrize(("function", "call"), UFUNC_CALLS, ids=lambda value: getattr(value, "__qualname__", ""))
def test_keywords_and_methods(function, call):
    assert_like_numpy(function, call)


def test_out_writes_through_a_view():
    x = xp.asarray(M)
    view = x[::2].T
    assert np.multiply(view, 2, out=view) is view
    assert_same(x, M * [[2], [1], [2]])


def test_a_bad_second_output_leaves_the_first_alone():
    first = xp.asarray(V)
    with pytest.raises(ValueError, match="shape"):
        np.modf(xp.asarray(W), out=(first, xp.zeros(3)))
    assert_same(first, V)


def test_an_ndarray_on_the_left():
    target = same = V.copy()
    target += xp.asarray(W)
    assert target is same
    np.testing.assert_array_equal(target, V + W)
    assert_same(V * xp.asarray(W), V * W)
    assert_same(np.int64(2) + xp.asarray(K), 2 + K)
    np.add.at(counts := np.zeros(3), xp.asarray(K), 1)
    np.testing.assert_array_equal(counts, [1, 1, 2])


def test_an_ndarray_indexed_by_a_stridex_array():
    np.testing.assert_array_equal(M[xp.asarray(K)], M[K])
    np.testing.assert_array_equal(M[xp.asarray(B)], M[B])
    np.testing.assert_array_equal(M[xp.asarray([1])], M[[1]], strict=True)


def test_methods_trace():
    def job(x, i):
        y = x.copy()
        np.power.at(y, i, 2.0)
        return y, np.hypot.reduce(x), np.minimum.accumulate(x), np.add(x, 1, out=x.copy(), where=i > 0)

    assert_close(jax.jit(job)(xp.asarray(V), xp.asarray(K)), job(V, K))


def test_scipys_ufuncs():
    erf = getattr(scipy.special.erf, "__wrapped__", scipy.special.erf)
    assert_close(jax.jit(lambda x: erf(x))(xp.asarray(V)), erf(V))
    assert_close(scipy.special.airy(xp.asarray(V)), scipy.special.airy(V))
    with pytest.raises(TypeError, match="airy under a trace is not supported"):
        jax.jit(lambda x: scipy.special.airy(x))(xp.asarray(V))
