"""With x64 off, each function gives under `stridex.jit` what it gives eagerly, or warns that it cannot."""

import os

import jax
import numpy as np
import pytest
from helpers import assert_same

import stridex as xp

BIG = 2**31 + 5
SMALL, BYTES = np.int8([-100, 3, 100]), np.uint8([0, 3, 200])
HALVES = np.float16([0.1, 0.5, 3.0])
UNSIGNED, SIGNED = np.uint32([2, 7, BIG]), np.int32([BIG - 2**32, -1, 7])
MATRIX = np.float32([[1, 2], [2, 4.5]])

# A function, then its arguments. Python scalars among them are traced.
SCALARS = {
    "clip": (xp.clip, SMALL, -5, 50),
    "clip beyond the dtype": (xp.clip, BYTES, -5, 1000),
    "clip of uint32": (lambda x, low: xp.clip(x, low), UNSIGNED, -1),
    "clip of halves": (xp.clip, HALVES, 0.2, 1),
    "clip of a scalar": (lambda s, high: xp.clip(s, max=high), 300, BYTES),
    "where": (lambda x, s: xp.where(x > 2, x, s), BYTES, 9),
    "full": (lambda s: xp.full(3, s, xp.uint8), 200),
    "full_like": (xp.full_like, HALVES, 0.1),
    "linspace": (lambda x, s: xp.linspace(x, s, 3), HALVES, 8.0),
    "searchsorted": (xp.searchsorted, HALVES, 0.1),
    "searchsorted above the dtype": (xp.searchsorted, SMALL, 300),
    "searchsorted below the dtype": (xp.searchsorted, UNSIGNED, -1),
    "isin": (xp.isin, HALVES, 0.1),
    "isin beyond the dtype": (xp.isin, 259, BYTES),
    "diff": (lambda x, s, t: xp.diff(x, prepend=s, append=t), UNSIGNED, 1, 0),
    "choose": (lambda x, s: xp.choose([0, 1, 0], [x, s]), HALVES, 0.1),
    "roll": (xp.roll, SMALL, -4),
    "tril": (xp.tril, MATRIX, -1),
    "eye": (lambda k: xp.eye(2, k=k), 1),
    "var": (lambda x, s: xp.var(x, correction=s), HALVES, 1),
    "fftfreq": (lambda s: xp.fft.fftfreq(3, s, dtype=xp.float16), 2),
    "matrix_rank": (lambda x, s: xp.linalg.matrix_rank(x, rtol=s), MATRIX, 0.1),
    "result_type": (lambda x, s: xp.zeros(3, xp.result_type(x, s)), BYTES, 1),
    "masked_fill": (lambda x, s: xp.masked_fill(x, x > 2, s), UNSIGNED, 1),
    "index_add": (lambda x, s: xp.index_add(x, [0, 0], s, axis=0), UNSIGNED, 1),
    "xlogy": (xp.special.xlogy, 2, HALVES),
}
LISTS = {
    "sum": (lambda s, t: xp.sum([[s, 1], [2, t]], axis=0), 3, 4.5),
    "concat": (lambda x, s: xp.concat([x, [s, s]]), HALVES, 2.0),
    "take": (lambda x, i: xp.take(x, (i, 0)), SMALL, 2),
    "take_along_axis": (lambda x, i: xp.take_along_axis(x, [[i], [0]]), MATRIX, 1),
    "roll": (lambda x, i: xp.roll(x, [i, 1], (0, 1)), MATRIX, 1),
    "isin": (lambda x, s: xp.isin(x, [s, 100]), SMALL, 3),
    "sorter": (lambda x, i: xp.searchsorted(x[::-1], x, sorter=[i, 1, 0]), SMALL, 2),
    "diff": (lambda x, s: xp.diff(x, prepend=[s]), HALVES, 2.0),
    "full": (lambda s: xp.full((2, 2), [s, 0]), 2.5),
    "meshgrid": (lambda s: xp.meshgrid([s, 1], (2, s))[1], 5),
    "choose": (lambda i, s: xp.choose([i, 0], [[s, 1], [2, s]]), 1, 7),
    "ix_": (lambda x, i: x[xp.ix_([i, 0], [i])], MATRIX, 1),
    "index_fill": (lambda x, i: xp.index_fill(x, [i], 0, axis=0), SMALL, 1),
    "index_put": (lambda x, i, s: xp.index_put(x, ([i, 0],), [s, s]), SMALL, 1, 9),
    "masked_scatter": (lambda x, b, s: xp.masked_scatter(x, [b, False, True], [s, 1]), SMALL, True, 9),
    "compress": (lambda x, b: xp.sum(xp.compress([b, False, True], x)), SMALL, False),
    "solve": (lambda x, s: xp.linalg.solve(x, [s, 1]), MATRIX, 2.0),
}
MIXED_SIGNS = {
    "isin": (xp.isin, UNSIGNED, SIGNED),
    "isin the other way": (xp.isin, SIGNED, UNSIGNED),
    "isin among many": (lambda x, y: xp.isin(x, xp.tile(y, 20), invert=True), UNSIGNED, SIGNED),
    "searchsorted": (xp.searchsorted, UNSIGNED, SIGNED),
    "searchsorted the other way": (lambda x, y: xp.searchsorted(x, y, side="right"), SIGNED, UNSIGNED),
    "logical_xor": (xp.logical_xor, UNSIGNED, SIGNED),
    "roll": (lambda x, shifts: xp.roll(x, shifts[2]), SMALL, UNSIGNED),
}
TABLES = {"scalar": SCALARS, "list": LISTS, "mixed signs": MIXED_SIGNS}

