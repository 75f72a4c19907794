"""`__array_function__`: each NumPy function is looked up in `stridex.numpy`, or refused."""

from collections.abc import Callable, Collection
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np

import stridex as namespace
from stridex import numpy as numpy_namespace
from stridex._array import Array
from stridex._core.errors import refusal
from stridex._core.rules import ADOPTED, Rules
from stridex._dispatch import entry
from stridex._functions import products
from stridex.numpy import _ufuncs
from stridex.numpy._arguments import NO_VALUE
from stridex.numpy._types import new_ndarray

__all__ = ["array_function", "array_ufunc", "functions", "matmul", "namespace", "new_ndarray", "numpy_namespace"]

# Other subclasses of ndarray carry something that would be lost here: a mask, units, matrix products.
_PLAIN_TYPES = frozenset({Array, numpy_namespace.ndarray, np.ndarray, np.memmap})
_MODULES = {
    np: numpy_namespace,
    np.lib.stride_tricks: numpy_namespace.lib.stride_tricks,
    np.linalg: numpy_namespace.linalg,
    np.fft: numpy_namespace.fft,
}

# For methods, which have chosen their rules already.
functions = SimpleNamespace(**{name: getattr(f, "without_rules", f) for name, f in vars(numpy_namespace).items()})
matmul = entry.entry(products.matmul, model=entry.Model(np.matmul))


def array_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[object, ...], kwargs: dict[str, object]) -> object:
    """Run one of NumPy's ufuncs by the rules of its operands."""
    return _ufuncs.enter(ufunc, method, inputs, kwargs, ADOPTED)


def array_function(
    floor: Rules,
    func: Callable[..., object],
    types: Collection[type],
    args: tuple[object, ...],
    kwargs: dict[str, object],
) -> object:
    """Run a NumPy function on stridex arrays, unless another array type among its arguments should decide."""
    if not _PLAIN_TYPES.issuperset(types) and not all(t in _PLAIN_TYPES or issubclass(t, Array) for t in types):
        return NotImplemented
    if kwargs:
        kwargs = {name: value for name, value in kwargs.items() if value is not NO_VALUE}
    handler = implementation(func, floor)
    if handler is None:
        raise refusal(f"{func.__module__}.{func.__name__}")
    return handler(*args, **kwargs)


@cache
def implementation(func: Callable[..., object], floor: Rules = ADOPTED) -> Callable[..., object] | None:
    """The function that stands for one of NumPy's, if there is one. It follows the rules of its operands."""
    name = func.__name__
    module = next((ours for theirs, ours in _MODULES.items() if vars(theirs).get(name) is func), None)
    found = getattr(getattr(module, name, None), "without_rules", None)
    return found and entry.entry(found, floor, entry.model_for(found, func, True))


@cache
def _twins() -> tuple[dict[int, Any], dict[int, Any]]:
    """By id: ours for each of NumPy's functions, scalar types and grids; and NumPy's for each of our functions."""
    pairs = [
        (vars(theirs)[name], found)
        for theirs, ours in _MODULES.items()
        for name in ours.__all__
        if name in vars(theirs) and vars(theirs)[name] is not (found := getattr(ours, name))
    ]
    classes = [(a, b) for a, b in pairs if isinstance(a, type) and issubclass(a, np.generic | np.ndarray)]
    grids = [(a, b) for a, b in pairs if type(a).__module__ == type(np.mgrid).__module__]
    functions = [(a, b) for a, b in pairs if callable(a) and not isinstance(a, type)]
    return {id(a): b for a, b in (*functions, *classes, *grids)}, {id(b): a for a, b in functions}


def counterpart(function: Any) -> Any:
    """What stands for one of NumPy's functions, or for a method of a ufunc or a grid, if anything does."""
    if (ours := _twins()[0].get(id(getattr(function, "__self__", None)))) is not None:
        return getattr(ours, function.__name__, None)
    return _twins()[0].get(id(function))


def model_of(function: object) -> Any:
    """NumPy's function of the same name as one of `stridex.numpy`."""
    return _twins()[1].get(id(function))
