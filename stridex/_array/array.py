"""`Array`: its attributes, its indexing, and the methods that NumPy has no function for."""

import copy
import math
from collections.abc import Iterator, Sequence
from types import GenericAlias
from typing import Any, NoReturn, Self, TypeAlias, cast

import jax
import numpy as np

from stridex._access import chosen, reinterpret, transfer, views
from stridex._access.keys import Key
from stridex._access.mixed import Mixed, each, is_mixed
from stridex._access.orders import in_own_order
from stridex._access.read import getitem
from stridex._access.transfer import delivered, peek, to_jax
from stridex._access.write import assign, setitem
from stridex._array.at import At
from stridex._array.indexers import Flags, Flat, StyledIndexer
from stridex._array.numpy_methods import NumPyMethods
from stridex._array.operators import Operators
from stridex._array.protocols import Protocols
from stridex._array.python_methods import PythonMethods, part_of
from stridex._array.spelling import spelling
from stridex._core.dtypes import SCALAR_KINDS, DType, DTypeLike, HostArray, Scalar, as_dtype
from stridex._core.errors import refusal
from stridex._core.layout import Shape, ShapeLike
from stridex._core.rules import ADOPTED, BESIDE_64_BITS, NUMPY, STANDARD, Rules, entered
from stridex._dispatch import arrays, keys
from stridex._dispatch.entry import Model, check_float_errors, entry, method
from stridex._dispatch.foreign import is_foreign
from stridex._dispatch.functions import launches_planned, planned
from stridex._indexing.basic import apply_basic
from stridex._runtime.exact import demand
from stridex._runtime.executor import is_on
from stridex._runtime.handle import H, Handle, rules_of, view_of
from stridex._runtime.placement import Device, pinned_to
from stridex._runtime.view import Padded, Placeholder, View

_new = object.__new__


