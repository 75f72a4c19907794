"""The twins of reductions, folds and quantiles give their kernels' answers."""

import math

import numpy as np
import pytest
from twin_cases import Families, case, check_family, inexact, of_kinds
from twin_checks import HEAVY, assert_agree, ordinary_values, run_twin, special_values

from stridex._core.dtypes import ALL, bfloat16, bool_, complex64, float16, float32, float64, int8, int32, int64, kind
from stridex._host.table import TWINS
from stridex._kernels import covariance, elementwise, folds, matrices, quantiles, reductions
from stridex._kernels.numpy_elementwise import ELEMENTWISE

family = Families()

MASK = np.random.default_rng(1).random((40, 3)) < 0.6


def awkward(shape, dtype, seed=0):
    """Special values, without those at the ends of the range, where the order of the steps decides what overflows."""
    values = special_values(dtype)
    if kind(dtype) == "f":
        size = np.abs(values.astype(float64))
        values = values[~np.isfinite(size) | (size == 0) | ((size > 0.4) & (size < 20))]
    return np.asarray(np.random.default_rng(seed).choice(values, shape))


def zeros(dtype):
    """Rows of zeros with every arrangement of signs."""
    x = np.where(np.arange(40)[:, None] >> np.arange(3) & 1, -0.0, 0.0).astype(dtype)
    if kind(dtype) == "c":
        x.imag = x.real[::-1, ::-1]
    return x


def rows(dtype):
    """Many short rows, so that not each of them holds a NaN; and a mask for them."""
    return np.concatenate([awkward((40, 3), dtype), zeros(dtype), ordinary_values((40, 3), dtype)]), np.tile(
        MASK, (3, 1)
    )


def layouts(dtype, *, empty=True):
    """Operands of a reduction, with its axes and its mask."""
    x, mask = rows(dtype)
    yield x, {"axis": (1,), "keepdims": False}
    yield x.T, {"axis": (0,), "keepdims": True, "where": mask.T}
    yield ordinary_values((2, 3, 2), dtype), {"axis": (0, 1, 2), "keepdims": False}
    yield x[0, 0, ...], {"axis": (), "keepdims": False}
    yield x[:0], {"axis": (0,) if empty else (1,), "keepdims": False}
    if HEAVY:
        yield (
            ordinary_values((2, 3, 2), dtype),
            {"axis": (0, 1, 2), "keepdims": True, "where": mask[1, :, None] | [True, False]},
        )
        yield x[:, :1], {"axis": (1,), "keepdims": True}


def reduced(given, /, *extra, empty=True, **options):
    for x, layout in layouts(given, empty=empty):
        yield case(x, *extra, **layout, **options)


@family(reductions.total, scale=4)
def total(dtype):
    yield from reduced(dtype, dtype=dtype)
    for target in (bool_, int8, float64) if kind(dtype) != "c" else (complex64,):
        yield case(rows(dtype)[0], axis=(1,), keepdims=False, dtype=target)
    yield case(ordinary_values((2, 3, 2), dtype), axis=(0, 2), keepdims=True, dtype=dtype)
    yield case(np.abs(ordinary_values((300, 2), dtype)), axis=(0,), keepdims=False, dtype=dtype)


@family(reductions.product)
def product(dtype):
    yield from reduced(dtype, dtype=dtype)
    yield case(rows(dtype)[0], axis=(1,), keepdims=False, dtype=complex64 if kind(dtype) == "c" else int32)


@family(reductions.binned_total, [each for each in ALL if each != bool_], scale=4)
def binned_total(dtype):
    x, bins = rows(dtype)[0], np.arange(120) // 2 - 5
    for amounts, length in ((x, 50), (x[:, 0], 70), (x[:0], 2)):
        yield case(amounts, bins[: len(amounts)], length=length, dtype=dtype)


@family(reductions.mean, scale=1)
def mean(dtype):
    yield from reduced(dtype, dtype=inexact(dtype))


@family(reductions.weighted_mean, scale=1)
def weighted_mean(dtype):
    for x, layout in layouts(dtype):
        x = ordinary_values(x.shape, dtype) if kind(dtype) in "iu" else x
        yield case(x, ordinary_values(x.shape, np.uint8), **layout, dtype=inexact(dtype))


