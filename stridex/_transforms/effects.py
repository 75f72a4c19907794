"""Effects: impure calls, which each call of a compiled function makes again, before its launch or after it."""

import contextlib
import functools
import io
import logging
import operator
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from types import CellType, FrameType, FunctionType
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._access.extents import traced
from stridex._access.mixed import Mixed, is_array
from stridex._access.transfer import adopt, delivered, to_jax, upload
from stridex._array import Array, rules_of, view_of, wrap
from stridex._core.dtypes import DType
from stridex._core.errors import TraceError, user_frame
from stridex._core.rules import ADOPTED, Rules
from stridex._runtime import checks, stopping
from stridex._runtime.precision import is_wide, with_x64
from stridex._runtime.storage import Storage
from stridex._runtime.tracing import current_trace
from stridex._runtime.view import Role
from stridex._transforms.callables import bound_by_name
from stridex._transforms.control.columns import as_items
from stridex._transforms.control.either import Either
from stridex._transforms.control.rows import Rows
from stridex._transforms.graph import (
    Builder,
    Composite,
    Home,
    Host,
    Mutable,
    Node,
    Path,
    Table,
    Variable,
    Walker,
    leaves_by_node,
)
from stridex._transforms.objects import ARITHMETIC, COLLECTIONS, Static, contents, fill, is_plain, is_value
from stridex._transforms.packages import module_of, package_of
from stridex._transforms.places import Place
from stridex._transforms.references import Packer
from stridex._transforms.rewriter import builtin, context, library
from stridex._transforms.rewriter.context import Effect, GraphBreak, Line, TraceContext
from stridex._transforms.rewriter.standins import Method, invoke
from stridex._transforms.rewriter.texts import Text, put_together
from stridex._transforms.streams import BIT_GENERATORS

AFTER_ADVICE = "Make that call outside the function, and pass its result in"

Changes = tuple[tuple[int, Any], ...]  # the new state of a thunk's arguments, by node

CHANGEABLE = (Mutable, Table, Host, Variable)
# These neither change their arguments nor rely on later changes to them.
_OUTPUTS = ("matplotlib", "mpl_toolkits", "_io")
_WRITERS = ("save", "savez", "savez_compressed", "savetxt", "tofile")
_ABOUT_NOW = ("exc_info", "exception", "_getframe")
_OVERRIDES = ("__array_ufunc__", "__array_function__", "__array_priority__")
_IN_PLACE = {f"__i{name}__" for name in ARITHMETIC}


class ArgumentChangedError(TraceError):
    def __init__(self, name: str, what: str = "") -> None:
        super().__init__(f"`{name}` changes {what}, which the compiled function works on too. {AFTER_ADVICE}")


class Original(NamedTuple):
    """A node for one of the caller's own objects, by its number in the call's graph."""

    number: int


