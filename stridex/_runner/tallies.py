"""What has been measured of a site, and the states that it goes through."""

import dataclasses
import enum
from typing import NamedTuple


class State(enum.Enum):
    WATCHED = enum.auto()
    COMPILING = enum.auto()  # in another thread, while Python goes on
    COMPILED = enum.auto()
    RESTING = enum.auto()  # it has a program, but Python has its turn
    REFUSED = enum.auto()


class Reading(NamedTuple):
    """A site's counters at some moment. A unit is a pass of a loop, or one run of other statements."""

    clock: float
    python: float  # sampled seconds
    launching: float  # seconds in its hook
    units: int
    runs: int  # of a loop

    def since(self, earlier: "Reading") -> "Reading":
        return Reading(*[now - then for now, then in zip(self, earlier, strict=True)])  # type: ignore[arg-type]


@dataclasses.dataclass
class Tally:
    python: float = 0.0  # sampled seconds outside its own hook
    heat: float = 0.0  # those of them that compiling could have saved
    launching: float = 0.0
    before: float = 0.0  # seconds for a unit in Python
    per_run: float = 0.0  # seconds that one launch could cover
    after: float = 0.0  # seconds for a unit while it is compiled, with Python's share
    launches: int = 0
    compiled_units: int = 0
    exits: int = 0
    misses: int = 0  # times that no program suited the variables
    compilations: int = 0
    preparing: float = 0.0  # seconds for which the program has waited
    reason: str = ""  # why it is in Python
    exit_reason: str = ""  # of the latest side exit