class Array(Operators, Protocols, NumPyMethods, PythonMethods):
    """A mutable, strided array on JAX. Make one with `asarray` or a creation function.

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

    __class_getitem__: Any = classmethod(GenericAlias)  # so that NumPy's annotations evaluate

    def _wrap(self, view: View) -> Self:
        return delivered(wrap(view, self))  # type: ignore[no-any-return]

    def _under(self, rules: Rules, view: View) -> "Array":
        return _made(view, None if view.role != "array" else self if self._base is None else self._base, rules)

    @keys.reader
    def __getitem__(self, key: Key, /) -> Self:
        view, entries = self._view, key if isinstance(key, tuple) else (key,)
        if view.extents or (layout := apply_basic(view.layout, entries)) is None:
            return _read(self, entries)
        if layout.shape or ... in entries:
            return self._wrap(view.derive(layout))
        return _read(cast(Self, wrap(view.derive(layout), self)), ())  # the same signature for every element

    @keys.writer
    def __setitem__(self, key: Key, value: object, /) -> None:
        view, entries = self._view, key if isinstance(key, tuple) else (key,)
        if not is_mixed(value) and getattr(value, "dtype", None) is not view.dtype:
            check_float_errors(_CAST, value, view.dtype)
        if view.extents or (layout := apply_basic(view.layout, entries)) is None:
            return _write(self, entries, value)
        return _write(self._wrap(view.derive(layout)), (), value)

    def __delitem__(self, key: Key, /) -> NoReturn:
        raise ValueError("an array's elements cannot be deleted; `stridex.numpy.delete` makes a copy without them")

    def __len__(self) -> int:
        if not (shape := self.shape):
            raise TypeError("a 0-d array has no length and cannot be iterated")
        return shape[0] if shape[0] is not None else self._view.layout.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: object) -> bool:
        return bool(np.any(self == value))

    @property
    def shape(self) -> Shape:
        """The length of each axis; `None` for one that is traced, which `stridex.length` gives.

        Assigning to it reshapes this array in place, and no other view.
        """
        return self._view.shape if (host := self._host) is None else host.shape

    @shape.setter
    def shape(self, shape: ShapeLike) -> None:
        reshaped = views.reshape(self._view, shape)
        if reshaped.storage is not self._view.storage:
            raise AttributeError(f"these strides cannot take the shape {reshaped.shape} in place; use `x.reshape`")
        if self._view.role != "array":
            raise AttributeError("a scalar has no shape to set; use `x.reshape`")
        self._view = reshaped

    @property
    def dtype(self) -> DType:
        """The type of the elements, as a `numpy.dtype`."""
        return self._view.dtype if (host := self._host) is None else host.dtype

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self._view.layout.shape) if (host := self._host) is None else host.size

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
        return tuple(stride * self.itemsize for stride in chosen.agreed(self._view, lambda real: real.strides))

    @property
    def base(self) -> Self | None:
        """The array that this one is a view of, or `None`."""
        return self._base

    @property
    def flags(self) -> Flags:
        """`writeable`, `c_contiguous`, `f_contiguous` and `owndata`."""
        return Flags(self, self._base)

    @property
    def device(self) -> Device:
        """The `jax.Device` that holds the array or, if it spans several, a `Sharding` that suits its shape."""
        return self._view.device

    @property
    def sharding(self) -> jax.sharding.Sharding:
        """How the storage is laid out over devices. A view shows its base's."""
        return self._view.storage.placement or pinned_to(self.device)

    @property
    @planned
    def T(self) -> Self:
        """A view with the axes reversed."""
        return self._wrap(views.permute(self._view, None))

    @property
    @planned
    def mT(self) -> Self:
        """A view with the last two axes swapped."""
        return self._wrap(views.matrix_transpose(self._view))

    @property
    def real(self) -> Self:
        """The real part, as a view."""
        return self._part("real")

    @real.setter
    def real(self, value: object) -> None:
        reinterpret.write_part(self._view, value, imaginary=False)

    @property
    def imag(self) -> Self:
        """The imaginary part, as a view; of a real array, read-only zeros."""
        return self._part("imag")

    @imag.setter
    def imag(self, value: object) -> None:
        reinterpret.write_part(self._view, value, imaginary=True)

    def _part(self, name: str) -> Self:
        host = self._host
        is_quick = type(host) is np.ndarray and host.dtype.kind == "c" and host.ndim and is_on()
        if is_quick and (part := arrays.part_of(type(self), self, host, getattr(host, name))) is not None:
            return part
        if self._view.storage.tracing.exact is not None:
            return part_of(self, name)
        return self._wrap(reinterpret.read_part(self._view, imaginary=name == "imag"))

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
        return At(self._view, self._wrap)

    @property
    def oindex(self) -> StyledIndexer[Self]:
        """Outer indexing: each index array acts on its own axis, as a slice does.

        >>> xp.arange(12).reshape(3, 4).oindex[[0, 2], [1, 3]]
        Array([[ 1,  3],
               [ 9, 11]], dtype=int32)
        """
        return StyledIndexer(self._view, self._wrap, "outer")

    @property
    def vindex(self) -> StyledIndexer[Self]:
        """Vectorised indexing: index arrays broadcast, and their axes always come first.

        >>> xp.zeros((5, 6, 7)).vindex[:, [0, 1], [2, 3]].shape
        (2, 5)
        """
        return StyledIndexer(self._view, self._wrap, "vector")

    @property
    def flat(self) -> Flat[Self]:
        """The elements in C order, to read, write or iterate."""
        return Flat(self, self._wrap)

    @flat.setter
    def flat(self, values: object) -> None:
        Flat(self, self._wrap)[...] = values

    def to_jax(self) -> jax.Array:
        """The values as a `jax.Array`, which no later write changes."""
        return to_jax(self._view)

    def to_numpy(self) -> HostArray:
        """A writable NumPy copy."""
        return np.array(peek(self._view), order="C")

    def to_device(self, device: Device, /, *, stream: object = None) -> Self:
        """This array if it is already on `device`, a `jax.Device` or a `Sharding`; else a copy there."""
        if stream is not None:
            raise ValueError(f"JAX schedules its own streams, so stream must be None, got {stream!r}")
        return self._wrap(transfer.to_device(self._view, device))

    def block_until_ready(self) -> Self:
        """Wait until the device has computed the values."""
        if not self._storage.stamp:
            self._view.storage.wait()
        return self

    def item(self, *index: object) -> Any:
        """One element as a Python scalar: the only one, or that at a flat or full index."""
        if not index and self.size == 1:
            return peek(self._view).item() if self._host is None else self._item()
        key = index[0] if len(index) == 1 else index
        if not index:
            raise ValueError(f"item() without an index needs an array of one element, got shape {self.shape}")
        return (self[key] if isinstance(key, tuple) else self.flat[key]).item()

    def tolist(self) -> Any:
        """The values as nested lists of Python scalars."""
        return peek(self._view).tolist()

    def setflags(self, write: bool | None = None, align: bool | None = None, uic: bool | None = None) -> None:
        """Set `flags.writeable`. Every array is aligned, and none is written back."""
        if uic or (align is not None and not align):
            raise ValueError("only `write` can be changed: every array is aligned, and none is written back")
        if write is not None:
            self.flags.writeable = write

    def tobytes(self, order: str = "C") -> bytes:
        """The bytes of the elements, in C's order or Fortran's."""
        return peek(view_of(self.ravel(order))).tobytes()

    def tofile(self, fid: Any, /, sep: str = "", format: str = "%s") -> None:
        """Write the elements in C order to a file or a path: as bytes, or with a `sep` as text."""
        peek(self._view).tofile(fid, sep, format)

    @entry
    def byteswap(self, inplace: bool = False) -> Self:
        """The elements with their bytes reversed; the two parts of a complex number each on its own."""
        width = self.itemsize // 2 if self.dtype.kind == "c" else self.itemsize
        swapped = self.ravel().view(np.uint8).reshape(-1, width)[:, ::-1].ravel().view(self.dtype).reshape(self.shape)
        if not inplace:
            return self._wrap(transfer.materialize(view_of(swapped), self._view.copy_role))
        assign(self._view, swapped)
        return self

    @method
    def view(self, dtype: DTypeLike | None = None) -> Self:
        """A view of the same bytes, as another dtype."""
        if dtype is not None and is_foreign(dtype):
            raise refusal("a view in the other byte order under a trace")
        return self._wrap(reinterpret.reinterpret(self._view, self.dtype if dtype is None else as_dtype(dtype)))

    def fill(self, value: "ArrayLike", /) -> None:
        """Set every element to one value."""
        if type(value) not in SCALAR_KINDS and np.ndim(value):
            raise ValueError(f"fill takes one value, got shape {np.shape(value)}")
        self[...] = value


