"""Elementwise operations, and their in-place forms."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from stridex._access import deferred, elastic
from stridex._access.deferred import Selection
from stridex._access.masks import padded_rows
from stridex._access.transfer import as_data, hosted, scalar_as_data
from stridex._access.write import assign, check_writeable
from stridex._core import dtypes as _dtypes
from stridex._core.dtypes import DType, bool_, check_cast, float32, kind
from stridex._core.layout import Shape, broadcast_shapes
from stridex._kernels.casts import cast
from stridex._kernels.ufunc import Ufunc
from stridex._lowering.coordinates import Address
from stridex._runtime.calls import Call, launch, locate, prepare, run, store
from stridex._runtime.kernels import Options
from stridex._runtime.prepared import recall
from stridex._runtime.storage import with_locks
from stridex._runtime.tracing import current_trace, is_tracing
from stridex._runtime.view import Data, Handle, Role, View, view_of

_DONATE_FROM = 2**15  # elements; below it, sharing the out-of-place kernel is worth more than saving an allocation
_ZEROS = {"b": False, "i": 0, "f": 0.0, "c": 0j}
_NAMES = {dtype: dtype.name for dtype in _dtypes.ALL}  # `dtype.name` takes microseconds


def elementwise(ufunc: Ufunc, operands: Sequence[object], role: Role = "scalar") -> View:
    data, dtype = _promote(ufunc, operands)
    return _compute(data, (("ufunc", ufunc), ("dtype", dtype)), role)


def update(view: View, ufunc: Ufunc, other: object) -> None:
    """`view op= other`."""
    data, dtype = _promote(ufunc, (view, other))
    options: Options = (("ufunc", ufunc), ("dtype", dtype))
    if dtype != view.dtype:
        check_cast(dtype, view.dtype, result_of=ufunc.name)
        options += (("result", view.dtype),)
    if isinstance(view, Selection):
        view.values = _compute_selection(data, options, in_place=True).values
        return
    check_writeable(view)
    if broadcast_shapes(view.shape, data[1].shape) != view.shape:
        raise ValueError(f"an operand of shape {data[1].shape} cannot be broadcast to the target's shape {view.shape}")
    with_locks([operand.storage for operand in data if isinstance(operand, View)], _store, view, data, options)


def _store(view: View, data: list[Data], options: Options) -> None:
    storage, whole = view.storage, view.is_whole
    if whole and (storage.placement is not None or math.prod(view.shape) >= _DONATE_FROM):
        return store(prepare(_apply_in_place, (locate(view), data[1]), options, writes=True))
    result = _compute(data, options, "array")
    fresh = result.storage
    covers = whole or (view.layout == storage.padded and not view.pins)
    if covers and fresh.layout == storage.layout and fresh.dtype == storage.dtype:
        storage.replace(fresh.buffer, current_trace(), shared=fresh.shared)
    else:
        assign(view, result)


def _promote(ufunc: Ufunc, operands: Sequence[object]) -> tuple[list[Data], DType]:
    """The operands as data, with Python scalars converted to the dtype in which the operation is done."""
    items: list[Any] = []
    types: list[str] = []
    for operand in operands:
        if isinstance(operand, Handle) and (view := view_of(operand)).role != "number":
            operand = view
        weak = None if isinstance(operand, View) else _dtypes.scalar_kind(operand)
        if weak == "i" and ufunc.compares and not isinstance(operand, int):
            weak = None  # a traced int may not fit the other operand's dtype, and need not
        if weak is None:
            operand = as_data(operand)
            weak = _NAMES[operand.dtype]
        items.append(operand)
        types.append(weak)
    dtype = _common_dtype(ufunc, tuple(types), _dtypes.x64_enabled())
    for place, found in enumerate(types):
        if found in _ZEROS:
            items[place] = _scalar(items[place], bool_ if place < ufunc.conditions else dtype, ufunc.compares)
    return items, dtype


def _scalar(value: float, dtype: DType, compares: bool) -> Data:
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


def _compute(data: list[Data], options: Options, role: Role) -> View:
    if Selection in map(type, data):
        return _compute_selection(data, options)
    return launch(recall((options, role), data, lambda: _prepare(data, options, role)))


def _prepare(data: list[Data], options: Options, role: Role) -> Call:
    shape = broadcast_shapes(*[operand.shape for operand in data])
    if shape and any(isinstance(operand, View) and operand.layout != operand.storage.layout for operand in data):
        if padded := _padded_alike(data, shape):
            return prepare(_apply, padded, options, shape=shape)
        if bucket := elastic.bucket_if_changing(options, shape, data):
            return prepare(_apply, [elastic.stretch(operand, shape, bucket) for operand in data], options, shape=shape)
    return prepare(_apply, data, options, role=role)


def _padded_alike(data: list[Data], shape: Shape) -> list[Data] | None:
    """The operands with their padding, if all that vary along the first axis have the same."""
    operands: list[Data] = []
    lengths = set()
    for operand in data:
        if len(operand.shape) == len(shape) and operand.shape[0] == shape[0]:
            rows = padded_rows(operand) if isinstance(operand, View) else None
            if rows is not None:
                assert isinstance(operand, View)
                operand = View.of(operand.storage)
                lengths.add(rows)
            elif shape[0] != 1:
                return None
        operands.append(operand)
    return operands if len(lengths) == 1 and not is_tracing() else None


def _compute_selection(data: list[Data], options: Options, *, in_place: bool = False) -> Selection:
    lead, values = deferred.broadcast_selections([hosted(operand) for operand in data], in_place=in_place)
    broadcast_shapes(*[value.shape for value in values])
    return lead.with_values(run(_apply_masked, (lead.where, *values), options))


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
