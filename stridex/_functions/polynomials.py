"""Polynomials, as vectors of coefficients with the highest power first."""

from typing import Any, Literal

import jax.numpy as jnp
import numpy as np

from stridex._array import Array, ArrayLike
from stridex._core import rules
from stridex._core.dtypes import complex64, default_dtype, float16, result_type, to_inexact, x64_enabled
from stridex._core.layout import broadcast_shapes
from stridex._dispatch.functions import planned
from stridex._functions.calling import any_array, as_array, call, call_many, require_concrete
from stridex._functions.checking import known
from stridex._functions.creation import arange, eye, zeros
from stridex._functions.joining import trim_zeros
from stridex._functions.manipulation import concat
from stridex._functions.matrices import eigvals, inv, kept_residuals, refuse_nan, rounding_noise
from stridex._functions.operands import as_arrays, cast, delegate, non_negative, real_parameter, require_rank
from stridex._functions.products import convolve
from stridex._functions.views import with_rank
from stridex._kernels.polynomials import expand, fit, horner, integral, long_division


def _coefficients(p: Array) -> Array:
    if p.ndim > 1:
        raise ValueError(f"a polynomial is a vector of coefficients, got shape {p.shape}")
    return with_rank(p, 1)


def polyval(p: ArrayLike, x: ArrayLike) -> Array:
    """The polynomial's value at each `x`."""
    p, x = as_arrays(p, x)
    require_rank("polyval", p, 1)
    shape = broadcast_shapes(p.shape[1:], x.shape)
    return call(horner, p, x, shape=shape, dtype=result_type(p.dtype, x.dtype))


def polyadd(a1: ArrayLike, a2: ArrayLike) -> Array:
    """The sum of two polynomials."""
    return delegate(jnp.polyadd, *[with_rank(p, 1) for p in as_arrays(a1, a2)])


def polysub(a1: ArrayLike, a2: ArrayLike) -> Array:
    """The difference of two polynomials."""
    return delegate(jnp.polysub, *[with_rank(p, 1) for p in as_arrays(a1, a2)])


def polymul(a1: ArrayLike, a2: ArrayLike) -> Array:
    """The product of two polynomials, without leading zeros."""
    factors = [_coefficients(a) for a in as_arrays(a1, a2)]
    trimmed = [trim_zeros(factor, "f") for factor in factors]
    trimmed = [kept if kept.size else factor[:1] for kept, factor in zip(trimmed, factors, strict=True)]
    return convolve(trimmed[0], trimmed[1])


def polydiv(u: ArrayLike, v: ArrayLike) -> tuple[Array, Array]:
    """The quotient, and the remainder without its leading zeros."""
    u, v = map(_coefficients, as_arrays(u, v))
    require_concrete("polydiv", u, v)
    quotient, rest, zeros = call_many(long_division, u, v, dtype=result_type(u.dtype, v.dtype, 0.0))
    return quotient, rest[int(zeros) :]


def polyder(p: ArrayLike, m: int = 1) -> Array:
    """The `m`-th derivative of a polynomial."""
    p = any_array(p)
    for _ in range(non_negative("the order of a derivative", m)):
        p = p[:-1] * arange(len(p) - 1, 0, -1)
    return p


def polyint(p: ArrayLike, m: int = 1, k: ArrayLike | None = None) -> Array:
    """The `m`-th antiderivative of a polynomial, with the constants `k`."""
    arrays = as_arrays(p, *([] if k is None else [k]))
    dtype = result_type(*arrays, default_dtype("f")) if rules.current().are_numpys else None
    return delegate(integral, *arrays, inexact=True, dtype=dtype, m=m)


def poly(seq_of_zeros: ArrayLike) -> Array:
    """The monic polynomial with these roots, or the characteristic polynomial of a matrix."""
    given = with_rank(seq_of_zeros, 1)
    if given.ndim > 2 or (given.ndim == 2 and not given.shape[0] == given.shape[1] > 0):
        raise ValueError(f"poly takes a vector or a square matrix that is not empty, got shape {given.shape}")
    found = eigvals(given) if given.ndim == 2 else given
    is_widened = given.dtype == float16 and rules.current().are_numpys
    result = call(expand, found, dtype=default_dtype("f") if is_widened else to_inexact(given.dtype))
    if result.dtype.kind != "c" or not rules.current().are_numpys or (host := known(found)) is None:
        return result
    return result.real.copy() if np.array_equal(np.sort(host), np.sort(host.conj())) else result  # they come in pairs


def roots(p: ArrayLike) -> Array:
    """The roots: the eigenvalues of the companion matrix, then those that are zero."""
    p = _coefficients(as_array(p))
    require_concrete("roots", p)
    p = trim_zeros(cast(p, to_inexact(p.dtype)), "f")
    inner = trim_zeros(p, "b")
    if inner.size < 2:
        return zeros(p.size - inner.size, None if rules.current().are_numpys else result_type(p.dtype, complex64))
    companion = concat([-inner[None, 1:] / inner[0], eye(inner.size - 2, inner.size - 1, dtype=p.dtype)])
    found = eigvals(companion)
    return concat([found, zeros(p.size - inner.size, found.dtype)])


def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: ArrayLike | None = None,
    full: bool = False,
    w: ArrayLike | None = None,
    cov: bool | Literal["unscaled"] = False,
) -> Any:
    """The polynomial of degree `deg` that is nearest by least squares. Residuals are kept as `lstsq` keeps them."""
    x, y, *weights = as_arrays(x, y, *([] if w is None else [w]))
    order = non_negative("the degree", int(deg)) + 1
    if x.ndim != 1 or not x.size or y.ndim not in (1, 2) or len(y) != len(x):
        raise TypeError(f"polyfit needs a vector of points and a value or a row for each, got {x.shape} and {y.shape}")
    if weights and weights[0].shape != x.shape:
        raise TypeError(f"polyfit needs a weight for each of {len(x)} points, got shape {weights[0].shape}")
    refuse_nan(x, *weights)
    dtype = result_type(x.dtype, y.dtype, *weights, default_dtype("f"))
    if rcond is None and rules.current().are_numpys and x64_enabled():
        rcond = x.size * float(np.finfo(to_inexact(x.dtype)).eps)
    elif rcond is None:
        # NumPy's cutoff grows with the number of points: among a million in float32, it would drop a line's slope.
        rcond = rounding_noise(x.shape) if np.finfo(dtype).bits == 32 else x.size * float(np.finfo(dtype).eps)
    operands = x, y, weights[0] if weights else None, real_parameter(rcond, dtype)
    coefficients, gram, residuals, rank, values = call_many(fit, *operands, order=order, dtype=dtype)
    if full:
        return coefficients, kept_residuals(residuals, rank, (len(x), order)), rank, values, as_array(operands[3])[()]
    if not cov:
        return coefficients
    if cov != "unscaled" and len(x) <= order:
        raise ValueError(f"a scaled covariance needs more points than coefficients, got {len(x)} and {order}")
    covariance = inv(gram)[..., None] * (1 if cov == "unscaled" else residuals / (len(x) - order))
    return coefficients, covariance if y.ndim == 2 else covariance[..., 0]


@planned
def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> Array:
    """Columns of powers. Integers are promoted with the default one first."""
    x = any_array(x)
    return delegate(jnp.vander, x, dtype=result_type(x.dtype, default_dtype("i")), N=N, increasing=increasing)
