"""Make one call on NumPy arrays and on stridex arrays, and compare all that a caller can see."""

import warnings

import numpy as np
import pytest

import stridex as xp

ERRORS = (np.linalg.LinAlgError, IndexError, OverflowError, TypeError, ValueError, ZeroDivisionError)
NARROWED = {"int64": "int32", "uint64": "uint32", "float64": "float32", "complex128": "complex64"}


class Call:
    """Arguments for a function. Each NumPy array among them, in lists too, is given as a fresh array of either kind."""

    def __init__(self, *args, **kwargs):
        self.args, self.kwargs = args, kwargs

    def arrays(self):
        return self.run(lambda *args, **kwargs: None, lambda array: array)[1]

    def with_arrays(self, change):
        return self.run(Call, change)[0]

    def run(self, function, convert):
        arrays = []

        def fresh(value):
            if isinstance(value, np.ndarray):
                arrays.append(convert(value.copy()))
                return arrays[-1]
            return type(value)(map(fresh, value)) if type(value) in (list, tuple) else value

        return function(*map(fresh, self.args), **{name: fresh(value) for name, value in self.kwargs.items()}), arrays


def assert_close(actual, expected, *, narrow=False, each=False):
    """The same structure, shapes and dtypes, with stridex arrays for NumPy's, and values equal up to rounding.

    Rounding is measured against the largest finite value, or with `each` against every value by itself.
    With `narrow`, 32 bits are expected where NumPy has 64; with `narrow=None`, either.
    """
    if isinstance(expected, list | tuple):
        assert isinstance(actual, list if isinstance(expected, list) else tuple)
        assert getattr(actual, "_fields", None) == getattr(expected, "_fields", None)
        for ours, theirs in zip(actual, expected, strict=True):
            assert_close(ours, theirs, narrow=narrow, each=each)
    elif isinstance(expected, np.ndarray | np.generic):
        assert isinstance(actual, xp.Array) or (isinstance(actual, np.generic) and not expected.shape)
        assert actual.shape == expected.shape
        narrowed = NARROWED.get(expected.dtype.name, expected.dtype)
        assert actual.dtype in {False: [expected.dtype], True: [narrowed], None: [expected.dtype, narrowed]}[narrow]
        if expected.dtype.kind in "fc":
            eps = np.finfo(actual.dtype).eps
            tolerance = float(eps) * (1000 if eps < 1e-10 else 200 if eps < 1e-5 else 10)
            scale = 0 if each else float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
            np.testing.assert_allclose(np.array(actual), expected, rtol=tolerance, atol=tolerance * scale)
        else:
            np.testing.assert_array_equal(np.array(actual), expected)
    elif isinstance(expected, float):
        assert float(actual) == pytest.approx(expected, nan_ok=True)
    else:
        assert actual == expected


def flatten(result):
    return [leaf for item in result for leaf in flatten(item)] if isinstance(result, list | tuple) else [result]


def assert_like_numpy(function, call, *, counterpart=None, **closeness):
    """The same result or class of error, the same changes to the arguments, and the same views of them.

    The stridex arrays go to `counterpart`; by default to NumPy's `function` too, which dispatches.
    """
    counterpart = counterpart or function
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            expected, theirs = call.run(function, lambda array: array)
    except ERRORS as error:
        with pytest.raises(tuple(kind for kind in ERRORS if isinstance(error, kind))):
            call.run(counterpart, xp.asarray)
        return "raised"
    actual, ours = call.run(counterpart, xp.asarray)
    assert_close(actual, expected, **closeness)
    assert_close(ours, theirs)
    for result, reference in zip(flatten(actual), flatten(expected), strict=True):
        for argument, original in zip(ours, theirs, strict=True) if isinstance(reference, np.ndarray) else ():
            if not np.shares_memory(reference, original):
                assert not xp.shares_memory(result, argument), "NumPy makes a copy"
            else:
                assert xp.shares_memory(result, argument), "NumPy makes a view"
                assert memoryview(reference).readonly <= (not result.flags.writeable), "NumPy's view is read-only"
    return "returned"
