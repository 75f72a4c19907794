"""A stateful model test: a pool of arrays and their NumPy twins must agree after every step.

By hand: HYPOTHESIS_PROFILE=long EXAMPLES=1000 pytest -s tests/runtime/test_model.py
"""

import operator
import pickle
import random

import jax
import numpy as np
from helpers import assert_same
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test
from oracle import numpy_write
from scenarios import disguise, draw_key, draw_value_shape, draw_values, draw_view, outcome

import stridex as xp

SEEDS = st.integers(0, 2**32).map(random.Random)
POOL = 8
LARGE = (2**14 + 1, 4)  # just too many elements for the host


def mix(target, source):
    target[..., ::-1] += source
    target[target > 100] -= 100
    return target[::-1], source * 2


def bump(x):
    x += 1
    return x


BY_REFERENCE, BY_VALUE = xp.jit(mix), jax.jit(bump)


class Arrays(RuleBasedStateMachine):
    steps = 0

    @initialize(rng=SEEDS)
    def start(self, rng):
        self.pool, self.exports = [], []
        twin = draw_values(rng, LARGE, np.int32)
        self.large = twin, xp.asarray(twin)
        self.create(rng)

    def add(self, rng, twin, x):
        if isinstance(twin, np.ndarray) and twin.ndim <= 3 and twin.size <= 48:
            if len(self.pool) == POOL:
                self.pool.pop(rng.randrange(POOL))
            self.pool.append((twin, x))

    def partner(self, rng, twin):
        """A pair of the same shape and dtype, which may well overlap `twin`."""
        return rng.choice([pair for pair in self.pool if (pair[0].shape, pair[0].dtype) == (twin.shape, twin.dtype)])

    @rule(rng=SEEDS)
    def create(self, rng):
        twin = draw_values(rng, rng.choice([(4,), (4, 4), (2, 4)]), np.int32)
        x = xp.asarray(source := disguise(rng, twin, ("numpy", "jax")))
        self.exports.append((source, twin.copy()))
        self.add(rng, twin, x)

    @rule(rng=SEEDS)
    def cross(self, rng):
        """Work on the large array: its rows join the pool, and arrays from the pool serve as values and indices."""
        (twin, x), (other, y), k = self.large, rng.choice(self.pool), rng.randrange(8)
        match rng.choice(["rows", "update", "gather", "scatter", "reduce", "export", "jitted"]):
            case "rows":
                self.add(rng, twin[k : k + 2], x[k : k + 2])
            case "update" if other.shape == (4,):
                twin ^= other
                x ^= y
            case "gather" if other.shape == (4,):
                self.add(rng, twin[other % 8], x[y % 8])
            case "scatter" if other.shape == (4,):
                twin[other % 8, k % 4], x[y % 8, k % 4] = other.copy(), y
            case "reduce":
                self.add(rng, twin.max(axis=0), x.max(axis=0))
            case "export":
                self.exports = [*self.exports[-POOL:], (x.to_jax(), twin.copy())]
            case "jitted" if other.shape == (4,):
                self.add(rng, np.array(mix(twin, other)[1]), BY_REFERENCE(x, y)[1])

    @rule(rng=SEEDS)
    def view(self, rng):
        twin, x = rng.choice(self.pool)
        step = draw_view(rng, twin.shape)
        self.add(rng, np.asarray(step(np, twin)), step(xp, x))

    @rule(rng=SEEDS)
    def read(self, rng):
        twin, x = rng.choice(self.pool)
        key = draw_key(rng, twin.shape)
        expected, actual = outcome(operator.getitem, twin, key), outcome(operator.getitem, x, key)
        if isinstance(expected, type):
            assert actual is expected
        elif np.shares_memory(expected, twin):
            self.add(rng, expected, actual)
        else:
            assert_same(actual, expected)
            if expected.size and expected.ndim:
                self.add(rng, expected.copy(), actual)  # C-ordered, as ours are

    @rule(rng=SEEDS)
    def write(self, rng):
        """Also the writes that fail: bad keys, bad shapes and read-only targets."""
        twin, x = rng.choice(self.pool)
        key = draw_key(rng, twin.shape)
        selected = outcome(operator.getitem, twin, key)
        value = rng.choice([3, 2**40, 7.5])
        if not isinstance(selected, type) and rng.random() < 0.5:
            value = np.array(draw_values(rng, draw_value_shape(rng, selected.shape), np.int32, start=50))
        ours = tuple(disguise(rng, entry, ("numpy", "stridex")) for entry in key)
        if isinstance(value, int) and value == 2**40:
            assert fails(operator.setitem, x, ours, value)
        else:
            assert outcome(operator.setitem, x, ours, value) is outcome(numpy_write, twin, key, value)

    @rule(rng=SEEDS, operation=st.sampled_from([operator.iadd, operator.isub, operator.ixor]))
    def update(self, rng, operation):
        twin, x = rng.choice(self.pool)
        other, y = self.partner(rng, twin)
        assert fails(operation, x, y) == fails(operation, twin, other)

    @rule(rng=SEEDS)
    def assign(self, rng):
        twin, x = rng.choice(self.pool)
        other, y = self.partner(rng, twin)
        mask = rng.choice([..., other % 2 == 0])
        assert fails(operator.setitem, x, mask, y[mask]) == fails(operator.setitem, twin, mask, other[mask].copy())

    @rule(rng=SEEDS)
    def put(self, rng):
        (twin, x), (other, y) = rng.choice(self.pool), rng.choice(self.pool)
        index = [rng.randrange(-twin.size, twin.size + 1) for _ in range(2)]
        if twin.size and other.size:
            trial = twin.copy()  # NumPy's put stops halfway; ours changes nothing
            refused = not twin.flags.writeable or fails(np.put, trial, index, other)
            assert fails(xp.put, x, index, y) == refused
            if not refused:
                twin[...] = trial

    @rule(rng=SEEDS, copy=st.sampled_from([xp.Array.copy, lambda x: pickle.loads(pickle.dumps(x)), BY_VALUE]))
    def copy(self, rng, copy):
        twin, x = rng.choice(self.pool)
        self.add(rng, np.array(twin + (copy is BY_VALUE), order="C"), copy(x))

    @rule(rng=SEEDS, export=st.sampled_from([xp.Array.to_jax, xp.Array.to_numpy, np.from_dlpack, jax.numpy.asarray]))
    def export(self, rng, export):
        twin, x = rng.choice(self.pool)
        self.exports = [*self.exports[-POOL:], (export(x), twin.copy())]

    @rule(rng=SEEDS)
    def jitted(self, rng):
        twin, x = rng.choice(self.pool)
        other, y = self.partner(rng, twin)
        if twin.ndim and twin.flags.writeable:
            (view, fresh), ours = mix(twin, other), BY_REFERENCE(x, y)
            self.add(rng, view, ours[0])
            self.add(rng, np.array(fresh, order="C"), ours[1])

    @invariant()
    def all_agree(self):
        Arrays.steps += 1
        for twin, x in self.pool:
            assert_same(x, twin)
        for exported, expected in (*self.exports, self.large[::-1]):
            assert np.array_equal(exported, expected)


def fails(function, *args):
    try:
        function(*args)
    except (IndexError, OverflowError, ValueError):
        return True
    return False


def test_model():
    run_state_machine_as_test(Arrays, settings=settings(max_examples=max(settings().max_examples // 5, 1)))
    print(f"{Arrays.steps} steps")
