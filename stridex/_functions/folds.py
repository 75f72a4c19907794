"""A ufunc's `reduce`, `accumulate`, `reduceat` and `at`.

Sums, products and extremes have kernels of their own. Any other ufunc is folded in order, by one loop in XLA.
`into` is the dtype of the array that the result is meant for, which NumPy folds in if it is the wider.
"""

from types import EllipsisType

import numpy as np

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import (
    DType,
    DTypeLike,
    as_dtype,
    bool_,
    kind,
    position_dtype,
    result_type,
    to_inexact,
)
from stridex._core.layout import Axes, broadcasts_to, normalize_axes
from stridex._functions import calling
from stridex._functions.calling import any_array, as_array, call, call_along, call_by, elementwise
from stridex._functions.checking import require_between, require_elements
from stridex._functions.creation import arange
from stridex._functions.indexing import take
from stridex._functions.operands import (
    accumulator_dtype,
    as_mask,
    cast,
    convert_if_scalar,
    scalars_or_arrays,
    to_host,
)
from stridex._functions.puts import update_at
from stridex._functions.reductions import cumulative_prod, cumulative_sum, extreme, total, truth
from stridex._kernels.folds import ARITHMETIC, fold, fold_running, fold_segments, one_by_one
from stridex._kernels.numpy_elementwise import ELEMENTWISE
from stridex._lowering.gather import Combine
from stridex._lowering.scratch import reducing
from stridex._runtime.precision import warn_if_narrowed

_RUNNING = {np.add: cumulative_sum, np.multiply: cumulative_prod}
_SCATTERS: dict[np.ufunc, Combine] = {
    np.add: "add",
    np.subtract: "subtract",
    np.multiply: "multiply",
    np.minimum: "min",
    np.maximum: "max",
}
_LOGICAL = (np.logical_and, np.logical_or, np.logical_xor)


def _fold_dtype(ufunc: np.ufunc, x: Array, dtype: DTypeLike | None, into: DType | None) -> DType:
    """The one dtype that both operands and the result have at every step."""
    if dtype is not None:
        chosen = as_dtype(dtype)
        warn_if_narrowed(chosen)
    elif ufunc in _LOGICAL:
        chosen = bool_
    elif into is not None:
        chosen = result_type(x.dtype, into)
    else:
        chosen = accumulator_dtype(x, None) if ufunc in _RUNNING else x.dtype
    kernel = ELEMENTWISE[ufunc]
    chosen = to_inexact(chosen) if kernel.inexact else chosen
    if kind(chosen) not in kernel.kinds or (kernel.compares and chosen != bool_):
        raise TypeError(f"{ufunc.__name__} cannot be folded over {chosen}")
    return chosen


def reduce(
    ufunc: np.ufunc,
    x: Array,
    *,
    into: DType | None,
    axis: Axes = 0,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
    initial: ArrayLike | EllipsisType | None = ...,
    where: ArrayLike = True,
) -> Array:
    """Fold `ufunc` over `axis`, from `initial`: by default its identity, and for None the first element."""
    axis = None if x.ndim == 0 and axis in (0, -1) else axis
    dtype, mask, start = _fold_dtype(ufunc, x, dtype, into), as_mask(where), None if initial is ... else initial
    if initial is ... and ufunc in (np.logical_and, np.logical_or):
        return truth(x, axis, keepdims, every=ufunc is np.logical_and, mask=mask)
    if initial is not None and ufunc in _RUNNING:
        return total(x, axis, keepdims, dtype, multiply=ufunc is np.multiply, mask=mask, initial=start)
    if initial is not None and ufunc in (np.maximum, np.minimum):
        return extreme(cast(x, dtype), axis, keepdims, highest=ufunc is np.maximum, mask=mask, initial=start)
    axes = normalize_axes(axis, x.ndim)
    if len(axes) > 1 and ufunc.identity is None and ufunc not in (np.maximum, np.minimum, np.fmax, np.fmin):
        raise ValueError(f"{ufunc.__name__} depends on the order, so it reduces one axis at most")
    if initial is ... and ufunc.identity is not None:
        start = np.asarray(ufunc.identity).astype(dtype)
    if start is None and (mask is not None or any(x.shape[each] == 0 for each in axes)):
        raise ValueError(f"{ufunc.__name__} has no identity, so `where` or an empty axis needs `initial`")
    if start is None:
        require_elements(ufunc.__name__, x, axes)
    start = convert_if_scalar(start, dtype)
    if mask is not None and not broadcasts_to(mask.shape, x.shape):
        raise ValueError(f"where of shape {mask.shape} cannot be broadcast to shape {x.shape}")
    return calling.reduce(fold, x, axes, keepdims, start, mask, ufunc=ufunc, dtype=dtype)


