"""Calls. The user's functions are rewritten, what is known to be pure runs in the trace, and the rest is an effect."""

import copy
import dataclasses
import dis
import functools
import inspect
import itertools
import sys
from collections.abc import Callable, Hashable, Sequence
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import lax
from jax.experimental import io_callback

from stridex._access import mixed
from stridex._array import Array, view_of
from stridex._compute import numbers
from stridex._compute.numbers import Term
from stridex._core.dtypes import float64
from stridex._functions.calling import is_traced
from stridex._runtime import checks, stopping
from stridex._runtime.exact import demand
from stridex._runtime.precision import precision
from stridex._transforms.callables import Wrapper, wraps
from stridex._transforms.objects import NUMBERS, is_plain
from stridex._transforms.packages import JAX, is_users, module_of, package_of
from stridex._transforms.rewriter import builtin, context, library, members, passes, source
from stridex._transforms.rewriter.context import Effect, Unrollable, fresh
from stridex._transforms.rewriter.members import special
from stridex._transforms.rewriter.standins import Method, StandIn, is_stand_in
from stridex._transforms.rewriter.weak import for_jax
from stridex._transforms.snapshot import Snapshot
from stridex.random import RandomState, default_rng
from stridex.random._legacy import with_global_state

Arguments = tuple[Any, ...]
Options = dict[str, Any]

# What these do with an object of the user's is one call of a special method.
_SPECIAL = {len: "__len__", abs: "__abs__", iter: "__iter__", next: "__next__", bool: "__bool__"}
_SPECIAL |= {float: "__float__", int: "__int__"}
# These run none of their arguments' code.
_INCURIOUS = (isinstance, issubclass, type, callable, len, getattr, hasattr, setattr, vars, super)
_ITERATING = (list, tuple, set, sum, sorted, min, max, any, all, enumerate, zip, map, filter)
_FOR_DEBUGGING = (jax.debug.print, jax.debug.callback)
_CALLING_BACK = (jax.debug.callback, jax.pure_callback, io_callback)
_EMPTY = (type(None), tuple, dict)
_PLAINLY_HASHED = (type, BuiltinFunctionType, FunctionType)
# Wrappers that hold the copies of functions; and `jax.jit`, which has a cache of its own in Python too.
_COPIED = (FunctionType, MethodType, functools.partial, Wrapper, StandIn, library.CACHED, type(jax.jit(len)))

REPLACED: dict[Any, Callable[..., Any]] = {}  # built-in functions that reach attributes by name


class Text(NamedTuple):
    """A string that is put together once its values are known."""

    method: str
    template: Any
    values: Arguments

    def __call__(self) -> Any:
        template, *values = _formatted((self.template, *self.values))
        return template + values[0] if self.method == "add" else getattr(template, self.method)(*values)


def text(method: str, template: Any, *values: object) -> Any:
    formatted((template, values))
    if context.active() is None or not holds_traced_values((template, values)):
        return Text(method, template, values)()
    return Text(method, template, tuple(map(_as_it_is_now, values)))


def holds_traced_values(root: object) -> bool:
    return any(is_traced(each) for each in _below([root]) if not is_stand_in(each))


def _as_it_is_now(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_as_it_is_now, value))
    is_written = issubclass(type(value), Array) and not mixed.is_mixed(value) and view_of(value).role == "array"
    return value.copy() if is_written else copy.copy(value) if type(value) in (list, dict) else value


def formatted(value: object) -> object:
    """What an f-string is about to format."""
    if context.active() is not None:
        _guard_code_in(None, _below([value]), is_method=False)
    return value


def call(function: Any, /, *args: Any, **options: Any) -> Any:
    __tracebackhide__ = True
    return _dispatch(function, args, options, used=True)


def statement(function: Any, /, *args: Any, **options: Any) -> None:
    """A call whose result is dropped."""
    __tracebackhide__ = True
    _dispatch(function, args, options, used=False)


