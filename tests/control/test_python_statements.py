"""Under `stridex.jit`, statements mean what they do in Python."""

import contextlib
import itertools

import numpy as np
from twins import K, M, X, check, refuses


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


def test_match_on_a_traced_element():
    def f(x, k):
        for i in range(5):
            match k[i]:
                case 0:
                    x[i] = 0
                case 1 | 2 if x[i] > 0:
                    x[i] = 1

    refuses(f, X, K, match="`match`")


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

    check(f, X)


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


def test_max_of_a_moving_slice_with_a_default():
    def f(x):
        for i in range(5):
            x[i] = max(x[:i], default=7.0)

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

    check(f, X)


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

    check(f, X)


def test_dict_returned_from_a_loop():
    def f(x):
        for i in range(5):
            if x[i] < 0:
                return {"at": i}["at"], [x[i]][0]
        return -1, x[0]

    check(f, X)


def test_list_returned_where_the_other_path_raises():
    def f(x):
        if x[0] > 0:
            return [x[1] * 2, x[2]]
        raise ValueError("negative")

    check(f, X)


def test_none_until_the_first_pass():
    def f(x):
        best = None
        for v in x:
            if best is None or v > best:
                best = v
        return best

    check(f, X)
