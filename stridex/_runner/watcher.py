"""What all the sites of a process share: the options, the sampler, the engine, and the time that may be wasted."""

import _thread
import atexit
import contextlib
import importlib
import os
import sys
import time
import warnings
from collections.abc import Iterator
from typing import Any

from stridex._runner import report, sampler

THRESHOLD = 3.0  # seconds that a region must have still to run: about twice what importing JAX and compiling take

_WASTED_SHARE = 0.08  # of the run
_FIRST_ATTEMPT, _LEAST_ATTEMPT, _LONGEST_ATTEMPT = 3.5, 0.5, 60.0  # seconds of tracing


class Watcher:
    def __init__(self) -> None:
        self.reports, self.threshold = False, THRESHOLD
        self.device: str | None = None
        self.is_on = self.has_started = False
        self.sites: dict[Any, None] = {}  # those that have run for long enough to be looked at
        self.busy: dict[int, Any] = {}  # the site whose hook a thread is in
        self.began, self.process = time.perf_counter(), os.getpid()
        self.preparing = self.wasted = 0.0  # seconds that the program has waited for us, and those that led to nothing
        self._engine: Any = None
        self._sampler = object()

    def start(self, *, report: bool, device: str | None, threshold: float) -> None:
        if device is not None:
            self.engine().use_device(device)
        self.reports, self.device, self.threshold = report, device, threshold
        if not self.has_started:
            self.has_started, self.began = True, time.perf_counter()
            atexit.register(self._at_exit)
            warnings.filterwarnings("ignore", r"This process .* is multi-threaded, use of fork", DeprecationWarning)
            if hasattr(os, "register_at_fork"):
                os.register_at_fork(after_in_child=self.stop)
        if not self.is_on:
            self.is_on, self._sampler = True, (own := object())
            # `threading` does not know of such a thread, so neither does the program.
            _thread.start_new_thread(sampler.keep_sampling, (self.busy, lambda: self._sampler is own))

    def stop(self) -> None:
        self.is_on, self._sampler = False, None

    def engine(self) -> Any:
        """The compiler. A file of the user's must not stand in for a module that only JAX imports."""
        if self._engine is None:
            path = sys.path[:]
            sys.path[:] = path[1:] + path[:1]
            try:
                with quietly(), _without_logging():
                    module = importlib.import_module("stridex._runner.engine")
                self._engine = module.Engine()
            finally:
                sys.path[:] = path
        return self._engine

    def allowance(self, ahead: float) -> float:
        """How long an attempt may take now, if the program has so many seconds `ahead` of it. 0 if it must wait."""
        left = _WASTED_SHARE * (time.perf_counter() - self.began + ahead) - self.wasted
        return 0.0 if left <= 0 else max(min(left, _LONGEST_ATTEMPT), _FIRST_ATTEMPT - self.wasted, _LEAST_ATTEMPT)

    def report(self) -> str:
        return report.text(list(self.sites), time.perf_counter() - self.began, self.preparing)

    def _at_exit(self) -> None:
        self.stop()
        if self.reports and os.getpid() == self.process:
            with contextlib.suppress(OSError, ValueError):  # it may be closed
                sys.stdout.flush()
            print(self.report(), file=sys.__stderr__)


@contextlib.contextmanager
def _without_logging() -> Iterator[None]:
    logging = importlib.import_module("logging")  # late, as a short run has no need
    level = logging.root.manager.disable
    logging.disable(max(level, logging.WARNING))
    try:
        yield
    finally:
        logging.disable(level)


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    with reminding(), warnings.catch_warnings(action="ignore"):
        yield


@contextlib.contextmanager
def reminding() -> Iterator[None]:
    """Around a change of the filters for warnings, which would make Python forget those that it has shown."""
    before = _version_of_filters()
    try:
        yield
    finally:
        after = _version_of_filters()
        for module in list(sys.modules.values()):
            shown = vars(module).get("__warningregistry__") if type(module) is type(sys) else None
            if shown and shown.get("version") == before:
                shown["version"] = after


def _version_of_filters() -> object:
    shown: dict[Any, Any] = {}
    warnings.filters.insert(0, ("ignore", None, Warning, None, 0))  # type: ignore[attr-defined]
    try:
        warnings.warn_explicit("", Warning, "", 0, registry=shown)
    finally:
        del warnings.filters[0]  # type: ignore[attr-defined]
    return shown.get("version")


WATCHER = Watcher()
