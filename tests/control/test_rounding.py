"""Under a trace, `+ - * /` round as they are written: the bits are those of NumPy and of Python."""

import os
import random

import jax
import numpy as np
import pytest

import stridex as xp
import stridex.numpy as snp

SEEDS = range(int(os.environ.get("EXAMPLES", "1")))
CONSTANTS = ["0.1", "3.0", "1e8", "1.0", "-1.0", "2", "0.7", "0.0", "7"]


def compiled(function):
    return xp.jit(function)


def assert_same_bits(actual, expected):
    for number, (one, other) in enumerate(zip(actual, expected, strict=True)):
        one, other = np.asarray(one), np.asarray(other)
        assert one.dtype == other.dtype
        np.testing.assert_array_equal(one, other, err_msg=f"result {number}")
        if one.dtype.kind == "f":
            np.testing.assert_array_equal(np.signbit(one) & (one == 0), np.signbit(other) & (other == 0))


def drawn(rng, names, depth=4):
    """The source of an expression that depends on one of the names."""
    if not depth:
        return rng.choice(names)
    left = drawn(rng, names, depth - 1)
    if rng.random() < 0.15:
        return rng.choice([f"(-{left})", f"({left} * {left})", f"abs({left})"])
    sign = rng.choice("+-*/")
    constant = rng.choice([c for c in CONSTANTS if sign in "+-" or c != "0.0"])
    right = constant if rng.random() < 0.5 else drawn(rng, names, rng.randrange(depth))
    return f"({left} {sign} {right})" if rng.random() < 0.7 else f"({right} {sign} {left})"


def defined(source, tmp_path):
    (path := tmp_path / "drawn.py").write_text(source)
    exec(compile(source, str(path), "exec"), names := {})
    return names["f"]


def operands(seed, dtype):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=shape).astype(dtype) for shape in ((5, 19), (5, 19), (19,), (5, 1), ())]


def check(function, arrays, transform=compiled):
    with np.errstate(all="ignore"):
        expected = function(*[x.copy() for x in arrays])
    assert_same_bits(transform(function)(*map(xp.asarray, arrays)), expected)


SHAPES = {
    "straight": "    return [{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}]",
    "loop": """
    out = [a.copy(), a.copy(), a.copy()]
    for i in range(5):
        out[0][i] = (a + {})[i]
        out[1][:] = {}
        out[2][i, i] = (a * {})[i, 0] + s
        s = s * 0.9 + 0.1
    return out""",
    "branch": """
    if s > 0:
        p, q = a + {}, a * {}
    else:
        p, q = a - {}, a / {}
    return p + 0.1, q + b, q * 0.3""",
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", SHAPES)
def test_drawn_expressions_of_arrays(shape, dtype, seed, tmp_path):
    rng = random.Random(f"{shape}{dtype}{seed}")
    body = SHAPES[shape].format(*[drawn(rng, ["a", "b", "row", "column", "s"]) for _ in range(12)])
    function = defined(f"def f(a, b, row, column, s):\n{body}", tmp_path)
    check(function, operands(seed, dtype))


@pytest.mark.parametrize("seed", SEEDS)
def test_drawn_expressions_of_python_floats(seed, tmp_path):
    rng, given = random.Random(seed), [0.3 + seed, -1.7, 2.9]
    found = []
    while len(found) < 20:
        try:
            eval(expression := drawn(rng, ["x", "y", "z"]), dict(zip("xyz", given, strict=True)))
        except ZeroDivisionError:
            continue
        found.append(expression)
    function = defined(f"def f(x, y, z):\n    return [{', '.join(found)}]", tmp_path)
    with jax.enable_x64(False):
        assert [float(x) for x in compiled(function)(*given)] == function(*given)


def rewritten_by_xla(a, b, row, column, s):
    np_ = a.__array_namespace__()
    c = a.copy()
    c *= b
    c += row
    return [
        *(a * b + row, a * a - b * b, a**2 - b**2, np_.square(a) + b, -(a * b) + a, a * b / 1.0 + a, c),
        *((a + 1e8) - 1e8, (0.1 - a) + 0.7, a * 0.1 * 0.7, (a * 0.1) * (b * 0.7), a * 0.1 * s, a * s * column),
        *(a / s, a / 3.0, a / row, a / b / row, a / (b / row), np_.full_like(a, 0.7) * s / column, 1 / a / b),
        *(a / np_.sqrt(abs(b)), np_.sqrt(abs(b)) * np_.sqrt(abs(b)), (a > 0) * b, (a > 0) * (b / 0.0)),
        *(np_.where(a > 0, a * b, 0) + row, (a * b).T[0] + column[0], np_.linalg.outer(a[0], row) + row),
    ]


@pytest.mark.parametrize(
    ("transform", "dtype"), [(compiled, np.float16), (compiled, np.float64), (jax.jit, np.float32)]
)
def test_what_xla_would_rewrite(transform, dtype):
    arrays = operands(0, dtype)
    with np.errstate(all="ignore"):
        check(rewritten_by_xla, arrays, transform)


def test_operations_that_lead_up_to_a_large_reduction():
    def extremes(a, b):
        return [x.max(axis=1) for x in (a * a - b * b, (a + 1e8) - 1e8, a * 0.1 * 0.7, a * b + a, a / 3.0 / b)]

    check(extremes, list(np.random.default_rng(0).normal(size=(2, 128, 128)).astype(np.float32)))


def test_adding_zero_clears_the_sign_of_a_zero():
    check(lambda x: [x + 0.0, 0 - x, x - -0.0, x + np.zeros_like(x)], [np.array([-0.0, 0.0])])


def test_complex_sums_are_not_folded():
    check(lambda z: [(z + 1e17) - 1e17, z * 0.1 * 0.7], [np.arange(9) / 7 + 3j])


def test_an_orbit_of_python_floats():
    def orbit(x, c):
        for _ in range(200):
            x = x * x + c
        return x

    with jax.enable_x64(False):
        assert float(compiled(orbit)(0.1, -1.9)) == orbit(0.1, -1.9)


def test_derivatives_pass_through():
    def cubic(x):
        x = xp.asarray(x)
        return (x * x * x / 4 + 2 * x).to_jax()

    points = jax.numpy.asarray([2.0, -4.0, np.nan])
    np.testing.assert_array_equal(jax.jit(jax.vmap(jax.grad(cubic)))(points), [5, 14, np.nan])
    np.testing.assert_array_equal(jax.vmap(jax.hessian(cubic))(points), [3, -6, np.nan])


def test_a_linear_function_can_be_transposed():
    transposed = jax.linear_transpose(lambda x: snp.flip(xp.asarray(x) * 3).to_jax(), np.ones(2))
    np.testing.assert_array_equal(transposed(np.array([1.0, 2.0]))[0], [6, 3])
