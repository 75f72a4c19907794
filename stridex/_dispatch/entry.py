"""What every public call does first: it picks its rules (`_core/rules.py`), and keeps them until it returns."""

import contextlib
import contextvars
import copy
import functools
from collections.abc import Callable, Iterable, Sequence
from types import EllipsisType, FunctionType, NoneType
from typing import Any, NamedTuple, TypeVar, cast

import jax
import numpy as np

from stridex._access.transfer import delivered, peek
from stridex._core.dtypes import NARROWED, float64, x64_enabled
from stridex._core.errors import TraceError
from stridex._core.mode import recorder
from stridex._core.rules import ADOPTED, BESIDE_64_BITS, NUMPY, STANDARD, Rules, entered
from stridex._dispatch.elementwise import matmul
from stridex._dispatch.foreign import in_numpy, is_foreign
from stridex._dispatch.functions import planned_again
from stridex._runtime import float_errors, stopping
from stridex._runtime.handle import HANDLE_TYPES, STANDARD_TYPES, Handle, view_of
from stridex._runtime.precision import precision, with_x64
from stridex._runtime.tracing import is_tracing
from stridex._runtime.view import View

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

_NUMBERS = frozenset({NoneType, bool, int, float, complex})
_COPIED = (Handle, np.ndarray, jax.Array)
_UNCHANGING = (*_NUMBERS, str, np.generic, np.dtype, type, slice, range, EllipsisType)
_OPERATIONS = ("stridex._functions", "stridex.numpy", "stridex.special")  # and not `jit` and its kin, nor NumPy's own
_UNRULED: set[object] = set()
_errstate = float_errors.is_set
_outside = contextvars.ContextVar[tuple[contextvars.Context, bool] | None]("outside", default=None)  # and x64


class Model(NamedTuple):
    """The same call on `ndarray`s. It says whether a call meets a floating-point error."""

    function: Callable[..., object]
    takes_over: bool = False  # it has the same signature and results, and makes the call if an argument `is_foreign`


