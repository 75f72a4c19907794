"""What rewritten code calls. Each change to a Python object is seen here before it happens."""

import contextlib
import dataclasses
import functools
import inspect
import itertools
import math
import sys
from collections.abc import Callable
from types import BuiltinFunctionType, CellType, FunctionType, MethodType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from stridex._access.mixed import each, holds_mixed, is_mixed
from stridex._array import Array, view_of
from stridex._compute import numbers
from stridex._core.errors import TraceWarning, lost_change, warn
from stridex._functions.calling import is_array, is_traced
from stridex._runtime import checks
from stridex._runtime.tracing import current_trace
from stridex._transforms.callables import wrapping_of
from stridex._transforms.control.flow import truth
from stridex._transforms.control.pictures import DEAD, Maybe
from stridex._transforms.objects import COLLECTIONS, NUMBERS, is_plain
from stridex._transforms.rewriter import builtin, library, passes, session, source
from stridex._transforms.rewriter.branches import both, chain, choose, either, identical, negation, run_if
from stridex._transforms.rewriter.loops import Suppressing, handling, run_for, run_while
from stridex._transforms.rewriter.places import Place, cells_of
from stridex._transforms.rewriter.session import Line, Unrollable, consumed
from stridex._transforms.rewriter.syntax import RUNTIME
from stridex._transforms.snapshot import Snapshot

__all__ = [
    "DEAD",
    "both",
    "chain",
    "choose",
    "either",
    "handling",
    "identical",
    "negation",
    "run_for",
    "run_if",
    "run_while",
    "truth",
]

_CHANGEABLE = (*COLLECTIONS, np.ndarray, bytearray)


def converted(function: Any) -> Any:
    """The rewritten form of one of the user's functions, or `None` if it is not theirs or must run as it is."""
    if not isinstance(function, FunctionType):
        return None
    if source.is_rewritten(function.__code__):
        return None if inspect.isgeneratorfunction(function) else function
    if not library.is_users(function, session.current().package):
        return None
    session.current().outside.watch_function(function)
    if (code := source.rewritten_code(function.__code__, function.__globals__)) is None:
        return None
    cells = cells_of(function) | {RUNTIME: CellType(sys.modules[__name__])}
    closure = tuple([cells[name] for name in code.co_freevars])
    rewritten = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, closure)
    rewritten.__kwdefaults__ = function.__kwdefaults__
    return rewritten


def call(function: Any, /, *args: Any, **options: Any) -> Any:
    __tracebackhide__ = True
    if not session.is_open():
        return function(*args, **options)
    if (wrapping := wrapping_of(function)) is not None:
        inner, again = wrapping
        return each(again(functools.partial(call, inner)), *args, **options)
    if type(function) is functools.partial:
        return call(function.func, *function.args, *args, **function.keywords | options)
    if isinstance(function, MethodType) and (converted(function.__func__) or wrapping_of(function.__func__)):
        return call(function.__func__, function.__self__, *args, **options)
    own = function if isinstance(function, FunctionType) else type(function).__call__ if callable(function) else None
    if (rewritten := converted(own)) is not None:
        return rewritten(*args, **options) if own is function else rewritten(function, *args, **options)
    if isinstance(function, type) and (made := _constructed(function, args, options)) is not None:
        return made
    return _call_library(function, args, options)


def _constructed(cls: Any, args: tuple[Any, ...], options: dict[str, Any]) -> object:
    """An instance of one of the user's plain classes, whose `__init__` may then change it."""
    if type(cls).__call__ is not type.__call__ or cls.__new__ is not object.__new__:
        return None
    own = cls.__init__
    initialize = converted(own) or (own if dataclasses.is_dataclass(cls) else None)
    if initialize is None:
        return None
    made = fresh(object.__new__(cls))
    initialize(made, *args, **options)
    return made


