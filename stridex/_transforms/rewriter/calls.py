"""Calls. The user's functions are rewritten, what is known to be pure runs in the trace, and the rest is an effect."""

import dataclasses
import functools
import inspect
import itertools
import sys
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any

import jax
import numpy as np
from jax.experimental import io_callback

from stridex._access import mixed
from stridex._array import Array
from stridex._compute import numbers
from stridex._functions.calling import is_traced
from stridex._runtime import checks
from stridex._transforms.callables import Wrapper, wraps
from stridex._transforms.objects import is_plain
from stridex._transforms.packages import JAX, is_users, module_of, package_of
from stridex._transforms.rewriter import builtin, context, library, members, passes, source
from stridex._transforms.rewriter.context import Effect, GraphBreak, fresh
from stridex._transforms.rewriter.members import special
from stridex._transforms.rewriter.operands import Arguments, Kwargs, below, guard_code_in
from stridex._transforms.rewriter.running import run, watched
from stridex._transforms.rewriter.standins import Method, is_stand_in
from stridex._transforms.rewriter.texts import put_together
from stridex.random import RandomState, default_rng
from stridex.random._legacy import with_global_state

# On an object of the user's, each of these only calls one special method.
_SPECIAL = {len: "__len__", abs: "__abs__", iter: "__iter__", next: "__next__", bool: "__bool__"}
_SPECIAL |= {float: "__float__", int: "__int__"}
# These run none of their arguments' code.
_CALL_NOTHING = (isinstance, issubclass, type, callable, len, getattr, hasattr, setattr, vars, super)
_ITERATING = (list, tuple, set, sum, sorted, min, max, any, all, enumerate, zip, map, filter)
_CALLING_BACK = (jax.debug.callback, jax.pure_callback, io_callback)
_EMPTY = (type(None), tuple, dict)

REPLACED: dict[Any, Callable[..., Any]] = {}  # built-in functions that reach attributes by name


def call(function: Any, /, *args: Any, **options: Any) -> Any:
    __tracebackhide__ = True
    return _dispatch(function, args, options, used=True)


def statement(function: Any, /, *args: Any, **options: Any) -> None:
    """A call whose result is dropped."""
    __tracebackhide__ = True
    _dispatch(function, args, options, used=False)


def _dispatch(function: Any, args: Arguments, options: Kwargs, *, used: bool) -> Any:
    __tracebackhide__ = True
    state, cls = context.active(), type(function)
    if state is None:
        return function(*args, **options)
    if cls is functools.partial:
        return _dispatch(function.func, (*function.args, *args), function.keywords | options, used=used)
    if cls is Method or is_stand_in(function):
        method = function if cls is Method else Method(function, "__call__")
        return state.env.perform(method.effect(args, options, used=used))
    if cls is MethodType and wraps(function.__func__, state.package):
        return _dispatch(function.__func__, (function.__self__, *args), options, used=used)
    if isinstance(function, Wrapper):
        return inlined(function, put_together(args), options)
    if cls is FunctionType and is_users(function, state.package):
        return _call_users(function, put_together(args), options)
    if isinstance(function, type) and members.has_users_class(function):
        return _construct(function, put_together(args), options)
    if (method := special(function, "__call__")) is not None:
        return _dispatch(method, args, options, used=used)
    if not callable(function):
        return function()
    return _call_library(function, args, options, used=used)


def inlined(wrapper: Wrapper, args: Arguments, options: Kwargs) -> Any:
    """One `stridex.jit` function inside another is part of that one's trace, under its own options."""
    __tracebackhide__ = True
    state, own = context.current(), wrapper.options
    rolls, state.rolls = state.rolls, own.control_flow
    try:
        with checks.enabled(checks.are_on() if own.check_bounds is None else own.check_bounds):
            return own.finish(call(wrapper.function, *args, **options))
    finally:
        state.rolls = rolls


