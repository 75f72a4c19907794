"""Refusing effects in code that is not rewritten, where they would happen only once, while tracing."""

import builtins
import contextlib
import dis
import gc
import sys
from collections.abc import Iterable, Iterator
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

from stridex._array import Array
from stridex._transforms.graph import is_opaque
from stridex._transforms.objects import COLLECTIONS, contents
from stridex._transforms.packages import is_users
from stridex._transforms.places import global_names, held_in, nested_code
from stridex._transforms.rewriter import context, library
from stridex._transforms.rewriter.context import GraphBreak

_MOST_REFERENTS = 2000


def referents(root: object) -> list[Any]:
    """What a library's object holds, the nearest first. Neither classes, modules nor globals are looked into."""
    found, seen = list[Any]([root]), {id(root)}
    for value in found:  # which grows as it goes
        if len(found) < _MOST_REFERENTS and not issubclass(type(value), type | ModuleType | Array | FrameType):
            is_function = type(value) is FunctionType
            held = [value.__closure__, vars(value)] if is_function else gc.get_referents(value)[:_MOST_REFERENTS]
            held += [value.base] if type(value) is np.ndarray else []
            found += [each for each in held if id(each) not in seen]
            seen.update(map(id, held))
    return found


def effect_in(function: FunctionType, package: str) -> str | None:
    """The name of something that `function` itself mentions, and that may have an effect."""
    codes = list(nested_code(function.__code__))
    names = {name for code in codes for name in code.co_names}
    cells = [held_in(cell) for cell in function.__closure__ or ()]
    pending = [*cells, function.__defaults__]
    for name in global_names(function.__code__, function.__globals__):
        pending.append(function.__globals__.get(name, vars(builtins).get(name)))
    imports = [i.argval for code in codes for i in dis.get_instructions(code) if i.opname == "IMPORT_NAME"]
    pending += map(sys.modules.get, imports)
    seen = set()
    for value in pending:  # which grows as it goes
        cls = type(value)
        if id(value) in seen:
            continue
        seen.add(id(value))
        if issubclass(cls, ModuleType) or (issubclass(cls, type) and is_users(value, package)):
            pending += [vars(value)[name] for name in names & vars(value).keys()]
        elif issubclass(cls, (*COLLECTIONS, tuple)):
            pending += contents(value)[1]
        elif is_users(value if cls is FunctionType else cls, package):
            pending += [] if cls is FunctionType else [getattr(value, "__dict__", {}).get(name) for name in names]
        elif library.has_effects(value) if callable(value) else is_opaque(cls, package):
            return library.name_of(value)
    return None


class EffectMonitor:
    """Uses `sys.setprofile`, the only way to see implicit calls. It is on only if some function may have an effect."""

    def __init__(self, package: str) -> None:
        self.package, self.known = package, set[CodeType]()
        self.suspects: dict[CodeType, str] = {}
        self.failure: GraphBreak | None = None
        self.is_on = False

    def add(self, functions: Iterable[FunctionType]) -> None:
        for function in functions:
            if (code := function.__code__) not in self.known:
                self.known.add(code)
                if (name := effect_in(function, self.package)) is not None:
                    self.suspects[code] = name
        if self.suspects and not self.is_on:
            if sys.getprofile() is not None:  # another profiler is on, so calls cannot be seen
                self._refuse(next(iter(self.suspects)))
            sys.setprofile(self._on_event)
            self.is_on = True

    def _on_event(self, frame: FrameType, event: str, _: object) -> None:
        if event == "call" and frame.f_code in self.suspects and context.active() is not None:
            self._refuse(frame.f_code)

    def _refuse(self, code: CodeType) -> None:
        reason = f"`{code.co_qualname}` is called by a library or by Python itself, and uses `{self.suspects[code]}`"
        self.failure = GraphBreak(
            f"{reason}, whose effect would happen only once", "Call it directly, or pass the result in"
        )
        raise self.failure

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        try:
            yield
        finally:
            if self.is_on:
                sys.setprofile(None)
        if self.failure is not None:  # a loop caught it and unrolled, but raising had turned the profiler off
            raise self.failure