def _call_library(function: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    __tracebackhide__ = True
    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", type(function).__name__)
    if is_mixed(owner):
        return each(lambda x, *rest, **more: call(getattr(x, name), *rest, **more), owner, *args, **options)
    if holds_mixed((args, options)) and _takes_each_type(function):
        return each(call, function, *args, **options)
    if function is print:
        return _print(*args, **options)
    if function is contextlib.suppress:
        return Suppressing(*args)
    if isinstance(function, library.CACHED) and session.current().trials:
        return _call_cached(function, args, options)
    if not (isinstance(function, type) and issubclass(function, tuple | BaseException)):
        for target in library.changes(function, args, options):
            what = "may change Python state" if target is function else f"changes a {type(target).__name__}"
            session.check_change(target, f"calls `{name}`, which {what}")
    session.current().outside.watch_generator(owner)
    if isinstance(function, BuiltinFunctionType | type) or function is np.isscalar:
        if function in builtin.FOLDS:
            return builtin.FOLDS[function](function, *args, **_with_callbacks(options))
        traced = [is_traced(arg) or isinstance(arg, passes.TracedRange) for arg in args]
        if function in builtin.TRACED and any(traced[:1] if function in (sum, type, isinstance, hasattr) else traced):
            return builtin.TRACED[function](*args, **options)
    elif name == "item" and isinstance(owner, Array) and is_traced(owner):
        return builtin.item(owner, *args)
    if function not in (isinstance, type, id, getattr, hasattr) and library.package_of(function) != "inspect":
        args, options = tuple(_with_callbacks(dict(enumerate(args))).values()), _with_callbacks(options)
    result = function(*args, **options)
    return fresh(result) if library.makes_anew(function, result) else result


def _takes_each_type(function: Any) -> bool:
    """Whether it computes with its arguments, and changes nothing but arrays. The primitives only pass theirs on."""
    if (isinstance(function, BuiltinFunctionType | type) or function is np.isscalar) and function in builtin.TRACED:
        return function not in (range, len)
    module = getattr(function, "__module__", None) or ""
    return module.startswith(("stridex", "jax.numpy")) and not module.startswith("stridex._transforms")


def _call_cached(function: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """A cache must not keep a value of a body that is traced once."""
    misses, result = function.cache_info().misses, function(*args, **options)
    if function.cache_info().misses > misses and any(map(is_traced, Snapshot([result]).arrays())):
        function.cache_clear()
        session.check_change(function, f"fills the cache of `{function.__name__}` with a traced value")
    return result


def _with_callbacks(arguments: dict[Any, Any]) -> dict[Any, Any]:
    """A function of the user's that a library is to call is rewritten too."""
    return {key: converted(value) or value for key, value in arguments.items()}


def _print(*args: object, **options: Any) -> None:
    where = Line.here()
    warn("`print` runs while the function is traced, and not at each call; use `jax.debug.print`", TraceWarning)
    if any(trial.may_unroll for trial in session.current().trials):
        raise Unrollable(f"line {where.number} calls `print`", "Use `jax.debug.print`")
    print(*args, **options)


def iterable(function: Any, /, *args: Any, **options: Any) -> Any:
    """A call in the head of a `for`."""
    return passes.combined(function, args, options) or call(function, *map(passes.as_iterable, args), **options)


def fresh(value: Any) -> Any:
    session.note_birth(value)
    return value


def read(value: Any, name: str) -> Any:
    if type(value) is Maybe:
        unbound = UnboundLocalError(f"cannot access local variable {name!r} where it is not associated with a value")
        checks.insist(jnp.asarray(value.bound), lambda: unbound)
        return value.value
    if value is DEAD:
        raise RuntimeError(f"stridex took `{name}` for a variable that is never read again")
    return value


def updated(value: Any) -> Any:
    """The left side of `+=` or its kin."""
    if isinstance(value, _CHANGEABLE) or (is_plain(type(value)) and hasattr(value, "__iadd__")):
        session.check_change(value, f"changes a {type(value).__name__} in place")
    return value


def message(make: Callable[[], Any]) -> Any:
    with session.wording(strict=False):
        return make()


def raised(make: Callable[[], Any]) -> Any:
    error = message(make)
    session.current().raised = error = error() if isinstance(error, type) else error
    return error


def subject(value: Any) -> Any:
    """What `match` looks at. Its patterns need Python's own numbers."""
    if holds_mixed(value):
        raise TypeError("`match` needs the type of a value that has another on each path")
    if isinstance(value, tuple | list) and any(map(numbers.is_exact, jax.tree.leaves(value, is_array))):
        return getattr(value, "_make", type(value))(map(subject, value))
    return builtin.python_type(value)(value) if numbers.is_exact(value) else value


def own_cells(closure: Callable[[], object]) -> None:
    for cell in cells_of(closure).values():
        session.note_birth(cell)


def rebinds(closure: Callable[[], object]) -> None:
    for name, cell in cells_of(closure).items():
        session.check_assignment(cell, Place(cell, "cell", name))


def rebinds_globals(names: tuple[str, ...]) -> None:
    session.check_change(names, f"may assign to the global `{names[0]}`")


def attribute(holder: Any, name: str) -> Any:
    __tracebackhide__ = True
    if isinstance(holder, Array) and name in ("shape", "size") and None in holder.shape:
        shape = tuple([passes.length(holder, axis) for axis in range(holder.ndim)])
        return shape if name == "shape" else math.prod(shape)
    if is_mixed(holder) and isinstance(getattr(Array, name, None), property):
        return each(getattr, holder, name)
    getter = _accessor(holder, name, "fget")
    return getattr(holder, name) if getter is None else getter(holder)


def _accessor(holder: object, name: str, role: str) -> Any:
    """The rewritten getter or setter, if `name` is a property of the user's and no hook of theirs comes first."""
    cls = type(holder)
    hooks = (getattr(cls, hook, None) for hook in ("__getattribute__", "__getattr__", "__setattr__"))
    if type(found := getattr(cls, name, None)) is not property:
        return None
    is_hooked = any(isinstance(hook, FunctionType) for hook in itertools.islice(hooks, 2 if role == "fget" else 3))
    return None if is_hooked else converted(getattr(found, role))


def _method(holder: object, name: str) -> Any:
    return converted(inspect.getattr_static(type(holder), name, None)) if is_plain(type(holder)) else None


def contains(item: object, holder: Any) -> Any:
    method = _method(holder, "__contains__")
    return item in consumed(holder) if method is None else truth(method(holder, item))


def indexed(holder: Any) -> Any:
    if isinstance(holder, Array) or not (type(holder) in (np.ndarray, list, tuple) or _method(holder, "__getitem__")):
        return holder
    return _Items(holder, updating=False)


def item_target(holder: Any) -> Any:
    owner = getattr(holder, "__module__", None) or type(holder).__module__
    return holder if owner.partition(".")[0] in ("stridex", "jax") else _Items(holder, updating=True)


class _Items:
    def __init__(self, holder: Any, *, updating: bool) -> None:
        self.holder, self.updating = holder, updating

    def __getitem__(self, key: Any) -> Any:
        __tracebackhide__ = True
        if (method := _method(self.holder, "__getitem__")) is not None:
            return updated(method(self.holder, key)) if self.updating else method(self.holder, key)
        if not self.updating:
            return each(functools.partial(passes.look_up, self.holder), key)
        self._check(key)
        value = self.holder[key]
        return value if isinstance(self.holder, np.ndarray) else updated(value)

    def __setitem__(self, key: Any, value: object) -> None:
        __tracebackhide__ = True
        if (method := _method(self.holder, "__setitem__")) is not None:
            method(self.holder, key, value)
        else:
            self._check(key)
            self.holder[key] = value

    def __delitem__(self, key: Any) -> None:
        session.check_change(self.holder, f"deletes from a {type(self.holder).__name__}")
        del self.holder[key]

    def _check(self, key: Any) -> None:
        """An item that is there already is carried like a variable."""
        holder = self.holder
        if type(holder) is list and isinstance(key, int) and -len(holder) <= key < len(holder):
            session.check_assignment(holder, Place(holder, "item", key % len(holder)))
        elif type(holder) is dict and isinstance(key, (str, *NUMBERS)) and key in holder:
            session.check_assignment(holder, Place(holder, "item", key))
        else:
            session.check_change(holder, f"writes to a {type(holder).__name__}")


class attribute_target:
    def __init__(self, holder: object) -> None:
        object.__setattr__(self, "holder", holder)

    def __getattribute__(self, name: str) -> Any:
        return updated(attribute(object.__getattribute__(self, "holder"), name))

    def __setattr__(self, name: str, value: object) -> None:
        __tracebackhide__ = True
        holder = object.__getattribute__(self, "holder")
        if (setter := _accessor(holder, name, "fset")) is not None:
            setter(holder, value)
        else:
            _check_attribute(holder, name)
            setattr(holder, name, value)

    def __delattr__(self, name: str) -> None:
        holder = object.__getattribute__(self, "holder")
        session.check_change(holder, f"deletes the attribute `{name}`")
        delattr(holder, name)


def _check_attribute(holder: Any, name: str) -> None:
    cls = type(holder)
    if isinstance(holder, type) or inspect.ismodule(holder):
        raise lost_change(f"`{holder.__name__}.{name}`")
    if isinstance(holder, Array):
        if name not in ("real", "imag", "flat") and not _is_made_here(holder):
            session.check_change(holder, f"assigns to the `{name}` of an array")
        return
    is_stored = not hasattr(getattr(cls, name, None), "__set__") or inspect.ismemberdescriptor(getattr(cls, name))
    if is_plain(cls) and is_stored and not isinstance(cls.__setattr__, FunctionType) and hasattr(holder, name):
        session.check_assignment(holder, Place(holder, "attribute", name))
    else:
        session.check_change(holder, f"sets the attribute `{name}` of a {cls.__name__}")


def _is_made_here(x: Array) -> bool:
    storage = view_of(x).storage
    return storage.owner is current_trace() and storage.mirror is None
