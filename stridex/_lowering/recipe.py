"""The lowering pass: a pattern and a storage's shape become a frame, a strategy and dimension numbers."""

import math
from dataclasses import dataclass
from functools import lru_cache

from jax import lax

from stridex._core.dtypes import DType, int32, position_dtype
from stridex._core.layout import Layout, Shape, reshape
from stridex._indexing.selection import Pattern
from stridex._lowering.frame import Frame, candidate_frames, corner_limits
from stridex._lowering.strategy import Strategy, forced


@dataclass(frozen=True)
class Numbers:
    """The static arguments of a gather or scatter whose output, or updates, already have the result's axis order."""

    operand_shape: Shape  # the frame, with neighbouring axes merged so that one linear offset serves them
    merged: tuple[int, ...]  # the operand axis that each frame axis went into
    windows: tuple[int, ...]  # the result axes that are read as slices; the others come from the start indices
    slice_sizes: Shape
    collapsed: tuple[int, ...]
    indexed: tuple[int, ...]  # the operand axes that the start indices address

    @property
    def gather(self) -> lax.GatherDimensionNumbers:
        return lax.GatherDimensionNumbers(self.windows, self.collapsed, self.indexed)

    @property
    def scatter(self) -> lax.ScatterDimensionNumbers:
        return lax.ScatterDimensionNumbers(self.windows, self.collapsed, self.indexed)


@dataclass(frozen=True, eq=False)
class Recipe:
    """All that a kernel needs to read or write one pattern. Recipes are cached, and key kernels by identity."""

    pattern: Pattern
    frame: Frame
    shape: Shape  # of the result
    reads_by: Strategy
    writes_by: Strategy
    read_numbers: Numbers
    write_numbers: Numbers
    index_dtype: DType
    width: int  # how many run-time integers it takes: the corner, unless that can only be 0
    limits: tuple[tuple[int, int, int], ...]  # which corners the frame can hold: see `corner_limits`
    sharded: bool = False

    def holds(self, corner: int) -> bool:
        for pitch, length, slack in self.limits:  # noqa: SIM110 - a generator would cost more than the test
            if corner // pitch % length > slack:
                return False
        return True


def lower_pattern(storage: Shape, pattern: Pattern, offset: int, sharded: bool) -> tuple[Recipe, int]:
    """The recipe for a pattern at `offset`, and the corner to pass to it."""
    recipes, back = _recipes(storage, pattern, sharded, forced.strategy)
    corner = offset - back
    for recipe in recipes:
        if recipe.holds(corner):
            break
    return recipe, corner


@lru_cache(maxsize=8192)
def _recipes(storage: Shape, pattern: Pattern, sharded: bool, only: Strategy | None) -> tuple[list[Recipe], int]:
    if 0 in pattern.shape or 0 in pattern.batch:
        nowhere = Frame((), (), (), ())
        nothing = Numbers((), (), (), (), (), ())
        return [Recipe(pattern, nowhere, pattern.result_shape, "slice", "slice", nothing, nothing, int32, 0, ())], 0
    back = sum(
        (1 - length) * stride for length, stride in zip(pattern.shape, pattern.strides, strict=True) if stride < 0
    )
    if not sharded:
        pattern = join_picked_axes(pattern)
    index_dtype = position_dtype(max(math.prod(storage), *map(pattern.size_of, pattern.pickers), 0))
    recipes = []
    for frame in candidate_frames(storage, pattern.shape, pattern.strides, sharded=sharded):
        # A dynamic_slice along a sharded axis gathers the whole operand; a gather does not.
        slices = _is_sliceable(pattern, frame) and only != "gather"
        slices = slices and not (sharded and (any(frame.slack) or pattern.pickers))
        dense = all(abs(frame.steps[axis]) <= 1 for axis in pattern.result_axes if axis is not None)
        recipe = Recipe(
            pattern=pattern,
            frame=frame,
            shape=pattern.result_shape,
            reads_by="slice" if slices else "gather",
            writes_by="slice" if slices and dense else "gather",
            read_numbers=_dimension_numbers(pattern, frame, sharded=sharded, writing=False),
            write_numbers=_dimension_numbers(pattern, frame, sharded=sharded, writing=True),
            index_dtype=index_dtype,
            width=int(any(frame.slack)),
            limits=tuple(corner_limits(frame)),
            sharded=sharded,
        )
        recipes.append(recipe)
    return recipes, back


def join_picked_axes(pattern: Pattern) -> Pattern:
    """Where a flat index runs over evenly spaced elements, make them one axis, so that it is never unravelled."""
    shape, strides = list(pattern.shape), list(pattern.strides)
    for picker in pattern.pickers:
        covered = Layout(tuple(shape[a] for a in picker.axes), tuple(strides[a] for a in picker.axes), 0)
        joined = reshape(covered, (pattern.size_of(picker),)) if len(picker.axes) > 1 else None
        if joined is not None:
            for axis in picker.axes:
                shape[axis] = 1
            shape[picker.axes[0]], strides[picker.axes[0]] = joined.shape[0], joined.strides[0]
    return pattern._replace(shape=tuple(shape), strides=tuple(strides))


def _is_sliceable(pattern: Pattern, frame: Frame) -> bool:
    if pattern.batch:
        return False
    walked = [frame.axes[axis] for axis in pattern.result_axes if axis is not None and frame.axes[axis] is not None]
    return len(set(walked)) == len(walked)


def _find_windows(pattern: Pattern, frame: Frame, sharded: bool, writing: bool) -> dict[int, tuple[int, int]]:
    """The frame axes to take as slices, each with its result axis and its length. They keep the frame's order."""
    windows: dict[int, tuple[int, int]] = {}
    inner = len(frame.shape)
    for place, axis in reversed(list(enumerate(pattern.result_axes))):
        length = 0 if axis is None else pattern.shape[axis]
        walked = None if axis is None or frame.steps[axis] != 1 else frame.axes[axis]
        if writing and not sharded and length != 1 and walked != inner - 1:
            break  # for a window that is not innermost, XLA's scatter would transpose the operand
        # XLA partitions along a sharded axis only if it is taken whole, or an element at a time.
        if walked is not None and walked < inner and (not sharded or length == frame.shape[walked]):
            windows[walked] = place, length
            inner = walked
    return windows


def _dimension_numbers(pattern: Pattern, frame: Frame, *, sharded: bool, writing: bool) -> Numbers:
    windows = _find_windows(pattern, frame, sharded, writing)
    operand_shape: list[int] = []
    slice_sizes: list[int] = []
    merged: list[int] = []
    for axis, length in enumerate(frame.shape):
        size = windows[axis][1] if axis in windows else 1
        whole = axis in windows and size == length
        if axis and not sharded and axis - 1 not in windows and not whole:
            operand_shape[-1] *= length
            slice_sizes[-1] = size
        else:
            operand_shape.append(length)
            slice_sizes.append(size)
        merged.append(len(operand_shape) - 1)
    if not operand_shape:
        operand_shape, slice_sizes = [1], [1]
    indexed = [axis for axis, length in enumerate(operand_shape) if slice_sizes[axis] < length] or [0]
    sliced = {merged[axis] for axis in windows}
    return Numbers(
        operand_shape=tuple(operand_shape),
        merged=tuple(merged),
        windows=tuple(sorted(place for place, _ in windows.values())),
        slice_sizes=tuple(slice_sizes),
        collapsed=tuple(axis for axis in range(len(operand_shape)) if axis not in sliced),
        # XLA transposes the operand of a scatter unless the indexed axes are the leading ones.
        indexed=tuple(range(indexed[-1] + 1) if writing and not sharded else indexed),
    )
