"""The example table again, as programs run it: with x64 off, in other dtypes, at larger sizes, and compiled.

`make test` runs a seeded slice. EXAMPLES=10000 runs every example in every form, and FIRST_SEED picks another slice.
"""

import contextlib
import itertools
import os
import random
import warnings

import jax
import numpy as np
import pytest
from numpy_examples import EXAMPLES, UFUNC_CALLS, UFUNCS, M, S, V, comparable
from numpy_oracle import ERRORS, NARROWED, Call, assert_close, assert_like_numpy, flatten

import stridex as xp

REPEATS = 1250  # makes each axis of length 4 long enough for XLA's library reductions and our faster sort

TABLE = {name: list(calls) for name, calls in EXAMPLES.items()}
for _name, _ufunc in UFUNCS.items():
    if _name != "isnat":
        TABLE[_name] = [Call(S, S.T) if _ufunc.signature else Call(*(M, V)[: _ufunc.nin])]
for _function, _call in UFUNC_CALLS:
    _owner = getattr(_function, "__self__", None)
    TABLE.setdefault(f"{_owner.__name__}.{_function.__name__}" if _owner else _function.__name__, []).append(_call)


def single(array):
    return np.asarray(array, NARROWED.get(array.dtype.name, array.dtype))


def is_data(array):
    return array.dtype == np.float64 and np.isfinite(array).all()


def as_float32(call):
    return call.with_arrays(single)


def as_int32(call):
    return call.with_arrays(lambda a: np.asarray(np.round(20 * a), np.int32) if is_data(a) else single(a))


def as_complex64(call):
    return call.with_arrays(lambda a: single(a + 1j * np.cos(5 * a) if is_data(a) else a))


def as_mixed(call):
    """uint32 and int32 in turn. The first unsigned element is beyond int32, so a cast to that shows."""
    dtypes = itertools.cycle([np.uint32, np.int32])

    def change(array):
        if not is_data(array):
            return single(array)
        dtype = next(dtypes)
        values = np.array(np.round(20 * (np.abs(array) if dtype is np.uint32 else array)), dtype)
        if dtype is np.uint32:
            values.flat[:1] = 2**31 + 2**10
        return values

    return call.with_arrays(change)


def as_long(call):
    def stretch(array):
        if array.shape[-1:] != (4,):
            return single(array)
        array = np.repeat(array, REPEATS, axis=-1)
        return single(array + np.linspace(0, 0.01, array.shape[-1]) if array.dtype.kind in "fc" else array)

    return call.with_arrays(stretch)


FORMS = {"float32": as_float32, "int32": as_int32, "complex64": as_complex64, "mixed": as_mixed, "long": as_long}
LEFT_OUT = [
    # They answer in NumPy's dtypes, or by stridex's promotion, whatever the defaults are.
    (FORMS, "result_type common_type fromstring genfromtxt loadtxt"),
    # The result grows with the square of the length, or with a value.
    (["long"], "diag diagflat kron outer linalg.outer meshgrid tril triu vander linalg.svd linalg.eig linalg.eigvals"),
    (["long"], "diag_indices_from tril_indices_from triu_indices_from"),
    (["mixed"], "bincount"),
    # It does not fit the default dtypes.
    (["long", "mixed", "int32"], "prod nanprod cumprod nancumprod cumulative_prod"),
    (["long"], "poly polyval"),
    (["mixed"], "concat concatenate stack unwrap"),
    # It is rounding noise in 32 bits, or is not determined.
    (["long"], "gradient linalg.qr partition argpartition"),
    (["mixed"], "linalg.lstsq linalg.matrix_rank linalg.pinv polyfit"),
    (["mixed"], "divide.at"),
    (["mixed", "int32"], "sinc spacing"),
    (["long", "mixed", "complex64"], "polydiv"),
    (["int32"], "polyfit"),  # it returns its cutoff, which is that for 32 bits
    # One of the two refuses these arguments.
    (["complex64"], "histogram histogram2d histogramdd"),
    (["mixed"], "place putmask take select maximum.reduce"),
    (["mixed", "int32"], "power"),
]


# Some example of each has a shape, a dtype, an option or a text that depends on a value.
NOT_TRACEABLE = """arange argwhere array2string array_repr array_split array_str bincount compress delete extract
    flatnonzero insert intersect1d linalg.norm minimum.reduceat nonzero polydiv polymul real_if_close repeat roots
    setdiff1d setxor1d split trim_zeros union1d unique unique_all unique_counts unique_inverse unique_values where"""


def cases(forms):
    return [
        (name, index, form)
        for form in forms
        for name, calls in TABLE.items()
        if not any(form in among and name in names.split() for among, names in LEFT_OUT)
        for index in range(len(calls))
        if form == "float32" or describe(FORMS[form](calls[index])) != describe(as_float32(calls[index]))
    ]


def describe(call):
    return [(array.shape, array.dtype) for array in call.arrays()]


def compiles(name, index, form):
    """Whether NumPy takes this example, and a trace can."""
    with warnings.catch_warnings(), contextlib.suppress(*ERRORS):
        warnings.simplefilter("ignore")
        FORMS[form](TABLE[name][index]).run(comparable(name), lambda array: array)
        return name not in NOT_TRACEABLE.split()
    return False


def some(everything, count):
    rng = random.Random(int(os.environ.get("FIRST_SEED", "0")))
    return sorted(rng.sample(everything, min(int(os.environ.get("EXAMPLES", count)), len(everything))))


@pytest.fixture(autouse=True)
def _x64_off():
    with jax.enable_x64(False):
        yield


@pytest.mark.parametrize(("name", "index", "form"), some(cases(FORMS), 50))
def test_agrees_with_numpy(name, index, form):
    call = FORMS[form](TABLE[name][index])
    asks_for_64_bits = any(value is np.float64 or value is np.int64 for value in (*call.args, *call.kwargs.values()))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", np.exceptions.ComplexWarning)
        assert_like_numpy(comparable(name), call, narrow=None if form == "mixed" or asks_for_64_bits else True)


@pytest.mark.parametrize(("name", "index", "form"), some(cases(["float32"]), 10))
def test_under_a_mesh_and_strict_promotion(name, index, form):
    mesh = jax.make_mesh((jax.device_count(),), ("rows",))
    with jax.set_mesh(mesh), jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        test_agrees_with_numpy(name, index, form)


@pytest.mark.parametrize(("name", "index", "form"), some([c for c in cases(["float32", "mixed"]) if compiles(*c)], 15))
def test_compiled_agrees_with_eager(name, index, form):
    """Every array and Python float is an argument, and JAX's strictest promotion rules are on."""
    call, function = FORMS[form](TABLE[name][index]), comparable(name)
    floats = [value for value in (*call.args, *call.kwargs.values()) if type(value) is float]

    def job(arrays, numbers):
        arrays, numbers = iter(arrays), iter(numbers)

        def given(value):
            return next(numbers) if type(value) is float else value

        traced = Call(*map(given, call.args), **{key: given(value) for key, value in call.kwargs.items()})
        results = flatten(traced.run(function, lambda _: next(arrays)))
        return [result for result in results if isinstance(result, xp.Array)]

    def outcome(run):
        with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
            return run([xp.asarray(array) for array in call.arrays()], floats)

    expected = [result.to_numpy() for result in outcome(job)]
    assert_close(outcome(xp.jit(job)), expected)
