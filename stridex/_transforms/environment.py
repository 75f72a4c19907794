"""The `Environment` of a `stridex.jit` trace: its copies of the caller's objects, its guards and its effects."""

from collections.abc import Callable
from functools import singledispatchmethod
from types import FunctionType
from typing import Any

import jax
import numpy as np

from stridex._array import Array, rules_of, view_of
from stridex._core.affine import Same
from stridex._core.rules import ADOPTED
from stridex._runtime import stopping
from stridex._transforms.arguments import JitCall
from stridex._transforms.copies import Copies
from stridex._transforms.graph import Composite, Host, Leaf, Mutable
from stridex._transforms.guards import ReadSet
from stridex._transforms.monitor import EffectMonitor, referents
from stridex._transforms.objects import Static, is_plain
from stridex._transforms.packages import is_users
from stridex._transforms.places import Place
from stridex._transforms.rewriter import builtin, context, library
from stridex._transforms.rewriter.context import Effect, Retrace
from stridex._transforms.schedule import EarlyResults, Schedule
from stridex._transforms.snapshot import Snapshot

_HELD = "a function that a library holds"
_WITH_A_CACHE = (library.CACHED, type(jax.jit(len)))


class JitEnvironment:
    replays_effects = True

    def __init__(self, call: JitCall, copies: Copies, failures: stopping.Failures, results: EarlyResults) -> None:
        self.call, self.copies, self.failures = call, copies, failures
        self.schedule = Schedule(call, copies, failures, results, self._catch_up)
        self.variables: list[tuple[Same, str]] = []  # those found while tracing, which the call's graph lacked
        self.is_complete = True  # the call's graph had everything that the function has read
        self.guarded: dict[tuple[Same, bool], ReadSet] = {}
        self.on_check: Callable[[], None] = lambda: None
        self.monitor = EffectMonitor(call.package)

    def guard_copies(self, first: int) -> None:
        """Guard the methods that no hook sees called: special ones, and any if a function has no source."""
        nodes, whole = self.call.nodes[first:], bool(self.copies.sourceless_globals)
        classes = [node.cls for node in nodes if type(node) in (Mutable, Composite)]
        copied = {node.children[0] for node in nodes if type(node) is Composite and node.cls is FunctionType}
        values = [node.value for n, node in enumerate(nodes, first) if type(node) is Static and n not in copied]
        fixed = [node.maker.node_data() for node in nodes if type(node) is Composite and node.is_pytree]
        for value in Snapshot(fixed).values():  # a pytree holds these as they are
            if is_plain(type(value)) and is_users(type(value), self.call.package):
                self.guard(value, whole=True)
            self._guard_functions_in(value)
        for value in values:
            if is_users(type(value), self.call.package):
                self.guard(value, whole=isinstance(value, type))
            if type(value) is not FunctionType or not is_users(value, self.call.package):
                self._guard_functions_in(value)
        for cls in dict.fromkeys([*classes, *(each for each in values if whole and isinstance(each, type))]):
            if is_users(cls, self.call.package):
                self.guard(cls, whole=whole)

    def _guard_functions_in(self, value: object) -> None:
        """Guard the user's functions inside a library's callable. Not behind a cache, which skips them anyway."""
        if (callable(value) or type(value) is singledispatchmethod) and not isinstance(value, _WITH_A_CACHE):
            for each in referents(value):
                if type(each) is FunctionType and is_users(each, self.call.package):
                    self.guard(each, whole=True)

    def _catch_up(self) -> None:
        first, self.is_complete = len(self.copies.objects), False
        self.call.keep_bits()
        self.copies.catch_up()
        self.guard_copies(first)

    @property
    def new_variables(self) -> int:
        return len(self.variables)

    def variable(self, home: Any, name: str) -> Place:
        call = self.call
        if (number := call.known.get((id(home), name))) is None:
            operands = len(call.leaves), len(call.storages), len(call.hosts)
            number = call.add_global(home, name)
            self.variables.append((Same(home), name))
            if operands != (len(call.leaves), len(call.storages), len(call.hosts)):
                self.is_complete = False
                raise Retrace()
            self._catch_up()
        place: Place = self.copies.objects[number]
        return place

    def own(self, function: Any) -> Any:
        if id(function.__globals__) in self.copies.homes:
            return function
        # It came through a library. Make it a hidden argument, or guard it if each call makes a new one.
        variables = [*self.call.policy.variables, *self.variables]
        held = [
            home.value for home, name in variables if name == _HELD and home.value[name].__code__ is function.__code__
        ]
        if not held or held[0][_HELD] is function:
            return self.variable(held[0] if held else {_HELD: function}, _HELD).get()
        self.guard(function, whole=True)
        return function

    def original(self, value: object) -> object:
        return self.schedule.original(value)

    def guard(self, subject: object, *, whole: bool) -> None:
        key, state = (Same(subject), whole), context.active()
        inner = getattr(subject, "__dict__", {}).get("__wrapped__") if callable(subject) else None
        is_made_here = id(getattr(inner, "__globals__", None)) in self.copies.homes or (
            state is not None and isinstance(subject, type) and subject in state.classes
        )
        if not (is_made_here or key in self.guarded):
            self.guarded[key] = ReadSet([key], self.call.package)
            self.monitor.add(self.guarded[key].functions)

    def before_change(self, value: object, *, appends: bool) -> None:
        call, host = self.call, self.copies.host_under(value)
        number = self.copies.known.get(id(value)) if host is None else host
        if number is None or (label := call.labels.get(number)) is None:
            return
        if type(call.nodes[number]) is Host and label not in call.policy.varying:
            raise Retrace(varying=[label])
        if appends and type(value) is list and label not in call.policy.append_only:
            raise Retrace(append_only=[label])

    def roots(self) -> list[object]:
        return [*self.copies.namespaces.values(), *self.copies.sourceless_globals.values(), *self.copies.objects]

    def has_traced_numbers(self) -> bool:
        return any(type(self.call.nodes[number]) is Leaf for number in self.call.labels)

    def as_passed(self, value: Any) -> Any:
        call = self.call
        if (number := self.copies.known.get(id(value))) is not None and type(call.nodes[number]) is not Static:
            return call.objects[number]
        if not isinstance(value, Array):
            return value
        view = view_of(value)
        if view.storage.tracing.exact is not None:
            return builtin.python_type(value)()
        if rules_of(value) is ADOPTED or (rules_of(value).are_numpys and view.role != "array"):
            return np.zeros((1,) * value.ndim, value.dtype)[() if view.role != "array" else ...]
        return value

    def perform(self, effect: Effect) -> Any:
        return self.schedule.perform(effect)

    def keep_for_error(self, effect: Effect) -> None:
        self.schedule.keep_for_error(effect)

    def exported(self, function: Any) -> Any:
        return self.schedule.exported(function)
