"""What must not cost more as arrays grow, or grow in number: seen in compiled programs, not on a clock."""

import jax
import numpy as np
import pytest
from helpers import assert_same, count_compilations
from namespace_cases import assert_close, compare, sample
from numpy.lib.stride_tricks import sliding_window_view as windows

import stridex as xp
from stridex._array import view_of
from stridex._lowering import blocks

TABLE = sample((200, 6), np.float32)
CUTS = np.sort(np.random.default_rng(0).integers(0, 200, 70)).tolist()

# Each takes a namespace and a matrix; then comes the most kernels that it may need.
JOINS = {
    "rows": (lambda ns, x: ns.stack(list(x)), 1),
    "reversed rows as columns": (lambda ns, x: ns.stack(list(x[::-1, ::-2]), axis=1), 1),
    "one row again and again": (lambda ns, x: ns.stack([x[3]] * 50), 1),
    "elements": (lambda ns, x: ns.stack([x[i, i % 6, ...] for i in range(200)]), 1),
    "many lengths": (lambda ns, x: ns.concat(np.split(x, CUTS)[::-1]), 1),
    "many widths": (lambda ns, x: ns.concat(np.split(x.T[1:], CUTS, axis=1), axis=1), 1),
    "vstack": (lambda ns, x: np.vstack(list(x[1:])), 1),
    "two dtypes in turn": (lambda ns, x: ns.concat([r for two in zip(x, x > 0, strict=True) for r in two]), 3),
    "separate arrays": (lambda ns, x: ns.stack([row.copy() for row in x], axis=1), 4),
    "views of separate arrays": (lambda ns, x: ns.concat([row.copy()[i % 7 :] for i, row in enumerate(x)]), 5),
    "rows and columns": (lambda ns, x: ns.stack([x[0]] * 32 + [x[:6, 1]]), 3),
    "flattened": (lambda ns, x: ns.concat([x[:2, :2].copy()] * 64, axis=None), 3),
}


@pytest.mark.parametrize("name", JOINS)
def test_many_parts_are_joined_by_few_kernels(name):
    join, kernels = JOINS[name]
    x = xp.asarray(TABLE)
    with count_compilations() as compiled:
        joined = join(xp, x)
    assert compiled.count <= kernels
    assert_same(joined, join(np, TABLE))
    assert not xp.shares_memory(joined, x)


def test_joining_many_views_is_one_step_under_a_trace():
    def loss(x, i):
        first, second = x.reshape(4, 50, 6)[i], x.reshape(8, 25, 6)[i + 1]
        return xp.sum(xp.stack([*first, *second] * 40) * np.float32(np.arange(3000) % 75)[:, None]).to_jax()

    lowered = jax.jit(jax.value_and_grad(loss)).lower(xp.asarray(TABLE), 2)
    assert len(lowered.as_text().splitlines()) < 400
    expected = np.zeros_like(TABLE)
    expected[[*range(100, 150), *range(75, 100)]] = 40 * np.arange(75)[:, None]
    value, slope = lowered.compile()(xp.asarray(TABLE), 2)
    assert_same(slope, expected)
    assert float(value) == pytest.approx(np.sum(expected * TABLE), rel=1e-3)


VIEWS = {
    "windows": lambda x: windows(x.reshape(-1), 50),
    "reversed windows of a column": lambda x: windows(x[::-1, 2], 30)[3:, ::-2],
    "2-d windows": lambda x: windows(x, (9, 3)),
    "broadcast": lambda x: np.broadcast_to(x[:, None], (7, 200, 3, 6)),
}
REDUCTIONS = [
    ("sum", "windows", {"axis": 1}),
    ("sum", "broadcast", {"axis": (0, 1)}),
    ("prod", "broadcast", {"axis": 2, "keepdims": True}),
    ("mean", "2-d windows", {}),
    ("max", "2-d windows", {"axis": (2, 3)}),
    ("min", "windows", {"axis": 0, "keepdims": True}),
    ("var", "2-d windows", {"correction": 1}),
    ("std", "broadcast", {"axis": (0, 3), "correction": 2}),
    ("std", "reversed windows of a column", {"axis": 1}),
    ("argmax", "reversed windows of a column", {"axis": 1}),
    ("count_nonzero", "broadcast", {"axis": (1, 2)}),
    ("all", "windows", {}),
]


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCKS_FROM", 1000)
    monkeypatch.setattr(blocks, "_BLOCK", 700)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(("name", "view", "options"), REDUCTIONS)
def test_reduction_by_blocks_matches_numpy(name, view, options):
    values = np.where(TABLE > 2, 0, TABLE)
    repeating = VIEWS[view](xp.asarray(values))
    assert blocks.needs_blocks(view_of(repeating).layout)
    assert_close(getattr(xp, name)(repeating, **options), getattr(np, name)(VIEWS[view](values), **options), ulps=64)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    "product",
    [
        lambda ns, x: x[:40, 0] @ windows(x[:, 1], 40).T,
        lambda ns, x: ns.tensordot(windows(x, (9, 3)), x[:9, :3].T, ((2, 3), (1, 0))),
        lambda ns, x: ns.vecdot(windows(x, 40, axis=0), x[:40, 0]),
    ],
    ids=["matmul", "tensordot", "vecdot"],
)
def test_windows_times_weights_matches_numpy(product):
    compare(product, sample((200, 6), np.complex64), ulps=64)


@pytest.mark.usefixtures("small_blocks")
def test_masked_reduction_by_blocks_matches_numpy():
    compare(lambda _, x: np.sum(windows(x[:, 0], 40), axis=1, where=x[:40, 1] > 0), TABLE, ulps=64)


@pytest.mark.usefixtures("small_blocks")
def test_gradient_by_blocks_at_a_traced_position():
    def loss(x, i):
        return xp.sum(windows(x.T[i], 40).mean(axis=1) ** 2).to_jax()

    expected = np.zeros_like(TABLE)
    expected[:, 4] = np.convolve(2 * windows(TABLE[:, 4], 40).mean(axis=1), np.full(40, 1 / 40))
    assert_close(jax.jit(jax.grad(loss))(xp.asarray(TABLE), 4), expected, ulps=64)


@pytest.mark.parametrize(
    "reduction",
    [
        lambda x: windows(x.reshape(-1), 250).sum(axis=1),
        lambda x: windows(x.reshape(-1), 250).sum(axis=1, where=x[0, :250] > 0),
        lambda x: windows(x, (16, 16)).var(),
        lambda x: xp.max(xp.broadcast_to(x, (250, 1000, 1000)), axis=0),
        lambda x: xp.linalg.vector_norm(windows(x, 250, axis=0), axis=-1),
        lambda x: windows(x.reshape(-1), 250) @ x[0, :250],
        jax.grad(lambda x: windows(x, (16, 16)).max(axis=(2, 3)).sum().to_jax()),
    ],
    ids=["sum", "masked sum", "var of all", "broadcast", "norm", "matmul", "gradient"],
)
def test_repeated_elements_are_not_written_out(reduction):
    x = jax.ShapeDtypeStruct((1000, 1000), np.float32)
    compiled = jax.jit(lambda x: reduction(xp.asarray(x))).lower(x).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 8 * 4 * x.size
