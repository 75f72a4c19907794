"""`x.at[key]` against `jax.Array`'s."""

import random

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_same, counting
from jax.sharding import AxisType
from scenarios import seeds

import stridex as xp

BASE = counting(3, 4)[0] + 1
ROWS = np.int32([0, -1, 3, -4, 0])  # repeated, negative, and out of range at both ends
KEYS = {
    "rows": lambda rows: rows,
    "columns": lambda rows: (slice(None, None, -1), rows * 2),
    "pairs": lambda rows: (rows, rows[::-1] + 1),
    "int beside an array": lambda rows: (5, rows),
    "int": lambda rows: -2,
    "int too large": lambda rows: (..., 4),
    "int too small": lambda rows: (-4, 1),
    "0-d": lambda rows: (rows[1], None),
    "0-d too large": lambda rows: rows[2],
    "mask": lambda rows: (np.array([True, False, True]), -1),
    "int8": lambda rows: rows.astype(np.int8),
    "uint32": lambda rows: rows.astype(np.uint32) % 5,
}
METHODS = {
    "get": {},
    "get with a fill": {"fill_value": -7},
    **{name: {"values": 2} for name in ("set", "add", "subtract", "multiply", "divide", "power", "min", "max")},
    "apply": {"func": lambda v: 3 * v + 1},
}


