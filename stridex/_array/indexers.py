"""The helper objects behind `x.oindex`, `x.vindex`, `x.flat` and `x.flags`."""

import math
from collections.abc import Iterator
from typing import Any, Generic

import numpy as np

from stridex._access import flat, views
from stridex._access.read import getitem, read
from stridex._access.transfer import V, materialize, peek
from stridex._access.write import setitem
from stridex._core import layout as _layout
from stridex._indexing.plan import Style
from stridex._runtime.storage import View


class StyledIndexer(Generic[V]):
    """Reads and writes by outer or vectorised indexing."""

    def __init__(self, array: V, style: Style) -> None:
        self._array = array
        self._style = style

    def __getitem__(self, key: Any) -> V:
        return getitem(self._array, key, self._style)

    def __setitem__(self, key: Any, value: Any) -> None:
        setitem(self._array, key, value, self._style)


class Flat(Generic[V]):
    """`x.flat`: the elements in C order, whatever the strides."""

    def __init__(self, array: V) -> None:
        self._array = array

    def __len__(self) -> int:
        return math.prod(self._array.shape)

    def __iter__(self) -> Iterator[V]:
        return (getitem(self._array, index) for index in np.ndindex(self._array.shape))

    def __getitem__(self, key: Any) -> V:
        selected = read(self._array, flat.plan_flat_key(self._array, key))
        return selected if selected._deferred is not None or selected._base is None else materialize(selected)

    def __setitem__(self, key: Any, values: Any) -> None:
        flat.write_cycling(self._array, flat.plan_flat_key(self._array, key), values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise ValueError("NumPy cannot share a stridex array's memory, so writes would be lost; allow a copy")
        return np.array(peek(self._array), dtype, order="C").ravel()

    def copy(self) -> V:
        """The elements as a new 1-d array."""
        return views.reshape(self._array, -1, copy=True)


class Flags:
    """`x.flags`: NumPy's flags that mean something here."""

    def __init__(self, array: View) -> None:
        self._array = array

    @property
    def writeable(self) -> bool:
        """Whether writes through this view are allowed. It can be set."""
        return self._array._writeable

    @writeable.setter
    def writeable(self, allowed: bool) -> None:
        array = self._array
        base = array._base
        if allowed and base is not None and (not base._writeable or _layout.may_repeat(array._layout)):
            raise ValueError("a view cannot be made writeable if its base is read-only or its elements may repeat")
        array._writeable = bool(allowed)

    @property
    def c_contiguous(self) -> bool:
        """Whether the elements follow each other in C order."""
        return _layout.is_contiguous(self._array._layout)

    @property
    def f_contiguous(self) -> bool:
        """Whether the elements follow each other in Fortran order."""
        return _layout.is_contiguous(views.permute(self._array, None)._layout)

    @property
    def owndata(self) -> bool:
        """Whether this array is no view of another."""
        return self._array._base is None

    def __getitem__(self, name: str) -> bool:
        if name not in ("WRITEABLE", "C_CONTIGUOUS", "F_CONTIGUOUS", "OWNDATA"):
            raise KeyError(name)
        flag: bool = getattr(self, name.lower())
        return flag
