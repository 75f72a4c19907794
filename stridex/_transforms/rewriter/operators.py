"""Operators. The user's special methods are rewritten like any function, and JAX's arrays get JAX's numbers."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from stridex._array import Array
from stridex._compute import numbers
from stridex._core.dtypes import scalar_kind
from stridex._transforms.control.either import Either
from stridex._transforms.control.rows import rows_of
from stridex._transforms.objects import ARITHMETIC, COLLECTIONS, is_plain
from stridex._transforms.rewriter import context, lists, members, passes
from stridex._transforms.rewriter.branches import for_each, settled, truth
from stridex._transforms.rewriter.calls import call, iterated
from stridex._transforms.rewriter.members import special
from stridex._transforms.rewriter.numpy_calls import computed
from stridex._transforms.rewriter.weak import for_jax

_REFLECTED = {name: f"r{name}" for name in ARITHMETIC} | {"eq": "eq", "ne": "ne"}
_REFLECTED |= {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}
_CHANGEABLE = (*COLLECTIONS, np.ndarray, bytearray)


def unary(name: str, value: Any) -> Any:
    __tracebackhide__ = True
    method = special(value := settled(value), f"__{name}__")
    return computed(getattr(operator, name), value) if method is None else call(method)


def binary(name: str, left: Any, right: Any) -> Any:
    __tracebackhide__ = True
    if name in ("eq", "ne") and type(left) is Either:
        return for_each(lambda value: binary(name, value, right), left)
    if name in ("eq", "ne") and type(right) is Either:
        return for_each(lambda value: binary(name, left, value), right)
    left, right = _operand(settled(left), right), _operand(settled(right), left)
    first, second = type(left), type(right)
    if members.has_users_class(first) or members.has_users_class(second):
        if (result := _by_users_method(name, left, right)) is not NotImplemented:
            return result
    elif issubclass(first, Array) != issubclass(second, Array) and context.active() is not None:
        if isinstance(left, jax.Array) and scalar_kind(left) and not numbers.is_exact(right):  # as in `dt * x`
            return getattr(right, f"__{_REFLECTED[name]}__")(left)
        if isinstance(left, jax.Array) or isinstance(right, jax.Array):
            left, right = for_jax(left), for_jax(right)
    return computed(getattr(operator, f"__{name}__"), left, right)


def _operand(value: Any, other: object) -> Any:
    if issubclass(type(other), Array | np.ndarray) and not scalar_kind(other):
        return lists.as_operand(value)
    return value if members.has_users_class(type(other)) else lists.check_plain(value, "applies an operator to")


def _by_users_method(name: str, left: Any, right: Any) -> Any:
    """Call the user's method if it clearly has priority. Else guard the classes, and leave dispatch to Python."""
    __tracebackhide__ = True
    result = NotImplemented
    if scalar_kind(left) and (method := special(right, f"__{_REFLECTED[name]}__")):
        result = call(method, left)
    elif type(left) is type(right) or not issubclass(type(right), type(left)):
        result = call(method, right) if (method := special(left, f"__{name}__")) else NotImplemented
    for operand in (left, right) if result is NotImplemented else ():
        if members.has_users_class(type(operand)):
            context.current().env.guard(type(operand), whole=True)
    return result


def in_place(name: str, left: Any, right: Any) -> Any:
    """`left op= right`."""
    __tracebackhide__ = True
    cls = type(left := settled(left))
    if name == "add" and context.active() is not None and lists.needs_rows(left) and type(right) in (list, tuple):
        lists.extend(left, consumed(right))
        return left
    right = _operand(settled(right), left)
    if (method := special(left, f"__i{name}__")) and (result := call(method, right)) is not NotImplemented:
        return result
    if not hasattr(cls, f"__i{name}__") or numbers.is_exact(left):
        return binary(name, left, right)
    if issubclass(cls, _CHANGEABLE) or (is_plain(cls) and not issubclass(cls, Array)):
        context.check_change(left, f"changes a {cls.__name__} in place")
    return getattr(operator, f"__i{name}__")(lists.check_plain(left, "applies an operator to"), consumed(right))


class _Updating:
    """The left side of an augmented assignment, where that is an attribute or an item."""

    def __init__(self, value: object) -> None:
        self.value = value


def _updater(name: str) -> Callable[[_Updating, object], object]:
    return lambda self, other: in_place(name, self.value, other)


for _name in ARITHMETIC:
    setattr(_Updating, f"__i{_name}__", _updater(_name))

updated: Callable[[object], Any] = _Updating


def contains(item: object, holder: Any) -> Any:
    if type(item) is Either:
        return for_each(lambda value: contains(value, holder), item)
    method = special(holder := settled(holder), "__contains__")
    if rows_of(holder) is not None and not holder[0].holds_arrays and len(holder[0].columns) == 1:
        return truth((lists.as_operand(holder, is_index=True) == item).any())
    return item in consumed(holder) if method is None else truth(call(method, item))


def consumed(source: Any) -> Any:
    """Call before Python iterates over `source`."""
    source = iterated_over(source)
    return passes.iterator_of(source) if rows_of(source) is not None else source


def iterated_over(source: Any) -> Any:
    """Call before a loop that may be compiled runs over `source`."""
    if special(source := settled(source), "__iter__") is not None:
        return iterated(source)
    if issubclass(type(source), Iterator) and type(source) is source.__class__:
        context.check_change(source, "advances an iterator")
    return source
