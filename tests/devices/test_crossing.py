"""Writes whose target, keys and values live in different places. The target stays where it is."""

import itertools
import os
import pickle

import jax
import numpy as np
import pytest
from helpers import assert_same, counting
from jax.sharding import AxisType, Mesh, NamedSharding

import stridex as xp


def place(name):
    devices = jax.devices("cpu")
    if name in ("free", "pinned"):
        return devices[2] if name == "pinned" else None
    order, axis_type = {
        "auto": (devices, AxisType.Auto),
        "explicit": (devices, AxisType.Explicit),
        "reversed": (devices[::-1], AxisType.Auto),
        "half": (devices[:2], AxisType.Explicit),
    }[name]
    return NamedSharding(Mesh(np.array(order), ("rows",), axis_types=(axis_type,)), jax.P("rows"))


def whole(x, y, rows):
    x[...] = y


def in_place(x, y, rows):
    x += y


def views(x, y, rows):
    x[:4] = y[4:]
    x[::2, 1] -= y[1::2, 0]


def indices(x, y, rows):
    x[rows] = y[:4]
    x[rows] *= 2


def masks(x, y, rows):
    x[y > 60] = -1
    x[y < 30] = y[y < 30]


def functions(x, y, rows):
    np.add.at(x, rows, y[4:])
    np.multiply(x, y, out=x)
    np.put(x, rows, y[0])


WRITES = [whole, in_place, views, indices, masks, functions]
PAIRS = [("pinned", "auto"), ("explicit", "pinned"), ("auto", "half"), ("pinned", "explicit"), ("explicit", "reversed")]
CASES = [(write, *PAIRS[(2 * number + turn) % len(PAIRS)]) for number, write in enumerate(WRITES) for turn in (0, 1)]
if os.environ.get("STRIDEX_HEAVY_TESTS") == "1":
    PAIRS = list(itertools.product(["free", "pinned", "auto", "explicit", "reversed", "half"], repeat=2))
    CASES = [(write, *pair) for write in WRITES for pair in PAIRS]


def check(write, target, source, transform):
    twins = counting(8, 3)[0], counting(8, 3)[0][::-1] * 4, np.int32([6, 1, 3, 0])
    x, y, rows = (xp.asarray(a, device=place(at)) for a, at in zip(twins, (target, source, source), strict=True))
    before = [array.sharding for array in (x, y, rows)]
    transform(write)(x, y, rows)
    write(*twins)
    for array, twin, sharding in zip((x, y, rows), twins, before, strict=True):
        assert_same(array, twin)
        assert array.sharding == array.to_jax().sharding
        if target != "free" or array is not x:  # an array that is not pinned follows the others
            assert array.sharding.is_equivalent_to(sharding, array.ndim)


@pytest.mark.parametrize(("write", "target", "source"), CASES)
def test_a_write_from_elsewhere(write, target, source):
    check(write, target, source, lambda write: write)


@pytest.mark.parametrize(("target", "source"), PAIRS)
def test_a_compiled_write_from_elsewhere(target, source):
    check(indices, target, source, xp.jit)


def test_two_meshes_meet_on_the_first():
    twin = counting(8, 3)[0]
    total = xp.asarray(twin, device=place("half")) + xp.asarray(twin, device=place("reversed"))
    assert_same(total, 2 * twin)
    assert total.sharding.mesh == place("half").mesh


@pytest.mark.parametrize("name", ["auto", "explicit", "reversed"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_sharded_array_leaves(name, dtype):
    twin = counting(8, 3, dtype=dtype)[0]
    with jax.enable_x64(False):
        x = xp.asarray(twin, device=place(name))
        assert x.__dlpack_device__() == (1, 0)
        for options in ({}, {"copy": True}, {"device": "cpu"}, {"device": "cpu", "copy": True}):
            np.testing.assert_array_equal(np.from_dlpack(x, **options), twin, strict=True)
        np.testing.assert_array_equal(np.from_dlpack(x.T[1:]), twin.T[1:], strict=True)
        assert_same(pickle.loads(pickle.dumps(x)), twin)
        with pytest.raises(BufferError, match="sharded"):
            np.from_dlpack(x, copy=False)
