"""Running code that is not rewritten, inside the trace, as it would run without `jit`."""

import dis
from collections.abc import Hashable
from types import FunctionType
from typing import Any

import jax
import numpy as np
from jax import lax

from stridex._array import Array
from stridex._compute import numbers
from stridex._compute.numbers import Term
from stridex._functions.calling import is_traced
from stridex._runtime import stopping
from stridex._runtime.exact import demand
from stridex._transforms.packages import JAX, is_users, package_of
from stridex._transforms.rewriter import builtin, context, library, numpy_calls, shapes, side_exits, source
from stridex._transforms.rewriter.context import GraphBreak
from stridex._transforms.rewriter.operands import Arguments, Kwargs
from stridex._transforms.rewriter.weak import for_jax
from stridex._transforms.snapshot import Snapshot

_FOR_DEBUGGING = (jax.debug.print, jax.debug.callback)


def run(function: Any, args: Arguments, options: Kwargs, given: list[Any]) -> Any:
    __tracebackhide__ = True
    package = package_of(function)
    if type(function) in library.PLAINLY_HASHED and function in builtin.FOLDS:
        return builtin.FOLDS[function](function, *args, **options)
    if isinstance(function, library.CACHED):
        return _call_cached(function, args, options)
    if any(function is each for each in _FOR_DEBUGGING) and (guard := stopping.write_guard()) is not None:
        return lax.cond(guard, lambda: function(*for_jax(args), **for_jax(options)), lambda: None)
    owner = library.owner_of(function)
    if package in ("numpy", "stridex") or isinstance(owner, Array | np.ndarray):
        return shapes.note_count(function, args, numpy_calls.call_numpy(function, args, options))
    if package == "builtins" and owner is not None:
        return function(*args, **options)
    origins = numbers.origins_of(Term.of(each) for each in given if numbers.is_exact(each))
    if package not in JAX and not library.is_for_jax(function):
        return (
            function(*args, **options) if library.is_standard(function) else watched(function, args, options, origins)
        )
    rewind = context.current().mark()
    try:
        return function(*for_jax(args), **for_jax(options))
    except (TypeError, ValueError, AttributeError) as error:
        if error is context.current().raised or not any(issubclass(type(each), Array) for each in given):
            _break_for_numbers(origins, error)
            raise
        first = error
    # NumPy arrays arrive as stridex's, which `lax` and the carries of its loops do not take for JAX's.
    rewind()
    try:
        return function(*for_jax(args, arrays=True), **for_jax(options, arrays=True))
    except (TypeError, ValueError, AttributeError):
        _break_for_numbers(origins, first)
        raise first from None


def _break_for_numbers(origins: frozenset[Hashable], error: Exception) -> None:
    """A library that was given traced numbers may raise anything for want of their values, so try them static."""
    if origins and error is not context.current().raised:
        raise GraphBreak(f"line {context.Line.here().number} needs the value of a number", "", origins) from error


def _has_handlers(function: Any) -> bool:
    is_own = type(function) is FunctionType and is_users(function, context.current().package)
    return is_own and any(each.opname == "PUSH_EXC_INFO" for each in dis.get_instructions(function))


def watched(function: Any, args: Arguments, options: Kwargs, origins: frozenset[Hashable] = frozenset()) -> Any:
    """Call code that is not rewritten, and notice if it has caught a tracing error or a signal and carried on."""
    __tracebackhide__ = True
    count, failures = demand.count, stopping.reachable()
    first, signals = stopping.checks_so_far(), context.current().signals
    try:
        result = function(*args, **options)
    except Exception as error:
        _break_for_numbers(origins, error)
        raise
    if failures and failures.errors_since(first) and _has_handlers(function):
        raise GraphBreak(f"a `try` in `{function.__name__}` cannot catch an error that is found only at run time")
    if context.current().signals > signals and _has_handlers(function):
        raise GraphBreak(f"`{function.__name__}` cannot be rewritten, and its `try` may have caught a tracing error")
    if demand.count > count and demand.origins:
        raise GraphBreak(f"`{library.name_of(function)}` needs the value of a number", "", demand.origins)
    return result


def _call_cached(function: Any, args: Arguments, options: Kwargs) -> Any:
    """Call a cached function. Its cache outlasts the trace, so it must not keep a traced value."""
    state = context.current()
    if state.speculates:
        side_exits.leave(f"calls `{function.__name__}`, whose cache Python must keep")
    if not source.is_rewritten(getattr(function.__wrapped__, "__code__", _call_cached.__code__)):
        cached = library.Cached(function, tuple(map(state.env.original, args)), options)
        with context.opened(None), jax.core.eval_context():
            result = function(*cached.args, **options)
        state.env.guard(cached, whole=False)
        state.cached.update({id(each): each for each in Snapshot([result]).values()})
        return result
    misses, result = function.cache_info().misses, function(*args, **options)
    if state.trials and function.cache_info().misses > misses and any(map(is_traced, Snapshot([result]).arrays())):
        function.cache_clear()
        context.check_change(function, f"fills the cache of `{function.__name__}` with a traced value")
    return result
