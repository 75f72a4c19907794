"""Twins of sorting, searching and sets. NumPy's stable order is ours, but it has none for bfloat16."""

import math

import numpy as np

from stridex._core.dtypes import DType, HostArray, kind
from stridex._host.twin import Twin
from stridex._kernels import ordering as kernels
from stridex._kernels.on_host import Side, searchsorted, widened


def _order(x: HostArray, axis: int, descending: bool = False) -> HostArray:
    keys = widened(x)
    if descending:
        keys = -keys if kind(x.dtype) in "fc" else ~keys  # NaN stays last, and ties keep their order
    return keys.argsort(axis, kind="stable")


def sort(x: HostArray, *, axis: int, descending: bool = False) -> HostArray:
    if kind(x.dtype) in "biu":
        return ~np.sort(~x, axis) if descending else np.sort(x, axis)
    if descending or x.dtype.itemsize == 2:
        return np.take_along_axis(x, _order(x, axis, descending), axis)
    return np.sort(x, axis, kind="stable")


def argsort(x: HostArray, *, axis: int, dtype: DType, descending: bool = False) -> HostArray:
    return _order(x if x.ndim else x[None], axis, descending).astype(dtype, copy=False)


def search_by(
    table: HostArray, sorter: HostArray | None, values: HostArray, *, side: Side, common: DType | None, dtype: DType
) -> HostArray:
    if sorter is not None:
        order = sorter.astype(dtype)
        table = table.take(np.where(order < 0, order + table.size, order), mode="clip")
    return searchsorted(table, values, side=side, common=common, dtype=dtype).astype(dtype)


def isin(candidates: HostArray, x: HostArray, *, common: DType | None, invert: bool) -> HostArray:
    if candidates.size == 0:
        return np.full(x.shape, invert)
    if common is None:
        x, possible = kernels.recast(x, candidates.dtype)
    else:
        x, candidates, possible = widened(x, common), widened(candidates, common), np.array(True)
    table = np.sort(candidates, None)
    found: HostArray = (table.take(table.searchsorted(x), mode="clip") == x) & possible
    return ~found if invert else found


def unique(x: HostArray, *, fields: tuple[str, ...], equal_nan: bool, dtype: DType) -> tuple[HostArray, ...]:
    size = x.size
    if size == 0:
        return np.zeros((), dtype), *(np.empty(0, x.dtype if name == "values" else dtype) for name in fields)
    order = _order(x, 0)
    ordered, first = widened(x)[order], np.ones(size, bool)
    first[1:] = ordered[1:] != ordered[:-1]
    if equal_nan and kind(x.dtype) in "fc":
        first[1:] &= ~(np.isnan(ordered[1:]) & np.isnan(ordered[:-1]))
    (found,) = first.nonzero()
    starts = np.full(size + 1, size, dtype)
    starts[: found.size] = found

    def field(name: str) -> HostArray:
        if name == "counts":
            return starts[1:] - starts[:-1]
        if name == "inverse_indices":
            inverse = np.empty(size, dtype)
            inverse[order] = first.cumsum() - 1
            return inverse
        indices: HostArray = order.take(starts[:-1], mode="clip")
        return x[indices] if name == "values" else indices.astype(dtype, copy=False)

    return np.array(found.size, dtype), *map(field, fields)


def lexsort(*stacks: HostArray, axis: int, dtype: DType) -> HostArray:
    shape = stacks[0].shape[1:]
    if math.prod(shape) <= 1:
        return np.zeros(shape, dtype)
    keys = [key for stack in stacks for key in widened(stack)]
    order: HostArray = np.lexsort(keys or [np.zeros(shape, bool)], axis)
    return order.astype(dtype, copy=False)


def slice_ranks(x: HostArray, *, axis: int, dtype: DType) -> HostArray:
    ranks = np.zeros(x.shape[axis], dtype)
    if x.size:
        rows = np.moveaxis(widened(x), axis, 0).reshape(ranks.size, -1)
        order = lexsort(rows.T[::-1], axis=0, dtype=dtype)
        ranks[order[1:]] = (rows[order[1:]] != rows[order[:-1]]).any(axis=1).cumsum()
    return ranks


TWINS: dict[object, Twin] = {
    kernels.sort: Twin(sort),
    kernels.argsort: Twin(argsort),
    kernels.search_by: Twin(search_by),
    kernels.isin: Twin(isin),
    kernels.unique: Twin(unique),
    kernels.lexsort: Twin(lexsort),
    kernels.slice_ranks: Twin(slice_ranks, lambda x, *, axis, dtype: x.shape[axis]),
}
