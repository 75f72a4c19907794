"""Pickles hold plain values, and those of every released format keep opening."""

import pickle
import pickletools
from pathlib import Path

import jax
import numpy as np
import pytest
from helpers import assert_same, counting

import stridex as xp
from stridex._core.dtypes import ALL


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_view_comes_back_as_an_independent_array(protocol):
    twin, x = counting(3, 4)
    loaded = pickle.loads(pickle.dumps(xp.broadcast_to(x.T[::-2], (2, 2, 3)), protocol))
    assert_same(loaded, np.broadcast_to(twin.T[::-2], (2, 2, 3)))
    loaded[...] = 0
    assert_same(x, twin)


def test_a_pickle_names_nothing_but_the_array_type():
    operations = pickletools.genops(pickle.dumps(counting(3)[1], 3))
    assert [argument for operation, argument, _ in operations if operation.name == "GLOBAL"] == ["stridex Array"]


def test_the_stored_sample_of_format_1_opens_with_the_flag_off():
    with jax.enable_x64(False):
        loaded = pickle.loads((Path(__file__).parent / "format_1.pickle").read_bytes())
    for dtype in ALL:
        assert_same(loaded[dtype.name], counting(2, 3, dtype=dtype)[0])
    assert_same(loaded["exact"], np.int64(2**62 + 1))
    assert_same(loaded["empty"], np.zeros((0, 2), np.float32))


def test_stored_results_of_functions_open():
    unique, determinant, limits = pickle.loads((Path(__file__).parent / "format_1_results.pickle").read_bytes())
    assert (unique.values.tolist(), unique.counts.tolist()) == ([1, 3], [1, 2])
    assert (determinant.sign.item(), determinant.logabsdet.item()) == (1, 0)
    assert limits == xp.iinfo(xp.int8)


def test_the_other_byte_order_and_later_formats():
    twin, x = counting(3, dtype=np.complex64)
    state = x.__getstate__()
    x.__setstate__(state | {"little": not state["little"], "data": twin.byteswap().tobytes()})
    assert_same(x, twin)
    with pytest.raises(ValueError, match="newer stridex"):
        x.__setstate__(state | {"format": 2})
