"""Drawn programs agree in values, dtypes and aliasing on NumPy, under both executors and under both jits.

Seeds alternate the setting of x64; with BOTH_PRECISIONS=1 each program runs under both.
"""

import contextlib
import itertools
import os

import jax
import numpy as np
import pytest
from drawn_programs import FAMILIES, draw_program
from numpy_model import Model, Twin
from scenarios import seeds

import stridex as xp

MODULES = {"jax": jax, "np": np, "xp": xp}
LARGE_CALLS = 4  # a race between XLA's threads does not show on every call


class Expected:
    """The results of a program on NumPy, followed by its bases, and which of them share memory."""

    def __init__(self, drawn):
        model = Model(drawn.x64)
        views, program = drawn.define(model.modules)
        bases = [Twin(model, base.copy()) for base in drawn.bases]
        self.arrays = [twin.data for twin in (*program(*views(*bases), *drawn.scalars), *bases)]
        self.pairs = list(itertools.combinations(range(len(self.arrays)), 2))
        self.may_warn = model.needs_64_bits

    def check_values(self, arrays):
        for place, (actual, expected) in enumerate(zip(arrays, self.arrays, strict=True)):
            check_equal(actual, expected, self.name(place))

    def check_aliasing(self, arrays, *, traced=False):
        for i, j in self.pairs:
            # Where a view's position or length is traced, only the writes through it can show what it overlaps.
            with contextlib.suppress(*[TypeError] * traced):
                shared = np.shares_memory(self.arrays[i], self.arrays[j])
                assert xp.shares_memory(arrays[i], arrays[j]) == shared, f"aliasing of {self.name(i)}, {self.name(j)}"

    def name(self, place):
        results = len(self.arrays) - 2
        return f"result {place}" if place < results else "ab"[place - results]


def check_equal(actual, expected, name):
    assert isinstance(actual, xp.Array), f"{name} is a {type(actual)}"
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), f"shape or dtype of {name}"
    if not np.array_equal(values := actual.to_numpy(), expected):  # far quicker than the call that explains it
        np.testing.assert_array_equal(values, expected, f"values of {name}")


def by_reference(drawn, expected, transform, calls):
    views, program = drawn.define(MODULES)
    program = transform(program)
    for _ in range(calls):
        bases = [xp.asarray(base) for base in drawn.bases]
        arrays = [*program(*views(*bases), *drawn.scalars), *bases]
        expected.check_values(arrays)
        expected.check_aliasing(arrays)


def buffered(result, expected):
    """jax.jit cannot return a run-time length. So such a result leaves in a buffer with room to spare."""
    if None not in result.shape:
        return result, None
    lengths = [xp.length(result, axis) for axis in range(result.ndim)]
    buffer = xp.zeros([length + 1 for length in expected.shape], dtype=result.dtype)
    buffer[tuple(map(slice, lengths))] = result
    return buffer, lengths


def trimmed(buffer, lengths):
    if lengths is None:
        return buffer
    values, used = buffer.to_numpy().copy(), tuple(slice(int(length)) for length in lengths)
    assert values.shape == tuple(part.stop + 1 for part in used), "the lengths of a result"
    result = xp.asarray(values[used].copy())
    values[used] = 0
    assert not values.any(), "a write went past the end of its slice"
    return result


def by_value(drawn, expected, calls):
    views, program = drawn.define(MODULES)

    @jax.jit
    def whole(bases, scalars):
        results = program(*views(*bases), *scalars)
        expected.check_aliasing([*results, *bases], traced=True)
        results = list(map(buffered, results, expected.arrays))
        return results, [base.reshape(1, len(base), -1) if drawn.reshapes else base for base in bases]

    for _ in range(calls):
        bases = [xp.asarray(base) for base in drawn.bases]
        results, written = whole(bases, drawn.scalars)
        arrays = [*itertools.starmap(trimmed, results), *(base.reshape(drawn.family.shape) for base in written)]
        expected.check_values(arrays)
        for base, before in zip(bases, drawn.bases, strict=True):
            check_equal(base, before, "the caller's array")
            assert not any(xp.shares_memory(base, array) for array in arrays)


def runs(drawn, expected):
    calls = LARGE_CALLS if drawn.family.large else 1
    return {
        "eagerly": lambda: by_reference(drawn, expected, lambda program: program, 1),
        "eagerly, compiled": xp.always_compile()(lambda: by_reference(drawn, expected, lambda program: program, 1)),
        "under jax.jit": lambda: by_value(drawn, expected, calls),
        "under stridex.jit": lambda: by_reference(drawn, expected, xp.jit, calls),
    }


def cases():
    """A family's seeds come together, so that its eager kernels are still in the cache."""
    both = os.environ.get("BOTH_PRECISIONS") == "1"
    drawn = [(seed, x64) for seed in seeds(len(FAMILIES)) for x64 in ((False, True) if both else (seed % 2 == 1,))]
    return sorted(drawn, key=lambda case: (case[0] % len(FAMILIES), case[1]))


@pytest.mark.parametrize(("seed", "x64"), cases())
def test_program(seed, x64):
    drawn = draw_program(seed, x64)
    expected = Expected(drawn)
    for how, run in runs(drawn, expected).items():
        try:
            with jax.enable_x64(x64):
                run()
        except Exception as error:
            # A trace with x64 off cannot hold the int64 that uint32 and a signed integer promote to, and may say so.
            if not (isinstance(error, xp.PrecisionWarning) and expected.may_warn and "eagerly" not in how):
                error.add_note(f"\nThis program failed {how}:\n\n{drawn}")
                raise
