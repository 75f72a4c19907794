"""The bodies of loops and branches that are being traced, which may write to the storages around them.

While a body is traced, each storage that it touches holds a stand-in. Afterwards the storages are put back, and the
stand-ins of those that were written show where the carry enters.
"""

import contextlib
import copy
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from stridex._core.affine import Affine
from stridex._runtime.tracing import Trace, current_trace


class Scope:
    def __init__(self, parent: Trace, stand_in: Callable[[Any], Any]) -> None:
        outer = innermost()
        self.trace, self.stand_in = current_trace(), stand_in
        # The traces whose storages it may write. One of JAX's own transforms in between ends the chain.
        self.owners: tuple[Trace, ...] = (parent, *outer.owners) if outer and outer.trace is parent else (parent,)
        self.facts: tuple[Affine, ...] = outer.facts if outer else ()  # none of these is negative here
        self.saved: dict[Any, dict[str, Any]] = {}
        self.stand_ins: dict[Any, Any] = {}
        self.written: dict[Any, None] = {}

    def reaches(self, owner: Trace) -> bool:
        return any(owner is each for each in self.owners)

    def assume(self, facts: Iterable[Affine]) -> None:
        self.facts += tuple(facts)

    def take(self, storage: Any, *, varying: bool = False) -> None:
        """Unless it is known to be `varying`, a storage keeps its concrete value or its affine form."""
        storage.leave_host()
        self.saved.setdefault(storage, vars(storage) | {"tracing": storage.tracing})
        storage.tracing = copy.copy(storage.tracing)
        storage.tracing.by_value = False
        if storage.traced or varying:
            self.stand_ins[storage] = self.stand_in(storage.current)
            storage.hold(self.stand_ins[storage], shared=True)
        if varying:
            storage.tracing.form = None

    def misjudged(self) -> list[Any]:
        """The storages that were taken to be constant, and then written."""
        return [s for s in self.written if not self.saved[s].get("traced") or self.saved[s]["tracing"].form is not None]


class _OpenScopes(threading.local):
    scopes: tuple[Scope, ...] = ()


_open = _OpenScopes()


def innermost() -> Scope | None:
    return _open.scopes[-1] if _open.scopes else None


@contextlib.contextmanager
def opened(scope: Scope) -> Iterator[None]:
    outer = _open.scopes
    _open.scopes = (*outer, scope)
    try:
        yield
    finally:
        _open.scopes = outer
        for storage, state in scope.saved.items():
            storage.leave_host()
            vars(storage).clear()
            vars(storage).update(state)


def facts() -> tuple[Affine, ...]:
    return _open.scopes[-1].facts if _open.scopes else ()


def touch(storage: Any) -> None:
    for scope in _open.scopes:
        if storage not in scope.saved and storage.tracing.exact is None and scope.reaches(storage.tracing.owner):
            scope.take(storage)


def version_outside(storage: Any) -> int:
    """The version that a storage had before the bodies that are being traced."""
    saved = (scope.saved[storage] for scope in _open.scopes if storage in scope.saved)
    version: int = next(saved, vars(storage)).get("version", 0)
    return version


def writer_of(owner: Trace) -> Trace:
    """The innermost trace that may write to a storage of `owner`."""
    return next((scope.trace for scope in reversed(_open.scopes) if scope.reaches(owner)), owner)


def admit_write(storage: Any, trace: Trace) -> bool:
    """Whether `trace`, which does not own `storage`, may write to it. If so, the write will be carried out of it."""
    scope = innermost()
    if scope is None or scope.trace is not trace or not scope.reaches(storage.tracing.owner):
        return False
    touch(storage)
    scope.written[storage] = None
    return True
