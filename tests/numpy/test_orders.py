"""`order=` means the same in NumPy's functions and in the array's methods."""

import numpy as np
import pytest

import stridex as xp

CUBE = np.arange(24, dtype=np.int32).reshape(2, 3, 4)
LAYOUTS = {
    "c": lambda x: x,
    "fortran": lambda x: x.T,
    "permuted": lambda x: x.transpose(1, 0, 2),
    "strided": lambda x: x[:, ::2, ::-1],
    "vector": lambda x: x[0, 0],
}
COPIES = {"function": np.copy, "method": lambda x, order: x.copy(order)}
FLATTENINGS = {
    "ravel": np.ravel,
    "ravel method": lambda x, order: x.ravel(order),
    "flatten method": lambda x, order: x.flatten(order),
}
RESHAPES = {
    "function": lambda x, order: np.reshape(x, (2, -1), order=order),
    "method": lambda x, order: x.reshape(2, -1, order=order),
}


def each(name, table):
    return pytest.mark.parametrize(name, table.values(), ids=table)


def assert_as_numpy(function, layout, order):
    ours, theirs = layout(xp.asarray(CUBE)), layout(CUBE)
    result, expected = function(ours, order), function(theirs, order)
    np.testing.assert_array_equal(result.to_numpy(), expected, strict=True)
    assert result.flags.c_contiguous == expected.flags.c_contiguous
    assert result.flags.f_contiguous == expected.flags.f_contiguous
    assert xp.shares_memory(result, ours) == np.shares_memory(expected, theirs)


@each("copy", COPIES)
@each("layout", LAYOUTS)
@pytest.mark.parametrize("order", "CFA")
def test_a_copy_is_laid_out_as_in_numpy(copy, layout, order):
    assert_as_numpy(copy, layout, order)


@each("copy", COPIES)
def test_a_copy_in_order_k_is_c_ordered(copy):
    assert copy(xp.asarray(CUBE).T, "K").flags.c_contiguous


@each("flatten", FLATTENINGS)
@each("layout", LAYOUTS)
@pytest.mark.parametrize("order", "CFAK")
def test_flattening_is_as_in_numpy(flatten, layout, order):
    assert_as_numpy(flatten, layout, order)


@each("reshape", RESHAPES)
@each("layout", LAYOUTS)
@pytest.mark.parametrize("order", "CFA")
def test_reshaping_is_as_in_numpy(reshape, layout, order):
    assert_as_numpy(reshape, layout, order)


@each("reshape", RESHAPES)
def test_reshaping_refuses_order_k(reshape):
    with pytest.raises(ValueError, match="'K'"):
        reshape(xp.asarray(CUBE), "K")


@pytest.mark.parametrize("function", [*COPIES.values(), *FLATTENINGS.values(), *RESHAPES.values()])
def test_an_unknown_order_is_refused(function):
    with pytest.raises(ValueError, match="order must be"):
        function(xp.asarray(CUBE), "Z")
