"""Which functions are the user's, and which of the others are sure to change no Python state."""

import functools
import sys
import sysconfig
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from stridex._array import Array
from stridex._functions.calling import holds_traced
from stridex._transforms.objects import COLLECTIONS, NUMBERS

_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")})
_OURS = ("stridex", "jax", "jaxlib", "numpy")
_PURE = {*_OURS, "builtins", "math", "cmath", "_operator", "operator", "itertools", "functools", "_functools"}
_PURE |= {"collections", "copy", "dataclasses", "typing", "types", "fractions", "statistics", "contextlib", "ml_dtypes"}
_IMPURE = {
    "input",
    "open",
    "setattr",
    "delattr",
    "setitem",
    "delitem",
    "iadd",
    "iconcat",
    "imul",
    "ior",
    "iand",
    "isub",
}
# These write to a NumPy array that they are given, or to a file.
_WRITERS = {"put", "copyto", "place", "putmask", "fill_diagonal", "put_along_axis", "at", "nan_to_num"}
_FILES = {"save", "savez", "savez_compressed", "savetxt", "tofile", "dump", "seterr", "set_printoptions"}
_READERS = {"get", "items", "keys", "values", "index", "count", "copy", "union", "intersection", "difference"}
_ARRAY_CHANGERS = {"fill", "sort", "partition", "put", "resize", "setflags", "byteswap", "setfield"}
_VALUES = (*NUMBERS, str, bytes, tuple, frozenset, range, slice, np.dtype, Array, jax.Array)
CACHED = type(functools.cache(len))


def package_of(function: Any) -> str:
    """A wrapper may take another function's `__module__`, but not its globals."""
    name = getattr(function, "__globals__", {}).get("__name__") or getattr(function, "__module__", None)
    return str(name or type(getattr(function, "__self__", function)).__module__).partition(".")[0]


def is_users(function: Any, own_package: str) -> bool:
    """Of a Python function. An installed package is the user's if the function under `jit` is part of it."""
    package, file = package_of(function), function.__code__.co_filename
    installed = file.startswith((*_INSTALLED, "<frozen")) or "-packages" in file
    return package not in _OURS and (package == own_package or not installed)


def changes(function: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Iterator[object]:
    """The objects that a call of a library's function may change; the function itself if there is no telling."""
    name, owner, given = (
        getattr(function, "__name__", ""),
        getattr(function, "__self__", None),
        (*args, *options.values()),
    )
    package = package_of(function)
    yield from (value for value in given if isinstance(value, Iterator))
    outputs = (
        *jax.tree.leaves(options.get("out")),
        *args[getattr(function, "nin", len(args)) :],
        *args[: name in _WRITERS],
    )
    yield from (value for value in outputs if isinstance(value, np.ndarray))
    if name in _FILES or (name in _IMPURE and owner is not None and package in ("builtins", "_operator", "_io", "io")):
        yield function
    elif isinstance(owner, COLLECTIONS):
        yield from [owner] * (name not in _READERS)
    elif isinstance(owner, np.ndarray):
        yield from [owner] * (name in _ARRAY_CHANGERS)
    elif isinstance(owner, np.random.Generator | np.random.RandomState | Iterator | bytearray):
        yield owner
    elif package not in _PURE and not isinstance(owner, _VALUES) and not isinstance(function, np.ufunc | CACHED):
        # Another library's function of traced arrays is taken to be pure, as under any of JAX's transforms.
        is_pure = package not in sys.stdlib_module_names and holds_traced(given)
        if not is_pure:
            yield function if owner is None or isinstance(owner, type(sys)) else owner


def makes_anew(function: Any, result: object) -> bool:
    """Whether the result of a library's function is an object that nobody else has."""
    if isinstance(result, np.ndarray):
        return result.base is None and not getattr(function, "__name__", "").startswith(
            ("as", "get", "require", "atleast")
        )
    makers = ("sorted", "copy", "deepcopy", "tolist", "default_rng", "split", "replace")
    return isinstance(function, type) or getattr(function, "__name__", "") in makers
