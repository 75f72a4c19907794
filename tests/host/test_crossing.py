"""Drawn steps that move arrays, and the views that outlive each step, between the host, XLA and `stridex.jit`."""

import numpy as np
import pytest
from helpers import assert_same
from scenarios import seeds

import stridex as xp


def bump(x):
    x[0] += 1


def compiled(step):
    return xp.always_compile()(step)


STEPS = (
    "x[k, 3] = k",
    "row[k] += 2",
    "column[...] = column[::-1] + 1",
    "x[[1, k]] = row",
    "x[i, 2] = row[:2]",
    "x += 1",
    "x[1:] = x[:-1]",
    "x[mask] = k",
    "mask[k, :k] = True",
    "mask[...] = x % 3 == 0",
    "i[0] = k",
    "row = x[k]",
    "column = x.T[k][::-1]",
    "kept.append(x[k, k] + row[1])",
    "kept.append(x[i])",
    "kept.append(x[mask].sum())",
    "kept.append((x * 2)[k])",
    "kept.append(x.sum(axis=0)[:9] + ns.flip(row)[:9])",
    "kept.append(export(x))",
    "jit(bump)(x)",
    "jit(bump)(row)",
    "kept.append(jit(ns.copy)(column))",
)
SIDES = (8, 300, 520)  # copied to the host; shared with XLA, but light work for the host; and large
JITTED = {function: xp.jit(function) for function in (bump, np.copy)}


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("seed", seeds(3))
def test_every_step_agrees_with_numpy(seed, side):
    def names(load, **others):
        x = load(np.arange(side * side, dtype=np.int32).reshape(side, side) % 101)
        found = {"x": x, "row": x[2], "column": x[:, 1], "mask": x % 50 == 0, "i": load(np.array([4, 1]))}
        return found | others | {"kept": [], "bump": bump, "ns": np}

    ours = names(xp.asarray, jit=JITTED.get, export=xp.Array.to_jax)
    theirs = names(np.array, jit=lambda function: function, export=np.copy)
    rng = np.random.default_rng(seed)
    for step in rng.choice(STEPS, 120):
        ours["k"] = theirs["k"] = int(rng.integers(2, 5))
        (compiled(exec) if rng.random() < 0.2 else exec)(step, ours)
        exec(step, theirs)
    for name in ("x", "row", "column", "mask"):
        assert_same(ours[name], theirs[name])
    for actual, expected in zip(ours["kept"], theirs["kept"], strict=True):
        np.testing.assert_array_equal(actual, expected)
