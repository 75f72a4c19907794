"""Uniform integers, exact over the whole range of every dtype."""

import numpy as np

from stridex._array import Array, ArrayLike
from stridex._core import intervals
from stridex._core.dtypes import DType, HostArray, uint32, uint64
from stridex._core.layout import normalize_shape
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
    if not isinstance(low, View) and low.size and not least <= _least(low) <= _greatest(low) <= greatest:
        raise ValueError(f"low must fit {dtype}, got {low}")
    if isinstance(high, View) or not high.size:
        return
    if not least <= _least(high) - (not endpoint) <= _greatest(high) - (not endpoint) <= greatest:
        raise ValueError(f"the highest number to draw must fit {dtype}, got high={high}; `dtype=` picks another")
    if not isinstance(low, View) and np.count_nonzero(low > high if endpoint else low >= high):
        raise ValueError(f"low must be {'at most' if endpoint else 'below'} high, got {low} and {high}")


def _least(values: HostArray) -> int:
    return int(values.min() if values.ndim else values)


def _greatest(values: HostArray) -> int:
    return int(values.max() if values.ndim else values)


def _wrapped(bound: Data, word: DType) -> Data:
    if isinstance(bound, View):
        return bound
    return np.array(bound % 2**64, uint64).astype(word) if bound.dtype == object else bound.astype(word)
