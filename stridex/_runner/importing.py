"""The import hook. It gives the user's own modules their hooks, and neither reads nor writes a bytecode cache."""

import _thread
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType

from stridex._runner import hooks
from stridex._runner.sampler import Owner, owner_of
from stridex._runner.watcher import THRESHOLD, WATCHER, Watcher


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        path = self.get_filename(fullname)
        return hooks.watched_code(self.get_data(path), path, WATCHER)


class _Finder(PathFinder):
    """It stands just before Python's own finder for `sys.path`, and finds what that would."""

    @classmethod
    def find_spec(
        cls, fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname == hooks.READS_BYTECODE:
            hooks.restore_functions()
        if (
            path is None and WATCHER.loader == _thread.get_ident()
        ):  # no file of the user's is to stand in for JAX's needs
            return PathFinder.find_spec(fullname, sys.path[1:] + sys.path[:1], target)
        spec = PathFinder.find_spec(fullname, path, target)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader and owner_of(spec.origin) is Owner.USER:
            spec.loader = _Loader(fullname, spec.origin)
        return spec

    @classmethod
    def find_distributions(cls, *_: object, **__: object) -> tuple[()]:
        return ()  # or each would be listed twice


def started(*, report: bool, device: str | None, threshold: float) -> Watcher:
    WATCHER.start(report=report, device=device, threshold=threshold)
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder)
    return WATCHER


def install(*, report: bool = False, device: str | None = None, threshold: float = THRESHOLD) -> None:
    """Do what `python -m stridex` does, for your own modules that are imported from now on.

    They run on NumPy as before, and their hot loops and functions are compiled. The options are the command's.
    """
    started(report=report, device=device, threshold=threshold)


def uninstall() -> None:
    if _Finder in sys.meta_path:
        sys.meta_path.remove(_Finder)
    WATCHER.stop()
