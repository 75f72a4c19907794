"""Uniform integers, exact over the whole range of every dtype."""

import math
import operator
from typing import Any

import numpy as np

from stridex._array import Array, ArrayLike, view_of, wrap
from stridex._core import intervals
from stridex._core.dtypes import DType, uint32, uint64
from stridex._core.layout import normalize_shape
from stridex._functions.calling import as_array
from stridex._functions.checking import refuse, require_between
from stridex._kernels.sampling import integers as samplers
from stridex._runtime.view import Data, View
from stridex.random._drawing import Size, draw
from stridex.random._parameters import whole_numbers


def integers(state: Array, low: ArrayLike, high: ArrayLike | None, size: Size, dtype: DType, endpoint: bool) -> Array:
    first, last = map(whole_numbers, (0, low) if high is None else (low, high))
    if size is None or 0 not in normalize_shape(size):
        _check_bounds(first, last, dtype, endpoint)
    word = uint64 if dtype.itemsize == 8 else uint32
    sampler = samplers.between if endpoint else samplers.below
    return draw(state, sampler, size, _wrapped(first, word), _wrapped(last, word), dtype=dtype)


def _check_bounds(low: Data, high: Data, dtype: DType, endpoint: bool) -> None:
    least, greatest = intervals.of_dtype(dtype)
    require_between(f"low must fit {dtype}", low, least, greatest)
    rule = f"the highest number to draw must fit {dtype} (`dtype=` picks another)"
    # A traced `high` that is too small for the dtype is below `low` too, so one check does for both.
    floor = -math.inf if isinstance(high, View) else least + (not endpoint)
    require_between(rule, high, floor, greatest + (not endpoint))
    message = f"low must be {'at most' if endpoint else 'below'} high"
    if isinstance(low, View) and not isinstance(high, View) and not endpoint:
        high, endpoint = np.asarray(high - 1), True  # which fits the dtype
    if isinstance(low, View) or isinstance(high, View):
        low, high = _comparable(low, dtype), _comparable(high, dtype)
    refuse(message, operator.gt if endpoint else operator.ge, low, high, got="{} and {}".format)


def _comparable(bound: Data, dtype: DType) -> Any:
    """Beside a traced bound. A Python int is compared exactly with any dtype, and with the range of a traced one."""
    return bound if isinstance(bound, View) else bound.astype(dtype) if bound.ndim else int(bound)


def _wrapped(bound: Data, word: DType) -> Data:
    if isinstance(bound, View):
        return view_of(as_array(wrap(bound)))
    return np.array(bound % 2**64, uint64).astype(word) if bound.dtype == object else bound.astype(word)
