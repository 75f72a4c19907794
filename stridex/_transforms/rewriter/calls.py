"""Calls. The user's functions are rewritten, what is known to be pure runs in the trace, and the rest is an effect."""

import dataclasses
import functools
import inspect
import itertools
import sys
from collections.abc import Callable, Hashable, Sequence
from types import CodeType, FunctionType, MethodType
from typing import Any

import jax
import numpy as np
from jax.experimental import io_callback

from stridex._access import mixed
from stridex._array import Array
from stridex._compute import numbers
from stridex._core.errors import user_frame
from stridex._functions.calling import is_traced
from stridex._runtime import checks
from stridex._transforms.callables import Wrapper, is_transparent, wraps
from stridex._transforms.control.either import Either
from stridex._transforms.control.rows import Rows, rows_of
from stridex._transforms.objects import COLLECTIONS, is_plain
from stridex._transforms.packages import JAX, is_users, module_of, package_of
from stridex._transforms.places import nested_code
from stridex._transforms.rewriter import builtin, context, library, lists, members, passes, source
from stridex._transforms.rewriter.branches import for_each, settled
from stridex._transforms.rewriter.context import Effect, GraphBreak, RecursionBreak, fresh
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
_KNOWN = (int, float, bool, str, type(None))
_DEEPEST = 16  # calls under traced conditions
_STORING = ("append", "get", "pop", "setdefault", "update", "keys", "values", "items", "copy")
_EMPTY = (type(None), tuple, dict)

REPLACED: dict[Any, Callable[..., Any]] = {}  # built-in functions that reach attributes by name


def call(function: Any, /, *args: Any, **options: Any) -> Any:
    __tracebackhide__ = True
    return _dispatch(function, args, options, used=True)


def written_call(function: Any, /, *args: Any, **options: Any) -> Any:
    """A call that stands in the user's code."""
    __tracebackhide__ = True
    note_replayable(function)
    return _dispatch(function, args, options, used=True)


def note_replayable(function: Any, *, is_root: bool = False) -> None:
    """Code that runs in parts has hooks in the functions that it calls by name, and in no other."""
    state = context.active()
    if state is None or not state.has_fallback or state.trials:
        return
    while type(function) in (functools.partial, MethodType) or is_transparent(function):
        function = getattr(
            function, {functools.partial: "func", MethodType: "__func__"}.get(type(function), "function")
        )
    is_rewritten = type(function) is FunctionType and source.is_rewritten(function.__code__)
    if is_rewritten and (is_root or user_frame()[0].f_code in state.replayable):
        state.replayable.update(nested_code(function.__code__))


def statement(function: Any, /, *args: Any, **options: Any) -> None:
    """A call whose result is dropped."""
    __tracebackhide__ = True
    note_replayable(function)
    _dispatch(function, args, options, used=False)


def _dispatch(function: Any, args: Arguments, options: Kwargs, *, used: bool) -> Any:
    __tracebackhide__ = True
    state, cls = context.active(), type(function := settled(function))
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
            return own.finish(transformed_call(wrapper.function, own, args, options))
    finally:
        state.rolls = rolls


def transformed_call(function: Any, own: Any, args: Sequence[Any], options: Kwargs) -> Any:
    """Call `function` under the transform that its `own` options name, if any."""
    __tracebackhide__ = True
    return call(function, *args, **options) if own.transform is None else own.transform(function, args, options)


def _call_users(function: FunctionType, args: Arguments, options: Kwargs) -> Any:
    __tracebackhide__ = True
    own = members.converted(function)
    calls = context.current().calls
    calls.append(_checked_for_recursion(own, (*args, *options.values())))
    try:
        if not source.is_rewritten(own.__code__):
            _check_plain(below((args, options)), own.__name__)
        result = own(*args, **options) if source.is_rewritten(own.__code__) else watched(own, args, options)
    finally:
        calls.pop()
    return fresh(result) if own.__code__.co_flags & inspect.CO_GENERATOR else result


def _checked_for_recursion(function: FunctionType, args: Arguments) -> tuple[CodeType, Hashable, int]:
    """Under a traced condition, a recursion ends only if something that is known changes from call to call."""
    state, code = context.current(), function.__code__
    known = id(function), *[None if issubclass(type(x), Array) else x if type(x) in _KNOWN else id(x) for x in args]
    earlier = [(constants, depth) for other, constants, depth in state.calls if other is code]
    state.patience.recursions += bool(earlier)
    guarded = [constants for constants, depth in earlier if depth < len(state.trials)]
    start = f"line {context.Line.here().number} calls `{function.__name__}` in a recursion" if earlier else ""
    if guarded.count(known) > 1 or len(guarded) > (0 if state.is_region else _DEEPEST):
        raise RecursionBreak(f"{start} whose depth is known only at run time", "Write a `while` instead")
    if earlier and state.has_fallback and state.patience.ends_at_recursion():
        raise RecursionBreak(f"{start} that is too long to unroll", "Write a loop instead")
    return code, known, len(state.trials)


