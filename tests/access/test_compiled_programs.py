"""What the compiled programs cost, read from the programs and from counts: never from a clock."""

import jax
import numpy as np
import pytest
from helpers import assert_same, count_compilations, counting
from jax import lax
from scenarios import Scenario, draw_key, outcome

import stridex as xp
from stridex._array import view_of
from stridex._lowering.strategy import force

pytestmark = pytest.mark.compiled

VIEWS = {
    "whole": lambda x: x,
    "transposed": lambda x: x.T,
    "stepped": lambda x: x[::2, 1::3],
    "flipped": xp.flip,
    "reshaped": lambda x: xp.reshape(x, (32, -1)),
}
KEYS = {
    "points": lambda i: (i, i),
    "slice": lambda i: (i[0], slice(3, 19)),
    "columns": lambda i: (slice(3, 7), i[:4]),
}


@pytest.mark.parametrize("platform", ["cpu", "gpu"])
@pytest.mark.parametrize("key", KEYS.values(), ids=KEYS)
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_a_small_access_needs_no_large_temporary(view, key, platform):
    def update(buffer, index, source):
        x = xp.asarray(buffer)
        view(x)[key(index)] = view(xp.asarray(source))[key(index)]
        return x.to_jax()

    large = jax.ShapeDtypeStruct((4096, 4096), np.float32)
    with force(platform=platform):
        memory = jax.jit(update, donate_argnums=0).lower(large, np.arange(16), large).compile().memory_analysis()
    assert memory.temp_size_in_bytes < 2**14
    assert memory.alias_size_in_bytes == 2**26


def test_eager_writes_reuse_the_buffer():
    x = xp.zeros((512, 512))
    x[0] = 1
    address = view_of(x).storage.buffer.unsafe_buffer_pointer()
    for view in VIEWS.values():
        view(x)[[1, 2], 3] = 4
    x[x > 1] = 0
    x += 1
    x[1:] = x[:-1]
    assert view_of(x).storage.buffer.unsafe_buffer_pointer() == address


def count(step, steps):
    with count_compilations() as compilations:
        for k in range(steps):
            step(k)
    return compilations.count


def test_loops_over_rows_compile_once():
    twin, x = counting(41, 7)
    assert count(lambda i: x[i].copy(), 41) == 1
    assert count(lambda i: x.__setitem__(i, i), 41) == 1
    assert count(lambda i: x[i, i % 7], 41) == 1
    assert count(lambda i: x.__setitem__(i, x[i - 1] + i), 41) <= 3
    twin[:] = np.arange(41)[:, None]
    for i in range(41):
        twin[i] = twin[i - 1] + i
    assert_same(x, twin)


def test_masks_reuse_kernels():
    rng = np.random.default_rng(0)
    twin = rng.random(30_011, np.float32)
    v, limits = xp.asarray(twin), rng.random(200).tolist()

    def read(k):
        assert_same(v[v < limits[k]], twin[twin < limits[k]])

    def update(k):
        v[v < limits[k]] *= 1.001
        twin[twin < limits[k]] *= 1.001

    def reduce(k):
        assert xp.max(v[v > limits[k]] - 2) == np.max(twin[twin > limits[k]] - 2)

    assert count(read, 200) <= 16
    assert count(update, 200) <= 24
    assert count(reduce, 200) <= 32
    assert_same(v, twin)


def test_padding_holds_no_nan():
    x = xp.arange(4.0, -4.0, -1.0)
    with jax.debug_nans(True):
        assert xp.sqrt(x[x > 3]).tolist() == [2]
        for k in range(1, 7):
            assert (x[:k] + 1).tolist() == [5, 4, 3, 2, 1, 0][:k]


def test_padded_selections_move_between_arrays_of_other_sizes():
    (twin, x), (small_twin, small) = counting(3000, 2), counting(700, 2)
    for count in (1, 5, 600):
        small[small[:, 0] < 2 * count] = x[x[:, 0] < 2 * count] + x[0]
        small_twin[:count] = twin[:count] + twin[0]
        x[x[:, 0] >= 6000 - 2 * count] = twin[-count:] = np.full((count, 2), 7000 + count, np.float32)
        assert_same(small, small_twin)
        assert_same(x, twin)


def test_slices_of_changing_length_reuse_kernels():
    twin, x = counting(51, 53)

    def triangle(k):
        x[k, :k] = twin[k, :k] = 2.0

    def eliminate(k):
        for a in (twin, x):
            a[k + 1 :, k + 1 :] -= (a[k + 1 :, k, None] > a[k, k + 1 :]) * a[k, k]

    assert count(triangle, 50) <= 12
    assert count(eliminate, 50) <= 50  # of 200, were each shape compiled
    assert_same(x, twin)


@pytest.mark.parametrize("seed", range(25))
def test_lower_gives_what_lax_needs(seed):
    scenario = Scenario.draw(seed, (4, 3, 6), [np.float32])
    twin, x = scenario.view(np, scenario.base), scenario.view(xp, xp.asarray(scenario.base))
    key = ()
    while not key or isinstance(expected := outcome(twin.__getitem__, key), type) or not expected.size:
        key = draw_key(scenario.rng, twin.shape) if twin.size else None
        if key is None:
            with pytest.raises(ValueError, match="nothing to gather"):
                xp.lower(x, ...)
            return
    low = xp.lower(x, key)
    storage = (x if x.base is None else x.base).to_jax().reshape(low.frame_shape)
    read = lax.gather(storage, low.start_indices, low.gather_dimension_numbers, low.slice_sizes)
    np.testing.assert_array_equal(np.broadcast_to(read, low.result_shape), expected)
    if twin.flags.writeable:
        written = lax.scatter(storage, low.start_indices, -read, low.scatter_dimension_numbers)
        x[key] = -expected
        np.testing.assert_array_equal(written.ravel(), (x if x.base is None else x.base).ravel())


def test_lower_knows_nothing_of_padding():
    x = xp.arange(1000)
    assert xp.lower(x[x < 5], [1, 2]).frame_shape == (5,)


def test_explain_names_the_strategy():
    x = xp.zeros((512, 512))
    assert "dynamic_update_slice" in xp.explain(x, np.s_[::2, ::2])
    assert "scatter" in xp.explain(x, np.s_[::3, ::3])
    assert "select" in xp.explain(x, np.s_[:, np.arange(400)])
    assert "select" not in xp.explain(x, np.s_[:, [3]])
    assert "select" in xp.explain(x, x == 0)
