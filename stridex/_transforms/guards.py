"""Guards for user code that is not rewritten, such as the `__lt__` that `sorted` calls, or a cached function.

It reads the caller's own variables, not the trace's copies. So a program is valid only while those keep their values.
"""

from collections.abc import Hashable, Iterable
from functools import cached_property, partial
from types import CodeType, FunctionType, GeneratorType, MethodType, ModuleType
from typing import Any

import jax
import numpy as np

from stridex._array import Array
from stridex._core.affine import Same
from stridex._transforms.callables import Wrapper, wrapped_by
from stridex._transforms.objects import ARITHMETIC, COLLECTIONS, NUMBERS, Static, contents, is_value
from stridex._transforms.packages import is_users
from stridex._transforms.places import Place, global_names, is_special, nested_code
from stridex._transforms.rewriter import context
from stridex._transforms.rewriter.library import CACHED, Cached

# Rewritten code calls these through hooks, so they need no guard.
_ALWAYS_SEEN = {
    *(f"__{name}__" for name in ("init", "call", "getitem", "setitem", "contains", "enter", "exit", "neg", "abs")),
    *("__repr__", "__str__", "__format__", "__missing__"),
    *(f"__{side}{name}__" for name in ARITHMETIC for side in ("", "r", "i")),
}


class ReadSet:
    """All that the code of the `subjects` may read. Each has a flag: if false, only its special methods count."""

    def __init__(self, subjects: Iterable[tuple[Same, bool]], package: str) -> None:
        self.package = package
        self.state: list[Hashable] = []
        self.found: set[Hashable] = set()  # by id, and a global by the id of its home and its name
        self.names: set[str] = set()  # the global and attribute names in the code
        self.homes: list[tuple[Any, bool]] = []  # the user's modules and classes, and whether all of each counts
        self.pending: list[Any] = []
        self.functions: list[FunctionType] = []  # the user's
        self.reads_anything = False  # it includes user code or mutable state, so a guard is needed
        for subject, whole in subjects:
            self._visit(subject.value, whole=whole)
        self._go_on()

    def add_code(self, code: CodeType, names: dict[str, Any]) -> None:
        self._see_code(code, names)
        self._go_on()

    def _go_on(self) -> None:
        while True:
            for home, whole in self.homes:
                for name, value in list(vars(home).items()):
                    if self._counts(home, name, value, whole=whole):
                        self._read(Place.in_namespace(home if isinstance(home, type) else vars(home), name))
            if not self.pending:
                break
            while self.pending:
                self._visit(self.pending.pop())

    def _counts(self, home: object, name: str, value: object, *, whole: bool) -> bool:
        if not is_special(name):
            return whole or name in self.names
        is_code = isinstance(value, FunctionType | Wrapper | classmethod | staticmethod)
        return is_code and (whole or name not in _ALWAYS_SEEN)

    def _read(self, place: Place) -> None:
        key = id(place.holder) if place.kind == "cell" else (id(place.holder), place.key)
        if key not in self.found:
            self.found.add(key)
            self.reads_anything = True
            self.pending.append(place.get())

    def _visit(self, value: Any, *, whole: bool = False) -> None:
        cls = type(value)
        if issubclass(cls, (*NUMBERS, str)) and not hasattr(value, "__dict__"):
            return self.state.append(Static(value))
        is_new = id(value) not in self.found
        self.found.add(id(value))
        if issubclass(cls, type | ModuleType):
            self.state.append(Same(value))
            homes = value.__mro__ if issubclass(cls, type) else [value]
            self.homes += [(home, whole) for home in homes if (is_new or whole) and is_users(home, self.package)]
        elif is_new:
            self._look_into(value)
        return None

    def _look_into(self, value: Any) -> None:
        cls = type(value)
        if cls is Cached:
            with jax.core.eval_context(), context.opened(None):
                self.pending.append(value.function(*value.args, **value.options))
            self.reads_anything = True
        elif cls is np.ndarray and not value.dtype.hasobject:
            self.state.append((value.shape, value.dtype, value.tobytes()))
            self.reads_anything = True
        elif cls is FunctionType and is_users(value, self.package):
            if value.__code__.co_filename == "<string>" and "__create_fn__" in value.__code__.co_qualname:
                return  # generated for a dataclass
            self.state.append(value.__code__)
            self.functions.append(value)
            self.reads_anything = True
            self._see_code(value.__code__, value.__globals__)
            self.pending += [value.__defaults__, value.__kwdefaults__]
            for cell in value.__closure__ or ():
                self._read(Place(cell, "cell", ""))
        elif cls is GeneratorType and value.gi_frame is not None:
            self.state.append(Same(value))
            self._see_code(value.gi_code, value.gi_frame.f_globals)
            self.pending += value.gi_frame.f_locals.values()
        elif issubclass(cls, (*COLLECTIONS, tuple)) or is_users(cls, self.package):
            self.reads_anything |= not issubclass(cls, tuple)
            slots, values = contents(value)
            self.state += [slots, Static(value) if is_value(cls) else None]
            self.pending += [*values, cls]
        else:
            self.state.append(Static(value, by_identity=not is_value(cls) or issubclass(cls, Array | jax.Array)))
            self.pending += _held_by(value)

    def _see_code(self, code: CodeType, names: dict[str, Any]) -> None:
        self.names.update(name for each in nested_code(code) for name in each.co_names)
        for name in global_names(code, names):
            self._read(Place(names, "item", name))


def _held_by(value: Any) -> list[object]:
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, cached_property | classmethod):
        return [value.func if isinstance(value, cached_property) else value.__func__]
    return wrapped_by(value) if type(value) is not CACHED else []
