"""Reductions of views that repeat their elements, such as sliding windows, a block at a time.

XLA hands a long reduction to a routine that wants its operand in memory, so it would first write out every window.
"""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._core.dtypes import DType, float32, kind, position_dtype
from stridex._core.layout import Layout, Shape, reach
from stridex._indexing.selection import Pattern
from stridex._kernels import reductions
from stridex._kernels.arithmetic import divide
from stridex._kernels.reductions import Reduction
from stridex._lowering import emit
from stridex._lowering.coordinates import Address
from stridex._lowering.recipe import lower_pattern

_BLOCK = 2**18  # elements
BLOCKS_FROM = 2**22  # elements; a smaller view takes less memory than compiling the loop does

# For a reduction that can be done in two stages, the second one.
_SECOND_STAGES: dict[Reduction, Reduction] = {
    reductions.count_nonzero: reductions.total,
    reductions.every: reductions.every,
    reductions.largest: reductions.largest,
    reductions.mean: reductions.mean,
    reductions.product: reductions.product,
    reductions.smallest: reductions.smallest,
    reductions.some: reductions.some,
    reductions.total: reductions.total,
}


def needs_blocks(layout: Layout) -> bool:
    """Whether a view is large, and far larger than what it covers."""
    size = math.prod(layout.shape)
    return size >= BLOCKS_FROM and size >= 2 * footprint(layout)[0].shape[0]


