"""Where a view's elements lie in its storage. Every view operation is integer arithmetic on a `Layout`."""

import math
import operator
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, SupportsIndex, TypeAlias

from numpy.exceptions import AxisError

from stridex._core.errors import unknown_length

Shape: TypeAlias = tuple[int, ...]
ShapeLike: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
Axes: TypeAlias = int | Sequence[int] | None

MAX_RANK = 64


class Layout(NamedTuple):
    """Element `(i, j, ...)` lies at `offset + i * strides[0] + j * strides[1] + ...` of the C-ordered storage."""

    shape: Shape
    strides: Shape
    offset: int


@lru_cache(maxsize=4096)
def contiguous(shape: Shape) -> Layout:
    """The C-ordered layout of a whole storage."""
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * max(shape[axis], 1)
    return Layout(shape, tuple(strides), 0)


def is_contiguous(layout: Layout) -> bool:
    """Whether the elements follow each other in C order without gaps."""
    dense = contiguous(layout.shape).strides
    return 0 in layout.shape or all(
        n == 1 or s == d for n, s, d in zip(layout.shape, layout.strides, dense, strict=True)
    )


def is_dense(layout: Layout) -> bool:
    """Whether the elements follow each other without gaps, in some order of the axes."""
    return is_contiguous(permute(layout, memory_order(layout.shape, [layout.strides])))


def memory_order(shape: Shape, strides: Sequence[Shape]) -> list[int]:
    """NumPy's order "K": the axes, slowest first. Two swap from C order only if all that step along both agree."""
    axes: list[int] = []
    for axis in reversed(range(len(shape))):
        place = 0
        for passed, other in enumerate(axes, 1):
            votes = {abs(s[axis]) < abs(s[other]) for s in strides if s[axis] and s[other]}
            if 1 in (shape[axis], shape[other]) or not votes:
                continue
            if False in votes:
                break
            place = passed
        axes.insert(place, axis)
    return axes


def reach(layout: Layout) -> tuple[int, int]:
    """The lowest and highest storage positions of a layout that is not empty."""
    spans = [(n - 1) * stride for n, stride in zip(layout.shape, layout.strides, strict=True)]
    return layout.offset + sum(s for s in spans if s < 0), layout.offset + sum(s for s in spans if s > 0)


def check_rank(rank: int) -> None:
    if rank > MAX_RANK:
        raise ValueError(f"an array has at most {MAX_RANK} dimensions, got {rank}")


def as_ints(value: Any) -> tuple[int, ...]:
    """One integer or a sequence of them, of any integer type, as a tuple of Python ints."""
    if isinstance(value, Iterable) and getattr(value, "ndim", 1) != 0:
        return tuple(map(operator.index, value))
    return (operator.index(value),)


def normalize_axis(axis: SupportsIndex, ndim: int, argument: str | None = None) -> int:
    position = operator.index(axis)
    if not -ndim <= position < ndim:
        raise AxisError(position, ndim, argument)
    return position % ndim


def normalize_axes(axes: Axes, ndim: int, argument: str | None = None) -> tuple[int, ...]:
    """Non-negative axes, in the order given; `None` stands for all. An error names the `argument`."""
    if axes is None:
        return tuple(range(ndim))
    if type(axes) is int:
        return (normalize_axis(axes, ndim, argument),)
    positions = tuple(normalize_axis(axis, ndim, argument) for axis in as_ints(axes))
    if len(set(positions)) != len(positions):
        raise ValueError(f"an axis may be named only once, got {axes}")
    return positions


def normalize_shape(shape: ShapeLike) -> Shape:
    if type(shape) is tuple and any(length is None for length in shape):
        raise unknown_length()
    lengths = as_ints(shape)
    check_rank(len(lengths))
    if any(n < 0 for n in lengths):
        raise ValueError(f"negative dimensions are not allowed, got {lengths}")
    if math.prod(n for n in lengths if n) >= 2**63:
        raise ValueError(f"an array has fewer than 2**63 elements, got shape {lengths}")
    return lengths


@lru_cache(maxsize=4096)
def broadcast_shapes(*shapes: Shape) -> Shape:
    """A traced length, `None`, is taken to match any other."""
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, length in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1 or (result[axis] is None and length != 1):
                result[axis] = length
            elif length not in (1, None, result[axis]):
                raise ValueError(f"shapes {' and '.join(map(str, shapes))} cannot be broadcast together")
    return tuple(result)


def broadcasts_to(shape: Shape, target: Shape) -> bool:
    spare = len(target) - len(shape)
    return spare >= 0 and all(n in (1, m) or None in (n, m) for n, m in zip(shape, target[spare:], strict=True))


