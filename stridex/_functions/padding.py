"""Padding."""

import numpy as np

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import convert_scalar, float32, result_type, scalar_kind, to_inexact
from stridex._core.layout import broadcasts_to, normalize_axis
from stridex._functions.calling import as_array, call, precision
from stridex._functions.conversion import asarray
from stridex._functions.static_values import frozen
from stridex._kernels.padding import Pairs, pad_from_within, pad_with_constant, pad_with_ramp, pad_with_statistic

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
        return call(pad_with_statistic, x, widths=widths, lengths=_pairs("stat_length", given, x.ndim), mode=mode)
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
