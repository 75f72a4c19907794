"""The twins that make, move, order and count elements give their kernels' answers."""

import jax.numpy as jnp
import numpy as np
import pytest
from twin_cases import Families, case, check_family, inexact, of_kinds
from twin_checks import ordinary_values, special_values

from stridex._core.dtypes import bool_, complex64, float32, float64, int8, int32, int64, kind, result_type, uint64
from stridex._host.table import TWINS
from stridex._kernels import creation, differences, fourier, histograms, manipulation, ordering, padding

family = Families()

INTEGERS, REALS, FLOATS, INEXACT = of_kinds("iu"), of_kinds("iuf"), of_kinds("f"), of_kinds("fc")
FIELDS = ("values", "indices", "inverse_indices", "counts")


def awkward(shape, dtype, seed=0):
    """Special values in no order, with repeats."""
    return np.asarray(np.random.default_rng(seed).choice(special_values(dtype), shape))


def ascending(x):
    return x[np.argsort(x.astype(float32) if kind(x.dtype) == "f" and x.itemsize == 2 else x, kind="stable")]


@family(creation.full, ulps=0)
def full(dtype):
    yield case(awkward((), dtype), shape=(2, 0), dtype=dtype)
    yield case(awkward((), dtype), shape=(), dtype=dtype)
    values = special_values(dtype)
    for target in (bool_, complex64) if kind(dtype) == "c" else (bool_, int8, uint64, float32):
        yield case(values, shape=(2, values.size), dtype=target)


@family(creation.full_like, ulps=0)
def full_like(dtype):
    yield case(np.zeros((2, 3)), awkward(3, dtype), dtype=dtype)


@family(creation.arange, ulps=0)
def arange(dtype):
    working = np.dtype(f"u{dtype.itemsize}") if kind(dtype) in "biu" else result_type(dtype, float32)
    start, step = np.array([1, -1] if kind(dtype) in "biu" else [-0.3, 0.1]).astype(working)
    for length in (0, 2 if dtype == bool_ else 300):
        yield case(start, step, length=length, dtype=dtype)


@family(creation.linspace, ulps=2, scale=1, signed_zeros=False)
def linspace(dtype):
    working = dtype if kind(dtype) in "fc" else float64
    for num, endpoint in ((0, True), (1, True), (7, True), (7, False)):
        bounds = ordinary_values((), working), 9 * ordinary_values((3,), working, 1)
        yield case(*bounds, num=num, endpoint=endpoint, working=working, dtype=dtype)
    if kind(dtype) == "f":
        ends = np.array([0, 1, jnp.finfo(dtype).max, -jnp.finfo(dtype).max, np.inf, -np.inf, np.nan], dtype)
        yield case(ends[:, None], ends, num=3, endpoint=True, working=dtype, dtype=dtype)


@family(creation.eye, ulps=0)
def eye(dtype):
    for k, shape in ((0, (3, 3)), (-1, (4, 2)), (4, (2, 3)), (0, (0, 2))):
        yield case(k, shape=shape, dtype=dtype)


@family(creation.keep_triangle, ulps=0)
def keep_triangle(dtype):
    for k, lower, shape in ((0, True, (3, 3)), (-1, False, (2, 4, 3)), (1, True, (0, 2))):
        yield case(awkward(shape, dtype), k, lower=lower)


@family(creation.copies, ulps=0)
def copies(dtype):
    yield case(awkward((2, 3), dtype), awkward((), dtype))


@family(manipulation.joined_parts, ulps=0)
def joined_parts(dtype):
    x, y = awkward((4, 3), dtype), awkward((4, 3), float32)
    for axis, new_axis in ((None, False), (1, False), (0, True), (2, True)):
        yield case(x, y, axis=axis, dtype=dtype, new_axis=new_axis)
    yield case(x, x[:0], axis=0, dtype=float64, new_axis=False)
    for axis in (0, None):
        yield case(x[0, 0], y[0, 0], axis=axis, dtype=dtype, new_axis=axis == 0)


@family(jnp.repeat, ulps=0)
def repeat(dtype):
    for shape, repeats, axis in (((), 3, None), ((2, 3), 2, 1), ((2, 3), 2, None), ((2, 3), 0, 0), ((0, 2), 2, 0)):
        yield case(awkward(shape, dtype), repeats=repeats, axis=axis)


@family(manipulation.repeat_unevenly, ulps=0)
def repeat_unevenly(dtype):
    for shape, axis in (((2, 2), None), ((3, 4), 1), ((4, 0), 0)):
        yield case(awkward(shape, dtype), np.array([0, 5, 6, 6], int32), length=6, axis=axis)