class Thunk(NamedTuple):
    """An effect's function and arguments as a graph, from which to rebuild them. The arrays are passed separately."""

    nodes: tuple[Node | Original, ...]
    root: int
    name: str
    caller: Callable[..., object] = operator.call

    @property
    def given(self) -> list[int]:
        return [node.number for node in self.nodes if type(node) is Original]

    def build(self, find: Callable[[int], object], leaves: Sequence[Any]) -> Any:
        return _Rebuilder(self, find, leaves).build(self.root)

    def perform(
        self, find: Callable[[int], object], leaves: Sequence[Any], done: Callable[..., object] = lambda *_: None
    ) -> Changes:
        """Make the call, and return its changes to those arguments that are copies.

        `done` gets the function with its arguments, the result and the error.
        """
        builder = _Rebuilder(self, find, leaves)
        function, args, options = call = builder.build(self.root)
        made = [(n, node, builder.made.get(n)) for n, node in enumerate(self.nodes)]
        copies = [(n, x) for n, node, x in made if type(node) is Composite and node.cls is Array]
        parts = [(n, x) for n, node, x in made if type(node) in CHANGEABLE]
        parts += [(n, x) for n, x in copies if type(x) is np.ndarray]
        before = [_state_of(value) for _, value in parts]
        try:
            result = self.caller(
                *([getattr(*args[:2]), *args[2:]] if function is invoke else [function, *args]), **options
            )
        except Exception as error:
            done(call, None, error)
            raise
        done(call, result, None)
        for _, copy in copies:
            if isinstance(copy, Array) and view_of(copy).storage.version:
                raise ArgumentChangedError(self.name, "one of its arguments")
            if isinstance(copy, Array | np.ndarray):
                copy.flags.writeable = False  # a later write would be lost
        after = [(number, _state_of(value)) for number, value in parts]
        changes = tuple([new for old, new in zip(before, after, strict=True) if old != new[1]])
        for _, state in changes:
            if type(state) is not Host and not all(is_value(type(each.value)) for each in state[1]):
                raise ArgumentChangedError(self.name, "one of its arguments")
        return changes

    def rehearse(self, find: Callable[[int], object], leaves: Sequence[Any]) -> None:
        """Raise what a `print` would for the sake of its text."""
        _, args, options = self.build(find, leaves)
        file = sys.stdout if options.get("file") is None else options["file"]
        print(*args, **options | {"file": (text := io.StringIO())})
        if isinstance(file, io.TextIOWrapper):
            text.getvalue().encode(file.encoding, file.errors or "strict")

    def perform_late(self, find: Callable[[int], object], leaves: Sequence[Any]) -> None:
        if self.perform(find, leaves):
            raise ArgumentChangedError(self.name, "one of its arguments")


def _caller_at(frame: FrameType) -> Callable[..., object]:
    """`operator.call` from the place of `frame`, which logs and warnings then name."""
    code, own = frame.f_code, (lambda function, /, *args, **options: function(*args, **options)).__code__
    placed = own.replace(co_filename=code.co_filename, co_name=code.co_name, co_firstlineno=frame.f_lineno)
    return FunctionType(placed, {"__name__": frame.f_globals.get("__name__"), "__builtins__": frame.f_builtins})


