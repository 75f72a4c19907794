"""Reading and writing the variables of a frame that is running, as a debugger does; and tracebacks."""

import ctypes
import sys
from collections.abc import Container, Iterable, Mapping
from types import FrameType, TracebackType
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


def without_ours(traceback: TracebackType | None, *, also: Container[str] = ()) -> TracebackType | None:
    """Without the frames of the runner and of the packages named `also`, nor those of `import` that lead to one."""
    entries: list[TracebackType] = []
    while traceback is not None:
        name = str(traceback.tb_frame.f_globals.get("__name__"))
        if not (name.startswith(f"{__package__}.") or name.partition(".")[0] in also):
            entries.append(traceback)
        while (
            entries and entries[-1] is not traceback and entries[-1].tb_frame.f_code.co_filename.startswith("<frozen")
        ):
            entries.pop()
        traceback = traceback.tb_next
    for each in reversed(entries):
        traceback = TracebackType(traceback, each.tb_frame, each.tb_lasti, each.tb_lineno)
    return traceback
