"""What a call of a `stridex.jit` function has done, and how that is handed back to the caller."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import lax

from stridex._access.transfer import adopt, delivered, peek, to_jax, to_numpy
from stridex._array import Array, view_of, wrap
from stridex._core.affine import Same
from stridex._core.dtypes import SCALAR_ZEROS, DType, HostArray, kind, scalar_kind
from stridex._core.extents import Extents
from stridex._core.rules import ADOPTED
from stridex._runtime import staging
from stridex._runtime.placement import Placement
from stridex._runtime.retyped import in_bytes, seen_as
from stridex._runtime.stopping import Report
from stridex._runtime.storage import Storage
from stridex._runtime.view import Data, View
from stridex._transforms.arguments import JitCall
from stridex._transforms.concretizing import concretize, known
from stridex._transforms.control.flat_state import UNBOUND
from stridex._transforms.effects import Deferred, Early, Sent
from stridex._transforms.graph import Builder, Node, leaves_by_node
from stridex._transforms.identities import Identities, LinkSpecs
from stridex._transforms.objects import Slots, fill
from stridex._transforms.references import Reference, StorageType, rebuild_extents
from stridex._transforms.rewriter.context import LoopReport


class Change(NamedTuple):
    """What a function has done to one of the caller's objects. For a variable there are no `slots`."""

    target: int
    slots: Slots | None
    children: tuple[int, ...]
    removed: tuple[str, ...] = ()

    def make(self, target: Any, values: Sequence[object]) -> None:
        if self.slots is None:
            target.set(values[0] if values else UNBOUND)
        else:
            fill(target, self.slots, values, self.removed)


class ExitState(NamedTuple):
    """The changes to Python's state, if the program stops at one of its first `checks` checks."""

    checks: int
    changes: tuple[Change, ...]
    flags: tuple[tuple[int, bool], ...]  # the arrays that were made read-only or writeable


@dataclass(frozen=True, eq=False)
class Outcome:
    """What is static about a call's results and effects.

    It is hashed by identity: JAX does that between a call and the storing of its results, where no Python may run.
    """

    nodes: tuple[Node, ...]
    result: int
    storages: tuple[StorageType, ...]  # the new ones
    extents: tuple[tuple[int, Extents], ...]  # the traced extents of the new storages, by index
    written: tuple[int, ...]  # the caller's storages that are written
    read_back: tuple[int, ...]  # those of them that are read after their last write
    exits: tuple[ExitState, ...]  # the last is for a call that does not fail
    stored_leaves: int  # how many leaves belong to the changes; those of the result follow
    node_leaves: int  # how many belong to nodes; those of the deferred effects follow
    shardings: tuple[Placement, ...]  # from `out_shardings`: for the new storages, then the leaves
    conversions: tuple[tuple[int, DType], ...]  # Python numbers, each with a dtype that it must fit
    links: LinkSpecs  # what each new storage may alias, by its number
    reports: tuple[Report, ...]  # what may fail at run time; if anything, the last leaf says what did
    doubtful: tuple[Report, ...]  # those of them whose errors may have come from tracing
    early: tuple[tuple[Early, Hashable], ...]  # each with the key of its result
    deferred: tuple[Deferred, ...]  # except those that callbacks send
    guarded: tuple[tuple[Same, bool], ...]  # the subjects of the `ReadSet` that guards the program
    guarded_state: list[Hashable]
    id_guards: tuple[tuple[int, Same], ...]  # objects that must be the same ones, as callbacks hold them
    has_bodies: bool
    loops: tuple[LoopReport, ...]


def effects_of(outcome: Outcome, leaves: Sequence[Any], failure: int, sent: Sequence[Sent]) -> list[Sent]:
    """Those that follow a launch, in their order."""
    reached = [Sent(each, list(leaves[each.leaves or slice(0)])) for each in outcome.deferred if each.happens(failure)]
    return sorted([*sent, *reached], key=lambda each: each.effect.position)


