"""Padding."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import convert_scalar, float32, kind, result_type, scalar_kind, to_inexact
from stridex._core.layout import broadcasts_to, normalize_axis
from stridex._functions.calling import as_array, call, precision
from stridex._functions.conversion import asarray
from stridex._functions.quantiles import quantiles
from stridex._functions.static_values import frozen
from stridex._kernels import differences, reductions
from stridex._kernels.arithmetic import divide, rounded
from stridex._lowering.values import cast

Pairs = tuple[tuple[int, int], ...]  # (before, after) for each axis
Widths = ArrayLike | dict[int, int | tuple[int, int]]

_STATISTICS = ("maximum", "mean", "median", "minimum")
# The one option that each mode takes.
_OPTIONS = {
    "constant": "constant_values",
    "linear_ramp": "end_values",
    **dict.fromkeys(("edge", "empty", "wrap")),
    **dict.fromkeys(("reflect", "symmetric"), "reflect_type"),
    **dict.fromkeys(_STATISTICS, "stat_length"),
}


def pad(x: ArrayLike, /, pad_width: Widths, mode: str = "constant", **options: ArrayLike | None) -> Array:
    """`x` with `pad_width` elements added before and after each axis, by any of `numpy.pad`'s named modes.

    >>> xp.pad(xp.asarray([1, 2]), (1, 2), constant_values=9)
    Array([9, 1, 2, 9, 9], dtype=int32)
    """
    x = as_array(x)
    if not isinstance(mode, str):
        raise TypeError("pad takes no function as its mode: pad with mode='empty', then assign to the border")
    if mode not in _OPTIONS:
        raise ValueError(f"mode must be one of {sorted(_OPTIONS)}, got {mode!r}")
    if unknown := options.keys() - {_OPTIONS[mode]}:
        raise ValueError(f"mode {mode!r} does not take {sorted(unknown)}")
    widths = _pairs("pad_width", pad_width, x.ndim)
    if mode not in ("constant", "empty") and any(any(pair) and not n for pair, n in zip(widths, x.shape, strict=True)):
        raise ValueError(f"only the modes 'constant' and 'empty' can extend an empty axis, got shape {x.shape}")
    if mode in _STATISTICS:
        given = options.get("stat_length")
        given = [(n, n) for n in x.shape] if given is None else np.round(frozen(given)).astype(int)
        return call(_pad_with_statistic, x, widths=widths, lengths=_pairs("stat_length", given, x.ndim), mode=mode)
    mode = "constant" if mode == "empty" else mode
    if mode not in ("constant", "linear_ramp"):
        return call(_pad_from_within, x, widths=widths, mode=mode, odd=options.get("reflect_type") == "odd")
    given = options.get(_OPTIONS[mode], 0)
    dtype = x.dtype if mode == "constant" else result_type(to_inexact(x.dtype), float32)
    with precision(x.dtype):
        values = convert_scalar(given, dtype) if scalar_kind(given) else asarray(given, dtype=dtype)
    if x.ndim and not broadcasts_to(values.shape, (x.ndim, 2)):
        raise ValueError(f"{_OPTIONS[mode]} must broadcast to shape {(x.ndim, 2)}, got shape {values.shape}")
    return call(_pad_with_constant if mode == "constant" else _pad_with_ramp, x, values, widths=widths)


def _pairs(name: str, given: Widths, ndim: int) -> Pairs:
    if isinstance(given, dict):
        named = {normalize_axis(axis, ndim): width for axis, width in given.items()}
        given = [np.broadcast_to(frozen(named.get(axis, 0)), 2) for axis in range(ndim)]
    counts = np.asarray(given)
    if counts.size and counts.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold integers, got {given}")
    if (counts < 0).any():
        raise ValueError(f"{name} cannot be negative, got {given}")
    pairs: Pairs = frozen(np.broadcast_to(counts, (ndim, 2))) if ndim else ()
    return pairs


def _pad_with_constant(x: jax.Array, values: jax.Array, *, widths: Pairs) -> jax.Array:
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


def _pad_from_within(x: jax.Array, *, widths: Pairs, mode: str, odd: bool) -> jax.Array:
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


def _pad_with_ramp(x: jax.Array, ends: jax.Array, *, widths: Pairs) -> jax.Array:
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


def _pad_with_statistic(x: jax.Array, *, widths: Pairs, lengths: Pairs, mode: str) -> jax.Array:
    return _extend(x, widths, lambda x, axis, side: _statistic(_end(x, axis, side, lengths[axis][side]), axis, mode))


def _statistic(x: jax.Array, axis: int, mode: str) -> jax.Array:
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
