"""Every function that NumPy lets an array type override is implemented or refused."""

import io

import jax
import jax.numpy as jnp
import numpy as np
import numpy.lib.recfunctions
import pytest
from helpers import assert_same, count_compilations
from numpy.testing.overrides import get_overridable_numpy_array_functions
from numpy_examples import EXAMPLES, GAPS, B, K, M, V, W, comparable, lookup
from numpy_oracle import assert_close, assert_like_numpy

import stridex as xp
from stridex.numpy._dispatch import implementation

OVERRIDABLE = get_overridable_numpy_array_functions()


def shared_with_jax():
    for prefix, theirs, ours in (("", np, jnp), ("linalg.", np.linalg, jnp.linalg), ("fft.", np.fft, jnp.fft)):
        for name in theirs.__all__:
            if hasattr(ours, name) and any(getattr(theirs, name) is function for function in OVERRIDABLE):
                yield prefix + name


@pytest.mark.parametrize(
    ("name", "index"), [(name, index) for name, calls in EXAMPLES.items() for index in range(len(calls))]
)
def test_agrees_with_numpy(name, index):
    outcome = assert_like_numpy(comparable(name), EXAMPLES[name][index])
    assert index > 0 or outcome == "returned"


def test_every_overridable_function_is_checked_or_refused():
    x = xp.asarray(V)
    checked = {lookup(name) for name in EXAMPLES} | {np.fromfile, np.save, np.savetxt, np.savez, np.savez_compressed}
    for function in OVERRIDABLE:
        if implementation(function) is not None:
            assert function in checked
            continue
        with pytest.raises(TypeError, match=rf"{function.__name__} is not supported.*to_numpy\(\)"):
            x.__array_function__(function, (xp.Array,), (x,), {})


def test_nothing_that_jax_numpy_has_is_refused():
    names = list(shared_with_jax())
    assert len(names) > 200
    assert [name for name in names if implementation(lookup(name)) is None] == []


def test_files(tmp_path):
    x = xp.asarray(M)
    np.save(tmp_path / "one.npy", x)
    np.savez(tmp_path / "plain.npz", x=x)
    np.savez_compressed(tmp_path / "packed.npz", x)
    np.savetxt(text := io.StringIO(), x)
    M.tofile(tmp_path / "raw")
    with np.load(tmp_path / "plain.npz") as plain, np.load(tmp_path / "packed.npz") as packed:
        for loaded in (np.load(tmp_path / "one.npy"), plain["x"], packed["arr_0"]):
            np.testing.assert_array_equal(loaded, M)
    assert_same(np.loadtxt(io.StringIO(text.getvalue()), like=x), M)
    assert_same(np.fromfile(tmp_path / "raw", like=x), M.ravel())


def test_an_argument_without_a_counterpart_is_refused():
    x = xp.asarray(M)
    with pytest.raises(TypeError, match="mode='raw'"):
        np.linalg.qr(x, "raw")
    with pytest.raises(TypeError, match="signature="):
        np.add(x, x, signature="dd->d")


def test_a_numpy_target_is_written_in_place():
    target, out = np.zeros(4), np.zeros(4)
    np.put(target, xp.asarray(K[:2]), xp.asarray(V[:2]))
    np.testing.assert_array_equal(target, [V[1], 0, V[0], 0])
    np.copyto(target, xp.asarray(W))
    np.testing.assert_array_equal(target, W)
    assert np.sum(xp.asarray(M), 0, out=out) is out
    np.testing.assert_allclose(out, M.sum(0))


def test_arrays_that_carry_more_are_not_stripped():
    x, masked = xp.asarray(V), np.ma.masked_less(V, 0)
    with pytest.raises(TypeError):
        np.concatenate([x, masked])
    np.testing.assert_array_equal(np.add(x, masked).mask, masked.mask)


def test_orders():
    x = xp.asarray(M)
    assert np.copy(x, "F").strides == np.asfortranarray(M).strides
    assert np.zeros((3, 4), order="F", like=x).strides == np.asfortranarray(M).strides
    assert xp.shares_memory(np.ravel(x.T, "F"), x)
    assert_same(np.ravel(x.T, "K"), M.ravel())
    assert_same(np.reshape(x.T, (2, 6), "A"), np.reshape(M.T, (2, 6), "A"))


@pytest.mark.compiled
def test_a_delegated_function_is_one_kernel_for_all_scalars():
    x = xp.asarray(np.arange(7.0))[::-1]
    with count_compilations() as compilations:
        results = [np.isclose(x, 3, atol=tolerance) for tolerance in (0.5, 1.5, 2.5)]
    assert compilations.count == 1
    assert [result.tolist().count(True) for result in results] == [1, 3, 5]


def test_functions_trace():
    def job(x, i, gaps):
        y = np.concatenate([np.take(x, i, 1), np.ones((1, 4), like=x)])
        np.put(y, i, 5.0)
        np.add.at(y, (0, i), 1.0)
        np.fill_diagonal(np.flipud(y), np.nanmedian(gaps))
        np.cumsum(y, 0, out=y)
        return y, np.cov(y), np.interp(x[0], np.sort(x[1]), x[2]), np.linalg.norm(x), np.nanargmax(gaps, 1)

    assert_close(jax.jit(job)(*map(xp.asarray, (M, K, GAPS))), job(M, K, GAPS))


def test_functions_of_a_traced_selection():
    def job(x, mask):
        chosen = np.sqrt(np.abs(x[mask]))
        reduced = [function(chosen) for function in (np.sum, np.mean, np.min, np.max, np.any, np.all)]
        return reduced, chosen.sum(), np.piecewise(x, [mask], [np.log, 0])

    assert_close(jax.jit(job)(xp.asarray(M), xp.asarray(B)), job(M, B))


@pytest.mark.parametrize("function", [np.unique, np.flatnonzero, np.bincount, np.roots, np.trim_zeros])
def test_a_length_that_depends_on_traced_values_is_refused(function):
    with pytest.raises(TypeError, match=r"(depends on|bincount of) traced values"):
        jax.jit(lambda x: function(x))(xp.asarray(K))


def test_64_bits_survive_with_x64_off():
    with jax.enable_x64(False):
        x = xp.asarray(V)
        assert_close(np.trapezoid(x, dx=0.1), np.trapezoid(V, dx=0.1))
        assert_close(np.quantile(x, 0.1), np.quantile(V, 0.1))
        assert_close(np.percentile(x, [10.1]), np.percentile(V, [10.1]))
        assert_close(np.polyval([0.1, 0.3], x), np.polyval([0.1, 0.3], V))
        assert np.average(xp.asarray([1, 2])).dtype == xp.float32
