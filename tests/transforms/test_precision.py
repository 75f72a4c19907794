"""64 bits with JAX's flag off."""

import jax
import numpy as np
import pytest
from helpers import assert_same

import stridex as xp

FINE = np.array([1 + 2.0**-40, 3.0])


@pytest.fixture(autouse=True)
def flag_off():
    with jax.enable_x64(False):
        yield


def test_defaults_follow_the_flag():
    assert [xp.asarray(v).dtype for v in (1, 1.0, 1j, [1, 2.0])] == [xp.int32, xp.float32, xp.complex64, xp.float32]
    with pytest.raises(OverflowError):
        xp.asarray([2**40])


def test_64_bits_are_real_eagerly():
    x = xp.asarray(FINE)
    x[1] += 2.0**-40
    assert_same(x[[1, 0]] * 2, (FINE + np.array([0, 2.0**-40]))[::-1] * 2)
    big = xp.zeros(2, dtype=xp.int64)
    held = big.to_jax()
    big[0] = 2**62 + 1
    assert_same(big, np.array([2**62 + 1, 0]))
    assert held.dtype == xp.int64
    assert not jax.enable_x64.value


def test_stridex_jit_turns_the_flag_on():
    x = xp.asarray(FINE)
    assert_same(xp.jit(lambda x: xp.argmax(x.__imul__(2)))(x), np.int64(1))
    assert_same(x, FINE * 2)
    assert xp.jit(lambda: xp.zeros(2), x64=True)().dtype == xp.float64
    assert xp.jit(lambda: xp.zeros(2))().dtype == xp.float32


@pytest.mark.parametrize(
    "transform",
    [
        lambda x: jax.jit(lambda x: x * 2)(x),
        lambda x: jax.vmap(lambda x: x * 2)(x),
        lambda x: jax.grad(lambda x: xp.sum(x * x).to_jax())(x),
        lambda x: jax.lax.fori_loop(0, 1, lambda _, x: x * 2, x),
        lambda x: jax.jit(lambda: x * 2)(),
        lambda _: jax.jit(lambda: xp.asarray(FINE) * 2)(),
        lambda _: jax.jit(lambda: xp.asarray(FINE).at[:].multiply(2))(),
        lambda x: jax.jit(lambda: xp.index_add_(xp.asarray(x.to_jax()), [0, 1], [1.0, 3.0], axis=0))(),
    ],
)
def test_jax_s_own_transforms_narrow_with_a_warning(transform):
    with pytest.warns(xp.PrecisionWarning, match="stridex.jit"):
        assert_same(transform(xp.asarray(FINE)), np.float32([2, 6]))
