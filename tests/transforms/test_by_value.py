"""Arrays under JAX's own transforms, which take them by value."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from helpers import assert_same, counting
from jax import lax

import stridex as xp

pytestmark = pytest.mark.usefixtures("either_precision")


def step(i, x):
    x[i] += x[i - 1]
    return x


@jax.custom_vjp
def custom(x):
    return step(2, step(1, x))


custom.defvjp(lambda x: (custom(x), None), lambda _, cotangent: (step(0, cotangent),))

LOOPS = {
    "fori_loop": lambda x: lax.fori_loop(1, 3, step, x),
    "scan": lambda x: lax.scan(lambda x, i: (step(i, x), None), x, xp.arange(1, 3))[0],
    "while_loop": lambda x: lax.while_loop(lambda c: c[0] < 3, lambda c: (c[0] + 1, step(*c)), (1, x))[1],
    "cond": lambda x: lax.cond((x[0, 0] < 1).to_jax(), lambda x: step(2, step(1, x)), lambda x: x, x),
    "checkpoint": jax.checkpoint(lambda x: step(2, step(1, x))),
    "vmap": jax.vmap(lambda x: step(2, step(1, x)), 1, 1),
    "jvp": lambda x: jax.jvp(lambda x: step(2, step(1, x)), (x,), (x,))[1],
    "custom_vjp": custom,
}


@pytest.mark.parametrize("outer", [lambda f: f, jax.jit, xp.jit], ids=["eager", "jax.jit", "stridex.jit"])
@pytest.mark.parametrize("loop", LOOPS.values(), ids=LOOPS)
def test_the_result_has_the_writes_and_the_argument_does_not(loop, outer):
    twin, x = counting(3, 4)
    assert_same(outer(loop)(x), np.cumsum(twin, axis=0))
    assert_same(x, twin)


@pytest.mark.parametrize("name", ["fori_loop", "scan", "cond", "checkpoint", "vmap"])
def test_grad_through(name):
    gradient = jax.grad(lambda x: xp.sum(LOOPS[name](x)).to_jax())(counting(3, 4)[1])
    assert_same(gradient, np.repeat(np.float32([[3], [2], [1]]), 4, axis=1))


def test_custom_vjp_may_write_to_its_cotangent():
    assert_same(jax.grad(lambda x: xp.sum(custom(x)).to_jax())(counting(3)[1]), np.float32([2, 1, 1]))


def test_a_view_enters_as_its_values():
    twin, x = counting(3, 4)
    assert_same(jax.jit(lambda v: v)(x.T[::-2]), twin.T[::-2])
    np.testing.assert_array_equal(jnp.negative(x[1]), -twin[1])


def test_eval_shape_and_host_leaves():
    twin, x = counting(3, 4)
    abstract = jax.eval_shape(lambda x: step(1, x).T, x)
    assert (abstract.shape, abstract.dtype) == ((4, 3), xp.float32)
    assert_same(step(1, jax.device_get(x)), step(1, twin))


def test_optax_update():
    params = {"table": counting(3, 4)[1]}
    optimizer = optax.sgd(0.5, momentum=0.9)

    @jax.jit
    def train(params, state):
        gradients = jax.grad(lambda p: xp.sum(p["table"][[0, 0]]).to_jax())(params)
        updates, state = optimizer.update(gradients, state)
        return optax.apply_updates(params, updates), state

    expected = counting(3, 4)[0]
    expected[0] -= 1
    assert_same(train(params, optimizer.init(params))[0]["table"], expected)


@pytest.mark.parametrize(
    "transform",
    [
        lambda f: jax.jit(f)(1.0),
        lambda f: jax.grad(f)(1.0),
        lambda f: jax.vmap(f)(jnp.ones(2)),
        lambda f: jax.checkpoint(f)(1.0),
        lambda f: lax.fori_loop(0, 2, lambda _, c: f(c), 1.0),
        lambda f: lax.cond(True, f, f, 1.0),
    ],
)
@pytest.mark.parametrize("write", [lambda x: x.__setitem__(0, 9), lambda x: x.__iadd__(1)])
def test_a_write_to_a_captured_array_is_refused(transform, write):
    twin, x = counting(3)

    def function(value):
        write(x)
        return value

    with pytest.raises(xp.TraceError, match="Pass it as an argument"):
        transform(function)
    assert_same(x, twin)


def test_an_inner_loop_cannot_write_to_the_outer_trace_s_array():
    def function(x):
        lax.fori_loop(0, 2, lambda i, _: x.__setitem__(i, 0), None)

    with pytest.raises(xp.TraceError, match="loop carry"):
        jax.jit(function)(counting(3)[1])


def test_a_captured_read_survives_later_writes():
    twin, x = counting(3)
    frozen = jax.jit(lambda c: x * c)
    frozen(2)
    x[0] = 9
    assert_same(frozen(2), twin * 2)


def test_an_escaped_array_says_so():
    escaped = []
    with jax.check_tracer_leaks(False):
        jax.jit(lambda x: escaped.append(x + 1))(counting(3)[1])
    for use in (lambda x: x + 1, np.asarray, lambda x: x.__setitem__(0, 1), xp.jit(strict=True)(lambda x: x)):
        with pytest.raises(xp.TraceError, match="escaped"):
            use(escaped[0])


def test_constants_stay_concrete_under_a_trace():
    twin, x = counting(3)
    assert_same(jax.jit(lambda x: x[xp.asarray([True, False, True])])(x), twin[::2])
    with pytest.raises(IndexError, match="index 3"):
        jax.jit(lambda x: x[[0, 3]])(x)


def test_jvp_may_return_a_view():
    twin, x = counting(3, 4)
    for result in jax.jvp(lambda x: (x.T[::2], x[xp.argmax(x[:, 0])]), (x,), (x,)):
        assert_same(result[0], twin.T[::2])
        assert_same(result[1], twin[2])


def test_no_tracer_leaks():
    def function(x, i):
        x[i][::2] = xp.asarray([1, 2], dtype=xp.int32)
        x[x > 3] += 1
        return xp.sum(LOOPS["scan"](x)).to_jax()

    x = counting(3, 4)[1]
    expected = jax.grad(function)(x, 1)
    with jax.checking_leaks():  # a check would take a callback, for which JAX reports a tracer of its own
        assert_same(xp.jit(jax.grad(xp.jit(function)), check_bounds=False)(x, 1), expected)


def test_jacobians_and_tree_maps_give_usable_arrays():
    twin, x = counting(3)
    assert_same(jax.hessian(lambda x: xp.sum(x * x * x).to_jax())(x) + 0, np.diag(6 * twin))
    assert_same(jax.jacrev(lambda x: x[::-1])(x) + 0, np.eye(3, dtype=np.float32)[::-1])
    assert_same(jax.tree.map(xp.ones_like, {"w": x})["w"] + x, twin + 1)
