"""Each put and fill against its NumPy equivalent, through random views, on every dtype, eagerly and traced."""

import math

import numpy as np
import pytest
from helpers import assert_same
from scenarios import Scenario, disguise, draw_indices, draw_mask, draw_slice, draw_values, outcome, seeds

import stridex as xp
from stridex._core.dtypes import ALL


def values(rng, x, shape):
    return np.array(draw_values(rng, shape, x.dtype, start=100))


def some_values(rng, x):
    return values(rng, x, (rng.choice([1, 2, 5, 30]),))


def an_axis(rng, x):
    return rng.randrange(-x.ndim, x.ndim)


def positions(rng, length):
    return draw_indices(rng, length, (rng.choice([0, 1, 3, 4, 4]),))


def loosen(rng, shape):
    """A shape that broadcasts to `shape`."""
    return tuple(n if rng.random() < 0.7 else 1 for n in shape[rng.randint(0, 1) :])


def along(axis, x, index):
    return (slice(None),) * (axis % x.ndim) + (index,)


# Each returns the arguments after the target, then NumPy's function and ours.


def put(rng, x):
    mode = rng.choice(["raise", "wrap", "clip"])
    index = positions(rng, min(x.size if mode == "raise" else 3 * x.size, 127)).astype(rng.choice(["i4", "i8"]))
    return (index, some_values(rng, x)), *(lambda x, *args, ns=ns: ns.put(x, *args, mode) for ns in (np, xp))


def put_along_axis(rng, x):
    axis = an_axis(rng, x)
    shape = [rng.choice([n, n, 1]) for n in x.shape]
    shape[axis] = rng.randint(0, 3)
    args = draw_indices(rng, x.shape[axis], shape), values(rng, x, loosen(rng, shape))
    return args, *(lambda x, *args, ns=ns: ns.put_along_axis(x, *args, axis) for ns in (np, xp))


def putmask(rng, x):
    return (draw_mask(rng, x.shape), some_values(rng, x)), np.putmask, xp.putmask


def place(rng, x):
    return (draw_mask(rng, x.shape), some_values(rng, x)), np.place, xp.place


def copyto(rng, x):
    args = values(rng, x, loosen(rng, x.shape)), draw_mask(rng, loosen(rng, x.shape))
    return args, *(lambda x, source, mask, ns=ns: ns.copyto(x, source, where=mask) for ns in (np, xp))


def fill_diagonal(rng, x):
    wrap, lead = rng.random() < 0.5, (0,) * (x.ndim - 2) if 0 not in x.shape else ()
    return (some_values(rng, x),), *(lambda x, v, ns=ns: ns.fill_diagonal(x[lead], v, wrap) for ns in (np, xp))


def fill(rng, x):
    return (values(rng, x, ()),), lambda x, v: x.fill(v), lambda x, v: x.fill(v)


def flat(rng, x):
    key = rng.choice([draw_slice(rng, x.size), positions(rng, min(x.size, 127)), draw_mask(rng, (x.size,))])

    def assign(x, v):
        x.flat[key] = v

    if x.size:
        assert_same(xp.asarray(x.T).T.flat[key], x.flat[key])
    return (some_values(rng, x),), assign, assign


def index_fill(rng, x):
    axis = an_axis(rng, x)
    args = positions(rng, x.shape[axis]), values(rng, x, ())
    return args, lambda x, i, v: x.__setitem__(along(axis, x, i), v), both(xp.index_fill, xp.index_fill_, axis=axis)


def index_add(rng, x):
    axis = an_axis(rng, x)
    index = positions(rng, x.shape[axis])
    shape = list(x.shape)
    shape[axis] = len(index)
    args = index, (values(rng, x, shape) == 1).astype(x.dtype)
    return args, lambda x, i, v: np.add.at(x, along(axis, x, i), v), both(xp.index_add, xp.index_add_, axis=axis)


