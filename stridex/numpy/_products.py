"""Products."""

from collections.abc import Sequence

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import Casting, DTypeLike, as_dtype, check_cast
from stridex._dispatch.functions import planned
from stridex._functions import products
from stridex._functions.calling import any_array
from stridex._functions.operands import any_arrays, cast
from stridex._functions.orders import in_order, read_order
from stridex._functions.products import Operand, Optimize
from stridex.numpy._arguments import Out, never_scalar, store


def dot(a: ArrayLike, b: ArrayLike, out: Out = None) -> Array:
    """Sum products over the last axis of `a` and the last but one of `b`."""
    return store(products.dot(a, b), out, "no")


@planned
def outer(a: ArrayLike, b: ArrayLike, out: Out = None) -> Array:
    """The outer product of the flattened arrays."""
    return store(xp.linalg.outer(*map(xp.ravel, any_arrays(a, b))), out)


@planned
def tensordot(a: ArrayLike, b: ArrayLike, axes: int | Sequence[int | Sequence[int]] = 2) -> Array:
    """Sum products over pairs of axes."""
    return never_scalar(xp.tensordot(a, b, axes=axes))


@planned
def trace(
    a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None, out: Out = None
) -> Array:
    """The sum along a diagonal."""
    return store(products.trace(a, offset, axis1, axis2, dtype), out, "unsafe")


@planned
def einsum(
    *operands: Operand,
    out: Out = None,
    optimize: Optimize = False,
    dtype: DTypeLike | None = None,
    order: str | None = "K",
    casting: Casting = "safe",
) -> Array:
    """Einstein summation."""
    if not operands:
        raise ValueError("einsum needs subscripts and at least one operand")
    arguments = list(operands)
    places = range(1, len(operands)) if isinstance(operands[0], str) else range(0, len(operands) - 1, 2)
    for place in places if dtype is not None else ():
        x = any_array(arguments[place])
        check_cast(x.dtype, as_dtype(dtype), casting)
        arguments[place] = cast(x, as_dtype(dtype))
    result = xp.einsum(*arguments, optimize=optimize)
    return store(in_order(result, read_order(order, result)), out, casting)