@family(reductions.variance, scale=1)
def variance(dtype):
    for turn, (x, layout) in enumerate(layouts(dtype)):
        x = ordinary_values(x.shape, dtype) if kind(dtype) in "iu" else x
        yield case(x, turn % 3, **layout, dtype=inexact(dtype), root=turn % 2 == 1)
    x = ordinary_values((4, 3), dtype)
    for correction in (0.5, 3, 4):
        yield case(x, correction, x[:, :1], axis=(1,), keepdims=False, dtype=inexact(dtype))


@family(reductions.count_nonzero)
def count_nonzero(dtype):
    yield from reduced(dtype, dtype=int32)


@family(reductions.running, scale=4)
def running(dtype):
    x, mask = rows(dtype)
    for multiply in (False, True):
        options = {"dtype": dtype, "multiply": multiply}
        yield case(x, axis=1, include_initial=False, **options)
        yield case(x.T, axis=0, include_initial=True, skip_nan=True, where=mask.T, **options)
        for each in (x[0, 0], x[:0], x.reshape(1, -1)):
            yield case(each, axis=0, include_initial=True, **options)
    yield case(
        np.abs(ordinary_values((200,), dtype)), axis=0, dtype=inexact(dtype), multiply=False, include_initial=False
    )


@family(reductions.every)
def every(dtype):
    yield from reduced(dtype)


@family(reductions.some)
def some(dtype):
    yield from reduced(dtype)


@family(reductions.largest, ulps=0)
def largest(dtype):
    yield from reduced(dtype, empty=False)


@family(reductions.smallest, ulps=0)
def smallest(dtype):
    yield from reduced(dtype, empty=False)


@family(reductions.extreme_or_nan, of_kinds("fc"), ulps=0)
def extreme_or_nan(dtype):
    x, mask = rows(dtype)
    for highest in (False, True):
        yield case(x, axis=(1,), keepdims=highest, highest=highest, where=mask)
        yield case(x[0, 0], axis=(), keepdims=False, highest=highest, where=np.array(highest))


@family(reductions.position_of_extreme)
def position_of_extreme(dtype):
    for highest in (False, True):
        yield from reduced(dtype, empty=False, highest=highest, dtype=int32)


@family(reductions.position_among_numbers)
def position_among_numbers(dtype):
    for highest in (False, True):
        yield from reduced(dtype, empty=False, highest=highest, dtype=int32)


@family(reductions.over_part, scale=4)
def over_part(dtype):
    x, mask = rows(dtype)
    options = {"axis": (1,), "keepdims": False}
    yield case(x, mask, kernel=reductions.total, skip_nan=True, dtype=dtype, **options)
    yield case(x, mask[1], kernel=reductions.largest, skip_nan=False, where=mask, **options)
    yield case(x[0, 0], None, kernel=reductions.mean, skip_nan=True, axis=(), keepdims=False, dtype=inexact(dtype))
    yield case(x[:0], None, kernel=reductions.some, skip_nan=True, axis=(0,), keepdims=False)
    if kind(dtype) in "fc":
        yield case(x, None, 1, None, kernel=reductions.variance, skip_nan=True, dtype=dtype, **options)
        yield case(x, None, kernel=reductions.extreme_or_nan, skip_nan=True, highest=False, **options)


@family(matrices.vector_norm, ulps=16)
def vector_norm(dtype):
    for turn, order in enumerate((2, 1, 0, math.inf, -math.inf, 3, -1, 0.5)):
        calls = list(reduced(dtype, empty=order != -math.inf, ord=order, dtype=inexact(dtype)))
        yield from calls if HEAVY else (calls[0], calls[1 + turn % 4])


def answered(kernel, calls):
    """The calls that the twin does not leave to the kernel."""
    return [each for each in calls if run_twin(TWINS[kernel].function, *each[0], **each[1]) is not NotImplemented]


def foldable(dtype):
    """NumPy's ufuncs that take two numbers of `dtype` to a third: all of them, or a few."""
    signature = "{0}{0}->{0}".format("f" if kind(dtype) == "f" else dtype.char)
    functions = [each for each, ufunc in ELEMENTWISE.items() if signature in each.types and kind(dtype) in ufunc.kinds]
    functions = [each for each in functions if each is not np.nextafter]  # which would step among the subnormals
    return functions if HEAVY else [np.add, np.maximum, *functions[1::4]]


