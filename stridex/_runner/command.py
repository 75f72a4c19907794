"""The command line: `python -m stridex` runs a script or a module as `python` does, but watched."""

import argparse
import builtins
import contextlib
import math
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from types import CodeType, ModuleType, TracebackType
from typing import Any

from stridex._runner import frames, hooks, importing
from stridex._runner.watcher import THRESHOLD, Watcher, forget_shadowed

_USAGE = "python -m stridex [options] (script.py | -m module | -c command | -) [arguments]"
_DESCRIPTION = "Run a Python program as it is, on NumPy, and compile the loops and functions that prove hot."
_TAKE_VALUES = ("--device", "--threshold")
_run_as_main = vars(runpy)["_run_module_as_main"]  # what `python -m` itself calls


def main(version: str) -> None:
    parser = _parser(version)
    own, program = _split(sys.argv[1:])
    options = parser.parse_args(own)
    if program in ([], ["-m"], ["-c"]):
        parser.error(f"{program[0]} needs an argument" if program else "name a script, or a module after -m")
    try:
        watcher = importing.started(report=options.report, device=options.device, threshold=options.threshold)
    except ValueError as error:
        parser.error(str(error))
    try:
        _run(program, watcher)
    except BaseException as error:
        if not isinstance(error, SystemExit):
            _hide_our_frames()
        raise


def _parser(version: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m stridex", _USAGE, _DESCRIPTION, allow_abbrev=False)
    parser.add_argument("--report", action="store_true", help="at exit, say what became of each hot region")
    parser.add_argument("--device", help="where regions of large arrays run: gpu, tpu or cpu, or gpu:1 for another")
    parser.add_argument(
        "--threshold",
        type=_seconds,
        default=THRESHOLD,
        metavar="SECONDS",
        help="compile a region that has this long still to run (default: %(default)s); 0 compiles everything",
    )
    parser.add_argument("--version", action="version", version=f"stridex {version}")
    return parser


def _seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= float(text) <= math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"expected a number of seconds, got {text!r}")


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    """Our options, and the program with its own."""
    for place, word in enumerate(words):
        if place and words[place - 1] in _TAKE_VALUES:
            continue
        if word.startswith(("-m", "-c")):
            return words[:place], [*filter(None, [word[:2], word[2:]]), *words[place + 1 :]]
        if word in ("-", "--") or not word.startswith("-"):
            return words[:place], words[place + (word == "--") :]
    return words, []


def _run(program: list[str], watcher: Watcher) -> None:
    module = ModuleType("__main__")
    vars(module).update(__builtins__=builtins, __annotations__={})
    sys.modules["__main__"] = module
    first, path = program[0], os.path.join(os.getcwd(), program[0])
    sys.argv = [first, *program[2:]] if first in ("-m", "-c") else program
    if first == "-m":
        forget_shadowed()
        _run_as_main(program[1])
    elif first in ("-c", "-"):
        _start_path_at("")
        source, file = (program[1], "<string>") if first == "-c" else (sys.stdin.buffer.read(), "<stdin>")
        vars(module).update({"__file__": file, "__cached__": None} if first == "-" else {})
        exec(hooks.watched_code(source, file, watcher), vars(module))
    elif pkgutil.get_importer(path) is not None:  # a folder or a zip file
        sys.path[: not sys.flags.safe_path] = [path]
        forget_shadowed()
        _run_as_main("__main__", alter_argv=False)
    else:
        _start_path_at(os.path.dirname(os.path.realpath(path)))
        exec(_code_of(path, module, watcher), vars(module))


def _start_path_at(folder: str) -> None:
    if not sys.flags.safe_path:
        sys.path[0] = folder
        forget_shadowed()


def _code_of(path: str, module: ModuleType, watcher: Watcher) -> CodeType:
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as error:
        print(f"{sys.orig_argv[0]}: can't open file {path!r}: [Errno {error.errno}] {error.strerror}", file=sys.stderr)
        sys.exit(2)
    loader: Any = (SourcelessFileLoader if path.endswith(".pyc") else SourceFileLoader)("__main__", path)
    vars(module).update(__file__=path, __cached__=None, __loader__=loader)
    return loader.get_code("__main__") if path.endswith(".pyc") else hooks.watched_code(source, path, watcher)


def _hide_our_frames() -> None:
    """Python itself is to report the error and end the process, but with the traceback that the program has made."""
    hook = sys.excepthook

    def trimmed(cls: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        sys.excepthook = hook
        while traceback is not None and traceback.tb_frame.f_code is not main.__code__:
            traceback = traceback.tb_next
        traceback = frames.without_ours(traceback)
        sys.last_traceback = traceback
        hook(cls, error.with_traceback(traceback), traceback)

    sys.excepthook = trimmed
