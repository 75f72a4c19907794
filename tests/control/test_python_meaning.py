"""Under `control_flow=True`, statements, numbers and aliases mean what they do in Python."""

import contextlib
import itertools
import math
import traceback

import jax
import numpy as np
import pytest
from twins import K, M, X, check, compiled, ours

import stridex as xp


def test_break_and_continue_at_depth():
    def f(m):
        for i in range(3):
            if m[i, 0] < 0:
                continue
            for j in range(3):
                if m[i, j] > 4:
                    break
                m[i, j] *= 2
        return i, j

    check(f, M, rolled=True)


def test_else_of_an_inner_loop_continues_the_outer():
    def f(m):
        for i in range(3):
            for j in range(3):
                if m[i, j] == 2:
                    break
            else:
                m[i] = 0
                continue
            break
        else:
            i = -1
        return i

    check(f, M, rolled=True)


def test_early_return_from_depth():
    def f(m):
        for i in range(3):
            for j in range(3):
                if m[i, j] > 1:
                    return i, j
                m[i, j] = 9
        return -1, -1

    check(f, M, rolled=True)


def test_while_with_else_and_continue():
    def f(x):
        i = 0
        while i < len(x):
            i += 1
            if x[i - 1] < 0:
                continue
            x[i - 1] = i
        else:
            x[0] = -7
        return i

    check(f, X, rolled=True)


def test_loop_with_no_pass_leaves_its_names():
    def f(x, k):
        i = s = 7
        for i in range(k[1]):
            s = x[i]
        return i, s

    check(f, X, K)


def test_and_guards_an_index():
    def f(x):
        i = 0
        while i < 5 and x[i] < 9:
            i += 1
        return i

    check(f, X, rolled=True)


def test_and_or_give_their_operands():
    def f(k):
        return k[1] or k[2], k[0] and k[3], k[1] and k[2], not k[1]

    check(f, K)


def test_chained_comparison_stops_early():
    def f(x, k):
        for i in range(5):
            if 0 < k[i] < 4 > x[k[i] + 1]:
                x[i] = 0

    check(f, X, K, rolled=True)


def test_walrus_in_the_condition_of_a_while():
    def f(x):
        i = 0
        while (v := x[i]) != -2:
            i += 1
        return i, v

    check(f, X)


def test_enumerate_zip_and_reversed():
    def f(x, k):
        for n, (a, b) in enumerate(zip(reversed(x), k[1:], strict=False), start=1):
            x[n] = a * b
        return n

    check(f, X, K, rolled=True)


def test_traced_range_runs_backwards():
    def f(x, k):
        for i in reversed(range(k[3], k[4], 2)):
            x[i] += x[i + 1]
        for i in range(k[4], k[1], -3):
            x[i] *= x[i - 1]

    check(f, X, K, rolled=True)


def test_traced_step_of_either_sign():
    def f(x, step):
        for i in range(4, 0, step):
            x[i] = i

    check(f, X, -2)


def test_iteration_sees_writes_ahead():
    def f(x):
        for i, v in enumerate(x[:-1]):
            x[i + 1] += v

    check(f, X, rolled=True)


def test_iteration_over_a_masked_selection():
    def f(x):
        s = 0
        for v in x[x > 0]:
            s = s * 2 + v
        return s, len(x[x > 0])

    check(f, X, rolled=True)


def test_product_and_ndindex():
    def f(m):
        for i, j in itertools.product(range(3), range(1, 3)):
            m[i, j] += m[i, j - 1]
        for index in np.ndindex(m.shape):
            m[index] += m[0, 0]

    check(f, M, rolled=True)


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


def test_match_on_a_traced_element():
    def f(x, k):
        for i in range(5):
            match k[i]:
                case 0:
                    x[i] = 0
                case 1 | 2 if x[i] > 0:
                    x[i] = 1

    check(f, X, K, or_refuses=True)


def test_match_on_the_loop_variable():
    def f(x):
        for i in range(5):
            match i % 3, i:
                case 0, _:
                    continue
                case int(n), 4:
                    break
                case n, _:
                    x[i] = n

    check(f, X)


def test_finally_runs_after_a_traced_break():
    def f(x):
        for i in range(5):
            try:
                if x[i] > 3:
                    break
            except KeyError:
                pass
            else:
                x[i] = 0
            finally:
                x[i] += 100

    check(f, X)


def test_continue_in_finally_drops_the_error():
    def f(x):
        for i in range(3):
            try:
                {}["missing"]
            finally:
                x[i] = 0
                continue  # noqa: B012

    check(f, X, or_refuses=True)


def test_try_catches_a_bad_index_in_a_static_loop():
    def f(x):
        for i in range(9):
            try:
                x[i] += 1
            except IndexError:
                break
        return i

    check(f, X)


def test_try_around_a_loop_sees_its_names():
    def f(x):
        s = 0
        try:
            for i in range(5):
                s += 6 // (3 - i)
        except ZeroDivisionError:
            x[0] = s
        return i

    check(f, X)


def test_suppress_catches_a_bad_index_in_a_static_loop():
    def f(x):
        with contextlib.suppress(IndexError):
            for i in range(9):
                x[i] += 1

    check(f, X)


def test_del_in_a_body():
    def f(x):
        for i in range(5):
            t = x[i] * 2
            x[i] = t
            del t

    check(f, X, rolled=True)


