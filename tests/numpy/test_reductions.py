"""Each reduction gives one answer, whichever way it is spelt."""

import jax
import numpy as np
import pytest
from helpers import assert_same, count_compilations
from numpy_examples import GAPS, B, K, M
from numpy_oracle import Call, assert_close, assert_like_numpy

import stridex as xp

# The real parts tie at both ends, and neither extreme is the one in magnitude.
COMPLEX = np.array([1 + 9j, 2 - 1j, 2 + 1j, 2 - 5j, -1 + 7j, -1 + 3j])


@pytest.mark.parametrize(("name", "ufunc", "expected"), [("max", np.maximum, 2 + 1j), ("min", np.minimum, -1 + 3j)])
def test_complex_numbers_go_by_real_part_then_imaginary(name, ufunc, expected):
    x, gathered = xp.asarray(COMPLEX), xp.asarray(COMPLEX[:1])
    ufunc.at(gathered, np.zeros(len(COMPLEX), int), x)
    answers = [getattr(namespace, prefix + name)(x) for namespace in (xp, np) for prefix in ("", "nan")]
    answers += [ufunc.reduce(x), ufunc.reduce(x, initial=None), ufunc.accumulate(x)[-1], gathered[0]]
    answers += [getattr(x, name)(), getattr(x, name)(where=COMPLEX[0] != COMPLEX, initial=0)]
    assert getattr(np, name)(COMPLEX) == expected
    for answer in answers:
        assert_same(answer, np.complex128(expected))


@pytest.mark.parametrize(
    ("name", "ufunc"),
    [
        ("sum", np.add),
        ("prod", np.multiply),
        ("max", np.maximum),
        ("all", np.logical_and),
        ("mean", None),
        ("var", None),
    ],
)
def test_the_spellings_share_one_compilation(name, ufunc):
    x = xp.asarray(np.arange(39).reshape(3, 13))
    expected = getattr(xp, name)(x, axis=1)
    with count_compilations() as compilations:
        answers = [getattr(np, name)(x, 1), getattr(x, name)(1)]
        answers += [ufunc.reduce(x, 1)] if ufunc else []
        answers += [getattr(xp, f"nan{name}")(x, 1)] if name != "all" else []  # integers have no NaN to skip
    assert compilations.count == 0
    for answer in answers:
        assert_same(answer, expected)


@pytest.mark.parametrize("function", [np.max, np.min, np.nanmax, np.nanmin, np.maximum.reduce, np.nansum, np.nanprod])
@pytest.mark.parametrize(
    "call",
    [
        Call(GAPS, 1, initial=0.25, where=B),
        Call(K, initial=-3, where=K > 9),
        Call(M[:0], 0, initial=2),
        Call(M[:0], 0, initial=2, where=B),
    ],
)
def test_initial_and_where(function, call):
    assert_like_numpy(function, call)


@pytest.mark.parametrize("name", ["nanmean", "nanvar"])
def test_an_integer_dtype_is_refused_only_where_nan_could_result(name):
    for namespace in (xp, np):
        function = getattr(namespace, name)
        assert_same(function(xp.asarray([2, 6]), dtype=np.int32), np.int32(4))
        with pytest.raises(TypeError, match="floating type"):
            function(xp.asarray(GAPS), dtype=np.int32)


def test_a_mask_over_a_selection_of_rows():
    rows = np.array([True, False, True])
    chosen = xp.asarray(M)[rows]
    assert_close(np.sum(chosen, where=B[rows]), np.sum(M[rows], where=B[rows]))
    assert_close(np.hypot.reduce(chosen, where=B[rows]), np.hypot.reduce(M[rows], where=B[rows]))


def test_a_narrower_dtype_for_a_traced_selection():
    def job(x, mask):
        return np.mean(x[mask], dtype=np.float32), np.std(x[mask], dtype=np.float32)

    assert_close(jax.jit(job)(xp.asarray(M), xp.asarray(B)), job(M, B))
