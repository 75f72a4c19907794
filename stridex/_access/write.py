"""`x[key] = value` and its accumulating kin: validate, choose a strategy, then run one donating kernel."""

from types import EllipsisType, NoneType

import numpy as np

from stridex._access.extents import buckets
from stridex._access.extents.alignment import align, fitted, map_elements
from stridex._access.extents.forms import place_of
from stridex._access.extents.picking import has_traced_length, locate_picks, selects_slots
from stridex._access.extents.traced import mark_of
from stridex._access.keys import Key, make_plan
from stridex._access.mixed import each, holds_mixed, mixed_of
from stridex._access.read import read
from stridex._access.resolve import lone_mask
from stridex._access.selects import prepare_axis_fill, try_select_mask, write_selected_slots
from stridex._access.transfer import adopt, as_data, as_view, cast_for, convert, scalar_as_data, to_jax, warn_if_lossy
from stridex._access.views import fit
from stridex._core import rules
from stridex._core.dtypes import SCALAR_KINDS, DType, HostArray, convert_scalar, kind, scalar_kind
from stridex._core.mode import recorder
from stridex._indexing.basic import apply_basic
from stridex._indexing.plan import Style
from stridex._indexing.selection import Plan
from stridex._kernels.casts import cast
from stridex._lowering import emit
from stridex._lowering.gather import Combine
from stridex._lowering.scratch import broadcasting, write_within
from stridex._lowering.strategy import forced
from stridex._runtime import stopping
from stridex._runtime.calls import Call, locate, prepare, store
from stridex._runtime.handle import Handle, view_of
from stridex._runtime.kernels import Options
from stridex._runtime.tracing import current_trace, is_tracing
from stridex._runtime.view import Data, Padded, View

_BASIC = {int, slice, NoneType, EllipsisType}


def setitem(view: View, key: Key, value: object, style: Style = "numpy") -> None:
    entries = key if isinstance(key, tuple) else (key,)
    is_basic = type(entries[-1] if entries else None) in _BASIC and not view.extents
    if is_basic and (layout := apply_basic(view.layout, entries)) is not None:
        return assign(View(view.storage, layout, view.pins, view.writeable), value)
    check_writeable(view)
    write(view, make_plan(view, key, style), value)


def check_writeable(view: View) -> None:
    if not view.writeable:
        raise ValueError("assignment destination is read-only; write to its base, or to a copy")


def as_value(value: object, dtype: DType) -> Data:
    """`value` on its way into an array of `dtype`."""
    if type(value) in SCALAR_KINDS:
        converted: HostArray = convert_scalar(value, dtype)
        return converted
    if (mixed := mixed_of(value)) is not None and (plain := mixed.as_dtype(dtype)) is not None:
        return plain
    if is_tracing() and holds_mixed(value):
        return adopt(each(lambda one: to_jax(_in_dtype(one, dtype)), value))
    if isinstance(value, Handle) and (view := view_of(value)).role != "number" and view.dtype is dtype:
        return view
    if scalar_kind(value):
        return scalar_as_data(value, dtype)
    if isinstance(value, (np.integer, np.floating)) and dtype.kind in ("i" if rules.current().are_numpys else "iu"):
        return scalar_as_data(value.item(), dtype)  # so that one that does not fit is refused, and does not wrap
    data = as_data(value, dtype)
    if isinstance(data, View) and cast_for(data.dtype, dtype) is not cast:  # which a write would apply
        return convert(data, dtype)
    warn_if_lossy(data.dtype, dtype)
    return data


def _in_dtype(value: object, dtype: DType) -> View:
    view = as_view(as_value(value, dtype))
    return view if view.dtype == dtype else map_elements(cast, view, (("dtype", dtype),))


def assign(target: View, value: object) -> None:
    """Write `value` to all of `target`."""
    check_writeable(target)
    data = as_value(value, target.storage.dtype)
    if isinstance(data, View) and data.storage is target.storage and place_of(data) == place_of(target):
        return  # as at the end of `x[1:] += 1`
    store(_prepare_assignment(target, data))


def overwrite(target: View, result: View) -> None:
    """`assign` a result that nobody else has. If that covers the target's storage, XLA's buffer simply takes over."""
    storage, fresh = target.storage, result.storage
    plain = (
        type(target) is View is type(result) and storage.root is storage and not (target.pins or stopping.is_doubtful())
    )
    covers = plain and target.layout == result.layout and target.shape == storage.visible_shape
    if not (covers and fresh.layout == storage.layout and fresh.dtype == storage.dtype and not fresh.resident):
        assign(target, result)
    elif (recording := recorder()) is not None:
        recording.add_write(overwrite, target, result)
    else:
        buffer = fresh.read(trace := current_trace())
        shared, fresh.shared = fresh.shared, True  # or the buffer would be recycled when `result` dies
        storage.commit(buffer, trace, shared=shared)


