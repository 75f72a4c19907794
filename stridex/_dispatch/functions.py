"""Plans for functions and methods. The signature is each array's dtype, shape and strides, and all else by value."""

import functools
from collections.abc import Callable, Iterable
from types import EllipsisType, NoneType
from typing import Any, TypeAlias, TypeVar, cast

import jax
import numpy as np

from stridex._core.dtypes import ALL
from stridex._dispatch import launches, recording
from stridex._kernels.ufunc import Ufunc
from stridex._runtime.executor import LIGHT_LIMIT, compiles_all, is_on
from stridex._runtime.handle import HANDLE_TYPES
from stridex._runtime.view import View

F = TypeVar("F", bound=Callable[..., Any])
AddForm: TypeAlias = Callable[[Any, list[Any], list[Any]], bool]

PLANNED_FROM = 3  # calls with one signature. Planning costs three calls, and shapes that keep changing never repay it
_REMEMBERED = 2048  # signatures of each function
_LONGEST = 32  # items of a list or tuple

_ndarray, _x64, _default_device = np.ndarray, jax.enable_x64, jax.default_device
_PLAIN = frozenset({NoneType, EllipsisType, int, str, Ufunc})
_FLOATS = frozenset({float, *(dtype.type for dtype in ALL if dtype.kind == "f")})
_TYPED = frozenset({bool, type, *map(type, ALL), *(dtype.type for dtype in ALL if dtype.kind in "biu")})


def planned(function: F) -> F:
    """For a function whose result depends on nothing but its arguments' values, and on none's flags or base."""
    return _remembering(launches_planned(function), is_on, _add_host_form, recording.record, function)


def launches_planned(function: F) -> F:
    """`planned`, for where the host is off only. It may end by writing to an argument."""
    return _remembering(function, compiles_all, _add_device_form, launches.record, function)


def _remembering(
    below: F, applies: Callable[[], bool], add_form: AddForm, record: Callable[..., Any], function: F
) -> F:
    plans: dict[tuple[Any, ...], Any] = {}  # a plan, `None` if there can be none, or a count of the calls so far

    @functools.wraps(function)
    def dispatch(*args: Any, **kwargs: Any) -> Any:
        if not applies():
            return below(*args, **kwargs)
        parts: list[Any] = [_x64.value, len(args), *kwargs]
        arrays: list[Any] = []
        if not _describe((*args, *kwargs.values()) if kwargs else args, add_form, parts, arrays):
            return below(*args, **kwargs)
        plan = plans.get(signature := tuple(parts), 0)
        if type(plan) is int:
            if len(plans) >= _REMEMBERED:
                plans.clear()
            if plan + 1 < PLANNED_FROM:
                plans[signature] = plan + 1
                return below(*args, **kwargs)
            plan = plans[signature] = record(function, args, kwargs)
        if plan is None or (result := plan(arrays)) is NotImplemented:
            return below(*args, **kwargs)
        return result

    return cast(F, dispatch)


def _describe(values: Iterable[Any], add_form: AddForm, parts: list[Any], arrays: list[Any]) -> bool:
    """Whether the values have a signature. It goes to `parts`, and what a plan takes of each array to `arrays`."""
    for value in values:
        kind = type(value)
        if kind in HANDLE_TYPES:
            if not add_form(value, parts, arrays):
                return False
        elif kind in _PLAIN:
            parts.append(value)
        elif kind in _TYPED:  # since 1 == True, and float == np.dtype("float64")
            parts.append((kind, value))
        elif kind in _FLOATS:
            parts.append((kind, value or repr(value)))  # since 0.0 == -0.0
        elif kind is slice or ((kind is tuple or kind is list) and len(value) <= _LONGEST > len(parts) // 8):
            items = (value.start, value.stop, value.step) if kind is slice else value
            parts.append((kind, len(items)))
            if (kind is slice and not _PLAIN.issuperset(map(type, items))) or not _describe(
                items, add_form, parts, arrays
            ):
                return False
        else:
            return False
    return True


def _add_host_form(x: Any, parts: list[Any], arrays: list[Any]) -> bool:
    if not (stamp := x._storage.stamp):
        return x._attach() and _add_host_form(x, parts, arrays)
    if type(host := x._host) is _ndarray:
        parts.append((type(x), host.dtype, host.shape, host.strides or x._view.role))
    else:
        parts.append((type(x), (host := np.asarray(host)).dtype, (), "scalar"))
    arrays.append((x, stamp, host))
    return host.size <= LIGHT_LIMIT  # type: ignore[no-any-return]


def _add_device_form(x: Any, parts: list[Any], arrays: list[Any]) -> bool:
    view = x._view
    if type(view) is not View or view.pins:
        return False
    storage, (shape, strides, _) = view.storage, view.layout
    parts.append((type(x), storage.spec, shape, strides, view.role, view.writeable, _default_device.value))
    arrays.append(x)
    return storage.placement is None and not (storage.traced or storage.extents or storage.is_only_on_host)
