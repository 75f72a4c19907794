"""What one run leaves for the next, in the user's cache directory. Losing any of it only costs time."""

import ast
import contextlib
import functools
import importlib
import zlib
from typing import TYPE_CHECKING

from stridex._runner.spans import Span

if TYPE_CHECKING:
    from pathlib import Path

_MOST_BYTES, _MOST_FILES = 2**28, 2000


@functools.cache
def _root() -> "Path":
    root: Path = importlib.import_module("platformdirs").user_cache_path("stridex")  # late, as a short run has no need
    return root


def _mark(span: Span) -> "Path":
    text = "".join([span.scope.code.co_qualname, span.kind.name, *map(ast.dump, span.nodes)])
    return _root() / f"paid-{zlib.crc32(text.encode()):08x}"


def has_paid(span: Span) -> bool:
    """Whether compiling this very text has paid in an earlier run."""
    with contextlib.suppress(OSError):
        return _mark(span).exists()
    return False


def note(span: Span, *, has_paid: bool) -> None:
    with contextlib.suppress(OSError):
        _mark(span).touch() if has_paid else _mark(span).unlink(missing_ok=True)


def folder() -> str | None:
    """For JAX's programs, with the oldest files gone if there are too many. `None` if it cannot be had."""
    try:
        _root().mkdir(0o700, parents=True, exist_ok=True)  # it holds machine code
        files = sorted(((file.stat(), file) for file in _root().iterdir()), key=lambda each: -each[0].st_mtime)
    except OSError:
        return None
    size = 0
    for count, (status, file) in enumerate(files):
        size += status.st_size
        if size > _MOST_BYTES or count >= _MOST_FILES:
            with contextlib.suppress(OSError):
                file.unlink()
    return str(_root())
