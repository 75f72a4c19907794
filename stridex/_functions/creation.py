"""Creation functions. Values and bounds are run-time operands, so only a new shape compiles."""

import math
import operator
from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex

import jax
import numpy as np

from stridex._array import Array, ArrayLike, view_of
from stridex._core.dtypes import (
    DType,
    DTypeLike,
    as_dtype,
    bool_,
    convert_scalar,
    default_dtype,
    float32,
    float64,
    kind,
    result_type,
    scalar_kind,
    to_inexact,
)
from stridex._core.layout import ShapeLike, broadcast_shapes, broadcasts_to, normalize_shape
from stridex._dispatch.functions import planned
from stridex._functions import conversion, elementwise, views
from stridex._functions.calling import any_array, as_array, call, call_each, call_many, create
from stridex._functions.checking import refuse
from stridex._functions.operands import cast, convert_if_scalar, non_negative, require_rank, scalars_or_arrays
from stridex._kernels import creation as kernels
from stridex._runtime.placement import Device, default_device
from stridex._runtime.precision import warn_if_narrowed


def _dtype_or_float(dtype: DTypeLike | None) -> DType:
    return default_dtype("f") if dtype is None else as_dtype(dtype)


@planned
def full(shape: ShapeLike, fill_value: ArrayLike, dtype: DTypeLike | None = None, *, device: Device = None) -> Array:
    """An array of `shape` filled with `fill_value`, which also gives the dtype if none is named.

    >>> xp.full((2,), 7)
    Array([7, 7], dtype=int32)
    """
    shape = normalize_shape(shape)
    if scalar_kind(fill_value):
        dtype = result_type(fill_value) if dtype is None else as_dtype(dtype)
        return create(kernels.full, convert_scalar(fill_value, dtype), shape=shape, dtype=dtype, device=device)
    value = as_array(fill_value)
    if broadcast_shapes(value.shape, shape) != shape:
        raise ValueError(f"a fill value of shape {value.shape} does not broadcast to shape {shape}")
    dtype = value.dtype if dtype is None else as_dtype(dtype)
    return create(kernels.full, value, shape=shape, dtype=dtype, device=device)


@planned
def zeros(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: Device = None) -> Array:
    """An array of zeros."""
    return full(shape, 0, _dtype_or_float(dtype), device=device)


@planned
def ones(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: Device = None) -> Array:
    """An array of ones."""
    return full(shape, 1, _dtype_or_float(dtype), device=device)


@planned
def empty(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: Device = None) -> Array:
    """An array to be written before it is read."""
    return zeros(shape, dtype, device=device)


@planned
def full_like(
    x: ArrayLike, /, fill_value: ArrayLike, dtype: DTypeLike | None = None, *, device: Device = None
) -> Array:
    """An array filled with `fill_value`, with the shape of `x`, and its dtype and device unless others are named."""
    x = any_array(x)
    dtype = x.dtype if dtype is None else as_dtype(dtype)
    if view_of(x).storage.extents or view_of(x).extents:
        (value,) = scalars_or_arrays(fill_value)
        if broadcasts_to(getattr(value, "shape", ()), x.shape) and x.ndim:
            warn_if_narrowed(dtype)
            return call_each(kernels.full_like, x, convert_if_scalar(value, dtype), dtype=dtype).to_device(device)
    return full_beside(x, x.shape, fill_value, dtype, device)


def full_beside(x: Array, shape: ShapeLike, fill_value: ArrayLike, dtype: DTypeLike, device: Device = None) -> Array:
    """`full`, by default on the device of `x`, and pinned there only if `x` is."""
    device = view_of(x).pinned_device if device is None else device  # not `x.device`, since naming a device pins
    if device is not None or x.device == default_device():
        return full(shape, fill_value, dtype, device=device)
    with jax.default_device(x.device):
        return full(shape, fill_value, dtype)


@planned
def zeros_like(x: ArrayLike, /, dtype: DTypeLike | None = None, *, device: Device = None) -> Array:
    """Zeros with the shape of `x`, and its dtype and device unless others are named."""
    return full_like(x, 0, dtype, device=device)


