"""Samples from a population, and random orders."""

import math
import operator
from collections.abc import MutableSequence
from typing import Any

import jax
import numpy as np

from stridex._access.extents import buckets
from stridex._access.transfer import as_view
from stridex._array import Array, ArrayLike, view_of, wrap
from stridex._core.dtypes import DType, HostArray, default_dtype, int64, kind, uint32
from stridex._core.layout import Shape, normalize_shape
from stridex._functions import elementwise
from stridex._functions.calling import as_array, is_array, is_traced
from stridex._functions.checking import refuse
from stridex._functions.conversion import astype
from stridex._functions.indexing import take, take_along_axis
from stridex._functions.reductions import cumulative_sum
from stridex._functions.sorting import argsort, searchsorted
from stridex._functions.views import moveaxis, reshape
from stridex._kernels.sampling import integers as samplers
from stridex._runtime import executor
from stridex._runtime.tracing import is_tracing
from stridex._runtime.view import Data
from stridex.random._drawing import Size, draw
from stridex.random._integers import integers
from stridex.random._parameters import PROBABILITY, check_target, excess, real, requested
from stridex.random._state import owned

_FEW = 256  # items, which cost no more to sort than a sample of them does
_axis = np.lib.array_utils.normalize_axis_index


def _population(a: Any) -> Array | HostArray:
    """Strings and objects stay in NumPy, as no stridex array can hold them."""
    leaves = jax.tree.leaves(a, is_array)
    if not any(isinstance(leaf, Array | jax.Array) for leaf in leaves):
        values = np.asarray(a)
        if values.dtype.kind in "OUSMm" or values.dtype.names:
            return values
    return as_array(a)


def _take(population: Array | HostArray, positions: Array, axis: int) -> Any:
    if isinstance(population, Array):
        return take(population, positions, axis)
    return np.take(population, positions.to_numpy(), axis)


def _orders(state: Array, shape: Shape) -> Array:
    """A permutation along the last axis, for each entry of the others."""
    return draw(state, samplers.orders, shape, np.array(shape[-1], uint32), dtype=_positions_dtype(shape[-1]))


def _positions_dtype(count: int) -> DType:
    return default_dtype("i") if count <= 2**31 else requested(int64)


def permutation(state: Array, x: Any, axis: int) -> Any:
    is_scalar = isinstance(x, Array | jax.Array) and not x.ndim and kind(x.dtype) in "iu"
    if is_scalar or isinstance(x, int | np.integer):
        return _orders(state, (max(operator.index(x), 0),))
    population = _population(x)
    axis = _axis(axis, population.ndim)
    return _take(population, _orders(state, (population.shape[axis],)), axis)


def shuffle(state: Array, x: Any, axis: int) -> None:
    if isinstance(x, Array | np.ndarray):
        len(x)  # a 0-d array has nothing to shuffle
        axis = _axis(axis, x.ndim)
        if isinstance(x, Array):
            check_target("shuffle", x)
            x[...] = permutation(state, x, axis)
        elif x.flags.writeable:
            x[...] = x.take(_orders(state, (x.shape[axis],)).to_numpy(), axis)
        else:
            raise ValueError("cannot shuffle a read-only array; use permutation")
    elif not isinstance(x, MutableSequence):
        raise TypeError(f"shuffle needs an array or a list to change, got {type(x).__name__}; use permutation")
    elif axis != 0:
        raise NotImplementedError("only an array can be shuffled along another axis than 0")
    else:
        for place, item in enumerate([x[each] for each in _orders(state, (len(x),)).tolist()]):
            x[place] = item


def permuted(state: Array, x: ArrayLike, axis: int | None, out: Array | None) -> Array:
    x = as_array(x)
    if out is not None:
        check_target("out", out)
        if out.shape != x.shape:
            raise ValueError(f"out must have the shape of x, {x.shape}, got {out.shape}")
        if not np.can_cast(x.dtype, out.dtype):
            raise TypeError(f"out must hold every value of {x.dtype}, got {out.dtype}")
    if axis is None:
        result = reshape(permutation(state, reshape(x, -1), 0), x.shape)
    else:
        axis = _axis(axis, x.ndim)
        result = take_along_axis(x, moveaxis(_orders(state, moveaxis(x, axis, -1).shape), -1, axis), axis)
    if out is None:
        return result
    out[...] = result
    return out


