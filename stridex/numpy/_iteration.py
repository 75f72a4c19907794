"""Walking over the elements of arrays in Python."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import Casting
from stridex._core.errors import refusal
from stridex._core.layout import Shape, memory_order
from stridex._functions.calling import as_array
from stridex._functions.orders import Order, read_order
from stridex.numpy._arguments import numpy_entry, read_only

_FLAGS = {"multi_index", "c_index", "f_index", "external_loop", "zerosize_ok", "buffered", "refs_ok"}


class ndenumerate:
    """Each element's coordinates, with the element."""

    @numpy_entry
    def __init__(self, arr: ArrayLike) -> None:
        self._array = as_array(arr)
        self._places = np.ndindex(self._array.shape)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[tuple[int, ...], Array]:
        place = next(self._places)
        return place, self._array[place]


class broadcast:
    """The common shape of some arrays, and an iterator over their elements side by side."""

    @numpy_entry
    def __init__(self, *arrays: "ArrayLike | broadcast") -> None:
        given = [x for each in arrays for x in (each._arrays if isinstance(each, broadcast) else [each])]  # noqa: SLF001
        self._arrays: tuple[Array, ...] = xp.broadcast_arrays(*given)
        self.shape = self._arrays[0].shape if given else ()
        self.ndim = self.nd = len(self.shape)
        self.size, self.numiter, self.index = math.prod(self.shape), len(given), 0

    @property
    def iters(self) -> tuple[Any, ...]:
        """An iterator over each array, broadcast."""
        return tuple(x.flat for x in self._arrays)

    def reset(self, /) -> None:
        """Go back to the first element."""
        self.index = 0

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[Array, ...]:
        if self.index >= self.size:
            raise StopIteration
        self.index += 1
        return tuple(x.flat[self.index - 1] for x in self._arrays)


def _in_runs(arrays: list[Array]) -> list[Array]:
    """Views in which as many trailing axes are merged into one as every array's strides allow."""
    shape = arrays[0].shape
    for kept in range(len(shape)):
        with contextlib.suppress(ValueError):
            return [x.reshape((*shape[:kept], math.prod(shape[kept:])), copy=False) for x in arrays]
    return [x[None] for x in arrays]


class nditer:
    """The elements of arrays that broadcast together, as 0-d views; by default, in the order of the storage.

    With "external_loop" each step is a vector, as long as the strides allow. An operand is writable if `op_flags` say
    so. Nothing is buffered, so nothing can be cast.
    """

    @numpy_entry
    def __init__(
        self,
        op: ArrayLike | Sequence[ArrayLike],
        flags: Sequence[str] | None = None,
        op_flags: Sequence[str] | Sequence[Sequence[str]] | None = None,
        op_dtypes: object = None,
        order: Order = "K",
        casting: Casting = "safe",
        op_axes: object = None,
        itershape: object = None,
        buffersize: int = 0,
    ) -> None:
        given = op if isinstance(op, list | tuple) else [op]
        self._flags = set(flags or ())
        if self._flags - _FLAGS or any(x is None for x in given) or (op_dtypes, op_axes, itershape) != (None,) * 3:
            raise refusal("an nditer that casts, allocates, reduces or maps axes")
        self._runs = "external_loop" in self._flags
        if self._runs and self._flags & {"multi_index", "c_index", "f_index"}:
            raise ValueError("an nditer with the flag 'external_loop' cannot track an index")
        self.operands = tuple(map(as_array, given))
        self.dtypes = tuple(x.dtype for x in self.operands)
        modes = [op_flags or ()] * len(given) if not op_flags or isinstance(op_flags[0], str) else op_flags
        self._writes = [not {"readwrite", "writeonly"}.isdisjoint(mode) for mode in modes]
        arrays = xp.broadcast_arrays(*self.operands)
        for x, source, writes in zip(arrays, given, self._writes, strict=True):
            if writes and not (x is source and x.flags.writeable):
                raise ValueError("an operand that is written must be a writable stridex array of the whole shape")
        self.shape = arrays[0].shape
        self.ndim, self.nop, self.itersize = len(self.shape), len(given), math.prod(self.shape)
        if not self.itersize and "zerosize_ok" not in self._flags:
            raise ValueError("an nditer over no elements needs the flag 'zerosize_ok'")
        self._axes, self._reversed = self._walk(order, [x.strides for x in arrays])
        walked = [xp.permute_dims(xp.flip(x, self._reversed), self._axes) for x in arrays]
        self._walked = _in_runs(walked) if self._runs else walked  # views whose C order is the iteration order
        self._step = self._walked[0].shape[-1] if self._runs else 1
        self.reset()

    def _walk(self, order: Order, strides: list[Shape]) -> tuple[list[int], list[int]]:
        """The axes from the slowest to the fastest, and those that are walked backwards."""
        axes, letter = list(range(self.ndim)), read_order(order, self.operands[0])
        if order in ("A", "a"):
            letter = "F" if all(x.flags.f_contiguous for x in self.operands) else "C"
        if letter != "K":
            return axes[::-1] if letter == "F" else axes, []
        steps = zip(*strides, strict=True)
        return memory_order(self.shape, strides), [axis for axis, s in enumerate(steps) if min(s) < 0 >= max(s)]

    def reset(self, /) -> None:
        """Go back to the first element."""
        self.iterindex, self._started = 0, False

    @property
    def finished(self) -> bool:
        """Whether there is no element left."""
        return self.iterindex >= self.itersize

    def iternext(self) -> bool:
        """Move on, and say whether there is an element there."""
        self.iterindex += self._step
        return not self.finished

    def _place(self) -> list[int]:
        if self.finished:
            raise ValueError("the iterator is past its end")
        return list(map(int, np.unravel_index(self.iterindex, self._walked[0].shape)))

    @property
    def multi_index(self) -> tuple[int, ...]:
        """The coordinates of the current element."""
        if self._runs:
            raise ValueError("an nditer with the flag 'external_loop' tracks no index")
        steps = sorted(zip(self._axes, self._place(), strict=True))
        return tuple(self.shape[axis] - 1 - step if axis in self._reversed else step for axis, step in steps)

    @property
    def index(self) -> int:
        """Its flat position, in Fortran's order with the flag "f_index"."""
        return int(np.ravel_multi_index(self.multi_index, self.shape, order="F" if "f_index" in self._flags else "C"))

    def __len__(self) -> int:
        return self.nop

    def __getitem__(self, operand: int) -> Array:
        place = self._place()
        view = self._walked[operand][(*(place[:-1] if self._runs else place), ...)]
        return view if self._writes[operand] else read_only(view)

    def __setitem__(self, operand: int, value: ArrayLike) -> None:
        self[operand][...] = value

    @property
    def value(self) -> Any:
        """The current element, or a tuple of them."""
        return self[0] if self.nop == 1 else tuple(self[operand] for operand in range(self.nop))

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        if self._started:
            self.iternext()
        self._started = True
        if self.finished:
            raise StopIteration
        return self.value

    def close(self) -> None:
        """Writes go straight to the operands, so there is nothing to flush."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
