"""Where NumPy's functions put an array that they make after another."""

import jax
import numpy as np
import pytest

import stridex as xp


@pytest.mark.parametrize(
    "make",
    [lambda x: np.ones_like(x, shape=3), lambda x: np.apply_along_axis(np.negative, 0, x)],
    ids=["like", "along"],
)
def test_it_is_pinned_only_if_its_model_is(make):
    other = jax.devices()[1]
    assert (make(xp.ones(3)) + xp.ones(3, device=other)).device == other
    assert make(xp.ones(3, device=other)).device == other
