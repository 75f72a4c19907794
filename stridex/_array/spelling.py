"""The one late binding. Methods have NumPy's meaning, and that spelling is built on `Array`."""

import importlib
from functools import cache
from types import ModuleType


@cache
def spelling() -> ModuleType:
    """Has `functions`, `namespace`, `array_function` and `array_ufunc`. Loading it late also shortens the import."""
    return importlib.import_module("stridex.numpy._dispatch")
