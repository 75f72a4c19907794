"""Arrays written as keys (`mgrid`, `ogrid`, `r_`, `c_`), and arrays of coordinates."""

from collections.abc import Callable, Sequence
from typing import Any

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import DTypeLike, default_dtype, kind, result_type, scalar_kind
from stridex._core.errors import refusal
from stridex._core.layout import normalize_shape
from stridex._dispatch.entry import outside
from stridex._functions.calling import any_array
from stridex._functions.creation import grid_views
from stridex._functions.numbers import tril_indices_from, triu_indices_from
from stridex._functions.operands import scalars_or_arrays
from stridex.numpy._arguments import numpy_entry


def _bounds(cut: slice) -> list[Any]:
    """Start, stop and step. For a complex step, the last is its absolute value: the number of points."""
    if not isinstance(cut, slice):
        raise TypeError(f"a grid is indexed by slices, got {cut!r}")
    step = 1 if cut.step is None else cut.step
    ends = (0, cut.start) if cut.stop is None else (0 if cut.start is None else cut.start, cut.stop)  # as for `range`
    return scalars_or_arrays(*ends, abs(step) if _is_count(cut) else step)


def _is_count(cut: slice) -> bool:
    return cut.step is not None and kind(result_type(cut.step)) == "c"


def _spaced(cut: slice, dtype: DTypeLike) -> Array:
    start, stop, step = _bounds(cut)
    return xp.linspace(start, stop, int(step), dtype=dtype) if _is_count(cut) else xp.arange(start, stop, step, dtype)


def _from_slice(cut: slice) -> Array:
    """The values of a single slice, as in `mgrid[:3]` or `r_[:3]`, in a dtype no narrower than the default."""
    dtype = result_type(0, *_bounds(cut))
    return _spaced(cut, result_type(dtype, default_dtype("f" if kind(dtype) == "f" else "i")))


class Grid:
    """Coordinates from slices. A complex step is a number of points, with both ends among them.

    So each row of `mgrid[:2, 0:1:3j][1]` is `[0, 0.5, 1]`.
    """

    def __init__(self, sparse: bool) -> None:
        self.sparse = sparse

    @numpy_entry
    def __getitem__(self, key: slice | Sequence[slice]) -> Any:
        if isinstance(key, slice):
            return _from_slice(key)
        dtype = result_type(0, *[bound for cut in key for bound in _bounds(cut)])
        return _grid([_spaced(cut, dtype) for cut in key], dtype, self.sparse)


def _grid(vectors: Sequence[Array], dtype: DTypeLike, sparse: bool) -> Any:
    grids = grid_views(vectors, "ij", sparse)
    return tuple(grids) if sparse else xp.stack(grids) if grids else xp.empty(0, dtype)


class Joiner:
    """Joins arrays, numbers and slices. A first item such as `"0,2,1"` is the axis, the least rank, and where the
    axes of an item of lower rank start.

    So `r_[1:3, 0, [7, 8]]` is `[1, 2, 0, 7, 8]`.
    """

    def __init__(self, axis: int = 0, ndmin: int = 1, place: int = -1) -> None:
        self._settings = (axis, ndmin, place)

    @numpy_entry
    def __getitem__(self, key: object) -> Array:
        items, settings = list(key if isinstance(key, tuple) else (key,)), self._settings
        if items and isinstance(items[0], str):
            given = _directive(items.pop(0))
            settings = (*given, *settings[len(given) :])  # type: ignore[assignment]
        if any(isinstance(item, str) for item in items):
            raise ValueError("a directive must be the first item")
        axis, ndmin, place = settings
        values = scalars_or_arrays(*[_from_slice(x) if isinstance(x, slice) else x for x in items])
        dtype = result_type(*values)
        parts = [xp.asarray(x, dtype=dtype) if scalar_kind(x) else x for x in values]
        return xp.concat([_with_ndmin(part, ndmin, place) for part in parts], axis=axis)


def _directive(text: str) -> list[int]:
    if text in ("r", "c"):
        raise refusal(f"the directive {text!r}, which makes a numpy.matrix,")
    try:
        return [int(number) for number in text.split(",")[:3]]
    except ValueError:
        raise ValueError(f"a directive is up to three integers with commas between them, got {text!r}") from None


def _with_ndmin(x: Array, ndmin: int, place: int) -> Array:
    added = ndmin - x.ndim
    if added <= 0:
        return x
    before = place if place >= 0 else place + added + 1
    return x[(None,) * min(before, added) + (...,) + (None,) * max(added - before, 0)]


mgrid = Grid(sparse=False)
ogrid = Grid(sparse=True)
r_ = Joiner()
c_ = Joiner(-1, 2, 0)


def indices(dimensions: Sequence[int], dtype: DTypeLike = int, sparse: bool = False) -> Any:
    """The coordinates of every element of an array of this shape: stacked, or with `sparse` a tuple that broadcasts."""
    return _grid([xp.arange(length, dtype=dtype) for length in normalize_shape(dimensions)], dtype, sparse)


def diag_indices(n: int, ndim: int = 2) -> tuple[Array, ...]:
    """The coordinates of the main diagonal."""
    return (xp.arange(n),) * ndim


def _matrix(rows: int, columns: int | None) -> Array:
    return xp.broadcast_to(False, (rows, rows if columns is None else columns))


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, ...]:
    """The coordinates on and below diagonal `k` of an `n` by `m` matrix."""
    return tril_indices_from(_matrix(n, m), k)


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, ...]:
    """The coordinates on and above diagonal `k` of an `n` by `m` matrix."""
    return triu_indices_from(_matrix(n, m), k)


def mask_indices(n: int, mask_func: Callable[[Array, int], ArrayLike], k: int = 0) -> tuple[Array, ...]:
    """The coordinates that `mask_func`, such as `triu`, keeps of a square matrix."""
    return xp.nonzero(any_array(outside(mask_func)(xp.ones((n, n), dtype=int), k)))
