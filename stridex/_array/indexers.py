"""The helper objects behind `x.oindex`, `x.vindex`, `x.flat` and `x.flags`."""

import copy
import math
from collections.abc import Callable, Iterator
from typing import Generic

import numpy as np

from stridex._access import chosen, flat, views
from stridex._access.keys import Key
from stridex._access.read import getitem, read_copy
from stridex._access.write import setitem
from stridex._core import layout as layouts
from stridex._core.dtypes import DTypeLike, HostArray
from stridex._dispatch.entry import helpers_method
from stridex._indexing.plan import Style
from stridex._runtime.handle import H, Handle, view_of
from stridex._runtime.view import View

_FLAGS = ("writeable", "c_contiguous", "f_contiguous", "owndata", "aligned")
_FLAG_NAMES = {key: flag for flag in _FLAGS for key in (flag.upper(), flag[0].upper())}


class StyledIndexer(Generic[H]):
    """Reads and writes by outer or vectorised indexing."""

    def __init__(self, view: View, wrap: Callable[[View], H], style: Style) -> None:
        self._view, self._wrap, self._style = view, wrap, style

    def __getitem__(self, key: Key) -> H:
        return self._wrap(getitem(self._view, key, self._style))

    @helpers_method
    def __setitem__(self, key: Key, value: object) -> None:
        setitem(self._view, key, value, self._style)


class Flat(Generic[H]):
    """`x.flat`: the elements in C order, whatever the strides. It is also an iterator, which stands at `index`."""

    def __init__(self, base: H, wrap: Callable[[View], H]) -> None:
        self.base, self.index, self._view, self._wrap = base, 0, view_of(base), wrap

    def __len__(self) -> int:
        return math.prod(self._view.layout.shape)

    def __iter__(self) -> Iterator[H]:
        ahead = copy.copy(self)  # so that two loops over one `flat` do not disturb each other
        return (next(ahead) for _ in range(self.index, len(self)))

    def __next__(self) -> H:
        if self.index >= len(self):
            raise StopIteration
        element = self._wrap(getitem(self._view, self.coords))
        self.index += 1
        return element

    @property
    def coords(self) -> tuple[int, ...]:
        """Where the iterator stands, along each axis."""
        shape = self._view.layout.shape
        return tuple([self.index // step % n for n, step in zip(shape, layouts.contiguous(shape).strides, strict=True)])

    def __getitem__(self, key: Key) -> H:
        return self._wrap(read_copy(self._view, flat.plan_flat_key(self._view, key)))

    @helpers_method
    def __setitem__(self, key: Key, values: object) -> None:
        flat.write_cycling(self._view, flat.plan_flat_key(self._view, key), values)

    def __array__(self, /, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
        host: HostArray = np.asarray(self.base, dtype, copy=copy)
        flat = host.ravel()
        flat.flags.writeable &= bool(copy) or host.flags.c_contiguous  # or a write would be lost
        return flat

    def copy(self, /) -> H:
        """The elements as a new 1-d array."""
        return self._wrap(views.reshape(self._view, -1, copy=True))


class Flags:
    """`x.flags`: NumPy's flags that mean something here."""

    __slots__ = ("_array", "_base", "_view")

    def __init__(self, array: Handle, base: Handle | None) -> None:
        self._array, self._view, self._base = array, view_of(array), base

    @property
    def writeable(self) -> bool:
        """Whether writes through this view are allowed. It can be set."""
        return self._view.writeable

    @writeable.setter
    def writeable(self, allowed: bool) -> None:
        base = self._base
        if allowed and base is not None and (not view_of(base).writeable or layouts.may_repeat(self._view.layout)):
            raise ValueError("a view cannot be made writeable if its base is read-only or its elements may repeat")
        if allowed and self._view.role != "array" and not self._view.writeable:
            raise ValueError("a read-only scalar stays so, as it may have been hashed")
        self._view.writeable = bool(allowed)
        self._array._detach()  # noqa: SLF001 - its `ndarray` has the old flag

    @property
    def c_contiguous(self) -> bool:
        """Whether the elements follow each other in C order."""
        return chosen.agreed(self._view, layouts.is_contiguous)

    @property
    def f_contiguous(self) -> bool:
        """Whether the elements follow each other in Fortran order."""
        return chosen.agreed(views.permute(self._view, None), layouts.is_contiguous)

    @property
    def owndata(self) -> bool:
        """Whether this array is no view of another."""
        if self._base is None and chosen.is_chosen(self._view):
            raise chosen.unknown_layout()
        return self._base is None

    contiguous, fortran, aligned = c_contiguous, f_contiguous, True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Flags) and all(getattr(self, flag) == getattr(other, flag) for flag in _FLAGS)

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return "".join(f"  {flag.upper()} : {getattr(self, flag)}\n" for flag in _FLAGS)

    def __getitem__(self, name: str) -> bool:
        flag: bool = getattr(self, _FLAG_NAMES[name])
        return flag

    def __setitem__(self, name: str, value: bool) -> None:
        setattr(self, _FLAG_NAMES[name], value)
