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
        self.read = np.array(self.twin[self.key])
        self.value = scenario.value(self.read.shape, faults=False)
        self.writes = self.twin.flags.writeable

        arrays = [e for e in self.key if isinstance(e, (np.ndarray, bool))]
        self.lone_mask = len(arrays) == 1 and isinstance(arrays[0], np.ndarray) and arrays[0].dtype == bool
        self.places = [place for place, entry in enumerate(self.key) if self.is_traced(entry)]
        self.indices = [narrow(np.asarray(self.key[place])) for place in self.places]

    def is_traced(self, entry):
        return type(entry) is int or (isinstance(entry, np.ndarray) and (entry.dtype != bool or self.lone_mask))

    def run(self, view, indices, value):
        """What the key reads, or for a traced mask how many of those elements equal 1; then the write."""
        key = list(self.key)
        for place, index in zip(self.places, indices, strict=True):
            key[place] = index
        read = view[*key]
        read = xp.sum(read == 1, dtype=xp.int32) if self.lone_mask else read.copy()
        if self.writes:
            view[*key] = value if isinstance(self.value, np.ndarray) else self.value
        return read

    def run_on_base(self, x, indices, value):
        return self.run(self.scenario.view(xp, x), indices, value), x

    def expected(self):
        if self.writes:
            numpy_write(self.twin, self.key, self.value)
        return np.sum(self.read == 1, dtype=np.int32) if self.lone_mask else self.read, self.scenario.base


def narrow(index):
    return index if index.itemsize < 8 else index.astype(index.dtype.kind + "4")


@pytest.mark.parametrize("seed", seeds(84))
def test_key_under_transforms(seed):
    with jax.enable_x64(bool(seed % 2)), force(**RULES[seed % len(RULES)]):
        case = Case(seed)
        before = case.scenario.base.copy()
        by_value, by_reference = xp.asarray(before), xp.asarray(before)
        view = case.scenario.view(xp, by_reference)
        read, after = case.expected()

        results = jax.jit(case.run_on_base)(by_value, case.indices, case.value)
        assert_same(results[0], read)
        assert_same(results[1], after)
        assert_same(by_value, before)

        assert_same(xp.jit(case.run)(view, case.indices, case.value), read)
        assert_same(by_reference, after)

        if seed % 5 == 0:
            twice = jax.tree.map(lambda leaf: np.stack([leaf, leaf]), (before, case.indices))
            results = jax.jit(jax.vmap(case.run_on_base, (0, 0, None)))(xp.asarray(twice[0]), twice[1], case.value)
            assert_same(results[0], np.stack([read, read]))
            assert_same(results[1], np.stack([after, after]))
