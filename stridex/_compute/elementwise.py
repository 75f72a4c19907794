"""Elementwise operations, and their in-place forms."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from stridex._access.extents.forms import form_of, form_of_mask
from stridex._access.extents.meeting import prepare_by_rule
from stridex._access.write import assign, check_writeable
from stridex._compute import shortcuts
from stridex._compute.promotion import promote
from stridex._core.affine import Affine
from stridex._core.dtypes import DType, check_cast
from stridex._core.layout import broadcast_shapes, broadcasts_to
from stridex._kernels import elementwise as ufuncs
from stridex._kernels.casts import cast
from stridex._kernels.ufunc import Ufunc, apply
from stridex._lowering.coordinates import Address
from stridex._lowering.scratch import broadcasting
from stridex._runtime import host, stopping
from stridex._runtime.calls import Call, launch, locate, prepare, store
from stridex._runtime.kernels import Options
from stridex._runtime.prepared import recall
from stridex._runtime.storage import with_locks
from stridex._runtime.tracing import current_trace, is_tracing
from stridex._runtime.view import Data, Padded, Role, View

_DONATE_FROM = 2**15  # elements; below it, sharing the out-of-place kernel is worth more than saving an allocation
_SHORTCUTS: dict[int, Callable[..., View | None]] = {1: shortcuts.unary, 2: shortcuts.binary}
_AFFINE: dict[Ufunc, Callable[..., Affine | None]] = {
    ufuncs.ADD: Affine.plus,
    ufuncs.SUBTRACT: Affine.minus,
    ufuncs.MULTIPLY: Affine.times,
    ufuncs.NEGATIVE: Affine().minus,
}


def elementwise(ufunc: Ufunc, operands: Sequence[object], role: Role = "scalar") -> View:
    shortcut = _SHORTCUTS.get(len(operands))
    if shortcut is not None and (result := shortcut(ufunc, *operands)) is not None:
        return result
    data, dtype = promote(ufunc, operands)
    if ufunc is ufuncs.POW and type(operands[1]) in (int, float) and operands[1] == 2 and dtype.kind in "fc":
        ufunc, data = ufuncs.SQUARE, data[:1]  # as in NumPy
    result = _compute(data, _options(ufunc, dtype), role)
    if result.storage.traced and ufunc in _AFFINE and not result.shape and dtype.kind in "iu":
        result.storage.form = _form(ufunc, operands, result.dtype)
    elif result.storage.traced and result.shape and result.dtype.kind == "b":
        result.storage.form = form_of_mask((ufunc, dtype), data)
    return result


def _options(ufunc: Ufunc, dtype: DType) -> Options:
    options: Options = (("ufunc", ufunc), ("dtype", dtype))
    return (*options, ("inlined", True)) if is_tracing() else options


def _form(ufunc: Ufunc, operands: Sequence[Any], dtype: DType) -> Affine | None:
    """Arithmetic wraps, so a form holds only while its unknowns keep their dtype."""
    if any(
        not isinstance(operand, (int, np.integer)) and getattr(operand, "dtype", None) != dtype for operand in operands
    ):
        return None
    form = _AFFINE[ufunc](*map(form_of, operands))
    return form if form is not None and form.terms else None


def update(view: View, ufunc: Ufunc, other: object) -> None:
    """`view op= other`."""
    if shortcuts.update(view, ufunc, other):
        return
    data, dtype = promote(ufunc, (view, other))
    options = _options(ufunc, dtype)
    if dtype != view.dtype:
        check_cast(dtype, view.dtype, result_of=ufunc.name)
        options += (("result", view.dtype),)
    check_writeable(view)
    if not broadcasts_to(data[1].shape, view.shape):
        raise ValueError(f"an operand of shape {data[1].shape} cannot be broadcast to the target's shape {view.shape}")
    with_locks([operand.storage for operand in data if isinstance(operand, View)], _store, view, data, options)


def _store(view: View, data: list[Data], options: Options) -> None:
    if host.takes(data, writes=True):
        return assign(view, _compute(data, options, "array"))
    storage, plain = view.storage, Padded not in map(type, data) and not stopping.is_doubtful()
    if plain and view.is_whole and (storage.placement is not None or math.prod(view.shape) >= _DONATE_FROM):
        return store(prepare(_apply_in_place, (locate(view), data[1]), options, writes=True))
    result = _compute(data, options, "array", in_place=True)
    fresh = result.storage
    covers = plain and not view.pins and view.layout == result.layout and view.shape == storage.visible_shape
    if covers and fresh.layout == storage.layout and fresh.dtype == storage.dtype and not fresh.resident:
        shared, fresh.shared = fresh.shared, True
        storage.replace(fresh.buffer, current_trace(), shared=shared)
    else:
        assign(view, result)


def _compute(data: list[Data], options: Options, role: Role, *, in_place: bool = False) -> View:
    return launch(recall((options, role), data, lambda: _prepare(data, options, role, in_place)))


def _prepare(data: list[Data], options: Options, role: Role, in_place: bool) -> Call:
    shapes = [operand.shape for operand in data]
    broadcast_shapes(*shapes)
    return prepare_by_rule(apply, data, broadcasting(tuple(map(len, shapes)), in_place), options, role)


def _apply_in_place(_: Address, buffer: jax.Array, other: jax.Array, **options: Any) -> jax.Array:
    return cast(apply(buffer, other, **options), buffer.dtype)
