"""When each effect of a trace happens: before the launch, after it, or never, since the call is refused."""

import functools
import sys
from collections.abc import Callable, Hashable
from types import FunctionType
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import set_current_trace

from stridex._compute import numbers
from stridex._compute.numbers import Term
from stridex._core.affine import Same
from stridex._core.errors import user_frame
from stridex._core.rules import ADOPTED, NUMPY
from stridex._functions.calling import is_traced
from stridex._runtime import checks, stopping
from stridex._runtime.precision import with_x64
from stridex._runtime.storage import Storage
from stridex._runtime.tracing import TOP_LEVEL, current_trace
from stridex._transforms import effects
from stridex._transforms.arguments import STREAMS, JitCall
from stridex._transforms.control import reversing
from stridex._transforms.copies import Copies
from stridex._transforms.draws import Drawing
from stridex._transforms.effects import Deferred, Early, EarlyResult, ThunkWalker
from stridex._transforms.graph import External, Leaf, UserFunction, Variable
from stridex._transforms.guards import ReadSet
from stridex._transforms.monitor import referents
from stridex._transforms.objects import Static, is_plain
from stridex._transforms.packages import is_users, package_of
from stridex._transforms.places import holder_of
from stridex._transforms.rewriter import context, lists, passes, side_exits
from stridex._transforms.rewriter.context import Effect, GraphBreak
from stridex._transforms.rewriter.standins import AppendOnly, invoke, is_stand_in
from stridex._transforms.rewriter.texts import Text
from stridex._transforms.snapshot import Snapshot
from stridex._transforms.streams import generator_class
from stridex._transforms.watching import Watch

_KEEPERS = ("put", "put_nowait", "append", "appendleft", "add", "insert", "__setitem__", "__setattr__")
_AFTER_FAILURE = " after a point where the program may fail, which is known only once it has run"
_SENT = "callbacks send the items of this list"  # in `TracePolicy.needed`, with the list's label
_BETWEEN_DRAWS = ", which may use a generator that the program draws from"
_AFTER_EFFECT = " after an effect that is put off until the program has run"


class EarlyResults(list[EarlyResult]):
    """The results of one call's early effects. They outlast its traces, so that no effect is repeated."""

    def add(self, early: Early, call: JitCall) -> None:
        """Make the effect, as the caller would."""
        if call.abstract and not early.used:
            return self.append(EarlyResult(None, None, True, early.line))

        def done(made: object, value: object, error: Exception | None) -> None:
            is_constant = early.constant or error is not None
            self.append(EarlyResult(value if early.used else None, error, is_constant, early.line, made))

        watch, count = None if early.is_harmless else Watch(call), len(self)
        trace = TOP_LEVEL if call.trace is None else call.trace()
        with context.opened(None), context.formatting(strict=None), with_x64(call.x64), set_current_trace(trace):
            try:
                changes = early.thunk.perform(call.objects.__getitem__, early.leaves, done)
                self[-1] = self[-1]._replace(changes=changes)
            except Exception as error:
                if len(self) == count or error is not self[-1].error:
                    raise
        what, undone = (None, []) if watch is None else watch.take_back()
        if what is not None:
            self[-1] = self[-1]._replace(undone=undone)
            for change in () if call.has_fallback else undone:
                change()
            raise effects.ArgumentChangedError(early.thunk.name, what)
        return None


class Pending(NamedTuple):
    effect: Deferred
    values: Any  # its leaves, or the whole call if it `appends`; None if a callback sends them
    appends: bool  # to an outer list, which no early effect can see


