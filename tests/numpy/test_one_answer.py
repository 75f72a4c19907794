"""Where a second implementation would differ from the namespace's: mixed signs, half precision, NaN, weak scalars."""

import jax
import numpy as np
import pytest
from helpers import assert_same
from numpy_oracle import Call, assert_close, assert_like_numpy

import stridex as xp

LONG = 5000
U, I = np.uint32([2**32 - 1, 2**31 + 5, 7]), np.int32([-1, 5, 7])  # noqa: E741
NEAR = np.int32([2**30, 2**30 + 1, 2**30 + 4])  # one number in float32
HALVES = np.ones(LONG, np.float16)
RAMP = np.arange(LONG, dtype=np.float32)
HOLED = np.where(RAMP == 1, np.float32("nan"), RAMP)
F, Z = np.float32([0.5, -2, 4]), np.complex64([1 + 2j, complex("nan"), 1 + 3j])
SINGULAR = np.float32([[1, 2, 3], [2, 4, 6], [1, 0, 1]])


@pytest.fixture(autouse=True)
def _x64_off():
    with jax.enable_x64(False):
        yield


def named(cases):
    return pytest.mark.parametrize(("function", "call"), cases, ids=lambda value: getattr(value, "__name__", ""))


@named(
    [
        (np.array_equal, Call(U[:1], I[:1])),
        (np.array_equiv, Call(np.uint64([2**63]), np.int64([2**63 - 1]))),
        (np.isclose, Call(U, I)),
        (np.isclose, Call(NEAR, 2**30 + 1, 0, 0.5)),
        (np.kron, Call(U, I)),
        (np.kron, Call(I > 0, I < 6)),
        (np.cov, Call(F, fweights=np.float32([1, 3, 2]))),
        (np.pad, Call(np.float32([np.inf, 1, 2]), 2, "reflect", reflect_type="odd")),
        (np.cross, Call(U, I)),
        (np.polyadd, Call(U, I)),
        (np.polyval, Call(I, np.int32([20001]))),
        (np.convolve, Call(U, I)),
        (np.convolve, Call(RAMP[1:7], np.array([np.inf, 1, 2], np.float32))),
        (np.correlate, Call(np.exp(1j * RAMP[:700]), np.exp(RAMP[:1000] ** 1.5 * 1j), "same")),
        (np.convolve, Call(HOLED[:1000], np.cos(RAMP[:700]))),
        (np.digitize, Call(U, I[::-1])),
        (np.histogram, Call(U, I)),
        (np.histogram, Call(I, U[::-1])),
        (np.histogram, Call(np.arange(11, dtype=np.float32) / 10, 10, (0, 1))),
        (np.histogram, Call(np.zeros(10**5, np.float32), 1, weights=np.full(10**5, 0.1, np.float32))),
        (np.interp, Call(NEAR + 1, NEAR, F)),
        (np.interp, Call(F * 1e-16, np.sort(F) * 2e-16, F)),
        (np.interp, Call(F, np.sort(F), np.float32([np.inf, 1, np.inf]))),
        (np.interp, Call(3 * F, F, F, period=3.25)),
        (np.trapezoid, Call(F, NEAR)),
        (np.gradient, Call(NEAR)),
        (np.unwrap, Call(NEAR, period=4)),
        (np.diff, Call(np.uint8([5, 3]), prepend=0)),
        (np.median, Call(Z[::2])),
        (np.ediff1d, Call(I, to_end=F)),
        (np.packbits, Call(I)),
        (np.pad, Call(NEAR, 1, "mean")),
        (np.pad, Call(np.int8([[-128, 127], [3, 4]]), 1, "median")),
        (np.pad, Call(I, (3, 7), "linear_ramp", end_values=(-10, 0))),
        (np.pad, Call(HOLED, 1, "maximum")),
        (np.pad, Call(HOLED, 1, "minimum", stat_length=(LONG, 9))),
        (np.pad, Call(F[:0], 1, "mean")),
        (np.pad, Call(HALVES, 1, "mean")),
        (np.sum, Call(HALVES, where=RAMP >= 0, initial=8)),
        (np.average, Call(HALVES, weights=HALVES)),
        (np.einsum, Call("i->", HALVES)),
        (np.add.reduceat, Call(HALVES, [0, 4096])),
        (np.subtract.reduce, Call(HALVES)),
        (np.max, Call(HOLED, where=RAMP > 0, initial=0)),
        (np.nanmax, Call(Z)),
        (np.nanargmin, Call(Z)),
        (np.nanvar, Call(HOLED, where=RAMP < 9, mean=np.float32(2), ddof=1)),
        (np.maximum.at, Call(F, [0, 0, 1], np.float32([np.nan, 9, 1]))),
        (np.minimum.at, Call(Z, [0, 2, 2], Z[::-1])),
        (np.quantile, Call(NEAR, [0, 0.5, 1], weights=np.int32([0, 1, 1]), method="inverted_cdf")),
        (
            np.nanpercentile,
            Call(np.stack([HOLED, RAMP]), [10, 60], 1, weights=[RAMP % 3, RAMP % 2], method="inverted_cdf"),
        ),
        (np.quantile, Call(F, 0.5, weights=F, method="inverted_cdf")),
        (np.lexsort, Call((U, np.float32([0.0, -0.0, np.nan])))),
        (np.sort_complex, Call(Z)),
        (np.unique, Call(np.float32([[1, np.nan], [0, 2], [-0.0, 2], [1, np.nan]]), True, True, True, 0)),
        (np.polydiv, Call(np.float32([1, 0, 1e-4, 1]), np.float32([1, 0, 0]))),
        (np.linalg.pinv, Call(SINGULAR)),
        (np.linalg.pinv, Call(SINGULAR * np.complex64(1 + 1j), 1e-15)),
        (np.linalg.lstsq, Call(SINGULAR, F)),
        (np.linalg.tensorsolve, Call(np.ones((3, 3), np.float32), F)),
    ]
)
def test_agrees_with_numpy(function, call):
    assert_like_numpy(function, call, narrow=None)


