"""What a body assigns to: variables, and the attributes and items of objects that outlast it."""

import contextlib
from collections.abc import Callable, Hashable, Iterable
from types import CellType
from typing import Any, Literal

from stridex._transforms.control.pictures import UNBOUND


class Place:
    def __init__(self, holder: Any, kind: Literal["cell", "attribute", "item"], key: Hashable) -> None:
        self.holder, self.kind, self.key = holder, kind, key

    def get(self) -> object:
        if self.kind == "item":
            return self.holder[self.key]
        if self.kind == "attribute":
            return getattr(self.holder, str(self.key))
        try:
            return self.holder.cell_contents
        except ValueError:
            return UNBOUND

    def set(self, value: object) -> None:
        if self.kind == "item":
            self.holder[self.key] = value
        elif self.kind == "attribute":
            object.__setattr__(self.holder, str(self.key), value)
        elif value is not UNBOUND:
            self.holder.cell_contents = value
        else:
            with contextlib.suppress(ValueError):
                del self.holder.cell_contents

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Place)
            and self.holder is other.holder
            and (self.kind, self.key) == (other.kind, other.key)
        )

    def __hash__(self) -> int:
        return hash((id(self.holder), self.key))

    def __str__(self) -> str:
        holder = type(self.holder).__name__
        return {"cell": f"{self.key}", "attribute": f"{holder}.{self.key}", "item": f"{holder}[{self.key!r}]"}[
            self.kind
        ]


def cells_of(function: Callable[..., object]) -> dict[str, CellType]:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))


def variables(function: Callable[..., object], names: Iterable[str]) -> dict[str, Place]:
    """Of the `names`, those that `function` shares with the function around it. A private name may be mangled."""
    cells = cells_of(function)
    found = {name: name if name in cells else next(key for key in cells if _is_mangled(key, name)) for name in names}
    return {name: Place(cells[key], "cell", key) for name, key in found.items()}


def _is_mangled(key: str, name: str) -> bool:
    return key.startswith("_") and key.endswith(name)
