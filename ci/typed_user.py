"""A user's script, which `mypy --strict` checks against the installed wheel."""

from typing import assert_type

import jax
import numpy

import stridex as xp
import stridex.numpy as np
from stridex.numpy.lib.stride_tricks import sliding_window_view
from stridex.numpy.typing import ArrayLike, NDArray


@xp.jit
def normalise(rows: xp.Array, floor: float) -> xp.Array:
    rows[rows < floor] = floor
    rows /= xp.sum(rows, axis=1, keepdims=True)
    return xp.linalg.vector_norm(rows, axis=1)


x = xp.asarray(numpy.arange(6), dtype=xp.float32).reshape(2, 3)
assert_type(normalise(x[::-1], 1.0), xp.Array)
assert_type(x.T[[0, 2]] * 2, xp.Array)
assert_type(x.at[0].add(1).oindex[[0], [1]], xp.Array)
assert_type(xp.index_fill_(x, [0], 0.5, axis=1).to_jax(), jax.Array)
assert_type(xp.lower(x, 0).slice_sizes, tuple[int, ...])
print(x)


# A NumPy script, with its import changed.
jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call, unused-ignore]


def smooth(signal: NDArray[np.float64], width: int) -> NDArray[np.float64]:
    return sliding_window_view(np.pad(signal, width // 2, mode="edge"), width).mean(axis=-1)


def standardise(table: ArrayLike) -> np.ndarray:
    values = np.atleast_2d(np.asarray(table, dtype=np.float32))
    return (values - values.mean(axis=0)) / (np.std(values, axis=0) + np.finfo(np.float32).eps)


rng = np.random.default_rng(0)
t = np.linspace(0, 2 * np.pi, 64, endpoint=False)
noisy = smooth(np.sin(t) + 0.1 * rng.normal(size=t.shape), 5)
weights, *_ = np.linalg.lstsq(standardise(np.c_[t, t**2]), noisy, rcond=None)
peak: int = int(np.argmax(np.abs(np.fft.rfft(noisy))))

rows, columns = np.mgrid[:4, :4]
grid = np.zeros((4, 4), dtype=np.int32)
grid[rows > columns] = np.int32(1)
np.add.at(grid, (0, [1, 1]), 1)
np.minimum(grid, np.iinfo(np.int8).max, out=grid)
labels, counts = np.unique(grid, return_counts=True)
total: float = sum(float(value) * index[0] for index, value in np.ndenumerate(grid))

with np.errstate(divide="ignore"):
    assert_type(np.where(noisy > 0, np.log(noisy), np.nan), np.ndarray)
assert_type(np.add.reduce(grid) @ np.eye(4), np.ndarray)
assert_type(np.concatenate([np.unique(t), np.random.rand(3)]).astype(np.float32), np.ndarray)
np.testing.assert_allclose(np.polyval(np.polyfit(t, 2 * t, 1), 1.0), 2)
print(weights, peak, labels, counts, total)
