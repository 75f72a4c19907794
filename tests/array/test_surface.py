"""The array's everyday attributes and methods, and data entering and leaving."""

import copy
import operator
import pickle

import jax
import numpy as np
import pytest
from helpers import assert_same, counting

import stridex as xp


@pytest.mark.parametrize("name", ["shape", "ndim", "size", "dtype", "strides", "itemsize", "nbytes"])
def test_attribute(name):
    twin, x = counting(3, 4)
    assert getattr(x.T[::2], name) == getattr(twin.T[::2], name)


@pytest.mark.parametrize(
    "method",
    [
        lambda x: x.flatten(),
        lambda x: x.flatten("F"),
        lambda x: x.ravel(),
        lambda x: x[::-1].ravel("K"),
        lambda x: x.reshape(6, 2, order="A"),
        lambda x: x.copy("F"),
        lambda x: x.astype(np.int8),
        lambda x: x.reshape(2, -1),
        lambda x: x.transpose(1, 0),
        lambda x: x[None].squeeze(),
        lambda x: x.sum(0),
        lambda x: x.mean(axis=1, keepdims=True),
        lambda x: x.argmax(),
        lambda x: x.clip(2, 5),
        lambda x: x.compress([True, False], 0),
        lambda x: x.nonzero()[1],
        lambda x: divmod(x, 3)[1],
        lambda x: [1.0, 2.0, 3.0] - x,
        lambda x: x.astype(np.int8) < 300,
        lambda x: x.astype(np.uint8) == -1,
    ],
)
def test_method(method):
    twin, x = counting(3, 4)
    assert_same(method(x.T), method(twin.T))


def test_python_sees_what_it_would_in_numpy():
    twin, x = counting(3, 4)
    for look in (
        len,
        str,
        lambda x: (5 in x, 50 in x),
        lambda x: x.T.tolist(),
        lambda x: (x[1:2, 2].item(), x.T.item(5), x.item(1, 2)),
        lambda x: (float(x[1, 1]), int(x[1, 1]), complex(x[1, 1]), bool(x[0, :1]), round(x[1, 1])),
        lambda x: f"{x[1, 2]:.2f} {x[1]}",
        lambda x: [float(v) for v in x.T.flat],
        lambda x: (x.flags.c_contiguous, x.T.flags.c_contiguous, x.T.flags["F_CONTIGUOUS"]),
    ):
        assert look(x) == look(twin)
    assert repr(x[:2, :2]) == "Array([[0., 1.],\n       [4., 5.]], dtype=float32)"
    assert repr(x[:0]) == "Array([], shape=(0, 4), dtype=float32)"


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (bool, ValueError),
        (float, TypeError),
        (hash, TypeError),
        (lambda x: len(x[0, 0]), TypeError),
        (lambda x: iter(x[0, 0]), TypeError),
        (lambda x: operator.index(x[0, 0]), TypeError),
        (lambda x: x + "a", TypeError),
        (lambda x: x + x.T, ValueError),
        (lambda x: x.item(), ValueError),
        (lambda x: x.__array_namespace__(api_version="1999.12"), ValueError),
        (lambda x: xp.Array(), TypeError),
        (lambda x: xp.asarray(["a"]), TypeError),
        (lambda x: xp.asarray(None), TypeError),
        (lambda x: xp.asarray([x, x[0]]), ValueError),
        (lambda x: xp.asarray(np.ma.masked_array([1], [True])), TypeError),
    ],
)
def test_misuse(misuse, error):
    with pytest.raises(error):
        misuse(counting(3, 4)[1])


def test_in_place_methods():
    twin, x = counting(3, 4)
    for target in (twin, x):
        target[:, ::-1].sort()
        target[:, :3] @= target[:, 1:].copy()
        target.put([0], [7])
    assert_same(x, twin)


@pytest.mark.parametrize("enter", [xp.asarray, xp.from_dlpack])
def test_entering(enter):
    twin, x = counting(3, 4)
    assert enter(x) is x
    assert enter(x, copy=False) is x
    assert not xp.shares_memory(enter(x, copy=True), x)
    for source in (twin.copy(), twin.T.copy().T, jax.numpy.array(twin)):
        entered = enter(source)
        entered[0] = -1
        np.testing.assert_array_equal(source, twin)
        assert_same(entered[1:], twin[1:])
        with pytest.raises((ValueError, BufferError), match="copy=False"):
            enter(source, copy=False)


def test_a_copy_of_a_jax_array_outlives_it():
    source = jax.numpy.arange(3)
    x = xp.asarray(source, copy=True)
    source.delete()
    assert x.tolist() == [0, 1, 2]


def test_sequences_that_hold_arrays():
    twin, x = counting(3, 4)
    assert_same(
        xp.asarray([x[0], twin[1], [1, x[0, 2], 3, np.float32(4)]]), np.float32([twin[0], twin[1], [1, 2, 3, 4]])
    )


def test_no_copy_that_has_left_changes():
    twin, x = counting(3, 4)
    left = [x.to_jax(), x.to_numpy(), np.array(x), np.from_dlpack(x, copy=True), copy.copy(x), copy.deepcopy(x)]
    left += [jax.tree.leaves(x)[0], np.asarray(x)]
    x[0] = -1
    x += 1
    np.asarray(x, copy=False)[1] = 99
    for exported in left:
        np.testing.assert_array_equal(exported, twin)


def test_a_subnormal_is_not_zero():
    x = xp.asarray(np.float32([1e-45, -0.0]))
    assert x.astype(bool).tolist() == [True, False]
    assert xp.nonzero(x)[0].tolist() == [0]


def test_a_dtype_s_class_names_it():
    assert np.subtract(xp.ones(2, dtype=xp.int8), 1, dtype=np.dtypes.Float32DType).dtype == xp.float32


def test_conjugate_methods():
    x, out = xp.asarray(np.complex64([1j, 2])), xp.zeros(2, dtype=xp.complex64)
    assert x.conjugate(out) is out
    for result in (x.conj(), out):
        assert_same(result, np.complex64([-1j, 2]))


def test_a_bound_operator_has_its_name_and_pickles():
    add = pickle.loads(pickle.dumps(xp.ones(1).__radd__))
    assert (add.__name__, add(2).item()) == ("__radd__", 3)


def test_a_traced_selection_needs_no_conversion():
    def look(x):
        selected = x[x > 1]
        assert xp.asarray(selected) is selected and selected.real is selected
        return selected.copy("A").sum()

    assert xp.jit(look)(xp.arange(4)).item() == 5