def write(view: View, plan: Plan, value: object, combine: Combine = "set") -> None:
    """Write `value` to the elements that `plan` selects, or combine it with them."""
    check_writeable(view)
    if not plan.picks and combine == "set":
        return assign(Padded.around(view.derive(plan.layout, plan.pins), plan.extents), value)
    data, mask = as_value(value, view.dtype), lone_mask(plan)
    if mask is not None and combine == "set":
        if selects_slots(plan, plan.picks[0]):
            return write_selected_slots(view, plan, data)
        if not _varies(view, plan) and try_select_mask(view, plan, data):
            return None
    store(_prepare_scatter(view, plan, data, combine))


def _varies(view: View, plan: Plan) -> bool:
    """Whether a strategy for exact shapes would not work, or would compile for each length."""
    return has_traced_length(plan) or bool(not is_tracing() and buckets.extents_of(view.derive(plan.layout)))


def _prepare_assignment(target: View, data: Data) -> Call | None:
    data = fit(data, target.shape)
    if 0 in target.shape and type(data) is not Padded:
        return None
    rule = broadcasting((len(target.shape), len(data.shape)), in_place=True)
    alignment = align(emit.write, (), (target, data), rule)
    if alignment is None:
        return prepare(emit.write, (locate(target), data), writes=True)
    site, value = alignment.operands
    if 0 in target.shape:
        return None
    axes = tuple([a for a, label in enumerate(rule.frame) if label in alignment.extents and isinstance(site, View)])
    operands = (locate(site) if isinstance(site, View) else site, value, alignment.fits)
    marks = [mark_of(alignment.extents[rule.frame[axis]]) for axis in axes]
    return prepare(write_within, (*operands, *marks), (("axes", axes),), extents=(), writes=True)


def _prepare_scatter(view: View, plan: Plan, data: Data, combine: Combine) -> Call | None:
    mask = lone_mask(plan)
    in_buckets = mask is None or not _decides_kernel(plan, data)
    picked = locate_picks(view, plan, writing=True, in_buckets=in_buckets)
    site, shape, extents = picked.site, picked.site.shape, picked.extents
    data = fit(data, picked.shape)
    if 0 in shape:
        return None
    ordered = view.storage.backend.ordered_scatter if forced.platform is not None or not is_tracing() else None
    options: Options = (("combine", combine), ("ordered", ordered))
    if not extents and type(data) is not Padded:
        fill = combine == "set" and mask is None and prepare_axis_fill(view, plan, site, data)
        return fill or prepare(emit.write, (site, data), options, writes=True)
    value, fits = fitted(data, shape, extents or (None,) * len(shape))
    marks = [mark_of(extent) for axis, extent in enumerate(extents) if extent and axis in picked.unguarded]
    options += (("axes", picked.unguarded),)
    return prepare(write_within, (site, value, fits, *marks), options, extents=(), writes=True)


def _decides_kernel(plan: Plan, data: Data) -> bool:
    """Whether the buffer of a value for a lone mask has the mask's count in its shape. Then a bucket is no use."""
    axis = len(data.shape) - len(plan.around_batch()[1]) - 1
    return type(data) is View and axis >= 0 and data.shape[axis] > 1 and data.is_whole and not data.storage.extents


def accumulate(view: View, plan: Plan, value: object, combine: Combine) -> None:
    """`write` for a combination other than "set": each repeat of an index counts."""
    target = kind(view.dtype)
    if (target, combine) in (("b", "subtract"), ("c", "min"), ("c", "max")):
        raise TypeError(f"cannot {combine} in place in an array of {view.dtype}")
    if not (source := scalar_kind(value)):
        value = as_data(value)
        source = kind(value.dtype)
    if source not in {"b": "b", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc"}[target]:
        raise TypeError(f"cannot {combine} values of another kind into {view.dtype}; convert them first")
    if len(plan.picks) == 1 and selects_slots(plan, plan.picks[0]):  # a mask repeats nothing, so it needs no scatter
        current = read(view, plan)
        write(current, Plan(current.full.layout, (), extents=current.extents), value, combine)
        return write(view, plan, current)
    write(view, plan, value, combine)
