"""The launch of a warm program that only takes arrays and numbers, writes to arrays, and gives new ones.

It is to `Program.run` what a plan is to an eager call: all that need not be done is ruled out once, beforehand.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from stridex._array import wrap
from stridex._core.layout import contiguous
from stridex._core.rules import ADOPTED
from stridex._runtime import interrupts, staging
from stridex._runtime.launch import Executable
from stridex._runtime.storage import Storage
from stridex._runtime.view import View
from stridex._transforms.adoption import may_be_shared, write_changes
from stridex._transforms.arguments import JitCall, as_bits
from stridex._transforms.fast_path import CallMatcher, Match
from stridex._transforms.graph import Composite, Leaf, Variable
from stridex._transforms.objects import Static
from stridex._transforms.outcome import Outcome
from stridex._transforms.program import AbandonedError, Launch, Program, UntracedError, run_traced
from stridex._transforms.references import Reference

Maker = Callable[[list[Any], Sequence[Any]], Any]  # of a result, from the call's objects and the program's results

DECLINED = object()  # nothing has happened, and the call must go the long way


class _IndirectError(Exception):
    """A result needs more than a `Maker`."""


class DirectLaunch:
    def __init__(self, program: Program, matcher: CallMatcher, call: JitCall) -> None:
        self.program, self.outcome = program, program.outcome
        self.make = _Makers(call, self.outcome).of(self.outcome.result)
        self.leaves = [(number, call.sends_bits(type(call.objects[number]))) for number in matcher.leaves]
        hosts = [place for _, place in matcher.hosts]
        self.reads_hosts, self.ours = bool(hosts), [place for place in range(len(call.storages)) if place not in hosts]
        self.written_hosts = [place for place in self.outcome.written if place in hosts]
        donating = program.donating_executable()
        self.executable = Executable(donating.function) if self.written_hosts else donating
        self.may_start_again = call.has_fallback and not program.writes_in_place

    @classmethod
    def of(cls, program: Program, matcher: CallMatcher, call: JitCall) -> "DirectLaunch | None":
        outcome, hosts = program.outcome, {place for _, place in matcher.hosts}
        more = (
            outcome.deferred,
            outcome.extents,
            outcome.links,
            outcome.conversions,
            program.mesh,
            program.large.sizes,
            call.error,
        )
        if any(more) or program.changes_objects or program.may_fill_up or not program.donates():
            return None
        is_small = all(region.memory.nbytes < staging.LARGE and region.memory.dtype.isnative for region in call.regions)
        if not is_small or not (hosts.issuperset(outcome.written) or hosts.isdisjoint(outcome.written)):
            return None
        try:
            return cls(program, matcher, call)
        except _IndirectError:
            return None

    def __call__(self, match: Match) -> Any:
        objects, storages = match
        for place in self.ours:
            if storages[place].sharers:
                return DECLINED
        operands, outcome, program, launch = storages.copy(), self.outcome, self.program, None
        for place in self.written_hosts:
            operands[place] = storages[place].copy()
        for number, sends_bits in self.leaves:
            operands.append(as_bits(objects[number]) if sends_bits else objects[number])
        if program.may_be_stopped:
            operands.append(interrupts.stop_flag())
        try:
            *written, results = run_traced(self.executable, operands)
        except Exception as error:
            if type(error) is UntracedError or self.may_start_again:
                return DECLINED
            raise
        (outcome,) = results[3]  # another trace of the function has reports of its own
        if outcome.reports:
            try:
                launch = Launch(program.options, may_start_again=self.may_start_again)
                launch.read(results[2][-1], outcome, may_be_stopped=program.may_be_stopped)
            except Exception as error:
                raise AbandonedError(error) if self.may_start_again else error from None
        if written:
            targets = [storages[place] for place in self.written_hosts]
            before = [operands[place] for place in self.written_hosts] if any(map(may_be_shared, targets)) else ()
            write_changes(targets, list(map(np.asarray, written)), before)
        elif self.reads_hosts and launch is None:  # XLA reads late, and the caller is about to have its arrays back
            last = [*results[0], *results[2]] or [storages[place].buffer for place in outcome.written]
            for buffer in last:
                buffer.block_until_ready()
        if launch is not None and launch.error is not None:
            raise launch.error
        return self.make(objects, results)


class _Makers:
    def __init__(self, call: JitCall, outcome: Outcome) -> None:
        self.call, self.outcome, self.seen = call, outcome, set[int]()

    def of(self, number: int) -> Maker:
        call, nodes = self.call, self.outcome.nodes
        if number < len(call.nodes) and type(call.nodes[number]) is not Variable:
            return lambda objects, _: objects[number]
        match nodes[place := number - len(call.nodes)]:
            case Static() as static:
                return lambda *_: static.value
            case Leaf():
                rank = sum(type(each) is Leaf for each in nodes[:place])
                return lambda _, results: results[2][rank]
            case Composite() as node if node.cls is tuple and node.maker is tuple:
                parts = list(map(self.of, node.children))
                return lambda objects, results: tuple([part(objects, results) for part in parts])
            case Reference() as node if node.storage >= len(call.storages) and node.storage not in self.seen:
                self.seen.add(node.storage)
                return self._array(node, node.storage - len(call.storages))
        raise _IndirectError

    def _array(self, node: Reference, place: int) -> Maker:
        shape, dtype, extents = self.outcome.storages[place]
        if node.layout != contiguous(shape) or node.pins or node.extents or node.seen_as or extents:
            raise _IndirectError
        if node.role == "number":
            return lambda _, results: np.asarray(results[0][place]).item()
        if node.role == "scalar" and node.rules.are_numpys:
            return lambda _, results: np.asarray(results[0][place])[()]
        if not node.writeable or node.base is not None:
            raise _IndirectError
        if node.rules is ADOPTED:
            return lambda _, results: staging.handed_out(results[0][place])
        model, role, rules = Storage(jax.ShapeDtypeStruct(shape, dtype), None, shared=True), node.role, node.rules

        def array(_: object, results: Sequence[Any]) -> Any:
            buffer = results[0][place]
            storage = Storage(buffer, None, shared=False) if buffer.committed else model.alike(buffer)
            return wrap(View(storage, model.layout, (), True, role), None, rules)

        return array
