"""Hooks for attributes and items. They make those of modules and classes hidden arguments, and check assignments."""

import contextlib
import enum
import functools
import importlib
import inspect
import math
import operator
from collections import defaultdict
from collections.abc import Callable
from types import FunctionType, MethodType, ModuleType
from typing import Any

import jax
import numpy as np

from stridex._access.mixed import each, is_mixed
from stridex._array import Array, view_of
from stridex._compute import numbers
from stridex._core.errors import lost_change
from stridex._functions.calling import is_traced
from stridex._runtime.tracing import current_trace
from stridex._transforms.callables import Wrapper, own_attributes
from stridex._transforms.control.either import Either
from stridex._transforms.control.flat_state import UNBOUND
from stridex._transforms.control.rows import rows_of
from stridex._transforms.objects import NUMBERS, is_plain
from stridex._transforms.packages import JAX, package_of
from stridex._transforms.places import Place, is_special
from stridex._transforms.rewriter import calls, context, lists, members, numpy_calls, passes
from stridex._transforms.rewriter.branches import decided, settled
from stridex._transforms.rewriter.calls import call
from stridex._transforms.rewriter.members import special
from stridex._transforms.rewriter.operators import updated
from stridex._transforms.rewriter.passes import as_bound
from stridex._transforms.rewriter.standins import is_stand_in
from stridex._transforms.rewriter.weak import for_jax


def attribute(holder: Any, name: str) -> Any:
    __tracebackhide__ = True
    cls = type(holder := settled(holder))
    if context.active() is None:
        return getattr(holder, name)
    if issubclass(cls, Array) and name in ("shape", "size") and None in holder.shape:
        shape = tuple([passes.length(holder, axis) for axis in range(holder.ndim)])
        return shape if name == "shape" else math.prod(shape)
    if name == "__class__" and issubclass(cls, Array):
        return call(type, holder)
    if issubclass(cls, Array) and view_of(holder).role != "array" and not is_mixed(holder):
        return _of_scalar(holder, name)
    if issubclass(cls, Array) and is_mixed(holder) and isinstance(getattr(Array, name, None), property):
        return each(getattr, holder, name)
    if name == "__dict__" and issubclass(cls, ModuleType | type):
        context.current().env.guard(holder, whole=True)
    elif issubclass(cls, ModuleType):
        return members.of_module(holder, name)
    elif cls is super:
        order = holder.__self_class__.__mro__
        instance = None if holder.__self__ is holder.__self_class__ else holder.__self__
        return _bound(holder, name, order[order.index(holder.__thisclass__) + 1 :], instance, order[0])
    elif issubclass(cls, type):
        if members.has_users_class(cls):
            context.current().env.guard(cls, whole=True)
        if members.has_users_class(holder) and not (issubclass(holder, enum.Enum) and name in holder.__members__):
            return _bound(holder, name, holder.__mro__, None, holder)
    elif members.has_users_class(cls):
        if isinstance(cls.__getattribute__, FunctionType):
            context.current().env.guard(cls, whole=True)
        elif name not in getattr(holder, "__dict__", ()) or inspect.isdatadescriptor(_declared(cls, name)):
            return _bound(holder, name, cls.__mro__, holder, cls)
    return getattr(holder, name)


def _of_scalar(x: Array, name: str) -> Any:
    """One of Python's or NumPy's is an array here, but must not show it."""
    passed = type(context.current().env.as_passed(x))
    if not (issubclass(passed, Array | jax.Array) or hasattr(passed, name) or name == "to_jax"):
        raise AttributeError(f"{passed.__name__!r} object has no attribute {name!r}")
    if issubclass(passed, np.generic) and name in ("T", "squeeze", "transpose"):
        return x if name == "T" else lambda *_, **__: x
    return getattr(x, name)


def _declared(cls: type, name: str) -> Any:
    return next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), None)


def _bound(holder: Any, name: str, classes: tuple[type, ...], instance: Any, cls: type) -> Any:
    """The attribute that `holder` finds in `classes`."""
    __tracebackhide__ = True
    found = members.of_class(classes, name)
    kind = type(found)
    if found is UNBOUND:
        if instance is not None and hasattr(type(_declared(cls, name)), "__get__") and not name.startswith("__"):
            is_stored = inspect.ismemberdescriptor(_declared(cls, name)) or issubclass(cls, tuple)
            context.current().env.guard(cls, whole=not is_stored)  # a library's method may call any of the user's
        is_missing = instance is holder and not any(name in vars(base) for base in classes)
        if is_missing and (hook := special(holder, "__getattr__")) is not None:
            return call(hook, name)
        return getattr(holder, name)
    if (get := special(found, "__get__")) is not None:
        return call(get, instance, cls)
    if instance is None and issubclass(kind, property | functools.cached_property):
        return found
    if kind is property and found.fget is not None:
        return call(found.fget, instance)
    if kind is functools.cached_property:
        context.check_change(instance, f"fills the cache `{name}`")
        return vars(instance).setdefault(name, call(found.func, instance))
    if issubclass(kind, Wrapper):
        return found if instance is None else MethodType(found, instance)
    if not hasattr(kind, "__get__"):
        return found
    if kind not in (FunctionType, staticmethod, classmethod, functools.partialmethod):
        context.current().env.guard(cls, whole=True)
    return found.__get__(instance, cls)