class Schedule:
    """Places the effects of one trace. `catch_up` copies the nodes that an early effect's result adds to the call."""

    def __init__(
        self,
        call: JitCall,
        copies: Copies,
        failures: stopping.Failures,
        results: EarlyResults,
        catch_up: Callable[[], None],
    ) -> None:
        self.call, self.copies, self.failures, self.results, self.catch_up = call, copies, failures, results, catch_up
        self.trace, self.raisers = current_trace(), checks.tally.raisers
        self.early: list[tuple[Early, Hashable]] = []
        self.counter: Storage | None = None  # of the effects that callbacks have sent
        self.has_drawn = self.has_unknown_effect = self.has_ordered_callback = False
        self.id_guards: dict[int, Same] = {}
        self.error_values: dict[Hashable, list[Storage]] = {}  # by the line of a `raise`, and their types
        self.escaped: list[tuple[str, Snapshot]] = []

    def check_escaped(self) -> None:
        """An effect that stores its argument, as `queue.put` does, gets a copy, which would miss a later change."""
        for name, snapshot in self.escaped:
            if snapshot.has_changed():
                raise GraphBreak(f"the function changes an object after handing it to `{name}`", "Hand over a copy")

    def original(self, value: object) -> object:
        if (number := self._number_of(value)) is None or type(self.call.nodes[number]) is Leaf:
            return value
        found = self.call.objects[number]
        self.id_guards[number] = Same(holder_of(found))
        return found

    def keep_for_error(self, effect: Effect) -> None:
        """Save the error's traced values in storages of their own, which loops and branches carry like any other."""
        if not self.failures.rooted or stopping.reachable() is not self.failures:
            return
        walker = ThunkWalker(self.call.package, self._exposing(self._shared), self.copies.homes)
        thunk = walker.thunk(effect[:3], effect.name)
        key = effect.args[0], *[(leaf.shape, leaf.dtype) for leaf in walker.leaves]
        with jax.core.eval_context(), with_x64():
            blank = [Storage(jnp.zeros(leaf.shape, leaf.dtype), self.trace, shared=True) for leaf in walker.leaves]
        storages, is_first = self.error_values.setdefault(key, blank), self.failures.is_clean()
        for storage, leaf in zip(storages, walker.leaves, strict=True):
            with with_x64():
                storage.commit(jnp.where(is_first, leaf, storage.export()), current_trace(), shared=True)
        check = len(self.failures.reports) + 1
        context.current().deferred.append(Pending(Deferred(thunk, sys.maxsize, 0, only=check), storages, False))

    def exported(self, function: Any) -> Any:
        walker = ThunkWalker(self.call.package, self._number_of, self.copies.homes)
        thunk = walker.thunk(function, "a callback")
        is_traced_number = any(type(self.call.nodes[number]) is Leaf for number in thunk.given)
        if any(map(is_traced, walker.leaves)) or is_traced_number:
            raise GraphBreak("a callback holds a traced value", "Pass it as an argument of the callback")
        for number in thunk.given:
            self.id_guards[number] = Same(holder_of(self.call.objects[number]))
        return thunk.build(self.call.objects.__getitem__, walker.leaves)

    def _number_of(self, value: object) -> int | None:
        number = self.copies.known.get(id(value))
        return None if number is None or type(self.call.nodes[number]) is Static else number

    def _shared(self, value: object) -> int | None:
        """The node of the caller's object, if an effect needs that object itself and not a copy."""
        number = self._number_of(value)
        node = None if number is None else self.call.nodes[number]
        return number if type(node) in (External, UserFunction, Variable) else None

    def perform(self, effect: Effect) -> Any:
        state, error = context.current(), sys.exception()
        if error is not None and not state.may_catch(error):
            raise error
        if state.speculates and self._as_draw(effect) is None:
            side_exits.check_effect(effect)
        if effect.args and type(effect.args[0]) is AppendOnly and effect.function is not print:
            return self._append(effect)
        if (state.has_fallback or reversing.depth()) and (why := effects.beyond_placing(effect)):
            raise effects.refusal(effect, why)
        obstacle, is_replayed = self._obstacle(state, effect), len(self.early) < len(self.results)
        draw = self._as_draw(effect)
        if effect.function is invoke and effect.args[1] in _KEEPERS:
            self.escaped.append((effect.name, Snapshot(effect.args[2:])))
        if not (obstacle or (draw and draw[1] == "shuffle")) and (found := self._as_early(effect)) is not None:
            return self._perform_early(*found)
        if draw is not None and stopping.is_rooted():
            return self._draw(effect, *draw)
        if effect.used or is_replayed or (state.handlers and not effects.is_harmless(effect)):
            raise self._refusal(effect, obstacle or " with values that are known only at run time")
        walker = ThunkWalker(self.call.package, self._exposing(self._shared), self.copies.homes)
        thunk = walker.thunk(effect[:3], effect.name)
        has_copies = walker.holds_arrays or any(
            type(node) in effects.CHANGEABLE and value is not effect.options
            for node, value in zip(thunk.nodes, walker.objects, strict=True)
        )
        if state.has_fallback and not effects.can_wait(effect, has_copies=has_copies, is_repeated=bool(state.trials)):
            raise effects.refusal(effect, ", which may have an effect", is_final=True)
        if not effects.is_harmless(effect):
            self.has_unknown_effect = True
            if self.has_drawn and state.trials:
                raise effects.refusal(effect, _BETWEEN_DRAWS)
        return self._defer(effect, thunk, walker)

    def _as_draw(self, effect: Effect) -> tuple[Any, str, tuple[Any, ...]] | None:
        """The generator that an effect draws from, or `None` for NumPy's global one; the method; its arguments."""
        function, name = effect.function, effect.name
        if function is invoke:
            owner, name, *args = effect.args
            return (owner, name, tuple(args)) if generator_class(owner.__class__) else None
        is_global = vars(np.random).get(name) is getattr(function, "__wrapped__", function)
        name = "random_sample" if name in ("ranf", "sample") else name
        return (None, name, effect.args) if is_global and hasattr(np.random.RandomState, name) else None

    def _draw(self, effect: Effect, owner: Any, name: str, args: tuple[Any, ...]) -> Any:
        state = context.current()
        is_ours = package_of(effect.function if owner is None else owner.__class__) == "stridex"
        owner = state.env.variable(vars(np.random), "rand").get().__self__ if owner is None else owner
        if STREAMS not in state.needed:
            raise context.Retrace(needed=[STREAMS])
        if self.has_unknown_effect or (number := self._number_of(owner)) not in self.call.streams:
            raise effects.refusal(
                effect, _AFTER_EFFECT if self.has_unknown_effect else ", whose state cannot be traced"
            )
        self.has_drawn, first = True, self.call.streams[number][1]
        kind, words, registers = self.copies.objects[first : first + 3]
        return Drawing(kind, words, registers, NUMPY if is_ours else ADOPTED).draw(name, args, effect.options)

    def _refusal(self, effect: Effect, obstacle: str) -> GraphBreak:
        given = list(Snapshot(effect[1:3]).values())
        classes = [each.__class__ for each in given if is_stand_in(each)]
        origins = [("class", cls) for cls in classes if is_plain(cls) or is_users(cls, self.call.package)]
        traced = numbers.origins_of(Term.of(each) for each in given if numbers.is_exact(each))
        # Unrolling would make the draws early, but it costs far more than running in parts.
        loops = () if obstacle == _BETWEEN_DRAWS and self.call.has_fallback else context.current().rolled_since()
        return effects.refusal(effect, obstacle, [*origins, *traced, *loops])

    def _obstacle(self, state: context.TraceContext, effect: Effect) -> str:
        """Why an effect cannot come before the launch."""
        is_certain = all(trial.is_certain for trial in state.trials)
        may_repeat = state.has_fallback and user_frame()[0].f_code not in state.replayable  # if Python takes over
        if not is_certain or (may_repeat and not effects.reads_clock(effect.function)):
            return ", which may have an effect"
        if effects.makes_generator(effect):
            return ""
        if self.has_drawn and not effects.is_harmless(effect):
            return _BETWEEN_DRAWS
        if self.failures.errors_since() or checks.tally.raisers > self.raisers:
            return _AFTER_FAILURE
        return _AFTER_EFFECT if not all(each.appends for each in state.deferred) else ""

    @staticmethod
    def _exposing(share: Callable[[object], int | None]) -> Callable[[object], int | None]:
        return lambda value: value.expose() if type(value) is AppendOnly else share(value)

    def _as_early(self, effect: Effect) -> tuple[Early, list[Any]] | None:
        """The effect as an early one, and the objects behind its thunk. `None` if it takes a traced value."""
        copies, call, reached = self.copies, self.call, list[int]()
        changed = functools.cache(copies.changed)

        def share(value: object) -> int | None:
            if (number := self._number_of(value)) is None:
                return None
            node = call.nodes[number]
            is_shared = type(node) is External or changed().isdisjoint(copies.below(number))
            reached.extend([number] if is_shared or type(node) is UserFunction else [])
            return number if is_shared else None

        walker = ThunkWalker(call.package, self._exposing(share), copies.homes)
        thunk = walker.thunk(effect[:3], effect.name)
        if any(map(is_traced, walker.leaves)):
            return None
        is_draw = self._as_draw(effect) is not None and "out" not in effect.options and "shuffle" not in effect.name
        is_harmless = effects.is_harmless(effect) or effects.makes_generator(effect) or is_draw
        classes = [type(each) for each in walker.objects if is_users(type(each), call.package)]
        if classes or not effects.is_harmless(effect):
            appended = [self._number_of(each.values[1][0]) for each in context.current().deferred if each.values]
            inner = [each for each in walker.objects if type(each) is FunctionType and id(each) not in copies.known]
            self._check_apart(
                effect, reached, [*inner, *classes], changed() | {number for number in appended if number is not None}
            )
        return Early(
            thunk, walker.leaves, effect.used, effect.constant, is_harmless, context.Line.here()
        ), walker.objects

    def _check_apart(self, effect: Effect, reached: list[int], inner: list[Any], changed: set[int]) -> None:
        """Refuse an early effect that may read what the function has changed, since changes are applied later."""
        if not changed:
            return
        call, homes = self.call, self.copies.homes
        subjects = [*(call.objects[number] for number in reached), *(each for each in inner if isinstance(each, type))]
        held = [
            each
            for number in reached
            if type(call.nodes[number]) is External
            for each in referents(call.objects[number])
        ]
        subjects += [each for each in held if type(each) is FunctionType and is_users(each, call.package)]
        reads = ReadSet([(Same(each), True) for each in subjects], call.package)
        reads.found.update(map(id, held))
        for function in (each for each in inner if not isinstance(each, type)):
            home = homes.get(id(function.__globals__), function.__globals__)
            assert not isinstance(home, type)
            reads.add_code(function.__code__, home)
        hosts = [each for each in held if type(each) is np.ndarray]
        written = [call.objects[number] for number in changed if type(call.objects[number]) is np.ndarray]
        overlaps = any(np.may_share_memory(one, other) for one in hosts for other in written)
        if overlaps or self.copies.seen_by(reads, changed) is not None:
            raise effects.refusal(effect, ", which may read what the function has changed by then")

    def _perform_early(self, early: Early, originals: list[Any]) -> object:
        step, call = len(self.early), self.call
        if step == len(self.results):
            self.results.add(early, call)
        if step == len(call.steps):
            call.extend(self.results[step])
            self.catch_up()
        root, key = call.steps[step]
        self.early.append((early, key))
        effects.apply(self.results[step].changes, originals)
        if (error := self.results[step].error) is not None:
            context.current().raised = error
            raise error
        return self.copies.objects[root]

    def _append(self, effect: Effect) -> None:
        """Defer an append. Outside loops and branches the list gets the arrays themselves, and not copies."""
        (target, name, *values), state = effect.args, context.current()
        has_text = any(type(each) is Text for each in values)
        values = [list(passes.iterator_of(each)) for each in values] if name == "extend" else values
        is_buffered = (
            state.trials and stopping.is_rooted() and state.rolls and (_SENT, target.label) not in state.needed
        )
        if is_buffered and not has_text:
            return self._append_in_buffers(target, name, values)
        if is_buffered:
            raise context.Retrace(needed=[(_SENT, target.label)])
        self.flush(target)
        if not (state.trials or has_text) and current_trace() is self.trace:
            call = effect.function, (target, name, *values), effect.options
            state.deferred.append(
                Pending(Deferred(effects.Thunk((), 0, effect.name), 0, len(self.failures.reports)), call, True)
            )
            return None
        walker = ThunkWalker(self.call.package, self._shared, self.copies.homes)
        thunk = walker.thunk((effect.function, (target, name, *values), effect.options), effect.name)
        holders = [each for each, _, _ in Snapshot(values if name == "append" else values[0]).saved[1:]]
        if (walker.holds_arrays and not has_text) or not all(isinstance(each, tuple) for each in holders):
            raise GraphBreak(
                f"line {context.Line.here().number} calls `{name}`, which changes a list", context.STATE_ADVICE
            )
        return self._defer(effect, thunk, walker)

    def _append_in_buffers(self, target: AppendOnly, name: str, values: list[Any]) -> None:
        try:
            lists.METHODS[name][0](target.items, *values)
        except GraphBreak:
            raise context.Retrace(needed=[(_SENT, target.label)]) from None

    def flush(self, target: AppendOnly) -> None:
        """Hand what loops have appended so far to the caller's list, after the launch."""
        if target.items:
            call, target.items = (invoke, (target, "extend", target.items), dict[str, Any]()), []
            context.current().deferred.append(Pending(Deferred(effects.Thunk((), 0, "extend"), 0, 0), call, True))

    def _defer(self, effect: Effect, thunk: effects.Thunk, walker: ThunkWalker) -> None:
        state = context.current()
        position = sum(each.values is not None and not each.effect.only for each in state.deferred)
        deferred = Deferred(thunk, position, len(self.failures.reports) if effect.after is None else effect.after)
        if not state.trials and current_trace() is self.trace:
            return state.deferred.append(Pending(deferred, walker.leaves, False))
        if any(trial.runs_once and not trial.is_certain for trial in state.trials) and not effects.is_harmless(effect):
            what = "changes a list" if effect.args and type(effect.args[0]) is AppendOnly else "may have an effect"
            raise effects.refusal(effect, f", which {what}, once for all the lanes of `vmap`")
        is_awaited = self.call.trace is None
        # Under `vmap` both sides of a branch run, and a loop goes on until its last lane is done.
        is_exact = stopping.is_rooted() or all(trial.runs_once for trial in state.trials)
        if not is_exact or (thunk.given and not is_awaited):
            raise effects.refusal(effect, ", which may have an effect")
        if stopping.is_rooted():
            with jax.core.eval_context():
                self.counter = self.counter or Storage(jax.device_put(np.uint32(0)), self.trace, shared=True)
            effects.by_counted_callback(deferred, walker.leaves, self.counter)
        else:
            effects.by_callback(deferred, walker.leaves, is_awaited=is_awaited)
            self.has_ordered_callback = True
        if self.counter is not None and self.has_ordered_callback:
            raise effects.refusal(effect, ", whose order among the effects under `vmap` cannot be kept")
        appends = bool(effect.args) and type(effect.args[0]) is AppendOnly
        return state.deferred.append(Pending(deferred, None, appends))
