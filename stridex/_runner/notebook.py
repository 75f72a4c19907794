"""`%load_ext stridex`: the cells that follow are watched, as are the user's modules that they import."""

import ast
import functools
from types import CodeType
from typing import Any

from stridex._runner import hooks, importing
from stridex._runner.watcher import WATCHER


class _Compiler:
    """In place of the shell's compiler, which is given a cell one statement at a time."""

    def __init__(self, inner: Any) -> None:
        vars(self)["inner"] = inner

    def __getattr__(self, name: str) -> Any:
        return getattr(self.inner, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self.inner, name, value)

    def __call__(self, source: Any, filename: str, symbol: str, **options: Any) -> CodeType:
        compile_tree = functools.partial(self.inner, filename=filename, symbol=symbol, **options)
        code: CodeType = compile_tree(source)
        is_statements = isinstance(source, ast.Module)
        return hooks.with_hooks(source, code, compile_tree, WATCHER, is_interactive=True) if is_statements else code


def _print_report(_: str) -> None:
    """Say what has become of each hot region so far."""
    print(WATCHER.report())


def load_ipython_extension(shell: Any) -> None:
    importing.started(report=WATCHER.reports, device=WATCHER.device, threshold=WATCHER.threshold)
    shell.compile = _Compiler(shell.compile)
    shell.register_magic_function(_print_report, magic_name="stridex_report")


def unload_ipython_extension(shell: Any) -> None:
    shell.compile = shell.compile.inner
    importing.uninstall()
