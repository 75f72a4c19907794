"""What the tests share: comparison with NumPy, and counting compilations."""

import contextlib
import math
import types

import jax.monitoring
import numpy as np

import stridex as xp

_counters = []


def _on_event(event, *_, **__):
    if event.endswith("backend_compile_duration"):
        for counter in _counters:
            counter.count += 1


jax.monitoring.register_event_duration_secs_listener(_on_event)


@contextlib.contextmanager
def count_compilations():
    counter = types.SimpleNamespace(count=0)
    _counters.append(counter)
    try:
        yield counter
    finally:
        _counters.pop()


def assert_same(actual, expected):
    """`actual` is a stridex array with the shape, dtype and values of `expected`."""
    assert isinstance(actual, xp.Array), type(actual)
    expected = np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    values = actual.to_numpy()
    if expected.dtype == xp.bfloat16:
        values, expected = values.astype(np.float32), expected.astype(np.float32)
    np.testing.assert_array_equal(values, expected)


def counting(*shape, dtype=np.float32):
    """A NumPy array that holds 0, 1, 2, ... and a stridex array with the same values."""
    twin = np.arange(math.prod(shape)).reshape(shape).astype(dtype)
    return twin, xp.asarray(twin)