def _one_axis(name: str, x: Array, axis: Axes) -> int:
    if x.ndim == 0:
        raise TypeError(f"cannot {name} a 0-d array")
    axes = normalize_axes(axis, x.ndim)
    if len(axes) != 1:
        raise ValueError(f"{name} takes one axis, got {axis}")
    return axes[0]


def accumulate(
    ufunc: np.ufunc, x: Array, *, into: DType | None, axis: Axes = 0, dtype: DTypeLike | None = None
) -> Array:
    """Every partial result of folding `ufunc` along `axis`."""
    axis, dtype = _one_axis("accumulate", x, axis), _fold_dtype(ufunc, x, dtype, into)
    if ufunc in _RUNNING and dtype != bool_:
        return _RUNNING[ufunc](x, axis=axis, dtype=dtype)
    return call_along(fold_running, x, axis, ufunc=ELEMENTWISE[ufunc], dtype=dtype)


def reduceat(
    ufunc: np.ufunc, x: Array, indices: ArrayLike, *, into: DType | None, axis: Axes = 0, dtype: DTypeLike | None = None
) -> Array:
    """Fold `ufunc` from each of `indices`, which cannot be traced, to the next."""
    axis, dtype = _one_axis("reduceat", x, axis), _fold_dtype(ufunc, x, dtype, into)
    starts, length = np.asarray(to_host(indices)), as_array(x).shape[axis]
    if starts.ndim != 1 or (starts.size and starts.dtype.kind not in "iu"):
        raise TypeError(f"reduceat takes a vector of integers, got {starts.dtype} of shape {starts.shape}")
    require_between(f"reduceat's indices must lie in [0, {length})", starts, 0, length - 1, IndexError)
    starts = starts.astype(np.intp)
    lengths = np.maximum(np.diff(starts, append=length), 1)
    # Lay the segments end to end, and say for each element which one it belongs to.
    owners = np.repeat(np.arange(len(starts), dtype=position_dtype(len(starts))), lengths)
    ends = np.cumsum(lengths)
    segments = take(x, np.arange(len(owners)) + (starts + lengths - ends)[owners], axis=axis)
    lasts = (ends - 1).astype(position_dtype(len(owners)))
    return call(fold_segments, segments, owners, lasts, ufunc=ufunc, axis=axis, dtype=dtype)


def at(ufunc: np.ufunc, x: Array, key: object, *values: ArrayLike) -> None:
    """Apply `ufunc` in place at `key`, once for each time that a position is named."""
    operands = scalars_or_arrays(*values)
    common = result_type(x.dtype, *operands)
    # A scatter casts the values first and NumPy casts each result, which differ unless the kinds agree.
    scatters = ufunc in _SCATTERS and kind(x.dtype) not in ("b" if ufunc in ARITHMETIC else "bc")
    if scatters and (common == x.dtype or kind(common) == kind(x.dtype) in "fc"):
        update_at(x, key, operands[0], _SCATTERS[ufunc])
        return
    kernel = ELEMENTWISE[ufunc]
    common = to_inexact(common) if kernel.inexact else common
    if kind(common) not in kernel.kinds:
        elementwise(kernel, x, *operands)  # raises the usual error
    # Counting from 1 tells a real position from the fill value of a traced index that is out of range.
    positions = arange(1, x.size + 1).reshape(x.shape)[key]
    operands = [any_array(convert_if_scalar(value, common)) for value in operands]
    for value in operands:
        if not broadcasts_to(value.shape, positions.shape):
            raise ValueError(f"a value of shape {value.shape} cannot be broadcast to shape {positions.shape}")
    rule = reducing((positions.ndim, *[value.ndim for value in operands]), tuple(range(positions.ndim)), False)
    rule = rule._replace(operands=(*rule.operands, (None,) * x.ndim), result=(None,) * x.ndim)
    x[...] = call_by(rule, one_by_one, positions, *operands, x, ufunc=kernel, dtype=common)
