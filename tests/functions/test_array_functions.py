"""Creation, manipulation, statistics, searching, sorting and sets against NumPy, on plain arrays and on views."""

import jax
import numpy as np
import pytest
from helpers import count_compilations
from namespace_cases import as_view, assert_close, compare, sample

import stridex as xp

F, N, Z, B = sample((3, 4)), sample((3, 4), np.int8), sample((3, 4), np.complex128), sample((3, 4), bool)
WITH_NAN = np.array([2.0, np.nan, -0.0, np.inf, 0.0, 2.0, -np.nan, -np.inf])
COMPLEX_TIES = np.array([1 + 2j, complex(np.nan, 1), 1 - 1j, complex(0, np.nan), 1 + 2j, -1 + 5j])
EMPTY = np.zeros((0, 3))

# One call of each function, made on plain arrays and on views.
CALLS = {
    "full_like": (lambda ns, x: ns.full_like(x, 2.7), N),
    "ones_like": (lambda ns, x: ns.ones_like(x, dtype=ns.float32), N),
    "zeros_like": (lambda ns, x: ns.zeros_like(x), B),
    "tril": (lambda ns, x: ns.tril(x, k=-1), F),
    "triu": (lambda ns, x: ns.triu(x, 1), B),
    "meshgrid": (lambda ns, x, y: ns.meshgrid(x, y), F[0], N[:, 0]),
    "concat": (lambda ns, x, y: ns.concat([x, y], axis=-1), N, N.astype(np.uint8)),
    "stack": (lambda ns, x, y: ns.stack((x, y), 1), F, Z),
    "repeat": (lambda ns, x, n: ns.repeat(x, n, axis=1), F, np.array([0, 2, 1, 0], np.uint8)),
    "roll": (lambda ns, x: ns.roll(x, (1, -7), axis=(0, 1)), F),
    "tile": (lambda ns, x: ns.tile(x, (2, 1, 2)), N),
    "argmax": (lambda ns, x: ns.argmax(x, 1, keepdims=True), N),
    "argmin": (lambda ns, x: ns.argmin(x), N),
    "count_nonzero": (lambda ns, x: ns.count_nonzero(x, axis=0), N),
    "searchsorted": (lambda ns, x, y: ns.searchsorted(x, y, side="right"), np.sort(N.ravel()), N),
    "where": (lambda ns, c, x: ns.where(c, x, 0.5), N, F),
    "isin": (lambda ns, x, y: ns.isin(x, y, invert=True), N, N[0]),
    "unique_all": (lambda ns, x: ns.unique_all(x), N),
    "unique_counts": (lambda ns, x: ns.unique_counts(x), N),
    "unique_inverse": (lambda ns, x: ns.unique_inverse(x), B),
    "unique_values": (lambda ns, x: ns.unique(x) if ns is np else ns.unique_values(x), N),
    "argsort": (lambda ns, x: ns.argsort(x, axis=0, stable=True), N),
    "sort": (lambda ns, x: ns.sort(x), F),
    "cumulative_sum": (lambda ns, x: ns.cumulative_sum(x, axis=1, include_initial=True), N),
    "cumulative_prod": (lambda ns, x: ns.cumulative_prod(x, axis=0, include_initial=True), Z),
    "max": (lambda ns, x: ns.max(x, 0), F),
    "min": (lambda ns, x: ns.min(x, axis=(0, 1), keepdims=True), N),
    "mean": (lambda ns, x: ns.mean(x, axis=-1), N),
    "prod": (lambda ns, x: ns.prod(x, 0), N),
    "sum": (lambda ns, x: ns.sum(x, 1, ns.float32), N),
    "std": (lambda ns, x: ns.std(x, axis=0, correction=1), F),
    "var": (lambda ns, x: ns.var(x, correction=0.5, keepdims=True), Z),
    "all": (lambda ns, x: ns.all(x, axis=0), N),
    "any": (lambda ns, x: ns.any(x, 1), B),
    "diff": (lambda ns, x, y: ns.diff(x, 2, prepend=1.0, append=y), F, F[:, :2]),
    "matmul": (lambda ns, x, y: ns.matmul(x, y), F, Z.T),
    "tensordot": (lambda ns, x, y: ns.tensordot(x, y, axes=([-1, 0], [0, 1])), N, N.T),
    "vecdot": (lambda ns, x, y: ns.vecdot(x, y, axis=-2), Z, Z[:, :1]),
}

