"""Elementwise operations, their in-place forms, and reductions."""

import inspect
import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._access import deferred, elastic
from stridex._access.masks import padded_rows
from stridex._access.transfer import Data, V, adopt, as_data, hosted, scalar_as_data
from stridex._access.write import assign, check_writeable
from stridex._core import dtypes as _dtypes
from stridex._core.dtypes import DType, bool_, check_cast, float32, kind, position_dtype
from stridex._core.errors import data_dependent_shape
from stridex._core.layout import Shape, broadcast_shapes, contiguous
from stridex._kernels.ufunc import Ufunc
from stridex._lowering.coordinates import Address
from stridex._lowering.values import cast
from stridex._runtime.kernels import Options
from stridex._runtime.launch import locate, run, run_in_place
from stridex._runtime.storage import View, with_locks
from stridex._runtime.tracing import current_trace, is_tracing

_DONATE_FROM = 2**15  # elements; below it, sharing the out-of-place kernel is worth more than saving an allocation
_ZEROS = {"b": False, "i": 0, "f": 0.0, "c": 0j}
_NAMES = {dtype: dtype.name for dtype in _dtypes.ALL}  # `dtype.name` takes microseconds


def elementwise(cls: type[V], ufunc: Ufunc, operands: Sequence[Any]) -> V:
    data, dtype = _prepare(ufunc, operands)
    return _compute(cls, data, (("ufunc", ufunc), ("dtype", dtype)))


def update(view: V, ufunc: Ufunc, other: Any) -> V:
    """`view op= other`, which gives `view`."""
    data, dtype = _prepare(ufunc, (view, other))
    options: Options = (("ufunc", ufunc), ("dtype", dtype))
    if dtype != view.dtype:
        check_cast(dtype, view.dtype, result_of=ufunc.name)
        options += (("result", view.dtype),)
    if view._deferred is not None:
        view._deferred = _compute_selection(data, options, in_place=True)._deferred  # type: ignore[misc]
        return view
    check_writeable(view)
    if broadcast_shapes(view.shape, data[1].shape) != view.shape:
        raise ValueError(f"an operand of shape {data[1].shape} cannot be broadcast to the target's shape {view.shape}")
    with_locks([operand._storage for operand in data if isinstance(operand, View)], _store, view, data, options)
    return view


def _store(view: View, data: list[Data], options: Options) -> None:
    storage, whole = view._storage, view._is_whole()
    if whole and (storage.placement is not None or math.prod(view.shape) >= _DONATE_FROM):
        return run_in_place(_apply_in_place, locate(storage, view._layout, ()), data[1:], options)
    result = _compute(View, data, options)
    fresh = result._storage
    covers = whole or (view._layout == storage.padded and not view._pins)
    if covers and fresh.layout == storage.layout and fresh.dtype == storage.dtype:
        storage.replace(fresh.buffer, current_trace(), shared=fresh.shared)
    else:
        assign(view, result, view._layout, view._pins)


def reduce(view: V, function: Callable[..., Any], axes: tuple[int, ...], extra: Sequence[Any], options: Options) -> V:
    """`function(value, *extra, axis=axes, **options)`, told by `where=` which entries of a selection count."""
    options = (("axis", axes), *options)
    selection: deferred.Deferred | None = view._deferred
    if selection is not None:
        reduced: V = _reduce_selection(selection, function, axes, extra, options)
        return reduced
    if view._storage.padded and 0 in axes and 0 not in view.shape and _can_mask(view, function):
        operands = (View._whole(view._storage), np.array(view.shape[0], position_dtype(view.shape[0])))
        storage = run(_reduce_padded, (*operands, *extra), (("function", function), *options))
    else:
        storage = run(function, (view, *extra), options)
    storage.scalar = not storage.layout[0]
    return type(view)._whole(storage)


def _prepare(ufunc: Ufunc, operands: Sequence[Any]) -> tuple[list[Data], DType]:
    """The operands as data, with Python scalars converted to the dtype in which the operation is done."""
    items: list[Any] = []
    types: list[Any] = []
    for operand in operands:
        weak = None if isinstance(operand, View) and not operand._weak else _dtypes.scalar_kind(operand)
        if weak == "i" and ufunc.compares and not isinstance(operand, int):
            weak = None  # a traced int may not fit the other operand's dtype, and need not
        if weak is None:
            operand = as_data(operand)
        items.append(operand)
        types.append(weak or _NAMES[operand.dtype])
    dtype = _common_dtype(ufunc, tuple(types), _dtypes.x64_enabled())
    for place, found in enumerate(types):
        if found in _ZEROS:
            items[place] = _scalar(items[place], bool_ if place < ufunc.conditions else dtype, ufunc.compares)
    return items, dtype


def _scalar(value: Any, dtype: DType, compares: bool) -> Data:
    try:
        return scalar_as_data(value, dtype)
    except OverflowError:
        if not compares:
            raise
        return np.array(math.inf if value > 0 else -math.inf, float32)  # beyond every element, as the int is


@lru_cache(maxsize=4096)
def _common_dtype(ufunc: Ufunc, types: tuple[str, ...], x64: bool) -> DType:
    dtype = _dtypes.result_type(*[_ZEROS.get(found, found) for found in types[ufunc.conditions :]])
    if ufunc.inexact:
        dtype = _dtypes.to_inexact(dtype)
    if ufunc.compares and (unsigned := _unsigned_beside_signed({np.dtype(t) for t in types if t not in _ZEROS})):
        return unsigned[0]
    if kind(dtype) not in ufunc.kinds:
        names = {"b": "boolean", "i": "integer", "u": "integer", "f": "real floating", "c": "complex"}
        accepted = " or ".join(dict.fromkeys(names[k] for k in ufunc.kinds))
        raise TypeError(f"{ufunc.name} takes {accepted} operands, but these promote to {dtype}")
    return dtype