@family(jnp.tile, ulps=0)
def tile(dtype):
    for shape, reps in (((), ()), ((), (2,)), ((2, 3), (2,)), ((3,), (2, 1, 2)), ((2, 3), (0, 2)), ((0, 2), (2, 2))):
        yield case(awkward(shape, dtype), reps=reps)


@family(manipulation.roll, ulps=0)
def roll(dtype):
    x = awkward((3, 5), dtype)
    yield case(x, np.int8(-7), np.uint64(2**64 - 2), 0, axes=(1, 0, 1), flat=False)
    for each in (x, x[:0], x[0, 0]):
        yield case(each, 4, axes=(0,), flat=True)


@family(manipulation.flat_positions, INTEGERS)
def flat_positions(dtype):
    values = special_values(dtype)
    for modes in (("raise", "wrap"), ("clip", "raise")):
        yield case(values[:, None], values, shape=(4, 9), modes=modes, dtype=int32)


@family(manipulation.coordinates, [int32, int64])
def coordinates(dtype):
    for count in (0, 24):
        yield case(np.arange(count, dtype=dtype), 3, 4, dtype=int32)


@family(manipulation.unravel, INTEGERS)
def unravel(dtype):
    for shape in ((9,), (2, 3, 5), (3, 0)):
        yield case(special_values(dtype), shape=shape, dtype=int32)
    yield case(np.array(7, dtype), shape=(3, 4), dtype=int64)


@family(manipulation.grid, [int32, int64])
def grid(dtype):
    yield case(np.arange(3), np.arange(4)[::-1], dtype=dtype)
    yield case(np.arange(0), dtype=dtype)


@family(manipulation.rewrapped, INTEGERS)
def rewrapped(dtype):
    for wrap in (False, True):
        yield case(special_values(dtype), period=300, wrap=wrap)


@family(ordering.sort, ulps=0)
def sort(dtype):
    for shape, axis, descending in (((200,), 0, False), ((40, 3), 0, True), ((2, 0), 1, False)):
        yield case(awkward(shape, dtype), axis=axis, descending=descending)


@family(ordering.argsort)
def argsort(dtype):
    for shape, axis, descending in (((200,), 0, True), ((3, 40), 1, False), ((0, 2), 1, False), ((), 0, False)):
        yield case(awkward(shape, dtype), axis=axis, descending=descending, dtype=int32)


@family(ordering.search_by)
def search_by(dtype):
    table, values = ascending(awkward(40, dtype)), special_values(dtype)
    yield case(table, None, values, side="left", common=dtype, dtype=int32)
    yield case(table[::-1], np.arange(40)[::-1] - 40, values[None], side="right", common=dtype, dtype=int64)
    yield case(table[:0], None, values[0], side="left", common=dtype, dtype=int32)
    if kind(dtype) in "iu":
        for other in (int64, uint64):
            yield case(table, None, special_values(other), side="right", common=None, dtype=int32)


@family(ordering.isin)
def isin(dtype):
    values = special_values(dtype)
    for shape, invert in (((2, 4), False), ((33,), True), ((0,), True)):
        yield case(awkward(shape, dtype), values, common=dtype, invert=invert)
    yield case(values[0], values[0], common=dtype, invert=False)
    if kind(dtype) in "iu":
        for other in (int64, uint64):
            yield case(values, special_values(other), common=None, invert=False)


@family(ordering.unique, ulps=0)
def unique(dtype):
    for size, fields, equal_nan in ((90, FIELDS, False), (90, ("counts", "values"), True), (0, FIELDS, False)):
        yield case(awkward(size, dtype), fields=fields, equal_nan=equal_nan, dtype=int32)


@family(ordering.lexsort)
def lexsort(dtype):
    yield case(awkward((2, 60), dtype), awkward((1, 60), bool_), axis=0, dtype=int32)
    for shape, axis in (((2, 3, 30), 1), ((2, 0), 0), ((2,), 0)):
        yield case(awkward(shape, dtype), axis=axis, dtype=int64)


@family(ordering.slice_ranks)
def slice_ranks(dtype):
    yield case(np.tile(awkward((2, 20), dtype), 2), axis=1, dtype=int32)
    yield case(awkward((3, 0), dtype), axis=0, dtype=int32)


@family(differences.is_close)
def is_close(dtype):
    values, working = special_values(dtype), result_type(inexact(dtype), float32)
    for equal_nan in (False, True):
        yield case(values[:, None], values, 0.21, 0.13, equal_nan=equal_nan, dtype=working)
    yield case(values[0], special_values(int64), 0.0, 1.5, equal_nan=True, dtype=working)


