"""A `stridex.jit` function: its programs, and what tracing has taught it about how to pass its arguments."""

import contextlib
from collections.abc import Callable, Hashable, Sequence
from types import MethodType
from typing import NamedTuple, TypeVar

import jax
import numpy as np

from stridex._core.dtypes import float64, scalar_kind, x64_enabled
from stridex._core.errors import TraceError, UnknownOffsetError, lost_change
from stridex._lowering.strategy import forced
from stridex._runtime import checks, ledger
from stridex._runtime.ledger import Standing
from stridex._runtime.precision import UNCHANGED, Context, precision, warn_if_narrowed
from stridex._runtime.tracing import is_tracing
from stridex._transforms.arguments import Call, Policy
from stridex._transforms.body import Blueprint
from stridex._transforms.graph import Leaf
from stridex._transforms.objects import NUMBERS, Static, is_plain
from stridex._transforms.program import OutdatedError, Program
from stridex._transforms.rewriter.entry import NeededError
from stridex._transforms.snapshot import Snapshot

T = TypeVar("T")

_WRITE_ERRORS = ("in-place", "in place", "out must be")  # JAX's own message, and ours
_NEEDS_VALUE = (jax.errors.TracerBoolConversionError, jax.errors.TracerIntegerConversionError)
_HINT = "\nTo compile Python's own `if`, `while` and `for` on traced values, use `stridex.jit(f, control_flow=True)`"
_NESTED = Standing(rooted=False, checks_bodies=False, checks_all=False)


class Options(NamedTuple):
    static: set[int | str]  # positions and names
    control_flow: bool
    check_bounds: bool | None
    x64: bool
    adopt: bool
    out_shardings: object
    compiler_options: dict[str, object] | None