def _state_of(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return Host.of(value)._replace(writeable=True)
    slots, values = (None, [value.get()]) if type(value) is Place else contents(value)
    return slots, tuple([Static(each, by_identity=not is_value(type(each))) for each in values])


def apply(changes: Changes, originals: Sequence[Any]) -> None:
    """Apply an effect's changes to the objects that its thunk was made from."""
    for number, state in changes:
        if type(state) is Host:
            originals[number][...] = state.make()
        elif state[0] is None:
            originals[number].set(state[1][0].value)
        else:
            fill(originals[number], state[0], [each.value for each in state[1]])


class Early(NamedTuple):
    """An effect that needs no traced value. It comes before the launch, and its result is a hidden argument."""

    thunk: Thunk
    leaves: Sequence[Any]
    used: bool
    constant: bool
    is_harmless: bool
    line: Line


class EarlyResult(NamedTuple):
    """What an early effect has given, or raised."""

    value: object
    error: Exception | None
    constant: bool
    line: Line
    made: Any = None  # the function and its arguments, after the call
    changes: Changes = ()
    undone: Sequence[Callable[[], object]] = ()  # its changes to the call's objects, which Python must make in turn


class Deferred(NamedTuple):
    """An effect whose result is unused, so that it can come after the launch."""

    thunk: Thunk
    position: int  # how many effects with `leaves` come before it
    after: int  # it is skipped if one of the first `after` checks fails
    leaves: slice | None = None  # among the program's results; None if a callback sends them, each time
    only: int = 0  # if set, it happens when this check fails, and at no other time

    def happens(self, failure: int) -> bool:
        return failure == self.only if self.only else not 0 < failure <= self.after


class Sent(NamedTuple):
    effect: Deferred
    leaves: list[Any]
    number: int | None = None


def is_harmless(effect: Effect) -> bool:
    """Whether it is known to change nothing that the function could read, and to raise nothing."""
    function = effect.function
    if function is invoke:
        return issubclass(effect.args[0].__class__, logging.Logger)
    return function is print or function is warnings.warn or package_of(function) in ("logging", time.__name__)


def beyond_placing(effect: Effect) -> str:
    """Why it would not mean what it does in Python, wherever it was put. Empty if it may."""
    is_recording = effect.name == "catch_warnings" and bool(effect.options.get("record"))
    if is_recording or package_of(effect.function) == "traceback" or effect.name.rpartition(".")[2] in _ABOUT_NOW:
        return ", which depends on when and where it runs"
    if effect.function is not invoke:
        return ""
    cls, name = effect.args[0].__class__, effect.args[1]
    if name == "__array__" and any(hasattr(cls, each) for each in _OVERRIDES):
        return ", though that class may compute with an array in its own way"
    return ", which changes it" * (name in _IN_PLACE)


def reads_clock(function: object) -> bool:
    return package_of(function) == time.__name__ and function is not time.sleep


def makes_generator(effect: Effect) -> bool:
    """That changes nothing, so it may come before whatever precedes it."""
    is_numpys = module_of(effect.function).startswith(("numpy.random", "stridex.numpy"))
    return is_numpys and effect.name in ("default_rng", "RandomState", "Generator", "SeedSequence", *BIT_GENERATORS)


def can_wait(effect: Effect, *, has_copies: bool, is_repeated: bool) -> bool:
    """Whether it is known to mean the same after the launch, on copies of its arguments if it `has_copies`."""
    owner = effect.args[0].__class__ if effect.function is invoke else None
    if is_harmless(effect):
        return not (is_repeated and package_of(effect.function) == time.__name__)
    is_output = package_of(owner or effect.function) in _OUTPUTS or effect.name.rpartition(".")[2] in _WRITERS
    return not is_repeated and (is_output or not has_copies)


class OutwardWalker(Walker):
    """Walks what leaves a trace. Functions get the caller's globals back, which `homes` has for each copy."""

    def __init__(self, packer: Packer, package: str, homes: dict[int, Home]) -> None:
        super().__init__(packer, package)
        self.homes = homes

    def add(self, value: Any, path: Path = None) -> int:
        if type(value) is Method:
            parts = self.add_all((value.__name__, value.__self__), None)
            return self.append(Composite(bound_by_name, parts, Method), value)
        if type(value) is Either:
            return self.append(Composite(_chosen, self.add_all(map(tuple, value.alternatives), None), Either), value)
        if type(value) is Rows:
            kind, buffers = value.opened()
            leaves = self.add_all([each.to_jax() for each in buffers], None)
            return self.append(Composite(functools.partial(as_items, kind), leaves, Rows), value)
        return super().add(value)

    def add_globals(self, function: FunctionType) -> list[int]:
        return []

    def home_of(self, names: dict[str, Any]) -> Home:
        return self.homes.get(id(names), names)

    def add_opaque(self, value: object, path: Path) -> int:
        """An object that the function has made. It is rebuilt for each call, or else all would share one."""
        cls = type(value)
        if is_plain(cls) and not package_of(cls).startswith("stridex"):
            return self.add_mutable(value, path)
        if isinstance(value, BaseException) or (package_of(cls) == "stridex" and not isinstance(value, range)):
            return self.add_value(value)
        raise GraphBreak(f"a {cls.__name__} made in the function cannot outlive it", "Make it a list or an array")


class ThunkWalker(OutwardWalker):
    """Copies arrays and objects, except those for which `share` gives a node in the call's graph."""

    def __init__(self, package: str, share: Callable[[object], int | None], homes: dict[int, Home]) -> None:
        super().__init__(Packer(), package, homes)
        self.share = share
        self.holds_arrays = False

    def thunk(self, root: object, name: str) -> Thunk:
        if type(root) is tuple and self._is_library_state(owner := library.owner_of(root[0])):
            self.known[id(owner)] = self.add_value(owner)
        number = self.add(root)
        return Thunk(tuple(self.nodes), number, name, _caller_at(user_frame()[0]))

    def _is_library_state(self, owner: object) -> bool:
        """Such as the generator behind `random.random`. Any other stateful object would be a stand-in."""
        is_opaque = not (owner is None or is_plain(type(owner)) or isinstance(owner, (Array, np.ndarray, *COLLECTIONS)))
        return is_opaque and self.share(owner) is None

    def add(self, value: Any, path: Path = None) -> int:
        if type(value) is Text:
            return self.append(Composite(_formatted, self.add_all(value, None), Text), value)
        number = None if type(value) in (int, float, bool, complex, Method) else self.share(value)
        return super().add(value) if number is None else self.append(Original(number), value)  # type: ignore[arg-type]

    def add_array(self, x: Array, path: Path, number: int | None = None) -> int:
        view = view_of(x)
        if type(view) is Mixed:
            self.holds_arrays |= any(is_array(value) for _, value in view.alternatives)
            return self.append(Composite(_chosen, self.add_all(map(tuple, view.alternatives), None), Array), x)
        value = to_jax(view.full) if view.storage.tracing.exact is None else view.storage.tracing.exact.value
        masks = [extent and to_jax(traced.validity(extent)) for extent in view.extents]
        self.holds_arrays |= view.role == "array"
        maker = functools.partial(_as_array, view.role, rules_of(x))
        return self.append(Composite(maker, self.add_all([value, *masks], None), Array), x)

    def add_cell(self, cell: CellType, name: str) -> int:
        number = self.share(cell)
        return super().add_cell(cell, name) if number is None else self.append(Original(number), cell)  # type: ignore[arg-type]


def _formatted(parts: Sequence[Any]) -> object:
    return Text(*parts)()


def _chosen(alternatives: Sequence[Any]) -> object:
    return next((value for flag, value in alternatives if flag), None)  # none holds in a part that is not used


def _as_array(role: Role, rules: Rules, parts: Sequence[Any]) -> object:
    value, *masks = parts
    if role == "number" and not isinstance(value, jax.core.Tracer):
        return np.asarray(value).item()
    for axis, mask in enumerate(masks):
        value = value if mask is None else np.compress(mask, value, axis)
    if rules is ADOPTED and not isinstance(value, jax.core.Tracer):
        return np.array(value) if role == "array" else np.asarray(value)[()]
    view = upload(np.array(value)) if isinstance(value, np.ndarray) else adopt(value)
    view.role = "array" if role == "array" else "scalar"
    return delivered(wrap(view, rules=rules))


class _Rebuilder(Builder):
    def __init__(self, thunk: Thunk, find: Callable[[int], object], leaves: Sequence[Any]) -> None:
        nodes: Any = thunk.nodes
        super().__init__(nodes, leaves_by_node(nodes, leaves))
        self.find = find

    def make_other(self, number: int, node: Any) -> object:
        return self.find(node.number)


def by_callback(effect: Deferred, leaves: Sequence[Any], *, is_awaited: bool) -> None:
    """Send the `leaves` to the waiting call each time the program gets here. If none waits, make the effect there."""
    dtypes, guard = [leaf.dtype for leaf in leaves], stopping.write_guard()

    def receive(happens: Any, *parts: Any) -> None:
        values = list(map(joined_words, parts, dtypes))
        if happens and not (is_awaited and checks.send(Sent(effect, values))):
            effect.thunk.perform_late(lambda _: None, values)

    checks.tally.senders += is_awaited
    jax.debug.callback(receive, True if guard is None else guard, *map(as_words, leaves), ordered=True)


def by_counted_callback(effect: Deferred, leaves: Sequence[Any], counter: Storage) -> None:
    """`by_callback` as a pure step, which may be tuned and repeated. Its number keeps the order, and tells a repeat."""
    dtypes, guard = [leaf.dtype for leaf in leaves], stopping.write_guard()

    def receive(number: Any, happens: Any, *parts: Any) -> Any:
        if happens:
            checks.send(Sent(effect, list(map(joined_words, parts, dtypes)), int(number)))
        return np.uint32(int(number) + 1)

    checks.tally.senders += 1
    operands = counter.export(), True if guard is None else guard, *map(as_words, leaves)
    counter.commit(
        jax.pure_callback(receive, jax.ShapeDtypeStruct((), np.uint32), *operands), current_trace(), shared=True
    )


def as_words(value: Any) -> Any:
    """A 64-bit array as 32-bit words, since a callback's thread has x64 off and would narrow it."""
    if isinstance(value, np.ndarray):
        return np.array(value, order="C")[..., None].view(np.uint32) if is_wide(value.dtype) else value
    with with_x64():
        value = lax.stop_gradient(value)
        if not is_wide(value.dtype):
            return value
        parts = jnp.stack([value.real, value.imag], -1) if value.dtype.kind == "c" else value[..., None]
        return lax.bitcast_convert_type(parts, np.uint32).reshape(*value.shape, value.dtype.itemsize // 4)


def joined_words(words: Any, dtype: DType) -> Any:
    return np.array(words, order="C").view(dtype)[..., 0] if is_wide(dtype) else np.array(words)


def from_words(words: jax.Array, dtype: DType) -> jax.Array:
    """`joined_words` inside the program, for real numbers."""
    with with_x64():
        return lax.bitcast_convert_type(words, dtype) if is_wide(dtype) else words


def refusal(effect: Effect, obstacle: str, origins: Sequence[Any] = (), *, is_final: bool = False) -> GraphBreak:
    reason = f"line {Line.here().number} calls `{effect.name}`{obstacle}"
    return GraphBreak(reason, AFTER_ADVICE, origins, is_final=is_final)


class BareEnvironment:
    """The environment of a primitive outside `stridex.jit`. As in JAX, Python's state is read once, while tracing."""

    replays_effects = False
    new_variables = 0

    def variable(self, home: Any, name: str) -> Place:
        return Place.in_namespace(home, name)

    def own(self, function: Any) -> Any:
        return function

    def original(self, value: object) -> object:
        return value

    def perform(self, effect: Effect) -> Any:
        state = context.current()
        if not state.trials:
            return effect.function(*put_together(effect.args), **effect.options)
        if effect.used or not (is_harmless(effect) and all(trial.runs_once for trial in state.trials)):
            raise refusal(effect, ", which may have an effect")
        walker = ThunkWalker(state.package, lambda _: None, {})
        thunk = walker.thunk(effect[:3], effect.name)
        return by_callback(Deferred(thunk, 0, 0), walker.leaves, is_awaited=False)

    def keep_for_error(self, effect: Effect) -> None:
        pass

    def exported(self, function: Any) -> Any:
        return function

    def guard(self, subject: object, *, whole: bool) -> None:
        pass

    def before_change(self, value: object, *, appends: bool) -> None:
        pass

    def on_check(self) -> None:
        pass

    def roots(self) -> list[object]:
        return []

    def has_traced_numbers(self) -> bool:
        return False

    def as_passed(self, value: Any) -> Any:
        is_number = isinstance(value, Array) and view_of(value).storage.tracing.exact is not None
        return builtin.python_type(value)() if is_number else value


@contextlib.contextmanager
def in_some_context(body: Callable[..., object]) -> Iterator[None]:
    """Use the context of the enclosing `stridex.jit` function, or else open one for `body` alone."""
    if context.active() is not None:
        yield
        return
    try:
        with context.opened(TraceContext(BareEnvironment(), package_of(body), frozenset(), rolls=False)):
            yield
    except GraphBreak as failure:
        raise failure.as_error() from failure.__cause__
