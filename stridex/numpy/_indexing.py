"""Reading and writing by position."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import stridex as xp
from stridex._array import Array
from stridex._core.dtypes import DType, default_dtype, int64, kind
from stridex._core.layout import Shape, normalize_shape
from stridex._functions.calling import as_array, call
from stridex._functions.operands import promote
from stridex._functions.static_values import frozen, peek
from stridex.numpy._arguments import read_order, store
from stridex.numpy._host import on_host
from stridex.numpy._registry import implements

__all__: list[str] = []


@implements(np.copyto, np.copyto, xp.copyto, "dst")
@implements(np.fill_diagonal, np.fill_diagonal, xp.fill_diagonal, "a")
@implements(np.place, np.place, xp.place, "arr")
@implements(np.put, np.put, xp.put, "a")
@implements(np.put_along_axis, np.put_along_axis, xp.put_along_axis, "arr")
@implements(np.putmask, np.putmask, xp.putmask, "a")
def write(theirs: Callable[..., None], ours: Callable[..., None], target: str, /, *args: Any, **kwargs: Any) -> None:
    """Write in place. A NumPy target is NumPy's to write, from host copies of the stridex indices and values."""
    first, *rest = args or (kwargs.pop(target),)
    if isinstance(first, Array):
        ours(first, *rest, **kwargs)
    else:
        on_host(theirs, first, *rest, **kwargs)


@implements(np.take)
def take(a: Any, indices: Any, axis: int | None = None, out: Any = None, mode: Any = "raise") -> Any:
    """The elements at `indices` along `axis`, or in the flattened array."""
    return store(xp.take(as_array(a), indices, axis=axis, mode=mode), out)


@implements(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Array:
    """One element along `axis` for each index."""
    x, axis = (xp.ravel(arr), 0) if axis is None else (as_array(arr), axis)
    return xp.take_along_axis(x, indices, axis=axis)


@implements(np.compress)
def compress(condition: Any, a: Any, axis: int | None = None, out: Any = None) -> Any:
    """The slices where `condition` holds."""
    return store(xp.compress(condition, a, axis), out)


@implements(np.extract)
def extract(condition: Any, arr: Any) -> Array:
    """The elements where `condition` holds."""
    return xp.extract(condition, arr)


@implements(np.choose)
def choose(a: Any, choices: Any, out: Any = None, mode: Any = "raise") -> Any:
    """For each element of `a`, the matching element of the choice that it names."""
    return store(xp.choose(a, choices, mode=mode), out, "unsafe")


@implements(np.ix_)
def ix_(*args: Any) -> tuple[Array, ...]:
    """Index arrays that select a block."""
    return xp.ix_(*args)


@implements(np.nonzero)
def nonzero(a: Array) -> tuple[Array, ...]:
    """The coordinates of the nonzero elements, one array for each axis."""
    return xp.nonzero(a)


@implements(np.flatnonzero)
def flatnonzero(a: Array) -> Array:
    """The flat positions of the nonzero elements."""
    return xp.nonzero(xp.ravel(a))[0]


@implements(np.argwhere)
def argwhere(a: Array) -> Array:
    """The coordinates of the nonzero elements, one row for each."""
    return xp.stack(xp.nonzero(a), axis=1) if a.ndim else argwhere(a[None])[:, :0]


@implements(np.where)
def where(condition: Any, x: Any = None, y: Any = None, /) -> Any:
    """`x` where `condition` holds and `y` elsewhere; with neither, `nonzero(condition)`."""
    if (x is None) != (y is None):
        raise ValueError("where takes both x and y, or neither")
    return xp.nonzero(condition) if x is None else xp.where(condition, x, y)


@implements(np.select)
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Array:
    """At each position, the choice of the first condition that holds."""
    if len(condlist) != len(choicelist) or len(condlist) == 0:
        raise ValueError(f"select needs as many choices as conditions, got {len(choicelist)} and {len(condlist)}")
    conditions = [as_array(condition) for condition in condlist]
    if any(kind(condition.dtype) != "b" for condition in conditions):
        raise TypeError("the conditions of select must be boolean")
    dtype, (result, *choices) = promote(default, *choicelist)
    result = xp.astype(as_array(result), dtype, copy=False)
    for condition, choice in reversed(list(zip(conditions, choices, strict=True))):
        result = xp.where(condition, choice, result)
    return as_array(result)


@implements(np.unravel_index)
def unravel_index(indices: Any, shape: Any, order: Any = "C") -> tuple[Array, ...]:
    """Flat positions as coordinates."""
    return xp.unravel_index(indices, shape, read_order(order))


@implements(np.ravel_multi_index)
def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: Any = "C") -> Array:
    """Coordinates as flat positions. A traced coordinate that is out of range gives a position that is too."""
    shape, coordinates = normalize_shape(dims), [as_array(each) for each in multi_index]
    modes = (mode,) * len(shape) if isinstance(mode, str) else frozen(mode)
    if not len(coordinates) == len(modes) == len(shape) or not set(modes) <= {"raise", "wrap", "clip"}:
        raise ValueError(f"shape {shape} needs {len(shape)} coordinates, and modes among 'raise', 'wrap' and 'clip'")
    for coordinate, length, each in zip(coordinates, shape, modes, strict=True):
        if kind(coordinate.dtype) not in "biu":
            raise TypeError(f"coordinates must be integers, got {coordinate.dtype}")
        values = peek(coordinate) if each == "raise" or length == 0 else None
        if values is not None and values.size and not 0 <= int(values.min()) <= int(values.max()) < length:
            raise ValueError(f"coordinates must lie in [0, {length}), got {values.min()} to {values.max()}")
    step = -1 if read_order(order) == "F" else 1
    wide = math.prod(shape) >= 2**31 or any(each.dtype.itemsize == 8 for each in coordinates)
    dtype = int64 if wide else default_dtype("i")
    return call(_ravel, *coordinates[::step], shape=shape[::step], modes=modes[::step], dtype=dtype)


def _ravel(*coordinates: jax.Array, shape: Shape, modes: tuple[str, ...], dtype: DType) -> jax.Array:
    position, outside = jnp.zeros((), dtype), jnp.zeros((), bool)
    for coordinate, length, mode in zip(coordinates, shape, modes, strict=True):
        value = coordinate.astype(dtype)
        value = value % length if mode == "wrap" else jnp.clip(value, 0, length - 1) if mode == "clip" else value
        position, outside = position * length + value, outside | (value < 0) | (value >= length)
    return jnp.where(outside, math.prod(shape), position)
