"""Tracing a `stridex.jit` function on copies of its arguments, and packing what it did into an `Outcome`."""

import itertools
from collections.abc import Hashable, Sequence
from typing import Any

import jax

from stridex._access.transfer import adopt, to_jax
from stridex._array import Array, view_of, wrap
from stridex._core.dtypes import DType, HostArray, conversion_watcher, kind
from stridex._core.errors import TraceError
from stridex._core.extents import are_traced
from stridex._runtime import checks, stopping
from stridex._runtime.exact import demand
from stridex._runtime.placement import Placement
from stridex._runtime.trace_state import next_serial
from stridex._transforms import effects
from stridex._transforms.arguments import JitCall
from stridex._transforms.control.either import Either
from stridex._transforms.control.flat_state import UNBOUND, Maybe
from stridex._transforms.control.rows import Rows
from stridex._transforms.copies import Copies, Difference
from stridex._transforms.effects import Deferred, Original, Thunk
from stridex._transforms.environment import JitEnvironment
from stridex._transforms.graph import Composite, Leaf, Path, UserFunction
from stridex._transforms.guards import ReadSet
from stridex._transforms.identities import describe_links
from stridex._transforms.naming import node_names
from stridex._transforms.outcome import Change, ExitState, Outcome
from stridex._transforms.references import Packer, Reference, StorageType, read_only_copy
from stridex._transforms.rewriter import calls, context, source, sourceless
from stridex._transforms.rewriter.branches import defer
from stridex._transforms.rewriter.context import GraphBreak, Retrace, TraceContext
from stridex._transforms.rewriter.standins import AppendOnly
from stridex._transforms.schedule import EarlyResults
from stridex._transforms.snapshot import Snapshot

_MOST_FOR_JAX = 256  # passes that are unrolled to avoid a callback under one of JAX's transforms


class GuardChangedError(TraceError):
    """Guarded code has changed what it reads. It may only have filled a cache, so one more trace is tried."""


def run_body(call: JitCall, results: EarlyResults, operands: Sequence[jax.Array]) -> tuple[object, ...]:
    """The new buffers of the written storages, then (new buffers, positions, leaves, {outcome: None}).

    The outcome is a dictionary's key because JAX stores that in the treedef, and rebuilds it without running Python.
    """
    first, options = next_serial(), call.options
    copies = Copies(call, operands)
    failures = stopping.Failures(rooted=call.trace is None, stop_flag=copies.stop_flag, missing=call.backend.missing)
    env = JitEnvironment(call, copies, failures, results)
    state = TraceContext(env, call.package, call.policy.needed, rolls=options.control_flow)
    state.has_fallback, state.room, state.early = call.has_fallback, call.policy.room, env.schedule.early
    state.is_region, state.speculates = options.region is not None, options.speculates
    walker = _OutcomeWalker(env, state, first)
    failures.on_check, env.on_check = state.on_check, walker.note_exit
    is_checked = options.check_bounds is not False
    watching = conversion_watcher.set(walker.note_conversion)
    try:
        with (
            stopping.keeping(failures if is_checked or failures.rooted else None),
            checks.enabled(is_checked),
            context.opened(state),
            context.formatting(strict=True),
        ):
            with env.monitor.watching():
                env.guard_copies(0)
                result = _result(env, state)
            return walker.pack(result)
    except (Exception, GraphBreak, Retrace) as error:
        if env.is_complete or isinstance(error, effects.ArgumentChangedError):
            raise
        raise Retrace(**getattr(error, "additions", {}), variables=env.variables) from None
    finally:
        conversion_watcher.reset(watching)
        for each in (env.schedule, env, walker, copies):  # they refer to each other, and to the caller's arrays
            vars(each).clear()


def _result(env: JitEnvironment, state: TraceContext) -> object:
    """Call the function. An error that Python would raise too is kept in the call, so earlier writes still land."""
    call, copies, result = env.call, env.copies, None
    if env.has_traced_numbers() and copies.sourceless_globals:
        codes = [x.code for n, x in enumerate(call.nodes) if type(x) is UserFunction and not _has_source(copies, n)]
        if any(map(sourceless.asks_for_types, codes)):
            raise Retrace(needed=[label for number, label in call.labels.items() if type(call.nodes[number]) is Leaf])
    args = [copies.objects[number] for name, number in call.roots if isinstance(name, int)]
    kwargs = {name: copies.objects[number] for name, number in call.roots if isinstance(name, str)}
    call.error, demand.lengths = None, frozenset()
    if call.options.region is None:
        calls.note_replayable(copies.objects[call.function], is_root=True)
    try:
        result = calls.transformed_call(copies.objects[call.function], call.options, args, kwargs)
    except BaseException as error:
        is_left_to_python = state.speculates or (call.has_fallback and error is not state.raised)
        if call.abstract or call.options.check_bounds or is_left_to_python or not state.is_genuine(error):
            raise
        if state.traced_error is not None and state.traced_error[0] is error and env.failures.rooted:
            defer(error)
        else:
            call.error = error
    if not env.is_complete:
        raise Retrace()
    ints = {
        label for number, label in call.labels.items() if type(call.nodes[number]) is Leaf and call.nodes[number].bounds
    }
    if call.trace is None and call.options.adopt and (lengths := ints & demand.lengths - call.policy.lengths):
        raise Retrace(lengths=lengths)
    state.check_host_copies()
    if (changed := state.detached.changed()) is not None:
        raise GraphBreak(f"the function changes {changed}", "Change a copy of it instead", state.rolled_since())
    for check in state.unfinished:
        check()
    # With no stridex arrays, only Python numbers are checked. Unrolling makes them known, which avoids a callback.
    calls_back = not (env.failures.rooted or call.storages) and env.failures.errors_since()
    if calls_back and (loops := set(state.rolled_since(most=_MOST_FOR_JAX)) - state.needed):
        raise Retrace(needed=loops)
    env.schedule.check_escaped()
    if len(env.schedule.early) < len(env.schedule.results):
        raise TraceError("the function made different impure calls when it was traced again with the same arguments")
    return result


