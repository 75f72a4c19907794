"""A name has Python's type on each path, and an array that a branch chose has the strides of the one that it is."""

import copy
import math

import jax
import numpy as np
import pytest
from twins import K, M, X, check, compiled, ours

import stridex as xp
import stridex.numpy as snp

BYTES = np.uint8([1, 2, 3, 0, 4])
BOTH = pytest.mark.parametrize("x64", [False, True])


def type_of(value):
    return value.dtype if hasattr(value, "dtype") else type(value)


def check_each(function, *calls, rolled=None):
    """One compilation serves calls that take different paths. Each result has Python's value and type."""
    jitted = compiled(function)
    for args in calls:
        args = args if isinstance(args, tuple) else (args,)
        mine, theirs = ours(*args), [np.copy(arg) for arg in args]
        with np.errstate(all="ignore"):
            expected = function(*theirs)
        actual = jitted(*mine)
        for one, other in zip([*actual, *mine], [*expected, *theirs], strict=True):
            assert type_of(one) == type_of(other)
            np.testing.assert_array_equal(np.asarray(one), other)
    if rolled is not None:
        assert {loop.rolled for loop in jitted.loops(*mine)} == {rolled}


def test_python_int_beside_a_narrow_one():
    def f(x):
        best = 0
        for value in x:
            if value > 200:
                best = value
        return best - 1, best + 100, -best, best

    check_each(f, BYTES, BYTES + 250, rolled=True)


def test_infinity_beside_large_integers():
    def f(x):
        best = math.inf
        for value in x:
            if 0 < value < best:
                best = value
        return best, best == 2**60

    large = np.int64([2**60 + 3, 2**60 + 1])
    check_each(f, large, -large, rolled=True)


def test_int_beside_float_and_bool_beside_int():
    def f(k):
        n = 2**53 + 1 if k[0] else 0.5
        b = True if k[0] else 2
        return n % 2, isinstance(n, int), b, b is True, b & b

    check_each(f, K, K * 0)


def test_floats_of_three_precisions():
    def f(narrow, wide):
        t = 0.1 if wide[0] > 0 else narrow[0] if wide[1] > 0 else wide[0]
        return t, t * narrow[1], t + 1e-9 > t

    narrow = X.astype(np.float32) / 7
    check_each(f, (narrow, X), (narrow, -X), (narrow, -abs(X)))


def test_python_bool_beside_numpys():
    def f(x):
        found = False
        for i in range(5):
            found = found or (i > 1 and x[i] > 0)
        return found, found + found, not found

    check_each(f, X, -abs(X), rolled=True)


def test_accumulator_before_its_first_term():
    def f(x, out):
        s = 250
        for i in range(5):
            out[i] = s + 10
            if x[i] > 1:
                s += x[i]
        return (s,)

    check_each(f, (BYTES, K), (BYTES * 0, K), rolled=True)


@BOTH
def test_everyday_programs_roll(x64):
    def f(x, k):
        best, where, total, count = math.inf, 0, 0, 0
        for i in range(5):
            if x[i] < best:
                best, where = x[i], k[i]
            total += max(0, x[i])
            count += k[i] if x[i] > 0 else 0
            x[i] = x[i] if x[where] < 0 else 0
        x *= total
        x[[where, 0]] = [total, copy.copy(best)]
        x[:where] += np.sqrt(total * total)
        for _ in range(count):
            x[0] += 1
        return best, where, int(total), [10, 20, 30, 40, 50][where], math.floor(best), np.maximum(x, best)

    with jax.enable_x64(x64):
        check(f, *([X, K] if x64 else [X.astype(np.float32), K.astype(np.int32)]), rolled=True)


def test_loop_that_surely_runs_leaves_one_type():
    def f(x):
        s = 0
        for value in x:
            s += value
        return (np.stack([s, s]),)

    check_each(f, X, rolled=True)


@pytest.mark.parametrize(
    ("use", "error"), [(lambda s: 1 / s, ZeroDivisionError), (lambda s: s.item(), AttributeError)], ids=["div", "item"]
)
def test_error_belongs_to_one_type(use, error):
    f = compiled(lambda x: use(x[0] if x[0] > 0 else 0))
    assert f(xp.ones(1)) == 1
    with pytest.raises(error):
        f(xp.zeros(1))


def test_store_converts_only_the_type_that_holds():
    @compiled
    def f(out, x):
        out[0] = x[0] if x[0] > 0 else 300

    out = xp.asarray(BYTES)
    f(out, xp.asarray([7.5]))
    assert out[0] == 7
    with pytest.raises(OverflowError):
        f(out, xp.asarray([-1.0]))