def _dispatch(function: Any, args: Arguments, options: Options, *, used: bool) -> Any:
    __tracebackhide__ = True
    state, cls = context.active(), type(function)
    if state is None:
        return function(*args, **options)
    if cls is functools.partial:
        return _dispatch(function.func, (*function.args, *args), function.keywords | options, used=used)
    if cls is Method or is_stand_in(function):
        method = function if cls is Method else Method(function, "__call__")
        return state.world.perform(method.effect(args, options, used=used))
    if cls is MethodType and wraps(function.__func__, state.package):
        return _dispatch(function.__func__, (function.__self__, *args), options, used=used)
    if isinstance(function, Wrapper):
        return inlined(function, _formatted(args), options)
    if cls is FunctionType and is_users(function, state.package):
        return _call_users(function, _formatted(args), options)
    if isinstance(function, type) and members.has_users_class(function):
        return _construct(function, _formatted(args), options)
    if (method := special(function, "__call__")) is not None:
        return _dispatch(method, args, options, used=used)
    if not callable(function):
        return function()
    return _call_library(function, args, options, used=used)


def inlined(wrapper: Wrapper, args: Arguments, options: Options) -> Any:
    """One `stridex.jit` function inside another is part of that one's trace, under its own options."""
    __tracebackhide__ = True
    state, own = context.current(), wrapper.options
    rolls, state.rolls = state.rolls, own.control_flow
    try:
        with checks.enabled(checks.are_on() if own.check_bounds is None else own.check_bounds):
            return own.finish(call(wrapper.function, *args, **options))
    finally:
        state.rolls = rolls


def _formatted(args: Arguments) -> Arguments:
    return tuple([each() if type(each) is Text else each for each in args])


def _call_users(function: FunctionType, args: Arguments, options: Options) -> Any:
    __tracebackhide__ = True
    own = members.converted(function)
    result = own(*args, **options) if source.is_rewritten(own.__code__) else _watched(own, args, options)
    return fresh(result) if own.__code__.co_flags & inspect.CO_GENERATOR else result


def _construct(cls: Any, args: Arguments, options: Options) -> object:
    """An instance of one of the user's classes, whose `__init__` may then change it."""
    __tracebackhide__ = True
    is_usual = type(cls).__call__ is type.__call__ and cls.__new__ is object.__new__
    context.current().world.guard(cls, whole=not is_usual)
    if type(cls).__call__ is not type.__call__:
        context.current().world.guard(type(cls), whole=True)
    if not is_usual:
        return fresh(cls(*args, **options))
    made = fresh(object.__new__(cls))
    if (initialize := special(made, "__init__")) is not None:
        call(initialize, *args, **options)
    elif cls.__init__ is not object.__init__ or args or options:
        cls.__init__(made, *args, **_with_defaults(cls, args, options))
    return made


def _with_defaults(cls: Any, args: Arguments, options: Options) -> Options:
    """With what a dataclass's factories make, since its `__init__` would call them unseen."""
    initialize = cls.__init__
    if not dataclasses.is_dataclass(cls):
        return options
    given = inspect.signature(initialize).bind_partial(None, *args, **options).arguments
    fields = [each for each in dataclasses.fields(cls) if each.default_factory is not dataclasses.MISSING]
    return options | {each.name: call(each.default_factory) for each in fields if each.init and each.name not in given}


def _call_library(function: Any, args: Arguments, options: Options, *, used: bool) -> Any:
    __tracebackhide__ = True
    state, name, owner = context.current(), library.name_of(function), library.owner_of(function)
    if isinstance(owner, RandomState):
        function = with_global_state(function, lambda home, name: state.world.variable(home, name).get())
    if mixed.is_mixed(owner):
        return mixed.each(lambda x, *rest, **more: call(getattr(x, name), *rest, **more), owner, *args, **options)
    if _takes_each_type(function) and mixed.holds_mixed((args, options)):
        return mixed.each(call, function, *_formatted(args), **options)
    if type(function) in _PLAINLY_HASHED:
        if function in REPLACED:
            return REPLACED[function](*_formatted(args), **options)
        if function in _SPECIAL and len(args) == 1 and (method := special(args[0], _SPECIAL[function])):
            return call(method)
        if (replacement := _for_traced(function, args)) is not None:
            return replacement(*_formatted(args), **options)
        if function is id and len(args) == 1:
            return id(state.world.original(args[0]))
        if function in _INCURIOUS:
            return function(*_formatted(args), **options)
        if function is sys.exit:
            state.raised = SystemExit(*_formatted(args))
            raise state.raised
    if name == "item" and isinstance(owner, Array) and is_traced(owner):
        return builtin.item(owner, *args)
    holder = function if is_plain(type(function)) else owner if is_plain(type(owner)) else None
    given = _below((args, options, holder))
    if not _runs_in_trace(function, args, given, used=used, has_holder=holder is not None):
        return state.world.perform(Effect(function, args, options, name, used and function is not print))
    if not (isinstance(function, type) and issubclass(function, tuple | BaseException)):
        for target in library.changes(function, args, options):
            what = f"calls `{name}`, which changes a {type(target).__name__}"
            context.check_change(target, what, appends=target is owner and name in ("append", "extend"))
    _guard_code_in(function, given, is_method=isinstance(owner, list | dict | set))
    args, options = _handed_over(function, _formatted(args), options)
    result = _run(function, args, options, given)
    return fresh(result) if library.makes_anew(function, result) else result