# Corners, where the answer must be NumPy's to the last bit.
EXACT = {
    "arange": (
        lambda ns: (ns.arange(5), ns.arange(9, -1, -2, dtype=ns.int8), ns.arange(3, 1), ns.arange(0, 1, np.inf)),
    ),
    "arange of floats": (lambda ns: (ns.arange(0.3, 7, 0.1), ns.arange(-3, 3, 0.5, dtype=ns.int32)),),
    "arange at the limits": (lambda ns: ns.arange(2**63 - 3, 2**63 - 1, dtype=ns.int64),),
    "linspace": (lambda ns: (ns.linspace(0.3, 7.1, 67), ns.linspace(-1, 1, 7, endpoint=False)),),
    "linspace corners": (
        lambda ns: (ns.linspace(2, 3, 1), ns.linspace(2, 3, 0), ns.linspace(-5, 5, 4, dtype=ns.int8)),
    ),
    "linspace of arrays": (lambda ns, x: ns.linspace(x, 9, 5), F[0]),
    "eye": (lambda ns: (ns.eye(3, 4, k=1), ns.eye(3, 4, k=-(10**12)), ns.eye(2, dtype=ns.bool)),),
    "full": (lambda ns: (ns.full((2, 0), 1j), ns.full(2, 2**62 + 1), ns.full([], True), ns.ones(2), ns.zeros(2, int)),),
    "full of an array": (lambda ns, x: ns.full((2, 4), x), N[0]),
    "concat flat": (lambda ns, x, y: ns.concat([x, y], axis=None), F, EMPTY),
    "repeat evenly": (lambda ns, x: (ns.repeat(x, 2), ns.repeat(x, [0], axis=0), ns.repeat(x[:0], 2, axis=0)), N),
    "roll flat": (lambda ns, x: (ns.roll(x, 10**15 + 1), ns.roll(x, (1, 1), axis=0), ns.roll(x[:0], 1)), N),
    "tile with zero": (lambda ns, x: ns.tile(x, (0,)), N),
    "sort NaN": (lambda ns, x: (ns.sort(x), ns.argsort(x, stable=True)), WITH_NAN),
    "sort complex": (lambda ns, x: (ns.sort(x), ns.argsort(x, stable=True)), COMPLEX_TIES),
    "sort flat": (lambda ns, x: ns.sort(x, axis=None), B),
    "extremes NaN": (lambda ns, x: (ns.max(x), ns.min(x), ns.argmax(x), ns.argmin(x)), WITH_NAN),
    "extremes NaN, long": (
        lambda ns, x: (ns.max(x), ns.min(x), ns.argmax(x)),
        np.r_[np.ones(5000), np.nan, np.ones(5000)],
    ),
    "extremes complex": (lambda ns, x: (ns.max(x), ns.min(x), ns.argmax(x), ns.argmin(x)), COMPLEX_TIES[::2]),
    "searchsorted NaN": (
        lambda ns, x, y: (ns.searchsorted(x, y), ns.searchsorted(x, y, "right")),
        np.sort(WITH_NAN),
        WITH_NAN,
    ),
    "searchsorted sorter": (lambda ns, x, i: ns.searchsorted(x, x, sorter=i), COMPLEX_TIES, np.argsort(COMPLEX_TIES)),
    "searchsorted scalars": (
        lambda ns, x: (ns.searchsorted(x, 300), ns.searchsorted(x, 0.5), ns.searchsorted(x[:0], 1)),
        np.sort(N[0]),
    ),
    "isin many": (lambda ns, x, y: ns.isin(x, y), WITH_NAN, np.r_[np.arange(40.0), np.nan]),
    "isin mixed": (
        lambda ns, x, y: ns.isin(x, y),
        np.array([2**64 - 1, 2**62 + 1, 7], np.uint64),
        np.array([-1, 2**62, 7]),
    ),
    "isin scalars": (lambda ns, x: (ns.isin(x, 300), ns.isin(2, x)), N),
    "unique NaN": (lambda ns, x: ns.unique_all(x), WITH_NAN),
    "unique empty": (lambda ns, x: ns.unique_all(x), EMPTY),
    "unique 0-d": (lambda ns, x: ns.unique_all(x), np.array(3)),
    "accumulators": (
        lambda ns, x, y: (ns.sum(x), ns.sum(y), ns.cumulative_sum(x[0]), ns.sum(x, axis=())),
        B,
        N.astype(np.uint8),
    ),
    "half precision": (lambda ns, x: (ns.sum(x), ns.mean(x)), np.ones(3000, np.float16)),
    "mean divides": (lambda ns, x: ns.mean(x, axis=0), np.arange(147.0).reshape(49, 3) % 5),
    "empty": (lambda ns, x: (ns.sum(x, 0), ns.prod(x), ns.all(x), ns.max(x, axis=1)), EMPTY),
    "truth of complex": (lambda ns, x: (ns.all(x), ns.count_nonzero(x, keepdims=True)), np.array([1j, np.nan])),
    "diff": (lambda ns, x: (ns.diff(x, axis=0), ns.diff(x, 9), ns.diff(x, 0)), B),
    "matmul": (lambda ns, x: (x @ x.T, x[0] @ x[1]), B),
}


