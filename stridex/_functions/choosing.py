"""Reading by a condition or a choice."""

from collections.abc import Sequence
from typing import Literal, overload

import numpy as np

from stridex._access.along import as_mode, as_positions
from stridex._access.flat import reshape_data
from stridex._access.read import read
from stridex._access.resolve import is_traced
from stridex._array import Array, ArrayLike, view_of, wrap
from stridex._core.dtypes import bool_, default_dtype, kind, result_type
from stridex._core.layout import broadcast_shapes, normalize_axis
from stridex._dispatch.functions import planned
from stridex._functions.calling import any_array, as_array, elementwise
from stridex._functions.checking import require_between
from stridex._functions.conversion import asarray
from stridex._functions.indexing import nonzero, take
from stridex._functions.operands import cast, promote, scalars_or_arrays
from stridex._functions.puts import as_condition
from stridex._functions.views import broadcast_arrays, broadcast_to
from stridex._indexing.selection import Pick, Plan
from stridex._kernels.elementwise import WHERE
from stridex._runtime import checks


def compress(condition: ArrayLike, a: ArrayLike, axis: int | None = None) -> Array:
    """The slices of `a` along `axis` where the 1-d `condition` is true. It may be shorter than the axis."""
    a, mask = any_array(a), any_array(as_condition(condition))
    if mask.ndim != 1:
        raise ValueError(f"the condition must have one dimension, got shape {mask.shape}")
    if axis is None:
        a, axis = a.reshape(-1), 0
    axis = normalize_axis(axis, a.ndim)
    if None in (*mask.shape, a.shape[axis]) or len(mask) > a.shape[axis]:
        return take(a, nonzero(mask)[0], axis)  # fine as long as the surplus is false
    lead = (slice(None),) * axis
    return a[*lead, : len(mask)][*lead, mask]


def extract(condition: ArrayLike, arr: ArrayLike) -> Array:
    """The elements of `arr` where `condition` is true, both taken in C order."""
    return compress(any_array(reshape_data(as_condition(condition), -1)), arr)


@planned
def choose(
    a: ArrayLike, choices: Array | Sequence[ArrayLike], *, mode: Literal["raise", "wrap", "clip"] = "raise"
) -> Array:
    """For each element, the one from the choice that `a` names there.

    >>> xp.choose([1, 0, 1], [[1, 2, 3], [10, 20, 30]])
    Array([10,  2, 30], dtype=int32)
    """
    index = as_positions(a)
    if not len(choices):
        raise ValueError("choose needs at least one choice")
    if isinstance(choices, (list, tuple)):
        options = scalars_or_arrays(*choices)
        dtype = result_type(*options)
        choices = broadcast_arrays(*(asarray(option, dtype) for option in options))
    table = asarray(choices)
    shape = broadcast_shapes(index.shape, table.shape[1:])
    if mode == "raise" and 0 not in shape:
        require_between(f"the index must name one of {len(table)} choices", index, 0, len(table) - 1)
        mode = "clip" if is_traced(index) and checks.are_on() else mode  # one check is enough
    table = broadcast_to(table[:, *[None] * (len(shape) + 1 - table.ndim)], (len(table), *shape))
    places = (Pick((k + 1,), np.arange(n), k, "exact", len(shape) - k - 1) for k, n in enumerate(shape))
    view = view_of(table)
    return wrap(read(view, Plan(view.layout, view.pins, (Pick((0,), index, 0, as_mode(mode)), *places))))


def ix_(*args: ArrayLike) -> tuple[Array, ...]:
    """Index arrays, from 1-d sequences of positions or booleans, that select their cross product."""
    grid = []
    for place, source in enumerate(args):
        index = as_array(source)
        if index.ndim != 1:
            raise ValueError(f"each sequence must have one dimension, got shape {index.shape}")
        if index.dtype == bool_:
            (index,) = nonzero(index)
        elif not index.size:
            index = index.astype(default_dtype("i"))
        grid.append(index.reshape([index.size if axis == place else 1 for axis in range(len(args))]))
    return tuple(grid)


@overload
def where(condition: ArrayLike, /) -> tuple[Array, ...]: ...


@overload
def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> Array: ...


@planned
def where(
    condition: ArrayLike, x1: ArrayLike | None = None, x2: ArrayLike | None = None, /
) -> Array | tuple[Array, ...]:
    """Elements of `x1` where `condition` holds, and of `x2` elsewhere. With neither, as in NumPy, `nonzero`."""
    return nonzero(condition) if x1 is None and x2 is None else elementwise(WHERE, condition, x1, x2)


@planned
def select(
    condlist: Array | Sequence[ArrayLike], choicelist: Array | Sequence[ArrayLike], default: ArrayLike = 0
) -> Array:
    """At each position, the choice of the first condition that holds."""
    if len(condlist) != len(choicelist) or len(condlist) == 0:
        raise ValueError(f"select needs as many choices as conditions, got {len(choicelist)} and {len(condlist)}")
    conditions = [any_array(condition) for condition in condlist]
    if any(kind(condition.dtype) != "b" for condition in conditions):
        raise TypeError("the conditions of select must be boolean")
    dtype, (result, *choices) = promote(default, *choicelist)
    result = cast(any_array(result), dtype)
    for condition, choice in reversed(list(zip(conditions, choices, strict=True))):
        result = where(condition, choice, result)
    return any_array(result)
