"""The large workloads. Each is a key and, for a write, a value, so that every library runs the same expression."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

EVERYTHING = slice(None)


class Workload(NamedTuple):
    name: str
    array: np.ndarray
    key: tuple[Any, ...]
    value: Any = None  # None for a read
    view: tuple[slice, ...] = ()  # taken before the key
    adds: bool = False  # np.add.at


def workloads(dtype: Any, scale: float = 1.0) -> Iterator[Workload]:
    """`scale` multiplies the length of each array's first axis, and the number of indices along it."""
    rng = np.random.default_rng(0)

    def data(*shape: int) -> np.ndarray:
        return rng.integers(0, 100, shape, dtype=np.int8).astype(dtype)

    def pick(length: int, count: int) -> np.ndarray:
        return rng.integers(0, length, count)

    def distinct(length: int, count: int) -> np.ndarray:  # PyTorch does not say which of two repeats wins
        return rng.permutation(length)[:count]

    def half(length: int) -> np.ndarray:
        return rng.random(length) < 0.5

    def n(length: int) -> int:
        return max(2, int(length * scale) // 2 * 2)

    rows, long, tall, cube = n(200_000), n(4_000_000), n(2048), n(256)
    makers: dict[str, Callable[[], tuple[Any, ...]]] = {
        "row gather `x[i]`": lambda: (data(rows, 64), (pick(rows, rows // 2),)),
        "column gather `x[:, i]`": lambda: (data(tall, 4096), (EVERYTHING, pick(4096, 2048))),
        "point gather `x[i, j]`": lambda: (data(tall, 2048), (pick(tall, long // 4), pick(2048, long // 4))),
        "separated gather `x[i, :, j]`": lambda: (
            data(cube, 128, 256),
            (pick(cube, rows // 10), EVERYTHING, pick(256, rows // 10)),
        ),
        "outer gather `x[i[:, None], j]`": lambda: (
            data(2 * tall, 4096),
            (pick(2 * tall, tall)[:, None], pick(4096, 2048)),
        ),
        "rows of a stepped view `x[::2, ::2][i]`": lambda: (
            data(2 * tall, 4096),
            (pick(tall, tall // 8),),
            None,
            (slice(None, None, 2),) * 2,
        ),
        "element mask `x[m]`": lambda: (data(long), (half(long),)),
        "row mask `x[m]`": lambda: (data(rows, 64), (half(rows),)),
        "row scatter `x[i] = v`": lambda: (data(rows, 64), (distinct(rows, rows // 2),), data(rows // 2, 64)),
        "point scatter `x[i, j] = v`": lambda: (
            data(tall, 2048),
            np.divmod(distinct(tall * 2048, long // 4), 2048),
            data(long // 4),
        ),
        "last-axis fill `x[:, i] = 0`": lambda: (data(tall, 4096), (EVERYTHING, pick(4096, 1024)), 0),
        "middle-axis fill `x[:, i, :] = 0`": lambda: (data(cube, 512, 64), (EVERYTHING, pick(512, 128)), 0),
        "mask fill `x[m] = 0`": lambda: (data(long), (half(long),), 0),
        "mask assignment `x[m] = v`": lambda: (data(long), (mask := half(long),), data(int(mask.sum()))),
        "strided assignment `x[::2, ::2] = v`": lambda: (
            data(2 * tall, 2048),
            (slice(None, None, 2),) * 2,
            data(tall, 1024),
        ),
        "`np.add.at(x, i, v)` on rows": lambda: (
            data(rows // 4, 64),
            (pick(rows // 4, rows // 2),),
            data(rows // 2, 64),
            (),
            True,
        ),
    }
    for name, make in makers.items():
        yield Workload(name, *make())
