"""Reading and writing the variables of a frame that is running, as a debugger does."""

import ctypes
import sys
from collections.abc import Iterable, Mapping
from types import FrameType
from typing import Any

_HAS_SNAPSHOTS = sys.version_info < (3, 13)  # then a function's `f_locals` is a copy, which the frame keeps


def read(frame: FrameType, names: Iterable[str]) -> dict[str, Any]:
    """Those of the `names` that are bound."""
    variables = frame.f_locals
    found = {name: variables[name] for name in names if name in variables}
    if _HAS_SNAPSHOTS and variables is not frame.f_globals:
        variables.clear()  # or it would keep the values alive
    return found


def write(frame: FrameType, values: Mapping[str, Any]) -> None:
    variables = frame.f_locals
    variables.update(values)
    if _HAS_SNAPSHOTS and variables is not frame.f_globals:
        ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), 0)
        variables.clear()
