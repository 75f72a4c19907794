"""What rewritten code calls."""

import sys
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp

from stridex._access.mixed import holds_mixed
from stridex._compute import numbers
from stridex._runtime import checks
from stridex._transforms.control.flat_state import DEAD, Maybe
from stridex._transforms.places import Place, cells_of, global_names
from stridex._transforms.rewriter import context, passes
from stridex._transforms.rewriter.attributes import attribute, attribute_target, imported, indexed, item_target, mangled
from stridex._transforms.rewriter.branches import (
    both,
    chain,
    choose,
    either,
    identical,
    negation,
    run_if,
    settled,
    truth,
)
from stridex._transforms.rewriter.calls import call, statement, written_call
from stridex._transforms.rewriter.comprehensions import generated, listed
from stridex._transforms.rewriter.context import Effect, GraphBreak, Line, fresh
from stridex._transforms.rewriter.handlers import Managed, catching, caught, is_unwinding, resumed, run_try, unhandled
from stridex._transforms.rewriter.lists import check_plain
from stridex._transforms.rewriter.loops import run_for, run_while
from stridex._transforms.rewriter.operands import holds_traced_values
from stridex._transforms.rewriter.operators import binary, consumed, contains, in_place, iterated_over, unary
from stridex._transforms.rewriter.texts import formatted, text
from stridex._transforms.snapshot import Snapshot

__all__ = [
    "DEAD",
    "Managed",
    "attribute",
    "attribute_target",
    "binary",
    "both",
    "catching",
    "caught",
    "chain",
    "choose",
    "consumed",
    "contains",
    "either",
    "formatted",
    "fresh",
    "generated",
    "identical",
    "imported",
    "in_place",
    "indexed",
    "is_unwinding",
    "item_target",
    "iterated_over",
    "listed",
    "mangled",
    "negation",
    "resumed",
    "run_for",
    "run_if",
    "run_try",
    "run_while",
    "statement",
    "text",
    "truth",
    "unary",
    "unhandled",
    "written_call",
]


def iterable(function: Any, /, *args: Any, **options: Any) -> Any:
    """A call in the head of a `for`."""
    combined = context.active() and passes.combined(function, args, options)
    return combined or written_call(function, *map(passes.iterator_of, args), **options)


def spread(through: Callable[..., Any], function: Any, args: Any, /, **options: Any) -> Any:
    __tracebackhide__ = True
    return through(function, *consumed(args), **options)


def _unbound(name: str) -> UnboundLocalError:
    return UnboundLocalError(f"cannot access local variable {name!r} where it is not associated with a value")


def local(load: Callable[[], object], name: str) -> object:
    """Read a local. In a body it is a free variable, so turn its `NameError` into Python's `UnboundLocalError`."""
    __tracebackhide__ = True
    try:
        return load()
    except NameError:
        raise _unbound(name) from None


def read(value: Any, name: str) -> Any:
    if type(value) is Maybe:
        checks.insist(jnp.asarray(value.bound), lambda: _unbound(name))
        return value.value
    if value is DEAD:
        raise RuntimeError(f"internal error: stridex's liveness analysis missed a read of `{name}`")
    return value


def error(make: Any, /, *args: Any, **options: Any) -> Any:
    """The call in a `raise`. Where its values are traced, the error is made again once they are known."""
    state = context.active()
    if state is None or len(state.trials) in state.handlers or not holds_traced_values((args, options)):
        return call(make, *args, **options)
    with context.formatting(strict=False):
        made = call(make, *args, **options)
    if isinstance(make, type):
        state.traced_error = made, Effect(_raise, (str(Line.here()), make, *args), options, make.__name__, used=False)
    return made


def _raise(line: str, make: Any, /, *args: object, **options: object) -> None:
    failure = make(*args, **options)
    failure.add_note(f"raised at {line}, in compiled code")
    raise failure


def raised(made: Any) -> Any:
    made = made() if isinstance(made, type) else made
    if (state := context.active()) is not None:
        state.raised = made
    return made


def raising_again() -> None:
    if (state := context.active()) is not None and sys.exception() is state.ambient is None:
        raise GraphBreak("a bare `raise` has no error to raise again, or one that is found only at run time")


def subject(value: Any) -> Any:
    """What `match` looks at. Its patterns need Python's own numbers."""
    value = check_plain(settled(value), "matches")
    if holds_mixed(value):
        raise TypeError("`match` needs the type of a value, but that depends on a traced condition")
    inside = [each for each in Snapshot([value]).values() if numbers.is_exact(each)]
    if inside:
        origins = numbers.origins_of(map(numbers.Term.of, inside))
        raise GraphBreak("`match` needs the value of a number that is known only at run time", "Use `if`", origins)
    return value


def pattern_value(read: Any) -> None:
    """A dotted name in a `case` is read through the hooks too."""
    read.value = read()


def own_cells(closure: Callable[[], object]) -> None:
    for cell in cells_of(closure).values():
        fresh(cell)


def rebinds(closure: Any) -> None:
    """Call before the variables that `closure` names are assigned to."""
    for name, cell in cells_of(closure).items():
        context.check_assignment(cell, Place(cell, "cell", name))
    for name in global_names(closure.__code__, closure.__globals__):
        context.check_assignment(closure.__globals__, Place(closure.__globals__, "item", name))
