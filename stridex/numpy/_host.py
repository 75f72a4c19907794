"""Functions that compute no values: questions about shapes and dtypes, and copies to and from files and text."""

import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from stridex._array import Array
from stridex._core import dtypes as _dtypes
from stridex._core.layout import normalize_axes
from stridex._functions.calling import as_array
from stridex._functions.static_values import to_host
from stridex.numpy._arguments import read_only
from stridex.numpy._registry import implements

__all__: list[str] = []


@implements(np.shape)
def shape(a: Array) -> tuple[int, ...]:
    """The length of each axis."""
    return a.shape


@implements(np.ndim)
def ndim(a: Array) -> int:
    """The number of axes."""
    return a.ndim


@implements(np.size)
def size(a: Array, axis: Any = None) -> int:
    """The number of elements, in all or along `axis`."""
    return math.prod(a.shape[each] for each in normalize_axes(axis, a.ndim))


@implements(np.result_type)
def result_type(*arrays_and_dtypes: Any) -> Any:
    """The dtype that stridex promotes to; with strings, dates or objects among them, the one that NumPy does."""
    operands = [
        x.dtype if isinstance(x, Array | jax.Array | np.ndarray | np.generic) and not _dtypes.scalar_kind(x) else x
        for x in arrays_and_dtypes
    ]
    if all(_dtypes.scalar_kind(x) or np.dtype(x) in _dtypes.ALL for x in operands):
        return _dtypes.result_type(*operands)
    return np.result_type(*operands)


@implements(np.can_cast, np.can_cast)
@implements(np.common_type, np.common_type)
@implements(np.einsum_path, np.einsum_path)
@implements(np.iscomplexobj, np.iscomplexobj)
@implements(np.isrealobj, np.isrealobj)
def describe(func: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Ask NumPy about arrays of the same shapes and dtypes, which take no memory."""

    def blank(x: Any) -> Any:
        return np.broadcast_to(np.zeros((), x.dtype), x.shape) if isinstance(x, Array) else x

    return func(*map(blank, args), **{name: blank(value) for name, value in kwargs.items()})


@implements(np.min_scalar_type)
def min_scalar_type(a: Array, /) -> Any:
    """The dtype of an array; for a 0-d one, the smallest that holds its value."""
    return a.dtype if a.ndim else np.min_scalar_type(a.to_numpy())


@implements(np.array2string, np.array2string)
@implements(np.array_repr, np.array_repr)
@implements(np.array_str, np.array_str)
@implements(np.save, np.save)
@implements(np.savetxt, np.savetxt)
@implements(np.savez, np.savez)
@implements(np.savez_compressed, np.savez_compressed)
def on_host(func: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call NumPy with host copies of the stridex arrays, when what it makes or changes lives on the host."""
    return func(*map(to_host, args), **{name: to_host(value) for name, value in kwargs.items()})


@implements(np.fromfile, np.fromfile)
@implements(np.fromiter, np.fromiter)
@implements(np.fromstring, np.fromstring)
@implements(np.genfromtxt, np.genfromtxt)
@implements(np.loadtxt, np.loadtxt)
def load(func: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Array:
    """Let NumPy read, and copy the result in."""
    result = func(*args, **kwargs)
    if isinstance(result, np.ma.MaskedArray):
        raise TypeError(f"numpy.{func.__name__} with usemask=True cannot give a stridex array: leave out like=")
    return as_array(result)


@implements(np.frombuffer)
def frombuffer(*args: Any, **kwargs: Any) -> Array:
    """A read-only copy of the buffer, which no stridex array can alias."""
    return read_only(load(np.frombuffer, *args, **kwargs))
