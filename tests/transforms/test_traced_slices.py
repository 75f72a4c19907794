"""Slices whose bounds are traced."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_same, count_compilations, counting

import stridex as xp

BOUNDS = list(itertools.product(range(-7, 8), repeat=2))


def read(x, start, stop, step):
    return x[start:stop:step], x[start:stop:step] * 2, x[start::step], x[:stop:step]


def write(x, start, stop, step):
    x[start:stop:step] = -1
    x[start::step] *= 2
    x[:stop:step] += 100
    return ()


def overlap(x, start, stop, step):
    x[start:stop:step] = x[::-1][start:stop:step]
    x[start:stop:step] += x[start:stop:step][::-1]
    x[start:stop:step][1:] = x[start:stop:step][:-1]
    return ()


@pytest.mark.parametrize("step", [1, 2, -1, -2])
@pytest.mark.parametrize("program", [read, write, overlap])
def test_every_pair_of_bounds_with_one_compilation(program, step):
    jitted = xp.jit(lambda x, start, stop: program(x, start, stop, step))
    with count_compilations() as compilations, jax.enable_x64(step > 0):
        for start, stop in BOUNDS:
            twin, x = counting(5)
            for actual, expected in zip(jitted(x, start, stop), program(twin, start, stop, step), strict=True):
                assert_same(actual, expected)
                assert xp.shares_memory(actual, x) == np.shares_memory(expected, twin)
            assert_same(x, twin)
    assert compilations.count == 1


def nested(x, a, b):
    block = x[a:b, b::-2]
    block[::-1][1:, : a - b] -= x[a:b, :1][1:]
    x[a - 2 : a + 1][-2:, 1:b] += 0.5
    x[b + 3 : b : -2, [0, 2]] *= 2
    x.T[a:][: b + 2 : 2][:2] += 1000
    x[1:b][a:4, 2] = -3


@pytest.mark.parametrize("scalar", [lambda i: i, xp.asarray], ids=["JAX's", "ours"])
def test_each_lane_has_its_own_slices_of_slices(scalar):
    def lane(x, a, b):
        nested(x, scalar(a), scalar(b))
        return x

    twin, x = counting(5, 4)
    expected = np.stack([twin] * len(BOUNDS))
    for each, (a, b) in zip(expected, BOUNDS, strict=True):
        nested(each, a, b)
    assert_same(jax.jit(jax.vmap(lane, (None, 0, 0)))(x, *np.array(BOUNDS, np.int32).T), expected)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "uint32", "int64", "uint64"])
def test_bounds_of_any_dtype_and_size(dtype):
    twin, x = counting(300)
    total = xp.jit(lambda x, i: xp.stack([x[i:].sum(), x[: i : -(2**70)].sum(), x[i : i + 3].sum()]))
    for i in np.array([np.iinfo(dtype).min, 5, np.iinfo(dtype).max - 1], dtype):
        start, stop = int(i), int((np.array([i]) + 3)[0])  # which wraps
        assert total(x, xp.asarray(i)).tolist() == [twin[k].sum() for k in np.s_[start:, :start:-300, start:stop]]


def test_a_window_from_our_own_scalar_costs_its_length():
    def smooth(x, i):
        x[2 * i + 1 : 2 * (i + 2)] = x[i : i + 3] / x[i : 3 + i].sum()

    x, i = jax.ShapeDtypeStruct((2**20,), xp.float32), jax.ShapeDtypeStruct((), xp.int32)
    compiled = xp.jit(smooth).lower(x, i).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 1024
    assert compiled.cost_analysis()["flops"] < 1024


def test_a_bound_is_taken_by_value_and_its_form_with_it():
    def program(x, i):
        j = i + 1
        view = x[i:j]
        j[...] = 5
        return view, x[i:j]

    twin, x = counting(6)
    short, long = xp.jit(program)(x, xp.asarray(1))
    assert_same(short, twin[1:2])
    assert_same(long, twin[1:5])


@pytest.mark.parametrize(
    ("key", "error"),
    [
        (lambda i: np.s_[::i], TypeError),
        (lambda i: np.s_[i::0], ValueError),
        (lambda i: np.s_[i * 0.5 :], TypeError),
        (lambda i: np.s_[i:1.5], TypeError),
        (lambda i: np.s_[jnp.stack([i, i]) :], TypeError),
        (lambda i: np.s_[i:, i:], IndexError),
    ],
)
def test_bad_slices(key, error):
    with pytest.raises(error):
        jax.eval_shape(lambda x, i: x[key(i)].sum(), xp.zeros(4), 1)


def assign(x, a, b):
    x[:a] = x[b:]


def contract(x, a, b):
    x[0] = x[:a] @ x[b:]


def add(x, a, b):
    x[0] = (x[1 : a + 1] + x[b:][::-1]).sum()


@pytest.mark.parametrize(("program", "spoilt"), [(assign, 2), (contract, 1), (add, 1)])
def test_lengths_that_do_not_match(program, spoilt):
    twin, x = counting(5)
    checked, unchecked = xp.jit(program, check_bounds=True), xp.jit(program, check_bounds=False)
    for call in (program, checked):
        with pytest.raises(ValueError):
            call(x, 2, 2)
    assert_same(x, twin)
    for bounds in [(2, 3), (0, 5), *[(3, 4)] * (program is not contract)]:  # a length of 1 broadcasts
        checked(x, *bounds)
        program(twin, *bounds)
        assert_same(x, twin)
    unchecked(x, 2, 2)
    twin[:spoilt] = np.nan
    assert_same(x, twin)


def test_an_index_counts_within_the_slice_and_its_scratch_is_never_checked():
    def pick(x, positions, n, i):
        np.add.at(x, positions[:n], 10)
        return x[1:n][i], x[positions[:n]]

    _, x = counting(5)
    positions, checked = xp.asarray([1, -1, 1, 99]), xp.jit(pick, check_bounds=True)
    element, picked = checked(x, positions, 3, -1)
    assert (x.tolist(), element.item(), picked.tolist()) == ([0, 21, 2, 3, 14], 2, [21, 14, 21])
    for n, i, culprit in [(3, 2, "index 2 .* size 2"), (4, 0, "index 99")]:
        with pytest.raises(IndexError, match=culprit):
            checked(x, positions, n, i)
    assert np.isnan(xp.jit(pick, check_bounds=False)(x, positions, 3, 2)[0])


def test_the_length_can_be_read():
    def padded(x, k):
        tail, out = x[k:], xp.zeros_like(x)
        assert (tail.shape, xp.length(tail, 1)) == ((None, 2), 2)
        out[: xp.length(tail)] = tail / xp.length(tail)
        return out

    twin, x = counting(4, 2)
    assert_same(jax.jit(padded)(x, 2), np.concatenate([twin[2:] / 2, twin[2:] * 0]))
