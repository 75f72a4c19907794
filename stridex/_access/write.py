"""`x[key] = value` and its accumulating kin: validate, choose a strategy, then run one donating kernel."""

from types import EllipsisType, NoneType

import numpy as np

from stridex._access import deferred, elastic, views
from stridex._access.deferred import Selection
from stridex._access.keys import Key, make_plan
from stridex._access.masks import padded_rows
from stridex._access.resolve import is_traced, lone_mask, resolve
from stridex._access.selects import prepare_axis_fill, try_select_mask, write_traced_mask
from stridex._access.small_keys import as_small_key
from stridex._access.transfer import as_data, host_buffer, hosted, scalar_as_data, warn_if_lossy
from stridex._core.dtypes import SCALAR_KINDS, DType, HostArray, convert_scalar, kind, scalar_kind
from stridex._core.errors import data_dependent_shape
from stridex._core.layout import Shape, broadcasts_to, trim
from stridex._indexing.basic import apply_basic
from stridex._indexing.plan import Style
from stridex._indexing.selection import Pick, Pin, Plan
from stridex._lowering import emit
from stridex._lowering.gather import Combine
from stridex._lowering.strategy import forced
from stridex._runtime.calls import Call, Operand, locate, prepare, store
from stridex._runtime.prepared import recall
from stridex._runtime.tracing import is_tracing
from stridex._runtime.view import Data, Handle, View, view_of

_BASIC = {int, slice, NoneType, EllipsisType}


def setitem(view: View, key: Key, value: object, style: Style = "numpy") -> None:
    entries = key if isinstance(key, tuple) else (key,)
    if type(entries[-1] if entries else None) in _BASIC and (layout := apply_basic(view.layout, entries)) is not None:
        return assign(View(view.storage, layout, view.pins, view.writeable), value)
    check_writeable(view)
    small = as_small_key(view, entries) if style == "numpy" else None
    if small is None:
        return write(view, make_plan(view, key, style), value)
    kinds, operands = small
    if len(operands) == 1 and isinstance(operands[0], View):
        return assign(operands[0], value)
    operands.append(data := as_value(value, view.storage.dtype))
    store(recall(("write", kinds), operands, lambda: _prepare_scatter(view, make_plan(view, key), data, "set")))


def check_writeable(view: View) -> None:
    if not view.writeable:
        raise ValueError("assignment destination is read-only; write to its base, or to a copy")


def as_value(value: object, dtype: DType) -> Data:
    """`value` on its way into an array of `dtype`."""
    if type(value) in SCALAR_KINDS:
        converted: HostArray = convert_scalar(value, dtype)
        return converted
    if isinstance(value, Handle) and (view := view_of(value)).role != "number" and view.dtype is dtype:
        return view
    if scalar_kind(value):
        return scalar_as_data(value, dtype)
    if isinstance(value, (np.integer, np.floating)) and dtype.kind in "iu":
        return scalar_as_data(value.item(), dtype)  # so that one that does not fit is refused, and does not wrap
    data = as_data(value, dtype)
    warn_if_lossy(data.dtype, dtype)
    return data


def assign(target: View, value: object) -> None:
    """Write `value` to all of `target`."""
    check_writeable(target)
    data = as_value(value, target.storage.dtype)
    store(recall("assign", (target, data), lambda: _prepare_assignment(target, data)))


def write(view: View, plan: Plan, value: object, combine: Combine = "set") -> None:
    """Write `value` to the elements that `plan` selects, or combine it with them."""
    check_writeable(view)
    if not plan.picks and combine == "set":
        return assign(view.derive(plan.layout, plan.pins), value)
    data, mask = as_value(value, view.dtype), lone_mask(plan)
    if mask is not None and combine == "set" and is_traced(mask):
        return write_traced_mask(view, plan, data)
    if mask is None or combine != "set" or isinstance(data, Selection) or not try_select_mask(view, plan, data):
        store(_prepare_scatter(view, plan, data, combine))


