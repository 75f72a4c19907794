"""Where a value is kept: a variable, an attribute or an item."""

import contextlib
import dis
import functools
import inspect
from collections.abc import Callable, Hashable, Iterable, Iterator
from types import CellType, CodeType
from typing import Any, Literal

from stridex._transforms.control.flat_state import UNBOUND

_OF_GLOBALS = ("LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_SEE_ALL_GLOBALS = {"globals", "eval", "exec"}


class Place:
    __slots__ = ("holder", "key", "kind")

    def __init__(self, holder: Any, kind: Literal["cell", "attribute", "item", "class"], key: Hashable) -> None:
        self.holder, self.kind, self.key = holder, kind, key

    @classmethod
    def in_namespace(cls, home: dict[str, Any] | type, name: str) -> "Place":
        return cls(home, "class" if isinstance(home, type) else "item", name)

    def get(self) -> Any:
        try:
            if self.kind == "cell":
                return self.holder.cell_contents
            if self.kind == "attribute":
                return getattr(self.holder, str(self.key))
            return (vars(self.holder) if self.kind == "class" else self.holder)[self.key]
        except (ValueError, KeyError):
            return UNBOUND

    def set(self, value: object) -> None:
        if value is UNBOUND:
            with contextlib.suppress(ValueError, KeyError, AttributeError):
                self._delete()
        elif self.kind == "item":
            self.holder[self.key] = value
        elif self.kind == "cell":
            self.holder.cell_contents = value
        else:
            (type if self.kind == "class" else object).__setattr__(self.holder, str(self.key), value)

    def _delete(self) -> None:
        if self.kind == "item":
            del self.holder[self.key]
        else:
            delattr(self.holder, "cell_contents" if self.kind == "cell" else str(self.key))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Place)
            and self.holder is other.holder
            and (self.kind, self.key) == (other.kind, other.key)
        )

    def __hash__(self) -> int:
        return hash((id(self.holder), self.key))

    def __str__(self) -> str:
        if self.kind == "cell" or (type(self.holder) is dict and "__builtins__" in self.holder):
            return str(self.key)
        holder = type(self.holder).__name__
        return f"{holder}[{self.key!r}]" if self.kind == "item" else f"{holder}.{self.key}"


def holder_of(value: object) -> object:
    """The object whose id identifies `value`: a `Place` is made anew each time, but its holder stays."""
    return value.holder if type(value) is Place else value


def held_in(cell: CellType) -> Any:
    return Place(cell, "cell", "").get()


def cells_of(function: Callable[..., object]) -> dict[str, CellType]:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))


def variables(function: Callable[..., object], names: Iterable[str]) -> dict[str, Place]:
    """Of the `names`, those that `function` shares with the function around it. A private name may be mangled."""
    cells = cells_of(function)
    found = {name: name if name in cells else next(key for key in cells if _is_mangled(key, name)) for name in names}
    return {name: Place(cells[key], "cell", key) for name, key in found.items()}


def _is_mangled(key: str, name: str) -> bool:
    return key.startswith("_") and key.endswith(name)


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        yield from nested_code(constant) if inspect.iscode(constant) else ()


def global_names(code: CodeType, home: dict[str, Any]) -> Iterable[str]:
    """The globals in `home` that `code` may read or bind."""
    names, sees_all = _global_names(code)
    return dict.fromkeys([*names, *(name for name in home if not is_special(name))]) if sees_all else names


def sees_all_globals(code: CodeType) -> bool:
    return _global_names(code)[1]


@functools.lru_cache(maxsize=4096)
def _global_names(code: CodeType) -> tuple[tuple[str, ...], bool]:
    found = {
        i.argval: None for each in nested_code(code) for i in dis.get_instructions(each) if i.opname in _OF_GLOBALS
    }
    return tuple(found), not _SEE_ALL_GLOBALS.isdisjoint(found)


def is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")
