"""Calls that NumPy must make itself, as an argument means more than its numbers: a Series, a mask, a byte order."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from stridex._access.transfer import as_shared, to_numpy
from stridex._core.dtypes import ALL
from stridex._runtime.handle import HANDLE_TYPES, Handle, view_of
from stridex._runtime.view import View

_OTHER_ORDER = ">" if sys.byteorder == "little" else "<"
_PLAIN = (Handle, jax.Array, jax.core.Tracer, np.generic, np.memmap, type)


def is_foreign(value: Any) -> bool:
    kind = type(value)
    if kind is str:
        return bool(value[:1] == _OTHER_ORDER and value[1:2].isalpha())
    if kind is np.ndarray or isinstance(value, np.dtype):
        return not getattr(value, "dtype", value).isnative
    if kind in HANDLE_TYPES or isinstance(value, _PLAIN):
        return False
    takes_over = getattr(kind, "__array_ufunc__", None) is not None or hasattr(kind, "__array_priority__")
    return isinstance(value, np.ndarray) or (takes_over and not hasattr(kind, "__dlpack__"))


def in_numpy(
    function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any], wrap: Callable[[View], Any]
) -> Any:
    """`function` on views of our arrays. Of its results, what stridex can hold comes back as a stridex array."""
    given: dict[int, tuple[object, object]] = {}

    def there(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(there, value))
        if isinstance(value, Handle):
            host = to_numpy(view := view_of(value), None, None)
            given[id(host)] = value, host
            return host if view.role == "array" else host[()]
        given[id(value)] = value, value
        return value

    def back(result: Any) -> Any:
        if id(result) in given:
            return given[id(result)][0]
        if isinstance(result, tuple | list):
            return getattr(result, "_make", type(result))([back(each) for each in result])
        if (type(result) is np.ndarray or isinstance(result, np.generic)) and result.dtype in ALL:
            return wrap(as_shared(result))
        return result

    return back(function(*there(tuple(args)), **{name: there(value) for name, value in kwargs.items()}))