@family(folds.fold, scale=4)
def fold(dtype):
    x = rows(dtype)[0]
    calls = [case(x, None, None, ufunc=each, axis=(1,), keepdims=False, dtype=dtype) for each in foldable(dtype)]
    yield from answered(folds.fold, calls)
    yield case(x[-2:], x[-3, 0], None, ufunc=np.multiply, axis=(0, 1), keepdims=True, dtype=inexact(dtype))
    yield case(x[-1, 0], None, None, ufunc=np.add, axis=(), keepdims=False, dtype=dtype)


@family(folds.fold_running, scale=4)
def fold_running(dtype):
    x = rows(dtype)[0]
    calls = [case(x, ufunc=ELEMENTWISE[each], axis=1, dtype=dtype) for each in foldable(dtype)]
    yield from answered(folds.fold_running, calls)
    yield case(x[:0], ufunc=elementwise.ADD, axis=0, dtype=complex64)


@family(folds.fold_segments, scale=4)
def fold_segments(dtype):
    x, wide = rows(dtype)[0], int32 if dtype == bool_ else dtype
    yield case(x, np.arange(120) // 2, np.arange(1, 120, 2), ufunc=np.add, axis=0, dtype=wide)
    yield case(x, [0, 1, 1], [0, 2], ufunc=np.add, axis=1, dtype=wide)


@family(folds.one_by_one, [each for each in ALL if each != bfloat16], scale=4)
def one_by_one(dtype):
    x, positions = rows(dtype)[0], np.arange(-3, 369) // 2 * 2
    values = awkward(positions.shape, dtype, 1)
    calls = [case(positions, values, x, ufunc=ELEMENTWISE[each], dtype=dtype) for each in foldable(dtype)]
    for places, target in ((1, x[-1, 0]), ([1, 1], x[:0]), (positions[:0], x)):
        calls.append(case(places, np.int8(1), target, ufunc=elementwise.ADD, dtype=dtype))
    yield from answered(folds.one_by_one, calls)


@family(quantiles.quantiles, of_kinds("biuf"), scale=4)
def quantile(dtype):
    x, mask = rows(dtype)
    x = ordinary_values(x.shape, dtype) if kind(dtype) in "iu" else x
    q, options = np.array([0, 0.125, 0.25, 0.5, 0.875, 1]), {"axis": (1,), "keepdims": False}
    for method in quantiles.METHODS:
        wanted = dtype if method in quantiles.PICKING else inexact(dtype)
        yield case(ordinary_values((2, 8), dtype), q, method=method, dtype=wanted, **options)
    for method, wanted in (("linear", inexact(dtype)), ("lower", dtype)):
        yield case(x, q.astype(float16), method=method, dtype=wanted, **options)
        yield case(x, q, method=method, dtype=wanted, skip_nan=True, where=mask | [True, False, False], **options)
    options = {"method": "linear", "dtype": inexact(dtype), "keepdims": True}
    yield case(x[-4:], int64.type(30), axis=(0, 1), whole=100, **options)
    yield case(x[-1, 0], 0.5, axis=(), **options)
    yield case(x[:0], q, axis=(0,), **options)


@family(covariance.covariance, scale=64)
def covariances(dtype):
    x, options = ordinary_values((3, 8), dtype), {"ddof": 1, "dtype": inexact(dtype)}
    counts, ratings = np.arange(8) % 3, np.linspace(0.5, 2, 8)
    yield case(None, None, x, **options)
    yield case(None, None, x[:1], **options)
    yield case(None, None, x[:, :1], **options)
    yield case(counts, None, x, x[:1, ::-1], **options)
    yield case(counts, ratings, x, **options)


@family(covariance.correlation, scale=64)
def correlations(dtype):
    x = ordinary_values((3, 8), dtype)
    yield case(x, np.ones_like(x[:1]), dtype=inexact(dtype))
    yield case(x[:1], dtype=inexact(dtype))


@pytest.mark.parametrize("name", family)
def test_twin_agrees_with_kernel(name):
    check_family(family[name])


def test_long_sums_across_memory_do_not_drift():
    x = np.full((30_000, 2), 0.1, float32)
    result = run_twin(TWINS[reductions.total].function, x, axis=(0,), keepdims=False, dtype=float32)
    assert_agree(result, np.full(2, 3000, float32))
