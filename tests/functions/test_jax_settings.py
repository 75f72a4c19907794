"""Every public function under JAX's strict promotion, its meshes and its matmul precision.

A slice runs by default. STRIDEX_HEAVY_TESTS=1 runs every call of `benchmarks/calls.py`.
"""

import contextlib
import os
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType

import stridex as xp
from benchmarks.calls import cases
from stridex._lowering import blocks

CASES = {case.name: case for case in cases(4)}
HEAVY = bool(os.environ.get("STRIDEX_HEAVY_TESTS"))


def chosen(names):
    return list(CASES) if HEAVY else re.split(r",\s*", names)


@contextlib.contextmanager
def strict():
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        yield


def mesh(axis_type):
    return jax.set_mesh(jax.make_mesh((4,), ("rows",), axis_types=(axis_type,)))


def by_rows(values):
    """Split over the mesh that is set, where the first axis allows it."""
    spec = jax.P("rows") if values.ndim and len(values) % 4 == 0 else jax.P()
    return xp.asarray(values, device=jax.NamedSharding(jax.sharding.get_mesh(), spec))


SETTINGS = {
    "strict": (strict, xp.asarray),
    "auto mesh": (lambda: mesh(AxisType.Auto), xp.asarray),
    "explicit mesh": (lambda: mesh(AxisType.Explicit), xp.asarray),
    "sharded on an auto mesh": (lambda: mesh(AxisType.Auto), by_rows),
    "sharded on an explicit mesh": (lambda: mesh(AxisType.Explicit), by_rows),
}


@pytest.fixture(autouse=True)
def as_users_have_it():
    with jax.enable_x64(False):
        yield


def leaves(value):
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, list | tuple) else [value]


def outcome(case, load):
    """All that a call leaves behind: its results, then its array arguments."""
    arguments = []

    def keep(values):
        arguments.append(load(values))
        return arguments[-1]

    return leaves([case.call.bind(case.function, keep)(), arguments])


def on_host(value):
    value = value.start_indices if isinstance(value, xp.Lowering) else value
    return np.asarray(value) if isinstance(value, xp.Array | jax.Array) else value


@pytest.mark.parametrize("setting", [name for name in SETTINGS if HEAVY or name != "auto mesh"])
@pytest.mark.parametrize("name", chosen("stridex.linalg.solve, numpy.median, numpy.histogram, Array.__iadd__"))
def test_the_answer_does_not_depend_on_the_setting(name, setting):
    context, load = SETTINGS[setting]
    expected = [on_host(value) for value in outcome(CASES[name], xp.asarray)]
    with context():
        found = [on_host(value) for value in outcome(CASES[name], load)]
    if load is by_rows and name in ("stridex.explain", "stridex.lower"):  # a sharded array is lowered in its own way
        found, expected = found[1:], expected[1:]
    for ours, theirs in zip(found, expected, strict=True):
        if isinstance(theirs, np.ndarray):
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5, strict=True)
        else:
            assert ours == theirs


def programs(name):
    """The text of a call's program and of its gradient's, as far as it can be traced and differentiated."""
    case, hosts = CASES[name], []
    case.call.bind(case.function, hosts.append)
    inexact = [values for values in hosts if values.dtype.kind in "fc"]

    def results(inputs):
        traced = iter(inputs)
        found = outcome(case, lambda values: xp.asarray(next(traced) if values.dtype.kind in "fc" else values))
        return [x.to_jax() for x in found if isinstance(x, xp.Array) and x.dtype.kind in "fc"]

    def gradient(inputs):
        outputs, pull_back = jax.vjp(results, inputs)
        return pull_back([jnp.ones_like(output) for output in outputs])

    texts = []
    with contextlib.suppress(xp.DataDependentShapeError, jax.errors.JAXTypeError, NotImplementedError):
        for function in (results,) if "betainc" in name else (results, gradient):  # JAX has none for its a and b
            texts.append(jax.jit(function).lower(inexact).as_text())
    return texts


WITH_RULES = """stridex.pow, stridex.pow (complex), stridex.remainder, stridex.nextafter,
    stridex.acos (complex), stridex.linalg.pinv, numpy.logaddexp"""


@pytest.mark.parametrize("name", chosen(WITH_RULES))
def test_strict_promotion_changes_no_program_and_no_gradient(name):
    """A rule for a derivative is traced after its kernel, under whatever is set by then."""
    with strict():
        found = programs(name)
    assert found == programs(name)
    assert HEAVY or len(found) == 2


@pytest.mark.parametrize("axis_type", [AxisType.Auto, AxisType.Explicit])
@pytest.mark.parametrize("name", chosen("stridex.pow, stridex.linalg.qr, stridex.stack (many views)"))
def test_what_has_a_gradient_has_one_on_a_mesh(name, axis_type):
    with mesh(axis_type):
        found = programs(name)
    assert len(found) == (len(programs(name)) if HEAVY else 2)


@pytest.mark.parametrize("setting", ["strict", "sharded on an explicit mesh", *["explicit mesh"] * HEAVY])
def test_reduction_by_blocks_and_its_gradient(setting, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCKS_FROM", 100)
    monkeypatch.setattr(blocks, "_BLOCK", 50)
    context, load = SETTINGS[setting]
    with context():
        x = load(np.ones(40, np.float32))
        slope = jax.jit(jax.grad(lambda x: xp.sliding_window_view(x, 8).sum().to_jax()))(x)
    np.testing.assert_array_equal(slope, np.convolve(np.ones(33), np.ones(8)))


def precisions(texts):
    """The precisions that the products in the programs ask for."""
    lines = [line for text in texts for line in text.splitlines() if re.search(r"\.(dot_general|convolution)\b", line)]
    return {found for line in lines for found in re.findall(r"\b(?:DEFAULT|HIGH|HIGHEST)\b", line) or ["DEFAULT"]}


CONTRACTING = """stridex.matmul, stridex.vecdot, stridex.einsum, stridex.linalg.pinv, stridex.linalg.matrix_power,
    stridex.linalg.qr, numpy.cov, numpy.convolve, numpy.linalg.lstsq, numpy.linalg.multi_dot"""


@pytest.mark.parametrize("name", chosen(CONTRACTING))
def test_every_contraction_has_the_highest_precision(name):
    found = precisions(programs(name))
    assert found == {"HIGHEST"} or (HEAVY and not found)


@pytest.mark.parametrize("name", chosen(CONTRACTING))
def test_a_precision_that_the_user_sets_stands(name):
    """JAX itself insists on the highest in `pinv` and `lstsq`, and in the derivatives of factorisations."""
    with jax.default_matmul_precision("high"):
        texts = programs(name)
    assert precisions(texts) <= {"HIGH", "HIGHEST"}
    if not re.search("pinv|lstsq|polyfit", name):
        assert precisions(texts[:1]) <= {"HIGH"}
