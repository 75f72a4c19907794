"""Elementwise functions that are not ufuncs, and bits."""

import operator
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import stridex as xp
from stridex._array import Array
from stridex._core.dtypes import convert_scalar, kind, result_type, scalar_kind
from stridex._functions.calling import as_array, call, elementwise
from stridex._functions.operands import as_arrays, cast
from stridex._kernels import arithmetic
from stridex._kernels.ufunc import Ufunc
from stridex.numpy._arguments import NO_VALUE, store
from stridex.numpy._delegation import run
from stridex.numpy._registry import implements
from stridex.numpy._routes import route
from stridex.numpy._ufuncs import apply

__all__: list[str] = []


@implements(np.clip)
def clip(
    a: Any,
    a_min: Any = NO_VALUE,
    a_max: Any = NO_VALUE,
    out: Any = None,
    *,
    min: Any = NO_VALUE,
    max: Any = NO_VALUE,
    **kwargs: Any,
) -> Any:
    """Each element held between two bounds; `kwargs` are those of a ufunc."""
    if a_min is NO_VALUE and a_max is NO_VALUE:
        a_min, a_max = (None if bound is NO_VALUE else bound for bound in (min, max))
    elif a_min is NO_VALUE or a_max is NO_VALUE:
        raise TypeError("clip takes both a_min and a_max, either of which may be None")
    elif min is not NO_VALUE or max is not NO_VALUE:
        raise ValueError("clip takes a_min and a_max, or min and max, not both")
    bounds = {name: bound for name, bound in (("min", a_min), ("max", a_max)) if bound is not None}

    def compute(x: Any, *values: Any) -> Array:
        # The standard's `clip` keeps the dtype of `x`; NumPy's promotes it with the bounds.
        dtype = result_type(*as_arrays(x), *(v if scalar_kind(v) else as_array(v) for v in values))
        return xp.clip(xp.astype(as_array(x), dtype, copy=False), **dict(zip(bounds, values, strict=True)))

    outs = out if isinstance(out, tuple) else (out,)
    return apply("clip", compute, (a, *bounds.values()), out=outs, **kwargs)


@implements(np.round)
@implements(np.around)
def round_to(a: Any, decimals: int = 0, out: Any = None) -> Any:
    """Rounded to `decimals` places, halves to even."""
    decimals = operator.index(decimals)
    if decimals == 0 or (decimals > 0 and kind(as_array(a).dtype) in "biu"):
        return store(xp.round(a), out)
    return store(elementwise(_rounding(min(max(decimals, -308), 308)), a), out)


@cache
def _rounding(decimals: int) -> Ufunc:
    return Ufunc("round", partial(_round, decimals=decimals), kinds="iufc")


def _round(x: jax.Array, *, decimals: int) -> jax.Array:
    if kind(x.dtype) == "c":
        return jax.lax.complex(_round(x.real, decimals=decimals), _round(x.imag, decimals=decimals))
    if kind(x.dtype) != "f":
        unit = 10**-decimals
        if unit > np.iinfo(x.dtype).max:
            return jnp.zeros_like(x)
        units, rest = jnp.divmod(x, unit)
        up = (rest > unit // 2) | ((rest == unit // 2) & (units % 2 == 1))
        return jnp.multiply(units + up, unit)
    wide = arithmetic.widen(x)
    scale = jnp.asarray(10.0 ** min(abs(decimals), int(np.log10(jnp.finfo(wide.dtype).max))), wide.dtype)
    if decimals < 0:
        return (jnp.round(arithmetic.divide(wide, scale)) * scale).astype(x.dtype)
    scaled = wide * scale
    return jnp.where(jnp.isfinite(scaled), arithmetic.divide(jnp.round(scaled), scale), wide).astype(x.dtype)


@implements(np.fix)
def fix(x: Any, out: Any = None) -> Any:
    """Rounded towards zero."""
    return store(xp.trunc(x), out)


@implements(np.nan_to_num)
def nan_to_num(x: Array, copy: bool | None = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Array:
    """With finite numbers for NaN and the infinities; without `copy`, in place."""
    if kind(x.dtype) not in "fc":
        return x.copy() if copy else x
    limits = jnp.finfo(x.dtype)
    fills = (nan, limits.max if posinf is None else posinf, limits.min if neginf is None else neginf)
    result = call(_nan_to_num, x, *(convert_scalar(v, limits.dtype) if scalar_kind(v) else v for v in fills))
    if copy:
        return result
    x[...] = result
    return x


def _nan_to_num(x: jax.Array, *fills: jax.Array) -> jax.Array:
    if kind(x.dtype) == "c":
        return jax.lax.complex(_nan_to_num(x.real, *fills), _nan_to_num(x.imag, *fills))
    nan, posinf, neginf = (fill.astype(x.dtype) for fill in fills)
    return jnp.where(jnp.isnan(x), nan, jnp.where(jnp.isinf(x), jnp.where(x > 0, posinf, neginf), x))


@implements(np.packbits)
def packbits(a: Array, /, axis: int | None = None, bitorder: str = "big") -> Any:
    """Eight truth values to a byte."""
    if kind(a.dtype) not in "biu":
        raise TypeError(f"packbits takes booleans or integers, got {a.dtype}")
    return run(jnp.packbits, route("a"), {"a": cast(a, xp.bool), "axis": axis, "bitorder": bitorder}, ("a",))


@implements(np.unpackbits)
def unpackbits(a: Array, /, axis: int | None = None, count: int | None = None, bitorder: str = "big") -> Any:
    """Each byte as eight zeros and ones."""
    return run(jnp.unpackbits, route("a"), {"a": a, "axis": axis, "count": count, "bitorder": bitorder}, ("a",))