class ResultBuilder(Builder):
    """Builds one launch's result, and applies its changes and effects. The caller's storages are up to date.

    It is part of no cycle, so that a large result is freed as soon as the caller drops it.
    """

    is_recycling = False  # the program can put a later result in the memory of one that the caller has dropped

    def __init__(
        self, call: JitCall, outcome: Outcome, buffers: list[jax.Array], positions: list[jax.Array], leaves: list[Any]
    ) -> None:
        self.call, self.outcome, self.leaves, self.nested = call, outcome, leaves, call.trace is not None
        fresh = [
            held.around(buffer, shared=self.nested) for held, buffer in zip(outcome.storages, buffers, strict=True)
        ]
        self.storages = storages = [*call.storages, *fresh]
        self.places: list[Data] = [*call.positions, *map(adopt, positions)]
        self.unpacked = {fresh[n]: rebuild_extents(each, self.places) for n, each in outcome.extents}
        for storage, extents in self.unpacked.items():
            storage.extents = extents if self.nested else known(extents)
        self.identities = Identities(outcome.links, storages, self.places, nested=self.nested)
        self.hosts: dict[Storage, HostArray] = {}  # the memory of the results that are NumPy's own arrays
        own = leaves[: outcome.node_leaves]
        if outcome.stored_leaves and not any(isinstance(x, jax.Array) and scalar_kind(x) for x in call.leaves):
            own[: outcome.stored_leaves] = map(_as_python, own[: outcome.stored_leaves])
        numbered = leaves_by_node(outcome.nodes, own, len(call.objects)) if own else {}
        super().__init__(outcome.nodes, numbered, call.objects)

    def make_array(self, reference: Reference, base: object) -> object:
        x = self.identities.resolve(named := reference.rebuild(self.storages, self.places))
        is_chosen = x.storage is not named.storage
        unpacked = self.unpacked.get(x.storage.root, ())
        x = x if self.nested else concretize(x, (*unpacked, None) if unpacked and seen_as(x.storage) else unpacked)
        for region in self.call.regions:
            if x.storage.root is region.storage and not x.pins:
                return region.host_view(x, is_chosen=is_chosen and reference.base is None)
        if x.role == "number":
            return lax.full_like(SCALAR_ZEROS[kind(x.dtype)], to_jax(x)) if x.is_traced else peek(x).item()
        rules = self.identities.rules.get(x.storage, reference.rules)
        if rules is ADOPTED and not self.nested:
            return self._as_numpys(x)
        return delivered(wrap(x, base if isinstance(base, Array) else None, rules))

    def _as_numpys(self, x: View) -> object:
        root = x.storage.root
        if x.role != "array":
            return (np.asarray(root.current) if x.is_whole else peek(x))[()]
        if root not in self.hosts:
            others = (node for node in self.outcome.nodes if type(node) is Reference and node.rules is not ADOPTED)
            if root in self.call.storages or any(self.storages[node.storage] is root for node in others):
                return to_numpy(x, None, None)
            self.hosts[root] = staging.handed_out(root.export(), comes_back=self.is_recycling)
        shape, strides, offset = in_bytes(x.storage, x.layout)
        whole = self.hosts[root]
        host = whole if x.is_whole and x.writeable else np.ndarray(shape, x.dtype, whole, offset * all(shape), strides)
        host.flags.writeable = x.writeable
        return host

    def change_state(self, failure: int) -> None:
        """Make the function's changes to the caller's objects, as far as it got before the check `failure`."""
        exits, objects = self.outcome.exits, self.call.objects
        _, changes, flags = next(each for each in exits if each.checks >= failure) if failure else exits[-1]
        stored = [self.build_all(change.children) for change in changes]
        for change, values in zip(changes, stored, strict=True):
            change.make(objects[change.target], values)
        for number, writeable in flags:
            x = objects[number]
            (x.flags if isinstance(x, np.ndarray) else view_of(x)).writeable = writeable

    def perform_effects(self, failure: int, sent: Sequence[Sent]) -> None:
        for effect, leaves, _ in effects_of(self.outcome, self.leaves, failure, sent):
            effect.thunk.perform_late(self.build, leaves)

    def result(self) -> object:
        return self.build(self.outcome.result)


def _as_python(leaf: Any) -> Any:
    """Arithmetic on Python numbers gives Python numbers."""
    return leaf.item() if scalar_kind(leaf) and not isinstance(leaf, jax.core.Tracer) else leaf
