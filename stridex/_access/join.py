"""Concatenating and stacking, at a cost in compilation that hardly grows with the number of parts."""

import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._access.extents import buckets
from stridex._access.extents.alignment import align, compacted
from stridex._access.extents.traced import as_operand
from stridex._core.dtypes import DType, position_dtype
from stridex._core.extents import Extent, fixed
from stridex._core.layout import Layout, reach
from stridex._indexing.selection import Picker
from stridex._kernels.casts import cast
from stridex._kernels.manipulation import joined_parts
from stridex._lowering.scratch import Rule
from stridex._runtime import executor
from stridex._runtime.calls import launch, locate, run
from stridex._runtime.kernels import Options
from stridex._runtime.view import Data, Padded, View

_AT_ONCE = 32  # operands of one kernel: each takes XLA a millisecond or more to compile, and more the more there are
_SHORT = 2**15  # slices in a part; beyond it, an index for each costs more than compiling for the part
_SMALL_POOL = 2**22  # elements that may be copied however few of them are wanted


def concatenate(parts: Sequence[Data], axis: int | None, dtype: DType) -> View:
    """The parts, cast to `dtype`, end to end along `axis`, or flattened. The caller has checked their shapes."""
    return _join(parts, axis, dtype, new_axis=False)


def stack(parts: Sequence[Data], axis: int, dtype: DType) -> View:
    """The parts, which have one shape, cast to `dtype` and laid along a new `axis`."""
    return _join(parts, axis, dtype, new_axis=True)


def _join(parts: Sequence[Data], axis: int | None, dtype: DType, *, new_axis: bool) -> View:
    size = math.inf if Padded in map(type, parts) else sum([math.prod(part.shape) for part in parts])
    if executor.takes(parts, executor.limit_of(joined_parts), size):  # however many they are
        return run(joined_parts, parts, (("axis", axis), ("dtype", dtype), ("new_axis", new_axis)))
    if axis is not None and (joined := _join_extents(parts, axis, dtype, new_axis)) is not None:
        return joined
    if len(parts) > _AT_ONCE and (gathered := _gather(parts, axis, dtype, new_axis)) is not None:
        return gathered
    return _in_batches(parts, axis, dtype, new_axis)


def _join_extents(parts: Sequence[Data], axis: int, dtype: DType, new_axis: bool) -> View | None:
    """`None` unless some part has a run-time length."""
    if Padded in map(type, parts):
        parts = parts if new_axis else [compacted(part, axis) if type(part) is Padded else part for part in parts]
    elif len(parts) > _AT_ONCE:
        return None
    shared = tuple(a for a in range(len(parts[0].shape) + new_axis) if a != axis)
    own = [() if new_axis else (("part", place),) for place in range(len(parts))]
    labels = tuple((*shared[:axis], *each, *shared[axis:]) for each in own)
    rule = Rule(labels, (*shared[:axis], "joined", *shared[axis:]), strict=shared)
    alignment = align(joined_parts, (), parts, rule)
    if alignment is None:
        return None
    options: Options = (("axis", axis), ("dtype", dtype))
    runs = [
        alignment.extents.get(("part", p)) or fixed(1 if new_axis else part.shape[axis]) for p, part in enumerate(parts)
    ]
    room = sum(extent.capacity for extent in runs)
    if not any(("part", place) in alignment.extents for place in range(len(parts))):
        return launch(alignment.prepare(joined_parts, (*options, ("new_axis", new_axis))))
    lengths = [as_operand(extent.length) for extent in runs]
    if alignment.is_traced:
        joined = Extent(room, run(_sum, lengths))
    else:  # the sum of the capacities would grow without end in a loop that drops some entries and adds others
        total, largest = sum(extent.length for extent in runs), max(extent.capacity for extent in runs)
        joined = Extent(largest if total <= largest else buckets.for_length(total), total)
    result = alignment.of(rule.result)
    alignment = alignment._replace(
        rule=rule._replace(operands=labels + ((),) * len(parts)), operands=alignment.operands + lengths
    )
    options += (("capacity", joined.capacity),)
    return launch(alignment.prepare(_overlaid, options, result=(*result[:axis], joined, *result[axis + 1 :])))


