"""Callables that hold an argument's objects, or another function, and can be made again around something else."""

from collections.abc import Callable, Container, Sequence
from functools import partial
from types import BuiltinMethodType, CellType, FunctionType, MethodType
from typing import Any, NamedTuple, TypeVar

from stridex._transforms.objects import COLLECTIONS, is_plain

F = TypeVar("F", bound=Callable[..., Any])
Transform = Callable[[Callable[..., Any]], Callable[..., Any]]

_WRAPPING = "_stridex_wrapping"


def note_wrapping(wrapper: F, function: Callable[..., Any], again: Transform) -> F:
    """Inside `stridex.jit`, `again(function)` does what `wrapper` does."""
    vars(wrapper)[_WRAPPING] = wrapper, function, again
    return wrapper


def wrapping_of(value: object) -> tuple[Callable[..., Any], Transform] | None:
    noted = vars(value).get(_WRAPPING) if type(value) is FunctionType else None
    return noted[1:] if noted and noted[0] is value else None  # `functools.wraps` copies the note


class Opened(NamedTuple):
    """`maker([fixed, *held])` is the same callable, around other objects."""

    maker: Callable[[Sequence[Any]], object]
    fixed: object
    held: Sequence[object]


def open_callable(value: Any, known: Container[int]) -> Opened | None:
    """`None` if it holds nothing to copy. A closure is opened only for the objects whose ids are `known`."""
    cls = type(value)
    if cls is MethodType and is_plain(type(value.__self__)):
        return Opened(_method, value.__func__, [value.__self__])
    if cls is BuiltinMethodType and isinstance(value.__self__, COLLECTIONS):
        return Opened(_built_in_method, value.__name__, [value.__self__])
    if cls is partial:
        return Opened(_partial, None, [value.func, value.args, value.keywords])
    if cls is FunctionType and value.__closure__:
        held = [(place, inner) for place, inner in enumerate(map(_inside, value.__closure__)) if id(inner) in known]
        return Opened(_closure, value, held) if held else None
    return None


def _inside(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:  # the variable is not yet bound
        return cell


def _method(parts: Sequence[Any]) -> object:
    return MethodType(*parts)


def _built_in_method(parts: Sequence[Any]) -> object:
    return getattr(parts[1], parts[0])


def _partial(parts: Sequence[Any]) -> object:
    return partial(parts[1], *parts[2], **parts[3])


def _closure(parts: Sequence[Any]) -> object:
    function, held = parts[0], dict(parts[1:])
    cells = [CellType(held[place]) if place in held else cell for place, cell in enumerate(function.__closure__)]
    copy = FunctionType(function.__code__, function.__globals__, function.__name__, function.__defaults__, tuple(cells))
    copy.__kwdefaults__, copy.__dict__ = function.__kwdefaults__, function.__dict__
    return copy
