"""The reading functions, `.at`, and what the puts and fills refuse."""

import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_same, counting

import stridex as xp

READS = {
    "take flat": lambda ns, x: ns.take(x, [[-1], [5]]),
    "take scalar": lambda ns, x: ns.take(x, 2, axis=0),
    "take wrap": lambda ns, x: ns.take(x, [-13, 16], axis=1, mode="wrap"),
    "take clip": lambda ns, x: ns.take(x, [-1, 16], axis=-1, mode="clip"),
    "take booleans": lambda ns, x: ns.take(x, [True, False], axis=0),
    "take_along_axis": lambda ns, x: ns.take_along_axis(x, np.array([[-1, 0]], np.int8), axis=1),
    "compress": lambda ns, x: ns.compress([0, 2], x, axis=1),
    "compress long": lambda ns, x: ns.compress([0, 1, 1, 0, 0], x, axis=1),
    "compress flat": lambda ns, x: ns.compress([False, True, True], x),
    "extract": lambda ns, x: ns.extract(x % 3, x),
    "extract by a JAX array": lambda ns, x: ns.extract(jnp.eye(4, 3, dtype=bool), x),
    "choose": lambda ns, x: ns.choose([0, 2, 1], [x, -x, x[0]]),
    "choose wrap": lambda ns, x: ns.choose([[-1], [9]], x, mode="wrap"),
    "choose scalars": lambda ns, x: ns.choose(ns.astype(x > 4, ns.int8), [x, 0.5]),
    "ix_": lambda ns, x: x[ns.ix_([True, False, True, True], [2, 0])],
    "nonzero": lambda ns, x: x[ns.nonzero(x % 4)],
    "flat int": lambda ns, x: x.flat[-2],
    "flat slice": lambda ns, x: x.flat[::-5],
}


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_read(read):
    twin, x = counting(3, 4)
    result = read(xp, x.T)
    assert_same(result, read(np, twin.T))
    assert not xp.shares_memory(result, x)


def test_masked_select_broadcasts_both():
    twin, x = counting(3, 1)
    mask = np.array([True, False, True])
    assert_same(xp.masked_select(x, mask), np.broadcast_to(twin, (3, 3))[:, mask].ravel())


@pytest.mark.parametrize(
    "key", [np.s_[[0, 2, 0]], np.s_[::2, 1], np.s_[np.eye(3, 4, dtype=bool)]], ids=["array", "basic", "mask"]
)
@pytest.mark.parametrize("jit", [lambda f: f, xp.jit], ids=["eager", "jit"])
def test_at(key, jit):
    twin, x = counting(3, 4)
    ufuncs = {"add": np.add, "multiply": np.multiply, "min": np.minimum, "max": np.maximum}

    def updates(x, mask):
        return [getattr(x.at[key if mask is None else mask], name)(3) for name in ufuncs]

    results = jit(updates)(x, key if isinstance(key, np.ndarray) else None)
    for result, ufunc in zip(results, ufuncs.values(), strict=True):
        expected = twin.copy()
        ufunc.at(expected, key, 3)
        assert_same(result, expected)
    x.at[key].set(0)
    x.at[key].get()[...] = 0
    assert_same(x, twin)


def test_index_fill_is_exact():
    assert xp.index_fill(xp.zeros(2, dtype=xp.int64), 1, 2**62 + 1, axis=-1).tolist() == [0, 2**62 + 1]


def test_put_reads_overlapping_values_first():
    twin, x = counting(7)
    for ns, target in ((np, twin), (xp, x)):
        ns.put(target, [1, 2, 3, 4], target[:4])
        target.flat = target[:2].copy()
    assert_same(x, twin)


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda x: xp.put(x, [12], 1), IndexError, "index 12 is out of bounds for a flat array of size 12"),
        (lambda x: xp.put(x, [0], 1, mode="fold"), ValueError, "mode"),
        (lambda x: xp.put(x, [0.5], 1), TypeError, "must be integers"),
        (lambda x: xp.put(x.to_numpy(), [0], 1), TypeError, "needs a stridex array"),
        (lambda x: xp.put_along_axis(x, [0], 1, 0), ValueError, "2 dimensions"),
        (lambda x: xp.putmask(x, [True], 1), ValueError, "as many elements"),
        (lambda x: xp.place(x, x > 0, []), ValueError, "at least one value"),
        (lambda x: xp.copyto(x, 0.5), TypeError, "same_kind"),
        (lambda x: xp.copyto(x, 1, where=x), TypeError, "boolean"),
        (lambda x: xp.fill_diagonal(x[0], 1), ValueError, "matrix"),
        (lambda x: xp.index_fill_(x, [3], 1, axis=0), IndexError, "index 3"),
        (lambda x: xp.index_fill_(x, [0], 1, axis=2), np.exceptions.AxisError, "axis 2"),
        (lambda x: xp.index_fill_(x, [0], [1, 2], axis=0), ValueError, "scalar"),
        (lambda x: xp.index_add_(x, [0], 0.5, axis=0), TypeError, "another kind"),
        (lambda x: xp.masked_fill_(x, x, 1), TypeError, "boolean"),
        (lambda x: xp.masked_scatter_(x, x > 0, [1, 2]), ValueError, "selects 11 elements"),
        (lambda x: xp.choose([0, -1, 0, 0], x), ValueError, "3 choices"),
        (lambda x: xp.take(x[:0], [0], axis=0, mode="wrap"), IndexError, "size 0"),
        (lambda x: x.fill([1, 2]), ValueError, "one value"),
    ],
)
def test_misuse(misuse, error, message):
    twin, x = counting(3, 4, dtype=np.int32)
    with pytest.raises(error, match=message):
        misuse(x)
    assert_same(x, twin)
