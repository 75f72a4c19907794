"""The twins of products, factorisations and delegated functions give their kernels' answers."""

import math

import jax.numpy as jnp
import numpy as np
import pytest
from twin_cases import Families, case, check_family, of_kinds
from twin_checks import ordinary_values, special_values

import stridex as xp
from stridex import _host
from stridex._core.dtypes import complex64, complex128, float32, float64, int32, kind
from stridex._kernels import delegated, matrices, products

family = Families()

FACTORED, INEXACT = [float32, float64, complex64, complex128], of_kinds("fc")
SUMS = {"ulps": 4, "scale": 8, "signed_zeros": False}
FACTORS = {"ulps": 64, "scale": 1, "signed_zeros": False}
MATRIX_ORDERS = ("nuc", 1, -1, 2, -2, math.inf, -math.inf)


def drawn(dtype, *shapes):
    return [ordinary_values(shape, dtype, seed) for seed, shape in enumerate(shapes)]


def dominant(shape, dtype):
    """Well-conditioned matrices, whose rows must be swapped."""
    return (ordinary_values(shape, dtype) + 6 * np.eye(*shape[-2:], dtype=dtype))[..., ::-1, :].astype(dtype)


def spoilt(x, value, place=(1, 0)):
    """A stack of `x`, and of `x` with `value` in one place."""
    stack = np.stack([x, x])
    stack[(1, *place)] = value
    return stack


@family(products.matmul, **SUMS)
def matmul(dtype):
    for shapes in (((4,), (4,)), ((5, 2), (2, 5)), ((2, 1, 3, 4), (3, 4, 2)), ((4,), (2, 4, 3)), ((3, 0), (0, 2))):
        yield case(*drawn(dtype, *shapes), dtype=dtype)
    yield case(np.ones(600, dtype), np.ones(600, bool), dtype=dtype)
    if kind(dtype) != "c":
        values = special_values(dtype)
        yield case(values[:, None], values[None], dtype=dtype)
        yield case(values[:, None], np.zeros((1, 1), dtype), dtype=dtype)


@family(products.tensordot, **SUMS)
def tensordot(dtype):
    yield case(*drawn(dtype, (2, 3, 4), (4, 5, 2)), left=(2, 0), right=(0, 2), dtype=dtype)
    yield case(*drawn(dtype, (0, 3), (2, 0)), left=(0,), right=(1,), dtype=dtype)
    yield case(*drawn(dtype, (), ()), left=(), right=(), dtype=dtype)
    if kind(dtype) != "c":
        yield case(special_values(dtype), np.zeros(1, dtype), left=(), right=(), dtype=dtype)


@family(products.weighted_sum, **SUMS)
def weighted_sum(dtype):
    for flag in (False, True):
        yield case(*drawn(dtype, (2, 3, 4), (2, 1, 4)), axis=(0, 2), keepdims=flag, conjugate=flag, dtype=dtype)


@family(products.vecdot, **SUMS)
def vecdot(dtype):
    for shapes, left, right in ((((4,), (4,)), 0, 0), (((2, 5, 1), (2, 6)), 0, 0), (((3, 0), (0,)), 1, 0)):
        yield case(*drawn(dtype, *shapes), left=left, right=right, dtype=dtype)


@family(products.contract, ulps=8, scale=16, signed_zeros=False)
def contract(dtype):
    for subscripts, *shapes in (
        ("ij,jk", (5, 2), (2, 5)),
        ("ii", (3, 3)),
        ("...ij,...j->...i", (2, 3, 4), (4,)),
        ("b...,A,->A...b", (2, 3), (4,), ()),
        ("ij,jk->ki", (3, 0), (0, 2)),
        ("ij,jk,kl->il", (40, 3), (3, 4), (4, 40)),
    ):
        yield case(*drawn(dtype, *shapes), subscripts=subscripts, path="auto", dtype=dtype)