def case(seed):
    """Any 24 seeds in a row have every method, and every key with both outcomes for an index that is out of range."""
    draw = random.Random(seed)
    method, key = list(METHODS)[seed % len(METHODS)], list(KEYS)[seed // 2 % len(KEYS)]
    mode = "clip" if seed % 2 else draw.choice(["promise_in_bounds", "drop", "fill"])
    return method, key, mode, *(draw.random() < 0.5 for _ in range(3))


@pytest.mark.parametrize(("method", "key", "mode", "wrap", "traced", "x64"), [case(seed) for seed in seeds(24)])
def test_modes(method, key, mode, wrap, traced, x64):
    def update(x, rows, mode):
        at = x.at[KEYS[key](rows)]
        return getattr(at, method.split()[0])(mode=mode, wrap_negative_indices=wrap, **METHODS[method])

    # What a broken promise gives in JAX depends on the lowering, so the oracle is what its manual says.
    meant = mode if mode != "promise_in_bounds" else "clip" if method.startswith("get") else "drop"
    with jax.enable_x64(x64):
        expected = jax.jit(update, static_argnums=2)(BASE, ROWS, meant)
        x = xp.asarray(BASE.T.copy()).T
        result = xp.jit(update, static_argnums=2, check_bounds=True)(x, ROWS, mode) if traced else update(x, ROWS, mode)
    assert_same(result, expected)
    assert_same(x, BASE)
    assert not xp.shares_memory(result, x)


@pytest.mark.parametrize("mode", ["clip", "fill"])
@pytest.mark.parametrize("wrap", [True, False])
def test_each_end_of_an_axis(mode, wrap):
    options = {"mode": mode, "wrap_negative_indices": wrap, "fill_value": -7}
    index = np.int32([-5, -4, -1, 0, 3, 4])
    assert_same(xp.asarray(BASE[0]).at[xp.asarray(index)].get(**options), jnp.asarray(BASE[0]).at[index].get(**options))


@pytest.mark.parametrize("jit", [lambda f: f, jax.jit], ids=["eager", "jit"])
def test_a_wide_index_does_not_pass_for_a_small_one(jit):
    def read(x):
        wide = [x.at[key].get(mode="fill", fill_value=0) for key in (2**32, 2**70, [2**32, 1], np.uint64([2**63, 1]))]
        return [*wide, x.at[-(2**32)].get(mode="clip")]

    with jax.enable_x64(False):
        results = jit(read)(xp.asarray(BASE[0]))
    assert [result.tolist() for result in results] == [0, 0, [0, 2], [0, 2], 1]


@pytest.mark.parametrize("method", METHODS)
def test_without_a_mode_a_concrete_index_is_checked(method):
    x = xp.asarray(BASE)
    for key, wrap, culprit in ((3, True, 3), (ROWS, True, 3), (-1, False, -1), ([0, -2], False, -2), ([3], False, 3)):
        with pytest.raises(IndexError, match=f"index {culprit} is out of bounds for axis 0"):
            getattr(x.at[key], method.split()[0])(wrap_negative_indices=wrap, **METHODS[method])


def test_check_bounds_refuses_a_negative_index_that_may_not_wrap():
    read = xp.jit(lambda x, i: x.at[i].get(wrap_negative_indices=False), check_bounds=True)
    assert_same(read(xp.asarray(BASE), 2), BASE[2])
    with pytest.raises(IndexError, match="index -1 is out of bounds"):
        read(xp.asarray(BASE), -1)


def test_traced_masks_and_windows():
    def updates(x, i):
        mask = x > 6
        return [
            x.at[mask].divide(2),
            x.at[mask].apply(jnp.negative),
            x.at[mask].get(mode="fill", fill_value=0).sum(),
            x.at[i, x[0] > 2].set(0, mode="clip"),
            x.at[i, x[0] > 2].get(mode="fill", fill_value=-1).sum(),
            x.at[jax.ds(i, 2), 0].get(mode="clip"),
        ]

    clipped = BASE.copy()
    clipped[2, 2:] = 0
    expected = np.where(BASE > 6, BASE / 2, BASE), np.where(BASE > 6, -BASE, BASE), 57, clipped, -2, BASE[1:, 0]
    for result, value in zip(jax.jit(updates)(xp.asarray(BASE), 9), expected, strict=True):
        assert_same(result, np.float32(value))


@pytest.mark.parametrize("method", ["mul", "divide", "power"])
def test_unique_indices_give_a_derivative(method):
    def total(x, values):
        at = x.at[np.int32([2, 0, 9])]
        return jnp.sum(jnp.asarray(getattr(at, method)(values, unique_indices=True, mode="drop")) ** 2)

    gradient, values = jax.jit(jax.grad(total, (0, 1))), np.float32([2, 3, 4])
    for ours, theirs in zip(gradient(xp.asarray(BASE[0]), values), gradient(BASE[0], values), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5)


def test_elements_that_are_not_named_keep_their_bits():
    twin = np.complex64([4, complex(np.inf, 1), 1e-45])
    assert_same(xp.asarray(twin).at[0].divide(2), np.complex64([2, *twin[1:]]))


def test_dtypes():
    with jax.enable_x64(False):
        x = xp.asarray(np.int32([1, 5, 3]))
        assert_same(x.at[1].divide(2.5), np.float32([1, 2, 3]))
        assert_same(x.at[[1, 1]].power(2), np.int32([1, 625, 3]))
        fine = np.float64([1 + 2**-40, 2])
        assert_same(xp.asarray(fine).at[[0, 0]].apply(np.square), fine ** [4, 1])
        assert_same(xp.asarray(fine).at[[2]].get(mode="fill", fill_value=0.1), np.float64([0.1]))
        assert_same(x.at[[3]].get(mode="fill", fill_value=xp.asarray(2.0)), np.int32([2]))
        for refused in (lambda: x.at[0].power(0.5), lambda: x.at[[0]].power(0.5), lambda: x.at[0].apply(xp.sqrt)):
            with pytest.raises(TypeError):
                refused()


def test_everything_is_dropped_from_an_empty_array():
    empty = np.zeros(0, np.float32)
    assert_same(xp.asarray(empty).at[[1]].add(1, mode="drop"), empty)


def test_a_fill_value_does_not_trip_debug_nans():
    with jax.debug_nans(True):
        assert xp.asarray(BASE[0]).at[[1, 9]].get(mode="fill", fill_value=0).tolist() == [2, 0]


@pytest.mark.parametrize(("axis_type", "jit"), [(AxisType.Auto, lambda f: f), (AxisType.Explicit, jax.jit)])
def test_on_a_mesh(axis_type, jit):
    mesh = jax.make_mesh((2,), ("a",), (axis_type,), devices=jax.devices("cpu")[:2])
    columns, rows = jax.NamedSharding(mesh, jax.P(None, "a")), jax.NamedSharding(mesh, jax.P("a"))

    def updates(x):
        at = x.at[np.int32([2, 5])]
        return at.get(mode="clip", out_sharding=rows), at.divide(2, mode="drop"), at.apply(jnp.negative, mode="drop")

    picked, halved, negated = jit(updates)(xp.asarray(BASE, device=columns))
    assert_same(picked, BASE[[2, 2]])
    assert_same(halved, BASE / np.float32([[1], [1], [2]]))
    assert_same(negated, BASE * np.float32([[1], [1], [-1]]))
    assert picked.sharding.is_equivalent_to(rows, 2)
    assert halved.sharding.is_equivalent_to(columns, 2)


def test_out_sharding_on_the_current_mesh():
    mesh = jax.make_mesh((2,), ("a",), (AxisType.Explicit,), devices=jax.devices("cpu")[:2])
    with jax.set_mesh(mesh):
        result = xp.asarray(BASE).at[0].add(0, out_sharding=jax.P(None, "a"))
    assert_same(result, BASE)
    assert result.sharding.spec == jax.P(None, "a")


def test_misuse():
    at = xp.asarray(BASE).at[0]
    with pytest.raises(ValueError, match="mode must be"):
        at.get(mode="wrap")
    with pytest.raises(TypeError, match="unexpected keyword argument 'fill_value'"):
        at.set(1, fill_value=0)
    with pytest.raises(ValueError, match="fill_value must be one value"):
        at.get(mode="fill", fill_value=[1, 2])
    with pytest.raises(TypeError, match="out_sharding must be"):
        at.get(out_sharding="a")
    with pytest.raises(IndexError, match="size 0"):
        xp.zeros(0).at[[0]].get(mode="clip")
