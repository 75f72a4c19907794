"""Under `stridex.jit`, numbers have Python's types and arithmetic."""

import math

import jax
import numpy as np
from twins import K, M, X, check


def test_min_and_max_keep_the_first_beside_nan():
    def f(x):
        nan = x[0] * math.nan
        return max(nan, x[1]), max(x[1], nan), min(x), max(x, key=abs), max(range(5), key=lambda i: -x[i])

    check(f, X)


def test_conversions_and_math():
    def f(x):
        for i in range(5):
            v = float(x[i]) / 2
            x[i] = int(v) + 10 * round(v) + math.floor(v) + math.sqrt(abs(v)) + math.atan2(v, i)

    check(f, X, rolled=True)


def test_integer_division_rounds_down():
    def f(k):
        for i in range(5):
            q, r = divmod(i - 3, 2)
            k[i] = q * 100 + r * 10 + (i - 3) % -2 + ((i - 3) >> 1)

    check(f, K, rolled=True)


def test_bools_add_as_ints():
    def f(k):
        for i in range(5):
            k[i] = (i > 1) + (i > 2) - (i == 0) + abs(i > 3) * 10

    check(f, K)


def test_membership_of_the_loop_variable():
    def f(x):
        for i in range(5):
            x[i] = (i in (1, 3)) + 2 * (i in {0, 3}) + 4 * (i not in range(2))

    check(f, X)


def test_type_of_the_loop_variable():
    def f(x):
        for i in range(5):
            x[i] = isinstance(i, int) + 2 * (type(i / 2) is float) + i.bit_length()

    check(f, X)


def test_text_made_of_the_loop_variable():
    def f(x):
        for i in range(5):
            x[i] = len(f"{i * 4}") + len(str(i * 40))

    check(f, X, rolled=False)


def test_int_accumulator_becomes_an_array():
    def f(m):
        s = 0
        for row in m:
            s += row
        return s

    check(f, M)


def test_int_array_becomes_a_float_one():
    def f(k):
        for _ in range(4):
            k = k / 2
        return k

    check(f, K)


def test_first_pass_computes_with_the_python_int():
    def f(out, small):
        n = 100
        for i in range(5):
            out[i] = n * 2
            n = small[i]

    check(f, K, K.astype(np.int8))


def test_first_pass_computes_with_the_python_float():
    def f(out, narrow):
        t = 1.0
        for i in range(5):
            out[i] = t / 3
            t = narrow[i]

    check(f, X, X.astype(np.float32))


def test_first_pass_sees_an_int_that_becomes_a_float():
    def f(k):
        n = 2**53 + 1
        for i in range(3):
            k[i] = n % 2 + 10 * isinstance(n, int)
            n = 0.5

    check(f, K)


def test_round_to_digits_is_pythons():
    def f(x):
        for i in range(5):
            x[i] = round(i * 0.335, 2)

    check(f, X)


def test_loop_variable_is_a_scalar_to_numpy():
    def f(x):
        for i in range(5):
            x[i] = np.isscalar(i)

    check(f, X)


def test_python_numbers_have_64_bits_with_the_flag_off():
    def f(x):
        t, h = 0.0, 1
        for _ in range(1000):
            t += 0.1
            h = (h * 1103515245 + 12345) % 2**31
        x[0], x[1] = t - 100, h % 1000

    with jax.enable_x64(False):
        check(f, X.astype(np.float32), rolled=True)


def test_python_numbers_stay_weak():
    def f(x):
        t = 0.5
        for i in range(3):
            x = x * t + i
            t += 0.5
        return x

    check(f, X.astype(np.float16), rolled=True)


def test_float_argument_keeps_64_bits_with_the_flag_off():
    def f(x, dt):
        t, n = 0.0, 0
        while t < 1:
            t, n = t + dt, n + 1
        x[0] = n

    with jax.enable_x64(False):
        check(f, X.astype(np.float32), 0.1)


def test_python_floats_round_at_each_step():
    def f(x):
        t = 0.0
        for _ in range(60):
            t += 0.1
            t += 0.1
        x[0] = (t - 12) * 1e15

    check(f, X, rolled=True)
