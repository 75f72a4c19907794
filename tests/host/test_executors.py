"""Which executor runs what, and the promises that hold for storages on the host."""

import os
import subprocess
import sys
import threading

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_same, count_compilations, counting

import stridex as xp

LIMIT = 2**16


def compiles(work):
    """Whether `work`, on shapes that nothing else has used, needs a kernel."""
    with count_compilations() as compilations:
        work()
    return compilations.count > 0


def everyday(ns, x):
    x[1, 2] = x[0].sum()
    x[[2, 0], 1:] += x[1:3, :-1] * 2
    x[x > 30] = -1
    np.add.at(x, ([0, 0], [1, 1]), 3)
    kept = ns.concat([ns.sort(x[x[:, 0] > 0], axis=0), ns.ones((1, x.shape[1]), dtype=x.dtype)])
    return kept.T @ kept, ns.unique_values(x).max(), ns.argmin(x, axis=1)[0] * ns.cumsum(x)[-1]


def test_small_work_compiles_nothing():
    twin, x = counting(5, 13, dtype=np.float64)
    with count_compilations() as compilations:
        results = everyday(xp, x)
    assert compilations.count == 0
    for actual, expected in zip((*results, x), (*everyday(np, twin), twin), strict=True):
        assert_same(actual, expected)


def test_the_rule_goes_by_the_operands_and_the_result():
    large = xp.asarray(np.zeros(LIMIT + 3, np.int16))
    small = large[:LIMIT]
    assert not compiles(lambda: (small + small, large[5], large[[1, 7]], small.sum(), xp.zeros(LIMIT, dtype=xp.int16)))
    assert compiles(lambda: large + large)
    assert compiles(lambda: large.sum())
    assert compiles(lambda: small[:257, None] + small[:257])
    assert compiles(lambda: xp.zeros(LIMIT + 3, dtype=xp.int16))
    assert compiles(lambda: large.__setitem__(5, 1))
    assert xp.explain(large, 5).endswith("executor host to read, XLA to write")
    assert xp.explain(large, np.s_[1:]).endswith("executor XLA")
    assert xp.explain(small.copy(), [5]).endswith("executor host")


SETTINGS = {17: xp.always_compile, 19: lambda: jax.debug_nans(True), 23: lambda: jax.debug_infs(True)}


@pytest.mark.parametrize(("length", "setting"), SETTINGS.items())
def test_the_host_can_be_turned_off(length, setting):
    x = xp.asarray(np.ones(length, np.uint16))
    steps = (lambda: x + x, lambda: x[3], x.sum, lambda: x.__setitem__(3, 2), lambda: x[[1, 2]], lambda: xp.sort(x))
    assert not any(map(compiles, steps))
    with setting():
        assert all(map(compiles, steps))


def test_the_environment_turns_it_off():
    script = "import stridex as xp; print(xp.explain(xp.asarray([1]), 0))"
    settings = {**os.environ, "STRIDEX_ALWAYS_COMPILE": "1"}
    done = subprocess.run([sys.executable, "-c", script], env=settings, capture_output=True, text=True)
    assert done.stdout.strip().endswith("executor XLA")


def test_the_host_is_silent_and_leaves_numpy_as_it_was():
    x = xp.asarray([0.0, -1.0, 1e308], dtype=xp.float64)
    with np.errstate(all="raise"):
        x *= 10
        results = (1 / x[0], xp.sqrt(x[1]), x[2], (x - x).sum(), x.astype(xp.float32)[2])
        assert np.geterr()["divide"] == "raise"
    np.testing.assert_array_equal([each.item() for each in results], [np.inf, np.nan, np.inf, np.nan, np.inf])


SIZE = 2**15  # enough that JAX takes the memory as it is, and is still reading when the call returns
EXPORTS = {
    "to_jax": xp.Array.to_jax,
    "to_numpy": xp.Array.to_numpy,
    "dlpack": np.from_dlpack,
    "leaf": lambda x: jax.tree.leaves(x)[0],
    "jax.jit": jax.jit(lambda x: x),
    "stridex.jit": xp.jit(lambda x: x.copy()),
    "large work": lambda x: (xp.broadcast_to(x, (64, SIZE)) * 1)[-1],
    "copy": xp.Array.copy,
    "same dtype": lambda x: xp.positive(x),
}
WRITES = (
    lambda x: x.__setitem__(SIZE - 1, 5),
    lambda x: x.__setitem__(np.array([-1]), 5),
    lambda x: x.__imul__(5),
    lambda x: x.fill(5),
    xp.jit(lambda x: x.fill(5)),
)


@pytest.mark.parametrize("export", EXPORTS.values(), ids=EXPORTS)
def test_no_write_reaches_what_was_handed_out(export):
    for write in WRITES * 3:
        x = xp.asarray(np.ones(SIZE, np.float32))
        exported = export(x)
        write(x)
        assert x[-1] == 5
        assert (np.asarray(exported) == 1).all()
        if isinstance(exported, xp.Array) and exported.flags.writeable:
            WRITES[-1](exported)
            exported[0] = 7
            assert x[0] != 7


def test_no_write_reaches_what_was_handed_in():
    for write in WRITES:
        for source in (np.ones(SIZE, np.float32), jnp.ones(SIZE, jnp.float32)):
            write(xp.asarray(source))
            assert (np.asarray(source) == 1).all()


def test_a_leaf_is_a_jax_array_with_all_its_bits():
    with jax.enable_x64(False):
        x = xp.asarray(np.array([2**40]))
        assert isinstance(x.to_jax(), jax.Array) and x.to_jax().dtype == np.int64
        assert isinstance(jax.tree.leaves(xp.ones(2))[0], jax.Array)


def test_reading_a_large_array_in_place_does_not_make_the_next_write_copy():
    x = xp.zeros((512, 512))
    x[0, 0] = 1
    address = x._view.storage.buffer.unsafe_buffer_pointer()
    for k in range(3):
        kept = x[k, 0], x[k] + 1, x[[k]], x[k].sum()
        x[k, 0] = 2
    assert x._view.storage.buffer.unsafe_buffer_pointer() == address
    assert kept[0] == 0


def test_small_arrays_that_keep_changing_length_do_not_compile_large_work_each_time():
    twin, table = counting(300, 400)

    def step(ns, table, n):
        rows = ns.arange(n)
        return table[rows].sum(axis=1) + ns.max(rows[:, None] - rows, axis=1).astype("float32")

    with count_compilations() as compilations:
        for n in range(299, 279, -1):
            np.testing.assert_allclose(step(xp, table, n), step(np, twin, n), rtol=1e-5)
    assert compilations.count <= 20  # of 80, were each length compiled


def test_each_operation_is_atomic_though_numpy_lets_other_threads_run():
    x, seen = xp.zeros(LIMIT), []

    def add():
        for _ in range(100):
            x.__iadd__(1)
            x[::-1] = x
            seen.extend([len(np.unique(x.to_numpy())), len(np.unique((x * 1).to_numpy()))])

    threads = [threading.Thread(target=add) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert set(seen) == {1} and x[0] == 300