def _unsigned_beside_signed(dtypes: set[DType]) -> list[DType]:
    """Of two integer dtypes, an unsigned one that the signed one cannot hold. Those are compared as they are."""
    return [u for u in dtypes for i in dtypes if (u.kind, i.kind) == ("u", "i") and u.itemsize >= i.itemsize]


def _compute(cls: type[V], data: list[Data], options: Options) -> V:
    whole = True
    for operand in data:
        if type(operand) is not np.ndarray:
            assert isinstance(operand, View)
            if operand._deferred is not None:
                return _compute_selection(data, options)  # type: ignore[no-any-return]
            whole = whole and operand._layout == operand._storage.layout
    shape = broadcast_shapes(*[operand.shape for operand in data])
    if not whole and shape:
        operands: Sequence[Any] | None = _padded_alike(data, shape)
        if operands is None and (bucket := elastic.bucket_if_changing(options, shape, data)):
            operands = [elastic.stretch(operand, shape, bucket) for operand in data]
        if operands is not None:
            result = cls._whole(run(_apply, operands, options))
            result._storage.padded = result._layout = contiguous(shape)
            return result
    storage = run(_apply, data, options)
    storage.scalar = not shape
    return cls._whole(storage)


def _padded_alike(data: list[Data], shape: Shape) -> list[Data] | None:
    """The operands with their padding, if all that vary along the first axis have the same."""
    operands: list[Data] = []
    lengths = set()
    for operand in data:
        if len(operand.shape) == len(shape) and operand.shape[0] == shape[0]:
            rows = padded_rows(operand) if isinstance(operand, View) else None
            if rows is not None:
                assert isinstance(operand, View)
                operand = View._whole(operand._storage)
                lengths.add(rows)
            elif shape[0] != 1:
                return None
        operands.append(operand)
    return operands if len(lengths) == 1 and not is_tracing() else None


def _compute_selection(data: list[Data], options: Options, *, in_place: bool = False) -> Any:
    lead, values = deferred.broadcast_selections([hosted(operand) for operand in data], in_place=in_place)
    broadcast_shapes(*[value.shape for value in values])
    storage = run(_apply_masked, (adopt(View, lead.where), *values), options)
    return deferred.wrap(lead._replace(values=type(lead.values)._whole(storage)))


def _reduce_selection(
    selection: deferred.Deferred,
    function: Callable[..., Any],
    axes: tuple[int, ...],
    extra: Sequence[Any],
    options: Options,
) -> Any:
    across = selection.axis in axes
    if across and not _takes_where(function):
        raise data_dependent_shape("a selection by a traced mask")
    operands = (selection.values, adopt(View, selection.where), *extra)
    storage = run(_reduce_masked, operands, (("function", function), ("across", across), *options))
    storage.scalar = not storage.layout[0]
    result = type(selection.values)._whole(storage)
    if across:
        return result
    dropped = 0 if dict(options)["keepdims"] else sum(axis > selection.axis for axis in axes)
    return deferred.wrap(selection._replace(values=result, after=selection.after - dropped))


def _can_mask(view: View, function: Callable[..., Any]) -> bool:
    return padded_rows(view) is not None and _takes_where(function) and not is_tracing()


@lru_cache(maxsize=256)
def _takes_where(function: Callable[..., Any]) -> bool:
    return "where" in inspect.signature(function).parameters


def _apply(*operands: jax.Array, ufunc: Ufunc, dtype: DType, result: DType | None = None) -> jax.Array:
    dtypes = {operand.dtype for operand in operands}
    if ufunc.compares and float32 in dtypes and kind(dtype) in "biu":
        dtype = float32  # an int that was out of range
    if not (ufunc.compares and _unsigned_beside_signed(dtypes)):
        operands = tuple(cast(x, bool_ if place < ufunc.conditions else dtype) for place, x in enumerate(operands))
    value = ufunc.kernel(*operands)
    return value if result is None else cast(value, result)


def _apply_in_place(_: Address, buffer: jax.Array, other: jax.Array, **options: Any) -> jax.Array:
    return cast(_apply(buffer, other, **options), buffer.dtype)


def _apply_masked(mask: jax.Array, *operands: jax.Array, **options: Any) -> jax.Array:
    # Every operand is guarded, at every step: one NaN among the masked-out entries would reach the gradient.
    return _apply(*(jnp.where(mask, x, np.ones((), x.dtype)) for x in operands), **options)


def _reduce_masked(
    value: jax.Array, mask: jax.Array, *extra: Any, function: Callable[..., Any], across: bool, **options: Any
) -> Any:
    if across:
        options["where"] = jnp.broadcast_to(mask, value.shape)
    return function(jnp.where(mask, value, np.ones((), value.dtype)), *extra, **options)


def _reduce_padded(value: jax.Array, count: jax.Array, *extra: Any, **options: Any) -> Any:
    mask = lax.broadcasted_iota(count.dtype, value.shape, 0) < count
    return _reduce_masked(value, mask, *extra, across=True, **options)
