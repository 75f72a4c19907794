"""What rewritten code calls."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from stridex._access.mixed import holds_mixed
from stridex._compute import numbers
from stridex._functions.calling import is_array
from stridex._runtime import checks
from stridex._transforms.control.pictures import DEAD, Maybe
from stridex._transforms.places import Place, cells_of, global_names
from stridex._transforms.rewriter import builtin, context, passes
from stridex._transforms.rewriter.attributes import attribute, attribute_target, imported, indexed, item_target, mangled
from stridex._transforms.rewriter.branches import both, chain, choose, either, identical, negation, run_if, truth
from stridex._transforms.rewriter.calls import call, formatted, statement, text
from stridex._transforms.rewriter.context import fresh
from stridex._transforms.rewriter.handlers import Managed, catching, caught, is_unwinding, resumed, run_try
from stridex._transforms.rewriter.loops import run_for, run_while
from stridex._transforms.rewriter.operators import binary, consumed, contains, in_place, unary

__all__ = [
    "DEAD",
    "Managed",
    "attribute",
    "attribute_target",
    "binary",
    "both",
    "call",
    "catching",
    "caught",
    "chain",
    "choose",
    "consumed",
    "contains",
    "either",
    "formatted",
    "fresh",
    "identical",
    "imported",
    "in_place",
    "indexed",
    "is_unwinding",
    "item_target",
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
]


def iterable(function: Any, /, *args: Any, **options: Any) -> Any:
    """A call in the head of a `for`."""
    combined = context.active() and passes.combined(function, args, options)
    return combined or call(function, *map(passes.as_iterable, args), **options)


def spread(through: Callable[..., Any], function: Any, args: Any, /, **options: Any) -> Any:
    __tracebackhide__ = True
    return through(function, *args, **options)


def read(value: Any, name: str) -> Any:
    if type(value) is Maybe:
        message = f"cannot access local variable {name!r} where it is not associated with a value"
        checks.insist(jnp.asarray(value.bound), lambda: UnboundLocalError(message))
        return value.value
    if value is DEAD:
        raise RuntimeError(f"stridex took `{name}` for a variable that is never read again")
    return value


def raised(make: Callable[[], Any]) -> Any:
    with context.wording(strict=False):
        error = make()
    error = error() if isinstance(error, type) else error
    if (state := context.active()) is not None:
        state.raised = error
    return error


def subject(value: Any) -> Any:
    """What `match` looks at. Its patterns need Python's own numbers."""
    if holds_mixed(value):
        raise TypeError("`match` needs the type of a value that has another on each path")
    if isinstance(value, tuple | list) and any(map(numbers.is_exact, jax.tree.leaves(value, is_array))):
        return getattr(value, "_make", type(value))(map(subject, value))
    return builtin.python_type(value)(value) if numbers.is_exact(value) else value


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
