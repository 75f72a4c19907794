"""One call of a `stridex.jit` function, seen from inside: run it on copies of its arguments, and see what it did."""

import copy
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp

from stridex._access.transfer import adopt, to_jax
from stridex._array import Array, view_of, wrap
from stridex._compute.numbers import make as make_number
from stridex._core.dtypes import DType, conversion_watcher, kind, scalar_kind
from stridex._core.errors import lost_change
from stridex._core.extents import are_traced
from stridex._functions.calling import is_array
from stridex._runtime.exact import Exact
from stridex._runtime.ledger import Ledger, Standing, keeping
from stridex._runtime.placement import Placement
from stridex._runtime.storage import next_serial
from stridex._transforms.arguments import Change, Outcome, Signature
from stridex._transforms.control.bodies import as_dtype
from stridex._transforms.graph import Builder, Leaf, Mutable, Packed, Path, Walker, open_pytree
from stridex._transforms.identities import describe_links
from stridex._transforms.objects import NUMBERS, Slots, Static, contents, differ, is_plain
from stridex._transforms.references import Held, Packer, Reference, read_only_copy
from stridex._transforms.rewriter import entry
from stridex._transforms.rewriter.session import LoopReport
from stridex._transforms.snapshot import Snapshot

_ABSENT = object()
_STORED: Path = ("stored",)  # a Python number that is stored in an argument stays one


class Blueprint(NamedTuple):
    """All that it takes to trace one signature. It holds none of the call's arrays."""

    function: Callable[..., object]
    signature: Signature
    names: dict[int, str]
    positions: int
    scalars: frozenset[int]  # the nodes of numbers that arrive as stridex arrays
    numbers: dict[Path, list[Static]]
    out_shardings: object
    standing: Standing
    needed: frozenset[Hashable] | None  # None without `control_flow`


def run_body(blueprint: Blueprint, operands: Sequence[jax.Array]) -> tuple[object, ...]:
    """The new buffers of the written storages, then (new buffers, positions, leaves, {outcome: None}).

    The outcome rides on a dictionary's key because JAX keeps that with each trace, and rebuilds it without Python.
    """
    frame = _Frame(blueprint, operands)
    args = [frame.given[number] for name, number in blueprint.signature.roots if isinstance(name, int)]
    kwargs = {name: frame.given[number] for name, number in blueprint.signature.roots if isinstance(name, str)}
    watching = conversion_watcher.set(frame.note_conversion)
    with keeping(blueprint.standing) as ledger:
        try:
            if blueprint.needed is None:
                result, loops = blueprint.function(*args, **kwargs), tuple[LoopReport, ...]()
            else:
                result, loops = entry.run(blueprint.function, args, kwargs, blueprint.needed)
        finally:
            conversion_watcher.reset(watching)
        return frame.pack(result, ledger, loops)


