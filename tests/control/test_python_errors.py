"""Under `stridex.jit`, Python's errors are raised, and refusals show the way out."""

import math
import traceback

import pytest
from twins import M, X, check, compiled, ours

import stridex as xp


def test_int_beyond_64_bits_raises_with_its_line():
    def f(x):
        n = 1
        for i in range(1, 26):
            n *= i
        x[0] = n % 1009

    with pytest.raises(OverflowError) as caught:
        check(f, X)
    assert f"errors.py:{f.__code__.co_firstlineno + 3}" in "".join(traceback.format_exception_only(caught.value))


def past_the_end(x):
    for i in range(5):
        x[i] = x[i + 1]


def test_bad_index_raises():
    with pytest.raises(IndexError, match="5"):
        compiled(past_the_end)(*ours(X))


def test_bad_index_can_go_unchecked():
    compiled(past_the_end, check_bounds=False)(*ours(X))


def test_bad_index_with_full_checks_leaves_the_arguments():
    (x,) = ours(X)
    with pytest.raises(IndexError):
        compiled(past_the_end, check_bounds=True)(x)
    assert x.tolist() == X.tolist()


def test_bad_index_ends_a_while():
    def f(x):
        i = 0
        while x[i] != 99 and i < 1000:
            i += 1

    with pytest.raises(IndexError):
        compiled(f)(*ours(X))


def test_safe_index_has_no_check():
    def f(m):
        for i in range(3):
            for j in range(i):
                m[i, j] += m[i - j - 1, j + 1]

    checked, unchecked = (compiled(f, check_bounds=flag).lower(*ours(M)).as_text() for flag in (None, False))
    assert checked.count("\n") == unchecked.count("\n")


def test_guarded_static_index_does_not_raise():
    def f(x):
        for i in range(5):
            if x[i] > 9:
                x[7] = 0

    check(f, X)


def test_negative_index_wraps():
    def f(x):
        for i in range(5):
            x[i] += x[i - 2]

    check(f, X, rolled=True)


def test_raise_under_a_traced_condition():
    class NegativeError(Exception):
        pass

    @compiled
    def f(x):
        for v in x:
            if v < 0:
                raise NegativeError("below zero")

    f(*ours(abs(X)))
    with pytest.raises(NegativeError, match="below zero"):
        f(*ours(X))


def test_assert_under_a_traced_condition():
    @compiled
    def f(x):
        for i in range(5):
            assert x[i] > 0, f"element {i} is negative"

    f(*ours(abs(X)))
    with pytest.raises(AssertionError, match="is negative"):
        f(*ours(X))


def test_name_that_no_pass_bound():
    def f(x):
        for v in x:
            if v > 9:
                found = v
        return found

    with pytest.raises(UnboundLocalError, match="found"):
        compiled(f)(*ours(X))


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda x: 1 / float(x[0] - 3), ZeroDivisionError),
        (lambda x: math.sqrt(x[1]), ValueError),
        (lambda x: int(x[0] * math.nan), ValueError),
        (lambda x: max(x[x > 9]), ValueError),
    ],
    ids=["division", "domain", "nan", "empty"],
)
def test_pythons_own_errors(function, error):
    with pytest.raises(error):
        compiled(function)(*ours(X))


def test_error_names_line_variable_and_way_out():
    def f(x):
        while x.sum() > 0:
            x = x[1:]
        return x

    with pytest.raises(xp.TraceError, match=rf"errors.py:{f.__code__.co_firstlineno + 1}: .*`x`.*Give it"):
        compiled(f)(*ours(X))


def test_with_the_option_off_the_error_names_it():
    with pytest.raises(xp.TraceError, match="control_flow"):
        xp.jit(lambda x: 1 if x[0] > 0 else 0, control_flow=False)(*ours(X))


def test_unbound_name_in_a_body_is_a_local_one():
    def f(x):
        for i in range(len(x)):
            x[i] = late  # noqa: F821
            late = i  # noqa: F841

    with pytest.raises(UnboundLocalError, match="late"):
        xp.jit(f)(*ours(X))
