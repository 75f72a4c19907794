"""Reading small values on the host, to validate them or to make them static options."""

from typing import Any

import jax
import numpy as np

from stridex._array import Array
from stridex._core.dtypes import HostArray
from stridex._functions.calling import is_traced


def peek(value: object) -> HostArray | None:
    """`value` as a NumPy array, or None while it is traced."""
    if isinstance(value, list | tuple):
        items = [peek(item) for item in value]
        return None if any(item is None for item in items) else np.asarray(items)
    return None if is_traced(value) else np.asarray(value)


def rank_of(value: Any) -> int:
    """`np.ndim`, which does not read the values in a list, so they may be traced."""
    if isinstance(value, list | tuple):
        return 1 + rank_of(value[0]) if value else 1
    return np.ndim(value)


def frozen(value: Any) -> Any:
    """`value` with every array and list in it made a tuple of Python numbers, which can key a kernel."""
    if isinstance(value, Array | np.ndarray | np.generic | jax.Array):
        value = value.tolist()
    return tuple(map(frozen, value)) if isinstance(value, list | tuple | range) else value


def to_host(value: Any) -> Any:
    """`value` with each stridex array in it, or in its lists and tuples, copied to NumPy."""
    if type(value) in (list, tuple):
        return type(value)(map(to_host, value))
    return value.to_numpy() if isinstance(value, Array) else value
