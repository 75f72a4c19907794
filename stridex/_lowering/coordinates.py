"""Inside a kernel: from index arrays and a corner to coordinates in the frame."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from stridex._core.dtypes import DType, kind, uint64
from stridex._core.layout import Shape
from stridex._indexing.selection import Mode, Pattern, Picker
from stridex._lowering.recipe import Numbers, Recipe, lower_pattern


class Address(NamedTuple):
    """A recipe, with the run-time values that say where it reads or writes."""

    recipe: Recipe
    corner: jax.Array | None
    indices: Sequence[jax.Array]
    entangled: bool = False  # part of a larger program, so a value or an index may be computed from this buffer
    guard: jax.Array | None = None  # if it is false, every position counts as out of range

    @property
    def arrays(self) -> tuple[Any, ...]:
        return self.corner, self.indices, self.guard

    def around(self, arrays: Sequence[Any]) -> "Address":
        corner, indices, guard = arrays
        return self._replace(corner=corner, indices=indices, guard=guard)


class Positions(NamedTuple):
    """Index arrays made safe: each lies in [0, n) and has the batch's rank, but is not broadcast."""

    arrays: list[jax.Array]
    valid: jax.Array | None  # which batch entries are in range; None if all are known to be


def flat_address(storage: Shape, index: jax.Array, mode: Mode, *, distinct: bool = True) -> Address:
    """The elements of a whole, unsharded buffer at flat positions that were computed inside the kernel."""
    pattern = Pattern((math.prod(storage),), (1,), (Picker((0,), index.shape, mode),), index.shape, distinct=distinct)
    return Address(lower_pattern(storage, pattern, 0, False)[0], None, [index])


def normalize_index(
    index: jax.Array, size: int, period: int, mode: Mode, dtype: DType
) -> tuple[jax.Array, jax.Array | None]:
    """`index` as positions in [0, size), and for a guarded one which of them were in range."""
    signed = kind(index.dtype) == "i"
    if index.dtype.itemsize < dtype.itemsize:
        index = index.astype(dtype)
    valid = None
    # Every comparison comes before the index is narrowed, so that 2**32 cannot pass for 0.
    if mode == "wrap":
        index = jnp.remainder(index, index.dtype.type(size))
    elif mode == "clip":
        index = jnp.clip(index, index.dtype.type(0), index.dtype.type(size - 1))
    elif mode != "exact" and signed:
        index = jnp.where(index < 0, index + period, index)
    if mode == "guarded":
        valid = index < index.dtype.type(size)
        if index.dtype != uint64:
            valid &= index >= 0
        index = jnp.where(valid, index, 0)
    return index.astype(dtype), valid


def find_positions(address: Address) -> Positions:
    pattern = address.recipe.pattern
    arrays, checks = [], [] if address.guard is None else [address.guard.reshape((1,) * len(pattern.batch))]
    for picker, index in zip(pattern.pickers, address.indices, strict=True):
        size = pattern.size_of(picker)
        index = index.reshape((1,) * (len(pattern.batch) - len(picker.shape)) + picker.shape)
        array, valid = normalize_index(index, size, picker.period or size, picker.mode, address.recipe.index_dtype)
        arrays.append(array)
        if valid is not None:
            checks.append(valid)
    return Positions(arrays, reduce(jnp.logical_and, checks) if checks else None)


def spread_batch(array: jax.Array, before: int, rank: int) -> jax.Array:
    """Pad the shape of `array` with axes of length 1: `before` of them in front, and `rank` axes in all."""
    return array.reshape((1,) * before + array.shape + (1,) * (rank - before - array.ndim))


def frame_terms(address: Address, positions: Sequence[jax.Array]) -> list[list[Any]]:
    """For each frame axis, the terms of its coordinate: one from the corner, and one from each index array."""
    recipe = address.recipe
    pattern, frame = recipe.pattern, recipe.frame
    terms: list[list[Any]] = [[] for _ in frame.shape]
    for axis, (pitch, length) in enumerate(zip(frame.pitches, frame.shape, strict=True)):
        if frame.slack[axis] and address.corner is not None:
            terms[axis].append(_digit(address.corner.astype(recipe.index_dtype), pitch, length if axis else None))
    for picker, position in zip(pattern.pickers, positions, strict=True):
        size = inner = pattern.size_of(picker)
        for view_axis in picker.axes:
            length, walked = pattern.shape[view_axis], frame.axes[view_axis]
            outermost, inner = inner == size, inner // length
            if walked is not None:
                digit = _digit(position, inner, None if outermost else length)
                terms[walked].append(_advance(digit, frame.steps[view_axis], length))
    return terms


def start_indices(address: Address, numbers: Numbers, positions: Positions, keep: jax.Array | None) -> jax.Array:
    """The start indices of a gather or scatter: the result's axes that are no windows, then the index vector.

    Batch entries that are not to be kept get -1, which a scatter drops.
    """
    recipe = address.recipe
    pattern, frame = recipe.pattern, recipe.frame
    places = [place for place in range(len(recipe.shape)) if place not in numbers.windows]
    before = sum(place < pattern.position for place in places)
    terms = frame_terms(address, [spread_batch(array, before, len(places)) for array in positions.arrays])
    shape = [recipe.shape[place] for place in places]
    for dimension, place in enumerate(places):
        view_axis = pattern.result_axes[place]
        if view_axis is None:
            continue
        walked = frame.axes[view_axis]
        if walked is None:
            shape[dimension] = 1  # stride 0: read once and broadcast
        else:
            along = tuple(shape[dimension] if d == dimension else 1 for d in range(len(places)))
            iota = lax.broadcasted_iota(recipe.index_dtype, along, dimension)
            terms[walked].append(_advance(iota, frame.steps[view_axis], shape[dimension]))
    components = []
    for operand_axis in numbers.indexed:
        members = [axis for axis, merged in enumerate(numbers.merged) if merged == operand_axis]
        scaled = [_scale(t, frame.pitches[axis] // frame.pitches[members[-1]]) for axis in members for t in terms[axis]]
        components.append(jnp.broadcast_to(total(scaled, recipe.index_dtype), shape)[..., None])
    starts = lax.concatenate(components, len(shape))
    return starts if keep is None else jnp.where(spread_batch(keep, before, starts.ndim), starts, -1)


def total(terms: list[Any], dtype: DType) -> jax.Array:
    """The sum of `terms`, smallest first, so that only the last additions are as large as the result."""
    return reduce(jnp.add, sorted(terms, key=jnp.size)) if terms else jnp.zeros((), dtype)


def _digit(number: jax.Array, unit: int, base: int | None) -> jax.Array:
    if unit != 1:
        number = lax.div(number, number.dtype.type(unit))
    return number if base is None else lax.rem(number, number.dtype.type(base))


def _scale(term: jax.Array, factor: int) -> jax.Array:
    return term if factor == 1 else term * factor


def _advance(position: jax.Array, step: int, length: int) -> jax.Array:
    """How far `position` along a view axis lies from the corner."""
    return _scale(position if step > 0 else length - 1 - position, abs(step))