class _Frame:
    """The objects that the function is given, and what they held when it started."""

    def __init__(self, blueprint: Blueprint, operands: Sequence[jax.Array]) -> None:
        self.blueprint, self.nodes = blueprint, blueprint.signature.nodes
        self.first = next_serial()
        remaining = iter(operands)
        self.storages = [held.around(next(remaining), shared=True) for held in blueprint.signature.storages]
        self.positions = [adopt(next(remaining)) for _ in range(blueprint.positions)]
        numbers = [number for number, node in enumerate(self.nodes) if type(node) is Leaf]
        leaves = [self._as_scalar(next(remaining), n) if n in blueprint.scalars else next(remaining) for n in numbers]
        builder = Builder(self.nodes, leaves, self._make_array)
        self.given = builder.build_all(range(len(self.nodes)))
        self.known = {id(value): number for number, value in enumerate(self.given)}
        self.before = {
            n: contents(self.given[n]) for n, node in enumerate(self.nodes) if type(node) in (Mutable, Packed)
        }
        self.watches = {n: self._watch(n) for n, node in enumerate(self.nodes) if type(node) is Static}
        self.parts = {
            n: self._own_parts(n) for n, node in enumerate(self.nodes) if type(node) is Packed and node.is_pytree
        }
        self.conversions: set[tuple[int, DType]] = set()

    def _as_scalar(self, tracer: jax.Array, number: int) -> Array:
        node = self.nodes[number]
        is_number = scalar_kind(tracer) or (isinstance(node, Leaf) and isinstance(node.dtype, type))
        if not is_number or self.blueprint.needed is None:
            return wrap(adopt(tracer, "number" if is_number else "scalar"))
        return wrap(make_number(Exact(as_dtype(tracer, tracer.dtype), frozenset([number]))))

    def _make_array(self, reference: Reference, base: Array | None) -> Array:
        return wrap(reference.rebuild(self.storages, self.positions), base)

    def note_conversion(self, scalar: object, dtype: DType) -> None:
        if id(scalar) in self.known and kind(dtype) in "iu":
            self.conversions.add((self.known[id(scalar)], dtype))

    def _watch(self, number: int) -> Callable[[], bool]:
        """A test for changes that cannot be handed back, to an argument that is opaque or declared static."""
        node, value = self.nodes[number], self.given[number]
        watched = isinstance(node, Static) and (node.watched or is_plain(type(value)))
        return Snapshot(value if watched else None).state_changed

    def _own_parts(self, number: int) -> dict[str, Snapshot]:
        """What a pytree node's attributes hold beside its children, such as a list that it has put them in."""
        slots, values = self.before[number]
        attributes = zip(slots.attributes, values[len(slots.keys or ()) :], strict=True)
        return {name: Snapshot(value, self.known) for name, value in attributes}

    def _lost(self, number: int) -> Exception:
        return lost_change(f"`{self.blueprint.names[number]}`, a {type(self.given[number]).__name__}")

    def _change(self, number: int, walker: Walker) -> Change | None:
        holder, node, (old_slots, old) = self.given[number], self.nodes[number], self.before[number]
        slots, values = contents(holder)
        count, old_count = len(slots.keys or ()), len(old_slots.keys or ())
        items_changed = slots.keys != old_slots.keys or any(map(differ, old[:count], values))
        had = dict(zip(old_slots.attributes, old[old_count:], strict=True))
        has = dict(zip(slots.attributes, values[count:], strict=True))
        deep = {name for name, snapshot in self.parts.get(number, {}).items() if snapshot.anything_changed()}
        changed = {name: value for name, value in has.items() if name in deep or differ(had.get(name, _ABSENT), value)}
        removed = tuple(name for name in had if name not in has)
        if not (items_changed or changed or removed):
            return None
        if isinstance(node, Packed) and node.is_pytree:
            # What a pytree leaves out when it is flattened did not come from the caller.
            children, treedef = open_pytree(holder)
            counted = any(isinstance(had.get(name), NUMBERS) and id(had[name]) not in self.known for name in changed)
            unseen = deep and not any(map(differ, children, [self.given[child] for child in node.children]))
            if treedef == node.maker and (counted or unseen):
                raise self._lost(number)
        slots = Slots(slots.keys if items_changed else None, tuple(changed))
        stored = [*(values[:count] if items_changed else ()), *changed.values()]
        return Change(number, slots, walker.add_slots(type(holder), slots, stored, _STORED), removed)

    def _changed_numbers(self) -> frozenset[Path]:
        walker = Walker(Packer())
        for _, number in self.blueprint.signature.roots:
            if type(self.nodes[number]) is not Static:
                walker.add(self.given[number])
        after = {
            path: [Static(v) if isinstance(v, NUMBERS) else None for v in found]
            for path, found in walker.numbers.items()
        }
        return frozenset(path for path, before in self.blueprint.numbers.items() if after.get(path, before) != before)

    def pack(self, result: object, ledger: Ledger, loops: tuple[LoopReport, ...]) -> tuple[object, ...]:
        for number, has_changed in self.watches.items():
            if has_changed():
                raise self._lost(number)
        walker = _ResultWalker(self)
        changes = tuple(filter(None, (self._change(number, walker) for number in self.before)))
        stored_leaves = len(walker.leaves)
        shardings: dict[int, Placement] = {}
        root = walker.add_result(_with_shardings(result, self.blueprint.out_shardings, shardings))
        packer, fresh = walker.packer, walker.packer.storages[len(self.storages) :]
        extents = tuple((n, packer.describe_extents(s.extents)) for n, s in enumerate(fresh) if are_traced(s.extents))
        links = describe_links(packer, fresh, self.first)
        record = [ledger.open().export()] if ledger.may_fail else []
        positions = packer.positions[len(self.positions) :]
        written = tuple(number for number, storage in enumerate(self.storages) if storage.version)
        arrays = [(n, node, view_of(self.given[n])) for n, node in enumerate(self.nodes) if type(node) is Reference]
        for number, node, x in arrays:
            if x.full.shape != node.layout.shape:
                raise lost_change(f"the shape of `{self.blueprint.names[number]}`")
        outcome = Outcome(
            nodes=tuple(walker.nodes[len(self.nodes) :]),
            result=root,
            storages=tuple(map(Held.of, fresh)),
            extents=extents,
            written=written,
            read_back=tuple(n for n in written if self.storages[n].read_version == self.storages[n].version),
            changes=changes,
            stored_leaves=stored_leaves,
            flags=tuple((n, x.writeable) for n, node, x in arrays if x.writeable != node.writeable),
            shardings=tuple(shardings.get(id(each)) for each in (*fresh, *walker.leaves, *record)),
            conversions=tuple(self.conversions),
            changed_numbers=self._changed_numbers() if changes else frozenset(),
            links=links,
            reports=tuple(ledger.reports) if record else (),
            rolls=ledger.consulted,
            loops=loops,
        )
        leaves = [*walker.leaves, *record]
        rest = [storage.export() for storage in fresh], list(map(to_jax, positions)), leaves, {outcome: None}  # type: ignore[arg-type]
        return *(self.storages[number].export() for number in written), rest


