"""Callables and descriptors that hold objects or other functions, and can be made again around copies of those."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial, partialmethod
from types import BuiltinMethodType, CellType, FunctionType, MethodType, MethodWrapperType
from typing import Any, NamedTuple

from stridex._transforms.objects import is_value
from stridex._transforms.packages import is_jax_code, is_users, package_of
from stridex._transforms.places import held_in, is_special

_MOST_WRAPPED = 8


class Wrapper:
    """Base class of what `stridex.jit` returns. Inside another jitted function, its `function` is inlined."""

    __slots__ = ()

    function: Callable[..., Any]
    options: Any

    def __init__(self, function: Callable[..., Any], options: Any) -> None:
        raise NotImplementedError


def is_transparent(value: Any) -> bool:
    """Whether it is a `Wrapper` that means what its function does."""
    return issubclass(type(value), Wrapper) and value.options.transform is None


class Unwrapped(NamedTuple):
    """A callable taken apart. `maker([fixed, *held])` rebuilds it, perhaps around copies of what it `held`."""

    maker: Callable[[Sequence[Any]], object]
    fixed: object
    held: Sequence[object]


CALLABLES = (
    *(FunctionType, MethodType, BuiltinMethodType, MethodWrapperType, partial, partialmethod, Wrapper),
    *(property, cached_property, staticmethod, classmethod),
)


def open_callable(value: Any, package: str) -> Unwrapped | None:
    """Take apart any of the `CALLABLES` but a function of the user's. `None` if it holds nothing that may change."""
    cls = type(value)
    if cls is FunctionType:
        cells = [held_in(cell) for cell in value.__closure__ or ()] if wraps(value, package) else ()
        held = [(place, inner) for place, inner in enumerate(cells) if wraps(inner, package)]
        return Unwrapped(_closure, value, held) if held else None
    if cls is MethodType and (type(value.__func__) is FunctionType or isinstance(value.__func__, Wrapper)):
        return Unwrapped(_method, None, [value.__func__, value.__self__])
    if cls in (MethodType, BuiltinMethodType, MethodWrapperType):
        return None if is_value(type(value.__self__)) else Unwrapped(bound_by_name, value.__name__, [value.__self__])
    if issubclass(cls, partial | partialmethod):
        return Unwrapped(_partial, cls, [value.func, value.args, value.keywords])
    if isinstance(value, Wrapper):
        return Unwrapped(_wrapper, (cls, value.options), [value.function, own_attributes(value)])
    if cls is property:
        return Unwrapped(_applied, cls, [value.fget, value.fset, value.fdel])
    if cls in (cached_property, staticmethod, classmethod):
        return Unwrapped(_applied, cls, [value.func if cls is cached_property else value.__func__])
    return None


def own_attributes(function: object) -> dict[str, object] | None:
    """The attributes of a function, if the user has given it some, as in `step.calls = 0`."""
    attributes = vars(function)
    return attributes if attributes and not all(map(is_special, attributes)) else None


def wraps(value: Any, package: str, depth: int = _MOST_WRAPPED) -> bool:
    """Whether `value` is one of the user's functions, or wraps one, as `jax.grad(f)` does."""
    if type(value) is FunctionType and is_users(value, package):
        return True
    return depth > 0 and any(wraps(inner, package, depth - 1) for inner in wrapped_by(value))


def wrapped_by(value: Any) -> list[object]:
    """What a callable wraps. JAX's transforms do not always set `__wrapped__`, so their closures count too."""
    cls = type(value)
    if issubclass(cls, partial) or cls is MethodType:
        return [value.__func__ if cls is MethodType else value.func]
    if cls is tuple or cls is list:
        return list(value[: _MOST_WRAPPED * 4])
    if not callable(value) or issubclass(cls, type) or cls is not value.__class__:
        return []
    if cls is FunctionType and value.__closure__ and is_jax_code(package_of(value)):
        return [held_in(cell) for cell in value.__closure__]
    attributes = getattr(value, "__dict__", {})
    return [attributes[name] for name in ("__wrapped__", "fwd", "bwd", "jvp") if name in attributes]


def bound_by_name(parts: Sequence[Any]) -> object:
    return getattr(parts[1], parts[0])


def _method(parts: Sequence[Any]) -> object:
    _, function, owner = parts
    is_stand_in = type(owner) is not owner.__class__
    return getattr(owner, function.__name__) if is_stand_in else MethodType(function, owner)


def _partial(parts: Sequence[Any]) -> object:
    return parts[0](parts[1], *parts[2], **parts[3])


def _applied(parts: Sequence[Any]) -> object:
    return parts[0](*parts[1:])


def _wrapper(parts: Sequence[Any]) -> object:
    (cls, options), function, attributes = parts
    made = cls(function, options)
    if attributes is not None:
        made.__dict__ = attributes
    return made


def _closure(parts: Sequence[Any]) -> object:
    function, held = parts[0], dict(parts[1:])
    cells = [CellType(held[place]) if place in held else cell for place, cell in enumerate(function.__closure__)]
    copy = FunctionType(function.__code__, function.__globals__, function.__name__, function.__defaults__, tuple(cells))
    copy.__kwdefaults__, copy.__dict__ = function.__kwdefaults__, function.__dict__
    return copy
