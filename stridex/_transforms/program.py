"""One traced signature of a `stridex.jit` function: a pure function of buffers, and its twin for eager calls."""

import weakref
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import jax

from stridex._array import Array
from stridex._ops.transfer import adopt, keep_scalar, materialize
from stridex._runtime.placement import common_placement
from stridex._runtime.storage import Storage, View, next_serial
from stridex._runtime.tracing import reporting_reads
from stridex._transforms.references import Packer, Reference, rebuild

# The version that each captured storage had when it was read.
Captures = weakref.WeakKeyDictionary[Storage, int]


class Call(NamedTuple):
    """What is static about a call's arguments."""

    tree: Any
    leaves: tuple[Any, ...]  # for an Array its number; for anything else its shape and type
    references: tuple[Reference, ...]
    statics: tuple[tuple[int | str, type, Any], ...]


class Outcome(NamedTuple):
    """What is static about a call's results."""

    written: tuple[int, ...]  # the storages that the function writes
    tree: Any
    leaves: tuple[int | None, ...]  # for an Array its number, counting the arguments first
    references: tuple[Reference, ...]


def is_array(leaf: Any) -> bool:
    return isinstance(leaf, Array)


class Program:
    """`pure` takes (buffers, positions, other leaves) to {outcome: (written, new buffers, positions, other leaves)}.

    The outcome rides on a dictionary's key because JAX keeps that with each trace, and rebuilds it without Python.
    """

    def __init__(
        self, function: Callable[..., Any], call: Call, captures: Captures, storages: Sequence[Storage], rest: Any
    ) -> None:
        def pure(buffers: list[Any], positions: list[Any], others: list[Any]) -> dict[Outcome, Any]:
            first = next_serial()

            def record(storage: Storage) -> None:
                if storage.serial < first or not storage.traced:  # a constant made here may be kept, and written later
                    captures.setdefault(storage, storage.version)

            with reporting_reads(record):
                result = _run(function, call, first, buffers, positions, others)
            for storage in list(captures):
                if storage.serial >= first and storage.traced:
                    del captures[storage]
            return result

        self.name = pure.__name__ = pure.__qualname__ = getattr(function, "__name__", "function")
        self.pure = jax.jit(pure)
        self.placements = [storage.placement for storage in storages]
        self.mesh = common_placement(self.placements)
        traced = self.pure.trace(self.buffers(storages), *rest)
        (outcome,) = traced.out_info
        self.written: tuple[int, ...] = outcome.written
        self.may_fail = bool(
            traced.jaxpr.effects
        )  # a bounds check or other callback: a failure would destroy a donation
        self.warm = False

    def buffers(self, storages: Sequence[Storage]) -> list[Any]:
        return [storage.buffer_on(self.mesh) for storage in storages]

    @cached_property
    def eager(self) -> Callable[..., Any]:
        """Takes the written buffers apart, and returns their successors, then what `pure` does without them."""
        pure, written = self.pure, self.written

        def call(targets: list[Any], buffers: list[Any], *rest: Any) -> tuple[Any, ...]:
            buffers = [targets[written.index(n)] if n in written else b for n, b in enumerate(buffers)]
            ((outcome, (new, *results)),) = pure(buffers, *rest).items()
            successors = [new.pop(number, buffers[number]) for number in written]
            return (*successors, {outcome: (new, *results)})

        call.__name__ = call.__qualname__ = self.name
        shardings = [self.placements[number] for number in written]
        options: dict[str, Any] = {"out_shardings": (*shardings, None)} if any(shardings) else {}
        return jax.jit(call, donate_argnums=() if self.may_fail else 0, keep_unused=True, **options)


def _run(
    function: Callable[..., Any], call: Call, first: int, buffers: list[Any], positions: list[Any], others: list[Any]
) -> dict[Outcome, Any]:
    storages = [adopt(View, buffer)._storage for buffer in buffers]
    given = rebuild(call.references, storages, positions, {})
    remaining = iter(others)
    args, kwargs = call.tree.unflatten([given[leaf] if type(leaf) is int else next(remaining) for leaf in call.leaves])
    for name, _, value in call.statics:
        (args if type(name) is int else kwargs)[name] = value
    leaves, tree = jax.tree.flatten(function(*args, **kwargs), is_leaf=is_array)

    numbers = {id(x): number for number, x in enumerate(given)}
    users = Counter(x._storage for x in {id(x): x for x in leaves if is_array(x)}.values())
    packer = Packer(storages)
    for x in leaves:
        if is_array(x) and id(x) not in numbers:
            # Nobody can tell a lone view of a temporary from a copy, and the copy lets XLA drop the rest.
            alone = x._storage not in storages and users[x._storage] == 1 and not x._is_whole()
            captured = x._storage.serial < first  # it cannot be aliased, so its copy must refuse writes
            numbers[id(x)] = len(given) + packer.add(_detach(x, not captured) if alone or captured else x)
    written = {number: storage.export() for number, storage in enumerate(storages) if storage.version}
    outcome = Outcome(
        tuple(written), tree, tuple(numbers[id(x)] if is_array(x) else None for x in leaves), tuple(packer.references)
    )
    fresh = [storage.export() for storage in packer.storages[len(storages) :]]
    return {outcome: (written, fresh, packer.positions, [leaf for leaf in leaves if not is_array(leaf)])}


def _detach(x: Array, writeable: bool) -> Array:
    copy = keep_scalar(x, materialize(x))
    copy._writeable = writeable and x._writeable
    return copy
