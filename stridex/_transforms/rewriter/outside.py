"""Watching what outlives a call or a body. A change to it would happen once, while tracing, so it is undone."""

import random
from types import FunctionType

import numpy as np

from stridex._core.errors import lost_change
from stridex._transforms.control.pictures import UNBOUND
from stridex._transforms.objects import differ
from stridex._transforms.rewriter.library import package_of
from stridex._transforms.rewriter.places import Place, cells_of
from stridex._transforms.rewriter.source import nested_code
from stridex._transforms.snapshot import Snapshot

# What `np.random.rand` and `random.random` draw from.
_SHARED_GENERATORS = tuple(getattr(function, "__self__", None) for function in (np.random.rand, random.random))


class Outside:
    def __init__(self) -> None:
        self.functions: set[FunctionType] = set()
        self.snapshots: dict[int, tuple[str, Snapshot]] = {}
        self.bindings: list[tuple[Place, object]] = []

    def watch_function(self, function: FunctionType) -> None:
        """The globals that it names, and its closure."""
        if function not in self.functions:
            self.functions.add(function)
            names = function.__globals__
            used = [name for code in nested_code(function.__code__) for name in code.co_names]
            places = [Place(names, "item", name) for name in used if name in names]
            for place in (*places, *[Place(cell, "cell", name) for name, cell in cells_of(function).items()]):
                self.bindings.append((place, value := place.get()))
                self.watch(value, f"`{place.key}`")

    def watch_generator(self, value: object) -> None:
        if any(value is shared for shared in _SHARED_GENERATORS):
            self.watch(value, "a global random generator")

    def watch(self, value: object, name: str) -> None:
        if id(value) not in self.snapshots and value is not UNBOUND:
            self.snapshots[id(value)] = name, Snapshot(value)

    def undo(self) -> Exception | None:
        """The error for the first change, if there is any."""
        rebound = [(place, old) for place, old in reversed(self.bindings) if differ(old, place.get())]
        changed = [(name, snapshot) for name, snapshot in self.snapshots.values() if snapshot.state_changed()]
        for place, old in rebound:
            place.set(old)
        for _, snapshot in reversed(changed):
            snapshot.restore()
        names = [*(f"`{place.key}`" for place, _ in rebound), *(name for name, _ in changed)]
        return lost_change(f"{names[0]}, from outside its arguments") if names else None


class Surroundings:
    """What the user's `bodies` can reach. Operators and libraries run as they are, so a change shows only later."""

    def __init__(self, *bodies: object) -> None:
        self.bindings: dict[Place, object] = {}
        pending = list(bodies)
        for body in pending:  # which grows as it goes
            if isinstance(body, FunctionType) and package_of(body) not in ("stridex", "jax", "numpy"):
                for name, cell in cells_of(body).items():
                    if (place := Place(cell, "cell", name)) not in self.bindings:
                        pending.append(self.bindings.setdefault(place, place.get()))
        self.snapshot = Snapshot(list(self.bindings.values()))

    def undo(self) -> bool:
        """Whether anything had changed."""
        rebound = [(place, old) for place, old in self.bindings.items() if differ(old, place.get())]
        for place, old in rebound:
            place.set(old)
        if changed := self.snapshot.state_changed():
            self.snapshot.restore()
        return changed or bool(rebound)
