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


LARGE, SIGNED = np.uint32([2**31 + 5, 7, 0]), np.int32([2, -7, -(2**31)])


@pytest.mark.parametrize("jit", [jax.jit, xp.jit])
def test_mixed_signs_give_the_eager_answer_where_32_bits_hold_it(jit):
    def function(x, y):
        narrow = y.astype(xp.int8)
        return x > y, y >= x, x == y, narrow < x, x / y, xp.logical_and(x, y), x != SIGNED

    x, y = xp.asarray(LARGE), xp.asarray(SIGNED)
    for actual, expected in zip(jit(function)(x, y), function(x, y), strict=True):
        assert_same(actual, expected)
    assert_same(x > y, LARGE > SIGNED)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: x + y,
        lambda x, y: y // x,
        lambda x, y: x * SIGNED,
        lambda x, y: x - np.int64(1),
        lambda x, y: xp.maximum(x, y),
        lambda x, y: xp.where(y > 0, x, y),
        lambda x, y: xp.concat([x, y]),
        lambda x, y: xp.asarray([x, y]),
        lambda x, y: x @ y,
        lambda x, y: x.astype(xp.uint64),
        lambda x, y: xp.sum(y, dtype=xp.int64),
        lambda x, y: xp.cumsum(y, dtype=xp.float64),
        lambda x, y: xp.nanmean(y, dtype=xp.float64),
        lambda x, y: xp.zeros_like(y, dtype=xp.complex128),
        lambda x, y: np.sum(y, dtype=np.float64, initial=1),
        lambda x, y: np.var(y, dtype=np.float64),
        lambda x, y: np.add(y, 1, dtype=np.int64),
        lambda x, y: np.add.reduce(y, dtype=np.int64, where=y > 0),
        lambda x, y: np.concatenate([y, y], dtype=np.float64),
    ],
)
def test_a_64_bit_result_is_real_in_stridex_jit_and_warns_in_jax_s(function):
    x, y = xp.asarray(LARGE), xp.asarray(SIGNED)
    assert_same(xp.jit(function)(x, y), function(x, y).to_numpy())
    for _ in range(2):  # the second time, the kernels are cached
        with pytest.warns(xp.PrecisionWarning) as caught:
            jax.eval_shape(lambda x, y: function(x, y), x, y)
        assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("function", "error"),
    [(lambda x: x[:2].view(xp.float64), TypeError), (lambda x: x + np.int64(2**40), OverflowError)],
)
def test_what_32_bits_would_make_another_number_raises_in_jax_s_transforms(function, error):
    x = xp.asarray(SIGNED)
    assert_same(xp.jit(function)(x), function(x).to_numpy())
    with pytest.raises(error, match="x64 is off"):
        jax.eval_shape(lambda x: function(x), x)
