"""What is rewritten for XLA's CPU compiler keeps its values. Each test also shows that its rewrite took place."""

import collections
import re

import jax
import numpy as np
import pytest
from twins import assert_alike, check, compiled, ours

import stridex.numpy as snp
from stridex._tuning import emitting, native
from stridex._tuning.graph import REDUCTIONS, below
from stridex._tuning.values import value_of

N = 139  # no multiple of a block
RANDOM = np.random.default_rng(0)
VECTOR, MATRIX = RANDOM.random(N) + 0.5, RANDOM.random((N, N)) / N + np.eye(N)
COUNTS, COLUMNS = RANDOM.integers(-50, 50, N), RANDOM.integers(0, N, N)


def text_of(function, *args):
    return compiled(function).lower(*ours(*args)).compile().as_text()


class Tuned:
    """The rewritten program: its ops at every depth, and the shapes that each emitted fusion barrier holds."""

    def __init__(self):
        self.ops, self.barriers = [], []

    def named(self, *names):
        return [op for op in self.ops if op.name in names]

    def count(self, name):
        return len(self.named(name))

    def reduced_shapes(self):
        return collections.Counter(op.inputs[0].shape for op in self.named(*REDUCTIONS))


@pytest.fixture
def tuned(monkeypatch):
    found, run, barrier = Tuned(), emitting._Emitter.run, emitting.fusion_barrier

    def recording_run(emitter, block, *arguments):
        if not emitter.repeats:  # the outermost block
            found.ops = [each for op in block.ops for each in (op, *below(op))]
        return run(emitter, block, *arguments)

    def recording_barrier(value):
        found.barriers.append([np.shape(each) for each in jax.tree.leaves(value)])
        return barrier(value)

    monkeypatch.setattr(emitting._Emitter, "run", recording_run)
    monkeypatch.setattr(emitting, "fusion_barrier", recording_barrier)
    return found


@pytest.fixture
def fused(monkeypatch):
    """An entry for each loop that is made one function. XLA sets the same attribute on some loops by itself."""
    loops, as_one_function = [], native.as_one_function
    monkeypatch.setattr(native, "as_one_function", lambda *given: loops.append(1) or as_one_function(*given))
    return loops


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


def sums_of_sines(a):
    for i in range(3):
        near = np.sin(a[:20, :20])
        a[:20, i] = near @ a[20:40, i] + (2 * near) @ a[40:60, i]


def scaled_in_place(a):
    for i in range(len(a)):
        a[i] *= 2


def needless_operands(x, counts):
    doubled, nothing, first = x * 2, x[:0] + 1, counts[0]
    for i in range(len(x)):
        x[i] += x[i - 1] + nothing.sum() + (counts[i] & 0) + (first - first) + (doubled[i] if i < 0 * first else 1)


def scaled_product(a, x):
    return 1.5 * a @ x


def name_of(value):
    return getattr(value, "__name__", "")


@pytest.mark.parametrize(
    ("function", "args", "blocks"),
    [
        (reductions_over_runs, (VECTOR, COUNTS), {(32,): 9, (8,): 1}),
        (truths_over_runs, (RANDOM.integers(-50, 50, 1100),), {(256,): 2, (32,): 2}),
        (sparse_rows, (VECTOR, COLUMNS), {(32,): 2, (8,): 1}),  # the checks of the indices, and the gathered product
        (solve_lower, (MATRIX, VECTOR), {(32,): 1}),
    ],
    ids=name_of,
)
def test_a_reduction_over_a_run_goes_by_blocks(function, args, blocks, tuned):
    check(function, *args, rolled=True)
    assert tuned.reduced_shapes() == blocks
    assert not tuned.count("dot_general")


def test_what_lies_outside_a_run_does_not_count(tuned):
    check(solve_lower, np.where(np.tri(N, dtype=bool), MATRIX, np.nan), VECTOR)
    assert tuned.reduced_shapes() == {(32,): 1}


def test_with_32_bits(tuned):
    expected, (actual,) = MATRIX.astype(np.float32), ours(MATRIX.astype(np.float32))
    factorise(expected)
    with jax.enable_x64(False):
        compiled(factorise)(actual)
    np.testing.assert_allclose(actual, expected, atol=1e-6)
    assert tuned.reduced_shapes() == {(32,): 2}


@pytest.mark.parametrize(
    ("function", "args", "loops"),
    [(bubble, (VECTOR,), 2), (write_on_either_side, (VECTOR, COUNTS), 1), (guarded_overrun, (VECTOR, COUNTS), 1)],
    ids=name_of,
)
def test_a_light_branch_becomes_a_select(function, args, loops, tuned):
    check(function, *args, rolled=True)
    assert (tuned.count("branch"), tuned.count("loop")) == (0, loops)


@pytest.mark.parametrize(("function", "loops"), [(heavy_branches, 2 + 3), (heavy_on_one_side, 1 + 1)], ids=name_of)
def test_each_side_of_a_heavy_branch_becomes_a_loop(function, loops, tuned):
    check(function, MATRIX, COUNTS, rolled=True)
    assert (tuned.count("branch"), tuned.count("loop")) == (0, loops)


def test_reads_pass_a_barrier_before_a_write(tuned):
    check(shifted_rows, MATRIX, rolled=True)
    assert [(N - 1, 1), (1, 1)] in tuned.barriers  # the new column, and `before`, which outlives the write
    assert [(1, N - 1)] in tuned.barriers  # the shifted row
    assert [(N, N)] in tuned.barriers  # the buffer, between a write and the next read


