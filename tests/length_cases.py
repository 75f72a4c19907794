"""What works on an array of run-time length. Each case takes a namespace, a vector `v` and a matrix `m` of 3 columns.

The two have one length. Their values are small multiples of a quarter, so that most answers are exact.
"""

import numpy as np

WEIGHTS = np.array([[1, -2], [0.5, 3], [2, 1]], np.float32)


def integers(v):
    return abs(v * 4).astype("int32") % 5


def added_at(ns, v):
    totals = ns.zeros(5, dtype=v.dtype)
    np.add.at(totals, integers(v), v)
    return totals


def folded_at(ns, v):
    counts = ns.ones(5, dtype="int32")
    np.bitwise_xor.at(counts, integers(v), integers(v) + 8)
    return counts


def written(key, value):
    def case(ns, v, m):
        target = m.copy()
        target[key(v)] = value(v, m)
        return target

    return case


def scattered(ns, v, m):
    table = ns.zeros((5, 3), dtype=m.dtype)
    table[integers(v)] = m
    return table


def updated(ns, v, m):
    m = m * 2
    m[:, 1] -= v
    m[1:] += m[:-1]
    m.T[0] *= 2
    return m


FAMILIES = {
    "elementwise": {
        "arithmetic": lambda ns, v, m: m * v[:, None] - 2 * m[:, ::-1],
        "functions": lambda ns, v, m: ns.where(v > 0, ns.sqrt(abs(v) + 1), ns.exp(v / 8)),
        "clip": lambda ns, v, m: ns.clip(m, -1.1, 2.1),
        "transposed": lambda ns, v, m: m.T + v,
        "like": lambda ns, v, m: ns.ones_like(m) + ns.full_like(v, 2)[:, None] * m,
        "updated": updated,
    },
    "casts": {
        "integers": lambda ns, v, m: m.astype("int8"),
        "truth": lambda ns, v, m: v.astype(bool),
        "parts": lambda ns, v, m: (v * (1 + 2j)).imag,
        "close": lambda ns, v, m: np.isclose(v, m[:, 0]),
    },
    "reductions": {
        "sum": lambda ns, v, m: m.sum(),
        "sum of rows": lambda ns, v, m: ns.sum(m, axis=1, keepdims=True),
        "prod": lambda ns, v, m: ns.prod(m / 4, axis=0),
        "mean": lambda ns, v, m: m.mean(axis=0),
        "var": lambda ns, v, m: ns.var(m, axis=0),
        "std": lambda ns, v, m: np.std(m, ddof=1),
        "max": lambda ns, v, m: ns.max(m, axis=0),
        "initial": lambda ns, v, m: np.min(v, initial=0.3, where=v > -2),
        "median": lambda ns, v, m: ns.median(m, axis=0),
        "quantile": lambda ns, v, m: ns.quantile(m, ns.asarray([0.25, 0.9], dtype=m.dtype), axis=1),
        "norm": lambda ns, v, m: np.linalg.norm(m) + np.linalg.norm(v, np.inf),
        "average": lambda ns, v, m: np.average(m, axis=0, weights=abs(v) + 1),
        "nan": lambda ns, v, m: ns.stack([f(m, axis=0) for f in (ns.nansum, ns.nanmean, ns.nanmax, ns.nanmedian)]),
        "nanvar": lambda ns, v, m: ns.nanvar(m),
        "fold": lambda ns, v, m: np.subtract.reduce(m),
    },
    "positions": {
        "argmax": lambda ns, v, m: ns.stack([ns.argmax(v), ns.argmin(m), ns.argmax(m.T), ns.nanargmin(v)]),
        "argmin along": lambda ns, v, m: ns.argmin(m, axis=0),
        "nanargmax": lambda ns, v, m: ns.nanargmax(m, axis=1),
        "truth": lambda ns, v, m: ns.stack([ns.any(v > 3), ns.all(v > -3), ns.count_nonzero(m) > 7]),
        "argsort": lambda ns, v, m: np.argsort(m, axis=0, stable=True),
        "search": lambda ns, v, m: ns.searchsorted(ns.arange(-2.0, 3.0), v) + ns.isin(v, ns.asarray([1.0, -2.0])),
    },
    "products": {
        "matmul": lambda ns, v, m: m @ ns.asarray(WEIGHTS),
        "vector": lambda ns, v, m: v @ m,
        "gram": lambda ns, v, m: m.T @ m,
        "pairs": lambda ns, v, m: m @ m.T,
        "dot": lambda ns, v, m: np.dot(v, v[::-1]) + ns.vecdot(v, v),
        "outer": lambda ns, v, m: np.outer(v, v[1:]),
        "einsum": lambda ns, v, m: ns.einsum("i,ij,ik->jk", v, m, m) + ns.einsum("...j,...j", m, m).sum(),
        "tensordot": lambda ns, v, m: ns.tensordot(m, m, axes=(0, 0)),
    },
    "running": {
        "cumsum": lambda ns, v, m: ns.cumsum(m, axis=0),
        "flat": lambda ns, v, m: ns.cumsum(m.T),
        "cumprod": lambda ns, v, m: ns.cumprod(v / 2),
        "initial": lambda ns, v, m: ns.cumulative_sum(m.T, axis=1, include_initial=True),
        "fold": lambda ns, v, m: np.maximum.accumulate(v),
    },
    "sorting": {
        "sort": lambda ns, v, m: ns.sort(v),
        "columns": lambda ns, v, m: ns.sort(m, axis=0),
        "rows": lambda ns, v, m: ns.sort(m),
        "by another": lambda ns, v, m: m[np.argsort(v, stable=True)],
        "along": lambda ns, v, m: ns.take_along_axis(m, np.argsort(m, axis=1, stable=True), axis=1),
    },
    "arranging": {
        "flip": lambda ns, v, m: ns.flip(m) - m,
        "concat": lambda ns, v, m: ns.concat([v, ns.ones(2, dtype=v.dtype), v[::-2]]),
        "concat columns": lambda ns, v, m: ns.concat([m, v[:, None]], axis=1),
        "concat across": lambda ns, v, m: ns.concat([m.T, m.T * 2], axis=1),
        "stack": lambda ns, v, m: ns.stack([v, m[:, 2]]),
        "reshape": lambda ns, v, m: (m * 2).reshape(-1) + m.ravel(),
        "column": lambda ns, v, m: v.reshape(-1, 1) * m,
    },
    "indexing": {
        "mask": lambda ns, v, m: m[v > 0.1],
        "masks": lambda ns, v, m: (w := v[v > -2.1])[w < 2.1],
        "element mask": lambda ns, v, m: m[m > 0.1],
        "column mask": lambda ns, v, m: m.T[:, v < 0.1],
        "ends": lambda ns, v, m: m[0] * v[-1],
        "list": lambda ns, v, m: m[[0, -1, 0], 1:],
        "slices": lambda ns, v, m: m[1:-1][::-1][:3],
        "as an index": lambda ns, v, m: ns.arange(5.0, dtype=v.dtype)[integers(v)] * v,
        "beside a mask": lambda ns, v, m: m[v > 0.1, integers(v[v > 0.1]) % 3],
        "add.at": lambda ns, v, m: added_at(ns, v),
        "scatter": scattered,
        "mask written": written(lambda v: v > 0.1, lambda v, m: m[v > 0.1] * 3),
        "mask filled": written(lambda v: (v > 0.1, 1), lambda v, m: 7),
        "columns written": written(lambda v: np.s_[:, [2, 0]], lambda v, m: v[:, None]),
        "slice written": written(lambda v: np.s_[:-1], lambda v, m: m[:0:-1]),
    },
    "counting": {
        "nonzero": lambda ns, v, m: ns.stack(ns.nonzero(m > 0)),
        "unique": lambda ns, v, m: ns.concat(ns.unique_all(integers(v))[:2]),
        "unique counts": lambda ns, v, m: np.unique(m, return_counts=True)[1],
        "inverse": lambda ns, v, m: ns.unique_inverse(m.T).inverse_indices,
        "bincount": lambda ns, v, m: ns.bincount(integers(v).astype("uint8"), minlength=2),
        "weights": lambda ns, v, m: ns.bincount(integers(v).astype("int8"), v),
        "xor.at": lambda ns, v, m: folded_at(ns, v),
    },
}
WITHOUT_GRADIENT = ("casts", "positions", "counting")


def draw(length, seed=0, dtype=np.float32):
    rng = np.random.default_rng(seed)
    return (rng.integers(-16, 17, shape).astype(dtype) / 4 for shape in (length, (length, 3)))


def assert_close(actual, expected, name=""):
    """Whatever the default dtypes are."""
    expected = np.asarray(expected)
    assert (actual.shape, actual.dtype.kind) == (expected.shape, expected.dtype.kind), name
    np.testing.assert_allclose(actual.to_numpy(), expected, rtol=2e-5, atol=2e-5, err_msg=name)
