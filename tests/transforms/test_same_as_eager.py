"""What a view knows of itself, lists of traced values, and captured reads mean under jit what they mean eagerly."""

import warnings

import jax
import numpy as np
import pytest
from helpers import assert_same, count_compilations, counting
from jax import lax

import stridex as xp

pytestmark = pytest.mark.usefixtures("either_precision")

VIEWS = {
    "whole": lambda x: x,
    "slice": lambda x: x[2:5],
    "reshaped copy": lambda x: x.reshape(3, 4).T.reshape(2, 6)[1],
    "mask": lambda x: x[x > 3],
    "slice of a mask": lambda x: x[x > 3][1:],
    "broadcast": lambda x: xp.broadcast_to(x[1:4], (2, 3)),
}


def facts(v):
    base = v if v.base is None else v.base
    return str((v.base is None, v.strides, v.flags.writeable, base.shape, base.flags.writeable)), base + 0


@pytest.mark.parametrize("locked", [False, True])
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_an_argument_knows_its_base(view, locked):
    v = view(counting(12)[1])
    if locked and v.base is not None:
        v.base.flags.writeable = False
    (text, values), (expected_text, expected) = xp.jit(facts)(v), facts(v)
    assert text == expected_text
    assert_same(values, expected)
    assert xp.jit(lambda v: v.base)(v) is v.base


@pytest.mark.parametrize("view", [VIEWS[name] for name in ("slice", "reshaped copy", "broadcast")])
def test_a_result_knows_its_base(view):
    x = counting(12)[1]
    actual, expected = (facts(jit(lambda x: view(x * 2))(x)) for jit in (xp.jit, lambda f: f))
    assert actual[0] == expected[0]
    assert_same(actual[1], expected[1])


def test_a_flag_that_is_set_inside_stays_set():
    x = counting(3)[1]
    xp.jit(lambda x: setattr(x.flags, "writeable", False))(x)
    assert not x.flags.writeable


def test_stride_tricks_see_where_a_view_starts():
    x = counting(12)[1]
    windows = xp.jit(lambda v: xp.as_strided(v, (3, 2), (4, 4)))
    for start in (0, 8):
        assert_same(windows(x[start : start + 2]), np.float32([[0, 1], [1, 2], [2, 3]]) + start)
    for view in (x[9:11], x[x > 8][1:]):
        with pytest.raises(ValueError, match="would reach"):
            windows(view)
    overlap = xp.jit(lambda a, b: xp.jit(lambda a, b: str(xp.shares_memory(a, b)))(a, b))
    assert [overlap(x[:3], x[start : start + 3]) for start in (2, 3)] == ["True", "False"]


def test_a_returned_view_of_an_argument_compiles_once():
    (twin, x), tail = counting(4, 3), xp.jit(lambda row: row[1:])
    with count_compilations() as compilations:
        tails = [tail(x[i]) for i in range(4)]
    assert compilations.count == 1
    assert [t.tolist() for t in tails] == twin[:, 1:].tolist()


def with_lists(ns, x, i, j):
    x[[i, j]] = x[[j, i]]
    x[[[i], [0]], (j, 2)] += [[x[i, j], 1], (2.0, x[0, 0])]
    x[i] = [j, x[j, 0] * 2, 0]
    return ns.asarray([[x[0, 0], x[j, i]], [1, 2]], dtype=x.dtype) * (x[1, :2] + [x[2, 2], x[i, 0]])


@pytest.mark.parametrize("jit", [jax.jit, xp.jit, xp.jit(adopt=False)], ids=["jax", "stridex", "unadopted"])
def test_lists_of_traced_values(jit):
    twin, x = counting(3, 3)
    assert_same(jit(lambda x, i, j: with_lists(xp, x, i, j))(x, 2, 1), with_lists(np, twin, 2, 1))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint32])
@pytest.mark.parametrize("jit", [lambda f: f, xp.jit], ids=["eager", "jit"])
def test_a_python_int_in_a_list_key_does_not_take_its_neighbour_s_dtype(jit, dtype):
    twin, x = counting(400)
    pick = jit(lambda x, u, s: x[[[u, s], [300, -2]]])
    assert_same(pick(x, xp.asarray(dtype(2)), -4), twin[[[2, -4], [300, -2]]])
    if dtype is np.uint32:
        with pytest.raises(IndexError):
            xp.jit(pick, check_bounds=True)(x, xp.asarray(dtype(2**32 - 1)), -4)


