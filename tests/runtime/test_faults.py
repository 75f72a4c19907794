"""Threads, interrupts, sources that change, and results that cannot be allocated."""

import gc
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest
from helpers import assert_same, counting

import stridex as xp


@pytest.fixture
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def test_four_writers_and_a_reader_lose_nothing(frequent_switches):
    x, y = xp.zeros((4, 100), dtype=xp.int32), xp.zeros((4, 100), dtype=xp.int32)
    total, add = xp.zeros(3, dtype=xp.int32), xp.jit(lambda row: row.__iadd__(1))

    def write(thread):
        first, second = (x, y) if thread % 2 else (y, x)  # both orders, so that a deadlock would show
        for k in range(100):
            first[thread, k] = k
            second[thread, [k]] = first[thread, k : k + 1]
            total[:2] += 1
            add(total[2:])

    def read():
        for _ in range(100):
            assert xp.max(x + y) <= 198
            assert x.to_jax().shape == x.to_numpy().shape

    with ThreadPoolExecutor(5) as pool:
        for job in [pool.submit(read), *(pool.submit(write, thread) for thread in range(4))]:
            job.result(timeout=120)
    for array in (x, y):
        assert_same(array, np.tile(np.arange(100, dtype=np.int32), (4, 1)))
    assert total.tolist() == [400, 400, 400]


def in_a_loop(x, k):
    x[...] = k
    x[[0, 1, 2]] = k
    x[::-1] *= 1
    x[1, 2:9] = x[0, 1] + x.max() * 0


@pytest.mark.parametrize("write", [in_a_loop, xp.jit(in_a_loop)], ids=["eager", "stridex.jit"])
@pytest.mark.parametrize("length", [5000, 90_000])
def test_100_interrupts_leave_the_array_whole(write, length):
    x, rng = xp.zeros((3, length), dtype=xp.int32), np.random.default_rng(0)
    write(x, 0)
    previous = signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.disable()  # JAX has a callback in each collection, and Python drops what is raised there
    try:
        for delay in rng.uniform(1e-4, 3e-3, 100):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, delay)
                for k in range(10**6):
                    write(x, k % 50)
            assert len(np.unique(x.to_numpy())) == 1
    finally:
        gc.enable()
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
        signal.signal(signal.SIGINT, handler)
    with ThreadPoolExecutor(1) as pool:  # no lock was left held
        pool.submit(write, x, 7).result(timeout=60)
    assert x[2, 2] == 7


@pytest.mark.parametrize("size", [8, 200_000])
def test_numpy_data_changed_right_after_the_call(size):
    busy = jax.jit(lambda a: a @ a @ a)
    store = xp.jit(lambda x, values: x.__setitem__(..., values))
    for _ in range(3):
        source, index, mask = np.ones(size, np.float32), np.arange(size, dtype=np.int32), np.ones(size, bool)
        targets = [xp.zeros(size, dtype=xp.float32) for _ in range(4)]
        busy(np.ones((300, 300), np.float32))  # so that the calls below queue up
        results = [xp.asarray(source), xp.from_dlpack(source), targets[0] + source, xp.asarray(source)[index]]
        targets[0][...] = source
        targets[1][index] = source
        targets[2][mask] = 1
        store(targets[3], source)
        source[:], index[:], mask[:] = 5, 0, False
        for result in (*results, *targets):
            assert_same(result, np.ones(size, np.float32))


def test_a_result_too_large_to_allocate():
    twin, x = counting(3, 4)
    tall = np.zeros((2**21, 1), np.int32)
    huge = xp.broadcast_to(x, (2**40, 3, 4))
    for attempt in (
        lambda: xp.zeros(2**50),
        lambda: huge + 1,
        huge.copy,
        huge.to_numpy,
        lambda: x[tall, tall.T],
        lambda: x.__setitem__((tall, tall.T), 1),
    ):
        with pytest.raises(MemoryError):
            attempt()
    assert_same(x + 0, twin)