def footprint(layout: Layout) -> tuple[Layout, Layout]:
    """A 1-d view of the stretch of storage that a view covers, and the view's layout within that stretch."""
    strides = [stride if n > 1 else 0 for n, stride in zip(layout.shape, layout.strides, strict=True)]
    pitch = math.gcd(*strides) or 1
    low, high = reach(layout)
    length = (high - low) // pitch + 1
    within = Layout(layout.shape, tuple(stride // pitch for stride in strides), (layout.offset - low) // pitch)
    return Layout((length,), (pitch,), low), within


def reduce_in_blocks(
    covered: jax.Array, *extra: Any, function: Reduction, layout: Layout, axis: Shape, keepdims: bool, **options: Any
) -> jax.Array:
    """`function(view, *extra, axis=, keepdims=, **options)` for the view of the 1-d `covered` that has `layout`."""
    spread = function is reductions.variance
    staged = (spread or function in _SECOND_STAGES) and all(operand is None for operand in extra[spread:])
    rank = len(layout.shape)
    extra = tuple(x if x is None or not x.ndim else lax.expand_dims(x, range(rank - x.ndim)) for x in extra)
    varying = {a for x in extra if x is not None for a, n in enumerate(x.shape) if n > 1}
    staged = staged and not varying
    # An axis of stride 0 is read once, unless it is reduced by a function whose result `_repeated` cannot correct.
    once = [stride == 0 and (staged or a not in (*axis, *varying)) for a, stride in enumerate(layout.strides)]
    read = layout._replace(shape=tuple(1 if flag else n for flag, n in zip(once, layout.shape, strict=True)))
    repeats = math.prod(layout.shape[a] for a in axis if once[a])
    budget = max(_BLOCK, covered.size // 4)  # a gradient costs the whole of `covered` for each block
    inner = _fitting(read.shape, axis, budget) if staged else axis

    def first_stage(reduction: Reduction, *operands: Any, **settings: Any) -> jax.Array:
        reduce = partial(reduction, axis=inner, keepdims=True, **settings)
        loop = partial(_by_blocks, reduce, layout=read, axes=inner, budget=budget)
        return emit.on_auto_axes(loop, lambda _: jax.P(), covered, *operands)

    if len(inner) == len(axis) and repeats == 1:
        result = first_stage(function, *extra, **options)
    elif spread:
        result = _variance(first_stage, extra[0], math.prod(layout.shape[a] for a in axis), axis, **options)
    else:
        dtype = options.get("dtype")
        wide = options if dtype is None else {**options, "dtype": _widened(dtype)}
        second = _SECOND_STAGES[function]
        result = _repeated(second(first_stage(function, **wide), axis=axis, keepdims=True, **wide), second, repeats)
        result = result if dtype is None else result.astype(dtype)
    result = jnp.broadcast_to(result, [1 if a in axis else n for a, n in enumerate(layout.shape)])
    return result if keepdims else jnp.squeeze(result, axis)


def _fitting(shape: Shape, axes: Shape, budget: int) -> Shape:
    """The innermost `axes` that fit one block together. At least one is longer than 1, even if it does not fit."""
    chosen: list[int] = []
    size = 1
    for axis in sorted(axes, reverse=True):
        if size == 1 or shape[axis] == 1 or size * shape[axis] <= budget:
            chosen.append(axis)
            size *= shape[axis]
    return tuple(sorted(chosen))


def _by_blocks(
    reduce: Reduction, covered: jax.Array, *extra: Any, layout: Layout, axes: Shape, budget: int
) -> jax.Array:
    """Apply `reduce`, which leaves `axes` with length 1, to blocks that hold those axes whole, and their `extra`."""
    shape, strides, offset = layout
    lengths, room = list(shape), max(budget // math.prod(shape[a] for a in axes), 1)
    for axis in reversed(range(len(shape))):
        if axis not in axes:
            lengths[axis] = min(shape[axis], room)
            room //= lengths[axis]
    counts = [-(-n // length) for n, length in zip(shape, lengths, strict=True)]
    low, high = reach(Layout(tuple(lengths), strides, 0))
    recipe, _ = lower_pattern((high - low + 1,), Pattern(tuple(lengths), strides), -low, False)
    dtype = position_dtype(max(covered.size, math.prod(counts), *shape))

    def cut(x: jax.Array, corner: list[jax.Array]) -> jax.Array:
        # A start is clamped, so along an axis of length 1 it is 0.
        return lax.dynamic_slice(x, corner, list(map(min, x.shape, lengths))) if x.ndim else x

    @jax.checkpoint  # or a gradient would keep every block
    def reduce_at(corner: list[jax.Array]) -> jax.Array:
        start = sum((c * stride for c, stride in zip(corner, strides, strict=True)), jnp.asarray(offset + low, dtype))
        span = lax.dynamic_slice(covered, [start], [high - low + 1], allow_negative_indices=False)
        return reduce(emit.read(Address(recipe, None, ()), span), *jax.tree.map(lambda x: cut(x, corner), extra))

    def step(result: jax.Array, number: jax.Array) -> tuple[jax.Array, None]:
        # The last block along an axis steps back to fit, and does some of the work again.
        places = zip(jnp.unravel_index(number, counts), shape, lengths, strict=True)
        corner = [jnp.minimum(place * length, n - length).astype(dtype) for place, n, length in places]
        return lax.dynamic_update_slice(result, reduce_at(corner), corner, allow_negative_indices=False), None

    model = jax.eval_shape(reduce_at, [jnp.zeros((), dtype)] * len(shape))
    empty = jnp.zeros_like(covered, model.dtype, [1 if a in axes else n for a, n in enumerate(shape)])
    result: jax.Array = lax.scan(step, empty, lax.iota(dtype, math.prod(counts)))[0]
    return result


def _widened(dtype: DType) -> DType:
    return float32 if kind(dtype) == "f" and dtype.itemsize == 2 else dtype


def _repeated(result: jax.Array, reduction: Reduction, repeats: int) -> jax.Array:
    """What `reduction` would give if each element came `repeats` times."""
    if repeats == 1 or kind(result.dtype) == "b":
        return result
    if reduction is reductions.total:
        return result * np.array(repeats).astype(result.dtype)
    return lax.integer_pow(result, repeats) if reduction is reductions.product else result


def _variance(
    first_stage: Reduction, correction: jax.Array, count: int, axis: Shape, *, dtype: DType, root: bool = False
) -> jax.Array:
    """Of groups of one size, the variance is the mean of their variances plus the variance of their means."""
    wide, zero = _widened(dtype), jnp.zeros_like(correction)
    variances, means = first_stage(reductions.variance, zero, dtype=wide), first_stage(reductions.mean, dtype=wide)
    result = reductions.mean(variances, axis=axis, keepdims=True, dtype=variances.dtype)
    result += reductions.variance(means, zero, axis=axis, keepdims=True, dtype=wide)
    freedom = float(count) - correction.astype(result.dtype)
    result *= divide(jnp.full_like(freedom, float(count)), jnp.where(freedom > 0, freedom, jnp.nan))
    return (jnp.sqrt(result) if root else result).astype(jnp.finfo(dtype).dtype)
