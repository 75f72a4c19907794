"""One call of a `stridex.jit` function, seen from outside: its arguments taken apart, and its outcome handed back."""

import inspect
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np

from stridex._access.transfer import adopt, peek, to_jax
from stridex._array import Array, view_of, wrap
from stridex._core.dtypes import DType, HostArray, as_dtype, scalar_kind, x64_enabled
from stridex._core.extents import Extents
from stridex._runtime import ledger
from stridex._runtime.ledger import Report, Standing
from stridex._runtime.placement import Placement
from stridex._runtime.precision import is_wide, with_x64
from stridex._runtime.storage import Storage
from stridex._runtime.view import Data, Placeholder, View
from stridex._transforms.adoption import Region, adopt_hosts
from stridex._transforms.graph import Builder, Leaf, Mutable, Node, Packed, Path, Walker
from stridex._transforms.identities import Described, Identities
from stridex._transforms.objects import Slots, Static, fill
from stridex._transforms.references import Held, Packer, Reference, rebuild_extents
from stridex._transforms.rewriter.session import LoopReport
from stridex._transforms.settling import known, settle


class Policy(NamedTuple):
    """What a function's traces have shown about how to pass its arguments."""

    passes_self: bool = False  # the object that a bound method belongs to is an argument, and not captured
    movable: bool = True  # the offsets of views are run-time values
    varying: frozenset[Path] = frozenset()  # numbers in plain objects that the function changes, and so are traced
    fixed: frozenset[Path] = frozenset()  # those that it changes, but needs as Python numbers
    constant_hosts: bool = False  # NumPy arrays in plain objects stay NumPy's, since it needs their values
    texts: frozenset[str] | None = None  # the strings that it gave, while `varying` is on trial
    needed: frozenset[Hashable] = frozenset()  # the nodes of numbers, and the loops, whose values Python needs


class Signature(NamedTuple):
    """What is static about a call's arguments."""

    nodes: tuple[Node, ...]
    roots: tuple[tuple[int | str, int], ...]  # each argument's position or name, and its node
    storages: tuple[Held, ...]


class Change(NamedTuple):
    """What a function has done to one of the caller's objects."""

    target: int
    slots: Slots
    children: tuple[int, ...]
    removed: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Outcome:
    """What is static about a call's results and effects.

    It is hashed by identity: JAX does that between a call and the storing of its results, where no Python may run.
    """

    nodes: tuple[Node, ...]
    result: int
    storages: tuple[Held, ...]  # the new ones
    extents: tuple[tuple[int, Extents], ...]  # the traced ones of the new storages, by their place among those
    written: tuple[int, ...]  # the caller's storages that are written
    read_back: tuple[int, ...]  # those of them that are read after their last write
    changes: tuple[Change, ...]
    stored_leaves: int  # how many leaves belong to the changes; those of the result follow
    flags: tuple[tuple[int, bool], ...]  # the arrays that were made read-only or writeable
    shardings: tuple[Placement, ...]  # asked of the new storages, then of the leaves
    conversions: tuple[tuple[int, DType], ...]  # Python numbers, each with a dtype that it must fit
    changed_numbers: frozenset[Path]
    links: Described  # what each of the new storages may really be, by its number
    reports: tuple[Report, ...]  # what may fail at run time; if anything, the last leaf says what did
    rolls: bool
    loops: tuple[LoopReport, ...]

    @property
    def texts(self) -> frozenset[str]:
        return frozenset(node.value for node in self.nodes if type(node) is Static and isinstance(node.value, str))


