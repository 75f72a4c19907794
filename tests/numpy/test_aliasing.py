"""Whatever is a view in NumPy is one here: parts, other dtypes, results in their operands' order, NumPy's memory."""

import copy
import gc
import pickle

import jax
import numpy as np
import pytest
import scipy.ndimage
from hypothesis import given, settings
from hypothesis import strategies as st

import stridex as xp
import stridex.numpy as snp

pytestmark = pytest.mark.usefixtures("x64_off")

SIZES = [6, 2**17 * 3]  # the second is beyond each of the host's limits but the last


def assert_equal(actual, expected):
    np.testing.assert_array_equal(np.array(actual), expected, strict=True)


def written_through_parts(np, z):
    real, imag, floats = z.real, z[::-1].imag, z.view(z.real.dtype)
    real += 1
    imag[1] = -7
    z[2:] *= 2
    floats[1::2] -= real
    real[imag > 2] = imag[0]
    return real, imag, floats, real.sum()


def written_through_bytes(np, x):
    octets = x.view(np.uint8)
    shifted, signed = octets[1:9].view(np.uint16), x[1:].view(np.int32)
    octets[[0, 5]] = 3
    shifted[1:] += 257
    signed[::2] = -signed[::2]
    x[-1] = 77
    flags = octets[:8].view(bool)
    flags[4] = False
    return octets, shifted, signed, x[:4].view(np.uint64)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("wrap", [lambda f: f, xp.jit], ids=["eager", "jit"])
@pytest.mark.parametrize(("program", "dtype"), [(written_through_parts, "c8"), (written_through_bytes, "u4")])
def test_views_of_another_dtype_are_live(program, dtype, wrap, size):
    twin = (np.arange(size) % 50 * (1 + 2j if dtype == "c8" else 1000)).astype(dtype)
    x = snp.array(twin)
    views, expected = wrap(program)(snp, x), program(np, twin)
    for each in (x, twin):
        each[3] = 9
    for actual, reference in zip((x, *views), (twin, *expected), strict=True):
        np.testing.assert_allclose(np.array(actual), reference, rtol=1e-5, strict=True)


@pytest.mark.compiled
def test_parts_in_compiled_control_flow():
    def function(z, n):
        part = z.real
        for i in range(n):
            part[i] += z.imag[i]
            z[i] *= 1j
            part = z.imag if z[i].real < -5 else z.real
        w = z[z.real < 0]
        w.imag[...] += 1
        return part, w.imag

    for convert in (snp.array, np.array):
        twin = np.arange(8) * (1 + 2j)
        z = convert(twin)
        for actual, expected in zip(xp.jit(function)(z, 8), function(twin, 8), strict=True):
            assert_equal(actual, expected)
        assert_equal(z, twin)


@pytest.mark.compiled
def test_a_write_to_a_chosen_view_of_bytes_reads_its_condition_first():
    def function(x):
        rows = x.view("i2")[::-1]
        row = rows[0] if rows[1, 0] > 1 else rows[1]
        row[:2] = 3

    twin = np.arange(1, 49.0).reshape(6, 8)
    xp.jit(function)(x := snp.array(twin)), function(twin)
    assert_equal(x, twin)