def _construct(cls: Any, args: Arguments, options: Kwargs) -> object:
    """An instance of one of the user's classes, whose `__init__` may then change it."""
    __tracebackhide__ = True
    if hasattr(cls, "__del__"):
        raise GraphBreak(f"line {context.Line.here().number} makes a {cls.__name__}, whose `__del__` cannot be placed")
    is_usual = type(cls).__call__ is type.__call__ and (cls.__new__ is object.__new__ or _is_usual_error(cls))
    context.current().env.guard(cls, whole=not is_usual)
    if type(cls).__call__ is not type.__call__:
        context.current().env.guard(type(cls), whole=True)
    if not is_usual:
        return fresh(cls(*args, **options))
    made = fresh(cls.__new__(cls, *args) if issubclass(cls, BaseException) else object.__new__(cls))
    if (initialize := special(made, "__init__")) is not None:
        call(initialize, *args, **options)
    elif cls.__init__ is not object.__init__ or args or options:
        cls.__init__(made, *args, **_with_defaults(cls, args, options))
    return made


def _is_usual_error(cls: Any) -> bool:
    return issubclass(cls, BaseException) and type(cls.__init__) is FunctionType is not type(cls.__new__)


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
    if (found := _on_lists(function, owner, args, options)) is not None:
        return found[0]
    if Either in map(type, args) and any(function is each for each in builtin.QUESTIONS):
        return for_each(lambda value: call(function, value, *args[1:]), args[0])
    if function is not print and not isinstance(owner, COLLECTIONS):
        args, options = tuple(map(settled, args)), {name: settled(value) for name, value in options.items()}
    if _is_for_arrays(function, owner) and library.is_pure(function):
        args, options = tuple(map(lists.as_operand, args)), {name: lists.as_operand(x) for name, x in options.items()}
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
    if not (isinstance(owner, COLLECTIONS) and rows_of(owner) is None and name in _STORING):
        _check_plain([*given, owner], name)
    if not (isinstance(function, type) and issubclass(function, tuple | BaseException)):
        for target in library.changes(function, args, options):
            what = f"calls `{name}`, which changes a {type(target).__name__}"
            context.check_change(target, what, appends=target is owner and name in ("append", "extend"))
    guard_code_in(function, given, is_method=isinstance(owner, list | dict | set))
    args, options = _handed_over(function, put_together(args), options)
    result = run(function, args, options, given)
    return fresh(result) if library.makes_anew(function, result) else result


def _on_lists(function: Any, owner: Any, args: Arguments, options: Kwargs) -> tuple[Any] | None:
    """The result of a call on a list that is in buffers, or must be, if there is a rule for it."""
    name = library.name_of(function)
    method, count = lists.METHODS.get(name, (None, 0)) if type(owner) is list else (None, 0)
    is_changed = name != "copy" or rows_of(owner) is not None
    if method is not None and len(args) == count and not options and is_changed and lists.needs_rows(owner):
        context.current().env.before_change(owner, appends=name in ("append", "extend"))
        given = put_together(args) if name != "extend" else [list(passes.iterator_of(args[0]))]
        return (method(owner, *given),)
    if name in builtin.JOINING and args and rows_of(args[0]) is not None and _is_for_arrays(function, owner):
        return (builtin.joined(name, *args, **options),)
    rule = builtin.ON_LISTS.get(function) if type(function) in library.PLAINLY_HASHED else None
    return (rule(*args, **options),) if rule and args and rows_of(args[0]) is not None else None


def _is_for_arrays(function: Any, owner: Any) -> bool:
    is_compilers = module_of(function).startswith("stridex._transforms")
    return isinstance(owner, Array) or (package_of(function) in ("numpy", "stridex") and not is_compilers)


def _check_plain(given: list[Any], name: str) -> None:
    """Code that is not rewritten knows neither lists in buffers, nor values that may be `None`."""
    for each in given:
        if type(each) is Either:
            raise each.refusal()
        if (rows := each if type(each) is Rows else rows_of(each)) is not None:
            raise lists.refusal(rows, f"gives `{name}`")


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
    if state.speculates:  # what it does besides computing would be done again by Python
        return False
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
