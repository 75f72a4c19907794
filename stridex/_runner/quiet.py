"""Keeping what the compiler has to say out of the program's output, and leaving that of its other threads alone."""

import _thread
import contextlib
import importlib
import sys
import warnings
from collections.abc import Iterator
from types import ModuleType
from typing import Any


class _InThisThread:
    """In place of a filter's pattern for the message."""

    pattern = "any that stridex causes while it compiles"

    def __init__(self) -> None:
        self.thread: int | None = _thread.get_ident()

    def match(self, _: str) -> bool:
        return self.thread == _thread.get_ident()


@contextlib.contextmanager
def _ignoring() -> Iterator[None]:
    filters: Any = warnings.filters
    filters.insert(0, entry := ("ignore", pattern := _InThisThread(), Warning, None, 0))
    try:
        yield
    finally:
        pattern.thread = None  # `catch_warnings` may have copied the list
        with contextlib.suppress(ValueError):
            filters.remove(entry)


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Ignore this thread's warnings. And remind Python of those shown, which it forgets if the filters change."""
    with _ignoring():
        before = _version_of_filters()
        try:
            yield
        finally:
            after = _version_of_filters()
            for module in list(sys.modules.values()) if after != before else ():
                shown = vars(module).get("__warningregistry__") if type(module) is ModuleType else None
                if shown and shown.get("version") == before:
                    shown["version"] = after


def _version_of_filters() -> object:
    shown: dict[Any, Any] = {}
    with _ignoring():
        warnings.warn_explicit("", Warning, "", 0, registry=shown)
    return shown.get("version")


@contextlib.contextmanager
def unlogged(name: str) -> Iterator[None]:
    logger = importlib.import_module("logging").getLogger(name)  # late, as a short run has no need
    propagates, logger.propagate = logger.propagate, False
    try:
        yield
    finally:
        logger.propagate = propagates
