"""Operators beside other types: NEP 13, and in-place operators that write or raise."""

import array
import collections
import operator

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import assert_same

import stridex as xp

VALUES = np.int32([[1, 2], [3, 1]])
NAMES = ["add", "sub", "mul", "floordiv", "mod", "pow", "and", "or", "xor", "lshift", "rshift", "matmul"]
BINARY = [*(getattr(operator, f"__{name}__") for name in (*NAMES, "truediv", "eq", "lt")), divmod]
IN_PLACE = [getattr(operator, f"__i{name}__") for name in NAMES]


class Convertible:
    def __array__(self, dtype=None, copy=None):
        return VALUES.astype(dtype or VALUES.dtype)


class Forwarding(np.ndarray):
    """The usual subclass, which strips itself and hands on to its base."""

    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        inputs = [each.view(np.ndarray) if isinstance(each, Forwarding) else each for each in inputs]
        return super().__array_ufunc__(ufunc, method, *inputs, **kwargs)


class Overriding:
    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        return ufunc.__name__, [type(each).__name__ for each in inputs]


class OverridingArray(Overriding, np.ndarray):
    pass


class Reflecting:
    def __radd__(self, other):
        return "reflected"


class OptingOut(Reflecting, Convertible):
    __array_ufunc__ = None


class Outranking(Reflecting, Convertible):
    __array_priority__ = 10


ARRAY_LIKE = [Convertible(), memoryview(VALUES), collections.deque(VALUES), VALUES.view(Forwarding)]


@pytest.mark.parametrize("other", ARRAY_LIKE, ids=type)
def test_anything_array_like_is_an_operand(other):
    for operation in BINARY:
        actual, expected = operation(xp.asarray(VALUES), other), operation(xp.asarray(VALUES), VALUES)
        assert_same(xp.asarray(actual), xp.asarray(expected))
    assert_same(array.array("i", [5, 6]) - xp.asarray(VALUES), np.int32([5, 6]) - VALUES)


@pytest.mark.parametrize("other", [*ARRAY_LIKE, Outranking(), pd.DataFrame(VALUES), xr.DataArray(VALUES)], ids=type)
def test_an_in_place_operator_writes(other):
    for operation in IN_PLACE[: -1 if isinstance(other, xr.DataArray) else None]:  # xarray has no matmul ufunc
        x = xp.asarray(VALUES)
        assert operation(x, other) is x
        assert_same(x, operation(VALUES.copy(), VALUES))


@pytest.mark.parametrize("other", [Overriding(), VALUES.view(OverridingArray)], ids=type)
def test_an_override_gets_its_turn(other):
    for operation in BINARY:
        name = operation(VALUES, Overriding())[0]
        assert operation(xp.asarray(VALUES), other) == (name, ["Array", type(other).__name__])


@pytest.mark.parametrize("other", [Reflecting(), OptingOut(), Outranking()], ids=type)
def test_a_reflected_method_gets_its_turn(other):
    assert xp.ones(2) + other == "reflected"


def test_labels_and_masks_survive():
    x = xp.asarray(VALUES)
    assert (x + pd.DataFrame(VALUES, columns=["a", "b"]))["b"].tolist() == [4, 2]
    assert (x * xr.DataArray(VALUES, dims=("t", "x"))).dims == ("t", "x")
    assert (x + np.ma.masked_equal(VALUES, 1)).tolist() == [[None, 4], [6, None]]


@pytest.mark.parametrize(
    "other", [Reflecting(), OptingOut(), Overriding(), np.ma.masked_equal(VALUES, 1), "text", None], ids=type
)
def test_an_in_place_operator_never_rebinds(other):
    x = xp.asarray(VALUES)
    for operation in IN_PLACE:
        with pytest.raises(TypeError):
            operation(x, other)
    assert_same(x, VALUES)


def test_a_scalar_rebinds_as_numpy_s_do():
    total = first = xp.sum(xp.asarray(VALUES))
    total += pd.Series([1, 2])
    assert (list(total), first) == ([8, 9], 7)
