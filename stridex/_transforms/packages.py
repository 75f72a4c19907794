"""Whose code something is: the user's, which is rewritten or guarded, or a library's, which is called unchanged."""

import functools
import sys
from types import FunctionType, ModuleType
from typing import Any

import jax

from stridex._core.user_code import is_installed

JAX = ("jax", "jaxlib", "ml_dtypes")
OURS = ("stridex", "numpy", *JAX)

_MAKERS = ("builtins", "abc", "types")


def module_of(thing: Any) -> str:
    """The module of a function, method, class or module. A wrapper may copy `__module__`, but not `__globals__`."""
    if isinstance(thing, ModuleType):
        return thing.__name__
    if type(thing) is FunctionType:
        return str(thing.__globals__.get("__name__"))
    if isinstance(thing, type):
        return "__main__" if _has_wrong_module(thing) else thing.__module__
    if (inner := getattr(thing, "__func__", None)) is not None:
        return module_of(inner)
    owner = getattr(thing, "__self__", None) if hasattr(type(thing), "__self__") else None
    owner = getattr(thing, "__objclass__", None) if owner is None else owner
    if isinstance(owner, ModuleType):
        return owner.__name__
    if owner is not None:  # the method is that of the first class which has it, and is written in C
        classes = (*(owner.__mro__ if isinstance(owner, type) else ()), *type(owner).__mro__)
        found = (cls for cls in classes if type(vars(cls).get(thing.__name__, len)) not in (FunctionType, type(len)))
        return module_of(next(found, classes[0]))
    is_routine = type(thing).__name__.endswith(("function_or_method", "cython_function"))
    return str(thing.__module__ if is_routine else type(thing).__module__)


def _has_wrong_module(cls: type) -> bool:
    """Whether its `__module__` names only the helper that made it, as for a class from `types.new_class`."""
    is_made_in_python = "__module__" in vars(cls) and (cls.__dictoffset__ != 0 or "__slots__" in vars(cls))
    return is_made_in_python and cls.__module__ in _MAKERS and not hasattr(sys.modules[cls.__module__], cls.__name__)


def package_of(thing: object) -> str:
    return module_of(thing).partition(".")[0]


def is_users(thing: Any, own: str) -> bool:
    """Whether a function, class or module is the user's. `own`, the jitted function's package, always counts."""
    name = module_of(thing)
    if type(thing) is FunctionType:
        return _is_users(name, thing.__code__.co_filename, own)
    module = thing if isinstance(thing, ModuleType) else sys.modules.get(name)
    return _is_users(name, module and vars(module).get("__file__"), own)


@functools.lru_cache(maxsize=4096)
def _is_users(module: str, file: str | None, own: str) -> bool:
    package = module.partition(".")[0]
    if package in OURS or package == "__main__":
        return package == "__main__"
    if file is None or file.startswith("<"):
        return package not in sys.stdlib_module_names
    return not is_installed(file) or (package == own and package not in sys.stdlib_module_names)


def is_jax_code(package: str) -> bool:
    return package in JAX or (
        package not in OURS and package not in sys.stdlib_module_names and is_built_on_jax(package)
    )


@functools.cache
def is_built_on_jax(package: str) -> bool:
    """Whether a library imports JAX, and so can be taken to be traceable."""
    if package not in sys.modules or is_users(sys.modules[package], ""):
        return False
    modules = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] == package]
    return any(value is jax or value is jax.numpy for module in modules for value in list(vars(module).values()))