class Call(Walker):
    """The arguments of one call. If `abstract`, a `jax.ShapeDtypeStruct` stands for a stridex array."""

    def __init__(
        self,
        args: Sequence[object],
        kwargs: Mapping[str, object],
        static: set[int | str],
        policy: Policy,
        adopts: bool,
        abstract: bool,
        control_flow: Standing | None = None,
    ) -> None:
        super().__init__(Packer(), policy.varying, movable=policy.movable)
        self.adopts, self.abstract, self.constant_hosts = adopts, abstract, policy.constant_hosts
        self.control_flow, self.needed = control_flow, policy.needed
        self.holds_hosts = False  # in plain objects
        self.hosts: list[int] = []
        self.regions: list[Region] = []
        if static:
            static = {name + len(args) if type(name) is int and name < 0 else name for name in static}
        named: list[tuple[int | str, object]] = [*enumerate(args), *kwargs.items()]
        roots = [(name, self._add_declared(name, v) if name in static else self.add(v)) for name, v in named]
        if self.hosts:
            self._adopt_hosts()
        self.storages = self.packer.storages
        self.signature = Signature(tuple(self.nodes), tuple(roots), tuple(map(Held.of, self.storages)))

    def _add_declared(self, name: int | str, value: object) -> int:
        if not isinstance(value, Hashable) or (isinstance(value, Array) and view_of(value).role == "array"):
            raise TypeError(f"static argument {name!r} must be hashable, got {type(value).__name__}")
        if isinstance(value, Array):
            value = peek(view_of(value))[()]
        return self.append(Static(value, declared=True), value)

    def add_number(self, value: object, path: Path) -> int:
        if self.control_flow is not None:
            # Under `grad`, a loop must know how long it can be.
            is_count = isinstance(value, int) and path is None and not self.control_flow.rooted
            if is_count or len(self.nodes) in self.needed:
                return self.append(Static(value), value)
        return super().add_number(value, path)

    def add_array(self, x: Array, number: int | None = None) -> int:
        if self.abstract and isinstance(view := view_of(x), Placeholder):
            return self.add_other(view.leaf)
        return super().add_array(x, number)

    def add_host(self, host: HostArray, path: Path) -> int:
        if not self.adopts and path is not None:
            self.holds_hosts = True
            if self.constant_hosts:
                constant = host.copy()
                constant.flags.writeable = False
                return self.append(Static(constant), host)
        if not self.adopts or isinstance(host, np.ma.MaskedArray):
            return super().add_host(host, path)
        self.hosts.append(self.reserve(host))  # which of them overlap is known only when all have been seen
        return self.hosts[-1]

    def _adopt_hosts(self) -> None:
        arrays, self.regions = adopt_hosts([self.objects[number] for number in self.hosts])
        adopted = {number: arrays[id(self.objects[number])] for number in self.hosts}
        self.known.update({id(x): number for number, x in adopted.items()})
        for number, x in adopted.items():
            self.add_array(x, number)

    def add_other(self, value: object) -> int:
        if not isinstance(value, jax.ShapeDtypeStruct):
            return super().add_other(value)
        if not self.abstract:
            raise TypeError(f"{value} has no values to compute with: pass it to `.lower` or `.eval_shape`")
        if value.weak_type or not isinstance(value.dtype, np.dtype):
            return self.add_leaf(value)  # a Python scalar, or a random key
        as_dtype(value.dtype)
        return self.add_array(wrap(View.of(Storage(value, None, shared=True))))

    def needs_x64(self) -> bool:
        wide = any(is_wide(getattr(value, "dtype", None)) for value in (*self.storages, *self.leaves))
        return wide or any(math.prod(storage.layout.shape) >= 2**31 for storage in self.storages)

    def other_operands(self) -> list[object]:
        """What the program takes after the storages' buffers."""
        leaves = self.leaves
        if self.control_flow is not None and self.control_flow.is_outermost and not x64_enabled():
            with with_x64():  # JAX would narrow a Python number, but passes an array as it is
                leaves = [jax.device_put(np.asarray(x)) if type(x) in (int, float, complex) else x for x in leaves]
        return [*(to_jax(each) if isinstance(each, View) else each for each in self.packer.positions), *leaves]

    def hand_back(
        self,
        outcome: Outcome,
        buffers: list[jax.Array],
        positions: list[jax.Array],
        leaves: Sequence[Any],
        *,
        nested: bool,
    ) -> object:
        """Make the function's changes to the caller's objects, and give its result. The storages are up to date."""
        storages = [
            *self.storages,
            *(h.around(b, shared=nested) for h, b in zip(outcome.storages, buffers, strict=True)),
        ]
        places: list[Data] = [*self.packer.positions, *(adopt(position) for position in positions)]
        regions = {region.storage: region for region in self.regions}
        unpacked = {storages[len(self.storages) + n]: rebuild_extents(each, places) for n, each in outcome.extents}
        for storage, extents in unpacked.items():
            storage.extents = extents if nested else known(extents)

        *leaves, record = leaves if outcome.reports else (*leaves, None)
        identities = Identities(outcome.links, storages, places, nested=nested)

        def make_array(reference: Reference, base: object) -> object:
            x = identities.resolve(reference.rebuild(storages, places))
            x = x if nested else settle(x, unpacked.get(x.storage, ()))
            if x.storage in regions and not x.pins:
                return regions[x.storage].host_view(x)
            if x.role == "number" and not x.is_traced:
                return peek(x).item()
            return wrap(x, base if isinstance(base, Array) else None)

        if outcome.stored_leaves and not any(isinstance(leaf, jax.Array) and scalar_kind(leaf) for leaf in self.leaves):
            leaves = [*map(_as_python, leaves[: outcome.stored_leaves]), *leaves[outcome.stored_leaves :]]
        builder = Builder(outcome.nodes, leaves, make_array, self.objects)
        result = builder.build(outcome.result)
        stored = [builder.build_all(change.children) for change in outcome.changes]
        for region in self.regions:
            if region.storage.version:
                region.write_back()
        for change, values in zip(outcome.changes, stored, strict=True):
            fill(self.objects[change.target], change.slots, values, change.removed)
        for number, writeable in outcome.flags:
            x = self.objects[number]
            (x.flags if isinstance(x, np.ndarray) else view_of(x)).writeable = writeable
        if record is not None:
            ledger.settle(record, outcome.reports)
        return result

    def operand_names(self, function: Callable[..., object]) -> list[str]:
        """What the user calls each of the program's operands, as in `state['u']` and `self.time`."""
        names = self.node_names(function)
        storages: dict[int, str] = {}
        positions: dict[int, str] = {}
        leaves = []
        for number, node in enumerate(self.nodes):
            if type(node) is Leaf:
                leaves.append(names[number])
            elif type(node) is Reference:
                storages.setdefault(node.storage, names[number])
                positions.update({place: f"{names[number]}.offset{k}" for k, place in enumerate(node.places())})
        return [*(found[number] for found in (storages, positions) for number in range(len(found))), *leaves]

    def node_names(self, function: Callable[..., object]) -> dict[int, str]:
        try:
            parameters = inspect.signature(function).parameters.values()
        except ValueError:  # a built-in function
            parameters = {}.values()
        positional = dict(
            enumerate(p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD))
        )
        pending = [
            (number, name if isinstance(name, str) else positional.get(name, f"args[{name - len(positional)}]"))
            for name, number in self.signature.roots
        ]
        names: dict[int, str] = {}
        for number, name in pending:  # which grows as it goes
            if number not in names:
                names[number] = name
                pending += [(child, name + step) for child, step in self._steps(number)]
        return names

    def _steps(self, number: int) -> Iterator[tuple[int, str]]:
        node = self.nodes[number]
        steps: Iterable[str]
        if type(node) is Reference and node.base is not None:
            yield node.base, ".base"
        elif type(node) is Mutable:
            steps = [*(f"[{key!r}]" for key in node.slots.keys or ()), *(f".{name}" for name in node.slots.attributes)]
            yield from zip(node.children, steps, strict=True)
        elif type(node) is Packed:
            steps = [f"[{place}]" for place in range(len(node.children))]
            if node.is_pytree:
                steps = [str(key) for key, _ in jax.tree_util.flatten_one_level_with_keys(self.objects[number])[0]]
            yield from zip(node.children, steps, strict=True)


def _as_python(leaf: Any) -> Any:
    """Arithmetic on Python numbers gives Python numbers."""
    return leaf.item() if scalar_kind(leaf) and not isinstance(leaf, jax.core.Tracer) else leaf
