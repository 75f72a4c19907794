"""The least and the greatest value that an integer may have, and what Python's operators make of them."""

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from stridex._core.dtypes import DType

Interval: TypeAlias = tuple[Any, Any]  # ints, or an infinity

ANY: Interval = (-math.inf, math.inf)
GROWING = (operator.add, operator.sub, operator.mul, operator.pow, operator.lshift)


def of_dtype(dtype: DType) -> Interval:
    return (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def fits(interval: Interval, dtype: DType) -> bool:
    low, high = of_dtype(dtype)
    return bool(low <= interval[0] and interval[1] <= high)


def hull(*intervals: Interval) -> Interval:
    return min(low for low, _ in intervals), max(high for _, high in intervals)


def after(operation: Callable[..., Any], first: Interval, second: Interval = (0, 0)) -> Interval:
    """An interval that holds the result."""
    (low, high), (least, most) = first, second
    match operation:
        case operator.mod if least >= 0:
            return 0, min(high, most - 1) if low >= 0 else most - 1
        case operator.and_ if low >= 0 or least >= 0:
            return 0, min(high if low >= 0 else math.inf, most if least >= 0 else math.inf)
        case operator.or_ | operator.xor if low >= 0 and least >= 0 and max(high, most) < math.inf:
            return 0, 2 ** max(high, most).bit_length() - 1
        case operator.abs:
            return max(low, -high, 0), max(-low, high)
        case operator.invert:
            return -high - 1, -low - 1
        case operator.floordiv | operator.rshift if low >= 0 and least >= 0 and math.inf in (high, most):
            return 0, high
        case operator.floordiv if least > 0 or most < 0:
            return _at_corners(operation, first, second)
        case operator.mul:
            return _at_corners(operation, first, second)
        case operator.lshift | operator.rshift if least >= 0 and most <= 64:
            return _at_corners(operation, first, second)
        case operator.pow if least >= 0 and most <= 64 and max(-low, high) < math.inf:
            largest = max(-low, high, 1) ** most
            return 0 if low >= 0 else -largest, largest
    return ANY


def _at_corners(operation: Callable[..., Any], first: Interval, second: Interval) -> Interval:
    if math.inf in map(abs, (*first, *second)):
        return (0, math.inf) if first[0] >= 0 and second[0] >= 0 else ANY
    corners = list(itertools.starmap(operation, itertools.product(first, second)))
    return min(corners), max(corners)
