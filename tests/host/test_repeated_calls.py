"""A repeated call skips planning, and still means what the first one did."""

import copy

import jax
import numpy as np
import pytest
from helpers import assert_same, counting

import stridex as xp
from stridex._runtime import calls

ROWS = np.array([2, -1, 0])
REPEATS = 40  # enough for a scalar or an offset to be kept on the device

STEPS = {
    "element": lambda ns, x, k: x[k % 6, 3],
    "gather": lambda ns, x, k: x[k % 6, ns.asarray(ROWS)],
    "gather after an ellipsis": lambda ns, x, k: x[None, ..., (ROWS + k) % 8],
    "assignment": lambda ns, x, k: x.__setitem__((k % 2, slice(1, 4)), k % 3),
    "scatter": lambda ns, x, k: x.__setitem__((ROWS, k % 8), k),
    "overlap": lambda ns, x, k: x.__setitem__(k % 5, (x if k % 2 else x + 1)[k % 5 + 1]),
    "elementwise": lambda ns, x, k: x[k % 2] * 2 + x[::-1][k % 6],
    "in place": lambda ns, x, k: x[k % 6, 1:].__iadd__(k % 2),
    "reduction": lambda ns, x, k: ns.max(x[k % 4 : k % 4 + 2], axis=0),
}


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_every_repeat_agrees_with_numpy(step, dtype):
    twin, x = counting(6, 8, dtype=dtype)
    with jax.enable_x64(False):
        for k in range(3 * REPEATS):
            ours, theirs = step(xp, x, k), step(np, twin, k)
            if theirs is not None:
                assert_same(ours, theirs)
    assert_same(x, twin)


@pytest.mark.parametrize("name", [name for name in STEPS if name != "overlap"])
@pytest.mark.compiled
def test_a_repeat_is_not_planned_again(name, monkeypatch):
    x = counting(6, 8)[1]
    for _ in range(2):
        STEPS[name](xp, x, 0)
    monkeypatch.setattr(calls, "kernel_for", None)
    STEPS[name](xp, x, 1)
    with pytest.raises(TypeError, match="not callable"):
        xp.sort(x)


def test_a_frequent_scalar_keeps_its_64_bits():
    with jax.enable_x64(False):
        x = xp.zeros(2, dtype=xp.int64)
        for _ in range(REPEATS):
            x[0] = 2**40 + 1
            assert (x + 2**40).tolist() == [2**41 + 1, 2**40]


def test_a_repeat_keeps_its_checks_and_warnings():
    x, small = xp.zeros(4), xp.zeros(4, dtype=xp.int8)
    for _ in range(3):
        with pytest.warns(np.exceptions.ComplexWarning):
            x[ROWS] = xp.ones(3, dtype=xp.complex64)
        x[ROWS] = 1
        assert (small < 300).all() and not (small < -300).any() and not (small < 0).any()
    with pytest.raises(IndexError):
        x[ROWS + 2] = 1
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        x[ROWS] = 1


@pytest.mark.parametrize(
    "change", [xp.Array.fill, xp.Array.__iadd__, xp.jit(lambda x, v: x.__setitem__(0, v))], ids=["set", "add", "jit"]
)
def test_an_index_is_checked_again_once_it_is_written(change):
    x, index = xp.arange(4), xp.asarray([0, 1])
    for _ in range(2):
        assert x[index].tolist() == [0, 1]
    change(index, 4)
    with pytest.raises(IndexError):
        x[index]


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, xp.Array.copy], ids=lambda f: f.__qualname__)
def test_a_copy_of_a_scalar_is_a_scalar(duplicate):
    alias = total = duplicate(xp.ones(3).sum())
    total += 1
    assert (alias.item(), total.item()) == (3, 4)
