"""Functions of sampled values: differences, integrals, interpolation and covariance."""

import math

import jax.numpy as jnp
import numpy as np

from stridex._array import Array, ArrayLike
from stridex._core import rules
from stridex._core.dtypes import (
    DType,
    DTypeLike,
    as_dtype,
    check_cast,
    convert_scalar,
    default_dtype,
    float32,
    kind,
    position_dtype,
    result_type,
    scalar_kind,
    to_inexact,
)
from stridex._core.errors import refusal
from stridex._core.layout import Axes, broadcast_shapes, may_match, normalize_axes, normalize_axis
from stridex._dispatch.functions import planned
from stridex._functions import reductions
from stridex._functions.calling import any_array, as_array, call, call_many, precision
from stridex._functions.checking import refuse
from stridex._functions.conversion import asarray
from stridex._functions.creation import full_like
from stridex._functions.manipulation import concat
from stridex._functions.operands import (
    any_arrays,
    as_arrays,
    cast,
    convert_if_scalar,
    frozen,
    non_negative,
    promote,
    rank_of,
    real_parameter,
    require_rank,
)
from stridex._functions.orders import keeps_order
from stridex._functions.sorting import argsort
from stridex._functions.views import ravel
from stridex._kernels import differences
from stridex._kernels.covariance import correlation, covariance

_UNWRAP_SUBTRACTS_INTEGERS = bool(np.unwrap(np.array([1, 0], np.uint8))[1])  # later versions of NumPy promote first


@planned
@keeps_order
def gradient(
    x: ArrayLike, /, *spacings: ArrayLike, axis: Axes = None, edge_order: int = 1
) -> Array | tuple[Array, ...]:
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
    results = call_many(differences.gradients, x, *steps, axes=axes, edge_order=edge_order, dtype=dtype)
    return results[0] if len(results) == 1 else results


@planned
@keeps_order
def diff(
    x: ArrayLike, /, n: int = 1, axis: int = -1, prepend: ArrayLike | None = None, append: ArrayLike | None = None
) -> Array:
    """The `n`-th forward difference along `axis`, once `prepend` and `append` are joined on.

    >>> xp.diff(xp.asarray([1, 4, 9]), prepend=0)
    Array([1, 3, 5], dtype=int32)
    """
    x = any_array(x)
    require_rank("diff", x, 1)
    axis = normalize_axis(axis, x.ndim)
    dtype, parts = promote(*(part for part in (prepend, x, append) if part is not None))
    for shape in (part.shape for part in parts if part.ndim):
        if len(shape) != x.ndim or not may_match(shape, (*x.shape[:axis], shape[axis], *x.shape[axis + 1 :])):
            raise ValueError(f"prepend and append may differ from shape {x.shape} only along axis {axis}, got {shape}")
    n = non_negative("n", n)
    if any(None in part.shape for part in parts):
        return _diff_by_slices(x, parts, n, axis, dtype)
    return call(differences.joined_diff, *parts, main=int(prepend is not None), n=n, axis=axis, dtype=dtype)


def _diff_by_slices(x: Array, parts: list[Array], n: int, axis: int, dtype: DType) -> Array:
    """For traced lengths."""
    if len(parts) > 1:
        edge = reductions.any(x, axis, keepdims=True)  # for its shape
        x = concat([part if part.ndim else full_like(edge, part, dtype=dtype) for part in parts], axis=axis)
    for _ in range(n):
        later, earlier = (x[(slice(None),) * axis + (cut,)] for cut in (slice(1, None), slice(-1)))
        x = later != earlier if kind(dtype) == "b" else later - earlier
    return x


@planned
def ediff1d(ary: ArrayLike, to_end: ArrayLike | None = None, to_begin: ArrayLike | None = None) -> Array:
    """The differences of the flattened array, between values that are joined on in its dtype."""
    x = ravel(ary)

    def border(values: ArrayLike | None) -> list[Array]:
        if values is None:
            return []
        part = ravel(any_arrays(x, values)[1])
        check_cast(part.dtype, x.dtype, "same_kind")
        return [cast(part, x.dtype)]

    parts = [*border(to_begin), x[1:] - x[:-1], *border(to_end)]
    return concat(parts) if len(parts) > 1 else parts[0]


@planned
def trapezoid(y: ArrayLike, x: ArrayLike | None = None, dx: ArrayLike = 1.0, axis: int = -1) -> Array:
    """The integral by the trapezoidal rule, which is 0 over no samples."""
    if x is None and scalar_kind(dx):
        y = as_array(y)
        product, dtype = result_type(y.dtype, dx), result_type(y.dtype, dx, 0.0)
        spacing = convert_scalar(dx, product if rules.current().are_numpys else dtype)
    else:
        y, spacing = as_arrays(y, dx if x is None else x)
        product, dtype = result_type(y.dtype, spacing.dtype), result_type(y.dtype, spacing.dtype, 0.0)
    axis = normalize_axis(axis, y.ndim) - y.ndim
    if x is not None:
        length = spacing.shape[normalize_axis(axis if spacing.ndim != 1 else 0, spacing.ndim)]
        broadcast_shapes((max(length - 1, 0),), (max(y.shape[axis] - 1, 0),))
    wrapping = product if rules.current().are_numpys else None
    return call(differences.trapezoid, y, spacing, axis=axis, positions=x is not None, dtype=dtype, product=wrapping)


