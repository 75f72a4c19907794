"""`stridex.grad`, `value_and_grad` and `vmap` of plain NumPy code."""

import dataclasses
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import count_compilations
from unchanged import RANDOM, assert_identical

import stridex

X = RANDOM(5) + 0.5


def differences(function, x):
    steps = np.eye(len(x)) * 1e-6
    return np.array([(function(x + step) - function(x - step)) / 2e-6 for step in steps])


def newton(a):
    x, error = np.ones(len(a)), 1.0
    while error > 0:
        new = np.minimum((x + a / x) / 2, x if error != 1.0 else np.inf * np.ones(len(a)))
        error, x = np.linalg.norm(new - x), new
    return x.sum()


def stops_early(x):
    u = x.copy()
    for _ in range(10**7):
        u[1:] = 0.99 * u[1:] + 0.001 * np.sin(u[:-1])
        u[0] *= 0.99
        if u.max() < 1e-2:
            break
    return u @ u * 1e4


def many_chunks(x):
    t, u = 0.0, x * 1.0
    while t < 50:
        u, t = u + 1e-3 * np.sin(3 * u + x), t + 1e-3
    return u.sum()


def nested_loops(x):
    total = 0
    for i in range(len(x)):
        root = x[i]
        while abs(root**3 - x[i]) > 1e-13:
            root -= (root**3 - x[i]) / (3 * root**2)
        if root > 1:
            total += root * x[i - 1]
    return total


def with_a_history(x):
    path = [x[0]]
    for i in range(100):
        path.append(path[-1] * 0.9 + x[i % 5] ** 2)
    return np.std(path) + sum(v for v in x if v > 0.7)


def with_noise(x):
    generator, u = np.random.default_rng(0), x.copy()
    for _ in range(50):
        u += generator.normal(0, x * 0.01) - 0.01 * u
    return np.sum(u[u > 0] ** 2)


def writes_its_argument(x):
    for i in range(1, len(x)):
        x[i] *= x[i - 1]
    return x[-1]


@pytest.mark.parametrize(
    "function", [newton, stops_early, many_chunks, nested_loops, with_a_history, with_noise, writes_its_argument]
)
def test_gradient(function):
    value, gradient = stridex.value_and_grad(function)(ours := X.copy())
    assert_identical((value, ours), (function(theirs := X.copy()), theirs))
    assert (type(gradient), gradient.dtype) == (np.ndarray, np.float64)
    np.testing.assert_allclose(gradient, differences(function, X), rtol=1e-5, atol=1e-7)


def test_memory_does_not_follow_the_bound():
    compiled = stridex.grad(stops_early).lower(RANDOM(500)).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 2**25


@dataclasses.dataclass
class Model:
    rate: float
    weights: np.ndarray
    steps: int = 3


def test_the_gradient_has_the_type_of_its_argument():
    def f(model, table, scale, x):
        return scale * model.rate**model.steps * (model.weights * x).sum() + table["a"][1] ** 2, model.steps

    arguments = Model(2.0, np.ones(2, np.float32)), {"a": [1.0, np.float64(3)]}, 0.5, np.array([1.0, 2.0])
    gradients, steps = stridex.grad(f, (0, 1, 2), has_aux=True)(*arguments)
    assert_identical(gradients, (Model(18.0, np.float32([4, 8]), None), {"a": [0.0, np.float64(6)]}, 24.0))
    assert steps == 3
    assert type(stridex.grad(lambda x: (x * x).sum())(stridex.ones(2))) is stridex.Array
    assert stridex.grad(lambda x: (x * x).sum())(jnp.ones(2)).dtype == np.float32


def test_one_array_passed_twice():
    assert_identical(stridex.grad(lambda a, b: a @ b**2)(X, X), X**2)
    with pytest.raises(stridex.TraceError, match="another name"):
        stridex.grad(lambda a, b: b.__imul__(2) @ a)(x := X.copy(), x)


def test_effects_happen_once(capsys):
    def f(x, out):
        nonlocal calls
        for i in range(3000):
            x = np.sin(x)
            if i % 1000 == 0:
                print(i)
        calls += 1
        out[:] = x
        return x.sum()

    calls, out = 0, np.zeros(5)
    stridex.grad(f)(X, out)
    assert (capsys.readouterr().out, calls, out.all()) == ("0\n1000\n2000\n", 1, True)


def test_a_new_transform_of_the_same_function_compiles_nothing():
    def loss(x):
        return (x**3).sum()

    stridex.grad(loss)(X), stridex.vmap(loss)(X[None])
    with count_compilations() as compilations:
        stridex.grad(loss)(X), stridex.vmap(loss)(X[None])
    assert compilations.count == 0


