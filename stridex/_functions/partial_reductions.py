"""The namespace's reductions over only some elements: those under a mask, those that are not NaN, or both."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from stridex._access.transfer import warn_if_narrowed
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import DType, DTypeLike, as_dtype, kind, result_type, to_inexact
from stridex._core.layout import Axes, normalize_axes
from stridex._functions.calling import call, reduce, repeats_itself
from stridex._functions.operands import real_parameter
from stridex._kernels import reductions
from stridex._lowering.values import cast

Reduction = Callable[..., jax.Array]


def reduce_part(
    kernel: Reduction,
    x: Array,
    axis: Axes,
    keepdims: bool,
    *extra: Any,
    mask: Array | None = None,
    skip_nan: bool = False,
    **options: Any,
) -> Array:
    """A `kernel` of `_math.reductions` over the elements that count. With the option `result`, cast to that dtype."""
    options.update(kernel=kernel, skip_nan=skip_nan and kind(x.dtype) in "fc")
    if repeats_itself(x) or not any(getattr(operand, "shape", ()) for operand in (mask, *extra)):
        return reduce(_over_part, x, axis, keepdims, mask, *extra, **options)
    return call(_over_part, x, mask, *extra, axis=normalize_axes(axis, x.ndim), keepdims=bool(keepdims), **options)


def _over_part(
    x: jax.Array,
    mask: jax.Array | None,
    *extra: jax.Array | None,
    kernel: Reduction,
    skip_nan: bool,
    result: DType | None = None,
    where: jax.Array | None = None,
    **options: Any,
) -> jax.Array:
    for condition in (mask, ~jnp.isnan(x) if skip_nan else None):
        if condition is not None:
            where = condition if where is None else where & condition
    value = kernel(x, *extra, where=where, **options)
    return value if result is None else cast(value, result)


def _working_dtype(x: Array, dtype: DType | None) -> DType:
    """An inexact dtype that holds both the values of `x` and `dtype`."""
    if dtype is not None:
        warn_if_narrowed(dtype)
    return result_type(x.dtype, dtype) if dtype is not None and kind(dtype) in "fc" else to_inexact(x.dtype)


def mean(x: Array, axis: Axes, dtype: DTypeLike | None, keepdims: bool, *, mask: Array | None, skip_nan: bool) -> Array:
    """The mean of the elements that count, as `dtype`."""
    result = None if dtype is None else as_dtype(dtype)
    working = _working_dtype(x, result)
    return reduce_part(reductions.mean, x, axis, keepdims, mask=mask, skip_nan=skip_nan, dtype=working, result=result)


def variance(
    x: Array,
    axis: Axes,
    dtype: DTypeLike | None,
    ddof: float,
    keepdims: bool,
    *,
    root: bool,
    mask: Array | None,
    skip_nan: bool,
    center: ArrayLike | None = None,
) -> Array:
    """The variance of the elements that count, about their mean or `center`; with `root`, its square root."""
    result = None if dtype is None else as_dtype(dtype)
    working = _working_dtype(x, result)
    if result is not None and kind(result) == "c":
        result = jnp.finfo(result).dtype
    options: dict[str, Any] = {"mask": mask, "skip_nan": skip_nan, "dtype": working, "result": result, "root": root}
    return reduce_part(reductions.variance, x, axis, keepdims, real_parameter(ddof, working), center, **options)
