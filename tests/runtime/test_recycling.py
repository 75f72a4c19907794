"""A large result may take over the memory of a dead one, and of no other."""

import jax
import numpy as np
import pytest

import stridex as xp
from stridex._runtime import recycling

pytestmark = pytest.mark.compiled

SOURCE = np.arange(2**22, dtype=np.float32)


@pytest.fixture
def x():
    x = xp.asarray(SOURCE)
    for _ in range(6):  # until its kernel recycles
        (x + 1).block_until_ready()
    return x


def overwrite_all_that_is_free(x):
    for result in [x + 99 for _ in range(9)]:
        assert result[3] == 102


def test_a_dead_result_s_buffer_is_donated(x):
    buffers = [result.fields["buffer"] for result in recycling._results if result.storage() is None]
    np.testing.assert_array_equal(x + 2, SOURCE + 2)
    assert sum(buffer.is_deleted() for buffer in buffers) == 1


@pytest.mark.parametrize(
    "keep",
    [lambda r: r, lambda r: r[::-1][::-1], xp.Array.to_jax, np.from_dlpack, jax.jit(lambda r: r), xp.jit(lambda r: r)],
    ids=["itself", "a view", "to_jax", "dlpack", "jax.jit", "stridex.jit"],
)
def test_what_is_still_reachable_is_left_alone(x, keep):
    kept = keep(x + 1)
    overwrite_all_that_is_free(x)
    np.testing.assert_array_equal(kept, SOURCE + 1)


def test_work_that_still_reads_a_dead_result_sees_its_values(x):
    totals = [xp.cumsum((x + k) - x)[-1:] for k in range(6)]
    assert [float(total[0]) for total in totals] == [k * len(SOURCE) for k in range(6)]


def test_few_are_held(x):
    overwrite_all_that_is_free(x)
    assert 0 < len(recycling._results) <= 8
