"""Corners of arrays of traced length. Each case takes a matrix `m`, a mask `k` of its rows, and the integer 2."""

import jax
import numpy as np
import pytest

import stridex as xp

MATRIX = (np.arange(20, dtype=np.float32).reshape(5, 4) * 7) % 11
MASK = np.array([True, False, True, True, False])


def assigned(target, key):
    target[key] = -1


def leaves(value):
    return value if isinstance(value, tuple) else (value,)


CASES = {
    "a mask of traced length on a fixed axis": lambda m, k, i: (m[:3][k[i:]], assigned(m[:3], k[i:]))[0],
    "lengths that differ are unequal": lambda m, k, i: (
        np.array_equal(m[: i - 1] * 0, m * 0),
        np.array_equiv(m[: i - 1] * 0, m * 0),
    ),
    "trace": lambda m, k, i: np.trace(m[k, :i], -1),
    "diff": lambda m, k, i: np.diff(m[:i], 2, 0, prepend=0),
    "compress": lambda m, k, i: np.compress(k[: i + 1], m, 0),
    "put repeats its values": lambda m, k, i: np.put(m[i:], np.flatnonzero(k), m[0, :i]) or (),
    "put without values": lambda m, k, i: np.put(m[1], [0, 1], m[0, : i - 2]) or (),
    "searchsorted": lambda m, k, i: np.searchsorted(m[0, :i], m, "right"),
    "isin among nothing": lambda m, k, i: np.isin(m, m[0, : i - 2]),
}


@pytest.mark.parametrize("name", CASES)
def test_numpys_answer_and_no_failed_check(name):
    theirs, ours = MATRIX.copy(), xp.asarray(MATRIX)
    expected = CASES[name](theirs, MASK, 2)
    found = xp.jit(CASES[name], check_bounds=True)(ours, xp.asarray(MASK), xp.asarray(2))
    for actual, wanted in zip((*leaves(found), ours), (*leaves(expected), theirs), strict=True):
        assert actual.shape == np.shape(wanted)
        np.testing.assert_array_equal(actual, wanted)


@pytest.mark.parametrize(
    "function",
    [
        lambda m, i: xp.as_strided((m[i:] * 2)[0], (2,), (8,)),
        lambda m, i: np.einsum("ii->i", m[i:]),
        lambda m, i: np.put(m[:, i:], [0], 1),
        lambda m, i: list(m[i:]),
    ],
)
def test_what_needs_the_length_shows_the_way_out(function):
    with pytest.raises(xp.DataDependentShapeError, match=r"stridex\.length"):
        jax.eval_shape(lambda i: function(xp.asarray(MATRIX), i), 1)
