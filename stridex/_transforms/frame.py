"""One call of a `stridex.jit` function, seen from inside: the world that its trace runs in."""

import sys
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from jax.extend.core import set_current_trace

from stridex._array import Array, view_of
from stridex._compute import numbers
from stridex._compute.numbers import Term
from stridex._functions.calling import is_traced
from stridex._runtime import ledger
from stridex._runtime.precision import with_x64
from stridex._runtime.tracing import TOP_LEVEL, current_trace
from stridex._transforms import effects
from stridex._transforms.arguments import Call
from stridex._transforms.callables import wraps
from stridex._transforms.copies import Copies
from stridex._transforms.effects import Deferred, Early, RecipeWalker, Result
from stridex._transforms.graph import Host, Leaf, Mutable, Outside, Packed, Routine, Variable
from stridex._transforms.guards import Reach
from stridex._transforms.objects import Same, Static, is_plain
from stridex._transforms.packages import is_users
from stridex._transforms.places import Place
from stridex._transforms.rewriter import builtin, context
from stridex._transforms.rewriter.calls import Text
from stridex._transforms.rewriter.context import Effect, Retrace, Unrollable
from stridex._transforms.rewriter.standins import Sealed, is_stand_in
from stridex._transforms.snapshot import Snapshot

_AFTER_FAILURE = " after a point where the program may fail, which is known only once it has run"
_AFTER_EFFECT = " after an effect that waits for the program to run"


class Results(list[Result]):
    """Those of the early effects of one call. They outlast its traces, so that no effect is repeated."""

    def add(self, early: Early, call: Call) -> None:
        """Make the effect, as the caller would."""
        if call.abstract and not early.used:
            return self.append(Result(None, None, True))
        changed = None if early.is_harmless else call.watch()
        trace = TOP_LEVEL if call.trace is None else call.trace()
        with context.opened(None), context.wording(strict=None), with_x64(call.x64), set_current_trace(trace):
            try:
                value = early.recipe.perform(call.objects.__getitem__, early.leaves)
                self.append(Result(value if early.used else None, None, early.constant))
            except effects.ArgumentChangedError:
                raise
            except Exception as error:
                self.append(Result(None, error, True))
        if changed is not None and (what := changed()) is not None:
            raise effects.ArgumentChangedError(early.recipe.name, what)
        return None


