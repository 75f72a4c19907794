"""Elementwise functions that are not ufuncs, and differences."""

from functools import partial
from typing import Any

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import HostArray, kind, result_type, scalar_kind
from stridex._core.layout import Axes
from stridex._functions.calling import as_array
from stridex._functions.numbers import (
    round_to,
)
from stridex._functions.operands import as_arrays
from stridex.numpy._arguments import NO_VALUE, Out, store
from stridex.numpy._ufuncs import apply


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


def conjugate(
    x: ArrayLike, /, out: Out | tuple[Out] = None, **kwargs: Any
) -> Array | HostArray | tuple[Array | HostArray, ...]:
    """The complex conjugate; `kwargs` are those of a ufunc."""
    return apply("conjugate", xp.conj, (x,), out=out if isinstance(out, tuple) else (out,), **kwargs)


def fix(x: ArrayLike, out: Out = None) -> Array | HostArray:
    """Rounded towards zero."""
    return store(xp.trunc(x), out)


def diff(
    a: Array, n: int = 1, axis: int = -1, prepend: ArrayLike | None = None, append: ArrayLike | None = None
) -> Array:
    """The `n`-th differences along `axis`; for 0, `a` itself."""
    if n == 0:
        return a
    # To NumPy a Python number here has the default dtype, so that `prepend=0` gives signed differences of bytes.
    before, after = (None if end is None else as_arrays(a, end)[1] for end in (prepend, append))
    return xp.diff(a, n=n, axis=axis, prepend=before, append=after)


def gradient(f: ArrayLike, *varargs: ArrayLike, axis: Axes = None, edge_order: int = 1) -> Array | tuple[Array, ...]:
    """Central differences."""
    return xp.gradient(f, *varargs, axis=axis, edge_order=edge_order)


def _is_infinity(infinity: float, /, x: ArrayLike, out: Out = None) -> Array | HostArray:
    """Where `x` is the infinity of one sign."""
    x = as_array(x)
    if kind(x.dtype) == "c":
        raise TypeError("the sign of a complex infinity is ambiguous")
    return store(xp.equal(x, infinity), out)


isneginf = partial(_is_infinity, -xp.inf)

isposinf = partial(_is_infinity, xp.inf)