def _call_users(function: FunctionType, args: Arguments, options: Kwargs) -> Any:
    __tracebackhide__ = True
    own = members.converted(function)
    result = own(*args, **options) if source.is_rewritten(own.__code__) else watched(own, args, options)
    return fresh(result) if own.__code__.co_flags & inspect.CO_GENERATOR else result


def _construct(cls: Any, args: Arguments, options: Kwargs) -> object:
    """An instance of one of the user's classes, whose `__init__` may then change it."""
    __tracebackhide__ = True
    is_usual = type(cls).__call__ is type.__call__ and cls.__new__ is object.__new__
    context.current().env.guard(cls, whole=not is_usual)
    if type(cls).__call__ is not type.__call__:
        context.current().env.guard(type(cls), whole=True)
    if not is_usual:
        return fresh(cls(*args, **options))
    made = fresh(object.__new__(cls))
    if (initialize := special(made, "__init__")) is not None:
        call(initialize, *args, **options)
    elif cls.__init__ is not object.__init__ or args or options:
        cls.__init__(made, *args, **_with_defaults(cls, args, options))
    return made


def _with_defaults(cls: Any, args: Arguments, options: Kwargs) -> Kwargs:
    """Add the results of a dataclass's default factories, which its `__init__` would call past the hooks."""
    initialize = cls.__init__
    if not dataclasses.is_dataclass(cls):
        return options
    given = inspect.signature(initialize).bind_partial(None, *args, **options).arguments
    fields = [each for each in dataclasses.fields(cls) if each.default_factory is not dataclasses.MISSING]
    return options | {each.name: call(each.default_factory) for each in fields if each.init and each.name not in given}


def _call_library(function: Any, args: Arguments, options: Kwargs, *, used: bool) -> Any:
    __tracebackhide__ = True
    state, name, owner = context.current(), library.name_of(function), library.owner_of(function)
    if isinstance(owner, RandomState):
        function = with_global_state(function, lambda home, name: state.env.variable(home, name).get())
    if mixed.is_mixed(owner):
        return mixed.each(lambda x, *rest, **more: call(getattr(x, name), *rest, **more), owner, *args, **options)
    if _takes_each_type(function) and mixed.holds_mixed((args, options)):
        return mixed.each(call, function, *put_together(args), **options)
    if type(function) in library.PLAINLY_HASHED:
        if function in REPLACED:
            return REPLACED[function](*put_together(args), **options)
        if function in _SPECIAL and len(args) == 1 and (method := special(args[0], _SPECIAL[function])):
            return call(method)
        if (replacement := _for_traced(function, args)) is not None:
            return replacement(*put_together(args), **options)
        if function is id and len(args) == 1:
            return id(state.env.original(args[0]))
        if function in _CALL_NOTHING:
            return function(*put_together(args), **options)
        if function is sys.exit:
            state.raised = SystemExit(*put_together(args))
            raise state.raised
    if name == "item" and isinstance(owner, Array) and is_traced(owner):
        return builtin.item(owner, *args)
    holder = function if is_plain(type(function)) else owner if is_plain(type(owner)) else None
    given = below((args, options, holder))
    if not _runs_in_trace(function, args, given, used=used, has_holder=holder is not None):
        return state.env.perform(Effect(function, args, options, name, used and function is not print))
    if not (isinstance(function, type) and issubclass(function, tuple | BaseException)):
        for target in library.changes(function, args, options):
            what = f"calls `{name}`, which changes a {type(target).__name__}"
            context.check_change(target, what, appends=target is owner and name in ("append", "extend"))
    guard_code_in(function, given, is_method=isinstance(owner, list | dict | set))
    args, options = _handed_over(function, put_together(args), options)
    result = run(function, args, options, given)
    return fresh(result) if library.makes_anew(function, result) else result