def _overlaid(*arguments: jax.Array, axis: int, dtype: DType, capacity: int) -> jax.Array:
    """Parts, then their lengths. Each part is written over the scratch of the one before."""
    parts, lengths = arguments[: len(arguments) // 2], arguments[len(arguments) // 2 :]
    room = max(capacity, sum(part.shape[axis] for part in parts))
    result = jnp.zeros((*parts[0].shape[:axis], room, *parts[0].shape[axis + 1 :]), dtype)
    start = jnp.zeros((), position_dtype(room + 1))
    for part, length in zip(parts, lengths, strict=True):
        result = lax.dynamic_update_slice_in_dim(result, cast(part, dtype), start, axis, allow_negative_indices=False)
        start += length.astype(start.dtype)
    return lax.slice_in_dim(result, 0, capacity, axis=axis)


def _sum(*lengths: jax.Array) -> jax.Array:
    return sum(lengths[1:], lengths[0])


def _in_batches(parts: Sequence[Data], axis: int | None, dtype: DType, new_axis: bool) -> View:
    """Batches of like parts share one kernel."""
    options = (("axis", axis), ("dtype", dtype), ("new_axis", new_axis))
    joined = [run(joined_parts, parts[i : i + _AT_ONCE], options) for i in range(0, len(parts), _AT_ONCE)]
    return joined[0] if len(joined) == 1 else _in_batches(joined, axis, dtype, False)


def _gather(parts: Sequence[Data], axis: int | None, dtype: DType, new_axis: bool) -> View | None:
    """One gather from the parts' storages, whatever their lengths and offsets; `None` where that does not pay."""
    views = [part for part in parts if isinstance(part, View) and not part.storage.sharded]
    if len(views) < len(parts) or (axis is None and any(len(view.shape) != 1 for view in views)):
        return None
    if all(view.is_whole for view in views) and len({(view.shape, view.dtype) for view in views}) == 1:
        return None
    axis = axis or 0
    filled = [view for view in views if 0 not in view.shape]
    pieces = [_split(view.layout, axis, new_axis) for view in filled]
    slices = {(each.shape, each.strides) for each, _, _ in pieces}
    if len(slices) != 1 or sum(count for _, count, _ in pieces) > _SHORT * len(pieces):
        return None
    pooled = _pool(filled, dtype)
    if pooled is None:
        return None
    pool, shifts = pooled
    starts = np.concatenate(
        [
            shift + each.offset + step * np.arange(count)
            for shift, (each, count, step) in zip(shifts, pieces, strict=True)
        ]
    )
    first = int(starts.min())
    pitch = int(np.gcd.reduce(starts - first)) or 1
    length = (int(starts.max()) - first) // pitch + 1
    index = ((starts - first) // pitch).astype(position_dtype(length))
    shape, strides = slices.pop()
    pooled_slices = pool.derive(Layout((length, *shape), (pitch, *strides), first))
    site = locate(pooled_slices, (Picker((0,), index.shape, "exact"),), (index,), index.shape, axis, distinct=False)
    return run(cast, [site], (("dtype", dtype),))


def _split(layout: Layout, axis: int, new_axis: bool) -> tuple[Layout, int, int]:
    """A part as slices across `axis`: the first, their number, and the step from one to the next."""
    shape, strides = list(layout.shape), [s if n > 1 else 0 for n, s in zip(layout.shape, layout.strides, strict=True)]
    count, step = (1, 0) if new_axis else (shape.pop(axis), strides.pop(axis))
    return Layout(tuple(shape), tuple(strides), layout.offset), count, step


def _pool(views: list[View], dtype: DType) -> tuple[View, list[int]] | None:
    """A view whose storage and pins serve all of these, and what to add to their offsets; `None` if it is too large."""
    keys = [(id(view.storage), *map(id, view.pins)) for view in views]
    groups: dict[tuple[int, ...], list[View]] = {}
    for key, view in zip(keys, views, strict=True):
        groups.setdefault(key, []).append(view)
    if len(groups) == 1:
        return views[0], [0] * len(views)
    sources = {key: _covering(group) for key, group in groups.items()}
    order = sorted(sources, key=lambda key: (sources[key].shape, sources[key].dtype.num))  # so that batches are alike
    shifts, size = {}, 0
    for key in order:
        shifts[key] = size - sources[key].layout.offset
        size += math.prod(sources[key].shape)
    if size > max(_SMALL_POOL, 3 * sum(math.prod(view.shape) for view in views)):
        return None
    return _in_batches([sources[key] for key in order], None, dtype, False), [shifts[key] for key in keys]


def _covering(views: list[View]) -> View:
    """A contiguous view over these, which share storage and pins. Without pins, the whole: its shape may recur."""
    if not views[0].pins:
        return View.of(views[0].storage)
    lows, highs = zip(*[reach(view.layout) for view in views], strict=True)
    return views[0].derive(Layout((max(highs) - min(lows) + 1,), (1,), min(lows)))
