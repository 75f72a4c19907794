"""Running totals under NumPy's names, and finite differences."""

from typing import Any

import jax
import jax.numpy as jnp

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import DType, convert_scalar, float32, kind, result_type, scalar_kind, to_inexact
from stridex._core.layout import Axes, normalize_axes, normalize_axis
from stridex._functions.calling import as_array, call, call_many, precision
from stridex._functions.operands import non_negative, promote, require_rank
from stridex._kernels import differences


def gradient(x: ArrayLike, /, *spacings: Any, axis: Axes = None, edge_order: int = 1) -> Array | tuple[Array, ...]:
    """Central differences along each of `axis`: one array for one axis, else a tuple.

    A spacing is a scalar step or a vector of coordinates: none, one scalar for all axes, or one for each.

    >>> xp.gradient(xp.asarray([0.0, 1.0, 4.0, 9.0]), edge_order=2)
    Array([0., 2., 4., 6.], dtype=float32)
    """
    x = as_array(x)
    axes = normalize_axes(axis, x.ndim)
    dtype = to_inexact(x.dtype)
    working = result_type(dtype, float32)
    with precision(dtype):
        steps = [
            convert_scalar(step, jnp.finfo(working).dtype) if scalar_kind(step) in ("b", "i", "f") else as_array(step)
            for step in spacings or (1,)
        ]
    if len(steps) == 1 and steps[0].ndim == 0:
        steps *= len(axes)
    if len(steps) != len(axes):
        raise TypeError(f"gradient takes one scalar spacing or one spacing for each of {len(axes)} axes")
    if edge_order not in (1, 2):
        raise ValueError(f"edge_order must be 1 or 2, got {edge_order}")
    for step, along_axis in zip(steps, axes, strict=True):
        length = x.shape[along_axis]
        if length <= edge_order:
            raise ValueError(f"gradient needs at least {edge_order + 1} elements along axis {along_axis}, got {length}")
        if step.shape not in ((), (length,)):
            raise ValueError(f"a spacing is a scalar or has the axis's length, {length}; got shape {step.shape}")
    results = call_many(_gradients, x, *steps, axes=axes, edge_order=edge_order, dtype=dtype)
    return results[0] if len(results) == 1 else results


def _gradients(
    x: jax.Array, *steps: jax.Array, axes: tuple[int, ...], edge_order: int, dtype: DType
) -> list[jax.Array]:
    working, results = result_type(dtype, float32), []
    for step, axis in zip(steps, axes, strict=True):
        values, measure = jnp.moveaxis(x, axis, -1), result_type(working, step.dtype)
        measure = measure if kind(step.dtype) == "c" else jnp.finfo(measure).dtype
        widths = differences.steps(step, measure) if step.ndim else jnp.full(values.shape[-1] - 1, step.astype(measure))
        slopes = differences.steps(values, working) / widths
        # The parabola through three neighbours has this half second derivative.
        bend = jnp.diff(slopes) / (widths[:-1] + widths[1:])
        if step.ndim:
            inner = slopes[..., :-1] + bend * widths[:-1]
        else:
            inner = differences.gap(values[..., 2:], values[..., :-2], working) / (2 * widths[0])
        first, last = slopes[..., :1], slopes[..., -1:]
        if edge_order == 2:
            first, last = first - bend[..., :1] * widths[0], last + bend[..., -1:] * widths[-1]
        results.append(jnp.moveaxis(jnp.concat([first, inner, last], axis=-1), -1, axis).astype(dtype))
    return results


def _diff(*parts: jax.Array, main: int, n: int, axis: int, dtype: DType) -> jax.Array:
    shape = parts[main].shape
    edge = (*shape[:axis], 1, *shape[axis + 1 :])
    joined = jnp.concatenate([jnp.broadcast_to(x, x.shape or edge).astype(dtype) for x in parts], axis)
    return jnp.diff(joined, min(n, joined.shape[axis]), axis)


def diff(
    x: ArrayLike, /, n: int = 1, axis: int = -1, prepend: ArrayLike | None = None, append: ArrayLike | None = None
) -> Array:
    """The `n`-th forward difference along `axis`, once `prepend` and `append` are joined on.

    >>> xp.diff(xp.asarray([1, 4, 9]), prepend=0)
    Array([1, 3, 5], dtype=int32)
    """
    x = as_array(x)
    require_rank("diff", x, 1)
    axis = normalize_axis(axis, x.ndim)
    dtype, parts = promote(*(part for part in (prepend, x, append) if part is not None))
    for shape in (part.shape for part in parts if part.ndim):
        if len(shape) != x.ndim or shape[:axis] != x.shape[:axis] or shape[axis + 1 :] != x.shape[axis + 1 :]:
            raise ValueError(f"prepend and append may differ from shape {x.shape} only along axis {axis}, got {shape}")
    return call(_diff, *parts, main=int(prepend is not None), n=non_negative("n", n), axis=axis, dtype=dtype)
