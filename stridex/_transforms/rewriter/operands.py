"""What the operands of a library's function hold, and which of the user's code it could run through them."""

import functools
from types import FunctionType, MethodType
from typing import Any

import jax

from stridex._functions.calling import is_traced
from stridex._transforms.callables import Wrapper, wraps
from stridex._transforms.control.either import Either
from stridex._transforms.control.rows import Rows
from stridex._transforms.rewriter import context, library, members
from stridex._transforms.rewriter.standins import StandIn, is_stand_in
from stridex._transforms.snapshot import Snapshot

Arguments = tuple[Any, ...]
Kwargs = dict[str, Any]

# These need no guard: they hold copies of functions, or have a cache that skips the function without `jit` too.
_COPIED = (FunctionType, MethodType, functools.partial, Wrapper, StandIn, library.CACHED, type(jax.jit(len)))


def below(root: object) -> list[Any]:
    """All that `root` holds, at any depth."""
    return list(Snapshot(root).values())


def holds_traced_values(root: object) -> bool:
    return any(is_traced(each) or type(each) in (Either, Rows) for each in below([root]) if not is_stand_in(each))


def guard_code_in(function: Any, given: list[Any], *, is_method: bool) -> None:
    """Guard the methods of the objects that a library gets, and the functions in wrappers, as it may call any."""
    state = context.current()
    for each in (function, *given):
        cls = each if issubclass(type(each), type) else type(each)
        if members.has_users_class(cls):
            state.env.guard(cls, whole=not is_method)
        elif not issubclass(cls, _COPIED) and callable(each) and wraps(each, state.package):
            state.env.guard(each, whole=True)
