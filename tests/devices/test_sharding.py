"""Arrays spread over four CPU devices."""

import re

import jax
import numpy as np
import pytest
from helpers import assert_same, counting
from jax.sharding import AxisType, NamedSharding
from oracle import check_read_and_write
from scenarios import Scenario, seeds

import stridex as xp

P = jax.P
AXIS_TYPES = [AxisType.Auto, AxisType.Explicit]


def sharding(axis_type, *spec):
    mesh = jax.make_mesh((2, 2), ("a", "b"), (axis_type,) * 2, devices=jax.devices("cpu"))
    return NamedSharding(mesh, P(*spec))


def by_rows(axis_type):
    return sharding(axis_type, ("a", "b"))


def keeps(x, expected):
    return x.sharding.is_equivalent_to(expected, x.ndim)


@pytest.mark.parametrize("seed", seeds(18))
def test_keys_on_a_sharded_target(seed):
    shape, spec = [((8, 3), [("a", "b")]), ((4, 3, 2), ["a", None, "b"]), ((3, 4), [None, "b"])][seed % 3]
    where = sharding(AXIS_TYPES[seed % 2], *spec)
    scenario = Scenario.draw(seed, shape)
    x = xp.asarray(scenario.base, device=where)
    check_read_and_write(scenario, x)
    assert keeps(x, where)


@pytest.mark.parametrize("axis_type", AXIS_TYPES)
def test_traced_lengths_on_a_sharded_array(axis_type):
    def program(ns, x, k):
        x[k:, 1] -= x[:-k, 0]
        x[k + 1 :, k:] -= x[k + 1 :, 0, None] * x[0, k:]
        return ns.concat([ns.sort(x[k::2, 0]), x[x[:, 0] > k][::-1, 1]]), x[:k].T @ x[:k]

    twin, where = counting(8, 3)[0], by_rows(axis_type)
    x = xp.asarray(twin, device=where)
    for actual, expected in zip(xp.jit(lambda x, k: program(xp, x, k))(x, 2), program(np, twin, 2), strict=True):
        assert_same(actual, expected)
    assert_same(x, twin)
    assert keeps(x, where)


def mixed_updates(ns, x, rows):
    x[rows, 1:] = x[rows + 1, :-1]
    x[x > 20] -= 1
    x[rows[0]][::2] = 0
    x.T[1] *= 2
    ns.put(x, rows, x[0, :2])
    ns.fill_diagonal(x, 5)
    x += 1
    return x


@pytest.mark.parametrize("axis_type", AXIS_TYPES)
@pytest.mark.parametrize("jit", [lambda f: f, jax.jit, xp.jit], ids=["eager", "jax.jit", "stridex.jit"])
def test_writes_keep_the_sharding(axis_type, jit):
    twin, rows = counting(8, 4)[0], np.array([6, 1])
    x = xp.asarray(jax.device_put(twin.copy(), by_rows(axis_type)))
    result = jit(lambda x, rows: mixed_updates(xp, x, xp.asarray(rows)))(x, rows)
    assert_same(result, mixed_updates(np, twin, rows))
    assert keeps(result, by_rows(axis_type))


@pytest.mark.parametrize("axis_type", AXIS_TYPES)
def test_inside_shard_map(axis_type):
    where = by_rows(axis_type)

    @jax.shard_map(mesh=where.mesh, in_specs=where.spec, out_specs=where.spec)
    def update(block):
        block[0, [0, 3]] = block[1, 1:3]
        block[block > 25] = 0
        return block

    twin = counting(8, 4)[0]
    x = xp.asarray(twin, device=where)
    twin[::2, [0, 3]] = twin[1::2, 1:3]
    twin[twin > 25] = 0
    assert_same(jax.jit(update)(x), twin)
    assert_same(update(x), twin)


@pytest.mark.parametrize("axis_type", AXIS_TYPES)
def test_a_checked_call_keeps_the_sharding_and_takes_a_pinned_index(axis_type):
    def update(x, i):
        x.fill(0)
        x[i] = 1

    x = xp.ones((8, 4), device=by_rows(axis_type))
    xp.jit(update, check_bounds=True)(x, xp.asarray([5], device=jax.devices("cpu")[2]))
    assert keeps(x, by_rows(axis_type))
    assert x[:, 0].tolist() == [0, 0, 0, 0, 0, 1, 0, 0]


def test_an_array_that_moves_to_the_current_mesh_knows_it():
    x = xp.zeros(4)
    x[2] = 1
    with jax.set_mesh(by_rows(AxisType.Auto).mesh):
        x[2] = 5
    assert x.sharding == x.to_jax().sharding


def collectives(function, axis_type):
    """The sizes of what the collectives of `function(table, indices)` carry, for a table of 1024 rows."""
    table = xp.zeros((1024, 16), dtype=xp.float32, device=by_rows(axis_type))
    text = jax.jit(function).lower(table, np.array([3, 9])).compile().as_text()
    found = re.findall(r"= \(?\w+\[([\d,]*)\].* (?:all-gather|all-reduce|all-to-all|collective-permute)\S*\(", text)
    return [np.prod([int(n) for n in shape.split(",") if n]) for shape in found]


@pytest.mark.parametrize("axis_type", AXIS_TYPES)
@pytest.mark.parametrize(
    "function",
    [
        lambda x, i: x[:, i],
        lambda x, i: x[:, i[0]],
        lambda x, i: x[:, 2:9:3] + 1,
        lambda x, i: x.T[i],
        lambda x, i: x.at[:, i].set(x[:, :2]),
        lambda x, i: x.at[:, i].set(0),
        lambda x, i: x.at[:, i].add(1),
        lambda x, i: x.at[x > 0].set(1),
    ],
)
def test_indexing_unsharded_axes_needs_no_collective(function, axis_type):
    assert collectives(function, axis_type) == []


@pytest.mark.parametrize("axis_type", AXIS_TYPES)
@pytest.mark.parametrize(
    "function",
    [
        lambda x, i: x[i],
        lambda x, i: x[i[0]],
        lambda x, i: x[500:502],
        lambda x, i: x.at[i].set(x[i + 600]),
        lambda x, i: x.at[7].set(x[i[0]]),
    ],
)
def test_a_few_rows_do_not_gather_the_table(function, axis_type):
    assert 0 < max(collectives(function, axis_type)) <= 2 * 16


@pytest.mark.parametrize("axis_type", AXIS_TYPES)
def test_operands_on_one_device_join_the_mesh(axis_type):
    twin, other = counting(8, 4)[0], jax.devices("cpu")[2]
    x = xp.asarray(twin, device=by_rows(axis_type))
    x[xp.asarray([1, 7], device=other)] = xp.ones(4, device=other)
    twin[[1, 7]] = 1
    assert_same(x, twin)
    assert x.device == x.sharding
    assert keeps(xp.zeros_like(x), by_rows(axis_type))
    assert_same(xp.ones_like(x[1, 1:]) + x[0, 1:], twin[0, 1:] + 1)
    assert keeps(x * 2, by_rows(axis_type))
