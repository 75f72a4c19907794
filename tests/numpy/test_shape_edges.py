"""Joining, padding, grids and iteration in `stridex.numpy`, at their edges."""

import itertools

import numpy
import pytest
from numpy_oracle import ERRORS, assert_close

import stridex.numpy


def with_ends(vector, widths, axis, options):
    vector[: widths[0]] = options["first"] + axis
    vector[len(vector) - widths[1] :] = vector.sum()


# Each is evaluated with either namespace as `np`.
EXPRESSIONS = """
    np.hstack(())
    np.hstack(map(np.abs, m))
    np.vstack(row for row in m)
    np.dstack(iter(m))
    np.column_stack({1: v}.values())
    np.stack(iter(m))
    np.concatenate(iter(m))
    np.concatenate(m)
    np.concatenate([v.astype(np.int8), 2], None)
    np.concatenate([v.astype(np.float32), 2.5], None)
    np.delete(np.array(1), [], 0)
    np.delete(np.array(1), 0)
    np.insert(np.array(1), [], 2, 0)
    np.insert(v, [], [])
    np.insert(v, np.array([]), [])
    np.insert(v, slice(9, None), 7)
    np.insert(v, [0, 1], [[7, 8]])
    np.insert(v, [0, 1], [[7, 8], [7, 8]])
    np.trim_zeros([0, 1, 0, 2, 0]), np.trim_zeros((0, 1, 0), "b")
    np.pad(v, 0, "minimum", stat_length=0)
    np.pad(v, 1, "maximum", stat_length=(1, 0))
    np.pad(v, 1, 1)
    np.pad(v, 1, None)
    np.pad(m, ((1, 2), (0, 1)), with_ends, first=7)
    np.unravel_index([0], ())
    np.unravel_index(0, ()), np.unravel_index(3, (2, 2), None)
    np.unique([2 - 1j, np.nan, complex(0, np.nan), complex(1, np.nan)], False, True, True)[1:]
    np.indices((2, -1))
    np.indices((2.0,))
    np.mgrid[3:], np.r_[3:], np.mgrid[()]
    np.mgrid[np.int8(0) : np.int8(3)], np.mgrid[np.int8(0) : np.int8(3),]
    np.mgrid[np.float32(0) : np.float32(1) : np.float32(0.25)]
    np.r_[v.astype(np.int8), 2]
    np.r_["0,3,-2", v, v], np.c_[m, 0:1:2j]
    np.nditer(m, ["external_loop", "c_index"])
    list(np.nditer(np.array(1), ["external_loop"])), list(np.nditer(np.array(1)))
    list(np.nditer(m[:0], ["external_loop", "zerosize_ok"]))
    np.linalg.cond(0 * m), np.linalg.cond(np.zeros((2, 2)), 1), np.linalg.cond(0 * m, -2)
    np.linalg.cond(v)
    np.linalg.cond(m, 1)
    np.einsum()
"""


def evaluate(expression, np):
    return eval(expression, {"np": np, "v": np.arange(3), "m": np.arange(6.0).reshape(2, 3), "with_ends": with_ends})


@pytest.mark.parametrize("expression", [line.strip() for line in EXPRESSIONS.strip().splitlines()])
def test_like_numpy(expression):
    try:
        expected = evaluate(expression, numpy)
    except ERRORS as error:
        with pytest.raises(type(error)):
            evaluate(expression, stridex.numpy)
    else:
        assert_close(evaluate(expression, stridex.numpy), expected)


def test_a_whole_float_counts_quarter_turns():
    """NumPy 2.5 warns of it."""
    assert_close(evaluate("np.rot90(m, 180 / 90)", stridex.numpy), evaluate("np.rot90(m, 2)", numpy))


def layouts(np):
    """Views that broadcast to (2, 3, 2)."""
    x = np.arange(12).reshape(2, 3, 2)
    turned = x.reshape(3, 2, 2).transpose(1, 0, 2)
    return x, x.T, x[::-1, :, ::-1], x.T[:, ::-1], turned, x.T[:, :1], x[0, :, :1], np.broadcast_to(x[0].T.T, x.shape)


@pytest.mark.parametrize("order", "KACF")
def test_nditer_walks_in_numpys_order(order):
    def walks(np):
        for operands in (*itertools.combinations(layouts(np), 1), *itertools.combinations(layouts(np), 2)):
            steps = np.nditer(operands, ["multi_index"], order=order)
            yield [steps.multi_index for _ in steps]
            runs = np.nditer(operands, ["external_loop"], order=order)
            yield [runs[-1].tolist() for _ in runs]

    assert list(walks(stridex.numpy)) == list(walks(numpy))