def entry(function: F, floor: Rules | None = None, model: Model | None = None) -> F:
    """`function` under the rules of its operands, or of `floor` if those rank higher."""

    if function in _UNRULED:
        return function
    is_standard, is_product = floor in (None, STANDARD), getattr(function, "__name__", None) in ("dot", "matmul")

    def enter(inner: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(inner)
        def call(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            if entered.get():
                return inner(*args, **kwargs)
            if not (kwargs or _errstate(None)):
                if is_standard and STANDARD_TYPES.issuperset(map(type, args)):
                    return inner(*args)
                if is_product and len(args) == 2 and (floor is not NUMPY or getattr(args[0], "_rules", None) is NUMPY):
                    return run(inner, args, kwargs, floor, model) if (found := matmul(*args)) is None else found
            return run(inner, args, kwargs, floor, model)

        return call

    made: Any = planned_again(function, enter)
    made.without_rules = function
    return cast(F, made)


def needs_no_rules(function: F) -> F:
    """For a function that gives the same under any, and is too quick to pay for them."""
    _UNRULED.add(function)
    function.without_rules = function  # type: ignore[attr-defined]
    return function


def method(function: F) -> F:
    """`entry`, for a method that `ndarray` has too."""
    model = Model(lambda x, *args, **kwargs: getattr(x, function.__name__)(*args, **kwargs), takes_over=True)
    return entry(function, model=model)


def helpers_method(function: F) -> F:
    """`entry`, for a method of a helper such as `x.flat`, which follows the rules of its array."""

    @functools.wraps(function)
    def call(helper: Any, /, *args: Any, **kwargs: Any) -> Any:
        array = helper._wrap(helper._view)
        return run(lambda _, *given, **named: function(helper, *given, **named), (array, *args), kwargs, None)

    return cast(F, call)


def export(names: dict[str, Any], floor: Rules, models: object = None) -> None:
    """Make an `entry` of each public function among a module's `names`. `models` has NumPy's of the same names."""
    made: dict[object, Any] = {}
    for name in names["__all__"]:
        inner = getattr(names[name], "without_rules", names[name])
        if type(inner) is FunctionType and inner.__module__.startswith(_OPERATIONS):
            if inner not in made:
                made[inner] = entry(inner, floor, model_for(inner, getattr(models, name, None), floor.are_numpys))
                made[inner].__module__, made[inner].__qualname__ = names["__name__"], name  # where pickle looks
            names[name] = made[inner]


def model_for(function: Callable[..., Any], numpys: Any, takes_over: bool) -> Model | None:
    """A function of files has none: it calls NumPy's itself, and must not do so twice."""
    return None if numpys is None or function.__module__.endswith("._files") else Model(numpys, takes_over)


def run(
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
    floor: Rules | None,
    model: Model | None = None,
) -> Any:
    """One call of what `entry` makes."""
    __tracebackhide__ = True
    if entered.get():
        return function(*args, **kwargs)
    if _errstate(None) and float_errors.are_wanted() and recorder() is None:
        _raise_float_errors(model, args, kwargs)
        context = _inside()
        context.run(np.seterr, all="ignore")  # what NumPy has let pass must not be found in a step of ours
        return context.run(run, function, args, kwargs, floor)
    rules, arrays, has_foreign = _choose([*args, *kwargs.values()], floor)
    if has_foreign and model is not None and model.takes_over and not any(view_of(x).is_traced for x in arrays):
        return _finished(in_numpy(model.function, args, kwargs, functools.partial(Handle._around, rules=rules)), ())
    aliases = {id(x): _Alias(x, rules) for x in arrays if _class_of(x._rules) is not _class_of(rules)}
    if aliases:
        args, kwargs = _replaced(args, aliases), dict(zip(kwargs, _replaced([*kwargs.values()], aliases), strict=True))
    is_plain = rules is STANDARD
    result = function(*args, **kwargs) if is_plain else _inside().run(_under, rules, function, args, kwargs)
    return _finished(result, aliases.values()) if aliases or rules.are_numpys else result


def _inside() -> contextvars.Context:
    """A call runs in a context of its own, so that no interrupt can leave anything set."""
    context = contextvars.copy_context()
    if _outside.get() is None:
        context.run(_outside.set, (context.copy(), x64_enabled()))
    return context


def _under(rules: Rules, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    __tracebackhide__ = True
    entered.set(rules)
    with precision(float64) if rules.are_numpys else contextlib.nullcontext():
        return function(*args, **kwargs)


def outside(function: Callable[..., T]) -> Callable[..., T]:
    """For the user's function, which a call is about to call back: it runs as it would have outside that call."""
    if (found := _outside.get()) is None:
        return function
    context, x64 = found

    def call(*args: Any, **kwargs: Any) -> Any:
        with with_x64(x64):
            return function(*_finished(args, ()), **kwargs)

    return lambda *args, **kwargs: context.copy().run(call, *args, **kwargs)


def _choose(values: list[Any], floor: Rules | None) -> tuple[Rules, list[Handle], bool]:
    """The rules of a call, the arrays among its arguments that have any, and whether an argument `is_foreign`."""
    rules, arrays, has_list, has_foreign, dtypes = floor, [], False, False, []
    for value in values:  # which grows as it goes
        if (kind := type(value)) in _NUMBERS:
            continue
        if kind in HANDLE_TYPES:
            if (own := value._rank_of()) is not None:
                arrays.append(value)
                rules = own if rules is None or own.rank > rules.rank else rules
        elif kind is list or kind is tuple:
            has_list = True
            if value and (len(value) < 64 or type(value[0]) in HANDLE_TYPES) and len(values) < 4096:
                values += value
        elif is_foreign(value):
            has_foreign = True
        elif isinstance(value, np.ndarray | np.generic):
            dtypes.append(value.dtype)
            rules = rules or ADOPTED  # as beside a traced Python number, which has none
        elif isinstance(value, jax.Array) and not getattr(value, "weak_type", False):
            dtypes.append(value.dtype)
            rules = STANDARD if rules is ADOPTED else rules
    if rules is not None and rules is not STANDARD:
        return rules, arrays, has_foreign
    if has_list and not x64_enabled():
        dtypes += [getattr(getattr(view_of(x), "storage", None), "dtype", None) for x in arrays if x._known]
        dtypes += [x._host.dtype for x in arrays if not x._known]
        if not NARROWED.keys().isdisjoint(dtypes) and stopping.is_rooted():
            return BESIDE_64_BITS, arrays, has_foreign
    return STANDARD, arrays, has_foreign


def _class_of(rules: Rules) -> Rules:
    return STANDARD if rules is BESIDE_64_BITS else rules


class _Alias:
    """An operand as an array of the call's rules, so that the operators which the function applies follow those."""

    def __init__(self, x: Handle, rules: Rules) -> None:
        view = view_of(x)
        self.given, self.version = x, view.storage.version
        self.array = x._under(rules, copy.copy(view) if type(view) is View else view)


def _replaced(values: Sequence[Any], aliases: dict[int, _Alias]) -> Any:
    items = [
        aliases[id(x)].array if id(x) in aliases else _replaced(x, aliases) if _may_hold_arrays(x) else x
        for x in values
    ]
    return items if type(values) is list else tuple(items)


def _may_hold_arrays(value: Any) -> bool:
    return type(value) in (list, tuple) and not HANDLE_TYPES.isdisjoint(map(type, value))


def _finished(result: Any, aliases: Iterable[_Alias]) -> Any:
    if type(result) in HANDLE_TYPES:
        for alias in aliases:
            if result is alias.array and view_of(result).storage.version != alias.version:  # it is `out`
                return alias.given
        return delivered(result)
    if isinstance(result, tuple | list) and result:
        return getattr(result, "_make", type(result))([_finished(each, aliases) for each in result])
    return result


def check_float_errors(model: Model, *args: Any) -> None:
    """What an `entry` does about `errstate`, for a call of which `model` need repeat only a step."""
    if _errstate(None) and float_errors.are_wanted() and recorder() is None:
        _raise_float_errors(model, args, {})


def _raise_float_errors(model: Model | None, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
    if model is None or (is_tracing() and not stopping.is_rooted()):  # JAX's transforms raise nothing
        return
    if is_tracing():
        raise TraceError("compiled code cannot raise floating-point errors; enter `errstate` outside the function")
    try:
        model.function(*_copied(args), **dict(zip(kwargs, _copied([*kwargs.values()]), strict=True)))
    except FloatingPointError:
        raise
    except (TypeError, ValueError, LookupError, ArithmeticError, AttributeError):
        pass  # NumPy does not take this call, or the call itself is about to say what is wrong with it


def _copied(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_copied, value))
    if isinstance(value, _COPIED):
        return np.array(peek(view_of(value)) if isinstance(value, Handle) else value)
    if not isinstance(value, _UNCHANGING):
        raise TypeError("a second call might use it up, or change it")
    return value