@pytest.mark.parametrize(
    ("function", "argument", "message"),
    [(lambda x: x, X, "one real number"), (lambda n: n * 2.0, 3, "real floats"), (np.sum, np.arange(2), "int64")],
)
def test_misuse(function, argument, message):
    with pytest.raises(TypeError, match=message):
        stridex.grad(function)(argument)


def test_errors_are_raised():
    with pytest.raises(IndexError):
        stridex.grad(lambda x: x[int(x.sum() * 9)])(X)


def test_transforms_nest():
    def descend(x):
        for _ in range(40):
            x -= 0.01 * stridex.grad(newton)(x)
        return x

    expected = X.astype(np.float32)
    for _ in range(40):
        expected -= (0.005 / np.sqrt(expected)).astype(np.float32)
    np.testing.assert_allclose(stridex.jit(descend, strict=True)(X.astype(np.float32)), expected, rtol=1e-4)
    np.testing.assert_allclose(stridex.vmap(stridex.grad(newton))(np.stack([X, X * 9])), 0.5 / np.sqrt([X, X * 9]))
    np.testing.assert_allclose(stridex.grad(stridex.jit(newton))(X), 0.5 / np.sqrt(X))
    assert stridex.grad(stridex.grad(lambda x: sum(x**3 for _ in range(40))))(2.0) == pytest.approx(480)


def test_jax_transforms_around():
    def f(x):
        for i in range(1, 5):
            x[i] *= x[i - 1]
        return x[-1] ** 2

    with jax.enable_x64(True):
        x = jnp.asarray(X)
        hessian = jax.jacrev(stridex.grad(lambda x: f(np.array(x))))(x)
    expected = 2 * X.prod() ** 2 * (2 - np.eye(5)) / np.outer(X, X)
    np.testing.assert_allclose(hessian, expected)


def test_vmap():
    def steps(x, limit):
        count = 0
        while x.sum() > limit:
            x *= 0.5
            count += 1
        return count, np.zeros(2) + x[0], x.argmax()

    rows = RANDOM((4, 3)).astype(np.float32) * np.float32([[1], [10], [100], [1000]])
    ours, theirs = rows.copy(), rows.copy()
    expected = tuple(map(np.array, zip(*[steps(row, 0.1) for row in theirs], strict=True)))
    assert_identical((stridex.vmap(steps, (0, None))(ours, 0.1), ours), (expected, theirs))


def pair_energy(x):
    distances = np.sqrt((x[:, None] - x) ** 2)
    np.fill_diagonal(distances, np.inf)
    return (1 / distances).sum()


def root_or_square(x):
    total = 0.0
    for each in x:
        try:
            total += math.sqrt(each - 1)
        except ValueError:
            total += each * each
    return total


@pytest.mark.parametrize(
    "function",
    [
        pair_energy,
        root_or_square,
        lambda x: np.nansum(np.sin(x * np.array([1, np.nan, 1])) ** 2),
        lambda x: np.where(x > 1, np.log(x - 1), x).sum(),
        lambda x: np.sum((x[0] - 1.25) ** np.arange(3)),
    ],
)
def test_a_value_that_is_not_used_has_no_part_in_the_gradient(function):
    x = np.array([1.25, 0.7, 2.1])
    with np.errstate(all="ignore"):
        expected = [(function(x + d) - function(x - d)) / 2e-6 for d in 1e-6 * np.eye(3)]
    np.testing.assert_allclose(stridex.grad(function)(x), expected, rtol=1e-6, atol=1e-8)
    np.testing.assert_allclose(stridex.vmap(stridex.grad(function))(np.stack([x, x]))[1], expected, 1e-6, 1e-8)


def test_a_derivative_that_is_infinite_stays_so():
    assert stridex.grad(lambda x: np.sqrt(x).sum())(np.zeros(1)) == np.inf
    assert stridex.grad(stridex.grad(lambda x: (x * x - 1) ** 2))(1.0) == 8  # where the first is zero


def test_what_cannot_be_mapped_is_named():
    mapped = stridex.vmap(lambda a, b=0: a + b)
    with pytest.raises(ValueError, match="argument b is no array"):
        mapped(np.ones(2), b=2.0)
    with pytest.raises(ValueError, match=r"argument 0\[0\] is no array"):
        mapped([1.0, 4.0])
    with pytest.raises(ValueError, match="'argument 0': 2, 'argument 1': 3"):
        mapped(np.ones(2), np.ones(3))


def test_an_object_whose_gradient_is_taken_must_not_change():
    def f(values):
        values[0] *= 2
        return values[0] * values[1]

    with pytest.raises(stridex.TraceError, match="whose gradient is taken"):
        stridex.grad(f)([1.0, 2.0])
