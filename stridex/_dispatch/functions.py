"""Plans for functions and methods. The signature is each array's dtype, shape and strides, and all else by value."""

import functools
from collections.abc import Callable, Iterable
from types import EllipsisType, NoneType
from typing import Any, TypeVar, cast

import jax
import numpy as np

from stridex._core.dtypes import ALL
from stridex._dispatch.recording import Plan, record
from stridex._runtime.executor import LIGHT_LIMIT, is_on
from stridex._runtime.handle import HANDLE_TYPES

F = TypeVar("F", bound=Callable[..., Any])

PLANNED_FROM = 3  # calls with one signature. Planning costs three calls, and shapes that keep changing never repay it
_REMEMBERED = 2048  # signatures of each function
_LONGEST = 32  # items of a list or tuple

_ndarray, _x64 = np.ndarray, jax.enable_x64
_PLAIN = frozenset({NoneType, EllipsisType, int, str, type, *map(type, ALL)})
_FLOATS = frozenset({float, *(dtype.type for dtype in ALL if dtype.kind == "f")})
_TYPED = frozenset({bool, *(dtype.type for dtype in ALL if dtype.kind in "biu")})


def planned(function: F) -> F:
    """For a function whose result depends on nothing but its arguments' values, and on none's flags or base."""
    plans: dict[tuple[Any, ...], Plan | int | None] = {}  # an int counts the calls so far

    @functools.wraps(function)
    def dispatch(*args: Any, **kwargs: Any) -> Any:
        if not is_on():
            return function(*args, **kwargs)
        parts: list[Any] = [_x64.value, *kwargs]
        arrays: list[Any] = []
        if not _describe((*args, *kwargs.values()) if kwargs else args, parts, arrays):
            return function(*args, **kwargs)
        plan = plans.get(signature := tuple(parts), 0)
        if type(plan) is int:
            if len(plans) >= _REMEMBERED:
                plans.clear()
            plan = plans[signature] = plan + 1 if plan + 1 < PLANNED_FROM else record(function, args, kwargs)
            if type(plan) is int:
                return function(*args, **kwargs)
        result = None if plan is None else plan(arrays)  # type: ignore[operator]
        return function(*args, **kwargs) if result is None else result

    return cast(F, dispatch)


def _describe(values: Iterable[Any], parts: list[Any], arrays: list[Any]) -> bool:
    """Whether the values have a signature. It goes to `parts`, and each array, stamp and `ndarray` to `arrays`."""
    for value in values:
        kind = type(value)
        if kind in HANDLE_TYPES:
            if not (value._storage.stamp or value._attach()):
                return False
            stamp, host = value._storage.stamp, value._host
            if type(host) is _ndarray:
                if host.size > LIGHT_LIMIT:
                    return False
                parts += kind, host.dtype, host.shape, host.strides or value._view.role
            else:
                host = np.asarray(host)
                parts += kind, host.dtype, (), "scalar"
            arrays.append((value, stamp or -1, host))
        elif kind in _PLAIN:
            parts.append((value,))
        elif kind in _TYPED:  # since 1 == True
            parts.append((kind, value))
        elif kind in _FLOATS:
            parts.append((kind, value or repr(value)))  # since 0.0 == -0.0
        elif (kind is tuple or kind is list) and len(value) <= _LONGEST and len(parts) < 8 * _LONGEST:
            parts += kind, len(value)
            if not _describe(value, parts, arrays):
                return False
        else:
            return False
    return True
