"""`__array_function__`: each NumPy function is looked up in `stridex.numpy`, or refused."""

from collections.abc import Callable, Collection
from functools import cache

import numpy as np

import stridex as namespace
from stridex import numpy as functions
from stridex._array import Array
from stridex._core.errors import refusal
from stridex.numpy._arguments import NO_VALUE
from stridex.numpy._ufuncs import array_ufunc

__all__ = ["array_function", "array_ufunc", "functions", "implementation", "namespace"]

# Other subclasses of ndarray carry something that would be lost here: a mask, units, matrix products.
_PLAIN_TYPES = frozenset({Array, np.ndarray, np.memmap})
_MODULES = {
    np: functions,
    np.lib.stride_tricks: functions.lib.stride_tricks,
    np.linalg: functions.linalg,
    np.fft: functions.fft,
}


def array_function(
    func: Callable[..., object], types: Collection[type], args: tuple[object, ...], kwargs: dict[str, object]
) -> object:
    """Run a NumPy function on stridex arrays, unless another array type among its arguments should decide."""
    if not _PLAIN_TYPES.issuperset(types) and not all(t in _PLAIN_TYPES or issubclass(t, Array) for t in types):
        return NotImplemented
    if kwargs:
        kwargs = {name: value for name, value in kwargs.items() if value is not NO_VALUE}
    handler = implementation(func)
    if handler is None:
        raise refusal(f"{func.__module__}.{func.__name__}")
    return handler(*args, **kwargs)


@cache
def implementation(func: Callable[..., object]) -> Callable[..., object] | None:
    """The function that stands for one of NumPy's, if there is one."""
    name = func.__name__
    return next(
        (getattr(ours, name, None) for theirs, ours in _MODULES.items() if vars(theirs).get(name) is func), None
    )