@pytest.mark.parametrize("wrap", [xp.asarray, as_view], ids=["plain", "view"])
@pytest.mark.parametrize("name", CALLS)
def test_matches_numpy(name, wrap):
    compare(*CALLS[name], ulps=8, wrap=wrap)


@pytest.mark.parametrize("name", EXACT)
def test_corner_matches_numpy_exactly(name):
    compare(*EXACT[name])


def test_empty_has_shape_and_dtype():
    for x in (xp.empty((3, 4), dtype=xp.int8), xp.empty_like(N)):
        assert (x.shape, x.dtype) == ((3, 4), xp.int8)


def test_descending_is_stable_with_nan_last():
    assert xp.argsort(WITH_NAN, descending=True).tolist() == [3, 0, 5, 2, 4, 7, 1, 6]
    assert xp.sort(np.int8([-128, 127, 0]), descending=True).tolist() == [127, 0, -128]


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_long_sorts_are_stable_to_the_bit(dtype):
    plain = sample((2, 4096), dtype) + 0
    plain[:, :3] = np.inf, -np.inf, 0
    for x in (plain, np.resize(WITH_NAN.astype(dtype), plain.shape)):
        assert np.asarray(xp.sort(x)).tobytes() == np.sort(x, stable=True).tobytes()
        descending = np.take_along_axis(x, np.argsort(-x, stable=True), -1)
        assert np.asarray(xp.sort(x, descending=True)).tobytes() == descending.tobytes()


def test_gradient_of_a_long_sort():
    x, weights = sample(4096), np.arange(4096.0)
    gradient = jax.jit(jax.grad(lambda x: xp.vecdot(xp.sort(x), weights).to_jax()))(xp.asarray(x))
    assert_close(gradient, weights[np.argsort(np.argsort(x))])


def test_statistics_without_enough_elements_are_nan():
    assert all(np.isnan(float(x)) for x in (xp.mean(EMPTY), xp.var(F, correction=12), xp.std(F, correction=13)))


