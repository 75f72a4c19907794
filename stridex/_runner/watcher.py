"""What all the sites of a process share: the options, the sampler, the engine, and the time that may be wasted."""

import _thread
import atexit
import contextlib
import importlib
import os
import sys
import time
import warnings
from importlib.machinery import PathFinder
from typing import Any

from stridex._runner import report, sampler
from stridex._runner.quiet import quietly, unlogged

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
        self._sampler, self._loading = object(), _thread.allocate_lock()
        self.loader: int | None = None  # the thread that is importing the engine

    @property
    def is_eager(self) -> bool:
        """Whether every region is compiled, and entered at every chance."""
        return not self.threshold

    def start(self, *, report: bool, device: str | None, threshold: float) -> None:
        if device is not None:
            self.engine().use_device(device)
        self.reports, self.device, self.threshold = report, device, threshold
        if not self.has_started:
            self.has_started, self.began = True, time.perf_counter()
            sampler.owner_of(os.__file__)  # it sets `sysconfig` up, which two threads must not do at once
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
        """The compiler."""
        with self._loading:
            if self._engine is None:
                try:
                    self.loader = _thread.get_ident()
                    with quietly(), unlogged("jax"):
                        self._engine = importlib.import_module("stridex._runner.engine").Engine()
                finally:
                    self.loader = None
                    forget_shadowed()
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


def forget_shadowed() -> None:
    """Where the program has a module of the same name as one that only we have imported, it is to get its own."""
    folder = os.path.abspath(sys.path[0]) if sys.path else ""
    with contextlib.suppress(OSError):
        names = {name.removesuffix(".py") for name in os.listdir(folder)}
        for name in names.intersection(sys.modules).difference(sys.builtin_module_names, ["__main__", "stridex"]):
            own, loaded = PathFinder.find_spec(name, [folder]), getattr(sys.modules[name], "__spec__", None)
            if own and own.origin and loaded and loaded.has_location and loaded.origin != own.origin:
                for each in [each for each in sys.modules if each.partition(".")[0] == name]:
                    del sys.modules[each]


WATCHER = Watcher()
