"""`x[key] = value` and its accumulating kin: validate, choose a strategy, then run one donating kernel."""

from typing import Any

import numpy as np

from stridex._access import deferred, elastic, views
from stridex._access.keys import make_plan
from stridex._access.masks import padded_rows
from stridex._access.resolve import is_traced, lone_mask, resolve
from stridex._access.selects import try_select_axis, try_select_mask, write_traced_mask
from stridex._access.transfer import Data, as_data, host_buffer, hosted, scalar_as_data, warn_if_lossy
from stridex._core.dtypes import DType, kind, scalar_kind
from stridex._core.errors import data_dependent_shape
from stridex._core.layout import Layout, Shape, broadcasts_to, trim
from stridex._indexing.basic import apply_basic
from stridex._indexing.plan import Style
from stridex._indexing.selection import Pick, Pin, Plan
from stridex._lowering import emit
from stridex._lowering.gather import Combine
from stridex._lowering.strategy import forced
from stridex._runtime.launch import Operand, Site, locate, run_in_place
from stridex._runtime.placement import backend_of
from stridex._runtime.storage import View
from stridex._runtime.tracing import is_tracing


def setitem(view: View, key: Any, value: Any, style: Style = "numpy") -> None:
    layout = apply_basic(view._layout, key if type(key) is tuple else (key,))
    if layout is None:
        check_writeable(view)
        write(view, make_plan(view, key, style), value)
    else:
        assign(view, value, layout, view._pins)


def check_writeable(view: View) -> None:
    if not view._writeable:
        raise ValueError("assignment destination is read-only; write to its base, or to a copy")


def as_value(value: Any, dtype: DType) -> Data:
    """`value` on its way into an array of `dtype`."""
    if scalar_kind(value):
        return scalar_as_data(value, dtype)
    if isinstance(value, (np.integer, np.floating)) and dtype.kind in "iu":
        return scalar_as_data(value.item(), dtype)  # so that one that does not fit is refused, and does not wrap
    data = as_data(value, dtype)
    warn_if_lossy(data.dtype, dtype)
    return data


def assign(view: View, value: Any, layout: Layout, pins: tuple[Pin, ...]) -> None:
    """Write `value` to all of `layout`, a part of `view`."""
    check_writeable(view)
    storage, shape = view._storage, layout[0]
    data = as_value(value, storage.dtype)
    if isinstance(data, View) and data._storage is storage and data._layout == layout and _same(data._pins, pins):
        return
    if data.shape != shape:
        data = fit(data, shape)
    if 0 in shape:
        return
    if shape and layout != storage.layout:
        target = view._derive(layout)
        bucket = None if pins else elastic.bucket_if_changing("assign", shape, (target, data))
        if bucket is not None:
            site = elastic.stretch(target, shape, bucket)
            assert isinstance(site, Site)
            return run_in_place(emit.write, site, (elastic.stretch(data, shape, bucket),))
    run_in_place(emit.write, locate(storage, layout, pins), (data,))


def write(view: View, plan: Plan, value: Any, combine: Combine = "set") -> None:
    """Write `value` to the elements that `plan` selects, or combine it with them."""
    check_writeable(view)
    if not plan.picks and combine == "set":
        return assign(view, value, plan.layout, plan.pins)
    storage = view._storage
    data = as_value(value, storage.dtype)
    mask = lone_mask(plan)
    if mask is not None and combine == "set" and is_traced(mask):
        return write_traced_mask(view, plan, data)
    if isinstance(data, View) and data._deferred is not None:
        raise data_dependent_shape("a selection by a traced mask, assigned to a key of fixed length,")
    if mask is not None and combine == "set" and try_select_mask(view, plan, data):
        return
    tracing = is_tracing()
    pad = mask is not None and not tracing and not storage.sharded and _can_pad(plan, data)
    site, shape, padded = resolve(storage, plan, pad="guarded" if pad else None)
    data = fit(data, shape)
    if 0 in shape:
        return
    if combine == "set" and mask is None and try_select_axis(view, plan, site, data):
        return
    operand = _pad(data, shape, padded[0]) if pad and not plan.position else data
    known = forced.platform is not None or not tracing
    ordered = backend_of(storage.placement).ordered_scatter if known else None
    run_in_place(emit.write, site, (operand,), (("combine", combine), ("ordered", ordered)))


def accumulate(view: View, plan: Plan, value: Any, combine: Combine) -> None:
    """`write` for a combination other than "set": each repeat of an index counts."""
    target = kind(view.dtype)
    if (target, combine) in (("b", "subtract"), ("c", "min"), ("c", "max")):
        raise TypeError(f"cannot {combine} in place in an array of {view.dtype}")
    data = value if scalar_kind(value) else as_data(value)
    source = scalar_kind(data) or kind(data.dtype)
    if source not in {"b": "b", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc"}[target]:
        raise TypeError(f"cannot {combine} values of another kind into {view.dtype}; convert them first")
    mask = lone_mask(plan)
    if mask is not None and is_traced(mask):
        current = deferred.select(view, plan)
        _, (old, new) = deferred.broadcast_selections([current, hosted(as_value(data, view.dtype))], in_place=True)
        write(old, Plan(old._layout, old._pins), new, combine)
        return write(view, plan, current)
    write(view, plan, data, combine)


def _same(first: tuple[Pin, ...], second: tuple[Pin, ...]) -> bool:
    return len(first) == len(second) and all(
        a[:3] == b[:3] and a.position._storage.buffer is b.position._storage.buffer
        for a, b in zip(first, second, strict=True)
    )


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
    whole = View._whole(data._storage)
    if whole.shape[0] == rows:
        return whole
    return resolve(whole._storage, Plan(whole._layout, (), (Pick((0,), np.arange(rows), 0, "clip"),))).site
