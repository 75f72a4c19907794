"""What is rewritten for XLA's CPU compiler keeps its values, at sizes where each rule applies, and stays in place."""

import re

import jax
import numpy as np
import pytest
from twins import assert_alike, check, compiled, ours

import stridex.numpy as snp
from stridex._tuning import native

N = 139  # no multiple of a block
RANDOM = np.random.default_rng(0)
VECTOR, MATRIX = RANDOM.random(N) + 0.5, RANDOM.random((N, N)) / N + np.eye(N)
COUNTS, COLUMNS = RANDOM.integers(-50, 50, N), RANDOM.integers(0, N, N)


def text_of(function, *args):
    return compiled(function).lower(*ours(*args)).compile().as_text()


def reductions_over_runs(x, counts):
    found = np.zeros_like(x, shape=(5, len(x)))
    for i in range(len(x)):
        found[0, i] = x[:i].sum() + x[i:].sum() * 2
        found[1, i] = x[i // 2 : i + 1].prod()
        found[2, i] = counts[i:].max() + counts[: i + 1].min()
        found[3, i] = x[i:] @ x[: len(x) - i]
        found[4, i] = x[i::-1].sum() + x[i + 200 :].sum() + x[-i:].sum()
    return found


def truths_over_runs(counts):
    found = np.zeros_like(counts)
    for i in range(len(counts)):
        found[i] = (counts[i:] > 48).any() + 2 * (counts[:i] > -50).all()
    return found


def sparse_rows(x, columns):
    y = np.zeros_like(x)
    for i in range(len(x)):
        y[i] = x[i : 2 * i] @ x[columns[i : 2 * i]]
    return y


def solve_lower(a, x):
    for i in range(len(x)):
        x[i] = (x[i] - a[i, :i] @ x[:i]) / a[i, i]


def factorise(a):
    for i in range(len(a)):
        for j in range(i):
            a[i, j] = (a[i, j] - a[i, :j] @ a[:j, j]) / a[j, j]
        for j in range(i, len(a)):
            a[i, j] -= a[i, :i] @ a[:i, j]


def bubble(x):
    swaps = 0
    for end in range(len(x) - 1, 0, -1):
        for i in range(end):
            if x[i] > x[i + 1]:
                x[i], x[i + 1] = x[i + 1], x[i]
                swaps += 1
    return swaps


def write_on_either_side(x, counts):
    for i in range(len(x)):
        if counts[i] > 0:
            x[counts[i]] += x[i]
        else:
            x[i] = x[i - 1] - 1
            counts[i] = 7


def guarded_overrun(x, counts):
    for i in range(len(x)):
        if i + 3 < len(x) and counts[i] != 0:
            x[i + 3] = x[i] + 100 // counts[i]


def shifted_rows(a):
    for i in range(1, 20):
        before = a[i - 1, 5]
        a[1:, i] = a[:-1, i] + a[1:, i - 1]
        a[i - 1, :-1] = a[i - 1, 1:]
        a[i, 0] = before


def small_products(a):
    for i in range(0, 40, 4):
        a[i : i + 4, :4] = a[i : i + 4, 4:9] @ a[50:55, :4] + a[i : i + 4, :4]


def trailing_columns(wide):
    found = np.zeros_like(wide, shape=(3, 300, 300))
    for i in range(300):
        found[0, i:, i] = found[0, i, i:] = wide[:, i] @ wide[:, i:] / 3
        found[1, i, :i] = wide[:, 0] @ wide[:, :i]
        found[2, i, 0] = (wide[i % N :, 1] @ wide[i % N :, i : i + 70]).sum()
    return found


def heavy_branches(a, counts):
    total = a[0] * 0
    for i in range(len(a)):
        if counts[i] > 20:
            a[counts[i] : counts[i] + 9] += a[i]
            total = total + a[i]
        elif counts[i] < -20:
            for j in range(3):
                a[:, j] -= a[:, i] * 0.1
            counts[i - 1] = 30
        if a[i, i] > 1.5:
            break
    return total


def heavy_on_one_side(a, counts):
    for i in range(len(a) - 9):
        if counts[i] > 0:
            a[i : i + 9] *= a[i + 1, i]


def shared_masks(a):
    for _ in range(3):
        far = abs(a + 1j * a.T) > 0.008
        a[far] *= 0.5
        a[~far] += 0.001


def sums_of_powers(a):
    for i in range(3):
        near = a[:20, :20] ** -1.5
        a[:20, i] = 1 / (near @ a[20:40, i] + (2 * near) @ a[40:60, i])


def needless_operands(x, counts):
    doubled, nothing, first = x * 2, x[:0] + 1, counts[0]
    for i in range(len(x)):
        x[i] += nothing.sum() + (counts[i] & 0) + (first - first) + (doubled[i] if i < 0 * first else 1)


def scaled_product(a, x):
    return 1.5 * a @ x


CASES = [
    (reductions_over_runs, VECTOR, COUNTS),
    (truths_over_runs, RANDOM.integers(-50, 50, 1100)),
    (sparse_rows, VECTOR, COLUMNS),
    (solve_lower, MATRIX, VECTOR),
    (bubble, VECTOR),
    (write_on_either_side, VECTOR, COUNTS),
    (guarded_overrun, VECTOR, COUNTS),
    (shifted_rows, MATRIX),
    (small_products, MATRIX),
    (trailing_columns, RANDOM.random((N, 300))),
    (heavy_branches, MATRIX, COUNTS),
    (heavy_on_one_side, MATRIX, COUNTS),
    (needless_operands, VECTOR, COUNTS),
    (shared_masks, MATRIX),
    (sums_of_powers, MATRIX),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0].__name__)