def test_comprehension_with_a_traced_length():
    def f(x):
        for i in range(5):
            x[i] += sum(x[j] for j in range(i))

    check(f, X)


def test_name_first_bound_in_the_loop_is_read_in_the_next_pass():
    def f(x):
        for i in range(5):
            if i:
                x[i] += last  # noqa: F821
            last = x[i]
        return last

    check(f, X)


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


def test_shape_changes():
    def f(x):
        for _ in range(3):
            x = x[1:] - x[:-1]
        return x

    check(f, X)


def test_loop_variable_indexes_python_objects():
    def f(x):
        steps = [abs, lambda v: v * 2, lambda v: -v]
        for i in range(3):
            x[i] = steps[i](x[i])

    check(f, X, rolled=False)


def test_loop_variable_in_a_shape():
    def f(x):
        for i in range(3):
            x[i] = x[:4].reshape(2**i, -1)[0].sum()

    check(f, X)


def test_triangular_slices():
    def f(m):
        for i in range(3):
            m[i, i:] += m[i, :i] @ m[:i, i]

    check(f, M, rolled=True)


def test_search_with_break_and_else():
    def f(x):
        for i in range(5):
            if x[i] < 0:
                found = i
                break
        else:
            found = -1
        return found

    check(f, X, rolled=True)


def test_else_returns_and_break_goes_on():
    def f(x):
        for i in range(5):
            if x[i] < 0:
                break
        else:
            return -1
        return i

    check(f, X)


def test_return_is_cancelled_by_an_error_in_finally():
    def f(x):
        for i in range(3):
            try:
                try:
                    return 1
                finally:
                    {}["missing"]
            except KeyError:
                x[i] = 0
        return 2

    check(f, X)


def test_first_pass_sees_an_int_that_becomes_a_float():
    def f(k):
        n = 2**53 + 1
        for i in range(3):
            k[i] = n % 2 + 10 * isinstance(n, int)
            n = 0.5

    check(f, K)


def test_scalar_merged_with_a_0d_array_stays_immutable():
    def f(x):
        s = x[0] if x[0] > 0 else x[1, ...]
        t = s
        s += 1
        return t

    check(f, X, or_refuses=True)


def test_0d_array_becomes_a_scalar():
    def f(x):
        s = x[0, ...]
        for i in range(1, 5):
            t = s
            s += 1
            x[i] = t
            s = s * 2

    check(f, X)


def test_shape_of_a_moving_slice_is_compared():
    def f(x):
        for i in range(5):
            if x[:i].shape[0] == 2:
                x[i] = 0

    check(f, X)


def test_shape_of_a_moving_slice_as_a_whole():
    def f(x):
        for i in range(5):
            if x[:i].shape == (2,):
                x[i] = 0

    check(f, X)


def test_view_of_an_ndarray_outlasts_the_loop():
    def f(x):
        table = np.arange(5.0)
        for i in range(5):
            rest = table[i:]
        table[4] = 9
        return rest[0]

    check(f, X)


def test_max_of_a_moving_slice_with_a_default():
    def f(x):
        for i in range(5):
            x[i] = max(x[:i], default=7.0)

    check(f, X)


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


def test_loop_variable_inside_a_pattern():
    def f(x):
        for i in range(5):
            match [i]:
                case [int()]:
                    x[i] = 0

    check(f, X)


def test_generator_expression_with_a_traced_filter():
    def f(x):
        return sum(v for v in x if v > 0)

    check(f, X, or_refuses=True)


def test_int_beyond_64_bits_raises_with_its_line():
    def f(x):
        n = 1
        for i in range(1, 26):
            n *= i
        x[0] = n % 1009

    try:
        check(f, X)
    except OverflowError as error:
        assert f"meaning.py:{f.__code__.co_firstlineno + 3}" in "".join(traceback.format_exception_only(error))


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


def test_list_made_in_the_last_pass_is_read_afterwards():
    def f(x):
        for i in range(5):
            pair = [x[i] * 2, i]
        return pair[0], pair[1]

    check(f, X)


def test_list_made_in_a_traced_branch_is_read_afterwards():
    def f(x):
        if x[0] > 0:
            found = [x[1] * 2]
        return found[0]

    check(f, X, or_refuses=True)


def test_dict_returned_from_a_loop():
    def f(x):
        for i in range(5):
            if x[i] < 0:
                return {"at": i}["at"], [x[i]][0]
        return -1, x[0]

    check(f, X, or_refuses=True)


def test_list_returned_where_the_other_path_raises():
    def f(x):
        if x[0] > 0:
            return [x[1] * 2, x[2]]
        raise ValueError("negative")

    check(f, X, or_refuses=True)


def test_none_until_the_first_pass():
    def f(x):
        best = None
        for v in x:
            if best is None or v > best:
                best = v
        return best

    check(f, X)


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

    with pytest.raises(xp.TraceError, match=rf"meaning.py:{f.__code__.co_firstlineno + 1}: .*`x`.*Give it"):
        compiled(f)(*ours(X))


def test_without_the_option_the_error_names_it():
    with pytest.raises(TypeError, match="control_flow"):
        xp.jit(lambda x: 1 if x[0] > 0 else 0)(*ours(X))


def test_python_floats_round_at_each_step():
    def f(x):
        t = 0.0
        for _ in range(60):
            t += 0.1
            t += 0.1
        x[0] = (t - 12) * 1e15

    check(f, X, rolled=True)