class Frame:
    replays_effects = True

    def __init__(self, call: Call, copies: Copies, failures: ledger.Failures, results: Results) -> None:
        self.call, self.copies, self.failures, self.results = call, copies, failures, results
        self.trace = current_trace()
        self.early: list[tuple[Early, Hashable]] = []
        self.variables: list[tuple[Same, str]] = []  # those that the call lacked
        self.is_complete = True  # the call had all that the function has read
        self.guarded: dict[tuple[Same, bool], Reach] = {}
        self.pinned: dict[int, Same] = {}
        self.on_check: Callable[[], None] = lambda: None
        self.guard_copies(0)

    def guard_copies(self, first: int) -> None:
        """Python calls special methods unseen, and a function without source any method."""
        nodes, whole = self.call.nodes[first:], bool(self.copies.unwritten)
        classes = [node.cls for node in nodes if type(node) in (Mutable, Packed)]
        values = [node.value for node in nodes if type(node) is Static]
        fixed = [node.maker.node_data() for node in nodes if type(node) is Packed and node.is_pytree]
        for value in Snapshot(fixed).values():  # a pytree holds these as they are
            if wraps(value, self.call.package) or (is_plain(type(value)) and is_users(type(value), self.call.package)):
                self.guard(value, whole=True)
        for value in values:
            if is_users(type(value), self.call.package):
                self.guard(value, whole=False)
        for cls in dict.fromkeys([*classes, *(each for each in values if whole and isinstance(each, type))]):
            if is_users(cls, self.call.package):
                self.guard(cls, whole=whole)

    def _catch_up(self) -> None:
        first, self.is_complete = len(self.copies.objects), False
        self.call.keep_bits()
        self.copies.catch_up()
        self.guard_copies(first)

    def variable(self, home: Any, name: str) -> Place:
        call = self.call
        if (number := call.known.get((id(home), name))) is None:
            operands = len(call.leaves), len(call.storages), len(call.hosts)
            number = call.add_global(home, name)
            self.variables.append((Same(home), name))
            if operands != (len(call.leaves), len(call.storages), len(call.hosts)):
                raise Retrace()
            self._catch_up()
        place: Place = self.copies.objects[number]
        return place

    def globals_of(self, function: Any) -> dict[str, Any]:
        names: dict[str, Any] = function.__globals__
        if id(names) in self.copies.homes:
            return names
        self.guard(function, whole=True)  # it has come by way of a library, with the caller's own cells
        return names

    def guard(self, subject: object, *, whole: bool) -> None:
        key, state = (Same(subject), whole), context.active()
        inner = getattr(subject, "__dict__", {}).get("__wrapped__") if callable(subject) else None
        is_made_here = id(getattr(inner, "__globals__", None)) in self.copies.homes or (
            state is not None and isinstance(subject, type) and subject in state.classes
        )
        if not (is_made_here or key in self.guarded):
            self.guarded[key] = Reach([key], self.call.package)

    def before_change(self, value: object, *, appends: bool) -> None:
        call, owner = self.call, value
        while type(owner) is np.ndarray and owner.base is not None:
            owner = owner.base
        number = self.copies.known.get(id(owner))
        if number is None or (label := call.labels.get(number)) is None:
            return
        if type(call.nodes[number]) is Host and label not in call.policy.varying:
            raise Retrace(varying=[label])
        if appends and label not in call.policy.sealed:
            raise Retrace(sealed=[label])

    def roots(self) -> list[object]:
        return [*self.copies.namespaces.values(), *self.copies.unwritten.values(), *self.copies.objects]

    def has_traced_numbers(self) -> bool:
        return any(type(self.call.nodes[number]) is Leaf for number in self.call.labels)

    def as_passed(self, value: Any) -> Any:
        call = self.call
        if (number := self.copies.known.get(id(value))) is not None and type(call.nodes[number]) is not Static:
            return call.objects[number]
        if not isinstance(value, Array):
            return value
        view = view_of(value)
        if view.storage.exact is not None:
            return builtin.python_type(value)()
        hosts = {region.storage for region in call.regions}
        given = [
            theirs for ours, theirs in zip(self.copies.storages, call.storages, strict=True) if ours is view.storage
        ]
        kinds = {storage in hosts for storage in given or call.storages}
        if len(kinds) > 1:
            return None
        return (
            value if kinds != {True} else np.zeros((1,) * value.ndim, value.dtype)[() if view.role != "array" else ...]
        )

    def exported(self, function: Any) -> Any:
        walker = RecipeWalker(self.call.package, self._original, self.copies.homes)
        recipe = walker.recipe(function, "a callback")
        is_traced_number = any(type(self.call.nodes[number]) is Leaf for number in recipe.given)
        if any(map(is_traced, walker.leaves)) or is_traced_number:
            raise Unrollable("a callback holds a traced value", "Pass it as an argument of the callback")
        for number in recipe.given:
            value = self.call.objects[number]
            self.pinned[number] = Same(value.holder if type(value) is Place else value)
        return recipe.build(self.call.objects.__getitem__, walker.leaves)

    def _original(self, value: object) -> int | None:
        number = self.copies.known.get(id(value))
        return None if number is None or type(self.call.nodes[number]) is Static else number

    def _shared(self, value: object) -> int | None:
        """The caller's object, where no copy can stand for it."""
        number = self._original(value)
        node = None if number is None else self.call.nodes[number]
        return number if type(node) in (Outside, Routine, Variable) else None

    def perform(self, effect: Effect) -> Any:
        state, error = context.current(), sys.exception()
        if error is not None and not state.may_catch(error):
            raise error
        if effect.args and type(effect.args[0]) is Sealed and effect.function is not print:
            return self._append(effect)
        obstacle, is_replayed = self._obstacle(state), len(self.early) < len(self.results)
        if not obstacle and (early := self._as_early(effect)) is not None:
            return self._perform_early(early)
        if effect.used or is_replayed or (state.handlers and not effects.is_harmless(effect)):
            raise self._refusal(effect, obstacle or " with values that are known only at run time")
        walker = RecipeWalker(self.call.package, self._unsealed(self._shared), self.copies.homes)
        return self._defer(effect, walker.recipe(effect[:3], effect.name), walker)

    def _refusal(self, effect: Effect, obstacle: str) -> Unrollable:
        given = list(Snapshot(effect[1:3]).values())
        classes = [each.__class__ for each in given if is_stand_in(each)]
        origins = [("class", cls) for cls in classes if is_plain(cls) or is_users(cls, self.call.package)]
        traced = numbers.origins_of(Term.of(each) for each in given if numbers.is_exact(each))
        return effects.refusal(effect, obstacle, [*origins, *traced, *context.current().rolled_since()])

    def _obstacle(self, state: context.Context) -> str:
        """Why an effect cannot come before the launch."""
        if state.trials:
            return ", which may have an effect"
        if self.failures.errors_since():
            return _AFTER_FAILURE
        return _AFTER_EFFECT if any(not appends for _, _, appends in state.deferred) else ""

    @staticmethod
    def _unsealed(share: Callable[[object], int | None]) -> Callable[[object], int | None]:
        return lambda value: value.unseal() if type(value) is Sealed else share(value)

    def _as_early(self, effect: Effect) -> Early | None:
        copies, call, found = self.copies, self.call, list[set[int]]()

        def changed() -> set[int]:
            found[:] = found or [copies.changed()]
            return found[0]

        def share(value: object) -> int | None:
            number = self._original(value)
            is_opaque = number is None or type(call.nodes[number]) is Outside
            return number if is_opaque or number is None or changed().isdisjoint(copies.below(number)) else None

        walker = RecipeWalker(call.package, self._unsealed(share), copies.homes)
        recipe = walker.recipe(effect[:3], effect.name)
        if any(map(is_traced, walker.leaves)):
            return None
        is_harmless = effects.is_harmless(effect)
        if not is_harmless and changed():
            self._check_apart(effect, [(Same(call.objects[number]), True) for number in recipe.given], changed())
        return Early(recipe, walker.leaves, effect.used, effect.constant, is_harmless)

    def _check_apart(self, effect: Effect, subjects: list[tuple[Same, bool]], changed: set[int]) -> None:
        """The effect would come before the function's changes are handed back."""
        if self.sees(Reach(subjects, self.call.package), changed) is not None:
            raise effects.refusal(effect, ", which may read what the function has changed by then")

    def sees(self, reach: Reach, changed: set[int]) -> int | None:
        """One of the `changed` nodes whose original lies within `reach`."""
        for number in changed:
            value = self.call.objects[number]
            is_global = type(value) is Place and value.kind != "cell"
            key = (id(value.holder), value.key) if is_global else id(value.holder if type(value) is Place else value)
            if key in reach.found:
                return number
        return None

    def _perform_early(self, early: Early) -> object:
        step, call = len(self.early), self.call
        if step == len(self.results):
            self.results.add(early, call)
        if step == len(call.steps):
            call.extend(self.results[step])
            self._catch_up()
        root, key = call.steps[step]
        self.early.append((early, key))
        if (error := self.results[step].error) is not None:
            context.current().raised = error
            raise error
        return self.copies.objects[root]

    def _append(self, effect: Effect) -> None:
        """Outside loops and branches a list gets the very arrays that it is given."""
        (target, name, *values), state = effect.args, context.current()
        values = [each() if type(each) is Text else each for each in values]
        values = [list(each) for each in values] if name == "extend" else values
        if not state.trials and current_trace() is self.trace:
            call = effect.function, (target, name, *values), effect.options
            state.deferred.append(
                (Deferred(effects.Recipe((), 0, effect.name), 0, len(self.failures.reports)), call, True)
            )
            return
        walker = RecipeWalker(self.call.package, self._shared, self.copies.homes)
        recipe = walker.recipe((effect.function, (target, name, *values), effect.options), effect.name)
        holders = [each for each, _, _ in Snapshot(values if name == "append" else values[0]).saved[1:]]
        if walker.holds_arrays or not all(isinstance(each, tuple) for each in holders):
            raise Unrollable(
                f"line {context.Line.here().number} calls `{name}`, which changes a list", context.STATE_ADVICE
            )
        self._defer(effect, recipe, walker)

    def _defer(self, effect: Effect, recipe: effects.Recipe, walker: RecipeWalker) -> None:
        state = context.current()
        position = sum(values is not None for _, values, _ in state.deferred)
        deferred = Deferred(recipe, position, len(self.failures.reports) if effect.after is None else effect.after)
        if not state.trials and current_trace() is self.trace:
            return state.deferred.append((deferred, walker.leaves, False))
        is_awaited = self.call.trace is None
        # Under `vmap` both sides of a branch run, and a loop goes on until its last lane is done.
        is_exact = ledger.is_rooted() or all(trial.is_sure for trial in state.trials)
        if not is_exact or (recipe.given and not is_awaited):
            raise effects.refusal(effect, ", which may have an effect")
        effects.by_callback(deferred, walker.leaves, is_awaited=is_awaited)
        return state.deferred.append((deferred, None, type(effect.args[0] if effect.args else None) is Sealed))