def test_least_squares_over_many_rows_keeps_every_column():
    t = np.linspace(0, 100, 10**5, dtype=np.float32)
    a, b = xp.asarray(np.stack([t, np.ones_like(t)], 1)), xp.asarray(2 * t + 30)
    solution, _, rank, _ = np.linalg.lstsq(a, b)
    assert int(rank) == 2
    np.testing.assert_allclose(solution.to_numpy(), [2, 30], rtol=1e-3)


WIDE = {
    "cov": lambda x: np.cov(x, dtype=np.float64),
    "var": lambda x: np.var(x, dtype=np.float64),
    "std": lambda x: np.std(x.astype(np.int32), dtype=np.float64),
    "nanmean": lambda x: np.nanmean(x, dtype=np.float64),
    "sum": lambda x: np.sum(x, dtype=np.float64, where=x > 0, initial=1),
    "add": lambda x: np.add(x, 1, dtype=np.float64),
    "reduce": lambda x: np.hypot.reduce(x, dtype=np.float64),
    "geomspace": lambda x: np.geomspace(x[0], 7, 3, dtype=np.float64),
}


@pytest.mark.parametrize("job", WIDE.values(), ids=WIDE)
def test_a_64_bit_dtype_is_real_or_warns(job):
    x = np.float32([0.1, 1e4, 1 / 3])
    assert_close(job(xp.asarray(x)), job(x.astype(np.float64)))
    with pytest.warns(xp.PrecisionWarning):
        assert jax.eval_shape(lambda x: job(x).to_jax(), xp.asarray(x)).dtype == np.float32


def test_mixed_signs_compare_exactly_when_compiled():
    def job(u, i):
        return np.array_equal(u[:1], i[:1]), np.isclose(u, i), np.histogram(u, i)[0]

    equal, *rest = xp.jit(job)(xp.asarray(U), xp.asarray(I))
    assert not equal
    assert_close(rest, list(job(U, I)[1:]), narrow=True)


@pytest.mark.parametrize("adopt", [False, True])
def test_a_python_scalar_argument_means_what_it_does_eagerly(adopt):
    def job(x, k, s, n):
        np.add.at(y := x.copy(), [0, 0], s)
        return [
            y,
            *(
                np.clip(x, s, None),
                np.select([x > 0], [x], s),
                np.nan_to_num(x, nan=s),
                np.pad(k, 1, constant_values=n),
            ),
            *(np.pad(x, 1, "linear_ramp", end_values=s), np.quantile(x, s), np.percentile(x, n), np.var(x, ddof=n)),
            *(np.sum(k, initial=n), np.max(x, initial=s), np.gradient(x, s), np.trapezoid(x, dx=s), np.dot(x, s)),
            *(np.isclose(x, s, 0, 0), np.isclose(k, n), np.add(x, s, where=x > 0), np.float_power(x, n)),
            *(np.unwrap(k, period=n), np.linspace(x, s, 2), np.zeros(1, np.result_type(k, n), like=x)),
        ]

    arguments = xp.asarray(np.float16([0.1, -2, 4])), xp.asarray(np.int8([1, 2, 9])), 0.1, 2
    compiled = xp.jit(job, adopt=adopt)
    actual, expected = compiled(*arguments), [result.to_numpy() for result in job(*arguments)]
    assert [result.dtype for result in actual] == [result.dtype for result in expected]
    assert_close(actual, expected)


