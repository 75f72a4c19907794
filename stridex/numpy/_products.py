"""Products."""

import operator
from typing import Any

import numpy as np

import stridex as xp
from stridex import linalg
from stridex._array import Array
from stridex._core.dtypes import as_dtype, check_cast, kind, result_type
from stridex._functions.calling import as_array, call
from stridex._functions.operands import as_arrays, cast
from stridex._functions.views import with_rank
from stridex._kernels.convolution import convolve
from stridex.numpy._arguments import in_order, read_order, store
from stridex.numpy._registry import implements
from stridex.numpy.linalg import Function

__all__: list[str] = []


@implements(np.dot)
def dot(a: Any, b: Any, out: Any = None) -> Any:
    """Sum products over the last axis of `a` and the last but one of `b`."""
    a, b = as_arrays(a, b)
    if a.ndim == 0 or b.ndim == 0:
        return store(a * b, out, "no")
    return store(xp.matmul(a, b) if b.ndim <= 2 else xp.tensordot(a, b, axes=(-1, -2)), out, "no")


@implements(np.inner)
def inner(a: Any, b: Any, /) -> Array:
    """Sum products over the last axis of each."""
    x, y = as_arrays(a, b)
    return xp.tensordot(x, y, axes=(-1, -1)) if x.ndim and y.ndim else x * y


@implements(np.vdot)
def vdot(a: Any, b: Any, /) -> Array:
    """The dot product of the flattened arrays, conjugating the first."""
    return xp.vecdot(*map(xp.ravel, as_arrays(a, b)))


@implements(np.outer)
def outer(a: Any, b: Any, out: Any = None) -> Any:
    """The outer product of the flattened arrays."""
    return store(linalg.outer(*map(xp.ravel, as_arrays(a, b))), out)


@implements(np.kron)
def kron(a: Any, b: Any) -> Array:
    """A block for each element of `a`: that element times `b`."""
    arrays = as_arrays(a, b)
    rank = max(x.ndim for x in arrays)
    x, y = (xp.reshape(each, (1,) * (rank - each.ndim) + each.shape) for each in arrays)
    blocks = xp.expand_dims(x, axis=tuple(range(1, 2 * rank, 2))) * xp.expand_dims(y, axis=tuple(range(0, 2 * rank, 2)))
    return xp.reshape(blocks, tuple(map(operator.mul, x.shape, y.shape))) if rank else blocks


@implements(np.cross)
def cross(a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Array:
    """Cross products."""
    x, y = as_arrays(a, b)
    return xp.cross(x, y, axisa, axisb, axisc, axis)


@implements(np.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Array:
    """Sum products over pairs of axes."""
    return xp.tensordot(a, b, axes=axes)


@implements(np.trace)
def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Any = None) -> Any:
    """The sum along a diagonal."""
    return store(xp.sum(xp.diagonal(a, offset, axis1, axis2), axis=-1, dtype=dtype), out, "unsafe")


@implements(np.einsum)
def einsum(
    *operands: Any, out: Any = None, optimize: Any = False, dtype: Any = None, order: Any = "K", casting: str = "safe"
) -> Any:
    """Einstein summation."""
    arguments = list(operands)
    places = range(1, len(operands)) if isinstance(operands[0], str) else range(0, len(operands) - 1, 2)
    for place in places if dtype is not None else ():
        x = as_array(arguments[place])
        check_cast(x.dtype, as_dtype(dtype), casting)
        arguments[place] = cast(x, as_dtype(dtype))
    result = xp.einsum(*arguments, optimize=optimize)
    return store(in_order(result, read_order(order, result)), out, casting)


@implements(np.convolve, np.convolve)
@implements(np.correlate, np.correlate)
def sliding_product(func: Function, /, a: Any, v: Any, mode: Any = None) -> Any:
    """A convolution, or a correlation, which is one with `v` reversed and conjugated."""
    a, v = (with_rank(each, 1) for each in as_arrays(a, v))
    mode, dtype = mode or ("full" if func is np.convolve else "valid"), result_type(a.dtype, v.dtype)
    if a.ndim != 1 or v.ndim != 1 or not a.size or not v.size or mode not in ("full", "same", "valid"):
        raise ValueError(f"expected two vectors and 'full', 'same' or 'valid'; got {a.shape}, {v.shape} and {mode!r}")
    swapped, v = a.size < v.size, v if func is np.convolve else (xp.conj(v) if kind(v.dtype) == "c" else v)[::-1]
    longer, shorter = (v, a) if swapped else (a, v)
    spare = shorter.size - 1
    start = {"full": 0, "same": (spare + (swapped and func is np.correlate)) // 2, "valid": spare}[mode]
    length = longer.size + {"full": spare, "same": 0, "valid": -spare}[mode]
    return call(convolve, longer, shorter, start=start, length=length, dtype=dtype)
