"""A user's script, which `mypy --strict` checks against the installed wheel."""

from typing import assert_type

import jax
import numpy as np

import stridex as xp


@xp.jit
def normalise(rows: xp.Array, floor: float) -> xp.Array:
    rows[rows < floor] = floor
    rows /= xp.sum(rows, axis=1, keepdims=True)
    return xp.linalg.vector_norm(rows, axis=1)


x = xp.asarray(np.arange(6), dtype=xp.float32).reshape(2, 3)
assert_type(normalise(x[::-1], 1.0), xp.Array)
assert_type(x.T[[0, 2]] * 2, xp.Array)
assert_type(x.at[0].add(1).oindex[[0], [1]], xp.Array)
assert_type(xp.index_fill_(x, [0], 0.5, axis=1).to_jax(), jax.Array)
assert_type(xp.lower(x, 0).slice_sizes, tuple[int, ...])
print(x)
