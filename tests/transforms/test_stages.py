"""What stridex.jit shares with jax.jit: the stages ahead of time, the options, and the names in messages."""

import logging

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_same, count_compilations, counting

import stridex as xp
from stridex._transforms import program

pytestmark = pytest.mark.usefixtures("either_precision")


def store(state, i, count=1):
    state["table"][i, :count] = state["scale"]
    state["scale"] *= 2
    return {"row": state["table"][0], "total": state["table"].sum()}


def make_state():
    return {"table": xp.zeros((64, 16), dtype=xp.float32), "scale": 1.0}


def test_the_stages_show_the_program_that_runs():
    state, jitted = make_state(), xp.jit(store, static_argnums=2)
    traced = jitted.trace(state, 3, 2)
    assert "dynamic_update_slice" in str(traced.jaxpr)
    lowered = traced.lower()
    assert "dynamic_update_slice" in lowered.as_text()
    compiled = lowered.compile()
    assert compiled.memory_analysis().alias_size_in_bytes == state["table"].nbytes
    assert compiled.cost_analysis()["flops"] > 0
    assert (state["table"].sum(), state["scale"]) == (0, 1)

    with count_compilations() as compilations:
        results = compiled(state, 0, 2), compiled(state, 5, 2)
    assert compilations.count == 0
    assert (results[1]["total"], state["scale"]) == (6, 4)
    assert results[0]["row"].base is state["table"]
    with pytest.raises(TypeError, match="compiled for other arguments"):
        compiled(state, 0, 3)


@pytest.mark.parametrize("abstract", [lambda x: x, lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype)])
def test_shapes_are_enough(abstract):
    state, jitted = make_state(), xp.jit(store)
    shapes = {**state, "table": abstract(state["table"])}
    with count_compilations() as compilations:
        result = jitted.eval_shape(shapes, 1)
    assert compilations.count == 0
    assert result == {"row": jax.ShapeDtypeStruct((16,), xp.float32), "total": jax.ShapeDtypeStruct((), xp.float32)}
    assert jitted.lower(shapes, 1).compile()(state, 1)["total"] == 1


def test_64_bits_ahead_of_time():
    x = xp.asarray(np.array([1.0, 1 + 2.0**-40]))
    assert xp.jit(lambda x: xp.argmax(x.__imul__(2))).lower(x).compile()(x) == 1
    assert x.tolist() == [2, 2 + 2.0**-39]


def test_clear_cache_traces_again_and_forgets_captures():
    table = xp.ones(2)
    function = xp.jit(lambda c: table * c)
    function(1)
    table[0] = 5
    function.clear_cache()
    assert function(1).tolist() == [5, 1]
    counts = []
    for prepare in (lambda: None, function.clear_cache):
        prepare()
        with count_compilations() as compilations:
            function(1)
        counts.append(compilations.count)
    assert counts == [0, 1]


def test_the_body_is_traced_once(monkeypatch):
    traces, run_body = [], program.run_body
    monkeypatch.setattr(program, "run_body", lambda *given: traces.append(1) or run_body(*given))
    function, x = xp.jit(lambda x: x.fill(1)), xp.zeros(2)
    function(x), function(x), function.lower(x)
    assert len(traces) == 1


def test_other_settings_of_jax_s_get_their_own_trace():
    def function(x, y):
        (x if jax.numpy_rank_promotion.value == "allow" else y).__iadd__(1)

    x, y, jitted = xp.zeros(2), xp.zeros(2), xp.jit(function)
    for setting in ("allow", "raise", "allow"):
        with jax.numpy_rank_promotion(setting):
            jitted(x, y)
    assert (x.tolist(), y.tolist()) == ([2, 2], [1, 1])


def test_out_shardings():
    mesh = jax.make_mesh((4,), ("rows",), axis_types=(jax.sharding.AxisType.Auto,))
    rows = jax.NamedSharding(mesh, jax.P("rows"))

    def function(x):
        x[0] = 7
        return {"ours": x * 2, "jax": jnp.negative(x)}, x

    twin, x = counting(8)
    spread, same = xp.jit(function, out_shardings=(rows, None))(x)
    twin[0] = 7
    assert (spread["ours"].sharding, spread["jax"].sharding) == (rows, rows)
    assert same is x
    assert_same(spread["ours"], twin * 2)
    assert_same(x, twin)


@pytest.mark.parametrize("axis_type", [jax.sharding.AxisType.Auto, jax.sharding.AxisType.Explicit])
def test_an_array_from_outside_under_a_mesh(axis_type):
    def function(v, i):
        v[i] = 7
        v[v > 6] += v[[i, 0]].sum()

    twin, x = counting(4)
    with jax.set_mesh(jax.make_mesh((4,), ("rows",), axis_types=(axis_type,))):
        for i in (1, 0):
            function(twin[1:], i), xp.jit(function)(x[1:], i)
    assert_same(x, twin)


def test_compiler_options_reach_the_compiler():
    x = xp.zeros(2)
    xp.jit(lambda x: x.fill(1), compiler_options={"xla_backend_optimization_level": 0})(x)
    with pytest.raises(Exception, match="no_such_option"):
        xp.jit(lambda x: x.fill(2), compiler_options={"no_such_option": 1})(x)
    assert x.tolist() == [1, 1]


def test_messages_name_the_user_s_function_and_arguments(caplog):
    def branch(state):
        return state["table"][0, 0].to_jax().item()

    with pytest.raises(xp.TraceError, match=rf"test_stages.py:{branch.__code__.co_firstlineno + 1}: ") as caught:
        xp.jit(branch, strict=True)(make_state())
    assert "argument state['table']" in str(caught.value.__cause__)
    with caplog.at_level(logging.WARNING), jax.log_compiles():
        xp.jit(store)(make_state(), 1)
    assert "jit(store)" in caplog.text
