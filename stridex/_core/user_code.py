"""Which files are the user's, and the code behind a function that the runner watches. Nothing here imports JAX."""

import functools
import sysconfig
from types import CodeType
from typing import Any


@functools.cache
def _installed_folders() -> tuple[str, ...]:
    return tuple({sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")})


def is_installed(file: str) -> bool:
    return file.startswith(_installed_folders()) or "-packages" in file


class Watched:
    """The last constant of a code object that has the runner's hooks."""

    def __init__(self, original: CodeType, sites: tuple[Any, ...] = ()) -> None:
        self.original, self.sites = original, sites

    def __reduce__(self) -> tuple[Any, ...]:
        return Watched, (self.original,)


def watched(code: CodeType) -> Watched | None:
    return last if code.co_consts and type(last := code.co_consts[-1]) is Watched else None


def unwatched(code: CodeType) -> CodeType:
    return code if (found := watched(code)) is None else found.original
