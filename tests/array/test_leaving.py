"""What leaves an array is a view of it, or else a copy that nobody else has."""

import contextlib
import ctypes
import pickle

import jax
import numpy as np
import pytest
from helpers import assert_same, counting

import stridex as xp
import stridex.numpy as snp
from stridex._core.dtypes import ALL
from stridex._lowering.strategy import force

OPTIONS = [{}, {"copy": True}, {"copy": False}, {"device": "cpu"}]


def scribble(exported):
    """Write as a consumer does that ignores the read-only flag."""
    ctypes.memset(exported.ctypes.data, 0x7F, exported.nbytes)


@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("origin", ["fresh", "view", "jax", "host", "float64"])
def test_a_write_to_a_dlpack_export_reaches_the_array_if_it_was_not_to_be_copied(origin, options, x64):
    with jax.enable_x64(x64):
        twin, x = counting(3, 4, dtype=np.float64 if origin == "float64" else np.float32)
        if origin == "view":
            twin, x = twin.reshape(-1), x.reshape(-1)
        elif origin != "float64":
            x = {"fresh": x, "jax": xp.asarray(jax.numpy.array(twin)), "host": jax.device_get(x)}[origin]
        earlier = [x.to_jax(), np.from_dlpack(x, copy=True)]
        exported = np.from_dlpack(x, **options)
        np.testing.assert_array_equal(exported, twin, strict=True)
        later = [x.to_jax(), np.from_dlpack(x, copy=True)]
        scribble(exported)
        assert_same(x, exported if options.get("copy") is False else twin)
        for other in earlier + later:
            np.testing.assert_array_equal(other, twin)


@pytest.mark.parametrize("platform", ["cpu", "gpu"])
@pytest.mark.parametrize("on_mesh", [False, True])
def test_an_export_on_each_platform_and_under_a_mesh(platform, on_mesh):
    twin, x = counting(3, 4)
    mesh = jax.set_mesh(jax.make_mesh((jax.device_count(),), ("a",))) if on_mesh else contextlib.nullcontext()
    with force(platform=platform), mesh:
        for ours, theirs in ((x, twin), (x.T, twin.T)):
            exported = np.from_dlpack(ours, copy=True)
            np.testing.assert_array_equal(exported, theirs, strict=True)
            scribble(exported)
    assert_same(x, twin)


def test_a_traced_array_is_refused():
    with pytest.raises(BufferError, match="traced"):
        jax.jit(np.from_dlpack)(counting(3, 4)[1])


def header_of(capsule):
    """The major version and the flags of a `DLManagedTensorVersioned`."""
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )(capsule, b"dltensor_versioned")
    return ctypes.c_uint32.from_address(pointer).value, ctypes.c_uint64.from_address(pointer + 24).value


READ_ONLY, IS_COPIED = 1, 2


@pytest.mark.parametrize(
    ("make", "copy", "flags"),
    [
        (snp.asarray, None, 0),
        (lambda x: x, None, IS_COPIED),
        (lambda x: x.T[::2], False, 0),
        (lambda x: x, True, IS_COPIED),
        (lambda x: snp.asarray(x)[::-1], None, IS_COPIED),
        (lambda x: x.sum(), None, IS_COPIED),
        (lambda x: snp.diagonal(x), None, IS_COPIED),
        (lambda x: x.diagonal(), False, READ_ONLY),
    ],
)
def test_a_capsule_says_what_it_is(make, copy, flags):
    x = make(counting(3, 4)[1])
    assert header_of(x.__dlpack__(max_version=(1, 0), copy=copy)) == (1, flags)
    assert '"dltensor"' in repr(x.__dlpack__(max_version=(0, 8), copy=True))


def test_what_cannot_be_shared_is_not_copied_in_silence():
    for x in (xp.ones(2).sum(), xp.ones(2, xp.bfloat16)):
        with pytest.raises(BufferError, match="only as a copy"):
            x.__dlpack__(copy=False)


@pytest.mark.parametrize("copy", [None, True])
def test_the_cpu_takes_no_stream(copy):
    with pytest.raises(ValueError, match="stream must be None"):
        xp.ones(2).__dlpack__(stream=1, copy=copy)


@pytest.mark.parametrize("dtype", ALL, ids=str)
def test_every_dtype_reaches_jax(dtype):
    twin, x = counting(3, 4, dtype=dtype)
    with jax.enable_x64(True):
        assert_same(xp.asarray(jax.numpy.from_dlpack(x)), twin)


@pytest.mark.parametrize("device", [(2, 0), (1, 7), (99, 0)])
def test_another_dlpack_device_is_refused(device):
    with pytest.raises(BufferError, match="cannot export to DLPack device"):
        counting(3, 4)[1].__dlpack__(dl_device=device)


@pytest.mark.parametrize("on_host", [False, True])
@pytest.mark.parametrize(
    "leave",
    [
        np.array,
        xp.Array.to_numpy,
        lambda x: np.array(x.flat),
        lambda x: np.asarray(x.T, np.float16),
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


def test_flat_is_a_view_or_read_only():
    x = counting(3, 4)[1]
    np.asarray(x.flat, copy=False)[5] = -1
    assert x[1, 1] == -1
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(x.T.flat)[0] = 1
