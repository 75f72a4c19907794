"""An exception from any signal's handler leaves every array with its values."""

import contextlib
import signal
import sys

import jax
import numpy as np
import pytest

import stridex as xp

pytestmark = pytest.mark.compiled


class SignalError(Exception):
    pass


@pytest.fixture
def handled():
    """The signals whose handlers have run. Each raises."""
    seen = []

    def handler(number, _):
        seen.append(number)
        raise SignalError

    previous = {number: signal.signal(number, handler) for number in (signal.SIGALRM, signal.SIGUSR1)}
    yield seen
    assert [signal.signal(*pair) for pair in previous.items()] == [handler, handler]


@contextlib.contextmanager
def once_donated(x, *numbers):
    """Signals at the first Python call after the buffer of `x` has been donated, or else at the end."""
    (buffer,), pending = [b for b in jax.live_arrays() if b.shape == x.shape], list(numbers)

    def watch(*_):
        while pending and buffer.is_deleted():
            signal.raise_signal(pending.pop(0))

    sys.setprofile(lambda frame, event, _: watch() if event == "call" else None)
    try:
        yield
    finally:
        sys.setprofile(None)
    watch()


def double(x):
    x *= 2


WRITES = pytest.mark.parametrize("wrap", [lambda f: f, xp.jit], ids=["eager", "stridex.jit"])


@WRITES
def test_in_a_first_call(wrap, handled):
    x = xp.ones(40_001 + (wrap is xp.jit))
    with pytest.raises(SignalError), once_donated(x, signal.SIGALRM, signal.SIGUSR1):
        wrap(double)(x)
    assert handled == [signal.SIGALRM, signal.SIGUSR1]
    np.testing.assert_array_equal(x.to_numpy(), 2)


@WRITES
def test_in_a_call_that_other_settings_compile_again(wrap, handled):
    x, write = xp.ones(40_003 + (wrap is xp.jit)), wrap(double)
    write(x)
    with jax.numpy_rank_promotion("raise"), pytest.raises(SignalError), once_donated(x, signal.SIGALRM):
        write(x)
    np.testing.assert_array_equal(x.to_numpy(), 4)


@WRITES
def test_after_a_compilation_that_failed(wrap, handled):
    x, write = xp.ones(40_005 + (wrap is xp.jit)), wrap(double)

    def fail(event, *_, **__):
        if "backend_compile" in event:
            raise MemoryError

    jax.monitoring.register_event_duration_secs_listener(fail)
    try:
        with pytest.raises(MemoryError):
            write(x)
    finally:
        jax.monitoring.unregister_event_duration_listener(fail)
    write(x)
    with pytest.raises(SignalError), once_donated(x, signal.SIGALRM):
        write(x)
    np.testing.assert_array_equal(x.to_numpy(), 4)


def test_every_handler_is_put_back_though_one_of_them_raises_meanwhile(handled):
    x, first = xp.ones(40_009), min(signal.SIGALRM, signal.SIGUSR1)
    handler, seen = signal.getsignal(first), []

    def watch(frame, event, _):
        if event == "c_return":
            seen.append(signal.getsignal(first) is handler)
            if seen[-2:] == [False, True]:
                signal.raise_signal(first)

    sys.setprofile(watch)
    try:
        with pytest.raises(SignalError):
            double(x)
    finally:
        sys.setprofile(None)
    assert handled == [first] and signal.getsignal(signal.SIGALRM) is signal.getsignal(signal.SIGUSR1) is handler
    assert np.unique(x.to_numpy()).tolist() in ([1], [2])