@planned
def ones_like(x: ArrayLike, /, dtype: DTypeLike | None = None, *, device: Device = None) -> Array:
    """Ones with the shape of `x`, and its dtype and device unless others are named."""
    return full_like(x, 1, dtype, device=device)


@planned
def empty_like(x: ArrayLike, /, dtype: DTypeLike | None = None, *, device: Device = None) -> Array:
    """An array like `x`, to be written before it is read."""
    return zeros_like(x, dtype, device=device)


def at_capacity(x: Array) -> Array:
    """A vector of traced length with its last element repeated, up to the most that it may hold."""
    return with_length(x, view_of(x).full.shape[0], with_length(x[::-1], 1, 0)[0])


def with_length(x: Array, size: SupportsIndex, fill_value: ArrayLike) -> Array:
    """A vector cut short or filled up to `size`, whatever its own length: JAX's `size=`."""
    result = full_beside(x, non_negative("size", size), fill_value, x.dtype)
    head = x[: len(result)]
    result[: views.length(head)] = head
    return result


def _arange_length(start: float, stop: float, step: float) -> int:
    if any(isinstance(x, complex) for x in (start, stop, step)):
        raise TypeError(f"arange needs real bounds and step, got {start}, {stop} and {step}")
    if step == 0:
        raise ZeroDivisionError("the step of arange must not be zero")
    whole = all(isinstance(x, int) for x in (start, stop, step))
    steps = -((start - stop) // step) if whole else (stop - start) / step
    if not abs(steps) < 2**63:
        raise ValueError(f"arange({start}, {stop}, {step}) has no length that an array can have")
    # A huge step makes the quotient zero, but `start` is still in the range.
    return max(math.ceil(steps), int(start < stop if step > 0 else start > stop))


@planned
def arange(
    start: ArrayLike,
    /,
    stop: ArrayLike | None = None,
    step: ArrayLike = 1,
    dtype: DTypeLike | None = None,
    *,
    device: Device = None,
) -> Array:
    """Values from `start` up to but excluding `stop`, `step` apart; with one bound, from zero.

    >>> xp.arange(5, 0, -2)
    Array([5, 3, 1], dtype=int32)
    """
    given = (0, start, step) if stop is None else (start, stop, step)
    bounds: list[Any] = [x if isinstance(x, int | float | complex | np.generic) else as_array(x) for x in given]
    first, last, stride = (x.item() if isinstance(x, Array | np.generic) else x for x in bounds)
    length = _arange_length(first, last, stride)
    if dtype is not None:
        dtype = as_dtype(dtype)
    elif all(isinstance(x, int) for x in (first, last, stride)):
        dtype = default_dtype("i")
        if length:
            convert_scalar(first + (length - 1) * stride, dtype)  # raises, where the kernel would wrap
    else:
        dtype = result_type(default_dtype("f"), *bounds)
    if dtype == bool_ and length > 2:
        raise TypeError(f"arange of booleans holds two elements at most, got length {length}")
    # As in NumPy, the step is the distance between the first two elements once they have the dtype.
    head = [convert_scalar(x, dtype).item() for x in (first, first + stride)[:length]] or [0]
    origin, delta = head[0], head[-1] - head[0]
    if kind(dtype) in "biu":
        working = np.dtype(f"u{dtype.itemsize}")  # wraps, so a negative step is right for every integer dtype
        origin, delta = (x % 2 ** (8 * dtype.itemsize) for x in (origin, delta))
    else:
        working = result_type(dtype, float32)
    operands = (convert_scalar(x, working) for x in (origin, delta))
    return create(kernels.arange, *operands, length=length, dtype=dtype, device=device)


@planned
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    /,
    num: int = 50,
    endpoint: bool = True,
    *,
    dtype: DTypeLike | None = None,
    device: Device = None,
) -> Array:
    """`num` evenly spaced values from `start` to `stop`. Bounds that are arrays give values along a new first axis.

    >>> xp.linspace(0, 1, 4, endpoint=False)
    Array([0.  , 0.25, 0.5 , 0.75], dtype=float32)
    """
    bounds = scalars_or_arrays(start, stop)
    natural = to_inexact(result_type(*bounds))
    dtype = natural if dtype is None else as_dtype(dtype)
    working = result_type(natural, dtype, float64 if dtype.itemsize == 8 and dtype.kind in "iu" else 0.0)
    bounds = [convert_if_scalar(x, working) for x in bounds]
    num = non_negative("num", num)
    return create(
        kernels.linspace, *bounds, num=num, endpoint=bool(endpoint), working=working, dtype=dtype, device=device
    )