@family(products.convolve, **SUMS)
def convolve(dtype):
    x, taps = drawn(dtype, (9,), (3,))
    yield case(x, taps, start=0, length=11, dtype=dtype)
    if kind(dtype) == "f":
        x[4], taps[0] = np.nan, np.inf
    yield case(x, taps, start=1, length=9, dtype=dtype)


@family(matrices.power, **SUMS)
def power(dtype):
    for shape, n in (((2, 3, 3), 0), ((2, 2), 1), ((2, 2, 2), 3), ((0, 0), 2)):
        yield case(ordinary_values(shape, dtype), n=n)


@family(matrices.cholesky, FACTORED, **FACTORS)
def cholesky(dtype):
    x = dominant((3, 3), dtype)[::-1]
    for upper in (False, True):
        for value, place in ((1, (1, 0)), (-1, (2, 2))):
            yield case(spoilt(x, value, place), upper=upper, dtype=dtype)


@family(matrices.solve, FACTORED, **FACTORS)
def solve(dtype):
    for a, b in (((3, 3), (3,)), ((2, 3, 3), (3,)), ((2, 1, 3, 3), (2, 3, 4)), ((3, 3), (3, 0))):
        yield case(dominant(a, dtype), ordinary_values(b, int32), dtype=dtype)
    yield case(np.ones((3, 3), dtype), np.ones((3, 0), dtype), dtype=dtype)


@family(matrices.inv, FACTORED, **FACTORS)
def inv(dtype):
    yield case(dominant((2, 4, 4), dtype), dtype=dtype)
    yield case(dominant((1, 1), int32), dtype=dtype)
    if kind(dtype) == "f":
        yield case(np.ones((2, 2), dtype), dtype=dtype)


@family(matrices.slogdet, FACTORED, **FACTORS)
def slogdet(dtype):
    x = dominant((4, 4), dtype)
    yield case(x, dtype=dtype)
    yield case(np.stack([-x[[1, 0, 2, 3]], 0 * x]), dtype=dtype)


@family(matrices.eigh, FACTORED, **FACTORS)
def eigh(dtype):
    x = dominant((4, 4), dtype)
    yield case(x, dtype=dtype)
    yield case(spoilt(x, 9, (0, 1)), dtype=dtype)


@family(matrices.eigvalsh, FACTORED, **FACTORS)
def eigvalsh(dtype):
    for shape in ((1, 1), (2, 4, 4)):
        yield case(dominant(shape, dtype), dtype=dtype)


@family(matrices.qr, FACTORED, **FACTORS)
def qr(dtype):
    for mode in ("reduced", "complete"):
        for shape in ((5, 2), (2, 2, 4)):
            yield case(dominant(shape, dtype), mode=mode, dtype=dtype)


@family(matrices.flagging_non_finite, FACTORED, **FACTORS)
def iterations(dtype):
    square, tall = ordinary_values((5, 5), dtype), dominant((5, 3), dtype)
    for kernel in (jnp.linalg.eig, jnp.linalg.eigvals, jnp.linalg.svdvals):
        for x in (square, spoilt(square, 2)):
            yield case(x, kernel=kernel, dtype=dtype)
    for x, full_matrices in ((tall, True), (tall.T, False), (spoilt(tall, 2), True)):
        yield case(x, kernel=jnp.linalg.svd, full_matrices=full_matrices, dtype=dtype)
    default = np.array(len(tall) * np.finfo(dtype).eps)
    for x, rtol in ((tall[:, [0, 1, 1]], default), (spoilt(tall, 2), np.array([0.01, 0.9], np.finfo(dtype).dtype))):
        yield case(x, rtol, kernel=matrices.rank, index_dtype=int32, dtype=dtype)
        yield case(x, rtol, kernel=matrices.pinv, dtype=dtype)