def _takes_each_type(function: Any) -> bool:
    """Whether it computes with its arguments, and changes nothing but arrays. The primitives only pass theirs on."""
    if type(function) in _PLAINLY_HASHED and (function in builtin.TRACED or function in builtin.QUESTIONS):
        return function not in (range, len)
    module = getattr(function, "__module__", None) or ""
    is_numeric = module.startswith(("stridex", "numpy", "jax.numpy", "jax.lax", "jax.nn")) and library.is_pure(function)
    return is_numeric and not module.startswith("stridex._transforms.primitives")


def _for_traced(function: Any, args: Arguments) -> Callable[..., Any] | None:
    """What stands for a built-in function, with these arguments."""
    if function in builtin.QUESTIONS and args:
        return functools.partial(builtin.ask, function)
    traced = [is_traced(arg) or type(arg) is passes.TracedRange for arg in args if not is_stand_in(arg)]
    return builtin.TRACED.get(function) if any(traced[:1] if function is sum else traced) else None


def _below(root: object) -> list[Any]:
    """All that `root` holds, at any depth."""
    return list(Snapshot(root).values())


def _runs_in_trace(function: Any, args: Arguments, given: list[Any], *, used: bool, has_holder: bool) -> bool:
    state = context.current()
    if (function is default_rng or function is RandomState) and all(type(each) in _EMPTY for each in given):
        return not state.world.replays_effects  # the seed comes from the operating system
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
            raise Unrollable(f"line {line} calls `{library.name_of(function)}`, which may change Python state")
        return True
    return has_arrays and not library.is_standard(function) and (used or has_holder)


def _guard_code_in(function: Any, given: list[Any], *, is_method: bool) -> None:
    """A library may call any method of the objects that it gets, and a wrapper the function that it holds."""
    state = context.current()
    for each in (function, *given):
        cls = each if issubclass(type(each), type) else type(each)
        if members.has_users_class(cls):
            state.world.guard(cls, whole=not is_method)
        elif not issubclass(cls, _COPIED) and callable(each) and wraps(each, state.package):
            state.world.guard(each, whole=True)


def _handed_over(function: Any, args: Arguments, options: Options) -> tuple[Arguments, Options]:
    """What a library is to call goes through here too."""
    state = context.current()
    if package_of(function) in ("inspect", "functools", "_functools") and function is not functools.reduce:
        return args, options
    if any(function is each for each in _CALLING_BACK) and args:
        return (state.world.exported(args[0]), *args[1:]), options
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


