"""Functions of dtypes, and the inspection interface."""

import itertools

import array_api_strict as strict
import jax
import numpy as np
import pytest

import stridex as xp

INFO = xp.__array_namespace_info__()
NAMES = list(strict.__array_namespace_info__().dtypes())
KINDS = ["bool", "signed integer", "unsigned integer", "integral", "real floating", "complex floating", "numeric"]


def test_promotion_follows_the_standard():
    for a, b in itertools.product(NAMES, NAMES):
        assert xp.can_cast(getattr(xp, a), getattr(xp, b)) == np.can_cast(a, b)
        try:
            expected = strict.result_type(getattr(strict, a), getattr(strict, b))
        except TypeError:  # the standard leaves this pair open
            continue
        assert getattr(strict, xp.result_type(getattr(xp, a), getattr(xp, b)).name) == expected


def test_result_type_takes_arrays_and_scalars():
    assert xp.result_type(xp.ones(1, dtype=xp.float32), 1j, 2) == xp.complex64
    assert xp.result_type(np.float64(1), np.float32) == xp.float64


@pytest.mark.parametrize("kind", [*KINDS, ("bool", "real floating")])
def test_kinds(kind):
    assert set(INFO.dtypes(kind=kind)) == {name for name in NAMES if np.isdtype(np.dtype(name), kind)}


@pytest.mark.parametrize("name", [*(name for name in NAMES if name != "bool"), "float16"])
def test_limits_are_python_numbers(name):
    function, fields = (
        ("iinfo", ["min", "max"]) if "int" in name else ("finfo", ["min", "max", "eps", "smallest_normal"])
    )
    ours, theirs = getattr(xp, function)(getattr(xp, name)), getattr(np, function)(name)
    assert (ours.bits, ours.dtype) == (theirs.bits, theirs.dtype)
    for field in fields:
        assert getattr(ours, field) == getattr(theirs, field)
        assert type(getattr(ours, field)) is (int if "int" in name else float)


def test_bfloat16_is_a_real_floating_dtype():
    assert xp.isdtype(xp.bfloat16, "real floating")
    assert xp.finfo(xp.bfloat16).eps == 2**-7


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: xp.finfo(xp.int8), ValueError),
        (lambda: xp.iinfo(xp.float32), ValueError),
        (lambda: xp.isdtype(xp.int8, "whole"), ValueError),
        (lambda: xp.isdtype(xp.ones(1), "numeric"), TypeError),
        (xp.result_type, ValueError),
    ],
)
def test_bad_input(call, error):
    with pytest.raises(error, match="dtype"):
        call()


def test_defaults_follow_the_flag():
    assert INFO.default_dtypes()["indexing"] == xp.int64
    with jax.enable_x64(False):
        assert set(INFO.default_dtypes().values()) == {xp.int32, xp.float32, xp.complex64}
        assert set(INFO.dtypes()) == set(NAMES)


def test_devices():
    assert INFO.devices() == tuple(jax.devices())
    assert INFO.default_device() == xp.zeros(1).device


def test_capabilities_deny_data_dependence_under_a_trace():
    seen = [INFO.capabilities()]
    jax.eval_shape(lambda: seen.append(INFO.capabilities()))
    assert [(each["boolean indexing"], each["data-dependent shapes"]) for each in seen] == [
        (True, True),
        (False, False),
    ]