NEEDS_64_BITS = {
    "concat": lambda u, i: xp.concat([u, i]),
    "stack of many": lambda u, i: xp.stack([u[:2], i[:2]] * 20),
    "matmul": xp.matmul,
    "outer": xp.linalg.outer,
    "diff": lambda u, i: xp.diff(u, prepend=i),
    "choose": lambda u, i: xp.choose([0, 1, 0], [u, i]),
    "clip": xp.clip,
    "sum": lambda u, i: xp.sum(i, dtype=xp.int64),
    "prod": lambda u, i: xp.prod(u, dtype=xp.uint64),
    "cumulative_sum": lambda u, i: xp.cumulative_sum(i, dtype=xp.float64),
    "sum of host data": lambda u, i: xp.sum(np.ones(3), dtype=xp.float64),
    "trace": lambda u, i: xp.linalg.trace(i[None], dtype=xp.int64),
    "astype": lambda u, i: xp.astype(i, xp.float64),
    "asarray of a list": lambda u, i: xp.asarray([i[0], 1], dtype=xp.int64),
    "zeros_like": lambda u, i: xp.zeros_like(i, dtype=xp.complex128),
    "arange": lambda u, i: xp.arange(3, dtype=xp.int64),
    "linspace": lambda u, i: xp.linspace(0, 1, 3, dtype=xp.float64),
    "eye": lambda u, i: xp.eye(2, dtype=xp.float64),
    "fftfreq": lambda u, i: xp.fft.fftfreq(3, dtype=xp.float64),
}


@pytest.fixture(autouse=True)
def as_users_have_it():
    with jax.enable_x64(False):
        yield


def loaded(arguments):
    return [xp.asarray(x) if isinstance(x, np.ndarray) else x for x in arguments]


@pytest.mark.parametrize(("table", "name"), [(table, name) for table, rows in TABLES.items() for name in rows])
def test_compiled_equals_eager(table, name):
    function, *arguments = TABLES[table][name]
    assert_same(xp.jit(function)(*loaded(arguments)), function(*loaded(arguments)).to_numpy())


@pytest.mark.parametrize("name", SCALARS if os.environ.get("STRIDEX_HEAVY_TESTS") else list(SCALARS)[:5])
def test_an_adopted_scalar_is_as_weak(name):
    function, *arguments = SCALARS[name]
    assert_same(xp.jit(function)(*loaded(arguments)), function(*loaded(arguments)).to_numpy())


def test_searches_among_mixed_integers_match_numpy():
    for x, y in (UNSIGNED, SIGNED), (SIGNED, UNSIGNED), (SMALL, 300), (UNSIGNED, -1), (SIGNED, 2**40), (UNSIGNED, BIG):
        assert xp.isin(x, y).tolist() == np.isin(x, y).tolist()
        assert xp.searchsorted(x, y).tolist() == np.searchsorted(x, y).tolist()
    assert_same(xp.roll(SMALL, xp.asarray(UNSIGNED)[2]), np.roll(SMALL, BIG))


@pytest.mark.compiled
@pytest.mark.parametrize("name", NEEDS_64_BITS)
def test_narrowing_warns(name):
    with pytest.warns(xp.PrecisionWarning):
        jax.eval_shape(NEEDS_64_BITS[name], *loaded([UNSIGNED, SIGNED]))


def test_traced_counts_in_a_list_cannot_shape_a_result():
    with pytest.raises(xp.DataDependentShapeError, match="repeat"):
        xp.jit(lambda x, n: xp.repeat(x, [n, 1, 1]), strict=True)(xp.asarray(SMALL), xp.asarray(2))


@pytest.mark.skipif(jax.device_count() < 3, reason="needs several devices")
@pytest.mark.parametrize("make", [xp.zeros_like, xp.ones_like, xp.empty_like, lambda x: xp.full_like(x[1:], 2)])
def test_an_array_is_pinned_only_if_its_model_is(make):
    second, third = jax.devices()[1:3]
    with jax.default_device(second):
        free = xp.zeros(3)
    for model in (xp.zeros(3), free, xp.zeros(3, device=third)):
        made = make(model)
        assert (made.device, made.to_jax().committed) == (model.device, model.to_jax().committed)