def choice(state: Array, a: Any, size: Size, replace: bool, p: ArrayLike | None, axis: int) -> Any:
    owned(state)
    population = None if isinstance(a, int | np.integer) else _population(a)
    if population is None or population.ndim:
        axis = 0 if population is None else _axis(axis, population.ndim)
        count = int(a) if population is None else population.shape[axis]
    elif not isinstance(population, Array) or kind(population.dtype) not in "iu":
        raise ValueError(f"a must be a sequence or an integer, got {a!r}")
    elif is_traced(population) and replace and p is None:
        return integers(state, 0, population, size, default_dtype("i"), endpoint=False)
    else:
        count = operator.index(population)
        population = None
    shape = () if size is None else normalize_shape(size)
    if count <= 0 and 0 not in shape:
        raise ValueError("there is nothing to choose from: a must be positive, or not empty")
    weights = None if p is None else _probabilities(p, count)
    if 0 in shape or (replace and weights is None):
        positions = integers(state, 0, count, size, _positions_dtype(count), endpoint=False)
    elif replace and weights is not None:
        positions = _weighted(state, weights, size)
    else:
        distinct = _distinct(state, count, math.prod(shape), weights)
        positions = distinct[0] if size is None else reshape(distinct[: math.prod(shape)], shape, copy=True)
    return positions if population is None else _take(population, positions, axis)


def _probabilities(p: ArrayLike, count: int) -> Data:
    weights = real("p", p, PROBABILITY._replace(excludes=lambda x: ~(x >= 0)))
    if weights.shape != (count,):
        error = ValueError if weights.shape else TypeError
        raise error(f"p must have an entry for each of {count} items, got shape {weights.shape}")
    given = getattr(p, "dtype", weights.dtype)
    slack = math.sqrt(max(float(jax.numpy.finfo(each).eps) for each in (given, weights.dtype) if kind(each) == "f"))
    refuse("p must add up to 1", lambda x: abs(excess(x)) > slack, weights)
    if isinstance(weights, np.ndarray) and not (executor.takes((weights,)) or is_tracing()):
        return np.pad(weights, (0, buckets.for_length(count) - count))  # never chosen, and lengths then share kernels
    return weights


def _weighted(state: Array, p: Data, size: Size) -> Array:
    """In fixed point, where a running sum is exact: in floats it would depend on the executor, and lose small terms."""
    dtype = default_dtype("i")
    scale = 7 / 8 * 2.0 ** (8 * dtype.itemsize - 1)  # with room for a sum that is a little over 1
    ends = cumulative_sum(astype(elementwise.round(wrap(as_view(p)) * scale), dtype))
    return searchsorted(ends, draw(state, samplers.ticket, size, view_of(ends[-1]), dtype=dtype), side="right")


def _distinct(state: Array, count: int, wanted: int, p: Data | None) -> Array:
    """Positions below `count`, of which the first `wanted` are a sample without replacement."""
    if wanted > count:
        raise ValueError(f"cannot choose {wanted} of {count} items without replacement")
    if p is not None:
        refuse(f"p must have {wanted} entries above 0 to choose from", lambda x: np.count_nonzero(x) < wanted, p)
        return argsort(draw(state, samplers.arrivals, None, p))
    if count <= max(_FEW, 8 * wanted):
        return _orders(state, (count,))
    # At most an eighth of the draws repeat, so the chance that too few are left is below 2**-128.
    dtype = _positions_dtype(count)
    bound = np.array(count, f"u{dtype.itemsize}")
    return draw(state, samplers.first_occurrences, 2 * wanted + 64, bound, dtype=dtype)
