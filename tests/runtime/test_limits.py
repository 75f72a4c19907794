"""At each stated limit things work; past it comes a quick refusal.

The last two tests take minutes and gigabytes, so they run only with STRIDEX_HEAVY_TESTS=1.
"""

import gc
import os
from pathlib import Path

import jax
import numpy as np
import pytest
from helpers import assert_same, counting

import stridex as xp
from stridex._runtime import kernels

heavy = pytest.mark.skipif(not os.environ.get("STRIDEX_HEAVY_TESTS"), reason="set STRIDEX_HEAVY_TESTS=1")


def test_rank_64():
    twin, x = counting(2, *[1] * 61, 3, 2)
    for target in (twin, x):
        target[::-1, ..., [2, 0], 1] = -1
        target.T[1] += 1
    assert_same(x, twin)
    with pytest.raises(IndexError, match="at most 64"):
        x[None]
    with pytest.raises(IndexError, match="at most 64"):
        x[[[0]]]
    for too_many in (lambda: xp.expand_dims(x, 0), lambda: xp.zeros((1,) * 65), lambda: xp.stack([x, x])):
        with pytest.raises(ValueError, match="at most 64"):
            too_many()


def test_deep_and_endless_lists():
    deep, endless = [0], []
    for _ in range(10_000):
        deep = [deep]
    endless += [endless, endless]
    x = counting(3)[1]
    for nested in (deep, endless):
        for use in (xp.asarray, x.__getitem__, lambda value: x.__setitem__(0, value)):
            with pytest.raises(ValueError, match="nested deeper"):
                use(nested)
    with pytest.raises(IndexError, match="too many"):
        x[(None,) * 100_000]


def test_huge_shapes():
    with pytest.raises(ValueError, match=r"2\*\*63"):
        xp.broadcast_to(xp.zeros(1), (2**40, 2**40))
    huge = xp.broadcast_to(xp.arange(3), (2**40, 3))
    assert huge[[2**40 - 1, -(2**39)], 2].tolist() == [2, 2]


def test_offsets_widen_for_2_to_the_31_elements():
    def read(x, i):
        return xp.asarray(x)[1:, ::2][i, i].to_jax()

    large = jax.ShapeDtypeStruct((2**16, 2**15 + 2), np.uint8)
    with jax.enable_x64(True):
        assert "xi64>" in jax.jit(read).lower(large, np.zeros(2, np.int32)).as_text()
    with jax.enable_x64(False), pytest.raises(ValueError, match="needs x64"):
        jax.jit(read).lower(large, np.zeros(2, np.int32))


@heavy
@pytest.mark.parametrize("x64", [True, False])
def test_a_storage_of_more_than_2_to_the_31_elements(x64):
    with jax.enable_x64(x64):
        x = xp.zeros((2**16, 2**15 + 8), dtype=xp.uint8)
        x[-1, -1] = 1
        x.T[[-2, 0], -1] = [2, 3]
        x.reshape(-1)[np.array([2**31 + 5])] = 4
        xp.jit(lambda row, i: row.__setitem__(i, 5))(x[-2], -1)
        assert x[[-1, -1, -1, -2], [-1, -2, 0, -1]].tolist() == [1, 2, 3, 5]
        assert x.flat[2**31 + 5] == 4
        assert x[xp.astype(x, xp.bool)].tolist() == [4, 5, 3, 2, 1]


@heavy
def test_10_000_signatures_leave_memory_and_maps_bounded():
    def usage():
        gc.collect()
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        return len(Path("/proc/self/maps").read_text().splitlines()), pages * os.sysconf("SC_PAGE_SIZE") / 2**20

    for length in range(1, 10_001):
        xp.asarray(np.zeros(length, np.int8))[0] = 1
        if length == 2 * kernels.CACHE_SIZE:
            early = usage()
    late = usage()
    print(f"maps and MB: {early} with the cache full, {late} after 10,000 signatures")
    assert late[0] < 1.1 * early[0]
    assert late[1] < 1.25 * early[1]