def may_match(first: Sequence[int], second: Sequence[int]) -> bool:
    """Whether two shapes are equal, as far as is known while tracing."""
    return len(first) == len(second) and all(n == m or None in (n, m) for n, m in zip(first, second, strict=True))


def trim(shape: Shape, rank: int) -> Shape:
    """`shape` without the leading ones that it has beyond `rank`."""
    spare = len(shape) - rank
    return shape[spare:] if spare > 0 and all(n == 1 for n in shape[:spare]) else shape


def permute(layout: Layout, axes: Sequence[int]) -> Layout:
    """The layout with only `axes`, in that order."""
    shape, strides, offset = layout
    return Layout(tuple([shape[a] for a in axes]), tuple([strides[a] for a in axes]), offset)


def expand(layout: Layout, axes: Sequence[int]) -> Layout:
    """Axes of length 1 at the positions `axes` of the result."""
    check_rank(len(layout.shape) + len(axes))
    shape, strides = list(layout.shape), list(layout.strides)
    for axis in sorted(axes):
        shape.insert(axis, 1)
        strides.insert(axis, 0)
    return Layout(tuple(shape), tuple(strides), layout.offset)


def squeeze(layout: Layout, axes: Sequence[int]) -> Layout:
    for axis in axes:
        if layout.shape[axis] != 1:
            raise ValueError(f"only an axis of length 1 can be squeezed, got axis {axis} of shape {layout.shape}")
    return permute(layout, [axis for axis in range(len(layout.shape)) if axis not in axes])


def flip(layout: Layout, axes: Sequence[int]) -> Layout:
    strides, offset = list(layout.strides), layout.offset
    for axis in axes:
        offset += max(layout.shape[axis] - 1, 0) * strides[axis]
        strides[axis] = -strides[axis]
    return Layout(layout.shape, tuple(strides), offset)


def broadcast(layout: Layout, shape: Shape) -> Layout:
    if not broadcasts_to(layout.shape, shape):
        raise ValueError(f"shape {layout.shape} cannot be broadcast to shape {shape}")
    spare = len(shape) - len(layout.shape)
    kept = (s if n == m else 0 for n, m, s in zip(layout.shape, shape[spare:], layout.strides, strict=True))
    return Layout(shape, (*(0,) * spare, *kept), layout.offset)


def diagonal(layout: Layout, offset: int, rows: int, columns: int) -> Layout:
    """The other axes, then the diagonal that lies `offset` above the main one."""
    shape, strides, start = layout
    row, column = max(-offset, 0), max(offset, 0)
    length = max(min(shape[rows] - row, shape[columns] - column), 0)
    if length:
        start += row * strides[rows] + column * strides[columns]
    rest = permute(layout, [axis for axis in range(len(shape)) if axis not in (rows, columns)])
    return Layout((*rest.shape, length), (*rest.strides, strides[rows] + strides[columns]), start)


def resolve_shape(shape: ShapeLike, size: int) -> Shape:
    """`shape` with its -1, if any, worked out so that it holds `size` elements."""
    lengths = as_ints(shape)
    known = math.prod(n for n in lengths if n != -1)
    if lengths.count(-1) > 1:
        raise ValueError(f"only one dimension may be -1, got {lengths}")
    resolved = normalize_shape([size // known if n == -1 and known else abs(n) if n == -1 else n for n in lengths])
    if math.prod(resolved) != size or (-1 in lengths and not known):
        raise ValueError(f"cannot reshape an array of size {size} into shape {lengths}")
    return resolved


def reshape(layout: Layout, shape: Shape) -> Layout | None:
    """The same elements in C order under `shape`, or `None` when no strides can express that."""
    if 0 in shape:
        return Layout(shape, contiguous(shape).strides, layout.offset)
    # Runs of evenly spaced elements, innermost last. A new axis must lie inside one run.
    runs: list[tuple[int, int]] = []
    for length, stride in zip(layout.shape, layout.strides, strict=True):
        if length == 1:
            continue
        if runs and runs[-1][1] == length * stride:
            length *= runs.pop()[0]
        runs.append((length, stride))
    strides = []
    left, stride = 1, 1
    for length in reversed(shape):
        if left == 1 and length > 1:
            left, stride = runs.pop()
        if left % length:
            return None
        strides.append(stride)
        left //= length
        stride *= length
    return Layout(shape, tuple(reversed(strides)), layout.offset)


def may_repeat(layout: Layout) -> bool:
    """False only if no two elements of the layout share a position."""
    span = 0
    for stride, length in sorted((abs(s), n) for n, s in zip(layout.shape, layout.strides, strict=True) if n > 1):
        if stride <= span:
            return True
        span += (length - 1) * stride
    return False
