"""The manipulation functions that copy. Those that give views are in `views`."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from stridex._access import join
from stridex._access.orders import joined_order, relaid
from stridex._array import Array, ArrayLike, view_of, wrap
from stridex._core import layout as layouts
from stridex._core.dtypes import DType, convert_scalar, float32, kind, result_type, scalar_kind, to_inexact
from stridex._core.layout import Axes, Shape, broadcasts_to, may_match, normalize_axis, normalize_shape
from stridex._dispatch.functions import planned
from stridex._functions.calling import any_array, as_array, call, precision, require_concrete
from stridex._functions.conversion import asarray
from stridex._functions.operands import frozen, non_negative, one_or_many
from stridex._functions.orders import keeps_fortran_order, keeps_order
from stridex._functions.views import moveaxis
from stridex._kernels import manipulation as kernels
from stridex._kernels.padding import Pairs, pad_from_within, pad_with_constant, pad_with_ramp, pad_with_statistic


def broadcast_shapes(*shapes: int | Sequence[int]) -> Shape:
    """The shape that arrays of `shapes` broadcast to.

    >>> xp.broadcast_shapes((2, 1), (3,))
    (2, 3)
    """
    return layouts.broadcast_shapes(*map(normalize_shape, shapes))


def _joinable(name: str, arrays: Iterable[ArrayLike]) -> tuple[list[Array], DType]:
    """The arrays to join, and the dtype that they promote to."""
    parts = [any_array(x) for x in arrays]
    if not parts:
        raise ValueError(f"{name} needs at least one array")
    return parts, result_type(*dict.fromkeys(x.dtype for x in parts))


@planned
def concat(arrays: Iterable[ArrayLike], /, axis: int | None = 0) -> Array:
    """Join arrays along an existing axis; with `axis=None`, flatten them first."""
    parts, dtype = _joinable("concat", arrays)
    if axis is None and any(None in x.shape or view_of(x).storage.extents for x in parts):
        parts, axis = [x if x.ndim == 1 else x.ravel() for x in parts], 0
    if axis is not None:
        first = parts[0].shape
        if not first:
            raise ValueError("0-d arrays have no axis to concatenate along; use stack, or axis=None")
        axis = normalize_axis(axis, len(first))
        for shape in (x.shape for x in parts):
            if len(shape) != len(first) or not may_match(
                shape[:axis] + shape[axis + 1 :], first[:axis] + first[axis + 1 :]
            ):
                raise ValueError(f"concat needs shapes that differ only along axis {axis}, got {first} and {shape}")
    given = list(map(view_of, parts))
    return wrap(relaid(join.concatenate(given, axis, dtype), None if axis is None else joined_order(given)))


@planned
def stack(arrays: Iterable[ArrayLike], /, axis: int = 0) -> Array:
    """Join arrays of one shape along a new axis."""
    parts, dtype = _joinable("stack", arrays)
    for x in parts:
        if not may_match(x.shape, parts[0].shape):
            raise ValueError(f"stack needs arrays of one shape, got {parts[0].shape} and {x.shape}")
    given, axis = list(map(view_of, parts)), normalize_axis(axis, parts[0].ndim + 1)
    return wrap(relaid(join.stack(given, axis, dtype), joined_order(given, axis)))


@planned
def repeat(x: ArrayLike, repeats: ArrayLike, /, axis: int | None = None) -> Array:
    """Repeat each element, or each slice along `axis`. The counts decide the shape, so they cannot be traced.

    >>> xp.repeat(xp.asarray([1, 2, 3]), xp.asarray([2, 0, 1]))
    Array([1, 1, 3], dtype=int32)
    """
    x = as_array(x)
    if axis is not None:
        axis = normalize_axis(axis, max(x.ndim, 1))
        axis = axis if x.ndim else None
    require_concrete("repeat", *(repeats if isinstance(repeats, list | tuple) else [repeats]))
    counts = np.asarray(repeats)
    if counts.dtype.kind not in "biu" and counts.size:
        raise TypeError(f"repeats must be integers, got {counts.dtype}")
    size = x.size if axis is None else x.shape[axis]
    if counts.shape not in ((), (1,), (size,)):
        raise ValueError(f"repeats must hold one count, or one for each of {size} elements; got shape {counts.shape}")
    if counts.size == 0 or non_negative("repeats", int(counts.min())) == counts.max():
        return call(jnp.repeat, x, repeats=int(counts.max(initial=0)), axis=axis)
    if counts.sum(dtype=np.float64) >= 2**62:
        raise ValueError("repeats add up to more elements than an array can have")
    ends = np.cumsum(counts, dtype=np.int64)
    length = int(ends[-1])
    return call(
        kernels.repeat_unevenly, x, ends.astype(np.int32 if length < 2**31 else np.int64), length=length, axis=axis
    )


@planned
@keeps_order
def roll(x: ArrayLike, /, shift: ArrayLike | Sequence[int], axis: Axes = None) -> Array:
    """Shift elements along `axis`, bringing those that leave back in at the other end; by default as if flat.

    >>> xp.roll(xp.arange(4), 1)
    Array([3, 0, 1, 2], dtype=int32)
    """
    x = as_array(x)
    shape = (x.size,) if axis is None else x.shape
    axes = (0,) if axis is None else tuple(normalize_axis(each, x.ndim) for each in one_or_many(axis))
    shifts = one_or_many(shift)
    if len(shifts) == 1:
        shifts *= len(axes)
    elif len(axes) == 1:
        axes *= len(shifts)
    if len(shifts) != len(axes):
        raise ValueError(f"roll needs one shift, or one for each axis; got {len(shifts)} for {len(axes)} axes")
    operands = (_shift_operand(each, shape[i]) for each, i in zip(shifts, axes, strict=True))
    return call(kernels.roll, x, *operands, axes=axes, flat=axis is None)


def _shift_operand(shift: int | Array | jax.Array, size: int) -> ArrayLike:
    """A shift as a kernel takes it: an array may be traced, and a Python int may be too large for any dtype."""
    if not isinstance(shift, Array | jax.Array):
        return operator.index(shift) % max(size, 1)
    if shift.ndim or kind(shift.dtype) not in "iu":
        raise TypeError(f"a shift must be an integer, got an array of {shift.dtype} and shape {shift.shape}")
    return shift


@planned
def tile(x: ArrayLike, repetitions: int | Sequence[int], /) -> Array:
    """Lay copies of `x` side by side; the shorter of its shape and `repetitions` is padded with leading ones."""
    return call(jnp.tile, x, reps=tuple(non_negative("repetitions", n) for n in one_or_many(repetitions)))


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


@planned
@keeps_fortran_order
def pad(x: ArrayLike, /, pad_width: Widths, mode: str = "constant", **options: ArrayLike | None) -> Array:
    """`x` with `pad_width` elements added before and after each axis, by any of `numpy.pad`'s named modes.

    >>> xp.pad(xp.asarray([1, 2]), (1, 2), constant_values=9)
    Array([9, 1, 2, 9, 9], dtype=int32)
    """
    x = as_array(x)
    if callable(mode):
        raise TypeError("pad takes no function as its mode: pad with mode='empty', then assign to the border")
    if not isinstance(mode, str) or mode not in _OPTIONS:
        raise ValueError(f"mode must be one of {sorted(_OPTIONS)}, got {mode!r}")
    if unknown := options.keys() - {_OPTIONS[mode]}:
        raise ValueError(f"mode {mode!r} does not take {sorted(unknown)}")
    widths = _pairs("pad_width", pad_width, x.ndim)
    if mode not in ("constant", "empty") and any(any(pair) and not n for pair, n in zip(widths, x.shape, strict=True)):
        raise ValueError(f"only the modes 'constant' and 'empty' can extend an empty axis, got shape {x.shape}")
    if mode in _STATISTICS:
        given = options.get("stat_length")
        given = [(n, n) for n in x.shape] if given is None else np.round(frozen(given)).astype(int)
        lengths = _pairs("stat_length", given, x.ndim)
        if mode in ("maximum", "minimum") and x.size and any(0 in pair for pair in lengths):
            raise ValueError(f"a stat_length of 0 leaves no value to take the {mode} of")
        return call(pad_with_statistic, x, widths=widths, lengths=lengths, mode=mode)
    mode = "constant" if mode == "empty" else mode
    if mode not in ("constant", "linear_ramp"):
        return call(pad_from_within, x, widths=widths, mode=mode, odd=options.get("reflect_type") == "odd")
    given = options.get(_OPTIONS[mode], 0)
    dtype = x.dtype if mode == "constant" else result_type(to_inexact(x.dtype), float32)
    with precision(x.dtype):
        values = convert_scalar(given, dtype) if scalar_kind(given) else asarray(given, dtype=dtype)
    if x.ndim and not broadcasts_to(values.shape, (x.ndim, 2)):
        raise ValueError(f"{_OPTIONS[mode]} must broadcast to shape {(x.ndim, 2)}, got shape {values.shape}")
    return call(pad_with_constant if mode == "constant" else pad_with_ramp, x, values, widths=widths)


def pad_by_function(x: ArrayLike, pad_width: Widths, fill: Callable[..., object], options: dict[str, Any]) -> Array:
    """Pad with zeros, then let `fill(vector, widths, axis, options)` write to each vector along each axis in turn."""
    padded = pad(x, pad_width)
    for axis, pair in enumerate(_pairs("pad_width", pad_width, padded.ndim)):
        vectors = moveaxis(padded, axis, -1)
        for place in np.ndindex(vectors.shape[:-1]):
            fill(vectors[place], pair, axis, options)
    return padded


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
