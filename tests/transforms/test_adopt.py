"""Python scalars and NumPy arrays as arguments of stridex.jit, by default and with `adopt=False`."""

import operator

import jax
import numpy as np
import pytest
from helpers import assert_same, count_compilations, counting

import stridex as xp

pytestmark = pytest.mark.usefixtures("either_precision")

OPERANDS = [
    (np.uint32([2**31 + 5, 3]), 2),
    (np.int8([100, -3]), 3),
    (np.float16([0.1, 2048]), 0.1),
    (np.complex64([1j, 2]), 0.5),
]
OPERATORS = [operator.add, operator.mul, operator.eq, operator.ge, xp.maximum, lambda x, s: xp.where(x == s, x, s)]


def everything(x, s):
    y = x.copy()
    y[0] = s
    y += s
    return [y, xp.asarray([x[0], s]), x * (s + 1), x + xp.asarray(s).astype(x.dtype), *(f(x, s) for f in OPERATORS)]


@pytest.mark.parametrize("jit", [jax.jit, xp.jit, xp.jit(adopt=False)], ids=["jax", "stridex", "unadopted"])
@pytest.mark.parametrize(("values", "scalar"), OPERANDS)
def test_a_python_scalar_stays_weak(jit, values, scalar):
    x = xp.asarray(values)
    for actual, expected in zip(jit(everything)(x, scalar), everything(x, scalar), strict=True):
        assert_same(actual, expected)


def test_a_complex_scalar_is_true_by_either_part_and_is_no_real_number():
    flags, store = xp.zeros(2, dtype=xp.bool), xp.jit(lambda x, s: x.__setitem__(0, s))
    store(flags, 1j)
    assert flags.tolist() == [True, False]
    with pytest.raises(TypeError, match="complex"):
        store(xp.zeros(2), 1j)


@pytest.mark.parametrize("adopt", [False, True])
def test_an_int_that_does_not_fit_raises_or_compares_as_it_does_eagerly(adopt):
    x = xp.asarray(np.uint8([1, 200]))
    add, below = xp.jit(operator.iadd, adopt=adopt), xp.jit(operator.lt, adopt=adopt)
    add(x, 1)
    for scalar in (300, -1):
        with pytest.raises(OverflowError):
            xp.jit(lambda x, s: add(x, s), adopt=adopt)(x, scalar)
        assert_same(below(x, scalar), np.uint8([2, 201]) < scalar)
    assert x.tolist() == [2, 201]
    assert below(xp.asarray(np.uint32([2**31 + 5, 0])), -1).tolist() == [False, False]


def test_an_adopted_scalar_makes_our_arrays_and_comes_back_as_a_number():
    def step(x, dt, n):
        y = -dt * x
        y[1:] += 1
        dt *= 2
        return y, dt, n // 2, dt > n, xp.sqrt(dt)

    x = xp.ones(3, dtype=xp.float16)
    y, *numbers, root = xp.jit(step)(x, 0.5, 5)
    assert_same(y, np.float16([-0.5, 0.5, 0.5]))
    assert [(type(n), n) for n in numbers] == [(float, 1.0), (int, 2), (bool, False)]
    assert_same(root, xp.sqrt(1.0))


def shift(target, source):
    target[...] = source
    target[0] += source[-1]
    target.reshape(-1)[1] = -1  # reaches the target only where NumPy makes a view
    return target[1:]


@pytest.mark.parametrize(
    "pick",
    [
        lambda a: (a, a),
        lambda a: (a[1:], a[:-1]),
        lambda a: (a.T, a.T[::-1]),
        lambda a: (a[::-1, 1], np.broadcast_to(a[0, :1], 4)),
        lambda a: (a[:, :2], a[:, 1:].astype(">f4")),
    ],
)
def test_a_write_to_a_numpy_array_reaches_it(pick):
    theirs, ours = counting(4, 3)[0], counting(4, 3)[0]
    expected, actual = shift(*pick(theirs)), xp.jit(shift)(*pick(ours))
    np.testing.assert_array_equal(ours, theirs)
    assert type(actual) is np.ndarray
    expected[0] = actual[0] = 99
    np.testing.assert_array_equal(ours, theirs)


def test_numpy_arrays_in_a_container_are_swapped_as_themselves():
    def step(s):
        s["new"][:] = s["old"] + s["scale"]
        s["old"], s["new"] = s["new"], s["old"]

    first, second = np.zeros(2), np.zeros(2)
    state, jitted = {"old": first, "new": second, "scale": np.float64(1 + 2**-40)}, xp.jit(step)
    jitted(state)
    with count_compilations() as compilations:
        jitted(state), jitted(state)
    assert compilations.count == 0
    assert state["old"] is second
    assert second.tolist() == [3 + 3 * 2**-40] * 2


def test_a_write_that_cannot_reach_a_numpy_array_raises():
    fill = xp.jit(strict=True)(lambda a, *_: a.fill(1))
    a = np.zeros(4, np.float32)
    for arguments in ([np.broadcast_to(a, (2, 4))], [a, a.view(np.int32)]):
        with pytest.raises(ValueError, match="read-only"):
            fill(*arguments)
    with pytest.raises(xp.TraceError, match="captured"):
        jax.jit(lambda: fill(a))()
    assert not a.any()


@pytest.mark.parametrize(
    "write",
    [
        lambda x, a, dt: a.__setitem__(0, 1),
        lambda x, a, dt: (dt * a).__setitem__(0, 1),
        lambda x, a, dt: xp.put(a, [0], 1),
    ],
)
def test_with_the_option_off_a_write_raises(write):
    arguments = xp.ones(2), np.ones(2, np.float32), 0.5
    with pytest.raises(TypeError, match=r"in.place|out must"):
        xp.jit(write, adopt=False)(*arguments)
    xp.jit(write)(*arguments)


def test_with_the_option_off_they_are_jax_arrays():
    def function(a, dt):
        assert isinstance(a, jax.Array) and isinstance(dt, jax.Array)
        return a * 2, dt + 1, a.at[0].set(dt)

    assert all(isinstance(result, jax.Array) for result in xp.jit(function, adopt=False)(np.ones(2, np.float32), 0.5))
