"""Operators and keys on the host go straight to NumPy, and must mean what they mean when they are compiled."""

import contextlib

import numpy as np
import pytest
from helpers import assert_same

import stridex as xp

STEPS = [
    "x[1, 1:] = x[0, :-1]",
    "x[1:] = x[:-1]",
    "x[2, ::2] = x[2, 2:]",
    "x[2, ::-1] = x[2]",
    "x[1:3] = x[0]",
    "x[1:3, 2] = x[0, 0]",
    "x[9:, 2] = 4",
    "x[1] = 3",
    "x[1:, 1:] += x[:-1, :-1]",
    "x[0] *= x[0, 2]",
    "x[0] -= x.dtype.type(3)",
    "x[1, :2] **= 2",
    "y = x.dtype.type(3) * x[0] + x[1] * np.int8(2)",
    "y = x[0] ** 2",
    "y = x[0] @ x[1]",
    "y = x[0, :0] @ x[1, :0]",
    "y = x[:2, ::-1] @ x.T",
    "y = np.dot(x[:, 0], x)",
    "y = x[i[0], i[1]]",
    "y = x[i[1] : i[0], np.int8(1)]",
    "x[i[0]][1] = 7",
    "y = x[i]",
    "y = x[i.astype(np.uint8)]",
    "y = x[0, 1] * x[2, 3] - x[1, 1]",
    "y = x[x.real > 6]",
    "y = x[:, ::-2][x[:, 0].real > 6]",
    "y = x[x.real > 99]",
    "x[x.real > 6] = 1",
    "x[x.real > 16] = x[0, :3]",
    "x[x[:, 0].real > 6] = x[1:3]",
    "x[x[:, 0].real > 6] = x[0]",
    "x[[1, 2]] = x[0]",
    "x[[1, 1, 2], 1:] = x[:3, :-1]",
    "x[i, i] = x[0, :2]",
    "y = x[i[:, None], i]",
    "y = x[..., None, i[:0]]",
    "y = x[:, i][::-1] + x.T[:2].T",
    "y = x[1 :: 2**62] + x[:1]",
]
FAULTS = {
    "x[1, 1:] = x[0]": ValueError,
    "x[7, 1:] = x[0, 1:]": IndexError,
    "x[1, 2, :] = 1": IndexError,
    "x[x[0] > 1]": IndexError,
    "x[x[0] > 1] = 0": IndexError,
    "x[x > 1] = x[0]": ValueError,
    "x[np.array([2**64 - 1], np.uint64)]": IndexError,
    "x[::0] = 1": ValueError,
    "x[0] += x[:2]": ValueError,
    "x + x[:2]": ValueError,
    "x[[1, 9]] = 1": IndexError,
    "x[i, i[:0]]": IndexError,
    "x[0] = 1j": TypeError,
    "i[0] = 2**70": OverflowError,
    "x.setflags(write=False); x += 1": ValueError,
    "x.setflags(write=False); x[1:][0, 0] = 1": ValueError,
    "x @ x": ValueError,
    "x[0, 0] @ x": ValueError,
    "x[i[0] * 9]": IndexError,
    "x[x[0, 1]]": IndexError,
    "i += x[0, :2]": TypeError,
    "xp.broadcast_to(x[0], (2, 5))[0] = x[1]": ValueError,
}


def names(ns, dtype):
    x = ns.asarray(np.arange(20).reshape(4, 5).astype(dtype))
    return {"np": np, "xp": xp, "x": x, "y": x, "i": ns.asarray(np.array([3, 1]))}


@pytest.mark.parametrize("dtype", [np.int16, np.float16, np.float32, np.complex128])
def test_values(dtype):
    for step in STEPS:
        theirs, mine = names(np, dtype), names(xp, dtype)
        exec(step, theirs)
        exec(step, mine)
        for name in "xy":
            assert_same(mine[name], np.asarray(theirs[name]))


@pytest.mark.parametrize(("step", "error"), FAULTS.items())
def test_a_fault_raises_and_writes_nothing(step, error):
    mine = names(xp, np.float32)
    with pytest.raises(error):
        exec(step, mine)
    assert_same(mine["x"], names(np, np.float32)["x"])


def test_a_slice_that_jax_holds_is_not_written_in_place():
    x = xp.arange(4.0)
    before = x.to_jax()
    x[:2] = x[2:]
    x[2:] += x[:2]
    assert (before.tolist(), x.tolist()) == ([0, 1, 2, 3], [2, 3, 4, 6])


def test_numpys_data_is_cast_by_numpy_and_ours_saturates():
    x, y, values = xp.zeros(3, dtype=xp.int8), xp.zeros(3, dtype=xp.int8), np.array([300.0, 1, 2])
    for key in (slice(None), [0, 1, 2]):
        x[key], y[key] = values, xp.asarray(values)
        assert (x.tolist(), y.tolist()) == (values.astype(np.int8).tolist(), [127, 1, 2])


@pytest.mark.parametrize("step", ["x * 1e300", "1e300 + x[0]", "x *= 1e300", "xp.maximum(x, 1e300)", "x[0] = 1e300"])
def test_a_python_number_that_overflows_warns(step):
    for _ in range(2):
        with pytest.warns(RuntimeWarning, match="overflow"):
            exec(step, names(xp, np.float32))


@pytest.mark.parametrize("executor_of", [contextlib.nullcontext, xp.always_compile])
def test_numbers_and_booleans_for_which_numpy_has_other_loops(executor_of):
    with executor_of():
        flags, x = xp.ones(2, dtype=bool), xp.ones(2, dtype=xp.float32)
        flags //= flags
        assert flags.all() and not (flags == 2**63).any() and not flags[0] == 2**63  # noqa: SIM201
        assert (x.astype(xp.float64) < 10**400).all()
        assert xp.logical_and(x, 2**64).all() and not xp.logical_and(x, 1e-320).any()
        for other in (np.longlong(2), np.ones(2, np.longlong)):
            assert (x.astype(xp.int32) + other).dtype.type is np.int64
