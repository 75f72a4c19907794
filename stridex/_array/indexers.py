"""The helper objects behind `x.oindex`, `x.vindex`, `x.flat` and `x.flags`."""

import math
from collections.abc import Callable, Iterator
from typing import Generic

import numpy as np

from stridex._access import flat, views
from stridex._access.keys import Key
from stridex._access.read import getitem, read_copy
from stridex._access.transfer import to_numpy
from stridex._access.write import setitem
from stridex._core import layout as layouts
from stridex._core.dtypes import DTypeLike, HostArray
from stridex._indexing.plan import Style
from stridex._runtime.view import H, Handle, View, view_of


class StyledIndexer(Generic[H]):
    """Reads and writes by outer or vectorised indexing."""

    def __init__(self, view: View, wrap: Callable[[View], H], style: Style) -> None:
        self._view, self._wrap, self._style = view, wrap, style

    def __getitem__(self, key: Key) -> H:
        return self._wrap(getitem(self._view, key, self._style))

    def __setitem__(self, key: Key, value: object) -> None:
        setitem(self._view, key, value, self._style)


class Flat(Generic[H]):
    """`x.flat`: the elements in C order, whatever the strides."""

    def __init__(self, view: View, wrap: Callable[[View], H]) -> None:
        self._view, self._wrap = view, wrap

    def __len__(self) -> int:
        return math.prod(self._view.shape)

    def __iter__(self) -> Iterator[H]:
        return (self._wrap(getitem(self._view, index)) for index in np.ndindex(self._view.shape))

    def __getitem__(self, key: Key) -> H:
        return self._wrap(read_copy(self._view, flat.plan_flat_key(self._view, key)))

    def __setitem__(self, key: Key, values: object) -> None:
        flat.write_cycling(self._view, flat.plan_flat_key(self._view, key), values)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
        return to_numpy(self._view, dtype, copy).ravel()

    def copy(self) -> H:
        """The elements as a new 1-d array."""
        return self._wrap(views.reshape(self._view, -1, copy=True))


class Flags:
    """`x.flags`: NumPy's flags that mean something here."""

    def __init__(self, view: View, base: Handle | None) -> None:
        self._view, self._base = view, base

    @property
    def writeable(self) -> bool:
        """Whether writes through this view are allowed. It can be set."""
        return self._view.writeable

    @writeable.setter
    def writeable(self, allowed: bool) -> None:
        base = self._base
        if allowed and base is not None and (not view_of(base).writeable or layouts.may_repeat(self._view.layout)):
            raise ValueError("a view cannot be made writeable if its base is read-only or its elements may repeat")
        self._view.writeable = bool(allowed)

    @property
    def c_contiguous(self) -> bool:
        """Whether the elements follow each other in C order."""
        return layouts.is_contiguous(self._view.layout)

    @property
    def f_contiguous(self) -> bool:
        """Whether the elements follow each other in Fortran order."""
        return layouts.is_contiguous(views.permute(self._view, None).layout)

    @property
    def owndata(self) -> bool:
        """Whether this array is no view of another."""
        return self._base is None

    def __getitem__(self, name: str) -> bool:
        if name not in ("WRITEABLE", "C_CONTIGUOUS", "F_CONTIGUOUS", "OWNDATA"):
            raise KeyError(name)
        flag: bool = getattr(self, name.lower())
        return flag
