"""Rules that choose the number of a histogram's bins from its data. Each gives a width, or 0 if it can tell none."""

import math
from collections.abc import Callable
from typing import NamedTuple

from stridex._array import Array
from stridex._core.dtypes import float64, kind
from stridex._functions import reductions
from stridex._functions.calculus import diff
from stridex._functions.calling import require_concrete
from stridex._functions.choosing import where
from stridex._functions.creation import arange
from stridex._functions.operands import cast
from stridex._functions.quantiles import quantile
from stridex._functions.sorting import argmin, searchsorted, sort
from stridex._functions.views import ravel


class Sample(NamedTuple):
    """The values that lie in a histogram's range."""

    values: Array  # a vector of float64
    size: int
    spread: float  # from the least to the greatest, which is positive
    low: float  # the ends of the range
    high: float


def _square_root(sample: Sample) -> float:
    return sample.spread / math.sqrt(sample.size)


def _sturges(sample: Sample) -> float:
    return sample.spread / (math.log2(sample.size) + 1)


def _rice(sample: Sample) -> float:
    return sample.spread / (2 * math.pow(sample.size, 1 / 3))


def _scott(sample: Sample) -> float:
    return math.pow(24 * math.sqrt(math.pi) / sample.size, 1 / 3) * float(reductions.std(sample.values))


def _freedman_diaconis(sample: Sample) -> float:
    lower, upper = map(float, quantile(sample.values, [0.25, 0.75]))
    return 2 * (upper - lower) * math.pow(sample.size, -1 / 3)


def _doane(sample: Sample) -> float:
    """Sturges's rule, with more bins for skewed data."""
    n, deviation = sample.size, float(reductions.std(sample.values))
    if n < 3 or not deviation:
        return 0
    skew = float(reductions.mean(((sample.values - reductions.mean(sample.values)) / deviation) ** 3))
    noise = math.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))  # the standard error of the skew
    return sample.spread / (1 + math.log2(n) + math.log2(1 + abs(skew) / noise))


def _stone(sample: Sample) -> float:
    """The width with the least error by leave-one-out cross-validation."""
    n, most = sample.size, max(100, math.isqrt(sample.size))
    # A row of edges for each number of bins, so that one search fills every candidate histogram.
    index, counts = arange(most + 1, dtype=float64), arange(1, most + 1, dtype=float64)
    edges = sample.low + index * ((sample.high - sample.low) / counts[:, None])
    below = where(index < counts[:, None], searchsorted(sort(sample.values), edges), n)
    shares = cast(diff(below), float64) / n
    risk = (2 - (n + 1) * reductions.sum(shares * shares, axis=1)) / (sample.spread / counts)
    return sample.spread / (int(argmin(risk)) + 1)


def _automatic(sample: Sample) -> float:
    """The finer of two rules, held back where close quartiles would ask for a vast number of bins."""
    return min(_sturges(sample), max(_freedman_diaconis(sample), _square_root(sample) / 2))


RULES: dict[str, Callable[[Sample], float]] = {
    "auto": _automatic,
    "doane": _doane,
    "fd": _freedman_diaconis,
    "rice": _rice,
    "scott": _scott,
    "sqrt": _square_root,
    "stone": _stone,
    "sturges": _sturges,
}


def bins_by_rule(rule: str, x: Array, low: Array, high: Array) -> int:
    """How many equal bins from `low` to `high` suit the values of `x` that lie there."""
    if rule not in RULES:
        raise ValueError(f"bins must be a number, edges, or one of the rules {tuple(RULES)}; got {rule!r}")
    require_concrete(f"a histogram with bins={rule!r}", x, low, high)
    values = cast(ravel(x)[ravel((x >= low) & (x <= high))], float64)
    spread = float(reductions.max(values) - reductions.min(values)) if values.size else 0
    width = spread and RULES[rule](Sample(values, values.size, spread, float(low), float(high)))
    if not width:
        return 1
    if kind(x.dtype) != "f":
        width = max(width, 1)  # narrower bins would stay empty between the integers
    return math.ceil((float(high) - float(low)) / width)
