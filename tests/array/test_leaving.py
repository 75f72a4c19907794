"""What has left an array is nobody else's: a write to it changes neither the array nor anything else that has left."""

import contextlib
import ctypes
import pickle

import jax
import numpy as np
import pytest
from helpers import assert_same, counting

import stridex as xp
from stridex._core.dtypes import ALL
from stridex._lowering.strategy import force

OPTIONS = [{}, {"copy": True}, {"copy": False}, {"device": "cpu"}]


def scribble(exported):
    """Write as a consumer does that ignores the read-only flag."""
    ctypes.memset(exported.ctypes.data, 0x7F, exported.nbytes)


@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("origin", ["fresh", "view", "jax", "host", "float64"])
def test_a_write_to_a_dlpack_export_changes_nothing_else(origin, options, x64):
    with jax.enable_x64(x64):
        twin, x = counting(3, 4, dtype=np.float64 if origin == "float64" else np.float32)
        if origin == "view":
            twin, x = twin.reshape(-1), x.reshape(-1)
        elif origin != "float64":
            x = {"fresh": x, "jax": xp.asarray(jax.numpy.array(twin)), "host": jax.device_get(x)}[origin]
        earlier = [x.to_jax(), np.from_dlpack(x, **options)]
        exported = np.from_dlpack(x, **options)
        np.testing.assert_array_equal(exported, twin, strict=True)
        later = [x.to_jax(), np.from_dlpack(x, **options)]
        scribble(exported)
        assert_same(x, twin)
        for other in earlier + later:
            np.testing.assert_array_equal(other, twin)


@pytest.mark.parametrize("platform", ["cpu", "gpu"])
@pytest.mark.parametrize("on_mesh", [False, True])
def test_an_export_on_each_platform_and_under_a_mesh(platform, on_mesh):
    twin, x = counting(3, 4)
    mesh = jax.set_mesh(jax.make_mesh((jax.device_count(),), ("a",))) if on_mesh else contextlib.nullcontext()
    with force(platform=platform), mesh:
        for ours, theirs in ((x, twin), (x.T, twin.T)):
            exported = np.from_dlpack(ours)
            np.testing.assert_array_equal(exported, theirs, strict=True)
            scribble(exported)
    assert_same(x, twin)


def test_a_traced_array_is_refused():
    with pytest.raises(BufferError, match="traced"):
        jax.jit(np.from_dlpack)(counting(3, 4)[1])


def test_numpy_may_write_only_to_what_it_knows_for_a_copy():
    x = counting(3, 4)[1]
    assert np.from_dlpack(x, copy=True).flags.writeable
    assert not np.from_dlpack(x).flags.writeable
    assert not np.from_dlpack(x, copy=False).flags.writeable


@pytest.mark.parametrize("dtype", ALL, ids=str)
def test_every_dtype_reaches_jax(dtype):
    twin, x = counting(3, 4, dtype=dtype)
    with jax.enable_x64(True):
        assert_same(xp.asarray(jax.numpy.from_dlpack(x)), twin)


def test_another_dlpack_device_is_refused():
    with pytest.raises(BufferError, match="cannot export to DLPack device"):
        counting(3, 4)[1].__dlpack__(dl_device=(2, 0))


@pytest.mark.parametrize("on_host", [False, True])
@pytest.mark.parametrize(
    "leave",
    [
        np.asarray,
        xp.Array.to_numpy,
        lambda x: np.asarray(x.flat),
        lambda x: np.asarray(x.T),
        lambda x: pickle.loads(pickle.dumps(x, 5)),
    ],
)
def test_every_other_way_out_gives_a_copy(leave, on_host):
    twin, x = counting(3, 4)
    x = jax.device_get(x) if on_host else x
    leave(x)[...] = -1
    assert_same(x, twin)


def test_a_leaf_on_the_host_cannot_be_written():
    twin, x = counting(3, 4)
    x = jax.device_get(x)
    with pytest.raises(ValueError, match="read-only"):
        jax.tree.leaves(x)[0][0] = -1
    x[0] = twin[0] = -2
    assert_same(x, twin)


def test_flat_does_not_pretend_to_share():
    with pytest.raises(ValueError, match="writes would be lost"):
        np.asarray(counting(3, 4)[1].flat, copy=False)
