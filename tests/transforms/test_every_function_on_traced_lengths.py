"""On arrays of traced length, every public function gives its usual answer or raises `DataDependentShapeError`.

A slice is traced by default. STRIDEX_HEAVY_TESTS=1 takes every call of `benchmarks/calls.py`, and compares values too.
"""

import itertools
import os

import jax
import numpy as np
import pytest

import stridex as xp
from benchmarks.calls import cases

CASES = {case.name: case for case in cases(4)}
HEAVY = bool(os.environ.get("STRIDEX_HEAVY_TESTS"))
ANSWERING = """numpy.array_equal, numpy.array_equiv, numpy.diff, numpy.trace, numpy.partition, numpy.compress,
    numpy.extract, numpy.angle, numpy.isin, numpy.searchsorted, numpy.ptp, numpy.argwhere, numpy.append,
    stridex.masked_fill, stridex.masked_select, Array.__setitem__ (mask)"""
REFUSING = "numpy.delete, numpy.insert, numpy.apply_along_axis, numpy.roots, numpy.linalg.tensorinv, numpy.einsum_path"
MUST_ANSWER, MAY_REFUSE = ([name.strip() for name in names.split(",")] for names in (ANSWERING, REFUSING))
SLICE = dict.fromkeys([*MUST_ANSWER, *MAY_REFUSE, *list(CASES)[::18]])
NEED_VALUES = ("Array.__contains__", "numpy.real_if_close")  # under any trace
DESCRIBING = ("shape", "__repr__", "empty_like", "length")  # their results are not the eager ones


@pytest.fixture(autouse=True)
def as_users_have_it():
    with jax.enable_x64(False):
        yield


def variants(hosts):
    """Which arguments get a traced length, and on which axis: each in turn, then all."""
    places = [place for place, values in enumerate(hosts) if values.ndim]
    for chosen in dict.fromkeys([*((place,) for place in places[:3]), tuple(places)]):
        rank = max((hosts[place].ndim for place in chosen), default=0)
        yield from ((chosen, axis) for axis in (0, -1)[:rank])


def embedded(values, axis):
    """`values` with one entry of junk before them along `axis`, and two after."""
    widths = [(1, 2) if each == axis % values.ndim else (0, 0) for each in range(values.ndim)]
    return np.pad(values, widths, constant_values={"b": True, "i": -99, "u": 99}.get(values.dtype.kind, np.nan))


def outcome(case, chosen=(), axis=0, start=1, stop=-2):
    """All that a call leaves behind: its results, then its array arguments with their junk."""
    buffers, places = [], itertools.count()

    def load(values):
        is_chosen = next(places) in chosen
        buffers.append(xp.asarray(embedded(values, axis) if is_chosen else values))
        return buffers[-1] if not is_chosen else buffers[-1][..., start:stop] if axis else buffers[-1][start:stop]

    return leaves([case.call.bind(case.function, load)(), buffers])


def leaves(value):
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, list | tuple) else [value]


def traces(case, chosen, axis):
    try:
        jax.eval_shape(lambda *bounds: outcome(case, chosen, axis, *bounds) and None, 1, -2)
    except xp.DataDependentShapeError:
        return False
    return True


def assert_same_answer(case, chosen, axis):
    others = []

    def arrays(start, stop):
        found = outcome(case, chosen, axis, start, stop)
        others[:] = [None if isinstance(x, xp.Array | jax.Array) else x for x in found]
        return [x if isinstance(x, xp.Array | jax.Array) else None for x in found]

    found = xp.jit(arrays)(xp.asarray(1), xp.asarray(-2))
    for ours, other, theirs in zip(found, others, outcome(case, chosen, axis), strict=True):
        if isinstance(theirs, xp.Array | jax.Array | np.ndarray):
            actual, message = np.asarray(other if ours is None else ours), f"arguments {chosen}, axis {axis}"
            np.testing.assert_allclose(actual, np.asarray(theirs), rtol=1e-4, atol=1e-5, strict=True, err_msg=message)
        else:
            assert (other if ours is None else ours) == theirs


@pytest.mark.parametrize("name", [name for name in (CASES if HEAVY else SLICE) if name not in NEED_VALUES])
def test_a_function_answers_or_shows_the_way_out(name):
    case, hosts = CASES[name], []
    case.call.bind(case.function, hosts.append)
    for chosen, axis in variants(hosts):
        if not traces(case, chosen, axis):
            assert name not in MUST_ANSWER, (chosen, axis)
        elif HEAVY and name.rpartition(".")[2] not in DESCRIBING:
            assert_same_answer(case, chosen, axis)
