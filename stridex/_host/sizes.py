"""Bounds on the size of a kernel's result, from its arguments. The host takes a call only if that is small."""

import math

import numpy as np

from stridex._core.dtypes import HostArray
from stridex._kernels.on_host import Axis


def broadcast_size(*operands: HostArray, **_: object) -> int:
    return np.broadcast(*operands).size


def reduced_size(x: HostArray, *_: object, axis: Axis, **__: object) -> int:
    """The reduction of an empty operand need not be empty."""
    return x.size or math.prod([n for each, n in enumerate(x.shape) if each not in axis])


def running_size(x: HostArray, *, axis: int, include_initial: bool, **_: object) -> int:
    return math.prod([length + (include_initial and each == axis) for each, length in enumerate(x.shape or (1,))])


def joined_diff_size(*parts: HostArray, main: int, axis: int, **_: object) -> int:
    shape = parts[main].shape
    return sum([x.size if x.ndim else math.prod(shape[:axis] + shape[axis + 1 :]) for x in parts])


def bin_count(weights: HostArray | None, *arrays: HostArray, **_: object) -> int:
    return math.prod(len(edges) + 1 for edges in arrays[len(arrays) // 2 :])
