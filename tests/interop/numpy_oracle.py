"""Make one call on NumPy arrays and on stridex arrays, and compare all that a caller can see."""

import warnings

import numpy as np
import pytest

import stridex as xp

ERRORS = (np.linalg.LinAlgError, IndexError, OverflowError, TypeError, ValueError, ZeroDivisionError)


class Call:
    """Arguments for a function. Each NumPy array among them, in lists too, is given as a fresh array of either kind."""

    def __init__(self, *args, **kwargs):
        self.args, self.kwargs = args, kwargs

    def run(self, function, convert):
        arrays = []

        def fresh(value):
            if isinstance(value, np.ndarray):
                arrays.append(convert(value.copy()))
                return arrays[-1]
            return type(value)(map(fresh, value)) if type(value) in (list, tuple) else value

        return function(*map(fresh, self.args), **{name: fresh(value) for name, value in self.kwargs.items()}), arrays


def assert_close(actual, expected):
    """The same structure, shapes and dtypes, with stridex arrays for NumPy's, and values equal up to rounding."""
    if isinstance(expected, list | tuple):
        assert isinstance(actual, list if isinstance(expected, list) else tuple)
        assert getattr(actual, "_fields", None) == getattr(expected, "_fields", None)
        for ours, theirs in zip(actual, expected, strict=True):
            assert_close(ours, theirs)
    elif isinstance(expected, np.ndarray | np.generic):
        assert isinstance(actual, xp.Array)
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        if expected.dtype.kind in "fc":
            tolerance = 1000 * np.finfo(expected.dtype).eps if expected.dtype != np.float16 else 1e-2
            np.testing.assert_allclose(actual.to_numpy(), expected, rtol=tolerance, atol=tolerance)
        else:
            np.testing.assert_array_equal(actual.to_numpy(), expected)
    elif isinstance(expected, float):
        assert float(actual) == pytest.approx(expected)
    else:
        assert actual == expected


def flatten(result):
    return [leaf for item in result for leaf in flatten(item)] if isinstance(result, list | tuple) else [result]


def assert_like_numpy(function, call):
    """The same result or class of error, the same changes to the arguments, and no write lost that NumPy keeps."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            expected, theirs = call.run(function, lambda array: array)
    except ERRORS as error:
        with pytest.raises(tuple(kind for kind in ERRORS if isinstance(error, kind))):
            call.run(function, xp.asarray)
        return "raised"
    actual, ours = call.run(function, xp.asarray)
    assert_close(actual, expected)
    assert_close(ours, theirs)
    for result, reference in zip(flatten(actual), flatten(expected), strict=True):
        for argument, original in zip(ours, theirs, strict=True) if isinstance(reference, np.ndarray) else ():
            if not np.shares_memory(reference, original):
                assert not xp.shares_memory(result, argument), "NumPy makes a copy"
            elif result.flags.writeable:
                assert xp.shares_memory(result, argument), "NumPy makes a view"
    return "returned"
