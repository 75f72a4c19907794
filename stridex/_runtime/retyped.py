"""A storage's bytes as another dtype, for `z.real` and `x.view(dtype)`.

It has no values of its own. The host views its root's `ndarray`; a kernel is passed the root's buffer, and converts
it on the way in and out. So locks, versions, donation and tracing are all the root's.
"""

import math
import weakref
from typing import Any, cast

import numpy as np

from stridex._core.dtypes import DType, HostArray
from stridex._core.extents import Extents, are_traced, true_shape
from stridex._core.layout import Layout, Shape, contiguous
from stridex._runtime.storage import Storage


class Retyped:
    __slots__ = ("__weakref__", "dtype", "layout", "root", "shift", "splits")

    def __init__(self, root: Storage, dtype: DType, shift: int) -> None:
        self.root, self.dtype, self.shift = root, dtype, shift  # in bytes, at which its first element starts
        shape, size = root.layout.shape, root.dtype.itemsize
        self.splits = not shift and not size % dtype.itemsize  # each element, along a new last axis
        flat = (max(math.prod(shape) * size - shift, 0) // dtype.itemsize,)
        self.layout = contiguous((*shape, size // dtype.itemsize) if self.splits else flat)

    def __getattr__(self, name: str) -> Any:
        if name in ("read", "commit", "hold", "spec"):
            raise AttributeError(f"{name} is in terms of the root's dtype")
        return getattr(self.root, name)

    @property
    def extents(self) -> Extents:
        return (*self.root.extents, None) if self.splits and are_traced(self.root.extents) else ()

    @property
    def visible_shape(self) -> Shape:
        if self.splits:
            return (*self.root.visible_shape, self.layout.shape[-1])
        return true_shape(self.layout.shape, ())

    def on_host(self, *, writing: bool = False) -> HostArray:
        return np.ndarray(self.layout.shape, self.dtype, self.root.on_host(writing=writing), self.shift)


_made = weakref.WeakValueDictionary[tuple[int, DType, int], Retyped]()


def retyped(storage: Storage, dtype: DType, shift: int = 0) -> Storage:
    """The same object for the same arguments, for as long as it is in use."""
    root = storage.root
    if dtype == root.dtype and not shift:
        return root
    return cast(Storage, _made.setdefault((id(root), dtype, shift), Retyped(root, dtype, shift)))


def seen_as(storage: Storage) -> tuple[DType, int] | None:
    """What `retyped` takes to make it again."""
    return None if storage.root is storage else (storage.dtype, cast(Retyped, storage).shift)


def locate_bytes(root: Storage, dtype: DType, shape: Shape, strides: Shape, offset: int) -> tuple[Storage, Layout]:
    """Elements whose strides and offset are given in bytes. NumPy keeps any step for an axis of one element."""
    size, most = dtype.itemsize, math.prod(root.layout.shape) * root.dtype.itemsize
    steps = [step // size if n > 1 or abs(step) <= most else 0 for n, step in zip(shape, strides, strict=True)]
    start, shift = (0, 0) if 0 in shape else divmod(offset, size)
    return retyped(root, dtype, shift), Layout(shape, tuple(steps), start)


def in_bytes(storage: Storage, layout: Layout) -> Layout:
    """The strides and the offset in bytes of the root, as `locate_bytes` takes them."""
    (shape, strides, offset), size, (_, shift) = layout, storage.dtype.itemsize, seen_as(storage) or (None, 0)
    return Layout(shape, tuple([stride * size for stride in strides]), offset * size + shift)


def are_whole_steps(shape: Shape, strides: Shape, dtype: DType) -> bool:
    return not any(step % dtype.itemsize for n, step in zip(shape, strides, strict=True) if n > 1)
