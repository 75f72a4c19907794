"""`repr` and `str` show what NumPy would, and never raise."""

import sys

import jax
import numpy as np
import pytest
from helpers import counting

import stridex as xp
from stridex._lowering.strategy import force


def texts(x):
    return {repr(x), str(x), f"{x}"}


def assert_prints_as(x, twin):
    assert str(x) == str(twin)
    assert repr(x) == f"Array({np.array2string(twin, separator=', ', prefix='Array(', suffix=',')}, dtype={twin.dtype})"


@pytest.mark.parametrize("platform", ["cpu", "gpu"])
def test_a_large_array_is_summarised_as_by_numpy(platform):
    twin, x = counting(40, 5, 30)
    with force(platform=platform):
        assert_prints_as(x, twin)
        assert_prints_as(x[::-1].T, twin[::-1].T)
        with np.printoptions(threshold=10, edgeitems=1, precision=2):
            assert_prints_as(x[0], twin[0])


def test_off_the_cpu_only_what_is_shown_is_fetched(monkeypatch):
    x, fetched, asarray = counting(40, 5, 30)[1], [], np.asarray
    monkeypatch.setattr(np, "asarray", lambda a, *args, **kw: fetched.append(np.size(a)) or asarray(a, *args, **kw))
    with force(platform="gpu"):
        repr(x)
    assert max(fetched) == 7 * 5 * 7


def test_a_sharded_array():
    twin = counting(40, 5, 30)[0]
    x = xp.asarray(twin, device=jax.NamedSharding(jax.make_mesh((jax.device_count(),), ("a",)), jax.P("a")))
    assert_prints_as(x, twin)
    assert_prints_as(x[3, 1], twin[3, 1])


@pytest.mark.parametrize("platform", ["cpu", "gpu"])
def test_a_broadcast_view_larger_than_memory(platform):
    twin, x = counting(3)
    with force(platform=platform):
        assert_prints_as(xp.broadcast_to(x, (2**20, 2**20, 3)), np.broadcast_to(twin, (2**20, 2**20, 3)))
        assert str(xp.broadcast_to(x, (2**30, 2**31, 3))) == str(np.broadcast_to(twin, (99, 99, 3)))
        assert repr(xp.broadcast_to(x, (3,) * 30)).startswith("Array(too large to show, shape=(3, 3,")
        with np.printoptions(threshold=sys.maxsize):
            assert str(xp.broadcast_to(x, (2**40, 3))).startswith("Array(too large to show")


def test_traced_selected_and_escaped_arrays():
    kept = []

    @jax.jit
    def function(x, i):
        kept.extend([x, x[i], x[x > 0], counting(2, 3)[1][i]])
        kept.append([texts(array) for array in kept])

    function(counting(2, 3)[1], 1)
    expected = [{f"Array(traced, shape={shape}, dtype=float32)"} for shape in [(2, 3), (3,), (None,), (3,)]]
    assert kept.pop() == expected
    assert [texts(array) for array in kept] == expected


@pytest.mark.compiled  # the host keeps its own copy of a small array
def test_a_deleted_array():
    x = counting(3)[1]
    x.to_jax().delete()
    assert texts(x) == {"Array(deleted, shape=(3,), dtype=float32)"}
    assert texts(x[1:]) == {"Array(deleted, shape=(2,), dtype=float32)"}


@pytest.mark.parametrize(
    "leaf", [None, 0, "name", jax.P("a"), jax.ShapeDtypeStruct((2,), np.float32), np.zeros(2, jax.dtypes.float0)]
)
def test_an_array_that_stands_for_something_else_in_a_pytree(leaf):
    assert texts(jax.tree.map(lambda _: leaf, counting(3)[1])) == {f"Array({leaf!r})"}


def test_an_array_that_was_never_filled():
    assert texts(object.__new__(xp.Array)) == {"Array(uninitialised)"}


def test_jax_s_guards_do_not_stop_printing():
    x = xp.asarray(np.float32([np.nan, np.inf, 1]))
    with force(platform="gpu"), jax.debug_nans(True), jax.debug_infs(True), jax.transfer_guard("disallow"):
        assert str(x[:2]) == "[nan inf]"


def test_an_outer_array_is_put_into_words_at_each_call():
    outer, seen = counting(3)[1], []

    @xp.jit
    def function():
        seen.append(str(outer))

    function()
    outer[0] = 7
    function()
    assert seen == ["[0. 1. 2.]", "[7. 1. 2.]"]