def test_a_write_that_reads_only_its_own_elements_needs_no_barrier(tuned):
    check(scaled_in_place, MATRIX, rolled=True)
    assert tuned.count("dynamic_update_slice") == 1
    assert not tuned.barriers


def test_a_costly_mask_is_computed_once(tuned):
    check(shared_masks, MATRIX, rolled=True)
    assert [(N, N)] in tuned.barriers


def test_index_arithmetic_is_folded(tuned):
    check(shifted_rows, MATRIX, rolled=True)
    assert not tuned.count("split")
    for op in tuned.named("add", "mul", "div", "rem", "convert_element_type", "reshape", "squeeze"):
        assert any(each.name != "constant" for each in op.inputs), op.name
    for name, identity in (("add", 0), ("mul", 1)):
        assert identity not in [value_of(each) for op in tuned.named(name) for each in op.inputs], name


def test_a_small_product_becomes_a_sum(tuned):
    check(small_products, MATRIX, rolled=True)
    assert tuned.reduced_shapes() == {(4, 5, 4): 1}


def test_two_products_of_powers_become_sums(tuned):
    check(sums_of_powers, MATRIX, rolled=True)
    assert tuned.reduced_shapes() == {(20, 20): 2}


def test_a_costly_factor_of_such_sums_is_computed_once(tuned):
    check(sums_of_sines, MATRIX, rolled=True)
    assert tuned.reduced_shapes() == {(20, 20): 2}
    assert "sin" in [op.inputs[0].name for op in tuned.named("fusion_barrier")]


def test_a_scaled_product_becomes_a_sum(tuned):
    check(scaled_product, MATRIX, VECTOR)
    assert tuned.reduced_shapes() == {(N, N): 1}


def test_a_transpose_is_not_folded_into_a_product(tuned):
    check(lambda a: (a.T - 1) @ a, MATRIX)
    assert [op.inputs[0].name for op in tuned.named("dot_general")] == ["fusion_barrier"]


def test_trailing_columns_are_computed_in_strips(tuned):
    check(trailing_columns, RANDOM.random((N, 300)), rolled=True)
    assert not tuned.count("dot_general")
    assert tuned.reduced_shapes()[8, 300] == 2


def test_a_product_gets_a_zero_added_before_a_sum():
    def multiply_add(x):
        return x * x + x

    check(multiply_add, VECTOR)
    text = compiled(multiply_add).lower(*ours(VECTOR)).as_text()
    assert (text.count("stablehlo.multiply"), text.count("stablehlo.add")) == (1, 2)


@pytest.mark.parametrize(
    "case",
    [(factorise, MATRIX), (bubble, VECTOR), (heavy_on_one_side, MATRIX, COUNTS)],
    ids=lambda case: case[0].__name__,
)
def test_a_nest_of_small_steps_is_one_function_that_writes_in_place(case, fused):
    text = text_of(*case)
    assert len(fused) == 1
    assert 'xla_cpu_small_call="true"' in text
    carry = rf"= f64\[{','.join(map(str, case[1].shape))}\]\S* "
    assert re.search(carry + "dynamic-update-slice", text)
    assert not re.search(carry + r"copy\(", text)


def test_such_a_function_may_have_operands_that_it_does_not_need(fused):
    check(needless_operands, VECTOR, COUNTS, rolled=True)
    assert len(fused) == 1


def test_a_check_inside_such_a_nest_is_kept(fused):
    def overrun(x, counts):
        for i in range(len(x)):
            if counts[i] > 40:
                x[3 * counts[i]] = 0

    with pytest.raises(IndexError, match="out of bounds"):
        compiled(overrun)(*ours(VECTOR, COUNTS))
    assert len(fused) == 1


def test_a_loop_that_xla_cannot_make_one_function_runs_step_by_step(monkeypatch, fused):
    def sort_rows(a):
        for i in range(len(a)):
            a[i] = snp.sort(a[i]) @ a

    monkeypatch.setattr(native, "can_fuse", lambda *_, **__: True)
    expected, (actual,) = MATRIX.copy(), ours(MATRIX)
    for i in range(N):
        expected[i] = np.sort(expected[i]) @ expected
    (jitted := compiled(sort_rows))(actual)
    assert_alike(actual, expected)
    ((only,),) = jitted._compiled.programs.values()
    assert len(fused) == 1
    assert not only.tuning.fuses_loops or jax.__version_info__ >= (0, 12)  # whose XLA does not refuse this loop


def fluxes(x, y):
    shared = (x * y + x) * (x - y) - y * 3
    return shared + np.roll(shared, 1, 0), shared * np.roll(shared, 1, 1)


def test_a_shared_array_is_worked_out_once():
    x, y = np.random.default_rng(1).integers(-9, 9, (2, N, N)).astype(float)
    check(fluxes, x, y)
    assert " divide(" in text_of(fluxes, x, y)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("divisor", [2, -8.0, 1024])
def test_a_division_by_a_power_of_two_is_a_product(dtype, divisor):
    x = np.array([*VECTOR, -0.0, np.inf, np.nan, np.finfo(dtype).max], dtype)
    assert np.asarray(compiled(lambda x: x / divisor)(*ours(x))).tobytes() == (x / divisor).tobytes()
    assert " divide(" not in text_of(lambda x: x / divisor, x)