def index_put(rng, x):
    count, adds = rng.randint(1, x.ndim), rng.random() < 0.5
    args = (*(draw_indices(rng, n, (4,)) for n in x.shape[:count]), np.ones((4, *x.shape[count:]), x.dtype))
    ours = both(xp.index_put, xp.index_put_, accumulate=adds)
    theirs = np.add.at if adds else np.ndarray.__setitem__
    return args, lambda x, *args: theirs(x, args[:-1], args[-1]), lambda x, *args: ours(x, args[:-1], args[-1])


def masked_fill(rng, x):
    args = draw_mask(rng, loosen(rng, x.shape)), values(rng, x, ())
    return args, lambda x, m, v: np.copyto(x, v, where=m), both(xp.masked_fill, xp.masked_fill_)


def masked_scatter(rng, x):
    def theirs(x, mask, source):
        mask = np.broadcast_to(mask, x.shape)
        x[mask] = source.ravel()[: mask.sum()]

    args = draw_mask(rng, loosen(rng, x.shape)), values(rng, x, (2, math.ceil(x.size / 2)))
    return args, theirs, both(xp.masked_scatter, xp.masked_scatter_)


def oindex(rng, x):
    key = [rng.choice([draw_slice(rng, n), positions(rng, n), draw_mask(rng, (n,))]) for n in x.shape]
    grid = np.ix_(*(np.arange(n)[entry] if n else np.arange(0) for n, entry in zip(x.shape, key, strict=True)))
    key = tuple(entry if n else slice(None) for n, entry in zip(x.shape, key, strict=True))
    assert_same(xp.asarray(x).oindex[key], x[grid])
    return (
        (values(rng, x, x[grid].shape),),
        lambda x, v: x.__setitem__(grid, v),
        lambda x, v: x.oindex.__setitem__(key, v),
    )


def vindex(rng, x):
    axis = an_axis(rng, x) % x.ndim
    index = positions(rng, x.shape[axis])

    def theirs(x, i, v):
        np.moveaxis(x, axis, 0)[i] = v

    args = index, values(rng, x, (len(index), *x.shape[:axis], *x.shape[axis + 1 :]))
    return args, theirs, lambda x, i, v: x.vindex.__setitem__(along(axis, x, i), v)


def both(copying, in_place, **options):
    """Write in place, after checking that the copying form gives the same and leaves its argument alone."""

    def write(x, *args):
        before, result = x.copy(), copying(x, *args, **options)
        untouched = xp.all(x == before)
        assert in_place(x, *args, **options) is x
        return untouched & xp.all(x == result)

    return write


WRITERS = [
    *(put, put_along_axis, putmask, place, copyto, fill_diagonal, fill, flat),
    *(index_fill, index_add, index_put, masked_fill, masked_scatter, oindex, vindex),
]


@pytest.mark.parametrize("seed", seeds(4))  # EXAMPLES=15 gives each writer every dtype
@pytest.mark.parametrize("writer", WRITERS)
def test_against_numpy(writer, seed):
    attempt = seed * 1000 + WRITERS.index(writer) * 50
    dtype = ALL[(4 * seed + WRITERS.index(writer)) % len(ALL)]
    while True:
        scenario = Scenario.draw(attempt := attempt + 1, dtypes=[dtype])
        twin = scenario.view(np, scenario.base)
        if twin.ndim and twin.flags.writeable:
            break
    x = xp.asarray(scenario.base)
    args, theirs, ours = writer(scenario.rng, twin)
    expected = outcome(theirs, twin, *args)
    if seed % 4 == 3 and expected is None:
        actual = xp.jit(ours)(scenario.view(xp, x), *args)
    else:
        given = [disguise(scenario.rng, arg, ("numpy", "stridex", "jax")) for arg in args]
        actual = outcome(ours, scenario.view(xp, x), *given)
    assert actual is expected or (expected is None and isinstance(actual, xp.Array) and actual)
    assert_same(x, scenario.base)
