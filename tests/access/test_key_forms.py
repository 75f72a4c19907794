"""Keys and values as people really type them, and the errors for those that are wrong."""

import array_api_strict
import numpy as np
import pytest
from helpers import assert_same, counting

import stridex as xp
from stridex._core.dtypes import ALL

TOP = 2**63 - 1


class Three:
    def __index__(self):
        return 3

    def __repr__(self):
        return "Three()"


KEYS = [
    np.s_[2::TOP],
    np.s_[2::-TOP],
    np.s_[-(10**25) : 10**25 : 2, :: 2**32],
    np.s_[True],
    np.s_[2, False],
    np.s_[np.True_, :, [3, 1]],
    np.s_[[]],
    np.s_[:, [[]]],
    np.s_[1, ()],
    np.s_[range(3, 0, -2)],
    np.s_[[True, False, False, True]],
    np.s_[(3, 1), :],
    np.s_[np.int16(-2), np.uint8(1) : np.int64(4)],
    np.s_[Three(), : Three()],
    np.s_[[np.int32(1), 0], None, ..., [2, 3]],
    np.s_[np.array([1, 2], ">i4")],
    np.s_[np.zeros((4, 0), bool)],
    (),
]


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_key(key):
    twin, x = counting(4, 5)
    assert_same(x[key], twin[key])
    x[key] = twin[key] = -1
    assert_same(x, twin)


def test_arrays_of_other_libraries_and_0d_arrays():
    twin, x = counting(4, 5)
    assert_same(x[array_api_strict.asarray([3, 0])], twin[[3, 0]])
    assert_same(x[xp.asarray(1) : xp.asarray(3).to_jax(), xp.asarray(True)], twin[1:3, True])
    assert_same(x[[xp.asarray(2), 0]], twin[[2, 0]])
    at = xp.asarray(1)
    row = x[at]
    at[...] = 2
    row[...] = twin[1] = 0
    assert_same(x, twin)


def test_a_narrow_index_on_a_long_axis():
    twin, x = counting(700)
    for index in (np.array([255, 131], np.uint8), np.array([-1, -128], np.int8)):
        assert_same(x[::-1][xp.asarray(index)], twin[::-1][index])


@pytest.mark.parametrize(
    ("key", "error", "message"),
    [
        (np.s_[1, 5], IndexError, "index 5 is out of bounds for axis 1 with size 5"),
        (np.s_[None, [0, -5]], IndexError, "index -5 is out of bounds for axis 0 with size 4"),
        (np.s_[:, np.arange(-9, 90) % 6], IndexError, "index 5 is out of bounds for axis 1"),
        (np.s_[2**64], IndexError, "out of bounds"),
        (np.s_[[2**64]], IndexError, "integer within range"),
        (np.s_[np.array([2**32])], IndexError, "index 4294967296"),
        (np.s_[np.array([2**64 - 1], np.uint64)], IndexError, "index 18446744073709551615"),
        (np.s_[0, 0, 0], IndexError, "2 dimensions, but 3 were indexed"),
        (np.s_[..., ...], IndexError, "single ellipsis"),
        (np.s_[[0, 1], [0, 1, 2]], IndexError, r"shapes \(2,\) and \(3,\)"),
        (np.s_[[True, False]], IndexError, "axis 0 has size 4, but the mask has 2"),
        (np.s_[1.0], IndexError, "got float 1.0"),
        (np.s_["a"], IndexError, "got str"),
        (np.s_[[0, None]], IndexError, "got list"),
        (np.s_[np.array([1.0])], IndexError, "array of float64"),
        (np.s_[[[0], [1, 2]]], ValueError, "inhomogeneous"),
        (np.s_[1.5:], TypeError, "slice bounds"),
        (np.s_[::0], ValueError, "step cannot be zero"),
    ],
    ids=str,
)
def test_bad_key(key, error, message):
    twin, x = counting(4, 5)
    with pytest.raises(error, match=message):
        x[key]
    with pytest.raises(error, match=message):
        x[key] = 1
    assert_same(x, twin)