def test_scalar_beside_an_array_with_no_axes():
    def f(cell, x):
        s = cell if x[0] > 0 else x[1]
        s += 1
        return (s + 0,)

    check_each(f, (np.array(1.0), X), (np.array(1.0), -X))


def test_python_float_beside_a_jax_scalar():
    @compiled
    def least(x):
        best = math.inf
        for i in range(3):
            if (value := jax.numpy.sum(x * (i - 1))) < best:
                best = value
        return x * best

    np.testing.assert_array_equal(least(jax.numpy.ones(2)), [-2, -2])


def test_mixed_scalar_leaves_and_enters_an_inner_jit():
    choose, lower = compiled(lambda x: x[0] if x[0] > 1 else 0), compiled(lambda n: n - 1)
    outer = compiled(lambda x: lower(choose(x)))
    assert outer(xp.asarray(BYTES)) == -1
    assert outer(xp.asarray(BYTES + 5)).dtype == np.uint8


def test_gradient_passes_a_mixed_scalar():
    @compiled
    def hinge(x):
        s = 0.0
        for value in x:
            if value > 0:
                s += value * value
        return s

    np.testing.assert_array_equal(jax.grad(lambda x: hinge(xp.asarray(x)).to_jax())(X), 2 * np.maximum(X, 0))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x.astype(int) * (x[0] if x[0] > 0 else 1), "array of float64 .* array of int64"),
        (lambda x: x if x[0] > 0 else x.to_jax(), "a JAX array"),
        (lambda x: x if x[0] > 0 else x.astype(np.float32), "array of float32"),
        (lambda x: x[x[0] if x[0] > 0 else 0], "an index must be an integer"),
    ],
)
def test_array_whose_type_depends_on_the_path_is_refused(function, message):
    with pytest.raises(xp.TraceError, match=message):
        compiled(function)(xp.asarray(X))


SIGNS = (abs(M) + 1, -abs(M) - 1)


@pytest.mark.parametrize(
    "flat",
    [
        lambda lib, x: lib.ascontiguousarray(x),
        lambda lib, x: lib.asarray(x, order="F"),
        lambda lib, x: x.ravel(),
        lambda lib, x: x.reshape(-1),
        lambda lib, x: x[1].ravel(),
    ],
    ids=["ascontiguousarray", "asarray", "ravel", "reshape", "row"],
)
def test_chosen_view_is_copied_only_if_it_is_strided(flat):
    def f(a):
        line = flat(np if isinstance(a, np.ndarray) else snp, a[:2] if a[0, 0] > 0 else a[:, :2].T)
        line *= 2
        a += 1
        return (line + 0,)

    check_each(f, *SIGNS)


def test_new_array_keeps_its_strides_through_a_loop():
    def f(a):
        v = a[0] + 1
        for i in range(3):
            if a[i, 0] > 0:
                v = (a + i)[:, 0]
        v.ravel()[0] = 50
        return (v + 0,)

    check_each(f, *SIGNS, rolled=True)


def test_layout_that_all_paths_share_is_known():
    def f(a):
        column = a[:, 0] if a[0, 0] > 0 else a[:, 1]
        return column.flags.c_contiguous, column.strides[0]

    check_each(f, SIGNS[0])


@pytest.mark.parametrize(
    "ask",
    [
        lambda x, a: x.flags.c_contiguous,
        lambda x, a: x.flags.owndata,
        lambda x, a: x.strides,
        lambda x, a: xp.shares_memory(x, a),
        lambda x, a: xp.as_strided(x, (2,), (8,)),
    ],
)
def test_layout_that_depends_on_the_path_is_refused(ask):
    with pytest.raises(xp.TraceError, match="lies in memory"):
        compiled(lambda a: ask(a[:, 0] if a[0, 0] > 0 else a[0], a))(xp.asarray(M))


def test_returned_choice_of_slices_is_a_view():
    def f(x, k):
        part = x[k[0] :] if x[0] > 0 else x[: k[0]][::-1]
        return part, part[1:]

    jitted = compiled(f)
    for start in (X, -X):
        theirs, mine = start.copy(), xp.asarray(start.copy())
        for part, tail in (f(theirs, K), jitted(mine, xp.asarray(K))):
            part *= 2
            tail += 1
        np.testing.assert_array_equal(np.asarray(mine), theirs)