def test_values(case):
    check(*case, rolled=True)


def test_a_scaled_product():
    check(scaled_product, MATRIX, VECTOR)


def test_a_product_with_a_transpose():
    check(lambda a: (a.T - 1) @ a, MATRIX)


def test_what_lies_outside_a_run_does_not_count():
    check(solve_lower, np.where(np.tri(N, dtype=bool), MATRIX, np.nan), VECTOR)


def test_with_32_bits():
    expected, (actual,) = MATRIX.astype(np.float32), ours(MATRIX.astype(np.float32))
    factorise(expected)
    with jax.enable_x64(False):
        compiled(factorise)(actual)
    np.testing.assert_allclose(actual, expected, atol=1e-6)


@pytest.mark.parametrize(
    "case",
    [(factorise, MATRIX), (bubble, VECTOR), (heavy_on_one_side, MATRIX, COUNTS)],
    ids=lambda case: case[0].__name__,
)
def test_a_nest_of_small_steps_is_one_function_that_writes_in_place(case):
    text = text_of(*case)
    assert 'xla_cpu_small_call="true"' in text
    carry = rf"= f64\[{','.join(map(str, case[1].shape))}\]\S* "
    assert re.search(carry + "dynamic-update-slice", text)
    assert not re.search(carry + r"copy\(", text)


def test_a_check_inside_such_a_nest_is_kept():
    def overrun(x, counts):
        for i in range(len(x)):
            if counts[i] > 40:
                x[3 * counts[i]] = 0

    with pytest.raises(IndexError, match="out of bounds"):
        compiled(overrun)(*ours(VECTOR, COUNTS))


def test_a_loop_that_xla_cannot_make_one_function_runs_step_by_step(monkeypatch):
    def sort_rows(a):
        for i in range(len(a)):
            a[i] = snp.sort(a[i]) @ a

    monkeypatch.setattr(native, "can_fuse", lambda _: True)
    expected, (actual,) = MATRIX.copy(), ours(MATRIX)
    for i in range(N):
        expected[i] = np.sort(expected[i]) @ expected
    compiled(sort_rows)(actual)
    assert_alike(actual, expected)
