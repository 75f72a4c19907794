"""Running plain NumPy code with the decorator and without, and comparing all that a caller can see."""

import contextlib
import copy
import io
import random
import warnings

import numpy as np
import pytest

import stridex

RANDOM = np.random.default_rng(7).random
X, LONG = RANDOM(12) - 0.5, RANDOM(400) - 0.5


def assert_identical(actual, expected):
    assert type(actual) is type(expected), f"{type(actual)}, and not {type(expected)}"
    if isinstance(expected, tuple | list):
        for pair in zip(actual, expected, strict=True):
            assert_identical(*pair)
    elif isinstance(expected, dict):
        assert_identical(list(actual.items()), list(expected.items()))
    elif isinstance(expected, np.ndarray | np.number | float | complex) and np.asarray(expected).dtype.kind in "fc":
        tolerance = 1e4 * np.finfo(np.asarray(expected).dtype).eps
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance**1.2, strict=True)
    elif isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(actual, expected, strict=True)
    elif isinstance(expected, np.random.Generator | np.random.RandomState | random.Random):
        assert copy.deepcopy(actual).random() == copy.deepcopy(expected).random()
    elif hasattr(expected, "__dict__") and not callable(expected):
        assert_identical(vars(actual), vars(expected))
    else:
        assert actual == expected
    if isinstance(expected, np.ndarray):
        assert actual.flags.writeable == expected.flags.writeable


def observed(function, arguments):
    """Of two calls: the results or errors, the arguments, the output, and where the global streams stand."""
    arguments, results = copy.deepcopy(arguments), []
    np.random.seed(3), random.seed(3)
    with contextlib.redirect_stdout(io.StringIO()) as output:
        for _ in range(2):
            try:
                results.append(copy.deepcopy(function(*arguments)))
            except (ValueError, LookupError, ArithmeticError, TypeError, NameError, AssertionError) as error:
                results.append(type(error).__name__)
    return results, arguments, output.getvalue(), np.random.randn(), np.random.random(), random.random()


def whole(function, *arguments, rolls=True, raises=None):
    """It is one program, whose loops are rolled."""
    expected, jitted = observed(function, arguments), stridex.jit(function, strict=True)
    assert expected[0][0] == raises if raises else not isinstance(expected[0][0], str) or "Error" not in expected[0][0]
    assert_identical(observed(jitted, arguments), expected)
    assert not rolls or all(loop.rolled for loop in jitted.loops()), jitted.loops()
    assert_identical(observed(stridex.jit(function), arguments), expected)
    return jitted


def in_parts(function, *arguments, match="", compiled=None):
    """It warns once. `compiled` has the lines of the regions that are compiled, counted from the function's first."""
    expected, jitted = observed(function, arguments), stridex.jit(function)
    with pytest.warns(stridex.TraceWarning, match=match) as caught:
        actual = observed(jitted, arguments)
    assert_identical(actual, expected)
    assert len(caught) == 1, [str(each.message) for each in caught]
    if compiled is not None:
        lines = {report.line - function.__code__.co_firstlineno for report in jitted.loops() if report.compiled}
        assert lines == set(compiled), list(map(str, jitted.loops()))
    return jitted


def right(function, *arguments):
    """However it is run."""
    expected = observed(function, arguments)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", stridex.TraceWarning)
        assert_identical(observed(stridex.jit(function), arguments), expected)