class _ResultWalker(Walker):
    """Goes on from the arguments' nodes."""

    def __init__(self, frame: _Frame) -> None:
        super().__init__(Packer(frame.storages, frame.positions))
        self.first, self.keeps_numbers = frame.first, frame.blueprint.needed is not None
        self.is_outermost = frame.blueprint.standing.is_outermost
        self.nodes, self.objects, self.known = list(frame.nodes), list(frame.given), dict(frame.known)

    def add_result(self, result: object) -> int:
        """As under `jax.jit`, a number or a NumPy array that is returned comes back as a JAX array."""
        self.known = {
            key: number
            for key, number in self.known.items()
            if type(self.nodes[number]) is not Leaf or isinstance(self.objects[number], Array)
        }
        return self.add(result)

    def add_number(self, value: object, path: Path) -> int:
        return self.append(Static(value), value) if self.keeps_numbers else super().add_number(value, path)

    def add_array(self, x: Array, number: int | None = None) -> int:
        if (exact := view_of(x).storage.exact) is not None and self.is_outermost:
            x = wrap(adopt(exact.value, "number"))
        if view_of(x).storage.serial >= self.first:
            return super().add_array(x, number)
        number = self.known[id(x)] = super().add_array(wrap(read_only_copy(view_of(x))))  # it was captured
        return number


def _with_shardings(result: object, prefix: object, shardings: dict[int, Placement]) -> object:
    """`result`, with a copy for each array that `prefix` gives a sharding. Those go into `shardings`, by id."""

    def sharded(sharding: Placement, leaf: object) -> Array | jax.Array:
        fresh = copy.copy(leaf) if isinstance(leaf, Array) else jnp.array(leaf)
        shardings[id(view_of(fresh).storage if isinstance(fresh, Array) else fresh)] = sharding
        return fresh

    def below(sharding: Placement, tree: object) -> object:
        if sharding is None:
            return tree
        return jax.tree.map(lambda leaf: sharded(sharding, leaf), tree, is_leaf=is_array)

    return jax.tree.map(below, prefix, result, is_leaf=lambda node: node is None)
