"""JAX's functions inside `stridex.jit`, and JAX's stages and pickles around it."""

import pickle
import subprocess
import sys

import cloudpickle
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import count_compilations
from jax import lax

import stridex as xp

pytestmark = pytest.mark.usefixtures("either_precision")

TABLE = jnp.arange(5.0, dtype=jnp.float32)


def total_of(values):
    total = jnp.float32(0)
    for value in values:
        total = total + value
    return total


USES = {
    "lax": lambda a, dt, n: lax.sin(dt) + lax.cos(dt * 2),
    "lax on an array": lambda a, dt, n: lax.sin(a * 2),
    "loop": lambda a, dt, n: lax.fori_loop(0, n, lambda i, c: c + dt * TABLE[i], jnp.float32(0)),
    "scan": lambda a, dt, n: lax.scan(lambda c, v: (jnp.sin(c) + v, None), a, TABLE)[0],
    "table": lambda a, dt, n: TABLE[n] + TABLE.at[n].set(dt).sum(),
    "weak": lambda a, dt, n: dt * TABLE.astype(jnp.float16) + n,
    "key": lambda a, dt, n: jax.random.normal(jax.random.key(n), (2,)),
    "grad": lambda a, dt, n: jax.grad(lambda t: jnp.sin(t) * dt)(dt),
    "rows": lambda a, dt, n: total_of(TABLE * dt),
    "python loop": lambda a, dt, n: sum(TABLE[i] for i in range(3)) * dt,
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_jax_takes_the_arguments(use):
    function, a = xp.jit(use), np.ones(2, np.float32)
    found, expected = function(a, 0.5, 2), use(a, 0.5, 2)
    assert isinstance(found, jax.Array) and found.dtype == expected.dtype
    np.testing.assert_allclose(found, expected, rtol=1e-6)
    with count_compilations() as compilations:
        function(a, 0.25, 3)
    assert not compilations.count


def test_a_number_that_jax_needs_is_compiled_for():
    function = xp.jit(lambda n: jax.jit(jnp.zeros, static_argnums=0)(n).size + jnp.ones(n).size)
    assert [function(2), function(3)] == [4, 6]


def test_an_argument_has_its_own_type():
    def types(a, dt, x):
        return isinstance(a, np.ndarray), type(dt) is float, isinstance(x, np.ndarray), hasattr(dt, "shape")

    assert xp.jit(types)(np.ones(2), 0.5, xp.ones(2)) == (True, True, False, False)


def test_numpy_computes_with_its_own_dtypes():
    def function(a, n):
        return a.sum(), (a / 3)[0], np.power(10, n + 9), np.log2(2**29 + n)

    a = np.full(3, 2**30, np.int32)
    assert [each.item() for each in xp.jit(function)(a, 1)] == pytest.approx(function(a, 1), rel=1e-14)


def test_stages_of_an_outer_transform_are_its_own():
    loss, x = xp.jit(lambda x: jnp.sum(x * x)), jnp.arange(3.0)
    slope = jax.jit(jax.grad(loss))
    assert slope.lower(x).compile()(x).tolist() == [0, 2, 4]
    assert slope.eval_shape(x).shape == slope.trace(x).out_info.shape == (3,)
    assert jax.export.export(slope)(x).call(x).tolist() == [0, 2, 4]
    assert jax.grad(xp.jit(lambda t: t * t))(3.0) == 6


@pytest.mark.parametrize(("platform", "sorts"), [("cpu", False), ("cuda", True)])
def test_export_is_for_the_platform_that_it_names(platform, sorts):
    @xp.jit(check_bounds=False)
    def fill(x, rows, values):
        for i in range(4):
            x[rows] = values + i
        return x

    exported = jax.export.export(jax.jit(fill), platforms=[platform])(xp.zeros(9), xp.asarray([1, 1]), xp.ones(2))
    assert ("stablehlo.sort" in exported.mlir_module()) == sorts


@xp.jit
def double(x):
    x *= 2


def test_pickles_after_a_call():
    scale, x = 3, xp.ones(1)
    local = xp.jit(lambda x: x * scale)
    double(x), local(x)
    assert pickle.loads(pickle.dumps(double)) is double
    assert pickle.loads(cloudpickle.dumps(local))(x).tolist() == [6]


SCRIPT = """
import cloudpickle, pickle, sys, stridex as xp
@xp.jit
def total(x, n):
    return x.sum() if n == 0 else total(x, 0) + 1
total(xp.ones(2), 0)
assert pickle.loads(pickle.dumps(total))(xp.ones(2), 0) == 2
sys.stdout.buffer.write(cloudpickle.dumps(total))
"""


def test_a_script_s_function_goes_to_another_process(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    stored = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, check=True).stdout
    assert pickle.loads(stored)(xp.ones(3), 1) == 4
