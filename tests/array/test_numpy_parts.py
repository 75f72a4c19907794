"""The methods and habits of NumPy's arrays and scalars that scripts lean on."""

import jax
import numpy as np
import pytest
from helpers import assert_same, counting

import stridex as xp


@pytest.mark.parametrize("order", "CFA")
def test_tobytes(order):
    twin, x = counting(3, 4)
    assert x.T.tobytes(order) == twin.T.tobytes(order)
    assert x[::-1, 1::2].tobytes() == twin[::-1, 1::2].tobytes()


def test_tofile(tmp_path):
    twin, x = counting(3, 4)
    x.T.tofile(tmp_path / "bytes")
    x.T.tofile(tmp_path / "text", sep=",")
    assert (tmp_path / "bytes").read_bytes() == twin.T.tobytes()
    assert np.fromfile(tmp_path / "text", sep=",").tolist() == twin.T.ravel().tolist()


@pytest.mark.parametrize("dtype", [np.int16, np.complex64])
def test_bytes_in_the_other_order(dtype):
    twin, x = counting(3, 4, dtype=dtype)
    assert x.T.byteswap().tobytes() == twin.T.byteswap().tobytes()
    other = np.dtype(dtype).newbyteorder()
    assert x.byteswap().view(other).tolist() == twin.tolist()
    row = x[1]
    assert row.byteswap(inplace=True) is row
    twin[1].byteswap(inplace=True)
    assert x.tobytes() == twin.tobytes()


def test_partition_is_in_place():
    x = xp.asarray([[8, 1, 6, 3, 5], [9, 8, 7, 6, 5]])
    assert x[0].partition(2) is None
    assert x[0, 2] == 5
    assert x[1].tolist() == [9, 8, 7, 6, 5]


def test_setflags():
    _, x = counting(3, 4)
    assert x.flags == x.copy().flags != x.T.flags
    x.setflags(write=False)
    with pytest.raises(ValueError, match="read-only"):
        x[0] = 1
    x.flags["WRITEABLE"] = True
    x[0] = 1
    with pytest.raises(ValueError, match="only `write`"):
        x.setflags(uic=True)


def test_assigning_to_shape():
    twin, x = counting(3, 4)
    rows, across = x[1:], x.T
    rows.shape = -1
    rows[5] = twin[2, 1] = -1
    assert_same(x, twin)
    with pytest.raises(AttributeError, match="in place"):
        across.shape = 12
    with pytest.raises(ValueError, match="shape"):
        rows.shape = 7
    assert (rows.shape, across.shape) == ((8,), (4, 3))


def test_a_new_shape_is_not_lost_under_jit():
    def flatten(x):
        x.shape = -1

    with pytest.raises(xp.TraceError, match="the shape of `x`"):
        xp.jit(flatten, strict=True)(xp.zeros((3, 4)))


def test_comparison_with_none():
    twin, x = counting(3, 4)
    assert_same(x == None, twin == None)  # noqa: E711
    assert_same(None != x, None != twin)  # noqa: E711, SIM300


@pytest.mark.parametrize("operation", [lambda x, m: x + m, lambda x, m: m * x, np.subtract, lambda x, m: x < m])
def test_a_masked_array_keeps_its_mask(operation):
    masked = np.ma.array([1.0, 2.0, 3.0], mask=[0, 1, 0])
    assert operation(xp.full(3, 2.0), masked).tolist() == operation(np.full(3, 2.0), masked).tolist()


def test_a_scalar_hashes_as_its_number_and_then_stays_it():
    twin, x = counting(3, 4)
    assert {x[1, 1]: "found"}[5] == {5: "found"}[x[1, 1]]
    assert set(x.ravel()) == set(twin.ravel())
    total = x.sum()
    alias, table = total[...], {total: 1}
    alias[...] = 0
    with pytest.raises(ValueError, match="read-only"):
        total[...] = 0
    with pytest.raises(ValueError, match="hashed"):
        total.flags.writeable = True
    assert table[twin.sum()] == table[total]
    missing = xp.asarray([np.nan])[0]
    assert missing in {missing}


def test_what_does_not_hash():
    with pytest.raises(TypeError, match="an array"):
        hash(xp.asarray(1))
    with pytest.raises(TypeError, match="traced scalar"):
        jax.jit(lambda x: hash(x[0]))(xp.ones(3))


def test_a_scalar_is_a_static_argument():
    ones = xp.jit(xp.ones, static_argnums=0)
    assert [ones(n).shape for n in xp.asarray([2, 3])] == [(2,), (3,)]


def test_a_sequence_times_an_integer_scalar_is_repeated():
    count, items = xp.asarray([1, 3]).max(), [7]
    items *= count
    assert ([4, 5] * count, count * (4,), items) == ([4, 5] * 3, (4, 4, 4), [7, 7, 7])
    assert ([4, 5] * xp.asarray(3)).tolist() == [12, 15]


def test_flat_is_an_iterator():
    twin, x = counting(3, 4)
    ours, theirs = x.T.flat, twin.T.flat
    for _ in range(4):
        assert (next(ours), ours.index, ours.coords) == (next(theirs), theirs.index, theirs.coords)
    assert list(ours) == list(theirs)
    assert x.flat.base is x


def test_astype_takes_order_and_casting():
    _, x = counting(3, 4)
    assert x.astype(np.int8, order="F").flags.f_contiguous
    with pytest.raises(TypeError, match="cast"):
        x.astype(np.int8, casting="same_kind")


def test_a_wide_tolerance_is_not_rounded():
    one, zero = xp.ones((), dtype=xp.float32), xp.zeros((), dtype=xp.float32)
    assert not np.isclose(one, zero, atol=np.float64(1 - 2**-52))