@planned
def unwrap(p: ArrayLike, discont: ArrayLike | None = None, axis: int = -1, *, period: ArrayLike = 2 * math.pi) -> Array:
    """With each jump of more than half a `period` made short, by adding whole periods."""
    dtype, (x, period) = promote(as_array(p), period)
    if kind(dtype) not in "iuf":
        raise TypeError(f"unwrap takes real numbers, got {dtype}")
    limit = real_parameter(discont, dtype)
    wraps = _UNWRAP_SUBTRACTS_INTEGERS and rules.current().are_numpys and kind(x.dtype) in "biu"
    return call(differences.unwrap, x, period, limit, axis=normalize_axis(axis, x.ndim), dtype=dtype, wraps=wraps)


@planned
def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike | None = None,
    right: ArrayLike | None = None,
    period: ArrayLike | None = None,
) -> Array:
    """The broken line through the points `(xp, fp)`, at `x`."""
    x, knots, values = as_arrays(x, xp, fp)
    if "c" in (kind(x.dtype), kind(knots.dtype)):
        raise TypeError(f"interp takes real positions, got {x.dtype} and {knots.dtype}")
    if knots.ndim != 1 or values.shape != knots.shape or not knots.size:
        raise ValueError(
            f"interp needs one or more sample points, each with a value; got {knots.shape}, {values.shape}"
        )
    dtype = result_type(default_dtype("f"), x.dtype, knots.dtype, values.dtype)
    real = np.finfo(dtype).dtype
    if period is not None:
        refuse("period must not be zero", lambda period: period == 0, period)
        period, left, right = abs(asarray(period, dtype=real)), None, None
        x, knots = cast(x, real) % period, cast(knots, real) % period
        order = argsort(knots)
        knots, values = knots[order], values[order]
        knots = concat([knots[-1:] - period, knots, knots[:1] + period])
        values = concat([values[-1:], values, values[:1]])
    common = None if kind(x.dtype) in "iu" and kind(knots.dtype) in "iu" else real
    ends = [convert_if_scalar(end, dtype) for end in (left, right)]
    for end in (end for end in ends if end is not None):
        if rank_of(end) or (kind(dtype) != "c" and kind(result_type(end)) == "c"):
            raise TypeError(f"left and right must each be one number that {dtype} holds, got {end}")
    options = {"common": common, "dtype": dtype, "index_dtype": position_dtype(2 * knots.size)}
    return call(differences.interpolate, x, knots, values, *ends, **options)


def _covariance_dtype(requested: DTypeLike | None, *arrays: Array) -> DType:
    """NumPy computes in float64, so unless another is asked for, the dtype is at least the default float."""
    dtype = result_type(*arrays, default_dtype("f")) if requested is None else as_dtype(requested)
    if kind(dtype) not in "fc":
        raise TypeError(f"a covariance needs a floating dtype, got {dtype}")
    return dtype


def _variables(m: ArrayLike, y: ArrayLike | None, rowvar: bool) -> list[Array]:
    """Matrices with a row for each variable, and a column for each observation."""
    arrays = as_arrays(m) if y is None else as_arrays(m, y)
    if any(x.ndim > 2 for x in arrays):
        raise ValueError(f"a covariance takes vectors or matrices, got shapes {[x.shape for x in arrays]}")
    tables = [x.reshape(1, x.size) if x.ndim < 2 else x if rowvar else x.T for x in arrays]
    if not len(tables[0]):
        return tables[:1]
    if y is not None and not rowvar and tables[1].shape[1] == 1:
        tables[1] = tables[1].T  # NumPy takes a lone row of `y` for one variable, whatever `rowvar` says
    if tables[0].shape[1] != tables[-1].shape[1]:
        raise ValueError(f"the variables must have as many observations, got shapes {[x.shape for x in arrays]}")
    return tables


def _observation_weights(name: str, given: ArrayLike | None, table: Array) -> Array | None:
    if given is None:
        return None
    weights = as_arrays(table, given)[1]
    if name == "fweights" and kind(weights.dtype) in "fc":
        refuse("fweights must be whole numbers", lambda w: w != np.floor(w.real), weights, error=TypeError)
    if weights.shape != table.shape[1:]:  # NumPy's class of error
        raise RuntimeError(f"{name} need one number for each of {table.shape[1]} observations, got {weights.shape}")
    if kind(weights.dtype) not in "bu":
        refuse(f"{name} cannot be negative", lambda w: w < 0, weights, got=np.min)
    refuse(f"{name} sum to zero, so they cannot be normalized", lambda w: ~w.any(), weights, error=ZeroDivisionError)
    return weights


@planned
def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Array:
    """The covariance matrix of the variables in `m` and `y`; `fweights` count observations, `aweights` rate them."""
    lost = (0 if bias else 1) if ddof is None else frozen(ddof)
    if lost != int(lost):
        raise ValueError(f"ddof must be a whole number, got {ddof}")
    tables = _variables(m, y, rowvar)
    counts = _observation_weights("fweights", fweights, tables[0])
    ratings = _observation_weights("aweights", aweights, tables[0])
    dtype = _covariance_dtype(dtype, *tables, *([] if ratings is None else [ratings]))
    return call(covariance, counts, ratings, *tables, ddof=int(lost), dtype=dtype)


@planned
def corrcoef(
    x: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: object = None,
    ddof: object = None,
    *,
    dtype: DTypeLike | None = None,
) -> Array:
    """Pearson's correlation coefficients. `bias` and `ddof`, which NumPy 2.4 dropped, are refused."""
    if bias is not None or ddof is not None:
        raise refusal("numpy.corrcoef with " + (f"ddof={ddof!r}" if bias is None else f"bias={bias!r}"))
    tables = _variables(x, y, rowvar)
    return call(correlation, *tables, dtype=_covariance_dtype(dtype, *tables))
