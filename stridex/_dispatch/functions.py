"""Plans for functions and methods. The signature is each array's dtype, shape and strides, and all else by value."""

import functools
from collections.abc import Callable, Hashable, Sequence
from types import EllipsisType, NoneType
from typing import Any, TypeVar, cast

import jax
import numpy as np

from stridex._core.dtypes import ALL
from stridex._dispatch import launches, recording
from stridex._kernels.ufunc import Ufunc
from stridex._runtime.executor import compiles_all, is_on
from stridex._runtime.handle import HANDLE_TYPES
from stridex._runtime.view import View

F = TypeVar("F", bound=Callable[..., Any])

PLANNED_FROM = 3  # calls with one signature. Planning costs three calls, and shapes that keep changing never repay it
_REMEMBERED = 2048  # signatures of each function
_MOST_VALUES = 32  # arguments, and items of lists and tuples

_ndarray, _x64, _default_device = np.ndarray, jax.enable_x64, jax.default_device
_PLAIN = frozenset({NoneType, EllipsisType, int, str, Ufunc})
_FLOATS = frozenset({float, *(dtype.type for dtype in ALL if dtype.kind == "f")})
_TYPED = frozenset({bool, type, *map(type, ALL), *(dtype.type for dtype in ALL if dtype.kind in "biu")})


def planned(function: F) -> F:
    """For a function whose result depends on nothing but its arguments' values, and on none's flags or base."""
    plans, below = _Plans(function, recording.record), launches_planned(function)
    known = plans.known

    @functools.wraps(function)
    def dispatch(*args: Any, **kwargs: Any) -> Any:
        if not is_on():
            return below(*args, **kwargs)
        signature: tuple[Any, ...] = (_x64.value, len(args), *kwargs) if kwargs else (_x64.value,)
        stamps, hosts = [], []
        values = [*args, *kwargs.values()] if kwargs else [*args]
        for value in values:
            kind = type(value)
            if kind in HANDLE_TYPES:
                if not (stamp := value._storage.stamp):
                    return dispatch(*args, **kwargs) if value._attach() else below(*args, **kwargs)
                if type(host := value._host) is _ndarray:
                    signature += (kind, host.dtype, host.shape, host.strides or value._view.role)
                else:
                    signature += (kind, (host := np.asarray(host)).dtype, (), "scalar")
                stamps.append((value, stamp))
                hosts.append(host)
            elif kind in _PLAIN:
                signature += (value,)
            elif (form := _form_of(value, values)) is not None:
                signature += (form,)
            else:
                return below(*args, **kwargs)
        plan = known.get(signature) or plans.make(signature, hosts, args, kwargs)
        if plan is None or (result := plan(stamps, hosts)) is NotImplemented:
            return below(*args, **kwargs)
        return result

    return cast(F, dispatch)


def launches_planned(function: F) -> F:
    """`planned`, for where the host is off only. It may end by writing to an argument."""
    plans = _Plans(function, launches.record)

    @functools.wraps(function)
    def dispatch(*args: Any, **kwargs: Any) -> Any:
        if not compiles_all():
            return function(*args, **kwargs)
        forms, arrays = [_x64.value, _default_device.value, len(args), *kwargs], []
        values = [*args, *kwargs.values()]
        for value in values:
            if type(value) in HANDLE_TYPES:
                arrays.append(value)
                form = _form_on_device(value._view)
            else:
                form = _form_of(value, values)
            if form is None:
                return function(*args, **kwargs)
            forms.append(form)
        plan = plans.known.get(signature := tuple(forms)) or plans.make(signature, arrays, args, kwargs)
        if plan is None or (result := plan(arrays)) is NotImplemented:
            return function(*args, **kwargs)
        return result

    return cast(F, dispatch)


class _Plans:
    """Those of one function, by signature."""

    def __init__(self, function: Callable[..., Any], record: Callable[..., Any]) -> None:
        self.function, self.record = function, record
        self.known: dict[Hashable, Any] = {}
        self.calls: dict[Hashable, int] = {}

    def make(self, signature: Hashable, arrays: Sequence[Any], args: Any, kwargs: Any) -> Any:
        """`None` while the signature is rare, and if it can have no plan."""
        if len(self.calls) >= _REMEMBERED:
            self.calls.clear()
            self.known.clear()
        self.calls[signature] = calls = self.calls.get(signature, 0) + 1
        if calls != PLANNED_FROM:
            return None
        plan = self.known[signature] = self.record(self.function, arrays, args, kwargs)
        return plan


def _form_of(value: Any, values: list[Any]) -> object:
    """Of anything but an array; `None` if it cannot be in a signature. The items of a sequence join `values`."""
    kind = type(value)
    if (kind is tuple or kind is list) and len(values) + len(value) <= _MOST_VALUES:
        values += value
        return kind, len(value)
    if kind in _PLAIN or kind in _TYPED:  # since 1 == True, and float == np.dtype("float64")
        return kind, value
    if kind in _FLOATS:
        return kind, value or repr(value)  # since 0.0 == -0.0
    if kind is slice and _PLAIN.issuperset(map(type, bounds := (value.start, value.stop, value.step))):
        return kind, bounds
    return None


def _form_on_device(view: View) -> Hashable | None:
    if type(view) is not View or view.pins:
        return None
    storage, (shape, strides, _) = view.storage, view.layout
    if storage.placement is not None or storage.traced or storage.extents or storage.is_only_on_host:
        return None
    return storage.spec, shape, strides, view.role, view.writeable
