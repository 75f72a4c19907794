"""A function without source cannot be rewritten, so its calls are intercepted through proxies in its globals."""

import builtins
import dis
from types import CodeType, FunctionType, ModuleType
from typing import Any

from stridex._transforms.packages import is_users, package_of
from stridex._transforms.places import is_special, nested_code
from stridex._transforms.rewriter import context, library
from stridex._transforms.rewriter.attributes import assign_attribute, attribute
from stridex._transforms.rewriter.calls import call
from stridex._transforms.rewriter.standins import is_stand_in


class Globals(dict[str, Any]):
    """The globals that such functions bind. Other names come from the trace's `shared` globals, through proxies."""

    def __init__(self, shared: dict[str, Any]) -> None:
        super().__init__({name: value for name, value in shared.items() if is_special(name)})
        self.shared = shared
        self["__builtins__"] = vars(builtins) | {"__import__": lambda *args: _watched(builtins.__import__(*args))}

    def __missing__(self, name: str) -> object:
        if name in ("globals", "locals", "vars", "eval", "exec", "super") and name not in self.shared:
            raise KeyError(name)  # these look at their caller's frame
        return _watched(self.shared[name] if name in self.shared else vars(builtins)[name])


class _Watched:
    """A proxy for a module or a library's function, which sends each use through the hooks."""

    def __init__(self, value: object) -> None:
        vars(self)["value"] = value

    def __getattribute__(self, name: str) -> Any:
        own = object.__getattribute__(self, "__dict__")
        return own if name == "__dict__" else _watched(attribute(own["value"], name))

    def __setattr__(self, name: str, value: object) -> None:
        assign_attribute(vars(self)["value"], name, value)

    def __call__(self, *args: Any, **options: Any) -> Any:
        return call(*map(_unwatched, (self, *args)), **{name: _unwatched(value) for name, value in options.items()})


def _watched(value: Any) -> Any:
    state, cls = context.active(), type(value)
    if state is None or is_stand_in(value) or not (callable(value) or issubclass(cls, ModuleType)):
        return value
    is_own = is_users(value if cls is FunctionType or issubclass(cls, type) else cls, state.package)
    if issubclass(cls, ModuleType):
        return value if package_of(value) == "stridex" else _Watched(value)
    is_kept = is_own or package_of(value) == "stridex" or (issubclass(cls, type) and library.is_pure(value))
    return value if is_kept else _Watched(value)


def _unwatched(value: object) -> object:
    return vars(value)["value"] if type(value) is _Watched else value


def asks_for_types(code: CodeType) -> bool:
    """Whether it could tell a traced number from Python's, other than by `isinstance`."""
    for each in nested_code(code):
        operations = {instruction.opname for instruction in dis.get_instructions(each)}
        compares_to_bool = "IS_OP" in operations and any(type(constant) is bool for constant in each.co_consts)
        if compares_to_bool or "MATCH_CLASS" in operations or {"type", "__class__"} & set(each.co_names):
            return True
    return False
