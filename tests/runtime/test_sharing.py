"""A buffer that two things hold is never donated or written, however it came to be shared."""

import signal
import sys
import threading

import jax
import numpy as np
import pytest

import stridex as xp

LARGE = 100_000


def test_a_buffer_that_an_update_takes_over_is_not_recycled():
    y = xp.ones(3_000_000, dtype=xp.float32)[xp.arange(3_000_000) > 5]
    for _ in range(12):
        y += 1
    assert y[0] == y[-1] == 13


def test_a_callback_may_wait_for_a_write_to_what_its_program_reads():
    x = xp.asarray(np.zeros(LARGE, np.float32))

    class Bump:
        def __call__(self):
            thread = threading.Thread(target=x[:1].__iadd__, args=(1,), daemon=True)
            thread.start()
            thread.join(10)
            assert not thread.is_alive()

    bump = Bump()
    total = xp.jit(lambda x: (jax.debug.callback(bump), x.sum())[1])
    assert [float(total(x)) for _ in range(4)] == [0, 1, 2, 3]


def test_a_host_write_just_before_a_launch_does_not_narrow_the_array():
    def write():
        while not done.is_set():
            x[0] = 1

    x, done, interval = xp.asarray(np.array([0, 0, 2**40 + 1])), threading.Event(), sys.getswitchinterval()
    bump, thread = xp.jit(lambda: x[1:2].__iadd__(1) is None), threading.Thread(target=write)
    with jax.enable_x64(False):
        bump()
        sys.setswitchinterval(1e-6)
        thread.start()
        try:
            for _ in range(499):
                bump()
        finally:
            done.set()
            thread.join()
            sys.setswitchinterval(interval)
    assert x.tolist() == [1, 500, 2**40 + 1]


@pytest.mark.parametrize("size", [8, LARGE])
def test_a_signal_s_handler_may_export_an_array_that_is_being_written(size):
    x, exports = xp.zeros(size, dtype=xp.int32), []
    part = x[:4]

    def export(*_):
        exported = x.to_jax()
        exports.append((exported, np.asarray(exported)[:4].tolist()))
        signal.setitimer(signal.ITIMER_REAL, 2e-4)

    previous, count = signal.signal(signal.SIGALRM, export), 0
    try:
        signal.setitimer(signal.ITIMER_REAL, 2e-4)
        while len(exports) < 100:
            part += 1
            count += 1
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert x[0] == count
    assert all(np.asarray(exported)[:4].tolist() == values for exported, values in exports)


def test_a_copy_made_with_jit_disabled_is_a_copy():
    y = xp.ones(2**19) + 1
    with jax.disable_jit():
        x = y.copy()
    y[0] = 7
    y += 1
    assert x[0] == 2


def test_an_array_around_a_numpy_leaf_can_be_written_through_its_slices():
    y = jax.device_get(xp.zeros(LARGE))
    assert y[:3].sum() == y[0] == 0
    y[1:5][0] = 1
    assert y[1] == 1


def test_block_until_ready_waits_for_a_small_array_that_the_host_has_had():
    x, large = xp.zeros(4), xp.ones((600, 600))
    assert x[0] == 0
    with xp.always_compile():
        x[...] = (large @ large @ large @ large)[0, :4]
    assert x.block_until_ready()._view.storage.buffer.is_ready()


def test_an_error_that_is_kept_does_not_make_a_write_copy():
    x = xp.zeros(2**20)
    x[1] = x[0] + x[2]
    address = x._view.storage.buffer.unsafe_buffer_pointer()
    with pytest.raises(IndexError) as kept:
        x[2**21]
    x[: 2**19] = 1
    assert kept.traceback and x._view.storage.buffer.unsafe_buffer_pointer() == address
