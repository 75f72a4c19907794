"""Functions of sampled values: differences, integrals and interpolation."""

import math
from typing import Any

import numpy as np

import stridex as xp
from stridex._array import Array
from stridex._core.dtypes import (
    check_cast,
    convert_scalar,
    default_dtype,
    kind,
    position_dtype,
    result_type,
    scalar_kind,
)
from stridex._core.layout import broadcast_shapes, normalize_axis
from stridex._functions.calling import as_array, call
from stridex._functions.operands import as_arrays, cast, promote, real_parameter
from stridex._kernels import differences
from stridex.numpy._registry import implements

__all__: list[str] = []


@implements(np.diff)
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    """The `n`-th differences along `axis`; for 0, `a` itself."""
    if n == 0:
        return a
    # To NumPy a Python number here has the default dtype, so that `prepend=0` gives signed differences of bytes.
    before, after = (None if end is None else as_arrays(a, end)[1] for end in (prepend, append))
    return xp.diff(a, n=n, axis=axis, prepend=before, append=after)


@implements(np.ediff1d)
def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Array:
    """The differences of the flattened array, between values that are joined on in its dtype."""
    x = xp.ravel(ary)

    def border(values: Any) -> list[Array]:
        if values is None:
            return []
        part = xp.ravel(as_arrays(x, values)[1])
        check_cast(part.dtype, x.dtype, "same_kind")
        return [cast(part, x.dtype)]

    parts = [*border(to_begin), x[1:] - x[:-1], *border(to_end)]
    return xp.concat(parts) if len(parts) > 1 else parts[0]


@implements(np.gradient)
def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: int = 1) -> Any:
    """Central differences."""
    return xp.gradient(f, *varargs, axis=axis, edge_order=edge_order)


@implements(np.trapezoid)
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Array:
    """The integral by the trapezoidal rule, which is 0 over no samples."""
    if x is None and scalar_kind(dx):
        y = as_array(y)
        dtype = result_type(y.dtype, dx, 0.0)
        spacing = convert_scalar(dx, dtype)
    else:
        y, spacing = as_arrays(y, dx if x is None else x)
        dtype = result_type(y.dtype, spacing.dtype, 0.0)
    axis = normalize_axis(axis, y.ndim) - y.ndim
    if x is not None:
        length = spacing.shape[normalize_axis(axis if spacing.ndim != 1 else 0, spacing.ndim)]
        broadcast_shapes((max(length - 1, 0),), (max(y.shape[axis] - 1, 0),))
    return call(differences.trapezoid, y, spacing, axis=axis, positions=x is not None, dtype=dtype)


@implements(np.unwrap)
def unwrap(p: Any, discont: Any = None, axis: int = -1, *, period: Any = 2 * math.pi) -> Array:
    """With each jump of more than half a `period` made short, by adding whole periods."""
    dtype, (x, period) = promote(as_array(p), period)
    if kind(dtype) not in "iuf":
        raise TypeError(f"unwrap takes real numbers, got {dtype}")
    limit = real_parameter(discont, dtype)
    return call(differences.unwrap, x, period, limit, axis=normalize_axis(axis, x.ndim), dtype=dtype)


@implements(np.interp)
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> Array:
    """The broken line through the points `(xp, fp)`, at `x`."""
    x, knots, values = as_arrays(x, xp, fp)
    return _interpolate(x, knots, values, left, right, period)


def _interpolate(x: Array, knots: Array, values: Array, left: Any, right: Any, period: Any) -> Array:
    if "c" in (kind(x.dtype), kind(knots.dtype)):
        raise TypeError(f"interp takes real positions, got {x.dtype} and {knots.dtype}")
    if knots.ndim != 1 or values.shape != knots.shape or not knots.size:
        raise ValueError(
            f"interp needs one or more sample points, each with a value; got {knots.shape}, {values.shape}"
        )
    dtype = result_type(default_dtype("f"), x.dtype, knots.dtype, values.dtype)
    real = np.finfo(dtype).dtype
    if period is not None:
        if isinstance(period, int | float) and period == 0:
            raise ValueError("period must not be zero")
        period, left, right = xp.abs(xp.asarray(period, dtype=real)), None, None
        x, knots = cast(x, real) % period, cast(knots, real) % period
        order = xp.argsort(knots)
        knots, values = knots[order], values[order]
        knots = xp.concat([knots[-1:] - period, knots, knots[:1] + period])
        values = xp.concat([values[-1:], values, values[:1]])
    common = None if kind(x.dtype) in "iu" and kind(knots.dtype) in "iu" else real
    ends = [convert_scalar(end, dtype) if scalar_kind(end) else end for end in (left, right)]
    options = {"common": common, "dtype": dtype, "index_dtype": position_dtype(2 * knots.size)}
    return call(differences.interpolate, x, knots, values, *ends, **options)
