"""A repeated call runs its plan, and still means what the first one did."""

import contextlib
import copy

import jax
import numpy as np
import pytest
from helpers import assert_same, counting

import stridex as xp
import stridex.numpy as snp
from stridex._dispatch import functions
from stridex._runtime import calls

ROWS = np.array([2, -1, 0])
REPEATS = 8

EXECUTORS = {"host": contextlib.nullcontext, "XLA": xp.always_compile}


@pytest.fixture(autouse=True, params=EXECUTORS)
def with_default_settings(request, monkeypatch):
    monkeypatch.undo()  # so that a signature is planned when a user's would be
    assert functions.PLANNED_FROM > 1
    with EXECUTORS[request.param]():
        yield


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


STATEMENTS = (
    *("x[k, 3]", "x[k, 1:4] = 2", "x[k] = v", "x[i]", "x[i] = 1", "x[[1, 2]] = v", "x[k, 1:] += 2", "v *= 2"),
    *("x[k] * 2 + x[::-1][k]", "-x[k]", "x[k, 0] < x[0, k]", "x[k] @ v", "np.dot(x, v)", "np.sqrt(x[k])"),
    *("x.sum()", "np.sum(x)", "xp.sum(x, axis=0)", "x.sum(0)", "numpy.sum(x[k])", "x[k : k + 2].max(axis=0)"),
    *("np.concatenate([x, x])", "np.array([x[k], v])", "np.where(x > 3, x, 0)", "np.roll(x, 1)", "np.linalg.norm(x)"),
    *("np.outer(v, x[k])", "np.flip(x[k]) + v", "x.T.copy()", "np.diff(x)", "np.sort(v)", "np.clip(x, 1, 5)"),
)


@pytest.mark.parametrize("statement", STATEMENTS)
def test_a_repeat_is_not_planned_again(statement, monkeypatch):
    def names(ns):
        x, i = ns.asarray(np.arange(48.0).reshape(6, 8)), ns.asarray(ROWS)
        return {"np": ns, "xp": np if ns is np else xp, "numpy": np, "x": x * 1, "v": x[0] * 1, "i": i * 1}

    ours, theirs = names(snp), names(np)
    code = statement if "= " in statement else f"y = {statement}"
    for k in range(5):
        if k == 4:
            monkeypatch.setattr(calls, "_prepare_on_host", None)
        for each in (ours, theirs):
            exec(code, each, each.update(k=k))
    with pytest.raises(TypeError, match="not callable"):
        xp.unique_values(ours["x"])
    for name in {"x", "v", "y"} & ours.keys():
        np.testing.assert_allclose(np.array(ours[name]), theirs[name])


def test_arguments_that_compare_equal_have_plans_of_their_own():
    x = xp.asarray([1.0, 2.0]) * 1
    for _ in range(REPEATS):
        assert [xp.full(1, value).dtype.kind for value in (1, True, 1.0)] == ["i", "b", "f"]
        assert [bool(np.signbit(xp.where(x > 1, x, zero)[0])) for zero in (0.0, -0.0)] == [False, True]
        assert [xp.sum(each).dtype for each in (x, x.astype(xp.float32))] == [xp.float64, xp.float32]
        with jax.enable_x64(False):
            assert (xp.zeros(1, dtype=float).dtype, xp.zeros(1, dtype=xp.float64).dtype) == (xp.float32, xp.float64)
            assert (xp.arange(2, dtype=xp.int8) / 2).dtype == xp.float32
        assert (xp.zeros(1, dtype=float).dtype, (xp.arange(2, dtype=xp.int8) / 2).dtype) == (xp.float64, xp.float64)


def test_a_planned_view_aliases_and_a_planned_copy_does_not():
    for k in range(REPEATS):
        twin, x = counting(4, 6)
        x = x * 1
        for ns, each in ((np, twin), (snp, x)):
            ns.flip(each[k % 3, ::2])[0] = -1
            ns.reshape(each[1:3], -1)[2] = -2
            ns.ravel(each.T)[0] = ns.roll(each, 0)[0] = ns.zeros(6)[0] = ns.array([1, 2])[0] = -3
            assert ns.flip(each).base is (each if each.base is None else each.base)
            assert not ns.broadcast_to(each, (2, 4, 6)).flags.writeable
            assert ns.zeros(6).tolist() + ns.array([1, 2]).tolist() == [0] * 6 + [1, 2]
        assert_same(x, twin)
        x.setflags(write=False)
        assert not x.T.flags.writeable


def test_a_planned_scalar_keeps_its_64_bits():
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


def test_plans_keep_few_kernels_alive(monkeypatch):
    monkeypatch.setattr(functions, "_MOST_LAUNCH_PLANS", 4)
    with xp.always_compile():
        x = xp.ones(3) + 0
        for number in range(20):
            for _ in range(REPEATS):
                assert (x * number)[0] == number
    nodes = [node for plans in functions._holding_kernels for root in plans.roots.values() for node in root.values()]
    assert 0 < sum(functions._PLAN in node for node in nodes) <= 4


def test_a_planned_view_has_the_strides_of_the_first():
    x = xp.ones((3, 3)) * 1
    assert len({(xp.expand_dims(x, axis=-1).strides, x[:, :1].T.strides) for _ in range(REPEATS)}) == 1


@pytest.mark.parametrize("start", [1, 300_000])
def test_a_host_result_whose_length_keeps_changing_is_written_by_xla(start):
    for length in range(start, start + 6):
        x = xp.asarray(np.arange(length, dtype=np.int32))
        with xp.always_compile():
            x[:] = 7
            x += 1
        assert x.min() == x.max() == 8