@family(differences.interpolate, REALS, scale=1, signed_zeros=False)
def interpolate(dtype):
    x, knots = special_values(dtype), np.array([1, 2, 2, 4, 20, 30], dtype)
    options = {"common": dtype, "dtype": result_type(inexact(dtype), float32), "index_dtype": int32}
    yield case(x, knots, ordinary_values((6,), dtype), None, None, **options)
    yield case(x, knots, [np.inf, np.inf, 1, -np.inf, 0, np.nan], -5.0, 5.0, **options)
    yield case(x[0], knots[:1], knots[:1], None, None, **options)


@family(differences.gradients, of_kinds("iufc"), scale=8, signed_zeros=False)
def gradients(dtype):
    x = ordinary_values((4, 5), dtype)
    yield case(x, 0.5, [0, 1, 3, 4, 9], axes=(0, 1), edge_order=2, dtype=inexact(dtype))
    yield case(x[:2, :0], np.float32(2), axes=(0,), edge_order=1, dtype=inexact(dtype))


@family(differences.joined_diff, ulps=1)
def joined_diff(dtype):
    x = awkward((9, 4), dtype)
    yield case(x, main=0, n=1, axis=0, dtype=dtype)
    for n in (0, 9):
        yield case(x[0, 0], x, x[:, :2], main=1, n=n, axis=1, dtype=dtype)
    yield case(ordinary_values((9,), dtype), main=0, n=2, axis=0, dtype=dtype)


@family(histograms.even_edges, FLOATS, ulps=1, scale=1)
def even_edges(dtype):
    for low, high, nearest in ((-0.3, 1.7, False), (-0.3, 1.7, True), (2, 2, False)):
        yield case(*np.array([low, high], dtype), count=7, nearest=nearest)


@family(histograms.binned_counts, REALS, scale=1)
def binned_counts(dtype):
    x, y, edges = awkward(50, dtype), ordinary_values((50,), dtype), np.array([0, 1, 3, 7], dtype)
    yield case(None, x, edges, density=False, dtype=int32, index_dtype=int32)
    yield case(np.abs(y), x, y, edges, [-1, 0, 2], density=True, dtype=inexact(dtype), index_dtype=int32)
    yield case(None, x[:0], edges, density=True, dtype=float32, index_dtype=int32)


@family(histograms.count_integers, of_kinds("biu"), scale=4)
def count_integers(dtype):
    x = awkward(60, dtype)
    for each, length in ((x, 30), (x, 0), (x[:0], 3)):
        yield case(each, None, length=length, dtype=int32)
    for weights in (float32, complex64, int8):
        yield case(x, ordinary_values((60,), weights), length=4, dtype=weights)


@family(padding.pad_with_constant, ulps=0)
def pad_with_constant(dtype):
    x = awkward((2, 3), dtype)
    yield case(x, ordinary_values((2, 2), dtype), widths=((1, 2), (2, 1)))
    yield case(x[:0], x[0, 0], widths=((0, 2), (1, 0)))
    yield case(x[0, 0], x[0, 1], widths=())


@family(padding.pad_from_within, ulps=0)
def pad_from_within(dtype):
    for mode in ("edge", "wrap", "reflect", "symmetric"):
        yield case(awkward((1, 3), dtype), widths=((0, 2), (7, 8)), mode=mode, odd=False)


@family(fourier.transform, scale=30, signed_zeros=False)
def transform(dtype):
    x, whole = ordinary_values((3, 6), dtype), result_type(inexact(dtype), complex64)
    for real in (None, "output") if kind(dtype) == "c" else (None, "output", "input"):
        given = result_type(inexact(dtype), float32) if real == "input" else whole
        for inverse, norm, lengths, axes in (
            (False, "backward", (5,), (1,)),
            (True, "backward", (4, 8), (0, 1)),
            (False, "forward", (6, 1), (1, 0)),
            (True, "ortho", (3, 7, 4), (1, 0, 1)),
        ):
            yield case(x, lengths=lengths, axes=axes, inverse=inverse, real=real, norm=norm, dtype=given)


@family(fourier.frequencies, FLOATS, ulps=1)
def frequencies(dtype):
    for n, half, spacing in ((1, False, 1), (6, False, 0.3), (7, False, 0), (7, True, -2)):
        yield case(np.array(spacing, result_type(dtype, float32)), n=n, half=half, dtype=dtype)


@pytest.mark.parametrize("name", family)
def test_twin_agrees_with_kernel(name):
    check_family(family[name])


def test_every_twin_has_cases():
    topics = ("creation", "differences", "fourier", "histograms", "manipulation", "ordering", "padding")
    modules = {f"stridex._kernels.{topic}" for topic in topics}
    assert {jnp.repeat, jnp.tile, *(kernel for kernel in TWINS if kernel.__module__ in modules)} == family.kernels()