def _takes_each_type(function: Any) -> bool:
    """Whether to call it once for each type of a mixed scalar: it computes with its arguments and has no effects."""
    if type(function) in library.PLAINLY_HASHED and (function in builtin.TRACED or function in builtin.QUESTIONS):
        return function not in (range, len)
    module = getattr(function, "__module__", None) or ""
    is_numeric = module.startswith(("stridex", "numpy", "jax.numpy", "jax.lax", "jax.nn")) and library.is_pure(function)
    return is_numeric and not module.startswith("stridex._transforms.primitives")


def _for_traced(function: Any, args: Arguments) -> Callable[..., Any] | None:
    """The replacement for a built-in function, if these arguments need one."""
    if function in builtin.QUESTIONS and args:
        return functools.partial(builtin.ask, function)
    traced = [is_traced(arg) or type(arg) is passes.TracedRange for arg in args if not is_stand_in(arg)]
    return builtin.TRACED.get(function) if any(traced[:1] if function is sum else traced) else None


def _runs_in_trace(function: Any, args: Arguments, given: list[Any], *, used: bool, has_holder: bool) -> bool:
    state = context.current()
    if (function is default_rng or function is RandomState) and all(type(each) in _EMPTY for each in given):
        return not state.env.replays_effects  # the seed comes from the operating system
    if function is np.datetime64 and any(each in ("now", "today") for each in args if type(each) is str):
        return False
    has_arrays = any(is_traced(each) and not numbers.is_exact(each) for each in given if not is_stand_in(each))
    if library.is_pure(function) or (type(function) is FunctionType and wraps(function, state.package)):
        # NumPy would take a stand-in apart item by item.
        return package_of(function) != "numpy" or has_arrays or not any(map(is_stand_in, args))
    if library.is_for_jax(function):
        # Such a library may count its calls, for names or random keys, so each pass must make its own.
        if not has_arrays and any(trial.may_unroll for trial in state.trials):
            line = context.Line.here().number
            raise GraphBreak(f"line {line} calls `{library.name_of(function)}`, which may change Python state")
        return True
    return has_arrays and not library.is_standard(function) and (used or has_holder)


def _handed_over(function: Any, args: Arguments, options: Kwargs) -> tuple[Arguments, Kwargs]:
    """Wrap the callables among a library's arguments, so that its calls of them go through the hooks too."""
    state = context.current()
    if package_of(function) in ("inspect", "functools", "_functools") and function is not functools.reduce:
        return args, options
    if any(function is each for each in _CALLING_BACK) and args:
        return (state.env.exported(args[0]), *args[1:]), options
    if any(function is each for each in _ITERATING):
        args = tuple([iterated(each) if special(each, "__iter__") else each for each in args])

    is_called = any(function is each for each in (*_ITERATING, functools.reduce)) or package_of(function) == "itertools"
    takes_function = package_of(function) in JAX and bool(args) and "tree" not in module_of(function)
    if isinstance(library.owner_of(function), dict | list | set) and library.name_of(function) != "sort":
        return args, options

    def hooked(value: Any) -> Any:
        if type(value) is FunctionType and is_users(value, state.package):
            return members.converted(value)
        if not callable(value) or hasattr(type(value), "__iter__") or is_stand_in(value):
            return value
        if special(value, "__call__"):  # unless it may be a pytree, whose leaves the library wants
            is_seen = is_called or (takes_function and value is args[0] and not jax.tree_util.is_tree_node(type(value)))
        else:
            is_seen = is_called or (not members.has_users_class(type(value)) and library.has_effects(value))
            is_seen &= is_called or not (isinstance(value, type) or wraps(value, state.package))
        return functools.partial(call, value) if is_seen else value

    return tuple(map(hooked, args)), {name: hooked(value) for name, value in options.items()}


def iterated(holder: Any) -> Any:
    """`iter` of an object whose class is the user's."""
    iterator = call(special(holder, "__iter__"))
    if (advance := special(iterator, "__next__")) is None:
        return iter(iterator)

    def following(_: object) -> object:
        with context.expecting(StopIteration):
            return call(advance)

    return fresh(map(following, itertools.repeat(None)))  # a generator would not let StopIteration pass