def _diagonal_number(k: int, rows: int, columns: int) -> int:
    """`k`, brought near enough to the matrix to fit any integer dtype. A traced Python int has a dtype already."""
    if scalar_kind(k) == "i" and not isinstance(k, int):
        return k
    return max(-rows - 1, min(operator.index(k), columns + 1))


@planned
def eye(
    n_rows: int, n_cols: int | None = None, /, k: int = 0, dtype: DTypeLike | None = None, *, device: Device = None
) -> Array:
    """A matrix with ones on diagonal `k`, which is above the main one when positive."""
    shape = normalize_shape((n_rows, n_rows if n_cols is None else n_cols))
    return create(kernels.eye, _diagonal_number(k, *shape), shape=shape, dtype=_dtype_or_float(dtype), device=device)


def _triangle(name: str, x: Array, k: int) -> Array:
    require_rank(name, x, 2)
    return call(kernels.keep_triangle, x, _diagonal_number(k, *x.shape[-2:]), lower=name == "tril")


@planned
def tril(x: ArrayLike, /, k: int = 0) -> Array:
    """Each matrix with the elements above diagonal `k` set to zero."""
    return _triangle("tril", as_array(x), k)


@planned
def triu(x: ArrayLike, /, k: int = 0) -> Array:
    """Each matrix with the elements below diagonal `k` set to zero."""
    return _triangle("triu", as_array(x), k)


def grid_views(vectors: Sequence[ArrayLike], indexing: Literal["xy", "ij"], sparse: bool = False) -> Sequence[Array]:
    """Each vector along an axis of its own and, unless `sparse`, repeated along the others."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', got {indexing!r}")
    axes = range(len(vectors))
    places = [1, 0, *axes[2:]] if indexing == "xy" and len(axes) > 1 else axes
    grids = [
        views.reshape(x, [-1 if axis == place else 1 for axis in axes])
        for x, place in zip(vectors, places, strict=True)
    ]
    return grids if sparse else views.broadcast_arrays(*grids)


@planned
def meshgrid(*arrays: ArrayLike, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    """Coordinate grids from coordinate vectors; `"xy"` swaps the first two axes."""
    grids = grid_views(arrays, indexing)
    return call_many(kernels.copies, *grids) if grids else ()


def in_one_dtype(values: tuple[ArrayLike, ...], dtype: DTypeLike | None, *floor: DType) -> list[Array]:
    """The values as arrays of the inexact dtype that holds them all, and `dtype` too."""
    operands = scalars_or_arrays(*values)
    wanted = () if dtype is None or kind(as_dtype(dtype)) not in "fc" else (as_dtype(dtype),)
    common = result_type(*operands, *wanted, *floor, 0.0)
    return [conversion.asarray(x, dtype=common) for x in operands]


def _finish(samples: Array, dtype: DTypeLike | None, axis: int) -> Array:
    return views.moveaxis(samples if dtype is None else cast(samples, as_dtype(dtype)), 0, axis)


@planned
def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Array:
    """`base` to the powers that `linspace` gives."""
    first, last, base = views.broadcast_arrays(*in_one_dtype((start, stop, base), dtype))
    return _finish(elementwise.pow(base, linspace(first, last, num, endpoint)), dtype, axis)


def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Array:
    """`num` values from `start` to `stop`, each the same multiple of the one before."""
    first, last = in_one_dtype((start, stop), dtype, default_dtype("f"))
    for end in (first, last):
        refuse("a geometric sequence cannot include zero", lambda end: end == 0, end)
    direction = elementwise.sign(first)
    samples = direction * elementwise.pow(
        10, linspace(elementwise.log10(first / direction), elementwise.log10(last / direction), num, endpoint)
    )
    if endpoint:
        samples[-1:] = last
    samples[:1] = first
    return _finish(samples, dtype, axis)