@launches_planned
def _read(x: H, key: tuple[Key, ...]) -> H:
    found = getitem(view_of(x), key)
    if rules_of(x).are_numpys and found.storage is view_of(x).storage and any(map(_is_array_without_axes, key)):
        found = in_own_order(transfer.materialize, found)
    return x._wrap(found)  # noqa: SLF001


def _is_array_without_axes(entry: Any) -> bool:
    """To the standard such an index is an int. To NumPy it is an array, and selects a copy."""
    is_ours = isinstance(entry, Array) and rules_of(entry).are_numpys and view_of(entry).role == "array"
    return (is_ours or type(entry) is np.ndarray) and not entry.shape


_CAST = Model(np.array)  # all that an assignment computes


@entry
@launches_planned
def _write(x: Array, key: Key, value: object) -> None:
    setitem(view_of(x), key, value)


class _ArrayType(type):
    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return spelling().new_ndarray(*args, **kwargs)

    def __instancecheck__(cls, value: object) -> bool:
        return view_of(value).role == "array" if isinstance(value, Array) else isinstance(value, np.ndarray)

    def __subclasscheck__(cls, other: type) -> bool:
        return issubclass(other, Array | np.ndarray)


class ndarray(Array, metaclass=_ArrayType):
    """An array with NumPy's rules. To `isinstance` it is any array, stridex's or NumPy's, but no scalar."""

    __slots__ = ()
    __module__ = "stridex.numpy"
    _rules = NUMPY

    def __init_subclass__(cls) -> None:
        raise TypeError("stridex.numpy has one array type, so ndarray cannot be subclassed; hold an array instead")


class AdoptedArray(Array):
    """What would be NumPy's own array or scalar without `stridex.jit`."""

    __slots__ = ()
    _rules = ADOPTED


class _PaddedArray(Array):
    """An array with a traced length."""

    __slots__ = ()
    __jax_array__ = None  # type: ignore[assignment]  # so that `jax_array * x` is left to `x`

    def __iter__(self) -> Iterator[Self]:
        yield from super().__iter__()  # lazily, since NumPy's dispatch replaces a TypeError from `iter` with its own


class MixedArray(Array):
    """A scalar whose type depends on the path."""

    __slots__ = ()
    __jax_array__ = None  # type: ignore[assignment]  # so that `jax_array < x` is left to `x`
    _view: Mixed

    def _rank_of(self) -> Rules | None:
        """Only the standard's would outrank those that an alternative brings by itself."""
        ranks = [value._rank_of() for _, value in self._view.alternatives if isinstance(value, Array)]  # noqa: SLF001
        return STANDARD if STANDARD in ranks else None

    def __copy__(self) -> Any:
        return each(copy.copy, self)

    def _while_traced(self) -> str | None:
        if demand.text:
            raise self._view.refusal("its text is needed")
        return "<traced>"


CLASSES: dict[Rules, type[Array]] = {STANDARD: Array, BESIDE_64_BITS: Array, NUMPY: ndarray, ADOPTED: AdoptedArray}
_PADDED = {
    cls: type("_PaddedArray", (_PaddedArray,), {"__slots__": (), "_rules": cls._rules}) for cls in CLASSES.values()
}

for _class in _PADDED.values():  # one of JAX's own transforms needs the length of what it takes or gives
    jax.tree_util.register_pytree_node(_class, lambda x: (view_of(x).layout, None), lambda *_: _new(_PaddedArray))


def wrap(view: View, source: Array | None = None, rules: Rules | None = None) -> Array:
    """`view` as an array. If it was derived from `source`, its base is that array, or that array's own.

    Unless `rules` are given, it has those of the call that is running, or else those of `source`.
    """
    base = None
    if source is not None:
        origin = view_of(source)
        if view is origin:
            return source
        if type(origin) is not Placeholder and view.storage.root is origin.storage.root:
            base = source if source.base is None else source.base
    return _made(view, base, rules or entered.get() or (STANDARD if source is None else rules_of(source)))


def _made(view: View, base: Array | None, rules: Rules) -> Array:
    cls = CLASSES[rules]
    if type(view) is not View:
        cls = _PADDED[cls] if type(view) is Padded else MixedArray if type(view) is Mixed else cls
    x: Array = _new(Array if type(view) is View and view.role == "number" else cls)
    x._view, x._base = view, base  # noqa: SLF001 - the constructor, since Array() must refuse
    return x


Handle._around = staticmethod(wrap)  # noqa: SLF001

ArrayLike: TypeAlias = Array | jax.Array | HostArray | np.generic | Scalar | Sequence[Any]
