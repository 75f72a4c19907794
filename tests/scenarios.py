"""Random indexing scenarios: a base array, a chain of views, a key and a value, each from a seed."""

import math
import os
import random
from dataclasses import dataclass

import numpy as np

import stridex as xp

DTYPES = [np.float32, np.float32, np.int32, np.int64, np.float64, np.uint8, np.bool_, np.complex64, np.float16]
INDEX_DTYPES = [np.int64, np.int64, np.int32, np.int8, np.int16, np.uint8, np.uint16, np.uint32, np.uint64]


def seeds(quick):
    """`quick` seeds in CI. By hand, EXAMPLES=10000 runs more, and FIRST_SEED others."""
    first = int(os.environ.get("FIRST_SEED", "0"))
    return range(first, first + int(os.environ.get("EXAMPLES", quick)))


def draw_values(rng, shape, dtype, start=0):
    values = np.arange(start, start + math.prod(shape)).reshape(shape)
    if dtype == np.bool_:
        return values % 3 == rng.randrange(3)
    if np.dtype(dtype).kind == "c":
        return (values % 251 - 1j * (values % 7 + 1)).astype(dtype)
    return (values % 251).astype(dtype)


def draw_shape(rng):
    return tuple(
        rng.choice([1, 2, 3, 4, 4, 5, 6, 6] * 4 + [0]) for _ in range(rng.choice([0, 1, 1, 2, 2, 2, 3, 3, 3, 4]))
    )


def draw_slice(rng, length):
    def bound():
        return rng.choice([None, None, None, rng.randint(-length - 1, length + 1)])

    for _ in range(3):  # empty slices are allowed, but rare
        drawn = slice(bound(), bound(), rng.choice([None, None, None, 1, 2, 3, -1, -2]))
        if len(range(*drawn.indices(length))):
            break
    return drawn


def draw_view(rng, shape):
    """A function of (namespace, array) that gives a view, or a copy where NumPy does."""
    ndim = len(shape)
    kind = rng.choice(["slice"] * 5 + ["permute", "permute", "reshape", "reshape", "flip", "expand", "rare"])
    if kind == "slice":
        key = [rng.randrange(-n, n) if n and rng.random() < 0.15 else draw_slice(rng, n) for n in shape]
        return lambda _, x: x[*key, ...]
    if kind == "permute":
        order = rng.sample(range(ndim), ndim)
        return lambda ns, x: ns.permute_dims(x, order)
    if kind == "reshape":
        left, factors = math.prod(shape), []
        while left > 1 and len(factors) < 3:
            factors.append(rng.choice([d for d in range(2, left + 1) if left % d == 0]))
            left //= factors[-1]
        target = (*factors, left) if left != 1 else tuple(factors)
        return lambda ns, x: ns.reshape(x, target)
    if kind == "flip" and ndim:
        axes = tuple(rng.sample(range(ndim), rng.randint(1, ndim)))
        return lambda ns, x: ns.flip(x, axes)
    if kind == "rare" and ndim >= 2 and rng.random() < 0.5:
        offset, (first, second) = rng.randint(-1, 1), rng.sample(range(ndim), 2)
        return lambda ns, x: ns.diagonal(x, offset, first, second)
    if kind == "rare" and ndim and shape[0] > 1 and rng.random() < 0.5:
        windows = {np: np.lib.stride_tricks.sliding_window_view, xp: xp.sliding_window_view}
        return lambda ns, x: windows[ns](x, 2, 0)
    if kind == "rare":
        return lambda ns, x: ns.broadcast_to(x, (2, *(3 if n == 1 else n for n in shape)))
    axis = rng.randint(0, ndim)
    return lambda ns, x: ns.expand_dims(x, axis)


def draw_indices(rng, length, shape, *, valid=True):
    dtype = rng.choice(INDEX_DTYPES)
    low = -length if np.issubdtype(dtype, np.signedinteger) else 0
    values = [rng.randrange(low, max(length, 1)) for _ in range(math.prod(shape))]
    if values and not valid:
        values[rng.randrange(len(values))] = rng.choice([length, -length - 1] if low else [length])
    return np.array(values).astype(dtype).reshape(shape)


def draw_mask(rng, shape):
    density = rng.choice([0.0, 0.3, 0.5, 0.5, 0.8, 1.0])
    return np.array([rng.random() < density for _ in range(math.prod(shape))], bool).reshape(shape)


