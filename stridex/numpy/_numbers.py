"""Elementwise functions that are not ufuncs, and differences."""

from typing import Any, cast

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import kind, result_type
from stridex._core.layout import Axes
from stridex._dispatch.functions import planned
from stridex._functions import comparisons
from stridex._functions.calling import any_array, is_traced
from stridex._functions.numbers import round_to
from stridex._functions.operands import any_arrays, scalars_or_arrays
from stridex.numpy._arguments import NO_VALUE, Out, store
from stridex.numpy._ufuncs import apply


@planned
def clip(
    a: ArrayLike,
    a_min: ArrayLike | None = NO_VALUE,
    a_max: ArrayLike | None = NO_VALUE,
    out: Out | tuple[Out] = None,
    *,
    min: ArrayLike | None = NO_VALUE,
    max: ArrayLike | None = NO_VALUE,
    **kwargs: Any,
) -> Array:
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
        dtype = result_type(*any_arrays(x), *scalars_or_arrays(*values))
        return xp.clip(xp.astype(any_array(x), dtype, copy=False), **dict(zip(bounds, values, strict=True)))

    outs = out if isinstance(out, tuple) else (out,)
    clipped: Array = apply("clip", compute, (a, *bounds.values()), out=outs, **kwargs)
    return clipped


@planned
def round(a: ArrayLike, decimals: int = 0, out: Out = None) -> Array:
    """Rounded to `decimals` places, halves to even."""
    return store(round_to(a, decimals), out)


@planned
def around(a: ArrayLike, decimals: int = 0, out: Out = None) -> Array:
    """`round`."""
    return round(a, decimals, out)


@planned
def fix(x: ArrayLike, out: Out = None) -> Array:
    """Rounded towards zero."""
    return store(xp.trunc(x), out)


@planned
def diff(
    a: ArrayLike, n: int = 1, axis: int = -1, prepend: ArrayLike | None = None, append: ArrayLike | None = None
) -> Array:
    """The `n`-th differences along `axis`; for 0, `a` itself."""
    if n == 0:
        return cast(Array, a)
    a = any_array(a)
    # To NumPy a Python number here has the default dtype, so that `prepend=0` gives signed differences of bytes.
    before, after = (None if end is None else any_arrays(a, end)[1] for end in (prepend, append))
    return xp.diff(a, n=n, axis=axis, prepend=before, append=after)


@planned
def gradient(f: ArrayLike, *varargs: ArrayLike, axis: Axes = None, edge_order: int = 1) -> Any:
    """Central differences: one array for one axis, else a tuple."""
    return xp.gradient(f, *varargs, axis=axis, edge_order=edge_order)


def _is_infinity(infinity: float, x: ArrayLike, out: Out) -> Array:
    """Where `x` is the infinity of one sign."""
    x = any_array(x)
    if kind(x.dtype) == "c":
        raise TypeError("the sign of a complex infinity is ambiguous")
    return store(xp.equal(x, infinity), out)


def isneginf(x: ArrayLike, out: Out = None) -> Array:
    """Where `x` is minus infinity."""
    return _is_infinity(-xp.inf, x, out)


def isposinf(x: ArrayLike, out: Out = None) -> Array:
    """Where `x` is plus infinity."""
    return _is_infinity(xp.inf, x, out)


def _as_bool(answer: Array) -> bool:
    """A Python `bool`, as in NumPy. A traced answer has no value yet, so it stays a 0-d array."""
    return cast(bool, answer) if is_traced(answer) else bool(answer)


def allclose(
    a: ArrayLike, b: ArrayLike, rtol: ArrayLike = 1e-5, atol: ArrayLike = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `isclose` holds everywhere."""
    return _as_bool(comparisons.allclose(a, b, rtol, atol, equal_nan))


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Whether two arrays have the same shape and elements."""
    return _as_bool(comparisons.array_equal(a1, a2, equal_nan))


def array_equiv(a1: ArrayLike, a2: ArrayLike) -> bool:
    """Whether two arrays broadcast together, and are then equal."""
    return _as_bool(comparisons.array_equiv(a1, a2))
