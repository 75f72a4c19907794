"""The indexing scenarios again, with every index traced: under jax.jit, stridex.jit and vmap."""

import jax
import numpy as np
import pytest
from helpers import assert_same
from oracle import numpy_write
from scenarios import Scenario, draw_key, outcome, seeds

import stridex as xp
from stridex._lowering.strategy import force

RULES = [{}, {}, {}, {"strategy": "gather"}, {"strategy": "select"}, {"platform": "gpu"}, {"platform": "tpu"}]
NARROW = [np.float32, np.int32, np.uint8, np.bool_, np.complex64]


class Case:
    """A scenario with a valid key, whose ints and arrays are arguments of the traced function."""

    def __init__(self, seed):
        self.scenario = scenario = Scenario.draw(seed, dtypes=NARROW)
        self.twin = scenario.view(np, scenario.base)
        self.key = draw_key(scenario.rng, self.twin.shape, faults=False)
        while isinstance(outcome(self.twin.__getitem__, self.key), type):
            self.key = draw_key(scenario.rng, self.twin.shape, faults=False)
        self.value = scenario.value(np.shape(self.twin[self.key]), faults=False)
        self.writes = self.twin.flags.writeable

        arrays = [e for e in self.key if isinstance(e, (np.ndarray, bool))]
        self.lone_mask = len(arrays) == 1 and isinstance(arrays[0], np.ndarray) and arrays[0].dtype == bool
        self.places = [place for place, entry in enumerate(self.key) if self.is_traced(entry)]
        self.indices = [narrow(np.asarray(self.key[place])) for place in self.places]

    def is_traced(self, entry):
        return type(entry) is int or (isinstance(entry, np.ndarray) and (entry.dtype != bool or self.lone_mask))

    def key_with(self, indices):
        key = list(self.key)
        for place, index in zip(self.places, indices, strict=True):
            key[place] = index
        return tuple(key)

    def read(self, namespace, view, key):
        """What the key reads. A selection by a traced mask cannot be returned, so it is written out to a blank."""
        if not self.lone_mask:
            return view[key].copy()
        blank = namespace.zeros(view.shape, dtype=view.dtype)
        blank[key] = view[key]
        return blank

    def run(self, view, indices, value):
        key = self.key_with(indices)
        read = self.read(xp, view, key)
        if self.writes:
            view[key] = value if isinstance(self.value, np.ndarray) else self.value
        return read

    def run_on_base(self, x, indices, value):
        return self.run(self.scenario.view(xp, x), indices, value), x

    def expected(self, before, indices, value):
        base = before.copy()
        twin, key = self.scenario.view(np, base), self.key_with(indices)
        read = self.read(np, twin, key)
        if self.writes:
            numpy_write(twin, key, value)
        return read, base

    def other_lane(self):
        """Other data, indices and values, for a key that is as valid and selects as many elements."""
        indices = [another_index(index) for index in self.indices]
        value = another(self.value) if isinstance(self.value, np.ndarray) else self.value
        return another(self.scenario.base), indices, value


def another(values):
    return np.asarray(~values if values.dtype == bool else values + 1)


def another_index(index):
    if index.dtype == bool:
        return np.roll(index, 1)
    if index.dtype.kind == "i":
        return np.asarray(~index)  # counts from the other end
    return np.asarray(np.flip(index) // 2)


def stack(*lanes):
    return jax.tree.map(lambda *leaves: np.stack(leaves), *lanes)


def narrow(index):
    return index if index.itemsize < 8 else index.astype(index.dtype.kind + "4")


@pytest.mark.parametrize("seed", seeds(36))
def test_key_under_transforms(seed):
    with jax.enable_x64(bool(seed % 2)), force(**RULES[seed % len(RULES)]):
        case = Case(seed)
        before = case.scenario.base
        by_value, by_reference = xp.asarray(before), xp.asarray(before)
        view = case.scenario.view(xp, by_reference)
        read, after = case.expected(before, case.indices, case.value)

        results = jax.jit(case.run_on_base)(by_value, case.indices, case.value)
        assert_same(results[0], read)
        assert_same(results[1], after)
        assert_same(by_value, before)

        assert_same(xp.jit(case.run)(view, case.indices, case.value), read)
        assert_same(by_reference, after)

        if seed % 5 == 0:
            lanes = (before, case.indices, case.value), case.other_lane()
            x, indices, value = stack(*lanes)
            results = jax.jit(jax.vmap(case.run_on_base))(xp.asarray(x), indices, value)
            for result, expected in zip(results, stack(*(case.expected(*lane) for lane in lanes)), strict=True):
                assert_same(result, expected)
