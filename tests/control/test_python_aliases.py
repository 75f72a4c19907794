"""Under `stridex.jit`, names share arrays as they do in NumPy."""

import numpy as np
import pytest
from twins import K, M, X, check, compiled, ours


def test_scalar_merged_with_a_0d_array_stays_immutable():
    def f(x):
        s = x[0] if x[0] > 0 else x[1, ...]
        t = s
        s += 1
        return t

    check(f, X)


def test_0d_array_becomes_a_scalar():
    def f(x):
        s = x[0, ...]
        for i in range(1, 5):
            t = s
            s += 1
            x[i] = t
            s = s * 2

    check(f, X)


def test_view_of_an_ndarray_outlasts_the_loop():
    def f(x):
        table = np.arange(5.0)
        for i in range(5):
            rest = table[i:]
        table[4] = 9
        return rest[0]

    check(f, X)


def test_arrays_swap_an_odd_number_of_times():
    def f(a, b):
        for i in range(5):
            b[:] = a + i
            a, b = b, a
        a[0] = 99

    check(f, X, X * 2, rolled=True)


def test_three_arrays_rotate():
    def f(a, b, c):
        for i in range(5):
            c[:] = a + b * i
            a, b, c = b, c, a
        return a, i

    check(f, X, X * 2, X * 3, rolled=True)


def test_arrays_swap_a_traced_number_of_times():
    def f(a, b, k):
        for _ in range(k[2]):
            b += a
            a, b = b, a
        a[0] = 99

    check(f, X, X * 2, K)


def test_arrays_swap_under_a_condition():
    def f(a, b):
        for i in range(5):
            if a[i] > 0:
                a, b = b, a
            a[i] += 100

    check(f, X, X * 2)


def test_write_reaches_the_chosen_array():
    def f(a, b):
        y = a[::-1] if a[0] > 0 else b
        y[0] = 7
        a[0] = 8
        return y.copy()

    check(f, X, X * 2)


def test_chosen_array_may_be_a_fresh_one():
    def f(a):
        for i in range(5):
            y = a if a[i] > 0 else a.copy()
            y[i] = 0

    check(f, X)


def test_view_moves():
    def f(m):
        previous = m[0]
        for i in range(1, 3):
            previous += m[i]
            previous = m[i]
        previous[0] = 99

    check(f, M, rolled=True)


def test_best_row_stays_a_view():
    def f(m):
        best = m[0]
        for row in m:
            if row[1] % 4 < best[1] % 4:
                best = row
        best[:] = 0

    check(f, M)


def test_name_aliases_an_argument_in_the_first_pass_only():
    def f(x):
        y = x
        for i in range(4):
            y[i] = 0
            y = y + 1
        return y

    check(f, X)


def test_two_names_share_a_fresh_array():
    def f(x):
        a, b = x.copy(), x.copy()
        for i in range(4):
            a[i] += 1
            x[i] = b[i]
            a = b = a * 2

    check(f, X)


def test_scalar_read_earlier_keeps_its_value():
    def f(x):
        for i in range(4):
            x[i], x[i + 1] = x[i + 1], x[i]

    check(f, X, rolled=True)


@pytest.mark.parametrize("first", [1.0, -1.0])
def test_returned_choice_is_the_callers_array(first):
    a, b = ours(X * first, X)
    compiled(lambda a, b: a if a[0] > 0 else b)(a, b)[1] = 99
    assert (a if first > 0 else b)[1] == 99


def test_returned_view_that_moved_is_a_view():
    def f(m):
        for row in m:
            if row[0] > 0:
                break
        return row

    (m,) = ours(M)
    compiled(f)(m)[:] = 99
    assert m[1, 0] == 99


def test_overlapping_arguments():
    def f(a, b):
        for i in range(4):
            b[i] += a[i]

    (x,) = ours(X)
    compiled(f)(x[:-1], x[1:])
    assert x.tolist() == X.cumsum().tolist()