@pytest.mark.parametrize("key", [np.s_[1:3], np.s_[[1, 2]], np.array([False, True, True, False])], ids=str)
@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        (300, OverflowError, "300"),
        ([1, 300], OverflowError, "300"),
        (np.nan, ValueError, "NaN"),
        (np.inf, OverflowError, "infinity"),
        (1j, TypeError, "complex"),
        (None, TypeError, "None"),
        ([1, 2, 3], ValueError, r"shape \(3,\) cannot be broadcast to the selection's shape \(2,\)"),
    ],
)
def test_bad_value(key, value, error, message):
    twin, x = counting(4, dtype=np.int8)
    with pytest.raises(error, match=message):
        x[key] = value
    assert_same(x, twin)


def test_a_numpy_scalar_that_does_not_fit_is_refused_as_in_numpy():
    twin, x = counting(4, dtype=np.int8)
    for target in (twin, x):
        with pytest.raises(OverflowError):
            target[0] = np.int64(300)
    assert_same(x, twin)


def test_python_scalars_are_converted_once():
    x = xp.zeros(3, dtype=xp.int64)
    x[0], x[[1]], x[x == 0] = 2**62 + 1, -(2**63) + 5, 2.7
    assert x.tolist() == [2**62 + 1, -(2**63) + 5, 2]


def test_complex_into_real_warns():
    x = xp.zeros(2)
    with pytest.warns(np.exceptions.ComplexWarning):
        x[:] = xp.asarray([1 + 2j, 3j])
    assert x.tolist() == [1, 0]


@pytest.mark.parametrize("dtype", ALL, ids=str)
def test_every_dtype(dtype):
    twin, x = counting(3, 4, dtype=dtype)
    for target in (twin, x):
        target[[2, 0], ::-1] = target[1]
        target[np.eye(3, 4, dtype=bool)] = 1
    assert_same(x, twin)


def test_overlap_and_repeats():
    def updates(ns, x):
        x[2:] = x[:-2]
        x[1:] -= x[:-1]
        x[1:][abs(x[:5])] = x[::-1][:5]
        x[ns.arange(3000) % 5] = ns.arange(3000)
        x[[4, 1, 4]] += ns.asarray([1, 2, 3])
        x[1], x[4] = x[4], x[1]
        return x

    twin, x = counting(9, dtype=np.int64)
    assert_same(updates(xp, x), updates(np, twin))


def test_scalars_rebind_and_0d_views_do_not():
    twin, x = counting(3)
    log = [x[1], xp.sum(x), x[1] + 1, x[1].copy(), x[1].astype(int), (x[1] * 1j).imag]
    for entry in log:
        entry += 10
    assert [float(entry) for entry in log] == [1, 3, 2, 1, 1, 1]
    cell = x[1, ...]
    cell += 10
    twin[1] += 10
    assert_same(x, twin)


def test_in_place_operators_keep_dtype_and_shape():
    twin, x = counting(3, dtype=np.int32)
    with pytest.raises(
        TypeError, match=f"{xp.asarray(0.5).dtype}, which cannot be stored in place in an array of int32"
    ):
        x += 0.5
    with pytest.raises(ValueError, match=r"\(2, 3\)"):
        x += xp.ones((2, 3), dtype=xp.int32)
    x += np.array([1, 2, 3], np.int64)
    assert_same(x, twin + np.int32([1, 2, 3]))


def test_a_repeated_call_still_checks_and_still_copies():
    """Calls like an earlier one take a shorter path, with its own checks, and later its own cached numbers."""
    twin, x = counting(6, 8)
    index, held = xp.asarray([1, -2]), []
    for k in range(80):
        held.append((x.to_jax(), twin.copy()) if k % 9 == 0 else held[-1])
        for target, ours in ((twin, np.array([1, -2])), (x, index)):
            target[2, 3] = -0.0 if k % 2 else 0.0
            target[k % 6, ours] = float(k)
            target.reshape(-1)[k % 40 : k % 40 + 6] += 1
            target[np.array([k % 6, 0]), 1] = target[3, ours]
            target[1, 1] = 5.0
        assert np.signbit(x[2, 3].item()) == np.signbit(twin[2, 3])
    assert_same(x, twin)
    for exported, expected in held:
        np.testing.assert_array_equal(exported, expected)
    index[0] = 8
    for key in ((3, index), (np.array([6, 0]), 1), (6, 3)):
        with pytest.raises(IndexError):
            x[key] = 1.0
        with pytest.raises(IndexError):
            x[key]
    with pytest.raises(ValueError, match="read-only"):
        xp.broadcast_to(x, x.shape)[2, 3] = 1.0
    assert_same(x, twin)