def mangled(reading: Callable[[Any], object]) -> str:
    return reading.__code__.co_names[0]


def imported(module: str, inside: Any, name: str) -> Any:
    """`from module import name`, in the module of the function `inside`."""
    return attribute(importlib.import_module(module, inside.__globals__.get("__package__")), name)


def assign_attribute(holder: Any, name: str, value: object) -> None:
    """If `value` is `UNBOUND`, delete it."""
    __tracebackhide__ = True
    state, cls = context.active(), type(holder := settled(holder))
    if state is not None and issubclass(cls, ModuleType | type) and holder not in state.classes:
        place = state.env.variable(holder if issubclass(cls, type) else vars(holder), name)
        context.check_assignment(place.holder, place)
        return place.set(value)
    if state is not None and value is not UNBOUND and members.has_users_class(cls):
        if (hook := special(holder, "__setattr__")) is not None:
            return call(hook, name, value)  # type: ignore[no-any-return]
        if inspect.isdatadescriptor(_declared(cls, name)) and not isinstance(cls.__setattr__, FunctionType):
            found = members.of_class(cls.__mro__, name)
            if setter := (found.fset if type(found) is property else special(found, "__set__")):
                return call(setter, holder, value)  # type: ignore[no-any-return]
    if state is not None and not is_stand_in(holder):
        _check_attribute(holder, name, deletes=value is UNBOUND)
    return delattr(holder, name) if value is UNBOUND else setattr(holder, name, value)


def _check_attribute(holder: Any, name: str, *, deletes: bool) -> None:
    cls = type(holder)
    if isinstance(holder, Array):
        if name not in ("real", "imag", "flat") and not _is_made_here(holder):
            context.check_change(holder, f"assigns to the `{name}` of an array")
        return
    is_bare = isinstance(holder, FunctionType | Wrapper) and not is_special(name) and own_attributes(holder) is None
    if is_bare and context.current().env.as_passed(holder) is not holder:
        raise lost_change(f"the attribute `{name}` of a function that has none yet")
    is_stored = not hasattr(getattr(cls, name, None), "__set__") or inspect.ismemberdescriptor(getattr(cls, name))
    is_hooked = isinstance(cls.__setattr__, FunctionType)
    if is_plain(cls) and is_stored and not (is_hooked or deletes) and _has_own(holder, name):
        context.check_assignment(holder, Place(holder, "attribute", name))
    else:
        context.check_change(holder, f"{'deletes' if deletes else 'sets'} the attribute `{name}` of a {cls.__name__}")


def _has_own(holder: object, name: str) -> bool:
    is_slot = inspect.ismemberdescriptor(getattr(type(holder), name, None))
    return hasattr(holder, name) if is_slot else name in getattr(holder, "__dict__", ())


def _is_made_here(x: Array) -> bool:
    storage = view_of(x).storage
    return storage.tracing.owner is current_trace() and storage.tracing.mirror is None


class attribute_target:
    def __init__(self, holder: object) -> None:
        object.__setattr__(self, "holder", holder)

    def __getattribute__(self, name: str) -> Any:
        return updated(attribute(object.__getattribute__(self, "holder"), name))

    def __setattr__(self, name: str, value: object) -> None:
        __tracebackhide__ = True
        assign_attribute(object.__getattribute__(self, "holder"), name, value)

    def __delattr__(self, name: str) -> None:
        assign_attribute(object.__getattribute__(self, "holder"), name, UNBOUND)


def _getattr(holder: object, name: str, *default: object) -> Any:
    try:
        if default and numbers.is_exact(holder):
            getattr(context.current().env.as_passed(holder), name)
        with context.expecting(AttributeError) if default else contextlib.nullcontext():
            return attribute(holder, name)
    except AttributeError:
        if not default:
            raise
    return default[0]


def _vars(holder: object) -> Any:
    return attribute(holder, "__dict__")


calls.REPLACED |= {
    getattr: _getattr,
    hasattr: lambda holder, name: _getattr(holder, name, UNBOUND) is not UNBOUND,
    setattr: assign_attribute,
    delattr: functools.partial(assign_attribute, value=UNBOUND),
    vars: _vars,
}


def indexed(holder: Any) -> Any:
    cls = type(holder := settled(holder))
    if context.active() is None:
        return holder
    if issubclass(cls, Array) or cls.__module__ == type(np.mgrid).__module__:
        return _ArrayItems(holder, updating=False)
    if issubclass(cls, type) and members.has_users_class(holder):
        context.current().env.guard(holder, whole=hasattr(holder, "__class_getitem__"))
    is_hooked = cls in (np.ndarray, list, tuple) or hasattr(cls, "__missing__") or package_of(cls) in JAX
    return _Items(holder, updating=False) if is_hooked or members.has_users_class(cls) else holder