@family(matrices.matrix_norm, INEXACT, ulps=8)
def matrix_norm(dtype):
    x = dominant((3, 4), dtype)
    for ord in MATRIX_ORDERS:
        yield case(spoilt(x, 9), keepdims=ord == 1, ord=ord, dtype=dtype)


@family(matrices.least_squares, INEXACT, **FACTORS)
def least_squares(dtype):
    a, b = dominant((5, 3), dtype), ordinary_values((5, 4), dtype)
    yield case(a, b, np.float32(-1), dtype=dtype)
    yield case(a[:, [0, 1, 1]], b[:, 0], np.float32(0.01), dtype=dtype)
    yield case(a.T, b[:3], np.float32(0.01), dtype=dtype)


@family(delegated.on_one_dtype, FACTORED, **FACTORS)
def det(dtype):
    for size in (1, 2, 3, 4):
        yield case(spoilt(dominant((size, size), dtype), 0, (0,)), function=jnp.linalg.det, dtype=dtype, wide=False)


@family(delegated.on_one_dtype, of_kinds("iufc"), **SUMS)
def cross(dtype):
    yield case(*drawn(dtype, (4, 1, 3), (2, 3)), function=jnp.cross, dtype=dtype, wide=False)


@family(delegated.on_one_dtype, INEXACT)
def angle(dtype):
    for deg in (False, True):
        yield case(special_values(dtype), function=jnp.angle, dtype=dtype, wide=True, deg=deg)


@pytest.mark.parametrize("name", family)
def test_twin_agrees_with_kernel(name):
    check_family(family[name])


OF_A_STACK = ("cholesky", "det", "eig", "eigh", "eigvals", "inv", "pinv", "qr", "slogdet", "svd", "svdvals")
BY_LAPACK = {name: getattr(xp.linalg, name) for name in OF_A_STACK} | {
    "solve": lambda x: xp.linalg.solve(x, x[0, 0]),
    "lstsq": lambda x: np.linalg.lstsq(x[1], x[0]),
    "matrix_norm": lambda x: tuple(xp.linalg.matrix_norm(x, ord=ord) for ord in MATRIX_ORDERS),
}


@pytest.mark.parametrize("name", BY_LAPACK)
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_executors_agree_on_a_matrix_that_is_not_finite(name, value):
    def outcome():
        try:
            result = BY_LAPACK[name](xp.asarray(spoilt(dominant((4, 4), float32)[::-1], value)))
        except np.linalg.LinAlgError as error:
            return str(error)
        return [each.to_numpy() for each in (result if isinstance(result, tuple) else [result])]

    with xp.always_compile():
        expected = outcome()
    np.testing.assert_equal(outcome(), expected)


def test_every_twin_has_cases():
    shared = (products.weighted_sum, matrices.power)
    assert {*_host.products.TWINS, *_host.linalg.TWINS, *_host.delegated.TWINS, *shared} == family.kernels()
    options = [options for each in family.values() for _, options in each.cases(each.dtypes[0])]
    assert {each["function"] for each in options if "function" in each} == set(_host.delegated.FUNCTIONS)
    assert {each["kernel"] for each in options if "kernel" in each} == set(_host.linalg._ITERATIONS)


@pytest.mark.parametrize("subscripts", ["ij,jk->ii", "ij,jk->x", "ij", "ij,j", "i.j,jk", "ij,kj", "...j,jk->k"])
def test_doubtful_subscripts_are_left_to_the_kernel(subscripts):
    arrays = drawn(float32, (2, 3), (3, 4))
    assert _host.products.contract(*arrays, subscripts=subscripts, path="auto", dtype=float32) is NotImplemented


@pytest.mark.parametrize("shape", [(0, 0), (0, 2, 2), (1000, 2, 2)])
def test_empty_matrices_and_deep_stacks_are_left_to_the_kernel(shape):
    for twin in (_host.linalg.inv, _host.linalg.eigh, _host.linalg.slogdet):
        assert twin(np.ones(shape, float32), dtype=float32) is NotImplemented