def _has_source(copies: Copies, number: int) -> bool:
    return source.is_rewritten(copies.objects[number].__code__)


class _OutcomeWalker(effects.OutwardWalker):
    """Extends the call's graph with the function's result and changes."""

    def __init__(self, env: JitEnvironment, state: TraceContext, first: int) -> None:
        copies = env.copies
        super().__init__(Packer(copies.storages, copies.positions), env.call.package, copies.homes)
        self.env, self.call, self.copies, self.state, self.first = env, env.call, copies, state, first
        self.exits: list[ExitState] = []
        self.last: tuple[dict[int, Difference], Snapshot] | None = None  # what the last exit was made from
        self.conversions: set[tuple[int, DType]] = set()
        self.nodes, self.objects = list(env.call.nodes), list(copies.objects)

    def note_conversion(self, scalar: object, dtype: DType) -> None:
        if id(scalar) in self.copies.known and kind(dtype) in "iu":
            self.conversions.add((self.copies.known[id(scalar)], dtype))

    def note_exit(self) -> None:
        """Record Python's state as the one to leave if a check since the last record fails."""
        if not self.env.is_complete:
            return
        call, copies, count = self.call, self.copies, len(self.env.failures.reports)
        differences = dict(copies.differences())
        arrays = [(n, node, view_of(copies.objects[n])) for n, node in enumerate(call.nodes) if type(node) is Reference]
        flags = tuple((n, x.writeable) for n, node, x in arrays if x.writeable != node.writeable)
        if self.last is not None and _are_same(self.last[0], differences) and not self.last[1].has_changed():
            changes = self.exits[-1].changes
            self.exits = self.exits[: -1 if self.exits[-1].flags == flags else None]
        else:
            self.known = dict(copies.known)
            changes = tuple(
                Change(n, slots, self.add_all(v, None), gone) for n, (slots, v, gone) in differences.items()
            )
            self.last = differences, Snapshot([values for _, values, _ in differences.values()], copies.known)
        self.exits.append(ExitState(count, changes, flags))

    def add(self, value: Any, path: Path = None) -> int:
        if type(value) is Maybe:
            return self.append(Composite(_if_bound, self.add_all(value, None), Maybe), value)
        if type(value) in (Either, Rows) and self.call.trace is not None:
            what = "a value that may be `None`" if type(value) is Either else "a list that a compiled loop fills"
            raise GraphBreak(f"{what} cannot be handed to one of JAX's transforms", "", self.state.rolled_since())
        return super().add(value)

    def _check_detached(self) -> None:
        """The caller must not get two copies of what Python would have had one of."""
        detached, given = self.state.detached, list({id(each): each for each in self.objects}.values())
        families = [family for each in given if (family := detached.family_of(each))] if detached.objects else []
        lists = [each for each in given if type(each) is Rows and each.holds_arrays]
        is_shared = any(first & second for first, second in itertools.combinations(families, 2))
        is_named = any(map(detached.is_frozen, self.packer.storages)) or any(
            id(x) in f for x in lists for f in families
        )
        frozen = list(filter(detached.is_frozen, self.packer.storages))
        is_shared |= len(frozen) > 1 and not detached.items.isdisjoint(frozen)
        if is_shared or any(rows.may_alias or is_named for rows in lists):
            reason = "the function hands back a list or an object that may hold, or be, one that has another name"
            raise GraphBreak(reason, "Use a copy there", self.state.rolled_since())

    def add_array(self, x: Array, path: Path, number: int | None = None) -> int:
        if (exact := view_of(x).storage.tracing.exact) is not None and self.call.trace is None:
            x = wrap(adopt(exact.value, "number"))
        if view_of(x).storage.tracing.serial >= self.first:
            return super().add_array(x, path, number)
        number = self.known[id(x)] = super().add_array(wrap(read_only_copy(view_of(x)), x), path)  # it was captured
        return number

    def add_host(self, host: HostArray, path: Path) -> int:
        if (number := self.copies.host_under(host)) in self.call.labels:  # a view, which must alias the caller's
            raise Retrace(varying=[self.call.labels[number]])
        return super().add_host(host, path)

    def _retrace_if_changed(self) -> None:
        """A constant that the function changes will vary from call to call, so trace it as an operand."""
        call, copies = self.call, self.copies
        hosts = copies.changed_hosts()
        if lost := [number for number in hosts if number not in call.labels]:
            raise copies.lost(lost[0])
        labels = {call.labels[number] for number in hosts} | (
            copies.replaced_constants() if call.trace is None else set()
        )
        if labels - call.policy.varying:
            raise Retrace(varying=labels)

    def _guards(self) -> tuple[tuple[Any, ...], list[Hashable]]:
        env, call = self.env, self.call
        guarded = {key: reads for key, reads in env.guarded.items() if reads.reads_anything}
        changed = self.copies.changed() if guarded else set()
        for (subject, whole), reads in guarded.items():
            name = getattr(subject.value, "__name__", type(subject.value).__name__)
            start = f"code of `{name}` is called by a library or by Python itself, so it is not compiled, and it"
            if ReadSet([(subject, whole)], call.package).state != reads.state:
                raise GuardChangedError(f"{start} changes Python's state; do that in a function that you call directly")
            if (number := self.copies.seen_by(reads, changed)) is not None:
                raise TraceError(f"{start} may read `{node_names(call)[number]}`, which the function changes")
        return tuple(guarded), ReadSet(guarded, call.package).state

    def _deferred(self, leaves: list[Any]) -> list[Deferred]:
        """The deferred effects that no callback sends. Their arrays are appended to `leaves`."""
        found: list[Deferred] = []
        for target in self.copies.objects:
            if type(target) is AppendOnly:
                self.env.schedule.flush(target)
        for effect, values, appends in self.state.deferred:
            if values is not None and appends:
                thunk = Thunk((Original(self.add(values)),), 0, effect.thunk.name)
                found.append(effect._replace(thunk=thunk, position=sum(not each.only for each in found)))
            elif values is not None:
                found.append(effect._replace(leaves=slice(len(leaves), len(leaves) + len(values))))
                leaves += [each.export() for each in values] if effect.only else values
        return found

    def pack(self, result: object) -> tuple[object, ...]:
        call, copies, env, failures = self.call, self.copies, self.env, self.env.failures
        self._retrace_if_changed()
        copies.check_whole()
        guarded, guarded_state = self._guards()
        self.last = None
        self.note_exit()
        stored_leaves, sent, shardings = len(self.leaves), list[Any](), dict[int, Placement]()
        deferred = self._deferred(sent)
        sent += [env.schedule.counter.export()] if env.schedule.counter else []  # so that the callbacks are kept

        def place(x: Any, sharding: Placement) -> None:
            shardings[id(view_of(x).storage if isinstance(x, Array) else x)] = sharding

        root = self.add(result if result is None else call.options.with_shardings(result, place))
        self._check_detached()
        packer, fresh = self.packer, self.packer.storages[len(copies.storages) :]
        extents = tuple((n, packer.describe_extents(s.extents)) for n, s in enumerate(fresh) if are_traced(s.extents))
        links = describe_links(packer, fresh, self.first)
        record = [failures.open().export()] if failures.version else []
        written = tuple(number for number, storage in enumerate(copies.storages) if storage.version)
        leaves, count = [*self.leaves, *sent, *record], len(self.leaves)
        if call.error and not (written or record or self.state.deferred or any(self.exits[-1][1:])):
            raise call.error
        outcome = Outcome(
            nodes=tuple(self.nodes[len(call.nodes) :]),
            result=root,
            storages=tuple(map(StorageType.of, fresh)),
            extents=extents,
            written=written,
            read_back=tuple(
                n for n in written if copies.storages[n].tracing.read_version == copies.storages[n].version
            ),
            exits=tuple(self.exits),
            stored_leaves=0 if call.options.adopt else stored_leaves,
            node_leaves=count,
            shardings=tuple(shardings.get(id(each)) for each in (*fresh, *leaves)),
            conversions=tuple(self.conversions),
            links=links,
            reports=tuple(failures.reports) if record else (),
            doubtful=tuple(self.state.doubtful),
            early=tuple(env.schedule.early),
            deferred=tuple(each._replace(leaves=_moved(each.leaves, count)) for each in deferred),
            guarded=guarded,
            guarded_state=guarded_state,
            id_guards=tuple(env.schedule.id_guards.items()),
            has_bodies=failures.has_bodies,
            loops=self.state.loops(),
        )
        positions: Any = packer.positions[len(copies.positions) :]
        rest = [storage.export() for storage in fresh], list(map(to_jax, positions)), leaves, {outcome: None}
        return *(copies.storages[number].export() for number in written), rest


def _if_bound(parts: Sequence[Any]) -> object:
    return parts[0] if parts[1] else UNBOUND


def _moved(places: slice | None, by: int) -> slice | None:
    return places and slice(places.start + by, places.stop + by)


def _are_same(first: dict[int, Difference], second: dict[int, Difference]) -> bool:
    def outline(differences: dict[int, Difference]) -> object:
        return {n: (slots, list(map(id, values)), gone) for n, (slots, values, gone) in differences.items()}

    return outline(first) == outline(second)
