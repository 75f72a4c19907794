"""NumPy's and SciPy's ufuncs on stridex arrays: calls, keywords and methods."""

import jax
import numpy as np
import pytest
import scipy.special
from helpers import assert_same
from numpy_examples import ODD, B, J, K, M, N, S, V, W, Z
from numpy_oracle import Call, assert_close, assert_like_numpy

import stridex as xp

UFUNCS = {value.__name__: value for value in vars(np).values() if isinstance(value, np.ufunc)}
FLOATS = np.array([np.nan, np.inf, -np.inf, 0.0, -2.5, 0.25, 3.0, 1.5])
INTEGERS = np.array([0, 1, -1, 6, -7, 12, 3, 2])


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


CALLS = [
    (np.add, Call(M, V, N)),
    (np.add, Call(V, 1, out=N, where=B)),
    (np.add, Call(M, 1, out=V)),
    (np.add, Call(V, 1, out=K)),
    (np.add, Call(V, 1, out=K, casting="unsafe")),
    (np.add, Call(V, 1, out=W, where=K)),
    (np.add, Call(K, 1, dtype=np.float32)),
    (np.add, Call(V, 1, dtype=np.int64)),
    (np.add, Call(V, K, casting="no")),
    (np.less, Call(V, 0.5, dtype=bool)),
    (np.sqrt, Call(K, dtype=np.int64)),
    (np.divmod, Call(V, W, out=(V, None))),
    (np.reciprocal, Call(INTEGERS[1:])),
    (np.fmod, Call(INTEGERS, INTEGERS[::-1])),
    (np.vecdot, Call(M, N, axis=0)),
    (np.matmul, Call(M, S, out=N)),
    (np.add.reduce, Call(M)),
    (np.add.reduce, Call(B, None, keepdims=True)),
    (np.multiply.reduce, Call(array=M, axis=1, initial=2, where=B)),
    (np.maximum.reduce, Call(M, 0, out=V)),
    (np.logical_or.reduce, Call(M, 1)),
    (np.logical_xor.reduce, Call(B, (0, 1))),
    (np.bitwise_and.reduce, Call(J.astype(np.uint8), where=K > 1)),
    (np.subtract.reduce, Call(M, 1)),
    (np.subtract.reduce, Call(M, (0, 1))),
    (np.subtract.reduce, Call(M[:0])),
    (np.divide.reduce, Call(J, initial=3)),
    (np.logaddexp.reduce, Call(M, None)),
    (np.fmax.reduce, Call(ODD)),
    (np.less.reduce, Call(V)),
    (np.add.accumulate, Call(M, 1)),
    (np.maximum.accumulate, Call(M, out=N)),
    (np.subtract.accumulate, Call(Z)),
    (np.add.accumulate, Call(M, None)),
    (np.add.reduceat, Call(M, [0, 3, 1], 1)),
    (np.minimum.reduceat, Call(V, K)),
    (np.add.reduceat, Call(V, [4])),
    (np.subtract.outer, Call(V, M)),
    (np.add.at, Call(M, (K[:3], K[1:]), V[:3])),
    (np.maximum.at, Call(M, K, W)),
    (np.add.at, Call(V, J, 1)),
    (np.add.at, Call(J, K, -0.5)),
    (np.divide.at, Call(V, K, W)),
    (np.negative.at, Call(V, K)),
    (np.bitwise_xor.at, Call(J, K, 3)),
]


@pytest.mark.parametrize(("function", "call"), CALLS, ids=lambda value: getattr(value, "__qualname__", ""))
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
    with pytest.raises(TypeError, match=r"airy is not supported.*to_numpy"):
        scipy.special.airy(xp.asarray(V))