def test_lists_may_hold_tracers():
    def job(x, a, b):
        return [
            *(np.histogram(x, [a, 1.0, b])[0], np.histogramdd([x, x], 2, [(a, b), (a, b)])[0], np.digitize(x, [b, a])),
            *(np.pad(x, 1, constant_values=(a, b)), np.interp(x, [a, b], [b, a]), np.percentile(x, [b, 50])),
            *(np.average(x, weights=[a, b, 1]), np.polyval([a, b], x), np.ediff1d(x, [a]), np.isclose(x, [a, a, b])),
            np.piecewise(x, [[a > 0, b > 0, True]], [a, b]),
        ]

    assert_close(jax.jit(job)(xp.asarray(F), -1.0, 4.0), job(F, -1.0, 4.0), narrow=True)


MASKED = {
    "out": lambda x, m: np.divide(1, x, out=xp.zeros(4), where=m),
    "no out": lambda x, m: xp.where(m, np.log(x, where=m), 0),
    "broadcast": lambda x, m: np.divide(x[1], x, out=xp.zeros(4), where=m),
    "clip": lambda x, m: np.clip(x, 0, 3, out=xp.zeros(4), where=m),
    "prod": lambda x, m: np.prod(x, where=m, initial=2),
    "std": lambda x, m: np.std(x, where=m),
    "nanmean": lambda x, m: np.nanmean(x, where=m),
    "max": lambda x, m: np.max(x, where=m, initial=0),
    "fold": lambda x, m: np.divide.reduce(x, where=m, initial=3),
}


@pytest.mark.parametrize("job", MASKED.values(), ids=MASKED)
def test_where_keeps_masked_entries_from_the_gradient(job):
    mask = xp.asarray([False, True, False, True])
    slope = jax.jit(jax.grad(lambda x: job(xp.asarray(x), mask).sum().to_jax()))
    harmless, hostile = slope(np.float32([1, 2, 1, 5])), slope(np.float32([0, 2, np.nan, 5]))
    assert harmless[::2].tolist() == [0, 0]
    assert harmless[1::2].any()
    np.testing.assert_array_equal(hostile, harmless)


def test_where_without_out_keeps_every_value_but_no_masked_slope():
    def job(x, s):
        return np.divide(s, xp.asarray(x), where=np.array([False, True])).to_jax()

    x = np.float32([0, 2])
    values, tangents = jax.jvp(job, (x, 1.0), (np.float32([1, 1]), 0.0))
    assert (values.tolist(), tangents.tolist()) == ([np.inf, 0.5], [0, -0.25])
    assert jax.grad(lambda s: job(x, s)[1])(1.0) == 0.5


@pytest.mark.parametrize(("setting", "expected"), [(None, "HIGHEST"), ("tensorfloat32", "HIGH")])
def test_every_contraction_has_the_precision_of_matmul(setting, expected):
    def job(a):
        products = np.cov(a), np.corrcoef(a), np.einsum("ij,kj", a, a), np.linalg.multi_dot([a, a, a])
        return *products, np.convolve(a[0], a[1]), np.linalg.lstsq(a, a[0])[0], np.polyfit(a[0], a[1], 1)

    with jax.default_matmul_precision(setting):
        text = jax.jit(job).lower(xp.asarray(SINGULAR)).as_text()
    lines = [line for line in text.splitlines() if "dot_general" in line or "stablehlo.convolution" in line]
    assert len(lines) >= 7
    assert all(f"{expected}]" in line or f"{expected}>" in line for line in lines)


def test_strings_and_objects_broadcast_beside_arrays():
    x = xp.asarray(F)
    ours, width, hatch, nothing = np.broadcast_arrays(x, 0.5, "/", None)
    assert xp.shares_memory(ours, x)
    assert_same(width, np.float32([0.5] * 3))
    assert (hatch.tolist(), nothing.tolist()) == (["/"] * 3, [None] * 3)
