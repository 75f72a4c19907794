"""Twins of products. Half precision accumulates in float32."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from stridex._core.dtypes import DType, HostArray
from stridex._core.host_memory import host_buffer
from stridex._core.layout import Shape
from stridex._host.twin import Twin
from stridex._kernels import products as kernels
from stridex._kernels.on_host import cast, other_axes, tensordot, widened

# From this many multiplications, it pays to look for an order of contraction, and to use BLAS.
_WORTH_A_PATH = 2**14
# Small operands can still make much work. This is as much as the largest product of small matrices.
_MOST_WORK = 2**24
_ALIGNED_FROM = 2**16  # elements of a product that XLA may go on with, and should not have to copy

_SUBSCRIPTS = re.compile(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*")


def matmul(x: HostArray, y: HostArray, *, dtype: DType) -> HostArray:
    x, y = widened(x, dtype), widened(y, dtype)
    if x.ndim == 2 == y.ndim and len(x) * y.shape[1] > _ALIGNED_FROM:
        return cast(np.matmul(x, y, out=host_buffer((len(x), y.shape[1]), x.dtype)), dtype)
    return cast(x.dot(y) if x.ndim == 1 == y.ndim else x @ y, dtype)  # `dot` takes half the time


def stack_size(*shapes: Shape) -> int:
    """How many matrices there are, once stacks of these shapes are broadcast."""
    return math.prod(np.broadcast_shapes(*shapes)) if any(shapes) else 1


def _matmul_size(x: HostArray, y: HostArray, *, dtype: DType) -> int:
    rows, columns = x.shape[-2] if x.ndim > 1 else 1, y.shape[-1] if y.ndim > 1 else 1
    return stack_size(x.shape[:-2], y.shape[:-2]) * rows * columns


def _tensordot_size(x: HostArray, y: HostArray, *, left: Shape, right: Shape, dtype: DType) -> int:
    return math.prod([x.shape[a] for a in other_axes(x, left)] + [y.shape[a] for a in other_axes(y, right)])


def vecdot(x: HostArray, y: HostArray, *, left: int, right: int, dtype: DType) -> HostArray:
    x, y = np.moveaxis(widened(x, dtype), left, -1), np.moveaxis(widened(y, dtype), right, -1)
    return cast(np.vecdot(x, y), dtype)


def _vecdot_size(x: HostArray, y: HostArray, *, left: int, right: int, dtype: DType) -> int:
    return stack_size(
        *(tuple(v.shape[a] for a in other_axes(v, (axis % v.ndim,))) for v, axis in ((x, left), (y, right)))
    )


class _Contraction(NamedTuple):
    size: int  # of the result
    work: int  # the multiplications in one loop over all labels


@lru_cache(maxsize=1024)
def _contraction(subscripts: str, shapes: tuple[Shape, ...]) -> _Contraction | None:
    """`None` for subscripts that are wrong or unusual, which are left to the kernel to check."""
    given, arrow, output = subscripts.partition("->")
    terms = given.split(",")
    if len(terms) != len(shapes) or not all(map(_SUBSCRIPTS.fullmatch, (*terms, output))):
        return None
    lengths: dict[str | int, int] = {}  # the axes of an ellipsis are labelled by their number from its end
    for term, shape in zip(terms, shapes, strict=True):
        head, dots, tail = term.partition("...")
        labels: list[str | int] = [*head, *range(len(head + tail) - len(shape) if dots else 0, 0), *tail]
        if len(labels) != len(shape):
            return None
        if any(lengths.setdefault(label, length) != length for label, length in zip(labels, shape, strict=True)):
            return None
    stacked = [label for label in lengths if isinstance(label, int)]
    named = list(output.replace("...", "")) if arrow else [c for c in given if c.isalpha() and given.count(c) == 1]
    if len(lengths.keys() & named) != len(named) or (arrow and ("..." in output) != ("..." in given)):
        return None
    return _Contraction(
        math.prod([lengths[label] for label in stacked] + [lengths[c] for c in named]), math.prod(lengths.values())
    )


def contract(*arrays: HostArray, subscripts: str, path: str | tuple[Shape, ...], dtype: DType) -> HostArray:
    plan = _contraction(subscripts, tuple([x.shape for x in arrays]))
    if plan is None or plan.work > _MOST_WORK or path not in ("auto", "greedy", "optimal"):
        return NotImplemented  # type: ignore[no-any-return]
    operands = [widened(x, dtype) for x in arrays]
    return cast(np.einsum(subscripts, *operands, optimize=plan.work >= _WORTH_A_PATH), dtype)


def _contracted_size(*arrays: HostArray, subscripts: str, **_: object) -> int:
    plan = _contraction(subscripts, tuple([x.shape for x in arrays]))
    return 0 if plan is None else plan.size


def convolve(longer: HostArray, shorter: HostArray, *, start: int, length: int, dtype: DType) -> HostArray:
    if longer.size * shorter.size > _MOST_WORK:
        return NotImplemented  # type: ignore[no-any-return]
    return cast(np.convolve(widened(longer, dtype), widened(shorter, dtype))[start : start + length], dtype)


TWINS: dict[object, Twin] = {
    kernels.matmul: Twin(matmul, _matmul_size),
    kernels.tensordot: Twin(tensordot, _tensordot_size),
    kernels.vecdot: Twin(vecdot, _vecdot_size),
    kernels.contract: Twin(contract, _contracted_size),
    kernels.convolve: Twin(convolve, lambda longer, shorter, *, length, **_: length),
}
