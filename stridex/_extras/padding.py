"""Padding."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from stridex._array import Array, ArrayLike
from stridex._call import as_array, call
from stridex._dtypes import convert_scalar
from stridex._extras.host import frozen
from stridex._layout import normalize_axis

# The one option that each mode takes.
_OPTIONS = {
    "constant": "constant_values",
    "linear_ramp": "end_values",
    **dict.fromkeys(("edge", "empty", "wrap")),
    **dict.fromkeys(("reflect", "symmetric"), "reflect_type"),
    **dict.fromkeys(("maximum", "mean", "median", "minimum"), "stat_length"),
}


def pad(x: ArrayLike, /, pad_width: Any, mode: str = "constant", **options: Any) -> Array:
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
    constant = options.pop("constant_values", 0) if mode == "constant" else None
    if isinstance(constant, int | float | complex):
        constant = convert_scalar(constant, x.dtype)
    elif isinstance(constant, list | tuple):
        constant = np.asarray(constant).astype(x.dtype)
    static = tuple((name, frozen(value)) for name, value in options.items())
    return call(_pad, x, constant, widths=_widths(pad_width, x.ndim), mode=mode, options=static)


def _widths(pad_width: Any, ndim: int) -> Any:
    """A (before, after) pair for each axis."""
    if isinstance(pad_width, dict):
        named = {normalize_axis(axis, ndim): width for axis, width in pad_width.items()}
        pad_width = [np.broadcast_to(named.get(axis, 0), 2) for axis in range(ndim)]
    widths = np.asarray(pad_width)
    if widths.size and widths.dtype.kind not in "iu":
        raise TypeError(f"pad_width must hold integers, got {pad_width}")
    if (widths < 0).any():
        raise ValueError(f"pad_width cannot be negative, got {pad_width}")
    return frozen(np.broadcast_to(widths, (ndim, 2))) if ndim else ()


def _pad(x: jax.Array, constant: jax.Array | None, *, widths: Any, mode: str, options: Any) -> jax.Array:
    if not widths:
        return x
    if constant is None:
        return jnp.pad(x, widths, mode, **dict(options))
    return jnp.pad(x, widths, constant_values=constant.astype(x.dtype))
