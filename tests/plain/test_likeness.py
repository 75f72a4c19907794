"""Where an object in compiled code could pass for something that it is not in Python."""

import itertools
import logging
import math
import traceback
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.integrate
import scipy.linalg
import scipy.sparse
from unchanged import RANDOM, X, assert_identical, in_parts, right, whole

import stridex

pytestmark = pytest.mark.filterwarnings("ignore:the matrix subclass")


def same(function, make):
    """For arguments that cannot be copied."""
    with warnings.catch_warnings(action="ignore", category=stridex.TraceWarning):
        jitted = stridex.jit(function)
        for _ in range(2):
            assert_identical(jitted(*make()), function(*make()))


def reused(buffer, change):
    while True:
        change(buffer)
        yield buffer


@pytest.mark.parametrize(
    "make",
    [
        lambda: reused(np.zeros(12), lambda b: np.add(b, 1, out=b)),
        lambda: reused([1.0], lambda b: b.append(2.0)),
        lambda: reused([1.0] * 100, lambda b: b.append(2.0)),
    ],
)
def test_an_effect_that_gives_one_object_again(make):
    def f(x, source):
        for _ in range(3):
            x += np.sum(next(source))
        return x, len(next(source))

    same(f, lambda: (X.copy(), make()))


def test_scipys_stepper():
    def f(x, stepper):
        for _ in range(3):
            x += stepper.integrate(stepper.t + 0.1)
        return x

    same(f, lambda: (X.copy(), scipy.integrate.ode(lambda _, y: -y).set_integrator("lsoda").set_initial_value(X)))


@pytest.mark.parametrize(
    "function",
    [
        lambda x, s: (x - s).std(),
        lambda x, s: (x * s).sum(),
        lambda x, s: type(np.add(x, s)),
        lambda x, s: (s + 1).sum(),
    ],
)
def test_a_series_computes_in_its_own_way(function):
    def f(x, s):
        return function(x, s), scipy.linalg.norm(x)

    same(f, lambda: (np.arange(3.0), pd.Series([1, np.nan, 3])))


def test_a_matrix_and_a_masked_array():
    def masked(a):
        for i in range(3):
            a[i] += 1
        return a.filled(0)

    same(lambda x, m: x * m, lambda: (np.ones((2, 2)), np.matrix([[1.0, 2], [3, 4]])))
    same(masked, lambda: [np.ma.array([1.0, 2, 3], mask=[0, 1, 0])])


def test_an_operator_in_place_before_a_refusal():
    def f(frame, sparse, x):
        frame["a"] += 1
        sparse *= 2
        return scipy.linalg.solve(np.eye(12), x), frame["a"].tolist(), sparse.toarray()

    same(f, lambda: (pd.DataFrame({"a": [1.0, 2]}), scipy.sparse.csr_array(np.eye(2)), X))


def test_no_proxy_is_left_in_a_list():
    def f(x, source):
        pair = [source, next(source)]
        return scipy.linalg.solve(np.eye(12), x), pair[0] is source

    same(f, lambda: (X, itertools.count()))


def test_deep_recursion():
    def descend(x, n):
        return x.sum() if n == 0 else descend(x, n - 1) + 1

    same(lambda x: descend(x, 600), lambda: [X])


def test_code_that_runs_when_an_object_is_made_or_dropped():
    log = []

    class NotedError(ValueError):
        def __init__(self, text):
            super().__init__(text)
            log.append(text)

    class Resource:
        def __del__(self):
            log.append("closed")

    def raising(x):
        log.clear()
        if x[0] > 100:
            raise NotedError("large")
        return len(log)

    def holding(x):
        log.clear()
        Resource()
        return x * len(log)

    right(raising, X)
    assert not log
    right(holding, X)


def test_questions_about_the_moment():
    def f(x):
        try:
            {}["a"]
        except KeyError:
            text = traceback.format_exc().splitlines()[-1]
        return x + 1, text

    def g(x):
        with warnings.catch_warnings(record=True, action="always") as caught:
            if x[0] < 100:
                warnings.warn("small", stacklevel=1)
        return len(caught)

    right(f, X)
    right(g, X)


def test_a_scalar_has_no_attributes_of_an_array():
    def f(x, v):
        return [hasattr(each, name) for each in (v, x[0], x) for name in ("__len__", "shape", "real")], x[0].T

    whole(f, X, 1.5)
    whole(lambda v: math.sqrt(v).is_integer() if hasattr(v, "sum") else v, 1.5)


def test_what_is_an_argument_comes_back_as_it():
    def f(a):
        if a.sum() > 0:
            a = a / a.sum()
        return a

    x = -np.ones(5)
    assert stridex.jit(f)(x) is x
    whole(lambda a: a.conj().__setitem__(0, 5), X)


def test_an_item_that_has_a_name_too():
    def f(x):
        history = []
        for _ in range(400):
            x = x + 1
            history.append(x)
        return x, history[-1]

    with pytest.warns(stridex.TraceWarning):
        assert np.shares_memory(*stridex.jit(f)(X))


def test_real_eigenvalues_and_counts_are_presumed():
    def spectrum(a):
        values, vectors = np.linalg.eig(a)
        return np.sort(values), np.sort(np.linalg.eigvals(a)), vectors.dtype

    def counts(k, weights):
        return np.bincount(k, minlength=5), np.bincount(k, weights, 5)

    a = RANDOM((3, 3))
    whole(spectrum, a @ a.T)
    right(spectrum, np.array([[0.0, 1], [-1, 0]]))
    whole(counts, np.arange(12) % 4, X.astype("f4"))
    in_parts(counts, np.arange(12), X, match="minlength")


def test_a_log_names_the_line(caplog):
    logger = logging.getLogger("simulation")

    def step(x):
        x += 1
        if x[0] > -9:
            logger.warning("%s", x[0])

    stridex.jit(step)(X.copy()), step(X.copy())
    ours, theirs = ((each.pathname, each.lineno, each.funcName, each.getMessage()) for each in caplog.records)
    assert ours == theirs


def test_none_as_the_end_of_a_slice():
    def f(x):
        for shift in range(2):
            x[1:] += x[shift : -1 + shift or None]

    whole(f, X, rolls=False)
