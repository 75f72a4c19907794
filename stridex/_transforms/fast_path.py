"""The fast path to a program: check a call's objects against the nodes of an earlier call.

This takes a third as long as building the cache key and looking it up.
"""

import gc
import itertools
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from types import FunctionType, MappingProxyType
from typing import Any

import numpy as np

from stridex._array import Array
from stridex._runtime.handle import view_of
from stridex._runtime.storage import Storage
from stridex._runtime.view import View
from stridex._transforms.adoption import Region, adopt_hosts
from stridex._transforms.arguments import JitCall
from stridex._transforms.callables import open_callable, own_attributes
from stridex._transforms.control.flat_state import UNBOUND
from stridex._transforms.graph import (
    Composite,
    External,
    Host,
    Leaf,
    Mutable,
    Table,
    UserFunction,
    Variable,
    open_pytree,
)
from stridex._transforms.objects import Static, contents
from stridex._transforms.places import Place, sees_all_globals
from stridex._transforms.references import Reference

_new = object.__new__


class CallMatcher:
    """Recognises calls with the same cache key as `call`. Of that call's objects it keeps only the globals' places."""

    def __init__(self, call: JitCall) -> None:
        self.nodes, self.package = call.nodes, call.package
        self.names = tuple(name for name, _ in call.roots if type(name) is str)
        self.roots = [*(number for _, number in call.roots), call.function]
        self.classes = [type(value) for value in call.objects]
        is_global = [type(node) is Variable and node.home is not None for node in call.nodes]
        self.blank = [value if keeps else UNBOUND for value, keeps in zip(call.objects, is_global, strict=True)]
        order = list(dict.fromkeys([*self.roots, *(n for n, keeps in enumerate(is_global) if keeps)]))
        seen = set(order)
        for number in order:  # which grows as it goes
            order += [n for n in dict.fromkeys(_children(call.nodes[number])) if n not in seen]
            seen.update(_children(call.nodes[number]))
        self.steps = [(n, call.nodes[n], self.classes[n], _children(call.nodes[n])) for n in order]
        self.checks = [_later if n in call.hosts else _CHECKS[type(node)] for n, node, _, _ in self.steps]
        self.hosts, self.constants = call.hosts, [n for n, node in enumerate(call.nodes) if type(node) is Host]
        self.dtypes = [call.objects[number].dtype for number in call.hosts]
        self.leaves = [number for number, node in enumerate(call.nodes) if type(node) is Leaf]
        firsts = {node.storage: n for n, node in reversed(list(enumerate(call.nodes))) if type(node) is Reference}
        self.storages = [(firsts[place], storage.spec) for place, storage in enumerate(call.storages)]
        self.distinct = {number for key, number in call.known.items() if type(key) is int}
        apart = ("objects", "leaves", "storages", "packer", "known", "given", "regions")
        self.fields = {name: value for name, value in vars(call).items() if name not in apart}

    @staticmethod
    def suits(call: JitCall) -> bool:
        """Whether a matcher would be quicker for this call than building its key."""
        is_plain = not (call.streams or call.origins or call.steps or call.positions or call.trace)
        is_plain = is_plain and len(call.regions) == len(call.hosts)
        is_plain = is_plain and all(call.nodes[number].base is None for number in call.hosts)
        routines = [node for node in call.nodes if type(node) is UserFunction]
        is_copied = any(isinstance(leaf, np.ndarray) for leaf in call.leaves)
        is_whole = not is_copied and not any(storage.extents for storage in call.storages)
        is_whole = is_whole and not any(type(node) is Reference and node.seen_as for node in call.nodes)
        return is_plain and is_whole and not any(sees_all_globals(node.code) for node in routines)

    def match(
        self, function: Callable[..., object], args: Sequence[object], kwargs: Mapping[str, object]
    ) -> JitCall | None:
        given, objects = (*args, *kwargs.values(), function), self.blank.copy()
        if len(given) != len(self.roots) or tuple(kwargs) != self.names or not _place(objects, self.roots, given):
            return None
        for (number, node, cls, children), check in zip(self.steps, self.checks, strict=True):
            value = objects[number]
            if type(value) is not cls:
                return None
            found = check(node, value, self.package)
            if found is None or (children and not _place(objects, children, found)):
                return None
        arrays, regions = objects.copy(), list[Region]()
        if self.hosts and not self._adopt(arrays, regions):
            return None
        storages = [view_of(arrays[number]).storage for number, _ in self.storages]
        for storage, (_, spec) in zip(storages, self.storages, strict=True):
            if storage.spec != spec or storage.extents:
                return None
        if not self._has_same_aliases(arrays, storages):
            return None
        call = _new(JitCall)
        call.__dict__ = self.fields | {"objects": objects, "storages": storages, "given": (function, args, kwargs)}
        call.leaves, call.regions = [objects[number] for number in self.leaves], regions
        return call

    def _adopt(self, objects: list[Any], regions: list[Region]) -> bool:
        """Replace each NumPy array by one of stridex's, if it is as before and overlaps no other."""
        hosts, constants = [objects[number] for number in self.hosts], [objects[number] for number in self.constants]
        if [host.dtype for host in hosts] != self.dtypes:
            return False
        if constants and any(itertools.starmap(np.may_share_memory, itertools.product(hosts, constants))):
            return False
        arrays, found = adopt_hosts(hosts)
        regions += found
        for number, host in zip(self.hosts, hosts, strict=True):
            objects[number] = arrays[id(host)]
        is_same = all(_reference(self.nodes[number], objects[number], "") for number in self.hosts)
        return is_same and len(regions) == len(hosts) == len(arrays)

    def _has_same_aliases(self, objects: list[Any], storages: list[Any]) -> bool:
        for number, node, _, _ in self.steps:
            if type(node) is Reference and view_of(objects[number]).storage is not storages[node.storage]:
                return False
        found = {id(value.holder if type(value := objects[number]) is Place else value) for number in self.distinct}
        return len(found) == len(self.distinct) and len(set(storages)) == len(storages)


