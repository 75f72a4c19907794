"""How much of a function one trace writes out, pass by pass or call by call, before it leaves that to Python."""

import contextlib
import math
import threading
import time
from collections.abc import Iterator

LONG = 300  # passes of one loop
_LONG_NEST, _MOST_RECURSIONS = 1000, 1000  # passes of a loop inside others; calls
_FEW_REPEATS, _SECONDS = 24, 1.0


class _Deadline(threading.local):
    at, is_set = math.inf, False


_deadline = _Deadline()


@contextlib.contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """The traces in this block get so many seconds in all."""
    _deadline.at, _deadline.is_set = time.perf_counter() + seconds, True
    try:
        yield
    finally:
        _deadline.at, _deadline.is_set = math.inf, False


def end_now() -> None:
    if _deadline.is_set:
        _deadline.at = -math.inf


def is_overdue() -> bool:
    return time.perf_counter() > _deadline.at


class Patience:
    def __init__(self) -> None:
        self.loops: list[int] = []  # for each loop that is being unrolled, its passes: in all if known, else so far
        self.passes = self.recursions = 0
        self.since = math.inf

    @contextlib.contextmanager
    def unrolling(self) -> Iterator[None]:
        if not self.loops and not self.recursions:
            self.since, self.passes = math.inf, 0
        self.loops.append(1)
        try:
            yield
        finally:
            self.loops.pop()

    def count_pass(self, of: int) -> None:
        self.passes += 1
        self.loops[-1] = of

    def ends_at(self, count: float) -> bool:
        """Whether so many passes of the innermost loop are too many."""
        return count >= LONG or count * math.prod(self.loops[:-1]) >= _LONG_NEST or self._is_slow(self.passes)

    def ends_at_recursion(self) -> bool:
        return self.recursions > _MOST_RECURSIONS or self._is_slow(self.recursions)

    def _is_slow(self, repeats: int) -> bool:
        self.since = min(self.since, now := time.thread_time())
        return repeats >= _FEW_REPEATS and now - self.since > _SECONDS
