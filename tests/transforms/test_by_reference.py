"""stridex.jit, which takes arrays by reference."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_same, count_compilations, counting

import stridex as xp
from stridex._array import view_of
from stridex._lowering.strategy import force

pytestmark = pytest.mark.usefixtures("either_precision")


def shift(target, source):
    target[...] = source
    target[0] += source[-1]


def test_arguments_that_alias_outside_alias_inside():
    twin, x = counting(4, 3)
    jitted = xp.jit(shift)
    for pick in (lambda a: (a[1:], a[:-1]), lambda a: (a, a), lambda a: (a.T[::-1, 0], a[2])):
        shift(*pick(twin))
        jitted(*pick(x))
        assert_same(x, twin)


def test_offsets_are_run_time_arguments():
    twin, x = counting(6, 4)
    jitted = xp.jit(shift)
    with count_compilations() as compilations:
        for i in range(5):
            jitted(x[i + 1, i % 2 : i % 2 + 3], x[i, :3])
            shift(twin[i + 1, i % 2 : i % 2 + 3], twin[i, :3])
    assert compilations.count == 1
    assert_same(x, twin)


def test_returned_views_alias():
    twin, x = counting(4, 3)

    @xp.jit
    def views(part, i):
        fresh = part * 2
        return part, part[i, ::-1], fresh, fresh.T

    part = x[1:]
    same, row, fresh, transposed = views(part, -2)
    assert same is part
    assert row.base is x
    row[0] = -1
    transposed[0] = 0
    doubled = twin[1:] * 2
    twin[2, -1], doubled[:, 0] = -1, 0
    assert_same(x, twin)
    assert_same(fresh, doubled)


def test_only_written_storages_are_donated():
    (_, target), (_, source) = counting(4, 3), counting(4, 3)
    held = target.to_jax()
    jitted = xp.jit(shift)
    jitted(target, source)
    written, read = view_of(target).storage.buffer, view_of(source).storage.buffer
    jitted(target, source)
    assert written.is_deleted()
    assert view_of(source).storage.buffer is read
    np.testing.assert_array_equal(held, counting(4, 3)[0])


def test_keywords_pytrees_and_static_arguments():
    counts = []

    @xp.jit(static_argnums=1, static_argnames="scale")
    def update(state, count, scale=1, *, extra):
        counts.append(count)
        state["x"][:count] = scale * extra[0]
        return {"count": count + extra[0]}

    twin, x = counting(4)
    assert update({"x": x}, 2, 3, extra=[5.0])["count"] == 7
    update({"x": x}, 2, 3, extra=[6.0])
    update({"x": x}, count=1, scale=2, extra=[1.0])
    twin[:2] = 2, 18
    assert_same(x, twin)
    assert counts == [2, 2, 1]
    with pytest.raises(TypeError, match="hashable"):
        update({"x": x}, [2], extra=[1.0])
    with pytest.raises(ValueError, match="not among"):
        xp.jit(shift, static_argnames="nothing")


def test_nesting_and_composition():
    square = xp.jit(lambda row: row.__imul__(row))

    def loss(x):
        square(x[1])
        return xp.sum(x).to_jax()

    twin, x = counting(2, 3)
    gradient = np.stack([np.ones(3, np.float32), 2 * twin[1]])
    assert_same(jax.grad(loss)(x), gradient)
    assert_same(xp.jit(jax.grad(loss))(x), gradient)
    assert_same(jax.vmap(square)(x), twin**2)
    assert_same(x, twin)
    xp.jit(loss)(x)
    twin[1] **= 2
    assert_same(x, twin)
    with pytest.raises(xp.TraceError, match="captured"):
        jax.jit(lambda: square(x))()


def test_a_call_that_raises_has_done_what_came_before():
    def function(x):
        x[0] = 9
        x[7] = 9

    twin, x = counting(3)
    with pytest.raises(ValueError, match="read-only"):
        xp.jit(function)(xp.broadcast_to(x, (9, 3)))
    with pytest.raises(IndexError):
        xp.jit(function, check_bounds=True)(x)
    assert_same(x, twin)
    with pytest.raises(IndexError):
        xp.jit(function)(x)
    twin[0] = 9
    assert_same(x, twin)


def test_an_outer_array_is_read_at_each_call():
    twin, table = counting(3)
    inner = xp.jit(lambda c: table * c)
    outer = xp.jit(lambda c: inner(c) + 1)
    by_value = xp.jit(lambda c: c * float(table[...].to_numpy()[1]))
    for value in (1, 7):
        table[1] = twin[1] = value
        assert_same(inner(2), twin * 2)
        assert_same(outer(2), twin * 2 + 1)
        assert by_value(2) == 2 * value


def test_an_outer_array_may_be_an_argument_too():
    twin, x = counting(3)
    xp.jit(lambda y: shift(y, x[::-1]))(x)
    shift(twin, twin[::-1])
    assert_same(x, twin)


def test_scalars_rebind_inside_too():
    x = counting(3)[1]
    first = x[1]
    assert xp.jit(lambda t: t.__iadd__(1))(first) == 2
    assert first == 1


def test_without_jit():
    twin, x = counting(4, 3)
    with jax.disable_jit():
        xp.jit(shift)(x[1:], x[:-1])
        copy = x.copy()
    shift(twin[1:], twin[:-1])
    x[0] = 0
    assert_same(copy, twin)


def test_jax_arrays_serve_as_index_and_value():
    twin, x = counting(4)
    xp.jit(lambda x, i, v: x.__setitem__(i, jnp.sqrt(v)))(x, jnp.array([3, 0]), jnp.array([81.0, 64.0]))
    twin[[3, 0]] = 9, 8
    assert_same(x, twin)


def test_python_control_flow_works_without_jit():
    x = counting(3)[1]
    with jax.disable_jit():
        xp.jit(lambda x: x.fill(7) if x[0] == 0 else None)(x[:2])
    assert x.tolist() == [7, 7, 2]


def test_a_negative_static_argument_counts_from_the_last_one_passed():
    assert xp.jit(lambda x, *rest: x[: rest[-1]], static_argnums=-1)(counting(3)[1], 5.0, 2).shape == (2,)


@pytest.mark.parametrize("platform", ["cpu", "gpu"])
@pytest.mark.parametrize("pick", [lambda x, mask: x[mask], lambda x, mask: x[xp.nonzero(mask)]])
def test_an_outer_mask_is_read_at_each_call(pick, platform):
    x, mask = counting(3)[1], xp.asarray([True, False, False])
    function = xp.jit(lambda x: pick(x, mask))
    with force(platform=platform):
        assert function(x).tolist() == [0]
        mask[:] = [False, False, True]
        assert function(x).tolist() == [2]


def test_a_constant_that_was_kept_may_be_changed():
    kept = {}

    @xp.jit
    def function(c):
        local = xp.asarray([1.0])
        local += c
        return kept.setdefault("table", xp.asarray([2.0])) * local

    assert function(1.0) == function(1.0) == 4
    kept["table"][0] = 3
    assert function(1.0) == 6


def test_a_returned_view_of_an_outer_array_aliases_it():
    table = counting(3)[1]
    xp.jit(lambda: table[1:])()[0] = 9
    assert table.tolist() == [0, 9, 2]


def test_an_inner_bounds_check_protects_the_outer_call_s_arguments():
    inner = xp.jit(lambda x, i: x.__setitem__(i, 1), check_bounds=True)
    twin, x = counting(3)
    with pytest.raises(IndexError, match="index 9"):
        xp.jit(lambda x, i: inner(x, i))(x, 9)
    assert_same(x, twin)
