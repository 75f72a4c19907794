"""`Array`: its attributes, its indexing, and the methods that NumPy has no function for."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn, Self, TypeAlias

import jax
import numpy as np
from numpy.typing import NDArray

from stridex._access import deferred, reinterpret, views
from stridex._access.replay import READ, access
from stridex._access.transfer import keep_scalar, materialize, move, peek, to_jax
from stridex._access.write import assign
from stridex._array.at import At
from stridex._array.indexers import Flags, Flat, StyledIndexer
from stridex._array.numpy_methods import NumPyMethods
from stridex._array.operators import Operators
from stridex._array.protocols import Protocols, namespace
from stridex._core.dtypes import DTypeLike, Scalar, as_dtype
from stridex._core.layout import Axes, Shape
from stridex._indexing.basic import apply_basic
from stridex._runtime.placement import Device, as_placement, device_of, replicated

_new = object.__new__


class Array(Operators, Protocols, NumPyMethods):
    """A mutable, strided array whose values live in XLA. Make one with `asarray` or a creation function.

    >>> x = xp.zeros((2, 3))
    >>> row = x[1]
    >>> row[[0, 2]] = 7
    >>> x
    Array([[0., 0., 0.],
           [7., 0., 7.]], dtype=float32)
    """

    __slots__ = ()
    __module__ = "stridex"  # the name in pickles

    def __init__(self, *_: NoReturn) -> None:
        raise TypeError("an Array is made by stridex.asarray, or by a creation function such as stridex.zeros")

    def __getitem__(self, key: Any, /) -> Self:
        entries = key if isinstance(key, tuple) else (key,)
        layout = apply_basic(self._layout, entries)
        if layout is None or (not layout[0] and ... not in entries):
            result: Self = access(self, entries, READ)
            return result
        view = _new(type(self))  # `_derive`, spelt out: a call costs a tenth of the whole
        view._storage = self._storage
        view._layout = layout
        view._pins = self._pins
        view._writeable = self._writeable
        view._base = self if self._base is None else self._base
        return view

    def __setitem__(self, key: Any, value: Any, /) -> None:
        access(self, key if isinstance(key, tuple) else (key,), value)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a 0-d array has no length and cannot be iterated")
        return self._layout.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool(namespace().any(self == value))

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self._layout[0])

    @property
    def itemsize(self) -> int:
        """The size of one element, in bytes."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """`size * itemsize`."""
        return self.size * self.itemsize

    @property
    def strides(self) -> Shape:
        """The step along each axis, in bytes."""
        return tuple(stride * self.itemsize for stride in self._layout.strides)

    @property
    def base(self) -> Self | None:
        """The array that this one is a view of, or `None`."""
        return self._base

    @property
    def flags(self) -> Flags:
        """`writeable`, `c_contiguous`, `f_contiguous` and `owndata`."""
        return Flags(self)

    @property
    def device(self) -> Device:
        """The `jax.Device` that holds the array or, if it spans several, a `Sharding` that suits its shape."""
        owner = self if self._deferred is None else self._deferred.values
        storage = owner._storage
        return storage.device if owner._is_whole() or not storage.sharded else device_of(replicated(storage.placement))

    @property
    def sharding(self) -> jax.sharding.Sharding:
        """How the storage is laid out over devices. A view shows its base's."""
        return self._storage.placement or jax.sharding.make_single_device_sharding(self.device)

    @property
    def T(self) -> Self:
        """A view with the axes reversed."""
        return views.permute(self, None)

    @property
    def mT(self) -> Self:
        """A view with the last two axes swapped."""
        return views.matrix_transpose(self)

    @property
    def real(self) -> Self:
        """The real part: for a complex array a read-only copy, so write with `x.real = value`."""
        return reinterpret.read_part(self, imaginary=False)

    @real.setter
    def real(self, value: Any) -> None:
        reinterpret.write_part(self, value, imaginary=False)

    @property
    def imag(self) -> Self:
        """The imaginary part, as a read-only copy; write with `x.imag = value`."""
        return reinterpret.read_part(self, imaginary=True)

    @imag.setter
    def imag(self, value: Any) -> None:
        reinterpret.write_part(self, value, imaginary=True)

    @property
    def at(self) -> At[Self]:
        """JAX's functional updates: the methods of `jax.Array.at[key]`, with their keywords.

        They are `get`, `set`, `add`, `subtract`, `multiply`, `divide`, `power`, `min`, `max` and `apply`. Without a
        `mode`, an index that is out of range is treated as in `x[key]`.

        >>> xp.zeros(3).at[[0, 0, 2]].add(1)
        Array([2., 0., 1.], dtype=float32)
        >>> xp.arange(3).at[[1, 7]].get(mode="fill", fill_value=-1)
        Array([ 1, -1], dtype=int32)
        """
        return At(self)

    @property
    def oindex(self) -> StyledIndexer[Self]:
        """Outer indexing: each index array acts on its own axis, as a slice does.

        >>> xp.arange(12).reshape(3, 4).oindex[[0, 2], [1, 3]]
        Array([[ 1,  3],
               [ 9, 11]], dtype=int32)
        """
        return StyledIndexer(self, "outer")

    @property
    def vindex(self) -> StyledIndexer[Self]:
        """Vectorised indexing: index arrays broadcast, and their axes always come first.

        >>> xp.zeros((5, 6, 7)).vindex[:, [0, 1], [2, 3]].shape
        (2, 5)
        """
        return StyledIndexer(self, "vector")

    @property
    def flat(self) -> Flat[Self]:
        """The elements in C order, to read, write or iterate."""
        return Flat(self)

    @flat.setter
    def flat(self, values: Any) -> None:
        Flat(self)[...] = values

    def to_jax(self) -> jax.Array:
        """The values as a `jax.Array`, which no later write changes."""
        return to_jax(self)

    def to_numpy(self) -> NDArray[Any]:
        """A writable NumPy copy."""
        return self.__array__()

    def to_device(self, device: Device, /, *, stream: Any = None) -> Self:
        """This array if it is already on `device`, a `jax.Device` or a `Sharding`; else a copy there."""
        if stream is not None:
            raise ValueError(f"JAX schedules its own streams, so stream must be None, got {stream!r}")
        placement = as_placement(device)
        if device is None or device == self.device or (placement is not None and placement == self._storage.placement):
            return self
        return move(self, placement or jax.sharding.make_single_device_sharding(device))

    def block_until_ready(self) -> Self:
        """Wait until the device has computed the values."""
        with self._storage.lock:
            if isinstance(self._storage.buffer, jax.Array) and not self._storage.traced:
                self._storage.buffer.block_until_ready()
        return self

    def item(self, *index: Any) -> Any:
        """One element as a Python scalar: the only one, or that at a flat or full index."""
        key = index[0] if len(index) == 1 else index
        if not index and self.size != 1:
            raise ValueError(f"item() without an index needs an array of one element, got shape {self.shape}")
        return peek(self if not index else self[key] if isinstance(key, tuple) else self.flat[key]).item()

    def tolist(self) -> Any:
        """The values as nested lists of Python scalars."""
        return peek(self).tolist()

    def copy(self, order: str = "C") -> Self:
        """An independent array with the same values, in C order unless `order` is "F"."""
        if self._deferred is not None:
            return deferred.with_values(self, self._deferred.values)
        if order in ("C", "A", "K"):
            return keep_scalar(self, materialize(self))
        return materialize(views.in_order(self, order)).T

    def astype(self, dtype: DTypeLike, *, copy: bool = True, device: Device = None) -> Self:
        """As `stridex.astype`."""
        result: Self = namespace().astype(self, dtype, copy=copy, device=device)
        return result

    def view(self, dtype: DTypeLike | None = None) -> Self:
        """The same bytes as another dtype, in a read-only copy; with the same dtype, a true view."""
        return reinterpret.reinterpret(self, self.dtype if dtype is None else as_dtype(dtype))

    def fill(self, value: Any, /) -> None:
        """Set every element to one value."""
        if np.ndim(value):
            raise ValueError(f"fill takes one value, got shape {np.shape(value)}")
        assign(self, value, self._layout, self._pins)

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> Self:
        """The same elements in another shape: a view when the strides allow."""
        if not shape:
            raise TypeError("reshape needs a shape")
        return views.reshape_in_order(self, shape[0] if len(shape) == 1 else shape, order, copy)

    def ravel(self, order: str = "C") -> Self:
        """The elements along one axis: a view if they are contiguous."""
        return views.ravel(views.in_order(self, order))

    def flatten(self, order: str = "C") -> Self:
        """A copy of the elements along one axis."""
        return views.reshape(views.in_order(self, order), -1, copy=True)

    def transpose(self, *axes: Any) -> Self:
        """A view with the axes in the order given, or reversed."""
        return views.permute(self, axes[0] if len(axes) == 1 else axes or None)

    def swapaxes(self, axis1: int, axis2: int, /) -> Self:
        """A view with two axes swapped."""
        return views.swap(self, axis1, axis2)

    def squeeze(self, axis: Axes = None) -> Self:
        """A view without the given axes of length 1, or without all of them."""
        return views.squeeze(self, axis)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Self:
        """A read-only view of a diagonal."""
        return views.diagonal(self, offset, axis1, axis2)


ArrayLike: TypeAlias = Array | jax.Array | NDArray[Any] | np.generic | Scalar | Sequence[Any]