def _children(node: Any) -> tuple[int, ...]:
    """The children that are found through the node's object, which a function's globals are not."""
    if type(node) is UserFunction:
        return (*node.variables[: len(node.code.co_freevars)], *([] if node.extras is None else [node.extras]))
    child = node.base if type(node) is Reference else node.child if type(node) is Variable else None
    children: tuple[int, ...] = getattr(node, "children", ()) if child is None else (child,)
    return children


def _place(objects: list[Any], numbers: Sequence[int], values: Sequence[object]) -> bool:
    """A node that is reached again must be the same object again."""
    for number, value in zip(numbers, values, strict=True):
        old = objects[number]
        if old is UNBOUND:
            objects[number] = value
        elif old is not value and not (type(old) is Place and old == value):
            return False
    return True


# Each of these gives the objects of the node's children, or None if the node is not that of the object.


def _reference(node: Reference, x: Array, _: str) -> Sequence[object] | None:
    view, base = view_of(x), x.base
    is_same = type(view) is View and view.layout == node.layout and not view.pins and view.role == node.role
    is_same = is_same and type(view.storage) is Storage
    return (base,) if is_same and view.writeable == node.writeable and (base is None) == (node.base is None) else None


def _later(*_: object) -> Sequence[object]:
    return ()


def _variable(node: Variable, place: Place, _: str) -> Sequence[object] | None:
    value = place.get()
    return (value,) if (value is UNBOUND) == (node.child is None) else None


def _user_function(node: UserFunction, function: FunctionType, _: str) -> Sequence[object] | None:
    extras = function.__defaults__, function.__kwdefaults__, own_attributes(function)
    if function.__code__ is not node.code or function.__globals__ is not node.home.value:
        return None
    if any(extras) == (node.extras is None) or function.__name__ != node.name:
        return None
    cells = [Place(cell, "cell", n) for cell, n in zip(function.__closure__ or (), node.code.co_freevars, strict=True)]
    return cells if node.extras is None else [*cells, extras]


def _mutable(node: Mutable, holder: Any, _: str) -> Sequence[object] | None:
    slots, values = contents(holder)
    return values if slots == node.slots and (not isinstance(holder, deque) or holder.maxlen == node.maxlen) else None


def _composite(node: Composite, value: Any, package: str) -> Sequence[object] | None:
    if node.cls is tuple:
        children, maker = value, node.maker
    elif node.cls in (frozenset, MappingProxyType):
        children, maker = list(value) if node.cls is frozenset else gc.get_referents(value), node.maker
    elif node.is_pytree:
        children, maker = open_pytree(value)
    elif (opened := open_callable(value, package)) is not None:
        children, maker = (opened.fixed, *opened.held), opened.maker
    else:
        return None
    return children if maker == node.maker and len(children) == len(node.children) else None


_CHECKS: dict[type, Callable[[Any, Any, str], Sequence[object] | None]] = {
    Reference: _reference,
    Leaf: lambda node, value, _: () if Leaf.of(value) == node else None,
    Variable: _variable,
    UserFunction: _user_function,
    Mutable: _mutable,
    Composite: _composite,
    Static: lambda node, value, _: () if value is node.value or Static(value) == node else None,
    Host: lambda node, value, _: () if value.base is None and Host.of(value) == node else None,
    Table: lambda node, value, _: () if Table.holds(value) and Table.of(value) == node else None,
    External: lambda *_: (),
}
