"""Checks that raise late, callbacks that fail, and user code that waits for another thread."""

import threading

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_same, counting
from jax.experimental import io_callback

import stridex as xp
from stridex._transforms import program

SIZE = 2**15  # large enough for an in-place operator to donate
WRITES = {
    "element": lambda x, v: x.__setitem__(1, v),
    "indices": lambda x, v: x.__setitem__(np.array([1, 5]), v),
    "mask": lambda x, v: x.__setitem__(x > 1, v),
    "operator": lambda x, v: x.__iadd__(v),
    "add.at": lambda x, v: np.add.at(x, [1, 1], v),
    "jit": xp.jit(lambda x, v: x.__setitem__(1, v)),
}


@pytest.mark.parametrize(("check", "bad"), [(jax.debug_nans, np.nan), (jax.debug_infs, np.inf)], ids=["nan", "inf"])
@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_write_that_jax_s_checks_refuse_changes_nothing(write, check, bad):
    x = counting(SIZE)[1]
    for _ in range(2):  # so that the short way knows the call
        write(x, 2.0)
    before = x.to_numpy()
    with check(True), pytest.raises(FloatingPointError):
        write(x, bad)
    assert_same(x, before)


def refuse_two(v):
    if v == 2:
        raise ValueError("two")
    return v


def in_a_loop(callback, shape, v):
    return jax.lax.fori_loop(0, 1, lambda _, v: jax.jit(lambda v: jax.pure_callback(callback, shape, v))(v), v)


@pytest.mark.parametrize("call_back", [jax.pure_callback, io_callback, in_a_loop])
def test_a_callback_that_fails_changes_nothing(call_back):
    @xp.jit
    def step(state):
        state["x"][0] += 1
        state["x"][1:] = call_back(refuse_two, jax.ShapeDtypeStruct((), jnp.float32), state["x"][0].to_jax())
        state["steps"] += 1

    state = {"x": xp.zeros(SIZE, dtype=xp.float32), "steps": 0}
    step(state)
    with pytest.raises(Exception, match="two"):
        step(state)
    assert_same(state["x"], np.ones(SIZE, np.float32))
    assert state["steps"] == 1


def test_a_value_from_a_failed_callback_does_not_spoil_its_target():
    twin, x = counting(SIZE)
    slow = jax.jit(lambda m: jax.pure_callback(refuse_two, jax.ShapeDtypeStruct((), m.dtype), (m @ m)[0, 0] / 256))
    with pytest.raises(Exception, match="two"):
        x[0] = slow(jnp.ones((512, 512), jnp.float32))
        x.block_until_ready()
    assert_same(x, twin)


def elsewhere(function):
    """Call `function` on another thread, and wait for it."""
    thread = threading.Thread(target=function, daemon=True)
    thread.start()
    thread.join(60)
    assert not thread.is_alive(), "a lock was held"


def test_no_lock_is_held_while_the_function_is_traced(monkeypatch):
    x, other, run_body = xp.zeros(3), xp.ones(3), program.run_body

    def trace(*given):
        elsewhere(lambda: x.__iadd__(other.to_numpy()))
        return run_body(*given)

    monkeypatch.setattr(program, "run_body", trace)
    function = xp.jit(lambda argument: argument.__iadd__(other))
    function(x)
    with jax.numpy_rank_promotion("raise"):  # which has JAX trace it again
        function(x)
    assert x.tolist() == [4, 4, 4]


def test_no_lock_is_held_in_a_callback_and_a_write_made_meanwhile_is_kept():
    x, jobs = xp.zeros(3, dtype=xp.float32), [lambda: x.tolist(), lambda: x.__setitem__(1, 5)]
    x[1] = 0

    @xp.jit
    def function(argument):
        jax.debug.callback(lambda: elsewhere(jobs.pop()))
        argument += 1

    function(x)
    assert x.tolist() == [1, 6, 1]


def test_a_callback_may_wait_for_a_checked_call():
    checked, y = xp.jit(lambda y, i: y[i].fill(1), check_bounds=True), xp.zeros((2, 2))
    xp.jit(lambda: jax.debug.callback(lambda: elsewhere(lambda: checked(y, 1))))()
    assert y.tolist() == [[0, 0], [1, 1]]


def test_threads_that_trace_and_call_at_once_lose_no_write():
    x, y, start = xp.zeros(3), xp.zeros(3), threading.Barrier(4)

    def both(first, second):
        first += 1
        second += 1

    plain, printing = xp.jit(both), xp.jit(lambda a, b: (both(a, b), jax.debug.callback(lambda: None)))

    def work(function, *arrays):
        start.wait()
        for _ in range(50):
            function(*arrays)

    jobs = [(plain, x, y), (plain, y, x), (printing, x, y), (both, y, x)]
    threads = [threading.Thread(target=work, args=job, daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(120)
    assert x.tolist() == y.tolist() == [200] * 3