def draw_key(rng, shape, *, faults=True):
    """A tuple of NumPy's own entries. With `faults`, about one in twelve is refused."""

    def sound():
        return not faults or rng.random() > 0.025

    batch = tuple(rng.choice([1, 2, 3, 3, 4, 4, 5] * 3 + [0]) for _ in range(rng.choice([1, 1, 1, 2])))
    kinds = rng.choice([["indices"] * 5, ["indices"] * 5, ["mask"] * 3, ["indices"] * 3 + ["mask", "bool"], []])
    key, axis, gap = [], 0, False
    while axis < len(shape) and rng.random() > 0.1:
        kind, length = rng.choice([*kinds, "slice", "slice", "slice", "int", "new", "gap"]), shape[axis]
        if kind == "indices":
            own = tuple(n if rng.random() < 0.75 else 1 for n in batch[rng.choice([0, 0, -1]) :])
            key.append(draw_indices(rng, length, own if sound() else (7,), valid=sound()))
        elif kind == "mask":
            covered = shape[axis : axis + rng.choice([1, 1, 2, 4])]
            key.append(draw_mask(rng, covered if sound() else (length + 1,)))
            axis += key[-1].ndim - 1
            kinds = [k for k in kinds if k != "mask" or rng.random() < 0.1]
        elif kind == "int":
            key.append(rng.randrange(-length, length) if length and sound() else length)
        elif kind == "slice":
            key.append(draw_slice(rng, length))
        elif kind == "gap" and not gap:
            gap, skipped = True, rng.randint(0, len(shape) - axis)
            key += [..., *draw_tail(rng, shape[axis + skipped :], batch, bool(kinds))]
            break
        else:
            key.append(rng.random() < 0.8 if kind == "bool" else None)
            continue
        axis += 1
    return tuple(key) if sound() else (*key, 0, 0)


def draw_tail(rng, shape, batch, advanced):
    return [draw_indices(rng, n, batch) if advanced and rng.random() < 0.6 else draw_slice(rng, n) for n in shape]


def draw_value_shape(rng, shape, *, faults=True):
    kind = rng.random()
    if kind < 0.5:
        return shape
    if kind < 0.54 and faults and shape:
        return (*shape[:-1], shape[-1] + 2)
    return tuple(n if rng.random() < 0.6 else 1 for n in shape[rng.randint(0, len(shape)) :])


def disguise(rng, entry, kinds=("numpy", "stridex", "stridex", "view", "jax", "list")):
    """The same entry, as another of the types that users pass."""
    if type(entry) is int:
        return rng.choice([int, int, np.int64, xp.asarray])(entry)
    if not isinstance(entry, np.ndarray):
        return entry
    match rng.choice(kinds):
        case "stridex":
            return xp.asarray(entry)
        case "view":
            return xp.flip(xp.asarray(np.flip(entry).T)).T
        case "jax":
            return xp.asarray(entry).to_jax()
        case "list" if entry.size:
            return entry.tolist()
    return entry.copy()


@dataclass
class Scenario:
    rng: random.Random
    base: np.ndarray
    chain: list

    @classmethod
    def draw(cls, seed, shape=None, dtypes=DTYPES):
        rng = random.Random(seed)
        base = draw_values(rng, draw_shape(rng) if shape is None else shape, rng.choice(dtypes))
        scenario = cls(rng, np.array(base), [])
        for _ in range(rng.choice([0, 1, 1, 2, 2, 3])):
            scenario.chain.append(draw_view(rng, scenario.view(np, scenario.base).shape))
        return scenario

    def view(self, namespace, base):
        for step in self.chain:
            base = step(namespace, base)
        return base

    def value(self, shape, *, faults=True):
        """Something to write to a selection of `shape`: a Python scalar, or an array, at times of another dtype."""
        if self.rng.random() < 0.3:
            return self.rng.choice([77, True, 2.5 - 4j if self.base.dtype.kind == "c" else 2.5])
        dtype = self.rng.choice([self.base.dtype] * 3 + [np.int32])
        return np.array(draw_values(self.rng, draw_value_shape(self.rng, shape, faults=faults), dtype, start=100))


def outcome(function, *args):
    """The result, or the class of the error."""
    try:
        return function(*args)
    except (IndexError, ValueError, TypeError) as error:
        return next(kind for kind in (IndexError, ValueError, TypeError) if isinstance(error, kind))
