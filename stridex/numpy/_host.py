"""Functions that compute no values: questions about shapes and dtypes, and copies to and from files and text."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np

from stridex._array import Array
from stridex._core import dtypes as _dtypes
from stridex._core.dtypes import DType
from stridex._core.layout import Axes, normalize_axes
from stridex._functions.calling import as_array
from stridex._functions.operands import to_host
from stridex.numpy._arguments import read_only


def shape(a: Array) -> tuple[int, ...]:
    """The length of each axis."""
    return a.shape


def ndim(a: Array) -> int:
    """The number of axes."""
    return a.ndim


def size(a: Array, axis: Axes = None) -> int:
    """The number of elements, in all or along `axis`."""
    return math.prod(a.shape[each] for each in normalize_axes(axis, a.ndim))


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype that stridex promotes to; with strings, dates or objects among them, the one that NumPy does."""
    operands = [
        x.dtype if isinstance(x, Array | jax.Array | np.ndarray | np.generic) and not _dtypes.scalar_kind(x) else x
        for x in arrays_and_dtypes
    ]
    if all(_dtypes.scalar_kind(x) or np.dtype(x) in _dtypes.ALL for x in operands):
        return _dtypes.result_type(*operands)
    return np.result_type(*operands)


def _converting(
    convert: Callable[[object], object], func: Callable[..., object], /, *args: object, **kwargs: object
) -> object:
    return func(*map(convert, args), **{name: convert(value) for name, value in kwargs.items()})


def _blank(x: object) -> object:
    return np.broadcast_to(np.zeros((), x.dtype), x.shape) if isinstance(x, Array) else x


# Ask NumPy about arrays of the same shapes and dtypes, which take no memory.
_describe = partial(_converting, _blank)
can_cast = partial(_describe, np.can_cast)
common_type = partial(_describe, np.common_type)
einsum_path = partial(_describe, np.einsum_path)
iscomplexobj = partial(_describe, np.iscomplexobj)
isrealobj = partial(_describe, np.isrealobj)


def min_scalar_type(a: Array, /) -> DType:
    """The dtype of an array; for a 0-d one, the smallest that holds its value."""
    return a.dtype if a.ndim else np.min_scalar_type(a.to_numpy())


# Call NumPy with host copies of the stridex arrays, when what it makes or changes lives on the host.
on_host = partial(_converting, to_host)
array2string = partial(on_host, np.array2string)
array_repr = partial(on_host, np.array_repr)
array_str = partial(on_host, np.array_str)
save = partial(on_host, np.save)
savetxt = partial(on_host, np.savetxt)
savez = partial(on_host, np.savez)
savez_compressed = partial(on_host, np.savez_compressed)


def _load(func: Callable[..., object], /, *args: object, **kwargs: object) -> Array:
    """Let NumPy read, and copy the result in."""
    result = func(*args, **kwargs)
    if isinstance(result, np.ma.MaskedArray):
        raise TypeError(f"numpy.{func.__name__} with usemask=True cannot give a stridex array: leave out like=")
    return as_array(result)


fromfile = partial(_load, np.fromfile)
fromiter = partial(_load, np.fromiter)
fromstring = partial(_load, np.fromstring)
genfromtxt = partial(_load, np.genfromtxt)
loadtxt = partial(_load, np.loadtxt)


def frombuffer(*args: object, **kwargs: object) -> Array:
    """A read-only copy of the buffer, which no stridex array can alias."""
    return read_only(_load(np.frombuffer, *args, **kwargs))
