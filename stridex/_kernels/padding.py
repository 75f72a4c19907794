"""The borders that `pad` adds."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax

from stridex._core.dtypes import float32, kind, to_inexact
from stridex._kernels import differences, reductions
from stridex._kernels.arithmetic import divide
from stridex._kernels.casts import cast
from stridex._kernels.namespace import AnyArray
from stridex._kernels.quantiles import quantiles
from stridex._kernels.rounding import rounded

Pairs = tuple[tuple[int, int], ...]  # (before, after) for each axis


def pad_with_constant(x: jax.Array, values: jax.Array, *, widths: Pairs) -> jax.Array:
    return jnp.pad(x, widths, constant_values=values) if x.ndim else x


def _extend(x: jax.Array, widths: Pairs, border: Callable[[jax.Array, int, int], jax.Array]) -> jax.Array:
    """Join `border(x, axis, side)` on to each axis in turn, so that the corners come from earlier borders."""
    for axis, pair in enumerate(widths):
        parts = [x]
        for side, width in enumerate(pair):
            if width:
                shape = (*x.shape[:axis], width, *x.shape[axis + 1 :])
                parts.insert(len(parts) * side, jnp.broadcast_to(cast(border(x, axis, side), x.dtype), shape))
        x = jnp.concatenate(parts, axis)
    return x


def _end(x: jax.Array, axis: int, side: int, length: int) -> jax.Array:
    start = max(x.shape[axis] - length, 0) * side
    return lax.slice_in_dim(x, start, min(start + length, x.shape[axis]), axis=axis)


def pad_from_within(x: jax.Array, *, widths: Pairs, mode: str, odd: bool) -> jax.Array:
    """Each border is one gather, however many times the axis repeats in it."""

    def repeated(x: jax.Array, axis: int, side: int) -> jax.Array:
        length, width = x.shape[axis], widths[axis][side]
        if mode == "edge" or length == 1:
            return _end(x, axis, side, 1)
        period = {"wrap": length, "reflect": 2 * length - 2, "symmetric": 2 * length}[mode]
        # Where `reflect` turns, an element belongs to the copy that is nearer to `x`.
        shift = side if mode == "reflect" else 0
        turns, place = jnp.divmod(jnp.arange(width) + (length if side else -width) - shift, period)
        place += shift
        mirrored = place >= length - (mode == "reflect" and not side)
        values = jnp.take(x, jnp.where(mirrored, period - place - (mode == "symmetric"), place), axis, mode="clip")
        if not odd:
            return values
        first, last = _end(x, axis, 0, 1), _end(x, axis, 1, 1)
        turns, mirrored = (each.reshape(-1, *(1,) * (x.ndim - axis - 1)) for each in (turns, mirrored))
        # Mirror about the nearer end, so that a border shorter than the axis never involves the other.
        values = jnp.where(mirrored, 2 * (last if side else first) - values, values)
        turns = turns if side else turns + mirrored
        return jnp.where(
            turns == 0, values, values + 2 * turns.astype(values.dtype) * (last.astype(values.dtype) - first)
        )

    return _extend(x, widths, repeated)


def pad_with_ramp(x: jax.Array, ends: jax.Array, *, widths: Pairs) -> jax.Array:
    def ramp(x: jax.Array, axis: int, side: int) -> jax.Array:
        end, width = jnp.broadcast_to(ends, (x.ndim, 2))[axis, side], widths[axis][side]
        index = jnp.arange(width).astype(end.dtype).reshape(-1, *(1,) * (x.ndim - axis - 1))
        rise, count = _end(x, axis, side, 1).astype(end.dtype) - end, jnp.asarray(width, end.dtype)
        # Integers are rounded down, so in 32 bits a whole number must come out whole; in 64, follow NumPy's roundings.
        exact = kind(x.dtype) in "iu" and end.dtype == float32
        line = end + (divide(index * rise, count) if exact else rounded(index * divide(rise, count)))
        line = jnp.floor(line) if kind(x.dtype) in "iu" else line
        return jnp.flip(line, axis) if side else line

    return _extend(x, widths, ramp)


def pad_with_statistic(x: jax.Array, *, widths: Pairs, lengths: Pairs, mode: str) -> jax.Array:
    return _extend(x, widths, lambda x, axis, side: _statistic(_end(x, axis, side, lengths[axis][side]), axis, mode))


def _statistic(x: jax.Array, axis: int, mode: str) -> AnyArray:
    if mode in ("maximum", "minimum"):
        return (reductions.largest if mode == "maximum" else reductions.smallest)(x, axis=(axis,), keepdims=True)
    if kind(x.dtype) in "iu" and x.size:
        # Measured from an even number beside them, integers keep their digits and their halves round the same way.
        origin = reductions.smallest(x, axis=(axis,), keepdims=True) // 2 * 2
        offset = jnp.round(_statistic(differences.gap(x, origin, to_inexact(x.dtype)), axis, mode))
        return origin + offset.astype(f"u{x.dtype.itemsize}").astype(x.dtype)
    if mode == "mean":
        return reductions.mean(x, axis=(axis,), keepdims=True, dtype=to_inexact(x.dtype))
    return quantiles(x, jnp.asarray(0.5), axis=(axis,), method="midpoint", keepdims=True, dtype=to_inexact(x.dtype))
