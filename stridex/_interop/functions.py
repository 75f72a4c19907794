"""`__array_function__`: each NumPy function is native, delegated to `jax.numpy`, or refused."""

from collections.abc import Callable, Collection
from typing import Any, Literal

import numpy as np

from stridex._array import Array
from stridex._interop.arguments import NO_VALUE, refusal
from stridex._interop.delegation import delegate
from stridex._interop.native import NATIVE
from stridex._interop.routes import ROUTES

# Other subclasses of ndarray carry something that would be lost here: a mask, units, matrix products.
_PLAIN_TYPES = frozenset({Array, np.ndarray, np.memmap})


def array_function(
    func: Callable[..., Any], types: Collection[type], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Run a NumPy function on stridex arrays, unless another array type among its arguments should decide."""
    if not _PLAIN_TYPES.issuperset(types) and not all(t in _PLAIN_TYPES or issubclass(t, Array) for t in types):
        return NotImplemented
    if kwargs:
        kwargs = {name: value for name, value in kwargs.items() if value is not NO_VALUE}
    handler = NATIVE.get(func)
    if handler is not None:
        return handler(*args, **kwargs)
    if func in ROUTES:
        return delegate(func, *args, **kwargs)
    raise refusal(f"{func.__module__}.{func.__name__}")


def treatment(func: Callable[..., Any]) -> Literal["native", "delegated", "refused"]:
    """Which of the three ways `array_function` takes for `func`."""
    return "native" if func in NATIVE else "delegated" if func in ROUTES else "refused"
