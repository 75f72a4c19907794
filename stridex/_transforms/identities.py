"""Arrays whose identity depends on traced conditions, as they cross the boundary of `stridex.jit`."""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp

from stridex._access import links
from stridex._access.transfer import adopt, peek, to_jax
from stridex._core.errors import TraceError
from stridex._runtime.storage import Storage
from stridex._runtime.view import Data, View, hosted
from stridex._transforms.references import Packer, Reference, read_only_copy
from stridex._transforms.settling import settle


class LooseLink(NamedTuple):
    flag: int  # the number of a position
    view: Reference | None  # None for one that the caller cannot be given: it was captured, or strides cannot tell it


def describe_links(
    packer: Packer, fresh: Sequence[Storage], first: int
) -> tuple[tuple[int, tuple[LooseLink, ...]], ...]:
    """For each new storage, the caller's arrays and the other results that it may be. Captured ones precede `first`."""
    described, given = [], len(packer.storages) - len(fresh)
    for number, storage in enumerate(fresh, given):
        found = []
        for flag, home, view in list(links.candidates(View(storage, storage.layout), lambda s: s.serial >= first))[1:]:
            if home in packer.storages or home.serial < first:
                reference = packer.describe(view, None, movable=False) if view and home in packer.storages else None
                found.append(LooseLink(packer.add_position(adopt(jnp.asarray(flag))), reference))
        described += [(number, tuple(found))] if found else []
    return tuple(described)


class Identities:
    """Outside every trace the flags are known, so a result becomes the view that it is. Inside, it is linked again."""

    def __init__(
        self,
        described: Sequence[tuple[int, Sequence[LooseLink]]],
        storages: Sequence[Storage],
        positions: Sequence[Data],
        *,
        nested: bool,
    ) -> None:
        self.targets: dict[Storage, View | None] = {}
        for number, loose in described:
            found = [(hosted(positions[flag]), view and view.rebuild(storages, positions)) for flag, view in loose]
            if nested:
                links.attach(storages[number], [links.Link(to_jax(flag), view) for flag, view in found if view])
            elif chosen := [view for flag, view in found if peek(flag)]:
                self.targets[storages[number]] = chosen[0] and settle(chosen[0])

    def resolve(self, x: View) -> View:
        if x.storage not in self.targets or x.extents:
            return x
        target = self.targets[x.storage]
        found = target and links.seen_through(x, target)
        return read_only_copy(settle(x)) if found is None else self.resolve(found)


def check_unlinked(targets: Sequence[Storage], given: Sequence[Storage]) -> None:
    """A function gets each storage on its own, so it would not see a write to one in another that mirrors it."""
    if any(storage.mirror for storage in given):
        for target in targets:
            if any(other is not target and links.are_linked(target, other) for other in given):
                raise TraceError(
                    "two arguments of a stridex.jit function may be one array, by a traced condition, and it writes "
                    "to one of them; call the function without stridex.jit here"
                )