def test_linspace_spans_the_whole_range():
    assert xp.linspace(-1e308, 1e308, 3).tolist() == [-1e308, 0, 1e308]


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: xp.zeros(-1), ValueError, "negative"),
        (lambda: xp.full(2, 300, dtype=xp.int8), OverflowError, "300"),
        (lambda: xp.full(2, [1, 2, 3]), ValueError, "broadcast"),
        (lambda: xp.arange(0, 1, 0), ZeroDivisionError, "step"),
        (lambda: xp.arange(np.inf), ValueError, "length"),
        (lambda: xp.linspace(0, 1, -1), ValueError, "num"),
        (lambda: xp.tril(F[0]), ValueError, "dimensions"),
        (lambda: xp.meshgrid(F[0], indexing="yx"), ValueError, "indexing"),
        (lambda: xp.concat([]), ValueError, "at least one"),
        (lambda: xp.concat([F, F.T]), ValueError, "differ only along"),
        (lambda: xp.stack([F, F.T]), ValueError, "one shape"),
        (lambda: xp.repeat(F, [1, 2]), ValueError, "one count"),
        (lambda: xp.repeat(F, -1), ValueError, "negative"),
        (lambda: xp.repeat(F, 1.5), TypeError, "integers"),
        (lambda: xp.roll(F, (1, 2, 3), axis=(0, 1)), ValueError, "one shift"),
        (lambda: xp.sum(F, 2), np.exceptions.AxisError, "axis 2"),
        (lambda: xp.max(EMPTY), ValueError, "empty"),
        (lambda: xp.argmin(EMPTY, axis=0), ValueError, "empty"),
        (lambda: xp.cumulative_sum(F), ValueError, "needs an axis"),
        (lambda: xp.searchsorted(F, 1), ValueError, "1-d"),
        (lambda: xp.searchsorted(F[0], 1, side="top"), ValueError, "side"),
        (lambda: xp.searchsorted(F[0], 1, sorter=[0, 1, 2, 4]), ValueError, "sorter"),
        (lambda: xp.arange(2**63 - 2, 2**63 + 2), OverflowError, "int"),
        (lambda: xp.diff(F, -1), ValueError, "negative"),
        (lambda: xp.diff(F, append=F.T), ValueError, "append"),
        (lambda: xp.matmul(F, F), ValueError, "columns"),
        (lambda: xp.matmul(F, 2), ValueError, "dimensions"),
        (lambda: xp.tensordot(F, F, 1), ValueError, "equal lengths"),
        (lambda: xp.vecdot(F, F[:, :1]), ValueError, "equal lengths"),
    ],
)
def test_bad_input_names_the_cause(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


def test_new_scalars_do_not_compile():
    x = xp.asarray(F)

    def calls(k):
        xp.full((3, 4), k / 2), xp.arange(k, k + 5), xp.linspace(k, 9, 5), xp.eye(3, k=k), xp.tril(x, k)
        xp.clip(x, -k, k), xp.var(x, correction=k), xp.roll(x, k), xp.searchsorted(x[0], k), x ** (k + 2)
        xp.diff(x, prepend=k), xp.fft.fftfreq(4, k), xp.linalg.pinv(x, rtol=k / 100)

    calls(1)
    with count_compilations() as compilations:
        calls(2)
    assert compilations.count == 0


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "min", "max", "var", "std", "any", "all", "count_nonzero"])
def test_reduces_a_traced_selection(name):
    actual = jax.jit(lambda x: getattr(xp, name)(xp.log(x[x > 0])))(xp.asarray(F))
    assert_close(actual, getattr(np, name)(np.log(F[F > 0])), ulps=8)


@pytest.mark.parametrize("name", ["prod", "mean", "max", "std"])
def test_gradient_through_a_traced_selection(name):
    gradient = jax.jit(jax.grad(lambda x: getattr(xp, name)(xp.log(x[x > 0])).to_jax()))(xp.asarray(F))
    expected = jax.jit(jax.grad(lambda x: getattr(jax.numpy, name)(jax.numpy.log(x[F > 0]))))(F)
    assert_close(gradient, expected, ulps=16)


@pytest.mark.parametrize("call", [xp.unique_values, xp.unique_all, lambda x: xp.repeat(x, x)])
def test_data_dependent_shapes_cannot_leave_jax_jit(call):
    with pytest.raises(xp.DataDependentShapeError):
        jax.jit(call)(xp.arange(3))


def test_static_repeats_and_traced_shifts_work_under_a_trace():
    actual = jax.jit(lambda x, k: xp.roll(xp.repeat(x, [2, 0, 1]), k))(xp.arange(3), -2)
    assert actual.tolist() == [2, 0, 0]


def test_result_dtypes_without_x64():
    with jax.enable_x64(False):
        small, wide = xp.asarray(N), xp.asarray(F)
        assert {x.dtype for x in (xp.sum(small), xp.argmax(wide), xp.argsort(wide), xp.arange(3))} == {xp.int32}
        assert {x.dtype for x in (xp.mean(small), small / small, xp.linspace(0, 1, 3), xp.ones(2))} == {xp.float32}
        assert_close(xp.std(wide, correction=0.1), np.std(F, correction=0.1), ulps=8)
        assert_close(xp.linspace(0.1, 0.7, 5, dtype=xp.float64), np.linspace(0.1, 0.7, 5))
        assert xp.sum(xp.full(2, 2**40, dtype=xp.int64)).item() == 2**41


def test_creation_on_a_device():
    device = jax.devices()[1]
    x = xp.ones(2, device=device)
    made = (
        x,
        xp.zeros_like(x),
        xp.arange(2, device=device),
        xp.eye(2, device=device),
        xp.fft.fftfreq(2, device=device),
    )
    assert {each.device for each in made} == {device}
