"""Shared by the namespace tests: seeded data, and one way to compare a call with NumPy's."""

import numpy as np

import stridex as xp


def sample(shape, dtype=np.float64, seed=0):
    """Seeded values with ties, zeros and both signs where the dtype is an integer one."""
    rng = np.random.default_rng(seed)
    kind = np.dtype(dtype).kind
    if kind in "biu":
        return rng.integers(-3 if kind == "i" else 0, 2 if kind == "b" else 4, shape).astype(dtype)
    values = rng.normal(size=shape)
    return np.asarray(values + 1j * rng.normal(size=shape) if kind == "c" else values).astype(dtype)


def as_view(values):
    """An equal stridex array that is a transposed, reversed, stepped view into a larger one."""
    if values.ndim == 0:
        return xp.asarray(np.stack([np.zeros_like(values), values]))[1, ...]
    base = np.zeros((2 * values.shape[-1] + 1, *values.T.shape[1:]), values.dtype)
    base[-2::-2] = values.T
    return xp.permute_dims(xp.asarray(base)[-2::-2], tuple(reversed(range(values.ndim))))


def assert_close(actual, expected, ulps=0):
    """Same structure, shape and dtype, and values within `ulps` of the largest one."""
    if isinstance(expected, tuple):
        assert getattr(actual, "_fields", None) == getattr(expected, "_fields", None)
        for pair in zip(actual, expected, strict=True):
            assert_close(*pair, ulps)
        return
    assert isinstance(actual, xp.Array)
    actual, expected = np.asarray(actual), np.asarray(expected)
    if ulps and expected.dtype.kind in "fc":
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(actual, expected, 0, ulps * np.finfo(expected.dtype).eps * scale, strict=True)
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)


def compare(function, *arrays, ulps=0, wrap=xp.asarray):
    """`function(namespace, *arrays)` gives the same in stridex as in NumPy."""
    with np.errstate(all="ignore"):
        expected = function(np, *arrays)
    assert_close(function(xp, *map(wrap, arrays)), expected, ulps)
