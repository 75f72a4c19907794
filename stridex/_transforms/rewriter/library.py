"""Which of a library's functions are known to be pure, and which of its arguments such a one may change."""

import contextlib
import functools
import sys
from collections.abc import Iterator
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from stridex._transforms.objects import COLLECTIONS
from stridex._transforms.packages import OURS, is_built_on_jax, module_of, package_of

CACHED = type(functools.cache(len))
PLAINLY_HASHED = (type, BuiltinFunctionType, FunctionType)  # another callable may hash its arrays


class Cached(NamedTuple):
    """A call of a function that has a cache. Making it again shows whether the result is still the same."""

    function: Any
    args: tuple[Any, ...]
    options: dict[str, Any]


_PURE_MODULES = {
    *("math", "cmath", "operator", "itertools", "functools", "collections", "copy", "dataclasses", "typing", "types"),
    *("fractions", "decimal", "statistics", "heapq", "bisect", "re", "string", "numbers", "enum", "abc", "inspect"),
    *("textwrap", "struct"),
}
_PURE_BUILTINS = {
    *("abs", "all", "any", "ascii", "bin", "callable", "chr", "delattr", "dir", "divmod", "format", "getattr"),
    *("hasattr", "hash", "hex", "id", "isinstance", "issubclass", "iter", "len", "max", "min", "next", "oct", "ord"),
    *("pow", "repr", "round", "setattr", "sorted", "sum", "vars", "__build_class__"),
}
_PURE_OTHERS = (contextlib.nullcontext, contextlib.suppress, contextlib.contextmanager)
_PURE_IN_SCIPY = ("scipy.special", "scipy.constants")
_FOR_ANY_ARRAY = ("array_api_compat", "array_api_extra", "einops", "opt_einsum")
# The rest of NumPy, JAX and stridex is pure. These use files, or settings of the process.
_OUTSIDE = {
    *("save", "savez", "savez_compressed", "savetxt", "tofile", "dump", "load", "loadtxt", "genfromtxt", "fromfile"),
    *("fromregex", "memmap", "open_memmap", "seterr", "seterrcall", "set_printoptions", "get_printoptions", "geterr"),
}
_IMPURE_MODULES = ("numpy.random", "numpy.matlib", "numpy.testing", "stridex.numpy.random", "stridex.numpy._draws")
_READERS = {
    *("get", "items", "keys", "values", "index", "count", "copy", "union", "intersection", "difference"),
    *("issubset", "issuperset", "isdisjoint", "__getitem__", "__contains__", "__len__"),
}
_WRITERS = {"put", "copyto", "place", "putmask", "fill_diagonal", "put_along_axis", "at"}
_ARRAY_CHANGERS = {"fill", "sort", "partition", "put", "resize", "setflags", "byteswap", "setfield", "__setitem__"}


def name_of(function: Any) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def owner_of(function: Any) -> Any:
    """The object that a method is bound to."""
    owner = getattr(function, "__self__", None) if hasattr(type(function), "__self__") else None
    return None if issubclass(type(owner), ModuleType) else owner


def is_pure(function: Any) -> bool:
    """Whether a call depends on its arguments alone, and changes nothing else."""
    module, name = module_of(function), name_of(function)
    package = module.partition(".")[0]
    if package in OURS:
        return name not in _OUTSIDE and not module.startswith(_IMPURE_MODULES)
    if module.startswith(_PURE_IN_SCIPY):
        return True
    if package == "statistics" and name == "samples":
        return False
    if package == "builtins":
        is_function = owner_of(function) is None and not hasattr(function, "__objclass__")
        return isinstance(function, type) or (not is_function and name != "__subclasses__") or name in _PURE_BUILTINS
    return package.lstrip("_") in _PURE_MODULES or package in _FOR_ANY_ARRAY or any(function is f for f in _PURE_OTHERS)


def is_numpys(function: Any) -> bool:
    return package_of(function) == "numpy"


def is_standard(function: Any) -> bool:
    return package_of(function) in sys.stdlib_module_names or package_of(function) in OURS


def is_for_jax(function: Any) -> bool:
    return not is_standard(function) and is_built_on_jax(package_of(function))


def has_effects(function: Any) -> bool:
    """Whether a library's callable may have effects, whatever its arguments."""
    owner = owner_of(function)
    return issubclass(type(owner), Iterator) or not (is_pure(function) or is_for_jax(function))


def changes(function: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Iterator[object]:
    """The objects that a call of a pure function is known to change. A `Snapshot` finds any others afterwards."""
    name, owner = name_of(function), owner_of(function)
    yield from (value for value in (owner, *args, *options.values()) if issubclass(type(value), Iterator))
    out = options.get("out")
    outputs = (
        *(out if type(out) is tuple else [out]),
        *args[function.nin if isinstance(function, np.ufunc) else len(args) :],
        *args[: name in _WRITERS],
        *[owner][: name in _ARRAY_CHANGERS],
    )
    yield from (value for value in outputs if isinstance(value, np.ndarray))
    if isinstance(owner, (*COLLECTIONS, bytearray)) and name not in _READERS:
        yield owner


def makes_anew(function: Any, result: object) -> bool:
    """Whether the result of a library's function is an object that nobody else has."""
    name = name_of(function)
    if type(result) is np.ndarray:
        return result.base is None and not name.startswith(("as", "get", "require", "atleast"))
    if issubclass(type(result), type):
        return name in ("namedtuple", "make_dataclass", "NamedTuple", "Enum")
    makers = ("sorted", "copy", "deepcopy", "tolist", "split", "replace")
    return isinstance(function, type) or name in makers