class Function:
    def __init__(self, function: Callable[..., object], options: Options) -> None:
        self.function, self.options = function, options
        self.owner, self.method = _unbind(function)
        self.clear_cache()

    def clear_cache(self) -> None:
        """Forget every compilation, and with them the values of captured arrays."""
        self.programs: dict[Hashable, Program] = {}
        self.policy = Policy()
        self.rolls = self.options.control_flow  # then it matters whether one of JAX's transforms lies around a call

    def with_program(
        self,
        args: Sequence[object],
        kwargs: dict[str, object],
        action: Callable[[Program, Call], T],
        *,
        abstract: bool = False,
    ) -> T:
        """Find or trace the program for these arguments, and call `action` under the settings that it needs."""
        policy, options = self.policy, self.options
        while True:
            given, static = args, options.static
            if policy.passes_self:
                given, static = (self.owner, *args), {n + 1 if type(n) is int and n >= 0 else n for n in static}
            standing = self._standing()
            call = Call(
                given, kwargs, static, policy, options.adopt, abstract, standing if options.control_flow else None
            )
            with self._precision(call), checks.enabled(True) if options.check_bounds else UNCHANGED:
                placements = tuple([storage.placement for storage in call.storages])
                settings = x64_enabled(), checks.enabled.value, forced.strategy, forced.platform, policy.passes_self
                key = call.signature, placements, settings, standing if self.rolls else standing.checks_all
                program = self.programs.get(key)
                if program is None:
                    traced = self._trace_watching_self(call, policy)
                    if isinstance(traced, Policy):
                        policy = traced
                        continue
                    if traced.outcome.rolls:
                        self.rolls, key = True, (*key[:-1], standing)
                    program = self.programs[key] = traced
                if self.rolls:
                    ledger.consult()
                if policy is not self.policy:
                    self.policy = policy._replace(texts=None)
                try:
                    return action(program, call)
                except OutdatedError:
                    self.programs.pop(key, None)

    def run_uncompiled(self, args: Sequence[object], kwargs: dict[str, object]) -> object:
        with self._precision(Call(args, kwargs, self.options.static, self.policy, adopts=False, abstract=False)):
            return self.function(*args, **kwargs)

    def _standing(self) -> Standing:
        if not ledger.is_rooted():
            return _NESTED
        checked = self.options.check_bounds is not False
        return Standing(
            True, checked, checked and (self.options.control_flow or ledger.checks_here()), not is_tracing()
        )

    def _precision(self, call: Call) -> Context:
        if self.options.x64:
            warn_if_narrowed(float64)
        return UNCHANGED if x64_enabled() or not (self.options.x64 or call.needs_x64()) else precision(float64)

    def _trace_watching_self(self, call: Call, policy: Policy) -> Program | Policy:
        """A bound method captures its object, as under `jax.jit`, until it turns out to change it."""
        if self.owner is None or policy.passes_self:
            return self._trace(call, policy)
        snapshot = Snapshot(self.owner)
        with contextlib.suppress(TraceError):
            traced = self._trace(call, policy)
            if not snapshot.state_changed():
                return traced
        snapshot.restore()
        if snapshot.opaque_changed():
            raise lost_change(f"a NumPy array or other opaque value in its {type(self.owner).__name__}")
        return policy._replace(passes_self=True)

    def _trace(self, call: Call, policy: Policy) -> Program | Policy:
        """A new program; or another way to pass the arguments, if tracing shows that this one will not do."""
        try:
            program = Program(self._blueprint(call, policy), call, self.options.compiler_options)
        except NeededError as needed:
            return policy._replace(needed=policy.needed | needed.origins)
        except UnknownOffsetError:
            if not policy.movable:
                raise
            return policy._replace(movable=False)
        except (TypeError, jax.errors.JAXIndexError) as error:
            if (
                type(error) is TypeError
                and self._would_adopt(call)
                and any(text in str(error) for text in _WRITE_ERRORS)
            ):
                raise TypeError(
                    f"{error}\nUnder stridex.jit, Python scalars and NumPy arrays arrive as JAX arrays, and so is what "
                    "is computed from them, such as `dt * x`. With `stridex.jit(f, adopt=True)` they arrive as stridex "
                    "arrays, which can be written"
                ) from error
            if call.holds_hosts and not policy.constant_hosts:
                return policy._replace(constant_hosts=True)
            if fewer := _with_fewer_traced(call, policy):
                return fewer
            if isinstance(error, _NEEDS_VALUE) and not self.options.control_flow and _HINT not in str(error):
                error.args = (f"{error}{_HINT}",)
            raise
        outcome = program.outcome
        if policy.texts not in (None, outcome.texts) and (fewer := _with_fewer_traced(call, policy)):
            return fewer  # a traced number has been put into words
        changed = outcome.changed_numbers - policy.varying - policy.fixed
        return policy._replace(varying=policy.varying | changed, texts=outcome.texts) if changed else program

    def _would_adopt(self, call: Call) -> bool:
        return not self.options.adopt and any(isinstance(leaf, (*NUMBERS, np.ndarray)) for leaf in call.leaves)

    def _blueprint(self, call: Call, policy: Policy) -> Blueprint:
        function = self.method if policy.passes_self else self.function
        leaves = [(n, value) for n, value in enumerate(call.objects) if type(call.nodes[n]) is Leaf]
        scalars = [
            n for n, value in leaves if self.options.adopt and (isinstance(value, NUMBERS) or scalar_kind(value))
        ]
        numbers = {path: [Static(v) for v in found if isinstance(v, NUMBERS)] for path, found in call.numbers.items()}
        return Blueprint(
            function=function,
            signature=call.signature,
            names=call.node_names(function),
            positions=len(call.packer.positions),
            scalars=frozenset(scalars),
            numbers={path: found for path, found in numbers.items() if found},
            out_shardings=self.options.out_shardings,
            standing=self._standing(),
            needed=policy.needed if self.options.control_flow else None,
        )


def _with_fewer_traced(call: Call, policy: Policy) -> Policy | None:
    """One of the numbers in plain objects may decide a shape or a branch, and an int is likelier to than a float."""
    traced = policy.varying & call.numbers.keys()
    blamed = {path for path in traced if isinstance(call.numbers[path][0], (int, np.integer))} or traced
    return policy._replace(varying=policy.varying - blamed, fixed=policy.fixed | blamed) if blamed else None


def _unbind(function: Callable[..., object]) -> tuple[object, Callable[..., object]]:
    """The plain object that a method is bound to, or that is itself called, and the function that takes it first."""
    owner, method = (
        (function.__self__, function.__func__) if type(function) is MethodType else (function, type(function).__call__)
    )
    return (owner, method) if is_plain(type(owner)) else (None, function)
