"""Elementwise functions that are not ufuncs, and bits."""

from typing import Any

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import HostArray, result_type, scalar_kind
from stridex._functions.calling import as_array
from stridex._functions.numbers import (
    angle,
    diag_indices_from,
    diagflat,
    i0,
    nan_to_num,
    packbits,
    resize,
    round_to,
    sinc,
    tril_indices_from,
    triu_indices_from,
    unpackbits,
)
from stridex._functions.operands import as_arrays
from stridex.numpy._arguments import NO_VALUE, Out, store
from stridex.numpy._ufuncs import apply

__all__ = [
    "angle",
    "around",
    "clip",
    "diag_indices_from",
    "diagflat",
    "fix",
    "i0",
    "nan_to_num",
    "packbits",
    "resize",
    "round",
    "sinc",
    "tril_indices_from",
    "triu_indices_from",
    "unpackbits",
]


def clip(
    a: ArrayLike,
    a_min: ArrayLike | None = NO_VALUE,
    a_max: ArrayLike | None = NO_VALUE,
    out: Out | tuple[Out] = None,
    *,
    min: ArrayLike | None = NO_VALUE,
    max: ArrayLike | None = NO_VALUE,
    **kwargs: Any,
) -> Array | HostArray | tuple[Array | HostArray, ...]:
    """Each element held between two bounds; `kwargs` are those of a ufunc."""
    if a_min is NO_VALUE and a_max is NO_VALUE:
        a_min, a_max = (None if bound is NO_VALUE else bound for bound in (min, max))
    elif a_min is NO_VALUE or a_max is NO_VALUE:
        raise TypeError("clip takes both a_min and a_max, either of which may be None")
    elif min is not NO_VALUE or max is not NO_VALUE:
        raise ValueError("clip takes a_min and a_max, or min and max, not both")
    bounds = {name: bound for name, bound in (("min", a_min), ("max", a_max)) if bound is not None}

    def compute(x: ArrayLike, *values: ArrayLike) -> Array:
        # The standard's `clip` keeps the dtype of `x`; NumPy's promotes it with the bounds.
        dtype = result_type(*as_arrays(x), *(v if scalar_kind(v) else as_array(v) for v in values))
        return xp.clip(xp.astype(as_array(x), dtype, copy=False), **dict(zip(bounds, values, strict=True)))

    outs = out if isinstance(out, tuple) else (out,)
    return apply("clip", compute, (a, *bounds.values()), out=outs, **kwargs)


def round(a: ArrayLike, decimals: int = 0, out: Out = None) -> Array | HostArray:
    """Rounded to `decimals` places, halves to even."""
    return store(round_to(a, decimals), out)


around = round


def fix(x: ArrayLike, out: Out = None) -> Array | HostArray:
    """Rounded towards zero."""
    return store(xp.trunc(x), out)