@pytest.mark.compiled
@pytest.mark.parametrize("length", [8, 600])
def test_a_write_to_a_view_of_bytes_reads_an_updated_temporary_first(length):
    def function(x):
        flat = x.view("i2").reshape(-1)
        temporary = flat[::2] * 2 + flat[0]
        temporary[: 12 * length // 2] = flat[1] + 5
        flat[:8] = temporary[12 * length // 2 - 3 :][:8]

    twin = np.arange(1, 6 * length + 1.0).reshape(6, length) / 7
    xp.jit(function)(x := snp.array(twin)), function(twin)
    assert_equal(x.view("i2"), twin.view("i2"))


def test_jax_gets_memory_of_its_own():
    x = snp.zeros(2**21, "float32")
    taken = jax.numpy.from_dlpack(x)
    x[0] = 1
    assert taken[0] == 0


def test_a_part_is_an_argument_by_reference():
    z = xp.zeros(3, xp.complex64)
    bump = xp.jit(lambda part: part.__iadd__(1))
    for part in (z.real, z.imag, z.imag, z[1:].real, z.imag, z.real):
        bump(part)
    assert z.tolist() == [2 + 3j, 3 + 3j, 3 + 3j]


def test_a_derivative_passes_through_a_written_part():
    def loss(x):
        z = xp.asarray(x) * (1 + 1j)
        z.imag[0] *= 3
        return xp.sum(z.real * z.imag).to_jax()

    assert jax.grad(loss)(jax.numpy.ones(2)).tolist() == [6, 2]


def test_what_is_no_view_in_numpy_is_refused():
    x = snp.ones((4, 4), "f4")
    with pytest.raises(ValueError, match="last axis must be contiguous"):
        x.T.view("f8")
    for view in (x.imag, (x > 0).view("u1")):
        with pytest.raises(ValueError, match="read-only"):
            view[0] = 2
    assert not snp.shares_memory((z := snp.ones(4, complex)).real, z.imag)
    assert snp.shares_memory(z, z[1:].imag)


ORDERED = """
    x + 1; -x; x * x[0]; x + np.ones(x.shape); x > 3; np.where(x > 3, x, 0); x.clip(1, 5); x.astype("f4"); np.copy(x)
    x.copy(); np.array(x); copy.copy(x); np.zeros_like(x); np.full_like(x, 2, int); x.sum(1); x.max(0, keepdims=True)
    x.cumsum(1); np.sort(x); np.roll(x, 1, 0); np.diff(x); np.concatenate([x, x], 1); np.stack([x, x], 1)
    np.fft.fft(x); np.nan_to_num(x); x.round(1); x.argmax(1); np.pad(x, 1); np.delete(x, 0, 1)
    np.isclose(x, 2); np.asfortranarray(x); np.ones((2, 3), order="F"); x * a
"""


@pytest.mark.parametrize("script", [each.strip() for line in ORDERED.strip().splitlines() for each in line.split(";")])
def test_a_result_lies_as_its_operands_do(script):
    for axes in ((2, 1, 0), (1, 2, 0)):
        a = np.arange(24.0).reshape(2, 3, 4).transpose(axes)
        function = eval(f"lambda np, x, a: {script}", {"copy": copy})
        expected = function(np, a, a)
        for run in (function, function, xp.jit(function)):
            actual = run(snp, snp.array(a), a)
            np.testing.assert_allclose(np.array(actual), expected, strict=True)
            steps = [[step for step, n in zip(y.strides, y.shape, strict=True) if n > 1] for y in (actual, expected)]
            assert steps[0] == steps[1]
            assert actual.base is None


def test_order_and_kind_survive_pickling():
    x = pickle.loads(pickle.dumps(snp.arange(6.0).reshape(2, 3).T))
    assert (type(x), x.flags.f_contiguous, x.tolist()) == (snp.ndarray, True, [[0, 3], [1, 4], [2, 5]])
    total = pickle.loads(pickle.dumps({xp.arange(3).sum(): "three"}))
    assert total[3] == "three"


STEPS = {
    "NumPy writes": lambda x, a, k: a[k % 3 :: 2].__iadd__(1),
    "an element": lambda x, a, k: x.__setitem__(k % 6, k),
    "in place": lambda x, a, k: x.__imul__(-1),
    "a scatter": lambda x, a, k: x.__setitem__([k % 6, 0], x[-1]),
    "from NumPy's view": lambda x, a, k: x.__setitem__(slice(1, None), a[:-1]),
    "compiled": lambda x, a, k: (shift if isinstance(x, np.ndarray) else compiled_shift)(x),
    "a snapshot": lambda x, a, k: x.to_jax() if hasattr(x, "to_jax") else x.copy(),
    "a result": lambda x, a, k: x * 2,
    "as an index": lambda x, a, k: x[abs(x[:4]) % 6],
}


def shift(x):
    x[:3] += x[3:6]


compiled_shift = xp.jit(shift)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("owner", ["stridex", "stridex.numpy", "numpy"])
@settings(max_examples=settings().max_examples // 8)
@given(names=st.lists(st.sampled_from([*STEPS, "NumPy lets go"]), min_size=8, max_size=16))
def test_memory_that_numpy_shares(owner, size, names):
    twin = np.arange(size, dtype=np.int32) % 7
    if owner == "numpy":
        x = snp.asarray(a := twin.copy(), copy=False)
    else:
        a = np.asarray(x := (xp.asarray if owner == "stridex" else snp.array)(twin) * 1, copy=False)
    kept = []
    for k, name in enumerate(names):
        if name == "NumPy lets go":
            a = result = None
            compiled_shift(x), shift(twin)
            assert not x._view.storage.sharers
            a = np.asarray(x, copy=False)
        else:
            result, expected = STEPS[name](x, a, k), STEPS[name](twin, twin, k)
            kept += [(result, expected)] if name in ("a snapshot", "a result", "as an index") else []
        assert_equal(a, twin)
    for actual, expected in (*kept, (x, twin)):
        assert_equal(actual, expected)


@pytest.mark.parametrize(
    "view",
    [
        lambda a: snp.asarray(a, copy=False),
        lambda a: snp.reshape(a, -1),
        lambda a: snp.transpose(a[::-1]),
        lambda a: snp.atleast_3d(a),
        lambda a: snp.flip(a),
        lambda a: snp.from_dlpack(a),
        lambda a: snp.frombuffer(a, a.dtype),
        lambda a: snp.asarray(memoryview(a), copy=False),
        lambda a: snp.real(a.view(complex))[:, None].T.base.view(float),
    ],
)
def test_a_write_reaches_a_numpy_array(view):
    a = np.zeros((3, 2))
    view(a)[...] = 1
    assert a.sum() == 6


def test_views_of_one_numpy_array_alias_under_jit():
    a = np.arange(6.0)
    assert xp.jit(lambda x, y: (x.__iadd__(1), y.sum())[1])(snp.ravel(a[:4]), snp.ravel(a[2:])) == 16
    for other in (a, snp.from_dlpack(a)):
        with pytest.raises(xp.TraceError, match="not known to be views of one"):
            xp.jit(lambda x, y: (x.__iadd__(1), y.sum())[1], strict=True)(snp.ravel(a), other)


def test_a_write_that_cannot_reach_raises():
    fixed = np.ones(3)
    fixed.flags.writeable = False
    unaligned = np.zeros(3, "u1,f8")["f1"]
    for x in (snp.ravel(fixed), snp.flip(unaligned), np.asarray(snp.broadcast_to(1, 3)), np.asarray(xp.ones(2))):
        with pytest.raises(ValueError, match="read-only"):
            x[0] = 2
    with pytest.raises(ValueError, match="read-only"):
        jax.jit(lambda: snp.reshape(np.ones(2, "f4"), -1).fill(0))()


def test_what_each_asarray_gives():
    own, other, plain = xp.zeros(2), snp.zeros(2), np.zeros((2, 2), order="F")
    snapshot, view, copied = np.asarray(own), np.asarray(other), snp.asarray(plain)
    for each in (own, other, plain):
        each += 1
    assert (snapshot.sum(), view.sum(), copied.sum(), copied.flags.f_contiguous) == (0, 2, 0, True)


def test_a_numpy_array_outlives_the_array_that_it_views():
    a = np.asarray(snp.arange(2**17)[::-1] * 1)
    gc.collect()
    snp.zeros(2**17, int) + 1
    assert a[:2].tolist() == [2**17 - 1, 2**17 - 2]


def test_scipy_writes_its_output():
    source = np.arange(9.0).reshape(3, 3)
    for out in (snp.zeros((3, 3)), xp.zeros((3, 3), xp.float64)):
        scipy.ndimage.uniform_filter(snp.array(source), output=out)
        assert_equal(out, scipy.ndimage.uniform_filter(source))
