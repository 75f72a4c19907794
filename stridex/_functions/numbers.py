"""Functions of each number that the standard lacks, bits, and other ways to lay out the same numbers."""

import operator

import jax.numpy as jnp

from stridex._array import Array, ArrayLike
from stridex._core import rules
from stridex._core.dtypes import (
    DType,
    bool_,
    default_dtype,
    float16,
    kind,
    result_type,
    scalar_kind,
    to_inexact,
    x64_enabled,
)
from stridex._core.layout import ShapeLike, broadcast_shapes
from stridex._dispatch.functions import planned
from stridex._functions.calling import any_array, call_each, call_many, elementwise
from stridex._functions.conversion import asarray
from stridex._functions.elementwise import round as round_to_whole
from stridex._functions.operands import cast, convert_if_scalar, delegate, frozen, scalars_or_arrays
from stridex._functions.orders import keeps_fortran_order, keeps_order, like
from stridex._kernels.delegated import on_one_dtype, positions
from stridex._kernels.elementwise import POW
from stridex._kernels.numpy_elementwise import make_finite, rounding, scale_by_two
from stridex._kernels.special import I0, SINC


@planned
def nan_to_num(
    x: ArrayLike,
    copy: bool | None = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike | None = None,
    neginf: ArrayLike | None = None,
) -> Array:
    """With finite numbers for NaN and the infinities; without `copy`, in place."""
    x = any_array(x)
    if kind(x.dtype) not in "fc":
        return x.copy() if copy else x
    limits = jnp.finfo(x.dtype)
    fills = (nan, limits.max if posinf is None else posinf, limits.min if neginf is None else neginf)
    result = call_each(make_finite, x, *(convert_if_scalar(v, limits.dtype) for v in scalars_or_arrays(*fills)))
    if copy:
        return like(result, x)
    x[...] = result
    return x


def _as_a_ufunc_would(dtype: DType) -> DType:
    """NumPy's take the narrowest float that holds an integer."""
    is_exact = kind(dtype) in "iu" and rules.current().are_numpys
    return result_type(dtype, float16) if is_exact and x64_enabled() else to_inexact(dtype)


def round_to(a: ArrayLike, decimals: int) -> Array:
    """Rounded to `decimals` places, halves to even."""
    decimals = operator.index(decimals)
    if decimals == 0 and rules.current().are_numpys and kind((x := any_array(a)).dtype) == "b":
        return round_to_whole(cast(x, float16))
    if decimals == 0 or (decimals > 0 and kind(any_array(a).dtype) in "biu"):
        return round_to_whole(a)
    return _round_to_places(a, decimals)


@keeps_fortran_order
def _round_to_places(a: ArrayLike, decimals: int) -> Array:
    return elementwise(rounding(min(max(decimals, -308), 308)), a)


@planned
@keeps_order
def angle(z: ArrayLike, deg: bool = False) -> Array:
    """The angle from the positive real axis, in radians or in degrees."""
    z = any_array(z)
    return call_each(on_one_dtype, z, function=jnp.angle, dtype=_as_a_ufunc_would(z.dtype), wide=True, deg=bool(deg))


def i0(x: ArrayLike) -> Array:
    """The modified Bessel function of order 0."""
    x = any_array(x)
    if kind(x.dtype) == "c":
        raise TypeError(f"i0 takes real numbers, got {x.dtype}")
    return elementwise(I0, x)


@planned
def sinc(x: ArrayLike) -> Array:
    """`sin(pi * x) / (pi * x)`, which is 1 at 0."""
    return elementwise(SINC, x)


def packbits(a: ArrayLike, /, axis: int | None = None, bitorder: str = "big") -> Array:
    """Eight truth values to a byte."""
    a = any_array(a)
    if kind(a.dtype) not in "biu":
        raise TypeError(f"packbits takes booleans or integers, got {a.dtype}")
    return delegate(jnp.packbits, cast(a, bool_), axis=axis, bitorder=bitorder)


def unpackbits(a: ArrayLike, /, axis: int | None = None, count: int | None = None, bitorder: str = "big") -> Array:
    """Each byte as eight zeros and ones."""
    return delegate(jnp.unpackbits, a, axis=axis, count=count, bitorder=bitorder)


@planned
def resize(a: ArrayLike, new_shape: ShapeLike) -> Array:
    """A new array, filled with as many rounds of the elements as it takes."""
    return delegate(jnp.resize, a, new_shape=new_shape)


@planned
def diagflat(v: ArrayLike, k: int = 0) -> Array:
    """A new matrix with the flattened `v` on diagonal `k`."""
    return delegate(jnp.diagflat, v, k=k)


def diag_indices_from(arr: ArrayLike) -> tuple[Array, ...]:
    """The coordinates of the main diagonal of `arr`."""
    return call_many(positions, arr, function=jnp.diag_indices_from, dtype=default_dtype("i"))


def tril_indices_from(arr: ArrayLike, k: int = 0) -> tuple[Array, ...]:
    """The coordinates on and below diagonal `k` of `arr`."""
    return call_many(positions, arr, function=jnp.tril_indices_from, k=frozen(k), dtype=default_dtype("i"))


def triu_indices_from(arr: ArrayLike, k: int = 0) -> tuple[Array, ...]:
    """The coordinates on and above diagonal `k` of `arr`."""
    return call_many(positions, arr, function=jnp.triu_indices_from, k=frozen(k), dtype=default_dtype("i"))


def float_power(x: ArrayLike, y: ArrayLike) -> Array:
    """`x ** y`, in the default floating dtype at least."""
    operands = scalars_or_arrays(x, y)
    dtype = result_type(default_dtype("f"), *operands)
    return elementwise(POW, *(asarray(x, dtype) if scalar_kind(x) else cast(any_array(x), dtype) for x in operands))


def ldexp(x: ArrayLike, exponent: ArrayLike) -> Array:
    """`x * 2**exponent`."""
    x, exponent = any_array(x), any_array(exponent)
    if kind(x.dtype) == "c" or kind(exponent.dtype) in "fc":
        raise TypeError(f"ldexp takes a real number and an integer, got {x.dtype} and {exponent.dtype}")
    broadcast_shapes(x.shape, exponent.shape)
    return call_each(scale_by_two, x, exponent, dtype=_as_a_ufunc_would(x.dtype))