def _run(function: Any, args: Arguments, options: Options, given: list[Any]) -> Any:
    __tracebackhide__ = True
    package = package_of(function)
    if type(function) in _PLAINLY_HASHED and function in builtin.FOLDS:
        return builtin.FOLDS[function](function, *args, **options)
    if isinstance(function, library.CACHED):
        return _call_cached(function, args, options)
    if package == "numpy" or isinstance(library.owner_of(function), Array):
        operands, bound = [*given, library.owner_of(function)], functools.partial(function, *args, **options)
        return by_numpy_s_rules(bound, operands, for_numbers=package == "numpy")
    if any(function is each for each in _FOR_DEBUGGING) and (guard := stopping.write_guard()) is not None:
        return lax.cond(guard, lambda: function(*for_jax(args), **for_jax(options)), lambda: None)
    if package == "stridex" or (package == "builtins" and library.owner_of(function) is not None):
        return function(*args, **options)
    origins = numbers.origins_of(Term.of(each) for each in given if numbers.is_exact(each))
    if package not in JAX and not library.is_for_jax(function):
        return (
            function(*args, **options) if library.is_standard(function) else _watched(function, args, options, origins)
        )
    rewind = context.current().mark()
    try:
        return function(*for_jax(args), **for_jax(options))
    except (TypeError, ValueError, AttributeError) as error:
        if error is context.current().raised or not any(issubclass(type(each), Array) for each in given):
            _blame(origins, error)
            raise
        first = error
    # NumPy arrays arrive as stridex's, which `lax` and the carries of its loops do not take for JAX's.
    rewind()
    try:
        return function(*for_jax(args, arrays=True), **for_jax(options, arrays=True))
    except (TypeError, ValueError, AttributeError):
        _blame(origins, first)
        raise first from None


def by_numpy_s_rules(compute: Callable[[], Any], operands: Sequence[object], *, for_numbers: bool = False) -> Any:
    """Without `jit`, NumPy computes with its own arrays and with numbers, and its default dtypes have 64 bits."""
    __tracebackhide__ = True
    state, arrays = context.active(), [each for each in operands if issubclass(type(each), Array)]
    if state is None or not arrays or any(map(mixed.is_mixed, arrays)):
        return compute()
    passed = list(map(state.world.as_passed, arrays))
    is_numpy_s = for_numbers or any(isinstance(each, np.ndarray | np.generic) for each in passed)
    if not (is_numpy_s and all(isinstance(each, (np.ndarray, *NUMBERS)) for each in passed)):
        return compute()
    with precision(float64):
        result = compute()
    if isinstance(result, Array) and not mixed.is_mixed(result):
        state.from_numpy.add(view_of(result).storage)
    return result


def _blame(origins: frozenset[Hashable], error: Exception) -> None:
    """A library may need the values of the numbers that it was given, and say so in any way."""
    if origins and error is not context.current().raised:
        raise Unrollable(f"line {context.Line.here().number} needs the value of a number", "", origins) from error


def _has_handlers(function: Any) -> bool:
    is_own = type(function) is FunctionType and is_users(function, context.current().package)
    return is_own and any(each.opname == "PUSH_EXC_INFO" for each in dis.get_instructions(function))


def _watched(function: Any, args: Arguments, options: Options, origins: frozenset[Hashable] = frozenset()) -> Any:
    """Code that runs as it is may catch the error that comes from asking for a traced value, and go on without."""
    __tracebackhide__ = True
    count, failures = demand.count, stopping.reachable()
    first, signals = len(failures.reports) if failures else 0, context.current().signals
    try:
        result = function(*args, **options)
    except Exception as error:
        _blame(origins, error)
        raise
    if failures and failures.errors_since(first) and _has_handlers(function):
        raise Unrollable(f"a `try` in `{function.__name__}` cannot catch an error that is found only at run time")
    if context.current().signals > signals and _has_handlers(function):
        raise Unrollable(
            f"a `try` in `{function.__name__}`, which runs as it is, may have caught the compiler's signal"
        )
    if demand.count > count and demand.origins:
        raise Unrollable(f"`{library.name_of(function)}` needs the value of a number", "", demand.origins)
    return result


def _call_cached(function: Any, args: Arguments, options: Options) -> Any:
    """A cache that outlasts the trace, or a body, must not keep one of its values."""
    state = context.current()
    if not source.is_rewritten(getattr(function.__wrapped__, "__code__", _call_cached.__code__)):
        cached = library.Cached(function, tuple(map(state.world.original, args)), options)
        with context.opened(None), jax.core.eval_context():
            result = function(*cached.args, **options)
        state.world.guard(cached, whole=False)
        return result
    misses, result = function.cache_info().misses, function(*args, **options)
    if state.trials and function.cache_info().misses > misses and any(map(is_traced, Snapshot([result]).arrays())):
        function.cache_clear()
        context.check_change(function, f"fills the cache of `{function.__name__}` with a traced value")
    return result