def item_target(holder: Any) -> Any:
    cls = type(holder := settled(holder))
    if context.active() is None or (package_of(cls) in ("stridex", *JAX) and not is_stand_in(holder)):
        return _ArrayItems(holder, updating=True) if context.active() and issubclass(cls, Array) else holder
    return _Items(holder, updating=True)


class _ArrayItems:
    """Of one of our arrays, or of `mgrid` and its kin."""

    def __init__(self, holder: Any, *, updating: bool) -> None:
        self.holder, self.updating = holder, updating

    def __getitem__(self, key: Any) -> Any:
        __tracebackhide__ = True
        holder, key = self.holder, _for_array(key)
        if not isinstance(holder, Array):
            return numpy_calls.call_numpy(holder.__getitem__, (key,), {})
        if self.updating:
            return updated(holder[key])
        return numpy_calls.computed(operator.getitem, holder, key) if numpy_calls.is_constant(holder) else holder[key]

    def __setitem__(self, key: Any, value: object) -> None:
        __tracebackhide__ = True
        self.holder[_for_array(key)] = _for_array(value)

    def __delitem__(self, key: Any) -> None:
        del self.holder[key]


def _for_array(value: Any) -> Any:
    if type(value) is tuple and rows_of(value) is None:
        return tuple(map(_for_array, value))
    if type(value) is slice and Either in (type(value.start), type(value.stop)):
        return slice(decided(value.start), decided(value.stop), value.step)
    return lists.as_operand(settled(value), is_index=True)


class _Items:
    def __init__(self, holder: Any, *, updating: bool) -> None:
        self.holder, self.updating = holder, updating

    def __getitem__(self, key: Any) -> Any:
        __tracebackhide__ = True
        holder = self.holder
        if (method := special(holder, "__getitem__")) is not None:
            return updated(call(method, key)) if self.updating else call(method, key)
        if package_of(type(holder)) in JAX:
            return each(lambda key: holder[for_jax(key)], key)
        if isinstance(holder, dict) and hasattr(holder, "__missing__") and key not in holder:
            context.check_change(holder, f"may add a key to a {type(holder).__name__}")
            if (missing := special(holder, "__missing__")) is not None:
                return updated(call(missing, key)) if self.updating else call(missing, key)
            if isinstance(holder, defaultdict) and holder.default_factory is not None:
                holder[key] = call(holder.default_factory)
        key = _for_array(key) if isinstance(holder, np.ndarray) else key if isinstance(holder, dict) else settled(key)
        if not self.updating:
            return each(functools.partial(passes.look_up, holder), key)
        if self._needs_rows(key):
            return updated(each(functools.partial(passes.look_up, holder), key))
        self._check(key)
        return holder[key] if isinstance(holder, np.ndarray) else updated(holder[key])

    def __setitem__(self, key: Any, value: object) -> None:
        __tracebackhide__ = True
        if (method := special(self.holder, "__setitem__")) is not None:
            call(method, key, value)
        elif self._needs_rows(key := key if isinstance(self.holder, dict) else settled(key)):
            context.current().env.before_change(self.holder, appends=False)
            lists.put(self.holder, as_bound(key) if is_traced(key) else key, value)
        else:
            value = lists.check_plain(value, "copies the items of") if type(key) is slice else value
            self._check(key, value)
            self.holder[key] = value

    def _needs_rows(self, key: Any) -> bool:
        holder = self.holder
        return type(holder) is list and (rows_of(holder) is not None or (is_traced(key) and lists.needs_rows(holder)))

    def __delitem__(self, key: Any) -> None:
        context.check_change(self.holder, f"deletes from a {type(self.holder).__name__}")
        del lists.check_plain(self.holder, "deletes from")[key]

    def _check(self, key: Any, value: object = None) -> None:
        """An existing item can join the carry like a variable. A new one changes the container."""
        holder = self.holder
        if type(holder) is list and isinstance(key, int) and -len(holder) <= key < len(holder):
            context.check_assignment(holder, Place(holder, "item", key % len(holder)))
        elif type(holder) is list and _keeps_length(holder, key, value):
            for place in range(len(holder))[key]:
                context.check_assignment(holder, Place(holder, "item", place))
        elif type(holder) is dict and isinstance(key, (str, *NUMBERS)) and key in holder:
            context.check_assignment(holder, Place(holder, "item", key))
        elif not is_stand_in(holder):
            context.check_change(holder, f"writes to a {type(holder).__name__}")


def _keeps_length(holder: list[Any], key: object, value: Any) -> bool:
    is_plain = type(key) is slice and type(value) in (list, tuple) and rows_of(value) is None
    return is_plain and len(holder[key]) == len(value)  # type: ignore[call-overload]
