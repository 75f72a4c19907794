"""Finding what is hot. A thread looks at the program's stacks a hundred times a second, so the code counts nothing."""

import _thread
import contextlib
import enum
import functools
import gc
import os
import random
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, FrameType
from typing import Any

from stridex._core.user_code import is_installed, watched

TICK = 0.01  # seconds
_IDLE_TICK, _SHORT_SWITCH = 0.1, 1e-4
_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Owner(enum.Enum):
    USER = enum.auto()
    COMPILABLE = enum.auto()  # NumPy's Python code, and the like
    LIBRARY = enum.auto()
    STRIDEX = enum.auto()


@functools.cache
def owner_of(file: str) -> Owner:
    if file.startswith(_OURS):
        return Owner.STRIDEX
    if not (is_installed(file) or file.startswith("<frozen")):
        return Owner.USER
    return Owner.COMPILABLE if f"{os.sep}numpy{os.sep}" in file or file == random.__file__ else Owner.LIBRARY


def keep_sampling(busy: Mapping[int, Any], goes_on: Callable[[], bool]) -> None:
    """`busy` has the site whose hook each thread is in."""
    wall, cpu, pause, switch = time.perf_counter(), time.process_time(), TICK, _Switch()
    places: set[tuple[int, int, int]] = set()
    while goes_on():
        switch.hasten(pause == TICK and switch.is_alone)
        time.sleep(pause)
        seconds, used = time.perf_counter() - wall, time.process_time() - cpu
        wall, cpu = wall + seconds, cpu + used
        is_idle = used < seconds / 10
        pause = min(2 * pause, _IDLE_TICK) if is_idle else TICK
        if not is_idle:
            earlier, places = places, _sample(busy, seconds)
            switch.is_alone = len(places - earlier) <= 1
    switch.hasten(False)


class _Switch:
    """Python's switch interval. At the usual 5 ms, samples would fall only where NumPy gives up the GIL by itself.

    It is short while no more than one of the program's threads is running, and the program has not set it.
    """

    def __init__(self) -> None:
        self.usual = self.ours = sys.getswitchinterval()
        self.is_alone = True

    def hasten(self, is_short: bool) -> None:
        if sys.getswitchinterval() == self.ours and (self.ours != self.usual) != is_short:
            sys.setswitchinterval(_SHORT_SWITCH if is_short else self.usual)
            self.ours = sys.getswitchinterval()


def _sample(busy: Mapping[int, Any], seconds: float) -> set[tuple[int, int, int]]:
    """Gives where each of the program's threads is."""
    with collector_paused():  # or the user's finalizers might run in this thread
        frames = sys._current_frames()  # noqa: SLF001
        del frames[_thread.get_ident()]
        for thread, frame in frames.items():
            _charge(frame, busy.get(thread), seconds)
        return {(thread, id(frame.f_code), frame.f_lasti) for thread, frame in frames.items()}


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    collects = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collects:
            gc.enable()


def _charge(leaf: FrameType, entered: Any, seconds: float) -> None:
    """Give the time to each site that the stack is in."""
    if entered is not None and entered.is_preparing:
        return
    found: dict[Any, bool] = {}  # innermost first, with whether compiling it could save this time
    could_save, is_inside_hook = entered is None or entered.is_mostly_launching, entered is not None
    frame: FrameType | None = leaf
    while frame is not None:
        if (marks := watched(frame.f_code)) is not None:
            line = frame.f_lineno or _line_before(frame.f_code, frame.f_lasti)
            for site in reversed(marks.sites):
                is_inside_hook = is_inside_hook and site is not entered
                if line in site.lines and not is_inside_hook and site is not entered:
                    found.setdefault(site, could_save)
        elif not is_inside_hook and owner_of(frame.f_code.co_filename) is Owner.LIBRARY:
            could_save = False
        frame = frame.f_back
    around: tuple[Any, ...] = ()
    for site, saves in reversed(found.items()):
        site.charge(seconds, around, could_save=saves)
        around += (site,)


@functools.lru_cache(maxsize=256)
def _line_before(code: CodeType, offset: int) -> int:
    """The jump that ends a pass may have no line, and it is there that a thread lets another run."""
    return [0, *(line for start, _, line in code.co_lines() if line and start <= offset)][-1]