def _prepare_assignment(target: View, data: Data) -> Call | None:
    if isinstance(data, View) and _are_same(data, target):
        return None
    shape, data = target.shape, fit(data, target.shape)
    if 0 in shape:
        return None
    is_part = shape and target.layout != target.storage.layout and not target.pins
    if is_part and (bucket := elastic.bucket_if_changing("assign", shape, (target, data))):
        return prepare(emit.write, [elastic.stretch(each, shape, bucket) for each in (target, data)], writes=True)
    return prepare(emit.write, (locate(target), data), writes=True)


def _prepare_scatter(view: View, plan: Plan, data: Data, combine: Combine) -> Call | None:
    if isinstance(data, Selection):
        raise data_dependent_shape("a selection by a traced mask, assigned to a key of fixed length,")
    storage, mask, tracing = view.storage, lone_mask(plan), is_tracing()
    pad = mask is not None and not tracing and not storage.sharded and _can_pad(plan, data)
    site, shape, padded = resolve(view, plan, pad="guarded" if pad else None)
    data = fit(data, shape)
    if 0 in shape:
        return None
    if combine == "set" and mask is None and (fill := prepare_axis_fill(view, plan, site, data)):
        return fill
    operand = _pad(data, shape, padded[0]) if pad and not plan.position else data
    ordered = storage.backend.ordered_scatter if forced.platform is not None or not tracing else None
    return prepare(emit.write, (site, operand), (("combine", combine), ("ordered", ordered)), writes=True)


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
    mask = lone_mask(plan)
    if mask is not None and is_traced(mask):
        current = deferred.select(view, plan)
        _, (old, new) = deferred.broadcast_selections([current, hosted(as_value(value, view.dtype))], in_place=True)
        write(old, Plan(old.layout, old.pins), new, combine)
        return write(view, plan, current)
    write(view, plan, value, combine)


def _are_same(first: View, second: View) -> bool:
    def held(pin: Pin) -> tuple[int, ...]:
        return pin.length, pin.stride, pin.period, id(pin.position.storage.buffer)

    alike = first.storage is second.storage and first.layout == second.layout
    return alike and list(map(held, first.pins)) == list(map(held, second.pins))


def fit(data: Data, shape: Shape) -> Data:
    """`data` with at most the rank of `shape`, to which it must broadcast."""
    if not data.shape:
        return data
    given = trim(data.shape, len(shape))
    if not broadcasts_to(given, shape):
        raise ValueError(f"a value of shape {data.shape} cannot be broadcast to the selection's shape {shape}")
    if given == data.shape:
        return data
    return data.reshape(given) if isinstance(data, np.ndarray) else views.reshape(data, given)


def _can_pad(plan: Plan, data: Data) -> bool:
    """Whether padding a lone mask's positions would keep their count out of the kernel's signature."""
    rank = len(plan.layout.shape) - len(plan.picks[0].axes) + 1
    if isinstance(data, np.ndarray) or len(data.shape) < rank:
        return True
    return len(data.shape) == rank and (data.shape[0] == 1 or padded_rows(data) is not None)


def _pad(data: Data, shape: Shape, rows: int) -> Operand:
    """`data`, which broadcasts to `shape`, as an operand for a selection padded to `rows`."""
    if len(data.shape) < len(shape):
        return data
    if isinstance(data, np.ndarray):
        if data.shape[0] == 1:
            return data
        host = host_buffer((rows, *data.shape[1:]), data.dtype)
        host[: shape[0]] = data
        host[shape[0] :] = 0
        return host
    if padded_rows(data) is None or data.shape[0] != shape[0]:
        return data
    whole = View.of(data.storage)
    if whole.shape[0] == rows:
        return whole
    return resolve(whole, Plan(whole.layout, (), (Pick((0,), np.arange(rows), 0, "clip"),))).site