def test_the_gradient_goes_through_a_list():
    def total(a):
        x = xp.zeros((2, 2))
        x[:] = [(a, 1), [a * a, xp.sin(0 * a)]]
        return xp.sum(x * [a, 1]).to_jax()

    assert jax.jit(jax.grad(total))(2.0) == 2 * 2 + 3 * 4


@pytest.mark.parametrize("counts", [(1, 3), (3, 1), (1, 1), (1, 0), (2, 2)])
def test_a_selection_of_one_broadcasts_on_either_side(counts):
    twin, x = counting(4)
    first, second = np.arange(2, 6) < 2 + counts[0], np.arange(3) >= 3 - counts[1]
    for actual, expected in zip(jitted_sums(x, first, second), sums(twin, first, second), strict=True):
        assert_same(actual, expected)


def sums(x, first, second):
    both = (x[first] + 1) * x[1:][second]
    spread = x[first & (x == 0)] + x[1:]
    target = x * 0
    target[x > 0] = spread
    return both.sum(), (x[1:][second] - x[first]).sum(), target


jitted_sums = xp.jit(sums)

REUSED = {
    "fori_loop": (lambda read: lambda _, c: c + read(), lambda body, c: lax.fori_loop(0, 1, body, c)),
    "scan": (lambda read: lambda c, _: (c + read(), None), lambda body, c: lax.scan(body, c, length=1)[0]),
    "cond": (lambda read: lambda c: c + read(), lambda body, c: lax.cond((c[0] == 0).to_jax(), body, body, c)),
    "jax.jit": (lambda read: jax.jit(lambda c: c + read()), lambda body, c: body(c)),
    "checkpoint": (lambda read: jax.checkpoint(lambda c: c + read()), lambda body, c: body(c)),
}


@pytest.mark.parametrize("read", [lambda g: g, lambda g: g.tolist()[0]], ids=["traced", "on the host"])
@pytest.mark.parametrize(("make_body", "run"), REUSED.values(), ids=REUSED)
def test_a_reused_body_does_not_hide_its_captures(make_body, run, read):
    captured, zeros = xp.zeros(2), xp.zeros(2)
    body = make_body(lambda: read(captured))
    run(body, zeros)
    captured[...] = 1
    function = xp.jit(lambda c: run(body, c))
    assert function(zeros).tolist() == [1, 1]
    captured[...] = 2
    assert function(zeros).tolist() == [2, 2]


@pytest.mark.parametrize(("make_body", "run"), REUSED.values(), ids=REUSED)
def test_a_body_that_is_reused_after_a_write_sees_it(make_body, run):
    @xp.jit
    def function(x):
        body, zeros = make_body(lambda: x), xp.zeros(2)
        before = run(body, zeros)
        x[0] = 5
        return before, run(body, zeros)

    assert [result.tolist() for result in function(xp.ones(2))] == [[1, 1], [5, 1]]


BY_VALUE = {
    "jit": lambda f, x: jax.jit(f)(x),
    "grad": lambda f, x: jax.grad(lambda x: f(x).sum().to_jax())(x),
    "jvp": lambda f, x: jax.jvp(f, (x,), (x,)),
    "vmap": lambda f, x: jax.vmap(f)(x[None]),
    "checkpoint": lambda f, x: jax.checkpoint(f)(x),
    "scan": lambda f, x: lax.scan(lambda _, row: (None, f(row)), None, x[None]),
    "cond": lambda f, x: lax.cond(True, f, f, x),
    "stridex.jit inside": lambda f, x: jax.jit(lambda x: xp.jit(f)(x))(x),
}


def forgotten(x):
    y = x * 2
    x[1:][0] = 5
    return y


def remembered(x):
    x[0] = 5
    y = jax.jit(lambda x: x + 1)(x)
    y[0] = 0  # not an argument
    return x[1:].sum() * x


@pytest.mark.parametrize("transform", BY_VALUE.values(), ids=BY_VALUE)
def test_a_write_that_nobody_will_see_warns(transform):
    with pytest.warns(xp.LostWriteWarning, match="stridex.jit") as caught:
        transform(lambda x: forgotten(x), xp.ones(2))
    assert caught[0].filename == __file__
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        transform(remembered, xp.ones(2))
        with pytest.raises(IndexError):
            transform(lambda x: (x.fill(0), x[9]), xp.ones(2))
    assert not caught
