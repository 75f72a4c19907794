"""The user's functions, and the attributes of their modules and classes, in this trace's copies."""

import dataclasses
import sys
from collections.abc import Iterable
from types import CellType, CodeType, FunctionType, GetSetDescriptorType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from stridex._transforms.callables import Wrapper, wraps
from stridex._transforms.control.flat_state import UNBOUND
from stridex._transforms.packages import OURS, is_users, package_of
from stridex._transforms.places import is_special
from stridex._transforms.rewriter import context, library, source
from stridex._transforms.rewriter.syntax import RUNTIME

_HOOKS = "stridex._transforms.rewriter.runtime"


def rewritten(code: CodeType, names: dict[str, Any], own: dict[str, Any], cells: Iterable[CellType]) -> Any:
    """The rewritten function for `code`, from the globals `names`, to run in their copy `own`. `None` if no source."""
    new = code if source.is_rewritten(code) else source.rewritten_code(code, names)
    if new is None:
        return None
    named = dict(zip(code.co_freevars, cells, strict=True)) | {RUNTIME: CellType(sys.modules[_HOOKS])}
    return FunctionType(new, own, None, None, tuple([named[name] for name in new.co_freevars]))


def converted(function: FunctionType) -> Any:
    """One of the user's functions, rewritten if possible, and using this trace's variables."""
    function = context.current().env.own(function)
    if source.is_rewritten(function.__code__) or type(function.__globals__) is not dict:
        return function
    new = rewritten(function.__code__, function.__globals__, function.__globals__, function.__closure__ or ())
    if new is None:
        return function
    new.__defaults__, new.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    return new


def has_users_class(cls: type) -> bool:
    state = context.active()
    return state is not None and any(is_users(base, state.package) for base in cls.__mro__[:-1])


def of_module(module: ModuleType, name: str) -> Any:
    """A module's attribute. A library's pure functions and submodules are constants; data like `sys.argv` is not."""
    state, found = context.current(), vars(module).get(name, UNBOUND)
    if not is_users(module, state.package):
        is_ours = package_of(module) in (*OURS, "math", "cmath") or isinstance(found, ModuleType)
        if found is UNBOUND or (_stays(found) if callable(found) else is_ours):
            return getattr(module, name)
    value = state.env.variable(vars(module), name).get()
    if value is UNBOUND and "__getattr__" in vars(module):
        return state.env.variable(vars(module), "__getattr__").get()(name)
    return getattr(module, name) if value is UNBOUND else value


def _stays(function: object) -> bool:
    return not (library.has_effects(function) or wraps(function, context.current().package))


def of_class(classes: Iterable[type], name: str) -> Any:
    """What the first of the `classes` that has `name` holds. `UNBOUND` if none does, or it is not the user's code."""
    state = context.current()
    for cls in classes:
        found = vars(cls).get(name, UNBOUND)
        if not is_users(cls, state.package) or _is_made_for(cls, name, found):
            if found is not UNBOUND:
                break
        elif (value := found if cls in state.classes else state.env.variable(cls, name).get()) is not UNBOUND:
            return value
    return UNBOUND


def _is_made_for(cls: type, name: str, found: object) -> bool:
    """Whether Python or a library has put this into the class."""
    if isinstance(found, MemberDescriptorType | GetSetDescriptorType) or type(found).__name__ == "_tuplegetter":
        return True
    if not is_special(name):
        return False
    if type(found) is FunctionType:
        is_generated = found.__code__.co_filename == "<string>" and dataclasses.is_dataclass(cls)
        return is_generated or not is_users(found, context.current().package)
    return not isinstance(found, Wrapper)


def special(holder: object, name: str) -> Any:
    """The special method `name`, bound to `holder`, if the user has written it."""
    if not has_users_class(type(holder)) or (found := of_class(type(holder).__mro__, name)) is UNBOUND:
        return None
    return MethodType(found, holder)
