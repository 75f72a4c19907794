"""The programs in examples/, against NumPy or their own checks."""

import os
import re
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
import scipy.linalg

import stridex as xp
from examples import cholesky, embedding, fit, kv_cache, lu, stencil

EXAMPLES = Path(__file__).parents[1] / "examples"


def normal(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape)


def test_stencil():
    twin = normal(6, 7)
    plate = xp.asarray(twin)
    for _ in range(3):
        stencil.relax(plate)
        stencil.relax.__wrapped__(twin)
    np.testing.assert_allclose(plate, twin)


def test_kv_cache():
    keys, values, query = normal(3, 2, 4), normal(3, 2, 4) + 1, normal(2, 4)
    cache = xp.zeros((2, 2, 5, 4), dtype=xp.float64)
    for position in range(3):
        output = kv_cache.attend(cache, position, keys[position], values[position], xp.asarray(query))
    weights = np.exp(np.einsum("phw,hw->ph", keys, query))
    np.testing.assert_allclose(output, np.einsum("ph,phw->hw", weights / weights.sum(0), values))
    np.testing.assert_array_equal(cache[0, :, :3], keys.swapaxes(0, 1))


def test_lu():
    matrix = xp.asarray(original := normal(6, 6))
    order = lu.factorise(matrix)
    np.testing.assert_allclose(matrix, scipy.linalg.lu_factor(original)[0])
    np.testing.assert_allclose((np.tril(matrix, -1) + np.eye(6)) @ np.triu(matrix), original[order])


def test_cholesky():
    original = normal(70, 70) @ normal(70, 70).T + 70 * np.eye(70)
    matrix = xp.asarray(np.where(np.tri(70, dtype=bool), original, np.nan))
    cholesky.factorise(matrix)
    np.testing.assert_allclose(np.tril(matrix), np.linalg.cholesky(original))


def test_decoding_ignores_what_lies_beyond_the_position():
    tokens, cache = normal(5, 2, 32), xp.full((2, 2, 64, 32), xp.nan, dtype=xp.float64)
    weights = np.exp(np.einsum("phw,thw->tph", tokens, tokens)) * np.tri(5)[..., None]
    expected = np.einsum("tph,phw->thw", weights / weights.sum(1, keepdims=True), tokens)
    np.testing.assert_allclose(kv_cache.decode(cache, xp.asarray(tokens)), expected)


@pytest.mark.parametrize(
    ("function", "shapes"),
    [(lu.factorise, [(96, 96)]), (cholesky.factorise, [(96, 96)]), (kv_cache.decode, [(2, 4, 96, 16), (96, 4, 16)])],
)
def test_no_loop_copies_its_carry(function, shapes):
    text = function.lower(*(jax.ShapeDtypeStruct(shape, xp.float32) for shape in shapes)).compile().as_text()
    carry = rf"= f32\[{','.join(map(str, shapes[0]))}\]\S* "
    assert re.search(carry + "dynamic-update-slice", text)
    assert not re.search(carry + r"copy\(", text)


def test_embedding():
    twin, tokens, targets = normal(5, 2), np.array([3, 1, 3]), normal(3, 2)
    table = xp.asarray(twin)
    loss = embedding.train(table, xp.asarray(tokens), xp.asarray(targets), 0.5)
    np.testing.assert_allclose(loss, np.mean((twin[tokens] - targets) ** 2))
    np.add.at(twin, tokens, -0.5 * 2 * (twin[tokens] - targets) / 6)
    np.testing.assert_allclose(table, twin)


@pytest.mark.parametrize(
    ("example", "says"),
    [(stencil, "31.78"), (kv_cache, "0.869"), (lu, "[1 2 0]"), (cholesky, "0.0e+00"), (embedding, "-> 0.0000")],
)
def test_main(example, says, capsys):
    example.main()
    assert says in capsys.readouterr().out


def test_fit(tmp_path):
    observed, step = fit.flight(fit.TRUTH, 12), 1e-6
    differences = [fit.misfit(fit.GUESS + d, observed) - fit.misfit(fit.GUESS - d, observed) for d in step * np.eye(3)]
    np.testing.assert_allclose(xp.grad(fit.misfit)(fit.GUESS, observed), np.divide(differences, 2 * step), rtol=1e-5)
    np.testing.assert_allclose(fit.main(tmp_path / "fit.png"), fit.TRUTH, rtol=0.03)
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


def run_python(*arguments, **environment):
    path = os.pathsep.join([str(EXAMPLES.parent), str(EXAMPLES)])
    settings = {**os.environ, "PYTHONPATH": path, **environment}
    done = subprocess.run([sys.executable, *arguments], env=settings, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_demo():
    assert "same predictions" in run_python("-c", "import digits; digits.main(500)")
    assert "finite differences" in run_python("-c", "import rod; rod.main(50, 10)")


def test_a_script_both_ways(tmp_path):
    output = run_python(str(EXAMPLES / "both_ways.py"), "400", XDG_CACHE_HOME=str(tmp_path))
    assert output.count("the highest crest") == 8
    assert "stridex: " in output


def test_two_processes():
    output = run_python(str(EXAMPLES / "two_processes.py"))
    assert output.count("row 1 is [24. -1. 26. 27.]") == 2


def test_import_changes_no_setting_and_starts_no_backend():
    script = (
        "import jax; before = dict(jax.config.values); import stridex; assert dict(jax.config.values) == before;"
        "jax.config.update('jax_num_cpu_devices', 3); print(jax.device_count('cpu'))"
    )
    assert run_python("-c", script).strip() == "3"


def test_import_leaves_numpys_stream_alone():
    script = "import numpy as np; np.random.seed(1); import stridex; print(np.random.rand())"
    assert float(run_python("-c", script)) == np.random.RandomState(1).rand()


def test_kernels_hit_the_persistent_cache(tmp_path):
    script = (
        "import jax, stridex as xp; events = [];"
        "jax.monitoring.register_event_listener(lambda event, **_: events.append(event));"
        "x = xp.arange(12.0).reshape(3, 4); x[[2, 0], 1:] = x[1, 1:]; x[x > 3] += 1; xp.jit(lambda r: r.fill(0))(x[1]);"
        "print(sum('cache_hits' in e for e in events), sum('cache_misses' in e for e in events))"
    )
    cache = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    (_, compiled), second = (run_python("-c", script, **cache).split() for _ in range(2))
    assert int(compiled) > 0
    assert second == [compiled, "0"]
