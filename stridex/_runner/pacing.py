"""How many passes to launch at a time.

A launch must be long beside the copying of its arrays, yet short enough that output keeps coming. And it should end
just before a side exit, since one that meets an exit is made again, up to there.
"""

import collections

_SECONDS = 0.25
_SECONDS_PER_BYTE = 1e-8  # about twenty times what copying takes
_LEAST_LAUNCHES = 2
_MOST_GROWTH, _MOST_PASSES = 64, 2**30
_GAPS, _TRUSTED = 4, 16  # that are remembered; and exits that are foreseen before one is checked


class Pace:
    def __init__(self, *, is_eager: bool) -> None:
        self.size, self.seconds, self.is_eager = 1, _SECONDS, is_eager
        self.is_growing = True
        self.since = 0  # passes since the last exit
        self.until: int | None = None  # passes before the next, if that is known
        self.gaps = collections.deque[int](maxlen=_GAPS)  # between the latest exits
        self.exits = 0

    def allow_for(self, size: int) -> None:
        self.seconds = max(_SECONDS, size * _SECONDS_PER_BYTE)

    def fits_in(self, seconds: float) -> bool:
        """Whether there is time for enough launches to repay the first copies, whose pages are fresh."""
        return self.seconds <= max(seconds / _LEAST_LAUNCHES, _SECONDS)

    def next_count(self) -> int:
        if self.until is not None:
            return min(self.until, self.size)
        if not self.gaps:
            return self.size
        likely = min(self.gaps) - self.since
        if not likely and len(self.gaps) == self.gaps.count(self.since) == _GAPS and self.exits % _TRUSTED:
            self.until = 0  # as with `if step % 100 == 0`, which needs no launch to find out
            return 0
        return min(likely if likely > 0 else 1 - 2 * likely, self.size)

    def note_launch(self, count: int, seconds: float) -> None:
        self.since, self.until = self.since + count, self.until and self.until - count
        growth = 2 if self.is_eager else min(self.seconds / seconds, _MOST_GROWTH)
        self.is_growing = count == self.size < _MOST_PASSES and growth >= 2
        if count == self.size or growth < 1:
            self.size = min(max(int(count * growth), 1), _MOST_PASSES)

    def note_exit(self, after: int) -> None:
        self.until, self.is_growing = after, False

    def note_python(self) -> None:
        """Python runs a pass."""
        if self.until == 0:
            self.gaps.extend([self.since] * bool(self.exits))  # the first has begun anywhere
            self.since, self.until, self.exits = 0, None, self.exits + 1
